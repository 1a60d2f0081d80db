"""Opening a table of any format, to read its rows once or several times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from expertshell.errors import Notify
from expertshell.files.delimited import DelimitedText
from expertshell.files.json_lines import JsonLines
from expertshell.files.parquet import parquet_blocks
from expertshell.files.pipes import rereadable
from expertshell.files.tables import Block
from expertshell.files.text import JSON_LINES, WORKBOOKS, refuse_sheet, text_blocks
from expertshell.files.workbooks.sheets import CountWanted, read_sheet
from expertshell.kernels import Progress, unobserved


class Table:
    """An open table. `notify` passes each notice on once, however often the rows are read."""

    def __init__(self, read: Callable[[Notify, Progress], Iterator[Block]], notify: Notify) -> None:
        self._read, self._notify = read, notify
        self._said: set[str] = set()

    def notify(self, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            self._notify(notice)

    def blocks(self, progress: Progress = unobserved) -> Iterator[Block]:
        """All rows below the header, under the names of their columns. There is always a block.

        Each call starts at the first row, even while an earlier call's blocks are still being read.
        """
        return self._read(self.notify, progress)


@contextmanager
def open_table(
    path: Path,
    notify: Notify,
    encoding: str | None = None,
    sheet: str | None = None,
    wanted: CountWanted | None = None,
) -> Iterator[Table]:
    """`encoding` is for text. `sheet`, or else `wanted`, chooses among the sheets of a workbook."""
    suffix = path.suffix.lower()
    refuse_sheet(path, sheet)
    if suffix in WORKBOOKS:
        yield Table(read_sheet(path, notify, sheet, wanted).records, notify)
    elif suffix == ".parquet":
        yield Table(lambda _, progress: parquet_blocks(path, progress), notify)
    else:
        with rereadable(path) as reopen:

            def texts() -> Iterator[str]:
                return text_blocks(path, encoding, reopen)

            if suffix in JSON_LINES:
                lines = JsonLines(path, texts)
                yield Table(lambda _, progress: lines.blocks(progress), notify)
            else:
                yield Table(
                    lambda tell, progress: DelimitedText(path, texts()).records(tell, progress), notify
                )
