"""The read-eval-print loop: asks a question, and takes each line as an answer, a command or a rule."""

import re
import sys
from typing import Protocol

from expertshell.consultation import outcome
from expertshell.consultation.agenda import Agenda
from expertshell.errors import ExpertShellError, counted, listing
from expertshell.rulebase.answers import parse_answer
from expertshell.rulebase.base import Variable
from expertshell.shell import registry
from expertshell.shell.commands.consulting import add_typed
from expertshell.shell.commands.saving import offer_to_save
from expertshell.shell.output import Line, error_lines, line, to_json
from expertshell.shell.recovery import offer_to_recover
from expertshell.shell.registry import Section
from expertshell.shell.state import Shell
from expertshell.shell.unsaved import Journal
from expertshell.shell.views import dialog
from expertshell.syntax import lexer
from expertshell.syntax.tree import Calculus
from expertshell.toolkits.probability.commands import QUERY
from expertshell.values.base import Answer
from expertshell.values.choices import Menu, Pick
from expertshell.values.sureness import parse_sureness
from expertshell.values.texts import Text
from expertshell.values.words import key_of

_STATEMENT = re.compile(
    rf"(?:\w+[.:)]\s*)?if\s|(?:{'|'.join([*lexer.OPENERS, *lexer.WEAK_OPENERS])})[\s:]", re.IGNORECASE
)
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}
_REPLIES = _YES_OR_NO | {"1": True, "2": False, "": False}
MAX_LINE_BYTES = 2**20


class Keyboard(Protocol):
    def read(self, prompt: str) -> str:
        """The next line. Raises EOFError when there is none."""

    def remember(self, text: str) -> None:
        """Add a line to the history for later sessions. It must not hold an answer."""


class _Pipe:
    """A `Keyboard` that reads piped stdin, and counts the lines for error messages."""

    def __init__(self) -> None:
        self.number = 0

    def read(self, prompt: str) -> str:
        data = sys.stdin.buffer.readline(MAX_LINE_BYTES) if sys.stdin else b""
        if not data:
            raise EOFError
        self.number += 1
        if len(data) == MAX_LINE_BYTES:
            raise ExpertShellError(
                f"line {self.number} of the input is longer than {MAX_LINE_BYTES >> 20} MB"
            )
        return data.decode(sys.stdin.encoding, "backslashreplace").removeprefix("\ufeff")

    def remember(self, text: str) -> None:
        pass


def _answer_of(question: Variable, picks: list[Pick]) -> Answer:
    assert isinstance(question.type, Menu)
    return question.type.answer(picks)


