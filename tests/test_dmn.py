"""DMN files, read as rules. Every model here is written by the helpers below."""

from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pytest

import expertshell
from expertshell.authoring.editing.mentions import Reading
from expertshell.authoring.editing.projects import projects_of
from expertshell.authoring.editing.renaming import rename
from expertshell.errors import ExpertShellError
from tests.helpers import shell

NAMESPACES = [
    "http://www.omg.org/spec/DMN/20151101/dmn.xsd",
    "http://www.omg.org/spec/DMN/20180521/MODEL/",
    *(f"https://www.omg.org/spec/DMN/{day}/MODEL/" for day in (20191111, 20211108, 20230324)),
]


def text(tag, content, attributes=""):
    return f"<{tag} {attributes}><text>{escape(content)}</text></{tag}>"


def literal(content):
    return text("literalExpression", content)


def given(name, type):
    return (
        f'<inputData name={quoteattr(name)}><variable name={quoteattr(name)} typeRef="{type}"/></inputData>'
    )


def decision(name, logic, *requires):
    links = "".join(
        f'<informationRequirement><requiredDecision href="#id{each}"/></informationRequirement>'
        for each in requires
    )
    return f"<decision id={quoteattr('id' + name)} name={quoteattr(name)}>{links}\n{logic}</decision>"


def table(inputs, rows, policy="UNIQUE", outputs='<output name="out"/>'):
    """`inputs` maps each input expression to its type."""
    policy, _, aggregation = policy.partition(":")
    lines = [f'<decisionTable hitPolicy="{policy}" aggregation="{aggregation}">']
    for expression, type in inputs.items():
        column = text("inputExpression", expression, f'typeRef="{type}"')
        lines.append(f'<input camunda:inputVariable="it">{column}</input>')
    lines.append(outputs)
    for row in rows:
        cells = [text("inputEntry" if at < len(inputs) else "outputEntry", it) for at, it in enumerate(row)]
        lines.append(f"<rule>{''.join(cells)}</rule>")
    return "\n".join([*lines, "</decisionTable>"])


def model(*parts, namespace=NAMESPACES[2]):
    head = f'<definitions name="m" xmlns="{namespace}" xmlns:camunda="http://camunda.org/schema/1.0/dmn">'
    Path("m.dmn").write_text("\n".join([head, *parts, "</definitions>"]), encoding="utf-8")


def run(file="m.dmn", **answers):
    """The values, and what is believed, as one set."""
    found = shell(["run", file, "--json", *(f"--set={name}={it}" for name, it in answers.items())]).json
    assert not found["conflicts"]
    believed = {fact for fact, belief in found["beliefs"].items() if belief > 0}
    values = {name: it for name, it in found["values"].items() if it is not None}
    return believed | {f"{name} = {it}".removesuffix(".0") for name, it in values.items()}


def fees(**more):
    model(decision("Fee", table({"age": "integer"}, [("< 18", "5"), (">= 18", "9")])), **more)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_each_version_is_read(namespace):
    fees(namespace=namespace)
    assert run(age=18) == {"Fee = 9"}


