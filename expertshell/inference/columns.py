"""A table's columns as the answers of many cases. A cell takes any form that an answer takes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from expertshell.engines.kernels import Floats, Integers
from expertshell.errors import ExpertShellError, Notify, listing
from expertshell.files.tables import Block, plain_numbers
from expertshell.inference.expressions import slots_of
from expertshell.inference.network import CHUNK_CELLS, Cases, Network
from expertshell.language.answers import UNKNOWN, Answer, allowed
from expertshell.language.cells import column_key, parse_cell
from expertshell.language.rulebase import RuleBase, Variable
from expertshell.language.syntax import Kind, key_of

_MAX_REMEMBERED = 200_000
_MANY_TEXTS = 500
_GRADED = r"^(?<choice>[^,;]{1,200}) (?<sureness>0\.0{0,9}[1-9][0-9]{0,20})$"

# What each text has turned out to mean, by question.
Meanings: TypeAlias = dict[tuple[str, str], Answer | ExpertShellError]


class Answered(NamedTuple):
    """Row r has the values `table[:, codes[r]]`. A cell that is no answer counts as unknown, with a fault."""

    variable: Variable
    column: str
    table: Floats
    codes: Integers
    faults: Mapping[int, ExpertShellError]

    def answer(self, row: int) -> Answer:
        """Without its text."""
        values = self.table[:, self.codes[row]]
        return UNKNOWN if np.isnan(values[0]) else Answer("", tuple(values.tolist()))

    @property
    def bad_rows(self) -> Integers:
        return np.flatnonzero(np.isin(self.codes, list(self.faults))) if self.faults else np.empty(0, np.intp)

    def cause(self, row: int) -> tuple[str, str]:
        """What is wrong with a bad cell, and what it may hold."""
        error = self.faults[int(self.codes[row])]
        hints = dict.fromkeys(filter(None, [error.help, allowed(self.variable)]))
        return f"column `{self.column}`: {error.message}", "; ".join(hints).replace("?;", "?")


def matched(base: RuleBase, columns: Iterable[str]) -> dict[str, str]:
    """The column of each question that has one: headed by its name, or by its text."""
    columns, found = list(columns), dict[str, str]()
    loosely: dict[str, list[str]] = {}
    for column in columns:
        loosely.setdefault(column_key(column), []).append(column)
    candidates: dict[str, list[str]] = {}
    for key, variable in base.questions.items():
        assert variable.question
        by_name, by_text = (
            loosely.get(column_key(each), []) for each in (variable.name, variable.question.text)
        )
        candidates[key], rivals = by_name + by_text, by_name or by_text
        # A column that is another question's very name is not this one's.
        rivals = [each for each in rivals if key_of(each) == key] or [
            each for each in rivals if key_of(each) not in base.questions
        ]
        if rivals:
            found[key] = variable.name if variable.name in rivals else rivals[0]
    unused = Counter(columns) - Counter(set(found.values()))
    for key, column in found.items():
        if spare := [each for each in candidates[key] if each in unused]:
            message = f"the columns `{column}` and `{spare[0]}` both answer `{base.variables[key].name}`"
            raise ExpertShellError(message, "rename one")
    return found


def _meaning(variable: Variable, text: str, known: Meanings) -> Answer | ExpertShellError:
    if (found := known.get((variable.key, text))) is None:
        try:
            found = parse_cell(variable, text)
        except ExpertShellError as error:
            found = error.with_traceback(None)
        known[variable.key, text] = found
    return found


def numbers_of(variable: Variable, column: str, cells: pl.Series, known: Meanings) -> Answered:
    is_text = not cells.dtype.is_numeric()
    values = (
        plain_numbers(cells.cast(pl.String)) if is_text else cells.cast(pl.Float64).to_numpy(writable=True)
    )
    low, high = (variable.question and variable.question.limits) or (-1e308, 1e308)
    present = cells.is_not_null().to_numpy() if is_text else ~np.isnan(values)
    odd, faults = np.flatnonzero(~((low <= values) & (values <= high)) & present), {}
    for row, text in zip(odd.tolist(), cells.gather(odd).cast(pl.String), strict=True):
        found = _meaning(variable, text.strip(), known)
        values[row] = found.values[0] if isinstance(found, Answer) and found.values else np.nan
        if isinstance(found, ExpertShellError):
            faults[row] = found
    return Answered(variable, column, values[None], np.arange(len(values)), faults)


def _choices(
    variable: Variable, column: str, texts: Sequence[str], codes: Integers, known: Meanings
) -> Answered:
    used = np.flatnonzero(np.bincount(codes, minlength=len(texts)))
    places = np.zeros(len(texts), np.intp)
    places[used] = np.arange(len(used))
    own, codes, sureness = [texts[code] for code in used.tolist()], places[codes], None
    if len(own) > _MANY_TEXTS and not variable.tracker and not any("0." in key for key in variable.choices):
        own, kinds, sureness = _half_sure(variable, own, known)
    found = [known.get((variable.key, text)) or _meaning(variable, text, known) for text in own]
    unknown = (0.0,) * len(slots_of(variable))
    numbers = chain.from_iterable([(isinstance(each, Answer) and each.values) or unknown for each in found])
    table = np.fromiter(numbers, float).reshape(-1, len(unknown)).T.copy()
    faults = {code: each for code, each in enumerate(found) if isinstance(each, ExpertShellError)}
    if sureness is not None:
        table = table.take(kinds, 1)
        table *= np.where(np.abs(table) == 0.5, 2 * sureness, 1)
        faults = {code: faults[kinds[code]] for code in np.flatnonzero(np.isin(kinds, [*faults])).tolist()}
    return Answered(variable, column, table, codes, faults)


def _half_sure(variable: Variable, texts: list[str], known: Meanings) -> tuple[list[str], Integers, Floats]:
    """`low 0.123` is `low 0.5`, scaled. Gives the texts left to parse, and each one's place and sureness."""
    parts = pl.Series("text", texts).to_frame().with_columns(part=pl.col("text").str.extract_groups(_GRADED))
    halves = (parts := parts.unnest("part"))["choice"] + " 0.5"
    valid = [
        text for text in halves.drop_nulls().unique() if isinstance(_meaning(variable, text, known), Answer)
    ]
    graded = halves.is_in(pl.Series(valid, dtype=pl.String).implode()).fill_null(False)
    sureness = np.where(graded.to_numpy(), parts["sureness"].cast(pl.Float64).to_numpy(), 0.5)
    return *Block.coded(halves.zip_with(graded, parts["text"])), sureness


