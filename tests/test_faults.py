"""A faulty rule file: every error, at its place, in an author's words."""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given

from expertshell.errors import ExpertShellError
from expertshell.files import examples
from tests.generators import random_rules, randoms
from tests.helpers import beliefs, compiled, faults, shell

ASK = 'ask sky "?" one of clear, overcast\nask age "?" number\nask fever "?"\n'
TABLE = "hypotheses h\n| | x | y |\n| prior | 0.5 | 0.5 |\n"

# Each text has one fault, which starts at the ‸.
CASES = [
    ("if a {‸LS 1,000} then b {p 0.5}", "could mean 1000 or 1"),
    ("if sex = ‸male then x", "`sex is male`"),
    ("if a then diagnosis = ‸flu", "`diagnosis is flu`"),
    (ASK + "if sky = ‸clear then x", "`sky is clear`"),
    ("if colour is red or ‸blue then x", "`or colour is blue`"),
    (ASK + "if sky is clear or ‸overcast then x", "`or sky is overcast`"),
    ('ask q "?" one of a, ‸b uncertain', "start a new line with `uncertain`"),
    ("if a then ‸b and c {cf 0.5}", "has no weight"),
    ("prior h = 0.5\nif a {LS 2} then ‸h {prior 0.4}", "one prior"),
    ("if a then x is ‸big cf 0.7", "`{cf 0.7}`"),
    ("if ‸a LS 2 then x", "go in braces"),
    ("if a then x is\n‸rule 2\nif a then z", "unfinished"),
    ("if a then x is big and ‸small\nif b then x is small", "`and x is small`"),
    ("if ‸age-18 > 0 then x\nif age > 3 then y", "a space on each side"),
    ("if a {LS 3} then h {p 0.2}\nif b then ‸h {cf 0.5}", "only a cf"),
    (TABLE + "| a | 0.7 | 0 |\n| not ‸a | 0.3 | 1 |", "count twice"),
    ("if a then b {‸cf 1.5}", "between -1 and 1"),
    ("if a {‸LS -2} then b {prior 0.5}", "0 or more"),
    ("if a {LS 2} then b {‸prior 1}", "strictly between"),
    ("if a then b {‸fc 0.5}", "no weight named"),
    ("if a then b {‸0.5}", "`{cf 0.7}`"),
    ("if a ‸{sensitivity 0.9} then b {p 0.1}", "as a pair"),
    ("if a {cf 0.5} then b ‸{cf 0.5}", "given twice"),
    ("if a then n = 2 ‸{cf 0.5}", "takes no weights"),
    ("if a {LS 2} then ‸b", "`prior b = "),
    ("calculus bayes\nif a then ‸b {cf 0.5, prior 0.5}", "only a cf"),
    ("if a {LS 2} then h {p 0.5}\nif b then ‸h", "`{LS inf}`"),
    ("if a {LS 2} then h {p 0.5}\nif ‸h then x", "`belief(h) > 0.5`"),
    ("prior h = 0.5\nif a then h {LS 2, LN 0.5} else ‸h {LS 0.3}", "count twice"),
    ("prior h = 0.5\nif q is a {LS 2, LN 0.5} then ‸h\nif q is b {LS 0.3} then h", "count twice"),
    ("prior h = 0.5\nif q {LS 2, LN 0.5} then ‸h\nif not q {LS 0.3} then h", "count twice"),
    (ASK + "if ‸fevr then x", "did you mean `fever`?"),
    (ASK + "if sky is ‸claer then x", "did you mean `clear`?"),
    (ASK + "if ‸age-1 > 3 then x", "a space on each side"),
    (ASK + "if ‸sky then x", "`sky is clear`"),
    (ASK + "if ‸age is 30 then x", "`age = 30`"),
    (ASK + "if ‸fever > 2 then x", "not a number"),
    (ASK + "if ‸age + 1 then x", "not a condition"),
    (ASK + "if ‸sqr(age) > 1 then x", "did you mean `sqrt`?"),
    (ASK + "if fever then x\ngoal ‸y", "nothing asks or concludes `y`"),
    (ASK + "if fever then x\nprior ‸fewer = 0.5", "did you mean `fever`?"),
    (ASK + 'ask ‸age "?" number', "declared twice"),
    (ASK + "let bmi = age * 2\nif fever then ‸bmi = 3", "from a `let`"),
    ('ask q "?" one of a, ‸A', "listed twice"),
    ('ask q "?" number from 0 to 5\n default ‸9', "from 0 to 5"),
    ('ask q "?" ‸number from 5 to 0', "`from 0 to 5`"),
    ("‸rule 1 if a then b {cf 0.5}\nrule 2 if b then a {cf 0.5}", "rule 1 and rule 2"),
    ("‸rule 1 if not a then b\nrule 2 if b then a", "rule 1 and rule 2"),
    ("‸let a = b + 1\nlet b = a", "`let a` and `let b`"),
    ('‸ask a "?"\n when b\nask b "?"\n when a', "`ask a` and `ask b`"),
    ('include ‸"nowhere.rules"\nask a "?"\nif b then c', "no file"),
    ("calculus ‸bays", "did you mean `bayes`?"),
    ("threshold ‸2", "from 0 to below 1"),
    ("calculus bayes\n‸calculus certainty", "already set"),
    ("if a ‸then", "a name is missing"),
    ("if a and ‸then b", "expected a name"),
    ("if a\n  ‸b is x\nthen c", "`and` or `then` missing"),
    ("if (a or b ‸then c", "expected `)`"),
    ("if car does ‸not start then x", "in quotes"),
    ("if a then b ‸or c", "one thing or another"),
    ("if a {LS 2} ‸and b then c", "just before `then`"),
    ("if n > 2‸,5 then x", "decimal point"),
    ("if 1 < n ‸= 5 then x", "with `and`"),
    ('if a then b because ‸"so"', "a line of its own"),
    ("if a then b ‸{cf 0.5", "never closed"),
    ('ask a ‸"Is it?', "never closed"),
    ("if a ‸& b then c", "write `and`"),
    (ASK + "if age > ‸50°C then x", "write `50` alone"),
    (ASK + "if age>=‸2.5 years and fever then x", "write `2.5` alone"),
    (ASK + "if sky ‸isn't clear then x", "write `is not`"),
    ("ask it isn't wet \"?\"\nif ‸it isn't wt then x", "did you mean `it isn't wet`?"),
    (ASK + "if fever and ‸age between 20 and 30 then x", "`20 <= age <= 30`"),
    ("if ‸oven heat is between -2 and 3 then x", "`-2 <= oven heat <= 3`"),
    (ASK + "‸R24: when fever then x", "starts with `if`, not `when`"),
    ("‸when a then b", "starts with `if`, not `when`"),
    ('if a then problem is dead yeast and yeast\nadvice ‸dead yeast "!"', "`problem is dead yeast`"),
    ("if a ‸=> b", "write `then`"),
    ("if a ‸=> 5 then b", "write `>= 5`"),
    (ASK + "‸// a note", "comment with `#`"),
    ("if a then b ‸// a note", "comment with `#`"),
    ('ask q "?" ‸yes or no', "write `yes/no`"),
    ('ask q "?"\n  ‸yes or no', "write `yes/no`"),
    ('ask q "?" ‸number from 100-300', "`number from 100 to 300`"),
    ("if a then b ‸(cf 0.5)", "write `{cf 0.5}`"),
    ("if a ‸(cf 0.4) then b", "write `{cf 0.4}`"),
    ('‸aks a "?"\nask b "?"\nif a and b then c', "did you mean `ask`?"),
    ("if " + "(" * 50 + "‸" + "(" * 100_000 + "a then b", "nested deeper"),
    ("hypotheses h\n| | x | y |\n| ‸prior | 0.5 | 0.4 |", "add up to 0.9"),
    ("hypotheses ‸h\n| | x | y |\n| a | 0.5 | 0.4 |", "`prior` row"),
    (TABLE + "‸| a | 0.5 |", "2 cells"),
    (TABLE + "| a | ‸1.5 | 0 |", "between 0 and 1"),
    (TABLE + "| c is u | 0.7 | 0 |\n| ‸c is v | 0.7 | 0 |", "add up to 1.4"),
    (TABLE + "decide ‸d\n| | h is x |\n| go | 1 |", "add `h is y`"),
    ("if a then b {cf 0.5}\ndecide d\n| | ‸b | otherwise |\n| go | 1 | 0 |", "no prior"),
]


