"""What each column of a table of cases is: the outcome, a yes/no finding, a choice, a number, or no use."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from expertshell.authoring.learning.evidence import Evidence, Numbers
from expertshell.engines.kernels import Floats, Integers, Progress, unobserved
from expertshell.errors import ExpertShellError, Notify, counted, did_you_mean, listing
from expertshell.files.names import folded
from expertshell.files.numbers import SIGNED
from expertshell.files.tables import Block
from expertshell.inference.columns import TRUTH_CELLS
from expertshell.language.rulebase import TRUTH_VALUES
from expertshell.language.syntax import Kind, key_of

MAX_VALUES = 100
MAX_FINDINGS = 1000
MAX_VALUE_LENGTH = 200

_YES_NO = ("yes", "no")
_IDENTIFIER = re.compile(r"(?i:^(?:index|row|no|nr|#)\.?$|(?:^|[ _.-])id$|^id[ _.-])|[a-z]I[Dd]$")
# A column with this share of numbers is one of numbers, and the rest are slips.
_MOSTLY = 0.9
_GLANCE = 1000


class Finding(NamedTuple):
    column: str
    kind: Kind
    evidence: Evidence | Numbers
    values: Sequence[str] = ()

    @property
    def codes(self) -> Integers:
        assert isinstance(self.evidence, Evidence)
        return self.evidence.codes


class Cases(NamedTuple):
    """Of two classes, the first is the one that rules conclude."""

    file: str
    target: Finding
    findings: list[Finding]
    left_out: dict[str, list[str]]  # the columns, by reason

    @property
    def labels(self) -> Integers:
        return self.target.codes


class _UselessError(Exception):
    """Says why a column is left out."""


def one_line(text: str) -> str:
    return " ".join(text.replace("\0", "\ufffd").split())


def _natural(key: str) -> list[tuple[int, str]]:
    """Sorts `9` before `10`."""
    return [(len(part) * (place % 2), part) for place, part in enumerate(re.split("([0-9]+)", key))]


def _is_yes_no(keys: set[str]) -> bool:
    truths = {TRUTH_CELLS.get(folded(key)) for key in keys}
    # Letters such as n, y and f, alone, are more likely codes for colours.
    are_codes = keys <= set("yntf") and keys & set("yn") and keys & set("tf")
    return truths == {True, False} and not are_codes


def _category(column: str, cells: pl.Series) -> Finding:
    """Spellings of one value are merged under the first."""
    texts, codes = Block.coded(cells)
    keys = [key_of(one_line(text)) for text in texts]
    present = set(keys) - {""}
    keys = [key[:-2] if key.endswith(".0") and key[:-2] in present else key for key in keys]
    if is_yes_no := _is_yes_no(present):
        keys, spellings = (
            [key and _YES_NO[not TRUTH_CELLS[folded(key)]] for key in keys],
            dict(zip(_YES_NO, _YES_NO, strict=True)),
        )
    else:
        first = {
            key: one_line(text)
            for key, text in zip(keys[::-1], texts[::-1], strict=True)
            if key_of(one_line(text)) == key
        }
        spellings = {key: first[key] for key in sorted(first, key=_natural) if key}
    places = {key: place for place, key in enumerate(spellings)}
    codes = np.array([*(places.get(key, -1) for key in keys), -1], np.int16)[codes]
    return Finding(
        column,
        Kind.YES_NO if is_yes_no else Kind.ONE_OF,
        Evidence(codes, len(places)),
        list(spellings.values()),
    )


def _numbers_rows(column: str, numbers: Floats) -> bool:
    """Whether these look like the numbers of the rows, or of the things in them."""
    if len(numbers) < 3 or (numbers[:_GLANCE] % 1).any():
        return False
    if _IDENTIFIER.search(column):
        return 2 * len(np.unique(numbers)) > len(numbers)
    steps = np.diff(np.sort(numbers) if len(numbers) >= 50 else numbers)
    return len(numbers) >= 8 and steps[0] != 0 and bool((steps == steps[0]).all())


def _finding(block: Block, column: str, most_cuts: int, is_kept: bool) -> Finding:
    cells = block.known(column)
    present = cells.drop_nulls()
    glance = present.gather_every(1 + len(present) // _GLANCE)
    if not len(glance):
        raise _UselessError("no value")
    numeric = glance.str.contains(f"^{SIGNED}$")
    is_number = numeric.all() or (numeric.sum() >= _MOSTLY * len(glance) and glance.n_unique() > 10)
    if is_number and not (glance.is_in(TRUTH_CELLS).all() and present.is_in(TRUTH_CELLS).all()):
        numbers = block.numbers(cells, f"column `{column}`")
        known = numbers[~np.isnan(numbers)]
        if known.min() == known.max():
            raise _UselessError("only one value")
        if not is_kept and _numbers_rows(column, known):
            raise _UselessError("an identifier")
        return Finding(column, Kind.NUMBER, Numbers(numbers, most_cuts))
    distinct = present.n_unique()
    if not is_kept and (distinct == len(present) > 4 or (distinct > 10 and 2 * distinct > len(present))):
        raise _UselessError("an identifier")
    # Each value may come in several spellings.
    if distinct > 10 * MAX_VALUES or len((found := _category(column, cells)).values) > MAX_VALUES:
        raise _UselessError(f"more than {MAX_VALUES} values")
    if len(found.values) < 2:
        raise _UselessError("only one value")
    if max(map(len, found.values)) > MAX_VALUE_LENGTH:
        raise _UselessError("long texts")
    return found


def with_outcome(block: Block, column: str, told: np.typing.NDArray[np.bool_], notify: Notify) -> Block:
    """The rows that have an outcome."""
    if not told.any():
        raise ExpertShellError(f"{block.file} has no row with a value for `{column}`")
    if told.all():
        return block
    notify(f"Left out: {counted(int((~told).sum()), 'row')} with no `{column}`.")
    return Block(block.file, block.cells.filter(told), block.lines[told])


def _target(block: Block, column: str, positive: str | None) -> Finding:
    cells = block.known(column)
    distinct = cells.n_unique()
    if distinct > 10 * MAX_VALUES or len((target := _category(column, cells)).values) > min(
        MAX_VALUES, max(10, len(cells) // 2)
    ):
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
    if len(keys) != 2 or target.kind is Kind.YES_NO:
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
    swapped = Evidence(np.array([1, 0, -1], np.int16)[codes], 2)
    return target._replace(evidence=swapped, values=target.values[::-1]) if first else target


class Choices(NamedTuple):
    """What the author has said about the columns."""

    target: str
    positive: str | None
    ignored: Sequence[str]
    kept: Sequence[str]
    cuts: int


def read_cases(block: Block, choices: Choices, notify: Notify, progress: Progress = unobserved) -> Cases:
    column = block.named(choices.target)
    skipped, kept = {column, *map(block.named, choices.ignored)}, set(map(block.named, choices.kept))
    names = [name for name in block.cells.columns if name not in skipped]
    if len(names) > MAX_FINDINGS:
        raise ExpertShellError(f"{block.file} has more than {MAX_FINDINGS:,} columns to learn from")
    target = _target(block, column, choices.positive)
    block = with_outcome(block, column, told := target.codes >= 0, notify)
    target = target._replace(evidence=target.evidence.of(np.flatnonzero(told)))
    findings, left_out = [], defaultdict(list)
    for done, name in enumerate(names, 1):
        try:
            findings.append(_finding(block, name, choices.cuts, name in kept))
        except _UselessError as reason:
            left_out[str(reason)].append(name)
        progress(done / len(names))
    return Cases(block.file, target, findings, left_out)