def read_answers(
    base: RuleBase, cells: pl.DataFrame, columns: Mapping[str, str], known: Meanings | None = None
) -> list[Answered]:
    """Bad cells are left to the caller. `known` saves parsing the same texts for block after block."""
    known = {} if known is None else known
    if len(known) > _MAX_REMEMBERED:
        known.clear()
    numeric = {key: name for key, name in columns.items() if base.variables[key].kind is Kind.NUMBER}
    found = {key: numbers_of(base.variables[key], name, cells[name], known) for key, name in numeric.items()}
    if others := {key: name for key, name in columns.items() if key not in numeric}:
        # All at once, since a call for each column would cost more than its work.
        texts, codes = Block.coded(pl.concat([cells[name].cast(pl.String) for name in others.values()]))
        for (key, name), own in zip(others.items(), (codes + 1).reshape(len(others), -1), strict=True):
            found[key] = _choices(base.variables[key], name, ["", *texts], own, known)
    return [found[key] for key in columns]


def first_fault(answered: Iterable[Answered]) -> tuple[int, str, str] | None:
    """The earliest row with a bad cell, and the cause."""
    column = min((each for each in answered if each.faults), key=lambda each: each.bad_rows[0], default=None)
    return column and (row := int(column.bad_rows[0]), *column.cause(row))


def refuse_faults(block: Block, answered: Iterable[Answered]) -> None:
    if fault := first_fault(answered):
        raise block.fault(*fault)


def evaluated(network: Network, answered: Sequence[Answered], height: int) -> Iterator[tuple[slice, Floats]]:
    """The cases a chunk at a time, with all their values. The next chunk overwrites those."""
    rows = np.array([row for each in answered for row in network.wiring.inputs[each.variable.key]], np.intp)
    chunk, values = network.chunk, np.empty((0, 0))
    # Answers are looked up for many chunks at once, since each question costs a call.
    stride = chunk * max(1, CHUNK_CELLS // (chunk * len(rows) + 1))
    for start in range(0, height, stride):
        given = np.concatenate([each.table.take(each.codes[start : start + stride], 1) for each in answered])
        for first in range(0, given.shape[1], chunk):
            part = given[:, first : first + chunk]
            if values.shape[1] != part.shape[1]:
                values = np.repeat(network.blank[:, None], part.shape[1], axis=1)
            values[rows] = part
            yield slice(start + first, start + first + part.shape[1]), network.run(Cases(values))


def answering(base: RuleBase, file: str, columns: Sequence[str], notify: Notify) -> dict[str, str]:
    """As `matched`, but it says which questions have no column, and refuses a table that answers none."""
    found = matched(base, columns)
    lacking = listing((f"`{each.name}`" for key, each in base.questions.items() if key not in found), most=20)
    if not found:
        hint = f"its columns are {listing(columns, most=20)}; the questions are {lacking or 'none'}"
        raise ExpertShellError(f"no column of {file} is named as a question of {base.name}", hint)
    if lacking:
        notify(f"{file} has no column for {lacking}, which will count as unknown.")
    return found
