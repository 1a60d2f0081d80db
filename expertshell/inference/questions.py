"""Wires a question: its answer counts first, then what rules conclude, then its default.

A question with a `when` may not apply. Then neither its answer nor its default counts, but its `else` does.
"""

from typing import TYPE_CHECKING, NamedTuple

from expertshell.errors import ExpertShellError
from expertshell.inference import operations as op
from expertshell.inference.calculi import ROUNDING
from expertshell.rulebase.base import Variable
from expertshell.syntax.tree import Word
from expertshell.values.base import UNKNOWN
from expertshell.values.quantities import Quantity

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring


class BeliefRows(NamedTuple):
    """A row for each slot of a name. `early` leaves out the rules that read the fact that they conclude."""

    final: list[int]
    early: list[int]


class QuestionWiring:
    def __init__(self, wiring: "Wiring") -> None:
        self._wiring, self._graph, self._expressions = wiring, wiring.graph, wiring.expressions

    def set_inputs(self, variable: Variable, rows: list[int]) -> None:
        """Make these the rows into which the answer is written."""
        self._wiring.inputs[variable.key] = tuple(rows)
        if variable.type.is_scalar:
            self._graph.blank.update(zip(rows, variable.type.blank, strict=True))

    def beliefs(self, variable: Variable, concluded: BeliefRows | None) -> BeliefRows:
        """The rows of a question's beliefs, given those of what rules conclude about it, if any do."""
        self.set_inputs(variable, [self._graph.new() for _ in variable.slots])
        self._wire_askable(variable, concluded.early if concluded else None)
        final = early = self._answered(variable, concluded.final if concluded else None)
        if concluded and concluded.early is not concluded.final:
            early = self._answered(variable, concluded.early)
        return BeliefRows(final, early)

    def _wire_askable(self, variable: Variable, concluded: list[int] | None) -> None:
        """A question can be asked once its `when` holds, and unless rules have concluded it."""
        assert variable.question
        conditions = []
        if variable.question.guard:
            conditions.append(self._wire_guard(variable))
        if concluded:
            conditions.append(self._graph.add(op.NOT, self._is_concluded(variable, concluded)))
        if conditions:
            self._wiring.askable[variable.key] = self._graph.add(op.MINIMUM, *conditions)

    def _wire_guard(self, variable: Variable) -> int:
        """Define when a question does not apply. The row returned is positive once its `when` holds."""
        assert variable.question and variable.question.guard
        wiring, graph, expressions = self._wiring, self._graph, self._expressions
        guard = wiring.guards[variable.key] = expressions.condition(variable.question.guard).row
        holds = expressions.above(guard)
        reasons = [expressions.above(graph.add(op.NOT, guard), ROUNDING)]
        # Nor does it apply while its `when` is unknown because it reads a question that does not apply.
        reads = wiring.base.dependencies.declared_reads.get(variable.key, [])
        for key in dict.fromkeys(read.name.key for read in reads):
            if key in wiring.inapplicable:
                reasons.append(graph.add(op.MINIMUM, wiring.inapplicable[key], graph.add(op.NOT, holds)))
        graph.define(wiring.inapplicable[variable.key], op.MAXIMUM, *reasons)
        return holds

    def _is_concluded(self, variable: Variable, concluded: list[int]) -> int:
        rows = []
        for slot, row in zip(variable.slots, concluded, strict=True):
            operation, operands, parameters = self._wiring.reading(slot, row)
            rows.append(self._graph.add(operation or op.SAME, *operands, parameters=parameters))
        return self._expressions.known(variable, rows, self._expressions.level)

    def _answered(self, variable: Variable, concluded: list[int] | None) -> list[int]:
        assert variable.question
        graph = self._graph
        stated = self._if_it_applies(variable, list(self._wiring.inputs[variable.key]))
        fallback = self._fallback(variable, concluded)
        beliefs = self._as_beliefs(variable, stated)
        if fallback is not None:
            beliefs = self._choose(self._expressions.known(variable, stated, 0.0), beliefs, fallback)
        if otherwise := self._stand_in(variable, variable.question.otherwise):
            uses_else = self._wiring.inapplicable[variable.key]
            if concluded:
                is_open = graph.add(op.NOT, self._is_concluded(variable, concluded))
                uses_else = graph.add(op.MINIMUM, uses_else, is_open)
            constants = [graph.constant(value) for value in otherwise]
            beliefs = self._choose(uses_else, self._as_beliefs(variable, constants), beliefs)
        if isinstance(variable.type, Quantity):
            return [self._wiring.unknowns.answer(variable, beliefs[0])]
        return beliefs

    def _fallback(self, variable: Variable, concluded: list[int] | None) -> list[int] | None:
        """The beliefs without an answer: what rules conclude, or else the default."""
        assert variable.question
        wiring, graph = self._wiring, self._graph
        default = self._stand_in(variable, variable.question.default)
        if not default:
            return concluded
        rows = [graph.new(op.COPY, graph.constant(value)) for value in default]
        graph.blank.update(zip(rows, variable.type.blank, strict=True))
        wiring.defaults[variable.key] += rows
        beliefs = self._as_beliefs(variable, self._if_it_applies(variable, rows))
        if not concluded:
            return beliefs
        against_default = [self._is_concluded(variable, concluded)]
        if variable.key in wiring.inapplicable:
            against_default.append(wiring.inapplicable[variable.key])
        return self._choose(graph.add(op.MAXIMUM, *against_default), concluded, beliefs)

    def _stand_in(self, variable: Variable, written: Word | None) -> tuple[float, ...]:
        """The numbers of a `default` or an `else`; none if there is none, or it was reported as a fault."""
        try:
            answer = variable.type.from_keys(written.text) if written else UNKNOWN
        except ExpertShellError:
            return ()
        if not answer.unknown:
            self._wiring.stand_ins.append(answer)
        return answer.values

    def _if_it_applies(self, variable: Variable, rows: list[int]) -> list[int]:
        """Rows that equal these while the question applies, and are unknown otherwise."""
        if variable.key not in self._wiring.inapplicable:
            return rows
        unknown = [self._graph.constant(blank) for blank in variable.type.blank]
        return self._choose(self._wiring.inapplicable[variable.key], unknown, rows)

    def _choose(self, test: int, then: list[int], otherwise: list[int]) -> list[int]:
        return [self._graph.add(op.CHOOSE, test, *pair) for pair in zip(then, otherwise, strict=True)]

    def _as_beliefs(self, variable: Variable, certainties: list[int]) -> list[int]:
        """An answer's certainties as probabilities, for the facts whose beliefs are probabilities."""
        priors = map(self._wiring.base.probability_prior, variable.slots)
        return [
            row if prior is None else self._graph.add(op.UNSHIFT, row, parameters=(prior,))
            for row, prior in zip(certainties, priors, strict=True)
        ]
