"""`evaluate`, and the one reader of tables."""

import json
import math
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import consulted, shell, shipped

RULES = """
ask fever "Do you have a fever?" yes/no
ask skin "How is the skin?" one of pale, red
ask body weight "How heavy?" number from 0 to 300
prior ill = 0.2
if fever then ill {LS 16, LN 0.25}
if skin is red then ill {LS 4}
if body weight > 80.25 then ill {LS 2}
"""
HEADER = ["fever", "skin", "body weight", "ill"]
ROWS = [
    [True, "red", 80.5, True],
    [False, "pale", 60, False],
    [True, None, None, False],
    [False, "red", 80, True],
]
# Odds of 1/4 × 16 × 4 × 2, 1/4 × 1/4, 1/4 × 16, and 1/4 × 1/4 × 4.
LOSS = -(math.log(32 / 33) + math.log(16 / 17) + math.log(1 / 5) + math.log(1 / 5)) / 4
CLEAN = "fever,skin,body weight,ill\nyes,red,80.5,yes\nno,pale,60,no\nyes,,,no\nno,red,80,yes\n"


def evaluated(name, text=None, options=""):
    Path("ill.rules").write_text(RULES)
    if text is not None:
        Path(name).write_text(text, encoding="utf-8")
    return shell(f"evaluate ill.rules {name} --target ill {options} --json")


def workbook(rows):
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("cases")
        sheet.write(1, 1, "Cases of\nlast winter")
        for number, row in enumerate([HEADER, *rows], 3):
            sheet.write_row(number, 1, row)
        if len(rows) > len(ROWS):
            sheet.write_formula(3 + len(rows), 3, "=1/0", None, "#DIV/0!")
    return "a.xlsx"


def test_the_figures_of_a_worked_example():
    found = evaluated("a.csv", CLEAN).json
    assert (found["accuracy"], found["log_loss"], found["mean_questions"]) == (0.5, pytest.approx(LOSS), 3)
    assert found["confusion"] == {"yes": {"yes": 1, "no": 1}, "no": {"yes": 1, "no": 1}}
    assert [(band["cases"], band["accuracy"]) for band in found["calibration"]] == [(2, 0), (2, 1)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "Winter;;;\n\nFEVER;Skin;Body_Weight;Ill\n Y ; RED ;80,5;1\n"
            ";;;\nN;pale;60;0\ntrue;?;NA;false\n0;red;80;TRUE",
        ),
        ("a.tsv", CLEAN.replace(",", "\t").replace("fever", "Do you have a fever?")),
        ("a.csv", CLEAN.replace("yes,,", "definitely,unknown,unknown").replace("no,", "0.0,")),
        (
            "a.jsonl",
            "\n".join(
                json.dumps({key: cell for key, cell in zip(HEADER, row, strict=True) if cell is not None})
                for row in ROWS[::-1]
            ),
        ),
    ],
)
def test_a_table_as_people_save_it(name, text):
    assert evaluated(name, text).json["log_loss"] == pytest.approx(LOSS)


