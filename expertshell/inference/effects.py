"""An effect is what one conclusion of a rule, or one cell of a table, does to one fact."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from expertshell.inference.calculi import ROUNDING, Array
from expertshell.inference.expressions import Clause
from expertshell.inference.tables.rows import TableCase
from expertshell.rulebase.base import Fact
from expertshell.rulebase.dependencies import Read
from expertshell.syntax.tree import Conclusion, Hypotheses, Lookup, Rule

if TYPE_CHECKING:
    from expertshell.inference.evaluation import Evaluation

MAX_CULPRITS = 10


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

    def title_for(self, clause: Clause, values: Array) -> str:
        """The heading of the line that explains it, in a case in which this one of its clauses holds."""
        case = TableCase.of(clause, values)
        return case.title() if case else self.title

    def stated(self, values: Array) -> Conclusion | None:
        """Its conclusion as the author wrote it. For a decision table, that is the one row that counts."""
        case = TableCase.of(self.clauses[0], values)
        if case is None or len(rows := case.counting_rows()) != 1:
            return self.conclusion
        return case.lookup.output.conclusions[case.lookup.output.cell_of_row[rows[0]]]

    @property
    def is_supplementary(self) -> bool:
        """Whether the author never wrote it, so that it is worth showing only once it has fired."""
        condition = self.clauses[0].expression
        return self.is_shared or (isinstance(condition, Lookup) and condition.part == "several")

    def fires(self, certainty: float, threshold: float) -> bool:
        """Whether a condition of this certainty puts it to work."""
        return certainty > threshold + ROUNDING

    def is_idle(self, values: Array) -> bool:
        """Whether, having fired, it changes nothing, as a ratio of 1 does."""
        return False

    def is_certain(self, value: float) -> bool:
        """Whether, with this value in its row, it can be part of a conflict about its fact."""
        return math.isinf(value)

    def culprits(self, values: Array) -> list[str]:
        """What a conflict calls it."""
        case = TableCase.of(self.clauses[0], values)
        if case and case.holding:
            return [case.table.row_title(row) for row in case.counting_rows()[:MAX_CULPRITS]]
        return [self.title]

    def weights_text(self) -> str:
        """Its weights under the calculus in use, to be put after its conclusion."""
        return ""

    def beliefs_in_turn(self, evaluation: "Evaluation", rows: list[int]) -> Array:
        """The fact's belief before the first of these effects, which are of this kind, and after each."""
        raise NotImplementedError

    def arithmetic(
        self, evaluation: "Evaluation", clause: Clause, before: float, after: float
    ) -> tuple[float, str]:
        """What it gives (a ratio, a certainty or a number), and its arithmetic in words."""
        raise NotImplementedError
