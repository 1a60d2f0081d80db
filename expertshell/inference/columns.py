"""A table's columns as the answers of many cases. Each question's type says what a cell means."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from expertshell.errors import ExpertShellError, Notify, listing
from expertshell.files.notation import PLAIN, POINT, Notation, split_unit
from expertshell.files.numbers import MAX_WHOLE
from expertshell.files.survey import has_doubtful_date, has_doubtful_number, plain_numbers
from expertshell.files.tables import Block, surveyed
from expertshell.inference.evaluation import Evaluation, RefusedError
from expertshell.inference.network import CHUNK_CELLS, Cases, Network
from expertshell.kernels import Floats, Integers
from expertshell.rulebase.answers import column_key
from expertshell.rulebase.base import RuleBase, Variable
from expertshell.values.base import UNKNOWN, Answer, ValueType
from expertshell.values.choices import Menu
from expertshell.values.numbers import Number, WholeNumber
from expertshell.values.quantities import Quantity
from expertshell.values.texts import Text
from expertshell.values.words import key_of

_MAX_REMEMBERED = 200_000
_MANY_TEXTS = 500
_GRADED = r"^(?<choice>[^,;]{1,200}) (?<sureness>0\.0{0,9}[1-9][0-9]{0,20})$"

# What each text has turned out to mean, by question and notation.
Meanings: TypeAlias = dict[tuple[str, str, Notation], Answer | ExpertShellError]


class Answered(NamedTuple):
    """Row r has the values `table[:, codes[r]]`. A cell that is no answer counts as unknown, with a fault."""

    variable: Variable
    column: str
    table: Floats
    codes: Integers
    faults: Mapping[int, ExpertShellError]  # by code
    answers: Sequence[Answer] = ()  # by code, for a type whose values are shown by way of its answers
    conventions: Collection[tuple[str, str]] = ()  # all that its cells take for granted

    def answer(self, row: int) -> Answer:
        """Perhaps without its text."""
        if self.answers:
            return self.answers[int(self.codes[row])]
        values = self.table[:, self.codes[row]]
        return UNKNOWN if np.isnan(values[0]) else Answer("", tuple(values.tolist()))

    @property
    def bad_rows(self) -> Integers:
        return np.flatnonzero(np.isin(self.codes, list(self.faults))) if self.faults else np.empty(0, np.intp)

    def cause(self, row: int) -> tuple[str, str]:
        """What is wrong with a bad cell, and what it may hold."""
        error = self.faults[int(self.codes[row])]
        hints = dict.fromkeys(filter(None, [error.help, self.variable.type.hint]))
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


def with_notations(
    base: RuleBase, columns: Mapping[str, str], blocks: Iterable[Block], again: Callable[[], Iterable[Block]]
) -> Iterator[Block]:
    """The blocks, each knowing how its numbers and dates are written.

    At the first cell that has two readings, `again` is called to go through the whole table once more.
    """
    types = {name: base.variables[key].type for key, name in columns.items()}
    quantities = [name for name, own in types.items() if isinstance(own, Quantity)]
    given = base.load_request.notation
    notations, is_surveyed = dict.fromkeys(quantities, given), False
    for block in blocks:
        if not is_surveyed and any(_is_doubtful(block, name, types[name], given) for name in quantities):
            # A list of choices such as `1,2` says nothing of numbers.
            survey = surveyed(again(), given, ignored=types.keys() - quantities)
            notations, is_surveyed = {name: survey.notation(name, quantities) for name in quantities}, True
        yield block._replace(notations=notations)


def _is_doubtful(block: Block, column: str, value_type: ValueType, given: Notation) -> bool:
    cells = block.written(column)
    if isinstance(value_type, Number):
        return has_doubtful_number(cells, block.separator, given)
    return has_doubtful_date(cells)


class Conventions:
    """Refuses a column whose cells differ in what they take for granted, however far apart they are."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._seen: dict[tuple[str, str], str] = {}

    def add(self, found: Mapping[str, Collection[tuple[str, str]]]) -> None:
        for column, conventions in found.items():
            for topic, word in sorted(conventions):
                if (first := self._seen.setdefault((column, topic), word)) != word:
                    one, other = sorted([first, word])
                    message = (
                        f"{self._file}: column `{column}` has two different {topic}, `{one}` and `{other}`"
                    )
                    raise ExpertShellError(message, "write it in one way throughout")


