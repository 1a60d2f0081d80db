"""One typed case through every interface, and one table as each country saves it."""

import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import expertshell
from expertshell.files import text as text_files
from tests.helpers import shell

RULES = """currency EUR
ask name "Name?" text
ask born "Born?" date
ask children "Children?" whole number from 0
ask wages "Wages, {name}?" money
ask rate "Rate?" number unit "%"
let due = born + years(18)
let tax = round(wages * rate / 100, 2) - 10.1 * children
let payee = name
"""
ROWS = [
    ("Søren", date(1990, 2, 13), 2, 12000.0, 12.5),
    ("Kim", date(2001, 4, 3), 0, 1250.5, 1.125),
    ("Sam", date(2004, 2, 29), 1, 1250000.0, 85.0),
]
EXPECTED = [
    {"due": "2008-02-13", "payee": "Søren", "tax": 1479.8},
    {"due": "2019-04-03", "payee": "Kim", "tax": 14.07},
    {"due": "2022-02-28", "payee": "Sam", "tax": 1062489.9},
]
HEADER = ["name", "born", "children", "wages", "rate"]
SAVED = {
    "American": 'Søren,2/13/1990,2,"12,000",12.5%\n'
    'Kim,4/3/2001,0,"€1,250.50",1.125%\n'
    'Sam,2/29/2004,1,"1,250,000",85%',
    "German": "Søren;13.02.1990;2;12.000;12,5%\n"
    "Kim;03.04.2001;0;1.250,50 €;1,125%\n"
    "Sam;29.02.2004;1;1.250.000;85%",
    "French": "Søren;13/02/1990;2;12\u202f000;12,5 %\n"
    "Kim;03/04/2001;0;1 250,50 €;1,125 %\n"
    "Sam;29/02/2004;1;1 250 000;85",
    "Swiss": "Søren;13.02.1990;2;12’000.–;12.5%\n"
    "Kim;3.4.2001;0;EUR 1'250.50;1.125%\n"
    "Sam;29.02.2004;1;1'250'000;85%",
}


@pytest.fixture(autouse=True)
def _rules():
    Path("t.rules").write_text(RULES)


def batch(table, options=""):
    run = shell(f"batch t.rules {table} -o out.jsonl {options}")
    assert run.status == 0, run.err
    rows = map(json.loads, Path("out.jsonl").read_text(encoding="utf-8").splitlines())
    return [{key: row[key] for key in EXPECTED[0]} for row in rows]


@pytest.mark.parametrize(("row", "expected"), list(zip(ROWS, EXPECTED, strict=True)))
def test_run_consult_replay_and_the_api_agree(row, expected):
    answers = dict(zip(HEADER, row, strict=True))
    settings = " ".join(f"--set {name}={value}" for name, value in answers.items())
    assert shell(f"run t.rules {settings} --json").json["values"] == expected
    typed = "".join(f"{value}\n" for value in row)
    assert (
        shell("consult t.rules --questions in-order --record t.dialog.yaml --json", typed).json["values"]
        == expected
    )
    assert shell("replay t.dialog.yaml").status == 0
    assert shell("consult --resume t.dialog.yaml --locale de --json").json["values"] == expected
    assert expertshell.load("t.rules", locale="de").evaluate(answers).values == expected


@pytest.mark.parametrize("options", ["", "--locale de"])
def test_files_with_types_need_no_locale(options):
    frame = pl.DataFrame(ROWS, HEADER, orient="row")
    frame.write_parquet("t.parquet")
    frame.write_ndjson("t.jsonl")
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        formats = [
            book.add_format({"num_format": each})
            for each in ("@", "dd/mm/yy", "0", "#,##0.00 [$€-407]", "0%")
        ]
        sheet.write_row(0, 0, HEADER)
        for at, (*cells, rate) in enumerate(ROWS, 1):
            for column, cell in enumerate([*cells, rate / 100]):
                sheet.write(at, column, cell, formats[column])
    for table in ("t.parquet", "t.jsonl", "t.xlsx"):
        assert batch(table, options) == EXPECTED
    found = expertshell.load("t.rules", locale="de").evaluate_many(frame)
    assert found["due"].dtype == pl.Date
    assert found.with_columns(pl.col("due").cast(str)).drop("conflicts").to_dicts() == EXPECTED


