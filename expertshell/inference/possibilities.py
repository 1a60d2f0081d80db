"""What is still possible for some conditions, however the unknown answers are filled in.

Can none of them hold? Can two that disagree hold at once? Each condition is broken down into tests of
*subjects*: a question, a number that is compared, or a conclusion that is not looked into. The subjects
are split into cases one after another, as in a decision tree. Where a bad outcome depends on the answers,
that tree becomes rows of the graph. Subjects are taken as independent, so an outcome may be called
possible that is not, but never the reverse.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from expertshell.inference import operations as op
from expertshell.inference.scales import NO_BIT, UNKNOWN_BIT, YES_BIT, Scale, bits_of
from expertshell.rulebase.base import Variable
from expertshell.syntax.tree import mirrored
from expertshell.values.numbers import Number
from expertshell.values.quantities import Quantity

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring

# For one name. Past either, its rules are taken to leave every outcome possible.
MAX_STEPS = 60_000
MAX_DEPTH = 150


class Subject:
    """Something that has one of several cases. A set of cases is a mask of bits; bit 0 is "undecided"."""

    def __init__(
        self, number: int, known: int, may_be: Callable[[int], int], undecided: Callable[[], int] | None
    ) -> None:
        """`may_be` makes a row that is false once a mask of known cases is ruled out, and `undecided` one
        that is false once the subject is sure to be decided. It is None if the subject always will be."""
        self.number, self.known, self.may_be, self.undecided = number, known, may_be, undecided
        self.cases = known | UNKNOWN_BIT if undecided else known


class Test(NamedTuple):
    subject: Subject
    cases: int


class Joined(NamedTuple):
    is_all: bool
    parts: frozenset["Test | Joined"]


Formula: TypeAlias = bool | Test | Joined
# The conditions that may still hold, each with what it claims.
Claims: TypeAlias = frozenset[tuple[Formula, Hashable]]


class _TooLargeError(Exception):
    pass


def _test(subject: Subject, cases: int) -> Formula:
    cases &= subject.cases
    return cases == subject.cases or (cases != 0 and Test(subject, cases))


def _joined(is_all: bool, parts: Sequence[Formula]) -> Formula:
    """An `and` or an `or`, with the tests of each subject merged into one."""
    cases: dict[Subject, int] = {}
    others: set[Test | Joined] = set()
    work = list(parts)
    while work:
        part = work.pop()
        if isinstance(part, bool):
            if part != is_all:
                return part
        elif isinstance(part, Test):
            before = cases.get(part.subject, part.cases)
            cases[part.subject] = before & part.cases if is_all else before | part.cases
        elif part.is_all == is_all:
            work += part.parts
        else:
            others.add(part)
    for subject, merged in cases.items():
        test = _test(subject, merged)
        if not isinstance(test, bool):
            others.add(test)
        elif test != is_all:
            return test
    return Joined(is_all, frozenset(others)) if len(others) > 1 else next(iter(others), is_all)


class Possibilities:
    def __init__(self, wiring: "Wiring", looped: Container[int], ranged: Container[int]) -> None:
        """`looped` are the rows on a loop of rules, and `ranged` the numbers that always have a range."""
        self._ranged, self._adds_rows = ranged, True
        self._wiring, self._graph, self._looped = wiring, wiring.graph, looped
        self._expressions = wiring.expressions
        self._true, self._false = self._graph.constant(1.0), self._graph.constant(-1.0)
        self._subjects: dict[Hashable, Subject] = {}
        self._scales: dict[int, Scale] = {}
        self._formulas: dict[tuple[int, bool], Formula] = {}
        self._steps = 0

    def failure(self, claims: Sequence[tuple[int, Hashable]]) -> int:
        """A row that is false once some condition is sure to hold, and all that can hold agree.

        `claims` has the row of each condition, and anything that is equal for those that agree.
        """
        self._steps = 0
        try:
            return self._split(
                frozenset((self._formula(row, True, 0), claim) for row, claim in claims), {}, 0
            )
        except _TooLargeError:
            return self._true

    def never_fails(self, claims: Sequence[tuple[int, Hashable]]) -> bool:
        """Whether that row would be false whatever is answered. This leaves the graph as it is."""
        self._adds_rows = False
        return self.failure(claims) == self._false

    def _spend(self, steps: int, depth: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS or depth > MAX_DEPTH:
            raise _TooLargeError

    def _split(self, claims: Claims, done: dict[Claims, int], depth: int) -> int:
        claims = frozenset(claim for claim in claims if claim[0] is not False)
        made = {claim for formula, claim in claims if formula is True}
        if not claims or len(made) > 1:
            return self._true
        if made and all(claim in made for _, claim in claims):
            return self._false
        if claims not in done:
            tests = self._tests_in([formula for formula, _ in claims])
            subject = min(tests, key=lambda each: each.number)
            by_outcome: dict[int, int] = defaultdict(int)
            for cases in self._alike(subject, tests[subject]):
                settled: dict[Formula, Formula] = {}
                given = frozenset(
                    (self._given(formula, subject, cases, settled), claim) for formula, claim in claims
                )
                self._spend(len(claims), depth)
                by_outcome[self._split(given, done, depth + 1)] |= cases
            done[claims] = self._branching(subject, by_outcome)
        return done[claims]

    def _tests_in(self, formulas: list[Formula]) -> dict[Subject, set[int]]:
        tests: dict[Subject, set[int]] = defaultdict(set)
        seen = set()
        while formulas:
            formula = formulas.pop()
            if isinstance(formula, Test):
                tests[formula.subject].add(formula.cases)
            elif isinstance(formula, Joined) and formula not in seen:
                seen.add(formula)
                formulas += formula.parts
        return tests

    def _alike(self, subject: Subject, masks: set[int]) -> list[int]:
        """The sets of cases that none of these tests tells apart."""
        groups = [subject.cases]
        for mask in sorted(masks):
            self._spend(len(groups), 0)
            groups = [part for group in groups for part in (group & mask, group & ~mask) if part]
        return groups

    def _given(self, formula: Formula, subject: Subject, cases: int, done: dict[Formula, Formula]) -> Formula:
        """What is left of a formula once a subject is known to be in one of these cases."""
        if isinstance(formula, Test):
            return bool(formula.cases & cases) if formula.subject is subject else formula
        if isinstance(formula, bool):
            return formula
        if formula not in done:
            self._spend(len(formula.parts), 0)
            done[formula] = _joined(
                formula.is_all, [self._given(part, subject, cases, done) for part in formula.parts]
            )
        return done[formula]

    def _branching(self, subject: Subject, by_outcome: dict[int, int]) -> int:
        if len(by_outcome) == 1:
            return next(iter(by_outcome))
        if not self._adds_rows:
            return self._true
        ways = []
        for outcome, cases in by_outcome.items():
            if outcome != self._false:
                possible = [subject.may_be(cases & subject.known)] if cases & subject.known else []
                possible += [subject.undecided()] if subject.undecided and cases & UNKNOWN_BIT else []
                ways.append(self._graph.add(op.MINIMUM, self._graph.add(op.MAXIMUM, *possible), outcome))
        return self._graph.add(op.MAXIMUM, *ways)

    def _formula(self, row: int, is_true: bool, depth: int) -> Formula:
        """When a row is true; or when it is false. An undecided one is neither."""
        if (row, is_true) not in self._formulas:
            operation, operands, _ = self._graph.nodes[row]
            self._spend(1 + len(operands), depth)
            if row in self._looped or row in self._choices or not self._wiring.is_plain_logic(row):
                subject, true_cases = self._tested(row)
                formula = _test(subject, true_cases if is_true else subject.known & ~true_cases)
            else:
                parts = [
                    self._formula(each, is_true != (operation is op.NOT), depth + 1) for each in operands
                ]
                formula = _joined((operation is op.MINIMUM) == is_true, parts)
            self._formulas[row, is_true] = formula
        return self._formulas[row, is_true]

    def _subject(
        self, key: Hashable, known: int, may_be: Callable[[int], int], undecided: Callable[[], int] | None
    ) -> Subject:
        return self._subjects.setdefault(key, Subject(len(self._subjects), known, may_be, undecided))

    def _tested(self, row: int) -> tuple[Subject, int]:
        """The subject that a row tests, and the cases in which the row is true."""
        operation, operands, _ = self._graph.nodes[row]
        if operation in op.SIGN_OF:
            return self._comparison(op.SIGN_OF[operation], *operands)
        variable = self._choices.get(row)
        if variable and variable.type.has_one_choice:
            rows = [self._wiring.value[fact] for fact in variable.facts]
            return self._one_of(variable, rows), 2 << rows.index(row)
        graph = self._graph

        def may_be(cases: int) -> int:
            return {YES_BIT: row, NO_BIT: graph.add(op.NOT, row)}.get(cases, self._true)

        def undecided() -> int:
            return self._stays_open(variable, [row, graph.add(op.NOT, row)])

        is_decided = operation in (op.ABOVE, op.PRESENT) or (
            variable and variable.key not in self._wiring.askable
        )
        return self._subject(row, YES_BIT | NO_BIT, may_be, None if is_decided else undecided), YES_BIT

    def _one_of(self, variable: Variable, rows: list[int]) -> Subject:
        def may_be(cases: int) -> int:
            return self._graph.add(op.MAXIMUM, *(rows[bit - 1] for bit in bits_of(cases)))

        undecided = (
            (lambda: self._stays_open(variable, rows)) if variable.key in self._wiring.askable else None
        )
        return self._subject(variable.key, (2 << len(rows)) - 2, may_be, undecided)

    def _stays_open(self, question: Variable | None, outcomes: list[int]) -> int:
        """A row that is true unless one of the outcomes holds, or there is a question that can be asked."""
        settling = [self._expressions.above(self._graph.add(op.MAXIMUM, *outcomes))]
        settling += [self._wiring.askable[question.key]] if question else []
        return self._graph.add(op.NOT, self._graph.add(op.MAXIMUM, *settling))

    def _comparison(self, sign: str, left: int, right: int) -> tuple[Subject, int]:
        graph = self._graph
        if graph.is_constant(left) or (left > right and not graph.is_constant(right)):
            sign, left, right = mirrored(sign), right, left
        # Two numbers that are compared with each other make a number line with one cut.
        is_pair = not graph.is_constant(right) or graph.is_constant(left)
        scale = Scale([0.0], Number()) if is_pair else self._scale(left)

        def compared(sign: str, place: int) -> int:
            return graph.add(
                op.COMPARISONS[sign], left, right if is_pair else graph.constant(scale.cuts[place])
            )

        def may_be(cases: int) -> int:
            runs = [
                [bit for _, bit in run]
                for _, run in groupby(enumerate(bits_of(cases)), lambda each: each[1] - each[0])
            ]
            ways = []
            for first, last in ((run[0], run[-1]) for run in runs):
                ends = [compared(">" if first % 2 else ">=", first // 2 - 1)] if first > 1 else []
                ends += (
                    [compared("<" if last % 2 else "<=", (last - 1) // 2)]
                    if last <= 2 * len(scale.cuts)
                    else []
                )
                ways.append(graph.add(op.MINIMUM, *ends) if ends else self._true)
            return graph.add(op.MAXIMUM, *ways)

        doubtful = [row for row in (left, right) if not graph.is_constant(row) and row not in self._ranged]

        def undecided() -> int:
            return graph.add(
                op.NOT, graph.add(op.MINIMUM, *(graph.add(op.HAS_RANGE, row) for row in doubtful))
            )

        subject = self._subject(
            (left, right if is_pair else None), scale.known, may_be, undecided if doubtful else None
        )
        return subject, scale.where(sign, 0.0 if is_pair else graph.blank[right])

    def _scale(self, row: int) -> Scale:
        """A question's limits check its answers, but say nothing of one that is unknown."""
        if row not in self._scales:
            own = self._scalars.get(row)
            quantity = type(own)() if isinstance(own, Quantity) else Number()
            self._scales[row] = Scale(self._cuts[row], quantity)
        return self._scales[row]

    @cached_property
    def _cuts(self) -> dict[int, set[float]]:
        """By the row of a number, the constants that it is compared with."""
        graph, cuts = self._graph, defaultdict(set)
        for operation, operands, _ in graph.nodes:
            if operation in op.SIGN_OF:
                for row, other in (operands, operands[::-1]):
                    if graph.is_constant(other):
                        cuts[row].add(graph.blank[other])
        return cuts

    @cached_property
    def _scalars(self) -> dict[int, object]:
        variables = self._wiring.base.variables.values()
        return {self._wiring.value[each.facts[0]]: each.type for each in variables if each.type.is_scalar}

    @cached_property
    def _choices(self) -> dict[int, Variable]:
        """By the row of each choice, its question, unless rules or a model have a say in it."""
        asked = [each for each in self._wiring.base.questions.values() if not each.source.is_derived]
        return {
            self._wiring.value[fact]: each for each in asked if not each.type.is_scalar for fact in each.slots
        }
