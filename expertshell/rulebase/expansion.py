"""The step between parsing and compiling, in which a statement may become others that keep its place."""

from expertshell.errors import listing
from expertshell.rulebase.source import Expansion, Sources
from expertshell.rulebase.tables.expanding import expand_tables
from expertshell.syntax.literals import with_dates
from expertshell.syntax.tree import Declaring, Goal, KeywordTable, Let, Question, Rule, Statement
from expertshell.values.words import key_of


def expand(statements: list[Statement], sources: Sources, expansion: Expansion) -> list[Statement]:
    """The statements as their sources expand them, with what only the whole file can tell settled."""
    expanded: list[Statement] = []
    for statement in statements:
        if isinstance(statement, Declaring) and (source := sources.declaring(statement)):
            expanded += source.expand(statement, expansion)
        elif isinstance(statement, KeywordTable):
            _report_unknown_table(statement, sources, expansion)
        else:
            expanded.append(statement)
    expanded = expand_tables(expanded, sources, expansion)
    named = _names_given_values(expanded)
    return [_as_meant(with_dates(statement, named), expanded) for statement in expanded]


def _report_unknown_table(table: KeywordTable, sources: Sources, expansion: Expansion) -> None:
    faults, keyword = expansion.faults, table.keyword
    known = [source.keyword for source in sources.others if source.keyword]
    hint = (
        faults.suggest(keyword.text, known)
        or f"a table starts with {listing(map('`{}`'.format, known), 'or')}"
    )
    faults.add("syntax", table.span, keyword, f"there is no kind of table called `{keyword.text}`", hint)
    faults.excused.add(table.name.key)
    faults.incomplete = True


def _as_meant(statement: Statement, statements: list[Statement]) -> Statement:
    """`goal suspect one of us, motive` names two goals, if a rule concludes `suspect one of us`."""
    if not isinstance(statement, Goal) or not statement.values:
        return statement
    (name,), (first, *others) = statement.names, statement.values
    text = f"{name.text} {statement.kind} {first.text}"
    whole = name._replace(text=text, key=key_of(text), end=first.end)
    rules = (each for each in statements if isinstance(each, Rule))
    if any(conclusion.name.key == whole.key for rule in rules for conclusion in rule.conclusions):
        return Goal(statement.span, (whole, *others))
    return statement


def _names_given_values(statements: list[Statement]) -> set[str]:
    """The names that are asked or computed."""
    names = {each.name.key for each in statements if isinstance(each, Question | Let)}
    rules = (each for each in statements if isinstance(each, Rule))
    return names | {each.name.key for rule in rules for each in rule.conclusions if each.formula is not None}
