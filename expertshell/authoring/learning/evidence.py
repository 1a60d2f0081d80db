"""One finding across many cases, as numbered outcomes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from expertshell.authoring.learning.cuts import MAX_CUTS, even_cuts, telling_cuts
from expertshell.kernels import Floats, Integers


class Evidence(NamedTuple):
    """The outcome in each case, or −1 where it is unknown."""

    codes: Integers
    outcomes: int
    cuts: Sequence[float] = ()  # if the outcomes are ranges
    silent: tuple[int, ...] = ()  # outcomes that the rules give no weight
    sureness: Floats | None = None

    def counts(self, labels: Integers, classes: int) -> Floats:
        """By outcome and class."""
        cells = (self.codes.astype(np.intp) + 1) * classes + labels
        found = np.bincount(cells, self.sureness, (self.outcomes + 1) * classes)
        return found.reshape(-1, classes)[1:].astype(float)

    @property
    def weights(self) -> Floats:
        """How much each case's outcome counts."""
        heard = np.ones(self.outcomes + 1)
        heard[[-1, *self.silent]] = 0
        return heard[self.codes] if self.sureness is None else heard[self.codes] * self.sureness

    def of(self, rows: Integers) -> "Evidence":
        return self._replace(
            codes=self.codes[rows], sureness=None if self.sureness is None else self.sureness[rows]
        )

    def ranged(self, labels: Integers, classes: int, even: bool) -> "Evidence":
        return self


class Numbers(NamedTuple):
    """A finding that is still to be cut into ranges. NaN is unknown."""

    values: Floats
    most_cuts: int = MAX_CUTS

    def of(self, rows: Integers) -> "Numbers":
        return self._replace(values=self.values[rows])

    def ranged(self, labels: Integers, classes: int, even: bool) -> Evidence:
        """Cases whose label is −1 have no say in where the cuts go."""
        known = ~np.isnan(self.values)
        numbers = self.values[used := known & (labels >= 0)]
        if not len(numbers) or numbers.min() == numbers.max():
            cuts = [0.0]
        else:
            cuts = (
                even_cuts(numbers, self.most_cuts)
                if even
                else telling_cuts(numbers, labels[used], classes, self.most_cuts)
            )
        codes = known.astype(np.int16) - 1
        for cut in cuts:
            codes += self.values > cut
        return Evidence(codes, len(cuts) + 1, cuts)
