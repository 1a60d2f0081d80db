"""What to type, for the questions that have no menu."""

from typing import TYPE_CHECKING

from expertshell.errors import listing
from expertshell.files.numbers import exact
from expertshell.language.syntax import Question

if TYPE_CHECKING:
    from expertshell.language.tracking import Tracker


def number_wanted(question: Question) -> str:
    limits = question.limits
    return f"a number from {exact(limits[0])} to {exact(limits[1])}" if limits else "a number"


def observations_wanted(tracker: "Tracker") -> tuple[str, str]:
    """What a step is, and how steps are written."""
    columns = tracker.layout.columns
    kinds = [listing(symbols, "or", 12) if symbols else "a number" for symbols in columns.values()]
    named = ", ".join(f"{name} ({kind})" for name, kind in zip(columns, kinds, strict=True))
    step = kinds[0] if len(kinds) == 1 else f"{named}, joined by commas,"
    between = "semicolons" if ";" in tracker.joined(["", ""]) else "spaces"
    return f"{step} for each step", f"oldest first, with {between} between; ? for a gap"
