"""`check` on decision tables: against enumeration, and together with the other checks."""

import re
import shlex
from itertools import product
from random import Random

import pytest

from expertshell.authoring.checks import report_on, table_boxes
from expertshell.rulebase.base import LoadRequest
from tests.helpers import shell

QUESTIONS = """\
ask age "Age?" whole number from 0 to 6
ask smoker "Smoker?"
ask region "Region?" one of north, south, west
"""
REGIONS = ["north", "south", "west"]
CASES = [{"age": a, "smoker": s, "region": r} for a, s, r in product(range(7), ["yes", "no"], REGIONS)]


def report(text):
    return report_on(LoadRequest(None, text))


def found(text):
    checked = report(text)
    assert not checked.sampled and not checked.unfinished
    return [(each.code, each.span.line) for each in checked.diagnostics]


def example(diagnostic):
    settings = dict(word.split("=") for word in shlex.split(diagnostic.help.splitlines()[-1])[1::2])
    return settings | {"age": int(settings["age"])}


def random_cell(random, header):
    """A cell, and whether it holds for a case."""
    if random.random() < 0.25:
        return "-", lambda case: True
    if header == "smoker":
        value = random.choice(["yes", "no"])
        return value, lambda case: case["smoker"] == value
    if header == "region":
        values, negated = random.sample(REGIONS, random.randint(1, 2)), random.random() < 0.3
        return "not " * negated + ", ".join(values), lambda case: (case["region"] in values) != negated
    low, high = sorted(random.choices([0, 1, 2, 2.5, 3, 4, 5, 6, 8], k=2))
    text, test = random.choice(
        [
            (f"< {high}", lambda age: age < high),
            (f">= {low}", lambda age: age >= low),
            (f"{low} to {high}", lambda age: low <= age <= high),
            (f"({low}..{high}]", lambda age: low < age <= high),
            (f"not {low}, {high}", lambda age: age not in (low, high)),
        ]
    )
    return text, lambda case: test(case["age"])


def described(message, case):
    """Whether a case is one of those that a gap's message speaks of."""
    for name, words in re.findall(r"`(age|smoker|region)` is (.*?)(?=(?:,| and) `\w+` is|$)", message):
        ends = [int(each) for each in re.findall(r"\d+", words)]
        if not (ends[0] <= case[name] <= ends[-1] if ends else f"`{case[name]}`" in words):
            return False
    return True


@pytest.mark.parametrize("seed", range(150))
def test_gaps_overlaps_and_hidden_rows_agree_with_enumeration(seed):
    random = Random(seed)
    policy, has_else = random.choice(["unique", "first", "min", "all", "sum"]), random.random() < 0.3
    headers = ["age", "smoker", "region"] + ["age"] * (random.random() < 0.3)
    rows = [[random_cell(random, each) for each in headers] for _ in range(random.randint(1, 8))]
    rows.append(
        [("0 to 1", lambda case: case["age"] <= 1), *(random_cell(random, each) for each in headers[1:])]
    )
    results = [random.choice(["1", "2"] if policy in ("min", "sum") else ["low", "high"]) for _ in rows]
    lines = [
        f"| {' | '.join(text for text, _ in row)} | {out} |" for row, out in zip(rows, results, strict=True)
    ]
    lines += [f"| else {'| ' * len(headers)}{results[0]} |"] * has_else
    text = f"{QUESTIONS}table t\n rows {policy}\n| {' | '.join(headers)} | then out |\n" + "\n".join(lines)
    cases = CASES
    if random.random() < 0.4:
        text += '\nrefuse "No." when age < 3 and smoker'
        cases = [each for each in CASES if not (each["age"] < 3 and each["smoker"] == "yes")]

    def holding(case):
        whole = {"smoker": "no", "region": "north"} | case
        return [at for at, row in enumerate(rows) if all(holds(whole) for _, holds in row)]

    checked = report(text)
    assert not checked.unfinished and not checked.sampled
    gaps, overlaps, hidden = (
        [each for each in checked.diagnostics if each.code == code]
        for code in ("table-gap", "table-overlap", "hidden-row")
    )
    has_gaps = not has_else and policy not in ("all", "sum")
    for case in cases:
        assert sum(described(each.message, case) for each in gaps) == (has_gaps and not holding(case))
    for gap in gaps:
        assert not holding(example(gap)) and any(example(gap).items() <= each.items() for each in cases)

    pairs = {(a, b) for case in cases for a, b in product(holding(case), repeat=2) if results[a] < results[b]}
    reported = [tuple(int(each) - 1 for each in re.findall(r"\d+", it.message)[:2]) for it in overlaps]
    assert sorted(reported) == sorted(tuple(sorted(pair)) for pair in pairs if policy == "unique")
    for pair, overlap in zip(reported, overlaps, strict=True):
        assert set(pair) <= set(holding(example(overlap)))

    counting = {
        row for case in cases for row in holding(case)[: 1 if policy == "first" else None] or [len(rows)]
    }
    assert [each.span.line - 7 for each in hidden] == sorted(set(range(len(lines))) - counting)
    others = {each.code for each in checked.diagnostics} - {"table-gap", "table-overlap", "hidden-row"}
    of_rules = {"duplicate-rule", "subsumed-rule", "unused-choice"} if policy in ("all", "sum") else set()
    assert others <= {"unused-question", *of_rules}


