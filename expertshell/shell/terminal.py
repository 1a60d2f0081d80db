"""The prompt in a terminal: completion, highlighting, history and the toolbar."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input import Input
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.output import Output, create_output
from prompt_toolkit.styles import Style
from pygments.lexer import inherit
from pygments.token import Name

from expertshell.files.display import visible
from expertshell.shell import registry
from expertshell.shell.completion import completions
from expertshell.shell.highlighting import RulesLexer
from expertshell.shell.state import Shell
from expertshell.shell.views.dialog import status

_HUNG_UP = 129  # the exit status after SIGHUP
_STYLE = {
    "prompt": "bold ansigreen",
    "pygments.keyword": "bold ansiblue",
    "pygments.name.builtin": "bold ansicyan",
    "pygments.name.attribute": "ansimagenta",
    "pygments.literal.string": "ansiyellow",
    "pygments.literal.number": "ansimagenta",
    "pygments.comment": "ansibrightblack",
}


class _History(FileHistory):
    """The prompt's history. This session recalls every line, but only `keep` writes one to the file."""

    def __init__(self) -> None:
        self.path = Path(click.get_app_dir("expertshell"), "history")
        super().__init__(self.path)

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return ()

    def store_string(self, string: str) -> None:
        pass

    def keep(self, text: str) -> None:
        # A home that cannot be written to costs the history and nothing else.
        with suppress(OSError, UnicodeError):
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            os.close(os.open(self.path, os.O_CREAT | os.O_APPEND, 0o600))
            self.path.chmod(0o600)
            super().store_string(text)


class _Completer(Completer):
    def __init__(self, shell: Shell) -> None:
        self.shell = shell

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        found = completions(self.shell, document.text_before_cursor)
        return [Completion(text, -replaced, visible(text)) for text, replaced in found]


class Terminal:
    """A `Keyboard` that reads from a terminal, through prompt_toolkit."""

    def __init__(
        self, shell: Shell, stream: TextIO, keys: Input | None = None, output: Output | None = None
    ) -> None:
        class PromptLexer(RulesLexer):
            tokens = {"root": [(rf"^\s*/?(?:{'|'.join(registry.first_words())})\b", Name.Builtin), inherit]}  # noqa: RUF012

        self.shell = shell
        self._had_terminal = os.isatty(0)
        self.history = _History()
        self.session: PromptSession[str] = PromptSession(
            history=self.history,
            completer=_Completer(shell),
            complete_while_typing=False,
            reserve_space_for_menu=6,
            lexer=PygmentsLexer(PromptLexer),
            style=Style.from_dict(_STYLE),
            include_default_pygments_style=False,
            input=keys,
            output=output or create_output(stream),
        )

    def read(self, prompt: str) -> str:
        """Raises EOFError for Ctrl-D, and exits if the terminal has been closed."""
        try:
            return self.session.prompt(visible(prompt), bottom_toolbar=visible(status(self.shell.current)))
        except (EOFError, OSError):
            # The input may end before SIGHUP arrives. That must not pass for declining to save.
            if self.session.input.closed or (self._had_terminal and not os.isatty(0)):
                raise SystemExit(_HUNG_UP) from None
            raise

    def remember(self, text: str) -> None:
        self.history.keep(text)
