"""The manual's examples. A named block is written to its file, `rules` must load, `console` must run so."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from expertshell.shell import registry
from tests.helpers import compiled, shell

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LAYERS = ["errors", "kernels", "dispatch", "files", "values", "syntax", "rulebase", "inference"]
LAYERS += ["consultation", "authoring", "api", "web", "lsp", "shell"]


def check_transcript(transcript):
    command, *lines = transcript.splitlines()
    typed = "".join(f"{line[2:]}\n" for line in lines if line.startswith("> "))
    run = shell(command.removeprefix("expertshell"), typed)
    shown = "".join(line for line in (run.out or run.err).splitlines(True) if not line.startswith("> "))
    expected = [line for line in lines if not line.startswith("> ")]
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + r"\n" for line in expected)
    assert re.fullmatch(pattern, shown), f"{command}\n{shown}{run.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for language, name, body in BLOCK.findall(text):
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(body, encoding="utf-8")
        if language == "rules":
            assert compiled(body).base.variables
        for transcript in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:] if language == "console" else ():
            check_transcript(transcript)
    for target in re.findall(r"\]\(([\w/.-]+)", text):
        assert (page.parent / target).exists()


def test_python_examples_print_what_the_page_says(capsys):
    blocks = BLOCK.findall((ROOT / "docs" / "api.md").read_text(encoding="utf-8"))
    assert [language for language, _, _ in blocks] == ["python", "output"] * 5
    for (_, _, program), (_, _, printed) in zip(blocks[::2], blocks[1::2], strict=True):
        exec(program, {})
        assert capsys.readouterr().out == printed


def test_the_manual_names_every_command():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert {name for name in registry.COMMANDS if f"`{name}" not in manual} == {"exit", "quit", "version"}


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*/pytest$", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert command in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("layer", LAYERS[3:-1])
def test_imports_run_one_way(layer):
    allowed = {f"expertshell.{each}" for each in LAYERS[: LAYERS.index(layer) + 1]}
    allowed |= {"expertshell.toolkits"} if layer in ("values", "api") else set()
    for path in (ROOT / "expertshell" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                parts = (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")
                assert parts[0] not in ("click", "rich", "prompt_toolkit"), path
                assert parts[0] != "expertshell" or ".".join(parts[:2]) in allowed, path


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, and those for type checking alone, do not run when a module loads."""
    imports = {}
    for path in (ROOT / "expertshell").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        body = ast.parse(path.read_text(encoding="utf-8")).body
        imports[module] = [
            (node.module, each.name)
            for node in body
            if isinstance(node, ast.ImportFrom)
            for each in node.names
        ]
    graph = {
        module: {f"{source}.{name}" if f"{source}.{name}" in imports else source for source, name in names}
        for module, names in imports.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(imports)
