"""Random variables: tables, standard distributions, and formulas over them. Nothing is summed here."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

from expertshell.errors import ExpertShellError
from expertshell.toolkits.probability import laws
from expertshell.toolkits.probability.arithmetic import (
    ARITHMETIC,
    COMPARISONS,
    LOGIC,
    Number,
    Outcome,
    Polynomial,
    Value,
    too_long,
)
from expertshell.toolkits.probability.factors import WorkBudget

MAX_TRIALS = 10_000

Operand: TypeAlias = "RandomVariable | Value"
# For the values of a table's parents, the place of each of its own values with a whole weight.
RowWeights: TypeAlias = Callable[[tuple[Outcome, ...]], Iterable[tuple[int, int]] | None]


class ValueKind(StrEnum):
    TRUTH = "yes/no"  # counts as 1 or 0 in arithmetic
    NUMBER = "number"
    WORD = "word"


def _operator(name: str, reflected: bool = False) -> Callable[["RandomVariable", Operand], "RandomVariable"]:
    return lambda self, other: apply(name, other, self) if reflected else apply(name, self, other)


class RandomVariable:
    """Combine these with + - * / **, < <= > >=, `equals`, and & | ~ for events."""

    is_rounded = False  # whether its parameters were rounded, so that no answer about it is exact

    def __init__(
        self, kind: ValueKind, parents: Sequence["RandomVariable"] = (), is_finite: bool = True
    ) -> None:
        self.kind, self.parents, self.is_finite = kind, tuple(parents), is_finite

    __add__, __sub__, __mul__, __truediv__, __pow__ = (_operator(name) for name in "+-*/^")
    __radd__, __rsub__, __rmul__, __rtruediv__, __rpow__ = (_operator(name, True) for name in "+-*/^")
    __lt__, __le__, __gt__, __ge__ = (_operator(name) for name in ("<", "<=", ">", ">="))
    __and__, __or__, equals = (_operator(name) for name in ("and", "or", "="))

    def __neg__(self) -> "RandomVariable":
        return apply("-", 0, self)

    def __abs__(self) -> "RandomVariable":
        return apply("abs", self)

    def __invert__(self) -> "RandomVariable":
        return apply("not", self)

    def __bool__(self) -> bool:
        raise TypeError("a random variable is neither true nor false: join events with &, | and ~")


class Constant(RandomVariable):
    def __init__(self, value: Outcome) -> None:
        super().__init__(_kind([value]), (), not isinstance(value, Polynomial))
        self.value = value


class Draw(Constant):
    def __init__(self, law: laws.InfiniteDistribution) -> None:
        super().__init__(Polynomial(frozenset({((law,), 1)})))
        self.law = law


class TableVariable(RandomVariable):
    """Each row's weights add up to `scale`."""

    def __init__(
        self, parents: Sequence[RandomVariable], values: Sequence[Outcome], scale: int, row: RowWeights
    ) -> None:
        super().__init__(_kind(values), parents)
        self.values, self.scale, self.row = values, scale, row


class Formula(RandomVariable):
    def __init__(self, name: str, kind: ValueKind, *parents: RandomVariable) -> None:
        super().__init__(kind, parents, name == "sign" or all(parent.is_finite for parent in parents))
        self.name = name


def _kind(values: Sequence[Outcome]) -> ValueKind:
    types = set(map(type, values))
    if str in types and len(types) > 1:
        raise ExpertShellError("the values of one variable are all numbers or all words")
    return ValueKind.TRUTH if types == {bool} else ValueKind.WORD if types == {str} else ValueKind.NUMBER


def rational(number: Number) -> Fraction:
    """A float means the short fraction or decimal that was typed for it: 0.1 is 1/10, and 1 / 3 is 1/3."""
    if not isinstance(number, float):
        return Fraction(number)
    if not math.isfinite(number):
        raise ExpertShellError(f"{number} is not a finite number")
    simple = Fraction(number).limit_denominator(10**6)
    return simple if float(simple) == number else Fraction(str(number))


def _exact(value: Value) -> Value:
    if isinstance(value, str | bool):
        return value
    number = rational(value)
    return int(number) if number.denominator == 1 else number


def constant(number: Number) -> RandomVariable:
    """A variable with one value. A float stays a float, which marks it as rounded."""
    return Constant(number if isinstance(number, float) else _exact(number))


def _shown(number: Fraction) -> str:
    return f"{Decimal(number.numerator) / number.denominator:.20g}"


def _chance(number: Number) -> Fraction:
    if not 0 <= (chance := rational(number)) <= 1:
        raise ExpertShellError(f"{_shown(chance)} is no probability", "a probability lies between 0 and 1")
    return chance


def checked(chances: Mapping[Any, Number]) -> dict[Any, Fraction]:
    """The same distribution in fractions. It is refused unless it adds up to exactly 1."""
    exact = {value: _chance(chance) for value, chance in chances.items()}
    _scale(exact.values())
    if (total := sum(exact.values(), Fraction(0))) != 1:
        looks_rounded = abs(total - 1) < 0.02
        hint = "answers are exact, so nothing is rounded: write a third as 1/3" if looks_rounded else ""
        raise ExpertShellError(f"these probabilities add up to {_shown(total)}, not 1", hint)
    return exact


def _scale(chances: Iterable[Fraction]) -> int:
    scale = 1
    for denominator in {chance.denominator for chance in chances}:
        if (scale := math.lcm(scale, denominator)).bit_length() > laws.MAX_BITS:
            raise too_long()
    return scale


