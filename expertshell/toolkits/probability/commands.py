"""`prob`: questions about random variables, from a file or defined a line at a time."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from expertshell.errors import ExpertShellError, FaultyFileError, Source, counted, did_you_mean, listing
from expertshell.files import examples
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import ArgumentType, Section, command, unquoted
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns
from expertshell.shell.views.elements import lines_of
from expertshell.syntax.tree import TYPED
from expertshell.values.words import key_of

if TYPE_CHECKING:
    from expertshell.toolkits.probability.files import VariableDefinition
    from expertshell.toolkits.probability.model import ProbabilityModel

QUERY = re.compile(r"(?:p|e|var|sd|distribution|independent)\s*[(\[]", re.IGNORECASE)
# No model's name holds a bracket or is a number.
_ARITHMETIC = re.compile(r"[^\s(\[]*[(\[]|-?[\d.][-\d./*+^e]*(?:\s|$)")


def _variables(shell: Shell) -> Iterator[str]:
    for named in shell.models.queried.built.variables.values() if shell.models.queried else ():
        yield named.name
        yield from (f"{named.name} is {value}" for value in named.values.values() if isinstance(value, str))


def _models(shell: Shell) -> list[str]:
    return [*shell.models.paths, *examples.shipped(examples.PROB)]


def _rest(words: tuple[str, ...]) -> str:
    """The rest of the line, which needs no quotes but may stand in them."""
    if unknown := [word for word in words if re.match("--[a-z]", word)]:
        raise ExpertShellError(f"no such option `{unknown[0]}`", "see `help prob`")
    return unquoted(words[0]) if len(words) == 1 else " ".join(words)


def _model_and_query(shell: Shell, words: tuple[str, ...]) -> tuple["ProbabilityModel", str]:
    from expertshell.toolkits.probability.model import ProbabilityModel

    library, text = shell.models, _rest(words)
    is_query = QUERY.match(text) or _ARITHMETIC.match(text)
    if not words or (is_query and not unquoted(words[0]).lower().endswith((".yaml", ".yml", ".json"))):
        return library.defined or ProbabilityModel(), text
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
    model, text = _model_and_query(shell, words)
    if not text:
        return _listed(model.variables)
    answer = model.query(text, steps=steps, top=top)
    return Result(lines_of(answer.elements()), answer.data)


def _listed(variables: dict[str, str]) -> Result:
    if not variables:
        raise ExpertShellError(
            "there are no random variables yet",
            'name a model, as in `prob exam "P(solved)"`, or define one with `prob let`; see `help prob`',
        )
    return Result(columns(variables.items()), lambda: {"variables": variables})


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
    from expertshell.toolkits.probability.model import ProbabilityModel

    if not (match := re.fullmatch(r"([^:=~]+)[:=~](.+)", _rest(words))):
        raise ExpertShellError("a definition needs a name and `=`", "write `prob let coin = [heads, tails]`")
    new = read_definitions(Source(TYPED, f"{match[1].strip()}: {match[2].strip()}"))
    kept = (shell.models.defined or ProbabilityModel()).built.without(
        name.text for each in new for name in each.names
    )
    variables = _define(shell, kept + new).variables
    return _listed({name.text: variables[name.text] for each in new for name in each.names})


def _define(shell: Shell, definitions: "list[VariableDefinition]") -> "ProbabilityModel":
    from expertshell.toolkits.probability.model import ProbabilityModel

    try:
        shell.models.defined = shell.models.queried = model = ProbabilityModel(definitions)
    except FaultyFileError:
        shell.notify("The variables stay as they were.")
        raise
    return model


@command("prob forget", Section.PROBABILITY, "prob forget solved", "prob forget")
@take.words_argument(ArgumentType("NAME", _variables))
def forget(shell: Shell, text: str) -> Result:
    """Drop a random variable, or all of them."""
    known = shell.models.defined.built.variables if shell.models.defined else {}
    if text and key_of(text) not in known:
        hint = did_you_mean(text, (each.name for each in known.values())) or "`prob` lists them"
        raise ExpertShellError(f"there is no variable `{text}`", hint)
    if users := [each.name for each in known.values() if key_of(text) in each.parents]:
        raise ExpertShellError(f"`{text}` is needed by {listing(users)}", "forget those first")
    model = _define(
        shell, shell.models.defined.built.without([text]) if text and shell.models.defined else []
    )
    dropped = [each.name for key, each in known.items() if key not in model.built.variables]
    return Result([line(f"Dropped {counted(len(dropped), 'variable')}.")], lambda: {"dropped": dropped})