def test_workbooks_and_parquet():
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet("a.parquet")
    for name in ("a.parquet", workbook(ROWS)):
        assert evaluated(name).json["log_loss"] == pytest.approx(LOSS)
    assert "a.xlsx:9: column `body weight`: `#DIV/0!`" in evaluated(workbook([*ROWS, ROWS[0]])).err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.csv",
            CLEAN.replace("no,pale", "perhaps,pale"),
            "a.csv:3: column `fever`: `perhaps` is not an answer",
        ),
        ("a.csv", CLEAN.replace("60", "600"), "a.csv:3: column `body weight`: `600` is not an answer"),
        ("a.csv", CLEAN.replace("80,yes", "80,very"), "a.csv:5: column `ill`: `very` is neither yes nor no"),
        ("a.csv", CLEAN.replace(",ill", ",outcome"), "its columns are fever, skin, body weight and outcome"),
        ("a.csv", "a,ill\n1,yes\n", "no column of a.csv is named as a question"),
        ("a.csv", "Skin,SKIN,ill\nred,red,yes\n", "both answer `skin`"),
        ("a.csv", "fever,ill\n", "no row with a value"),
        ("a.jsonl", '{"ill": true}\n\n{"ill": tru}\n', "a.jsonl:3: this line is not a row in JSON"),
        ("a.xlsx", CLEAN, "cannot be read as a workbook"),
        ("a.parquet", CLEAN, "cannot be read as Parquet"),
    ],
)
def test_faults_are_named(name, text, message):
    run = evaluated(name, text)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_an_unseen_category_is_skipped_with_a_notice():
    run = evaluated("a.csv", CLEAN.replace("yes,,", "yes,green,"))
    assert run.json["log_loss"] == pytest.approx(LOSS)
    assert "a.csv:4: column `skin`: `green` is not an answer to `skin`; that finding is skipped" in run.err


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(*[st.sampled_from(["yes", "no", "unknown"])] * 3, st.sampled_from(["flu", "cold"])),
        min_size=1,
    )
)
def test_shared_dialogs_give_what_one_for_each_row_gives(rows):
    Path("mine.rules").write_text('include "flu"\nquestions best\nenough 0.5')
    network, names = shipped("mine.rules"), ["headache", "runny nose", "fever"]
    Path("a.csv").write_text("\n".join(map(",".join, [[*names, "illness"], *rows])))
    dialogs = [consulted(network, dict(zip(names, row, strict=False))) for row in rows]
    chances = [
        each.agenda.final.beliefs[f"illness is {row[-1]}"] for each, row in zip(dialogs, rows, strict=True)
    ]
    found = shell("evaluate mine.rules a.csv --target illness --json").json
    assert found["mean_questions"] == pytest.approx(sum(len(each.asked) for each in dialogs) / len(rows))
    assert found["log_loss"] == pytest.approx(-sum(map(math.log, chances)) / len(rows))


def test_certainty_factors_have_an_accuracy_but_no_log_loss():
    Path("a.csv").write_text("today,tomorrow\nrain,rain\nrain,dry\n?,dry\ndry,snow\n")
    run = shell("evaluate weather-cf a.csv --target tomorrow --json")
    assert (run.json["accuracy"], run.json["log_loss"]) == (0.25, None)
    assert run.json["confusion"]["dry"]["(no conclusion)"] == 1
    assert "never conclude `snow`" in run.err


@pytest.mark.parametrize(
    ("rules", "outcome"),
    [("if a then y", "yes"), ("if a then y is ill", "ill"), ("if a then y is ill else y is well", "ill")],
)
def test_rows_whose_outcome_is_unknown_are_left_out(rules, outcome):
    Path("my.rules").write_text(rules)
    cells = [outcome, "unknown", "Unknown", "don't know", "not sure", "?", "NA", "-"]
    Path("cases.csv").write_text("a,y\n" + "".join(f"yes,{cell}\n" for cell in cells))
    run = shell("evaluate my.rules cases.csv --target y --json")
    assert (run.json["cases"], run.json["accuracy"]) == (1, 1)
    assert "Left out: 7 rows" in run.err


def test_an_outcome_that_is_a_value_of_the_goal_counts_whatever_it_is_called():
    Path("my.rules").write_text('if a then y is ill else y is "not sure"')
    Path("cases.csv").write_text("a,y\nyes,ill\nno,not sure\nno,unknown\n")
    report = shell("evaluate my.rules cases.csv --target y --json").json
    assert (report["cases"], report["accuracy"]) == (2, 1)


def test_a_tie_is_no_conclusion():
    Path("my.rules").write_text("if a then y is cold\nif b then y is flu")
    Path("cases.csv").write_text("a,b,y\nyes,yes,cold\nyes,yes,flu\nyes,no,cold\nno,yes,flu\n")
    run = shell("evaluate my.rules cases.csv --target y")
    assert "Accuracy 0.5000 (2 of 4)" in run.out
    assert "(no conclusion)" in run.out
