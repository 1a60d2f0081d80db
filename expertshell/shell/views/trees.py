"""Explanations as trees of lines."""

from collections.abc import Iterator, Sequence

from expertshell.inference.reasons import Reason
from expertshell.shell.output import Line, Part, line
from expertshell.shell.views.bars import bar

_STYLES = {"belief": "bold", "rule": "cyan", "condition": ""}
_SHARE_WIDTH = 6


def trees(reasons: Sequence[Reason]) -> Iterator[Line]:
    for number, reason in enumerate(reasons):
        if number:
            yield line()
        yield from _tree(reason, "", "")


def _tree(reason: Reason, lead: str, indent: str, rivals: bool = False) -> Iterator[Line]:
    parts: list[Part]
    if reason.kind in _STYLES:
        parts = [(reason.subject, _STYLES[reason.kind]), ": " if reason.text else "", reason.text]
    else:
        parts = [(f'"{reason.text}"', "italic") if reason.kind == "because" else (reason.text, "dim")]
    if (share := reason.figures.get("share")) is not None:
        parts[1:2] = [" ", *bar(share, _SHARE_WIDTH), f" {share:+.0%}  " if rivals or share < 0 else "  "]
    yield Line(
        parts,
        [(lead, "dim")],
        indent + ("│  " if reason.parts else "   ")[: 3 if lead or reason.parts else 2],
    )
    several = sum("share" in part.figures or "after" in part.figures for part in reason.parts) > 1
    for place, part in enumerate(reason.parts, 1):
        last = place == len(reason.parts)
        yield from _tree(
            part, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "), several
        )
