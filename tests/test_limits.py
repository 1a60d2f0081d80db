"""Input at and past the limits. What took quadratic time or worse is here at a size that would never end."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from expertshell.errors import did_you_mean
from expertshell.files import documents, text
from expertshell.rulebase import loader
from expertshell.syntax import parser
from tests.helpers import beliefs, faults, shell

MANY = 100_000


def lines(pattern, count, between="\n"):
    return between.join(pattern.replace("@", str(number)) for number in range(count))


def run(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return shell(["run" if name.endswith(".rules") else "replay", name])


def refusal(name, content):
    result = run(name, content)
    assert result.status == 2
    return result.err + result.out


RULES = {
    "brackets": ("if " + "(" * MANY + "a" + ")" * MANY + " then b", "nested deeper than 50 brackets"),
    "nots": ("if " + "not " * MANY + "a then b", "nested deeper than 50 brackets"),
    "tower": ("let x = 9 ^ 9 ^ 9 ^ 9", "`9 ^ 9 ^ 9 ^ 9` is too large"),
    "number": ("if x > " + "9" * MANY + " then b", "999…999"),
    "name": ('ask a "?"\nif ' + "x" * MANY + " then b", "nothing asks or concludes `xxx"),
    "missing ands": ("if " + lines("a@", MANY // 4) + " then b", "expected `then`"),
    "low quotes": ("if a " + "„a " * MANY, "never closed"),
    "escaped quotes": ('if a "' + '\\"' * MANY, "expected `then`"),
    "ruler": ("hypotheses h\n|" + "-" * MANY + "x", "nested deeper"),
    "decimal commas": ("prior a = " + "0,5 " * (MANY // 5), "`0,5` does not belong here"),
    "shared weights": ("if a " + "{cf 0.5} " * 2 + "then " + lines("b@", 3000, ", "), "cf is given twice"),
    "rich text": ("{\\rtf1\\ansi if a then b\\par}", "saved as rich text"),
}
DIALOGS = {
    "nesting": ("- " * MANY, "nested more than 50 deep"),
    "aliases": (
        "- &a0 [x]\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)),
        "aliases stand for more than",
    ),
    "aliased text": ("[&a " + "x" * MANY + ", *a" * MANY + "]", "aliases stand for more than"),
    "entries": ("[" + "a," * documents.MAX_ENTRIES + "]", "more than the limit of 2,000,000"),
    "impossible home": ('rulebase: "~\\0"\ndialog: []', "there is no file or example"),
}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [pytest.param("a.rules", *case, id=key) for key, case in RULES.items()]
    + [pytest.param("a.dialog.yaml", *case, id=key) for key, case in DIALOGS.items()],
)
def test_a_refusal_is_short_and_names_the_cause(name, content, message):
    shown = refusal(name, content)
    assert message in shown
    assert len(shown) < 1000


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="needs /dev/zero")
@pytest.mark.parametrize("command", ["run", "replay"])
def test_an_endless_file_is_refused(command):
    result = shell([command, "/dev/zero"])
    assert "larger than the limit of 32 MB" in result.err + result.out


def test_the_length_of_a_rule_file_is_counted_in_tokens(monkeypatch):
    monkeypatch.setattr(parser, "MAX_TOKENS", 8)
    assert beliefs("if a long name then b # a comment\nif b then c", a_long_name="yes")["c"] == 1
    assert beliefs("if a then b" + "\n" * 10 * MANY, a="yes") == {"b": 1}
    [fault] = faults("if a then b\nif b then c\nif c then d")
    assert (fault.span.line, fault.message) == (3, "a rule file holds at most 8 names and signs")


def test_reading_stops_after_many_faults():
    found = faults("x\n" * MANY)
    assert len(found) == parser.MAX_FAULTS + 1
    assert "the rest is not read" in found[-1].message


def test_includes_that_fan_out_are_read_once():
    for number in range(loader.MAX_INCLUDE_DEPTH):
        Path(f"{number}.rules").write_text(f'include "{number + 1}"\n' * 3)
    Path(f"{loader.MAX_INCLUDE_DEPTH}.rules").write_text("if a then b {cf 0.5}")
    assert shell("run 0 --set a=yes --json").json["beliefs"] == {"b": 0.5}
    assert "nested more than 50 deep" in refusal("top.rules", 'include "0"')


def test_a_continued_fraction_is_worked_out_once():
    assert beliefs("if b then a {LS 2}\nprior a = " + "1/(" * 35 + "4" + ")" * 35) == {
        "a": pytest.approx(0.25)
    }


def test_a_slip_is_found_among_many_long_names():
    names = [f"{'ab ' * 20}{number} end" for number in range(5000)]
    assert did_you_mean(f"{'ab ' * 20}4321 ent", names).startswith(f"did you mean `{names[4321]}`")
    assert (
        did_you_mean("humdity", [*lines("name @", 5000).split("\n"), "humidity"])
        == "did you mean `humidity`?"
    )


def test_many_equals_signs_in_one_answer():
    assert (
        "is not an answer to `today`" in shell(["run", "weather", "--set", "today=rain " + "a = " * 2400]).err
    )


def test_only_the_first_wrong_names_of_a_case_get_hints():
    rules = lines("  if question @ then conclusion @", 300)
    for key, name in (("answers", "questin"), ("expect", "conclusin")):
        result = run(
            "a.dialog.yaml", f"rules: |\n{rules}\ncases:\n- {key}:\n" + lines(f"    {name} @: 1", 300)
        )
        assert (result.status, result.out.count("did you mean")) == (1, 30)


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        ("dialog:\n\t- ask: today", "not tabs"),
        ("dialog:\n  – ask: today\n    answer: rain", "word processor's dash"),
        ("```\nrulebase: weather\n```", "remove the ``` lines"),
        ("rulebase:weather\ndialog: []", "a space after each colon"),
        ("rulebase: weather\ndialog: []\n\x1a", "invisible character"),
    ],
)
def test_yaml_faults_of_hand_and_word_processor_are_named(content, hint):
    assert hint in refusal("a.dialog.yaml", content)


def test_any_fixed_space_is_a_space_in_yaml():
    assert run("a.dialog.yaml", "rulebase:\u202fweather\ndialog:\u00a0[]").status == 0


def in_sh(script, **variables):
    environment = os.environ | {"PYTHON": sys.executable, **variables}
    script = f'es() {{ "$PYTHON" -m expertshell "$@"; }}; {script}'
    done = subprocess.run(["sh", "-c", script], env=environment, capture_output=True, check=False)
    return done.returncode, done.stdout.decode("ascii"), done.stderr.decode("ascii")


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_closed_streams():
    assert in_sh("es run weather >&-") == (0, "", "")
    assert in_sh("es run nothing 2>&-") == (2, "", "")
    assert "holds no rules" in in_sh("es run - <&-")[2]
    assert in_sh("es help | true") == (0, "", "")


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_polish_under_an_ascii_locale_without_a_home():
    Path("żółć.rules").write_text('ask dziś "?" one of śnieg, mgła\nif dziś is śnieg then b', "utf-8")
    status, _, errors = in_sh(
        "es run żółć --set dziś=śnieg && echo śnieg | es consult żółć --record źle.dialog.yaml"
        " && es replay źle.dialog.yaml",
        LC_ALL="C",
        PYTHONCOERCECLOCALE="0",
        PYTHONUTF8="0",
        HOME="/nonexistent",
    )
    assert (status, errors) == (0, "")
    assert "answer: śnieg" in Path("źle.dialog.yaml").read_text("utf-8")


def stated_limits():
    from expertshell.authoring.learning import findings
    from expertshell.consultation import best
    from expertshell.consultation.explain import flipping
    from expertshell.files import numbers, tables
    from expertshell.toolkits.graphs import graph as graphs
    from expertshell.toolkits.hmm import classifier, hidden, inference
    from expertshell.toolkits.hmm import parameters as model
    from expertshell.toolkits.markov import analysis as markov
    from expertshell.toolkits.markov import sampling
    from expertshell.toolkits.probability import arithmetic, factors, variables
    from expertshell.values import base, tracking

    return {
        "A rule file or a YAML file": [text.MAX_SOURCE_BYTES >> 20],
        "Names and signs in a rule file": [parser.MAX_TOKENS],
        "Nesting in one expression": [parser.MAX_NESTING // 3, parser.MAX_NESTING],
        "Includes within includes": [loader.MAX_INCLUDE_DEPTH],
        "States of a model that rules read": [tracking.MAX_STATES],
        "Lines and commas in a YAML file": [documents.MAX_ENTRIES],
        "Nesting in YAML": [documents.MAX_DEPTH],
        "What YAML aliases stand for": [documents.MAX_ALIASED_ITEMS],
        "An answer": [base.MAX_ANSWER_LENGTH],
        "What a packed file": [text.UNPACKED_BYTES >> 20, text.MAX_PACKING],
        "Columns of a table": [tables.MAX_COLUMNS],
        "`learn`": [findings.MAX_FINDINGS, findings.MAX_VALUES],
        "Nodes of": [graphs.MAX_NODES],
        "A dense result": [markov.MAX_MATRIX_CELLS],
        "Simulated or sampled steps": [sampling.MAX_DRAWN],
        "States of an HMM": [model.MAX_STATES, classifier.MAX_CLASSES],
        "Fitting an HMM": [hidden.MAX_SYMBOLS, hidden.MAX_EMISSIONS],
        "Steps × states": [inference.MAX_CELLS],
        "Table rows for one query": [factors.MAX_ROWS],
        "Digits of a number": [numbers.MAX_DIGITS],
        "Trials of a binomial": [variables.MAX_TRIALS],
        "A formula over infinite variables": [arithmetic.MAX_DEGREE, arithmetic.MAX_TERMS],
        "`questions best`": [best.MAX_CELLS],
        "`flip`": [flipping.MAX_FLIP_CASES, flipping.MAX_FLIP_CELLS],
        "Faults in a rule file": [parser.MAX_FAULTS],
    }


def test_the_manual_states_the_limits_of_the_code():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    for start, limits in stated_limits().items():
        [cell] = re.findall(rf"^\| {re.escape(start)}[^|]*\|(.*)", page, re.MULTILINE)
        assert list(map(int, re.findall(r"\d+", cell.replace(",", ""))))[: len(limits)] == limits, start
