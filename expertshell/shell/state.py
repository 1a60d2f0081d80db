"""What a shell remembers from one command to the next."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError
from expertshell.files.notation import PLAIN, Notation
from expertshell.files.text import STDIN
from expertshell.rulebase.base import LoadRequest
from expertshell.shell import registry
from expertshell.shell.library import Library
from expertshell.shell.output import Line, Screen, error_lines, line, plain, to_json
from expertshell.syntax.settings import Options
from expertshell.values.base import Answer

if TYPE_CHECKING:
    from expertshell.toolkits.hmm.live import Live


class Shell:
    """The state that commands share. A dialog file's commands run in one without screens."""

    def __init__(self, out: Screen | None = None, err: Screen | None = None) -> None:
        self.out, self.err = out, err
        self.current: Consultation | None = None
        self.asking = False  # the dialog is on: open questions are put to the user
        self.wants_json = False  # the command at hand was given --json
        self.encoding: str | None = None  # its --encoding
        self.sheet: str | None = None  # its --sheet
        self.notation: Notation | None = None  # from its --locale
        self.today: date | None = None  # its --today
        self.json_result = False  # the consultation's result is all that may go to stdout
        self.live: Live | None = None  # a filter that takes each line as an observation
        self.leaving = False
        self.record: Callable[[Consultation], None] | None = None
        self.saved: dict[str, Answer] = {}
        self.save_path: Path | None = None
        self.models = Library()
        self.confirm: Callable[[str], bool] | None = None  # set where someone is there to ask

    def load_request(self, command: str) -> LoadRequest:
        """How to read the loaded rules again, for a command that was given none."""
        if self.current is None or self.current.base.load_request.path == STDIN:
            raise ExpertShellError(f"`{command}` needs RULES", f"name a file, as in `{command} my.rules`")
        return self.current.base.load_request

    def new_load_request(
        self, path: Path | None, options: Options, is_data_read: bool = False
    ) -> LoadRequest:
        """How to load rules under the command's options. Where data are read, --encoding is for those."""
        encoding = None if is_data_read else self.encoding
        return LoadRequest(path, "", options._replace(today=self.today), encoding, self.notation or PLAIN)

    def amended(self, load_request: LoadRequest, options: Options) -> LoadRequest:
        """What the loaded rules came from, with whatever the command's options change."""
        return load_request._replace(
            options=options._replace(today=self.today).over(load_request.options),
            encoding=self.encoding or load_request.encoding,
            notation=self.notation or load_request.notation,
        )

    @property
    def consultation(self) -> Consultation:
        if self.current is None:
            raise ExpertShellError(
                "no rule base is loaded", "start with `consult weather`; `examples` lists others"
            )
        return self.current

    @property
    def has_unsaved_answers(self) -> bool:
        return self.current is not None and self.current.answers not in ({}, self.saved)

    def tell(self, lines: Sequence[Line]) -> None:
        if self.err is not None:
            self.err.show(lines)

    def notify(self, text: str) -> None:
        self.tell([line((text, "yellow"))])

    @contextmanager
    def surviving(self, errors: list[str]) -> Iterator[None]:
        """Report and note an error in one of several files, and go on to the next."""
        try:
            yield
        except ExpertShellError as error:
            self.tell(list(error_lines(error)))
            errors.append(str(error))

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[float], None]]:
        """A bar on a terminal's stderr, which appears only if the work takes a while."""
        started, tasks = time.monotonic(), list[tuple[Any, Any]]()
        with ExitStack() as stack:

            def report(share: float) -> None:
                if not tasks and self.err and self.err.is_terminal and time.monotonic() - started > 0.4:
                    from rich.progress import Progress

                    bar = stack.enter_context(
                        Progress(console=self.err.console, transient=True, redirect_stdout=False)
                    )
                    tasks.append((bar, bar.add_task(label, total=1)))
                for bar, task in tasks:
                    bar.update(task, completed=share)

            yield report

    @property
    def screen(self) -> Screen | None:
        """Where the dialog goes."""
        if self.json_result:
            return self.err if self.confirm else None
        return self.out

    def invoke(self, words: Sequence[str]) -> int:
        """Run the command that the words name, print its result, and return its exit status."""
        if "--help" in words or "-h" in words:
            words = ["help", *(word for word in words[:2] if word.isalpha())]
        command, arguments = registry.find(words)
        result, as_json = command.run(self, arguments)
        if screen := self.screen:
            if not as_json:
                screen.show(result.lines)
            elif (data := result.data()) is not None:
                screen.write(to_json(data) + "\n")
        return result.status


def perform(consultation: Consultation, text: str) -> str:
    """Run the command of a dialog file's `do` step, and return what it would print."""
    command, arguments = registry.find(registry.words_of(text.strip().removeprefix("/")))
    if not command.in_dialogs:
        allowed = ", ".join(name for name, each in registry.COMMANDS.items() if each.in_dialogs)
        raise ExpertShellError(f"a dialog file may not run `{command.name}`", f"it may run {allowed}")
    sandbox = Shell()
    sandbox.current = consultation
    result, as_json = command.run(sandbox, arguments)
    return to_json(result.data()) if as_json else plain(result.lines)
