"""Questions, choices and conclusions that lead nowhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from expertshell.errors import Span, listing
from expertshell.language.faults import Faults
from expertshell.language.reads import Reader
from expertshell.language.rulebase import Fact, Origin, Read, RuleBase, Variable, Way
from expertshell.language.syntax import Decision, Hypotheses, Kind, Let, Question, Word


def readers(base: RuleBase) -> Iterator[tuple[Span, list[Word], list[Read]]]:
    """Each statement that reads names, with the names on whose behalf it does."""
    for rule, reads in zip(base.rules, base.reads, strict=True):
        yield rule.span, [each.name for branch in rule.branches for each in branch.conclusions], reads
    reader = Reader(Faults())
    for statement in base.statements:
        if isinstance(statement, Question | Let | Hypotheses | Decision):
            yield statement.span, [statement.name], reader.reads(statement)


def inputs_of(base: RuleBase) -> dict[str, set[str]]:
    """For each name, the names that it hangs on directly."""
    inputs: dict[str, set[str]] = defaultdict(set)
    for _, names, reads in readers(base):
        keys = {read.name.key for read in reads}
        for name in names:
            inputs[name.key] |= keys
    return inputs


def behind(inputs: dict[str, set[str]], keys: Iterable[str], found: set[str] | None = None) -> set[str]:
    """These names and all that they hang on, added to those already `found`."""
    found, work = set() if found is None else found, list(keys)
    while work:
        if (key := work.pop()) not in found:
            found.add(key)
            work += inputs.get(key, ())
    return found


def check_usage(base: RuleBase, faults: Faults, misspelt: set[Fact]) -> None:
    if not base.goals:  # questions alone, for other files to include
        return
    inputs, goals = inputs_of(base), {goal.key for goal in base.goals}
    useful = behind(inputs, goals)
    _check_names(base, faults, inputs, useful | {key for key, value in misspelt if not value})

    read, statements = set(misspelt), list(readers(base))
    tested: set[str] = set()  # names of which some one value is read
    for _, _, reads in statements:
        for way, name, value in reads:
            if way is not Way.KNOWN and value:
                read.add((name.key, value.key))
                tested.add(name.key)
    tested = (tested & useful) - goals
    for variable in base.questions.values():
        if variable.key in tested and variable.origin is Origin.ANSWER:
            _check_choices(faults, variable, read)
    # A value that nothing tests still makes its name known, and keeps a question from being asked.
    tested -= {name.key for _, _, reads in statements for way, name, _ in reads if way is Way.KNOWN}
    _check_values(base, faults, tested - base.questions.keys(), read)


def _check_values(base: RuleBase, faults: Faults, tested: set[str], read: set[Fact]) -> None:
    for rule in base.rules:
        for branch in rule.branches:
            for name, value, _, _, _ in branch.conclusions:
                variable = base.variables[name.key]
                if name.key in tested and variable.choices and (fact := variable.fact(value)[0]) not in read:
                    read.add(fact)
                    message = f"nothing reads `{base.label(fact)}`, and `{variable.name}` is no goal"
                    faults.add(
                        "unused-conclusion", rule.span, value, message, "test it in a rule, or drop it"
                    )


def _check_names(base: RuleBase, faults: Faults, inputs: dict[str, set[str]], useful: set[str]) -> None:
    """Only the last name of a chain that leads nowhere is reported, and one name of a loop."""
    idle = [key for key in base.variables if key not in useful]
    if not idle:
        return
    places: dict[str, tuple[Span, Word]] = {}
    for span, names, _ in readers(base):
        for name in names:
            places.setdefault(name.key, (span, name))
    read = {key for reader, keys in inputs.items() for key in keys if key != reader}
    covered = behind(inputs, useful)
    for key in sorted(idle, key=lambda key: (key in read, base.variables[key].origin is Origin.ANSWER)):
        if key in covered or key not in places:
            continue
        behind(inputs, [key], covered)
        label = base.variables[key].name
        message = f"no goal depends on `{label}`" if key in read else f"nothing reads `{label}`"
        if base.variables[key].origin in (Origin.ANSWER, Origin.MODEL):
            faults.add("unused-question", *places[key], message, "test it in a rule, or drop the question")
        else:
            hint = f"test it in a rule, or write `goal {label}`"
            faults.add(
                "unused-conclusion", *places[key], message + ", and it is no goal" * (key not in read), hint
            )


def _check_choices(faults: Faults, variable: Variable, read: set[Fact]) -> None:
    assert variable.question
    unread = [choice for choice in variable.question.choices if (variable.key, choice.key) not in read]
    if variable.kind is Kind.ANY_OF:
        unread = [choice for choice in unread if choice.key != "none"]
    # One choice of a `one of` may stand for "none of the others".
    if len(unread) > (variable.kind is Kind.ONE_OF):
        names = listing((f"`{choice.text}`" for choice in unread), "or")
        alike = variable.kind is Kind.ONE_OF
        message = f"nothing tests {names}" + ", so these answers all mean the same" * alike
        hint = "test them in rules, or merge them" if alike else "test each choice in a rule, or drop it"
        faults.add("unused-choice", variable.question.span, unread[-1], message, hint)
