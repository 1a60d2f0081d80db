"""Tables as the engines read them: slips, workbooks, and files that unpack to far more than they are."""

import gzip
import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from expertshell.files import text as text_files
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
