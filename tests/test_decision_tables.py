"""Decision tables against a slow oracle, which tries every row on every filling-in of the unknown answers."""

import itertools
import math
import random

import pytest

import expertshell
from tests.helpers import compiled, consulted, faults, result, shell

QUESTIONS = """
ask n "n?" whole number
ask x "x?" number
ask colour "colour?" one of red, green, blue
ask wet "wet?"
ask k "k?" number
"""
# Values on both sides of every cut, and on it.
VALUES = {
    "n": [0, 1, 2, 3, 4],
    "x": [0.5, 1, 1.5, 2, 2.5],
    "colour": ["red", "green", "blue"],
    "wet": ["yes", "no"],
}
CELLS = {
    "n": {
        "< 2": lambda n: n < 2,
        ">= 2": lambda n: n >= 2,
        "1 to 2": lambda n: 1 <= n <= 2,
        "1, 3": lambda n: n in (1, 3),
        "not 1, 3": lambda n: n not in (1, 3),
        "<= 2": lambda n: n <= 2,
        ">= 3": lambda n: n >= 3,
    },
    "x": {
        "[1..2)": lambda x: 1 <= x < 2,
        "]1..2]": lambda x: 1 < x <= 2,
        "< 1, >= 2": lambda x: x < 1 or x >= 2,
        "!= 1": lambda x: x != 1,
        "> 1": lambda x: x > 1,
        "<= 1": lambda x: x <= 1,
    },
    "colour": {
        "red": lambda colour: colour == "red",
        "Green, blue": lambda colour: colour != "red",
        "not blue": lambda colour: colour != "blue",
    },
    "wet": {"yes": lambda wet: wet == "yes", "no": lambda wet: wet == "no"},
}
K = 2
NUMBERS = {"1": 1, "2.5": 2.5, "-3": -3, "k * 2": 2 * K, "k": K, "": None}
WORDS = {"a": "a", "b": "b", "c": "c", "": None}
CONFLICT = "conflict"


class RandomTable:
    def __init__(self, seed, policy, outputs):
        self.random = chance = random.Random(f"{seed} {policy}")
        self.policy, self.outputs = policy, outputs
        self.columns = chance.sample(list(CELLS), chance.randint(1, 3))
        self.rows = [
            ([chance.choice(["-", *CELLS[name]]) for name in self.columns], chance.choice(list(outputs)))
            for _ in range(chance.randint(1, 6))
        ]
        self.rows[0] = self.rows[0][0], next(iter(outputs))
        self.otherwise = chance.choice(list(outputs)) if chance.random() < 0.5 else None
        lines = [[*self.columns, "then out"], *([*cells, gives] for cells, gives in self.rows)]
        if self.otherwise is not None:
            lines.append(["else", *[""] * (len(self.columns) - 1), self.otherwise])
        rows = "".join(f"  | {' | '.join(line)} |\n" for line in lines)
        self.text = f"{QUESTIONS}goal out\ntable t\n  rows {policy}\n{rows}"

    def given(self, case):
        """What the rows that count give, for a case with every answer."""
        holding = [
            gives
            for cells, gives in self.rows
            if all(
                cell == "-" or CELLS[name][cell](case[name])
                for name, cell in zip(self.columns, cells, strict=True)
            )
        ]
        if not holding and self.otherwise is not None:
            holding = [self.otherwise]
        counting = holding[:1] if self.policy == "first" else holding
        return [self.outputs[cell] for cell in counting if cell]

    def number(self, case):
        given = self.given(case)
        if self.policy == "sum":
            return sum(given)
        if not given:
            return None
        if self.policy in ("min", "max"):
            return min(given) if self.policy == "min" else max(given)
        return given[0] if len(set(given)) == 1 else CONFLICT

    def fillings(self, answers):
        choices = [[answers[name]] if name in answers else VALUES[name] for name in self.columns]
        return [dict(zip(self.columns, values, strict=True)) for values in itertools.product(*choices)]

    def cases(self):
        for _ in range(8):
            known = [name for name in self.columns if self.random.random() < 0.7]
            yield {name: self.random.choice(VALUES[name]) for name in known}


