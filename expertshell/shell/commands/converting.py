"""`convert`: another tool's file, written out as rules."""

from pathlib import Path

import click

from expertshell.errors import ExpertShellError
from expertshell.files.text import is_dmn, write_text
from expertshell.inference.network import load
from expertshell.rulebase.base import LoadRequest
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Result, line
from expertshell.shell.registry import Section, command
from expertshell.shell.state import Shell


@command("convert", Section.AUTHORING, "convert loan.dmn", "convert loan.dmn -o loan.rules")
@click.argument("file", type=take.RULES, metavar="FILE")
@click.option(
    "-o", "--output", type=take.output_type("a rule file", ".rules"), help="Write here, instead of printing."
)
@click.option("--force", is_flag=True, help="Replace the output file if there is one.")
def convert(shell: Shell, file: Path, output: Path | None, force: bool) -> Result:
    """Write a DMN file out as a rule file."""
    from expertshell.syntax.formatter import format_text

    if not is_dmn(file):
        raise ExpertShellError(f"{file} is no file that `convert` takes", "it takes a `.dmn` file")
    # Loading finds every fault, so that no rules are written that would not run.
    text = format_text(load(LoadRequest(file)).base.sources[0].text, str(file))
    if output is None:
        return Result(map(line, text.splitlines()), lambda: {"rules": text})
    if output.is_file() and not force and not (shell.confirm and shell.confirm(f"Replace {output}?")):
        raise ExpertShellError(
            f"{output} exists, and is left as it is", "choose another name, or add --force"
        )
    write_text(output, text)
    shell.notify(f"Wrote {output}.")
    return Result((), lambda: {"file": str(output), "rules": text})
