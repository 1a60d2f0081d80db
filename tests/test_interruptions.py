"""A dialog that is cut short loses no answer, and leaves nothing that others can read."""

import io
import os
import select
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pytest

from expertshell.shell import unsaved
from expertshell.shell.output import Screen
from expertshell.shell.repl import Repl
from expertshell.shell.state import Shell
from tests.helpers import shell

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and file locks")


class Typist:
    """Types lines, raises the exceptions and calls the functions among them, and then presses Ctrl-D."""

    def __init__(self, lines):
        self.lines = list(lines)

    def read(self, prompt):
        while self.lines and callable(self.lines[0]):
            self.lines.pop(0)()
        if not self.lines:
            raise EOFError
        if isinstance(text := self.lines.pop(0), BaseException):
            raise text
        return text

    def remember(self, text):
        pass


CLOSE = SystemExit(129)


def typing(*lines, command=None):
    """Returns the shell and all that it showed."""
    screen = io.StringIO()
    session = Shell(Screen(screen), Screen(screen))
    if command:
        session.invoke(command.split())
    repl = Repl(session, is_script=not command, keyboard=Typist(lines))
    repl._journal = journal = unsaved.Journal(session.notify)
    try:
        repl.run()
    except SystemExit:
        if journal._file:
            journal._file.close()  # as the end of the process would
    return session, screen.getvalue()


def answers(session):
    return {key: answer.text for key, answer in session.consultation.answers.items()}


def kept():
    return sorted(unsaved.folder().glob("*"))


@contextmanager
def in_a_terminal(*arguments):
    """A real process. No SIGHUP reaches it when the terminal closes, as when the signal comes late."""
    master, slave = os.openpty()
    command = [sys.executable, "-m", "expertshell", *arguments]
    process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True)
    os.close(slave)
    try:
        with os.fdopen(master, "r+b", buffering=0) as terminal:
            yield process, terminal
    finally:
        process.kill()
        process.wait()


def wait_for(terminal, text):
    shown, deadline = b"", time.monotonic() + 30
    while text not in shown:
        assert time.monotonic() < deadline, shown
        if select.select([terminal], [], [], 0.1)[0]:
            shown += terminal.read(65536)


@pytest.mark.parametrize("ending", ["closed", "SIGHUP", "SIGTERM", "SIGKILL"])
def test_the_answers_outlive_a_real_process(ending):
    with in_a_terminal("consult", "weather") as (process, terminal):
        wait_for(terminal, b"today>")
        terminal.write(b"rain\r")
        wait_for(terminal, b"humidity>")
        if ending == "closed":
            terminal.close()
        else:
            process.send_signal(getattr(signal, ending))
        assert process.wait(30) != 0
    (path,) = kept()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    session, shown = typing("y")
    assert "Found 1 unsaved answer to weather" in shown
    assert answers(session) == {"today": "rain"}
    assert session.consultation.question.name == "humidity"
    assert kept() == []


def test_typed_rules_and_options_survive_in_another_folder(monkeypatch):
    Path("my.rules").write_text('ask born "When?" date\nask b "B?"\nif born < today() and b then c')
    start = (
        "consult my.rules --calculus certainty --questions all --enough 0.9 --today 2020-02-03 --locale de"
    )
    before, _ = typing(start, "if b then d", "1.2.2000", CLOSE)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    typing("y", CLOSE)
    after, _ = typing("y")
    load_request = after.consultation.base.load_request
    assert load_request._replace(path=None) == before.consultation.base.load_request._replace(path=None)
    assert (load_request.typed, load_request.options.today) == ("if b then d\n", date(2020, 2, 3))
    assert (answers(after), after.consultation.asked) == ({"born": "2000-02-01"}, ("born",))


def test_an_answer_that_was_taken_back_leaves_no_trace():
    typing("consult weather", "rain", "low", "undo", "set today=dry", CLOSE)
    (path,) = kept()
    assert "humidity" not in path.read_text()
    assert answers(typing("y")[0]) == {"today": "dry"}


@pytest.mark.parametrize("ending", [["quit", "n"], [], ["save", CLOSE], ["restart", CLOSE]])
def test_nothing_is_left_after_leaving_or_saving(ending):
    seen = []
    typing("consult weather", "rain", lambda: seen.extend(kept()), *ending)
    assert (len(seen), kept()) == (1, [])


def test_only_a_plain_no_deletes_the_answers():
    typing("consult weather", "rain", CLOSE)
    assert "Kept for the next start" in typing("", KeyboardInterrupt())[1]
    assert "start `expertshell` by itself" in typing(command="consult car")[1]
    assert len(kept()) == 1
    typing("n", command="consult weather")
    assert kept() == []


def test_two_shells_keep_their_own_answers():
    shown = []
    typing("consult weather", "rain", lambda: shown.append(typing("consult weather", "dry", CLOSE)[1]), CLOSE)
    assert "Found" not in shown[0]
    assert {answers(typing("y")[0])["today"] for _ in range(2)} == {"rain", "dry"}


def test_a_piped_run_neither_keeps_nor_takes_answers():
    shell("consult weather", "rain\n")
    assert not unsaved.folder().exists()
    typing("consult weather", "rain", CLOSE)
    assert "Found" not in shell("consult weather", "dry\n").err
    assert len(kept()) == 1


def test_an_unwritable_home_costs_only_the_copy():
    Path("home").write_text("a file, where a folder should be")
    session, shown = typing("consult weather", "rain", "low")
    assert shown.count("Cannot keep a copy") == 1
    assert answers(session) == {"today": "rain", "humidity": "low"}


def test_the_answers_wait_for_rules_that_do_not_load():
    Path("my.rules").write_text("if a and b and c then d")
    typing("consult my.rules", "yes", "yes", CLOSE)
    Path("my.rules").unlink()
    assert "offered again" in typing("y")[1]
    Path("my.rules").write_text("if a and c then d")
    session, shown = typing("y")
    assert answers(session) == {"a": "yes"}
    assert "b = yes" in shown


def test_a_file_that_is_cut_short_or_damaged():
    typing("consult weather", "rain", "low", CLOSE)
    (path,) = kept()
    path.write_bytes(path.read_bytes()[:-5])
    path.with_name("other.jsonl").write_text("[]\n1\n")
    assert "are damaged" in typing(command="consult car")[1]
    assert answers(typing("y")[0]) == {"today": "rain"}


@pytest.mark.parametrize("after", ["", "  - do: undo\n", "  - do: set sky=clear\n"])
def test_resuming_after_done_asks_what_is_left(after):
    steps = f"  - {{ask: today, answer: rain}}\n  - do: done\n{after}"
    Path("saved.dialog.yaml").write_text(f"rulebase: weather\ndialog:\n{steps}")
    assert shell("consult --resume saved.dialog.yaml --json", "low\n").json["asked"] == ["today", "humidity"]
