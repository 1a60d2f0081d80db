"""What a result leaves open: the answers that could settle a goal, and the defaults that it rests on."""

from functools import cached_property

from expertshell.consultation.agenda import Agenda, Planner
from expertshell.errors import listing
from expertshell.inference.evaluation import Evaluation
from expertshell.rulebase.base import Variable


def is_settled(evaluation: Evaluation, goal: Variable) -> bool:
    """Whether a goal has a value, a leading value or a conflict."""
    if goal.type.is_scalar and evaluation.belief(goal.facts[0]) is not None:
        return True
    return bool(evaluation.verdicts(goal)) or any(map(evaluation.in_conflict, goal.facts))


class OpenPoints:
    """Finds the unsettled goals of an evaluation, the answers they lack, and the defaults in use."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._base = evaluation, evaluation.network.base
        self._wiring = evaluation.network.wiring

    @cached_property
    def _reopened(self) -> Agenda:
        """The agenda as if each question answered with unknown were still to be asked."""
        known = {key: answer for key, answer in self._evaluation.answers.items() if not answer.unknown}
        return Planner.of(self._evaluation.network).unhurried(known)

    def missing_for(self, goal: Variable) -> list[str]:
        """The names of the questions without an answer that could still change a goal."""
        return [self._base.variables[key].name for key in self._reopened.bearing_on([goal])]

    @cached_property
    def unsettled(self) -> list[Variable]:
        return [goal for goal in self._base.goals if not is_settled(self._evaluation, goal)]

    @property
    def missing(self) -> dict[str, list[str]]:
        return {goal.name: self.missing_for(goal) for goal in self.unsettled}

    @cached_property
    def assumed(self) -> list[Variable]:
        """The questions whose default stands in for an answer that could change a goal."""
        if not self._wiring.defaults:
            return []
        values, variables = self._evaluation.values, self._base.variables
        standing_in = [key for key in self._wiring.defaults if not self._does_not_apply(key)]
        # A question that rules conclude takes its default only if they leave it to be asked.
        standing_in = [
            key
            for key in standing_in
            if not variables[key].source.is_concluded or values[self._wiring.askable[key]] > 0
        ]
        bearing = set(self._reopened.bearing_on(self._base.goals)) if standing_in else set()
        return [variables[key] for key in standing_in if key in bearing]

    def _does_not_apply(self, key: str) -> bool:
        return key in self._wiring.inapplicable and bool(
            self._evaluation.values[self._wiring.inapplicable[key]] > 0
        )

    def _without_value(self) -> list[Variable]:
        """The numbers that do not apply and have no `else`, if a formula of an unsettled goal lacks them."""
        candidates = [
            each
            for key in self._wiring.inapplicable
            if (each := self._base.variables[key]).type.dimension == "number" and self._does_not_apply(key)
        ]
        lacking = {
            self._wiring.value[each.facts[0]]: each
            for each in candidates
            if self._evaluation.belief(each.facts[0]) is None
        }
        if not lacking or not self.unsettled:
            return []
        behind = self._wiring.graph.behind(
            self._wiring.belief[fact] for goal in self.unsettled for fact in goal.facts
        )
        added = {
            row
            for reader in behind
            if self._wiring.is_sum(reader)
            for row in self._wiring.graph.nodes[reader].operands
        }
        return [variable for row, variable in lacking.items() if row in added]

    @property
    def notes(self) -> list[str]:
        """Sentences to go with the result."""
        notes = []
        if self.assumed:
            defaults = [
                f"{each.name} = {each.question.default.text}"
                for each in self.assumed
                if each.question and each.question.default
            ]
            notes.append(f"Assumed, for lack of an answer: {listing(defaults, most=20)}.")
        for each in self._without_value():
            notes.append(
                f"{each.name} does not apply, so a sum with it has no value. "
                "`else 0` after its `when` would count it as 0."
            )
        return notes
