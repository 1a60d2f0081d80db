"""The answers worth trying out for a question."""

from collections import defaultdict
from collections.abc import Iterable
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
        self._typical: dict[str, list[Answer]] = {}
        self._value = network.wiring.value
        # By a number's row: what it is compared with, and whether it is also computed with.
        self._tests: dict[int, set[tuple[str, float]]] = defaultdict(set)
        self._computed: set[int] = set()
        graph = network.wiring.graph
        signs = {operation: sign for sign, operation in op.COMPARISONS.items()}
        arithmetic = set(op.ARITHMETIC.values())
        for operation, operands, _ in graph.nodes:
            if operation in signs:
                for (row, other), sign in zip(
                    (operands, operands[::-1]), (signs[operation], _mirrored(signs[operation])), strict=True
                ):
                    if graph.nodes[other].operation is None and np.isfinite(graph.blank.get(other, np.nan)):
                        self._tests[row].add((sign, graph.blank[other]))
                    else:
                        self._computed.add(row)
            elif operation in arithmetic:
                self._computed.update(operands)

    def typical(self, variable: Variable) -> list[Answer]:
        """Each choice, a number from each range that the rules tell apart, or some short observations."""
        if variable.key not in self._typical:
            self._typical[variable.key] = (
                [number_answer(number) for number in self._numbers(variable)]
                if variable.kind is Kind.NUMBER
                else _possible(variable, variable.tracker.typical())
                if variable.tracker and variable.tracker.hidden
                else [answer_from(variable, [Pick(choice, None)]) for choice in choices_of(variable)]
            )
        return self._typical[variable.key]

    def instead_of(self, variable: Variable, given: Answer) -> list[Answer]:
        """The sure answers that could replace one, the nearest numbers first; and last, unknown."""
        answers = self.typical(variable).copy()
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
        return [answer for answer in dict.fromkeys([*answers, UNKNOWN]) if answer != given]

    def _numbers(self, variable: Variable) -> list[float]:
        row = self._value[variable.facts[0]]
        tests = sorted(self._tests[row])
        limits = variable.question.limits if variable.question else None
        cuts = sorted({cut for _, cut in tests})
        step = min([1.0, *((right - left) / 2 for left, right in pairwise(cuts))])
        step = step / 10 if any(cut % 1 for cut in cuts) else step
        near = [
            *cuts,
            *(float(f"{cut + side:.12g}") for cut in cuts for side in (-step, step)),
            *(limits or ()),
        ]
        by_outcome: dict[tuple[bool, ...], float] = {}
        for number in _allowed(variable, near):
            by_outcome.setdefault(tuple(bool(op.SIGNS[sign](number, cut)) for sign, cut in tests), number)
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


def _mirrored(sign: str) -> str:
    return sign.translate(str.maketrans("<>", "><"))


def _allowed(variable: Variable, numbers: list[float]) -> list[float]:
    low, high = (variable.question and variable.question.limits) or (-np.inf, np.inf)
    return [number for number in numbers if low <= number <= high and np.isfinite(number)]
