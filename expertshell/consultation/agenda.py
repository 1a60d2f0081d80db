"""What is left to ask, and the beliefs to show in the meantime.

A row is fixed when no remaining answers could change it. A question is needed when some path leads
from it to a goal through rows that are not fixed, so skipping the others never changes a goal.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from expertshell.consultation.enough import has_reached, is_settled
from expertshell.consultation.links import RowGraph
from expertshell.inference import operations as op
from expertshell.inference.calculi import Array
from expertshell.inference.evaluation import Evaluation, doubt_band, standing_rows
from expertshell.inference.network import Answers, Cases, Network, Rows
from expertshell.inference.steps import Mask
from expertshell.rulebase.base import Variable
from expertshell.rulebase.placeholders import shown_in
from expertshell.syntax.tree import Strategy


class Planner:
    """Makes the agenda for any answers. It holds the dependency graph, which is built once per network."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.wiring = wiring = network.wiring
        nodes = wiring.graph.nodes
        # Rows are numbered as they are written, and a total's operands have an order of their own.
        reads = [
            tuple(sorted(node.operands)) if node.operation is op.TOTAL else node.operands for node in nodes
        ]
        # The rows of the names that each question shows, and that each piece of advice does.
        self.shown_by = {
            key: self._rows_shown([each.question.text, each.question.help] if each.question else [])
            for key, each in network.base.questions.items()
        }
        self.shown_by_advice = {
            about: rows for about, texts in network.base.advice.items() if (rows := self._rows_shown(texts))
        }
        self.refusal_rows = wiring.refusals + self._rows_shown([each.text for each in network.base.refusals])
        # A question is reached through its first row, after what it shows and what decides if it is asked.
        self.question_at = {rows[0]: key for key, rows in wiring.inputs.items()}
        for key, (first, *others) in wiring.inputs.items():
            gate = (wiring.askable[key],) if key in wiring.askable else ()
            reads[first] = (*gate, *self.shown_by[key])
            for row in others:
                reads[row] = (first,)
        starts = np.repeat(np.arange(len(nodes)), list(map(len, reads)))
        self.down = RowGraph(starts, np.fromiter(chain.from_iterable(reads), np.intp), len(nodes))
        self.from_maximum = np.array([node.operation is op.MAXIMUM for node in nodes])[starts]
        self.first_rows = np.array(list(self.question_at), np.intp)
        self.standing = goals = {goal.key: standing_rows(network, goal) for goal in network.base.goals}
        self.number_goals = [goals[goal.key][0] for goal in network.base.goals if goal.type.is_scalar]
        self.goal_rules = np.array([each.row for each in wiring.effects if each.fact[0] in goals], np.intp)
        self.group_of = np.repeat(np.arange(len(network.groups)), list(map(len, network.groups)))
        self.named_by: dict[str, list[int]] = defaultdict(list)  # places among the network's groups
        for place, (effect, *_) in enumerate(network.groups):
            for read in effect.reads:
                self.named_by[read.name.key].append(place)

    def _rows_shown(self, texts: Iterable[str]) -> list[int]:
        """The rows of the names that these texts show in `{…}`."""
        shown = [variable for text in texts for variable in shown_in(text, self.network.base.variables)]
        return [self.wiring.value[fact] for variable in shown for fact in variable.facts]

    @cached_property
    def up(self) -> RowGraph:
        """The links of `down` reversed: from each operand to the rows that are computed from it."""
        computed = np.array([node.operation is not None for node in self.wiring.graph.nodes])[
            self.down.starts
        ]
        return RowGraph(self.down.ends[computed], self.down.starts[computed], len(self.network.blank))

    @staticmethod
    def of(network: Network) -> "Planner":
        """The network's planner, which is made on first use."""
        if Planner not in network.helpers:
            network.helpers[Planner] = Planner(network)
        planner: Planner = network.helpers[Planner]
        return planner

    def unhurried(self, answers: Answers, goals: Sequence[Variable] = ()) -> "Agenda":
        """The agenda for all goals, or for some names, if neither `done` nor `enough` cut it short."""
        case = self.network.encode(answers)
        final = Evaluation(self.network, self.network.run(case), answers)
        bounds = self._bounds(case, [key for key in self.wiring.inputs if key not in answers])
        return Agenda(self, final, case.pinned, goals or self.network.base.goals, *bounds)

    def plan(self, answers: Answers, finished: bool) -> "Agenda":
        """The agenda after these answers. If `finished`, or if nothing can be asked, it has no questions."""
        network = self.network
        case = network.encode(answers)
        final = Evaluation(network, network.run(case), answers)
        if not finished and (unanswered := [key for key in self.wiring.inputs if key not in answers]):
            bounds = self._bounds(case, unanswered)
            agenda = Agenda(self, final, case.pinned, network.base.goals, *bounds)
            if network.base.enough and agenda.ready and len(goals := agenda.lacking()) < len(agenda.goals):
                agenda = Agenda(self, final, case.pinned, goals, *bounds)
            if agenda.ready:
                return agenda
        return Agenda(
            self, final, case.pinned, (), np.zeros(len(final.values), bool), final.values, final.values
        )

    def _bounds(self, case: Cases, unanswered: list[str]) -> tuple[Mask, Array, Array]:
        """The rows of the answers that may still come, and each row's lower and upper bound.

        A question whose `when` can no longer hold is dropped. That may rule out others, so unless the bounds
        have already allowed for it, this repeats until none is dropped.
        """
        inputs, askable = self.wiring.inputs, self.wiring.askable
        while True:
            open_rows = np.zeros(len(case.values), bool)
            open_rows[_rows_of(inputs, unanswered)] = True
            low, high = self.network.bound(case, open_rows, gated=True)
            possible = [key for key in unanswered if key not in askable or high[askable[key]] > 0]
            if len(possible) == len(unanswered):
                return open_rows, low, high
            if self.network.closes_questions_in_time:
                open_rows[_rows_of(inputs, set(unanswered).difference(possible))] = False
                return open_rows, low, high
            unanswered = possible


