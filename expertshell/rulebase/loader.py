"""Reads a rule file with its includes, and puts the checked rule base together."""

import os
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias, TypeVar

from expertshell.errors import ExpertShellError, Source, Span
from expertshell.files.examples import RULES, locate
from expertshell.files.text import is_dmn, read_source, source_of
from expertshell.rulebase.base import Fact, LoadRequest, RuleBase, Variable
from expertshell.rulebase.dependencies import Dependencies, Read, Way
from expertshell.rulebase.expansion import expand
from expertshell.rulebase.findings import check_tables
from expertshell.rulebase.names import Names, use_of
from expertshell.rulebase.priors import check_weights, gather_priors, implied_calculus
from expertshell.rulebase.source import Expansion, Sources
from expertshell.syntax.faults import Faults
from expertshell.syntax.parser import parse
from expertshell.syntax.table_model import Policy, ReadTable
from expertshell.syntax.tree import (
    TYPED,
    Advice,
    Decision,
    Goal,
    Hypotheses,
    Include,
    Let,
    Refusal,
    Rule,
    Setting,
    Statement,
    Strategy,
)

DEFAULT_THRESHOLD = 0.2
MAX_INCLUDE_DEPTH = 50

Wanted = TypeVar("Wanted")

# Texts that stand in for files on disk, as an editor's unsaved ones do.
Texts: TypeAlias = Mapping[Path, str]
NO_TEXTS: Texts = MappingProxyType({})


def locate_include(name: str, folder: Path, texts: Texts) -> Path:
    """The file that an `include` names. `texts` goes by resolved paths."""
    for each in (name, name + RULES):
        if Path(os.path.normpath(folder.resolve() / each)) in texts:
            return folder / each
    return locate(name, RULES, folder)


