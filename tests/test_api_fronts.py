"""The API's results against the shell's: `learn`, `score`, probability models, and how results print."""

import json
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import polars as pl
import pytest

import expertshell
from expertshell import ExpertShellError
from expertshell.api.learning import learn, score
from expertshell.shell.output import plain
from expertshell.shell.views import dialog
from expertshell.toolkits.probability.model import load
from tests.helpers import shell

MARKUP = "<script>x</script>"
PLANTS = {
    "spots": [True, True, True, False, False, False, False, None],
    "height": [1.125, 1.5, 2.25, 1.75, 7.125, 8.5, 9.25, None],
    "state": ["ill", "ill", "ill", "well", "well", "well", "well", "well"],
}
GUESS = "prior state is ill = 0.1\nif spots {LS 2, LN 0.5} then state is ill\n"


@pytest.fixture(autouse=True)
def _plants_file(_own_folder):
    pl.DataFrame(PLANTS).write_csv("plants.csv")


def html_of(result):
    return ElementTree.fromstring(f"<body>{result._repr_html_()}</body>")


@pytest.mark.parametrize("form", [dict, pl.DataFrame, pd.DataFrame, lambda _: Path("plants.csv")])
def test_any_kind_of_table_is_learned_and_scored(form):
    learned = learn(form(PLANTS), "State", ignore="height", smoothing=1)
    # Spots are on 3 of 3 ill plants and 0 of 4 others: LS = (4/5) / (1/6), and LN = (1/5) / (5/6).
    assert "{LS 4.8, LN 0.24}" in learned.text
    assert (learned.cases, learned.classes, learned.questions) == (8, ["ill", "well"], ["spots"])
    scored = score(learned.rules, form(PLANTS), "state", notify=lambda notice: None)
    assert (scored.cases, scored.baseline, scored.confusion["ill"]["ill"]) == (8, 5 / 8, 3)
    assert "from 1.125 to 9.25" in learn(form(PLANTS), "state").text


def test_learned_rules_and_scores_print_as_in_the_shell():
    learned = learn("plants.csv", "state")
    learned.save("own.rules")
    assert f"{learned}\n" == shell("learn plants.csv --target state -o shell.rules").out
    assert Path("own.rules").read_bytes() == Path("shell.rules").read_bytes()
    scored = score("own.rules", "plants.csv", "state")
    assert f"{scored}\n" == shell("evaluate own.rules plants.csv --target state").out
    assert [str(each) for each in pickle.loads(pickle.dumps([learned, scored]))] == [
        str(learned),
        str(scored),
    ]
    with pytest.raises(ExpertShellError, match="replace an input"):
        learned.save("plants.csv")


def test_rules_from_text_are_refitted():
    refitted = learn(PLANTS, "state", refit=expertshell.loads(GUESS), smoothing=1, notify=lambda notice: None)
    assert refitted.text == "prior state is ill = 0.375\nif spots {LS 4.8, LN 0.24} then state is ill\n"


def test_what_is_left_out_gets_a_warning():
    with pytest.warns(UserWarning, match="only one value"):
        assert learn(PLANTS | {"pot": ["clay"] * 8}, "state").left_out == {"only one value": ["pot"]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learn([1, 2], "state"), "list is not a table"),
        (lambda: learn(pd.DataFrame([[1, 2]], columns=["a", "a"]), "a"), "2 columns named `a`"),
        (lambda: learn({}, "state"), "no cases"),
        (lambda: learn("absent.csv", "state"), "absent.csv"),
        (lambda: learn(PLANTS | {"pot": [1]}, "state"), "differ in their number of rows"),
        (lambda: learn(PLANTS, "status"), "no column `status`"),
        (lambda: learn(PLANTS, "state", weights="best"), "auto, counted or joint"),
        (lambda: learn(PLANTS, "state", smoothing=-1), "`smoothing` is a number"),
        (lambda: learn(PLANTS, "state", cuts=0), "`cuts` is a whole number"),
        (lambda: score(None, PLANTS, "state"), "not a rule base"),
        (lambda: load(3), "name of a file"),
        (lambda: load("exam").probability(3), "not int"),
        (lambda: load("exam").probability({"difficulty": "eesy"}), "did you mean `easy`"),
        (lambda: load("exam").query("distribution(solved)", top=0), "`top`"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ExpertShellError, match=message):
        call()


def test_a_probability_model_takes_and_returns_names():
    exam = pickle.loads(pickle.dumps(load("exam")))
    # Easy, medium and hard problems that are solved: 0.18 + 0.35 + 0.09 = 0.62.
    assert exam.probability("solved", given={}) == exam.expectation("solved") == Fraction(62, 100)
    assert exam.variance("solved") == Fraction(62 * 38, 100**2)
    assert exam.probability({"difficulty": "easy"}, given={"solved": True}) == Fraction(18, 62)
    expected = {"easy": Fraction(18, 62), "medium": Fraction(35, 62), "hard": Fraction(9, 62)}
    assert exam.distribution("difficulty", given="solved") == expected
    assert not exam.independent("difficulty", "solved")
    assert f"{exam}\n" == shell("prob exam").out
    answer = exam.query("P(difficulty is easy | solved)", steps=True)
    assert answer.value == Fraction(18, 62)
    assert f"{answer}\n" == shell('prob exam "P(difficulty is easy | solved)" --steps').out


def test_a_consultation_does_not_import_the_probability_engine():
    command = [sys.executable, "-X", "importtime", "-m", "expertshell", "consult", "weather"]
    imports = subprocess.run(command, input="", capture_output=True, text=True).stderr
    assert "expertshell.consultation.session" in imports
    assert "probability.variables" not in imports


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("rulebases/*.rules")), ids=lambda p: p.stem
)
def test_a_result_shows_what_the_shell_does(path):
    result = expertshell.load(path).consult().result
    assert f"{result!r}\n" == plain(dialog.result(result._evaluation, title=""))


def test_reasons_print_as_in_the_shell_and_stay_lists():
    consultation = expertshell.load("weather").consult()
    why = consultation.why()
    consultation.set({"today": "rain", "humidity": "low", "temperature": "cold", "sky": None})
    how, whynot = consultation.result.how(), consultation.result.whynot()
    typed = "why\nset today=rain, humidity=low, temperature=cold, sky=unknown\nhow\nwhynot\n"
    transcript = shell("consult weather", typed).out
    for reasons in (why, how, whynot):
        assert "└─" in str(reasons[0])
        assert str(reasons) in transcript
        assert pickle.loads(pickle.dumps(reasons)) == list(reasons)
        assert json.loads(json.dumps(reasons))[0][1] == reasons[0].subject
        assert html_of(reasons).find("ul/li/details/ul/li") is not None


def test_a_notebook_gets_every_text_escaped():
    table = PLANTS | {"state": [MARKUP if each == "ill" else each for each in PLANTS["state"]]}
    table[f"{MARKUP}?"] = table.pop("state")
    learned = learn(table, f"{MARKUP}?")
    result = learned.rules.evaluate({"spots": True})
    for shown in (learned, score(learned.rules, table, f"{MARKUP}?"), result, result.how(), result.how()[0]):
        assert html_of(shown).find(".//script") is None
        assert MARKUP in "".join(html_of(shown).itertext())
    assert html_of(result).find("table/tr/td") is not None
