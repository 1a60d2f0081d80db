"""Recording, replaying, saving and resuming."""

import stat
from pathlib import Path
from xml.etree import ElementTree

import pytest

from expertshell.files import examples
from tests.helpers import shell

WEATHER = examples.locate("weather", examples.RULES).read_text()
RAINY = "rain\nlow\ncold\nclear\n"


def replayed(text):
    Path("d.dialog.yaml").write_text(text)
    return shell("replay d.dialog.yaml")


@pytest.mark.parametrize(
    ("name", "typed"), [("weather", RAINY), ("weather-cf", "rain\nlow\n0.8\ncold\n0.9\n")]
)
def test_a_recording_replays_to_the_same_result(name, typed):
    piped = shell(f"consult {name} --record r.dialog.yaml --json", typed).json
    (case,) = shell("replay r.dialog.yaml --json").json["cases"]
    assert (case["passed"], case["asked"], case["beliefs"]) == (True, piped["asked"], piped["beliefs"])
    assert stat.S_IMODE(Path("r.dialog.yaml").stat().st_mode) == 0o600


def test_a_recording_is_written_after_every_answer():
    assert shell("", "consult weather --record r.yaml\nrain\nlow\nno such thing").status == 2
    assert shell("replay r.yaml --json").json["cases"][0]["asked"] == ["today", "humidity"]


def test_a_recording_finds_its_rules_from_its_own_folder():
    Path("out").mkdir()
    Path("mine.rules").write_text("if no then on")
    shell("consult mine.rules --record out/r.dialog.yaml", "yes")
    assert shell("replay out --json").json["cases"][0]["beliefs"] == {"on": 1}


def test_a_replay_that_differs_says_where_and_how():
    run = replayed(
        "rulebase: weather\ndialog:\n  - {ask: today, answer: rain}\n"
        "  - answer: low\n    expect: {tomorrow is dry: 0.81}"
    )
    assert run.status == 1
    assert (
        "d.dialog.yaml:5:31: differs: step 2: expected `tomorrow is dry` to be 0.81, but got 0.8000"
        in run.out
    )


@pytest.mark.parametrize(
    ("written", "status"),
    [("0.71", 0), ("0.714", 0), ("7.143e-1", 0), ("0,71", 0), ("0.7", 1), ("0.710", 1), ("null", 1)],
)
def test_expectations_hold_to_the_decimals_written_two_at_the_least(written, status):
    text = f"rulebase: weather\ndialog:\n  - answer: rain\n    expect:\n      Tomorrow is Rain: {written}"
    assert replayed(text).status == status


def test_after_rules_are_reordered_cases_pass_and_the_dialog_names_the_other_question():
    Path("x.rules").write_text("if b then x {cf 0.5}\nif a then x {cf 0.5}")
    run = replayed(
        "rulebase: x.rules\ndialog:\n  - {ask: a, answer: yes}\ncases:\n"
        "  - {name: both, answers: {a: yes, b: yes}, expect: {x: 0.75}}"
    )
    assert "step 1: expected the question `a`, but `b` came instead" in run.out
    assert "passed  d.dialog.yaml: both" in run.out


@pytest.mark.parametrize(
    "command", ["save x.yaml", "report x.md", "edit", "load car", "replay weather", "exit"]
)
def test_a_dialog_file_writes_and_runs_nothing(command):
    run = replayed(f"rulebase: weather\ndialog:\n  - do: {command}")
    assert (run.status, "may not" in run.out) == (1, True)
    assert [path.name for path in Path().iterdir()] == ["d.dialog.yaml"]


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(30)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "1:1: error: this is not a dialog file"),
        ("name: a build\non: push", "not a dialog file"),
        ("rulebase: weather", "incomplete"),
        ("rulebase: weather\ndialog:\n  - ask: today\n   answer: rain", "4:4: error: this is not valid YAML"),
        ("rulebase: weather\ndialog:\n  - ask: today\n    anser: rain", "did you mean `answer`?"),
        ("rulebase: weather\nrulebase: car\ndialog: []", "2:1: error: `rulebase` is given twice"),
        ("rulebase: wether\ndialog: []", "did you mean `weather`"),
        ("rulebase: weather\ndialog: rain", "expected a list"),
        ("rulebase: weather\ncalculus: fuzzy\ndialog: []", "2:11"),
        ("rulebase: weather\ndialog: " + "[" * 100_000, "nest"),
        (BOMB, "aliases stand for more than"),
    ],
    ids=range(11),
)
def test_a_damaged_file_gets_a_clear_error(text, words):
    for run in (replayed(text), shell("consult --resume d.dialog.yaml")):
        assert run.status == 2
        assert words in run.err


