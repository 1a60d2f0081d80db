"""`check`: planted faults are found at their line, and what it says is true."""

import json
import re
import shlex
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings

from expertshell.authoring.checks import check
from expertshell.files import examples
from expertshell.inference.evaluation import evaluate
from expertshell.rulebase.answers import parse_settings
from expertshell.rulebase.base import LoadRequest
from expertshell.syntax.faults import WARNINGS
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus, Rule
from tests.benchmarks.checking import SHAPES
from tests.generators import calculi, random_rules, randoms
from tests.helpers import compiled, parsed, shell

ROOT = Path(__file__).parent.parent


def found(text):
    return [(each.code, each.span.line) for each in check(LoadRequest(None, text))]


def witness(diagnostic):
    return diagnostic.help.partition("with these answers:\n")[2]


# fmt: off
PLANTED = [
    ("car", "if voltage > 13 and voltage < 11 then fault is alternator {cf 0.5}", "never-fires"),
    ("car", "if voltage > 20 then fault is alternator {cf 0.5}", "never-fires"),
    ("car", "if outside temperature < -60 then fault is alternator {cf 0.5}", "never-fires"),
    ("car", "if gauge is low and gauge is empty then fault is no fuel {cf 0.5}", "never-fires"),
    ("car", "if weak cranking and fails to run then fault is alternator {cf 0.5}", "never-fires"),
    ("car", "if gearbox is manual and in park then fault is alternator {cf 0.5}", "never-fires"),
    ("car", "if left on unless left on then fault is alternator {cf 0.5}", "never-fires"),
    ("car", "if weak battery and not weak battery then fault is alternator {cf 0.5}", "never-fires"),
    ("car", "if left on then mist {cf 0.15}\nif mist then fault is ignition {cf 0.4}", "below-threshold"),
    ("car", "if not lack of spark then fault is fuel pump {cf 0.2}", "never-false"),
    ("car", 'ask colour "Which colour?" one of red, blue', "unused-question"),
    ("car", "if left on then careless {cf 0.5}", "unused-conclusion"),
    ("car", "if left on and weak battery then fault is flat battery {cf 0.8}", "duplicate-rule"),
    ("car", "if gauge is empty and left on then fault is no fuel {cf 0.9}", "subsumed-rule"),
    ("car", "if gearbox is manual and not clutch down and left on then start blocked", "subsumed-rule"),
    ("car", "if recent symptoms is misfires then fault is ignition {cf 0.5}", "shared-evidence"),
    ("car", "if weather is damp then not good power", "contradiction"),
    ("car", "if left on then fault is alternater {cf 0.3}", "spelling"),
    ("car", "if left on then weak batery {cf 0.3}", "spelling"),
    ("car", "# allow: never-fire", "unknown-code"),
    ("animals", "if class is bird and covering is fur then animal is bat", "never-fires"),
    ("animals", "if gills and shell then class is mollusc", "unused-conclusion"),
    ("animals", "if covering is feathers and wings then class is bird", "subsumed-rule"),
    ("animals", "if class is bird and night then not flies", "contradiction"),
    ("weather", "if sky is clear {LS 2, LN 1.5} then tomorrow is dry", "same-side"),
    ("weather", "if sky is clear {sensitivity 0.2, specificity 0.9} then tomorrow is dry\n"
                "if sky is clear {LS 0.2, LN 0.5} then tomorrow is rain", "same-side"),
    ("weather", "if humidity is low and today is rain {LS 4} then tomorrow is dry", "duplicate-rule"),
    ("weather", "if sky is clear {LS inf} then tomorrow is dry\n"
                "if humidity is high {LS 0} then tomorrow is dry",
     "contradiction"),
    ("weather", "if sky is clear then tomorrow is rian {LS 2, prior 0.5}", "spelling"),
    ("weather", "if belief(tomorrow is dry) > 70 {LS 2} then tomorrow is rain", "never-fires"),
    ("weather", "if skye is clear {LS 2} then tomorrow is dry", "unknown-name"),
    ("wifi", "if router light is red {LS 5} then provider outage", "shared-evidence"),
]
# fmt: on


