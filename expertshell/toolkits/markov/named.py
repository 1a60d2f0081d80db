"""A Markov chain that takes and returns the names of its states. The `markov` commands call this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from expertshell.errors import ExpertShellError, counted, listing
from expertshell.files import documents
from expertshell.files.names import NameIndex
from expertshell.files.numbers import short
from expertshell.files.text import write_text
from expertshell.shell.output import Line, line, plain
from expertshell.shell.views import diagrams
from expertshell.toolkits import arrays, sequences
from expertshell.toolkits.inputs import FileName, as_file, as_names, as_path, cells_of
from expertshell.toolkits.markov import analysis, results
from expertshell.toolkits.markov.files import NamedChain, chain_text, is_yaml, read_chain
from expertshell.toolkits.markov.sampling import MAX_DRAWN
from expertshell.toolkits.markov.sparse_systems import Matrix
from expertshell.toolkits.model_result import ModelResult
from expertshell.toolkits.reporting import AS_WARNINGS, Reporter
from expertshell.toolkits.results import MAX_COLUMNS, ZEROS_LISTED, matrix_lines
from expertshell.toolkits.steps import data_columns, labels_in


class ChainModel:
    """Comes from `load_model` or `ChainModel.fit`. `top` limits how many states a result prints."""

    def __init__(self, chain: NamedChain, reporter: Reporter = AS_WARNINGS) -> None:
        self.names, self._chain, self._start = chain
        self._reporter = reporter

    @classmethod
    def read(
        cls,
        path: Path,
        encoding: str | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        reporter: Reporter = AS_WARNINGS,
    ) -> "ChainModel":
        with reporter.progress("Reading") as progress:
            return cls(read_chain(path, reporter.notify, header, progress, encoding, sheet), reporter)

    def __repr__(self) -> str:
        return f"<ChainModel of {counted(len(self.names), 'state')}>"

    @property
    def states(self) -> list[str]:
        return self.names.of()

    def stationary(self, *, top: int | None = None) -> results.StationaryResult:
        """The stationary distribution of each closed class."""
        top = arrays.optional_count(top, "top")
        with self._reporter.progress("Solving") as progress:
            return results.StationaryResult(self.names, self._chain, self._chain.stationary(progress), top)

    def classes(self) -> results.ClassesResult:
        """The communicating classes and their periods."""
        return results.ClassesResult(self.names, self._chain)

    def reach(self, start: str) -> results.ReachResult:
        """The states that can be reached from `start`, and the fewest steps to each."""
        return results.ReachResult(self.names, self._chain.distances(self.names.find(start)))

    def step(self, start: str, steps: int = 1, *, top: int | None = None) -> results.StepResult:
        """The distribution so many steps after `start`."""
        steps, top = arrays.whole(steps, "steps", 0, 1e18), arrays.optional_count(top, "top")
        now = np.zeros(len(self.names))
        now[self.names.find(start)] = 1
        with self._reporter.progress("Stepping") as progress:
            later = self._chain.step(now, steps, progress)
        return results.StepResult(self.names, later, f"{counted(steps, 'step')} after {start}", top)

    def power(self, steps: int) -> results.PowerResult:
        """The matrix of transitions over so many steps."""
        steps = arrays.whole(steps, "steps", 0, 1e18)
        with self._reporter.progress("Stepping") as progress:
            return results.PowerResult(self.names, self._chain.power(steps, progress))

    def hitting(self, targets: str | Iterable[str]) -> results.HittingResult:
        """From each state: how likely any of the targets is to be reached, and how soon."""
        targets = as_names(targets)
        if not targets:
            raise ExpertShellError("`targets` is empty")
        numbers = np.array([self.names.find(target) for target in targets])
        with self._reporter.progress("Solving") as progress:
            return results.HittingResult(self.names, targets, self._chain.hitting(numbers, progress))

    def absorb(self) -> results.AbsorptionResult:
        """From each transient state: in which closed class the chain ends, and how soon."""
        with self._reporter.progress("Solving") as progress:
            absorption = self._chain.absorption(progress)
        return results.AbsorptionResult(
            self.names.as_list(), self._chain.classes.closed_members(), absorption
        )

    def simulate(
        self, start: str | None = None, steps: int = 20, *, seed: arrays.Seed = None
    ) -> results.WalkResult:
        """A random walk. Unless given, its start is drawn from the model's `start`, or from all states."""
        steps, random = arrays.whole(steps, "steps", 0, MAX_DRAWN), arrays.generator(seed)
        first = (
            int(random.choice(len(self.names), p=self._start)) if start is None else self.names.find(start)
        )
        with self._reporter.progress("Walking") as progress:
            return results.WalkResult(self.names, self._chain.simulate(first, steps, random, progress))

    def diagram(self, format: str = "dot") -> str:
        """The chain as a graph, in the language of DOT or Mermaid."""
        arrays.check_choice(format, "format", diagrams.FORMATS)
        sources, targets = self._chain.matrix.nonzero()
        labels = map(cache(short), self._chain.matrix.data.tolist())
        edges = zip(sources.tolist(), targets.tolist(), labels, strict=True)
        return plain(diagrams.diagram(format, self.names.of(), edges))

    @staticmethod
    def fit(
        data: Any,
        *,
        column: str | None = None,
        cuts: Sequence[float] = (),
        words: bool = False,
        letters: bool = False,
        groups: Mapping[str, str] | None = None,
        first: int | None = None,
        smoothing: float = 0,
        reporter: Reporter = AS_WARNINGS,
    ) -> "ChainFitResult":
        """Estimate a chain by counting the transitions in sequences of states.

        `cuts` turn a column of numbers into ranges. `words`, `letters` and `groups` read a file as a text.
        """
        cut_points = arrays.floats(cuts, "cuts", 1, low=-1e308, high=1e308).tolist()
        first, smoothing = (
            arrays.optional_count(first, "first"),
            arrays.number(smoothing, "smoothing", 0, 1e9),
        )
        if not isinstance(groups, Mapping | None) or not all(
            isinstance(each, str) for each in (groups or {}).values()
        ):
            raise ExpertShellError(f"`groups` is {groups!r:.60}", 'give a dict such as {"vowel": "aeiou"}')
        file, by_letters = as_file(data), letters or bool(groups)
        is_text = words or by_letters
        if sum([words, by_letters, bool(column)]) > 1:
            raise _conflict("choose one of --column, --words and --letters")
        if not file and (is_text or (column and isinstance(data, str | list | tuple))):
            raise _conflict("--column, --words and --letters need a file")
        if cut_points and is_text:
            raise _conflict("--cut is for numbers, not for a text")
        if first and not is_text:
            raise _conflict("--first needs --words or --letters")
        if file and is_text:
            seen = sequences.from_text(as_path(file.path), words, groups or {}, first, file.encoding)
        else:
            seen = _state_sequences(data, column, cut_points, reporter)
        return _estimated(seen, smoothing, reporter)