@pytest.mark.parametrize(
    ("type", "cell", "passes", "fails"),
    [
        ("double", "[1..5)", 1, 5),
        ("long", "]1..5]", 5, 1),
        ("number", "(-5..-1[", -2, -1),
        ("number", "[-5...5]", 0.5, 0.6),
        ("number", "1,2,>10", 2, 3),
        ("number", "not(1, [3..4])", 2, 3.5),
        ("number", "<= max(1, 2)", 2, 3),
        ("number", "[1 + 1..2 * 3]", 6, 1),
        ("number", "? > 1 and ? < 3", 2, 3),
        ("number", "odd(it)", 3, 4),
        ("number", "not(null)", 1, "unknown"),
        ("", "> 3", 4, 3),
        ("boolean", "not(true)", "no", "yes"),
        ("string", '"a, b","c|d"', "c|d", "a"),
        ("string", '"1","< 2", "-", "else"', "< 2", "0"),
        ("string", 'not("not x", "1 to 2")', "x", "not x"),
        ("string", 'starts with(?, "ab")', "abc", "cab"),
        ("date", '>= date("2025-03-01")', "2025-03-01", "2025-02-28"),
        ("date", '< @"2025-03-01" - duration("P1Y")', "2024-02-29", "2024-03-01"),
        (
            "date",
            '[date and time("2025-01-01T00:00:00")..date and time("2025-01-31T23:59:59")]',
            "2025-01-31",
            "2025-02-01",
        ),
    ],
)
def test_cells(type, cell, passes, fails):
    model(decision("D", table({"x": type}, [(cell, "1"), ("", "0")], "FIRST")))
    assert "D = 1" in run(x=passes)
    assert "D = 1" not in run(x=fails)
    assert fails == "unknown" or "D = 0" in run(x=fails)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("FIRST", {"D = 20"}),
        ("PRIORITY", {"D = 30"}),
        ("COLLECT:SUM", {"D = 60"}),
        ("COLLECT:MIN", {"D = 10"}),
        ("COLLECT:MAX", {"D = 30"}),
        ("COLLECT:COUNT", {"D = 3"}),
        *((each, {"D is 10", "D is 20", "D is 30"}) for each in ("COLLECT", "RULE ORDER", "OUTPUT ORDER")),
    ],
)
def test_hit_policies_and_defaults(policy, expected):
    output = f"<output>{text('outputValues', '40, 30, 20, 10')}{text('defaultOutputEntry', '7')}</output>"
    rows = [("> 1", "20"), ("> 2", "30"), ("> 3", "10"), ("> 9", "40")]
    model(decision("D", table({"x": "number"}, rows, policy, output)))
    assert run(x=5) == expected
    assert run(x=0) in ({"D = 7"}, {"D is 7"})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (('"1"', '"2"'), "D is 1"),
        (('"a + b"', '"a + b"'), "D is a + b"),
        (('"5"', '"5"'), "D is 5"),
        (('"unknown"', '"yes"'), "D is unknown"),
        (("true", "false"), "D"),
        (('"Yes"', '"No"'), "D"),
        (("x", "x"), "D = 1"),
        (("if x > 0 then -x else 2", "null"), "D = -1"),
        (('date("2025-03-01")', ""), "D = 2025-03-01"),
    ],
)
def test_outputs(cells, expected):
    model(decision("D", table({"x": "number"}, [("1", cells[0]), ("2", cells[1])], "ANY")))
    assert {each for each in run(x=1) if "part" not in each} == {expected}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-2 ** 2 + 2 ** 3 ** 2 - -.5", {"D = 68.5"}),
        ("10 + 20 / -5 - 10 ** -1", {"D = 5.9"}),
        ("decimal(Profit/Loss / 8, 2) // a comment", {"D = 0.62"}),
        ('if Profit/Loss in (1, [4..6]) then "in" else "out"', {"D is in"}),
        ("if Profit/Loss > 1 then null else 3", set()),
        ("Profit/Loss between 1 and 9 and not(false)", {"D"}),
        ("true", {"D"}),
        ("false", set()),
        ("10 + null", set()),
        ("(1 + 2) / 0", set()),
        (r'"\u017c\"" + "b"', {'D is ż"b'}),
        ('years and months duration(date("2000-02-02"), date(2020, 2, 1)).years', {"D = 19"}),
    ],
)
def test_literal_expressions(expression, expected):
    model(given("Profit/Loss", "number"), decision("D", literal(expression)))
    assert run(**{"Profit/Loss": 5}) == expected


def test_a_table_that_tests_nothing():
    model(decision("D", table({"x": "number"}, [("-", "1"), ("-", "2")], "COLLECT:SUM")))
    assert run() == {"D = 3"}


def test_structures_allowed_values_and_knowledge_models():
    fields = [("Age", "number", "[0..120]"), ("Job", "string", '"paid","none"'), ("Size", "number", "1, 2")]
    components = "".join(
        f'<itemComponent name="{name}"><typeRef>{type}</typeRef>{text("allowedValues", it)}</itemComponent>'
        for name, type, it in fields
    )
    model(
        f'<itemDefinition name="tPerson">{components}</itemDefinition>',
        given("P", "tPerson"),
        '<businessKnowledgeModel name="twice"><encapsulatedLogic><formalParameter name="n"/>',
        f"{literal('n * 2')}</encapsulatedLogic></businessKnowledgeModel>",
        decision("A", literal("twice(P.Age + P.Size)")),
        decision("B", literal('"Work: " + P.Job')),
        decision(
            "C",
            f'<context><contextEntry><variable name="e"/><invocation>{literal("twice")}<binding>'
            f'<parameter name="n"/>{literal("A")}</binding></invocation></contextEntry>'
            f"<contextEntry>{literal('e + 1')}</contextEntry></context>",
            "A",
        ),
    )
    assert run(**{"P.Age": 3, "P.Size": 1, "P.Job": "paid"}) >= {"A = 8", "B is Work: paid", "C = 17"}
    for answer in ("P.Age=121", "P.Size=3", "P.Job=other"):
        assert shell(["run", "m.dmn", "--set", answer]).status


