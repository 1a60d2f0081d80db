"""Opening a table of cases under a command's options."""

from contextlib import AbstractContextManager
from pathlib import Path

from expertshell.api.cases import case_blocks, open_case_file
from expertshell.files.opening import Table
from expertshell.rulebase.base import RuleBase
from expertshell.shell.state import Shell

__all__ = ["case_blocks", "open_cases"]


def open_cases(shell: Shell, path: Path, base: RuleBase) -> AbstractContextManager[Table]:
    return open_case_file(path, base, None, shell.notify, shell.encoding, shell.sheet)
