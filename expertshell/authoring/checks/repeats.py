"""Rules that say what another has said: duplicates, special cases, and evidence that arrives by two paths."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias

from expertshell.authoring.checks.logic import FALSE, TRUE, Logic, Requirement
from expertshell.authoring.checks.places import cited, report_pair
from expertshell.inference import operations as op
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Clause
from expertshell.inference.sources.conclusions import Assignment, CertaintyFactor, Definition, Odds, Points
from expertshell.inference.sources.hypotheses import Likelihood
from expertshell.rulebase.base import Fact
from expertshell.syntax.faults import Faults
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Junction

# The tests that an `and` joins, sorted. A comparison is (the number's row, the mask of its ranges).
# Any other test is (its row, 1).
Tests: TypeAlias = tuple[tuple[int, int], ...]

# These keep thousands of rules for one conclusion from taking quadratic time.
MAX_RANGES_TRIED = 32
MAX_SOURCES = 64


def check_repeats(logic: Logic, faults: Faults, live: list[Effect]) -> None:
    """Warn of duplicate rules, subsumed rules and evidence counted twice, among the `live` effects."""
    groups: dict[Fact, list[Effect]] = defaultdict(list)
    for effect in live:
        if not isinstance(effect, Likelihood) or effect.fact == logic.base.variables[effect.fact[0]].facts[0]:
            groups[effect.fact].append(effect)
    repeats, paths = _Repeats(logic, faults), _EvidencePaths(logic, faults)
    for effects in groups.values():
        if len(effects) > 1:
            if not isinstance(effects[0], Likelihood):
                effects = repeats.without_subsumed(repeats.without_duplicates(effects))
            if effects[0].is_weight:
                paths.check(effects)


def claim_of(logic: Logic, effect: Effect) -> int | None:
    """What a certain rule concludes: TRUE, FALSE, or its formula's row plus 2. None if it is not certain."""
    if isinstance(effect, Assignment):
        return logic.nodes[effect.row].operands[1] + 2
    if isinstance(effect, Points):
        return None
    if isinstance(effect, Definition):
        return TRUE
    if isinstance(effect, CertaintyFactor):
        return int(effect.factors[0]) or None
    ls, _, sign = effect.factors
    if ls == math.inf:
        return int(sign)
    if ls == 0:
        return -int(sign)
    return None


@dataclass
class _Trie:
    """Conditions filed by their tests, to find one that another implies without trying each."""

    effects: list[Effect] = field(default_factory=list)
    children: dict[int, dict[int, "_Trie"]] = field(default_factory=dict)

    def add(self, tests: Tests, effect: Effect) -> None:
        node = self
        for row, mask in tests:
            ranges = node.children.setdefault(row, {})
            node = ranges.get(mask) or ranges.setdefault(mask, _Trie())
        node.effects.append(effect)

    def implied_by(self, tests: Tests) -> Iterator[Effect]:
        """Yield the stored effects whose condition holds whenever all of `tests` do."""
        work = [(self, 0)]
        while work:
            node, start = work.pop()
            yield from node.effects
            for place, (row, mask) in enumerate(tests[start:], start + 1) if node.children else ():
                if ranges := node.children.get(row):
                    if mask in ranges:
                        work.append((ranges[mask], place))
                    for wider in islice(ranges, MAX_RANGES_TRIED) if mask != 1 else ():
                        if wider != mask and wider & mask == mask:
                            work.append((ranges[wider], place))


