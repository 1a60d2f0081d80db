"""The public API on rules, held against the command line."""

import json
import multiprocessing
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings

import expertshell
from expertshell import ExpertShellError
from expertshell.api import values
from expertshell.files.examples import FOLDER
from expertshell.inference import batch
from expertshell.shell.output import to_json
from tests import helpers
from tests.generators import calculi, random_answers, random_rules, randoms
from tests.helpers import shell

CLINIC = """
ask fever "Any fever?" yes/no
ask age "How old?" number from 0 to 120
ask dose "What dose?" number
ask pets at home "Which pets?" any of cat, dog, "rat, tame"
ask floor "Which floor?" one of 0, 1, 2
if fever and age > 40 then ill {cf 0.8}
if pets at home is cat then allergic {cf 0.5}
if pets at home is "rat, tame" then allergic {cf 0.3}
if floor is 1 then upstairs {cf 0.9}
if dose > 0.1 then dosed
"""
RAINY = {"today": "rain", "humidity": "low 0.8", "temperature": "cold", "sky": "clear"}
SET_RAINY = "set " + ", ".join(f"{name}={text}" for name, text in RAINY.items())
partial_tables = pytest.mark.filterwarnings("ignore:the table has no column")


@pytest.fixture(scope="module")
def clinic():
    return expertshell.loads(CLINIC)


@pytest.fixture(scope="module")
def weather():
    return expertshell.load("weather")


def test_names_load_when_they_are_used():
    program = """if True:
        import sys, expertshell
        assert "numpy" not in sys.modules
        expertshell.load("weather").evaluate({"today": "rain"}).how()
        assert not {"polars", "pandas", "scipy", "numba", "click"} & {*sys.modules}
    """
    subprocess.run([sys.executable, "-c", program], check=True)
    page = (Path(__file__).parent.parent / "docs" / "api.md").read_text(encoding="utf-8")
    assert all(getattr(expertshell, name) and f"`{name}" in page for name in expertshell.__all__)
    assert not hasattr(expertshell, "lode")


@settings(max_examples=settings().max_examples // 3)
@given(randoms, calculi)
def test_one_case_is_what_typed_answers_give(random, calculus):
    text = str(random_rules(random))
    rules, network = expertshell.loads(text, calculus=calculus), helpers.compiled(text, calculus)
    for answers in [random_answers(random, network.base) for _ in range(3)] * 2:
        found, expected = rules.evaluate(answers), helpers.result(text, calculus, **answers)
        assert (found.beliefs, found.values) == (expected.beliefs, expected.results)
        assert found.conflicts == expected.conflicts


@partial_tables
@pytest.mark.parametrize(
    ("name", "text", "forms"),
    [
        ("fever", "yes", [True, np.True_, 1, 1.0, np.int8(1), " TRUE "]),
        ("fever", "no", [False, np.False_, 0, np.float32(0)]),
        ("fever", "unknown", [None, np.nan, np.float32("nan"), pd.NA, "", " NA "]),
        ("fever", "yes 0.6", ["probably", {"yes": 0.6}]),
        ("age", "41", [41, 41.0, np.uint8(41), np.float16(41), " 41 "]),
        ("age", "unknown", [None, np.nan, pd.NA, "?"]),
        ("dose", "0.1", [0.1, np.float32(0.1)]),
        ("floor", "1", [1, 1.0, np.float32(1)]),
        (
            "pets at home",
            "cat, dog",
            [["cat", "dog"], ("dog", "cat"), {"cat", "dog"}, np.array(["cat", "dog"])],
        ),
        ("pets at home", 'cat, "rat, tame"', [["cat", "rat, tame"]]),
        ("pets at home", "none", [[]]),
    ],
)
def test_a_value_means_the_same_alone_and_in_any_table(clinic, name, text, forms):
    rest = {"fever": "yes", "age": "50"}
    expected = clinic.evaluate(rest | {name: text}).beliefs
    for value in forms:
        found = clinic.evaluate(rest | {name: value})
        assert (found.answers[name], found.beliefs) == (text, expected)
        lists = {key: [each] for key, each in (rest | {name: value}).items()}
        tables = [lists, pd.DataFrame(lists), pd.DataFrame(lists).convert_dtypes()]
        if np.isscalar(value):
            tables += [lists | {name: np.array([value])}, pl.DataFrame(lists | {name: np.array([value])})]
        for columns in map(clinic.evaluate_many, tables):
            assert {label: columns[label][0] for label in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"fevr": True}, "did you mean `fever`"),
        ({"fever": True, "Fever": False}, "answered twice"),
        ({"age": 121}, "from 0 to 120"),
        ({"age": True}, "not an answer to `age`"),
        ({"dose": np.inf}, "not an answer to `dose`"),
        ({"floor": True}, "0, 1, 2 or unknown"),
        ({"fever": "yes 7"}, "`fever`: `7` does not say how sure"),
        ({"fever": object()}, "not an answer to `fever`"),
        (["fever"], "answers are a dict"),
    ],
)
def test_bad_answers_are_named(clinic, answers, message):
    clinic.evaluate({"age": 1, "floor": 1})  # True is an equal key, but must not be remembered as one
    with pytest.raises(ExpertShellError, match=message):
        clinic.evaluate(answers)


