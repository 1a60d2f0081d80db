"""What each column of a table of cases is: the outcome, a yes/no finding, a choice, a number, or no use."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.authoring.evaluation import with_outcome
from expertshell.authoring.learning.evidence import CodedFinding, NumericFinding
from expertshell.errors import ExpertShellError, Notify, counted, did_you_mean, listing
from expertshell.files.names import folded
from expertshell.files.notation import NUMBER_PATTERNS
from expertshell.files.numbers import SIGNED, is_number
from expertshell.files.tables import Block
from expertshell.kernels import Floats, Integers, Progress, unobserved
from expertshell.values.base import DASHES, ValueType
from expertshell.values.choices import TRUTH_CELLS, TRUTH_VALUES, OneOf, YesNo
from expertshell.values.numbers import Number
from expertshell.values.words import key_of

MAX_VALUES = 100
MAX_FINDINGS = 1000
MAX_VALUE_LENGTH = 200

_NUMBER = f"^(?:{'|'.join([SIGNED, *NUMBER_PATTERNS.values()])})$"
_PERCENTAGE = rf"^({SIGNED})\s*%$"
_YES_NO = ("yes", "no")
_IDENTIFIER = re.compile(r"(?i:^(?:index|row|no|nr|#)\.?$|(?:^|[ _.-])id$|^id[ _.-])|[a-z]I[Dd]$")
_UNKNOWN = ("unknown", "Unknown", "UNKNOWN")
# Up to this share of a column, cells that are no number, or neither yes nor no, are taken for typing errors.
_TYPOS_IN_NUMBERS = 0.1
_TYPOS_IN_YES_NO = 0.01
_SAMPLED_CELLS = 1000
_FEW_ROWS = 4
_MAX_NOTICES = 5


class Feature(NamedTuple):
    """A column, with the type of question that it becomes and its value in each case."""

    column: str
    kind: type[ValueType]
    evidence: CodedFinding | NumericFinding
    values: Sequence[str] = ()
    is_percent: bool = False

    @property
    def codes(self) -> Integers:
        assert isinstance(self.evidence, CodedFinding)
        return self.evidence.codes


class TrainingCases(NamedTuple):
    """A table, ready to be fitted. Of two classes, the first is the one that rules conclude."""

    file: str
    target: Feature
    findings: list[Feature]
    left_out: dict[str, list[str]]  # the columns, by reason

    @property
    def labels(self) -> Integers:
        return self.target.codes


class _UnusableColumnError(Exception):
    """Says why a column is left out."""


def one_line(text: str) -> str:
    return " ".join(text.replace("\0", "\ufffd").split())


def _natural_order(key: str) -> list[tuple[int, str]]:
    """Sorts `9` before `10`."""
    return [(len(part) * (place % 2), part) for place, part in enumerate(re.split("([0-9]+)", key))]


def _is_yes_no(keys: set[str]) -> bool:
    truths = {TRUTH_CELLS.get(folded(key)) for key in keys}
    # Letters such as n, y and f, alone, are more likely codes for colours.
    are_codes = keys <= set("yntf") and keys & set("yn") and keys & set("tf")
    return truths == {True, False} and not are_codes


def _are_typos(strays: int, cells: int, share: float) -> bool:
    always_allowed = 1 if cells >= 6 else 0
    return strays <= max(share * cells, always_allowed)


def _known(block: Block, column: str) -> pl.Series:
    cells = block.known(column).alias("")
    return cells.set(cells.is_in(_UNKNOWN).fill_null(False), None)


def _without_dashes(cells: pl.Series) -> pl.Series:
    """A dash is a gap, unless it is the opposite of `+` or of the only other value."""
    dashes = cells.is_in(DASHES).fill_null(False)
    if not dashes.any():
        return cells
    others = cells.filter(~dashes).drop_nulls().unique().str.to_lowercase()
    return cells if others.n_unique() == 1 or others.str.contains(r"^\++$").any() else cells.set(dashes, None)


def _category(block: Block, column: str, cells: pl.Series, is_kept: bool) -> Feature:
    """A column of yes and no, or of choices. Spellings of one value are merged under the first."""
    texts, codes = Block.coded(cells)
    texts = list(map(one_line, texts))
    keys = list(map(key_of, texts))
    present = set(keys) - {""}
    truths = {key for key in present if folded(key) in TRUTH_CELLS}
    kind: type[ValueType]
    if truths == present and _is_yes_no(truths):
        keys = [key and _YES_NO[not TRUTH_CELLS[folded(key)]] for key in keys]
        kind, spellings = YesNo, {each: each for each in _YES_NO}
    else:
        if not is_kept and _is_yes_no(truths) and not any(map(is_number, present - truths)):
            strays = np.isin(codes, [code for code, key in enumerate(keys) if key in present - truths])
            if _are_typos(int(strays.sum()), cells.count(), _TYPOS_IN_YES_NO):
                row = int(strays.argmax())
                message = f"column `{column}`: `{cells[row][:60]}` is neither yes nor no"
                raise block.fault(
                    row, message, "correct it, or name the column with --keep to take it as a choice"
                )
        first = dict(zip(keys[::-1], texts[::-1], strict=True))
        keys = [key[:-2] if key.endswith(".0") and key[:-2] in present else key for key in keys]
        kind, spellings = OneOf, {key: first[key] for key in sorted(set(keys) - {""}, key=_natural_order)}
    places = {key: place for place, key in enumerate(spellings)}
    codes = np.array([*(places.get(key, -1) for key in keys), -1], np.int16)[codes]
    return Feature(column, kind, CodedFinding(codes, len(places)), list(spellings.values()))


def _holds_numbers(present: pl.Series, is_kept: bool) -> bool:
    """A few numbers beside a word, as in `2, 3, 4, more`, are choices."""
    sample = present.gather_every(1 + len(present) // _SAMPLED_CELLS)
    if sample.is_in(TRUTH_CELLS).all():
        return not present.is_in(TRUTH_CELLS).all() and present.str.contains(_NUMBER).all()
    strays = int((~sample.str.contains(_NUMBER)).sum())
    is_varied = sample.n_unique() > min(10, len(sample) / 2)
    return not strays or (not is_kept and is_varied and _are_typos(strays, len(sample), _TYPOS_IN_NUMBERS))


def _is_identifier(column: str, numbers: Floats) -> bool:
    """Whether these look like the numbers of the rows, or of the things in them."""
    if len(numbers) < 3 or (numbers[:_SAMPLED_CELLS] % 1).any():
        return False
    if _IDENTIFIER.search(column):
        return 2 * len(np.unique(numbers)) > len(numbers)
    steps = np.diff(np.sort(numbers) if len(numbers) >= 50 else numbers)
    return len(numbers) >= 8 and steps[0] != 0 and bool((steps == steps[0]).all())


def _finding(block: Block, column: str, most_cuts: int, is_kept: bool) -> Feature:
    cells = _known(block, column) if is_kept else _without_dashes(_known(block, column))
    present = cells.drop_nulls()
    if present.is_empty():
        raise _UnusableColumnError("no value")
    is_percent = False
    if present.str.ends_with("%").any():
        bare = cells.str.replace(_PERCENTAGE, "${1}")
        is_percent = _holds_numbers(bare.drop_nulls(), is_kept)
        if is_percent:
            rows = ((bare == cells) & cells.str.contains(_NUMBER)).arg_true()
            if len(rows):
                message = f"column `{column}`: `{cells[rows[0]][:60]}` has no %, as other cells do"
                raise block.fault(rows[0], message, "write % in all of them, or in none")
            cells, present = bare, bare.drop_nulls()
    if _holds_numbers(present, is_kept):
        numbers = block.numbers(column, cells, f"column `{column}`")
        known = numbers[~np.isnan(numbers)]
        if known.min() == known.max():
            raise _UnusableColumnError("only one value")
        if not is_kept and _is_identifier(column, known):
            raise _UnusableColumnError("an identifier")
        return Feature(column, Number, NumericFinding(numbers, most_cuts), is_percent=is_percent)
    distinct = present.n_unique()
    if not is_kept and (distinct == len(present) > 4 or (distinct > 10 and 2 * distinct > len(present))):
        raise _UnusableColumnError("an identifier")
    # Each value may come in several spellings.
    found = _category(block, column, cells, is_kept) if distinct <= 10 * MAX_VALUES else None
    if found is None or len(found.values) > MAX_VALUES:
        raise _UnusableColumnError(f"more than {MAX_VALUES} values")
    if len(found.values) < 2:
        raise _UnusableColumnError("only one value")
    if max(map(len, found.values)) > MAX_VALUE_LENGTH:
        raise _UnusableColumnError("long texts")
    rows_each = np.bincount(found.codes[found.codes >= 0])
    if not is_kept and len(rows_each) > 10 and np.median(rows_each) <= _FEW_ROWS:
        raise _UnusableColumnError("mostly rare values")
    return found


def _target(block: Block, column: str, positive: str | None, is_kept: bool) -> Feature:
    cells = _known(block, column)
    distinct, most = cells.n_unique(), min(MAX_VALUES, max(10, len(cells) // 2))
    target = _category(block, column, cells, is_kept) if distinct <= 10 * MAX_VALUES else None
    if target is None or len(target.values) > most:
        hint = f"the target sorts the cases into a few classes, {MAX_VALUES} at most; group its values first"
        raise ExpertShellError(
            f"`{column}` has {distinct:,} different values in {counted(len(cells), 'row')}", hint
        )
    codes, keys = target.codes, list(map(key_of, target.values))
    if len(keys) == 1:
        raise ExpertShellError(
            f"`{column}` is `{target.values[0]}` in every row of {block.file}",
            "add cases with another outcome",
        )
    if len(keys) != 2 or target.kind is YesNo:
        if positive is not None:
            raise ExpertShellError(
                f"--positive does not apply to `{column}`", "it picks one of two values other than yes and no"
            )
        return target
    if positive is not None and key_of(positive) not in keys:
        hint = did_you_mean(positive, target.values) or f"its values are {listing(target.values)}"
        raise ExpertShellError(f"`{column}` is never `{positive}`", hint)
    first = int(np.bincount(codes[codes >= 0]).argmin()) if positive is None else keys.index(key_of(positive))
    # `x is yes` would make x a yes/no name, which its other value does not fit.
    if keys[first] in TRUTH_VALUES:
        first = 1 - first
    if keys[first] in TRUTH_VALUES:
        raise ExpertShellError(
            f"the values of `{column}`, {listing(target.values)}, mean the same",
            "add cases with another outcome",
        )
    swapped = CodedFinding(np.array([1, 0, -1], np.int16)[codes], 2)
    return target._replace(evidence=swapped, values=target.values[::-1]) if first else target


class ColumnOptions(NamedTuple):
    """What the author has said about the columns."""

    target: str
    positive: str | None
    ignored: Sequence[str]
    kept: Sequence[str]
    cuts: int


def read_cases(
    block: Block, choices: ColumnOptions, notify: Notify, progress: Progress = unobserved
) -> TrainingCases:
    column = block.named(choices.target)
    skipped, kept = {column, *map(block.named, choices.ignored)}, set(map(block.named, choices.kept))
    names = [name for name in block.cells.columns if name not in skipped]
    if len(names) > MAX_FINDINGS:
        raise ExpertShellError(f"{block.file} has more than {MAX_FINDINGS:,} columns to learn from")
    target = _target(block, column, choices.positive, column in kept)
    has_outcome = target.codes >= 0
    block = with_outcome(block, column, has_outcome, notify)
    target = target._replace(evidence=target.evidence.of(np.flatnonzero(has_outcome)))
    lone = np.flatnonzero((np.bincount(target.codes) == 1)[target.codes])
    for row in lone[:_MAX_NOTICES].tolist():
        notify(
            block.fault(row, f"no other row has `{target.values[target.codes[row]]}` for `{column}`.").message
        )
    findings, left_out = [], defaultdict(list)
    for done, name in enumerate(names, 1):
        try:
            findings.append(_finding(block, name, choices.cuts, name in kept))
        except _UnusableColumnError as reason:
            left_out[str(reason)].append(name)
        progress(done / len(names))
    return TrainingCases(block.file, target, findings, left_out)