@pytest.mark.parametrize(("marked", "words"), CASES, ids=[words for _, words in CASES])
def test_one_fault_is_one_error_at_its_place(marked, words):
    (fault,) = faults(marked.replace("‸", ""))
    assert fault.span.start == marked.index("‸")
    assert words in f"{fault.message} {fault.help}"


def test_every_error_comes_in_one_run_with_its_line_a_caret_and_a_hint():
    Path("bad.rules").write_text(
        ASK
        + (
            "if sky is then a\nif fevr then b {cf 0.5}\nif fever then c {cf 2}\n"
            "if d then e {cf 0.5}\nif e then d {cf 0.5}\n"
        )
    )
    run = shell("consult bad.rules")
    assert (run.status, run.out) == (2, "")
    assert re.findall(r"^bad.rules:(\d+:\d+): error", run.err, re.MULTILINE) == ["4:11", "5:4", "6:18", "7:1"]
    assert "   5 | if fevr then b {cf 0.5}\n     |    ^^^^\n  help: did you mean `fever`?\n" in run.err


def test_a_name_may_look_like_a_slip():
    text = "ask it isn't wet \"yes or no // (cf 0.5)\"\nif it isn't wet then dry"
    assert beliefs(text, **{"it isn't wet": "yes"})["dry"] == 1


