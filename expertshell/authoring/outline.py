"""What leads to what in a rule base: as nodes and edges, or as trees that start at the goals."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from expertshell.errors import counted, listing
from expertshell.inference.reasons import Reason, note
from expertshell.inference.sources.base import belief_source
from expertshell.rulebase.base import Fact, RuleBase
from expertshell.rulebase.dependencies import Read, reachable
from expertshell.rulebase.reads import reads_of
from expertshell.syntax.printer import conclusion_text, expression_text, weights_text
from expertshell.syntax.table_model import OutputColumn
from expertshell.syntax.tree import Conclusion, Lookup, Rule

MAX_DEPTH = 4  # conclusions below one another; a deeper one starts a tree of its own
MAX_LINES = 200
MAX_LINKS = 12  # shown for one conclusion


class Link(NamedTuple):
    """A rule's branch, a formula, a table's row or a decision."""

    kind: str
    title: str
    text: str
    own: list[Fact]
    effects: list[tuple[Fact, str]]
    # A branch depends on those before it too: what its rule tests, and how many of those bear on it.
    tested: Iterable[Fact] = ()
    bearing: int = 0

    @property
    def reads(self) -> list[Fact]:
        return list(dict.fromkeys([*islice(self.tested, self.bearing), *self.own]))


class OutlineNode(NamedTuple):
    name: str
    kind: str  # question, rule or conclusion


class Outline:
    """Each value that rules conclude is a node. Any other name is one node for all its values."""

    def __init__(self, base: RuleBase) -> None:
        self.base = base
        self.links = [*self._rules(), *self._others()]
        self.leading_to: dict[Fact, list[tuple[Link, str]]] = {}
        for link in self.links:
            for fact, effect in link.effects:
                self.leading_to.setdefault(fact, []).append((link, effect))

    def nodes_of(self, facts: Iterable[Fact]) -> list[Fact]:
        return self.base.outline_nodes(facts)

    def _read(self, reads: list[Read]) -> list[Fact]:
        return self.nodes_of(self.base.facts_read(reads))

    def _rules(self) -> Iterator[Link]:
        """Where a table's rows compete, one link stands for each column that it concludes."""
        columns: dict[OutputColumn, Link] = {}
        for rule, reads in zip(self.base.rules, self.base.reads, strict=True):
            lookup = rule.branches[0].condition
            if not isinstance(lookup, Lookup) or lookup.part == "always":
                yield from self._branches(rule)
                continue
            if lookup.output not in columns:  # its first rule reads all that the column does
                table = lookup.table
                headers = listing(dict.fromkeys(expression_text(each.header) for each in table.inputs))
                text = f"{counted(len(table.row_spans), 'row')} on {headers}"
                columns[lookup.output] = Link("rule", table.title, text, self._read(reads), [])
                yield columns[lookup.output]
            if lookup.part != "several":
                fact, effect = self._effect(rule.conclusions[0])
                columns[lookup.output].effects.append((fact, "" if lookup.output.of_numbers else effect))

    def _branches(self, rule: Rule) -> Iterator[Link]:
        tested: dict[Fact, None] = {}
        for number, (condition, conclusions) in enumerate(rule.branches):
            tested |= dict.fromkeys(self._read(reads_of(condition) if condition else []))
            used = [
                read for each in conclusions if each.formula for read in reads_of(each.formula, numeric=True)
            ]
            words = ["else"] if number else []
            if condition:
                words.append(f"if {expression_text(condition)}")
            effects = list(map(self._effect, conclusions))
            yield Link("rule", rule.title, " ".join(words), self._read(used), effects, tested, len(tested))

    def _effect(self, conclusion: Conclusion) -> tuple[Fact, str]:
        fact, against = self.base.concluded_fact(conclusion)
        if conclusion.formula is not None:
            return fact, conclusion_text(conclusion)
        weights = weights_text(conclusion.weights)
        return fact, f"against{weights}" if against else weights.strip()

    def _others(self) -> Iterator[Link]:
        """The links of the declared names, as their sources give them."""
        for variable in self.base.variables.values():
            source = belief_source(variable)
            kind = source.link_name or source.keyword
            for text, reads in source.links(self.base, variable):
                yield Link(kind, kind, text, self._read(reads), [((variable.key, ""), "")])

    @cached_property
    def guards(self) -> dict[Fact, list[Fact]]:
        """What the `when` of each question reads."""
        return {
            node: self._read(reads_of(each.question.guard))
            for each in self.base.questions.values()
            if each.question and each.question.guard
            for node in self.nodes_of(each.facts)
        }

    def graph(self, roots: list[Fact] | None = None) -> tuple[list[OutlineNode], list[tuple[int, int, str]]]:
        """The whole network, or the part that leads to the roots."""
        everything = self.nodes_of(fact for each in self.base.variables.values() for fact in each.facts)
        facts = everything if roots is None else self._behind(roots)
        numbers = {fact: number for number, fact in enumerate(facts)}
        nodes = [
            OutlineNode(self.base.label(fact), "conclusion" if fact in self.leading_to else "question")
            for fact in facts
        ]
        edges = [
            (numbers[read], numbers[fact], "when") for fact in facts for read in self.guards.get(fact, ())
        ]
        for link in self.links:
            effects = [(numbers[fact], effect) for fact, effect in link.effects if fact in numbers]
            if effects and link.kind == "rule":
                edges += [(numbers[read], len(nodes), "") for read in link.reads]
                edges += [(len(nodes), end, effect) for end, effect in effects]
                nodes.append(OutlineNode(f"{link.title}: {link.text}", "rule"))
            else:
                edges += [(numbers[read], end, link.kind) for end, _ in effects for read in link.reads]
        return nodes, list(dict.fromkeys(edges))

    def _behind(self, roots: list[Fact]) -> list[Fact]:
        return reachable(roots, self._inputs_of)

    def _inputs_of(self, fact: Fact) -> list[Fact]:
        reads = [read for link, _ in self.leading_to.get(fact, ()) for read in link.reads]
        return [*reads, *self.guards.get(fact, ())]

    def trees(self, roots: list[Fact] | None = None, whole: bool = False) -> tuple[list[Reason], int]:
        """Each conclusion drawn once, the goals first; and how many conclusions found no room."""
        goals = self.nodes_of(fact for goal in self.base.goals for fact in goal.facts)
        wanted = [*goals, *self.leading_to] if roots is None else self._behind(roots)
        wanted = [fact for fact in wanted if fact in self.leading_to or fact in (roots or ())]
        drawing = _Drawing(self, set(goals if roots is None else roots), whole)
        return list(drawing.trees(wanted)), len(set(wanted) - drawing.drawn)


