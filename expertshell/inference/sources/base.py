"""The interface of a source of belief: how it compiles, bounds and explains the names that it declares."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from expertshell.errors import listing
from expertshell.inference.calculi import Array
from expertshell.inference.effects import Effect
from expertshell.inference.expressions import Expressions
from expertshell.inference.reasons import Reason
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.dependencies import Read
from expertshell.rulebase.source import SourceKind

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring
    from expertshell.inference.evaluation import Evaluation
    from expertshell.inference.network import Network


class Proof(Protocol):
    """What `how` lends a source that explains one belief."""

    evaluation: "Evaluation"
    whole: bool  # `how --all`

    def inputs(self, reads: list[Read]) -> list[Reason]:
        """The proofs of what these reads name."""

    def effects(self, fact: Fact) -> list[Reason]:
        """The arithmetic of the effects on a fact, with the proofs of their conditions."""

    def answer(self, variable: Variable) -> tuple[str, str]:
        """The text of the answer that counts for a question, if any; and where it comes from, in words."""


class BeliefSource(SourceKind):
    """A source must give `value_type`, `expressions` and `compile`. The rest has defaults that work."""

    # What the outline calls one of its statements, unless that is its keyword.
    link_name = ""

    def effects(self, expressions: Expressions, variables: list[Variable]) -> list[Effect]:
        """The effects on all its names, if it weighs evidence piece by piece."""
        return []

    def compile(self, wiring: "Wiring", variable: Variable) -> None:
        """Add the nodes that compute the name, and call `wiring.publish` for each of its facts.

        Every operation of the graph can bound its result, so bounds need no code here.
        """
        raise NotImplementedError

    def keeps_lead(self, network: "Network", goal: Variable, low: Array, high: Array) -> bool:
        """Whether the goal's leader is safe although the bounds of its values overlap."""
        return False

    def headline(self, evaluation: "Evaluation", fact: Fact, line: Reason) -> Reason:
        """The first line of a proof. `line` has the fact and its belief."""
        return line

    def explain(self, proof: Proof, fact: Fact, line: Reason) -> Reason:
        """The headline, with the steps that lead to it as its parts."""
        reads = proof.evaluation.network.base.dependencies.declared_reads[fact[0]]
        return line._replace(parts=proof.inputs(reads))

    def purpose(self, variable: Variable) -> list[Reason]:
        """For `why`: what the source does with the answer to its question."""
        return []

    def summary(self, evaluation: "Evaluation", variable: Variable) -> str:
        """For `why`: what an answer to its question comes to, if that is more than the answer itself."""
        return ""

    def links(self, base: RuleBase, variable: Variable) -> Iterator[tuple[str, list[Read]]]:
        """For the outline: each part of the declaration in words, with what it reads."""
        reads = base.dependencies.declared_reads[variable.key]
        names = dict.fromkeys(base.variables[read.name.key].name for read in reads)
        yield f"by {listing(names)}" if names else "", reads


def belief_source(variable: Variable) -> BeliefSource:
    assert isinstance(variable.source, BeliefSource)
    return variable.source
