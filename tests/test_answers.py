"""Answers as people type them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertshell.errors import ExpertShellError
from expertshell.rulebase.answers import parse_answer, parse_settings
from tests.helpers import compiled

BASE = compiled(
    """
    ask shape "?" one of rod, coccus, comma
    ask signs "?" any of rash, cough, "aches, pains"
    ask fever "?" yes/no
    ask age "?" number from 0 to 120
    ask doors "?" one of 2, 4, 20
    ask sugar "?" one of type 1, type 2, type, "maybe not"
    ask high fever "?" yes/no
    """
).base


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("shape", "rod", (1, -1, -1)),
        ("shape", "  COCCUS ", (-1, 1, -1)),
        ("shape", "com", (-1, -1, 1)),
        ("shape", "2", (-1, 1, -1)),
        ("shape", "rod 0.8", (0.8, -0.8, -0.8)),
        ("shape", "1 0,8", (0.8, -0.8, -0.8)),
        ("shape", "almost certainly rod", (0.8, -0.8, -0.8)),
        ("shape", "maybe r", (0.4, -0.4, -0.4)),
        ("shape", "rod 0.6, coccus 0.3", (0.6, 0.3, -0.6)),
        ("shape", "rod 0,6, coccus 0,3", (0.6, 0.3, -0.6)),
        ("shape", "Unknown", ()),
        ("shape", "?", ()),
        ("signs", "rash 0.6, cough", (0.6, 1, -1, -1)),
        ("signs", "1,3", (1, -1, 1, -1)),
        ("signs", "aches, pains", (-1, -1, 1, -1)),
        ("signs", "none", (-1, -1, -1, 1)),
        ("fever", "y", (1,)),
        ("fever", "no 0.8", (-0.8,)),
        ("fever", "probably", (0.6,)),
        ("fever", "probably not", (-0.6,)),
        ("fever", "FALSE", (-1,)),
        ("age", "36,5", (36.5,)),
        ("doors", "2", (1, -1, -1)),
        ("sugar", "type 1", (1, -1, -1, -1)),
        ("sugar", "type 2 0.5", (-0.5, 0.5, -0.5, -0.5)),
        ("sugar", "type 0.5", (-0.5, -0.5, 0.5, -0.5)),
        ("sugar", "maybe not", (-1, -1, -1, 1)),
    ],
)
def test_accepted(name, text, values):
    answer = parse_answer(BASE.variable(name), text)
    assert answer.values == values
    assert parse_answer(BASE.variable(name), answer.text, in_full=True) == answer


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("shape", "co", "could be coccus or comma"),
        ("shape", "rdo", "did you mean `rod`?"),
        ("shape", "4", "answer rod, coccus, comma or unknown"),
        ("shape", "", "an empty line"),
        ("shape", "rod, coccus", "only one choice"),
        ("shape", "rod 1.5", "from 0 (no idea) to 1"),
        ("shape", "rod -0.5", "from 0 (no idea) to 1"),
        ("signs", "rash, none", "contradicts"),
        ("fever", "yes 10%", "looks like a probability"),
        ("fever", "yes, no", "contradicts"),
        ("age", "130", "from 0 to 120"),
        ("age", "nan", "from 0 to 120"),
        ("age", "1,000", "could mean"),
        ("doors", "1", "not an answer"),
    ],
)
def test_refused(name, text, words):
    with pytest.raises(ExpertShellError) as caught:
        parse_answer(BASE.variable(name), text)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("High Fever = no", {"high fever": "no"}),
        ("shape is rod 0.5", {"shape": "rod 0.5"}),
        ("high fever yes", {"high fever": "yes"}),
        ("signs=rash, cough, high fever=y age=3", {"signs": "rash, cough", "high fever": "yes", "age": "3"}),
    ],
)
def test_settings(text, expected):
    assert {key: answer.text for key, answer in parse_settings(BASE, text).items()} == expected


@given(st.sampled_from(list(BASE.variables.values())), st.text('rodcughyesn 012.,;%-?"e', max_size=12))
def test_any_text_is_refused_or_reads_back_the_same(variable, text):
    try:
        answer = parse_answer(variable, text)
    except ExpertShellError as error:
        assert error.message
    else:
        assert parse_answer(variable, answer.text, in_full=True).values == answer.values
