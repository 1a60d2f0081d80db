"""Explanations as the shell's lines."""

from collections.abc import Sequence

from expertshell.inference.drawing import tree_lines
from expertshell.inference.reasons import Reason
from expertshell.shell.output import Line
from expertshell.shell.views.elements import lines_of


def trees(reasons: Sequence[Reason]) -> list[Line]:
    return lines_of(tree_lines(reasons))
