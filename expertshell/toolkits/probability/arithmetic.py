"""What each operator does to single values. Numbers stay exact until a root or a logarithm is irrational."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

from expertshell.errors import ExpertShellError
from expertshell.toolkits.probability.laws import MAX_BITS, InfiniteDistribution

MAX_DEGREE = 20
MAX_TERMS = 100_000

Number: TypeAlias = int | Fraction | float
Value: TypeAlias = bool | Number | str
# Inside a query: a value, a polynomial, a row of a joint table, or None where there is none, as for 1 / 0.
Outcome: TypeAlias = Any


class NotExactError(ExpertShellError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"this cannot be answered exactly: {reason}",
            "a geometric, uniform or normal variable has infinitely many values; "
            "compare it with a number, or take E or Var of sums and products",
        )


def too_long() -> ExpertShellError:
    return ExpertShellError(f"a number here is too large: it has over {MAX_BITS * 3 // 10:,} digits")


@dataclass(frozen=True)
class Polynomial:
    """A value that depends on draws. Each term is a product of them, in order, with its coefficient."""

    terms: frozenset[tuple[tuple[InfiniteDistribution, ...], Number]]

    def __add__(self, other: Outcome) -> Outcome:
        terms = defaultdict(int, self.terms)
        for draws, coefficient in terms_of(other).items():
            terms[draws] += coefficient
        return _collected(terms)

    def __mul__(self, other: Outcome) -> Outcome:
        others, terms = terms_of(other).items(), defaultdict[tuple[InfiniteDistribution, ...], Number](int)
        if len(self.terms) * len(others) > MAX_TERMS:
            raise ExpertShellError(f"this query is too large: it multiplies out to over {MAX_TERMS:,} terms")
        for draws, coefficient in self.terms:
            for more, factor in others:
                terms[tuple(sorted(draws + more))] += coefficient * factor
        if max(map(len, terms)) > MAX_DEGREE:
            raise ExpertShellError(f"this query is too large: it takes a power above {MAX_DEGREE}")
        return _collected(terms)

    def __sub__(self, other: Outcome) -> Outcome:
        return self + other * -1

    def __rsub__(self, other: Outcome) -> Outcome:
        return self * -1 + other

    __radd__, __rmul__ = __add__, __mul__


def terms_of(value: Outcome) -> dict[tuple[InfiniteDistribution, ...], Number]:
    return dict(value.terms) if isinstance(value, Polynomial) else {(): value}


def _collected(terms: Mapping[tuple[InfiniteDistribution, ...], Number]) -> Outcome:
    if any(isinstance(each, float) and not math.isfinite(each) for each in terms.values()):
        raise OverflowError
    kept = frozenset(term for term in terms.items() if term[1])
    return Polynomial(kept) if any(draws for draws, _ in kept) else terms.get((), 0)


def bits_of(value: Outcome) -> int:
    if isinstance(value, int):
        return value.bit_length()
    if isinstance(value, Polynomial):
        return max(bits_of(coefficient) for _, coefficient in value.terms)
    return max(map(int.bit_length, value.as_integer_ratio())) if type(value) is Fraction else 0


def _refuse_draws(*values: Outcome) -> None:
    if any(isinstance(value, Polynomial) for value in values):
        raise NotExactError("it takes a root, logarithm, exponential, rounding or reciprocal of a draw")


def _power(base: Outcome, exponent: Outcome) -> Outcome:
    if isinstance(base, Polynomial) and isinstance(exponent, int) and exponent >= 0:
        return math.prod([base] * min(exponent, MAX_DEGREE + 1))
    _refuse_draws(base, exponent)
    if isinstance(base, float) or not isinstance(exponent, int):
        return root(base) if exponent == 0.5 else math.pow(base, exponent)
    if (bits_of(base) - 1) * abs(exponent) > MAX_BITS:
        raise too_long()
    return Fraction(base) ** exponent


def _divide(top: Outcome, bottom: Outcome) -> Outcome:
    _refuse_draws(bottom)
    return top * (Fraction(1) / bottom)


def root(number: Number) -> Number:
    _refuse_draws(number)
    guess = Fraction(*map(math.isqrt, number.as_integer_ratio()))
    return guess if guess**2 == number and not isinstance(number, float) else math.sqrt(number)


def _transcendental(function: Callable[[float], float], exact: dict[Number, int], number: Number) -> Number:
    _refuse_draws(number)
    return exact[number] if number in exact else function(float(number))


def _round(number: Outcome, places: Outcome = 0) -> Outcome:
    """Halves go away from zero, as in rules."""
    _refuse_draws(number, places)
    scale: Fraction = _power(10, int(places))
    return math.floor(abs(number) * scale + Fraction(1, 2)) / scale * (1 if number > 0 else -1)


def _compare(holds: Callable[[Any, Any], bool], left: Outcome, right: Outcome) -> bool:
    """Rounded numbers this close are equal, as in rules: sqrt(2) ^ 2 is 2."""
    rounded = isinstance(left, float) or isinstance(right, float)
    return holds(0, 0) if rounded and math.isclose(left, right, rel_tol=1e-13) else holds(left, right)


_SIGNS = {"<": "lt", "<=": "le", "=": "eq", "!=": "ne", ">=": "ge", ">": "gt"}
COMPARISONS = {sign: partial(_compare, getattr(operator, name)) for sign, name in _SIGNS.items()}
LOGIC: dict[str, Callable[..., bool]] = {"and": operator.and_, "or": operator.or_, "not": operator.not_}
ARITHMETIC: dict[str, Callable[..., Outcome]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "^": _power,
    "min": min,
    "max": max,
    "abs": abs,
    "round": _round,
    "sqrt": root,
    "log": partial(_transcendental, math.log, {1: 0}),
    "exp": partial(_transcendental, math.exp, {0: 1}),
}
_OPERATIONS: dict[str, Callable[..., Outcome]] = {
    **COMPARISONS,
    **LOGIC,
    **ARITHMETIC,
    "tuple": lambda *values: values,
    "pick": operator.getitem,
}
_SHORT_CIRCUIT = {"and": False, "or": True}


def computed(name: str, values: tuple[Outcome, ...]) -> Outcome:
    if any(value is None for value in values):
        # `x != 0 and 1 / x > 2` is false, not undefined, where x is 0.
        return _SHORT_CIRCUIT.get(name) if _SHORT_CIRCUIT.get(name) in values else None
    try:
        result = _OPERATIONS[name](*values)
        if isinstance(result, float) and not math.isfinite(result):
            raise OverflowError
    except (ZeroDivisionError, ValueError):
        return None
    except OverflowError:
        raise ExpertShellError(f"a number here is too large for `{name}`") from None
    return result.numerator if type(result) is Fraction and result.denominator == 1 else result