def test_save_and_resume():
    assert (
        "expertshell consult --resume weather.dialog.yaml" in shell("consult weather", "rain\nlow\nsave").out
    )
    resumed = shell("consult --resume weather.dialog.yaml --json", "cold\nclear").json
    assert resumed == shell("consult weather --json", RAINY).json


def test_saving_without_a_name_replaces_no_other_file():
    for typed in ("rain\nsave\nsave", "dry\nsave"):
        shell("consult weather", typed)
    assert "rain\n" in Path("weather.dialog.yaml").read_text()
    assert "dry\n" in Path("weather-2.dialog.yaml").read_text()


def test_resuming_against_edited_rules_keeps_what_fits_and_names_the_rest():
    Path("w.rules").write_text(WEATHER)
    shell("consult w.rules --record r.yaml", RAINY)
    Path("w.rules").write_text(WEATHER.replace("low", "lowish").replace("sky", "cloud"))
    run = shell("consult w.rules --resume r.yaml", "facts")
    assert "humidity = low:" in run.err
    assert "sky = clear:" in run.err
    assert "today        rain\n  temperature  cold\n" in run.out
    assert shell("consult --resume r.yaml --record r.yaml").status == 2


def test_a_foreign_saved_file_is_refused():
    shell("consult weather --record r.yaml", RAINY)
    run = shell("consult car --resume r.yaml")
    assert (run.status, "a consultation of weather, not of car" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("target", "words"),
    [("mine", "replace an input"), ("t.yaml", "holds tests"), ("no/r.yaml", "cannot write")],
)
def test_a_recording_never_costs_another_file(target, words):
    files = {"mine": "if a then b", "t.yaml": "rulebase: mine\ncases:\n  - answers: {a: yes}"}
    for name, text in files.items():
        Path(name).write_text(text)
    run = shell(f"consult mine --record {target}", "yes")
    assert (run.status, words in run.err) == (2, True)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_update_rewrites_only_the_values_that_differ():
    # After rain the odds are 2.5 : 1 for rain and 0.4 : 1 for dry; low humidity makes the latter 4 : 1.
    template = (
        "# żółć 天気\r\nrulebase: weather\r\ndialog:\r\n  - answer: rain   # first\r\n"
        "    expect: {{tomorrow is rain:  {}, tomorrow is dry: 0.29}}\r\n"
        "  - answer: low\r\n    expect:\r\n      tomorrow is dry: {}  # why\r\n      tomorrow is rain:{}\r\n"
        "cases:\r\n  - {{answers: {{today: rain}}, expect: {{tomorrow is dry: {}, tomorrow: {}}}}}\r\n"
    )
    path = Path("d.dialog.yaml")
    path.write_bytes(template.format("0.500", "0,1", "", "'1.0e-1'", "dry").encode())
    run = shell("replay . --update")
    assert (run.status, run.out.splitlines()[-1]) == (0, "2 passed, 0 failed, 5 values updated")
    assert "tomorrow: dry → rain" in run.out
    assert path.read_bytes() == template.format("0.714", "0,80", " 0.7143", "'2.9e-01'", "rain").encode()
    assert shell("replay .").status == 0


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("dialog:\n  - {ask: sky, answer: clear, expect: {tomorrow is rain: 0.1}}", 1, "question order"),
        ("cases:\n  - {answers: {today: snow}, expect: {tomorrow is rain: 0.1}}", 1, "cannot update"),
        ("cases:\n  - {answers: {today: rain}, expect: {tomorrow is rain: 0,71}}", 1, "decimal point"),
        (
            "cases:\n  - expect: &e {tomorrow is rain: 0.5}\n  - {answers: {today: dry}, expect: *e}",
            1,
            "anchor",
        ),
        ("cases:\n  - expect: {tomorrow is rain: 0.1}\n  - expect: {tomorrow is", 2, "not valid YAML"),
        (
            "cases:\n  - expect: {tomorrow is rain: 0.1}\n  - expect: {tomorrow is rain: [1]}",
            2,
            "single value",
        ),
    ],
)
def test_update_says_what_it_cannot_mend_and_leaves_it(text, status, words):
    Path("d.dialog.yaml").write_text(text := f"rulebase: weather\n{text}")
    run = shell("replay d.dialog.yaml --update")
    assert (run.status, words in run.out + run.err, Path("d.dialog.yaml").read_text()) == (status, True, text)


FAULTS = "if a then fault is fuse {cf 0.6}\nif b then fault is bulb {cf 0.4}\nif c then fault is wire\n"


