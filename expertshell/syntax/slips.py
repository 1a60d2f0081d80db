"""Habits from other notations. They are looked for only where a fault was found, so they cost no time."""

import re

from expertshell.errors import Span

CODES = ("syntax", "unknown-name", "type")
_REACH = 200

_NUMBER = r"[-−]?\d++(?:\.\d++)?+"
_TEST = r"\b(?:(?!(?:if|and|or|not|unless|when|is)\b)[\w-]++ ++)+?"  # the name that is tested
# What was typed, the message and the hint. The first that touches the fault is taken.
_SLIPS = (
    (r"(?<![\w:])(//|/\*)", r"`\1` starts no comment", "start a comment with `#`"),
    (
        r"^(?:[\w ]++[:.)] *+when\b|(?:rule \w++ )?when\b.*\bthen\b)",
        "a rule's condition starts with `if`, not `when`",
        "write `if` in its place, as in `R1: if windy then rain`",
    ),
    (rf"=([<>]) *+({_NUMBER})", r"`=\1` is no comparison", r"write `\1= \2`"),
    (r"(=+>|-+>|[→⇒])", r"`\1` has no meaning here", "write `then`, as in `if windy then rain`"),
    (
        r"\(((?:cf|ls|ln|prior)\b[ =:]*+[-\d.][^()]*+)\)",
        "weights do not go in round brackets",
        r"write `{\1}`",
    ),
    (
        r"(?:(?<=[\"”] )|^)(yes or no|true or false|true/false)\b",
        r"`\1` is no type of question",
        "write `yes/no`",
    ),
    (
        rf"(?:(?<=[\"”] )|^|\bnumber ++)(?:from|between) ++({_NUMBER}) *+(?:[-–]|\.\.+|and) *+({_NUMBER})",
        "a range is written with `from` and `to`",
        r"write `number from \1 to \2`",
    ),
    (
        rf"({_TEST})(?:is ++)?between ++({_NUMBER}) ++and ++({_NUMBER})",
        "there is no `between` in a condition",
        r"write `\2 <= \1<= \3`",
    ),
    (r"(?<=[-+] )(\d++) ++(day|month|year)s?\b", "a period is written as a function", r"write `\2s(\1)`"),
    (r"\bweeks ?\(([^()]++)\)", "there is no `weeks`", r"write `days(7 * \1)`"),
    (r"(?<=[<>=] )today\b(?! ?\()", "`today` is a function", "write `today()`"),
    (r'(\w++) ++(contains|starts with) ++("[^"]*+")', r"`\2` is a function", r"write `\2(\1, \3)`"),
    (r"(?<=[\"”] )(integer|int)\b", r"`\1` is no type of question", "write `whole number`"),
    (r"(?<=[\"”] )(string)\b", r"`\1` is no type of question", "write `text`"),
    (r"(\w++) ++mod ++([\w.]++)", "`mod` is a function", r"write `mod(\1, \2)`"),
    (r"\b(isn['’]?t|aren['’]t)\b", r"`\1` is read as part of a name", "write `is not`"),
    (
        rf"(?:(?<=[<>=≤≥] )|(?<=[<>=≤≥]))({_NUMBER})(?![eE][-+]?\d) ?"
        r"(?!(?:then|and|or|unless)\b)((?:°|[^\W\d])[\w°/]*+)"
        r"(?= *(?:$|[#){\[]|(?:then|and|or|unless)\b))",
        r"a number takes no unit such as `\2`",
        r"write `\1` alone, and give the question a `unit`",
    ),
)


def slip_at(fault: Span, hint: str) -> tuple[Span, str, str] | None:
    """The place, message and hint of the slip behind a fault, if it is a usual one."""
    text = fault.source.text
    before = text[max(0, fault.start - _REACH) : fault.start].rpartition("\n")[2].lstrip()
    line = before + text[fault.start : fault.start + _REACH].partition("\n")[0]
    start = fault.start - len(before)
    for pattern, message, remedy in _SLIPS:
        # The author's own name may look like a slip, and be misspelt here.
        if hint.startswith("did you mean") and re.search(pattern, hint, re.IGNORECASE):
            continue
        for match in re.finditer(pattern, line, re.IGNORECASE):
            place = Span(fault.source, start + match.start(), start + match.end())
            if place.start < fault.end and fault.start < place.end:
                return place, match.expand(message), match.expand(remedy)
    return None