def table(questions, header, *rows, policy="unique"):
    return f"{questions}\ntable t\n rows {policy}\n" + "".join(f"| {row} |\n" for row in (header, *rows))


BMI = 'ask kg "?" number from 30 to 200\nask m "?" number from 1 to 2.2\nlet bmi = kg / m ^ 2'
BANDS = table('ask age "?" number', "age | then band", "< 18 | child", ">= 18 | adult").replace(
    "table t", "table u"
)


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        (table('ask x "?" money', "x | then y", "<= 9.99 | a", ">= 10 | b"), []),
        (table('ask x "?" number', "x | then y", "<= 9.99 | a", ">= 10 | b"), ["above 9.99 but below 10"]),
        (table('ask x "?" date', "x | then y", "<= 2026-12-31 | a", ">= 2027-01-01 | b"), []),
        (table('ask x "?" date', "x | then y", "<= 2026-12-30 | a", ">= 2027-01-01 | b"), ["is 2026-12-31"]),
        (table('ask x "?" date', "x | then y", "0001-01-01 to 9999-12-31 | a"), []),
        (table('ask x "?" number\nask z "?" number', "x | then y", "< z | a", ">= z | b"), []),
        (
            table(
                'ask x "?" number', "today() | x | then y", "< 2000-01-01 | - | a", ">= 2000-01-01 | - | b"
            ),
            [],
        ),
        (BANDS + "if band is child then fare is half\nif band is adult then fare is full", []),
        (
            BANDS.replace(">=", ">")
            + "if band is child then fare is half\nif band is adult then fare is full",
            ["is 18"],
        ),
        (BANDS + "if age > 60 then band is senior", ["while table u proves"]),
        (
            table('ask x "?" number', "x | then y", "< 1 | silver", "1 | sliver", "> 1 | silver"),
            ["looks like"],
        ),
        (
            table('ask x "?" number', "x | then y | then z", "< 1 | a | b", "< 1 | a | b", policy="all"),
            ["already"],
        ),
        (table('ask x "?" number\nask z "?" number', "x > z | then y", "yes | a", "no | b"), []),
        (table('ask x "?" number\nask z "?" number', "x > z | then y", "no | b"), ["where `x > z`"]),
        (table('ask x "?" any of p, q', "x | then y", "not p | a", "p | b"), ["nothing tests `q`"]),
        (table('ask x "?" any of p, q', "x | then y", "not p, q | a", "p | b"), ["`x is p` is false"]),
        (table("if a then b", "b | c | then d", "no | yes | p", "no | no | q", policy="all"), []),
        (table('ask x "?" text', "x | then y", "PL, DE | a"), ["a text that no cell lists"]),
        (table('ask x "?" number', "x | then y", "unknown | a", "< 5 | b", ">= 5 | c"), []),
        (table(BMI, "bmi | then y", "<= 24.9 | a", ">= 25 | b"), ["above 24.9 but below 25"]),
        (table(BMI, "bmi | then y", "< 25 | a", ">= 25 | b"), []),
        (table('ask a "?"\nif a then n += 2\nif not a then n += 5', "n | then y", "2 | a", "5 | b"), []),
        (table(BANDS, "band | then y", "child | 1", "adult | 2"), []),
        (table(BANDS.replace("unique", "first"), "band | then y", "child | 1", "adult | 2"), []),
        (table(BANDS, "band | age | then y", "child | < 30 | 1", "adult | > 10 | 2"), []),
        (table(BANDS, "band | age | then y", "child | > 30 | 1", "- | - | 2"), ["can never hold"]),
        (table('ask x "?" number', "x | then y", "<= 10 | x * 2", ">= 10 | x + 10"), []),
        (
            table('ask x "?" number', "x | then y", "<= 10 | x * 2", ">= 10 | x + 11"),
            ["`x` is 10, and disagree"],
        ),
        (
            table('ask x "?" number\nask z "?" number', "x | then y", "< z | a", "> z | b"),
            ["where `x = z`"],
        ),
        (
            table(
                'ask a "?"\nask x "?" money from 0 when a else 0',
                "a | x | then y",
                "no | 0 | p",
                "yes | >= 0 | q",
            ),
            [],
        ),
        (table('ask x "?" any of p, q', "x | then y", "p | a", "q | b", policy="all"), []),
        (table('ask x "?" number', "x > 3 | then y", "yes | a", "no | b"), []),
        (table('ask x "?" number', "x | then y", "else | a"), []),
    ],
)
def test_what_is_said(text, messages):
    checked = report(text)
    said = [each.message for each in checked.diagnostics if each.code != "unused-question"]
    assert len(said) == len(messages) and all(
        part in whole for part, whole in zip(messages, said, strict=True)
    )
    assert not checked.sampled and not checked.unfinished


