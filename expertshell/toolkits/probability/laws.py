"""Draws with infinitely many values. A query cuts each into a few cells, whose moments have closed forms."""

import math
from abc import ABC, abstractmethod
from decimal import Context
from fractions import Fraction
from itertools import count
from typing import TypeAlias

import numpy as np

MAX_BITS = 100_000  # of one number: about 30,000 digits

# What lies strictly between two bounds, or, if they are equal, that one point. None is no bound.
Cell: TypeAlias = tuple[Fraction | None, Fraction | None]

_serials = count()


class InfiniteDistribution(ABC):
    """One draw, independent of all others."""

    def __init__(self) -> None:
        self._serial = next(_serials)

    def __lt__(self, other: "InfiniteDistribution") -> bool:
        return self._serial < other._serial

    @abstractmethod
    def moment(self, power: int, low: Fraction | None, high: Fraction | None) -> Fraction:
        """E(X^power) over one cell alone. Of power 0, that is the cell's probability."""

    def is_exact(self, cut: Fraction) -> bool:
        """Whether the moments on either side of this point are exact."""
        return True


class Uniform(InfiniteDistribution):
    """From 0 to 1."""

    def moment(self, power: int, low: Fraction | None, high: Fraction | None) -> Fraction:
        start = Fraction(0) if low is None else max(low, Fraction(0))
        end = Fraction(1) if high is None else min(high, Fraction(1))
        return Fraction(end ** (power + 1) - start ** (power + 1) if start < end else 0, power + 1)


class Geometric(InfiniteDistribution):
    """The trials up to and including the first success."""

    def __init__(self, chance: Fraction) -> None:
        super().__init__()
        self.chance = chance

    def is_exact(self, cut: Fraction) -> bool:
        return cut * self.chance.denominator.bit_length() <= MAX_BITS

    def moment(self, power: int, low: Fraction | None, high: Fraction | None) -> Fraction:
        if low is not None and low == high:
            after, last = math.ceil(low) - 1, math.floor(low)
        else:
            after, last = math.floor(low or 0), -1 if high is None else math.ceil(high) - 1
        return self._beyond(power, after) - (0 if high is None else self._beyond(power, last))

    def _beyond(self, power: int, trials: int) -> Fraction:
        """E(X^power) over X > trials alone. After that many misses, the wait starts afresh."""
        trials, miss, moments = max(trials, 0), 1 - self.chance, [Fraction(1)]
        for order in range(1, power + 1):
            lower = sum(math.comb(order, each) * moment for each, moment in enumerate(moments))
            moments.append(1 + lower * miss / self.chance)
        if self.is_exact(Fraction(trials)):
            share = miss**trials
        else:
            rounding = Context(prec=60 + miss.denominator.bit_length() // 3, Emin=-400)
            base = rounding.divide(miss.numerator, miss.denominator)
            share = Fraction(rounding.power(base, trials))
        return share * sum(
            math.comb(power, each) * trials ** (power - each) * moment for each, moment in enumerate(moments)
        )


class Normal(InfiniteDistribution):
    """With mean 0 and standard deviation 1."""

    _FAR = Fraction(40)  # no float is as small as the density here

    def is_exact(self, cut: Fraction) -> bool:
        return False

    def moment(self, power: int, low: Fraction | None, high: Fraction | None) -> Fraction:
        start = -self._FAR if low is None else max(low, -self._FAR)
        end = self._FAR if high is None else min(high, self._FAR)
        if start >= end:
            return Fraction(0)
        if (end - start) * (1 + abs(start)) < 1:
            # The ends of a narrow cell would cancel each other's digits, so it is integrated instead.
            half, (nodes, weights) = (end - start) / 2, np.polynomial.legendre.leggauss(12)
            points = [start + half * (1 + Fraction(node)) for node in nodes]
            terms = (Fraction(w) * z**power * _density(z) for z, w in zip(points, weights, strict=True))
            return half * sum(terms)
        total = Fraction(0) if power % 2 else _above(start) - _above(end)
        for order in range(2 - power % 2, power + 1, 2):
            edges = start ** (order - 1) * _density(start) - end ** (order - 1) * _density(end)
            total = (order - 1) * total + edges
        return total


def _density(point: Fraction) -> Fraction:
    return Fraction(math.exp(-(point**2) / 2) / math.sqrt(math.tau))


def _above(point: Fraction) -> Fraction:
    tail = Fraction(math.erfc(abs(point) / math.sqrt(2)) / 2)
    return tail if point > 0 else 1 - tail
