"""Statements that load, but do not do what their author most likely expects."""

from collections.abc import Iterator
from itertools import combinations

from expertshell.authoring.checks.places import extent
from expertshell.errors import Span
from expertshell.rulebase.base import RuleBase
from expertshell.rulebase.dependencies import Way
from expertshell.rulebase.findings import interval_of
from expertshell.syntax.faults import Faults
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import Call, Expression, Is, Prior, Word, first_word, parts_of

_DENIALS = ("no ", "non-", "without ")
_ARTICLES = ("the ", "a ", "an ")
_MAX_ROWS_COMPARED = 200


def check_habits(base: RuleBase, faults: Faults) -> None:
    _check_sums(base, faults)
    _check_priors(base, faults)
    _check_twin_questions(base, faults)
    _check_ranges(base, faults)


def _sums(expression: Expression) -> Iterator[Call]:
    """Yield each addition and subtraction within an expression."""
    work = [expression]
    while work:
        part = work.pop()
        work += parts_of(part)
        if isinstance(part, Call) and part.function.key in ("+", "-") and len(part.arguments) == 2:
            yield part


def _check_sums(base: RuleBase, faults: Faults) -> None:
    """Warn of sums that will not add up as meant, such as `then score = score + 1`."""
    for let in base.lets:
        for total in _sums(let.formula):
            _check_counted_beliefs(base, faults, let.span, total)
            for term in total.arguments:
                _check_term(base, faults, let.span, term, is_goal=base.variables[let.name.key] in base.goals)
    for rule in base.rules:
        for conclusion in rule.conclusions:
            for total in _sums(conclusion.formula) if conclusion.formula else ():
                _check_counted_beliefs(base, faults, rule.span, total)
                name = conclusion.name
                if conclusion.operator == "=" and any(
                    isinstance(term, Word) and term.key == name.key for term in total.arguments
                ):
                    message = f"this does not add to `{name.text}`, since a name has only one value"
                    faults.add(
                        "not-a-sum", rule.span, name, message, f"write `then {name.text} += …` in each rule"
                    )
        for condition, _ in rule.branches:
            for total in _sums(condition) if condition else ():
                _check_counted_beliefs(base, faults, rule.span, total)


def _check_counted_beliefs(base: RuleBase, faults: Faults, span: Span, total: Call) -> None:
    """Warn of `belief(a) + belief(b)` used as a count: a no is −1 there, not 0."""
    if total.function.key != "+":
        return
    about = [
        term.arguments[0]
        for term in total.arguments
        if isinstance(term, Call) and term.function.key == "belief"
    ]
    facts = [
        base.variables[first_word(each).key].fact(each.value if isinstance(each, Is) else None)[0]
        for each in about
    ]
    if len(facts) == 2 and all(base.probability_prior(fact) is None for fact in facts):
        message = "this is no count: a no has the belief −1, and cancels a yes"
        hint = f"write `if {expression_text(about[0])} then count += 1` for each"
        faults.add("not-a-sum", span, extent(total), message, hint)


def _check_term(base: RuleBase, faults: Faults, span: Span, term: Expression, is_goal: bool) -> None:
    """Warn of a term whose question has a `when` but no `else`, which can leave the sum without a value."""
    variable = base.variables.get(term.key) if isinstance(term, Word) and term.type != "NUMBER" else None
    question = variable.question if variable and not variable.source.is_derived else None
    if (
        not variable
        or variable.type.dimension != "number"
        or not question
        or not question.guard
        or question.otherwise
    ):
        return
    if (question.default or is_goal) and not faults.allows("no-else", question.span):
        message = f"this sum has no value where `{variable.name}` does not apply"
        if question.default:
            message += "; its `default` stands in only for unknown"
        faults.add(
            "no-else",
            span,
            first_word(term),
            message,
            f"write `when {expression_text(question.guard)} else 0`",
        )


def _check_priors(base: RuleBase, faults: Faults) -> None:
    """Warn of a prior on a question that no rule concludes and whose belief nothing reads."""
    priors = [each for each in base.statements if isinstance(each, Prior)]
    on_questions = [each for each in priors if not base.variables[each.about.name.key].source.is_derived]
    if not on_questions:
        return
    weighed = {
        read.name.key
        for _, _, reads in base.dependencies.readers()
        for read in reads
        if read.way is Way.BELIEF
    }
    for span, about in on_questions:
        if about.name.key not in weighed:
            message = (
                f"`{about.name.text}` is a question that no rule concludes, so this prior changes nothing"
            )
            faults.add(
                "unused-prior",
                span,
                about.name,
                message,
                "drop it; a `default` stands in for an unknown answer",
            )


def _check_twin_questions(base: RuleBase, faults: Faults) -> None:
    """Warn of an implicit question such as `no fever` or `the fever` beside `fever`.

    In a file with no `ask`, each wording becomes a question of its own.
    """
    for key, variable in base.questions.items():
        question = variable.question
        if question is None or question.span.text[:3].lower() == "ask":
            continue
        for start in (*_DENIALS, *_ARTICLES):
            if key.startswith(start) and (other := base.variables.get(key.removeprefix(start))):
                meant = f"not {other.name}" if start in _DENIALS else other.name
                message = f"`{variable.name}` is asked as a question of its own, apart from `{other.name}`"
                faults.add("spelling", question.span, question.name, message, f"did you mean `{meant}`?")


def _check_ranges(base: RuleBase, faults: Faults) -> None:
    """Warn of table rows whose ranges of one number overlap."""
    for table in base.tables:
        rows = [(row, interval) for row, _ in table.rows if (interval := interval_of(row))][
            :_MAX_ROWS_COMPARED
        ]
        reported = set()
        for (first, one), (second, other) in combinations(rows, 2):
            if one.subject == other.subject and one.subject not in reported and one.overlaps(other):
                reported.add(one.subject)
                message = f"this range overlaps `{expression_text(first)}`, so one answer counts in both rows"
                hint = "write ranges that exclude each other, as in `40 <= age < 65`"
                faults.add("shared-evidence", table.span, extent(second), message, hint)
