"""Explanations drawn as trees: in lines of text, or in HTML."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from expertshell.files.display import Piece, TextLine, bar_pieces, pieces_html

_SUBJECT_STYLES = {"belief": "bold", "rule": "cyan", "condition": ""}
_SHARE_WIDTH = 6


class Drawable(Protocol):
    """What is read of a `Reason`. That class prints itself through this module, so it is not imported."""

    @property
    def kind(self) -> str: ...
    @property
    def subject(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def parts(self) -> Sequence["Drawable"]: ...
    @property
    def figures(self) -> Mapping[str, float | None]: ...


def _label(reason: Drawable, has_rivals: bool) -> list[Piece]:
    """A rule's share of the weight is a bar, with its percentage if other rules have a share too."""
    if reason.kind == "because":
        return [(f'"{reason.text}"', "italic")]
    if reason.kind not in _SUBJECT_STYLES:
        return [(reason.text, "dim")]
    subject, share = (reason.subject, _SUBJECT_STYLES[reason.kind]), reason.figures.get("share")
    if share is None:
        return [subject, ": " if reason.text else "", reason.text]
    percentage = f" {share:+.0%}" if has_rivals or share < 0 else ""
    return [subject, " ", *bar_pieces(share, _SHARE_WIDTH), f"{percentage}  ", reason.text]


def _has_several_weights(reason: Drawable) -> bool:
    return sum("share" in part.figures or "after" in part.figures for part in reason.parts) > 1


def tree_lines(reasons: Sequence[Drawable]) -> Iterator[TextLine]:
    """A tree for each reason, with a blank line between two."""
    for number, reason in enumerate(reasons):
        if number:
            yield TextLine()
        yield from _branch_lines(reason, lead="", indent="", has_rivals=False)


def _branch_lines(reason: Drawable, lead: str, indent: str, has_rivals: bool) -> Iterator[TextLine]:
    hang = f"{indent}   " if lead else "  "
    if reason.parts:
        hang = f"{indent}│  "  # the line down to the parts passes the wrapped rows
    yield TextLine(_label(reason, has_rivals), [(lead, "dim")], hang)
    are_rivals = _has_several_weights(reason)
    for number, part in enumerate(reason.parts, 1):
        fork, stem = ("└─ ", "   ") if number == len(reason.parts) else ("├─ ", "│  ")
        yield from _branch_lines(part, indent + fork, indent + stem, are_rivals)


def tree_html(reasons: Sequence[Drawable], are_rivals: bool = False) -> str:
    """Nested lists, whose branches fold."""
    items = []
    for reason in reasons:
        html = pieces_html(_label(reason, are_rivals))
        if reason.parts:
            below = tree_html(reason.parts, _has_several_weights(reason))
            html = f'<details open=""><summary>{html}</summary>{below}</details>'
        items.append(f"<li>{html}</li>")
    return f'<ul style="list-style: none">{"".join(items)}</ul>'
