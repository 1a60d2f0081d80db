"""The three examples of docs/architecture.md, each added to a copy of the package as that page says."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import faults
from tests.test_manual import BLOCK, ROOT

# For each registry: its file, the import that it needs, and the text before which the new entry goes.
ENTRIES = [
    ("values/__init__.py", "values.clock import ClockTime", "YesNo, OneOf, AnyOf", "ClockTime, "),
    (
        "inference/sources/__init__.py",
        "inference.sources.checklists import Checklists",
        "LetFormulas()",
        "Checklists(), ",
    ),
    ("shell/commands/__init__.py", "", '"shell.commands.general"', '"shell.commands.odds", '),
]


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "expertshell", folder / "expertshell")
    for _, name, body in BLOCK.findall((ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")):
        if name:
            (folder / name).write_text(body, encoding="utf-8")
    for name, imported, anchor, entry in ENTRIES:
        path = folder / "expertshell" / name
        text = path.read_text(encoding="utf-8").replace(anchor, entry + anchor)
        path.write_text(f"from expertshell.{imported}\n{text}" if imported else text, encoding="utf-8")

    def run(*words, typed=""):
        command = [sys.executable, "-m", "expertshell", *words]
        done = subprocess.run(command, cwd=folder, input=typed, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_a_new_type_and_a_new_source_are_consulted_and_explained(extended):
    shown = extended("consult", "ready.rules", typed="yes\n9:30\nhow\n")
    assert "When do you leave?" in shown
    assert "ready: definitely" in shown
    assert "start: 9:30 (you said 9:30)" in shown
    late = json.loads(extended("run", "ready.rules", "--set", "packed=yes", "--set", "start=10:15", "--json"))
    assert late["beliefs"] == {"ready": -1}


def test_a_new_source_asks_only_what_matters(extended):
    assert "When do you leave?" not in extended("consult", "ready.rules", typed="no\n")


def test_a_new_source_is_checked_and_formatted(extended):
    assert "no faults" in extended("check", "ready.rules").lower()
    extended("fmt", "--check", "ready.rules")


def test_a_new_command_has_json(extended):
    assert json.loads(extended("odds", "0.75", "--json")) == {"odds": 3}


def test_a_table_of_no_known_kind_is_named():
    (fault,) = faults("hypothesis illness\n | | flu | cold |\n | fever | 0.9 | 0.2 |")
    assert (fault.message, fault.help) == (
        "there is no kind of table called `hypothesis`",
        "did you mean `hypotheses`?",
    )
