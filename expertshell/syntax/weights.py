"""The weights in `{}` or `[]`."""

import math
import re
from functools import lru_cache

from expertshell.errors import ExpertShellError, did_you_mean
from expertshell.files.numbers import SIGNED, parse_number
from expertshell.syntax.tree import Weights

_ITEM = re.compile(rf"[\s,;]*+([a-z]++)\s*+[=:]?\s*+({SIGNED}|inf(?:inity)?|∞)(?![0-9.%])", re.IGNORECASE)
_SHARE = (0.0, 1.0, "it lies between 0 and 1, so 95% is 0.95")
_RATIO = (0.0, math.inf, "a likelihood ratio is 0 or more: above 1 speaks for, below 1 against")
RANGES = {
    "LS": _RATIO,
    "LN": _RATIO,
    "cf": (-1.0, 1.0, "a certainty factor lies between -1 and 1, so 70% is 0.7"),
    "prior": _SHARE,
    "sensitivity": _SHARE,
    "specificity": _SHARE,
}
_SPELLINGS = {"p": "prior", **{name.lower(): name for name in RANGES}}


class WeightError(ExpertShellError):
    """A fault at `start:end` within the brackets."""

    def __init__(self, start: int, end: int, message: str, help: str) -> None:
        super().__init__(message, help)
        self.start, self.end = start, end


def check_prior(prior: float) -> None:
    if not 0 < prior < 1:
        raise ExpertShellError(
            f"the prior {prior:g} is out of range",
            "a prior lies strictly between 0 and 1; no evidence could move 0 or 1",
        )


@lru_cache(maxsize=4096)
def parse_weights(block: str) -> Weights:
    given: dict[str, float] = {}
    position = 1
    while match := _ITEM.match(block, position):
        try:
            name, value = _weight(match[1], match[2])
            if name in given:
                raise ExpertShellError(f"{name} is given twice", "keep one")
        except ExpertShellError as error:
            raise WeightError(match.start(1), match.end(), error.message, error.help) from None
        given[name], position = value, match.end()
    if block[position:-1].strip(",; \t\u00a0") or not given:
        raise WeightError(
            len(block) - len(block[position:].lstrip(",; ")),
            len(block),
            "these weights cannot be read",
            "each is a name and a decimal, not a percentage or a fraction: `{cf 0.7}`, `{LS 2.5, LN 0.6}`",
        )
    if "sensitivity" in given or "specificity" in given:
        if not {"sensitivity", "specificity"} <= given.keys() or {"LS", "LN"} & given.keys():
            message = "sensitivity and specificity come as a pair, in place of LS and LN"
            raise WeightError(0, len(block), message, "write `{sensitivity 0.95, specificity 0.99}`")
        given["LS"], given["LN"] = likelihood_ratios(given["sensitivity"], given["specificity"])
    return Weights(given.get("LS"), given.get("LN"), given.get("cf"), given.get("prior"))


def _weight(word: str, number: str) -> tuple[str, float]:
    name = _SPELLINGS.get(word.lower())
    if name is None:
        hint = did_you_mean(word, RANGES) or f"the weights are {', '.join(RANGES)}"
        raise ExpertShellError(f"there is no weight named `{word}`", hint)
    value = math.inf if number[0] in "iI∞" else parse_number(number)
    low, high, hint = RANGES[name]
    if name == "prior":
        check_prior(value)
    if not low <= value <= high:
        raise ExpertShellError(f"{name} {number} is out of range", hint)
    return name, value


def likelihood_ratios(sensitivity: float, specificity: float) -> tuple[float, float]:
    """LS and LN of a test. A result that never occurs says nothing."""

    def ratio(if_true: float, if_false: float) -> float:
        return if_true / if_false if if_false else math.inf if if_true else 1.0

    return ratio(sensitivity, 1 - specificity), ratio(1 - sensitivity, specificity)
