"""The answer to each kind of query, with what it shows."""

from fractions import Fraction
from typing import Any

from expertshell.errors import ExpertShellError
from expertshell.files.display import Displayable, Element, text_line
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Expression, Junction
from expertshell.toolkits.probability.derivation import derivation
from expertshell.toolkits.probability.formatting import as_float, distribution_bars, equation, fraction, label
from expertshell.toolkits.probability.laws import Geometric
from expertshell.toolkits.probability.notation import Query, Scope
from expertshell.toolkits.probability.queries import distribution, independent, probability
from expertshell.toolkits.probability.variables import Draw, ValueKind

DEFAULT_BARS = 20
MAX_GEOMETRIC_VALUES = 1000


class QueryAnswer(Displayable):
    """`value` is a number, a probability for each value, or a bool. An exact number is a Fraction."""

    def __init__(self, value: Any, elements: list[Element]) -> None:
        self.value, self._elements = value, elements

    def elements(self) -> list[Element]:
        return list(self._elements)

    def data(self) -> dict[str, object]:
        """What `prob --json` prints."""
        if isinstance(self.value, bool):
            return {"value": self.value}
        if isinstance(self.value, dict):
            return {
                "value": {name: float(chance) for name, chance in self.value.items()},
                "fraction": {name: fraction(chance) for name, chance in self.value.items()},
            }
        return {"value": as_float(self.value), "fraction": fraction(self.value)}


def answer(scope: Scope, expression: Expression, steps: bool, top: int | None) -> QueryAnswer:
    query = scope.query(expression)
    if steps and not (query and query.function.key == "p"):
        raise ExpertShellError("`--steps` explains one probability", "ask for `P(A)` or `P(A | B)`")
    if query and query.function.key == "distribution":
        return _distribution(scope, query, top or DEFAULT_BARS)
    if query and query.function.key == "independent":
        return _independence(scope, query)
    value = scope.number(expression)
    elements = derivation(scope, query) if steps and query else []
    elements.append(text_line(f"{scope.source.text.strip()} ", (equation(value), "bold")))
    return QueryAnswer(value, elements)


def _distribution(scope: Scope, query: Query, top: int) -> QueryAnswer:
    variable, given = scope.variable(query.subjects[0]), scope.given(query)
    chances: dict[str, Fraction | float] = {}
    if isinstance(variable, Draw) and isinstance(variable.law, Geometric):
        last = min(top, MAX_GEOMETRIC_VALUES) - 1
        events = {str(trials): variable.equals(trials) for trials in range(1, last + 1)}
        events[f"over {last}"] = variable > last
        for name, event in events.items():
            if chance := probability(event, given):
                chances[name] = chance
    else:
        for value, chance in distribution(variable, given).items():
            # Rounded values may differ in no digit that is shown.
            name = label(value)
            chances[name] = chances.get(name, 0) + chance
    return QueryAnswer(chances, distribution_bars(chances, top))


def _independence(scope: Scope, query: Query) -> QueryAnswer:
    first, second = map(scope.variable, query.subjects)
    one, other = map(expression_text, query.subjects)
    given = scope.given(query)
    holds = independent(first, second, given)
    condition = "" if query.given is None else f" | {expression_text(query.given)}"
    verdict = ("independent" if holds else "not independent", "bold")
    elements: list[Element] = [
        text_line(f"`{one}` and `{other}` are ", verdict, condition.replace("|", "given", 1), ".")
    ]
    if first.kind is second.kind is ValueKind.TRUTH:
        both = expression_text(Junction("and", query.subjects))
        joint = probability(first & second, given)
        product = probability(first, given) * probability(second, given)
        elements += [
            text_line(f"P({both}{condition}) {equation(joint)}", indent=2),
            text_line(f"P({one}{condition}) × P({other}{condition}) {equation(product)}", indent=2),
        ]
    return QueryAnswer(holds, elements)
