"""`flip`: the fewest changed answers that would change the leader of a goal.

Changes to one answer are tried first, then to two, and so on. A change may open questions that were
skipped. Those are then answered in every way too, and do not count as changes.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, compress, islice, product
from typing import NamedTuple

import numpy as np

from expertshell.consultation.enough import is_settled
from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.numbers import figure
from expertshell.inference.evaluation import Evaluation, evaluate, leaders, standing_rows
from expertshell.inference.steps import Mask
from expertshell.rulebase.base import Variable
from expertshell.values.base import UNKNOWN, Answer

# Rows × cases that `flip` evaluates at most, a second or two of work.
MAX_FLIP_CELLS = 200_000_000
MAX_FLIP_CASES = 300_000
MAX_FLIPS = 3
MAX_CHANGES = 20
# How often it works out which questions a change has opened; less often in a large rule base.
MAX_PLANS = 400

Changes = dict[str, Answer]


class Flip(NamedTuple):
    changes: Changes  # the changed answers, and then those to the questions that they open
    result: Evaluation


class FlipSearch(NamedTuple):
    goal: Variable
    flips: list[Flip]  # all with the same number of changed answers
    searched: int  # changes to up to this many answers were tried
    changeable: int
    sampled: list[str]  # the questions of which only some answers were tried
    is_proved: bool  # no fewer changes than those found would do; or, if none was found, none at all
    borders: dict[tuple[str, Answer], str]  # for a number just past a turning point: `over 4800`

    @property
    def summary(self) -> str:
        """Follows a sentence that names the leader."""
        if self.flips and self.is_proved:
            return f"It takes {counted(self.searched, 'changed answer')} to change that:"
        if self.flips:
            return (
                f"{counted(self.searched, 'changed answer')} would change that. No way with fewer was found:"
            )
        if self.is_proved:
            return f"No change to the {counted(self.changeable, 'answer')} that bear on it changes that."
        if self.searched < self.changeable:
            tried = f"Changing up to {self.searched} of the {self.changeable} answers"
            return f"{tried} was not found to change that. More were not tried."
        tried = (
            f"only some answers to {listing(self.sampled)}"
            if self.sampled
            else "not all the questions that one opens"
        )
        return f"No change was found that changes that, but {tried} were tried."


def leader_text(evaluation: Evaluation, goal: Variable) -> str:
    texts = []
    for verdict in evaluation.verdicts(goal):
        label = evaluation.network.base.label(verdict.fact)
        label = f"not {label}" if verdict.denied else label
        texts.append(label if goal.source.is_decision else f"{label} ({figure(verdict.belief, 2)})")
    return listing(texts, most=3) or f"no conclusion about {goal.name}"


def flip_text(consultation: Consultation, search: FlipSearch, changes: Changes) -> str:
    """`sky = clear (not overcast), and then sunny = yes`"""
    changed, opened = [], []
    for key, answer in changes.items():
        variable = consultation.base.variables[key]
        text = f"{variable.name} = {answer.text}"
        if key not in consultation.answers:
            opened.append(text)
        elif border := search.borders.get((key, answer)):
            changed.append(f"{text} ({border}, not {consultation.answers[key].text})")
        else:
            changed.append(f"{text} (not {consultation.answers[key].text})")
    text = listing(changed, most=20)
    return f"{text}, and then {listing(opened, most=20)}" if opened else text


def goal_to_flip(consultation: Consultation, text: str) -> Variable:
    """The one that a user names, or else the first; or, of several yes/no goals, the one most believed."""
    if text:
        goal = consultation.base.variables[consultation.base.facts_named(text)[0][0]]
        if goal.type.is_scalar:
            raise ExpertShellError(
                f"`{goal.name}` is a {goal.type.dimension}, which has no leader", "try `whatif`"
            )
        return goal
    goals = [goal for goal in consultation.base.goals if not goal.type.is_scalar]
    if not goals:
        raise ExpertShellError(f"{consultation.base.name} has no goal with a leading conclusion")
    rivals = [goal for goal in goals if len(goal.facts) == 1 and not goal.source.is_decision]
    if goals[0] not in rivals[:1]:
        return goals[0]
    return max(rivals, key=lambda goal: consultation.agenda.final.belief(goal.facts[0]) or 0)


def flip(consultation: Consultation, goal: Variable) -> FlipSearch:
    return _Search(consultation, goal).run()


class _Search:
    def __init__(self, consultation: Consultation, goal: Variable) -> None:
        self.network, self.planner, self.goal = consultation.network, consultation.planner, goal
        self.answers, self.alternatives = consultation.answers, consultation.alternatives
        self.variables = consultation.base.variables
        self.now = leaders(self.network, goal, consultation.agenda.final.values)
        wiring = self.network.wiring
        self.behind = wiring.graph.behind(standing_rows(self.network, goal))
        self.changeable = [key for key in self.answers if self._bears(key)]
        unanswered = [key for key in wiring.inputs if key not in self.answers and self._bears(key)]
        # A question that is still to come stays unknown. The others were skipped, and a change may open them.
        pending = self.planner.unhurried(self.answers, [goal]).bearing_on([goal]) if unanswered else []
        self.held = dict.fromkeys(pending, UNKNOWN)
        self.skipped = [key for key in unanswered if key not in self.held]
        self.plans_left = max(20, min(MAX_PLANS, 1000 * MAX_PLANS // len(self.network.blank)))
        self.borders: dict[tuple[str, Answer], str] = {}

    def _bears(self, key: str) -> bool:
        wiring = self.network.wiring
        rows = wiring.inputs.get(key) or [wiring.belief[fact] for fact in self.variables[key].facts]
        return not self.behind.isdisjoint(rows)

    def run(self) -> FlipSearch:
        options = {key: self._options(key, self.answers) for key in self.changeable}
        room = min(MAX_FLIP_CASES, MAX_FLIP_CELLS // len(self.network.blank))
        counts = [1]  # of the ways to change 0, 1, 2… answers
        for choices in options.values():
            pairs = zip([*counts, 0], [0, *counts], strict=True)
            counts = [same + fewer * len(choices) for same, fewer in pairs][: MAX_CHANGES + 1]
        searched, is_complete = 0, not self.sampled
        for size, count in enumerate(counts[1:], 1):
            room -= count
            if room < 0 and size > 1:
                break
            if found := self._direct(options, size) or self._by_opening(options, size):
                flips = [Flip(each, evaluate(self.network, self.answers | each)) for each in found]
                return self._result(flips, size, is_proved=size == 1 or is_complete)
            searched, is_complete = size, is_complete and self.plans_left > 0
        is_exhausted = is_complete and searched == len(self.changeable)
        return self._result([], searched, is_proved=is_exhausted or self._cannot_change())

    def _result(self, flips: list[Flip], searched: int, is_proved: bool) -> FlipSearch:
        return FlipSearch(
            self.goal, flips, searched, len(self.changeable), self.sampled, is_proved, self.borders
        )

    @cached_property
    def sampled(self) -> list[str]:
        variables = (self.variables[key] for key in [*self.changeable, *self.skipped])
        return [each.name for each in variables if not self.alternatives.are_all_tried(each)]

    def _options(self, key: str, answers: Changes) -> list[Answer]:
        variable = self.variables[key]
        solved = self.alternatives.solved(variable, answers, self.behind)
        self.borders |= {(key, answer): border for answer, border in solved.items() if border}
        return self.alternatives.instead_of(variable, answers.get(key, UNKNOWN), list(solved))

    def _chunks(self, options: dict[str, list[Answer]], size: int) -> Iterator[list[Changes]]:
        every = (
            dict(zip(keys, answers, strict=True))
            for keys in combinations(options, size)
            for answers in product(*(options[key] for key in keys))
        )
        while chunk := list(islice(every, self.network.chunk)):
            yield chunk

    def _flipping(self, answers: Changes, changes: list[Changes]) -> Iterator[Changes]:
        """Those of some changes that give another leader, and are not refused."""
        for start in range(0, len(changes), self.network.chunk):
            chunk = changes[start : start + self.network.chunk]
            values = self.network.run(self.network.vary(answers, chunk))
            differs = (self.now != leaders(self.network, self.goal, values).T).any(axis=1)
            yield from compress(chunk, differs & ~self.network.is_refused(values))

    def _direct(self, options: dict[str, list[Answer]], size: int) -> list[Changes]:
        found: dict[tuple[str, ...], Changes] = {}
        for chunk in self._chunks(options, size):
            for changes in self._flipping(self.answers, chunk):
                found.setdefault(tuple(changes), changes)
        # Giving another answer says more than taking one back.
        return sorted(found.values(), key=lambda each: sum(answer.unknown for answer in each.values()))[
            :MAX_FLIPS
        ]

    def _by_opening(self, options: dict[str, list[Answer]], size: int) -> list[Changes]:
        found: dict[tuple[str, ...], Changes] = {}
        for chunk in self._chunks(options, size) if self.skipped else ():
            for changes in compress(chunk, self._may_move(chunk)):
                if self.plans_left <= 0 or len(found) == MAX_FLIPS:
                    return list(found.values())
                if tuple(changes) not in found and (
                    opened := self._opened(self.answers | self.held | changes)
                ):
                    found[tuple(changes)] = changes | opened
        return list(found.values())

    def _may_move(self, chunk: list[Changes]) -> Mask:
        """After which changes the skipped questions could move the goal."""
        network = self.network
        open_rows = np.zeros((len(network.blank), len(chunk)), bool)
        open_rows[[row for key in self.skipped for row in network.wiring.inputs[key]]] = True
        low, high = network.bound(network.vary(self.answers, chunk), open_rows)
        rows = standing_rows(network, self.goal)
        return np.asarray((low[rows] < high[rows]).any(axis=0))

    def _opened(self, answers: Changes) -> Changes | None:
        """Answers to the questions that a dialog would now ask, which give another leader."""
        work: list[Changes] = [{}]
        while work and self.plans_left > 0:
            self.plans_left -= 1
            further = work.pop()
            agenda = self.planner.unhurried(answers | further, [self.goal])
            if is_settled(self.network, self.goal, agenda.low, agenda.high):
                continue
            ready = list(agenda.in_order(agenda.ready.intersection(agenda.bearing_on([self.goal]))))
            options = {key: self._options(key, answers | further) for key in ready}
            singles = [{key: answer} for key in ready for answer in options[key]]
            if last := next(self._flipping(answers | further, singles), None):
                return {key: answer for key, answer in further.items() if not answer.unknown} | last
            for key in ready[:1]:
                work += [further | {key: answer} for answer in [UNKNOWN, *reversed(options[key])]]
        return None

    def _cannot_change(self) -> bool:
        """Whether the bounds show the same leader whatever is answered."""
        if any(key not in self.network.wiring.inputs for key in self.changeable):
            return False
        agenda = self.planner.unhurried({}, [self.goal])
        return is_settled(self.network, self.goal, agenda.low, agenda.high)
