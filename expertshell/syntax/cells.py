"""What the cells of a decision table say: tests in its input columns, and conclusions in the others."""

import math
import re
import unicodedata
from typing import NamedTuple

from expertshell.errors import ExpertShellError, FaultyFileError, Source, Span
from expertshell.files.notation import normalised, number_readings, read_date, split_unit
from expertshell.files.numbers import as_share, check_digits, exact, is_number, parse_number
from expertshell.syntax import lexer
from expertshell.syntax.faults import Faults
from expertshell.syntax.literals import ISO_DATE, check_literals, with_dates
from expertshell.syntax.parser import parse_expression
from expertshell.syntax.tree import (
    Comparison,
    Conclusion,
    Expression,
    Is,
    Junction,
    Known,
    Let,
    Not,
    Weights,
    Word,
    is_literal,
)
from expertshell.syntax.weights import WeightError, parse_weights
from expertshell.values.choices import TRUTH_VALUES
from expertshell.values.dates import day_number
from expertshell.values.words import STRING, key_of, unquote

EMPTY = frozenset({"", "-", "–", "—"})

_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=", "=<": "<=", "=>": ">="}
_QUOTED = re.compile(STRING)
_NOT = re.compile(r"not\s*\((.*)\)|not\s+(.*)", re.IGNORECASE)
_INTERVAL = r"([\[(\]])\s*([^\[\]]+?)\s*\.\.\s*((?:\([^()]*\)|[^\[\]()])+?)\s*([\])\[])"
# One entry of a list. A comma between digits is no separator, and neither is one in brackets or quotes.
_ENTRY = re.compile(rf"\s*({_INTERVAL}|(?:{STRING}|\([^()]*\)|(?<=[0-9]),(?=[0-9])|[^,;])+)\s*(?:[,;]|$)")
_BRACKETED = re.compile(_INTERVAL)
_COMPARISON = re.compile(r"(<=|>=|!=|<>|==|=<|=>|[<>=≤≥≠])\s*(.+)")
_FROM_TO = re.compile(r"(.+?)(?:\s+to\s+|\s*\.\.\s*)(.+)", re.IGNORECASE)
_DASHED_RANGE = re.compile(r"([0-9.]+)\s*[-–—]\s*([0-9.]+)")
_TIGHT_LIST = re.compile(r"[-+]?[0-9.]+(?:,[0-9.]+)+")
_WEIGHTS = re.compile(r"\s*([{\[][^{}\[\]\"]*[}\]])$")
_ARITHMETIC = re.compile(r"[*^×÷]|\s[-+/]\s|[\w)][+/][0-9]|[0-9][+/][\w(]|\w\(")
_DOTTED_DATE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}")
_SHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|DIV/0!|(?:REF|VALUE|NUM|NULL|SPILL|CALC)!)")
_STARTS_AS_NUMBER = re.compile(
    r"(?i:not\s+)?(?:[<>=≤≥≠!]|[\[(\]].*\.\.|[-+−]?[0-9.]+(?:$|,|\s*[-–]\s*[0-9]|\s+to\s|\.\.))"
)


class Interval(NamedTuple):
    """Numbers, or dates as their day numbers. An open end is infinite."""

    low: float
    high: float
    has_low: bool
    has_high: bool


class Limit(NamedTuple):
    """As in `< 25`."""

    sign: str
    operand: Expression


class CellTest(NamedTuple):
    """An input cell. It holds if any of its values or ranges does, or with `negated`, if none does."""

    cell: Word
    negated: bool = False
    values: tuple[Word, ...] = ()
    ranges: tuple[tuple[Limit, ...], ...] = ()  # each has one limit or two
    asks_if_known: bool = False

    def condition(self, header: Expression) -> Expression:
        """The same test as a rule would write it."""
        if self.asks_if_known:
            assert isinstance(header, Word)
            return Not(Known(header)) if self.negated else Known(header)
        parts = [_compared(header, limits, self.cell) for limits in self.ranges]
        parts += [_is(header, value) for value in self.values]
        is_list = isinstance(header, Word) and not self.ranges
        either = parts[0] if len(parts) == 1 else Junction("or", tuple(parts), is_short=is_list)
        return Not(either) if self.negated else either

    def intervals(self) -> list[Interval] | None:
        """Its ranges, before `negated`; None unless it has only ranges, and only between plain numbers."""
        found: list[Interval] = []
        for limits in self.ranges:
            numbers = [number_of(operand) for _, operand in limits]
            if None in numbers:
                return None
            found += _intervals(
                [(limit.sign, number or 0.0) for limit, number in zip(limits, numbers, strict=True)]
            )
        return found if self.ranges else None


