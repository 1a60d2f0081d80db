"""How sure an answer is: a number from 0 (no idea) to 1 (certain), or a word for one."""

from typing import Any

import numpy as np

from expertshell.errors import ExpertShellError, listing
from expertshell.files.numbers import is_number, parse_number
from expertshell.values.words import key_of

HEDGES = {"definitely": 1.0, "almost certainly": 0.8, "probably": 0.6, "maybe": 0.4}


def parse_sureness(text: str) -> float:
    text = text.strip()
    if text.endswith("%"):
        raise ExpertShellError(
            f"`{text}` looks like a probability, but an answer takes how sure you are",
            "0 is no idea and 1 is certain; if you think it unlikely, give another answer",
        )
    if key_of(text) in HEDGES:
        return HEDGES[key_of(text)]
    if is_number(text) and 0 <= (sureness := parse_number(text)) <= 1:
        return sureness
    hint = f"give a number from 0 (no idea) to 1 (certain), or {listing(HEDGES, 'or')}"
    if text.isdigit():
        hint += "; several choices take commas"
    raise ExpertShellError(f"`{text}` does not say how sure you are", hint)


def mb_minus_md(probability: Any, prior: Any) -> Any:
    """The measure of belief less the measure of disbelief: how a probability reads as a certainty."""
    return (probability - prior) / np.where(probability > prior, 1 - prior, prior)
