"""A hidden Markov model that takes and returns names. The `hmm` commands call this."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files.documents import readable
from expertshell.files.names import NameIndex
from expertshell.files.text import write_text
from expertshell.kernels import Floats, Integers, Progress
from expertshell.shell.output import Line, line
from expertshell.shell.views.bars import more
from expertshell.toolkits import arrays
from expertshell.toolkits.hmm import fitting, inference, results, writing
from expertshell.toolkits.hmm.emissions import Gaussian, Smoothing
from expertshell.toolkits.hmm.files import NamedHmm, read_hmm
from expertshell.toolkits.hmm.observations import ParsedObservations, given_row, layout_of, observed
from expertshell.toolkits.hmm.parameters import MAX_STATES, Hmm, ImpossibleError
from expertshell.toolkits.inputs import FileName, as_names, as_path, cells_of
from expertshell.toolkits.markov.sampling import MAX_DRAWN, advance
from expertshell.toolkits.model_result import ModelResult
from expertshell.toolkits.reporting import AS_WARNINGS, Reporter
from expertshell.toolkits.results import MAX_ROWS, number
from expertshell.toolkits.steps import data_columns, labels_in

_MAX_LINES_SHOWN = 2 * MAX_ROWS


class HmmModel:
    """Comes from `load_model` or `HmmModel.fit`.

    `data` is a list of observations, a list of such lists, a table or a file.
    `columns` names the columns of a table to observe, where they are not named as in the model.
    """

    def __init__(self, hmm: NamedHmm, reporter: Reporter = AS_WARNINGS) -> None:
        self.names, self._hmm, self.layout = hmm
        self._reporter = reporter

    @classmethod
    def read(cls, path: Path, encoding: str | None = None, reporter: Reporter = AS_WARNINGS) -> "HmmModel":
        return cls(read_hmm(path, encoding), reporter)

    def __repr__(self) -> str:
        return f"<HmmModel of {counted(len(self.names), 'state')}, observing {self.layout.step_description}>"

    @property
    def states(self) -> list[str]:
        return self.names.of()

    def _observe(self, data: Any, columns: Iterable[str]) -> ParsedObservations:
        chosen = as_names(columns)
        return observed(cells_of(data, self.layout, self._reporter, bool(chosen)), self.layout, chosen)

    @contextmanager
    def _working(self, label: str, record: ParsedObservations) -> Iterator[Progress]:
        """Report progress, and point at the place in the data of any impossible observation."""
        try:
            with self._reporter.progress(label) as progress:
                yield progress
        except ImpossibleError as error:
            raise record.explained(error) from None

    def score(self, data: Any, *, columns: Iterable[str] = ()) -> results.LikelihoodResult:
        """The log likelihood of the observations."""
        record = self._observe(data, columns)
        with self._working("Scoring", record) as progress:
            totals = inference.score(self._hmm, record.seen, progress).checked()
        return results.LikelihoodResult(self.names, self.layout, record, totals)

    def filter(self, data: Any, *, columns: Iterable[str] = ()) -> results.BeliefsResult:
        """Each step's belief, from the observations up to it."""
        record = self._observe(data, columns)
        with self._working("Filtering", record) as progress:
            totals, beliefs = inference.filtered(self._hmm, record.seen, progress)
        return results.BeliefsResult(self.names, self.layout, record, totals, beliefs, "Filtered probability")

    def smooth(self, data: Any, *, columns: Iterable[str] = ()) -> results.BeliefsResult:
        """Each step's belief, from all the observations of its sequence."""
        record = self._observe(data, columns)
        with self._working("Smoothing", record) as progress:
            totals, beliefs = inference.smoothed(self._hmm, record.seen, progress)
        return results.BeliefsResult(self.names, self.layout, record, totals, beliefs, "Smoothed probability")

    def predict(self, data: Any, *, ahead: int = 1, columns: Iterable[str] = ()) -> results.PredictionResult:
        """The belief so many steps after the last observation."""
        ahead, record = arrays.whole(ahead, "ahead", 0, 1e18), self._observe(data, columns)
        with self._working("Filtering", record) as progress:
            totals, beliefs = inference.filtered(self._hmm, record.seen, progress)
        later = advance(beliefs[record.seen.starts[1:] - 1], self._hmm.transitions, ahead)
        return results.PredictionResult(self.names, self.layout, record, totals, later, ahead)

    def decode(self, data: Any, *, columns: Iterable[str] = ()) -> results.PathResult:
        """The likeliest path of states, by Viterbi's algorithm."""
        record = self._observe(data, columns)
        with self._working("Decoding", record) as progress:
            totals, path = inference.decode(self._hmm, record.seen, progress)
        return results.PathResult(self.names, self.layout, record, totals, path)

    def sample(self, steps: int = 20, *, count: int = 1, seed: arrays.Seed = None) -> results.SampleResult:
        """Draw `count` sequences of so many steps, with their hidden states."""
        steps, count = arrays.whole(steps, "steps", 1, MAX_DRAWN), arrays.whole(count, "count", 1, 1e9)
        if steps * count > MAX_DRAWN:
            raise ExpertShellError(f"{steps * count:,} steps is past the limit of {MAX_DRAWN:,}")
        with self._reporter.progress("Drawing") as progress:
            path, drawn = self._hmm.sample(steps, count, arrays.generator(seed), progress)
        return results.SampleResult(self.names, self.layout, path, drawn)

    @classmethod
    def fit(
        cls,
        data: Any,
        *,
        states: int | None = None,
        label: str | None = None,
        columns: Iterable[str] = (),
        kind: str | None = None,
        covariance: str | None = None,
        given: str | None = None,
        iterations: int | None = None,
        tolerance: float | None = None,
        restarts: int | None = None,
        variance_floor: float | None = None,
        smoothing: float = 0,
        seed: arrays.Seed = 0,
        for_saving: bool = False,
        reporter: Reporter = AS_WARNINGS,
    ) -> "HmmFitResult":
        """Find so many `states` by Baum-Welch, or count those that the column `label` holds.

        `for_saving` refuses a model that is too large for a file before the work, and not after it.
        """
        if (states is None) == (label is None):
            raise ExpertShellError("a fit needs just one of `states` and `label`")
        arrays.check_choice(covariance, "covariance", (None, "diagonal", "full"))
        states, chosen = arrays.optional_count(states, "states", MAX_STATES), as_names(columns)
        count = arrays.optional_count(restarts, "restarts", 1e9) or fitting.RESTARTS
        cells = cells_of(data, None, reporter, bool(chosen or label))
        labels, names, path = [], writing.state_names(states or 0), None
        if label is not None:
            labels = [cells.named(str(label))]
            names, path = labels_in(cells, labels[0])
        if not 0 < len(names) <= min(cells.starts[-1], MAX_STATES):
            steps = counted(cells.starts[-1], "step")
            raise ExpertShellError(f"{counted(len(names), 'state')} cannot be fitted to {steps}")
        layout = layout_of(cells, data_columns(cells, chosen, reporter.notify, labels), kind, reporter.notify)
        record, row = observed(cells, layout), given_row(cells, layout, given)
        uniform = fitting.uniform_model(
            len(names), record.seen.steps, layout.alphabets, covariance == "full", row
        )
        if for_saving:
            writing.check_size(len(names), layout, counting=path is not None)
        model = cls(NamedHmm(NameIndex(names), uniform, layout), reporter)
        prior = fitting.smoothing_for(uniform, record.seen, smoothing, variance_floor)
        if path is not None:
            return model._by_counting(record, path, prior)
        starts = list(fitting.random_starts(uniform, record.seen, prior, arrays.generator(seed), count))
        return model._by_baum_welch(record, starts, prior, iterations, tolerance)

    def refit(
        self,
        data: Any,
        *,
        columns: Iterable[str] = (),
        iterations: int | None = None,
        tolerance: float | None = None,
        variance_floor: float | None = None,
        smoothing: float = 0,
        for_saving: bool = False,
    ) -> "HmmFitResult":
        """A new model, by Baum-Welch from this one."""
        if len(self._hmm.layers) > 1:
            raise ExpertShellError(
                "the layers of a multiplex are fitted one by one", "use `hmm train --multiplex`"
            )
        record = self._observe(data, columns)
        if for_saving:
            writing.check_size(len(self.names), self.layout)
        prior = fitting.smoothing_for(self._hmm, record.seen, smoothing, variance_floor)
        return self._by_baum_welch(record, [self._hmm], prior, iterations, tolerance)

    def _by_counting(self, record: ParsedObservations, path: Integers, prior: Smoothing) -> "HmmFitResult":
        best = fitting.by_counting(self._hmm, record.seen, path, prior)
        return self._fit_result(best, record, prior, "by counting")

    def _by_baum_welch(
        self,
        record: ParsedObservations,
        starts: Sequence[Hmm],
        prior: Smoothing,
        iterations: int | None,
        tolerance: float | None,
    ) -> "HmmFitResult":
        iterations, tolerance = fitting.checked_limits(iterations, tolerance)
        with self._working("Fitting", record) as progress:
            best = fitting.best_of(starts, record.seen, prior, iterations, tolerance, progress)
        outcome = "converged" if best.converged else "not converged"
        return self._fit_result(
            best, record, prior, f"{outcome} after {counted(len(best.history) - 1, 'iteration')}"
        )

    def _fit_result(
        self, best: fitting.Estimate, record: ParsedObservations, prior: Smoothing, how: str
    ) -> "HmmFitResult":
        for notice in _fit_notices(best, self.names, prior.floor):
            self._reporter.notify(notice)
        size = (
            f"{counted(record.seen.steps.length, 'step')} in {counted(len(record.seen.lengths), 'sequence')}"
        )
        summary = f"Fitted to {size}, {how}: log likelihood {number(best.history[-1])}"
        fitted = NamedHmm(self.names, best.model, self.layout)
        return HmmFitResult(HmmModel(fitted, self._reporter), best.history, best.converged, summary, fitted)


