"""The kinds of argument that commands share, each with its completions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from expertshell.errors import ExpertShellError, listing
from expertshell.files import examples
from expertshell.files.decoding import USUAL_ENCODINGS, encoding_named
from expertshell.files.notation import parse_locale
from expertshell.files.numbers import parse_fraction
from expertshell.files.text import DMN, OTHER_TABLES, STDIN
from expertshell.shell.registry import ArgumentType
from expertshell.shell.state import Shell
from expertshell.shell.views import diagrams, plots
from expertshell.syntax import settings
from expertshell.syntax.tree import Calculus, Strategy

Function = TypeVar("Function", bound=Callable[..., Any])

_YAML = (".yaml", ".yml")
_TABLES = (".csv", ".tsv", *OTHER_TABLES)
# `.hmm.yaml` and its like come before `.yaml`.
_KNOWN: tuple[str, ...] = (*examples.KINDS, examples.DIALOG, *_YAML, *_TABLES, *plots.FORMATS)
_KNOWN += (".md", ".xml", ".db", ".mtx", ".json", ".gz", DMN)


def _conclusions(shell: Shell) -> Iterator[str]:
    if shell.current:
        base = shell.current.base
        for variable in sorted(base.variables.values(), key=lambda variable: not variable.source.is_derived):
            yield from (map(base.label, variable.facts) if variable.source.is_derived else [variable.name])


def _settings(shell: Shell) -> Iterator[str]:
    for variable in shell.current.base.questions.values() if shell.current else ():
        yield from (f"{variable.name}={choice}" for choice in variable.type.menu.values() or [""])


def _answered(shell: Shell) -> Iterable[str]:
    return [shell.current.base.variables[key].name for key in shell.current.answers] if shell.current else ()


def _goals(shell: Shell) -> Iterable[str]:
    return [goal.name for goal in shell.current.base.goals] if shell.current else ()


def _path(text: str) -> Path:
    return Path.home() / text[2:] if text.startswith("~/") else Path(text)


def file_type(*suffixes: str) -> ArgumentType:
    return ArgumentType("FILE", parse=_path, suffixes=suffixes or ("",))


def fit_name(path: Path, noun: str, *suffixes: str) -> Path:
    """Return the path to write, or raise if its suffix is that of another kind of file.

    Such a name is probably a mistake, and writing could destroy that file.
    """
    kind = next(filter(path.name.lower().endswith, _KNOWN), None)
    if path == STDIN or (kind and kind not in suffixes):
        raise ExpertShellError(f"{path} is no name for {noun}", f"end its name in {suffixes[0]}")
    return path


def output_type(noun: str, *suffixes: str) -> ArgumentType:
    return ArgumentType("FILE", parse=lambda text: fit_name(_path(text), noun, *suffixes), suffixes=suffixes)


def refuse_dialog(path: Path) -> None:
    if path.name.lower().endswith(examples.DIALOG):
        raise ExpertShellError(f"{path} is a dialog file", "`consult --resume` and `replay` take those")


def _rules(name: str) -> Path:
    path = examples.locate(name, examples.RULES)
    refuse_dialog(path)
    if path.suffix.lower() in _TABLES:
        raise ExpertShellError(f"{path} is a table, not a rule file", "name the rules first, or `learn` some")
    return path


RULES = ArgumentType("RULES", lambda shell: examples.shipped(examples.RULES), _rules, (examples.RULES, DMN))
RULES_OR_FOLDER = ArgumentType("RULES", RULES.complete, suffixes=RULES.suffixes)
DIALOG = file_type(*_YAML)
NEW_DIALOG = output_type("a dialog file", examples.DIALOG, *_YAML)
CASES = ArgumentType("TABLE", parse=_path, suffixes=("",))
TABLE = output_type("a table to write", ".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
CONCLUSION = ArgumentType("CONCLUSION", _conclusions)
SETTING = ArgumentType("NAME=ANSWER", _settings)
ANSWERED = ArgumentType("NAME", _answered)
GOAL = ArgumentType("GOAL", _goals)


def _encoding(label: str) -> str:
    encoding_named(label)  # refuses an unknown one before any work is done
    return label


# A command finds these in `shell.notation`, `shell.today`, `shell.encoding` and `shell.sheet`.
locale_option = click.option(
    "--locale",
    type=ArgumentType("CODE", lambda shell: ["de", "en_GB", "en_US", "fr"], parse_locale),
    help="How `1,200` and `03/04/2025` are meant: de, en_GB, en_US or any other.",
)
today_option = click.option(
    "--today", type=ArgumentType("DATE", parse=settings.parse_today), help="The date that `today()` gives."
)
encoding_option = click.option(
    "--encoding",
    type=ArgumentType("NAME", lambda shell: USUAL_ENCODINGS, _encoding),
    help="Such as cp1252; UTF-8 unless given. Where data are read, it is for the data alone.",
)
sheet_option = click.option("--sheet", type=ArgumentType("NAME"), help="Read this sheet of a workbook.")


def data_options(function: Function) -> Function:
    """For a command that reads a table or a graph, which may be text or a workbook."""
    return encoding_option(sheet_option(function))


calculus_option = click.option(
    "--calculus",
    type=ArgumentType("C", lambda shell: Calculus, settings.parse_calculus),
    help="bayes or certainty.",
)
questions_option = click.option(
    "--questions",
    type=ArgumentType(
        "Q", lambda shell: [each.replace(" ", "-") for each in Strategy], settings.parse_strategy
    ),
    help="needed, in-order, all or best.",
)
enough_option = click.option(
    "--enough",
    type=ArgumentType("P", lambda shell: ["settled"], settings.parse_enough),
    help="Stop asking at this belief, or once the leader is `settled`.",
)
set_option = click.option(
    "--set", "given", type=SETTING, multiple=True, help="Give an answer beforehand; may be repeated."
)
all_option = click.option("--all", "whole", is_flag=True, help="Leave nothing out, however long.")


def number_type(name: str, low: float, high: float, whole: bool = False) -> ArgumentType:
    """An argument from `low` to `high`. Unlike click's ranges, it refuses `nan`, and takes `1/3`."""

    def parse(text: str) -> float:
        digits = text.replace("_", "")
        number = int(digits) if whole and digits.isdecimal() and len(digits) < 100 else parse_fraction(digits)
        if not low <= number <= high or (whole and number != int(number)):
            kind = "a whole number" if whole else "a number"
            raise ExpertShellError(
                f"`{text}` is out of range for {name}", f"give {kind} from {low:g} to {high:g}"
            )
        return int(number) if whole else float(number)

    return ArgumentType(name, parse=parse)


