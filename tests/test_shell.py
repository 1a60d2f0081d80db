"""The command line and the REPL."""

import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from expertshell.files import examples
from expertshell.shell import registry
from expertshell.shell.completion import completions
from expertshell.shell.output import Screen
from expertshell.shell.repl import Repl
from expertshell.shell.state import Shell
from expertshell.shell.terminal import Terminal
from expertshell.shell.views.dialog import status
from tests.helpers import shell

CTRL_C, CTRL_D = "\x03", "\x04"


def at_the_terminal(keys):
    """Type into the real prompt. Returns the shell, and all that it showed."""
    screen = io.StringIO()
    session = Shell(Screen(screen), Screen(screen))
    with create_pipe_input() as pipe:
        pipe.send_text(keys.replace("\n", "\r") + CTRL_D * 2)
        Repl(session, is_script=True, keyboard=Terminal(session, screen, pipe, DummyOutput())).run()
    return session, screen.getvalue()


def answers(session):
    return {key: answer.text for key, answer in session.consultation.answers.items()}


def test_a_bad_answer_is_explained_and_asked_again():
    run = shell("consult weather --json", "snow\nRA\n1\nunknown\nprobably clear\n")
    assert run.json["beliefs"]["tomorrow is dry"] == pytest.approx(0.8)
    assert "line 1 of the input: `snow` is not an answer to `today`" in run.err


@pytest.mark.parametrize(
    ("typed", "dry"), [("80%", 0.48), ("", 0.6), ("done", 0.6), ("why\n0.5", 0.3), ("undo\nhigh 1", 0)]
)
def test_at_how_sure(typed, dry):
    beliefs = shell("consult weather-cf --json", f"rain\nlow\n{typed}\n").json["beliefs"]
    assert beliefs == pytest.approx({"tomorrow is rain": 0.5, "tomorrow is dry": dry})


def test_input_that_ends_gives_the_result_so_far():
    run = shell("consult weather", "rain\n")
    assert (run.status, run.err) == (0, "3 questions left unanswered: humidity, temperature and sky.\n")
    assert "0.69" in run.out.partition("Result so far")[2]


def test_piped_answers_that_slipped_by_one_do_not_pass_for_a_result():
    assert shell("consult flu", "yes\nyse\nno\n").status == 2


def test_a_script_stops_at_its_first_error():
    run = shell("", "# a comment\nload weather\n\nset today=rain\nbelifs\nfacts")
    assert run.status == 2
    assert "line 5 of the input: there is no command `belifs`\n  help: did you mean `beliefs`?" in run.err
    assert "today  rain" not in run.out


def test_a_choice_wins_over_a_command_and_a_command_over_a_prefix():
    Path("x.rules").write_text('ask q "?" one of help, factsheet\nif q is help then x')
    run = shell("consult x.rules", "facts\n/help\nhelp\n")
    assert "Nothing is answered yet." in run.out
    assert "Explaining" in run.out
    assert "x: definitely" in run.out


def test_rules_come_from_stdin():
    assert shell("run - --set a=yes --json", "if a then b").json["beliefs"] == {"b": 1}


def test_a_long_rule_base_shows_its_leaders():
    Path("x.rules").write_text(
        "\n".join(f"if a then g is v{n} {{cf {n / 1000}}}" for n in range(500)) + "\nif b then g is w"
    )
    shown = shell("consult x.rules", "yes\nno").out
    assert len(shown.splitlines()) < 45
    assert "g is v499" in shown


@pytest.mark.parametrize("name", list(registry.COMMANDS))
def test_every_command_has_help_with_examples(name):
    assert shell(f"{name} --help") == shell(f"help {name}")
    assert "Examples" in shell(f"help {name}").out
    assert name in shell("--help").out


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("consult wether", "did you mean `weather`"),
        ("run weather --set today=snow", "answer rain, dry or unknown"),
        ("run weather --set tody=rain", "did you mean `today`?"),
        ("consult weather --enough nan", "above 0 and up to 1"),
        ("consult weather --calculas bayes", "--calculus"),
        ("why", "no rule base is loaded"),
    ],
)
def test_bad_usage(command, words):
    run = shell(command)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


