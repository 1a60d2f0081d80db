"""A table of cases in, a table of results out. `batch`, its cluster and the API all call this."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, compress
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.files.export import Format, encoded, passed_on, plain, spliced
from expertshell.files.tables import Block
from expertshell.inference.columns import (
    Answered,
    Meanings,
    conventions_in,
    evaluated,
    read_answers,
    refusals_in,
    refuse_faults,
)
from expertshell.inference.evaluation import in_conflict, leaders_among, outcomes_of, standing_rows
from expertshell.inference.grounds import MAIN_REASONS, Grounds
from expertshell.inference.network import Network
from expertshell.inference.overruling import disagreements, overruled
from expertshell.inference.steps import Mask
from expertshell.kernels import Floats, Integers
from expertshell.rulebase.base import Variable
from expertshell.values.dates import Date
from expertshell.values.numbers import Number

CONFLICTS = "conflicts"
# Of a partition and its results together. Each core holds one.
PARTITION_CELLS = max(125_000, 2_000_000 // max(2, os.cpu_count() or 1))


class _Coded(NamedTuple):
    texts: list[str | None]
    codes: Integers


def _named(marks: Mask, names: Sequence[str], joint: str) -> _Coded:
    """For each case, the names that are marked; null for none."""
    codes = (np.arange(1, len(names) + 1, dtype=np.uint32)[:, None] * marks).max(axis=0, initial=0)
    texts = [None, *names]
    if np.count_nonzero(marks) > np.count_nonzero(codes):
        several = np.flatnonzero(marks.sum(axis=0) > 1)
        packed = np.ascontiguousarray(np.packbits(marks[:, several], axis=0).T)
        _, first, pattern = np.unique(packed.view(f"S{packed.shape[1]}").ravel(), True, True)
        codes[several] = len(texts) + pattern
        texts += [joint.join(compress(names, marks[:, case])) for case in several[first]]
    return _Coded(texts, codes)


def _frame(columns: Mapping[str, pl.Series | _Coded], height: int) -> pl.DataFrame:
    """All texts are looked up at once, since a call for each column would cost more than its work."""
    coded = {name: each for name, each in columns.items() if isinstance(each, _Coded)}
    starts = accumulate((len(each.texts) for each in coded.values()), initial=0)
    texts = pl.Series([text for each in coded.values() for text in each.texts], dtype=pl.String).gather(
        np.concatenate([each.codes + start for each, start in zip(coded.values(), starts, strict=False)])
    )
    spelled = {name: texts.slice(place * height, height) for place, name in enumerate(coded)}
    return pl.DataFrame({**columns, **spelled})


class Found(NamedTuple):
    """What the rules make of some rows."""

    results: pl.DataFrame
    refusals: dict[int, str]  # by row, the text of any `refuse` that holds
    disagreeing: dict[str, Mask]  # by the key of a name with a column and rules, the rows where they differ


class Results:
    """For each goal its beliefs, number or decision, and its leader; then the conclusions in conflict."""

    def __init__(self, network: Network, reasons: bool = False) -> None:
        self.network = network
        base, wiring = network.base, network.wiring
        self._goals = [(goal, standing_rows(network, goal)) for goal in base.goals]
        self._grounds = {
            goal.key: Grounds(network, goal.facts)
            for goal in base.goals
            if reasons and any(map(wiring.effects_on.get, goal.facts))
        }
        self.names = self.of([], 0).results.columns

    def of(self, answered: Sequence[Answered], height: int) -> Found:
        with_rules = overruled(self.network.base, [each.variable.key for each in answered])
        disagreeing = {variable.key: np.zeros(height, bool) for variable in with_rules}
        refusals: dict[int, str] = {}
        rows = np.array([row for _, own in self._goals for row in own], np.intp)
        standings = np.empty((len(rows), height))
        reasons = {key: np.empty((MAIN_REASONS, height), np.int32) for key in self._grounds}
        conflicts = _Coded([None], np.zeros(height, np.uint32))
        for part, values in evaluated(self.network, answered, height):
            standings[:, part] = values[rows]
            refusals |= refusals_in(self.network, answered, part, values)
            for variable in with_rules:
                disagreeing[variable.key][part] = disagreements(self.network, variable, values)
            if (marks := in_conflict(self.network, values)).any():
                texts, codes = self._conflicts(marks)
                conflicts.codes[part] = codes + len(conflicts.texts)
                conflicts.texts.extend(texts)
            for goal, own in self._goals if reasons else ():
                if goal.key in reasons:
                    explained = self._explained(goal, values[own])
                    reasons[goal.key][:, part] = self._grounds[goal.key].strongest(values, explained)
        standings += 0.0  # never −0
        columns, first = dict[str, pl.Series | _Coded](), 0
        for goal, own in self._goals:
            columns |= self._columns(goal, standings[first : first + len(own)], answered)
            first += len(own)
            if goal.key in reasons:
                columns[f"{goal.name} (reasons)"] = self._grounds[goal.key].worded(reasons[goal.key])
        results = _frame(columns | {free_name(CONFLICTS, columns): conflicts}, height)
        return Found(results, refusals, disagreeing)

    def _scalars(self, goal: Variable, values: Floats, answered: Sequence[Answered]) -> pl.Series:
        if isinstance(goal.type, Number):
            return pl.Series(values, nan_to_null=True)
        if isinstance(goal.type, Date):
            return pl.Series(values, nan_to_null=True).cast(pl.Int32).cast(pl.Date)
        # Each row shows its own answers' spelling.
        sources = [each for each in answered if each.variable.type.dimension == goal.type.dimension]
        stand_ins = self.network.wiring.stand_ins
        data = [
            None
            if np.isnan(value)
            else goal.type.to_data(value, chain((each.answer(row) for each in sources), stand_ins))
            for row, value in enumerate(values.tolist())
        ]
        return pl.Series([None if each is None else str(each) for each in data], dtype=pl.String)

    def _columns(
        self, goal: Variable, standing: Floats, answered: Sequence[Answered]
    ) -> Mapping[str, pl.Series | _Coded]:
        if goal.type.is_scalar:
            return {goal.name: self._scalars(goal, standing[0], answered)}
        label = self.network.base.label
        beliefs = {
            label(fact): pl.Series(row, nan_to_null=True)
            for fact, row in zip(goal.facts, standing, strict=True)
        }
        leading = leaders_among(self.network, goal, standing)
        if goal.source.is_decision:
            return {goal.name: _named(leading & (leading.cumsum(axis=0) == 1), outcomes_of(goal), "")}
        return beliefs | {f"{goal.name} (leader)": _named(leading, outcomes_of(goal), " or ")}

    def _explained(self, goal: Variable, standing: Floats) -> Integers:
        """The place of the leading fact, or −1. A lone fact is explained whatever its belief."""
        if len(standing) == 1:
            return np.zeros(standing.shape[1], np.intp)
        leading = leaders_among(self.network, goal, standing)
        return np.where(leading.any(axis=0), leading.argmax(axis=0), -1)

    def _conflicts(self, marks: Mask) -> _Coded:
        base = self.network.base
        # A table's values are in conflict all together.
        places = {
            variable.name if variable.source.is_distribution else base.label(fact): place
            for place in np.flatnonzero(marks.any(axis=1)).tolist()
            for fact in [self.network.fallible[0][place]]
            for variable in [base.variables[fact[0]]]
        }
        return _named(marks[list(places.values())], list(places), "; ")


def free_name(name: str, taken: Iterable[str]) -> str:
    while name in taken:
        name += " (result)"
    return name


def partitions(blocks: Iterable[Block], added: int) -> Iterator[Block]:
    """Blocks cut so that they stay small with `added` more columns."""
    for block in blocks:
        height = block.cells.height
        count = max(1, -(-height * (block.cells.width + added) // PARTITION_CELLS))
        for part in range(count):
            yield block.reordered(slice(height * part // count, height * (part + 1) // count))


class Done(NamedTuple):
    """A partition's rows as the output file holds them, and those that were rejected."""

    kept: bytes
    rejected: bytes
    rows: int
    rejects: int
    conflicts: int
    conventions: Mapping[str, Collection[tuple[str, str]]]  # by column
    disagreements: dict[str, int]  # as `Found.disagreeing`, but counted, and without the rejects