def test_a_circular_include_lists_its_files():
    Path("a.rules").write_text('include "b.rules"')
    Path("b.rules").write_text('\ninclude "a.rules"')
    assert (
        "b.rules:2:9: error: these files include each other: a.rules → b.rules → a.rules"
        in shell("run a.rules").err
    )


def test_counting_twice_can_be_allowed_on_its_line():
    text = "prior h = 0.5\nif q is a {LS 2, LN 0.5} then h  # allow: counted-twice\nif q is b {LS 0.5} then h"
    assert beliefs(text, q="b") == pytest.approx({"h": 0.2})


def test_nesting_up_to_the_limit_works_everywhere():
    Path("deep.rules").write_text(
        "if " + "(a unless b or c and " * 50 + "d" + ")" * 50 + " then x\nlet y = n" + " + n" * 150
    )
    run = shell("consult deep.rules --set n=1", "why\nyes\ndone\nhow x\nwhynot x\nhow y\nrules\nreport")
    assert (run.status, run.err) == (0, "")
    assert "y = 151" in run.out


@pytest.mark.parametrize(
    ("content", "words"), [(bytes(range(256)) * 9, "not a text file"), (None, "no file or example")]
)
def test_what_is_no_rule_file(content, words):
    if content:
        Path("x.rules").write_bytes(content)
    run = shell("run x.rules")
    assert run.status == 2
    assert words in run.err


@given(randoms)
def test_a_mangled_file_loads_or_gets_a_proper_error(random):
    text = random.choice(
        [
            str(random_rules(random)),
            examples.locate(random.choice(["weather", "flu", "wifi"]), ".rules").read_text(),
        ]
    )
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(random.randint(1, 4)):
        pieces[random.randrange(len(pieces))] = random.choice(
            ["", random.choice(pieces), random.choice(pieces)]
        )
    with suppress(ExpertShellError):
        compiled("".join(pieces))
    Path("mangled.rules").write_text("".join(pieces), encoding="utf-8")
    assert shell("consult mangled.rules", "1\n1\nwhy\nhow\n").status in (0, 2)
