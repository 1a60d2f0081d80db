"""The lists of reasons that `how`, `whynot` and `why` give."""

from collections.abc import Iterable

from expertshell.files.display import as_text
from expertshell.inference.drawing import tree_html, tree_lines
from expertshell.inference.reasons import Reason


class Reasons(list[Reason]):
    """A list of reasons that prints as trees, as it does in the shell."""

    def __repr__(self) -> str:
        return as_text(tree_lines(self)) if self else "[]"

    def _repr_html_(self) -> str:
        return tree_html(self)


def public_reasons(reasons: Iterable[Reason]) -> Reasons:
    """A copy made of lists and dicts alone, which `json` and `pickle` take."""
    return Reasons(
        each._replace(parts=public_reasons(each.parts), figures=dict(each.figures)) for each in reasons
    )
