"""Tables as the engines read them: slips, workbooks, and files that unpack to far more than they are."""

import csv
import gzip
import io
import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from expertshell.errors import ExpertShellError
from expertshell.files import text as text_files
from expertshell.files.case_rows import only_cases
from expertshell.files.opening import open_table
from expertshell.files.splitting import split_rows
from expertshell.files.tables import joined
from expertshell.toolkits.sequences import split_line
from tests.helpers import shell

MATRIX = "from,a,b,c\na,0.5,0.5,0\nb,0.25,0.5,0.25\nc,0,0.5,0.5\n"
BARE = "0.6,0.3,0.1\n0.25,0.5,0.25\n0.2,0.45,0.35\n"


def workbook(rows, *strays):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows, 2):
            sheet.write_row(number, 1, row)
        for place in strays:
            sheet.write(*place, "x")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MATRIX.replace("b,0.25", "b,#DIV/0!"), "t.csv:3: a weight: `#DIV/0!` is not a number"),
        (MATRIX.replace("\nb,", "\nbb,"), "t.csv:3: no column is named `bb`"),
        (MATRIX + "Total,0.75,1.5,0.75\n", "has 3 columns and 4 rows"),
        (BARE.replace("0.6", "n/a"), "t.csv:1: a weight: `n/a` is not a number"),
        (BARE.replace("0.6", ""), "t.csv:1: the row of `0` adds up to 0.4"),
    ],
)
def test_a_matrix_with_a_slip_is_still_a_matrix(text, words):
    Path("t.csv").write_text(text)
    assert words in shell("markov stationary t.csv").err


def test_a_header_in_capitals_heads_a_matrix():
    Path("t.csv").write_text(MATRIX.replace("from,a,b,c", "FROM,A,B,C"))
    found = shell("markov stationary t.csv --json").json["stationary"]
    assert found == [pytest.approx({"A": 0.25, "B": 0.5, "C": 0.25})]


def test_a_row_of_totals_is_no_step():
    Path("t.csv").write_text("sequence,wind\na,1.5\na,2\nTotal,3.5\n")
    assert "t.csv:4: `Total` looks like a row of totals" in shell("hmm fit t.csv --states 1").err


def test_a_workbook_may_hold_a_matrix_or_links():
    workbook([["", "a", "b"], ["a", 0.9, 0.1], ["b", 0.3, 0.7]])
    assert shell("markov stationary t.xlsx --json").json["stationary"] == [
        pytest.approx({"a": 0.75, "b": 0.25})
    ]
    workbook([["from", "to", "weight"], ["New York", "Rome", 1], ["Rome", "New York", -2]])
    assert "t.xlsx:5: the weight -2 is negative" in shell("pagerank t.xlsx").err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux bounds a process's memory")
@pytest.mark.parametrize("corner", [(1_048_575, 16_383), (1_000_000, 90)])
def test_a_stray_cell_far_from_the_table_is_refused(corner):
    workbook([["observation"], ["quiet"]], corner)
    assert "delete any stray cell" in shell("hmm score artur --file t.xlsx").err


def test_a_workbook_may_not_repeat_one_long_text_without_end():
    workbook([["observation"], *[["q" * 32_000]] * 2200])
    assert "unpacks to more than" in shell("hmm score artur --file t.xlsx").err


@pytest.mark.parametrize("name", ["t.gz", "rows.parquet", "texts.parquet"])
def test_a_file_that_unpacks_to_far_more_than_its_size_is_refused(monkeypatch, name):
    monkeypatch.setattr(text_files, "UNPACKED_BYTES", 2**20)
    Path("t.gz").write_bytes(gzip.compress(b"quiet quiet\n" * 10**6))
    pl.select(observation=pl.repeat("quiet", 10**6)).write_parquet("rows.parquet")
    pl.select(observation=pl.repeat("q" * 2000, 2000)).write_parquet("texts.parquet")
    assert f"{name} unpacks to more than 200 times its size" in shell(f"hmm score artur --file {name}").err


def read(text, name="t.csv"):
    """The cases, and the notices."""
    if text is not None:
        Path(name).write_text(text, encoding="utf-8")
    notices = []
    with open_table(Path(name), notices.append) as table:
        return joined(only_cases(table.blocks(), table.notify)), notices


@given(
    st.lists(st.lists(st.text('ab ,;"\né', max_size=5), min_size=1, max_size=4), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(rows, separator, quoting):
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator="\n").writerows(
        rows
    )
    found = split_rows(text.getvalue(), separator)
    cells = found.cells.fill_null("").to_list()
    stripped = [[cell.strip() for cell in row] for row in rows]
    assert [
        cells[start : start + width] for start, width in zip(found.starts, found.widths, strict=True)
    ] == [row for row in stripped if any(row)]


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ('id\tnote\n1\t"Hi\n2\tx\n3\tthere"\n', ['"Hi', "x", 'there"']),
        ('id,note\n1,5" pipe\n2,x\n3,7" pipe\n', ['5" pipe', "x", '7" pipe']),
        ('id,note\n1,"Hi\n2,x\n3,"a,b"\n', ['"Hi', "x", "a,b"]),
        ('id,note\n1,"Hi\n2,x\n', ['"Hi', "x"]),
        ('id,note\n1,"Main St\nSpringfield, IL"\n2,"a,b" \n', ["Main St\nSpringfield, IL", "a,b"]),
        ('id\tnote\n1\t"a\nb"\n2\t"c\td"\n', ["a\nb", "c\td"]),
        ("x^2,note\n1,a\n", ["a"]),
        pytest.param(f"id,note\n1,{'x' * 150_000}\n", ["x" * 150_000], id="long"),
        pytest.param('id,note\n1,"' + "x\n" * 75_000 + '"\n2,y\n', ["x\n" * 74_999 + "x", "y"], id="tall"),
    ],
)
def test_quotes_and_long_cells(text, notes):
    assert read(text)[0].cells["note"].to_list() == notes


