"""`fmt` and `graph`."""

import codecs
import re
from pathlib import Path

import pytest
from hypothesis import given, settings

from expertshell.files import examples
from expertshell.syntax import formatter, layout, lexer
from expertshell.syntax.formatter import format_text
from tests.generators import calculi, random_answers, random_rules, randoms
from tests.helpers import compiled, result, shell

SHIPPED = examples.shipped(examples.RULES)
UNTIDY, TIDY = "IF  żółć  THEN ból [CF=0.5] # żółta\n", "if żółć then ból {cf 0.5}  # żółta\n"
LOOSE = (
    "_AND",
    "_OR",
    "_UNLESS",
    "_THEN",
    "_ELSE",
    "_IS",
    "NOT",
    "_IF",
    "_OPEN",
    "_COMMA",
    "COMPARE",
    "PLUS",
)


def scrambled(text, random, comments):
    """The same statements with other spaces and line breaks, and with numbered comments among them."""
    parts, position = [], 0
    for token in (token for tokens in lexer.statements(text) for token in tokens if token.type in LOOSE):
        fillers = ["", "  ", "\t", "\n", "\n\n   ", *[f" # c{position}\n", f"\n# c{position}\n"] * comments]
        parts += [text[position : token.end], " ", random.choice(fillers) * (random.random() < 0.4)]
        position = token.end
    return "".join(parts) + text[position:]


def comments_by_statement(text):
    ends = [text.index("\n", tokens[-1].end) for tokens in lexer.statements(text + "\n")]
    return [
        re.findall(r"# (c\d+|allow)", text[start:end]) for start, end in zip([0, *ends], ends, strict=False)
    ]


@given(randoms, calculi)
@settings(max_examples=settings().max_examples // 2)
def test_fmt_keeps_every_belief_and_comment_and_is_stable(random, calculus):
    text = scrambled(f"{random_rules(random)}\n", random, comments=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "WIDTH", random.choice([10, 40, 110]))
        formatted = format_text(text)
        assert format_text(formatted) == formatted
    assert comments_by_statement(formatted) == comments_by_statement(text)
    answers = random_answers(random, compiled(text, calculus).base)
    before, after = (result(each, calculus, **answers) for each in (text, formatted))
    assert (after.beliefs, after.results) == (before.beliefs, before.results)


@given(randoms)
@settings(max_examples=settings().max_examples // 3)
def test_the_layout_does_not_depend_on_the_old_one(random):
    text = f"{random_rules(random)}\n"
    formatted = format_text(text)
    assert format_text(scrambled(text, random, comments=False)) == formatted
    assert max(len(line.partition("  #")[0]) for line in formatted.splitlines()) <= layout.WIDTH


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("\n\n# only  \n\n\n\n# notes\n\n", "# only\n\n# notes\n"),
        (
            "1. IF a AND b [LS=2,5 LN=0,6] THEN c {p=0.5}",
            "rule 1\n  if a\n  and b {LS 2,5 LN 0,6}\n  then c {prior 0.5}\n",
        ),
        ('Rule: "if, so" if a then b, c\nBecause “x”', 'rule "if, so"\n  if a then b and c\n  because "x"\n'),
        ("rule # why\nif a then b", "if a  # why\n  then b\n"),
        ("let x = max(a, # c\nb)\nif x > 1 then y", "let x = max(a,  # c\n  b)\nif x > 1 then y\n"),
        ("if a then b {cf 1}\nc is d {cf 1}", "if a then b {cf 1} and c is d {cf 1}\n"),
        ("if x≥ - 2×max( a,b )then y else z", "if x >= -2 * max(a, b) then y\nelse z\n"),
        ("Prior: a = 1 / 3\r\nGOAL a;b\r\n", "prior a = 1/3\ngoal a, b\n"),
        (
            'ask a "#1\t?"\n Yes / No\n uncertain\n default  no # c',
            'ask a "#1\t?" yes/no uncertain\n  default no  # c\n',
        ),
        ("if a then b\n   # because\n# next\nif c then d", "if a then b\n  # because\n# next\nif c then d\n"),
        (
            "hypotheses 病\n||流感|e\u0301\n|-|-|-|\n# from a book\n|prior|1 / 3|2/3| # rough\n|発熱|0,9|0",
            "hypotheses 病\n  |       | 流感 | e\u0301   |\n  # from a book\n"
            "  | prior | 1/3  | 2/3 |  # rough\n  | 発熱  | 0,9  | 0   |\n",
        ),
    ],
)
def test_layout(text, expected):
    assert format_text(text) == format_text(expected) == expected


def test_long_statements_break_at_their_loosest_joints(monkeypatch):
    monkeypatch.setattr(layout, "WIDTH", 32)
    text = (
        "rule r if first sign and second sign and third or (fourth or fifth) unless sixth then x\n"
        'ask a "Which?" one of January, February, March, April, May\n'
        'advice x "Take it easy" "for a few days."'
    )
    assert format_text(text) == (
        "rule r\n  if first sign\n      and second sign\n      and third\n    or (fourth or fifth)\n"
        "  unless sixth\n  then x\n"
        'ask a "Which?"\n  one of January, February,\n    March, April, May\n'
        'advice x\n  "Take it easy"\n    "for a few days."\n'
    )


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_files_are_formatted(name):
    assert shell(f"fmt {name} --check")[:2] == (0, "1 file already formatted\n")