def _rows_of(rows: Mapping[str, Sequence[int]], keys: Iterable[str]) -> Rows:
    """The rows listed under these keys, as one array."""
    return np.fromiter(chain.from_iterable(map(rows.__getitem__, keys)), np.intp)


class _Route(NamedTuple):
    """A search down the dependency graph: where it starts, the links it may follow, and the rows reached."""

    roots: Rows
    is_open: bytes  # for each link down
    reached: Mask


@dataclass(eq=False)
class Agenda:
    """The state of a consultation after some answers: the beliefs, and the questions left to ask.

    The order of the questions and the running beliefs are computed on first use.
    """

    planner: Planner
    final: Evaluation  # with everything that has no answer unknown
    pinned: Mask | None  # the beliefs that answers replace
    goals: Sequence[Variable]  # those that are still asked for
    open_rows: Mask  # the rows of answers that may still come
    low: Array
    high: Array

    @cached_property
    def needed(self) -> set[str]:
        """The questions that may still come."""
        planner = self.planner
        route = self._to_everything if self._asks_all else self._to_goals
        return set(compress(planner.wiring.inputs, route.reached[planner.first_rows].tolist()))

    @cached_property
    def ready(self) -> set[str]:
        """The needed questions that can be asked now, because their `when`, if any, holds."""
        askable, values = self.planner.wiring.askable, self.final.values.data
        return self.needed - {key for key in askable.keys() & self.needed if values[askable[key]] <= 0}

    @cached_property
    def pending(self) -> list[str]:
        """The needed questions, in the order of asking."""
        return list(self.in_order(self.needed))

    def in_order(self, keys: Container[str]) -> Iterator[str]:
        """These questions as the rules lead to them or, under `all` and `in order`, as declared."""
        planner = self.planner
        if self._asks_all:
            paths = self._walk(self._to_everything)
        elif planner.network.base.strategy is Strategy.IN_ORDER:
            route = self._to_goals
            paths = self._walk(route._replace(roots=planner.first_rows[route.reached[planner.first_rows]]))
        else:
            paths = self.paths()
        return (key for path in paths if (key := self.planner.question_at[path[-1]]) in keys)

    def paths(self) -> Iterator[list[int]]:
        """The path of rows from a goal down to each needed question, following the rules as written."""
        route, rules = self._to_goals, self.planner.goal_rules
        return self._walk(route._replace(roots=np.concatenate([rules[route.reached[rules]], route.roots])))

    def bearing_on(self, goals: Iterable[Variable]) -> list[str]:
        """The questions that could still change these goals, as they are declared."""
        planner, route = self.planner, self._to_goals
        roots = self._standing_rows(goals)
        reached = planner.down.reached(roots[route.reached[roots]], route.is_open)
        return list(compress(planner.wiring.inputs, (reached & self.open_rows)[planner.first_rows].tolist()))

    def check_refusals(self) -> None:
        """Raise if a `refuse` holds whatever else is answered."""
        self.final.check_refusals(self.low)

    def lacking(self) -> list[Variable]:
        """The goals that do not have `enough`."""
        network = self.planner.network
        if isinstance(enough := network.base.enough, float):
            without_fallbacks, _ = self._evaluate_without(())
            return [goal for goal in self.goals if not has_reached(without_fallbacks, goal, enough)]
        return [goal for goal in self.goals if not is_settled(network, goal, self.low, self.high)]

    @property
    def _asks_all(self) -> bool:
        base = self.planner.network.base
        return base.strategy is Strategy.ALL and bool(self.goals or not base.goals)

    @cached_property
    def _to_everything(self) -> _Route:
        return self._route(self.planner.first_rows, self.low < self.high)

    @cached_property
    def _to_goals(self) -> _Route:
        free, standing = self.low < self.high, self.planner.standing
        wanted = [goal.key for goal in self.goals]
        if isinstance(self.planner.network.base.enough, float):
            # A decision that weighs a goal must not go on asking for it.
            free[_rows_of(standing, standing.keys() - wanted)] = False
        for row in self.planner.number_goals:
            free[row] &= not self.planner.network.stays_unbounded(row, self.low, self.high)
        others = np.array(self._shown_by_advice() + self.planner.refusal_rows, np.intp)
        return self._route(np.concatenate([self._standing_rows(self.goals), others]), free)

    def _standing_rows(self, goals: Iterable[Variable]) -> Rows:
        known, network = self.planner.standing, self.planner.network
        return np.fromiter(
            chain.from_iterable(known.get(goal.key) or standing_rows(network, goal) for goal in goals),
            np.intp,
        )

    def _shown_by_advice(self) -> list[int]:
        """The rows of the names in all advice that may yet be given."""
        planner, rows = self.planner, []
        for (fact, denied), shown in planner.shown_by_advice.items():
            goal, standing = planner.network.base.variables[fact[0]], planner.standing.get(fact[0])
            if standing is None:
                continue
            if goal in self.goals and (self.low[standing] < self.high[standing]).any():
                below, above = doubt_band(planner.network, fact)
                belief = planner.wiring.belief[fact]
                may_be_given = self.low[belief] < below if denied else self.high[belief] > above
            else:
                verdicts = self.final.verdicts(goal)
                may_be_given = any(
                    (each.fact, each.denied) == (fact, denied) and each.believed for each in verdicts
                )
            if may_be_given:
                rows += shown
        return rows

    def _route(self, roots: Rows, free: Mask) -> _Route:
        """Search down from `roots` through the `free` rows, which are those that can still change."""
        down, roots = self.planner.down, roots[free[roots]]
        # An alternative that cannot beat what is already certain does not matter.
        matters = ~self.planner.from_maximum | (self.high[down.ends] > self.low[down.starts])
        is_open = (free[down.ends] & matters).tobytes()
        return _Route(roots, is_open, down.reached(roots, is_open))

    def _walk(self, route: _Route) -> Iterator[list[int]]:
        """Yield the path to each question on a route, depth first. The same list is reused for each."""
        following, question_at = self.planner.down.following, self.planner.question_at
        seen, path, branches = bytearray(len(self.low)), list[int](), [iter(route.roots.tolist())]
        while branches:
            for row in branches[-1]:
                if not seen[row]:
                    seen[row] = True
                    path.append(row)
                    branches.append(following(row, route.is_open))
                    break
            else:
                branches.pop()
                if path:
                    if path[-1] in question_at:
                        yield path
                    path.pop()

    @cached_property
    def _view(self) -> tuple[Evaluation, Mask]:
        return self._evaluate_without(self.needed) if self.needed else (self.final, self.open_rows)

    @property
    def running(self) -> Evaluation:
        """As `final`, but rules wait for the questions that are still to come."""
        return self._view[0]

    @property
    def waiting(self) -> Mask:
        """A mask of the rows that `running` holds back until more is answered."""
        return self._view[1]

    def _evaluate_without(self, keys: Iterable[str]) -> tuple[Evaluation, Mask]:
        """Evaluate with the rules that read these questions held back.

        Defaults and tests that depend on a needed question are held back too. Return the evaluation and a
        mask of the rows held back.
        """
        network, wiring = self.planner.network, self.planner.wiring
        waiting = np.zeros(len(self.open_rows), bool)
        named = np.zeros(len(network.groups), bool)
        named[_rows_of(self.planner.named_by, keys)] = True
        waiting[network.effect_rows[0]] = named[self.planner.group_of]
        waiting[_rows_of(wiring.defaults, wiring.defaults.keys() & self.needed)] = True
        pinned = waiting.copy() if self.pinned is None else waiting | self.pinned
        if wiring.revocable:
            tests, up = list(wiring.revocable), self.planner.up
            is_open = (self.low < self.high)[up.ends].tobytes()
            waiting[tests] = up.reached(_rows_of(wiring.inputs, self.needed), is_open)[tests]
            # The other tests keep their final value, which a waiting rule below them could hide.
            pinned[tests] = True
        values = np.where(waiting, network.blank, self.final.values)
        return Evaluation(network, network.run(Cases(values, pinned)), self.final.answers), waiting