def _conflict(message: str) -> ExpertShellError:
    return ExpertShellError(message, "see `help markov fit`")


def _state_sequences(
    data: Any, column: str | None, cuts: list[float], reporter: Reporter
) -> sequences.Sequences:
    cells = cells_of(data, None, reporter, bool(column))
    name, *others = data_columns(cells, [column] if column else [], reporter.notify)
    if others:
        file = as_file(data)
        hint = f"name one of {listing([name, *others], 'or')} with --column"
        raise ExpertShellError(f"{file.path if file else 'this'} is a table", hint)
    states, steps = sequences.in_ranges(cells.numbers(name), cuts) if cuts else labels_in(cells, name)
    return sequences.Sequences(states, steps, cells.starts)


def _estimated(seen: sequences.Sequences, smoothing: float, reporter: Reporter) -> "ChainFitResult":
    counts = analysis.count_transitions(seen.steps, seen.starts, len(seen.symbols)) if seen.symbols else None
    if counts is None or not counts.nnz:
        raise ExpertShellError(
            "there is no transition to count", "a sequence has two or more states in a row"
        )
    names = NameIndex(seen.symbols)
    chain = NamedChain(names, analysis.estimate(counts, smoothing))
    never_left = names.of(np.flatnonzero(counts.sum(axis=1) == 0))
    if never_left:
        quoted = listing(f"`{name}`" for name in never_left)
        assumed = "to go anywhere alike" if smoothing else "to stay"
        reporter.notify(f"There is no data on what follows {quoted}: the chain is assumed {assumed}.")
    return ChainFitResult(ChainModel(chain, reporter), never_left, chain, counts)


@dataclass(frozen=True, eq=False, repr=False)
class ChainFitResult(ModelResult):
    model: ChainModel
    no_data: list[str]  # the states that were never left
    _fitted: NamedChain
    _counts: Matrix

    @cached_property
    def transitions(self) -> dict[str, dict[str, float]]:
        return dict(_named_rows(self.model.names, self._fitted.chain.matrix))

    @cached_property
    def counts(self) -> dict[str, dict[str, float]]:
        return dict(_named_rows(self.model.names, self._counts.astype(int)))

    def lines(self) -> list[Line]:
        corner = self._fitted.chain.matrix[:MAX_COLUMNS, :MAX_COLUMNS].toarray()
        return [line(self._caption()), *matrix_lines(self.model.names, corner)]

    def data(self) -> dict[str, Any]:
        return {
            "states": self.model.states,
            "transitions": self.transitions,
            "counts": self.counts,
            "no_data": self.no_data,
        }

    def table(self) -> dict[str, Any]:
        names, matrix = self.model.names, self._fitted.chain.matrix
        sources, targets = matrix.nonzero()
        return {"source": names.column(sources), "target": names.column(targets), "weight": matrix.data}

    def save(self, path: FileName) -> None:
        """Write the chain: as YAML, or as an edge list if the name is that of a table."""
        if not is_yaml(as_path(path)):
            super().save(path)
            return
        hint = "end the name in .csv, for an edge list, which may be of any size"
        documents.check_room(self._fitted.chain.matrix.nnz, 0, hint)
        write_text(as_path(path), documents.readable(chain_text(self._fitted), hint))

    def _caption(self) -> str:
        transitions = counted(int(self._counts.sum()), "transition")
        return f"{transitions} between {counted(len(self.model.names), 'state')}"


def _named_rows(names: NameIndex, matrix: Any) -> Iterator[tuple[str, dict[str, float]]]:
    zeros = dict.fromkeys(names.of(), 0) if len(names) ** 2 <= ZEROS_LISTED else {}
    for name, start, end in zip(names.of(), matrix.indptr, matrix.indptr[1:], strict=False):
        cells = zip(names.of(matrix.indices[start:end]), matrix.data[start:end].tolist(), strict=True)
        yield name, zeros | dict(cells)
