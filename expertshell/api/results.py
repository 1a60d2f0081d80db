"""The result of one case, and its explanations."""

from functools import cached_property
from typing import NamedTuple, Self, cast

from expertshell.api.explanations import Reasons, public_reasons
from expertshell.api.values import AnswerReader, Given
from expertshell.consultation import outcome, session
from expertshell.consultation.explain import flipping, how, whynot
from expertshell.consultation.open_points import OpenPoints
from expertshell.consultation.outcome import WordedConclusion
from expertshell.consultation.result_display import result_elements
from expertshell.files.display import Displayable, Element
from expertshell.inference.evaluation import Conflict, Evaluation, accepted, evaluate, leaders, outcomes_of
from expertshell.inference.network import Network
from expertshell.values.base import Answer


class Shared(AnswerReader):
    """One compiled rule base, which makes results. Its `Rules`, results and consultations share it."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._latest = self

    def up_to_date(self) -> Self:
        """The rule base for a new case. A program may run past midnight, and `today()` then moves on."""
        network = self._latest.network.up_to_date()
        if network is not self._latest.network:
            self._latest = type(self)(network)
        return cast(Self, self._latest)

    def __reduce__(self) -> tuple[object, ...]:
        return Shared, (self.network,)

    def result(self, answers: dict[str, Answer]) -> "Result":
        return Result(self, evaluate(self.network, answers))

    def accepted(self, answers: dict[str, Answer]) -> "Result":
        """Like `result`, but raises if a `refuse` statement turns these answers away."""
        return Result(self, accepted(self.network, answers))

    def texts(self, answers: dict[str, Answer]) -> dict[str, str]:
        return {self.network.base.variables[key].name: answer.text for key, answer in answers.items()}


class FlippedResult(NamedTuple):
    changes: dict[str, str]
    result: "Result"


class Flips(NamedTuple):
    """Up to three of the smallest changes. Unless `complete`, none was found, but one may exist."""

    goal: str
    found: list[FlippedResult]
    complete: bool


class Result(Displayable):
    """What follows from some answers, with the rest unknown. Each attribute is built when it is read."""

    def __init__(self, shared: Shared, evaluation: Evaluation) -> None:
        self._shared, self._evaluation, self._answers = shared, evaluation, dict(evaluation.answers)

    def __reduce__(self) -> tuple[object, ...]:
        return self._shared.result, (self._answers,)

    def elements(self) -> list[Element]:
        """What the Python prompt and a notebook show: the shell's result, with its bars."""
        return result_elements(self._evaluation)

    def __str__(self) -> str:
        """Every sentence of the shell's result, without the bars."""
        lines = [f"Conflict: {text}" for text in outcome.conflict_texts(self._evaluation)]
        for conclusion in self.conclusions:
            lines += [str(conclusion), *(f"  {text}" for text in conclusion.advice)]
        return "\n".join(lines + self._open_points.notes)

    @cached_property
    def beliefs(self) -> dict[str, float | None]:
        """The probability or certainty of every conclusion; None for one in conflict."""
        return self._evaluation.beliefs

    @cached_property
    def values(self) -> dict[str, float | str | None]:
        """The decisions, and the computed numbers, dates (as ISO text) and texts."""
        return self._evaluation.results

    @cached_property
    def ranges(self) -> dict[str, tuple[float | str | None, float | str | None]]:
        """The least and the greatest of each computed number that is only bounded; None for an open end."""
        return self._evaluation.ranges

    @cached_property
    def _open_points(self) -> OpenPoints:
        return OpenPoints(self._evaluation)

    @cached_property
    def missing(self) -> dict[str, list[str]]:
        """For each goal that is not settled, the questions whose answers could settle it."""
        return self._open_points.missing

    @cached_property
    def assumed(self) -> list[str]:
        """The questions whose `default` the result rests on."""
        return [each.name for each in self._open_points.assumed]

    @cached_property
    def utilities(self) -> dict[str, dict[str, float | None]]:
        """For each decision, the expected utility of each action."""
        return self._evaluation.utilities

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return self._evaluation.conflicts

    @cached_property
    def leaders(self) -> dict[str, list[str]]:
        """The leading values of each goal that is no number: several in a tie, none if none stands out."""
        network, values = self._shared.network, self._evaluation.values
        found = {}
        for goal in network.base.goals:
            if not goal.type.is_scalar:
                marks = zip(outcomes_of(goal), leaders(network, goal, values), strict=True)
                found[goal.name] = [name for name, leads in marks if leads]
        return found

    @cached_property
    def advice(self) -> list[str]:
        return outcome.advice_in(self._evaluation)

    @cached_property
    def conclusions(self) -> list[WordedConclusion]:
        """The leaders in words, the firmest first."""
        return outcome.conclusions(self._evaluation)

    @cached_property
    def answers(self) -> dict[str, str]:
        """The answers as they were understood."""
        return self._shared.texts(self._answers)

    @cached_property
    def _finished(self) -> session.Consultation:
        consultation = session.Consultation(self._shared.network)
        consultation.set(self._answers, checked=False)
        consultation.halt(checked=False)
        return consultation

    def how(self, conclusion: str = "", *, whole: bool = False) -> Reasons:
        """The proof of a conclusion, or of the leading ones. `whole` lists the weaker rules too."""
        return public_reasons(how.how(self._finished, how.facts_to_prove(self._finished, conclusion), whole))

    def whynot(self, conclusion: str = "", *, whole: bool = False) -> Reasons:
        """What stopped each rule for a conclusion, or for each of the runners-up."""
        return public_reasons(
            whynot.whynot(self._finished, whynot.facts_to_query(self._finished, conclusion), whole)
        )

    def whatif(self, changes: Given) -> "Result":
        """The result with these answers, and the others as they are."""
        return self._shared.accepted(self._answers | self._shared.parsed(changes))

    def flip(self, goal: str = "") -> Flips:
        """The fewest changed answers that would change a goal's leader."""
        search = flipping.flip(self._finished, flipping.goal_to_flip(self._finished, goal))
        found = [
            FlippedResult(self._shared.texts(changes), self._shared.result(self._finished.answers | changes))
            for changes, _ in search.flips
        ]
        return Flips(search.goal.name, found, bool(found) or search.is_proved)
