"""Decision tables in an editor, in the outline and under `learn`. In a text, `‸` marks the cursor."""

from pathlib import Path

import pytest
from pygments.token import Keyword

from expertshell.authoring.checks import check
from expertshell.authoring.editing.completion import completions
from expertshell.authoring.editing.descriptions import describe
from expertshell.authoring.editing.mentions import Reading
from expertshell.authoring.editing.projects import projects_of
from expertshell.authoring.editing.renaming import rename
from expertshell.authoring.editing.tables import in_rule_files
from expertshell.authoring.outline import Outline
from expertshell.errors import ExpertShellError
from expertshell.rulebase.base import LoadRequest
from expertshell.shell.highlighting import RulesLexer
from tests.helpers import compiled, shell

QUESTIONS = """\
ask age "?" whole number
ask smoker "?"
ask region "?" one of north, south, "far west"
let base = 1000
"""
RULES = f"""{QUESTIONS}table chart
  rows first
  | age      | region       | age > 3 and region is north | then risk     | then premium |
  | < base   | north, south | yes                         | high {{cf 0.5}} | base * 2     |
  | [25..65) | not north    | -                           | high {{cf 0.5}} | base * 2     |
  | < base   | north, south | no                          | low           | age          |
"""


def at(marked, path=Path("a.rules")):
    path = path.resolve()
    return projects_of([path], {path: marked.replace("‸", "")})[0], path, marked.find("‸")


@pytest.mark.parametrize("policy", ["first", "all"])
@pytest.mark.parametrize("old", ["age", "base", "north", "region", "high", "risk", "premium"])
def test_renaming_reaches_every_cell_once(old, policy):
    text = RULES.replace("first", policy)
    project, path, _ = at(text)
    reading = Reading(project)
    mentions, spelling = rename(reading.mention_at(path, text.rindex(old)).symbol, "new one", [reading])
    edited = text
    for word in sorted((each.word for each in mentions), key=lambda word: -word.start):
        edited = edited[: word.start] + spelling + edited[word.end :]
    assert edited == text.replace(old, "new one")


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("  rows ‸\n", ["unique", "first", "all", "sum", "min", "max"]),
        ("  rows fi‸\n", ["first"]),
        ("  | age | re‸\n", ["region"]),
        ("  | age | then sm‸ |\n", ["smoker"]),
        (
            "  | age | region | then x |\n  | 1 | ‸",
            ["north", "south", "far west", "-", "known", "unknown", "not"],
        ),
        ("  | region | then x |\n  | not north, s‸ | a |\n", ["south"]),
        ("  | smoker | then x |\n  | yes | high |\n  | no | h‸ |\n", ["high"]),
        ("  | smoker | then x |\n  | y‸", ["yes"]),
        ("  | age | then x |\n  | < ba‸", ["base"]),
    ],
)
def test_what_is_offered(rest, expected):
    assert [each.text for each in completions(*at(f"{QUESTIONS}table t\n{rest}"))[2]] == expected


def test_no_place_in_a_table_fails():
    project, path, _ = at(RULES)
    reading = Reading(project)
    for offset in range(len(QUESTIONS), len(RULES)):
        describe(reading, path, offset)
        if RULES[offset - 2 : offset] != "  ":
            start, end, _ = completions(*at(RULES[:offset] + "‸"))
            assert start <= offset <= end
    assert "Concluded by table chart." in describe(reading, path, RULES.index("risk"))[2]


def test_a_table_in_a_file(tmp_path):
    text = f'{QUESTIONS}table t from "t.csv"\nif risk is high then refer\n'
    (tmp_path / "t.csv").write_text("region,then risk\nnorth,high\nsouth,low\n")
    project, path, _ = at(text, tmp_path / "a.rules")
    reading = Reading(project)
    for offset in range(len(text)):
        describe(reading, path, offset)
    assert [each.word.text for each in reading.definitions(("risk", "high"))] == ["t.csv"]
    with pytest.raises(ExpertShellError, match=r"also stands in t\.csv"):
        rename(("region", "north"), "up", [reading])
    assert rename(("smoker", ""), "smokes", [reading])[1] == "smokes"

    (tmp_path / "t.csv").write_text("region,then risk\nnorth,high\nsuoth,low\n")
    (fault,) = in_rule_files(project, check(LoadRequest(path), project.texts))
    assert fault.span.text == 'table t from "t.csv"'
    assert fault.message.startswith("t.csv, row 3, column `region`: ")


def test_keywords_are_coloured():
    tokens = RulesLexer().get_tokens(RULES + "table salt is bad\n")
    keywords = [text.strip() for kind, text in tokens if kind in Keyword]
    assert keywords.count("table") == 1 and "rows first" in keywords


def test_the_outline_has_a_node_for_each_concluding_column():
    nodes, _ = Outline(compiled(RULES).base).graph()
    names = [each.name for each in nodes if each.kind == "rule"]
    assert len(names) == 2 and names[0].startswith("table chart: 3 rows on age, region")


def test_weights_in_a_table_are_not_refitted(tmp_path):
    rules, cases = tmp_path / "a.rules", tmp_path / "cases.csv"
    rules.write_text("table t\n  rows all\n  | fever | then flu |\n  | yes | yes {cf 0.5} |\n")
    cases.write_text("fever,flu\nyes,yes\nno,no\n")
    run = shell(["learn", str(cases), "--target", "flu", "--refit", str(rules)])
    assert run.status and "those of a table cannot be fitted" in run.err