def test_a_cell_formatted_in_another_currency_is_refused():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "wages")
        sheet.write(1, 0, 5, book.add_format({"num_format": "[$$-409]0.00"}))
    assert "is in EUR, not in `$`" in shell("batch t.rules t.xlsx -o out.csv").err


@pytest.mark.parametrize("country", SAVED)
def test_a_table_as_each_country_saves_it(country):
    separator = "," if country == "American" else ";"
    Path("t.csv").write_text(f"{separator.join(HEADER)}\n{SAVED[country]}\n", encoding="utf-8")
    assert batch("t.csv") == EXPECTED


def read(table, options="", typed=None):
    Path("x.rules").write_text(
        'ask x "?" number\nask c "?" any of 1, 2\nask d "?" date\nask y "?"\nlet n = x\nlet e = d'
    )
    Path("x.csv").write_text(table)
    run = shell(f"batch x.rules {'-' if typed else 'x.csv'} -o out.csv {options}", table)
    return pl.read_csv("out.csv", infer_schema=False) if run.status == 0 else run.err


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ("name;x;rate\na;2.500;3,5\nb;12.000;2,75", "", [2500, 12000]),
        ('x,id\n"45,000",1\n"1,250,000",2\n"62,500",3', "--rejects bad.csv", [45000, 1250000, 62500]),
        ("x,id\n2.500,1\n12.000,2", "", [2.5, 12]),
        ("x,id\n2.500,1\n12.000,2", "--locale de", [2500, 12000]),
        ("x;id\n2.500;1\n0.75;2", "", [2.5, 0.75]),
        ('x,rate\n2.500,"3,5"\n0.75,1', "", [2.5, 0.75]),
        ('x,id\n"1,200",1\n"3,5",2', "", [1.2, 3.5]),
        ("x;id\n25.000;1", "", "could mean 25000 or 25"),
        ("x;version\n25.000;1.2", "", "could mean 25000 or 25"),
        ('x,rate\n25.000,"3,5"', "", "could mean 25000 or 25"),
        ('x,c\n"1,200","1,2"', "", "could mean 1200 or 1.2"),
        ("x;id\n2.500;1\n3,5;2\n0.75;3", "", "could mean 2500 or 2.5"),
        ("x;id\n2.500;1\n0.75;3", "--locale de", "could mean 2500 or 2.5"),
        ("d,id\n03/04/2025,1", "", "could mean 3 April or 4 March"),
        ("d,id\n03/04/2025,1\n13/04/2025,2", "--locale en_US", "could mean 3 April or 4 March"),
        ("x,id\n$5,1\n€5,2", "", "two different currencies"),
        ("y,id\nY,1\nT,2", "", "two different words for yes"),
        ("y,id\n1,1\n2,2", "", "`2` is not an answer"),
    ],
)
def test_other_cells_settle_a_reading_or_cause_a_refusal(table, options, expected):
    found = read(table, options)
    if isinstance(expected, str):
        assert expected in found
    else:
        assert list(map(float, found["n"])) == expected


@pytest.mark.parametrize("is_piped", [False, True])
def test_however_far_down_they_are(monkeypatch, is_piped):
    monkeypatch.setattr(text_files, "BLOCK_BYTES", 4096)
    filler = "7;2025-01-01;Y\n" * 3000
    found = read(f"x;d;y\n2.500;03/04/2025;Y\n{filler}3,5;13/04/2025;Y\n", typed=is_piped)
    assert found.select("n", "e").row(0) == ("2500.0", "2025-04-03")
    assert "two different words" in read(f"x;d;y\n{filler}1;2025-01-01;T\n", typed=is_piped)


def test_learn_reads_numbers_as_batch_does():
    rows = "".join(
        f"{low}.{at}00;{at},5;{'yes' if low > 5 else 'no'}\n" for low in (1, 2, 8, 9) for at in range(10)
    )
    Path("l.csv").write_text(f"^income$;rate;rich\n{rows}")
    assert shell("learn l.csv --target rich -o l.rules").status == 0
    assert "from 1000 to 9900" in Path("l.rules").read_text(encoding="utf-8")


def test_a_row_of_units_must_agree_with_the_questions():
    Path("t.csv").write_text("name,wages\n,[USD]\nKim,5\n")
    assert "t.csv:2: column `wages` is in `USD`" in shell("batch t.rules t.csv -o out.csv").err
    Path("t.csv").write_text("name,wages\n,[€]\nKim,5\n", encoding="utf-8")
    assert shell("batch t.rules t.csv -o out.csv --json").json["rows"] == 1
