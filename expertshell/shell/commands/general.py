"""Help, and leaving."""

import click

from expertshell.shell import registry
from expertshell.shell.commands import parameters as take
from expertshell.shell.output import Line, Result, line
from expertshell.shell.registry import COMMANDS, ArgumentType, Command, Section, command
from expertshell.shell.state import Shell
from expertshell.shell.views.bars import columns

_ANSWERS = [
    ("rain, ra, 1", "a choice, its start or its number"),
    ("low 0.8, probably low", "a choice and how sure you are, from 0 to 1"),
    ("unknown, ?", "you do not know"),
    ("if … then …", "a rule to try, on one line; so is any other statement"),
    ("/why", "the command, where a choice has the same name"),
]


def _usage(chosen: Command) -> str:
    words = [chosen.name]
    for param in chosen.parser.params:
        if isinstance(param, click.Argument):
            name = param.type.name.upper()
            if param.nargs < 0 and param.name != "text":
                name += "…"
            words.append(name if param.required else f"[{name}]")
        elif param.required:
            words += [param.opts[0], param.type.name.upper()]
    return " ".join(words)


def _overview(commands: list[Command]) -> list[Line]:
    table = columns((chosen.name, chosen.summary) for chosen in commands)
    lines = []
    for section in filter({chosen.section for chosen in commands}.__contains__, Section):
        lines += [
            line((section, "bold")),
            *(row for row, each in zip(table, commands, strict=True) if each.section == section),
        ]
    return lines


def _details(chosen: Command) -> list[Line]:
    lines = [line((_usage(chosen), "bold"))]
    lines += [
        line(" ".join(paragraph.split()), indent=2) for paragraph in (chosen.parser.help or "").split("\n\n")
    ]
    options = [param for param in chosen.parser.params if isinstance(param, click.Option)]
    rows = [
        (
            ", ".join(each.opts + each.secondary_opts)
            + ("" if each.is_flag else f" {each.type.name.upper()}"),
            each.help or "",
        )
        for each in options
    ]
    lines += [line(("Options", "bold")), *columns(rows), line(("Examples", "bold"))]
    return lines + [line((example, "cyan"), indent=2) for example in chosen.examples or [chosen.name]]


@command("help", Section.GENERAL, "help", "help consult", in_dialogs=True)
@take.words_argument(ArgumentType("COMMAND", lambda shell: COMMANDS))
def show_help(shell: Shell, text: str) -> Result:
    """List the commands, or explain one with examples."""
    listed = [
        each for name, each in COMMANDS.items() if not text or f"{name} ".startswith(f"{text.lower()} ")
    ]
    if not listed:
        listed = [registry.find(text.split())[0]]
    lines = _overview(listed) if len(listed) > 1 else _details(listed[0])
    if len(listed) > 1 and text.lower() in COMMANDS:
        lines = _details(COMMANDS[text.lower()]) + lines
    if not text:
        lines += [line(("At a question", "bold")), *columns(_ANSWERS)]
        lines.append(
            line(("`help COMMAND` gives options and examples. `expertshell` alone opens the shell.", "dim"))
        )
    return Result(lines, lambda: {"commands": {_usage(each): each.summary for each in listed}})


@command("version", Section.GENERAL)
def version(shell: Shell) -> Result:
    """Print the version."""
    from importlib import metadata

    number = metadata.version("expertshell")
    return Result([line(f"expertshell {number}")], lambda: {"version": number})


@command("exit", Section.GENERAL)
@command("quit", Section.GENERAL)
def leave(shell: Shell) -> Result:
    """Leave, as Ctrl-D does."""
    shell.leaving = True
    return Result()
