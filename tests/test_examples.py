"""The shipped rule bases and their dialog files, which hold the lectures' figures."""

import pytest

from expertshell.consultation.dialogs import read_dialog
from expertshell.files import examples
from expertshell.values.words import key_of
from tests.helpers import shell, shipped
from tests.oracle import Oracle

NAMES = list(examples.shipped(examples.RULES))

LECTURE = """\
1. IF today is rain [LS=2,5 LN=0,6] THEN tomorrow is rain {p=0,5}
2. IF today is dry [LS=1,6 LN=0,4]
   THEN tomorrow is dry {p=0,5}
3. IF today is rain AND humidity is low [LS=10 LN=1] THEN tomorrow is dry {p=0,5}
Rule: 4
if today is rain
and humidity is low
and temperature is cold {LS 1.5 LN 1}
then tomorrow is dry {prior .5}
5) IF today is dry AND temperature is warm [LS=2 LN=0,9] THEN tomorrow is rain {p=0,5}
R6: IF today is dry AND temperature is warm AND sky is overcast [LS=5 LN=1] THEN tomorrow is rain {p=0,5}
"""


def in_order(text, *pieces):
    for piece in pieces:
        assert piece in text, piece
        text = text[text.index(piece) + len(piece) :]
    return True


@pytest.mark.parametrize("name", NAMES)
def test_its_dialog_file_passes_and_fires_every_rule(name):
    files = f"{name} weather" if name == "weather-cf" else name
    report = shell(f"replay {files} --coverage --json").json
    assert report["cases"]
    assert all(case["passed"] for case in report["cases"])
    assert [each for each in report["never_fired"] if ": row `" not in each] == []


@pytest.mark.parametrize("name", ["car", "wifi", "animals"])
def test_its_cases_agree_with_the_oracle(name):
    network = shipped(name)
    cases = read_dialog(examples.locate(name, examples.DIALOG)).cases
    replayed = {case["name"]: case["beliefs"] for case in shell(f"replay {name} --json").json["cases"]}
    for case in cases:
        slow = Oracle(network.base, {key_of(key.text): answer.text for key, answer in case.answers})
        expected = {label: slow.belief(fact) for label, fact in network.conclusions.items()}
        assert replayed[case.name] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["car", "wifi", "animals", "flu", "departure"])
def test_it_says_that_it_is_illustrative(name):
    assert "illustrative" in shipped(name).base.title


def test_the_bayesian_dialog_shows_the_lectures_figures_step_by_step():
    run = shell("consult weather", "rain\nlow\ncold\nclear\n")
    steps = ["weather today?", "0.7143", "0.2857", "0.71", "0.29", "humidity", "0.8000", "0.80", "0.71"]
    assert in_order(
        run.out, *steps, "temperature", "0.8571", "0.6923", "sky", "Result", "0.86", "0.69", "umbrella"
    )
    assert (run.status, run.err) == (0, "")


def test_the_certainty_dialog_asks_how_sure_and_skips_the_sky():
    run = shell("consult weather-cf", "rain\nlow\n0.8\ncold\n0.9\n")
    assert in_order(
        run.out, "0.50", "How sure", "= 0.48", "How sure", "= 0.56", "0.7712", "Result", "0.77", "0.50"
    )
    assert "sky" not in run.out


def test_rules_as_the_lecture_prints_them_are_a_whole_file(tmp_path):
    (tmp_path / "six.rules").write_text(LECTURE)
    report = shell("consult six.rules --json", "rain\nlow\ncold\n").json
    assert report["asked"] == ["today", "humidity", "temperature"]
    assert report["beliefs"] == pytest.approx({"tomorrow is rain": 9 / 13, "tomorrow is dry": 6 / 7})


@pytest.mark.parametrize(
    ("name", "typed", "figures"),
    [
        ("flu", "yes\nyes\nyes", "0.3380 0.3451 0.3169 0.1892 0.5151 0.2957 0.4514 0.0000 0.5486"),
        ("prospector", "yes\nyes", "0.7122 0.5317 0.2665"),
        ("departure", "1000", "830 610 15 -440.1 120"),
        ("alarm", "yes", "0.009412"),
    ],
)
def test_worked_examples_come_out_in_a_dialog(name, typed, figures):
    assert in_order(shell(f"consult {name}", typed).out, *figures.split())


def test_every_example_is_listed_with_a_title():
    titles = shell("examples --json").json["examples"]
    assert {*NAMES, "onegin", "seven-pages"} <= titles.keys()
    assert all(titles.values())
