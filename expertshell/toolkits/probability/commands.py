"""`prob`: questions about random variables, from a file or defined a line at a time."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING

import click

from expertshell.errors import ExpertShellError, FaultyFileError, Source, counted, did_you_mean, listing
from expertshell.files import examples
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command, unquoted
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns
from expertshell.syntax.printer import expression_text
from expertshell.syntax.tree import TYPED
from expertshell.toolkits.results import MAX_ROWS
from expertshell.values.words import key_of

if TYPE_CHECKING:
    from expertshell.toolkits.probability.files import Definition
    from expertshell.toolkits.probability.model import Model
    from expertshell.toolkits.probability.notation import Query, Scope

QUERY = re.compile(r"(?:p|e|var|sd|distribution|independent)\s*[(\[]", re.IGNORECASE)
# No model's name holds a bracket or is a number.
_ARITHMETIC = re.compile(r"[^\s(\[]*[(\[]|-?[\d.][-\d./*+^e]*(?:\s|$)")


def _variables(shell: Shell) -> Iterator[str]:
    for named in shell.models.queried.variables.values() if shell.models.queried else ():
        yield named.name
        yield from (f"{named.name} is {value}" for value in named.values.values() if isinstance(value, str))


def _models(shell: Shell) -> list[str]:
    return [*shell.models.paths, *examples.shipped(examples.PROB)]


def _rest(words: tuple[str, ...]) -> str:
    """The rest of the line, which needs no quotes but may stand in them."""
    if unknown := [word for word in words if re.match("--[a-z]", word)]:
        raise ExpertShellError(f"no such option `{unknown[0]}`", "see `help prob`")
    return unquoted(words[0]) if len(words) == 1 else " ".join(words)


def _model_and_query(shell: Shell, words: tuple[str, ...]) -> tuple["Model", str]:
    from expertshell.toolkits.probability.model import Model

    library, text = shell.models, _rest(words)
    is_query = QUERY.match(text) or _ARITHMETIC.match(text)
    if not words or (is_query and not unquoted(words[0]).lower().endswith((".yaml", ".yml", ".json"))):
        return library.defined or Model(), text
    library.queried = library.random(library.path(unquoted(words[0]), (examples.PROB,)), shell.encoding)
    return library.queried, _rest(words[1:])


@command(
    "prob",
    Section.PROBABILITY,
    'prob exam "P(difficulty is easy | solved)" --steps',
    'prob sum-product "distribution(X + Y)"',
    'prob "P(binomial(10, 0.5) >= 8)"',
    verbatim=True,
)
@click.argument(
    "words", nargs=-1, type=ArgumentType("MODEL QUERY", _models, suffixes=(".yaml",), within=_variables)
)
@click.option("--steps", is_flag=True, help="Show total probability and Bayes' rule at work.")
@take.top_option
@take.encoding_option
def prob(shell: Shell, words: tuple[str, ...], steps: bool, top: int | None) -> Result:
    """Find a probability, mean, variance or distribution.

    QUERY is P(A), E(X), Var(X), sd(X), distribution(X) or independent(A, B), each of which may end in
    `| CONDITION`, or arithmetic on these. Inside the shell it needs no quotes. Without it, the variables
    are listed.

    MODEL is a YAML file or a shipped example. Without it, the variables of `load` and `prob let` are used.
    """
    from expertshell.toolkits.probability import views as chances

    model, text = _model_and_query(shell, words)
    if not text:
        return _listed(model, model.definitions)
    expression, scope = model.parse(text)
    query = scope.query(expression)
    if steps and not (query and query.function.key == "p"):
        raise ExpertShellError("`--steps` explains one probability", "ask for `P(A)` or `P(A | B)`")
    if query and query.function.key == "distribution":
        return _distribution(scope, query, top)
    if query and query.function.key == "independent":
        return _independence(scope, query)
    value = scope.number(expression)
    lines = chances.step_lines(scope, query) if steps and query else []
    return Result(
        [*lines, line(f"{text.strip()} ", (chances.both(value), "bold"))],
        lambda: {"value": chances.as_float(value), "fraction": chances.fraction(value)},
    )


def _distribution(scope: "Scope", query: "Query", top: int | None) -> Result:
    from expertshell.toolkits import probability as engine
    from expertshell.toolkits.probability import views as chances
    from expertshell.toolkits.probability.laws import Geometric

    variable, given = scope.variable(query.subjects[0]), scope.given(query)
    found: dict[str, Fraction | float]
    if isinstance(getattr(variable, "law", None), Geometric):
        last = min(top or MAX_ROWS, 1000) - 1
        events = {str(trials): variable.equals(trials) for trials in range(1, last + 1)}
        events[f"over {last}"] = variable > last
        found = {name: chance for name, each in events.items() if (chance := engine.probability(each, given))}
    else:
        found = {}
        for value, chance in engine.distribution(variable, given).items():
            # Rounded values may differ in no digit that is shown.
            name = chances.label(value)
            found[name] = found.get(name, 0) + chance
    return Result(
        chances.distribution_lines(found, top or MAX_ROWS),
        lambda: {
            "value": {name: float(chance) for name, chance in found.items()},
            "fraction": {name: chances.fraction(chance) for name, chance in found.items()},
        },
    )


def _independence(scope: "Scope", query: "Query") -> Result:
    from expertshell.syntax.tree import Junction
    from expertshell.toolkits import probability as engine
    from expertshell.toolkits.probability import views as chances
    from expertshell.toolkits.probability.variables import Kind

    (first, second), given = map(scope.variable, query.subjects), scope.given(query)
    holds, (one, other) = engine.independent(first, second, given), map(expression_text, query.subjects)
    bar = "" if query.given is None else f" | {expression_text(query.given)}"
    verdict = ("independent" if holds else "not independent", "bold")
    lines = [line(f"`{one}` and `{other}` are ", verdict, bar.replace("|", "given", 1), ".")]
    if first.kind is second.kind is Kind.TRUTH:
        together = engine.probability(first & second, given)
        apart = engine.probability(first, given) * engine.probability(second, given)
        lines += [
            line(
                f"P({expression_text(Junction('and', query.subjects))}{bar}) {chances.both(together)}",
                indent=2,
            ),
            line(f"P({one}{bar}) × P({other}{bar}) {chances.both(apart)}", indent=2),
        ]
    return Result(lines, lambda: {"value": holds})


def _listed(model: "Model", definitions: "list[Definition]") -> Result:
    from expertshell.toolkits.probability import views as chances
    from expertshell.toolkits.probability.model import values_of

    if not definitions:
        raise ExpertShellError(
            "there are no random variables yet",
            'name a model, as in `prob exam "P(solved)"`, or define one with `prob let`; see `help prob`',
        )
    rows = {}
    for definition in definitions:
        given = f"; given {listing(each.text for each in definition.parents)}" * bool(definition.parents)
        for name in definition.names:
            named = model.variables[key_of(name.text)]
            rows[named.name] = (
                definition.formula.text
                if definition.formula
                else listing(map(chances.label, values_of(named)), "or") + given
            )
    return Result(columns(rows.items()), lambda: {"variables": rows})


@command(
    "prob let",
    Section.PROBABILITY,
    "prob let difficulty = {easy: 0.2, medium: 0.5, hard: 0.3}",
    "prob let solved | difficulty = {easy: 0.9, medium: 0.7, hard: 0.3}",
    "prob let X = binomial(10, 1/2)",
    verbatim=True,
)
@click.argument("words", nargs=-1, required=True, type=ArgumentType("NAME = DEFINITION", _variables))
def let(shell: Shell, words: tuple[str, ...]) -> Result:
    """Define or replace a random variable, inside the shell.

    The definition is one line of a model's file. `P(…)` and the other queries then need no model.
    """
    from expertshell.toolkits.probability.files import read_definitions
    from expertshell.toolkits.probability.model import Model

    if not (match := re.fullmatch(r"([^:=~]+)[:=~](.+)", _rest(words))):
        raise ExpertShellError("a definition needs a name and `=`", "write `prob let coin = [heads, tails]`")
    new = read_definitions(Source(TYPED, f"{match[1].strip()}: {match[2].strip()}"))
    kept = (shell.models.defined or Model()).without(name.text for each in new for name in each.names)
    return _listed(_define(shell, kept + new), new)


def _define(shell: Shell, definitions: "list[Definition]") -> "Model":
    from expertshell.toolkits.probability.model import Model

    try:
        shell.models.defined = shell.models.queried = model = Model(definitions)
    except FaultyFileError:
        shell.notify("The variables stay as they were.")
        raise
    return model


@command("prob forget", Section.PROBABILITY, "prob forget solved", "prob forget")
@take.words_argument(ArgumentType("NAME", _variables))
def forget(shell: Shell, text: str) -> Result:
    """Drop a random variable, or all of them."""
    known = shell.models.defined.variables if shell.models.defined else {}
    if text and key_of(text) not in known:
        hint = did_you_mean(text, (each.name for each in known.values())) or "`prob` lists them"
        raise ExpertShellError(f"there is no variable `{text}`", hint)
    if users := [each.name for each in known.values() if key_of(text) in each.parents]:
        raise ExpertShellError(f"`{text}` is needed by {listing(users)}", "forget those first")
    model = _define(shell, shell.models.defined.without([text]) if text and shell.models.defined else [])
    dropped = [each.name for key, each in known.items() if key not in model.variables]
    return Result([line(f"Dropped {counted(len(dropped), 'variable')}.")], lambda: {"dropped": dropped})
