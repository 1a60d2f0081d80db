"""Which files belong together: each rule file that no other includes, with all that it includes."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from expertshell.errors import ExpertShellError
from expertshell.files.examples import RULES
from expertshell.files.text import read_text, source_of
from expertshell.rulebase.loader import Texts, locate_include
from expertshell.syntax import lexer

MAX_FOLDERS = 2000  # searched below one folder for files that include another


class Project(NamedTuple):
    """A rule file with all the files that it includes."""

    root: Path
    files: tuple[tuple[Path, str], ...]  # each resolved path with its text, saved or not

    @property
    def texts(self) -> dict[Path, str]:
        return dict(self.files)

    def edited(self, texts: Texts) -> "Project":
        return self._replace(files=tuple((path, texts.get(path, text)) for path, text in self.files))


def projects_of(paths: Iterable[Path], unsaved: Texts) -> list[Project]:
    """The projects that cover these files. `unsaved` holds the editor's texts, which override the disk.

    A file that another one includes gets no project of its own, since it may use that file's names.
    """
    found, covered = [], set[Path]()
    for project in sorted((_gather(path, unsaved) for path in paths), key=lambda each: -len(each.files)):
        if project.files and project.files[0][0] not in covered:
            found.append(project)
            covered.update(project.texts)
    return found


def _gather(root: Path, unsaved: Texts) -> Project:
    """The project of `root`. A file that cannot be found or read is left out, for the loader to report."""
    texts: dict[Path, str] = {}
    paths = [root]
    for path in paths:
        with suppress(ExpertShellError):
            if (real := path.resolve()) not in texts:
                texts[real] = unsaved[real] if real in unsaved else read_text(path)
                paths += _included(path, texts[real], unsaved)
    return Project(root, tuple(texts.items()))


def _included(path: Path, text: str, unsaved: Texts) -> list[Path]:
    """The files that this one includes, as far as they can be found."""
    paths = []
    for name in _includes(text):
        with suppress(ExpertShellError):
            paths.append(locate_include(name, path.parent, unsaved))
    return paths


@lru_cache(maxsize=32)
def _includes(text: str) -> list[str]:
    # Includes mostly stand at the top, so stopping after the last one saves most of the lexing.
    text = source_of("", text).text
    last = max((match.start() for match in re.finditer("(?i)include", text)), default=-1)
    return [
        tokens[1].text
        for tokens in takewhile(lambda tokens: tokens[0].start <= last, lexer.statements(text))
        if [token.type for token in tokens] == ["_INCLUDE", "STRING"]
    ]


def rule_files(folders: Iterable[Path]) -> Iterator[Path]:
    """The rule files in and below these folders, outside hidden ones."""
    for top in dict.fromkeys(folders):
        for folder, below, names in islice(os.walk(top), MAX_FOLDERS):
            below[:] = sorted(name for name in below if not name.startswith("."))
            yield from filter(Path.is_file, (Path(folder, name) for name in names if name.endswith(RULES)))
