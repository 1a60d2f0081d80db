"""Dates in rules, and the numbers and dates that would be misread there."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from expertshell.errors import ExpertShellError, Span
from expertshell.files.notation import date_readings, number_readings, split_unit
from expertshell.files.numbers import exact
from expertshell.syntax.faults import Faults
from expertshell.syntax.functions import FACT, FUNCTIONS, NAME
from expertshell.syntax.tree import Call, Comparison, Conclusion, Let, Rule, Statement, Word
from expertshell.values.currencies import is_currency_sign

ISO_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")

_MAY_BE_MISREAD = re.compile("[0-9][,/][0-9]")
_SLASHED_DATE = re.compile(
    r"(?:[0-3]?[0-9]/[0-3]?[0-9]/(?:19|20)[0-9]{2}|(?:19|20)[0-9]{2}/[01]?[0-9]/[0-3]?[0-9]"
    r"|(?:0[0-9]/[0-9]{2}|[0-9]{2}/0[0-9])/[0-9]{2})(?![0-9.])"
)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:(?:,[0-9]{2})*,[0-9]{3})+(?:\.[0-9]+)?(?![0-9])")
_MULTIPLIERS = {"k": 1e3, "thousand": 1e3, "million": 1e6, "mn": 1e6, "bn": 1e9, "billion": 1e9}


def with_dates(statement: Statement, names: Container[str]) -> Statement:
    """The statement with each `2025-03-01` marked as a date where a formula reads it and it is no name."""
    is_from_table = isinstance(statement, Rule) and statement.heading  # its cells have their dates
    if is_from_table or not ISO_DATE.search(statement.span.text):
        return statement

    def operand(part: Any) -> Any:
        is_date = isinstance(part, Word) and part.type == "NAME" and ISO_DATE.fullmatch(part.key)
        return part._replace(type="DATE") if is_date and part.key not in names else marked(part)

    def marked(part: Any) -> Any:
        match part:
            case Word() | Span():
                return part
            case Comparison(sign, left, right):
                return Comparison(sign, operand(left), operand(right))
            case Call(function, arguments) if not _takes_names(function):
                return Call(function, tuple(map(operand, arguments)))
            case Let() | Conclusion():
                return part._replace(formula=operand(part.formula))
            case tuple():
                return tuple.__new__(type(part), map(marked, part))
        return part

    result: Statement = marked(statement)
    return result


def _takes_names(function: Word) -> bool:
    return function.key in FUNCTIONS and not {FACT, NAME}.isdisjoint(FUNCTIONS[function.key].parameters)


def check_literals(tokens: list[Word], span: Span, faults: Faults) -> None:
    """Refuse `01/03/2025`, which would be a division, and `min(pay, 50,000)`, which would have a 0."""
    text = span.source.text
    if not _MAY_BE_MISREAD.search(text, span.start, span.end):
        return
    for token in tokens:
        if token.type == "NUMBER" and (slashed := _SLASHED_DATE.match(text, token.start)):
            hint = (
                f"write {_as_dates(slashed[0]) or 'a date as `2025-03-31`'}; to divide, put spaces around `/`"
            )
            place = token._replace(end=slashed.end())
            faults.add("ambiguous", span, place, f"`{slashed[0]}` would be read as a division", hint)
            return
    for commas in _lists(tokens):
        is_spaced = any(text[comma.end].isspace() for _, comma, _ in commas)
        for before, comma, after in commas:
            if before.type != "NUMBER" or after.type != "NUMBER" or before.end + 1 != after.start:
                continue
            if thousands := _THOUSANDS.match(text, before.start):
                written, meant = thousands[0], thousands[0].replace(",", "")
            elif is_spaced and before.text.isdigit() and after.text.isdigit():
                written, meant = text[before.start : after.end], f"{before.text}.{after.text}"
            else:
                continue
            message = f"`{written}` would be read as `{before.text}` and then `{after.text}`"
            hint = f"write `{meant}`; for two numbers, put a space after the comma"
            faults.add("ambiguous", span, comma._replace(start=before.start, end=after.end), message, hint)
            return


def _lists(tokens: list[Word]) -> Iterator[list[tuple[Word, Word, Word]]]:
    """The commas of each function's arguments and of each `is one of`, between their neighbours."""
    open_lists: list[list[tuple[Word, Word, Word]]] = []
    for (before, token), after in zip(pairwise(tokens), tokens[2:], strict=False):
        if token.type in ("_OPEN", "_ONE_OF"):
            open_lists.append([])
        elif token.type == "_COMMA" and open_lists:
            open_lists[-1].append((before, token, after))
        elif token.type in ("_CLOSE", "_THEN") and open_lists:
            yield open_lists.pop()
    yield from open_lists


def _as_dates(text: str) -> str:
    with suppress(ExpertShellError):
        return " or ".join(dict.fromkeys(f"`{day}`" for day in date_readings(text).values()))
    return ""


def literal_hint(name: str) -> str:
    """What to write if a name looks like a number or a date, as `50 000`, `50k` and `13.02.2024` do."""
    if not any(letter.isdigit() for letter in name[:4]):
        return ""
    if dates := _as_dates(name):
        return f"write {dates}"
    digits, unit = split_unit(name)
    numbers = set(number_readings(digits).values())
    is_prefix = bool(unit) and name.startswith(unit)
    if not numbers or " " in unit or (is_prefix and not is_currency_sign(unit)):
        return ""
    factor = _MULTIPLIERS.get(unit.lower(), 1)
    return "write " + " or ".join(f"`{exact(float(f'{each * factor:.15g}'))}`" for each in sorted(numbers))
