import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from expertshell.consultation.session import Consultation
from expertshell.errors import FaultyFileError
from expertshell.files.examples import RULES, locate
from expertshell.inference.evaluation import evaluate
from expertshell.inference.network import load
from expertshell.rulebase.answers import parse_answer
from expertshell.rulebase.base import LoadRequest
from expertshell.shell import cli, registry
from expertshell.syntax.settings import Options
from expertshell.syntax.tree import Calculus, Strategy
from tests import oracle


def compiled(text, calculus=None, questions=None, enough=None):
    options = Options(calculus and Calculus(calculus), questions and Strategy(questions), enough)
    return load(LoadRequest(None, str(text), options))


def shipped(name):
    return load(LoadRequest(locate(name, RULES)))


def parsed(network, answers):
    variables = {name: network.base.variable(name.replace("_", " ")) for name in answers}
    return {variable.key: parse_answer(variable, str(answers[name])) for name, variable in variables.items()}


def result(text, calculus=None, /, **answers):
    network = compiled(text, calculus)
    return evaluate(network, parsed(network, answers))


def beliefs(text, calculus=None, /, **answers):
    return result(text, calculus, **answers).beliefs


def faults(text, calculus=None):
    with pytest.raises(FaultyFileError) as caught:
        compiled(text, calculus)
    return caught.value.diagnostics


def consulted(network, answers):
    """A consultation run to its end, with `unknown` for what has no answer here."""
    consultation = Consultation(network)
    while question := consultation.question:
        consultation.answer(parse_answer(question, str(answers.get(question.key, "unknown"))))
    return consultation


def askable(network, answers):
    """The answers that a dialog could have been given: it asks nothing whose `when` does not hold."""
    while True:
        slow = oracle.Oracle(network.base, answers)
        guards = {key: network.base.variables[key].question.guard for key in answers}
        barred = [key for key, guard in guards.items() if guard and not slow.holds(slow.condition(guard))]
        if not barred:
            return answers
        answers = {key: text for key, text in answers.items() if key != barred[0]}


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def shell(command="", typed=""):
    """The command line, in this process, with `typed` piped in."""
    out, err = io.StringIO(), io.StringIO()
    stdin = io.TextIOWrapper(io.BytesIO(typed if isinstance(typed, bytes) else typed.encode()), "utf-8")
    with redirect_stdout(out), redirect_stderr(err), patch.object(sys, "stdin", stdin):
        status = cli.run(registry.words_of(command) if isinstance(command, str) else command)
    return Run(status, out.getvalue(), err.getvalue())
