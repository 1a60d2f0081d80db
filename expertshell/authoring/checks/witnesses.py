"""Finds contradictions and gaps. Each is reported with a *witness*: answers that were run and show it.

A gap is a set of answers that reaches no conclusion on a goal. A *dispute* is a group of certain rules that
would contradict each other if they fired together.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, compress, islice
from typing import NamedTuple

import numpy as np

from expertshell.authoring.checks.logic import FALSE, TRUE, Logic, Requirement
from expertshell.authoring.checks.overlaps import Overlaps
from expertshell.authoring.checks.places import cited, indexed_table, report_pair
from expertshell.authoring.checks.proofs import ExhaustiveSearch
from expertshell.authoring.checks.repeats import claim_of
from expertshell.authoring.checks.trials import Trials
from expertshell.errors import Span
from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause
from expertshell.inference.network import Answers
from expertshell.inference.scales import lowest_bit
from expertshell.inference.sources.conclusions import Assignment, Definition, Points
from expertshell.inference.sources.hypotheses import Likelihood
from expertshell.inference.steps import Mask
from expertshell.rulebase.base import Variable
from expertshell.rulebase.dependencies import REFUSALS
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import Goal, Known, Not, Rule, Word

# The most warnings of each code. Once these are fixed, the next check reports further ones.
MAX_WITNESSES = 10
PAIRS_FOR_A_NAME = 6


class Claim(NamedTuple):
    """A certain rule, the requirement that makes it fire, and the `side` that it then takes.

    Claims of different sides contradict each other. The side is TRUE or FALSE for a fact. For one of several
    values or formulas, it is that one's row plus 2, which keeps it apart from TRUE.
    """

    effect: Effect
    requirement: Requirement
    side: int


def check_outcomes(logic: Logic, faults: Faults, live: list[Effect], covered: set[str]) -> list[str]:
    """Warn of contradictions and gaps. `live` holds the effects that can fire.

    The gaps of the names in `covered` are left to the checks of tables.
    Return the names for which the search was incomplete, so that such a fault may remain.
    """
    base = logic.base
    disputes = [claims for claims in _claims(logic, faults, live) if len({each.side for each in claims}) > 1]
    disputes = [claims for claims in disputes if not (_are_of_one_table(claims) or _are_branches(claims))]
    tables = [base.variables[table.name.key] for table in base.tables]
    tables = [each for each in tables if _may_be_ruled_out(logic, each)]
    goals = [goal for goal in base.goals if goal.key not in covered and _may_stay_open(logic, goal)]
    if not (disputes or tables or goals):
        return []
    search = _WitnessSearch(logic, faults, disputes, [*tables, *goals])
    search.check_disputes(disputes)
    search.check_tables(tables)
    search.check_goals(goals)
    return list(dict.fromkeys(search.sampled))


def _are_of_one_table(claims: list[Claim]) -> bool:
    """Whether a table's policy decides among these claims. Where it cannot, that is an overlap."""
    tables = {indexed_table(claim.effect.origin) for claim in claims}
    return len(tables) == 1 and None not in tables


def _are_branches(claims: list[Claim]) -> bool:
    """Whether each claim has its own branch of one rule, so that sure answers make only one of them."""
    conditions = {claim.effect.clauses[0].row for claim in claims}
    return len(conditions) == len(claims) and all(
        each.effect.origin is claims[0].effect.origin for each in claims
    )


def _rows(logic: Logic, variable: Variable) -> list[int]:
    return [logic.network.wiring.belief[fact] for fact in variable.facts]


def _may_be_ruled_out(logic: Logic, table: Variable) -> bool:
    """Whether, by the bounds, each column of a `hypotheses` table can be ruled out."""
    return all(logic.low[logic.nodes[row].operands[0]] == -math.inf for row in _rows(logic, table))


def _is_missing(row: int, values: Array) -> Mask:
    return np.asarray(np.isnan(values[row]))


def _may_all_be_ruled_out(totals: list[int], low: Array, high: Array) -> Mask:
    return np.asarray(np.isneginf(low[totals]).all(axis=0))


def _has_fallback(effects: list[Effect]) -> bool:
    """Whether the one rule that reads the goal concludes a value of it whenever it is unknown."""
    reading = [each for each in effects if any(read.name.key == each.fact[0] for read in each.reads)]
    match reading:
        case [Effect(clauses=[Clause(expression=Not(Known()))]) as fallback]:
            return all(
                isinstance(each, Definition) or each.factors[0] > 0
                for each in effects
                if each.fact == fallback.fact
            )
    return False


