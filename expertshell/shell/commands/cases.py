"""Reading a table of cases, as `batch`, `evaluate` and `learn` do."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from expertshell.engines.kernels import Progress, unobserved
from expertshell.errors import ExpertShellError
from expertshell.files.case_rows import only_cases
from expertshell.files.notation import PLAIN
from expertshell.files.opening import Table, open_table
from expertshell.files.tables import Block, has_column, joined
from expertshell.inference.columns import matched
from expertshell.language.rulebase import RuleBase
from expertshell.shell.state import Shell


def open_cases(
    shell: Shell, path: Path, base: RuleBase | None, target: str | None = None
) -> AbstractContextManager[Table]:
    """Of a workbook, this opens the sheet that has the target and answers the most questions."""

    def wanted(columns: list[str]) -> int:
        if target is not None and not has_column(columns, target):
            return 0
        try:
            answered = len(matched(base, columns)) if base else 0
        except ExpertShellError:  # two columns answer one question, which is reported if this sheet is read
            answered = 1
        return answered if target is None else answered + 1

    return open_table(path, shell.notify, shell.encoding, shell.sheet, wanted)


def case_blocks(table: Table, base: RuleBase | None, progress: Progress = unobserved) -> Iterator[Block]:
    """One pass over the table, without its rows of units and totals."""
    choices = {choice for question in base.questions.values() for choice in question.choices} if base else ()
    return only_cases(table.blocks(progress), table.notify, choices)


def read_cases(shell: Shell, path: Path, base: RuleBase | None, target: str) -> Block:
    """All cases at once."""
    with shell.progress("Reading") as progress, open_cases(shell, path, base, target) as table:
        return joined(case_blocks(table, base, progress))._replace(locale=shell.notation or PLAIN)
