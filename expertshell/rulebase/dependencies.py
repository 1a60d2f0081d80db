"""What depends on what: which names each statement reads, and which names lie behind a name."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, TypeVar

from expertshell.errors import Span
from expertshell.syntax.tree import Declaring, Refusal, Rule, Statement, Word

# Stands among the names for all `refuse` statements. No name has an empty key.
REFUSALS = ""

Vertex = TypeVar("Vertex", bound=Hashable)


class Way(Enum):
    """How an expression reads a name."""

    CERTAINTY = auto()
    BELIEF = auto()
    KNOWN = auto()
    NUMBER = auto()  # in a formula, where a date or a text may stand too
    LISTED = auto()  # by `is one of`, which tests choices and scalars alike
    TEXT = auto()  # by `contains` or `starts with`
    MATCHED = auto()  # by `matches`, which reads all its values


class Read(NamedTuple):
    """One mention of a name in an expression, with the value after its `is`."""

    way: Way
    name: Word
    value: Word | None = None

    @property
    def is_of_all_values(self) -> bool:
        return self.way in (Way.KNOWN, Way.MATCHED)


def reachable(starts: Iterable[Vertex], inputs_of: Callable[[Vertex], Iterable[Vertex]]) -> list[Vertex]:
    """The starts and all that they depend on, each once, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for vertex in found:
        for each in inputs_of(vertex):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


class Dependencies:
    """The graph of the names of a rule base. `reads` has a list for each of the `statements`."""

    def __init__(self, statements: Sequence[Statement], reads: Sequence[list[Read]]) -> None:
        self._statements, self._reads = statements, reads

    def by_statement(self) -> Iterator[tuple[Statement, list[Read]]]:
        return zip(self._statements, self._reads, strict=True)

    def readers(self) -> Iterator[tuple[Span, list[Word], list[Read]]]:
        """For each statement that reads names: its place, the names that it bears on, and what it reads."""
        for statement, reads in self.by_statement():
            if isinstance(statement, Rule):
                yield statement.span, [each.name for each in statement.conclusions], reads
        for statement, reads in self.by_statement():
            if isinstance(statement, Declaring):
                yield statement.span, [statement.name], reads
            elif isinstance(statement, Refusal):
                yield statement.span, [Word("NAME", "", REFUSALS, 0, 0)], reads

    @cached_property
    def declared_reads(self) -> dict[str, list[Read]]:
        """By the key of each declared name, what its declaration reads."""
        return {each.name.key: reads for each, reads in self.by_statement() if isinstance(each, Declaring)}

    @cached_property
    def inputs(self) -> dict[str, set[str]]:
        """By the key of each name, the keys of the names that it depends on directly."""
        inputs: dict[str, set[str]] = defaultdict(set)
        for _, names, reads in self.readers():
            keys = {read.name.key for read in reads}
            for key in {name.key for name in names}:
                inputs[key] |= keys
        return dict(inputs)

    def behind(self, keys: Iterable[str], known: set[str] | frozenset[str] = frozenset()) -> set[str]:
        """These names and all that they depend on. The search stops at those that are already `known`."""
        return set(reachable(keys, lambda key: self.inputs.get(key, set()) - known))
