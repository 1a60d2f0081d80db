"""Classifying sequences on arrays, by a hidden Markov model for each class."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats
from expertshell.toolkits import arrays
from expertshell.toolkits.hmm import classifier
from expertshell.toolkits.hmm.hidden import checked_state_count, encode_arrays


class SequenceClassifier:
    """Trained on sequences that lie end to end, with a label and a length for each.

    `symbols` and `numbers` have a cell or a row for each step; give either or both.
    Cross-validation chooses `states` and `full` unless they are given, and whether the numbers depend on
    a column of symbols unless they are `independent`.
    """

    def __init__(
        self,
        labels: ArrayLike,
        lengths: ArrayLike,
        *,
        symbols: ArrayLike | None = None,
        numbers: ArrayLike | None = None,
        states: int | None = None,
        full: bool | None = None,
        independent: bool = False,
        multiplex: bool = False,
        seed: int = 0,
    ) -> None:
        seen = encode_arrays(symbols, numbers, lengths)
        try:
            self._classes, codes = np.unique(np.asarray(labels), return_inverse=True)
        except (TypeError, ValueError):
            raise ExpertShellError("`labels` must be all texts or all numbers") from None
        arrays.check_shape(codes, "labels", seen.lengths.shape)
        if not 2 <= len(self._classes) <= classifier.MAX_CLASSES or (self._classes != self._classes).any():
            raise ExpertShellError(f"`labels` must name 2 to {classifier.MAX_CLASSES:,} classes, with no gap")
        self._alphabets = seen.steps.symbols.max(axis=1, initial=0) + 1
        self._widths = len(seen.steps.symbols), len(seen.steps.numbers)
        data = classifier.Training(seen, codes, len(self._classes), self._alphabets.tolist())
        symbol_count, seed = sum(data.alphabets) * data.classes, arrays.whole(seed, "seed", 0, 2**128)
        if states is not None:
            states = checked_state_count(states, seen, symbol_count)
        designs = classifier.candidates(data, states, full, multiplex, independent=independent)
        designs = [design for design in designs if design.states <= seen.steps.length]
        checked_state_count(designs[-1].states, seen, symbol_count)
        design = classifier.choose(data, designs, seed)
        self.states = design.states
        self._trained = classifier.train(data, design, seed)

    @property
    def classes(self) -> NDArray[Any]:
        """The distinct labels, in order."""
        return self._classes.copy()

    def probabilities(
        self, lengths: ArrayLike, *, symbols: ArrayLike | None = None, numbers: ArrayLike | None = None
    ) -> Floats:
        """A row for each sequence, and a column for each of `classes`."""
        seen = encode_arrays(symbols, numbers, lengths)
        if (widths := (len(seen.steps.symbols), len(seen.steps.numbers))) != self._widths:
            raise ExpertShellError(
                f"the columns of symbols and numbers are {widths}, but were {self._widths}"
            )
        for column, size in zip(seen.steps.symbols, self._alphabets.tolist(), strict=True):
            arrays.indices(column, "symbols", size, gaps=True)
        found: Floats = np.exp(self._trained.log_posteriors(seen))
        if (impossible := np.isnan(found).any(axis=1)).any():
            raise ExpertShellError(f"sequence {impossible.argmax()} is impossible in every class")
        return found

    def classify(
        self, lengths: ArrayLike, *, symbols: ArrayLike | None = None, numbers: ArrayLike | None = None
    ) -> NDArray[Any]:
        """The likeliest label of each sequence."""
        chances = self.probabilities(lengths, symbols=symbols, numbers=numbers)
        return np.asarray(self._classes[chances.argmax(axis=1)])