def test_ctrl_c_cancels_a_line_and_keeps_the_answers():
    session, _ = at_the_terminal(f"consult weather-cf\nrain\nhig{CTRL_C}high\n{CTRL_C}low\n\n")
    assert answers(session) == {"today": "rain", "humidity": "low"}


def test_ctrl_c_cancels_a_command_and_keeps_the_answers(monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("expertshell.consultation.explain.flipping.flip", interrupted)
    session, shown = at_the_terminal("consult weather\nrain\nflip\nlow\n")
    assert "Cancelled" in shown
    assert answers(session) == {"today": "rain", "humidity": "low"}


def test_leaving_with_unsaved_answers_offers_to_save():
    at_the_terminal(f"consult weather\nrain\n{CTRL_D}n\n")
    assert not Path("weather.dialog.yaml").exists()
    at_the_terminal(f"consult weather\nrain\n{CTRL_D}maybe\ny\n")
    assert "answer: rain" in Path("weather.dialog.yaml").read_text()


def test_the_history_is_private_and_holds_no_answers():
    at_the_terminal(
        "run weather --set sky=clear\nconsult weather\nrain\nlwo\nset sky clear\nwhatif today=dry\nwhy\n"
    )
    (history,) = Path("home").rglob("history")
    assert [line for line in history.read_text().splitlines() if line.startswith("+")] == [
        "+consult weather",
        "+why",
    ]
    assert stat.S_IMODE(history.stat().st_mode) == 0o600


def test_a_home_that_cannot_be_written_costs_only_the_history():
    Path("home").write_text("a file, so that nothing can be made below it")
    assert answers(at_the_terminal("consult weather\nrain\n")[0]) == {"today": "rain"}


def test_a_rule_typed_at_the_prompt_is_tried_and_saved():
    run = shell("", "load weather\nset sky=clear\nif sky is clear {LS 3} then tomorrow is dry\nsave s.yaml")
    assert "odds 1 × LS 3 = 3 → 0.7500" in run.out
    assert shell("replay s.yaml --json").json["cases"][0]["beliefs"]["tomorrow is dry"] == pytest.approx(0.75)


def test_failed_loads_leave_rules_and_answers_as_they_were():
    Path("bad.rules").write_text("if then")
    session, shown = at_the_terminal(
        "consult weather\nrain\nload bad.rules\nconsult nowhere\nif then x\nlow\n"
    )
    assert shown.count("error:") == 3
    assert answers(session) == {"today": "rain", "humidity": "low"}


@pytest.mark.parametrize(("change", "rain"), [("'LS 2.5', 'LS 4'", 0.8), ("'LS 2.5', 'LS ?'", 5 / 7)])
def test_edit_opens_a_copy_of_an_example_then_reloads_and_keeps_the_answers(monkeypatch, change, rain):
    Path("editor.py").write_text(
        f"import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n"
        f"file.write_text(file.read_text().replace({change}))"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"{sys.executable} editor.py")
    session, _ = at_the_terminal("consult weather\nrain\nedit\n")
    assert session.consultation.agenda.running.beliefs["tomorrow is rain"] == pytest.approx(rain)
    assert "LS 2.5" in examples.locate("weather", ".rules", examples.FOLDER).read_text()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("", ["low", "high", "unknown"]),
        ("probably L", ["low"]),
        ("wha", ["whatif"]),
        ("/h", ["how", "hmm", "help"]),
        ("consult wea", ["weather", "weather-cf"]),
        ("load my", ['"my own.rules"']),
        ("consult weather --cal", ["--calculus"]),
        ("consult weather --calculus c", ["certainty"]),
        ("how tomorrow is r", ["tomorrow is rain"]),
        ("set sky=", ["sky=overcast", "sky=clear"]),
        ("forget ", ["today"]),
        ("if today is rain and sky is c", ["sky is clear"]),
    ],
)
def test_completion(typed, expected):
    Path("my own.rules").touch()
    Path("my notes.txt").touch()
    session, _ = at_the_terminal("consult weather\nrain\n")
    assert [text for text, _ in completions(session, typed)] == expected


def test_the_toolbar_names_the_rule_base_the_calculus_and_the_leader():
    session, _ = at_the_terminal("consult weather\nrain\n")
    assert status(session.current).startswith(" weather │ bayes │ tomorrow is rain 0.71 │")


