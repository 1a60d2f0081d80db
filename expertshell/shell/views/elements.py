"""A result's own description of what it shows, as the shell's lines."""

from collections.abc import Iterable

from expertshell.files.display import Element, as_lines
from expertshell.shell.output import Line


def lines_of(elements: Iterable[Element]) -> list[Line]:
    return [Line(*each) for each in as_lines(elements)]
