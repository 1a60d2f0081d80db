"""Finds answers that put a table's inputs into a box.

An axis that is a question, and tied to nothing else, takes any of its points as the answer. Others are tied
together by formulas, rules, `when` and `refuse`. For each such group, a *pool* of cases is run once.
"""

import math
from collections.abc import Iterable
from itertools import compress, product
from random import Random

import numpy as np

from expertshell.authoring.checks.table_axes import NO_POINT, Axis, NumberAxis, TextAxis
from expertshell.authoring.checks.table_boxes import Box
from expertshell.authoring.checks.trials import Trials
from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.network import Answers
from expertshell.inference.scales import lowest_bit
from expertshell.inference.steps import Mask
from expertshell.inference.tables.index import rows_in
from expertshell.rulebase.base import Variable
from expertshell.rulebase.dependencies import reachable
from expertshell.syntax.tree import Refusal
from expertshell.values.base import UNKNOWN, Answer
from expertshell.values.quantities import Quantity

MAX_CASES = 20_000  # in a pool that holds every combination of answers
SAMPLED_CASES = 2_000  # in any other
MAX_CELLS = 20_000_000  # cases × rows of the network
_BISECTIONS, _POINTS_AIMED_AT = 24, 64


class _Pool:
    """Cases for some questions, and where each puts the axes that depend on them."""

    def __init__(self, trials: Trials, axes: dict[int, Axis], names: set[str], refusals: list[int]) -> None:
        self._trials, self._logic, self.axes, self._refusals = trials, trials.logic, axes, refusals
        self._questions = [each for key, each in self._logic.base.questions.items() if key in names]
        self._watched = sorted({row for axis in axes.values() for row in axis.watched})
        self.cases: list[Answers] = []
        self._values: Array = np.zeros((len(self._watched), 0))
        self._points = {level: np.zeros(0, np.intp) for level in axes}

        options = [self._options(question) for question in self._questions]
        room = max(24, MAX_CELLS // len(self._logic.nodes))
        is_small = math.prod(map(len, options)) <= min(room, MAX_CASES)
        tested = [*self._watched, *(axis.inputs[0].rows[0] for axis in axes.values()), *refusals]
        behind = reachable(tested, lambda row: self._logic.nodes[row].operands)
        computed = self._computed_with(behind)
        # Whether any other sure answers act as those of some case do.
        self.is_complete = is_small and not computed and all(map(self._has_few_answers, self._questions))
        self.is_complete &= not self._depends_on_more(behind)
        if is_small:
            self._add(product(*options))
        if not self.is_complete:
            self._add(self._sample(options, computed, min(room, SAMPLED_CASES)))
            for _ in range(_BISECTIONS if computed else 0):
                self._add(self._halfway_cases())

    def _options(self, question: Variable) -> list[Answer]:
        answers = self._trials.answers(question)
        for axis in self.axes.values():
            if axis.variable is question and isinstance(axis, NumberAxis):
                answers += [
                    axis.answer(at) for at in range(axis.count) if axis.quantity.allows(axis.numbers[at])
                ]
            elif axis.variable is question and isinstance(axis, TextAxis):
                answers += map(axis.answer, range(axis.count))
        if question.key in self._logic.asked_if_known and not (
            question.question and question.question.required
        ):
            answers.append(UNKNOWN)
        return list(dict.fromkeys(answers))

    def _has_few_answers(self, question: Variable) -> bool:
        return isinstance(question.type, Quantity) or question.type.has_few_answers

    def _computed_with(self, rows: list[int]) -> set[str]:
        """The numbers that these rows use in some way other than a comparison with a constant."""
        operands, value = self._logic.computed_with(rows), self._logic.network.wiring.value
        numbers = (each for each in self._questions if isinstance(each.type, Quantity))
        return {each.key for each in numbers if value[each.facts[0]] in operands}

    def _depends_on_more(self, rows: list[int]) -> bool:
        """Whether the day, or how sure an answer is, may lead to points that sure answers do not."""
        nodes = self._logic.nodes
        return self._logic.network.wiring.today in rows or any(
            nodes[row].operation is op.AS_NUMBER for row in rows
        )

    def _sample(self, options: list[list[Answer]], computed: set[str], count: int) -> list[list[Answer]]:
        """Random answers. A number that is computed with is often any number, and not one of its options."""
        random = Random(0)

        def pick(question: Variable, answers: list[Answer]) -> Answer:
            quantity = question.type
            if question.key in computed and isinstance(quantity, Quantity) and random.random() < 0.5:
                centre = next(iter(random.choice(answers).values), 0.0)
                reach = 10 ** random.randint(0, 6)
                number = random.uniform(max(quantity.low, centre - reach), min(quantity.high, centre + reach))
                answers = quantity.answers([round(number, 1)]) or answers
            return random.choice(answers)

        return [list(map(pick, self._questions, options)) for _ in range(count)]

    def _halfway_cases(self) -> list[list[Answer]]:
        """For points that no case has hit, cases halfway between the nearest on either side."""
        cases = []
        for level, axis in self.axes.items():
            if not isinstance(axis, NumberAxis):
                continue
            numbers = self._values[self._watched.index(axis.row)]
            for point in np.setdiff1d(np.arange(axis.count), self._points[level])[:_POINTS_AIMED_AT]:
                below = np.where(numbers < axis.numbers[point], numbers, -np.inf)
                above = np.where(numbers > axis.numbers[point], numbers, np.inf)
                if np.isfinite(below).any() and np.isfinite(above).any():
                    one, other = self.cases[below.argmax()], self.cases[above.argmin()]
                    cases.append([_halfway(each, one[each.key], other[each.key]) for each in self._questions])
        return cases

    def _add(self, rows: Iterable[Iterable[Answer]]) -> None:
        keys = [each.key for each in self._questions]
        cases: list[Answers] = [dict(zip(keys, row, strict=True)) for row in rows]
        if not cases:
            return
        values = self._trials.run(cases)
        accepted = np.asarray(~(values[self._refusals] > 0).any(axis=0))
        self.cases += compress(cases, accepted)
        self._values = np.hstack([self._values, values[self._watched][:, accepted]])
        for level, axis in self.axes.items():
            self._points[level] = np.concatenate([self._points[level], axis.points_in(values)[accepted]])

    def inside(self, box: Box, if_unknown: bool) -> Mask:
        """Which cases lie in a box. `if_unknown` says whether an input that is unknown counts as inside."""
        found = np.ones(len(self.cases), bool)
        for level, axis in self.axes.items():
            if box[level] != axis.everywhere:
                wanted = np.zeros(axis.count + 1, bool)
                wanted[rows_in(box[level])] = True
                wanted[NO_POINT] = if_unknown or box[level] & axis.valued == axis.valued
                found &= wanted[self._points[level]]
        return found


def _halfway(question: Variable, one: Answer, other: Answer) -> Answer:
    if isinstance(question.type, Quantity) and one.values and other.values and one != other:
        middle = question.type.between(*sorted([one.values[0], other.values[0]]))
        return one if middle is None else question.type.answer(middle)
    return one


class Examples:
    def __init__(self, trials: Trials, axes: list[Axis]) -> None:
        self._axes, self._base = axes, trials.logic.base
        self._free: list[int] = []
        self._pools: list[_Pool] = []
        dependencies = self._base.dependencies
        refusals = [reads for each, reads in dependencies.by_statement() if isinstance(each, Refusal)]
        # Each group has the names behind it, the levels of its axes, and the rows of its refusals.
        parts: list[tuple[set[str], list[int], list[int]]] = [
            (dependencies.behind(axis.names), [level], []) for level, axis in enumerate(axes)
        ]
        for reads, row in zip(refusals, trials.network.wiring.refusals, strict=True):
            parts.append((dependencies.behind(read.name.key for read in reads), [], [row]))
        for names, levels, rows in _joined(parts):
            if len(levels) == 1 and not rows and axes[levels[0]].question:
                self._free += levels
            elif levels:
                self._pools.append(_Pool(trials, {level: axes[level] for level in levels}, names, rows))
        self.cost = sum(20 + len(pool.cases) * len(pool.axes) // 100 for pool in self._pools)

    def is_ruled_out(self, box: Box) -> bool:
        """True is a proof that no sure answers lead into the box."""
        return not all(box) or any(
            pool.is_complete and not pool.inside(box, if_unknown=True).any() for pool in self._pools
        )

    def is_undecided(self, box: Box) -> bool:
        """Whether answers may lead into a box, although those that were tried do not."""
        return not any(
            pool.is_complete and not pool.inside(box, if_unknown=False).any() for pool in self._pools
        )

    def answers_in(self, box: Box, last: bool = False) -> Answers | None:
        """Answers that lead to the first point of a box, or its `last`; None if none are known."""
        answers: dict[str, Answer] = {}
        for pool in self._pools:
            found = np.flatnonzero(pool.inside(box, if_unknown=False))
            if not len(found):
                return None
            answers |= pool.cases[found[-1 if last else 0]]
        for level in self._free:
            axis = self._axes[level]
            assert axis.question
            answers[axis.question.key] = axis.answer(
                box[level].bit_length() - 1 if last else lowest_bit(box[level])
            )
        return answers


def _joined(
    parts: list[tuple[set[str], list[int], list[int]]],
) -> list[tuple[set[str], list[int], list[int]]]:
    """Parts that have a name in common become one."""
    groups: list[tuple[set[str], list[int], list[int]]] = []
    for names, levels, rows in parts:
        apart = [each for each in groups if names.isdisjoint(each[0])]
        tied = [each for each in groups if not names.isdisjoint(each[0])]
        joined = (
            names.union(*(each[0] for each in tied)),
            [level for each in tied for level in each[1]] + levels,
            [row for each in tied for row in each[2]] + rows,
        )
        groups = [*apart, joined]
    return groups
