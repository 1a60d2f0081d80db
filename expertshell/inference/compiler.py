"""Wires each name to its answer, its default and the effects that bear on it."""

from collections import defaultdict
from functools import reduce

from expertshell.errors import ExpertShellError
from expertshell.inference import operations as op
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.effects import Effect, Mode, rule_effects, table_effects
from expertshell.inference.expressions import Expressions
from expertshell.inference.graph import Graph
from expertshell.inference.steps import Node
from expertshell.inference.unknowns import Unknowns
from expertshell.rulebase.base import Fact, Origin, RuleBase, Variable
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.tree import Decision, Hypotheses, Rule, Word, first_word
from expertshell.values.base import UNKNOWN, Answer
from expertshell.values.quantities import Quantity


class Wiring:
    """A rule base as a graph, and which of its rows holds what."""

    def __init__(self, base: RuleBase) -> None:
        self.base = base
        self.graph = graph = Graph()
        self.expressions = expressions = Expressions(base, graph)
        self.value = expressions.value
        self.today = expressions.today
        self.patient = expressions.patient
        self.belief: dict[Fact, int] = {}  # NaN in a conflict
        self.inputs: dict[str, tuple[int, ...]] = {}
        self.askable: dict[str, int] = {}
        # Positive while a question's `when` keeps its answer and its default from counting.
        self.barred = {
            key: graph.new() for key, each in base.questions.items() if each.question and each.question.guard
        }
        self.guards: dict[str, int] = {}  # the certainty of each `when`
        self.always_ranged = {self.today}  # the numbers that have a value or a range in every case
        self.defaults: dict[str, list[int]] = defaultdict(list)
        self.stand_ins: list[Answer] = []  # every `default` and `when … else`
        self.assigned: dict[Fact, int] = {}  # the least number that a rule gives
        self.utilities: dict[str, list[int]] = {}
        self.early_belief: dict[Fact, int] = {}

        self._unknowns = Unknowns(self)
        self.effects = rule_effects(expressions)
        for table in base.tables:
            self.effects += table_effects(expressions, table)
        self.effects_on: dict[Fact, list[Effect]] = defaultdict(list)
        for effect in self.effects:
            self.effects_on[effect.fact].append(effect)
        for variable in base.variables.values():
            if variable.origin in (Origin.ANSWER, Origin.RULES, Origin.MODEL):
                self._wire(variable)
        for let in base.lets:
            if (fact := (let.name.key, "")) in self.value:
                self._publish(fact, graph.new(op.SAME, expressions.number(let.formula)))
        for table in base.tables:
            self._wire_table(table)
        for decision in base.decisions:
            self._wire_decision(decision)
        # Positive where a `refuse` holds.
        self.refusals = [
            expressions.above(expressions.condition(each.condition).row) for each in base.refusals
        ]
        self._wire_beliefs()
        self._unknowns.finish()

    def is_sum(self, row: int) -> bool:
        return self.graph.nodes[row].operation in (op.ARITHMETIC["+"], op.ARITHMETIC["-"])

    def is_plain_logic(self, row: int) -> bool:
        """Whether a row is just the `and`, `or` or `not` of others, or what rules without weights define."""
        operation, operands, _ = self.graph.nodes[row]
        if operation is op.READ:
            return self.graph.nodes[operands[0]].operation is op.MAXIMUM
        return operation in (op.MINIMUM, op.MAXIMUM, op.NOT, op.DEFINE)

    def _wire(self, variable: Variable) -> None:
        slots = variable.slots
        question = variable.question
        is_quantity = isinstance(variable.type, Quantity)
        if question and is_quantity and not question.guard:
            self.always_ranged.add(self.value[slots[0]])
        is_plain = (
            question and variable.origin is Origin.ANSWER and not question.guard and not question.default
        )
        if is_plain and not is_quantity:
            self._wire_inputs(variable, [self.value[slot] for slot in slots])
            self.belief.update((slot, self.value[slot]) for slot in slots)
            return
        drawn = early = None
        if variable.origin is Origin.RULES:
            drawn = early = [self._combine(variable, slot, self.effects_on[slot]) for slot in slots]
            if any(effect.late for slot in slots for effect in self.effects_on[slot]):
                early = [
                    self._combine(variable, slot, [each for each in self.effects_on[slot] if not each.late])
                    for slot in slots
                ]
        if question:
            self._wire_question(variable, early)
            answered = self._answered(variable, drawn)
            drawn, early = answered, answered if early is drawn else self._answered(variable, early)
        assert drawn and early
        if question and is_quantity:
            ranged = [self._unknowns.answer(variable, drawn[0])]
            drawn, early = ranged, ranged if early is drawn else [self._unknowns.answer(variable, early[0])]
        if variable.key in self.base.exclusive:
            drawn = self._exclusive(variable, drawn)
        for slot, final_row, early_row in zip(slots, drawn, early, strict=True):
            self._publish(slot, final_row)
            self.early_belief[slot] = early_row
            if slot in self.expressions.early:
                self.graph.nodes[self.expressions.early[slot]] = self._reading(slot, early_row)

    def _exclusive(self, goal: Variable, beliefs: list[int]) -> list[int]:
        """The beliefs in the values of a `goal … one of`. Two that are certain are both in conflict."""
        graph, expressions = self.graph, self.expressions
        certain = [expressions.above(row, 1 - ROUNDING) for row in beliefs]
        # Each counts 1 if it is certain and −1 if not.
        several = expressions.above(graph.add(op.TOTAL, *certain), 3.0 - len(certain))
        for fact, row in zip(goal.slots, beliefs, strict=True):
            if fact in expressions.unopposed:
                graph.nodes[expressions.unopposed[fact]] = self._reading(fact, row)
        clashes = [graph.add(op.MINIMUM, several, each) for each in certain]
        return [
            graph.new(op.CHOOSE, clash, graph.missing, row)
            for clash, row in zip(clashes, beliefs, strict=True)
        ]

    def _publish(self, fact: Fact, belief: int) -> None:
        self.belief[fact] = belief
        self.graph.nodes[self.value[fact]] = self._reading(fact, belief)

    def _reading(self, fact: Fact, belief: int) -> Node:
        """How conditions see a belief."""
        if self.base.variables[fact[0]].type.is_scalar:
            return Node(op.SAME, (belief,))
        prior = self.base.probability_prior(fact)
        return Node(op.READ, (belief,)) if prior is None else Node(op.SHIFT, (belief,), (prior,))

    def _combine(self, variable: Variable, fact: Fact, effects: list[Effect]) -> int:
        graph, expressions = self.graph, self.expressions
        if any(effect.mode is Mode.POINTS for effect in self.effects_on[fact]):
            self.assigned.setdefault(fact, graph.missing)
            return self._unknowns.points(
                sorted((each for each in effects if each.gives_number), key=_canonical)
            )
        if variable.type.is_scalar:
            effects = [effect for effect in effects if effect.gives_number]
            rows = [effect.row for effect in effects] or [expressions.missing]
            self.assigned.setdefault(fact, least := graph.add(op.LEAST, *rows))
            agreed = graph.new(op.AGREED, least, graph.add(op.GREATEST, *rows))
            return self._unknowns.assigned(effects, agreed, least) if effects else agreed
        if effects and effects[0].mode is Mode.DEFINITION:
            return graph.new(op.MAXIMUM, *(effect.row for effect in effects))
        # Adding in an order of their own keeps even the last bit independent of the file's order.
        ordered = sorted(effects, key=_canonical)
        total = graph.add(op.TOTAL, *(effect.row for effect in ordered)) if effects else expressions.zero
        prior = self.base.probability_prior(fact)
        return (
            graph.new(op.CERTAINTY, total)
            if prior is None
            else graph.new(op.PROBABILITY, total, parameters=(prior,))
        )

    def _wire_inputs(self, variable: Variable, rows: list[int]) -> None:
        self.inputs[variable.key] = tuple(rows)
        if variable.type.is_scalar:
            self.graph.blank.update(zip(rows, variable.type.blank, strict=True))

    def _wire_question(self, variable: Variable, drawn: list[int] | None) -> None:
        assert variable.question
        graph, expressions = self.graph, self.expressions
        self._wire_inputs(variable, [graph.new() for _ in variable.slots])
        conditions = []
        if variable.question.guard:
            guard = self.guards[variable.key] = expressions.condition(variable.question.guard).row
            conditions.append(expressions.above(guard))
            reasons = [expressions.above(graph.add(op.NOT, guard), ROUNDING)]
            # A question that depends on a barred one is barred with it, though its guard is merely unknown.
            read = dict.fromkeys(each.name.key for each in reads_of(variable.question.guard))
            reasons += [
                graph.add(op.MINIMUM, self.barred[key], graph.add(op.NOT, conditions[0]))
                for key in read
                if key in self.barred
            ]
            graph.define(self.barred[variable.key], op.MAXIMUM, *reasons)
        if drawn:
            conditions.append(graph.add(op.NOT, self._concluded(variable, drawn)))
        if conditions:
            self.askable[variable.key] = graph.add(op.MINIMUM, *conditions)

    def _concluded(self, variable: Variable, drawn: list[int]) -> int:
        readings = [self._reading(slot, row) for slot, row in zip(variable.slots, drawn, strict=True)]
        rows = [
            self.graph.add(each.operation or op.SAME, *each.operands, parameters=each.parameters)
            for each in readings
        ]
        return self.expressions.known(variable, rows, self.expressions.level)

    def _answered(self, variable: Variable, drawn: list[int] | None) -> list[int]:
        """The beliefs of a question: its answer, or else what its rules give, or else its default."""
        assert variable.question
        graph, slots = self.graph, variable.slots
        stated = self._guarded(variable, list(self.inputs[variable.key]))
        rest = drawn
        if default := self._stand_in(variable, variable.question.default):
            rows = [graph.new(op.COPY, graph.constant(value)) for value in default]
            graph.blank.update(zip(rows, variable.type.blank, strict=True))
            self.defaults[variable.key] += rows
            rest = self._as_beliefs(slots, self._guarded(variable, rows))
            if drawn:
                barred = [self.barred[variable.key]] if variable.key in self.barred else []
                rest = self._choose(
                    graph.add(op.MAXIMUM, self._concluded(variable, drawn), *barred), drawn, rest
                )
        beliefs = self._as_beliefs(slots, stated)
        if rest is not None:
            beliefs = self._choose(self.expressions.known(variable, stated, 0.0), beliefs, rest)
        if otherwise := self._stand_in(variable, variable.question.otherwise):
            applies = self.barred[variable.key]
            if drawn:
                applies = graph.add(op.MINIMUM, applies, graph.add(op.NOT, self._concluded(variable, drawn)))
            beliefs = self._choose(
                applies, self._as_beliefs(slots, list(map(graph.constant, otherwise))), beliefs
            )
        return beliefs

    def _stand_in(self, variable: Variable, written: Word | None) -> tuple[float, ...]:
        """The numbers of a `default` or an `else`; none if there is none, or it was reported as a fault."""
        try:
            answer = variable.type.from_keys(written.text) if written else UNKNOWN
        except ExpertShellError:
            return ()
        if not answer.unknown:
            self.stand_ins.append(answer)
        return answer.values

    def _guarded(self, variable: Variable, rows: list[int]) -> list[int]:
        if variable.key not in self.barred:
            return rows
        unknown = [self.graph.constant(blank) for blank in variable.type.blank]
        return self._choose(self.barred[variable.key], unknown, rows)

    def _choose(self, test: int, then: list[int], otherwise: list[int]) -> list[int]:
        return [self.graph.add(op.CHOOSE, test, *pair) for pair in zip(then, otherwise, strict=True)]

    def _as_beliefs(self, slots: tuple[Fact, ...], certainties: list[int]) -> list[int]:
        priors = map(self.base.probability_prior, slots)
        return [
            row if prior is None else self.graph.add(op.UNSHIFT, row, parameters=(prior,))
            for row, prior in zip(certainties, priors, strict=True)
        ]

    def _wire_table(self, table: Hypotheses) -> None:
        graph, posterior = self.graph, op.posterior()
        facts = [(table.name.key, column.key) for column in table.columns]
        totals = [
            graph.add(op.TOTAL, *[effect.row for effect in self.effects_on[fact]] or [self.expressions.zero])
            for fact in facts
        ]
        greatest = graph.add(op.GREATEST, *totals)
        for fact, total, prior in zip(facts, totals, table.priors, strict=True):
            if fact in self.value:
                self._publish(fact, graph.new(posterior, total, greatest, parameters=(prior,)))

    def _wire_decision(self, decision: Decision) -> None:
        expressions = self.expressions
        arithmetic = expressions.arithmetic
        utilities = []
        for _, cells in decision.actions:
            columns = list(zip(decision.outcomes, map(expressions.number, cells), strict=True))
            # Measured from the last column, each probability appears once, which keeps the bounds tight.
            *others, (_, rest) = sorted(columns, key=lambda column: column[0] is None)
            gains = [
                arithmetic("*", expressions.belief(outcome, True), arithmetic("-", utility, rest))
                for outcome, utility in others
                if outcome is not None
            ]
            utilities.append(reduce(lambda total, gain: arithmetic("+", total, gain), gains, rest))
        self.utilities[decision.name.key] = utilities
        best = reduce(lambda left, right: arithmetic("max", left, right), utilities)
        for (action, _), utility in zip(decision.actions, utilities, strict=True):
            if (fact := (decision.name.key, action.key)) in self.value:
                self._publish(fact, self.graph.add(op.COMPARISONS[">="], utility, best))

    def _wire_beliefs(self) -> None:
        for (fact, early, probable), row in self.expressions.believed.items():
            belief = (self.early_belief if early else self.belief).get(fact, self.expressions.missing)
            if probable and self.base.probability_prior(fact) is None:
                belief = self.graph.add(op.UNSHIFT, belief, parameters=(self.base.priors[fact],))
            self.graph.define(row, op.AS_NUMBER, belief, parameters=(0.0 if probable else -1.0,))


def _canonical(effect: Effect) -> tuple[tuple[float, ...], str]:
    assert isinstance(effect.origin, Rule) and effect.origin.branches[0].condition
    source, _, end = effect.origin.span
    return effect.factors, source.text[first_word(effect.origin.branches[0].condition).start : end]