def _may_stay_open(logic: Logic, goal: Variable) -> bool:
    """Whether a goal should be searched for a gap.

    Not if it has a single value, since not concluding that just means no. Nor if it has a prior, since then
    it always has a belief.
    """
    if not goal.source.is_concluded or goal.question:
        return False
    plain = all(logic.base.probability_prior(fact) is None for fact in goal.facts)
    if goal.type.is_scalar:
        return not logic.always_has_range(logic.network.wiring.belief[goal.facts[0]]) and any(
            isinstance(each, Assignment) for each in logic.network.wiring.effects_on[goal.facts[0]]
        )
    effects = [effect for fact in goal.facts for effect in logic.network.wiring.effects_on[fact]]
    if _has_fallback(effects):
        return False
    claims = [
        (each.clauses[0].row, None) for each in effects if isinstance(each, Definition) and not each.is_shared
    ]
    return len(goal.facts) > 1 and plain and not logic.possibilities.never_fails(claims)


def _claims(logic: Logic, faults: Faults, live: list[Effect]) -> Iterator[list[Claim]]:
    """Yield groups of claims that must agree: those on one fact, and those on a single-valued name."""
    goals = {goal.key for goal in logic.base.goals}
    groups: dict[object, list[Claim]] = defaultdict(list)
    for effect in live:
        if isinstance(effect, Likelihood | Points) or faults.allows("contradiction", effect.origin.span):
            continue
        condition = effect.clauses[0].row
        if isinstance(effect, Assignment):
            groups[effect.fact].append(Claim(effect, (condition, TRUE), claim_of(logic, effect) or 0))
            continue
        variable = logic.base.variables[effect.fact[0]]
        is_declared = variable.question or variable.key in logic.base.exclusive
        # A rule that reads the name narrows it down, as from mammal to carnivore.
        is_plain = (
            effect.conclusion
            and not effect.conclusion.weights.weighted
            and all(read.name.key != variable.key for read in effect.reads)
        )
        # Under `rows all`, a table is meant to give several values.
        if isinstance(effect.origin, Rule) and effect.origin.heading and not indexed_table(effect.origin):
            is_plain = False
        has_one = variable.type.has_one_choice and (is_declared or (variable.key in goals and is_plain))
        value = logic.network.wiring.value[effect.fact]
        if isinstance(effect, Definition):
            groups[variable.key] += [Claim(effect, (condition, TRUE), value + 2)] if has_one else []
            continue
        for side in (TRUE, FALSE):
            if logic.reach((effect.row, side)) == math.inf:
                claims = [
                    Claim(effect, requirement, side) for requirement in logic.cause((effect.row, side)).parts
                ]
                groups[effect.fact] += claims
                if side == TRUE and has_one:
                    groups[variable.key] += [each._replace(side=value + 2) for each in claims]
    yield from groups.values()