@pytest.mark.parametrize(
    ("edited", "after"),
    [
        (FAULTS.replace("0.4", "0.5"), None),
        (FAULTS.replace("0.4", "0.7"), "bulb"),
        (FAULTS + "if a and b then fault is mains {cf 0.9}", "mains"),
        (
            "if c then fault is wire\nif b then fault is bulb {cf 0.7}\nif a then fault is fuse {cf 0.6}",
            "bulb",
        ),
    ],
    ids=["a figure only", "overtaken", "by a new value", "in another order"],
)
def test_a_changed_conclusion_is_told_from_a_changed_figure(edited, after):
    Path("x.rules").write_text(FAULTS)
    shell("consult x.rules --record r.dialog.yaml", "yes\nyes\nno")
    assert shell("replay .").status == 0
    Path("draft.rules").write_text(edited)
    runs = [shell("replay . --rules draft.rules")]
    Path("x.rules").write_text(edited)
    for run in (*runs, shell("replay .")):
        assert run.status == 1
        assert run.out.partition("The conclusion changed in 1 of 1 case:\n")[2].splitlines()[:2] == (
            ["  r.dialog.yaml", f"    fault: fuse → {after}"] if after else []
        )


def test_other_rules_are_compared_even_where_nothing_is_expected():
    Path("x.rules").write_text(FAULTS)
    Path("y.rules").write_text(FAULTS.replace("0.6", "0.3"))
    Path("d.dialog.yaml").write_text("rulebase: x\ncases: [{answers: {a: yes, b: yes}}, {answers: {a: yes}}]")
    run = shell("replay . --rules y")
    assert (run.status, "case 1\n    fault: fuse → bulb\n1 passed, 1 failed" in run.out) == (1, True)
    assert shell("replay . --rules y --update").status == 2


def test_a_leader_without_a_saved_figure_is_only_perhaps_new():
    Path("x.rules").write_text(FAULTS)
    run = replayed("rulebase: x\ncases: [{answers: {a: yes, b: yes}, expect: {fault is bulb: 0.3}}]")
    assert "fault: bulb → fuse (perhaps: no figure for fuse was saved)" in run.out


def test_junit_is_valid_whatever_the_names():
    Path("broken.dialog.yaml").write_text("rulebase: [")
    Path("d.dialog.yaml").write_text(
        'rulebase: weather\ncases:\n  - name: "<a> & ]]> \\x01\\uffff\\"ż"\n'
        "    expect: {tomorrow is rain: 0.9}\n  - name: fine",
        encoding="utf-8",
    )
    assert shell("replay . --junit out.xml").status == 2
    root = ElementTree.parse("out.xml").getroot()
    assert root.attrib == {"tests": "3", "failures": "1", "errors": "1"}
    assert [(case.get("name"), [each.tag for each in case]) for case in root.iter("testcase")] == [
        ("broken.dialog.yaml", ["error"]),
        ('<a> & ]]> \\x01\ufffd"ż', ["failure"]),
        ("fine", []),
    ]


@pytest.mark.parametrize("target", ["mine", "other.dialog.yaml"])
def test_junit_never_costs_another_file(target):
    files = {"mine": "if a then b", "t.yaml": "rulebase: mine\ncases: []", "other.dialog.yaml": "# mine"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert shell(f"replay t.yaml --junit {target}").status == 2
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_coverage_counts_branches():
    rules = (
        "if n > 9 then size is big\nelse if n > 5 then size is fair\nelse size is small\nif n > 0 then some\n"
    )
    Path("my.rules").write_text(rules)
    Path("my.dialog.yaml").write_text("rulebase: my.rules\ncases:\n  - answers: {n: 7}\n")
    assert shell("replay my.dialog.yaml --coverage").out.splitlines()[2:] == [
        "my.rules:1:1: branch 1 of 3 of rule at line 1 never fired",
        "my.rules:3:6: branch 3 of 3 of rule at line 1 never fired",
        "2 of 4 branches fired",
    ]


def test_coverage_counts_the_rows_of_tables():
    Path("my.rules").write_text(
        'ask sky "?" one of clear, grey\nask windy "?"\n'
        "hypotheses day\n  | | wet | dry |\n  | prior | 0.5 | 0.5 |\n"
        "  | sky is clear | 0.1 | 0.8 |\n  | windy | 0.6 | 0.4 |\n  | sky is grey | 0.9 | 0.2 |\n"
        "decide coat\n  | | day is wet | day is dry |\n  | take | 1 | 0 |\n  | leave | 0 | 1 |\n"
    )
    Path("my.dialog.yaml").write_text("rulebase: my.rules\ncases:\n  - answers: {sky: grey, windy: no}\n")
    report = shell("replay my.dialog.yaml --coverage --json").json
    assert report["never_fired"] == [
        "my.rules:6:5: row `sky is clear` of table day never held",
        "my.rules:7:5: row `windy` of table day never held",
        "my.rules:12:5: row `leave` of table coat was never chosen",
    ]
    assert report["coverage"] == {"branches": 0, "branches_fired": 0, "rows": 5, "rows_held": 2}
