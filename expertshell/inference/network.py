"""The one evaluator: a rule base compiled into steps, run on one case or on many."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from expertshell.errors import FaultyFileError
from expertshell.inference.calculi import Array, probability_at
from expertshell.inference.compiler import Wiring
from expertshell.inference.effects import Effect
from expertshell.inference.loops import resolve_loops
from expertshell.inference.sources import SOURCES
from expertshell.inference.sources.hypotheses import Likelihood
from expertshell.inference.steps import Bounds, Loop, Mask, Step
from expertshell.rulebase.base import Fact, LoadRequest, RuleBase, Variable
from expertshell.rulebase.loader import NO_TEXTS, Texts, read_rulebase
from expertshell.rulebase.priors import check_weights
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import Calculus
from expertshell.values.base import Answer

Answers: TypeAlias = Mapping[str, Answer]
Rows: TypeAlias = np.typing.NDArray[np.intp]

# Cells evaluated at once: a few megabytes, which the processor's caches can mostly hold.
CHUNK_CELLS = 500_000
_STEP_CELLS = 10_000


class Cases(NamedTuple):
    """A row for each node and, unless this is a single case, a column for each case."""

    values: Array
    pinned: Mask | None = None


class Network:
    def __init__(self, wiring: Wiring, steps: list[Step], looped: frozenset[int]) -> None:
        self.base = wiring.base
        self.wiring = wiring
        self.steps = steps
        self.looped = looped
        self.helpers: dict[type, Any] = {}  # what the layers above work out once for these rules
        self.blank = np.zeros(len(wiring.graph.nodes))
        self.blank[list(wiring.graph.blank)] = list(wiring.graph.blank.values())

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets the checked rules, needs none of their files, and compiles them again."""
        return _compile, (self.base, Faults())

    def up_to_date(self) -> "Network":
        """The same rules with the clock's date as `today()`, unless a date was given or none is read."""
        base = self.base
        if base.today is None or base.load_request.options.today or base.today == date.today():
            return self
        return _compile(replace(base, today=date.today()), Faults())

    @cached_property
    def conclusions(self) -> dict[str, Fact]:
        """Everything that has a belief, by label, in alphabetical order."""
        variables = [
            each
            for each in self.base.variables.values()
            if each.source.is_derived and not each.source.is_decision and not each.type.is_scalar
        ]
        return {
            self.base.label(fact): fact for fact in sorted(fact for each in variables for fact in each.facts)
        }

    @cached_property
    def computed(self) -> list[Variable]:
        """The decisions, and the numbers that are more than answers, in alphabetical order."""
        return [
            each
            for _, each in sorted(self.base.variables.items())
            if each.source.is_decision or (each.type.is_scalar and each.source.is_derived)
        ]

    @cached_property
    def fallible(self) -> tuple[list[Fact], Rows, Rows]:
        """What rules bear on, with the rows of each belief and of a number given, or else a constant."""
        facts = sorted(fact for fact, effects in self.wiring.effects_on.items() if effects)
        beliefs = np.array([self.wiring.belief[fact] for fact in facts], np.intp)
        return (
            facts,
            beliefs,
            np.array(
                [self.wiring.assigned.get(fact, self.wiring.expressions.zero) for fact in facts], np.intp
            ),
        )

    @cached_property
    def belief_rows(self) -> Rows:
        return np.array([self.wiring.belief[fact] for fact in self.conclusions.values()], dtype=np.intp)

    @cached_property
    def effect_at(self) -> dict[int, Effect]:
        return {effect.row: effect for effect in self.wiring.effects}

    @cached_property
    def groups(self) -> list[list[Effect]]:
        """The effects of each rule, and of each finding of a table."""
        return [list(group) for _, group in groupby(self.wiring.effects, lambda effect: id(effect.reads))]

    @cached_property
    def _findings(self) -> dict[int, list[Effect]]:
        return {
            each.row: group for group in self.groups if isinstance(group[0], Likelihood) for each in group
        }

    def effects_beside(self, effect: Effect) -> list[Effect]:
        """A rule's effect alone, or a finding's effects on all columns."""
        return self._findings.get(effect.row) or [effect]

    @cached_property
    def effect_rows(self) -> Rows:
        """The row of each effect, and below it the row of its condition."""
        effects = self.wiring.effects
        return np.array([[each.row for each in effects], [each.clauses[0].row for each in effects]], np.intp)

    @cached_property
    def step_of(self) -> Rows:
        """For each row, when it is computed."""
        return self._timing(self.steps)

    def _timing(self, steps: list[Step]) -> Rows:
        order = np.zeros(len(self.blank), np.intp)
        for number, step in enumerate(steps, 1):
            for inner in step.steps if isinstance(step, Loop) else [step]:
                order[inner.rows] = number
        return order

    @cached_property
    def _gated(self) -> tuple[list[Step], dict[int, Rows]]:
        """Steps that find whether a question is askable before they read it; and by step, those rows."""
        wiring, graph = self.wiring, self.wiring.graph
        gates = [(row, askable) for key, askable in wiring.askable.items() for row in wiring.inputs[key]]
        # Questions that conclude each other cannot all wait their turn.
        steps = (gates and graph.steps(graph.loops() if self.looped else (), gates)) or self.steps
        timing, found = self._timing(steps if gates else []), defaultdict(list)
        for row, askable in gates:
            found[int(timing[askable])].append((row, askable))
        return steps, {number: np.array(pairs).T for number, pairs in found.items()}

    @property
    def closes_questions_in_time(self) -> bool:
        """Whether a gated `bound` closes each question that cannot be asked before anything reads it."""
        return self._gated[0] is not self.steps

    @property
    def chunk(self) -> int:
        """How many cases to evaluate at once. A deep network has small steps, which need more to pay."""
        cells = min(max(CHUNK_CELLS, _STEP_CELLS * len(self.steps)), 16 * CHUNK_CELLS)
        if self.base.decision_tables:
            cells = max(cells, 4 * CHUNK_CELLS)  # the more cases, the more of them are looked up together
        return max(32, cells // len(self.blank))

    def encode(self, answers: Answers) -> Cases:
        values, inputs = self.blank.copy(), self.wiring.inputs
        pinned = None
        rows: list[int] = []
        numbers: list[float] = []
        for key, (_, given) in answers.items():
            if given and key in inputs:
                rows += inputs[key]
                numbers += given
            elif given:
                pinned = np.zeros(len(values), bool) if pinned is None else pinned
                for row, belief in self._replaced(key, given):
                    values[row], pinned[row] = belief, True
        values[np.fromiter(rows, np.intp, len(rows))] = np.fromiter(numbers, float, len(rows))
        return Cases(values, pinned)

    def _replaced(self, key: str, given: tuple[float, ...]) -> Iterator[tuple[int, float]]:
        """The beliefs that an answer sets when it is about a conclusion and not a question."""
        for fact, value in zip(self.base.variables[key].slots, given, strict=True):
            prior = self.base.probability_prior(fact)
            belief = value if prior is None else float(probability_at(value, prior))
            yield self.wiring.belief[fact], belief
            yield self.wiring.early_belief.get(fact, self.wiring.belief[fact]), belief

    def vary(self, answers: Answers, changes: Sequence[Answers]) -> Cases:
        """One case for each set of changes to the same answers."""
        inputs = self.wiring.inputs
        if not all(key in inputs for change in changes for key in change):
            cases = [self.encode({**answers, **change}) for change in changes]
            pins = [np.zeros(len(self.blank), bool) if case.pinned is None else case.pinned for case in cases]
            return Cases(np.stack([case.values for case in cases], axis=1), np.stack(pins, axis=1))
        start, pinned = self.encode(answers)
        values = np.repeat(start[:, None], len(changes), axis=1)
        rows: list[int] = []
        numbers: list[float] = []
        ends = [0]
        for change in changes:
            for key, (_, given) in change.items():
                rows += inputs[key]
                numbers += given or [self.blank[row] for row in inputs[key]]
            ends.append(len(rows))
        columns = np.repeat(np.arange(len(changes)), np.diff(ends))
        values[np.fromiter(rows, np.intp, len(rows)), columns] = np.fromiter(numbers, float, len(rows))
        return Cases(values, None if pinned is None else np.broadcast_to(pinned[:, None], values.shape))

    def run(self, cases: Cases) -> Array:
        """Fill in every row, in place."""
        values, pinned = cases
        with np.errstate(all="ignore"):
            for step in self.steps:
                step.run(values, pinned)
        return values

    def stays_unbounded(self, row: int, low: Array, high: Array) -> bool:
        """Whether, by the bounds of one case, no answer can give a number a value or a range any more."""
        least, greatest = self.wiring.graph.ends_of(row)
        return bool(not np.isfinite(low[row]) and high[least] == -np.inf and low[greatest] == np.inf)

    def is_refused(self, values: Array) -> Mask:
        """In which cases some `refuse` holds."""
        return np.asarray((values[self.wiring.refusals] > 0).any(axis=0))

    def bound(self, cases: Cases, open_rows: Mask, gated: bool = False) -> Bounds:
        """The lowest and highest value of every row, whatever is answered in the open ones.

        If `gated`, a question is closed as soon as it turns out that it cannot be asked.
        """
        reach = np.where(np.isnan(self.blank), np.inf, 1.0)
        reach[self.wiring.today] = np.inf
        low = np.where(open_rows.T, -reach, cases.values.T).T
        high = np.where(open_rows.T, reach, cases.values.T).T
        steps, gates = self._gated if gated else (self.steps, {})
        with np.errstate(all="ignore"):
            for number, step in enumerate(steps, 1):
                step.bound(low, high, cases.pinned)
                if number in gates:
                    rows, askable = gates[number]
                    shut = rows[high[askable] <= 0]
                    low[shut] = high[shut] = cases.values[shut]
        return low, high


def load(load_request: LoadRequest, texts: Texts = NO_TEXTS) -> Network:
    faults = Faults()
    return _compile(read_rulebase(load_request, faults, SOURCES, texts), faults)


def under(calculus: Calculus, base: RuleBase) -> Network:
    """The same rules under another calculus. Fails with the weights that they lack for it."""
    faults = Faults()
    options = base.load_request.options._replace(calculus=calculus)
    base = replace(base, calculus=calculus, load_request=base.load_request._replace(options=options))
    check_weights(base, faults)
    return _compile(base, faults)


def _compile(base: RuleBase, faults: Faults) -> Network:
    wiring = Wiring(base)
    steps = wiring.graph.steps()
    looped = resolve_loops(wiring, faults) if steps is None else frozenset()
    if faults.found:
        raise FaultyFileError(faults.found)
    if steps is None:
        steps = wiring.graph.steps(wiring.graph.loops())
    assert steps is not None
    return Network(wiring, steps, looped)
