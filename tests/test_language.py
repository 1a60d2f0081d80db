"""What rule files may look like, and what they mean."""

import math
from pathlib import Path

import pytest

from expertshell.files import examples
from tests.helpers import beliefs, compiled, result, shell


@pytest.mark.parametrize(
    "name",
    [
        "runny nose",
        "wilgotność",
        "gram-negative",
        "24 hour fever",
        "iffy",
        "android",
        "Crohn's",
        "बुखार",
        "rule of thumb",
        "2.4 GHz",
    ],
)
def test_names(name):
    assert beliefs(f"if {name} then x", **{name.upper(): "yes"}) == {"x": 1}


def test_a_name_may_be_composed_or_decomposed():
    assert beliefs("if s\u0301nieg then x", śnieg="yes") == {"x": 1}


def test_reserved_words_are_quoted_and_keywords_only_open_lines():
    text = 'rule not so fast\nif "does not start" and\n  goal difference > 1 then\n  help needed'
    assert beliefs(text, does_not_start="yes", goal_difference=2) == {"help needed": 1}


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("t or f and f", True),
        ("not f and f", False),
        ("t or t unless t", False),
        ("t unless f or t", False),
        ("(t or f) and t", True),
        ("f is no", True),
        ("t is not yes", False),
        ("2 + 3 * n = 8", True),
        ("-n ^ 2 = -4", True),
        ("2 ^ 3 ^ n = 512", True),
        ("10 - n - 3 = 5", True),
        ("n ≥ 2 and n ≠ 3", True),
        ("0.1 * 3 = 0.3", True),
        ("round(n + 0.5) = 3 and round(1.005, n) = 1.01", True),
        ("min(n, 5, 1) + max(n, 0) + abs(-1) = 4", True),
        ("log(exp(n)) = sqrt(4)", True),
    ],
)
def test_precedence_and_arithmetic(condition, holds):
    text = f'ask t "?"\nask f "?"\nask n "?" number\nif {condition} then x'
    assert beliefs(text, t="yes", f="no", n=2) == {"x": 1 if holds else -1}


@pytest.mark.parametrize(
    "formula", ["m + 1", "m ^ 3", "2 ^ m", "max(m, -1)", "1 / 0", "sqrt(-1)", "9 ^ (9 * 99)"]
)
def test_unknown_in_unknown_out(formula):
    outcome = result(f'ask m "?" number\nlet v = {formula}\nif v > 0 then x')
    assert (outcome.results, outcome.beliefs) == ({"v": None}, {"x": 0})


@pytest.mark.parametrize(
    "rule",
    [
        "if e {LS 3, LN 0.5} then h {prior 0.25}",
        "if e [ls=3; ln=0,5] then h [p=0,25]",
        "if e then h {LS: 3 LN: .5 prior: 25e-2}",
        "if e {LS 3,\n LN 0.5} then h\nprior h = 1/4",
        "if e {sensitivity 0.6, specificity 0.8} then h\nprior h = 0,25",
    ],
)
def test_ways_to_write_weights(rule):
    assert beliefs(rule, e="yes")["h"] == pytest.approx(0.5)
    assert beliefs(rule, e="no")["h"] == pytest.approx(1 / 7)


def test_textbook_conclusions_may_be_stacked():
    assert beliefs("IF a is x\nTHEN b is y {cf 0,7}\n  b is z {cf 0,2}", a="x") == pytest.approx(
        {"b is y": 0.7, "b is z": 0.2}
    )


def test_undeclared_names_become_questions_and_goals():
    base = compiled(
        "if colour is red and size > 3 and ripe then edible\nif edible and has is a and has is b then eat"
    ).base
    assert {key: each.type.keyword for key, each in base.questions.items()} == {
        "colour": "one of", "size": "number", "ripe": "yes/no", "has": "any of",
    }  # fmt: skip
    assert list(base.questions["colour"].choices) == ["red", "something else"]
    assert [goal.name for goal in base.goals] == ["eat"]


def test_the_calculus_follows_from_the_weights():
    assert compiled("if a then b {cf 0.5}").base.calculus == "certainty"
    assert compiled("if a {LS 2} then b {p 0.5}").base.calculus == "bayes"


def test_settings_of_the_including_file_win_and_options_win_over_both():
    Path("parts").mkdir()
    Path("parts/inner.rules").write_text(
        "threshold 0.5\ncalculus bayes\nif a {LS 3} then b {cf 0.9, prior 0.5}"
    )
    Path("outer.rules").write_text(
        'calculus certainty\ninclude "parts/inner.rules"\ninclude "parts/inner.rules"'
    )
    assert shell('run outer.rules --set "a=yes 0.5" --json').json["beliefs"] == {"b": 0}
    assert shell("run outer.rules --set a=yes --json").json["beliefs"] == pytest.approx({"b": 0.9})
    assert shell("run outer.rules --set a=yes --calculus bayes --json").json["beliefs"] == pytest.approx(
        {"b": 0.75}
    )


def word_processor(text):
    curly = "".join(part + "“”"[place % 2] for place, part in enumerate(text.split('"')))[:-1]
    return curly.replace(" is ", "\u00a0is\u00a0").replace("\n", "\r\n").rstrip()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_a_word_processor_reads_as_the_clean_one(encoding):
    text = examples.locate("pogoda", examples.RULES).read_text(encoding="utf-8")
    Path("saved.rules").write_bytes(word_processor(text).encode(encoding))
    typed = "pada\nniska\nniska\n2\n"
    assert shell("consult saved.rules", typed) == shell("consult pogoda", typed)


def test_rules_know_their_place_and_are_frozen():
    rule = compiled("# a comment\n\n  rule 7\n if a then b").base.rules[0]
    assert (rule.span.line, rule.span.column, rule.title) == (3, 3, "rule 7")
    with pytest.raises(AttributeError):
        rule.label = "8"


def test_a_table_may_be_pasted_from_markdown_with_decimal_commas():
    text = "hypotheses h\n| | a | b |\n|---|:-:|--|\n| prior | 1/2 | 0,5\n| e | 0,9 | 0,3 |"
    assert beliefs(text, e="yes") == pytest.approx({"h is a": 0.75, "h is b": 0.25})
    assert math.isclose(beliefs(text, e="no")["h is a"], 0.125)


@pytest.mark.parametrize("unseen", ["\u00ad", "\u200e", "\u2060"])
def test_an_invisible_character_changes_nothing(unseen):
    Path("t.rules").write_text(
        f"2.IF a then wil{unseen}gotność\u2028if wilgotność then zła", encoding="utf-8"
    )
    assert shell("run t.rules --set a=yes --json").json["beliefs"]["zła"] == 1


def test_curly_quotes_may_nest():
    assert compiled("ask a “Is it “hot”?”").base.questions["a"].question.text == "Is it “hot”?"
