"""The numbers that rules give, worked out by hand."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given

from expertshell.consultation.session import Consultation
from expertshell.files import examples
from expertshell.inference.evaluation import evaluate
from tests.generators import randoms
from tests.helpers import beliefs, compiled, consulted, parsed, result, shell, shipped

approx = pytest.approx


@pytest.mark.parametrize(("sure", "expected"), [(0.2, 0), (0.21, 0.105), (1, 0.5)])
def test_a_certainty_rule_fires_strictly_above_the_threshold(sure, expected):
    assert beliefs("if a then b {cf 0.5}", a=f"yes {sure}") == approx({"b": expected})


def test_the_threshold_is_tested_after_rounding():
    assert beliefs("if a then b {cf 0.4}\nif b then c {cf 1}", a="yes 0.5") == approx({"b": 0.2, "c": 0})


def test_an_uncertain_answer_moves_that_share_of_the_way():
    rule = "if e {LS 4, LN 0.25} then h {prior 0.5}"
    assert beliefs(rule, e="yes 0.5") == approx({"h": 0.65})
    assert beliefs(rule, e="no 0.5") == approx({"h": 0.35})
    assert beliefs(rule, e="unknown") == {"h": 0.5}


def test_then_not_divides_by_the_ratio():
    assert beliefs("prior h = 0.5\nif e {LS 4} then not h", e="yes") == approx({"h": 0.2})


def test_a_bayesian_rule_runs_under_certainty():
    assert beliefs("if e {LS 4} then h {prior 0.5}", "certainty", e="yes") == approx({"h": 0.6})


def test_rules_without_weights_define():
    text = "if temperature > 38 then fever\nif fever {LS 4, LN 0.25} then flu {prior 0.5}"
    assert beliefs(text, temperature=36.5) == approx({"fever": -1, "flu": 0.2})
    assert beliefs(text) == {"fever": 0, "flu": 0.5}
    assert beliefs("if a then x\nif b then x", a="yes 0.6", b="yes 0.8") == {"x": 0.8}
    assert beliefs("if a then x\nif b then x", a="no") == {"x": 0}


@pytest.mark.parametrize(("age", "stage"), [(5, "child"), (30, "adult"), (70, "senior"), ("unknown", None)])
def test_the_first_branch_that_holds(age, stage):
    text = "if age < 18 then stage is child\nelse if age < 65 then stage is adult\nelse stage is senior"
    assert [label for label, belief in beliefs(text, age=age).items() if belief > 0] == [
        f"stage is {stage}"
    ] * bool(stage)


def test_unless_holds_while_its_exception_is_unknown():
    assert beliefs("if bird unless penguin then flies", bird="yes") == {"flies": 1}
    assert beliefs("if bird unless penguin then flies", bird="yes", penguin="maybe") == {"flies": -1}


def test_a_false_guard_hides_both_the_answer_and_the_default():
    text = 'ask a "?"\nask b "?"\n when a\n default yes\nif b then x'
    assert beliefs(text, a="no", b="yes") == {"x": 0}
    assert beliefs(text, a="yes") == {"x": 1}
    assert beliefs(text, a="yes", b="no") == {"x": -1}


def test_a_question_behind_a_barred_one_is_barred_too():
    text = 'ask a "?"\nask b "?"\n when a\nask c "?"\n when b\nif c then x'
    assert beliefs(text, a="no", b="yes", c="yes") == {"x": 0}
    assert beliefs(text, c="yes") == {"x": 1}


def test_a_default_that_does_not_apply_leaves_weak_rules_alone():
    text = 'ask a "?"\nask b "?"\n when not a\n default no\nif a then b {cf 0.1}'
    assert beliefs(text, a="yes") == approx({"b": 0.1})


def test_an_answer_about_a_conclusion_replaces_its_rules():
    assert beliefs("if a then b {cf 0.5}\nif b then c {cf 0.5}", a="yes", b="yes 0.8") == approx(
        {"b": 0.8, "c": 0.4}
    )


def test_a_fallback_sees_only_the_other_rules():
    text = "if a then repair is fuse\nif repair is unknown then repair is mechanic and costly"
    assert beliefs(text, a="no") == {"costly": 1, "repair is fuse": -1, "repair is mechanic": 1}
    assert beliefs(text, a="yes") == {"costly": -1, "repair is fuse": 1, "repair is mechanic": -1}


def test_one_value_may_lead_to_another():
    text = "if fur then kind is mammal\nif kind is mammal and meat then kind is carnivore"
    assert beliefs(text, fur="yes", meat="yes 0.7") == {"kind is carnivore": 0.7, "kind is mammal": 1}


def test_a_plain_loop_counts_its_support_once():
    text = "if e then a {cf 0.6}\nif a then b\nif b then a"
    assert beliefs(text, e="yes") == approx({"a": 0.6, "b": 0.6})
    assert beliefs(text + "\nif f then a {cf -0.5}", e="yes", f="yes") == approx({"a": 0.2, "b": 0})


@given(randoms)
def test_plain_loops_settle_at_the_least_fixed_point(rng):
    names, inputs = "abcde", {f"q{number}": rng.choice([-1, -0.5, 0, 0.1, 0.6, 1]) for number in range(4)}
    rules = [(name, rng.sample([*names.replace(name, ""), *inputs], rng.randint(1, 2))) for name in names * 2]
    expected = dict.fromkeys(names, -1)
    for _ in range(10):
        for name in names:
            best = max(
                min((expected | inputs)[each] for each in body) for head, body in rules if head == name
            )
            expected[name] = 0 if 0 < best <= 0.2 else best
    lines = [f'ask {name} "?"' for name in inputs] + [
        f"if {' and '.join(body)} then {head}" for head, body in rules
    ]
    answers = {name: f"{'yes' if sure > 0 else 'no'} {abs(sure)}" for name, sure in inputs.items()}
    network = compiled("\n".join([*lines, "goal a, b"]))
    assert evaluate(network, parsed(network, answers)).beliefs == expected
    asked = consulted(network, answers).agenda.final.beliefs
    assert (asked["a"], asked["b"]) == (expected["a"], expected["b"])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("rule 1 if a then x\nrule 2 if b then not x\nif x is unknown then y", "x"),
        (
            "prior x = 0.5\nrule 1 if a {LS inf} then x\nrule 2 if b {LS 0} then x\nif x is unknown then y",
            "x",
        ),
        ("rule 1 if a then x = 1\nrule 2 if b then x = 2\nif x is unknown then y", "x"),
    ],
)
def test_a_conflict_names_its_rules_and_reads_as_unknown(text, name):
    outcome = result(text, a="yes", b="yes")
    assert outcome.conflicts == [(name, ["rule 1", "rule 2"])]
    assert (outcome.beliefs | outcome.results) == {name: None, "y": 1}


def test_evidence_that_rules_out_every_column_is_a_conflict():
    outcome = result(
        "hypotheses h\n| | x | y |\n| prior | 0.5 | 0.5 |\n| a | 1 | 0 |\n| b | 0 | 1 |", a="yes", b="yes"
    )
    assert outcome.beliefs == {"h is x": None, "h is y": None}
    assert outcome.conflicts == [("h", ["the row on a", "the row on b"])]


def test_rows_on_one_question_are_one_variable():
    text = (
        "hypotheses h\n| | x | y |\n| prior | 0.5 | 0.5 |\n"
        "| c is red | 0.6 | 0.2 |\n| c is blue | 0.3 | 0.4 |"
    )
    assert beliefs(text, c="red")["h is x"] == approx(0.75)
    assert beliefs(text, c="something else")["h is x"] == approx(0.2)
    assert beliefs(text, c="red 0.5")["h is x"] == approx(0.625)


@pytest.mark.parametrize(("answer", "action", "cost"), [("yes", "take", -8), ("no", "leave", -0.5)])
def test_a_decision_takes_the_greatest_expected_utility(answer, action, cost):
    text = f"if cloud {{LS 16, LN {4 / 19}}} then rain {{prior 0.2}}"
    outcome = result(
        text + "\ndecide umbrella\n| | rain | otherwise |\n| take | -1 | -1 |\n| leave | -10 | 0 |",
        cloud=answer,
    )
    assert outcome.results == {"umbrella": action}
    assert outcome.utilities == {"umbrella": approx({"take": -1, "leave": cost})}


def test_changing_an_answer_back_gives_exactly_the_first_beliefs():
    consultation = consulted(
        shipped("weather"), {"today": "rain", "humidity": "low 0.7", "temperature": "cold"}
    )
    first = consultation.agenda.final.beliefs
    for answer in ("high", "low 0.3", "low 0.7"):
        consultation.set(parsed(consultation.network, {"humidity": answer}))
    assert consultation.agenda.final.beliefs == first


def test_shuffled_rules_and_another_hash_seed_give_the_same_output():
    blocks = examples.locate("weather", examples.RULES).read_text().split("\n\n")
    outputs = set()
    for seed in range(3):
        rules = [block for block in blocks if block.startswith("rule")]
        random.Random(seed).shuffle(rules)
        Path("w.rules").write_text("\n\n".join([block for block in blocks if block not in rules] + rules))
        script = "run w.rules --set today=dry --set temperature=warm --set sky=1"
        command = [sys.executable, "-m", "expertshell"]
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        outputs.add(
            subprocess.check_output(command, input=f"{script}\n{script} --json".encode(), env=environment)
        )
    assert len(outputs) == 1


def test_conditions_are_never_expanded_into_a_normal_form():
    groups = " and ".join(f"(a{group} or b{group} or c{group} or d{group})" for group in range(10))
    network = compiled("\n".join(f"if {groups} then x{number} {{cf 0.5}}" for number in range(30)))
    assert len(network.blank) < 500
    assert set(
        evaluate(network, parsed(network, {f"c{group}": "yes" for group in range(10)})).beliefs.values()
    ) == {0.5}


def test_a_partial_dialog_gives_a_preliminary_result():
    consultation = Consultation(shipped("weather"))
    consultation.set(parsed(consultation.network, {"humidity": "low"}))
    assert consultation.agenda.final.beliefs == {"tomorrow is dry": 0.5, "tomorrow is rain": 0.5}


def test_thousands_of_rules_do_not_overflow():
    text = "prior h = 0.3\n" + "if a {LS 10} then h\n" * 2000 + "if a {LS 0.1} then h\n" * 2000
    assert beliefs(text, a="yes") == approx({"h": 0.3}, abs=1e-9)


def test_a_chain_5000_rules_deep():
    network = compiled("\n".join(f"if c{number} then c{number + 1} {{cf 0.9999}}" for number in range(5000)))
    consultation = consulted(network, {"c0": "yes"})
    assert consultation.asked == ("c0",)
    assert consultation.agenda.final.beliefs["c5000"] == approx(0.9999**5000)


def test_a_rule_after_a_conflict_says_so():
    Path("my.rules").write_text(
        "if a then b {cf -1}\nif a then b {cf 1}\nif a then b {cf 0.5}\nif a then b {cf 0.4}"
    )
    shown = shell("consult my.rules", "yes\ntrace\nhow b\n").out
    assert "with a conflict" in shown and "nan" not in shown