class _Repeats:
    """Finds duplicate and subsumed rules among those for one fact."""

    def __init__(self, logic: Logic, faults: Faults) -> None:
        self.logic, self.faults = logic, faults
        self._tests: dict[int, Tests] = {}
        self._alternatives: dict[frozenset[Tests], int] = {}

    def tests(self, clause: Clause) -> Tests:
        """A condition in normal form, so that `a and b` equals `b and a`, and likewise for `or`."""
        if clause.row not in self._tests:
            self._tests[clause.row] = self._gather(clause)
        return self._tests[clause.row]

    def _gather(self, clause: Clause) -> Tests:
        operator = clause.expression.operator if isinstance(clause.expression, Junction) else ""
        if operator == "or":
            return ((self._alternatives.setdefault(frozenset(map(self.tests, clause.parts)), clause.row), 1),)
        if operator:
            parts = [self.tests(part) for part in (clause.parts if operator == "and" else clause.parts[:1])]
            if operator == "unless":
                parts += [((row, 1),) for row in self.logic.nodes[clause.row].operands[1:]]
            joined: dict[int, int] = {}
            for part in parts:
                for row, mask in part:
                    joined[row] = joined.get(row, mask) & mask
            return tuple(sorted(joined.items()))
        test = self.logic.cause((clause.row, TRUE)).test
        return (test if test and test[0] in self.logic.scales else (clause.row, 1),)

    def without_duplicates(self, effects: list[Effect]) -> list[Effect]:
        """Warn of each effect that repeats an earlier one, and return the others."""
        earlier: dict[Tests, list[Effect]] = defaultdict(list)
        kept = []
        for effect in effects:
            twins = earlier[self.tests(effect.clauses[0])]
            if twin := next((each for each in twins[:4] if self._repeats(each, effect)), None):
                label = self.logic.base.label(effect.fact)
                message = f"{cited(twin, effect)} already draws `{label}` from the same condition"
                adds = claim_of(self.logic, twin) is None
                hint = "both fire, so the evidence counts twice; keep one" if adds else "keep one"
                report_pair(self.faults, "duplicate-rule", effect, twin, message, hint)
            else:
                twins.append(effect)
                kept.append(effect)
        return kept

    def _repeats(self, one: Effect, other: Effect) -> bool:
        """Whether two effects with the same condition are duplicates.

        They are not if one gives the LS and the other the LN, or if they contradict each other.
        """
        claims = {claim_of(self.logic, one), claim_of(self.logic, other)}
        if len(claims) > 1 and None not in claims:
            return False
        ratios = zip(one.factors[:2], other.factors[:2], strict=True)
        return not isinstance(one, Odds) or any(1 not in pair for pair in ratios)

    def without_subsumed(self, effects: list[Effect]) -> list[Effect]:
        """Warn of each effect that a more general one subsumes, and return the others.

        `if a then c` subsumes `if a and b then c`. A narrower rule with a different weight only refines a
        weighted one, and is not reported.
        """
        tries: dict[Hashable, _Trie] = defaultdict(_Trie)
        for effect in effects:
            clause, claim = effect.clauses[0], claim_of(self.logic, effect)
            if effect.reads_own_fact or (
                claim is None and isinstance(effect, Odds) and effect.factors[1] == 1
            ):
                continue
            tries[claim or effect.factors].add(self.tests(clause), effect)
            if claim and isinstance(clause.expression, Junction) and clause.expression.operator == "or":
                for part in clause.parts:
                    tries[claim].add(self.tests(part), effect)
        dropped: set[int] = set()
        for effect in effects:
            if not effect.reads_own_fact and (wider := self._wider(effect, tries, dropped)):
                dropped.add(effect.row)
                name, label = cited(wider, effect), self.logic.base.label(effect.fact)
                if claim_of(self.logic, wider):
                    message = f"whenever this holds, {name} has already settled `{label}`"
                    hint = "drop this rule, or narrow the other"
                else:
                    message = f"this repeats {name} and its weight, with a further test"
                    hint = "both fire and add up; weigh only the further test here, or drop the rule"
                report_pair(self.faults, "subsumed-rule", effect, wider, message, hint)
        return [effect for effect in effects if effect.row not in dropped]

    def _wider(self, effect: Effect, tries: dict[Hashable, _Trie], dropped: set[int]) -> Effect | None:
        """A more general effect that subsumes this one and is not itself `dropped`, or None."""
        tests, claim = self.tests(effect.clauses[0]), claim_of(self.logic, effect)
        if isinstance(effect, CertaintyFactor):
            claim = TRUE if effect.factors[0] > 0 else FALSE
        elif isinstance(effect, Odds):
            ls, ln, sign = effect.factors
            if ln != 1:
                claim = None
            elif ls > 1:
                claim = int(sign)
            else:
                claim = -int(sign)
        for key in (claim, effect.factors):
            for other in tries[key].implied_by(tests) if key in tries else ():
                # Equal weights on nested ranges are steps, so there the narrower rule must test more.
                wider = key is claim or len(self.tests(other.clauses[0])) < len(tests)
                if wider and other is not effect and other.row not in dropped:
                    return other
        return None


