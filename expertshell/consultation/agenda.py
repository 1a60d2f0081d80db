"""What is left to ask, and the beliefs to show in the meantime.

A row is fixed when no remaining answers could change it. A question is needed when some path leads
from it to a goal through rows that are not fixed, so skipping the others never changes a goal.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from expertshell.consultation.enough import has_reached, is_settled
from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.evaluation import Evaluation, standing_rows
from expertshell.inference.network import Answers, Cases, Network
from expertshell.inference.steps import Mask, is_fixed
from expertshell.language.rulebase import Variable
from expertshell.language.syntax import Strategy


class Agenda(NamedTuple):
    final: Evaluation  # with everything that has no answer unknown
    running: Evaluation  # the same, but rules wait for the questions that are still to come
    waiting: Mask  # the rows that wait
    pending: list[str]  # the questions that may still come, in written order
    ready: list[str]  # those of them that can be asked now
    goals: list[Variable]  # the goals that are still asked for
    open_rows: Mask  # the rows of answers that may still come
    low: Array
    high: Array


class Planner:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.wiring = wiring = network.wiring
        nodes = wiring.graph.nodes
        # Rows are numbered as they are written, and a total's operands have an order of their own.
        self._reads = [
            tuple(sorted(node.operands)) if node.operation is op.TOTAL else node.operands for node in nodes
        ]
        self._maxima = {row for row, node in enumerate(nodes) if node.operation is op.MAXIMUM}
        # A question is reached through its first row, after whatever decides whether it is asked.
        self._question_at = {rows[0]: key for key, rows in wiring.inputs.items()}
        for key, (first, *others) in wiring.inputs.items():
            self._reads[first] = (wiring.askable[key],) if key in wiring.askable else ()
            for row in others:
                self._reads[row] = (first,)
        goals = {goal.key for goal in network.base.goals}
        self._goal_rules = [effect.row for effect in wiring.effects if effect.fact[0] in goals]
        self.named_by: dict[str, list[int]] = defaultdict(list)
        for effect in wiring.effects:
            for read in effect.reads:
                self.named_by[read.name.key].append(effect.row)

    @cached_property
    def _readers(self) -> list[list[int]]:
        readers: list[list[int]] = [[] for _ in self._reads]
        for row, node in enumerate(self.wiring.graph.nodes):
            for operand in node.operands:
                readers[operand].append(row)
        return readers

    def plan(self, answers: Answers, finished: bool) -> Agenda:
        network = self.network
        case = network.encode(answers)
        final = Evaluation(network, network.run(case))
        nothing = np.zeros(len(final.values), bool)
        concluded = Agenda(final, final, nothing, [], [], [], nothing, final.values, final.values)
        unanswered = [] if finished else [key for key in self.wiring.inputs if key not in answers]
        if not unanswered:
            return concluded
        open_rows, low, high = self._bounds(case, unanswered)
        agenda = concluded._replace(goals=list(network.base.goals), open_rows=open_rows, low=low, high=high)
        agenda = self._with_pending(agenda)
        if network.base.enough and agenda.ready:
            agenda = self._without_goals_that_have_enough(agenda, case)
        if not agenda.ready:
            return concluded
        rules = [row for key in agenda.pending for row in self.named_by[key]]
        running, waiting = self._held(agenda, case, rules)
        return agenda._replace(running=running, waiting=waiting)

    def _bounds(self, case: Cases, unanswered: list[str]) -> tuple[Mask, Array, Array]:
        """Bounds over all remaining answers. Closing a question that cannot come may close others."""
        inputs, askable = self.wiring.inputs, self.wiring.askable
        while True:
            open_rows = np.zeros(len(case.values), bool)
            open_rows[[row for key in unanswered for row in inputs[key]]] = True
            low, high = self.network.bound(case, open_rows)
            possible = [key for key in unanswered if key not in askable or high[askable[key]] > 0]
            if len(possible) == len(unanswered):
                return open_rows, low, high
            unanswered = possible

    def _with_pending(self, agenda: Agenda) -> Agenda:
        if self.network.base.strategy is Strategy.ALL and (agenda.goals or not self.network.base.goals):
            walk = self._walk(self._question_at, agenda, self._fixed(agenda))
        else:
            walk = self.pursue(agenda)
        pending = [self._question_at[path[-1]] for path in walk]
        askable, values = self.wiring.askable, agenda.final.values
        ready = [key for key in pending if key not in askable or values[askable[key]] > 0]
        return agenda._replace(pending=pending, ready=ready)

    def _without_goals_that_have_enough(self, agenda: Agenda, case: Cases) -> Agenda:
        enough = self.network.base.enough
        if isinstance(enough, float):
            without_fallbacks, _ = self._held(agenda, case, [])
            goals = [goal for goal in agenda.goals if not has_reached(without_fallbacks, goal, enough)]
        else:
            goals = [
                goal for goal in agenda.goals if not is_settled(self.network, goal, agenda.low, agenda.high)
            ]
        return agenda if len(goals) == len(agenda.goals) else self._with_pending(agenda._replace(goals=goals))

    def _fixed(self, agenda: Agenda) -> bytearray:
        return bytearray(is_fixed(agenda.low, agenda.high))

    def pursue(self, agenda: Agenda) -> Iterator[list[int]]:
        """The path of rows from a goal down to each needed question, following the rules as written."""
        fixed = self._fixed(agenda)
        if isinstance(self.network.base.enough, float):
            # A decision that weighs a goal must not go on asking for it.
            wanted = {goal.key for goal in agenda.goals}
            for goal in self.network.base.goals:
                for row in () if goal.key in wanted else standing_rows(self.network, goal):
                    fixed[row] = True
        roots = [row for goal in agenda.goals for row in standing_rows(self.network, goal)]
        reached = fixed.copy()
        for _ in self._walk(roots, agenda, reached):
            pass
        return self._walk([*filter(reached.__getitem__, self._goal_rules), *roots], agenda, fixed)

    def _walk(self, roots: Iterable[int], agenda: Agenda, seen: bytearray) -> Iterator[list[int]]:
        reads, maxima, question_at = self._reads, self._maxima, self._question_at
        low, high = agenda.low.data, agenda.high.data
        path: list[int] = []
        branches = [iter(roots)]
        while branches:
            for row in branches[-1]:
                if not seen[row]:
                    seen[row] = True
                    path.append(row)
                    # An alternative that cannot beat what is already certain does not matter.
                    below = (
                        [each for each in reads[row] if high[each] > low[row]]
                        if row in maxima
                        else reads[row]
                    )
                    branches.append(iter(below))
                    break
            else:
                branches.pop()
                if path:
                    if path[-1] in question_at:
                        yield path
                    path.pop()

    def _held(self, agenda: Agenda, case: Cases, rules: list[int]) -> tuple[Evaluation, Mask]:
        """The beliefs while these rules wait, and with them every default and test that is premature."""
        network, wiring = self.network, self.wiring
        waiting = np.zeros(len(case.values), bool)
        waiting[rules] = True
        waiting[[row for key in agenda.pending for row in wiring.defaults.get(key, ())]] = True
        pinned = waiting.copy() if case.pinned is None else waiting | case.pinned
        if wiring.patient:
            waiting[list(wiring.patient & self._stirred(agenda))] = True
            # The other tests keep their final value, which a waiting rule below them could hide.
            pinned[list(wiring.patient)] = True
        values = np.where(waiting, network.blank, agenda.final.values)
        return Evaluation(network, network.run(Cases(values, pinned))), waiting

    def _stirred(self, agenda: Agenda) -> set[int]:
        """The rows that a pending question could still change."""
        fixed, readers = self._fixed(agenda), self._readers
        todo = [row for key in agenda.pending for row in self.wiring.inputs[key]]
        stirred = set(todo)
        while todo:
            for reader in readers[todo.pop()]:
                if not fixed[reader] and reader not in stirred:
                    stirred.add(reader)
                    todo.append(reader)
        return stirred
