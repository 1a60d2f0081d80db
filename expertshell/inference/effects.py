"""An effect is what one conclusion of a rule, or one cell of a table, does to one fact."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.expressions import Clause
from expertshell.rulebase.base import Fact
from expertshell.rulebase.dependencies import Read
from expertshell.syntax.tree import Conclusion, Hypotheses, Rule

if TYPE_CHECKING:
    from expertshell.inference.evaluation import Evaluation


@dataclass(slots=True)
class Effect:
    """Each subclass says what its `row` holds, and how its arithmetic is explained."""

    origin: Rule | Hypotheses
    clauses: tuple[Clause, ...]  # a rule's condition, or the outcomes of a table's finding
    reads: list[Read]
    fact: Fact
    row: int
    conclusion: Conclusion | None = None
    factors: tuple[float, ...] = ()  # cf; or LS, LN and the sign; or P(outcome | column) for each outcome
    reads_own_fact: bool = False  # so it sees the fact as the other rules leave it
    is_shared: bool = False  # it stands for several branches with this conclusion, one of which must hold

    # Its name in JSON.
    mode: ClassVar[str]
    # Its row holds a number that is assigned or added.
    gives_number: ClassVar[bool] = False
    # Its row holds a log weight, which is added to those of the other effects on the fact.
    is_weight: ClassVar[bool] = False
    # What explanations call one of these.
    noun: ClassVar[str] = "rule"

    @property
    def title(self) -> str:
        return self.origin.title if isinstance(self.origin, Rule) else f"table {self.origin.name.text}"

    def title_for(self, clause: Clause) -> str:
        """The heading of the line that explains it, when this one of its clauses holds."""
        return self.title

    def fires(self, certainty: float, threshold: float) -> bool:
        """Whether a condition of this certainty puts it to work."""
        return certainty > threshold + ROUNDING

    def is_idle(self, values: Array) -> bool:
        """Whether, having fired, it changes nothing, as a ratio of 1 does."""
        return False

    def culprit(self, value: float) -> str:
        """Its title if, with this value in its row, it takes part in a conflict about its fact; else ""."""
        return self.title if math.isinf(value) else ""

    def weights_text(self) -> str:
        """Its weights under the calculus in use, to be put after its conclusion."""
        return ""

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        """The fact's belief before the first of these effects, which are of this kind, and after each."""
        raise NotImplementedError

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        """What it gives (a ratio, a certainty or a number), and the step from `before` to `after` in words."""
        raise NotImplementedError