def choice_type(name: str, choices: Sequence[str]) -> ArgumentType:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ExpertShellError(f"`{text}` is not a choice here", f"write {listing(choices, 'or')}")
        return text.lower()

    return ArgumentType(name, lambda shell: choices, parse)


STATE = ArgumentType("STATE", lambda shell: shell.models.states())
COUNT = number_type("N", 1, 1e9, whole=True)
seed_option = click.option(
    "--seed", type=number_type("N", 0, 2**63, whole=True), default="0", help="For chance; 0 unless given."
)
top_option = click.option("--top", type=COUNT, help="Show only the N greatest.")
table_option = click.option(
    "-o",
    "--output",
    type=TABLE,
    help="Write the table to a CSV, TSV, Parquet or JSON Lines file.",
)
plot_option = click.option(
    "--plot", type=file_type(*plots.FORMATS), help="Draw it in a PNG, SVG or PDF file."
)


def model_type(name: str, *suffixes: str, files: tuple[str, ...] = ("",)) -> ArgumentType:
    """A file, a shipped example, or the name of one that was used earlier."""
    return ArgumentType(
        name, lambda shell: [*shell.models.paths, *examples.shipped(*suffixes)], suffixes=files
    )


def words_argument(kind: ArgumentType, required: bool = False) -> Callable[[Function], Function]:
    """The rest of the line as one text, so that names with spaces need no quotes."""
    return click.argument(
        "text",
        type=kind,
        nargs=-1,
        required=required,
        callback=lambda context, parameter, words: " ".join(words),
    )


header_option = click.option(
    "--header/--no-header", default=None, help="Whether an edge list's first line names its columns."
)
diagram_option = click.option(
    "--format",
    "style",
    type=choice_type("F", diagrams.FORMATS),
    default="dot",
    help="dot, unless given, or mermaid.",
)
