"""Where each name and value is declared, concluded and used."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum, auto
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from expertshell.authoring.editing.projects import Project
from expertshell.authoring.editing.tables import occurrences, table_statements
from expertshell.errors import ExpertShellError, Span
from expertshell.inference.sources import SOURCES
from expertshell.rulebase.base import Fact, LoadRequest, Variable
from expertshell.rulebase.loader import read_rulebase
from expertshell.rulebase.placeholders import placeholders, texts_of
from expertshell.rulebase.reads import ExpressionChecker
from expertshell.syntax import lexer
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import (
    Advice,
    Decision,
    DecisionTable,
    Declaring,
    Goal,
    Hypotheses,
    Prior,
    Question,
    Rule,
    Statement,
    Word,
)
from expertshell.values.choices import PART, Menu, Pick
from expertshell.values.words import quoted

# Unless in quotes, these head a table's row or column of their own.
TABLE_WORDS = ("prior", "otherwise", "utility")


class Role(IntEnum):
    DECLARED = auto()
    CONCLUDED = auto()
    USED = auto()


class Mention(NamedTuple):
    """One occurrence of a name or value in a file."""

    symbol: Fact  # a name itself has the value ""
    role: Role
    path: Path
    word: Word
    statement: Statement

    @property
    def table_file(self) -> str:
        """The CSV file or workbook in which it stands, if any. Then `word` is that file's name."""
        file = self.statement.file if isinstance(self.statement, DecisionTable) else None
        return file.text if file else ""


def spelled(text: str, is_value: bool) -> str:
    """A name or value as it is written in a rule: in quotes only if it needs them."""
    words = [(word.type, word.text) for word in lexer.words(text, 0, len(text))]
    plain = words == [("NAME", text)] or (is_value and words == [("NUMBER", text)])
    return text if plain and text.lower() not in TABLE_WORDS else quoted(text)


def declared_values(statement: Statement) -> Sequence[Word]:
    match statement:
        case Question() if not statement.model:
            return statement.choices
        case Hypotheses():
            return statement.columns
        case Decision():
            return [action for action, _ in statement.actions]
    return ()


def _names_in(statement: Statement) -> Iterator[tuple[Word, Word | None, Role]]:
    """Yield each name in a statement, with its value if it has one, and its role there."""
    match statement:
        case _ if isinstance(statement, Declaring):
            yield statement.name, None, Role.DECLARED
        case Rule():
            for branch in statement.branches:
                yield from ((each.name, each.value, Role.CONCLUDED) for each in branch.conclusions)
        case Goal():
            yield from ((name, None, Role.USED) for name in statement.names)
        case Prior() | Advice():
            yield statement.about.name, statement.about.value, Role.USED
    for _, name, value in ExpressionChecker(Faults()).reads(statement, SOURCES.declaring(statement)):
        yield name, value, Role.USED


def _choices_in(variable: Variable, default: Word) -> Iterator[Word]:
    """Yield the words of a `default` or `else` answer that name a choice, without hedge or sureness."""
    menu = variable.type
    if not isinstance(menu, Menu) or not menu.choices:
        return

    def picks(text: str) -> list[Pick]:
        with suppress(ExpertShellError):
            return menu.picks(text, shortcuts=True)
        return []

    chosen = picks(default.text)
    parts = [part.span() for part in PART.finditer(default.text) if part[0].strip()]
    for pick, part in zip(chosen, parts if chosen[1:] else [(0, len(default.text))], strict=False):
        words = list(re.compile(r"\S+").finditer(default.text, *part))
        for run in filter(None, (words, words[1:], words[2:], words[:-1])):
            start, end = run[0].start(), run[-1].end()
            text = default.text[start:end]
            if pick.choice in variable.choices and picks(text) == [Pick(pick.choice, None)]:
                yield Word(default.type, text, pick.choice, default.start + start, default.start + end)
                break


def _placeholders_in(statement: Statement, variables: Mapping[str, Variable]) -> Iterator[Word]:
    """Each `{name}` in the statement's texts."""
    if not any("{" in text for text in texts_of(statement)):
        return
    source, start, end = statement.span
    for token in lexer.words(source.text, start, end):
        if token.type == "STRING":
            for variable, first, last in placeholders(source.text[token.start : token.end], variables):
                yield Word("NAME", variable.name, variable.key, token.start + first, token.start + last)