def _fit_notices(best: fitting.Estimate, names: NameIndex, floor: Floats) -> Iterator[str]:
    def listed(states: Iterable[int]) -> str:
        return listing(f"`{name}`" for name in names.of(sorted(set(states))))

    if len(best.never_left):
        yield f"There is no data on what follows {listed(best.never_left)}, so those transitions are a guess."
    at_floor = []
    for channel in best.model.channels:
        if isinstance(channel, Gaussian):
            at_floor += np.flatnonzero(channel.least_variance(floor) < 1 + 1e-6).tolist()
    if at_floor:
        states = listed(at_floor)
        yield f"The variance floor holds in {states}, whose numbers hardly vary; see --variance-floor."
    if not best.converged and len(best.history) > 1:
        gain = best.history[-1] - best.history[-2]
        yield f"The fit has not converged: its last iteration still gained {gain:.3g}. Raise --iterations."


@dataclass(frozen=True, eq=False, repr=False)
class HmmFitResult(ModelResult):
    model: HmmModel
    history: list[float]  # the log likelihood at first, and after each iteration
    converged: bool
    summary: str
    _fitted: NamedHmm

    @cached_property
    def _yaml(self) -> str:
        return writing.hmm_text(self._fitted, self.summary)

    def lines(self) -> list[Line]:
        _, *text = self._yaml.splitlines()
        rest = more(len(text) - _MAX_LINES_SHOWN, "lines; -o writes the model")
        return [line(self.summary), *map(line, text[:_MAX_LINES_SHOWN]), *rest]

    def data(self) -> dict[str, Any]:
        return {
            "log_likelihood": self.history[-1],
            "iterations": len(self.history) - 1,
            "converged": self.converged,
            "history": self.history,
        }

    def table(self) -> dict[str, Any]:
        return {"iteration": list(range(len(self.history))), "log_likelihood": self.history}

    def save(self, path: FileName) -> None:
        """Write the model, as YAML."""
        write_text(as_path(path), readable(self._yaml, writing.TOO_LARGE_HINT))

    def _caption(self) -> str:
        return self.summary