@pytest.mark.parametrize("policy", ["unique", "first", "all", "sum", "min", "max"])
def test_numbers_agree_with_the_oracle(policy):
    for seed in range(40):
        table = RandomTable(seed, policy, NUMBERS)
        rules, cases = expertshell.loads(table.text), list(table.cases())
        columns = {name: [case.get(name) for case in cases] for name in [*VALUES, "k"]}
        together = rules.evaluate_many(columns | {"k": [K] * len(cases)})["out"]
        for answers, in_batch in zip(cases, together, strict=True):
            found, where = rules.evaluate(answers | {"k": K}), (table.text, answers)
            value, ends = found.values["out"], found.ranges.get("out")
            assert value == (None if in_batch is None or math.isnan(in_batch) else in_batch), where
            possible = {table.number(case) for case in table.fillings(answers)}
            numbers = possible - {None, CONFLICT}
            if len(answers) == len(table.columns):
                assert bool(found.conflicts) == (possible == {CONFLICT}), where
                assert value == next(iter(numbers), None), where
            elif value is not None:
                assert possible - {CONFLICT} <= {value}, where
            elif ends:
                assert possible == numbers and ends[0] <= min(numbers) and max(numbers) <= ends[1], where
            if (
                policy in ("first", "unique")
                and possible == numbers
                and "k" not in table.text.split("then out")[1]
            ):
                assert (ends or (value, value)) == (min(numbers), max(numbers)), where


@pytest.mark.parametrize("policy", ["unique", "first", "all"])
def test_values_agree_with_the_oracle(policy):
    for seed in range(40):
        table = RandomTable(seed, policy, WORDS)
        rules, cases = expertshell.loads(table.text), list(table.cases())
        together = rules.evaluate_many({name: [case.get(name) for case in cases] for name in [*VALUES, "k"]})
        for place, answers in enumerate(cases):
            found, where = rules.evaluate(answers), (table.text, answers)
            possible = [set(table.given(case)) for case in table.fillings(answers)]
            for label, belief in found.beliefs.items():
                holds = {label.removeprefix("out is ") in each for each in possible}
                expected = {frozenset([True]): 1, frozenset([False]): -1}.get(frozenset(holds), 0)
                if belief is None:
                    assert policy == "unique" and all(len(each) > 1 for each in possible), where
                    continue
                assert belief == together[label][place], where
                # Rules of their own do not see that some row must hold.
                assert belief == expected or (policy == "all" and belief == 0 and len(possible) > 1), where


@pytest.mark.parametrize(
    ("policy", "outputs"), [("first", WORDS), ("first", NUMBERS), ("unique", NUMBERS), ("max", NUMBERS)]
)
def test_a_consultation_asks_only_what_can_change_the_outcome(policy, outputs):
    for seed in range(40):
        table = RandomTable(seed, policy, outputs)
        network = compiled(table.text)
        case = {name: table.random.choice(VALUES[name]) for name in table.columns}
        consultation = consulted(network, case | {"k": K})
        whole = result(table.text, **case, k=K)
        final = consultation.agenda.final
        assert (final.beliefs, final.results, final.conflicts != []) == (
            whole.beliefs,
            whole.results,
            whole.conflicts != [],
        )
        if outputs is WORDS:
            so_far = {}
            for name in consultation.answers:
                assert any(
                    table.given(each) != table.given(each | {name: other})
                    for each in table.fillings(so_far)
                    for other in VALUES[name]
                ), (table.text, name)
                so_far[name] = case[name]


PREMIUM = """
ask age "How old?" whole number
ask smoker "Smoker?"
ask region "Region?" one of north, south, west
let base = 1000
table chart
  rows first
  | age      | smoker | region      | then risk | then premium |
  | < 25     | -      | -           | high      | base * 1.5   |
  | 25 to 64 | yes    | north, west | high      | base * 1.4   |
  | [25..65) | -      | not north   | low       | base         |
  | else     |        |             | medium    | 900          |
"""


def test_an_unsure_answer_gives_an_unsure_conclusion_as_in_a_rule():
    found = result(PREMIUM, age=30, smoker="yes 0.6", region="west")
    assert found.beliefs == {"risk is high": 0.6, "risk is low": -0.6, "risk is medium": -1}
    assert result(PREMIUM, age=20, smoker="yes 0.6").beliefs["risk is high"] == 1


def test_how_shows_the_row_and_whynot_the_cell(tmp_path):
    (tmp_path / "p.rules").write_text(PREMIUM)
    shown = shell(f"consult {tmp_path / 'p.rules'}", "30\nyes\nnorth\nhow premium\nwhynot low\n").out
    assert (
        "└─ row 2 of table chart: base * 1.4 = 1400\n   ├─ age >= 25 and age <= 64: true (you said 30)"
        in shown
    )
    assert (
        "└─ row 3 of table chart: is stopped by\n   └─ region is not north: false (you said north)" in shown
    )


def test_coverage_counts_rows(tmp_path):
    (tmp_path / "p.rules").write_text(PREMIUM)
    dialog = tmp_path / "p.dialog.yaml"
    shell(f"consult {tmp_path / 'p.rules'}", f"20\nsave {dialog}\n")
    shown = shell(f"replay {dialog} --coverage")
    assert "1 of 4 table rows" in shown.out
    assert "row 2 of table chart never counted" in shown.out + shown.err


