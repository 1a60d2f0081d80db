"""The rule file as it is being written: its names, and its lines with their places in the DMN file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from expertshell.errors import ExpertShellError, Source, Span
from expertshell.rulebase.dmn.document import Element
from expertshell.rulebase.dmn.feel import no_counterpart
from expertshell.rulebase.dmn.terms import (
    FALSE,
    TRUE,
    Name,
    Term,
    Type,
    all_of,
    comment,
    expect,
    negated,
    one_line,
    prose,
    spelled,
)
from expertshell.syntax.printer import label_text
from expertshell.values.words import key_of

MAX_CHARACTERS = 32 * 2**20


class Line(NamedTuple):
    text: str
    span: Span  # of the element that it comes from


class Case(NamedTuple):
    """A branch of an expression. In a list of them, the first whose condition holds gives the value."""

    condition: Term
    value: Term


@dataclass
class Question:
    name: Name
    label: str
    help: str = ""
    is_whole: bool = False
    limits: str = ""

    def lines(self) -> Iterator[str]:
        yield f"ask {spelled(self.name.text)} {prose(self.label.rstrip('?') + '?')}"
        if self.name.allowed:
            yield f"  one of {', '.join(map(spelled, self.name.allowed.values()))}"
        else:
            keywords = {Type.STRING: "text", Type.BOOLEAN: "yes/no"}
            keyword = "whole number" if self.is_whole else keywords.get(self.name.type, self.name.type)
            yield f"  {keyword} {self.limits}".rstrip()
        if self.help:
            yield f"  help {prose(self.help)}"


class Translation(Source):
    """Rule text that stands for a DMN file. What is said about one of its lines points into that file."""

    def __init__(self, name: str, lines: Sequence[Line]) -> None:
        super().__init__(name, "".join(f"{line.text}\n" for line in lines))
        self._places = [line.span for line in lines]

    def as_written(self, span: Span) -> Span:
        return self._places[min(span.line, len(self._places)) - 1]

    def place(self, span: Span) -> str:
        return str(self.as_written(span))


class Draft:
    def __init__(self, reserved: set[str]) -> None:
        self.questions: dict[str, Question] = {}  # by key
        self.goals: list[Name] = []
        self._reserved = reserved
        self._concluded: set[str] = set()
        self._last_numbers: dict[str, int] = {}
        self._tables: set[str] = set()
        self._lines: list[Line] = []
        self._size = 0

    @property
    def has_clash(self) -> bool:
        return not self._concluded.isdisjoint(self.questions)

    def ask(self, question: Question) -> Question:
        """Add a question, or return the one that already has its name."""
        name = question.name
        known = self.questions.setdefault(key_of(name.text), question)
        if known.name.text != name.text:
            message = f"rules cannot tell the inputs `{known.name.text}` and `{name.text}` apart"
            raise ExpertShellError(message, "they ignore letter case, so rename one")
        return known

    def is_free(self, text: str) -> bool:
        key = key_of(one_line(text))
        return bool(key) and not any(
            key in taken for taken in (self._concluded, self.questions, self._reserved)
        )

    def new_name(self, wishes: Sequence[str], type: Type, span: Span) -> Name:
        """A name to conclude: the first wish that is free, or else the last with a number after it."""
        text = next(filter(self.is_free, wishes), "")
        while not self.is_free(text):
            number = self._last_numbers[wishes[-1]] = self._last_numbers.get(wishes[-1], 1) + 1
            text = f"{wishes[-1]} {number}"
        self._concluded.add(key_of(one_line(text)))
        return Name(one_line(text), type, span)

    def table_title(self, wish: str) -> str:
        while key_of(wish) in self._tables:
            wish += f" {len(self._tables) + 1}"
        self._tables.add(key_of(wish))
        return spelled(wish)

    def add(self, lines: Sequence[Line]) -> None:
        """Add one statement."""
        self._size += sum(len(line.text) for line in lines)
        if self._size > MAX_CHARACTERS:
            raise ExpertShellError(
                f"as rules, the model is larger than the limit of {MAX_CHARACTERS >> 20} MB"
            )
        self._lines += [Line("", lines[0].span), *lines]

    def define(self, wishes: Sequence[str], cases: Sequence[Case], span: Span) -> Name:
        """Conclude a new name from the branches of an expression, with a `let` or a rule."""
        cases = _without_nulls(cases)
        name = self.new_name(wishes, cases[0].value.type if cases else Type.NUMBER, span)
        if name.type in (Type.LIST, Type.PERIOD):
            raise no_counterpart(f"a {name.type} as the value of an expression")
        values = [expect(case.value, name.type) for case in cases]
        if name.type is Type.STRING:
            name.has_choices = values[0].constant is not None
            if any((value.constant is not None) != name.has_choices for value in values):
                raise no_counterpart("a string that is a constant in one case and a free text in another")
        name.is_given(values)
        if not cases:
            self.leave_empty(name)
        elif cases[0].condition == TRUE and name.type is not Type.BOOLEAN and not name.has_choices:
            self.add([Line(f"let {name.term.text} = {values[0].text}", span)])
        else:
            self.add([Line(text, span) for text in (f"rule {label_text(name.text)}", *_rule(name, cases))])
        return name

    def leave_empty(self, name: Name) -> None:
        """Rules have no `null`, so a name that is always null gets a rule that never fires."""
        name.type = Type.NUMBER
        self.add([Line(f"if {FALSE.text} then {name.term.text} = 0  # it is always null", name.span)])

    def source(self, root: Element) -> Translation:
        file = root.span.source.name
        lines = [Line(comment(f"Converted from {Path(file).name}."), root.span)]
        if root.get("name"):
            lines.append(Line(f"title {prose(root.get('name'))}", root.span))
        lines.append(Line("", root.span))
        for question in self.questions.values():
            lines += [Line(text, question.name.span) for text in question.lines()]
        if self.questions:
            lines.append(Line("", root.span))
        lines += [Line(_goal(name), name.span) for name in self.goals]
        return Translation(file, lines + self._lines)


def _goal(name: Name) -> str:
    if not name.has_choices or name.is_yes_no or len(name.values) < 2:
        return f"goal {name.term.text}"
    kind = "any of" if name.type is Type.LIST else "one of"
    return f"goal {name.term.text} {kind} {', '.join(map(spelled, name.values.values()))}"


def _without_nulls(cases: Sequence[Case]) -> list[Case]:
    """A branch of a rule must conclude something. So later branches exclude one that gives null."""
    kept, excluded = [], []
    for condition, value in cases:
        if value.type is Type.NULL:
            excluded.append(negated(condition))
        else:
            kept.append(Case(all_of([*excluded, condition]), value))
        if condition == TRUE:
            break
    return kept


def _rule(name: Name, cases: Sequence[Case]) -> Iterator[str]:
    branches = []
    subject = name.term.text
    for condition, value in cases:
        if name.type is not Type.BOOLEAN:
            drawn = f"is {name.value(value.constant or '')}" if name.has_choices else f"= {value.text}"
            branches.append((condition, f"{subject} {drawn}"))
        elif value.constant:
            branches.append((condition, subject if value == TRUE else f"not {subject}"))
        else:
            branches += [(all_of([condition, value]), subject), (condition, f"not {subject}")]
    for place, (condition, conclusion) in enumerate(branches):
        if place == 0:
            yield f"if {condition.text} then {conclusion}"
        elif condition == TRUE:
            yield f"else {conclusion}"
        else:
            yield f"else if {condition.text} then {conclusion}"
