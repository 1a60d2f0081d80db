"""A consultation: it names the next question and takes answers, and does no input or output.

Its state is the answers and whether the user has called a halt. Everything else follows from those.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from expertshell.consultation.agenda import Agenda, Planner
from expertshell.consultation.alternatives import Alternatives
from expertshell.consultation.best import best_question
from expertshell.errors import ExpertShellError
from expertshell.inference.evaluation import RefusedError
from expertshell.inference.network import Network
from expertshell.rulebase.answers import parse_answer
from expertshell.rulebase.base import Variable
from expertshell.syntax.tree import Strategy
from expertshell.values.base import Answer


class _Undo(NamedTuple):
    action: str
    answers: dict[str, Answer | None]
    asked: int  # how many had been; keeping them all would take quadratic memory
    dropped: tuple[str, ...]
    halted: bool


class Consultation:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.base = network.base
        self.planner = Planner.of(network)
        self.answers: dict[str, Answer] = {}
        self.asked: tuple[str, ...] = ()
        self.halted = False
        self._undos: list[_Undo] = []

    @cached_property
    def alternatives(self) -> Alternatives:
        return Alternatives(self.network)

    @cached_property
    def agenda(self) -> Agenda:
        return self.planner.plan(self.answers, self.halted)

    @cached_property
    def question(self) -> Variable | None:
        """What to ask now; None once the result is final."""
        if not self.agenda.ready:
            return None
        if self.base.strategy is Strategy.BEST:
            return self.base.variables[
                best_question(self.planner, self.alternatives, self.agenda, self.answers)
            ]
        return self.base.variables[next(self.agenda.in_order(self.agenda.ready))]

    def answer(self, answer: Answer, *, checked: bool = True) -> None:
        """Answer the open question. Unless `checked`, neither `required` nor `refuse` is heeded."""
        if (question := self.question) is None:
            raise ExpertShellError("no question is open")
        asked = (*self.asked, question.name)
        self._change(f"{question.name} = {answer.text}", {question.key: answer}, asked, False, checked)

    def set(self, answers: Mapping[str, Answer], *, checked: bool = True) -> None:
        """Answer out of turn, or change answers, as one step."""
        action = ", ".join(
            f"{self.base.variables[key].name} = {answer.text}" for key, answer in answers.items()
        )
        self._change(action, answers, self.asked, self.halted, checked)

    def forget(self, variable: Variable) -> None:
        if variable.key not in self.answers:
            raise ExpertShellError(f"`{variable.name}` has no answer to forget", "`facts` lists the answers")
        self._change(f"forget {variable.name}", {variable.key: None}, self.asked, False, checked=False)

    def restart(self) -> None:
        self._change("restart", dict.fromkeys(self.answers), (), False, checked=False)

    def halt(self, *, checked: bool = True) -> None:
        """Ask no more; the rest is unknown."""
        self._change("done", {}, self.asked, True, checked)

    def undo(self) -> str:
        """Take back the last change, and say what it was."""
        if not self._undos:
            raise ExpertShellError("there is nothing to undo")
        action, answers, asked, dropped, halted = self._undos.pop()
        self._become(answers, self.asked[:asked] + dropped, halted)
        return action

    def _change(
        self,
        action: str,
        answers: Mapping[str, Answer | None],
        asked: tuple[str, ...],
        halted: bool,
        checked: bool = True,
    ) -> None:
        if checked:
            self._check_required(answers)
        before = {key: self.answers.get(key) for key in answers}
        self._undos.append(_Undo(action, before, len(self.asked), self.asked[len(asked) :], self.halted))
        self._become(answers, asked, halted)
        if checked and self.base.refusals:
            try:
                self.agenda.check_refusals()
            except BaseException:
                self.undo()
                raise

    def _check_required(self, answers: Mapping[str, Answer | None]) -> None:
        for key, answer in answers.items():
            variable = self.base.variables[key]
            if answer and answer.unknown and variable.question and variable.question.required:
                raise ExpertShellError(f"`{variable.name}` needs an answer", f"give {variable.type.wanted}")

    def _become(self, answers: Mapping[str, Answer | None], asked: tuple[str, ...], halted: bool) -> None:
        self.__dict__.pop("agenda", None)
        self.__dict__.pop("question", None)
        self.answers = self.answers.copy()
        for key, answer in answers.items():
            if answer is None:
                self.answers.pop(key, None)
            else:
                self.answers[key] = answer
        self.asked, self.halted = asked, halted

    def restore(self, name: str, text: str, *, was_asked: bool) -> None:
        """Give an answer from an earlier sitting, whatever is being asked now."""
        variable = self.base.variable(name)
        answer = parse_answer(variable, text, in_full=True)
        asked = (*self.asked, variable.name) if was_asked else self.asked
        self._change(f"{variable.name} = {answer.text}", {variable.key: answer}, asked, self.halted)

    def moved_to(self, network: Network) -> tuple["Consultation", list[str]]:
        """The same consultation under edited rules, and why some answers no longer fit."""
        moved, misfits, asked = Consultation(network), [], frozenset(self.asked)
        for key, answer in self.answers.items():
            name = self.base.variables[key].name
            try:
                moved.restore(name, answer.text, was_asked=name in asked)
            except ExpertShellError as error:
                misfits.append(f"{name} = {answer.text}: {error.message}")
        if self.halted:
            with suppress(RefusedError):  # the dialog then goes on
                moved.halt()
        return moved, misfits
