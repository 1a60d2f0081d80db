"""What states emit: symbols, or normally distributed numbers. Tables here have a column for each step."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from expertshell.kernels import Floats, Integers, groups

LARGEST = 1e150  # whose square is still a number


class Steps(NamedTuple):
    """A row for each channel of symbols, where a gap is GAP, and for each of numbers, where it is NaN."""

    symbols: Integers
    numbers: Floats

    def at(self, places: "slice | Integers") -> "Steps":
        return Steps(self.symbols[:, places], self.numbers[:, places])

    @property
    def length(self) -> int:
        return int(self.symbols.shape[1])


class Smoothing(NamedTuple):
    """What keeps an estimate from fitting its data too well."""

    floor: Floats  # the least variance of each row of numbers
    added: float = 0.0  # to each count
    prior_covariance: Floats | None = (
        None  # a covariance of all rows of numbers, which each state's is drawn toward
    )
    prior_steps: float = 0.0  # as if by so many steps


def shares(counts: Floats, added: float, otherwise: Floats) -> Floats:
    """Each row as a distribution. A row without counts keeps the values that it had, and 0 stays 0."""
    counts = counts + added * (otherwise > 0)
    totals = counts.sum(axis=-1, keepdims=True)
    found: Floats = np.divide(counts, totals, out=otherwise.copy(), where=totals > 0)
    return found


def is_covariance(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return np.allclose(matrix, matrix.T, 1e-6, 0)


class Categorical(NamedTuple):
    row: int
    probabilities: Floats  # by state and symbol

    def table(self) -> Floats:
        """Log probabilities, with a last column for a gap."""
        with np.errstate(divide="ignore"):
            logs: Floats = np.log(np.column_stack([self.probabilities, np.ones(len(self.probabilities))]))
        return logs

    def add_logs(self, steps: Steps, logs: Floats) -> None:
        symbols = steps.symbols[self.row]
        if len(symbols) >= self.probabilities.shape[1]:
            logs += self.table().take(symbols, axis=1)
            return
        with np.errstate(divide="ignore"):
            logs += np.log(np.where(symbols < 0, 1, self.probabilities.take(symbols, axis=1)))

    def statistics(self, steps: Steps, weights: Floats) -> Floats:
        symbols, size = steps.symbols[self.row].astype(np.intp) + 1, self.probabilities.shape[1] + 1
        return np.array([np.bincount(symbols, each, size)[1:] for each in weights], float)

    def refitted(self, counts: Floats, smoothing: Smoothing) -> "Categorical":
        return self._replace(probabilities=shares(counts, smoothing.added, self.probabilities))

    def draw(self, state: int, places: Integers, steps: Steps, random: np.random.Generator) -> None:
        chances = self.probabilities[state]
        steps.symbols[self.row, places] = random.choice(len(chances), len(places), p=chances)


class Gaussian(NamedTuple):
    """With `given`, there is a distribution for each symbol in that row; without, the first axis has one."""

    rows: tuple[int, ...]
    means: Floats  # by symbol, state and row
    spread: Floats  # variances of that shape, or covariances with one more axis
    given: int | None = None

    @property
    def is_full(self) -> bool:
        return self.spread.ndim == 4

    def _groups(self, steps: Steps) -> Iterator[tuple[int, "slice | Integers", Integers, Floats]]:
        """Group the steps that have the same given symbol and the same gaps.

        Yields the symbol, the steps' places, the rows present, and the deviations by state, row and step.
        """
        numbers, everything = steps.numbers[list(self.rows)], np.arange(len(self.rows))
        present = ~np.isnan(numbers)
        alike: list[tuple[int, slice | Integers, Integers]] = []
        for symbol in range(len(self.means)):
            if self.given is None and present.all():
                alike.append((symbol, slice(None), everything))
                continue
            chosen = (
                np.ones(steps.length, bool) if self.given is None else steps.symbols[self.given] == symbol
            )
            places = np.flatnonzero(chosen)
            if present[:, places].all():
                alike.append((symbol, places, everything))
            elif not self.is_full:
                alike += [(symbol, places[present[row, places]], everything[[row]]) for row in everything]
            else:
                packed = np.ascontiguousarray(np.packbits(present[:, places], axis=0).T)
                which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
                alike += [
                    (symbol, places[own], everything[present[:, places[own[0]]]]) for own in groups(which)
                ]
        for symbol, where, rows in alike:
            if (values := numbers[:, where][rows]).size:
                yield symbol, where, rows, values - self.means[symbol][:, rows, None]

    def add_logs(self, steps: Steps, logs: Floats) -> None:
        for symbol, places, rows, deviations in self._groups(steps):
            spread = self.spread[symbol][:, rows]
            if self.is_full:
                roots = np.linalg.cholesky(spread[:, :, rows])
                deviations, sds = np.linalg.inv(roots) @ deviations, np.diagonal(roots, 0, 1, 2)
            else:
                sds = np.sqrt(spread)
                deviations /= sds[:, :, None]
            squares = np.einsum("srt,srt->st", deviations, deviations)
            squares += (2 * np.log(sds) + math.log(2 * math.pi)).sum(axis=1, keepdims=True)
            squares *= -0.5
            logs[:, places] += squares

    def statistics(self, steps: Steps, weights: Floats) -> Floats:
        """By symbol, state and row: the weight, the sum of deviations, and the sums of their products."""
        sums = np.zeros((*self.means.shape, 2 + (len(self.rows) if self.is_full else 1)))
        for symbol, places, rows, deviations in self._groups(steps):
            total = weights[:, places].sum(axis=1)[:, None, None]
            weighted = deviations * weights[:, None, places]
            first = weighted.sum(axis=2, keepdims=True)
            if not self.is_full:
                second = np.einsum("srt,srt->sr", weighted, deviations)[:, :, None]
            else:
                second = weighted @ deviations.mT
                if len(rows) < len(self.rows):
                    # A missing number counts with its mean and covariance, given those that are present.
                    whole, known = self.spread[symbol], self.spread[symbol][:, rows]
                    slopes = np.linalg.solve(known[:, :, rows], known).mT
                    first, second = (
                        slopes @ first,
                        slopes @ second @ slopes.mT + total * (whole - slopes @ known),
                    )
                    rows = np.arange(len(self.rows))
            sums[symbol][:, rows] += np.concatenate([np.broadcast_to(total, first.shape), first, second], 2)
        return sums

    def refitted(self, sums: Floats, smoothing: Smoothing) -> "Gaussian":
        rows, weight, second = list(self.rows), sums[..., 0], sums[..., 2:]
        seen = weight > 1e-100
        weight = np.where(seen, weight, 1)
        shift, floor = sums[..., 1] / weight, smoothing.floor[rows]
        prior_covariance = (
            np.zeros((len(rows),) * 2)
            if smoothing.prior_covariance is None
            else smoothing.prior_covariance[np.ix_(rows, rows)]
        )
        if self.is_full:
            scatter = second - sums[..., 1, None] * shift[..., None, :]
            spread = (scatter + smoothing.prior_steps * prior_covariance) / (
                weight[..., None] + smoothing.prior_steps
            )
            units = np.sqrt(np.outer(floor, floor))
            sizes, axes = np.linalg.eigh(spread / units)
            spread = spread + units * ((axes * np.maximum(1 - sizes, 0)[..., None, :]) @ axes.mT)
            spread = np.where(seen[..., None], (spread + spread.mT) / 2, self.spread)
        else:
            scatter = second[..., 0] - sums[..., 1] * shift
            spread = (scatter + smoothing.prior_steps * np.diag(prior_covariance)) / (
                weight + smoothing.prior_steps
            )
            spread = np.where(seen, np.maximum(spread, floor), self.spread)
        return self._replace(means=self.means + shift * seen, spread=spread)

    def least_variance(self, floor: Floats) -> Floats:
        """Each state's least variance in any direction, as a multiple of the floor."""
        sds = np.sqrt(floor[list(self.rows)])
        sizes = np.linalg.eigvalsh(self.spread / np.outer(sds, sds)) if self.is_full else self.spread / sds**2
        return sizes.min(axis=(0, 2))  # type: ignore[no-any-return]

    def draw(self, state: int, places: Integers, steps: Steps, random: np.random.Generator) -> None:
        for symbol, (means, spread) in enumerate(
            zip(self.means[:, state], self.spread[:, state], strict=True)
        ):
            own = places if self.given is None else places[steps.symbols[self.given, places] == symbol]
            noise = random.standard_normal((len(means), len(own)))
            noise = np.linalg.cholesky(spread) @ noise if self.is_full else np.sqrt(spread)[:, None] * noise
            steps.numbers[np.array(self.rows)[:, None], own] = means[:, None] + noise


Channel: TypeAlias = Categorical | Gaussian
