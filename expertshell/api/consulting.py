"""A consultation, step by step."""

import os
from pathlib import Path
from typing import NamedTuple

from expertshell.api.explanations import Reasons, public_reasons
from expertshell.api.results import Flips, Result, Shared
from expertshell.api.values import Given, answer_of
from expertshell.consultation import session
from expertshell.consultation.explain import why
from expertshell.errors import ExpertShellError
from expertshell.inference.evaluation import Evaluation
from expertshell.rulebase.base import Variable


class Question(NamedTuple):
    name: str
    text: str
    kind: str  # the keyword of its type, such as "one of" or "date"; or "observations"
    choices: tuple[str, ...]
    limits: tuple[float | str | None, float | str | None] | None  # None for an open end; dates as ISO text
    uncertain: bool  # whether a dialog asks how sure the answer is
    default: str | None
    help: str
    unit: str  # for money, the currency
    required: bool  # whether a dialog refuses unknown


def question_of(variable: Variable, running: Evaluation | None = None) -> Question:
    """A variable's question. With `running`, the placeholders in its texts are filled in from that."""
    asked, value_type = variable.question, variable.type
    assert asked
    return Question(
        variable.name,
        running.filled(asked.text) if running else asked.text,
        value_type.keyword,
        tuple(value_type.menu.values()),
        value_type.limits,
        asked.uncertain,
        asked.default.text if asked.default else None,
        running.filled(asked.help) if running else asked.help,
        value_type.unit,
        asked.required,
    )


class Consultation:
    """One person's dialog, from `Rules.consult`. A call that fails changes nothing."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._session = session.Consultation(shared.network)

    @property
    def question(self) -> Question | None:
        """What to ask now; None once the result is final."""
        asked = self._session.question
        return question_of(asked, self._session.agenda.final) if asked else None

    @property
    def answers(self) -> dict[str, str]:
        return self._shared.texts(self._session.answers)

    @property
    def result(self) -> Result:
        """The result if nothing more were answered. Later answers do not change it."""
        return self._shared.result(dict(self._session.answers))

    def _open_question(self) -> Variable:
        if self._session.question is None:
            raise ExpertShellError("no question is open", "`set` changes an answer")
        return self._session.question

    def answer(self, value: object) -> None:
        """Answer the open question; None is unknown."""
        self._session.answer(
            answer_of(self._open_question(), value, self._session.base.load_request.notation, shortcuts=True)
        )

    def set(self, answers: Given) -> None:
        """Answer out of turn, or change answers, as one step."""
        self._session.set(self._shared.parsed(answers, shortcuts=True))

    def forget(self, name: str) -> None:
        """Drop an answer, so that it is asked again if it is needed."""
        self._session.forget(self._shared.variable(name))

    def undo(self) -> None:
        """Take back the last `answer`, `set` or `forget`."""
        self._session.undo()

    def why(self) -> Reasons:
        """Why the open question is asked, and what each answer would do."""
        return public_reasons(why.why(self._session, self._open_question()))

    def whatif(self, changes: Given) -> Result:
        answers = self._session.answers | self._shared.parsed(changes, shortcuts=True)
        self._session.planner.plan(answers, finished=False).check_refusals()
        return self._shared.result(answers)

    def flip(self, goal: str = "") -> Flips:
        return self.result.flip(goal)

    def dialog_text(self, folder: str | os.PathLike[str] = ".") -> str:
        """A dialog file for `replay` and `consult --resume`, to be kept in `folder`."""
        from expertshell.consultation.dialogs import Recorder

        return Recorder().text(self._session, Path(folder, "dialog"))
