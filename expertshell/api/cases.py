"""Reading a table of cases, as `batch`, `evaluate` and `learn` do."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from expertshell.api.frames import frame_block
from expertshell.errors import ExpertShellError, Notify
from expertshell.files.case_rows import only_cases
from expertshell.files.opening import Table, open_table
from expertshell.files.tables import Block, has_column, joined
from expertshell.inference.columns import matched
from expertshell.kernels import Progress, unobserved
from expertshell.rulebase.base import RuleBase
from expertshell.values.numbers import Number
from expertshell.values.texts import Text


def open_case_file(
    path: Path,
    base: RuleBase | None,
    target: str | None,
    notify: Notify,
    encoding: str | None,
    sheet: str | None,
) -> AbstractContextManager[Table]:
    """Of a workbook, this opens the sheet that has the target and answers the most questions."""

    def sheet_score(columns: list[str]) -> int:
        if target is not None and not has_column(columns, target):
            return 0
        try:
            answered = len(matched(base, columns)) if base else 0
        except ExpertShellError:  # two columns answer one question, which is reported if this sheet is read
            answered = 1
        return answered if target is None else answered + 1

    return open_table(path, notify, encoding, sheet, sheet_score)


def case_blocks(table: Table, base: RuleBase | None, progress: Progress = unobserved) -> Iterator[Block]:
    """One pass over the table, without its rows of units and totals."""
    if base is None:
        return only_cases(table.blocks(progress), table.notify)
    types = [question.type for question in base.questions.values()]
    words = {choice for each in types for choice in each.choices}
    words |= {test.wanted for each in types if isinstance(each, Text) for test in each.tests}
    return only_cases(table.blocks(progress), table.notify, words, partial(_check_units, base))


def _check_units(base: RuleBase, block: Block) -> None:
    """Refuse a row of units that gives a column another unit than its question has."""
    for key, column in matched(base, block.cells.columns).items():
        number, cell = base.variables[key].type, block.cells[column][0] or ""
        unit = cell.strip("()[] -–—").removeprefix("in ")
        if (
            isinstance(number, Number)
            and number.unit
            and unit
            and cell != column
            and not number.takes_unit(unit)
        ):
            message = f"column `{column}` is in `{unit}`, but `{number.name}` is in {number.unit}"
            raise block.fault(
                0, message, f"convert the column; or if it is the same unit, write `{number.unit}`"
            )


def read_cases(
    table: Any,
    base: RuleBase | None,
    target: str,
    notify: Notify,
    encoding: str | None,
    sheet: str | None,
    progress: Progress,
) -> Block:
    """All cases at once, from a file's path or from a table in memory."""
    if not isinstance(table, str | os.PathLike):
        return frame_block(table)
    with open_case_file(Path(table), base, target, notify, encoding, sheet) as opened:
        return joined(case_blocks(opened, base, progress))
