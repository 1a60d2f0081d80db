"""A confusion matrix as the shell's lines."""

from collections.abc import Sequence

from expertshell.authoring.confusion import ConfusionMatrix
from expertshell.kernels import Integers
from expertshell.shell.output import Line
from expertshell.shell.views.elements import lines_of


class ConfusionView(ConfusionMatrix):
    def lines(self, title: str = "Accuracy") -> list[Line]:
        return lines_of(self.elements(title))


def confusion(names: Sequence[str], truth: Integers, guesses: Integers) -> ConfusionView:
    return ConfusionView.of(names, truth, guesses)
