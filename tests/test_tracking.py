"""Rules that read a hidden Markov model or a chain."""

import pickle
import subprocess
import sys
from itertools import pairwise, product
from math import prod
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expertshell.consultation.session import Consultation
from expertshell.rulebase.answers import parse_answer
from expertshell.shell.completion import completions
from tests.helpers import beliefs, compiled, consulted, faults, result, shell, shipped

MOOD = 'ask mood "Heard?" from model "artur"'
SWITCH = """\
start: {up: 1}
transitions: {up: {up: 0.9, down: 0.1}, down: {down: 1}}
emissions: {up: {all clear: 1}, down: {all clear: 0.5, alarm: 0.5}}
"""
CHANNELS = """\
start: {well: 0.5, ill: 0.5}
transitions: {well: [0.9, 0.1], ill: [0.2, 0.8]}
channels:
  - {column: heat, emissions: {well: {mean: 37, sd: 1}, ill: {mean: 39, sd: 1}}}
  - {column: cough, emissions: {well: {dry: 0.8, wet: 0.2}, ill: {dry: 0.4, wet: 0.6}}}
"""


@pytest.mark.parametrize("calculus", ["bayes", "certainty"])
@pytest.mark.parametrize(("ahead", "fun"), [("", 0.418163), ("ahead 1", 0.550898), ("ahead 999", 0.75)])
def test_the_lectures_figures(calculus, ahead, fun):
    found = beliefs(f"{MOOD} {ahead}", calculus, mood="Quiet, quiet")
    assert found == pytest.approx({"mood is fun": fun, "mood is rest": 1 - fun}, abs=1e-6)


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["quiet", "explosion", "?"]), max_size=4), st.integers(0, 3))
def test_beliefs_agree_with_adding_up_all_paths(heard, ahead):
    moves = [[0.9, 0.1], [0.3, 0.7]]
    emits = {"quiet": [0.6, 0.95], "explosion": [0.4, 0.05], "?": [1, 1]}
    steps, totals = ["quiet", *heard, *"?" * ahead], [0, 0]
    for path in product((0, 1), repeat=len(steps)):
        chance = prod(moves[a][b] for a, b in pairwise(path))
        totals[path[-1]] += chance * prod(emits[seen][at] for seen, at in zip(steps, path, strict=True))
    found = beliefs(f"{MOOD} ahead {ahead}", mood=" ".join(["quiet", *heard]))
    assert found["mood is fun"] == pytest.approx(totals[0] / sum(totals))


def test_conditions_see_the_move_from_the_long_run():
    rules = f"{MOOD}\nif mood is rest then asleep {{cf 0.5, LS 3, prior 0.5}}"
    sure = (1 - 0.418163 - 0.25) / 0.75
    assert beliefs(rules, "certainty", mood="quiet quiet")["asleep"] == pytest.approx(sure / 2, abs=1e-6)
    assert beliefs(rules, "bayes", mood="quiet quiet")["asleep"] == pytest.approx(0.5 + sure / 4, abs=1e-6)
    for nothing in ("unknown", "?", "? ?"):
        found = beliefs(rules, "bayes", mood=nothing)
        assert found == pytest.approx({"asleep": 0.5, "mood is fun": 0.75, "mood is rest": 0.25})


@pytest.mark.parametrize("calculus", ["bayes", "certainty"])
def test_a_decision_weighs_the_states(calculus):
    rules = f"{MOOD}\ndecide plan\n| | mood is fun | mood is rest |\n| go | 1 | -1 |\n| stay | 0 | 0 |"
    found = result(rules, calculus, mood="quiet quiet")
    assert found.utilities["plan"]["go"] == pytest.approx(2 * 0.418163 - 1, abs=1e-5)
    assert found.results == {"plan": "stay"}


def test_a_chain_steps_on_from_a_state_that_may_be_unsure():
    rules, vowels = 'ask letter "Now?" from model "onegin" ahead 1 uncertain', 0.663 / (0.663 + 0.872)
    assert beliefs(rules, letter="v")["letter is vowel"] == pytest.approx(0.128)
    assert beliefs(rules, letter="vowel 0.5")["letter is vowel"] == pytest.approx((0.128 + vowels) / 2)
    Path("v.rules").write_text(rules)
    asked = shell("consult v.rules --calculus certainty --json", "vowel\n0.5\n").json
    assert asked["beliefs"] == beliefs(rules, letter="vowel 0.5")


def test_a_periodic_chain_has_a_prior():
    Path("swing.chain.yaml").write_text(
        "start: {a: 1}\ntransitions: {a: {b: 1}, b: {a: 0.5, c: 0.5}, c: {b: 1}}"
    )
    assert list(beliefs('ask at "?" from model "swing"').values()) == pytest.approx([0.25, 0.5, 0.25])


def test_states_that_are_left_for_good_can_be_true_and_false():
    rules = 'ask coins "?" from model "ruin" ahead 2\nif coins is 2 then a {cf 1}'
    rules += "\nif coins is not 2 then b {cf 1}"
    assert beliefs(rules)["coins is 2"] == pytest.approx(0.2)
    assert beliefs(rules, coins=2)["a"] == pytest.approx((0.5 - 0.2) / 0.8)
    assert beliefs(rules, coins=1)["b"] == 1