@pytest.mark.parametrize(("name", "planted", "code"), PLANTED)
def test_a_planted_fault_is_found_at_its_line_and_alone(name, planted, code):
    text = examples.locate(name, examples.RULES).read_text(encoding="utf-8") + planted
    assert found(text) == [(code, text.count("\n") + 1)]
    if code in WARNINGS and code != "unknown-code":
        assert found(f"{text}  # meant; allow: spelling, {code.upper()}") == []


@pytest.mark.parametrize("name", examples.shipped(examples.RULES))
def test_the_shipped_files_are_clean(name):
    assert shell(f"check {name} --strict") == (0, "No faults found.\n", "")


@pytest.mark.parametrize("name", [name for name in SHAPES if name != "four layers"])
def test_faults_are_found_in_awkward_shapes(name):
    lines, code = SHAPES[name](400)
    assert (code, len(lines)) in found("\n".join(lines))


ASKED = 'ask a "?"\nask b "?"\n'
CHAIN = "\n".join(f"if c{number} then c{number + 1} {{cf 0.5}}" for number in range(9))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CHAIN, [("below-threshold", 4)]),
        ("if a then h {cf 0.1}", [("below-threshold", 1)]),
        ("if a and not a then b\nif b then c\nif c then d", [("never-fires", 1)]),
        ("goal c\nif a then b\nif b then a\nif b then c", [("never-fires", 2)]),
        ("if a then x is one\nelse if a and b then x is two\nelse x is three", [("never-fires", 2)]),
        (ASKED + 'ask c "?"\n when a and not a\nif b and c then h', [("never-fires", 4)]),
        (ASKED + "goal h\nif a then h\nif b then x\nif x then y", [("unused-conclusion", 6)]),
        ('ask a "?" one of x, y, z\nif a is x then h', [("unused-choice", 1)]),
        ('ask a "?" any of x, y\nif a is x then h', [("unused-choice", 1)]),
        ("if x > 5 then h\nif x > 7 then h", [("subsumed-rule", 2)]),
        ("if x >= 5 and (a or b) then h\nif (b or a) and 5 <= x then h", [("duplicate-rule", 2)]),
        ("if a or b then h {cf 0.5}\nif a or c then h {cf 0.4}", [("shared-evidence", 2)]),
        (
            "if a then b\nhypotheses h\n||x|y\n|prior|0.5|0.5\n|a|0.1|0.7\n|b|0.2|0.6",
            [("shared-evidence", 6)],
        ),
        ("if headache then flu {cf 0.4}\nif head ache then cold {cf 0.5}", [("spelling", 2)]),
        ("if a then fever\nif feever then flu\nif fever then ill", [("spelling", 2)]),
        ('if a then h\n because "# allow: duplicate-rule"\nif a then h', [("duplicate-rule", 3)]),
        ("if a then h  # allow: syntax", [("unknown-code", 1)]),
        ('ask a "?" one of x, y\n when a\nif a is x then h', [("loop", 1), ("type", 2)]),
        # All of these are as they should be.
        ('ask a "?" one of x, y, z\nif a is x then b\nif not b then h', []),
        ('ask a "?" one of x, y, z\nif a is x then h {LS 2, LN 0.5, prior 0.5}', []),
        ('ask a "?" any of x, other\nif a is x then h', []),
        ("if n > 9 then s is big\nelse if n > 5 then s is fair\nelse s is small\nif s is small then h", []),
        ("if employer pays or employee pays then insured", []),
        ("if a then h  # allow for rounding", []),
        ("if a then h  # allow: duplicate-rule\nif a then h", []),
        ("if a then h {cf 0.5}\nif a and b then h {cf 0.6}", []),
        ("prior h = 0.5\nif a then h {LS 2}\nif a and b then h {LS 2, LN 1}", []),
        ("prior h = 0.5\nif a then h {LS 2}\nif a then h {LN 0.5}", []),
        ("if x > 5 then h {cf 0.3}\nif x > 7 then h {cf 0.3}", []),
        ("if t > 38 then fever\nif not fever then well", []),
        ("if a then h\nif b unless a then not h", []),
        ("if a is x and a is y then h", []),
        ("if sign 1 and sign 2 and type a and type b and cat and bat and male and female then h", []),
        ("if hypertension then x\nif hypotension then y", []),
        (ASKED, []),
    ],
)
def test_one_warning_for_one_fault(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        'if "it\'s $late" and runny nose then h\nif size > 2.5 and size < 2.6 then not h',
        'ask s "?" any of "x, y", z, w\nif s is "x, y" and s is z then h\nif s is not w then not h',
        "if w > 10 then dose = w * 2\nif w < 12 then dose = 5",
        "let bmi = w / 2\nif bmi > 30 then h\nif tall then not h",
        "hypotheses h\n||x|y\n|prior|0.5|0.5\n|a|0|0.7\n|b|0.2|0\n|c|0.5|0.4",
        "if " + " and ".join(f"q{number}" for number in range(40)) + " then m\nif m then h\nif z then not h",
    ],
)
def test_the_answers_of_a_contradiction_can_be_pasted(text):
    Path("my.rules").write_text(text)
    (diagnostic,) = check(LoadRequest(Path("my.rules")))
    assert diagnostic.code == "contradiction"
    assert shell(f"run my.rules --json {witness(diagnostic)}".replace("'\"'\"'", "’")).json["conflicts"]