def test_rows_that_disagree_are_a_conflict_that_names_them():
    text = "table t\n| n | then fee | then band |\n| < 5 | 1 | low |\n| > 3 | 2 | high |"
    conflicts = result(text, n=4).conflicts
    assert [(each.conclusion, each.rules) for each in conflicts] == [
        ("band", ["row 1 of table t", "row 2 of table t"]),
        ("fee", ["row 1 of table t", "row 2 of table t"]),
    ]


def test_weights_in_cells_combine_as_rules_do():
    text = """table t
      rows all
      | fever | cough | then illness |
      | yes   | -     | flu {cf 0.6} |
      | -     | yes   | flu {cf 0.5} |
    """
    assert result(text, fever="yes", cough="yes").beliefs["illness is flu"] == pytest.approx(0.6 + 0.5 - 0.3)


def test_dates_texts_formulas_and_knowledge_can_be_tested():
    text = """
    ask born "Born?" date
    ask town "Town?" text
    ask w "Weight?" number
    ask limit "Limit?" number
    table t
      rows first
      | born          | town        | w * 2   | limit   | then due   |
      | < 2000-01-01  | "St, Ives"  | -       | -       | 2030-01-01 |
      | -             | not York    | > limit | -       | born + days(1) |
      | -             | -           | -       | unknown | 2040-01-01 |
    """
    assert result(text, born="1999-12-31", town="st, ives").results["due"] == "2030-01-01"
    assert result(text, born="2000-01-01", town="Leeds", w=3, limit=5).results["due"] == "2000-01-02"
    assert result(text, born="2000-01-01", town="york").results["due"] == "2040-01-01"
    assert result(text, born="2000-01-01", town="york", limit=1).results["due"] is None


def test_arithmetic_that_was_rounded_meets_a_cut_as_in_a_rule():
    text = "table t\n| sqrt(n) ^ 2 | then band |\n| 2 | exact |\n| not 2 | other |"
    rule = "if sqrt(n) ^ 2 = 2 then band is exact"
    assert result(text, n=2).beliefs["band is exact"] == result(rule, n=2).beliefs["band is exact"] == 1


def test_a_table_reads_another_and_its_range():
    text = """
    ask a "a?"
    ask b "b?"
    table points
      rows sum
      | a   | b   | then score |
      | yes | -   | 5          |
      | -   | yes | 1          |
    table bands
      | score  | then band |
      | 0 to 4 | low       |
      | 5      | high      |
      | >= 6   | high      |
    """
    assert result(text, a="yes").beliefs == {"band is high": 1, "band is low": -1}
    assert list(consulted(compiled(text), {"a": "yes", "b": "no"}).answers) == ["a"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("| n | then m |\n| 1,2 | 3 |", "`1,2` could be a list or one number"),
        ("| n | then m |\n| 1-2 | 3 |", "`1-2` could be a range or a difference"),
        ("| n | then m |\n| 5 to 2 | 3 |", "the range `5 to 2` is empty"),
        ("| n | then m |\n| else | 3 |\n| 1 | 2 |", "`else` must be the last row"),
        ("| n | then m |\n| 1 |", "this row has 1 cell, but the header has 2"),
        ("| n | m |\n| 1 | 2 |", "no column of this table concludes anything"),
        ("rows frist\n| n | then m |\n| 1 | 2 |", "`frist` is no policy for a table's rows"),
        ('| c | then m |\n| gren | 2 |\nask c "c?" one of red, green', "`c` has no value `gren`"),
    ],
)
def test_a_faulty_table_is_refused(rows, message):
    assert [each.message for each in faults(f"table t\n{rows}")] == [message]


def test_a_table_that_reads_its_own_conclusion_is_a_loop():
    assert [each.code for each in faults("table t\n| m | then m |\n| 1 | 2 |")] == ["loop"]


def test_a_name_may_still_start_with_table():
    assert (
        result("if wooden then chair {cf 0.5}\n  table is set {cf 0.4}", wooden="yes").beliefs["table is set"]
        == 0.4
    )


def test_flip_finds_a_narrow_band():
    text = 'ask n "n?" whole number\ntable t\n| n | then band |\n| 7013 | rare |\n| else | usual |'
    (flip,) = expertshell.loads(text).evaluate({"n": 3}).flip().found
    assert flip.changes == {"n": "7013"}


def test_not_holds_for_a_concluded_name_that_has_none_of_its_values():
    text = """
    table bands
      | n   | then band |
      | 1   | high      |
      | 2   | low       |
    table fees
      | band     | then fee |
      | high     | 9        |
      | not high | 4        |
    """
    assert [result(text, n=n).results["fee"] for n in (1, 2, 3)] == [9, 4, 4]