def test_a_guard_and_a_default_work():
    rules = f'ask home "Home?"\n{MOOD}\n when home\n default quiet quiet\ngoal mood'
    assert beliefs(rules, home="yes")["mood is fun"] == pytest.approx(0.418163, abs=1e-6)
    assert beliefs(rules, home="no", mood="explosion")["mood is fun"] == pytest.approx(0.75)
    assert consulted(compiled(rules), {"home": "no"}).asked == ("home",)
    Path("d.rules").write_text(rules)
    assert "step 2, quiet: fun 0.4182" in shell("consult d.rules", "yes\nunknown\nhow\n").out


def test_bad_and_impossible_observations_are_asked_again():
    Path("sub").mkdir()
    Path("sub/switch.hmm.yaml").write_text(SWITCH)
    Path("sub/s.rules").write_text('ask line "Seen?" from model "switch"')
    run = shell("consult sub/s.rules --json", "why\nall clear; alram\nalarm\n,\nall clear, alarm\n")
    for said in ("did you mean `alarm`", "impossible at step 1", "needs obs"):
        assert said in run.err
    assert run.json["beliefs"] == {"line is up": 0, "line is down": 1}
    assert "with semicolons between" in shell("consult sub/s.rules").out


def test_steps_may_have_several_columns():
    Path("ward.hmm.yaml").write_text(CHANNELS)
    Path("w.rules").write_text('ask health "Seen?" from model "ward"')
    run = shell("consult w.rules", "why\n38, wet\nflip\n")
    assert "heat (a number), cough (dry or wet)" in run.out
    assert "It takes 1 changed answer" in run.out
    assert beliefs(Path("w.rules").read_text(), health="38,wet")["health is ill"] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("rules", "model", "said"),
    [
        ('ask m "?" from model "artr"', "", "did you mean `artur`"),
        (
            'ask m "?" from model "m"',
            "transitions:\n  a: [1, 1]\n  b: [1, 0]",
            "m.chain.yaml:2:6: the row of `a`",
        ),
        ('ask m "?" from model "m"', "transitions: [[1]]", "has 1 state"),
        ('ask m "?" from model "m"', "transitions: {a: {A: 1}, A: {a: 1}}", "states apart"),
        ('ask m "?" from model artur', "", 'write `from model "artur"`'),
        ('ask m "?" from model "artur" ahead -1', "", "cannot look -1 steps"),
        ('ask m "?" from model "artur" yes/no', "", "second type"),
        ('ask m "?" from model "artur" uncertain', "", "cannot be `uncertain`"),
        ('ask m "?" from model "artur"\nprior m is fun = 0.1', "", "priors from its model"),
        ('ask m "?" from model "artur"\nif m is fun then x', "", "belief(m is fun) > 0.5"),
        ('ask m "?" from model "artur"\nask x "?"\nif x then m is fun {cf 1}', "", "value from a model"),
    ],
)
def test_a_fault_is_reported_once_in_the_rule_file(rules, model, said):
    Path("m.chain.yaml").write_text(model)
    (fault,) = faults(f"{rules}\ndecide plan\n| | m is fun | otherwise |\n| go | 1 | 0 |\n| stay | 0 | 1 |")
    assert said in str(fault)
    assert fault.span.source.name == "<typed>"


def test_a_consultation_explains_itself_and_is_saved():
    typed = "why\nquiet quiet\nno\nhow welcome\nwhatif mood=explosion\nflip plan\nsave v.yaml\nreport v.md\n"
    run = shell("consult visit --questions needed", typed)
    assert (run.status, "error" in run.err) == (0, False)
    for said in (
        "? for a gap",
        "prior (the long run): fun 0.7500",
        "step 2, quiet: fun 0.4182",
        "wait → knock",
    ):
        assert said in run.out
    assert "mood = quiet explosion (not quiet quiet)" in run.out
    assert "1 step ahead: fun 0.5509" in Path("v.md").read_text(encoding="utf-8")
    assert shell("replay v.yaml").status == 0
    given = shell('run visit --set "mood=quiet quiet, invited=no" --json').json["beliefs"]
    assert shell("consult --resume v.yaml --json").json["beliefs"] == given


def test_best_asks_first_for_the_model_when_it_tells_most():
    rules = f'ask x "?"\n{MOOD}\nif x then h {{LS 1.01, prior 0.5}}\nif mood is fun then h {{LS 9, LN 0.1}}'
    assert consulted(compiled(rules, questions="best"), {}).asked == ("mood", "x")


def test_tab_completes_each_observation():
    state = SimpleNamespace(live=None, current=Consultation(shipped("visit")), asking=True)
    assert completions(state, "quiet ? ex") == [("explosion", 2)]


def test_the_model_is_one_of_the_files_and_survives_pickling():
    base = shipped("visit").base
    assert [path.name for path in base.files] == ["visit.rules", "artur.hmm.yaml"]
    copy = pickle.loads(pickle.dumps(base))
    answers = [parse_answer(each.variable("mood"), "quiet") for each in (base, copy)]
    assert np.array_equal(answers[0].values, answers[1].values)


@pytest.mark.parametrize(
    ("name", "unwanted"), [("visit", []), ("weather", ["expertshell.toolkits.hmm.inference"])]
)
def test_a_consultation_loads_only_what_it_needs(name, unwanted):
    code = (
        f"import sys; from expertshell.shell import cli; cli.run(['consult', {name!r}]); print(*sys.modules)"
    )
    typed = "why\nquiet quiet\nno\nhow\nflip\n"
    run = subprocess.run(
        [sys.executable, "-c", code], input=typed, capture_output=True, text=True, check=True
    )
    assert {"scipy", "numba", "polars", *unwanted}.isdisjoint(run.stdout.splitlines()[-1].split())
