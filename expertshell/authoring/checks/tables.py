"""The gaps, overlaps and hidden rows of decision tables.

The search takes a table's inputs as independent, so it misses no fault. A gap or an overlap is reported only
once answers are known that lead there.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from expertshell.authoring.checks.logic import Logic
from expertshell.authoring.checks.places import table_head
from expertshell.authoring.checks.table_axes import axes_of
from expertshell.authoring.checks.table_boxes import Box, TableSpace, WorkLimitError
from expertshell.authoring.checks.table_examples import Examples
from expertshell.authoring.checks.trials import Trials
from expertshell.errors import Diagnostic, Span, listing
from expertshell.inference.network import Answers
from expertshell.inference.tables.index import rows_in
from expertshell.rulebase.base import RuleBase
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.cells import number_of
from expertshell.syntax.faults import Faults
from expertshell.syntax.printer import expression_text
from expertshell.syntax.table_model import NO_CELL, OutputColumn, Policy, ReadTable

MAX_LISTED = 100  # warnings of one code for one table
MAX_COUNTED = 20_000
_COST_OF_A_RUN = 4_000  # in steps of the search


class TablesReport(NamedTuple):
    unfinished: list[str]  # the titles of the tables in which a fault may remain
    with_gaps: list[ReadTable]  # whether or not a comment allows them


class _Finding(NamedTuple):
    span: Span
    message: str
    advice: str
    answers: Answers | None = None


def check_tables(logic: Logic, faults: Faults) -> TablesReport:
    report, trials = TablesReport([], []), Trials(logic)
    for table in logic.base.decision_tables:
        try:
            checker = _TableChecker(trials, table, faults)
        except WorkLimitError:
            report.unfinished.append(table.title)
            continue
        checker.check()
        if not checker.is_complete:
            report.unfinished.append(table.title)
        if checker.has_gaps:
            report.with_gaps.append(table)
    return report


def covered_names(logic: Logic, report: TablesReport) -> set[str]:
    """The goals in which a search for gaps would find nothing, or only what the tables' checks have said."""
    base = logic.base
    if not base.decision_tables:
        return set()
    gapped = _concluded_by(report.with_gaps)
    of_tables = _concluded_by(base.decision_tables)
    # Under `rows all`, it is no fault if no row holds.
    listed = _concluded_by(table for table in base.decision_tables if table.policy is Policy.ALL)
    by_rules = {each.name.key for rule in base.written_rules for each in rule.conclusions}
    may_lack_value = (by_rules | listed) - set(_always_concluded(base))
    for key, variable in base.questions.items():
        if variable.question and variable.question.guard and not variable.question.otherwise:
            may_lack_value.add(key)
    covered = listed - by_rules
    for goal in base.goals:
        behind = base.dependencies.behind([goal.key])
        if behind & gapped or (goal.key in of_tables and not behind & may_lack_value):
            covered.add(goal.key)
    return covered


def _concluded_by(tables: Iterable[ReadTable]) -> set[str]:
    return {output.name.key for table in tables for output in table.outputs}


def _always_concluded(base: RuleBase) -> Iterator[str]:
    """Points, and the names that each branch of a rule with a bare `else` concludes."""
    for rule in base.written_rules:
        yield from (each.name.key for each in rule.conclusions if each.operator != "=")
        if rule.branches[-1].condition is None:
            yield from set.intersection(*({each.name.key for each in own} for _, own in rule.branches))


def unless_allowed(logic: Logic, faults: Faults) -> list[Diagnostic]:
    """The warnings, without those on a table that a comment above its rows allows, and without repeats."""
    found = faults.found
    for table in logic.base.decision_tables:
        head, rows = table_head(table), set(table.row_spans)
        source, start, _ = table.row_spans[0]
        is_inline = source is head.source
        kept: dict[object, Diagnostic] = {}
        for each in found:
            is_inside = each.span.source is source and (
                not is_inline or head.start <= each.span.start < max(start, table.span.end)
            )
            if not is_inside or not faults.allows(each.code, head):
                is_repeat = each.span in rows and each.code in ("duplicate-rule", "subsumed-rule")
                kept.setdefault((each.span, each.code) if is_repeat else each, each)
        found = list(kept.values())
    return found