class _EvidencePaths:
    """Finds evidence that reaches one conclusion through two rules, and so counts twice.

    A rule's *sources* are the tests that would each fire it alone, directly or through other rules.
    """

    def __init__(self, logic: Logic, faults: Faults) -> None:
        self.logic, self.faults = logic, faults
        self._sources: dict[Requirement, dict[Requirement, None]] = {}
        self._readers = Counter(operand for node in logic.nodes for operand in node.operands)
        self._clauses: dict[int, Clause] = {}

    def sources(self, start: Requirement) -> dict[Requirement, None]:
        """The sources of a requirement as an ordered set, those nearest to the answers first.

        Rows with one reader are left out, since they cannot be counted twice.
        """
        logic, known = self.logic, self._sources
        for requirement in logic.walk(start, known):
            needs_all, parts, _ = logic.causes[requirement]
            found: dict[Requirement, None] = {}
            is_weight = logic.nodes[requirement[0]].operation in (op.CERTAINTY_WEIGHT, op.ODDS_WEIGHT)
            if requirement[1] in (TRUE, FALSE) and not (is_weight and logic.reach(requirement) <= 0):
                for part in () if needs_all else parts:
                    found |= known.get(part, {})
                if (
                    self._readers[requirement[0]] > 1
                    and logic.nodes[requirement[0]].operation is not op.ABOVE
                ):
                    found[requirement] = None
            if len(found) > MAX_SOURCES:
                listed = list(found)
                found = dict.fromkeys(listed[: MAX_SOURCES // 2] + listed[-MAX_SOURCES // 2 :])
            known[requirement] = found
        return known[start]

    def _contributions(self, effect: Effect) -> Iterator[tuple[int, Requirement]]:
        """Yield each direction in which an effect adds weight, and what makes it do so."""
        if isinstance(effect, Likelihood):
            yield from ((TRUE, (clause.row, TRUE)) for clause in effect.clauses)
        elif not effect.reads_own_fact:
            for way in (TRUE, FALSE):
                if 0 < self.logic.reach((effect.row, way)) < math.inf:
                    yield from ((way, part) for part in self.logic.cause((effect.row, way)).parts)

    def check(self, effects: list[Effect]) -> None:
        """Warn of each effect that shares a source, in the same direction, with an earlier one."""
        first: dict[tuple[int, Requirement], Effect] = {}
        for effect in effects:
            shared = [
                (source, other)
                for way, requirement in self._contributions(effect)
                for source in self.sources(requirement)
                if (other := first.setdefault((way, source), effect)) is not effect
            ]
            named = ((text, other) for source, other in reversed(shared) if (text := self._text(source)))
            if found := next(named, None):
                self._report(effect, *found)

    def _text(self, requirement: Requirement) -> str:
        """The condition of a requirement as it was written, or "" if no rule spells it out."""
        if not self._clauses:
            work = [clause for effect in self.logic.network.wiring.effects for clause in effect.clauses]
            while work:
                if (clause := work.pop()).row not in self._clauses:
                    self._clauses[clause.row] = clause
                    work += clause.parts
        row, want = requirement
        if row not in self._clauses:
            return ""
        text = f"`{expression_text(self._clauses[row].expression)}`"
        return f"{text} being false" if want < 0 else text

    def _report(self, effect: Effect, evidence: str, other: Effect) -> None:
        base = self.logic.base
        label = (
            base.variables[effect.fact[0]].name if isinstance(effect, Likelihood) else base.label(effect.fact)
        )
        message = f"{evidence} counts twice for `{label}`: here, and through {cited(other, effect)}"
        hint = "weights add up as if their evidence were independent; keep one path"
        report_pair(self.faults, "shared-evidence", effect, other, message, hint)
