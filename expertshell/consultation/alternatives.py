"""The answers worth trying out for a question."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import combinations, pairwise

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.inference import operations as op
from expertshell.inference.network import Network
from expertshell.language.answers import (
    UNKNOWN,
    Answer,
    Pick,
    answer_from,
    choices_of,
    number_answer,
    parse_answer,
)
from expertshell.language.rulebase import Variable
from expertshell.language.syntax import Kind

# An `any of` question with more choices has too many sets of them to try each.
MAX_CHOICES_IN_SETS = 5


class Alternatives:
    def __init__(self, network: Network) -> None:
        self._known: dict[str, Sequence[Answer | str]] = {}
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

    def _options(self, variable: Variable) -> Sequence[Answer | str]:
        """A choice stays a key until it is wanted, since its answer has a value for every other choice."""
        if variable.key not in self._known:
            self._known[variable.key] = (
                [number_answer(number) for number in self._numbers(variable)]
                if variable.kind is Kind.NUMBER
                else _possible(variable, variable.tracker.typical())
                if variable.tracker and variable.tracker.hidden
                else list(choices_of(variable))
            )
        return self._known[variable.key]

    def count(self, variable: Variable) -> int:
        return len(self._options(variable))

    def typical(self, variable: Variable, part: slice = slice(None)) -> list[Answer]:
        """Each choice, a number from each range that the rules tell apart, or some short observations."""
        return [
            answer_from(variable, [Pick(each, None)]) if isinstance(each, str) else each
            for each in self._options(variable)[part]
        ]

    def instead_of(self, variable: Variable, given: Answer) -> list[Answer]:
        """The sure answers that could replace one, the nearest numbers first; and last, unknown."""
        answers = self.typical(variable)
        if variable.kind is Kind.ANY_OF:
            picked = {
                choice for choice, value in zip(variable.choices, given.values, strict=False) if value > 0
            }
            sets = [picked ^ {choice} for choice in variable.choices]
            if len(variable.choices) <= MAX_CHOICES_IN_SETS:
                sizes = range(2, len(variable.choices) + 1)
                sets += [set(some) for size in sizes for some in combinations(variable.choices, size)]
            answers[:0] = [
                answer_from(variable, [Pick(choice, None) for choice in some]) for some in sets if some
            ]
        elif variable.kind is Kind.NUMBER and given.values:
            (number,) = given.values
            if self._value[variable.facts[0]] in self._computed:
                scaled = [
                    float(f"{number * factor:.3g}") for factor in (0.1, 0.5, 0.75, 0.9, 1.1, 1.25, 1.5, 2, 10)
                ]
                answers += map(number_answer, _allowed(variable, scaled))
            answers.sort(key=lambda answer: abs(answer.values[0] - number))
        elif variable.tracker and variable.tracker.hidden and given.values:
            answers[:0] = _possible(variable, variable.tracker.nearby(given.text))
        return [
            each
            for each in {(each.text, each.unknown): each for each in [*answers, UNKNOWN]}.values()
            if each != given
        ]

    def _numbers(self, variable: Variable) -> list[float]:
        row = self._value[variable.facts[0]]
        tests = self._tests[row]
        limits = variable.question.limits if variable.question else None
        cuts = sorted({cut for _, cut in tests})
        step = min([1.0, *((right - left) / 2 for left, right in pairwise(cuts))])
        step = step / 10 if any(cut % 1 for cut in cuts) else step
        near = [
            *cuts,
            *(float(f"{cut + side:.12g}") for cut in cuts for side in (-step, step)),
            *(limits or ()),
        ]
        # Two numbers pass the same tests if no cut lies between them, and neither is tested for.
        reached, passed, met = (
            sorted(cut for sign, cut in tests if sign in signs)
            for signs in (("<", ">="), ("<=", ">"), ("=", "!="))
        )
        by_outcome: dict[tuple[int, int, float | None], float] = {}
        for number in _allowed(variable, near):
            own = number if bisect_left(met, number) < bisect_right(met, number) else None
            by_outcome.setdefault((bisect_right(reached, number), bisect_left(passed, number), own), number)
        numbers = set(by_outcome.values())
        if row in self._computed or not tests:
            numbers |= (
                {float(f"{each:.3g}") for each in np.linspace(*limits, 5)}
                if limits
                else {0.0, 1.0, 10.0, 100.0}
            )
        return sorted(_allowed(variable, list(numbers)))


def _possible(variable: Variable, texts: Iterable[str]) -> list[Answer]:
    answers = []
    for text in dict.fromkeys(texts):
        with suppress(ExpertShellError):
            answers.append(parse_answer(variable, text))
    return answers or [UNKNOWN]


def _allowed(variable: Variable, numbers: list[float]) -> list[float]:
    low, high = (variable.question and variable.question.limits) or (-np.inf, np.inf)
    return [number for number in numbers if low <= number <= high and math.isfinite(number)]