class _WitnessSearch:
    """Runs one sample of cases, looks in it for each fault, and falls back on exhaustive search."""

    def __init__(
        self, logic: Logic, faults: Faults, disputes: list[list[Claim]], names: list[Variable]
    ) -> None:
        self.logic, self.faults, self.base, self.network = logic, faults, logic.base, logic.network
        self.trials = Trials(logic)
        self.exhaustive, self.sampled = ExhaustiveSearch(self.trials), list[str]()
        self._overlapping: set[int] = set()  # the disputes, by id, in which some rules may hold together
        keys = self.base.dependencies.behind(
            [REFUSALS, *(claims[0].effect.fact[0] for claims in disputes), *(each.key for each in names)],
        )
        targeted = [
            answers
            for claims in disputes
            for answers in islice(self._targeted_cases(claims), PAIRS_FOR_A_NAME)
        ]
        targeted = self.trials.accepted(targeted[: 8 * self.network.chunk])
        spread = self.trials.spread([each for key, each in self.base.questions.items() if key in keys])
        self.first_spread, self.cases = len(targeted), targeted + self.trials.accepted(spread)
        self.values = self.trials.run(self.cases)

    def _targeted_cases(self, claims: list[Claim]) -> Iterator[Answers]:
        """Yield answers that are meant to fire two claims of different sides at once."""
        needs = [self.logic.needs_of(claim.requirement) or {} for claim in claims]
        overlaps, sides, failures = Overlaps(needs), defaultdict[int, int](int), 0
        for place, claim in enumerate(claims):
            earlier = (1 << place) - 1
            rivals = overlaps.among(earlier & ~sides[claim.side], needs[place])
            sides[claim.side] |= 1 << place
            if not rivals:
                continue
            self._overlapping.add(id(claims))
            for attempt in range(3):
                requirements = [claims[lowest_bit(rivals)].requirement, claim.requirement]
                if (answers := self.trials.meeting(requirements, at_random=attempt > 0)) is not None:
                    yield answers
                elif (failures := failures + 1) > 2000:
                    return
                if rivals.bit_count() > 1:
                    rivals &= rivals - 1  # go on to the next rival

    def _witness(
        self,
        key: str,
        shows: Callable[[Array], Mask],
        may_show: Callable[[Array, Array], Mask] | None,
        first: int = 0,
    ) -> Answers | None:
        """Answers that show a fault of the name `key`, or None.

        The sample is tried first, from case number `first` on. If it has none and `may_show` is given, an
        exhaustive search follows.
        """
        keys = self.base.dependencies.behind([key, REFUSALS])
        if showing := (first + np.flatnonzero(shows(self.values[:, first:]))).tolist():
            case = min(showing, key=lambda each: len(self.cases[each]))
            return {name: answer for name, answer in self.cases[case].items() if name in keys}
        if may_show is None:
            return None
        questions = [each for name, each in self.base.questions.items() if name in keys]
        witness, is_complete = self.exhaustive.search(questions, may_show, shows)
        if not is_complete:
            self.sampled.append(self.base.variables[key].name)
        return witness

    def _help(self, advice: str, answers: Answers) -> str:
        options = self.trials.as_options(answers)
        if not options:
            return f"{advice}\n`run` shows it with no answers"
        return f"{advice}\n`run` shows it with these answers:\n{options}"

    def _clash(self, claims: list[Claim], values: Array) -> tuple[Mask, Mask]:
        """Two masks: the cases in which the claims conflict, and the claims made in each case."""
        given, first = values[[claim.effect.row for claim in claims]], claims[0]
        sides = np.array([claim.side for claim in claims])[:, None]
        conflict = np.isnan(values[self.network.wiring.belief[first.effect.fact]])
        if isinstance(first.effect, Assignment):
            made = np.isfinite(given)
            return conflict & (made.sum(axis=0) > 1), made
        made = given * np.sign(sides) == np.inf
        if first.side in (TRUE, FALSE):
            return conflict & (made & (sides > 0)).any(axis=0) & (made & (sides < 0)).any(axis=0), made
        made |= (given == 1) & np.array([isinstance(claim.effect, Definition) for claim in claims])[:, None]
        beliefs = values[[self.network.wiring.belief[claim.effect.fact] for claim in claims]]
        made &= (
            np.isnan(beliefs) if first.effect.fact[0] in self.base.exclusive else values[sides[:, 0] - 2] == 1
        )
        return np.where(made, sides, 0).max(axis=0) > np.where(made, sides, np.inf).min(axis=0), made

    def _may_clash(self, claims: list[Claim], low: Array, high: Array) -> Mask:
        """In which cases, by their bounds, claims of two sides may still be made."""
        rows, wants = np.array([claim.requirement for claim in claims]).T
        possible = np.where(wants[:, None] > 0, high[rows], -low[rows]) > 0
        sides = np.array([claim.side for claim in claims])[:, None]
        return np.asarray(
            np.where(possible, sides, -np.inf).max(axis=0) > np.where(possible, sides, np.inf).min(axis=0)
        )

    def check_disputes(self, disputes: list[list[Claim]]) -> None:
        """Warn of each dispute in which some answers fire two contradicting rules."""
        witnesses = ((claims, self._contradiction_witness(claims)) for claims in disputes)
        for claims, answers in islice(
            ((claims, each) for claims, each in witnesses if each is not None), MAX_WITNESSES
        ):
            values = self.trials.run([answers])
            by_outcome: dict[float, Claim] = {}
            for each in compress(claims, self._clash(claims, values)[1][:, 0]):
                is_number = isinstance(each.effect, Assignment)
                by_outcome.setdefault(values[each.effect.row, 0] if is_number else each.side, each)
            pairs = combinations(islice(by_outcome.values(), 20), 2)
            if pair := next((each for each in pairs if not _are_of_one_table(list(each))), None):
                self._report_dispute(*pair, answers)

    def _contradiction_witness(self, claims: list[Claim]) -> Answers | None:
        may_clash = partial(self._may_clash, claims) if id(claims) in self._overlapping else None
        return self._witness(
            claims[0].effect.fact[0], lambda values: self._clash(claims, values)[0], may_clash
        )

    def _report_dispute(self, first: Claim, second: Claim, answers: Answers) -> None:
        answers = self.trials.shrunk(
            answers, lambda cases: self._clash([first, second], self.trials.run(cases))[0]
        )
        here, there = second.effect, first.effect
        label, other = self.base.label(here.fact), cited(there, here)
        if isinstance(here, Assignment):
            message = f"this rule and {other} can give `{label}` different numbers at once"
        elif here.fact != there.fact:
            message = f"this can prove `{label}` while {other} proves `{self.base.label(there.fact)}`"
        else:
            ours, theirs = ("prove", "refutes") if second.side > 0 else ("refute", "proves")
            message = f"this can {ours} `{label}` while {other} {theirs} it"
        advice = "make one the exception of the other, with `unless` or `else`"
        variable = self.base.variables[here.fact[0]]
        if here.fact != there.fact and not variable.question and variable.key not in self.base.exclusive:
            advice += f"; if both may hold, write `goal {variable.name} any of …` with its values"
        hint = self._help(advice, answers)
        report_pair(self.faults, "contradiction", here, there, message, hint)

    def check_tables(self, tables: list[Variable]) -> None:
        """Warn of each `hypotheses` table in which some answers rule out every column."""

        def ruled_out(row: int, cases: list[Answers]) -> Mask:
            return np.asarray(np.isnan(self.trials.run(cases)[row]))

        statements = {table.name.key: table for table in self.base.tables}
        for variable in tables[:MAX_WITNESSES]:
            row, table = _rows(self.logic, variable)[0], statements[variable.key]
            totals = [self.logic.nodes[each].operands[0] for each in _rows(self.logic, variable)]
            witness = self._witness(
                variable.key, partial(_is_missing, row), partial(_may_all_be_ruled_out, totals)
            )
            if witness is not None:
                answers = self.trials.shrunk(witness, partial(ruled_out, row))
                message = f"some answers rule out every column of `{variable.name}`"
                hint = self._help("where a finding is only rare, write 0.01 for 0, and 0.99 for 1", answers)
                self.faults.add("contradiction", table.span, table.name, message, hint)

    def _open(self, goal: Variable, values: Array) -> Mask:
        """In which cases nothing concludes the goal. A conflict is another fault."""
        if goal.type.is_scalar:
            return np.asarray(np.isnan(values[self.network.wiring.assigned[goal.facts[0]]]))
        return np.asarray((values[_rows(self.logic, goal)] <= ROUNDING).all(axis=0))

    def _may_be_open(self, goal: Variable, low: Array, high: Array) -> Mask:
        if goal.type.is_scalar:
            rows = [each.row for each in self.network.wiring.effects_on[goal.facts[0]]]
            return np.asarray(~np.isfinite(low[rows]).any(axis=0))
        return self._open(goal, low)

    def _stays_open(self, goal: Variable, cases: list[Answers]) -> Mask:
        """In which cases nothing concludes the goal, however the rest is answered."""
        network = self.network
        open_rows = np.zeros((len(network.blank), len(cases)), bool)
        open_rows[self.logic.input_rows] = True
        for column, answers in enumerate(cases):
            open_rows[[row for key in answers for row in network.wiring.inputs[key]], column] = False
        high = network.bound(network.vary({}, cases), open_rows)[1]
        if goal.type.is_scalar:
            return np.asarray(
                np.isnan(high[[each.row for each in network.wiring.effects_on[goal.facts[0]]]]).all(axis=0)
            )
        return self._open(goal, high)

    def _place(self, goal: Variable, named: dict[str, tuple[Span, Word]]) -> tuple[Span, Word]:
        """Where to report a gap: at the `goal` statement, or else at the goal's first rule."""
        effects = [each for fact in goal.facts for each in self.network.wiring.effects_on[fact]]
        first = min(effects, key=lambda effect: effect.row)
        assert first.conclusion
        return named.get(goal.key) or (first.origin.span, first.conclusion.name)

    def check_goals(self, goals: list[Variable]) -> None:
        """Warn of each goal on which some answers reach no conclusion."""
        statements = [each for each in self.base.statements if isinstance(each, Goal)]
        named = {name.key: (each.span, name) for each in statements for name in each.names}
        room = MAX_WITNESSES
        for goal in goals:
            span, word = self._place(goal, named)
            if self.faults.allows("no-conclusion", span):
                continue
            witness = self._witness(
                goal.key, partial(self._open, goal), partial(self._may_be_open, goal), self.first_spread
            )
            if witness is None:
                continue
            answers = self.trials.shrunk(witness, partial(self._stays_open, goal))
            advice = f"add a rule for them, or a fallback: `if {goal.name} is unknown then …`"
            message = f"some answers reach no conclusion on `{goal.name}`"
            self.faults.add("no-conclusion", span, word, message, self._help(advice, answers))
            room -= 1
            if not room:
                return