def test_other_spellings_and_answers_about_conclusions(clinic):
    assert clinic.evaluate({"Pets_At_Home": "cat"}).beliefs["allergic"] == pytest.approx(0.5)
    assert clinic.evaluate({"ill": "yes 0.3"}).beliefs["ill"] == pytest.approx(0.3)


def test_remembered_answers_are_bounded(monkeypatch):
    monkeypatch.setattr(values, "_MAX_REMEMBERED", 50)
    rules = expertshell.loads(CLINIC)
    for sure in range(41, 100):
        found = rules.evaluate({"fever": f"yes 0.{sure}", "age": 50})
        assert found.beliefs["ill"] == pytest.approx(0.008 * sure)
    assert len(rules._shared._remembered) <= 50


def test_loading(clinic):
    assert [(each.name, each.kind, each.choices, each.limits) for each in clinic.questions[:2]] == [
        ("fever", "yes/no", ("yes", "no"), None),
        ("age", "number", (), (0, 120)),
    ]
    assert clinic.goals == ("allergic", "dosed", "ill", "upstairs")
    assert expertshell.loads("\ufeff" + CLINIC.replace("\n", "\r\n")).questions == clinic.questions
    assert expertshell.load(FOLDER / "weather.rules", calculus="certainty").calculus == "certainty"
    for call, message in [
        (lambda: expertshell.load("wether"), "did you mean `weather`"),
        (lambda: expertshell.load(CLINIC), "`loads` takes the text"),
        (lambda: expertshell.load("weather", enough=2), "not a value of `enough`"),
        (lambda: expertshell.loads(""), "holds no rules"),
        (lambda: expertshell.loads("if a then b\nif then"), ":2:"),
    ]:
        with pytest.raises(ExpertShellError, match=message):
            call()


def test_check_and_format():
    assert expertshell.format_text("if  a   then b{cf 0.5}") == shell("fmt -", "if  a   then b{cf 0.5}").out
    assert [each.span.line for each in expertshell.check_text("if a then b\nif then")] == [2]


def test_nothing_that_a_caller_gets_changes_the_rules():
    def spoil(value):
        for each in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        ):
            spoil(each)
        with suppress(AttributeError):
            value.clear()

    def everything():
        found = rules.evaluate({"mood": ["explosion", None, "explosion"], "invited": True})
        parts = ("beliefs", "values", "utilities", "leaders", "advice", "conclusions", "answers")
        return [rules.questions, found.how(), found.whynot(), *(getattr(found, name) for name in parts)]

    rules = expertshell.load("visit")
    before = json.dumps(everything())
    spoil(everything())
    assert json.dumps(everything()) == before
    for name in ("goals", "other"):
        with pytest.raises(AttributeError):
            setattr(rules, name, ())


def test_a_result_keeps_its_own_answers(clinic):
    answers = {"fever": True}
    found = clinic.evaluate(answers)
    answers["fever"] = False
    assert found.answers == {"fever": "yes"}


@partial_tables
def test_threads_share_fresh_rules():
    def work(rules, answers):
        found, consultation = rules.evaluate(answers), rules.consult()
        consultation.set(dict(list(answers.items())[:3]))
        table = rules.evaluate_many(pl.DataFrame([answers]), reasons=True)
        return found.beliefs, found.how(), consultation.question, table.rows()

    random, base = Random(0), helpers.shipped("car").base
    cases = [random_answers(random, base) for _ in range(24)]
    alone, shared, interval = expertshell.load("car"), expertshell.load("car"), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(work, [shared] * len(cases), cases))
    finally:
        sys.setswitchinterval(interval)
    assert found == [work(alone, case) for case in cases]


