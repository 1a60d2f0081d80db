"""What sure answers it takes to make each row of a network true or false.

The evaluator's bounds treat each test on its own, so they miss `age < 5 and age > 9`. Here each row gets its
*needs*: for some questions, the answers without which it cannot hold. Needs may be too few, never too many.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from expertshell.inference import operations as op
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.network import Network
from expertshell.inference.possibilities import Possibilities
from expertshell.inference.scales import NO_BIT, UNKNOWN_BIT, YES_BIT, Scale
from expertshell.rulebase.base import Variable
from expertshell.syntax.tree import mirrored
from expertshell.values.choices import Menu
from expertshell.values.numbers import Number
from expertshell.values.quantities import Quantity

# What is wanted of a row. Negating a row negates what is wanted of it.
TRUE, FALSE, NOT_TRUE = 1, -1, -2
Aim: TypeAlias = tuple[int, int]
# By subject, a mask of its possible values. A subject is the row of a number, a fact or a first choice.
Needs: TypeAlias = dict[int, int]

# More would make a deep chain take quadratic time.
MAX_NEEDS = 24

_READINGS = (op.READ, op.SHIFT)
_SAME_SIGN = (op.SHIFT, op.UNSHIFT, op.CERTAINTY, op.PROBABILITY, op.TOTAL)


class Cause(NamedTuple):
    """An aim takes every one of its parts, or else any one; or it is a test of one subject."""

    every: bool
    parts: tuple[Aim, ...] = ()
    test: tuple[int, int] | None = None


_FREE, _NEVER = Cause(True), Cause(False)


class Logic:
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
        self._add_questions()
        self._add_comparisons()

        self.causes: dict[Aim, Cause] = {}
        self.needs: dict[Aim, Needs | None] = {}  # None if it cannot be met; parts come before their wholes
        self.clashes: dict[Aim, int] = {}  # the subject that rules an aim out, where one does

    def _add_questions(self) -> None:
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
        compared: dict[int, list[tuple[int, str, float]]] = defaultdict(list)
        for row, (operation, operands, _) in enumerate(self.nodes):
            if operation in op.SIGN_OF:
                sign, (left, right) = op.SIGN_OF[operation], operands
                if self._is_constant(left):
                    sign, left, right = mirrored(sign), right, left
                if self._is_constant(right) and not self._is_constant(left):
                    compared[left].append((row, sign, self.low[right]))
        for subject, tests in compared.items():
            self.scales[subject] = scale = self._scale(subject, [cut for _, _, cut in tests])
            self.known[subject] = scale.known
            self._tests.update((row, (subject, scale.where(sign, cut))) for row, sign, cut in tests)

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
        if self.nodes[row].operation is op.AS_NUMBER:
            return Scale(cuts, Number("", self.nodes[row].parameters[0], 1.0))
        variable = self.questions.get(row)
        if variable and isinstance(variable.type, Quantity):
            return Scale(cuts, variable.type, is_bounded=not variable.source.is_derived)
        return Scale(cuts, Number(), is_bounded=False)

    def reach(self, aim: Aim) -> float:
        """How far a row can go in the wanted direction."""
        row, want = aim
        return self.high[row] if want > 0 else -self.low[row]

    def cause(self, aim: Aim) -> Cause:
        if aim not in self.causes:
            self.causes[aim] = self._cause(*aim)
        return self.causes[aim]

    def _cause(self, row: int, want: int) -> Cause:
        strict, sign = want in (TRUE, FALSE), TRUE if want > 0 else FALSE
        if row in self._tests:
            subject, mask = self._tests[row]
            if subject not in self.known:
                return _FREE
            mask = mask if want > 0 else self.known[subject] & ~mask
            return Cause(True, (), (subject, mask if strict else mask | UNKNOWN_BIT))
        operation, operands, parameters = self.nodes[row]
        if operation is None:
            return _FREE if self.reach((row, want)) > (0 if strict else -1) else _NEVER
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
                return Cause(False, ((otherwise, want),)) if strict else _FREE
            if strict and self.nodes[then].operation is None and self.low[then] == self.high[then] == 0:
                return Cause(True, ((test, FALSE), (otherwise, want)))
            # An answer that its `when` bars is as good as none, so such answers can be left out of account.
            barred = otherwise in self._tests
            return Cause(False, ((otherwise, want),) if barred else ((otherwise, want), (then, want)))
        if strict and operation is op.CERTAINTY_WEIGHT:
            return Cause(False, ((operands[0], TRUE),)) if parameters[0] * sign > 0 else _NEVER
        if strict and operation is op.ODDS_WEIGHT:
            ls_for, ls_against, ln_for, ln_against, turn = parameters
            pulls = ((TRUE, ls_for - ls_against), (FALSE, ln_for - ln_against))
            return Cause(
                False, tuple([(operands[0], side) for side, pull in pulls if pull * turn * sign > 0])
            )
        return _FREE

    def walk(self, aim: Aim, done: Container[Aim]) -> Iterator[Aim]:
        """The aims behind one, parts first, but for those that are `done`. A loop is cut where it closes."""
        opened, work = set(), [(aim, False)]
        while work:
            aim, finished = work.pop()
            if finished:
                yield aim
            elif aim not in done and aim not in opened:
                opened.add(aim)
                work.append((aim, True))
                work += [(part, False) for part in self.cause(aim).parts if part not in done]

    def needs_of(self, aim: Aim) -> Needs | None:
        if aim not in self.needs:
            for each in self.walk(aim, self.needs):
                self.needs[each] = self._needs(each)
        return self.needs[aim]

    def _needs(self, aim: Aim) -> Needs | None:
        every, parts, test = self.causes[aim]
        if test:
            if not test[1]:
                self.clashes[aim] = test[0]
            return {test[0]: test[1]} if test[1] else None
        needs = self._of_all(aim, parts) if every else self._of_any(parts)
        row, want = aim
        if needs is not None and want in (TRUE, FALSE) and self.nodes[row].operation in _READINGS:
            return needs | {row: YES_BIT if want > 0 else NO_BIT} if len(needs) < MAX_NEEDS else needs
        return needs

    def _of_all(self, aim: Aim, parts: tuple[Aim, ...]) -> Needs | None:
        needs: Needs = {}
        for part in parts:
            if (more := self.needs.get(part, {})) is None:
                return None
            if (subject := narrow(needs, more)) is not None:
                self.clashes[aim] = subject
                return None
        return needs if len(needs) <= MAX_NEEDS else dict(islice(needs.items(), MAX_NEEDS))

    def _of_any(self, parts: tuple[Aim, ...]) -> Needs | None:
        needs = None
        for part in parts:
            if (other := self.needs.get(part, {})) is not None:
                if needs is None:
                    needs = other
                elif not (needs := {key: mask | other[key] for key, mask in needs.items() if key in other}):
                    break
        return needs

    def can(self, aim: Aim, floor: float = ROUNDING) -> bool:
        """False only if no sure answers take this certainty past the floor."""
        return self.reach(aim) > floor and self.needs_of(aim) is not None


def narrow(needs: Needs, more: Needs) -> int | None:
    """Add further needs in place. Returns the subject that is left without a value, if one is."""
    for subject, mask in more.items():
        needs[subject] = left = needs.get(subject, mask) & mask
        if not left:
            return subject
    return None
