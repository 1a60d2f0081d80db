"""Text is UTF-8, UTF-16 by its mark, or what --encoding names. Nothing is guessed."""

import codecs
import os
import subprocess
import sys
from pathlib import Path

import pytest

from expertshell.errors import ExpertShellError, Source
from expertshell.files import text as text_files
from expertshell.files.documents import parse_document
from expertshell.shell import registry
from tests.helpers import shell

RULES = 'ask fièvre "Fièvre?"\nif fièvre then treat\nadvice treat "Give 50 µg."\n'
DIALOG = "rulebase: my.rules\ncases:\n  - answers: {fièvre: yes}\n    expect: {treat: 1.0}\n"


def write(name, text, encoding="cp1252"):
    Path(name).write_bytes(text.encode(encoding))


def test_an_older_rule_file_is_refused_at_its_line_and_read_when_its_encoding_is_named():
    write("my.rules", RULES.replace("è", "e"))
    run = shell("run my.rules --set fievre=yes")
    assert 'my.rules:3: this line is not UTF-8: advice treat "Give 50 \\xb5g."' in run.err
    assert "fmt --encoding NAME my.rules" in run.err
    for name in ("cp1252", "latin-1", "Windows-1252"):
        assert "Give 50 µg." in shell(f"run my.rules --set fievre=yes --encoding {name}").out
    assert "there is no encoding `zlib`" in shell("run my.rules --encoding zlib").err


def test_one_older_byte_in_a_utf8_file():
    Path("my.rules").write_bytes(RULES.encode() + b"# caf\xe9\n")
    assert "my.rules:4: this line is not UTF-8: # caf\\xe9" in shell("check my.rules").err


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_line_is_found_in_any_block(monkeypatch, end):
    write("t.csv", f"name{end}" + f"Ann{end}" * 9 + f"Søren{end}")
    for size in range(3, 20):
        monkeypatch.setattr(text_files, "BLOCK_BYTES", size)
        with pytest.raises(ExpertShellError, match=r"t.csv:11: this line is not UTF-8: S\\xf8"):
            list(text_files.text_blocks(Path("t.csv")))


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le", "utf-8"])
def test_a_mark_wins_in_a_file_of_many_blocks(monkeypatch, encoding):
    monkeypatch.setattr(text_files, "BLOCK_BYTES", 101)
    write("t.csv", "\ufeff" + "Søren,🌧\r\n" * 100, encoding)
    assert "".join(text_files.text_blocks(Path("t.csv"), "cp1252")) == "Søren,🌧\n" * 100


def test_with_a_table_the_option_is_for_the_table_alone():
    write("my.rules", RULES, "utf-8")
    write("t.csv", "name,fièvre\nSøren,yes\n")
    assert "--encoding" in shell("batch my.rules t.csv -o out.csv").err
    shell("batch my.rules t.csv -o out.csv --encoding cp1252")
    assert Path("out.csv").read_text(encoding="utf-8").splitlines()[1].startswith("Søren,yes,1.0")


def test_includes_follow_the_option_and_shipped_examples_do_not():
    write("my.rules", RULES)
    write("top.rules", 'include "my"\ninclude "pogoda"\n')
    out = shell("graph top.rules --encoding cp1252").out
    assert "fièvre" in out and "wilgotność" in out


def test_the_shell_remembers_the_encoding(monkeypatch):
    monkeypatch.setattr("click.edit", lambda filename: None)
    write("my.rules", RULES)
    typed = (
        "yes\nreload\nedit\nif treat then rest\ncheck\ngraph\nconsult --questions all\nsave d.dialog.yaml\n"
    )
    run = shell("consult my.rules --encoding cp1252", typed)
    assert run.status == 0 and "fmt --encoding cp1252 my.rules" in run.err
    assert "fmt --encoding" in shell("consult --resume d.dialog.yaml").err
    assert "fmt --encoding" in shell("consult --resume d.dialog.yaml --encoding cp1252").err
    assert shell("", "load my.rules --encoding cp1252\nfmt my.rules --encoding cp1252\nreload\n").status == 0
    assert "Going on from 1 answer" in shell("consult --resume d.dialog.yaml").out