class Reading:
    """A project's rule base, with the mentions in it. Errors are collected in `faults`, not raised."""

    def __init__(self, project: Project) -> None:
        self.project, self.faults = project, Faults()
        self.base = read_rulebase(LoadRequest(project.root), self.faults, SOURCES, project.texts)
        self.paths = {source: Path(source.name).resolve() for source in self.base.sources}
        self._tables = {table.span: table for table in self.base.decision_tables}

    @cached_property
    def statements(self) -> list[Statement]:
        """The statements as written: each decision table in place of the rules that it stands for."""
        written = [each for each in self.base.statements if not (isinstance(each, Rule) and each.heading)]
        sources = dict.fromkeys(span.source for span in self._tables)
        return [*written, *(table for source in sources for table in table_statements(source))]

    def _mentions_in_table(self, statement: DecisionTable) -> Iterator[Mention]:
        path, variables = self.paths[statement.span.source], self.base.variables
        table = self._tables.get(statement.span)
        for name, value, word, is_concluded in occurrences(statement, table) if table else ():
            if not value or name not in variables or variables[name].choices:
                role = Role.CONCLUDED if is_concluded else Role.USED
                yield Mention((name, value), role, path, statement.file or word, statement)

    def _mentions_in(self, statement: Statement) -> Iterator[Mention]:
        if isinstance(statement, DecisionTable):
            yield from self._mentions_in_table(statement)
            return
        path, variables = self.paths[statement.span.source], self.base.variables
        for name, value, role in _names_in(statement):
            yield Mention((name.key, ""), role, path, name, statement)
            if value and not (name.key in variables and not variables[name.key].choices):
                yield Mention((name.key, value.key), role, path, value, statement)
            if role is Role.DECLARED:
                for word in declared_values(statement):
                    yield Mention((name.key, word.key), role, path, word, statement)
        if isinstance(statement, Question):
            for answer in filter(None, (statement.default, statement.otherwise)):
                for word in _choices_in(variables[statement.name.key], answer):
                    yield Mention((statement.name.key, word.key), Role.USED, path, word, statement)
        for word in _placeholders_in(statement, variables):
            yield Mention((word.key, ""), Role.USED, path, word, statement)

    @cached_property
    def mentions(self) -> dict[Fact, list[Mention]]:
        found = defaultdict(list)
        for statement in self.statements:
            for mention in sorted(self._mentions_in(statement), key=lambda each: each.word.start):
                found[mention.symbol].append(mention)
        return dict(found)

    def statement_at(self, path: Path, offset: int) -> Statement | None:
        near = (each for each in self.statements if touches(each.span, offset))
        return next((each for each in near if self.paths[each.span.source] == path), None)

    def mention_at(self, path: Path, offset: int) -> Mention | None:
        statement = self.statement_at(path, offset)
        mentions = self._mentions_in(statement) if statement else ()
        return next((each for each in mentions if touches(each.word, offset) and not each.table_file), None)

    def definitions(self, symbol: Fact) -> list[Mention]:
        """The declaration, or else the conclusions, or else the first use."""
        variable = self.base.variables.get(symbol[0])
        mentions = self.mentions[
            (symbol[0], "") if variable and variable.question and variable.question.model else symbol
        ]
        role = min(each.role for each in mentions)
        if role is Role.USED:
            return mentions[:1]
        return list({(each.path, each.word.start): each for each in mentions if each.role is role}.values())


def touches(place: Span | Word, offset: int) -> bool:
    return place.start <= offset <= place.end


read = lru_cache(maxsize=4)(Reading)


def sharing(symbol: Fact, path: Path, projects: Sequence[Project]) -> list[Reading]:
    """The projects in which a symbol must be looked for.

    These are the projects that hold `path` and, transitively, those that share with them a file that mentions
    the symbol.
    """
    found: dict[Project, Reading] = {}
    paths = {path}
    while more := [each for each in projects if each not in found and not paths.isdisjoint(each.texts)]:
        for project in more:
            found[project] = reading = read(project)
            paths.update(mention.path for mention in reading.mentions.get(symbol, ()))
    return list(found.values())


def references(symbol: Fact, readings: Sequence[Reading]) -> list[Mention]:
    """Every mention of a symbol, once each, even where several projects include the same file."""
    mentions = (each for reading in readings for each in reading.mentions.get(symbol, ()))
    return list({(each.path, each.word.start): each for each in mentions}.values())
