"""A checked rule base: its statements, and what each name in them stands for."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from expertshell.errors import ExpertShellError, Source, did_you_mean, listing
from expertshell.files.notation import PLAIN, Notation
from expertshell.rulebase.dependencies import Dependencies, Read
from expertshell.rulebase.source import SourceKind
from expertshell.syntax.settings import Options
from expertshell.syntax.table_model import ReadTable
from expertshell.syntax.tree import (
    Calculus,
    Conclusion,
    Decision,
    Declaring,
    Enough,
    Hypotheses,
    Let,
    Question,
    Refusal,
    Rule,
    Statement,
    Strategy,
    Word,
)
from expertshell.values.base import ValueType
from expertshell.values.choices import TRUTH_VALUES
from expertshell.values.words import key_of

# The keys of a name and of one of its values. A yes/no name or a number has the one value "".
Fact: TypeAlias = tuple[str, str]

SOMETHING_ELSE = "something else"


@dataclass(frozen=True)
class Variable:
    """A name: its spelling, its key (the spelling without case and extra spaces), its type and its source."""

    name: str
    key: str
    type: ValueType
    source: SourceKind
    declaration: Declaring | None = None  # None for a name that only rules introduce

    @cached_property
    def question(self) -> Question | None:
        return self.declaration if isinstance(self.declaration, Question) else None

    @cached_property
    def choices(self) -> dict[str, str]:
        return self.type.choices

    @cached_property
    def slots(self) -> tuple[Fact, ...]:
        """The facts that an answer has a number for."""
        return tuple((self.key, slot) for slot in self.type.slots)

    @cached_property
    def facts(self) -> tuple[Fact, ...]:
        return tuple((self.key, value) for value in self.choices or [""])

    def has(self, fact: Fact) -> bool:
        return fact[1] in self.choices if self.choices else not fact[1]

    def fact(self, value: Word | None) -> tuple[Fact, bool]:
        """The fact that `name is value` speaks of, and whether it denies it, as `fever is no` does."""
        if value is None or self.type.is_scalar:
            return (self.key, ""), False
        if not self.choices:
            return (self.key, ""), not TRUTH_VALUES.get(value.key, True)
        return (self.key, value.key), False


class LoadRequest(NamedTuple):
    """What a rule base is loaded from: a file, statements typed on top of it, and overriding settings."""

    path: Path | None = None
    typed: str = ""
    options: Options = Options()
    encoding: str | None = None  # of the file and its includes, if it is not UTF-8
    notation: Notation = PLAIN  # how the people consulted write numbers and dates


@dataclass(frozen=True)
class RuleBase:
    load_request: LoadRequest
    files: tuple[Path, ...]
    sources: tuple[Source, ...]
    statements: tuple[Statement, ...]  # all but settings and includes
    title: str
    calculus: Calculus
    strategy: Strategy
    threshold: float
    enough: Enough | None
    variables: dict[str, Variable]
    goals: tuple[Variable, ...]
    exclusive: frozenset[str]  # the concluded names whose values must exclude each other
    priors: dict[Fact, float]
    advice: dict[tuple[Fact, bool], list[str]]  # by fact, and whether it is for the fact's denial
    rules: tuple[Rule, ...]
    reads: tuple[list[Read], ...]  # of each rule
    dependencies: Dependencies
    lets: tuple[Let, ...]
    tables: tuple[Hypotheses, ...]
    decision_tables: tuple[ReadTable, ...]  # which `rules` stand for
    decisions: tuple[Decision, ...]
    refusals: tuple[Refusal, ...]
    today: date | None  # None if no formula reads it

    @property
    def name(self) -> str:
        return self.load_request.path.stem if self.load_request.path else "typed rules"

    @cached_property
    def questions(self) -> dict[str, Variable]:
        return {key: variable for key, variable in self.variables.items() if variable.question}

    @cached_property
    def written_rules(self) -> list[Rule]:
        """The rules, without those that stand for decision tables."""
        return [rule for rule in self.rules if not rule.heading]

    def label(self, fact: Fact) -> str:
        variable = self.variables[fact[0]]
        return f"{variable.name} is {variable.choices[fact[1]]}" if fact[1] else variable.name

    def probability_prior(self, fact: Fact) -> float | None:
        """The prior of a fact whose belief is a probability; None if its belief is a certainty."""
        source = self.variables[fact[0]].source
        if source.is_distribution or (source.is_concluded and self.calculus is Calculus.BAYES):
            return self.priors.get(fact)
        return None

    def concluded_fact(self, conclusion: Conclusion) -> tuple[Fact, bool]:
        """The fact that a conclusion is about, and whether it speaks against it."""
        fact, denied = self.variables[conclusion.name.key].fact(conclusion.value)
        return fact, denied != conclusion.negated

    def facts_read(self, reads: list[Read]) -> list[Fact]:
        """The facts that these reads name, each once."""
        facts: list[Fact] = []
        for read in reads:
            variable = self.variables[read.name.key]
            facts += variable.facts if read.is_of_all_values else [variable.fact(read.value)[0]]
        return list(dict.fromkeys(facts))

    def outline_nodes(self, facts: Iterable[Fact]) -> list[Fact]:
        """Each value that rules conclude is a node of the outline. Any other name is one node."""
        nodes = (fact if self.variables[fact[0]].source.is_concluded else (fact[0], "") for fact in facts)
        return list(dict.fromkeys(nodes))

    def variable(self, name: str) -> Variable:
        """The variable that a user names."""
        key = key_of(name)
        if found := self.variables.get(key) or self.variables.get(key.strip('"“”')):
            return found
        names = [variable.name for variable in self.variables.values()]
        hint = did_you_mean(name, names) or f"the names are {listing(names)}"
        raise ExpertShellError(f"nothing in {self.name} is named `{name.strip()}`", hint)

    def facts_named(self, text: str) -> tuple[Fact, ...]:
        """The facts that a user means by `name is value`, by a name alone or by a value alone."""
        key = key_of(text.replace('"', ""))
        if key in self.variables:
            return self.variables[key].facts
        facts = [fact for variable in self.variables.values() for fact in variable.facts]
        found = [fact for fact in facts if key in (" is ".join(fact), "=".join(fact))]
        found = found or [fact for fact in facts if key == fact[1]]
        if concluded := [fact for fact in found if self.variables[fact[0]].source.is_derived]:
            return tuple(concluded)
        if found:
            return tuple(found)
        names = [variable.name for variable in self.variables.values()]
        values = {value: fact for fact in facts if (value := fact[1])}
        hint = did_you_mean(text, map(self.label, facts) if " is " in key else [*names, *values])
        goals = listing(f"`{goal.name}`" for goal in self.goals)
        raise ExpertShellError(f"nothing in {self.name} is named `{text}`", hint or f"its goals are {goals}")
