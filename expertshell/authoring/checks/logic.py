"""Works out which sure answers are necessary to make a row of the network true or false.

The evaluator's bounds treat each test on its own, so they miss that `age < 5 and age > 9` never holds. Here a
*requirement* (a row, wanted true or false) gets its *needs*: for some questions, the answers without which it
cannot be met. `age < 5` needs an age below 5, and `age > 9` one above 9. No age is both, so their conjunction
is impossible.

The needs are necessary but not sufficient: some may be missing, but none is wrong.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from expertshell.inference import operations as op
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.compiler import Wiring
from expertshell.inference.network import Network
from expertshell.inference.possibilities import Possibilities
from expertshell.inference.scales import NO_BIT, UNKNOWN_BIT, YES_BIT, Scale
from expertshell.inference.tables.inputs import NumberInput, TableInput, inputs_of
from expertshell.rulebase.base import Variable
from expertshell.rulebase.dependencies import Way
from expertshell.syntax.table_model import ReadTable
from expertshell.syntax.tree import mirrored
from expertshell.values.choices import Menu
from expertshell.values.numbers import Number
from expertshell.values.quantities import Quantity

# What may be required of a row. Negation turns TRUE into FALSE, and NOT_TRUE into 2, "not false".
TRUE, FALSE, NOT_TRUE = 1, -1, -2
# A row and what is required of it, such as `(row, TRUE)`.
Requirement: TypeAlias = tuple[int, int]
# For each subject, a bit mask of the values that it may have. A subject is what a condition tests: the
# row of a number, of a fact, or of a question's first choice.
Needs: TypeAlias = dict[int, int]

# More would make a deep chain take quadratic time.
MAX_NEEDS = 24
# A number that a table cuts more often than this is only sampled, outside the checks of that table.
MAX_TABLE_CUTS = 2000

_READINGS = (op.READ, op.SHIFT)
_SAME_SIGN = (op.SHIFT, op.UNSHIFT, op.CERTAINTY, op.PROBABILITY, op.TOTAL)


class Cause(NamedTuple):
    """How a requirement can be met: one node of an AND/OR tree.

    If `needs_all`, all of `parts` must be met, and otherwise any one. A leaf has a `test` in their place: a
    subject, and the mask of its values that meet the requirement.
    """

    needs_all: bool
    parts: tuple[Requirement, ...] = ()
    test: tuple[int, int] | None = None


_UNCONSTRAINED, _IMPOSSIBLE = Cause(True), Cause(False)


class Logic:
    """The bounds of a network's rows over all answers, and the causes and needs of requirements on them."""

    def __init__(self, network: Network) -> None:
        self.network, self.base, self.nodes = network, network.base, network.wiring.graph.nodes
        self.level = self.base.threshold + ROUNDING
        open_rows = np.zeros(len(self.nodes), bool)
        self.input_rows = [row for rows in network.wiring.inputs.values() for row in rows]
        open_rows[[*self.input_rows, network.wiring.today]] = True
        low, high = network.bound(network.encode({}), open_rows)
        self.low: list[float] = low.tolist()
        self.high: list[float] = high.tolist()

        self.questions: dict[int, Variable] = {}  # by subject
        self.known: Needs = {}  # all the sure values of each subject
        self.scales: dict[int, Scale] = {}
        self._tests: dict[int, tuple[int, int]] = {}  # by row, its subject and where it is true
        self._comparing: set[int] = set()
        self._add_questions()
        self._add_comparisons()

        self.causes: dict[Requirement, Cause] = {}
        self.needs: dict[Requirement, Needs | None] = {}  # None if it cannot be met; parts come first
        self.clashes: dict[Requirement, int] = {}  # the subject that makes it impossible, if one does

    def _add_questions(self) -> None:
        """Record each question as a subject, and each row of a choice as a test of it."""
        wiring = self.network.wiring
        for key, variable in self.base.questions.items():
            rows = wiring.inputs[key]
            if isinstance(variable.type, Quantity):
                self.questions[wiring.value[key, ""]] = variable
            elif variable.source.is_distribution or not isinstance(variable.type, Menu):
                self._tests.update(dict.fromkeys(rows, (-1, 0)))
            elif variable.type.has_one_choice:
                self.questions[rows[0]], self.known[rows[0]] = variable, (2 << len(rows)) - 2
                self._tests.update((row, (rows[0], 2 << place)) for place, row in enumerate(rows))
            else:
                for row in rows:
                    self.questions[row], self.known[row] = variable, YES_BIT | NO_BIT
                    self._tests[row] = row, YES_BIT

    def _add_comparisons(self) -> None:
        """Record each comparison with a constant, such as `age < 5`, as a test of that number."""
        compared: dict[int, list[tuple[int, str, float]]] = defaultdict(list)
        for row, (operation, operands, _) in enumerate(self.nodes):
            if operation in op.SIGN_OF:
                sign, (left, right) = op.SIGN_OF[operation], operands
                if self._is_constant(left):
                    sign, left, right = mirrored(sign), right, left
                if self._is_constant(right) and not self._is_constant(left):
                    compared[left].append((row, sign, self.low[right]))
                    self._comparing.add(row)
        cuts = self._table_cuts()
        for subject in dict.fromkeys([*compared, *cuts]):
            tests = compared[subject]
            self.scales[subject] = scale = self._scale(
                subject, [*cuts[subject], *(cut for _, _, cut in tests)]
            )
            self.known[subject] = scale.known
            self._tests.update((row, (subject, scale.where(sign, cut))) for row, sign, cut in tests)

    def _table_cuts(self) -> dict[int, list[float]]:
        """By the row of a number, the constants with which the cells of indexed tables compare it."""
        cuts: dict[int, list[float]] = defaultdict(list)
        for lookup in self.network.wiring.expressions.lookups.by_output.values():
            for each, gate in zip(lookup.inputs, lookup.gates, strict=True):
                is_number = isinstance(each, NumberInput) and any(test.ranges for test in each.column.tests)
                if is_number and isinstance(each, NumberInput) and len(each.line.cuts) <= MAX_TABLE_CUTS:
                    cuts[each.rows[0]] += each.line.cuts
                    self._comparing.add(gate)
        return cuts

    def computed_with(self, rows: Iterable[int]) -> set[int]:
        """The operands of these rows, unless they are only compared with cuts of their scale."""
        nodes = (self.nodes[row] for row in rows if row not in self._comparing)
        return {
            row for node in nodes if node.operation not in (op.PRESENT, op.HAS_RANGE) for row in node.operands
        }

    @cached_property
    def table_inputs(self) -> dict[ReadTable, list[TableInput]]:
        """The indexed inputs of each table.

        One whose rows are rules has none. They are made in a copy of the graph, since that may add rows.
        Those that need such a row are left out.
        """
        lookups = self.network.wiring.expressions.lookups.by_output.values()
        found = {lookup.table: lookup.inputs for lookup in lookups}
        if others := [table for table in self.base.decision_tables if table not in found]:
            copy = Wiring(self.base)
            count = len(copy.graph.nodes)
            for table in others:
                inputs = inputs_of(table, copy.expressions)
                found[table] = [each for each in inputs if max(_rows_read(each, copy)) < count]
        return found

    @cached_property
    def asked_if_known(self) -> set[str]:
        """The names for which an unknown answer may make a test hold."""
        dependencies = self.base.dependencies
        reads = (read for _, _, some in dependencies.readers() for read in some)
        return dependencies.behind(read.name.key for read in reads if read.way is Way.KNOWN)

    def range_of(self, row: int) -> tuple[float, float]:
        """Bounds on a number, wherever it has a value."""
        ends = (row, row) if math.isfinite(self.low[row]) else self.network.wiring.graph.ends_of(row)
        low, high = self.low[ends[0]], self.high[ends[1]]
        return (low, high) if low <= high else (-math.inf, math.inf)

    def always_has_range(self, row: int) -> bool:
        """Whether a number has a value for any sure answers."""
        least, _ = self.network.wiring.graph.ends_of(row)
        return math.isfinite(self.low[row]) or not math.isnan(self.low[least])

    @cached_property
    def possibilities(self) -> Possibilities:
        wiring = self.network.wiring
        looped = {row for loop in wiring.graph.loops() for row in loop} if self.network.looped else set()
        return Possibilities(
            wiring, looped, {wiring.today, *filter(self.always_has_range, range(len(self.low)))}
        )

    def _is_constant(self, row: int) -> bool:
        return self.low[row] == self.high[row] and math.isfinite(self.low[row])

    def _scale(self, row: int, cuts: list[float]) -> Scale:
        """The ranges into which the constants `cuts` divide the number in a row."""
        if self.nodes[row].operation is op.AS_NUMBER:
            return Scale(cuts, Number("", self.nodes[row].parameters[0], 1.0))
        variable = self.questions.get(row)
        if variable and isinstance(variable.type, Quantity):
            return Scale(cuts, variable.type, is_bounded=not variable.source.is_derived)
        return Scale(cuts, Number(), is_bounded=False)

    def reach(self, requirement: Requirement) -> float:
        """The row's upper bound if it is wanted true, or minus its lower bound if it is wanted false."""
        row, want = requirement
        return self.high[row] if want > 0 else -self.low[row]

    def cause(self, requirement: Requirement) -> Cause:
        """What meets a requirement, one step back: `a and b` is true if both are, false if either is."""
        if requirement not in self.causes:
            self.causes[requirement] = self._cause(*requirement)
        return self.causes[requirement]

    def _cause(self, row: int, want: int) -> Cause:
        strict = want in (TRUE, FALSE)  # otherwise, unknown meets the requirement too
        sign = TRUE if want > 0 else FALSE
        if row in self._tests:
            subject, mask = self._tests[row]
            if subject not in self.known:
                return _UNCONSTRAINED
            mask = mask if want > 0 else self.known[subject] & ~mask
            return Cause(True, (), (subject, mask if strict else mask | UNKNOWN_BIT))
        operation, operands, parameters = self.nodes[row]
        if operation is None:
            floor = 0 if strict else -1
            return _UNCONSTRAINED if self.reach((row, want)) > floor else _IMPOSSIBLE
        if operation is op.MINIMUM or operation is op.MAXIMUM:
            return Cause((operation is op.MINIMUM) == (want > 0), tuple([(each, want) for each in operands]))
        if operation is op.NOT:
            return Cause(False, ((operands[0], -want),))
        if operation in (op.READ, op.DEFINE, op.SAME, op.COPY) or (strict and operation in _SAME_SIGN):
            return Cause(False, tuple([(each, want) for each in operands]))
        if operation is op.ABOVE:
            return Cause(False, ((operands[0], TRUE if want > 0 else NOT_TRUE),))
        if operation is op.CHOOSE:
            test, then, otherwise = operands
            if then == self.network.wiring.graph.missing:  # a conflict, which is neither true nor false
                return Cause(False, ((otherwise, want),)) if strict else _UNCONSTRAINED
            if strict and self.nodes[then].operation is None and self.low[then] == self.high[then] == 0:
                return Cause(True, ((test, FALSE), (otherwise, want)))
            # An answer that its `when` bars is as good as none, so such answers can be left out of account.
            barred = otherwise in self._tests
            return Cause(False, ((otherwise, want),) if barred else ((otherwise, want), (then, want)))
        if strict and operation is op.CERTAINTY_WEIGHT:
            return Cause(False, ((operands[0], TRUE),)) if parameters[0] * sign > 0 else _IMPOSSIBLE
        if strict and operation is op.ODDS_WEIGHT:
            ls_for, ls_against, ln_for, ln_against, turn = parameters
            pulls = ((TRUE, ls_for - ls_against), (FALSE, ln_for - ln_against))
            return Cause(
                False, tuple([(operands[0], side) for side, pull in pulls if pull * turn * sign > 0])
            )
        return _UNCONSTRAINED

    def walk(self, requirement: Requirement, done: Container[Requirement]) -> Iterator[Requirement]:
        """Yield a requirement and all that it depends on, each after its parts.

        Those in `done` are skipped. A loop is cut where it closes.
        """
        opened, work = set(), [(requirement, False)]
        while work:
            requirement, finished = work.pop()
            if finished:
                yield requirement
            elif requirement not in done and requirement not in opened:
                opened.add(requirement)
                work.append((requirement, True))
                work += [(part, False) for part in self.cause(requirement).parts if part not in done]

    def needs_of(self, requirement: Requirement) -> Needs | None:
        """The values that subjects must have to meet a requirement, or None if it cannot be met."""
        if requirement not in self.needs:
            for each in self.walk(requirement, self.needs):
                self.needs[each] = self._needs(each)
        return self.needs[requirement]

    def _needs(self, requirement: Requirement) -> Needs | None:
        """The needs of one requirement, from the needs already found for its parts."""
        needs_all, parts, test = self.causes[requirement]
        if test:
            subject, mask = test
            if not mask:
                self.clashes[requirement] = subject
                return None
            return {subject: mask}
        needs = self._needs_of_all(requirement, parts) if needs_all else self._needs_of_any(parts)
        row, want = requirement
        if needs is None or len(needs) >= MAX_NEEDS:
            return needs
        if want in (TRUE, FALSE) and self.nodes[row].operation in _READINGS:
            # A fact is a subject too, so that `a and not a` clashes.
            return needs | {row: YES_BIT if want > 0 else NO_BIT}
        return needs

    def _needs_of_all(self, requirement: Requirement, parts: tuple[Requirement, ...]) -> Needs | None:
        """The needs of a conjunction: each subject keeps the values that all parts allow."""
        needs: Needs = {}
        for part in parts:
            if (more := self.needs.get(part, {})) is None:
                return None
            if (subject := narrow(needs, more)) is not None:
                self.clashes[requirement] = subject
                return None
        return needs if len(needs) <= MAX_NEEDS else dict(islice(needs.items(), MAX_NEEDS))

    def _needs_of_any(self, parts: tuple[Requirement, ...]) -> Needs | None:
        """The needs of a disjunction: the subjects that all possible parts restrict, masks united."""
        needs = None
        for part in parts:
            other = self.needs.get(part, {})
            if other is None:
                continue
            if needs is None:
                needs = other
                continue
            needs = {subject: mask | other[subject] for subject, mask in needs.items() if subject in other}
            if not needs:
                break
        return needs

    def can(self, requirement: Requirement, floor: float = ROUNDING) -> bool:
        """Whether sure answers may meet a requirement with a certainty above `floor`.

        False is a proof that none do. True only means that it was not ruled out.
        """
        return self.reach(requirement) > floor and self.needs_of(requirement) is not None


def _rows_read(table_input: TableInput, wiring: Wiring) -> list[int]:
    """The rows of a table's input, without the one for no, which only negates the one for yes."""
    first, *others = table_input.rows
    is_yes_no = len(others) == 1 and wiring.graph.nodes[others[0]][:2] == (op.NOT, (first,))
    return [first] if is_yes_no else table_input.rows


def narrow(needs: Needs, more: Needs) -> int | None:
    """Intersect `needs` with `more` in place. Return a subject that has no value left, or None.

    >>> needs = {7: 0b110}
    >>> narrow(needs, {7: 0b011}), needs
    (None, {7: 2})
    >>> narrow(needs, {7: 0b100})
    7
    """
    for subject, mask in more.items():
        needs[subject] = left = needs.get(subject, mask) & mask
        if not left:
            return subject
    return None