def test_an_ascii_locale_and_a_closed_pipe_are_no_trouble():
    command = [sys.executable, "-m", "expertshell", "consult", "pogoda"]
    done = subprocess.run(
        command, input=b"pada", capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, b"x LS 2.5 = 2.5 -> 0.7143" in done.stdout) == (0, True)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(command, input=b"pada", stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_completion_goes_on_inside_a_folder_with_a_space():
    Path("my rules").mkdir()
    Path("my rules/a.rules").write_text("if a then b")
    assert completions(Shell(), "load my") == [('"my rules/', 2)]
    assert completions(Shell(), 'load "my rules/') == [('"my rules/a.rules"', 10)]
    assert shell('load "my rules/a.rules').status == 0


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("learn a.csv --target y -o", "a.xlsx", "cases"),
        ("replay weather --junit", "b.csv", "cases"),
        ("consult weather --record", "b.csv", "cases"),
        ("report", "b.csv", "cases"),
        ("save", "b.rules", "if a then b"),
        ("save", "b.yaml", "states: [a, b]"),
        ("save", "b.dialog.yaml", "rulebase: weather\ncases:\n  - answers: {today: dry"),
    ],
)
def test_a_slip_in_an_outputs_name_does_not_cost_that_file(command, name, text):
    Path("a.csv").write_text("x,y\n" + "yes,yes\nno,no\n" * 5)
    Path(name).write_text(text)
    run = shell("", f"load weather\n{command} {name}\n")
    assert (run.status, Path(name).read_text()) == (2, text)
    assert f"{name} is no " in run.err


@pytest.mark.parametrize(("reply", "kept"), [("n", True), ("y", False)])
def test_recording_over_saved_answers_asks_first(reply, kept):
    shell("consult weather --record a.dialog.yaml", "dry\n")
    at_the_terminal(f"consult weather --record a.dialog.yaml\n{reply}\n")
    assert ("answer: dry" in Path("a.dialog.yaml").read_text()) is kept


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("consult a.dialog.yaml", "`consult --resume` and `replay` take those"),
        ("load a.dialog.yaml", "`consult --resume` and `replay` take those"),
        ("replay a.rules", "a.rules is a rule file"),
        ("batch a.csv a.rules -o b.csv", "a.csv is a table, not a rule file"),
        ("batch a.rules", "`batch` needs TABLE"),
        ("a.rules", "try `consult a.rules`"),
        ("weather", "try `consult weather`"),
        ("ls", "did you mean `examples`?"),
        ("run weather today=rain", '--set "NAME=ANSWER"'),
        ("run weather --calculs bayes", "no such option `--calculs`\n  help: did you mean `--calculus`?"),
        ("run weather --set", "option `--set` requires"),
    ],
)
def test_a_mixed_up_command_line_is_put_right(command, words):
    for name in ("a.dialog.yaml", "a.rules", "a.csv"):
        Path(name).write_text("x")
    run = shell(command)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


@pytest.mark.parametrize(
    "command", ["batch weather a.csv -o b.csv", "replay weather --junit b.xml", "report b.md"]
)
def test_a_written_file_is_named_on_stderr(command):
    Path("a.csv").write_text("today\nrain\n")
    run = shell("", f"load weather\n{command}\n")
    assert "Wrote" not in run.out
    assert run.err.splitlines()[-1].startswith("Wrote ")
    assert run.err.endswith(f"{command.split()[-1]}.\n")


def test_check_takes_a_folder_and_reads_an_included_file_as_part_of_its_whole():
    Path("main.rules").write_text('include "part"\nask a "?"\nif a and b then c')
    Path("part.rules").write_text('ask b "?"\nif a then d')
    Path("wrong.rules").write_text("if a then b {cf 7}")
    assert shell("check part.rules").status == 1
    found = json.loads(shell("check . --json").out)["diagnostics"]
    assert [(each["file"], each["code"]) for each in found] == [("wrong.rules", "weight")]


def test_graph_shows_the_loaded_rules_with_those_typed():
    assert "if tomorrow is rain" in shell("", "load weather-cf\nif tomorrow is rain then stay in\ngraph").out


def test_help_shows_the_options_that_a_command_needs():
    assert shell("help batch").out.startswith("batch RULES TABLE -o FILE\n")