class _Drawing:
    def __init__(self, outline: Outline, roots: set[Fact], whole: bool) -> None:
        self.outline, self.base, self.roots = outline, outline.base, roots
        self.room = float("inf") if whole else MAX_LINES
        self.most = None if whole else MAX_LINKS
        self.drawn: set[Fact] = set()
        self.deferred: deque[Fact] = deque()

    def trees(self, wanted: list[Fact]) -> Iterator[Reason]:
        for root in wanted:
            self.deferred.append(root)
            while self.deferred and self.room > 0:
                if (fact := self.deferred.popleft()) not in self.drawn:
                    self.room -= 1
                    yield self._conclusion(fact, 1)

    def _conclusion(self, fact: Fact, depth: int) -> Reason:
        self.drawn.add(fact)
        self.room -= 1
        links, parts = self.outline.leading_to.get(fact, []), []
        for link, effect in links[: self.most]:
            if self.room <= 0:
                break
            self.room -= 1
            text = f"{link.text} → {effect}" if effect else link.text
            parts.append(Reason("rule", link.title, text, self._premises(link, fact, depth)))
        if len(parts) < len(links):
            parts.append(note(f"and {counted(len(links) - len(parts), 'more ' + links[-1][0].kind)}"))
        return Reason("belief", self.base.label(fact), self._about(fact), parts)

    def _premises(self, link: Link, conclusion: Fact, depth: int) -> list[Reason]:
        """The conclusions that a link reads. Its text already names the questions."""
        parts, above, below = [], [], []
        for fact in link.reads:
            if fact not in self.outline.leading_to or fact[0] == conclusion[0]:
                continue
            if fact in self.drawn:
                above.append(self.base.label(fact))
            elif depth < MAX_DEPTH and self.room > 0 and fact not in self.roots:
                parts.append(self._conclusion(fact, depth + 1))
            else:
                below.append(self.base.label(fact))
                self.deferred.append(fact)
        notes = [
            note(f"{listing(names)}: see {way}")
            for way, names in (("above", above), ("below", below))
            if names
        ]
        self.room -= len(notes)
        return parts + notes

    def _about(self, fact: Fact) -> str:
        variable, prior = self.base.variables[fact[0]], self.base.probability_prior(fact)
        facts = [
            "" if fact[1] else listing(variable.choices.values(), "or"),
            "" if prior is None else f"prior {prior:g}",
            "asked" if variable.question else "",
        ]
        return "; ".join(filter(None, facts))