def _is(header: Expression, value: Word) -> Expression:
    if isinstance(header, Word):
        return Is(header, value)
    return header if TRUTH_VALUES[value.key] else Not(header)


def _compared(header: Expression, limits: tuple[Limit, ...], cell: Word) -> Expression:
    tests = tuple(
        Comparison(Word("COMPARE", sign, sign, cell.start, cell.end), header, operand)
        for sign, operand in limits
    )
    return tests[0] if len(tests) == 1 else Junction("and", tests)


def _intervals(limits: list[tuple[str, float]]) -> list[Interval]:
    low, high, has_low, has_high = -math.inf, math.inf, False, False
    for sign, number in limits:
        if sign == "!=":
            return [Interval(low, number, False, False), Interval(number, high, False, False)]
        if sign[0] != "<":
            low, has_low = number, sign != ">"
        if sign[0] != ">":
            high, has_high = number, sign != "<"
    return [Interval(low, high, has_low, has_high)]


def number_of(formula: Expression | None) -> float | None:
    """The value of a plain number or date in a cell; None for any other formula."""
    if not isinstance(formula, Word) or not is_literal(formula):
        return None
    if formula.type == "NUMBER":
        return float(formula.key)
    day = read_date(formula.text)
    return day_number(day) if day else None


def tests_a_number(text: str) -> bool:
    """Whether an input cell makes its column one of numbers."""
    return bool(_STARTS_AS_NUMBER.match(text) or ISO_DATE.match(text))


def gives_a_number(text: str) -> bool:
    """Whether a concluding cell makes its column one of numbers."""
    if is_number(text) or ISO_DATE.fullmatch(text) or _grouped_number(text) is not None:
        return True
    # These are refused as numbers, rather than taken for the names of values.
    if _currency_sign(text) or _DOTTED_DATE.fullmatch(text):
        return True
    return bool(_ARITHMETIC.search(_QUOTED.sub("name", _WEIGHTS.sub("", text))))


def _grouped_number(text: str) -> float | None:
    """A number with signs for thousands that has only one reading, such as `1,250.50` or `1 000`."""
    readings = set(number_readings(normalised(text)).values())
    return readings.pop() if len(readings) == 1 and all(map(math.isfinite, readings)) else None


def _currency_sign(text: str) -> str:
    """The sign of an amount such as `$11` or `4,50 €`; "" for any other text."""
    number, unit = split_unit(text)
    return unit if len(unit) == 1 and unicodedata.category(unit) == "Sc" and number_readings(number) else ""


def refuse_sheet_error(cell: Word) -> None:
    """What a spreadsheet shows for a broken formula is no value."""
    if _SHEET_ERROR.fullmatch(cell.text):
        raise ExpertShellError(f"this cell holds the error `{cell.text}`", "mend it in the spreadsheet")


def _part(cell: Word, start: int, end: int) -> Word:
    text = cell.text[start:end].rstrip()
    return Word("NAME", text, "", cell.start + start, cell.start + start + len(text))


def _value(cell: Word) -> Word:
    is_quoted = _QUOTED.fullmatch(cell.text)
    text = unquote(cell.text) if is_quoted else cell.text
    return Word("STRING" if is_quoted else "NAME", text, key_of(text), cell.start, cell.end)


