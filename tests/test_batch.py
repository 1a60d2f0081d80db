"""`batch`, held against `run`, the dialog and the API; its files; and a real cluster on loopback."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
import warnings
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, note, settings

import expertshell
from expertshell import dispatch
from expertshell.files import export, json_lines
from expertshell.inference import batch
from tests.generators import calculi, random_answers, random_rules, randoms
from tests.helpers import askable, compiled, consulted, shell

DAYS = "id,today,humidity,temperature,sky\n007,rain,low,cold,\n8,dry,?,warm,overcast\n"
# The lecture's figures.
RAIN = [0.6923, 0.8571]


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def batched(rules, table, options=""):
    Path("my.rules").write_text(rules, encoding="utf-8")
    Path("in.csv").write_text(table, encoding="utf-8")
    assert shell(f"batch my.rules in.csv -o out.jsonl {options} --json").json
    return [json.loads(line) for line in Path("out.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as started:
        yield started


def check_all_ways(random, calculus, options):
    rules = str(random_rules(random))
    network = compiled(rules, calculus)
    unknown = dict.fromkeys(network.base.questions, "unknown")
    cases = [unknown | random_answers(random, network.base) for _ in range(4)]
    note(f"{rules}\n{cases}")
    table = pl.DataFrame(cases)
    found = batched(rules, table.write_csv(), f"--calculus {calculus} {options}")
    loaded = expertshell.load("my.rules", calculus=calculus)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The column .* overrules the rules")
        many = loaded.evaluate_many(table).to_dicts()
    goals = {goal.name for goal in network.base.goals}
    goals |= {network.base.label(fact) for goal in network.base.goals for fact in goal.facts}
    for case, row, in_memory in zip(cases, found, many, strict=True):
        given = [word for name, text in case.items() for word in ("--set", f"{name}={text}")]
        ran = shell(["run", "my.rules", "--calculus", calculus, "--json", *given]).json
        one = loaded.evaluate(case)
        renamed = {name: row.get(f"{name} (result)") for name in case}
        others = [row | renamed, in_memory, {**one.beliefs, **one.values}]
        # A dialog cannot be given an answer to a question that its `when` keeps back.
        if all(text == "unknown" or name in askable(network, case) for name, text in case.items()):
            dialog = consulted(network, case).agenda.final
            others.append(dialog.beliefs | dialog.results)
        wanted = {name: value for name, value in (ran["beliefs"] | ran["values"]).items() if name in goals}
        for other in others:
            assert {name: other[name] for name in wanted} == pytest.approx(wanted, abs=1e-9)
        conflicts = row["conflicts"].split("; ") if row["conflicts"] else []
        assert sorted(conflicts) == sorted(each["conclusion"] for each in ran["conflicts"])
        assert {name: row[name] for name in case} == case


@settings(max_examples=settings().max_examples // 2)
@given(randoms, calculi)
def test_batch_run_the_api_and_the_dialog_agree(random, calculus):
    check_all_ways(random, calculus, "--reasons")


@settings(max_examples=15)
@given(randoms, calculi)
def test_a_cluster_agrees_too(cluster, random, calculus):
    check_all_ways(random, calculus, f"--cluster {cluster.scheduler_address}")


def test_a_killed_worker_loses_and_repeats_no_rows(cluster, monkeypatch):
    monkeypatch.setattr(batch, "PARTITION_CELLS", 600)
    today = ["rain", "dry", "?"] * 1000
    pl.DataFrame({"id": range(len(today)), "today": today}).write_csv("in.csv")
    real, killed = dispatch.on_cluster, []

    def killing(address, function, jobs):
        for number, done in enumerate(real(address, function, jobs)):
            if number == 5:
                killed.append(next(iter(cluster.workers.values())).pid)
                os.kill(killed[0], signal.SIGKILL)
            yield done

    monkeypatch.setattr(dispatch, "on_cluster", killing)
    run = shell(f"batch weather in.csv -o out.csv --cluster {cluster.scheduler_address} --json")
    assert run.json["rows"] == 3000 and killed
    found = pl.read_csv("out.csv")
    assert found["id"].to_list() == list(range(3000))
    assert found["tomorrow is rain"].to_list() == pytest.approx([2.25 / 3.25, 0.6 / 1.6, 0.5] * 1000)


def test_a_worker_reports_a_bad_cell(cluster):
    Path("in.csv").write_text("today\nrain\nsnow\n")
    run = shell(f"batch weather in.csv -o out.csv --cluster {cluster.scheduler_address}")
    assert run.status == 2 and "in.csv:3: column `today`" in run.err
    assert not Path("out.csv").exists()


def test_a_cluster_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    Path("in.csv").write_text(DAYS)
    run = shell("batch weather in.csv -o out.csv --cluster tcp://127.0.0.1:1")
    assert run.status == 2 and ".[dask]" in run.err


@pytest.mark.parametrize("output", ["csv", "tsv", "parquet", "jsonl"])
@pytest.mark.parametrize("source", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_every_format_in_and_out(source, output, monkeypatch):
    monkeypatch.setattr(batch, "PARTITION_CELLS", 9)
    days = pl.read_csv(DAYS.encode(), infer_schema=False)
    if source == "xlsx":
        with xlsxwriter.Workbook("in.xlsx") as book:
            days.write_excel(book)
    else:
        export.write_table(Path(f"in.{source}"), days.to_dict())
    assert shell(f"batch weather in.{source} -o out.{output} --json").json["rows"] == 2
    found = {
        "parquet": pl.read_parquet,
        "jsonl": pl.read_ndjson,
        "csv": lambda name: pl.read_csv(name, infer_schema=False),
        "tsv": lambda name: pl.read_csv(name, infer_schema=False, separator="\t"),
    }[output](f"out.{output}")
    assert found[:, :5].equals(days)
    assert found["tomorrow is rain"].cast(float).to_list() == pytest.approx(RAIN, abs=1e-4)
    assert found["tomorrow (leader)"].to_list() == ["dry", "rain"]
    assert {path.name for path in Path().iterdir()} == {f"in.{source}", f"out.{output}"}


def test_types_pass_from_parquet_to_parquet():
    Path("my.rules").write_text("if age > 40 and smokes then risk {cf 0.5}")
    table = pl.DataFrame({"age": pl.Series([41, None], dtype=pl.Int8), "smokes": [True, False]})
    table.write_parquet("in.parquet")
    shell("batch my.rules in.parquet -o out.parquet")
    found = pl.read_parquet("out.parquet")
    assert found[:, :2].schema == table.schema
    assert found["risk"].to_list() == pytest.approx([0.5, 0])
    assert found["risk (leader)"].to_list() == ["yes", None]


def test_a_table_without_rows_gives_the_header():
    Path("in.csv").write_text("id,today\n")
    assert shell("batch weather in.csv -o out.parquet --json").json["rows"] == 0
    assert "tomorrow is rain" in pl.read_parquet("out.parquet").columns


def test_ties_conflicts_numbers_and_reasons():
    rules = """
    goal colour, price, safe
    if a then colour is red {cf 0.5}
    if b then colour is blue {cf 0.5}
    rule weak if c then not colour is red {cf 0.1}
    if a then price = 3
    if b then price = 4
    if a then safe {cf 1}
    if b then not safe {cf 1}
    """
    both, alone, neither = batched(rules, "a,b,c\nyes,yes,no\nyes,no,yes\n?,?,?\n", "--reasons")
    assert (both["colour (leader)"], both["price"], both["safe"]) == ("blue or red", None, None)
    assert both["conflicts"] == "price; safe"
    assert (alone["price"], alone["safe (leader)"], alone["conflicts"]) == (3, "yes", None)
    assert alone["colour (reasons)"] == "for, rule at line 3: a; against, rule weak: c"
    assert [neither[name] for name in ("colour (leader)", "colour (reasons)", "conflicts")] == [None] * 3


def test_an_input_column_is_never_overwritten():
    (row,) = batched("if alarm then burglary {cf 0.5}", "alarm,burglary,conflicts\nyes,no,many\n")
    assert (row["burglary"], row["conflicts"], row["burglary (result)"]) == ("no", "many", 0.5)


def test_rejects_have_their_line_and_reason():
    rules = """
    ask age "Age?" number from 0 to 120
    ask smokes "Smoker?" yes/no
    if age > 40 and smokes then risk {cf 0.5}
    """
    found = batched(rules, "age,smokes\n50,y\n\n200,y\n50,often\n30,n\n", "--rejects bad.csv")
    assert [row["age"] for row in found] == ["50", "30"]
    old, odd = rows_of("bad.csv")
    assert (old["age"], old["line"], odd["line"]) == ("200", "4", "5")
    assert "from 0 to 120" in old["reason"] and "yes, no or unknown" in odd["reason"]


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    Path("my.rules").write_text('if a then x is "=1+1" {cf -0.5}\nif not a then x is "=1+1" {cf 0.5}')
    Path("in.csv").write_text("a,=note\nyes,=cmd()\nno,-3.5\nno,@x\n")
    shell("batch my.rules in.csv -o out.csv")
    found = rows_of("out.csv")
    assert [row["'=note"] for row in found] == ["'=cmd()", "-3.5", "'@x"]
    assert (float(found[0]["x is =1+1"]), found[1]["x (leader)"]) == (pytest.approx(-0.5), "'=1+1")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (DAYS + "9,rian,low,cold,\n", "-o out.csv", "did you mean `rain`? answer rain, dry or unknown"),
        ("colour,size\nred,3\n", "-o out.csv", "no column of in.csv is named as a question"),
        (DAYS + "9,rain\n", "-o out.csv", "in.csv:4: this line has 2 cells"),
        ("Today,today\nrain,dry\n", "-o out.csv", "`today` and `Today` both answer"),
        ("today,What is the weather today?\nrain,dry\n", "-o out.csv", "both answer `today`"),
        (DAYS, "-o in.csv", "would replace an input"),
        (DAYS, "-o out.csv --rejects out.csv", "the same file"),
        (DAYS, "-o out.xlsx", "end its name in .csv"),
    ],
)
def test_a_refused_run_changes_no_file(table, options, message):
    Path("in.csv").write_text(table)
    Path("out.csv").write_text("earlier")
    run = shell(f"batch weather in.csv {options}")
    assert run.status == 2 and message in run.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "in.csv": table,
        "out.csv": "earlier",
    }


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("mishap", ["full disk", "interrupt", "terminate", "hang up"])
def test_a_run_that_is_cut_short_leaves_the_earlier_output(mishap, output):
    Path(output).write_text("earlier")
    limit = "ulimit -f 2; " * (mishap == "full disk")
    line = f'{limit}exec "{sys.executable}" -B -m expertshell batch weather - -o {output}'
    with subprocess.Popen(["sh", "-c", line], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        rows = "".join(f"rain,{number}{'x' * 100}\n" for number in range(90_000))
        process.stdin.write(f"today,id\n{rows}".encode()[: 100_000 if limit else None].rpartition(b"\n")[0])
        while not limit and len(list(Path().iterdir())) == 1:
            time.sleep(0.01)
        if not limit:
            signals = {"interrupt": signal.SIGINT, "terminate": signal.SIGTERM, "hang up": signal.SIGHUP}
            process.send_signal(signals[mishap])
        errors = process.communicate()[1].decode()
    assert (
        process.returncode == {"full disk": 2, "interrupt": 130, "terminate": 143, "hang up": 129}[mishap]
    ), errors
    assert "Traceback" not in errors and ("cannot write" in errors) == bool(limit)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {output: "earlier"}


@pytest.mark.parametrize("kind", ["one of low, high", "any of low, high", 'one of low, high, "low 0.55"'])
def test_many_different_cells_mean_what_each_does_alone(kind):
    rules = expertshell.loads(
        f'threshold 0\nask x "?" {kind}\nif x is low then a {{cf 0.9}}\nif x is not high then b {{cf 0.7}}'
    )
    cells = [f"{choice} {at / 997}" for at in range(200) for choice in ("low", "HIGH", "High")]
    cells += ["low 0.2, high 0.5", "probably low", "low 0.55", "high", "?", None]
    assert rules.evaluate_many(pl.DataFrame({"x": cells})).select("a", "b").to_dicts() == [
        rules.evaluate({"x": cell}).beliefs for cell in cells
    ]
    with pytest.raises(expertshell.ExpertShellError, match=r"row 606, column `x`: `warm` is not"):
        rules.evaluate_many({"x": [*cells, "warm 0.25"]})


SIGNS = """
ask age "Age?" number from 0 to 120
ask signs "Signs?" any of cough, rash
ask pain "Pain?" any of "dull, deep", sharp
if signs is rash then risk {cf 0.3}
if pain is "dull, deep" then risk {cf 0.5}
let months = age * 12
goal risk, months
"""


def from_json(lines, options):
    Path("my.rules").write_text(SIGNS)
    Path("in.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return shell(f"batch my.rules in.jsonl {options}")


def test_json_rows_keep_their_own_text():
    lines = [
        '{"id":9007199254740993,"age":70}',
        '{"id": 1.50, "x": [1, "é", {}]}',
        r'{"x":"\ud83d","risk":1}',
    ]
    assert from_json([*lines, "{ }"], "-o out.jsonl").status == 0
    *found, empty = Path("out.jsonl").read_text(encoding="utf-8").splitlines()
    assert all(
        row.startswith(line[:-1] + ',"risk (result)":') for row, line in zip(found, lines, strict=True)
    )
    assert (json.loads(found[0])["months"], json.loads(empty)["months"]) == (840, None)


@pytest.mark.parametrize("rows", [1, 100])
@pytest.mark.parametrize(
    ("written", "typed"),
    [
        (["9007199254740993", "1.5"], None),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["0.30000000000000004", "1"], [0.1 + 0.2, 1.0]),
        (["0.1234567890123456789012", "1"], None),
        (["1e999", "1"], None),
        (["1" * 50, "1"], None),
        (["true", "false"], [True, False]),
        (["true", "1", '" a "', '[1.10,{"é":null}]'], None),
    ],
)
def test_no_json_value_changes_on_the_way_to_csv_or_parquet(written, typed, rows, monkeypatch):
    monkeypatch.setattr(json_lines, "_BLOCK_ROWS", rows)
    for output in ("out.csv", "out.parquet"):
        from_json([f'{{"age":1,"x":{each}}}' for each in written], f"-o {output}")
    texts = [each.strip('"') for each in written]
    assert [row["x"] for row in rows_of("out.csv")] == texts
    assert pl.read_parquet("out.parquet")["x"].to_list() == (typed or texts)


def test_json_values_mean_what_they_do_to_the_api():
    cases = [{"signs": each} for each in (["rash"], "cough", {"rash": 0.5}, [], None)]
    cases += [{"age": float("nan")}, {"age": "3"}, {"age": 2.0, "pain": ["dull, deep", "sharp"]}]
    from_json(map(json.dumps, [*cases, {"age": True}]), "-o out.parquet --rejects bad.jsonl")
    found = pl.read_parquet("out.parquet")
    assert found["risk"].to_list() == pytest.approx([0.3, 0, 0.15, 0, 0, 0, 0, 0.5])
    assert found["risk"].to_list() == [
        expertshell.loads(SIGNS).evaluate(each).beliefs["risk"] for each in cases
    ]
    assert found["months"].to_list() == [None] * 6 + [36, 24]
    assert Path("bad.jsonl").read_text().startswith('{"age": true,"line":9,"reason":')
    assert "in.jsonl:2: column `age`" in from_json(['{"age":70}', '{"age":true}'], "-o out.csv").err


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        (pl.Series([b"\xff\x00", None]), "0xff00", "0xff00"),
        (pl.Series([[b"\xff"], None]), '["0xff"]', ["0xff"]),
        (
            pl.Series([{"a": b"\xff", "b": [True]}, None]),
            '{"a":"0xff","b":[true]}',
            {"a": "0xff", "b": [True]},
        ),
        (pl.Series([[1, 2], None], dtype=pl.Array(pl.Int8, 2)), "[1,2]", [1, 2]),
        (pl.Series([[timedelta(seconds=90)], None]), '["PT1M30S"]', ["PT1M30S"]),
        (pl.Series([date(2020, 1, 2), None]), "2020-01-02", "2020-01-02"),
        (pl.Series([2**31 - 1, None]).cast(pl.Date), "2147483647", "2147483647"),
        (pl.Series([" a ", None], dtype=pl.Categorical), " a ", " a "),
    ],
)
def test_parquet_types_as_text(column, text, value):
    pl.DataFrame({"today": ["rain", "dry"], "x": column}).write_parquet("in.parquet")
    for output in ("csv", "jsonl", "parquet"):
        assert shell(f"batch weather in.parquet -o out.{output}").status == 0
    assert [row["x"] for row in rows_of("out.csv")] == [text, ""]
    assert [json.loads(line)["x"] for line in Path("out.jsonl").read_text().splitlines()] == [value, None]
    assert pl.read_parquet("out.parquet")["x"].equals(column)


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_named_as_one(name, indent):
    Path(name).write_text(json.dumps([{"today": "rain"}], indent=indent))
    run = shell(f"batch weather {name} -o out.csv")
    assert run.status == 2 and "array" in run.err and "one object on each line" in run.err


@pytest.mark.parametrize(
    ("question", "rule", "same", "other"),
    [
        ("default no", "if age > 65 then x else not x\nif x then y", "yes", "no"),
        (
            "one of old, young\n  default young",
            "if age > 65 then x is old\nif x is old then y",
            "old",
            "young",
        ),
        ("number default 0", "if age > 65 then x = 2\nif x > 1 then y", "2", "3"),
    ],
)
def test_a_column_that_overrules_rules_is_reported(question, rule, same, other):
    text = f'ask age "?" number\nask x "?" {question}\n{rule}'
    Path("my.rules").write_text(text)
    # They agree, disagree twice, and then one or the other says nothing.
    table = {"age": ["70", "70", "80", "70", "?"], "x": [same, other, other, "?", same]}
    Path("in.csv").write_text(pl.DataFrame(table).write_csv() + f"bad,{other}\n")
    notice = "The column `x` overrules the rules for `x`; they disagree in 2 rows."
    run = shell("batch my.rules in.csv -o out.csv --rejects bad.csv --json")
    assert run.json["overruled"] == {"x": 2}
    assert notice in run.err
    with pytest.warns(UserWarning, match=notice):
        expertshell.loads(text).evaluate_many(table)