@pytest.mark.parametrize("reference", ["out", "idSeason"])
def test_camunda_decisions_read_one_another(reference):
    model(
        decision(
            "Dish", table({reference: "string"}, [('not("cold", "wet")', "1"), ('"cold"', "2")]), "Season"
        ),
        decision("Season", table({"season": "string"}, [('"winter"', '"cold"'), ('"summer"', '"hot"')])),
    )
    assert run(season="summer") == {"Season result is hot", "Dish = 1"}


@pytest.mark.parametrize("name", ['a"\ninclude "x', "if x then y", "{x} # |", "goal one of a, b", "then"])
def test_names_stay_text(name):
    model(given(name, "number"), decision(f"{name}!", table({"x": "number"}, [("1", "2")])))
    assert run(x=1) == {f"{' '.join(name.split())}! = 2"}


@pytest.mark.parametrize(
    ("logic", "named"),
    [
        (literal("for i in 1..3 return i"), "`for` loop"),
        (literal('upper case("a")'), "`upper case`"),
        (literal('"Hello " + x'), "joining strings"),
        (literal("[1, 2]"), "a list"),
        (literal("1 +"), "cannot be read"),
        (literal("-" * 5000 + "1"), "nested too deeply"),
        (literal('date and time("2025-01-01T10:00:00")'), "the time"),
        (literal('if x then "a" else "A"'), "cannot tell apart"),
        ("<relation/>", "`relation`"),
    ],
    ids=lambda it: it[-40:],
)
def test_what_has_no_counterpart_is_refused_with_its_line(logic, named):
    model(decision("D", logic))
    refused = shell("run m.dmn")
    assert refused.status
    assert refused.err.startswith("m.dmn:3:1: error:")
    assert named in refused.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DOCTYPE"),
        ("<a>", "not well-formed"),
        ("", "not well-formed"),
        ("<a/>", "no DMN model"),
        ("<a>" * 200, "nested"),
        (" " * (16 * 2**20 + 1), "16 MB"),
    ],
    ids=range(6),
)
def test_bad_files(content, message):
    Path("m.dmn").write_text(content)
    assert message in shell("run m.dmn").err


def test_check_points_into_the_dmn_file():
    model(decision("D", table({"x": "number"}, [("[5..1]", "1")])))
    assert "m.dmn:6:1: error" in shell("check m.dmn").out


def test_every_way_in():
    fees()
    Path("all.rules").write_text('include "m.dmn"\n')
    Path("cases.csv").write_text("age\n3\n")
    assert run("all.rules", age=3) == run("m", age=3) == {"Fee = 5"}
    assert expertshell.load("m.dmn").evaluate({"age": 3}).values == {"Fee": 5}
    assert shell("batch m.dmn cases.csv -o out.csv").status == 0
    assert "5" in Path("out.csv").read_text()
    assert "Fee = 5" in shell("consult m.dmn --record a.dialog.yaml", "3\n").out
    assert shell("replay a.dialog.yaml").status == 0


def test_convert_keeps_an_existing_file():
    fees()
    assert shell("convert m.dmn -o m.rules").status == shell("fmt --check m.rules").status == 0
    assert run("m.rules", age=3) == {"Fee = 5"}
    Path("m.rules").write_text("mine")
    assert shell("convert m.dmn -o m.rules").status
    assert Path("m.rules").read_text() == "mine"
    assert shell("convert m.dmn -o m.rules --force").status == 0


def test_a_dmn_file_is_never_written():
    fees()
    before = Path("m.dmn").read_bytes()
    Path("c.csv").write_text("a,b\n" + "x,y\nz,w\n" * 5)
    for command in ("fmt m.dmn", "convert m.dmn -o m.dmn --force", "learn c.csv --target b -o m.dmn"):
        assert shell(command).status
    assert Path("m.dmn").read_bytes() == before
    Path("all.rules").write_text('include "m.dmn"\nif age > 1 then old\n')
    with pytest.raises(ExpertShellError):
        rename(("age", ""), "years", [Reading(each) for each in projects_of([Path("all.rules")], {})])
