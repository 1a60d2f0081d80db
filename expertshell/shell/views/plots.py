"""Charts in files, by the extra `plot`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from expertshell.errors import ExpertShellError, lacking_extra
from expertshell.files.display import visible
from expertshell.files.text import replacing

FORMATS = (".png", ".svg", ".pdf")
_COLOUR = "#2a78b5"


def check(path: Path) -> None:
    """Before the work starts."""
    if path.suffix.lower() not in FORMATS:
        raise ExpertShellError(
            f"cannot tell a picture's format from {path}", f"end it in {', '.join(FORMATS)}"
        )
    with lacking_extra("plot", "--plot"):
        import matplotlib  # noqa: F401


def _draw(path: Path, title: str, height: float, draw: Callable[[Any], None]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A name with dollar signs is no formula, and a letter that the font lacks is no reason for alarm.
    with (
        rc_context({"text.parse_math": False}),
        warnings.catch_warnings(action="ignore"),
        replacing(path) as file,
    ):
        figure = Figure((7, height), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(visible(title), loc="left")
        draw(axes)
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def bar_chart(path: Path, title: str, labels: Sequence[str], values: Sequence[float]) -> None:
    def draw(axes: Any) -> None:
        bars = axes.barh(
            range(len(labels)), values, color=_COLOUR, tick_label=[visible(label)[:40] for label in labels]
        )
        axes.bar_label(bars, fmt="%.4g", padding=3)
        axes.margins(x=0.12)
        axes.invert_yaxis()

    _draw(path, title, 1.2 + 0.28 * len(labels), draw)


def line_chart(path: Path, title: str, series: Mapping[str, Sequence[float]], first: int = 0) -> None:
    def draw(axes: Any) -> None:
        lines = [axes.plot(range(first, first + len(values)), values)[0] for values in series.values()]
        axes.figure.legend(
            lines, [visible(name)[:30] for name in series], loc="outside right center", frameon=False
        )
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set_xlabel("step")

    _draw(path, title, 4, draw)
