"""The answers worth trying out for a question."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np

from expertshell.inference import operations as op
from expertshell.inference.network import Network
from expertshell.language.rulebase import Variable
from expertshell.values.base import UNKNOWN, Answer
from expertshell.values.quantities import Quantity


class Alternatives:
    def __init__(self, network: Network) -> None:
        self._known: dict[str, Sequence[Answer]] = {}
        self._value = network.wiring.value
        # By a number's row: what it is compared with, and whether it is also computed with.
        self._tests: dict[int, set[tuple[str, float]]] = defaultdict(set)
        self._computed: set[int] = set()
        graph = network.wiring.graph
        arithmetic = set(op.ARITHMETIC.values())
        for operation, operands, _ in graph.nodes:
            if operation in op.SIGN_OF:
                written, (left, right) = op.SIGN_OF[operation], operands
                for sign, row, other in ((written, left, right), (op.mirrored(written), right, left)):
                    if graph.nodes[other].operation is None and math.isfinite(graph.blank.get(other, np.nan)):
                        self._tests[row].add((sign, graph.blank[other]))
                    else:
                        self._computed.add(row)
            elif operation in arithmetic:
                self._computed.update(operands)

    def _options(self, variable: Variable) -> Sequence[Answer]:
        if variable.key not in self._known:
            value_type = variable.type
            is_quantity = isinstance(value_type, Quantity)
            self._known[variable.key] = self._around_cuts(variable) if is_quantity else value_type.samples()
        return self._known[variable.key]

    def count(self, variable: Variable) -> int:
        return len(self._options(variable))

    def typical(self, variable: Variable, part: slice = slice(None)) -> list[Answer]:
        """Each choice, a number from each range that the rules tell apart, or some short observations."""
        return list(self._options(variable)[part])

    def instead_of(self, variable: Variable, given: Answer) -> list[Answer]:
        """The sure answers that could replace one, the nearest numbers first; and last, unknown."""
        answers = self.typical(variable)
        if not isinstance(variable.type, Quantity):
            answers[:0] = variable.type.near(given)
        elif given.values:
            if self._value[variable.facts[0]] in self._computed:
                answers += variable.type.near(given)
            answers.sort(key=lambda answer: abs(answer.values[0] - given.values[0]))
        if not (variable.question and variable.question.required):
            answers.append(UNKNOWN)
        return [each for each in dict.fromkeys(answers) if each != given]

    def _around_cuts(self, variable: Variable) -> list[Answer]:
        """An answer from each range that comparisons tell apart, and samples if it is also computed with."""
        quantity, row = variable.type, self._value[variable.facts[0]]
        assert isinstance(quantity, Quantity)
        tests = self._tests[row]
        cuts = sorted({cut for _, cut in tests})
        step = min([1.0, *((right - left) / 2 for left, right in pairwise(cuts))])
        step = step / 10 if any(cut % 1 for cut in cuts) else step
        if quantity.decimals is not None:
            step = max(step, 10.0**-quantity.decimals)
        beside = (
            float(Decimal(repr(cut)) + Decimal(f"{side:.3g}")) for cut in cuts for side in (-step, step)
        )
        near = map(quantity.rounded, [*cuts, *beside, *filter(math.isfinite, (quantity.low, quantity.high))])
        # Two numbers pass the same tests if no cut lies between them, and neither is tested for.
        reached, passed, met = (
            sorted(cut for sign, cut in tests if sign in signs)
            for signs in (("<", ">="), ("<=", ">"), ("=", "!="))
        )
        by_outcome: dict[tuple[int, int, float | None], float] = {}
        for number in filter(quantity.allows, near):
            own = number if bisect_left(met, number) < bisect_right(met, number) else None
            by_outcome.setdefault((bisect_right(reached, number), bisect_left(passed, number), own), number)
        numbers = list(by_outcome.values())
        if row in self._computed or not tests:
            numbers += [sample.values[0] for sample in quantity.samples()]
        return quantity.answers(numbers)