FAULTY = table('ask x "?" number', "x | then y", "< 5 | a", "< 3 | b", "> 5 | c", "> 7 | d", policy="first")


def test_a_comment_allows_a_row_or_the_whole_table():
    assert found(FAULTY) == [("table-gap", 2), ("hidden-row", 6), ("hidden-row", 8)]
    assert found(FAULTY.replace("| b |", "| b | # allow: hidden-row, table-gap")) == [("hidden-row", 8)]
    assert found(FAULTY.replace("table t", "table t # allow: hidden-row")) == [("table-gap", 2)]


def test_a_table_in_a_file_is_named_by_row(tmp_path):
    (tmp_path / "t.csv").write_text("Rates\nx,then y\n<= 5,a\n>= 5,b\n")
    rules = tmp_path / "a.rules"
    rules.write_text('ask x "?" number\ntable t from "t.csv"\n')
    said = shell(["check", str(rules)]).out
    assert "t.csv, row 4: warning: rows 3 and 4 of table t both hold where `x` is 5" in said
    assert "conflict" in "".join(shell(["run", str(rules), "--set", "x=5"])[1:]).lower()
    rules.write_text('ask x "?" number\ntable t from "t.csv"  # allow: table-overlap\n')
    assert shell(["check", str(rules)]).out == "No faults found.\n"


def test_many_gaps_are_counted():
    text = table(
        'ask x "?" whole number from 0 to 600', "x | then y", *(f"{2 * at} | {at}" for at in range(301))
    )
    diagnostics = report(text).diagnostics
    assert len(diagnostics) == 100 and "has 300 gaps" in diagnostics[0].help


def test_past_the_limit_it_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(table_boxes, "MAX_STEPS", 1)
    (tmp_path / "a.rules").write_text(FAULTY)
    assert "Not every case of table t could be checked" in shell(["check", str(tmp_path / "a.rules")]).out