class _Rows(NamedTuple):
    """Rows of the input and the columns added to them, for a file of this format."""

    block: Block
    added: pl.DataFrame
    form: Format | None

    def frame(self) -> pl.DataFrame:
        """The input's columns keep their names, and their types where the output has types."""
        given, typed = self.block.cells, self.block.typed
        if typed is not None:
            pairs = zip(typed, given, strict=True)
            given = pl.DataFrame({each.name: passed_on(each, text, self.form) for each, text in pairs})
        taken, names, added = {*given.columns}, list[str](), self.added.clone()
        for name in added.columns:
            taken.add(name := free_name(name, taken))
            names.append(name)
        added.columns = names
        return given.hstack(added)

    def encoded(self) -> bytes:
        if self.form is None or not self.added.height:
            return b""
        if self.form is Format.JSONL and self.block.objects is not None:
            return spliced(self.block.objects, self.frame()[:, self.block.cells.width :])
        return encoded(self.frame(), self.form)


class Batch:
    """What is done to each partition. It travels to a cluster's workers whole."""

    def __init__(
        self, results: Results, columns: Mapping[str, str], form: Format, rejects_form: Format | None
    ) -> None:
        self.results, self._columns = results, columns
        self._form, self._rejects_form = form, rejects_form
        self._known: Meanings = {}

    def _answers(self, block: Block) -> pl.DataFrame:
        """How to spell a list of observations, or of choices with commas, depends on the question."""
        cells = block.cells
        for key, name in self._columns.items():
            variable = self.results.network.base.variables[key]
            if block.typed is None or not (
                variable.source.is_distribution or {",", ";"} & {*"".join(variable.choices)}
            ):
                continue
            if block.objects is not None:
                values = [json.loads(row, parse_int=str).get(name) for row in block.objects]
            elif block.typed[name].dtype.is_nested():
                values = plain(block.typed[name]).to_list()
            else:
                continue
            texts = [variable.type.to_cell(each).encode(errors="replace").decode() or None for each in values]
            cells = cells.with_columns(pl.Series(name, texts, pl.String))
        return cells

    def _sorted(self, block: Block) -> tuple[_Rows, _Rows, list[Answered], dict[str, int]]:
        """The good rows with their results; the others with their line and reason; all answers; and,
        for each name whose rules a column overrules, in how many good rows the two disagree.
        """
        readable = block._replace(cells=self._answers(block))
        answered = read_answers(self.results.network.base, readable, self._columns, self._known)
        results, reasons, disagreeing = self.results.of(answered, block.cells.height)
        if self._rejects_form is None:
            refuse_faults(block, answered, reasons)
        faults = {row: each for each in reversed(answered) for row in each.bad_rows.tolist()}
        reasons |= {row: "; ".join(column.cause(row)) for row, column in faults.items()}
        bad = sorted(reasons)
        notes = {
            "line": pl.Series(block.lines[bad], dtype=pl.Int64),
            "reason": pl.Series([reasons[row] for row in bad], dtype=pl.String),
        }
        good: slice | Integers = np.delete(np.arange(results.height), bad) if bad else slice(None)
        return (
            _Rows(block.reordered(good), results[good], self._form),
            _Rows(block.reordered(np.array(bad, np.intp)), pl.DataFrame(notes), self._rejects_form),
            answered,
            {key: int(rows[good].sum()) for key, rows in disagreeing.items()},
        )

    def frames(self, block: Block) -> list[pl.DataFrame]:
        return [rows.frame() for rows in self._sorted(block)[:2]]

    def __call__(self, block: Block) -> Done:
        kept, rejected, answered, disagreeing = self._sorted(block)
        counts = kept.added.height, rejected.added.height, kept.added[:, -1].count()
        return Done(kept.encoded(), rejected.encoded(), *counts, conventions_in(answered), disagreeing)