def conditional(
    parents: Sequence[RandomVariable], rows: Mapping[tuple[Value, ...], Mapping[Any, Number] | Number]
) -> RandomVariable:
    """For each combination of the parents' values, a distribution, or the chance of True.

    A combination that cannot occur may be left out.
    """
    if not all(parent.is_finite for parent in parents):
        raise ExpertShellError(
            "a table cannot depend on a variable with infinitely many values",
            "name a comparison, such as `tall: height > 180`, and depend on that",
        )
    exact = {
        tuple(map(_exact, given)): checked(
            row if isinstance(row, Mapping) else {True: row, False: 1 - _chance(row)}
        )
        for given, row in rows.items()
    }
    scale = _scale(chance for row in exact.values() for chance in row.values())
    values = list(dict.fromkeys(value for row in exact.values() for value in row))
    places = {value: place for place, value in enumerate(values)}
    weights = {
        given: [(places[value], int(chance * scale)) for value, chance in row.items()]
        for given, row in exact.items()
    }
    outcomes = [tuple(map(_exact, each)) if isinstance(each, tuple) else _exact(each) for each in values]
    return TableVariable(parents, outcomes, scale, weights.get)


def table(chances: Mapping[Any, Number]) -> RandomVariable:
    """A variable with a probability for each value: words, numbers, or True and False."""
    return conditional((), {(): chances})


def columns_of(
    parents: Sequence[RandomVariable], rows: Mapping[tuple[Value, ...], Mapping[tuple[Value, ...], Number]]
) -> list[RandomVariable]:
    """`conditional` for a joint table."""
    whole, keys = conditional(parents, rows), (key for row in rows.values() for key in row)
    columns = enumerate(zip(*keys, strict=True))
    return [Formula("pick", _kind(column), whole, Constant(place)) for place, column in columns]


def joint(chances: Mapping[tuple[Value, ...], Number]) -> list[RandomVariable]:
    """A variable for each column of the keys."""
    return columns_of((), {(): chances})


def together(*variables: RandomVariable) -> RandomVariable:
    """A variable whose values are tuples, for a joint distribution."""
    return Formula("tuple", ValueKind.WORD, *variables)


def bernoulli(chance: Number) -> RandomVariable:
    return conditional((), {(): chance})


def binomial(trials: Number, chance: Number) -> RandomVariable:
    """The successes in so many independent trials."""
    count, (hit, whole) = int(trials), _chance(chance).as_integer_ratio()
    if count != trials or not 0 <= count <= MAX_TRIALS:
        raise ExpertShellError(f"the trials of a binomial are a whole number from 0 to {MAX_TRIALS:,}")
    if count * whole.bit_length() > laws.MAX_BITS:
        raise too_long()

    def row(given: object) -> Iterator[tuple[int, int]]:
        weight = hit**count
        for hits in range(count, -1, -1):
            yield hits, weight
            weight = weight * hits * (whole - hit) // ((count - hits + 1) * hit)

    return TableVariable((), range(count + 1), whole**count, row) if hit else table({0: 1})


def integers(low: Number, high: Number) -> RandomVariable:
    """Each whole number from `low` to `high`, both included, equally likely."""
    if int(low) != low or int(high) != high or low > high:
        raise ExpertShellError("`integers` takes two whole numbers, the lower first")
    count = int(high) - int(low) + 1
    WorkBudget().spend(count)
    values = range(int(low), int(high) + 1)
    return TableVariable((), values, count, lambda given: ((place, 1) for place in range(count)))


def geometric(chance: Number) -> RandomVariable:
    """The trials up to and including the first success."""
    if not _chance(chance):
        raise ExpertShellError("with a chance of 0, the first success never comes")
    return Draw(laws.Geometric(_chance(chance)))


def uniform(low: Number, high: Number) -> RandomVariable:
    """A continuous variable, equally likely anywhere from `low` to `high`."""
    if low >= high:
        raise ExpertShellError("`uniform` takes two numbers, the lower first")
    return Draw(laws.Uniform()) * (rational(high) - rational(low)) + low


def normal(mean: Number, deviation: Number) -> RandomVariable:
    if deviation <= 0:
        raise ExpertShellError("the standard deviation of a normal variable is above 0")
    return Draw(laws.Normal()) * deviation + mean


def apply(name: str, *operands: Operand) -> RandomVariable:
    """An operator or function of the rule language. Many operands are taken two at a time."""
    parts = [each if isinstance(each, RandomVariable) else Constant(_exact(each)) for each in operands]
    if len(parts) > 2:
        return reduce(lambda left, right: apply(name, left, right), parts)
    kinds, is_finite = {part.kind for part in parts}, all(part.is_finite for part in parts)
    if name in LOGIC:
        if kinds != {ValueKind.TRUTH}:
            raise ExpertShellError(f"`{name}` takes conditions")
        return Formula(name, ValueKind.TRUTH, *parts)
    if name not in COMPARISONS and name not in ARITHMETIC:
        raise ExpertShellError(f"there is no operator `{name}`")
    if ValueKind.WORD in kinds and (len(kinds) > 1 or name not in ("=", "!=")):
        raise ExpertShellError(f"`{name}` takes numbers, and a value here is a word")
    if name in COMPARISONS:
        sides = parts if is_finite else [Formula("sign", ValueKind.NUMBER, parts[0] - parts[1]), Constant(0)]
        return Formula(name, ValueKind.TRUTH, *sides)
    # On either side of a cut, these three are polynomials.
    if name == "abs" and not is_finite:
        return parts[0] * (2 * (parts[0] > 0) - 1)
    if name in ("min", "max") and not is_finite:
        gap = parts[0] - parts[1]
        return parts[1] + gap * (gap > 0 if name == "max" else gap < 0)
    return Formula(name, ValueKind.NUMBER, *parts)
