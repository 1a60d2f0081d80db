"""Graphs as DOT or Mermaid. Nodes go by number, so that a name is only ever a label."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import SupportsInt

from expertshell.files.display import visible
from expertshell.shell.output import Line, line

FORMATS = ("dot", "mermaid")
# Each shape's attribute in DOT, and its brackets in Mermaid.
_SHAPES = {
    "": ("", "[", "]"),
    "box": (", shape=box", "[", "]"),
    "round": (", shape=ellipse", "([", "])"),
    "hexagon": (", shape=hexagon", "{{", "}}"),
}


def _dot(text: str) -> str:
    return '"' + visible(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _mermaid(text: str) -> str:
    return '"' + re.sub(r"[^\w .,/]|_", lambda found: f"#{ord(found[0])};", visible(text)) + '"'


def diagram(
    style: str,
    nodes: Sequence[str],
    edges: Iterable[tuple[SupportsInt, SupportsInt, str]],
    shapes: Sequence[str] = (),
) -> Iterator[Line]:
    shaped = enumerate(zip(nodes, [_SHAPES[shape] for shape in shapes or [""] * len(nodes)], strict=True))
    if style == "dot":
        yield from (line("digraph {"), line("rankdir=LR;", indent=2))
        yield from (
            line(f"n{number} [label={_dot(name)}{shape[0]}];", indent=2) for number, (name, shape) in shaped
        )
        yield from (
            line(f"n{start} -> n{end}{f' [label={_dot(label)}]' if label else ''};", indent=2)
            for start, end, label in edges
        )
        yield line("}")
    else:
        yield line("flowchart LR")
        yield from (
            line(f"n{number}{shape[1]}{_mermaid(name)}{shape[2]}", indent=2)
            for number, (name, shape) in shaped
        )
        yield from (
            line(f"n{start} -->{f'|{_mermaid(label)}|' if label else ''} n{end}", indent=2)
            for start, end, label in edges
        )
