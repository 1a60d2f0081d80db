"""Finds and skips the rows of a table that are not cases: units under the header, and totals at the end."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain

from expertshell.errors import Notify
from expertshell.files.names import folded
from expertshell.files.numbers import MISSING
from expertshell.files.tables import Block, joined

_TOTAL = re.compile(
    r"(?:grand |sub-? ?|overall )?(?:totals?|totaux|totale|totaal|totalt|totais|totales)"
    r"(?: g[eé]n[eé]rale?| geral)?"
    r"|sum(?: total)?|sums|summe|summen|summa|suma|somme|somma|soma|som|σ|∑|average|mean"
    r"|gesamt(?:summe|ergebnis|betrag)?|insgesamt|razem|ogółem|łącznie|suma końcowa|celkem|spolu|součet"
    r"|összesen|yhteensä|i alt|ukupno|toplam|jumlah|итого|всего|разом|всього|σύνολο|合計|合计|总计|總計|합계"
)
# As in `Total:`, `**Total**` and `Total (12 rows)`.
_AROUND_LABEL = re.compile(r"^[\W_]*?(?=[\w∑])|\(.*|[\s:.*=_-]+$")
_UNIT = (
    r"[kmμ]?g|lbs?|oz|t|[kcmμn]?m[²³23]?|in|ft|mi|[dcmμ]?l|[mμ]?mol|i?u|%|‰|°[cf]?|k|mmhg|[hk]?pa|bar|bpm|ppm"
    r"|m?s|sec|min|h|hrs?|d|y|yrs?|(?:second|minute|hour|day|week|month|year)s?|jahre|tage|ans|lat|años"
    r"|[km]?wh?|k?cal|k?j|v|k?hz|db|mph|rpm|pcs|percent|count|[$€£¥₹]|eur|euros?|usd|gbp|chf|pln|jpy|zł|kr"
)
_KNOWN_UNIT = re.compile(rf"(?:in )?(?:{_UNIT})(?: ?/ ?\w+)*|\w+ ?/ ?(?:{_UNIT})")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
# What a row of units may have above a column of words.
_NO_UNIT = re.compile(r"[-–—]|units?:?|einheit|unité|jednostka|text|yes ?/ ?no|y/n")
_NUMBER = re.compile(r"[\W_]*(?:[A-Z]{3} ?)?[0-9](?!.*[\])]$)|\([0-9.,]+\)")
_ROWS_COMPARED = 200
_MAX_TOTALS = 3  # as a sum, with an average below it


def _is_total_label(cell: str) -> bool:
    return len(cell) < 80 and bool(_TOTAL.fullmatch(_AROUND_LABEL.sub("", folded(cell))))


def total_label(block: Block, choices: Collection[str] = ()) -> str | None:
    """The word, such as `Total`, that marks the last row as one of totals. None if that row is a case.

    It is a case if it has other words too, or if the word is among the `choices` or stands above as well.
    """
    if block.cells.height < 2:
        return None
    filled = [(place, cell) for place, cell in enumerate(block.cells.row(-1)) if cell and cell not in MISSING]
    words = [(place, cell) for place, cell in filled if not _NUMBER.match(cell) and re.search(r"[\w∑]", cell)]
    if len(words) != 1 or words[0] != filled[0]:
        return None
    place, label = words[0]
    if not _is_total_label(label) or folded(label) in choices:
        return None
    above = block.cells.to_series(place)[:-1].alias("").drop_nulls()
    if (above.str.to_lowercase() == label.lower()).any():
        return None
    if block.cells.width == 1 and not _holds_numbers(above.tail(_ROWS_COMPARED).to_list()):
        return None
    return str(label)


def _holds_numbers(cells: list[str | None]) -> bool:
    known = [cell for cell in cells if cell and cell not in MISSING]
    return 2 * sum(bool(_NUMBER.match(cell)) for cell in known) > len(known)


def _starts_with_units(block: Block) -> bool:
    """Whether the first row has a unit above some column of numbers, and nothing that a case would have."""
    if block.cells.height < 2:
        return False
    has_unit = {*block.cells.row(0)} - {None} == {"-"}  # where no column has a unit, dashes say so
    for column in block.cells.head(_ROWS_COMPARED):
        cell = column[0]
        # A heading that is merged over two rows stands in both.
        if cell is None or cell == column.name or _NO_UNIT.fullmatch(folded(cell)):
            continue
        if _NUMBER.match(cell) or len(cell) > 40:
            return False
        is_bracketed = bool(_BRACKETED.fullmatch(cell))
        if _holds_numbers(column[1:].to_list()):
            is_known = cell not in MISSING and bool(_KNOWN_UNIT.fullmatch(folded(cell)))
            has_unit = has_unit or is_bracketed or is_known
        elif not is_bracketed:
            return False
    return has_unit


def _count_totals(block: Block, choices: Collection[str]) -> int:
    count = 0
    while count < _MAX_TOTALS and total_label(block, choices):
        block, count = block.reordered(slice(-1)), count + 1
    return count


def _mention(block: Block, row: int, what: str, notify: Notify) -> None:
    shown = " ".join(filter(None, block.cells.row(row)))[:60]
    notify(f"{block.file}:{block.lines[row]}: skipped as a row of {what}: {shown}")


def only_cases(
    blocks: Iterator[Block],
    notify: Notify,
    choices: Collection[str] = (),
    check_units: Callable[[Block], None] | None = None,
) -> Iterator[Block]:
    """The same blocks without a first row of units or last rows of totals, each of which gets a notice.

    `choices` are words, in lower case, that are answers even if they read like `total`. `check_units` gets a
    block whose first row is one of units.
    """
    first = next(blocks)
    if _starts_with_units(first):
        if check_units:
            check_units(first)
        _mention(first, 0, "units", notify)
        first = first.after(1)
    # What looks like totals at the end of a block waits until it is known whether more rows follow.
    above = waiting = first.reordered(slice(0))
    for block in chain([first], blocks):
        if len(waiting.lines):
            block = joined([waiting, block])
        recent = joined([above, block.reordered(slice(-_ROWS_COMPARED, None))])
        totals = min(_count_totals(recent, choices), len(block.lines))
        cases = len(block.lines) - totals
        yield block.reordered(slice(cases))
        waiting = block.after(cases)
        above = recent.reordered(slice(len(recent.lines) - totals)).reordered(slice(-_ROWS_COMPARED, None))
    for row in range(len(waiting.lines)):
        _mention(waiting, row, "totals", notify)