def read_formula(cell: Word, source: Source) -> Expression:
    """A number, a date or any expression. Raises ExpertShellError."""
    text = cell.text
    if is_number(text):
        number = parse_number(text)
        check_digits(text, number)
        return Word("NUMBER", text.replace("−", "-").replace("–", "-"), repr(number), cell.start, cell.end)
    if (grouped := _grouped_number(text)) is not None:
        check_digits(text, grouped)
        return Word("NUMBER", exact(grouped), repr(grouped), cell.start, cell.end)
    if sign := _currency_sign(text):
        raise ExpertShellError(f"a number in a cell takes no `{sign}`", f"write `{split_unit(text)[0]}`")
    if text.endswith("%") and is_number(percent := text[:-1].rstrip()):
        number = parse_number(percent)
        share = exact(as_share(number))
        raise ExpertShellError(
            f"`{text}` could mean {exact(number)} or {share}", "write the one that is meant, without `%`"
        )
    if ISO_DATE.fullmatch(text) and read_date(text):
        return Word("DATE", text, text, cell.start, cell.end)
    if dashed := _DASHED_RANGE.fullmatch(text):
        raise ExpertShellError(
            f"`{text}` could be a range or a difference", f"write `{dashed[1]} to {dashed[2]}`"
        )
    span, faults = Span(source, cell.start, cell.end), Faults()
    tokens = lexer.words(source.text, cell.start, cell.end)
    check_literals(tokens, span, faults)
    if faults.found:
        raise ExpertShellError(faults.found[0].message, faults.found[0].help)
    try:
        formula = parse_expression(tokens, span)
    except FaultyFileError:
        hint = "write numbers as in `1250.5`, without a unit, and put a name with signs in quotes"
        raise ExpertShellError(f"`{text[:60]}` is neither a number, a name nor a formula", hint) from None
    if isinstance(formula, Word) and formula.type == "NAME" and text[0].isdigit() and " " in text:
        raise ExpertShellError(f"`{text[:60]}` is not a number", "leave out any unit; put a name in quotes")
    dated = with_dates(Let(span, cell, formula), ())
    assert isinstance(dated, Let)
    return dated.formula


def read_test(cell: Word, source: Source, of_numbers: bool) -> CellTest:
    """An input cell that is not empty. Raises ExpertShellError."""
    if cell.text.lower() in ("known", "unknown"):
        return CellTest(cell, negated=cell.text.lower() == "unknown", asks_if_known=True)
    negation = _NOT.fullmatch(cell.text)
    position, end = negation.span(negation.lastindex or 0) if negation else (0, len(cell.text))
    entries = []
    while position < end:
        entry = _ENTRY.match(cell.text, position, end)
        if entry is None or not entry[1].strip():
            raise ExpertShellError(f"an entry is missing in `{cell.text[:60]}`", "remove the spare comma")
        entries.append(_part(cell, *entry.span(1)))
        position = entry.end()
    for each in entries:
        if _TIGHT_LIST.fullmatch(each.text):
            listed, decimal = each.text.replace(",", ", "), each.text.replace(",", ".", 1)
            raise ExpertShellError(
                f"`{each.text}` could be a list or one number", f"write `{listed}` or `{decimal}`"
            )
    if not entries:
        raise ExpertShellError("`not` needs a value after it")
    if of_numbers:
        return CellTest(cell, bool(negation), ranges=tuple(_range(each, source) for each in entries))
    return CellTest(cell, bool(negation), values=tuple(map(_value, entries)))


def _range(entry: Word, source: Source) -> tuple[Limit, ...]:
    def limit(sign: str, match: re.Match[str], group: int) -> Limit:
        return Limit(sign, read_formula(_part(entry, *match.span(group)), source))

    if match := _COMPARISON.fullmatch(entry.text):
        return (limit(_SIGNS.get(match[1], match[1]), match, 2),)
    if match := _BRACKETED.fullmatch(entry.text):
        low, high = (
            limit(">=" if match[1] == "[" else ">", match, 2),
            limit("<=" if match[4] == "]" else "<", match, 3),
        )
    elif match := _FROM_TO.fullmatch(entry.text):
        low, high = limit(">=", match, 1), limit("<=", match, 2)
    else:
        return (Limit("=", read_formula(entry, source)),)
    least, greatest = number_of(low.operand), number_of(high.operand)
    if least is not None and greatest is not None and least > greatest:
        raise ExpertShellError(f"the range `{entry.text}` is empty", "write the smaller end first")
    return low, high


def read_conclusion(name: Word, cell: Word, source: Source, of_numbers: bool) -> Conclusion:
    """What a cell below `then NAME` concludes. Raises ExpertShellError."""
    if of_numbers:
        if "{" in cell.text:
            raise ExpertShellError(
                "a number takes no weights", f"declare the choices of `{name.text}`, or drop them"
            )
        return Conclusion(name, formula=read_formula(cell, source))
    weights = Weights()
    if block := _WEIGHTS.search(cell.text):
        try:
            weights = parse_weights(block[1])
        except WeightError as error:
            raise ExpertShellError(error.message, error.help) from None
        cell = _part(cell, 0, block.start())
    if not cell.text:
        return Conclusion(name, weights=weights)
    value = _value(cell)
    if value.type == "NAME" and value.key == "unknown":
        raise ExpertShellError(
            "`unknown` cannot be concluded", "leave the cell empty, or put the word in quotes"
        )
    return Conclusion(name, value, weights=weights)
