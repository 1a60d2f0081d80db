"""The answers worth trying out for a question."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from expertshell.consultation.explain.turning_points import turning_points
from expertshell.inference import operations as op
from expertshell.inference.network import Answers, Network
from expertshell.inference.tables.inputs import NumberInput
from expertshell.rulebase.base import Variable
from expertshell.syntax.tree import mirrored
from expertshell.values.base import UNKNOWN, Answer
from expertshell.values.quantities import Quantity
from expertshell.values.texts import Text

# Where one operand of these passes the other, a result may turn back, as `abs(x - 40)` does.
_TURNING = {*op.SIGN_OF, *(op.ARITHMETIC[each] for each in ("-", "min", "max"))}


class Alternatives:
    """Picks a few answers for each question that together cover the cases the rules tell apart.

    If the rules test only `age < 18`, one age below 18 and one from 18 up are enough.
    """

    def __init__(self, network: Network) -> None:
        self._known: dict[str, Sequence[Answer]] = {}
        self._network = network
        self._value = network.wiring.value
        # By a number's row: what it is compared with, and whether it is also computed with.
        self._tests: dict[int, set[tuple[str, float]]] = defaultdict(set)
        self._computed: set[int] = set()
        graph = network.wiring.graph
        gates = set()
        for lookup in network.wiring.expressions.lookups.by_output.values():
            for table_input, gate in zip(lookup.inputs, lookup.gates, strict=True):
                if isinstance(table_input, NumberInput):
                    self._tests[table_input.rows[0]] |= table_input.comparisons()
                    gates.add(gate)
        for node, (operation, operands, _) in enumerate(graph.nodes):
            if operation in op.SIGN_OF:
                written, (left, right) = op.SIGN_OF[operation], operands
                for sign, row, other in ((written, left, right), (mirrored(written), right, left)):
                    if graph.nodes[other].operation is None and math.isfinite(graph.blank.get(other, np.nan)):
                        self._tests[row].add((sign, graph.blank[other]))
                    else:
                        self._computed.add(row)
            elif operation not in (op.PRESENT, op.HAS_RANGE) and node not in gates:
                self._computed.update(operands)

    def _options(self, variable: Variable) -> Sequence[Answer]:
        if variable.key not in self._known:
            value_type = variable.type
            is_quantity = isinstance(value_type, Quantity)
            self._known[variable.key] = self._around_cuts(variable) if is_quantity else value_type.samples()
        return self._known[variable.key]

    def count(self, variable: Variable) -> int:
        """How many typical answers a question has."""
        return len(self._options(variable))

    def typical(self, variable: Variable, part: slice = slice(None)) -> list[Answer]:
        """Each choice, a number from each range that the rules tell apart, or some short observations."""
        return list(self._options(variable)[part])

    def is_computed_with(self, variable: Variable) -> bool:
        """Whether a number is used in any way other than a comparison with a constant."""
        return isinstance(variable.type, Quantity) and self._value[variable.facts[0]] in self._computed

    def are_all_tried(self, variable: Variable) -> bool:
        """Whether any other sure answer acts as one of those that `instead_of` gives."""
        if isinstance(variable.type, Quantity):
            return not self.is_computed_with(variable)
        return variable.type.has_few_answers

    def solved(self, variable: Variable, answers: Answers, rows: Collection[int]) -> dict[Answer, str]:
        """Answers at and beside each point where one of these rows turns, with words such as `over 4800`."""
        quantity, nodes = variable.type, self._network.wiring.graph.nodes
        if isinstance(quantity, Text):
            # Another text's answer, for `matches`.
            others = (
                each
                for key, each in answers.items()
                if isinstance(self._network.base.variables[key].type, Text)
            )
            return {quantity.answer(quantity.spoken(each)): "" for each in others if not each.unknown}
        if not isinstance(quantity, Quantity) or not self.is_computed_with(variable):
            return {}
        comparisons = [row for row in rows if nodes[row].operation in _TURNING]
        if not comparisons:
            return {}
        typical = [each.values[0] for each in self._options(variable)]
        points = turning_points(self._network, answers, variable.key, comparisons, typical)
        found = dict.fromkeys(quantity.answers(points), "")
        for before, point, after in zip([-math.inf, *points], points, [*points[1:], math.inf], strict=False):
            for words, limit in (("under", before), ("over", after)):
                for answer in quantity.answers(quantity.beside(point, limit)):
                    found.setdefault(
                        answer, f"{words} {quantity.written(point)}" if quantity.decimals != 0 else ""
                    )
        return found

    def instead_of(self, variable: Variable, given: Answer, more: Sequence[Answer] = ()) -> list[Answer]:
        """The sure answers that could replace one, the nearest numbers first; and last, unknown."""
        answers = [*self.typical(variable), *more]
        if not isinstance(variable.type, Quantity):
            answers[:0] = variable.type.near(given)
        elif given.values:
            if self.is_computed_with(variable):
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
        beside = [
            value
            for before, cut, after in zip([-math.inf, *cuts], cuts, [*cuts[1:], math.inf], strict=False)
            for limit in (before, after)
            for value in quantity.beside(cut, limit)
        ]
        near = [*cuts, *beside, quantity.low, quantity.high]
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
        return [quantity.answer(number) for number in sorted(set(numbers))]
