"""Tab completion for the shell's prompt. It needs no terminal."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from expertshell.errors import ExpertShellError
from expertshell.shell import registry
from expertshell.shell.registry import ArgumentType, Command
from expertshell.shell.state import Shell
from expertshell.syntax.lexer import RESERVED
from expertshell.toolkits.probability.commands import QUERY
from expertshell.values.states import Observations
from expertshell.values.sureness import HEDGES

MAX_COMPLETIONS = 200

_OPERATOR = re.compile(r"[(|,<>=+*/^]| - |\b(?:and|or|(?<!is )not|unless) ")


def completions(shell: Shell, typed: str) -> list[tuple[str, int]]:
    """Each completion, with how many of the typed characters it replaces."""
    text = typed.lstrip()
    if QUERY.match(typed):
        text = f"prob {text}"
    bare = text.removeprefix("/")
    found: list[tuple[str, int]] = []
    question = shell.current.question if shell.current and shell.asking and bare == text else None
    if shell.live:
        found += _starting(text, shell.live.symbols)
    elif question and isinstance(question.type, Observations):
        symbols = question.type.tracker.layout.vocabulary
        part = re.split("[,;]" if " " in "".join(symbols) else r"[\s,;]", text)[-1].lstrip()
        if part == text or text.partition(" ")[0].lower() not in {*registry.first_words(), "if"}:
            offers = [*symbols, "unknown"] if part == text else symbols
            found += _starting(part, offers)
    elif question and question.type.menu:
        part = text.rpartition(",")[2].lstrip()
        hedge = next((f"{word} " for word in HEDGES if part.lower().startswith(f"{word} ")), "")
        found += _starting(part[len(hedge) :], [*question.type.menu.values(), "unknown"])
    if text or not found:
        found += _starting(bare, registry.COMMANDS if " " in bare else registry.first_words())
    try:
        command, arguments = registry.find(registry.words_of(bare))
    except ExpertShellError:
        if shell.current and " " in text and not found:
            found += _in_a_rule(shell, text)
    else:
        if arguments or bare.endswith(" "):
            found += _arguments(shell, command, bare)
    return list(dict.fromkeys(found))[:MAX_COMPLETIONS]


def _starting(prefix: str, candidates: Iterable[str]) -> list[tuple[str, int]]:
    key = prefix.casefold()
    return [(candidate, len(prefix)) for candidate in candidates if candidate.casefold().startswith(key)]


def _in_a_rule(shell: Shell, text: str) -> list[tuple[str, int]]:
    """Complete the text after a rule's last keyword to a name, or to `name is value`."""
    words = text.split(" ")
    keywords = [
        place for place, word in enumerate(words[:-1]) if word.lower() in RESERVED and word.lower() != "is"
    ]
    last_keyword = keywords[-1] if keywords else 0
    prefix = " ".join(words[last_keyword + 1 :]).lstrip("(")
    base = shell.consultation.base
    return _starting(
        prefix, (base.label(fact) for variable in base.variables.values() for fact in variable.facts)
    )


def _arguments(shell: Shell, command: Command, text: str) -> Iterator[tuple[str, int]]:
    """Complete the last word of a command to an option, or to a value of the parameter that is due."""
    spans = [match.span() for match in registry.WORD.finditer(text)][command.name.count(" ") + 1 :]
    if not spans or spans[-1][1] < len(text):
        spans.append((len(text), len(text)))
    last = text[spans[-1][0] :]
    options = {
        name: param
        for param in command.parser.params
        for name in param.opts
        if isinstance(param, click.Option)
    }
    if last.startswith("-"):
        yield from _starting(last, options)
        return
    positional = [param for param in command.parser.params if isinstance(param, click.Argument)]
    param: click.Parameter | None = None
    starts = []
    for start, end in spans[:-1]:
        if param is None and not text[start:end].startswith("-"):
            starts.append(start)
        option = options.get(text[start:end])
        param = option if option and not option.is_flag else None
    if param is None and positional and (len(starts) < len(positional) or positional[-1].nargs < 0):
        param = positional[min(len(starts), len(positional) - 1)]
    if param is None or not isinstance(param.type, ArgumentType):
        return
    if param.type.within and "(" in text:
        yield from _starting(_OPERATOR.split(text)[-1].lstrip(), param.type.within(shell))
        return
    candidates = list(param.type.complete(shell))
    if param.nargs < 0 and not param.type.suffixes:
        # Names have spaces, so any run of the last words may be the start of one.
        runs = (
            _starting(text[start:], candidates) for start in [*starts[len(positional) - 1 :], spans[-1][0]]
        )
        yield from next(filter(None, runs), [])
        return
    prefix = last.strip('"')
    for candidate, _ in _starting(prefix, [*candidates, *_files(prefix, param.type.suffixes)]):
        closing = "" if candidate.endswith(os.sep) else '"'
        yield f'"{candidate}{closing}' if " " in candidate else candidate, len(last)


def _files(prefix: str, suffixes: tuple[str, ...]) -> list[str]:
    """The folders, and the files with one of these suffixes, whose path starts with `prefix`."""
    folder, start = os.path.split(prefix)
    try:
        entries = sorted(Path(folder).expanduser().iterdir()) if suffixes else []
        found = []
        for entry in entries:
            if entry.name.startswith(".") and not start:
                continue
            path = prefix.removesuffix(start) + entry.name
            if entry.is_dir():
                found.append(path + os.sep)
            elif entry.name.endswith(suffixes):
                found.append(path)
        return found
    except (OSError, RuntimeError):
        return []
