"""`fmt` and `graph`: a rule file's layout, and its network."""

import io
from dataclasses import replace
from pathlib import Path

import click

from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError, FaultyFileError, counted
from expertshell.files import examples
from expertshell.files.rewriting import gather, needs_converting, rewrite
from expertshell.files.text import STDIN, read_source, refuse_to_change_dmn
from expertshell.inference.sources import SOURCES
from expertshell.rulebase.base import LoadRequest
from expertshell.rulebase.loader import read_rulebase
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views import diagrams
from expertshell.shell.views.trees import trees
from expertshell.syntax.faults import Faults
from expertshell.syntax.settings import Options

_SHAPES = {"question": "round", "rule": "box", "conclusion": "hexagon"}


@command(
    "fmt", Section.AUTHORING, "fmt plant.rules", "fmt my-rules/ --check", "fmt old.rules --encoding cp1252"
)
@click.argument("paths", type=take.RULES_OR_FOLDER, nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if a file would change.")
@take.encoding_option
def fmt(shell: Shell, paths: tuple[str, ...], check: bool) -> Result:
    """Give rule files, or folders of them, the standard layout.

    Comments and meaning are kept. `-` reads stdin and prints the result. With --encoding, a file in an older
    encoding is rewritten as UTF-8.
    """
    from expertshell.syntax.formatter import format_text

    files = gather(paths, examples.RULES, "rule files")
    filtering = not check and any(file.path == STDIN for file in files)
    if filtering and len(files) > 1:
        raise ExpertShellError("`-` prints its result, so it cannot be mixed with files", "run `fmt` twice")
    if filtering:
        source = read_source(STDIN, shell.encoding)
        return _printed(shell, format_text(source.text, source.name))
    changed, unchanged, errors = list[str](), list[str](), list[str]()
    for file in files:
        with shell.surviving(errors):
            refuse_to_change_dmn(file.path)
            source = read_source(file.path, shell.encoding)
            text = format_text(source.text, source.name)
            differs = (text or "\n") != source.text
            if shell.encoding and file.path != STDIN and file.path.is_file():
                differs = differs or needs_converting(file.path, source)
            if differs and not check:
                rewrite(file, source, text, shell.encoding, as_utf8=True)
                if shell.encoding and shell.current and file.path.resolve() in shell.current.base.files:
                    _mark_as_utf8(shell.current)
            (changed if differs else unchanged).append(source.name)
    verb = "would change" if check else "formatted"
    counts = ((changed, verb), (unchanged, "already formatted"), (errors, "left alone because of errors"))
    lines = [Line([name], [(f"{verb}  ", "yellow" if check else "green")]) for name in changed]
    lines.append(line(", ".join(f"{counted(len(names), 'file')} {what}" for names, what in counts if names)))
    data = {"changed": changed, "unchanged": unchanged, "errors": errors}
    return Result(lines, lambda: data, 2 if errors else int(check and bool(changed)))


def _printed(shell: Shell, text: str) -> Result:
    if shell.screen and not shell.screen.is_terminal and not shell.wants_json:
        # Lines for people would spell out a tab or a control character, and so change a quoted text.
        # So would a locale that lacks a letter.
        if isinstance(shell.screen.stream, io.TextIOWrapper):
            shell.screen.stream.reconfigure(encoding="utf-8")
        shell.screen.write(text)
        return Result()
    return Result(map(line, text.splitlines()), lambda: {"text": text})


@command(
    "graph", Section.AUTHORING, "graph car", 'graph car --goal "fuel pump"', "graph weather --format dot"
)
@click.argument("rules", type=take.RULES, required=False)
@click.option(
    "--format",
    "style",
    type=take.choice_type("F", ("tree", *diagrams.FORMATS)),
    default="tree",
    help="tree, unless given, or dot or mermaid.",
)
@click.option("--goal", type=take.CONCLUSION, help="Show only what leads to this conclusion.")
@take.all_option
@take.encoding_option
def graph(shell: Shell, rules: Path | None, style: str, goal: str | None, whole: bool) -> Result:
    """Show which rules lead to which conclusions, as a tree, DOT or Mermaid.

    Without RULES, the loaded rules are shown.
    """
    from expertshell.authoring.outline import Outline

    # Not compiled, so that a loop of rules can be looked at.
    faults = Faults()
    load_request = LoadRequest(rules) if rules else shell.load_request("graph")
    base = read_rulebase(shell.amended(load_request, Options()), faults, SOURCES)
    if faults.found:
        raise FaultyFileError(faults.found)
    outline = Outline(base)
    roots = None if goal is None else outline.nodes_of(base.facts_named(goal))

    def data() -> dict[str, object]:
        nodes, edges = outline.graph(roots)
        return {"nodes": nodes, "edges": [{"from": a, "to": b, "label": label} for a, b, label in edges]}

    if style != "tree":
        nodes, edges = outline.graph(roots)
        shapes = [_SHAPES[node.kind] for node in nodes]
        return Result(diagrams.diagram(style, [node.name for node in nodes], edges, shapes), data)
    drawn, missing = outline.trees(roots, whole)
    lines = list(trees(drawn)) or [line(f"{base.name} concludes nothing.")]
    if missing:
        rest = f"{counted(missing, 'more conclusion')} not shown; `--goal NAME` picks one, `--all` shows all."
        lines += [line(), line((rest, "dim"))]
    return Result(lines, data)


def _mark_as_utf8(consultation: Consultation) -> None:
    """So that `reload` reads the rules as they now are."""
    base = consultation.base
    consultation.base = replace(base, load_request=base.load_request._replace(encoding=None))