class _Includer:
    """Lays out the statements of a file and its includes. A file that is included twice counts once."""

    def __init__(self, faults: Faults, texts: Texts, encoding: str | None) -> None:
        self.faults, self.encoding = faults, encoding
        self.texts = {path.resolve(): text for path, text in texts.items()}
        self.sources: list[Source] = []
        self.statements: list[Statement] = []
        self.files: dict[Path, None] = {}  # a set that keeps its order
        self.currencies: list[Setting] = []
        self._open: list[Path] = []

    def add_file(self, path: Path) -> dict[str, Any]:
        real = path.resolve()
        if real in self._open:
            chain = " → ".join(file.name for file in [*self._open[self._open.index(real) :], real])
            raise ExpertShellError(f"these files include each other: {chain}", "remove one `include`")
        if len(self._open) > MAX_INCLUDE_DEPTH:
            raise ExpertShellError(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep")
        if real in self.files:
            return {}
        text = self.texts.get(real)
        if is_dmn(path):
            from expertshell.rulebase.dmn import read_dmn

            source = read_dmn(path, text, self.faults)
        else:
            source = read_source(path, self.encoding) if text is None else source_of(str(path), text)
        self.files[real] = None
        self._open.append(real)
        settings = self.add(source, path.parent)
        self._open.pop()
        return settings

    def add(self, source: Source, folder: Path) -> dict[str, Any]:
        """Add a source's statements, and return its settings laid over those of its includes."""
        included: dict[str, Any] = {}
        own: dict[str, Any] = {}
        self.sources.append(source)
        for statement in parse(source, self.faults):
            if isinstance(statement, Include):
                try:
                    included |= self.add_file(locate_include(statement.file.text, folder, self.texts))
                except ExpertShellError as error:
                    self.faults.add("include", statement.span, statement.file, error.message, error.help)
                    self.faults.incomplete = True
            elif not isinstance(statement, Setting):
                self.statements.append(statement)
            elif statement.name == "currency":
                self.currencies.append(statement)
            elif own.setdefault(statement.name, statement.value) != statement.value:
                message = f"`{statement.name}` is already set to `{own[statement.name]}`"
                self.faults.add("duplicate", statement.span, None, message, "keep one")
        return included | own

    def currency(self) -> str:
        """Unlike other settings, it must be the same in all files, since their amounts are not converted."""
        first = str(self.currencies[0].value) if self.currencies else ""
        for other in self.currencies:
            if other.value != first:
                self.faults.add("duplicate", other.span, None, f"`currency` is already `{first}`", "keep one")
        return first


def read_rulebase(
    load_request: LoadRequest, faults: Faults, sources: Sources, texts: Texts = NO_TEXTS
) -> RuleBase:
    """The rule base as far as it can be made out. It is sound only if no fault was added."""
    includer = _Includer(faults, texts, load_request.encoding)
    settings = includer.add_file(load_request.path) if load_request.path else {}
    settings |= includer.add(Source(TYPED, load_request.typed), Path())
    expansion = Expansion(faults, load_request.encoding)
    statements = expand(includer.statements, sources, expansion)
    if load_request.path and not statements and not faults.found:
        hint = "a rule reads `if sky is overcast then rain {cf 0.7}`"
        faults.add(
            "empty", Span(includer.sources[0], 0, 0), None, f"{load_request.path} holds no rules", hint
        )

    def every(kind: type[Wanted]) -> tuple[Wanted, ...]:
        return tuple(statement for statement in statements if isinstance(statement, kind))

    names = Names(statements, sources, faults, includer.currency())
    base = RuleBase(
        load_request=load_request,
        files=tuple(dict.fromkeys([*includer.files, *expansion.files])),
        sources=tuple(includer.sources),
        statements=tuple(statements),
        title=settings.get("title", ""),
        calculus=load_request.options.calculus
        or settings.get("calculus")
        or implied_calculus(statements, names),
        strategy=load_request.options.questions or settings.get("questions", Strategy.NEEDED),
        threshold=settings.get("threshold", DEFAULT_THRESHOLD),
        enough=load_request.options.enough or settings.get("enough"),
        variables=names.variables,
        goals=_declared_goals(every(Goal), names) or _implied_goals(statements, names),
        exclusive=_exclusive(every(Goal), expansion.tables, names),
        priors=gather_priors(statements, names, faults),
        advice=_advice(every(Advice), names),
        rules=every(Rule),
        reads=tuple(
            reads for each, reads in zip(statements, names.reads, strict=True) if isinstance(each, Rule)
        ),
        dependencies=Dependencies(statements, names.reads),
        lets=every(Let),
        tables=every(Hypotheses),
        decision_tables=tuple(expansion.tables),
        decisions=every(Decision),
        refusals=every(Refusal),
        today=(load_request.options.today or date.today()) if names.reads_today else None,
    )
    check_weights(base, faults)
    check_tables(base, faults)
    for variable in base.questions.values():
        assert variable.question
        for answer in filter(None, (variable.question.default, variable.question.otherwise)):
            with faults.catching("unknown-choice", variable.question.span, answer):
                variable.type.from_keys(answer.text)
    return base


def _exclusive(goals: tuple[Goal, ...], tables: list[ReadTable], names: Names) -> frozenset[str]:
    """The names that `goal … one of` declares, and those on which the rows of a `unique` table must agree."""
    keys = {goal.names[0].key for goal in goals if goal.kind == "one of"}
    any_of = {goal.names[0].key for goal in goals if goal.kind == "any of"}
    for table in tables:
        for output in table.outputs:
            variable = names.variables.get(output.name.key)
            if table.policy is Policy.UNIQUE and variable and variable.choices and variable.key not in any_of:
                keys.add(variable.key)
    return frozenset(keys)


def _declared_goals(goals: tuple[Goal, ...], names: Names) -> tuple[Variable, ...]:
    named = [names.check(goal.span, Read(Way.KNOWN, name)) for goal in goals for name in goal.names]
    decisions = [variable for variable in names.variables.values() if variable.source.is_decision]
    return tuple({goal.key: goal for goal in [*named, *decisions] if goal}.values()) if goals else ()


def _implied_goals(statements: list[Statement], names: Names) -> tuple[Variable, ...]:
    """What nothing reads on behalf of another name. A belief that only a decision weighs stays a goal."""
    read: set[str] = set()
    for statement, reads in zip(statements, names.reads, strict=True):
        source = names.sources.declaring(statement)
        is_decision = source is not None and source.is_decision
        keys = {use.name.key for use in reads if use.way is not Way.BELIEF or not is_decision}
        if isinstance(statement, Rule):
            keys -= {each.name.key for branch in statement.branches for each in branch.conclusions}
        read |= keys
    drawn = [variable for variable in names.variables.values() if variable.source.is_derived]
    goals = [variable for variable in drawn if variable.key not in read or variable.source.is_decision]
    return tuple(sorted(goals or drawn, key=lambda goal: (goal.source.is_decision, goal.key)))


def _advice(statements: tuple[Advice, ...], names: Names) -> dict[tuple[Fact, bool], list[str]]:
    advice = defaultdict(list)
    for span, about, text in statements:
        if variable := names.check(span, use_of(about)):
            fact, denied = variable.fact(about.value)
            advice[fact, denied != about.negated].append(text)
    return dict(advice)
