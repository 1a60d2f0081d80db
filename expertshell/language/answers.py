"""Answers as people type them, and the certainties that they stand for."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from expertshell.errors import ExpertShellError, did_you_mean, listing
from expertshell.files.numbers import SIGNED, exact, is_number, parse_number
from expertshell.language.lexer import STRING, unquote
from expertshell.language.rulebase import TRUTH_VALUES, Origin, RuleBase, Variable
from expertshell.language.syntax import Kind, key_of
from expertshell.language.unparse import quoted
from expertshell.language.weights import mb_minus_md

HEDGES = {"definitely": 1.0, "almost certainly": 0.8, "probably": 0.6, "maybe": 0.4}
MAX_ANSWER_LENGTH = 10_000

_UNKNOWN = frozenset({"unknown", "?", "don't know", "dont know", "i don't know", "not sure"})
_YES_NO = {"yes": "yes", "no": "no"}
_NONE = "none"
# A comma separates choices, except in a sureness such as `0,8`.
PART = re.compile(rf"(?:{STRING}|(?<=\s0),(?=[0-9])|(?<=\s1),(?=0)|[^,;])+")
_GAP = re.compile(r"[\s,;]+")
_TRAILING_NUMBER = re.compile(rf"(.*\S)\s+({SIGNED}\s*%?)", re.DOTALL)


class Answer(NamedTuple):
    """`values` has the number, or a certainty for each of the variable's facts and then one for `none`."""

    text: str
    values: tuple[float, ...] = ()

    @property
    def unknown(self) -> bool:
        return not self.values


UNKNOWN = Answer("unknown")


class Pick(NamedTuple):
    choice: str
    sureness: float | None


def choices_of(variable: Variable) -> dict[str, str]:
    """What may be picked, by key, in menu order."""
    if variable.tracker and variable.tracker.hidden:
        return {key_of(symbol): symbol for symbol in variable.tracker.symbols}
    if variable.kind is Kind.ANY_OF:
        return variable.choices if _NONE in variable.choices else {**variable.choices, _NONE: _NONE}
    return _YES_NO if variable.kind is Kind.YES_NO else variable.choices


def allowed(variable: Variable) -> str:
    """The answers that a question takes, as a hint."""
    if variable.kind is not Kind.NUMBER:
        return f"answer {listing([*choices_of(variable).values(), 'unknown'], 'or', 12)}"
    limits = variable.question and variable.question.limits
    between = f" from {exact(limits[0])} to {exact(limits[1])}" if limits else ""
    return f"give a number{between}, with no unit, or unknown"


def is_numbered(variable: Variable) -> bool:
    """Whether the menu has numbers. They would be mistaken for choices that are numbers themselves."""
    return not any(map(is_number, variable.choices))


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
    hint += "; several choices take commas" * text.isdigit()
    raise ExpertShellError(f"`{text}` does not say how sure you are", hint)


def parse_answer(variable: Variable, text: str, *, in_full: bool = False) -> Answer:
    """`in_full` takes no prefix and no menu number, which may mean something else once rules are edited."""
    if variable.origin is Origin.DECISION:
        raise ExpertShellError(f"`{variable.name}` is a decision, which takes no answer")
    if variable.tracker and variable.tracker.hidden:
        return _observations(variable, text.strip())
    if variable.kind is not Kind.NUMBER:
        return answer_from(variable, parse_picks(variable, text, in_full=in_full))
    text = text.strip()
    if key_of(text) in _UNKNOWN:
        return UNKNOWN
    low, high = (variable.question and variable.question.limits) or (-math.inf, math.inf)
    if not is_number(text) or not low <= (number := parse_number(text)) <= high:
        raise ExpertShellError(f"`{text[:60]}` is not an answer to `{variable.name}`", allowed(variable))
    return number_answer(number)


def _observations(variable: Variable, text: str) -> Answer:
    tracker = variable.tracker
    assert tracker
    _check_length(text)
    if key_of(text) in _UNKNOWN - choices_of(variable).keys():
        return UNKNOWN
    if not text.strip(",; "):
        raise ExpertShellError(f"`{variable.name}` needs observations", "give them oldest first, or unknown")
    steps, beliefs = tracker.follow(text)
    if not steps:
        return UNKNOWN
    return Answer(
        tracker.joined(steps), tuple(mb_minus_md(beliefs[-1] @ tracker.leap, tracker.prior).tolist())
    )


def _check_length(text: str) -> None:
    if len(text) > MAX_ANSWER_LENGTH:
        raise ExpertShellError(f"an answer is at most {MAX_ANSWER_LENGTH:,} characters long")


def number_answer(number: float) -> Answer:
    return Answer(exact(number), (number,))


def parse_picks(variable: Variable, text: str, *, in_full: bool = False) -> list[Pick]:
    """The choices that a text names; none for `unknown`."""
    _check_length(text)
    key = key_of(text)
    if key in choices_of(variable):
        return [Pick(key, None)]
    if key in _UNKNOWN:
        return []
    parts = [part for part in PART.findall(text) if part.strip()] or [text]
    picks = [_pick(variable, part.strip(), in_full) for part in parts]
    named = {pick.choice for pick in picks}
    if len(named) < len(picks) or (len(picks) > 1 and not named <= variable.choices.keys()):
        raise ExpertShellError(f"`{text.strip()}` repeats or contradicts itself", "name each choice once")
    if len(picks) > 1 and variable.kind is Kind.ONE_OF and any(pick.sureness in (None, 1) for pick in picks):
        first, second = (variable.choices[pick.choice] for pick in picks[:2])
        hint = f"pick one, or say how sure you are of each, as in `{first} 0.6, {second} 0.3`"
        raise ExpertShellError(f"only one choice of `{variable.name}` can be certain", hint)
    return picks