class _TableChecker:
    def __init__(self, trials: Trials, table: ReadTable, faults: Faults) -> None:
        self.trials, self.base, self.table, self.faults = trials, trials.logic.base, table, faults
        self.space = TableSpace(axes_of(trials.logic, table), table.tested_rows)
        self.examples = Examples(trials, self.space.axes)
        self.is_complete, self.has_gaps = True, False

    def check(self) -> None:
        table = self.table
        if not table.has_else and table.policy not in (Policy.ALL, Policy.SUM):
            if self.faults.allows("table-gap", table.span):
                self.has_gaps = True
            else:
                self._report("table-gap", "gaps", self._gaps())
        if table.policy is Policy.UNIQUE:
            self._report("table-overlap", "overlaps", self._overlaps())
        self._report("hidden-row", "such rows", self._hidden_rows())

    def _report(self, code: str, plural: str, search: Iterator[_Finding]) -> None:
        """List the first findings, and count the others."""
        if self.faults.allows(code, table_head(self.table)):
            return
        self.space.start_afresh()
        findings: list[_Finding] = []
        was_complete, self.is_complete = self.is_complete, True
        try:
            for finding in search:
                findings.append(finding)
                if len(findings) == MAX_COUNTED:
                    raise WorkLimitError
        except WorkLimitError:
            self.is_complete = False
        for number, (span, message, advice, answers) in enumerate(findings[:MAX_LISTED]):
            lines = [advice]
            if number == 0 and len(findings) > MAX_LISTED:
                count = f"{len(findings):,}" if self.is_complete else f"at least {len(findings):,}"
                lines.insert(0, f"{self.table.title} has {count} {plural}; the first {MAX_LISTED} are listed")
            if answers is not None:
                options = self.trials.as_options(answers)
                lines += ["`run` shows it with these answers:", options] if options else []
            self.faults.add(code, span, None, message, "\n".join(lines))
        self.is_complete &= was_complete

    def _where(self, box: Box) -> str:
        phrases = self.space.describe(box)
        return f"where {listing(phrases, most=12)}" if phrases else "for any answers"

    def _example(self, box: Box) -> Answers | None:
        self.space.spend(self.examples.cost)
        answers = self.examples.answers_in(box)
        if answers is None and self.examples.is_undecided(box):
            self.is_complete = False
        return answers

    def _gaps(self) -> Iterator[_Finding]:
        space, table = self.space, self.table
        boxes: list[Box] = []
        is_cut_short = True
        with suppress(WorkLimitError):
            for box in islice(space.uncovered(space.all_rows), MAX_COUNTED):
                # Where an input has none of its values, the gap is in the rules for that input.
                boxes.append(
                    tuple(points & axis.valued for points, axis in zip(box, space.axes, strict=True))
                )
            is_cut_short = len(boxes) == MAX_COUNTED
        self.is_complete = not is_cut_short
        space.start_afresh()
        head = table_head(table)
        first_line = head._replace(end=head.start + len(head.text.split("\n")[0].split("#")[0].rstrip()))
        for box in (piece for each in space.merged(list(filter(all, boxes))) for piece in space.pieces(each)):
            space.spend(len(box))
            if (answers := self._example(box)) is not None:
                self.has_gaps = True
                message = f"no row of {table.title} holds {self._where(box)}"
                yield _Finding(first_line, message, "add a row for that, or a last row `else`", answers)

    def _meaning(self, output: OutputColumn, cell: int) -> Hashable:
        """Cells that agree have the same meaning. None goes with any other."""
        if cell == NO_CELL:
            return None
        conclusion = output.conclusions[cell]
        if conclusion.formula is not None:
            number = number_of(conclusion.formula)
            return expression_text(conclusion.formula) if number is None else number
        variable = self.base.variables[output.name.key]
        if variable.choices and variable.key not in self.base.exclusive:
            return None
        return self.base.concluded_fact(conclusion)

    def _rivals(self, output: OutputColumn) -> tuple[list[Hashable], dict[Hashable, int]]:
        """The meaning of each row's cell, and for each meaning the rows that have it."""
        of_cell = {cell: self._meaning(output, cell) for cell in set(output.cell_of_row)}
        meanings = [of_cell[cell] for cell in output.cell_of_row[: self.table.tested_rows]]
        rows: dict[Hashable, int] = defaultdict(int)
        for row, meaning in enumerate(meanings):
            rows[meaning] |= 1 << row
        return meanings, rows

    def _overlaps(self) -> Iterator[_Finding]:
        space, table = self.space, self.table
        columns = [(output, *self._rivals(output)) for output in table.outputs]
        for row in range(table.tested_rows):
            own, meeting = space.place_of(row)
            meeting &= (1 << row) - 1
            if not meeting or self.faults.allows("table-overlap", table.row_spans[row]):
                continue
            disputed: dict[int, list[OutputColumn]] = defaultdict(list)
            for output, meanings, rows in columns:
                if meanings[row] is not None:
                    for other in rows_in(meeting & ~rows[meanings[row]] & ~rows[None]):
                        disputed[other].append(output)
            for other in sorted(disputed):
                space.spend(len(own))
                box = tuple(one & two for one, two in zip(own, space.place_of(other)[0], strict=True))
                if not self.faults.allows("table-overlap", table.row_spans[other]):
                    yield from self._overlap(row, other, box, disputed[other])

    def _overlap(self, row: int, other: int, box: Box, outputs: list[OutputColumn]) -> Iterator[_Finding]:
        table = self.table
        if (example := self._example(box)) is None:
            return
        for output in outputs:
            if (answers := self._disagreement(output, (row, other), box, example)) is not None:
                message = (
                    f"rows {table.row_number(other)} and {table.row_number(row)} of {table.title} both hold"
                    f" {self._where(box)}, and disagree on `{output.name.text}`"
                )
                advice = "narrow one of them, or write `rows first` if the upper one is to count"
                yield _Finding(table.row_spans[row], message, advice, answers)
                return

    def _disagreement(
        self, output: OutputColumn, rows: tuple[int, int], box: Box, example: Answers
    ) -> Answers | None:
        """Answers for which two rows give different results. Two formulas may well agree where they meet."""
        cells = [output.conclusions[output.cell_of_row[row]].formula for row in rows]
        formulas = [each for each in cells if each is not None]
        if all(number_of(each) is not None for each in formulas):
            return example
        self.space.spend(_COST_OF_A_RUN)
        corners = [example, self.examples.answers_in(box, last=True) or example]
        names = self.base.dependencies.behind(
            read.name.key for each in formulas for read in reads_of(each, numeric=True)
        )
        others = [each for key, each in self.base.questions.items() if key in names and key not in example]
        spread = self.trials.spread(others)[:32]
        cases = self.trials.accepted([{**more, **corner} for corner in corners for more in spread])
        if cases:
            values, number = self.trials.run(cases), self.trials.network.wiring.expressions.number
            one, two = (values[number(each)] for each in formulas)
            differ = np.isfinite(one) & np.isfinite(two) & ~np.isclose(one, two, rtol=1e-12, atol=0)
            if differ.any():
                return cases[int(differ.argmax())]
        if not all(self._is_pinned(key, box) for key in names & self.base.questions.keys()):
            self.is_complete = False
        return None

    def _is_pinned(self, key: str, box: Box) -> bool:
        """Whether a question has just one answer in a box."""
        return any(
            axis.question and axis.question.key == key and axis.is_one_value(points)
            for axis, points in zip(self.space.axes, box, strict=True)
        )

    def _may_happen(self, box: Box) -> bool:
        self.space.spend(self.examples.cost)
        return not self.examples.is_ruled_out(box)

    def _hidden_rows(self) -> Iterator[_Finding]:
        space, table = self.space, self.table
        for row, span in enumerate(table.row_spans[: table.tested_rows]):
            box, meeting = space.place_of(row)
            earlier = meeting & ((1 << row) - 1) if table.policy is Policy.FIRST else 0
            if self.faults.allows("hidden-row", span):
                continue
            if not self._may_happen(box):
                yield _Finding(span, f"{table.row_title(row)} can never hold", self._obstacle(box))
            elif earlier and not any(map(self._may_happen, space.uncovered(earlier, within=row))):
                yield self._hidden(row, box, earlier)
        span = table.row_spans[-1]
        if (
            table.has_else
            and not self.faults.allows("hidden-row", span)
            and not any(map(self._may_happen, space.uncovered(space.all_rows)))
        ):
            message = f"{table.row_title(table.tested_rows)} never holds, since some other row always does"
            yield _Finding(span, message, "drop it; it does not stand in for an unknown answer")

    def _obstacle(self, box: Box) -> str:
        for axis, points in zip(self.space.axes, box, strict=True):
            if not points and len(axis.inputs) > 1:
                return f"no value of {axis.label} passes all its cells"
            if not points and axis.question:
                return f"{axis.label} is {axis.question.type.wanted}"
            if not points:
                return f"{axis.label} never has such a value"
        refused = ", or else `refuse` rejects them" if self.base.refusals else ""
        return f"no answers make all its cells hold{refused}"

    def _hidden(self, row: int, box: Box, earlier: int) -> _Finding:
        table, rows = self.table, rows_in(earlier)
        for other in rows[:50]:
            if all(not own & ~wider for own, wider in zip(box, self.space.place_of(other)[0], strict=True)):
                rows = [other]
                break
        numbers = listing((str(table.row_number(each)) for each in rows), "or", 5)
        message = f"{table.row_title(row)} never counts: whenever it holds, so does row {numbers} above it"
        return _Finding(
            table.row_spans[row], message, "move it up, or drop it", self.examples.answers_in(box)
        )