def test_a_layout_that_would_change_the_meaning_is_refused(monkeypatch):
    monkeypatch.setattr(formatter, "spelling", lambda token: layout.spelling(token).replace("or", "and"))
    Path("a.rules").write_text(text := "if a then b\nif a or c then d\n")
    run = shell("fmt a.rules")
    assert (run.status, Path("a.rules").read_text()) == (2, text)
    assert "a.rules:2:1: error: the standard layout would change the meaning" in run.err


def test_folders_check_and_faulty_files():
    files = {
        "a.rules": UNTIDY,
        "in/b.rules": TIDY,
        "in/bad.rules": "IF a THEN b\nif a then",
        ".venv/c.rules": UNTIDY,
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    assert shell("fmt a.rules in/b --check")[:2] == (
        1,
        "would change  a.rules\n1 file would change, 1 file already formatted\n",
    )
    assert Path("a.rules").read_text(encoding="utf-8") == UNTIDY
    run = shell("fmt .")
    assert (run.status, "bad.rules:2:" in run.err) == (2, True)
    assert {name: Path(name).read_text(encoding="utf-8") for name in files} == files | {"a.rules": TIDY}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding_and_line_ends(encoding):
    text = SHIPPED["pogoda"].read_text(encoding="utf-8")
    Path("a.rules").write_bytes(codecs.encode(text.replace("\n", "\r\n").replace("  if", "IF"), encoding))
    assert shell("fmt a.rules").status == 0
    assert Path("a.rules").read_bytes() == codecs.encode(format_text(text).replace("\n", "\r\n"), encoding)


def test_stdin_goes_to_stdout_unaltered():
    assert shell("fmt -", 'TITLE "a\tb"').out == 'title "a\tb"\n'
    assert shell("fmt - --check", UNTIDY).status == 1
    assert shell("fmt -", "if a then")[:2] == (2, "")


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("demo.rules", "IF a THEN b", "fmt demo"),
        ("demo.dialog.yaml", "rules: if a then b\ncases: [{expect: {b: 1}}]", "replay demo --update"),
    ],
)
def test_a_shipped_example_is_never_rewritten_by_name(tmp_path, monkeypatch, name, text, command):
    monkeypatch.setattr(examples, "FOLDER", tmp_path / "shipped")
    examples.FOLDER.mkdir()
    (examples.FOLDER / name).write_text(text)
    run = shell(command)
    assert (run.status, "shipped example" in run.err, (examples.FOLDER / name).read_text()) == (2, True, text)


def test_the_tree_draws_each_conclusion_once():
    Path("a.rules").write_text(
        "rule 1 if a then m {cf 0.5}\nrule 2 if m then x\nrule 3 if m and b then not x else y\ngoal x"
    )
    assert shell("graph a").out.splitlines() == [
        "x",
        "├─ rule 2: if m",
        "│  └─ m",
        "│     └─ rule 1: if a → {cf 0.5}",
        "└─ rule 3: if m and b → against",
        "   └─ m: see above",
        "",
        "y",
        "└─ rule 3: else",
        "   └─ m: see above",
    ]
    data = shell("graph a --goal m --json").json
    names = [node["name"] for node in data["nodes"]]
    assert [(names[edge["from"]], names[edge["to"]], edge["label"]) for edge in data["edges"]] == [
        ("a", "rule 1: if a", ""),
        ("rule 1: if a", "m", "{cf 0.5}"),
    ]


@pytest.mark.parametrize("name", SHIPPED)
def test_the_graph_shows_every_shipped_rule(name):
    labels = re.findall(r"^rule .*", SHIPPED[name].read_text(encoding="utf-8"), re.MULTILINE)
    for run in (shell(f"graph {name} --all"), shell(f"graph {name} --format dot")):
        assert run.status == 0
        assert [label for label in labels if f"{label.partition(' if ')[0]}:" not in run.out] == []


def test_a_deep_base_gives_a_bounded_tree():
    Path("a.rules").write_text("".join(f"if x{n} then x{n + 1}\n" for n in range(1500)))
    short, whole = (shell(f"graph a {option}").out.splitlines() for option in ("", "--all"))
    assert (len(short) < 220, "more conclusions not shown" in short[-1]) == (True, True)
    assert sum("rule at line" in line for line in whole) == 1500
    assert max(map(len, whole)) < 80


def test_names_stay_text_in_diagrams():
    Path("a.rules").write_text('if "a\\"]; <b>" then "end}}"')
    assert '[label="a\\"]; <b>", shape=ellipse];' in shell("graph a --format dot").out
    assert '{{"end#125;#125;"}}' in shell("graph a --format mermaid").out
