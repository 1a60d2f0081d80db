"""A workbook's sheet as lines of text.

The library holds a whole sheet in memory, and ends the process where that fails. So it gets one of its own.
"""

import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from expertshell.errors import ExpertShellError, Notify
from expertshell.files.text import check_packing, reporting

MAX_MEMORY = 2 * 2**30


def sheet_rows(path: Path, notify: Notify) -> list[str]:
    """Each row of the first visible sheet that holds anything, from the top and with tabs between cells."""
    with reporting("read", path):
        path.open("rb").close()
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, path], stdin=subprocess.DEVNULL, capture_output=True
        )
    if done.returncode:
        raise ExpertShellError(
            f"{path} is damaged, or needs more than {MAX_MEMORY >> 30} GB of memory",
            "delete any stray cell far from the table, or save the sheet as CSV",
        )
    found = json.loads(done.stdout)
    if "error" in found:
        raise ExpertShellError(*found["error"])
    if found["sheets"] > 1:
        notify(f"{path} has {found['sheets']} sheets; `{found['name']}` is the one that is read.")
    return list(found["rows"])


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.replace("\r", "")
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, float):
        return f"{cell:.15g}"  # as many digits as a spreadsheet shows
    return str(cell).lower() if isinstance(cell, bool) else str(getattr(cell, "value", cell))


def _rows(sheet: Any, path: Path) -> Iterator[str]:
    writer = csv.writer(SimpleNamespace(write=str), delimiter="\t", lineterminator="\n")
    size, packed = 0, path.stat().st_size
    for row in sheet.iter_rows(preserve_errors=True):
        text = "\n" if row.count("") == len(row) else writer.writerow(map(_cell_text, row))
        check_packing(path, size := size + len(text), packed)
        yield text


def _read(path: Path) -> dict[str, object]:
    import python_calamine as calamine

    try:
        with calamine.load_workbook(path) as book:
            visible = calamine.SheetVisibleEnum.Visible
            names = [each.name for each in book.sheets_metadata if each.visible == visible]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            if (sheet := next((each for each in sheets if each.start), None)) is None:
                raise ExpertShellError(f"{path} is empty")
            return {"sheets": len(names), "name": sheet.name, "rows": list(_rows(sheet, path))}
    except calamine.CalamineError as error:
        cause = str(error).partition("\n")[0][:200]
        hint = "delete any stray cell far from the table" * ("Cell limit" in cause)
        return {"error": [f"{path} cannot be read as a workbook: {cause}", hint]}
    except ExpertShellError as error:
        return {"error": [error.message, error.help]}


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # there is no such limit, or a lower one
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    print(json.dumps(_read(Path(sys.argv[1]))))
