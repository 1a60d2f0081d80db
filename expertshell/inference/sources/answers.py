"""Questions that no rule concludes."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from expertshell.inference.sources.base import BeliefSource
from expertshell.rulebase.base import RuleBase, Variable
from expertshell.rulebase.dependencies import Read
from expertshell.rulebase.source import ExpressionRole
from expertshell.syntax.tree import Declaring, Expression, Question, Statement
from expertshell.values.base import ValueType
from expertshell.values.quantities import Quantity

if TYPE_CHECKING:
    from expertshell.inference.compiler import Wiring


class AskedValues(BeliefSource):
    is_derived = False
    is_asked = True

    def declares(self, statement: Statement) -> bool:
        return isinstance(statement, Question)

    def value_type(self, statement: Declaring, currency: str) -> ValueType:
        assert isinstance(statement, Question)
        return statement.kind.declared(statement.declaration(currency))

    def expressions(self, statement: Declaring) -> Iterable[tuple[ExpressionRole, Expression]]:
        assert isinstance(statement, Question)
        return [] if statement.guard is None else [(ExpressionRole.CONDITION, statement.guard)]

    def compile(self, wiring: "Wiring", variable: Variable) -> None:
        question = variable.question
        assert question
        if self.is_derived or question.guard or question.default or isinstance(variable.type, Quantity):
            wiring.publish_all(variable, wiring.questions.beliefs(variable, concluded=None))
            return
        # Nothing stands between this answer and the conditions, so they read its rows directly.
        wiring.questions.set_inputs(variable, [wiring.value[slot] for slot in variable.slots])
        wiring.belief.update((slot, wiring.value[slot]) for slot in variable.slots)

    def links(self, base: RuleBase, variable: Variable) -> Iterator[tuple[str, list[Read]]]:
        return iter(())