def _pick(variable: Variable, text: str, in_full: bool) -> Pick:
    choices, key = choices_of(variable), key_of(text)
    if key in choices:
        return Pick(key, None)
    for hedge, sureness in HEDGES.items():
        if key == hedge or key.startswith(hedge + " "):
            rest = key.removeprefix(hedge).strip()
            if variable.kind is Kind.YES_NO:
                rest = {"": "yes", "not": "no"}.get(rest, rest)
            if rest:
                return Pick(_choice(variable, rest, in_full), sureness)
    completes = any(choice.startswith(key) for choice in choices)
    if not completes and (match := _TRAILING_NUMBER.fullmatch(text)):
        return Pick(_choice(variable, match[1], in_full), parse_sureness(match[2]))
    return Pick(_choice(variable, text, in_full), None)


def _choice(variable: Variable, text: str, in_full: bool) -> str:
    choices = choices_of(variable)
    key = key_of(unquote(text) if re.fullmatch(STRING, text) else text)
    if key in choices:
        return key
    if variable.kind is Kind.YES_NO and key in TRUTH_VALUES:
        return "yes" if TRUTH_VALUES[key] else "no"
    hint = allowed(variable)
    if key and not in_full:
        menu = {str(number): choice for number, choice in enumerate(choices, 1)}
        if key in menu and is_numbered(variable):
            return menu[key]
        # `2` is no start of `20`, and yes/no in digits would be 1/0 to some and 1/2 to others.
        started = [] if is_number(key) else [choice for choice in choices if choice.startswith(key)]
        if len(started) == 1:
            return started[0]
        if started:
            message = f"`{text}` could be {listing((choices[choice] for choice in started), 'or')}"
            raise ExpertShellError(message, "type more of it")
        hint = did_you_mean(text, [*choices.values(), "unknown"]) or hint
    shown = f"`{text[:60]}`" if key else "an empty line"
    raise ExpertShellError(f"{shown} is not an answer to `{variable.name}`", hint)


def answer_from(variable: Variable, picks: Iterable[Pick]) -> Answer:
    choices = choices_of(variable)
    sure = {choice: 1.0 if sureness is None else sureness for choice, sureness in picks}
    if not any(sure.values()):
        return UNKNOWN
    most = max(sure.values())
    if variable.kind is Kind.YES_NO:
        values: tuple[float, ...] = (most if "yes" in sure else -most,)
    elif tracker := variable.tracker:
        # What the picks leave unsure stays with the prior.
        total = sum(sure.values())
        moved = [sure.get(choice, 0.0) for choice in choices] @ tracker.leap
        shares = (moved + max(0, 1 - total) * tracker.prior) / max(1, total)
        values = tuple(mb_minus_md(shares, tracker.prior).tolist())
    else:
        others = -1.0 if variable.kind is Kind.ANY_OF and sure.keys() <= variable.choices.keys() else -most
        values = tuple(sure.get(choice, others) for choice in choices)
    texts = []
    for choice in filter(sure.__contains__, choices):
        text = quoted(choices[choice]) if re.search(r'[,;"“”„«»]', choices[choice]) else choices[choice]
        if sure[choice] != 1:
            # In quotes, `"type" 0.5` cannot be taken for the start of a choice `type 0.55`.
            clash = any(other.startswith(choice + " ") for other in choices)
            text = f"{quoted(choices[choice]) if clash else text} {exact(sure[choice])}"
        texts.append(text)
    return Answer(", ".join(texts), values)


def parse_settings(base: RuleBase, text: str, *, in_full: bool = False) -> dict[str, Answer]:
    """`NAME=ANSWER`, or several in a row. One alone may also read `NAME is ANSWER` or `NAME ANSWER`."""
    _check_length(text)

    def named(start: int, end: int) -> Variable | None:
        return base.variables.get(key_of(text[start:end]).strip('"'))

    signs = [match.span() for match in re.finditer("=", text)]
    separators = signs or [match.span() for match in re.finditer(r"\s+(?:is\s)?", text, re.IGNORECASE)][::-1]
    variable, start = next(((found, end) for at, end in separators if (found := named(0, at))), (None, 0))
    if variable is None:
        variable = base.variable(text.partition("=")[0])
        example = next(iter(choices_of(variable).values()), "1")
        raise ExpertShellError(f"`{variable.name}` needs an answer", f"write `{variable.name}={example}`")
    answers = {}
    reach = max(map(len, base.variables)) + 50 if len(signs) > 1 else 0  # with room for quotes and spaces
    for at, end in signs:
        # The next name is the longest one that ends at its `=`.
        gaps = (gap.end() for gap in _GAP.finditer(text, max(start, at - reach), at))
        if gap := next((gap for gap in gaps if named(gap, at)), None):
            answers[variable.key] = parse_answer(variable, text[start:gap].rstrip(",; "), in_full=in_full)
            variable, start = named(gap, at) or variable, end
    return answers | {variable.key: parse_answer(variable, text[start:], in_full=in_full)}