def conventions_in(answered: Iterable[Answered]) -> dict[str, Collection[tuple[str, str]]]:
    return {each.column: each.conventions for each in answered if each.conventions}


def _meaning(variable: Variable, text: str, notation: Notation, known: Meanings) -> Answer | ExpertShellError:
    if (found := known.get((variable.key, text, notation))) is None:
        try:
            found = variable.type.from_cell(text, notation)
        except ExpertShellError as error:
            found = error.with_traceback(None)
        if not isinstance(variable.type, Text):  # these seldom repeat, and are not ours to keep
            known[variable.key, text, notation] = found
    return found


def _numbers(
    variable: Variable, column: str, cells: pl.Series, notation: Notation, known: Meanings
) -> Answered:
    """Most cells are read in bulk. The type looks at the others one by one."""
    number = variable.type
    assert isinstance(number, Number)
    looked_at: list[str] = []
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64).to_numpy(writable=True)
        present, notation = ~np.isnan(values), Notation(POINT)
    else:
        bare, looked_at = _without_unit(number, cells, notation)
        values, present = plain_numbers(bare, number.in_bulk(notation)), cells.is_not_null().to_numpy()
    is_plain = (number.low <= values) & (values <= number.high) & (np.abs(values) < MAX_WHOLE)
    if isinstance(number, WholeNumber):
        is_plain &= values == np.rint(values)
    odd = np.flatnonzero(present & ~is_plain)
    texts, codes = Block.coded(cells.gather(odd).cast(pl.String))
    found = [_meaning(variable, text, notation, known) for text in texts]
    values[odd] = np.array(
        [each.values[0] if isinstance(each, Answer) and each.values else np.nan for each in found]
    )[codes]
    errors = {code: each for code, each in enumerate(found) if isinstance(each, ExpertShellError)}
    faults = {
        row: errors[code] for row, code in zip(odd.tolist(), codes.tolist(), strict=True) if code in errors
    }
    conventions = set(filter(None, map(number.convention, looked_at + texts)))
    return Answered(variable, column, values[None], np.arange(len(values)), faults, (), conventions)


def _without_unit(number: Number, cells: pl.Series, notation: Notation) -> tuple[pl.Series, list[str]]:
    """The cells without the unit that the first ones have, if the question takes it; and a cell with it."""
    for cell in cells.head(20).drop_nulls():
        unit = split_unit(cell)[1]
        if unit and number.takes_unit(unit, notation.locale):
            bare = cells.str.strip_prefix(unit) if cell.startswith(unit) else cells.str.strip_suffix(unit)
            return bare.str.strip_chars().replace("", "?"), [cell]
    return cells, []


def _by_distinct_texts(
    variable: Variable,
    column: str,
    texts: Sequence[str],
    codes: Integers,
    notation: Notation,
    known: Meanings,
) -> Answered:
    """Each text is read once. `codes` has each row's place among `texts`, of which not all need occur."""
    used = np.flatnonzero(np.bincount(codes, minlength=len(texts)))
    places = np.zeros(len(texts), np.intp)
    places[used] = np.arange(len(used))
    own, codes, sureness = [texts[code] for code in used.tolist()], places[codes], None
    is_scalable = isinstance(variable.type, Menu) and not variable.source.is_distribution
    if len(own) > _MANY_TEXTS and is_scalable and not any("0." in key for key in variable.choices):
        own, kinds, sureness = _half_sure(variable, own, known)
    found = [_meaning(variable, text, notation, known) for text in own]
    answers = [each if isinstance(each, Answer) else UNKNOWN for each in found]
    blank = variable.type.blank
    numbers = chain.from_iterable([each.values or blank for each in answers])
    table = np.fromiter(numbers, float).reshape(-1, len(blank)).T.copy()
    faults = {code: each for code, each in enumerate(found) if isinstance(each, ExpertShellError)}
    if sureness is not None:
        table = table.take(kinds, 1)
        table *= np.where(np.abs(table) == 0.5, 2 * sureness, 1)
        faults = {code: faults[kinds[code]] for code in np.flatnonzero(np.isin(kinds, [*faults])).tolist()}
    conventions = set(filter(None, map(variable.type.convention, own)))
    return Answered(
        variable, column, table, codes, faults, answers if variable.type.is_scalar else (), conventions
    )


