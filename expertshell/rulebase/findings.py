"""Checks on tables that need the whole rule base, and the grouping of a table's rows into findings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from expertshell.errors import ExpertShellError, listing
from expertshell.files.numbers import SUM_TOLERANCE
from expertshell.rulebase.base import RuleBase
from expertshell.rulebase.dependencies import Read
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.faults import Faults
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tables import constant
from expertshell.syntax.tree import (
    Comparison,
    Decision,
    Expression,
    Hypotheses,
    Is,
    Junction,
    Not,
    Word,
    first_word,
    mirrored,
)
from expertshell.values.choices import AnyOf
from expertshell.values.dates import Date
from expertshell.values.words import key_of


class Finding(NamedTuple):
    """One variable of a `hypotheses` table: conditions that exclude each other, with P(each | column)."""

    conditions: tuple[Expression, ...]
    likelihoods: tuple[tuple[float, ...], ...]
    exhaustive: bool  # one of the conditions must hold

    @property
    def reads(self) -> list[Read]:
        return [read for condition in self.conditions for read in reads_of(condition)]

    @property
    def remainder(self) -> tuple[float, ...]:
        """P(none of the conditions | column)."""
        return tuple(
            max(0.0, round(1 - math.fsum(column), 15)) for column in zip(*self.likelihoods, strict=True)
        )


class Interval(NamedTuple):
    """A range of one formula. An end is a number, and −1, 0 or 1 for just below, at or just above it."""

    subject: str
    start: tuple[float, int]
    end: tuple[float, int]

    def overlaps(self, other: "Interval") -> bool:
        return self.start <= other.end and other.start <= self.end


_BELOW_ALL, _ABOVE_ALL = (-math.inf, 0), (math.inf, 0)
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


def _fixed(expression: Expression) -> float | None:
    """The value of a number or a date that is written out."""
    with suppress(ExpertShellError):
        is_date = isinstance(expression, Word) and expression.type == "DATE"
        return Date().literal(expression_text(expression)) if is_date else constant(expression)
    return None


def interval_of(condition: Expression, negated: bool = False) -> Interval | None:
    """The range that a condition such as `18 <= age < 65` stands for, if it is one."""
    if isinstance(condition, Not):
        return interval_of(condition.operand, not negated)
    if isinstance(condition, Junction) and condition.operator == "and" and not negated:
        parts = [part for part in map(interval_of, condition.operands) if part]
        if len(parts) < len(condition.operands) or len({part.subject for part in parts}) > 1:
            return None
        return Interval(parts[0].subject, max(part.start for part in parts), min(part.end for part in parts))
    if not isinstance(condition, Comparison):
        return None
    sign, subject, cut = condition.operator.key, condition.left, _fixed(condition.right)
    if cut is None:
        sign, subject, cut = mirrored(sign), condition.right, _fixed(condition.left)
    sign = _OPPOSITES[sign] if negated else sign
    if cut is None or sign == "!=":
        return None
    start = _BELOW_ALL if "<" in sign else (cut, 1 if sign == ">" else 0)
    end = _ABOVE_ALL if ">" in sign else (cut, -1 if sign == "<" else 0)
    return Interval(key_of(expression_text(subject)), start, end)


def _ranges_of_one_number(table: Hypotheses) -> Iterator[tuple[list[int], bool]]:
    """The rows that are disjoint ranges of one number, and whether they cover all its values."""
    by_subject: dict[str, list[tuple[Interval, int]]] = defaultdict(list)
    for number, (condition, _) in enumerate(table.rows):
        if interval := interval_of(condition):
            by_subject[interval.subject].append((interval, number))
    for rows in by_subject.values():
        intervals, numbers = zip(*sorted(rows), strict=True)
        totals = map(math.fsum, zip(*(table.rows[number][1] for number in numbers), strict=True))
        is_disjoint = not any(one.overlaps(other) for one, other in pairwise(intervals))
        if len(rows) > 1 and is_disjoint and max(totals) <= 1 + SUM_TOLERANCE:
            touching = all(other.start == (one.end[0], one.end[1] + 1) for one, other in pairwise(intervals))
            yield (
                sorted(numbers),
                touching and (intervals[0].start, intervals[-1].end) == (_BELOW_ALL, _ABOVE_ALL),
            )


def findings_of(table: Hypotheses, base: RuleBase) -> list[Finding]:
    groups: dict[str | int, list[tuple[Expression, tuple[float, ...]]]] = defaultdict(list)
    first_row: dict[int, int] = {}
    covering: set[int] = set()
    for numbers, covers_all in _ranges_of_one_number(table):
        first_row.update(dict.fromkeys(numbers, numbers[0]))
        covering.update(numbers[:1] if covers_all else ())
    for number, (condition, likelihoods) in enumerate(table.rows):
        variable = base.variables.get(condition.name.key) if isinstance(condition, Is) else None
        # The values that rules give a name are independent, so they are not one variable.
        exclusive = (
            variable
            and not isinstance(variable.type, AnyOf)
            and not (variable.choices and variable.question is None and variable.source.is_concluded)
        )
        groups[variable.key if variable and exclusive else first_row.get(number, number)].append(
            (condition, likelihoods)
        )
    findings = []
    for key, rows in groups.items():
        values = (
            len(base.variables[key].choices or base.variables[key].type.menu) if isinstance(key, str) else 0
        )
        conditions, shares = zip(*rows, strict=True)
        findings.append(Finding(conditions, shares, len(rows) == values or key in covering))
    return findings


def _subject(condition: Expression, base: RuleBase) -> tuple[str, ...]:
    """The question, or the one value of a name with independent values, that a simple row tests."""
    test = condition.operand if isinstance(condition, Not) else condition
    if not isinstance(test, Is | Word) or not (variable := base.variables.get(first_word(test).key)):
        return ()
    if variable.type.is_scalar:
        return ()
    exclusive = variable.question and variable.type.has_one_choice
    return (variable.key,) if exclusive else variable.fact(test.value if isinstance(test, Is) else None)[0]


def check_tables(base: RuleBase, faults: Faults) -> None:
    for table in base.tables:
        seen, before = set(), len(faults.found)
        for condition, _ in table.rows:
            if (text := expression_text(condition).casefold()) in seen:
                faults.add(
                    "duplicate", table.span, first_word(condition), "this row is given twice", "keep one"
                )
            seen.add(text)
        tested = set()
        for finding in findings_of(table, base):
            name = first_word(finding.conditions[-1])
            if (
                (subject := _subject(finding.conditions[0], base))
                and subject in tested
                and len(faults.found) == before
            ):
                message = f"another row tests `{name.text}` too, so one answer would count twice"
                faults.add(
                    "counted-twice",
                    table.span,
                    name,
                    message,
                    "a false row already counts as 1 − p; drop this one",
                )
            tested.add(subject)
            for column, shares in zip(table.columns, zip(*finding.likelihoods, strict=True), strict=True):
                if sum(shares) > 1 + SUM_TOLERANCE:
                    message = f"the rows on `{name.text}` add up to {sum(shares):g} under `{column.text}`"
                    faults.add(
                        "table", table.span, name, message, "they exclude each other, so 1 is the most"
                    )
                    break
    for decision in base.decisions:
        _check_outcomes(decision, base, faults)


def _check_outcomes(decision: Decision, base: RuleBase, faults: Faults) -> None:
    facts = []
    for outcome in filter(None, decision.outcomes):
        name, value = outcome if isinstance(outcome, Is) else (first_word(outcome), None)
        variable = base.variables.get(name.key)
        if (
            variable is None
            or faults.excuses(name.key)
            or not isinstance(outcome, Is | Word)
            or not variable.has(variable.fact(value)[0])
        ):
            return
        facts.append(fact := variable.fact(value)[0])
        if fact not in base.priors:
            message = f"`{base.label(fact)}` has no prior, so it has no probability to weigh by"
            faults.add("prior", decision.span, name, message, f"write `prior {base.label(fact)} = …`")
            return
    rests = decision.outcomes.count(None)
    if rests == 1 and len(facts) <= 1:
        return
    hint = "the columns are the values of one `hypotheses` table or model, or one belief and `otherwise`"
    variable = base.variables[facts[0][0]] if facts else None
    distinct = rests <= 1 and len(set(facts)) == len(facts)
    if distinct and variable and variable.source.is_distribution and all(map(variable.facts.count, facts)):
        if rests or len(facts) == len(variable.facts):
            return
        missing = listing(f"`{base.label(fact)}`" for fact in variable.facts if fact not in facts)
        hint = f"add {missing}, or a column `otherwise`"
    message = f"the columns of `{decision.name.text}` must exclude each other and cover every case"
    faults.add("table", decision.span, decision.name, message, hint)
