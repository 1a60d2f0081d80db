"""The parts of a rule base that tests should reach, and which of them a consultation has reached."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from expertshell.consultation.agenda import Agenda
from expertshell.consultation.explain.firings import has_fired
from expertshell.errors import Span
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.effects import Effect
from expertshell.inference.network import Network
from expertshell.inference.tables.rows import TableCase
from expertshell.rulebase.base import RuleBase
from expertshell.rulebase.findings import findings_of
from expertshell.syntax.printer import expression_text
from expertshell.syntax.table_model import NO_CELL
from expertshell.syntax.tree import Expression, Rule, first_word


class PartKind(StrEnum):
    RULE = "rule"  # one with a single branch
    BRANCH = "branch"
    ROW = "row"


class RulePart(NamedTuple):
    """A branch of a rule or a row of a table. `complaint` says that no test reached it."""

    kind: PartKind
    place: Span
    complaint: str


def parts_to_cover(base: RuleBase) -> Iterator[RulePart]:
    """Yield each rule, branch and table row that a test could reach."""
    for decision_table in base.decision_tables:
        for row, place in enumerate(decision_table.row_spans):
            if any(output.cell_of_row[row] != NO_CELL for output in decision_table.outputs):
                yield RulePart(PartKind.ROW, place, f"{decision_table.row_title(row)} never counted")
    for rule in base.written_rules:
        count = len(rule.branches)
        if count == 1:
            yield RulePart(PartKind.RULE, rule.span, f"{rule.title} never fired")
            continue
        for index in range(count):
            complaint = f"branch {index + 1} of {count} of {rule.title} never fired"
            yield RulePart(PartKind.BRANCH, _branch_place(rule, index), complaint)
    for table in base.tables:
        for condition, _ in table.rows:
            complaint = f"row `{expression_text(condition)}` of table {table.name.text} never held"
            yield RulePart(PartKind.ROW, _place(table.span, condition), complaint)
    for decision in base.decisions:
        for action, _ in decision.actions:
            complaint = f"row `{action.text}` of table {decision.name.text} was never chosen"
            yield RulePart(PartKind.ROW, _place(decision.span, action), complaint)


def _place(statement: Span, expression: Expression) -> Span:
    word = first_word(expression)
    return Span(statement.source, word.start, word.end)


def _branch_place(rule: Rule, index: int) -> Span:
    if index == 0:
        return rule.span
    condition, conclusions = rule.branches[index]
    return _place(rule.span, conclusions[0].name if condition is None else condition)


class Coverage:
    """Tells which parts hold at a moment of a consultation, by the `place` that `parts_to_cover` gives."""

    def __init__(self, network: Network) -> None:
        self._base = network.base
        self._branches = list(_branch_effects(network))
        self._lookups = [effect for effect in network.wiring.effects if effect.clauses[0].lookup]
        self._rows = list(_row_conditions(network))

    def reached(self, agenda: Agenda) -> set[Span]:
        """The places of the rules and branches that have fired, and of the table rows that hold."""
        values = agenda.running.values
        places = set()
        for place, effect in self._branches:
            # A rule with an LN also acts when its condition is false, which does not count.
            if values[effect.clauses[0].row] > 0 and has_fired(agenda, effect):
                places.add(place)
        for place, effect, condition_row in self._rows:
            if values[condition_row] > ROUNDING and not agenda.waiting[effect.row]:
                places.add(place)
        for effect in self._lookups:
            case = TableCase.of(effect.clauses[0], values) if values[effect.clauses[0].row] > 0 else None
            if case and has_fired(agenda, effect):
                rows = case.counting_rows()
                held = [row for row in rows if len(rows) == 1 or case.holding >> row & 1]
                places.update(case.table.row_spans[row] for row in held)
        if not agenda.ready:  # until then, a decision is provisional
            places.update(self._chosen_actions(agenda))
        return places

    def _chosen_actions(self, agenda: Agenda) -> Iterator[Span]:
        for decision in self._base.decisions:
            verdicts = agenda.final.verdicts(self._base.variables[decision.name.key])
            chosen = {verdict.fact[1] for verdict in verdicts}
            for action, _ in decision.actions:
                if action.key in chosen:
                    yield _place(decision.span, action)


def _branch_effects(network: Network) -> Iterator[tuple[Span, Effect]]:
    """The place of each branch, with the effect of each of its conclusions."""
    # An effect that stands for several branches does not tell which of them held.
    own = [
        effect for effect in network.wiring.effects if not effect.is_shared and not effect.clauses[0].lookup
    ]
    effect_of = {id(effect.conclusion): effect for effect in own}
    for rule in network.base.rules:
        for index, branch in enumerate(rule.branches):
            for conclusion in branch.conclusions:
                if effect := effect_of.get(id(conclusion)):
                    yield _branch_place(rule, index), effect


def _row_conditions(network: Network) -> Iterator[tuple[Span, Effect, int]]:
    """For each row of a `hypotheses` table: its place, an effect of it, and its condition's row of values."""
    for table in network.base.tables:
        effects = [group[0] for group in network.groups if group[0].origin is table]
        for finding, effect in zip(findings_of(table, network.base), effects, strict=True):
            # The effect may have one clause more, for when none of the rows holds.
            for condition, clause in zip(finding.conditions, effect.clauses, strict=False):
                yield _place(table.span, condition), effect, clause.row
