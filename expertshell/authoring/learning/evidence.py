"""One finding across many cases, as numbered outcomes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from expertshell.authoring.learning.cuts import MAX_CUTS, quantile_cuts, supervised_cuts
from expertshell.kernels import Floats, Integers


class CodedFinding(NamedTuple):
    """The outcome in each case, or −1 where it is unknown."""

    codes: Integers
    outcomes: int
    cuts: Sequence[float] = ()  # if the outcomes are ranges
    unweighted: tuple[int, ...] = ()  # outcomes that the rules give no weight
    sureness: Floats | None = None

    def counts(self, labels: Integers, classes: int) -> Floats:
        """By outcome and class."""
        cells = (self.codes.astype(np.intp) + 1) * classes + labels
        found = np.bincount(cells, self.sureness, (self.outcomes + 1) * classes)
        return found.reshape(-1, classes)[1:].astype(float)

    @property
    def weights(self) -> Floats:
        """How much each case's outcome counts."""
        counts_by_outcome = np.ones(self.outcomes + 1)
        counts_by_outcome[[-1, *self.unweighted]] = 0
        return (
            counts_by_outcome[self.codes]
            if self.sureness is None
            else counts_by_outcome[self.codes] * self.sureness
        )

    def of(self, rows: Integers) -> "CodedFinding":
        return self._replace(
            codes=self.codes[rows], sureness=None if self.sureness is None else self.sureness[rows]
        )

    def discretised(self, labels: Integers, classes: int, even: bool) -> "CodedFinding":
        return self


class NumericFinding(NamedTuple):
    """A finding that is still to be cut into ranges. NaN is unknown."""

    values: Floats
    most_cuts: int = MAX_CUTS

    def of(self, rows: Integers) -> "NumericFinding":
        return self._replace(values=self.values[rows])

    def discretised(self, labels: Integers, classes: int, even: bool) -> CodedFinding:
        """The range that each number falls in. Cases whose label is −1 do not affect the cut points."""
        known = ~np.isnan(self.values)
        used = known & (labels >= 0)
        numbers = self.values[used]
        if not len(numbers) or numbers.min() == numbers.max():
            cuts = [0.0]
        elif even:
            cuts = quantile_cuts(numbers, self.most_cuts)
        else:
            cuts = supervised_cuts(numbers, labels[used], classes, self.most_cuts)
        codes = known.astype(np.int16) - 1
        for cut in cuts:
            codes += self.values > cut
        return CodedFinding(codes, len(cuts) + 1, cuts)