def test_fmt_converts_a_file_once_and_keeps_its_line_ends():
    write("my.rules", RULES, "utf-8")
    shell("fmt my.rules")
    tidy = Path("my.rules").read_text(encoding="utf-8").replace("\n", "\r\n")
    write("my.rules", tidy)
    assert shell("fmt my.rules --encoding cp1252 --check").status == 1
    assert shell("fmt my.rules --encoding cp1252").status == 0
    assert "is UTF-8 already" in shell("fmt my.rules --encoding cp1252").err
    assert Path("my.rules").read_bytes() == tidy.encode()


def test_rewriting_keeps_a_big_endian_mark():
    write("my.rules", "\ufeffIF a THEN b\r\n", "utf-16-be")
    shell("fmt my.rules")
    assert Path("my.rules").read_bytes() == codecs.BOM_UTF16_BE + "if a then b\r\n".encode("utf-16-be")


def test_an_older_dialog_is_replayed_and_updated():
    write("my.rules", RULES, "utf-8")
    write("d.dialog.yaml", DIALOG.replace("1.0", "0.5"))
    assert "d.dialog.yaml:3: this line is not UTF-8" in shell("replay d.dialog.yaml").err
    assert shell("replay d.dialog.yaml --encoding cp1252 --update").status == 0
    assert Path("d.dialog.yaml").read_bytes() == DIALOG.replace("1.0", "1.00").encode("cp1252")
    assert "Give 50 µg." in shell("consult --resume d.dialog.yaml --encoding cp1252").out


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("m.edges", "été a\na été\n", "pagerank m.edges"),
        ("m.chain.yaml", "transitions: {été: {été: 1}}\n", "markov stationary m.chain.yaml"),
        ("m.prob.yaml", "été: 0.5\n", "prob m.prob.yaml"),
        ("m.txt", "été a été\n", "markov fit m.txt --words"),
        ("m.txt", "été a été\n", "markov fit m.txt"),
        (
            "m.hmm.yaml",
            "start: {été: 1}\ntransitions: {été: {été: 1}}\nemissions: {été: {x: 1}}\n",
            "hmm decode m.hmm.yaml x x",
        ),
    ],
)
def test_older_models_and_data(name, text, command):
    write(name, text)
    assert "--encoding" in shell(command).err
    assert "été" in shell(f"{command} --encoding cp1252").out


def test_a_loaded_graph_keeps_its_encoding():
    write("m.edges", "été a\na été\n")
    assert "été" in shell("", "load m.edges --encoding cp1252\npagerank m\n").out


def test_every_command_that_reads_a_file_takes_the_option():
    for name, command in registry.COMMANDS.items():
        params = command.parser.params
        if any(getattr(each.type, "suffixes", ()) for each in params) and name not in ("save", "report"):
            # Mail and XML name their own encoding.
            assert name.startswith(("spam", "convert")) or "encoding" in [each.name for each in params], name


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
@pytest.mark.parametrize(("name", "descriptor"), [("/dev/stdout", 1), ("/dev/fd/3", 3)])
def test_output_to_an_open_file_is_appended(name, descriptor):
    write("log", "earlier\n")
    write("t.csv", "today\nrain\n")
    command = f'"{sys.executable}" -m expertshell batch weather t.csv -o {name} {descriptor}>> log'
    subprocess.run(["sh", "-c", command], check=True, capture_output=True)
    assert Path("log").read_text().startswith("earlier\ntoday,")


def test_yaml_merges_and_nulls():
    text = (
        "- &a {x: 1, y: 2}\n- &b {y: 3, z: 4}\n- {<<: [*a, *b], x: 0}\n- [null, ~, NULL, 'null', '', no]\n-\n"
    )
    *_, merged, values, empty = parse_document(Source("d", text)).items
    assert {key.text: value.text for key, value in merged.pairs} == {"x": "0", "y": "2", "z": "4"}
    assert [each.is_null for each in [*values.items, empty]] == [True] * 3 + [False] * 3 + [True]
    assert values.items[1].text == "~"
    with pytest.raises(ExpertShellError, match="merges a map"):
        parse_document(Source("d", "<<: 3\n"))


def test_yaml_without_its_c_part():
    program = (
        "import sys; sys.modules['yaml._yaml'] = None\n"
        "import yaml; assert not yaml.__with_libyaml__\n"
        "from expertshell.shell.cli import run\n"
        "sys.exit(run(['replay', 'weather']) or run('markov fit 1 no 1 -o m.yaml'.split()))"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
