"""Whether a formula can only be a whole number, so that nothing lies between `0 to 4` and `5 to 6`."""

from collections import defaultdict

from expertshell.rulebase.base import RuleBase
from expertshell.syntax.tree import Call, Expression, Lookup, Word
from expertshell.values.quantities import Quantity

_WHOLE_IF_OPERANDS_ARE = ("+", "-", "*", "min", "max", "abs", "mod")
_WHOLE_WITHOUT_DECIMALS = ("round", "round even", "floor", "ceiling")
_ALWAYS_WHOLE = ("today", "year", "month", "day", "weekday", "days", "months", "years")


def is_whole(base: RuleBase, formula: Expression) -> bool:
    """True for whole numbers and dates, and for what is added up from them, as points are."""
    formulas = _formulas_by_name(base)
    work, seen = [formula], set()
    while work:
        match work.pop():
            case Word("NUMBER", text):
                if not float(text.replace(",", ".")).is_integer():
                    return False
            case Word(key=key) as word:
                if word.type == "DATE" or key in seen:
                    continue
                seen.add(key)
                variable = base.variables.get(key)
                if variable is None or not isinstance(variable.type, Quantity):
                    return False
                if (variable.question and variable.type.decimals != 0) or not (
                    variable.question or formulas[key]
                ):
                    return False
                work += formulas[key]
            case Lookup(output=output):
                work += [each.formula for each in output.conclusions if each.formula is not None]
            case Call(Word(key=name), arguments) if name in _WHOLE_IF_OPERANDS_ARE:
                work += arguments
            case Call(Word(key=name), (_,)) if name in _WHOLE_WITHOUT_DECIMALS:
                pass
            case Call(Word(key=name)) if name in _ALWAYS_WHOLE or name.endswith(" between"):
                pass
            case _:
                return False
    return True


def _formulas_by_name(base: RuleBase) -> dict[str, list[Expression]]:
    formulas = defaultdict(list)
    for let in base.lets:
        formulas[let.name.key].append(let.formula)
    for rule in base.rules:
        for conclusion in rule.conclusions:
            if conclusion.formula is not None:
                formulas[conclusion.name.key].append(conclusion.formula)
    return formulas
