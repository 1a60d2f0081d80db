"""Searches all sure answers for a gap or a contradiction, after a sample has shown none."""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np

from expertshell.authoring.checks.trials import ANSWER_COST, STEP_COST, Trials
from expertshell.inference.calculi import Array
from expertshell.inference.network import Answers
from expertshell.inference.steps import Mask
from expertshell.rulebase.base import Variable

# Work is counted, not timed, so that every run gives the same warnings. This is about a second of it.
SEARCH_CELLS = 40_000_000
_CASES_AT_ONCE = 128


class SearchResult(NamedTuple):
    """The answers that show the fault, or None if none were found."""

    witness: Answers | None
    is_complete: bool  # every set of sure answers was tried or ruled out


class ExhaustiveSearch:
    """Depth-first search over the answers, which prunes a branch once bounds rule the fault out."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._network = trials, trials.network
        self._cells = SEARCH_CELLS

    def search(
        self,
        questions: list[Variable],
        may_show: Callable[[Array, Array], Mask],
        shows: Callable[[Array], Mask],
    ) -> SearchResult:
        """Look for answers to `questions` that show a fault, until the work budget runs out.

        `may_show` takes the lower and upper bounds of partly answered cases, and says which may still have
        the fault. `shows` takes the values of fully answered cases, and says which do.
        """
        network, inputs = self._network, self._network.wiring.inputs
        work: list[list[Answers]] = [[{}]]
        is_complete = True
        while work:
            cases = work.pop()
            depth = len(cases[0])
            cost_per_case = 3 * len(network.blank) + ANSWER_COST * depth // 10
            self._cells -= 3 * len(network.steps) * STEP_COST + len(cases) * cost_per_case
            if self._cells < 0:
                return SearchResult(None, False)
            if depth == len(questions):
                values = self._trials.run(cases)
                if witness := next(compress(cases, shows(values) & ~network.is_refused(values)), None):
                    return SearchResult(witness, True)
                continue
            open_rows = np.zeros((len(network.blank), len(cases)), bool)
            open_rows[[row for each in questions[depth:] for row in inputs[each.key]]] = True
            low, high = network.bound(network.vary({}, cases), open_rows)
            question = questions[depth]
            kept = list(compress(cases, may_show(low, high) & ~network.is_refused(low)))
            if kept:
                is_complete &= self._trials.tries_all(question)
                further: list[Answers] = [
                    {**case, question.key: answer}
                    for answer in self._trials.answers(question)
                    for case in kept
                ]
                work += [further[at : at + _CASES_AT_ONCE] for at in range(0, len(further), _CASES_AT_ONCE)]
        return SearchResult(None, is_complete)
