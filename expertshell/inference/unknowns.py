"""Wires what rules settle although some answers are unknown: ranges, open points and shared conclusions."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from expertshell.inference import operations as op
from expertshell.inference.effects import Effect
from expertshell.inference.possibilities import MAX_DEPTH, Possibilities
from expertshell.rulebase.base import Variable
from expertshell.rulebase.dependencies import reachable

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring


class Unknowns:
    """What is still possible depends on all rules, so its rows are defined last, by `finish`."""

    def __init__(self, wiring: "Wiring") -> None:
        self._wiring, self._graph, self._expressions = wiring, wiring.graph, wiring.expressions
        self._true, self._false = self._graph.constant(1.0), self._graph.constant(-1.0)
        self._any_number = self._graph.unknown_within(-math.inf, math.inf)
        self._no_number = self._graph.unknown_within(math.inf, -math.inf)  # adds nothing to a union
        self._undefined: list[tuple[int, Callable[[], int]]] = []
        self._may_be: dict[tuple[int, bool], int] = {}

    def _later(self, make: Callable[[], int]) -> int:
        self._undefined.append((self._graph.new(), make))
        return self._undefined[-1][0]

    def finish(self) -> None:
        for effect in self._wiring.effects:
            if effect.is_shared:
                self._undefined.append((effect.clauses[0].row, partial(self._must_hold, effect)))
        # Each is made before any is defined, so that none depends on the order of the rules.
        for row, source in [(row, make()) for row, make in self._undefined]:
            self._graph.define(row, op.COPY, source)

    @cached_property
    def _looped(self) -> set[int]:
        return {row for loop in self._graph.loops() for row in loop}

    @cached_property
    def _possibilities(self) -> Possibilities:
        return Possibilities(self._wiring, self._looped, self._wiring.always_ranged)

    def _is_false(self, row: int) -> int:
        return self._expressions.above(self._graph.add(op.NOT, row))

    def answer(self, variable: Variable, row: int) -> int:
        """A question's number, which may be any number while it is unknown and can be asked."""
        assert variable.question
        graph, fallback = self._graph, self._any_number
        if variable.question.guard:
            guard = self._wiring.guards[variable.key]
            has_value = self._expressions.above(guard)
            if variable.question.otherwise:
                either_way = [(guard, None), (graph.add(op.NOT, guard), None)]
                has_value = self._later(lambda: self._is_false(self._possibilities.failure(either_way)))
            fallback = graph.add(op.SELECT, has_value, fallback, graph.missing)
        return graph.new(op.OR_ELSE, row, fallback)

    def assigned(self, effects: list[Effect], agreed: int, least: int) -> int:
        """The number that rules agree on; or else the range of those that they may still give."""
        graph = self._graph
        claims = [(effect.clauses[0].row, self._formula(effect)) for effect in effects]
        candidates = [
            graph.add(op.SELECT, self._is_false(row), self._no_number, formula) for row, formula in claims
        ]
        spread = self._expressions.balanced(op.UNION, candidates)
        is_sure = self._later(lambda: self._is_false(self._possibilities.failure(claims)))
        spread = graph.add(op.SELECT, is_sure, spread, graph.missing)
        if len({effect.origin.span for effect in effects}) > 1:
            # An answer such as `rod 0.6, coccus 0.3` can fire rules that seem to exclude each other.
            conflict = graph.add(
                op.MINIMUM, graph.add(op.PRESENT, least), graph.add(op.NOT, graph.add(op.PRESENT, agreed))
            )
            spread = graph.add(op.SELECT, conflict, graph.missing, spread)
        return graph.new(op.OR_ELSE, agreed, spread)

    def _formula(self, effect: Effect) -> int:
        return self._graph.nodes[effect.row].operands[1]

    def points(self, effects: list[Effect]) -> int:
        """The sum of the points that are given. Those that an answer may still give make it a range."""
        graph, zero, terms = self._graph, self._expressions.zero, []
        for effect in effects:
            condition, points = effect.clauses[0].row, self._formula(effect)
            is_open = self._later(partial(self._may_become, condition, True, 0))
            otherwise = graph.add(op.SELECT, is_open, graph.add(op.UNION, zero, points), zero)
            terms.append(graph.add(op.SELECT, self._expressions.above(condition), points, otherwise))
        return graph.new(op.SAME, self._expressions.balanced(op.ARITHMETIC["+"], terms or [zero]))

    def _may_become(self, row: int, is_true: bool, depth: int) -> int:
        """Positive if a row is true (or false), or hangs on a question that applies and has no answer."""
        if (row, is_true) not in self._may_be:
            graph, (operation, operands, _) = self._graph, self._graph.nodes[row]
            if self._wiring.is_plain_logic(row) and row not in self._looped and depth < MAX_DEPTH:
                parts = [
                    self._may_become(each, is_true != (operation is op.NOT), depth + 1) for each in operands
                ]
                found = graph.add(op.MINIMUM if (operation is op.MINIMUM) == is_true else op.MAXIMUM, *parts)
            else:
                wanted = row if is_true else graph.add(op.NOT, row)
                is_open = graph.add(
                    op.MINIMUM, graph.add(op.NOT, self._is_false(wanted)), self._awaits_answer(row)
                )
                found = graph.add(op.MAXIMUM, self._expressions.above(wanted), is_open)
            self._may_be[row, is_true] = found
        return self._may_be[row, is_true]

    def _awaits_answer(self, start: int) -> int:
        """Positive while some question behind a row applies and has no answer."""
        graph, wiring = self._graph, self._wiring

        def operands(row: int) -> tuple[int, ...]:
            question = self._question_at.get(row)
            return () if question and not question.source.is_derived else graph.nodes[row].operands

        behind = (self._question_at.get(row) for row in reachable([start], operands))
        questions = {question.key: question for question in behind if question}
        waiting = [self._false]
        for key, question in questions.items():
            closed = [self._expressions.known(question, [wiring.value[slot] for slot in question.slots], 0.0)]
            closed += [wiring.inapplicable[key]] if key in wiring.inapplicable else []
            waiting.append(graph.add(op.NOT, graph.add(op.MAXIMUM, *closed)))
        return graph.add(op.MAXIMUM, *waiting)

    @cached_property
    def _question_at(self) -> dict[int, Variable]:
        wiring = self._wiring
        return {wiring.value[slot]: each for each in wiring.base.questions.values() for slot in each.slots}

    def _must_hold(self, effect: Effect) -> int:
        """How certain it is that one of several branches holds, while none of them does yet; else false."""
        graph, branches = self._graph, [part.row for part in effect.clauses[0].parts]
        if not self._looped.isdisjoint(branches):
            return self._false
        must = graph.add(op.NOT, self._possibilities.failure([(row, None) for row in branches]))
        none_yet = graph.add(op.NOT, self._expressions.above(graph.add(op.MAXIMUM, *branches)))
        return graph.add(op.MINIMUM, must, self._expressions.above(must), none_yet)