def _half_sure(variable: Variable, texts: list[str], known: Meanings) -> tuple[list[str], Integers, Floats]:
    """`low 0.123` is `low 0.5`, scaled. Gives the texts left to parse, and each one's place and sureness."""
    parts = pl.Series("text", texts).to_frame().with_columns(part=pl.col("text").str.extract_groups(_GRADED))
    halves = (parts := parts.unnest("part"))["choice"] + " 0.5"
    candidates = halves.drop_nulls().unique()
    valid = [text for text in candidates if isinstance(_meaning(variable, text, PLAIN, known), Answer)]
    graded = halves.is_in(pl.Series(valid, dtype=pl.String).implode()).fill_null(False)
    sureness = np.where(graded.to_numpy(), parts["sureness"].cast(pl.Float64).to_numpy(), 0.5)
    return *Block.coded(halves.zip_with(graded, parts["text"])), sureness


def read_answers(
    base: RuleBase, block: Block, columns: Mapping[str, str], known: Meanings | None = None
) -> list[Answered]:
    """Bad cells are left to the caller. `known` saves reading the same texts for block after block."""
    known = {} if known is None else known
    if len(known) > _MAX_REMEMBERED:
        known.clear()
    found, menus = {}, {}
    for key, name in columns.items():
        variable, notation = base.variables[key], (block.notations or {}).get(name, PLAIN)
        if isinstance(variable.type, Number):
            found[key] = _numbers(variable, name, block.number_cells(name), notation, known)
        elif variable.type.is_scalar:
            texts, codes = Block.coded(block.column(name).cast(pl.String))
            found[key] = _by_distinct_texts(variable, name, ["", *texts], codes + 1, notation, known)
        else:
            menus[key] = name
    if menus:
        # All at once, since a call for each column would cost more than its work.
        texts, codes = Block.coded(pl.concat([block.column(name).cast(pl.String) for name in menus.values()]))
        for (key, name), own in zip(menus.items(), (codes + 1).reshape(len(menus), -1), strict=True):
            found[key] = _by_distinct_texts(base.variables[key], name, ["", *texts], own, PLAIN, known)
    return [found[key] for key in columns]


def refusals_in(
    network: Network, answered: Sequence[Answered], part: slice, values: Floats
) -> dict[int, str]:
    """By row, the text of the `refuse` that holds there. `part` and `values` are what `evaluated` gives."""
    found = {}
    for case in np.flatnonzero(network.is_refused(values)).tolist():
        row = part.start + case
        answers = {each.variable.key: each.answer(row) for each in answered if each.answers}
        try:
            Evaluation(network, values[:, case], answers).check_refusals()
        except RefusedError as error:
            found[row] = error.message
    return found


def first_fault(answered: Iterable[Answered], refusals: Mapping[int, str]) -> tuple[int, str, str] | None:
    """The earliest row that has a bad cell or is refused, with the cause and the help."""
    faults = [(int(each.bad_rows[0]), *each.cause(each.bad_rows[0])) for each in answered if each.faults]
    if refusals:
        faults.append((min(refusals), refusals[min(refusals)], ""))
    return min(faults, key=lambda fault: fault[0], default=None)


def refuse_faults(block: Block, answered: Iterable[Answered], refusals: Mapping[int, str]) -> None:
    if fault := first_fault(answered, refusals):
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