def test_a_gap_comes_with_only_the_answers_that_make_it():
    text = "if age < 18 then x is p\nif age > 18 and a then x is q\nif age > 18 and not a then x is r"
    (diagnostic,) = check(LoadRequest(None, text))
    assert (diagnostic.code, witness(diagnostic)) == ("no-conclusion", "--set age=18")


def test_the_one_missing_row_of_a_decision_table_is_found():
    rows = [
        " and ".join(f"q{place} is {each}" for place, each in enumerate(row))
        for row in product(["yes", "no"], repeat=8)
    ]
    rules = [f"if {row} then h is v{number % 3}" for number, row in enumerate(rows) if number != 77]
    (diagnostic,) = check(LoadRequest(None, "\n".join(rules)))
    assert witness(diagnostic) == "--set " + rows[77].replace(" is ", "=").replace(" and ", " --set ")


def sure_answers(random, base):
    options = {
        "yes/no": ["yes", "no"],
        "one of": "abc",
        "number": ["0", "1", "2", "2.5", "3", "5", "9"],
    }
    asked = [each for each in base.questions.values() if not each.source.is_derived]
    return {
        each.key: random.choice([*options.get(each.type.keyword, ["a", "b", "a, c", "none"]), "?"])
        for each in asked
    }


@settings(max_examples=settings().max_examples * 2 // 3)
@given(randoms, calculi)
def test_what_is_said_of_random_rules_is_true(random, calculus):
    text = str(random_rules(random))
    network = compiled(text, calculus)
    diagnostics = check(LoadRequest(None, text, Options(Calculus(calculus))))
    values = network.run(
        network.vary({}, [parsed(network, sure_answers(random, network.base)) for _ in range(60)])
    )
    for diagnostic in diagnostics:
        if diagnostic.code in ("never-fires", "below-threshold") and " this " in f" {diagnostic.message}":
            effect = next(
                each
                for each in network.wiring.effects
                if isinstance(each.origin, Rule) and each.conclusion.name.start >= diagnostic.span.start
            )
            assert values[effect.clauses[0].row].max() <= (0.2 if effect.mode != "odds" else 0) + 1e-9
        elif diagnostic.code == "never-false":
            (fact,) = network.base.facts_named(diagnostic.message.split("`")[1])
            assert values[network.wiring.value[fact]].min() > -1e-9
        elif diagnostic.code in ("contradiction", "no-conclusion"):
            settings_given = shlex.split(witness(diagnostic))[3::2]
            result = evaluate(
                network,
                {
                    key: answer
                    for each in settings_given
                    for key, answer in parse_settings(network.base, each).items()
                },
            )
            names = diagnostic.message.split("`")[1::2]
            if diagnostic.code == "no-conclusion":
                assert not result.verdicts(network.base.variable(names[0]))
                assert result.results.get(names[0]) is None
            elif len(names) == 2:
                assert [result.beliefs[name] for name in names] == [1, 1]
            else:
                assert names[0] in [conflict.conclusion for conflict in result.conflicts]


def test_unsaved_texts_stand_in_for_files():
    Path("main.rules").write_text("if on disk then")
    texts = {
        Path("main.rules").absolute(): 'include "new"\r\nif a then h',
        Path("new.rules"): "\nif a then h",
    }
    (diagnostic,) = check(LoadRequest(Path("main.rules")), texts)
    assert str(diagnostic.span) == "main.rules:2:4"
    assert diagnostic.message.startswith("rule at line 2 of new.rules already")


def test_every_half_written_file_gives_diagnostics():
    text, path = examples.locate("visit", examples.RULES).read_text(encoding="utf-8"), Path("new.rules")
    seen = {
        each.code for end in range(0, len(text), 7) for each in check(LoadRequest(path), {path: text[:end]})
    }
    assert {"empty", "syntax"} <= seen


def test_exit_codes_and_json():
    Path("warned.rules").write_text("if a then h\nif a then h")
    Path("broken.rules").write_text("if a then")
    commands = ["warned", "warned --strict", "broken", "missing warned", ""]
    assert [shell(f"check {each}").status for each in commands] == [0, 1, 1, 2, 2]
    first, second = json.loads(shell("check warned broken warned.rules --json").out)["diagnostics"]
    assert first == {
        "code": "duplicate-rule",
        "severity": "warning",
        "file": "warned.rules",
        "line": 2,
        "column": 4,
        "message": "rule at line 1 already draws `h` from the same condition",
        "help": "keep one",
    }
    assert (second["code"], second["severity"]) == ("syntax", "error")
    assert "[duplicate-rule]" in shell("", "load warned\ncheck").out


def test_a_flood_is_cut_short():
    Path("many.rules").write_text("if a then h\n" * 31)
    assert shell("check many").out.endswith("… and 20 more [duplicate-rule]; --all lists them\n30 warnings\n")
    assert shell("check many --all").out.count("[duplicate-rule]") == 30


MANUAL = (ROOT / "docs" / "checks.md").read_text(encoding="utf-8")
ERRORS = dict(
    re.findall(r"^\| `([a-z-]+)` \| [^|]+ \| `(.+)` \|$", MANUAL.partition("## Errors")[2], re.MULTILINE)
)


@pytest.mark.parametrize("code", ERRORS)
def test_the_manuals_errors_have_their_codes(code):
    example = ERRORS[code].replace("` `", "\n").replace("\\|", "|")
    Path("my.rules").write_text(re.sub(r"\(…\(a\)…\)", "(" * 60 + "a" + ")" * 60, example), encoding="utf-8")
    assert {each.code for each in check(LoadRequest(Path("my.rules")))} == {code}


def test_the_manual_shows_every_code():
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "expertshell").rglob("*.py"))
    assert set(re.findall(r'faults\.(?:add|catching)\(\s*"([a-z-]+)"', sources)) <= {*ERRORS, *WARNINGS}
    assert all(f"[{code}]\n" in MANUAL for code in WARNINGS)
