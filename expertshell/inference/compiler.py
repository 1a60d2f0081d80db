"""Compiles a rule base into a graph. Each source of belief adds the nodes for its own names."""

from collections import defaultdict

from expertshell.inference import operations as op
from expertshell.inference.calculi import ROUNDING
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Expressions
from expertshell.inference.graph import Graph
from expertshell.inference.questions import BeliefRows, QuestionWiring
from expertshell.inference.sources.base import BeliefSource, belief_source
from expertshell.inference.steps import Node
from expertshell.inference.unknowns import Unknowns
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.values.base import Answer
from expertshell.values.quantities import Quantity


class Wiring:
    """A rule base as a graph, and which of its rows holds what."""

    def __init__(self, base: RuleBase) -> None:
        self.base = base
        self.graph = graph = Graph()
        self.expressions = expressions = Expressions(base, graph)
        self.today = expressions.today
        self.revocable = expressions.revocable

        # By fact:
        self.value = expressions.value  # what conditions read
        self.belief: dict[Fact, int] = {}  # NaN in a conflict
        self.early_belief: dict[Fact, int] = {}  # without the rules that read the fact itself
        self.assigned: dict[Fact, int] = {}  # the least number that a rule gives
        self.effects_on: dict[Fact, list[Effect]] = defaultdict(list)

        # By the key of a question:
        self.inputs: dict[str, tuple[int, ...]] = {}  # where its answer is written
        self.askable: dict[str, int] = {}  # positive once it can be asked; no entry if it always can
        self.guards: dict[str, int] = {}  # the certainty of its `when`
        self.inapplicable: dict[str, int] = {}  # positive while its `when` keeps its answer from counting
        self.defaults: dict[str, list[int]] = defaultdict(list)

        self.always_ranged = {self.today}  # the numbers that have a value or a range in every case
        self.stand_ins: list[Answer] = []  # every `default` and `when … else`
        self.utilities: dict[str, list[int]] = {}  # by the key of a decision, a row for each action
        self.effects: list[Effect] = []

        self.unknowns = Unknowns(self)
        self.questions = QuestionWiring(self)
        self._reserve_question_rows()
        self._add_effects()
        for variable in base.variables.values():
            belief_source(variable).compile(self, variable)
        # Positive where a `refuse` holds.
        self.refusals = [
            expressions.above(expressions.condition(each.condition).row) for each in base.refusals
        ]
        self._define_belief_readings()
        self.unknowns.finish()

    def is_sum(self, row: int) -> bool:
        return self.graph.nodes[row].operation in (op.ARITHMETIC["+"], op.ARITHMETIC["-"])

    def is_plain_logic(self, row: int) -> bool:
        """Whether a row is just the `and`, `or` or `not` of others, or what rules without weights define."""
        operation, operands, _ = self.graph.nodes[row]
        if operation is op.READ:
            return self.graph.nodes[operands[0]].operation is op.MAXIMUM
        return operation in (op.MINIMUM, op.MAXIMUM, op.NOT, op.DEFINE)

    def publish(self, fact: Fact, belief: int) -> None:
        """Make this row the fact's belief, or its number, and let conditions read it."""
        self.belief[fact] = belief
        self.graph.nodes[self.value[fact]] = self.reading(fact, belief)

    def publish_all(self, variable: Variable, rows: BeliefRows) -> None:
        """Publish the belief in each slot of a name, and its early belief too."""
        final = rows.final
        if variable.key in self.base.exclusive:
            final = self._exclusive(variable, final)
        for slot, final_row, early_row in zip(variable.slots, final, rows.early, strict=True):
            self.publish(slot, final_row)
            self.early_belief[slot] = early_row
            if slot in self.expressions.early:
                self.graph.nodes[self.expressions.early[slot]] = self.reading(slot, early_row)

    def reading(self, fact: Fact, belief: int) -> Node:
        """How conditions see a belief: a number as it is, a probability as a certainty against its prior."""
        if self.base.variables[fact[0]].type.is_scalar:
            return Node(op.SAME, (belief,))
        prior = self.base.probability_prior(fact)
        return Node(op.READ, (belief,)) if prior is None else Node(op.SHIFT, (belief,), (prior,))

    def _reserve_question_rows(self) -> None:
        """A `when` may read questions that are compiled after its own."""
        for key, variable in self.base.questions.items():
            if variable.question and variable.question.guard:
                self.inapplicable[key] = self.graph.new()
            elif isinstance(variable.type, Quantity):
                self.always_ranged.add(self.value[variable.slots[0]])

    def _add_effects(self) -> None:
        by_source: dict[BeliefSource, list[Variable]] = defaultdict(list)
        for variable in self.base.variables.values():
            by_source[belief_source(variable)].append(variable)
        # Explanations list effects by row, and put rules first.
        for source in sorted(by_source, key=lambda source: not source.is_concluded):
            self.effects += source.effects(self.expressions, by_source[source])
        for effect in self.effects:
            self.effects_on[effect.fact].append(effect)

    def _exclusive(self, goal: Variable, beliefs: list[int]) -> list[int]:
        """The beliefs in the values of a `goal … one of`. Two that are certain are both in conflict."""
        graph, expressions = self.graph, self.expressions
        certain = [expressions.above(row, 1 - ROUNDING) for row in beliefs]
        # Each counts 1 if it is certain and −1 if not.
        several = expressions.above(graph.add(op.TOTAL, *certain), 3.0 - len(certain))
        for fact, row in zip(goal.slots, beliefs, strict=True):
            if fact in expressions.unopposed:
                graph.nodes[expressions.unopposed[fact]] = self.reading(fact, row)
        clashes = [graph.add(op.MINIMUM, several, each) for each in certain]
        return [
            graph.new(op.CHOOSE, clash, graph.missing, row)
            for clash, row in zip(clashes, beliefs, strict=True)
        ]

    def _define_belief_readings(self) -> None:
        """Define the rows that `belief(…)` and decisions read, now that every belief has its row."""
        for (fact, early, probable), row in self.expressions.believed.items():
            belief = (self.early_belief if early else self.belief).get(fact, self.expressions.missing)
            if probable and self.base.probability_prior(fact) is None:
                belief = self.graph.add(op.UNSHIFT, belief, parameters=(self.base.priors[fact],))
            self.graph.define(row, op.AS_NUMBER, belief, parameters=(0.0 if probable else -1.0,))