class Repl:
    """Runs the dialog and the commands typed during it.

    `is_script` is true if the shell was started without a command. Piped input then stops at its first error.
    Otherwise a bad piped answer makes the question come again.
    """

    def __init__(self, shell: Shell, is_script: bool, keyboard: Keyboard | None = None) -> None:
        self.shell = shell
        self.is_script = is_script
        screen = shell.err if shell.json_result else shell.out
        self._journal: Journal | None = None  # piped answers can be piped again, so they have none
        if keyboard is None and sys.stdin and sys.stdin.isatty() and screen:
            from expertshell.shell.terminal import Terminal

            keyboard = Terminal(shell, screen.stream if screen.is_terminal else sys.stderr)
            self._journal = Journal(shell.notify)
        self.keyboard = keyboard or _Pipe()
        if keyboard is not None:
            shell.confirm = self.confirm
        self._unsure: list[Pick] = []  # an answer that awaits its "How sure?"
        self._shown: Agenda | None = None
        self._recorded: Agenda | None = None
        self._status = 0
        self._refused = False

    def run(self) -> int:
        """Read and act on lines until the input ends or the user leaves. Return the exit status."""
        shell = self.shell
        if self.is_script and shell.confirm:
            self._show(dialog.welcome())
        if self._journal and not shell.live:
            offer_to_recover(shell, self._journal, self._ask_without_default)
        repeat = False
        while not shell.leaving:
            text = None
            try:
                self._show_question_or_result(repeat)
                repeat = False
                text = self.keyboard.read(self._prompt()).strip()
                repeat = self._handle_line(text)
            except EOFError:
                break
            except KeyboardInterrupt:
                if not shell.confirm:
                    raise
                self._unsure, repeat = [], bool(self._unsure)
                if shell.current:
                    shell.notify("Cancelled. Your answers are kept; Ctrl-D leaves.")
                else:
                    shell.notify("Cancelled. Ctrl-D leaves.")
            except ExpertShellError as error:
                if isinstance(self.keyboard, _Pipe) and text is not None:
                    error.message = f"line {self.keyboard.number} of the input: {error.message}"
                shell.tell(list(error_lines(error)))
                if not shell.confirm and (self.is_script or text is None or shell.live):
                    return 2
                repeat = not shell.confirm
            if self.is_script and self._status and not shell.confirm:
                return self._status
        return self._finish()

    def confirm(self, question: str) -> bool:
        try:
            while (reply := self.keyboard.read(f"{question} [y/N] ").strip().lower()) not in _REPLIES:
                self.shell.notify("Answer y or n.")
            return _REPLIES[reply]
        except EOFError:
            return False

    def _ask_without_default(self, question: str) -> bool | None:
        """For a choice that a stray Enter must not make. Ctrl-C and Ctrl-D give None."""
        try:
            while (reply := self.keyboard.read(f"{question} [y/n] ").strip().lower()) not in _YES_OR_NO:
                self.shell.notify("Answer y or n, or press Ctrl-C to decide at the next start.")
            return _YES_OR_NO[reply]
        except (EOFError, KeyboardInterrupt):
            return None

    def _show(self, lines: list[Line]) -> None:
        if screen := self.shell.screen:
            screen.show(lines)

    @property
    def _question(self) -> Variable | None:
        return self.shell.current.question if self.shell.current else None

    def _prompt(self) -> str:
        if self.shell.live:
            return f"{self.shell.live.name}> "
        if self._unsure:
            return f"{dialog.HOW_SURE} "
        return f"{self._question.name}> " if self.shell.asking and self._question else "expertshell> "

    def _record(self) -> None:
        """Update the recording, if there is one, and the file of unsaved answers."""
        shell = self.shell
        try:
            if shell.current and shell.record and shell.current.agenda is not self._recorded:
                self._recorded = shell.current.agenda
                shell.record(shell.current)
        finally:
            self._keep_unsaved_answers()

    def _keep_unsaved_answers(self) -> None:
        if self._journal is None:
            return
        if self.shell.has_unsaved_answers:
            self._journal.keep(self.shell.consultation)
        else:
            self._journal.discard()

    def _show_question_or_result(self, repeat: bool) -> None:
        """Show what is due if the agenda has changed. `repeat` shows the question again."""
        shell = self.shell
        self._record()
        if shell.current is None or not shell.asking:
            return
        is_new, self._shown = shell.current.agenda is not self._shown, shell.current.agenda
        if is_new:
            self._unsure = []
        if self._question and (is_new or (repeat and not self._unsure)):
            self._show(dialog.question(self._question, shell.current.agenda.running))
        elif is_new:
            lines = dialog.result(shell.current.agenda.final)
            if shell.confirm:
                lines += dialog.next_steps()
            self._show(lines)
            if self.is_script:
                self._print_json([])

    def _handle_line(self, text: str) -> bool:
        """Act on a line, and say whether its output has pushed the question out of sight."""
        if self.shell.live and self._observe(text):
            return not self.shell.live
        question = self._question
        if question and not self._unsure and not text.startswith("/") and self._is_answer(question, text):
            self._answer(question, text)
        elif text.startswith("#") or not (text or self._unsure):
            pass
        elif text.startswith("/") or text.partition(" ")[0].lower() in registry.first_words():
            self._command(text)
            return True
        elif QUERY.match(text):
            self._command(f"prob {text}")
            return True
        elif text == "?" and not self._unsure:
            self._command("help")
        elif _STATEMENT.match(text):
            self.keyboard.remember(text)
            self._show(add_typed(self.shell, text))
        elif question and self._unsure:
            # Here a percentage can only mean how sure.
            sureness = parse_sureness(f"{text[:-1].strip()}e-2" if text.endswith("%") else text or "1")
            self._commit(_answer_of(question, [pick._replace(sureness=sureness) for pick in self._unsure]))
        elif question and self.shell.asking:
            self._answer(question, text)
        else:
            registry.find(registry.words_of(text))
        return False

    def _observe(self, text: str) -> bool:
        """Offer a line to the live filter, and return whether it was used. Other commands end the filter."""
        live, word = self.shell.live, text.removeprefix("/").partition(" ")[0].lower()
        assert live
        if text in live.symbols or not (text.startswith("/") or word in registry.first_words()):
            self._show(live.observe(text) if text and not text.startswith("#") else [])
        elif word == "undo":
            self._show(live.undo())
        elif word == "help":
            self._show(live.greeting())
        else:
            self.shell.live = None
            return word == "done"
        return True

    def _is_answer(self, question: Variable, text: str) -> bool:
        """Whether a line is an answer to the question, even if it could also be read as a command."""
        if isinstance(question.type, Text):
            return self.shell.asking and bool(text) and not self._is_command_at_text(text)
        try:
            parse_answer(question, text, in_full=True)
        except ExpertShellError:
            return False
        return True

    def _is_command_at_text(self, text: str) -> bool:
        """At a text question, `why`, `set a=b` and `save a.yaml` are commands; `save money` is not."""
        word, _, rest = text.partition(" ")
        if word not in [*registry.first_words(), "?"]:
            return False
        names = self.shell.consultation.base.variables
        return not rest or "=" in rest or key_of(rest) in names or rest.endswith((".yaml", ".md", ".rules"))

    def _command(self, text: str) -> None:
        words = registry.words_of(text.removeprefix("/"))
        if self._unsure and self._question and registry.find(words)[0].section is Section.STEERING:
            if words == ["undo"]:
                self._unsure = []
                return
            self._commit(_answer_of(self._question, self._unsure))
        status = 2
        try:
            command = None if "--help" in words else registry.find(words)[0]
            if command and command.verbatim:
                words = registry.WORD.findall(text.removeprefix("/"))
            if not command or command.verbatim or not (command.private or "=" in text or "--set" in text):
                self.keyboard.remember(text)
            status = self.shell.invoke(words)
        except ExpertShellError as error:
            if self._question and isinstance(self._question.type, Text) and not text.startswith("/"):
                error.help = f"{error.help}\nto give this as the answer, put it in quotes".lstrip()
            raise
        finally:
            self._status = max(self._status, status)
            self._keep_unsaved_answers()

    def _answer(self, question: Variable, text: str) -> None:
        """Parse an answer and commit it, or hold it back until "How sure?" is answered."""
        try:
            answer = parse_answer(question, text, self.shell.consultation.base.load_request.notation)
        except ExpertShellError as error:
            self._refused = True
            if "did you mean" not in error.help and (hint := registry.suggest(text.partition(" ")[0], 0.7)):
                error.help += f"\nor, for a command, {hint}"
            raise
        self.shell.asking, self._shown = True, self.shell.consultation.agenda
        if not self.shell.confirm:
            self._show([line(f"> {text}")])
        is_graded = question.question and question.question.uncertain
        if (
            is_graded
            and isinstance(question.type, Menu)
            and self.shell.consultation.base.calculus is Calculus.CERTAINTY
        ):
            picks = question.type.picks(text, shortcuts=True)
            if picks and all(pick.sureness is None for pick in picks):
                self._unsure = picks
                return
        self._commit(answer)

    def _commit(self, answer: Answer) -> None:
        """Give the answer to the consultation, and show which rules fired."""
        consultation = self.shell.consultation
        if self._unsure and not self.shell.confirm:
            self._show([line(dialog.HOW_SURE), line(f"> {answer.text}")])
        before, self._unsure = consultation.agenda, []
        try:
            consultation.answer(answer)
        except ExpertShellError:
            self._refused, self._shown = True, consultation.agenda
            raise
        # Before anything is shown, which fails once the terminal is closed.
        self._keep_unsaved_answers()
        self._show(dialog.progress(before, consultation.agenda))

    def _finish(self) -> int:
        """Show what is unanswered, offer to save, and return the exit status."""
        shell = self.shell
        if self._unsure and self._question:
            shell.notify("The input ended before saying how sure, so the last answer counts as certain.")
            self._commit(_answer_of(self._question, self._unsure))
            if not self._question:
                self._show_question_or_result(False)
        self._record()
        unanswered = []
        if shell.current and shell.asking and self._question:
            unanswered = [shell.current.base.variables[key].name for key in shell.current.agenda.pending]
            self._show(dialog.result(shell.current.agenda.final, "Result so far"))
            shell.notify(f"{counted(len(unanswered), 'question')} left unanswered: {listing(unanswered)}.")
        self._print_json(unanswered)
        offer_to_save(shell)
        if self._journal:
            self._journal.discard()
        if shell.confirm:
            return 0
        # After a refused line, answers that run out have probably gone to the wrong questions.
        return 2 if unanswered and self._refused else self._status

    def _print_json(self, unanswered: list[str]) -> None:
        shell = self.shell
        if shell.json_result and shell.current and shell.out:
            data = outcome.result_data(shell.current.agenda.final)
            shell.out.write(to_json(data | {"asked": shell.current.asked, "unanswered": unanswered}) + "\n")
            shell.json_result = False
