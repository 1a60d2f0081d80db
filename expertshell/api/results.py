"""The result of one case, and its explanations."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from expertshell.api.values import Given, Reader
from expertshell.consultation import how, outcome, session, whatif, whynot
from expertshell.consultation.agenda import Planner
from expertshell.consultation.outcome import Conclusion
from expertshell.consultation.reasons import Reason
from expertshell.inference.evaluation import Conflict, Evaluation, evaluate, leaders, outcomes_of
from expertshell.language.answers import Answer
from expertshell.language.syntax import Kind


class Shared(Reader):
    """What the results and consultations of one rule base have in common."""

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.network)

    def __reduce__(self) -> tuple[object, ...]:
        return Shared, (self.network,)

    def result(self, answers: dict[str, Answer]) -> "Result":
        return Result(self, evaluate(self.network, answers), lambda: answers)

    def texts(self, answers: dict[str, Answer]) -> dict[str, str]:
        return {self.network.base.variables[key].name: answer.text for key, answer in answers.items()}


def plain(reasons: Iterable[Reason]) -> list[Reason]:
    """Of nothing but lists and dicts, which `json` and `pickle` take."""
    return [each._replace(parts=plain(each.parts), figures=dict(each.figures)) for each in reasons]


class Flip(NamedTuple):
    changes: dict[str, str]
    result: "Result"


class Flips(NamedTuple):
    """Up to three of the smallest changes. Unless `complete`, the search gave up before it found any."""

    goal: str
    found: list[Flip]
    complete: bool


class Result:
    """What follows from some answers, with the rest unknown. Each attribute is built when it is read."""

    def __init__(
        self, shared: Shared, evaluation: Evaluation, answers: Callable[[], dict[str, Answer]]
    ) -> None:
        self._shared, self._evaluation, self._answers = shared, evaluation, answers

    def __reduce__(self) -> tuple[object, ...]:
        return self._shared.result, (self._answers(),)

    def __str__(self) -> str:
        lines = [f"Conflict: {text}" for text in outcome.conflict_texts(self._evaluation)]
        for conclusion in self.conclusions:
            lines += [str(conclusion), *(f"  {text}" for text in conclusion.advice)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Result {'; '.join(map(str, self.conclusions[:3]))}>"

    @cached_property
    def beliefs(self) -> dict[str, float | None]:
        """The probability or certainty of every conclusion; None for one in conflict."""
        return self._evaluation.beliefs

    @cached_property
    def values(self) -> dict[str, float | str | None]:
        """The computed numbers and the decisions."""
        return self._evaluation.results

    @cached_property
    def utilities(self) -> dict[str, dict[str, float | None]]:
        """For each decision, the expected utility of each action."""
        return self._evaluation.utilities

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return self._evaluation.conflicts

    @cached_property
    def leaders(self) -> dict[str, list[str]]:
        """For each goal but a number, its leading value: several in a tie, and none if nothing stands out."""
        network, values = self._shared.network, self._evaluation.values
        return {
            goal.name: [name for name, leads in zip(outcomes_of(goal), marks, strict=True) if leads]
            for goal in network.base.goals
            if goal.kind is not Kind.NUMBER
            for marks in [leaders(network, goal, values)]
        }

    @cached_property
    def advice(self) -> list[str]:
        return outcome.advice_in(self._evaluation)

    @cached_property
    def conclusions(self) -> list[Conclusion]:
        """The leaders in words, the firmest first."""
        return outcome.conclusions(self._evaluation)

    @cached_property
    def answers(self) -> dict[str, str]:
        """The answers as they were understood."""
        return self._shared.texts(self._answers())

    @cached_property
    def _finished(self) -> session.Consultation:
        consultation = session.Consultation(self._shared.network, self._shared.planner)
        consultation.set(self._answers())
        consultation.halt()
        return consultation

    def how(self, conclusion: str = "", *, whole: bool = False) -> list[Reason]:
        """The proof of a conclusion, or of the leading ones. `whole` lists the weaker rules too."""
        return plain(how.how(self._finished, how.facts_to_prove(self._finished, conclusion), whole))

    def whynot(self, conclusion: str = "", *, whole: bool = False) -> list[Reason]:
        """What stopped each rule for a conclusion, or for each of the runners-up."""
        return plain(whynot.whynot(self._finished, whynot.facts_to_query(self._finished, conclusion), whole))

    def whatif(self, changes: Given) -> "Result":
        """The result with these answers, and the others as they are."""
        return self._shared.result(self._answers() | self._shared.parsed(changes))

    def flip(self, goal: str = "") -> Flips:
        """The fewest changed answers that would change a goal's leader."""
        search = whatif.flip(self._finished, whatif.goal_to_flip(self._finished, goal))
        found = [
            Flip(self._shared.texts(changes), self._shared.result(self._finished.answers | changes))
            for changes, _ in search.flips
        ]
        return Flips(search.goal.name, found, bool(found) or search.searched == search.changeable)