@pytest.mark.parametrize(
    "text", ['id,note\n1,"Hi\n2,x\n3,there"\n4,y\n', 'a,b,c\n"1,2,3\n4,5,6"\n7,8,9\n', 'a\n"Hi\nx\nthere"\n']
)
def test_stray_quotes_never_join_rows(text):
    with pytest.raises(ExpertShellError, match=r"t\.csv:2: "):
        read(text)


@pytest.mark.parametrize("size", range(40, 56))
def test_blocks_may_end_anywhere(monkeypatch, size):
    monkeypatch.setattr(text_files, "BLOCK_BYTES", size)
    block, notices = read("id,note\n" + "a,b\n" * 10 + 'c,"x\n"",\ny"\n' * 9 + "Total,9\n\n")
    assert block.cells.rows() == [("a", "b")] * 10 + [("c", 'x\n",\ny')] * 9
    assert block.lines.tolist() == [*range(2, 12), *range(12, 39, 3)]
    assert notices == ["t.csv:39: skipped as a row of totals: Total 9"]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_column_named_like_a_pattern(output):
    columns = {"^a$": ["=x"], "^b$": [1.5], "^c$": [[1]], "^d$": [True], "*": ["y"], "today": ["rain"]}
    pl.DataFrame(columns).write_parquet("t.parquet")
    assert shell(f"batch weather t.parquet -o {output}").status == 0
    assert read(None, output)[0].cells.columns[:6] == list(columns)
    pl.DataFrame({"^a$": list("abab")}).write_parquet("t.parquet")
    assert shell("markov fit t.parquet --json").json["counts"]["a"]["b"] == 2


@pytest.mark.parametrize(
    "label", ["Total", "TOTAL:", "Grand Total", "Sum", "Summe", "Gesamt", "Razem", "Итого"]
)
@pytest.mark.parametrize("units", [",kg,", "-,(years),", ",[EUR],(text)", ",µg/dl,", ",-,"])
def test_units_and_totals_are_no_cases(label, units):
    block, notices = read(f"name,x,y\n{units}\nAnn,1,yes\nBo,2,no\n{label},3,\n")
    assert block.cells["name"].to_list() == ["Ann", "Bo"]
    assert [notice[:8] for notice in notices] == ["t.csv:2:", "t.csv:5:"]


@pytest.mark.parametrize(
    "rows",
    [
        "Ann,1,yes\nTotal,3,no",
        "total,1,\npartial,2,\ntotal,3,",
        "Ann,1,\nTotal,2,\nBo,3,",
        "Ann,kg,yes\nBo,2,no",
        ",N/A,\nBo,2,no",
        ",unknown,\nBo,2,no",
        ",(5),\nBo,2,no",
    ],
)
def test_cases_that_resemble_them_are_kept(rows):
    block, notices = read(f"name,x,y\n{rows}\n")
    assert (block.cells.height, notices) == (rows.count("\n") + 1, [])


def test_batch_and_evaluate_leave_out_totals_but_not_a_choice():
    Path("t.rules").write_text('ask loss "?" one of partial, total\nif loss is total then pay')
    Path("t.csv").write_text("loss,pay\npartial,0\ntotal,1\nSum,1\n")
    assert shell("batch t.rules t.csv -o out.csv --json").json["rows"] == 2
    assert shell("evaluate t.rules t.csv --target pay --json").json["cases"] == 2


def test_stdin_can_be_read_again_while_it_is_being_read(monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_BYTES", 10_000)
    text = "A title\nid;x\n" + "".join(f"{number};a\n" for number in range(9000))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    notices = []
    with open_table(Path("-"), notices.append) as table:
        blocks = table.blocks()
        first, again = next(blocks), joined(table.blocks())
        assert joined([first, *blocks]).cells.equals(again.cells)
    assert again.cells["id"].to_list() == list(map(str, range(9000)))
    assert (again.separator, again.stored, len(notices)) == (";", None, 1)


def test_numbers_that_a_file_stores_are_marked():
    lines = '{"a": 1.5, "b": "1.5", "c": 2}\n{"a": null, "b": true, "c": "x"}\n'
    assert read(lines, "t.jsonl")[0].stored.rows() == [("", None, ""), (None, None, None)]
    pl.DataFrame({"a": [1.5, None], "b": ["1.5", "x"]}).write_parquet("t.parquet")
    assert read(None, "t.parquet")[0].stored.rows() == [("", None), (None, None)]


def test_decimal_commas_in_a_list_with_commas():
    assert split_line("36,6, 36,7") == ["36,6", "36,7"]
    assert split_line("a, b,c, 1, 2") == ["a", "b", "c", "1", "2"]
