"""Variable elimination over sparse tables. Whole numbers keep it exact, and are faster than fractions."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from expertshell.errors import ExpertShellError

MAX_ROWS = 2_000_000

Row: TypeAlias = tuple[int, ...]


class Factor(NamedTuple):
    """A weight for some combinations of places along its axes. Any other weighs 0."""

    axes: tuple[int, ...]
    rows: dict[Row, int]


class WorkBudget:
    """The work left to one query, in table rows. A row of long numbers counts as many."""

    def __init__(self) -> None:
        self.left = float(MAX_ROWS)

    def spend(self, rows: int, bits: int = 0, other_bits: int = 0) -> None:
        self.left -= min(rows, 2 * MAX_ROWS) * (1 + (bits + other_bits) / 4000 + bits * other_bits / 5e5)
        if self.left < 0:
            raise ExpertShellError(
                f"this query is too large: an exact answer takes more than {MAX_ROWS:,} table rows",
                "ask about fewer variables at once, or give them fewer values",
            )


def _picker(axes: Sequence[int], wanted: Sequence[int]) -> Callable[[Row], Row]:
    places = [axes.index(axis) for axis in wanted]
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def _bits(factor: Factor) -> int:
    return max(factor.rows.values(), default=0).bit_length()


def _product(left: Factor, right: Factor, budget: WorkBudget, without: int | None = None) -> Factor:
    """A hash join, which sums out the axis `without` as it goes."""
    shared = [axis for axis in left.axes if axis in right.axes]
    own = [axis for axis in left.axes if axis != without]
    new = [axis for axis in right.axes if axis != without and axis not in shared]
    partners = defaultdict(list)
    key, tail = _picker(right.axes, shared), _picker(right.axes, new)
    for row, weight in right.rows.items():
        partners[key(row)].append((tail(row), weight))
    key, head = _picker(left.axes, shared), _picker(left.axes, own)
    matches = [partners.get(key(row), ()) for row in left.rows]
    budget.spend(sum(map(len, matches)), _bits(left), _bits(right))
    rows: dict[Row, int] = defaultdict(int)
    for start, weight, found in zip(map(head, left.rows), left.rows.values(), matches, strict=True):
        for end, other in found:
            rows[start + end] += weight * other
    return Factor((*own, *new), rows)


def _multiplied(factors: list[Factor], budget: WorkBudget, without: int | None = None) -> Factor:
    *small, largest = sorted(factors, key=lambda factor: (len(factor.axes), len(factor.rows)))
    result = small[0] if small else Factor((), {(): 1})
    for factor in small[1:]:
        result = _product(result, factor, budget)
    return _product(largest, result, budget, without)


def _observed(factor: Factor, fixed: dict[int, int]) -> Factor:
    if not (known := [axis for axis in factor.axes if axis in fixed]):
        return factor
    free = tuple(axis for axis in factor.axes if axis not in fixed)
    seen, rest, wanted = _picker(factor.axes, known), _picker(factor.axes, free), tuple(map(fixed.get, known))
    return Factor(free, {rest(row): weight for row, weight in factor.rows.items() if seen(row) == wanted})


def marginal(
    factors: Sequence[Factor], sizes: Sequence[int], kept: Sequence[int], budget: WorkBudget
) -> dict[Row, int]:
    """The product of the factors, summed over every axis but those kept.

    The next axis to go is always the one whose neighbours make the smallest table.
    """
    # An axis that is known to be at one place ties no factors together.
    fixed = {
        axes[0]: next(iter(rows))[0]
        for axes, rows in factors
        if len(axes) == len(rows) == 1 and axes[0] not in kept
    }
    live: dict[int, Factor] = {}
    holders, neighbours = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    lengths = [round(1000 * math.log(size or 1)) for size in sizes]
    costs, queue = [0] * len(sizes), list[tuple[int, int]]()

    def add(number: int, factor: Factor) -> None:
        live[number] = factor
        for axis in factor.axes:
            holders[axis].add(number)
            costs[axis] += sum(lengths[other] for other in {*factor.axes} - neighbours[axis] - {axis})
            neighbours[axis].update(factor.axes)
            if axis not in kept:
                heapq.heappush(queue, (costs[axis], axis))

    for number, factor in enumerate(factors):
        add(number, _observed(factor, fixed))
    while queue:
        cost, axis = heapq.heappop(queue)
        if cost == costs[axis] and axis in holders:
            bucket = [live.pop(number) for number in sorted(holders.pop(axis)) if number in live]
            result = _multiplied(bucket, budget, axis)
            for other in result.axes:
                costs[other] -= lengths[axis]
            add(len(factors) + axis, result)
    axes, rows = _multiplied(list(live.values()), budget)
    return dict(zip(map(_picker(axes, kept), rows), rows.values(), strict=True))