def test_worker_processes_need_no_files():
    shutil.copytree(FOLDER, "own")
    Path("own/top.rules").write_text('include "visit"\nif invited then pleased {LS 3, prior 0.5}')
    rules = expertshell.load("own/top.rules")
    shutil.rmtree("own")
    cases = [{"mood": "quiet explosion", "invited": invited} for invited in (True, False)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = list(pool.map(rules.evaluate, cases))
        table = pool.submit(rules.evaluate_many, pl.DataFrame(cases)).result()
    assert table["welcome"].to_list() == pytest.approx([each.beliefs["welcome"] for each in found])
    assert [each.how() for each in found] == [rules.evaluate(case).how() for case in cases]
    assert found[0].beliefs["pleased"] == pytest.approx(0.75)


def test_a_table_comes_back_in_its_own_kind(weather, monkeypatch):
    monkeypatch.setattr(batch, "PARTITION_CELLS", 20)
    columns = {name: [text, None, text] * 3 for name, text in RAINY.items()}
    pl.DataFrame(columns).write_csv("days.csv", null_value="?")
    assert shell("batch weather days.csv -o out.parquet --reasons").status == 0
    expected = pl.read_parquet("out.parquet").drop(RAINY)
    assert weather.evaluate_many(pl.DataFrame(columns), reasons=True).equals(expected)
    arrays = weather.evaluate_many(columns, reasons=True)
    assert {name: each.tolist() for name, each in arrays.items()} == expected.to_dict(as_series=False)
    frame = pd.DataFrame(columns, index=list("abcdefghh")).astype({"sky": "category"})
    found = weather.evaluate_many(frame)
    assert found.index.equals(frame.index)
    assert found["tomorrow is dry"].tolist() == expected["tomorrow is dry"].to_list()
    assert weather.evaluate_many(frame[:0]).columns.equals(found.columns)


@partial_tables
@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"fever": ["no"] * 30 + ["hot"]}, r"row 30, column `fever`: `hot`.*\n.*yes, no or unknown"),
        (pd.DataFrame({"Age": [1, 130]}, index=["a", "b"]), r"row b, column `Age`.*\n.*from 0 to 120"),
        ({"dose": [1, 10**400]}, "row 1, column `dose`"),
        ({"age": np.array([True])}, "row 0, column `age`"),
        (pd.DataFrame([[1, 2]], columns=["age", "age"]), "both answer"),
        ({"name": ["x"]}, "no column of the table"),
        ({"age": [1, 2], "fever": [True]}, "differ in their number of rows"),
        ({"age": 41}, "not a column"),
        ({"fever": "yes"}, "not a column"),
        ([{"age": 1}], "not a table"),
    ],
)
def test_bad_tables_are_named(clinic, table, message, monkeypatch):
    monkeypatch.setattr(batch, "PARTITION_CELLS", 100)
    with pytest.raises(ExpertShellError, match=message):
        clinic.evaluate_many(table)


def test_missing_columns_are_a_warning_and_masked_cells_unknown(clinic):
    with pytest.warns(UserWarning, match="no column for `dose`") as caught:
        found = clinic.evaluate_many({"fever": [True] * 2, "age": np.ma.array([50, 50], mask=[0, 1])})
    assert caught[0].filename == __file__
    assert found["ill"] == pytest.approx([0.8, 0])


def said(command, first=SET_RAINY):
    run = shell("", f"load weather\n{first}\n{command} --json\n")
    return json.loads(run.out.splitlines()[-1])


def test_explanations_are_those_of_the_commands(weather):
    found, consultation = weather.evaluate(RAINY), weather.consult()
    consultation.set({"today": "rain"})
    for reasons, told in [
        (found.how(), said("how")),
        (found.how("rain", whole=True), said("how rain --all")),
        (found.whynot(), said("whynot")),
        (consultation.why(), said("why", "set today=rain")),
    ]:
        assert json.loads(to_json(pickle.loads(pickle.dumps(reasons)))) == told["reasons"]
    assert found.whatif({"today": "dry"}).beliefs == said("whatif today=dry")["beliefs"]
    flips = [{"changes": changes, "beliefs": result.beliefs} for changes, result in found.flip().found]
    assert flips == said("flip")["flips"]


def test_a_consultation_is_steered_and_replays(weather):
    consultation = weather.consult()
    with pytest.raises(ExpertShellError):
        consultation.set({"today": "dry", "sky": "green"})
    early = consultation.result
    while consultation.question:
        consultation.answer(RAINY[consultation.question.name])
    assert (early.answers, consultation.answers) == ({}, RAINY)
    assert consultation.result.beliefs == weather.evaluate(RAINY).beliefs
    with pytest.raises(ExpertShellError, match="no question is open"):
        consultation.answer("rain")
    consultation.forget("humidity")
    assert consultation.question.name == "humidity"
    consultation.undo()
    assert consultation.question is None
    typed = expertshell.loads(CLINIC).consult()
    typed.set({"fever": True, "age": 41})
    for each in (consultation, typed):
        Path("saved.dialog.yaml").write_text(each.dialog_text(), encoding="utf-8")
        assert shell("replay saved.dialog.yaml").status == 0
