"""Questions, choices and conclusions that lead nowhere."""

from expertshell.authoring.checks.logic import FALSE, TRUE, Logic, Requirement
from expertshell.authoring.checks.places import indexed_table
from expertshell.errors import Span, listing
from expertshell.inference.sources.conclusions import Odds
from expertshell.inference.sources.hypotheses import Likelihood
from expertshell.rulebase.base import Fact, RuleBase, Variable
from expertshell.rulebase.dependencies import REFUSALS, Way
from expertshell.rulebase.placeholders import shown_in, texts_of
from expertshell.syntax.faults import Faults
from expertshell.syntax.tree import Word

_CATCH_ALLS = ("none", "other", "something else")


def check_usage(logic: Logic, faults: Faults, misspelt: set[Fact]) -> None:
    base = logic.base
    if not base.goals:  # questions alone, for other files to include
        return
    goals = {goal.key for goal in base.goals}
    shown = {
        each.key
        for statement in base.statements
        for text in texts_of(statement)
        for each in shown_in(text, base.variables)
    }
    useful = base.dependencies.behind([*goals, *shown, REFUSALS])
    _check_names(base, faults, useful | {key for key, value in misspelt if not value})

    reads = [each for _, _, some in base.dependencies.readers() for each in some]
    read = {(name.key, value.key) for way, name, value in reads if way is not Way.KNOWN and value}
    tested = ({key for key, _ in read} & useful) - goals - shown
    tested -= {name.key for way, name, _ in reads if way is Way.MATCHED}
    tested -= _covered_by_tables(base)
    read |= misspelt
    _check_choices(logic, faults, [each for key, each in base.questions.items() if key in tested], read)
    # A value that nothing tests still makes its name known, and keeps a question from being asked.
    tested -= {name.key for way, name, _ in reads if way is Way.KNOWN}
    _check_values(base, faults, tested - base.questions.keys(), read)


def _covered_by_tables(base: RuleBase) -> set[str]:
    """The names whose unlisted values act through `-`, `not` or `else` in a table, or else are its gaps."""
    tables = {table for rule in base.rules if (table := indexed_table(rule))}
    headers = (column.header for table in tables for column in table.inputs)
    variables = (base.variables.get(each.key) for each in headers if isinstance(each, Word))
    return {each.key for each in variables if each and (each.type.has_one_choice or each.source.is_derived)}


def _check_values(base: RuleBase, faults: Faults, tested: set[str], read: set[Fact]) -> None:
    for rule in base.rules:
        # In an `else` chain or a table, such a value keeps the later branches from firing.
        for branch in rule.branches if len(rule.branches) == 1 and not indexed_table(rule) else ():
            for name, value, *_ in branch.conclusions:
                variable = base.variables[name.key]
                if name.key in tested and variable.choices and (fact := variable.fact(value)[0]) not in read:
                    read.add(fact)
                    message = f"nothing reads `{base.label(fact)}`, and `{variable.name}` is no goal"
                    faults.add(
                        "unused-conclusion", rule.span, value, message, "test it in a rule, or drop it"
                    )


def _check_names(base: RuleBase, faults: Faults, useful: set[str]) -> None:
    """Only the last name of a chain that leads nowhere is reported, and one name of a loop."""
    idle = [key for key in base.variables if key not in useful]
    if not idle:
        return
    places: dict[str, tuple[Span, Word]] = {}
    for span, names, _ in base.dependencies.readers():
        for name in names:
            places.setdefault(name.key, (span, name))
    read = {key for reader, keys in base.dependencies.inputs.items() for key in keys if key != reader}
    covered = base.dependencies.behind(useful)
    for key in sorted(idle, key=lambda key: (key in read, not base.variables[key].source.is_derived)):
        if key in covered or key not in places:
            continue
        covered |= base.dependencies.behind([key], covered)
        label = base.variables[key].name
        message = f"no goal depends on `{label}`" if key in read else f"nothing reads `{label}`"
        if base.variables[key].source.is_asked:
            faults.add("unused-question", *places[key], message, "test it in a rule, or drop the question")
        else:
            hint = f"test it in a rule, or write `goal {label}`"
            if key not in read:
                message += ", and it is no goal"
            faults.add("unused-conclusion", *places[key], message, hint)


def _check_choices(logic: Logic, faults: Faults, questions: list[Variable], read: set[Fact]) -> None:
    denied = None
    for variable in questions:
        if not variable.question or variable.source.is_derived:
            continue
        choices, alike = variable.question.choices, variable.type.has_one_choice
        unread = [each for each in choices if (variable.key, each.key) not in read]
        unread = unread if alike else [each for each in unread if each.key not in _CATCH_ALLS]
        # One choice of a `one of` may stand for "none of the others".
        if len(unread) <= alike:
            continue
        denied = _denied(logic) if denied is None else denied
        if not alike or denied.isdisjoint(logic.network.wiring.inputs[variable.key]):
            names = listing((f"`{choice.text}`" for choice in unread), "or")
            message, hint = f"nothing tests {names}", "test each choice in a rule, or drop it"
            if alike:
                message += ", so these answers all mean the same"
                hint = "test them in rules, or merge them"
            faults.add("unused-choice", variable.question.span, unread[-1], message, hint)


def _denied(logic: Logic) -> set[int]:
    """The rows that have an effect by not being true: under `not` or `unless`, by an `else` or by an LN."""
    seen: set[Requirement] = set()
    for effect in logic.network.wiring.effects:
        both = isinstance(effect, Likelihood) or (isinstance(effect, Odds) and effect.factors[1] != 1)
        for clause in effect.clauses:
            for want in (TRUE, FALSE) if both else (TRUE,):
                seen.update(logic.walk((clause.row, want), seen))
    return {row for row, want in seen if want < 0}
