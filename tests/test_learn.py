"""`learn`, against counts made by hand, a slow naive Bayes, and cases drawn from known weights."""

import csv
import math
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from expertshell.files.numbers import MISSING
from expertshell.syntax.formatter import format_text
from expertshell.values.words import key_of
from tests.helpers import beliefs, compiled, shell

# Of 4 who are ill, 3 have a fever; of 6 who are not, 1 has.
CLINIC = """\
fever,skin,ill
yes,red,yes
yes,red,yes
yes,pale,yes
no,?,yes
yes,pale,no
no,pale,no
no,pale,no
no,pale,no
no,red,no
no,blue,no
"""


def write(rows):
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def learn(table, options="--target ill"):
    Path("a.csv").write_text(table) if isinstance(table, str) else write(table)
    return shell(f"learn a.csv {options} --json")


def learned(table, options="--target ill"):
    return learn(table, options).json["rules"]


def refit(rules, table, options="--target ill --smoothing 0"):
    Path("own.rules").write_text(rules)
    return learn(table, f"{options} --refit own.rules")


def drawn(count, prior, chances, copies=1):
    """Cases of findings that are independent given `ill`, each with its chance if ill and if not."""
    random = np.random.default_rng(1)
    ill = random.random(count) < prior
    found = [random.random(count) < np.where(ill, *pair) for pair in chances]
    columns = [*[found[0]] * copies, *found[1:], ill]
    return [[*(f"x{number}" for number in range(len(columns) - 1)), "ill"], *np.transpose(columns).tolist()]


def test_counts_made_by_hand():
    text = learned(CLINIC, "--target ill --smoothing 0")
    assert "prior ill = 0.4  # 4 of 10 cases" in text
    assert "if fever then ill {LS 4.5, LN 0.3}  # 3/4, 1/6" in text
    assert "if skin is red then ill {LS 4}  # 2/3, 1/6" in text


def test_a_count_of_zero_is_smoothed():
    # (0 + 0.5) / (3 + 1.5) against (1 + 0.5) / (6 + 1.5)
    assert "if skin is blue then ill {LS 0.556}  # 0/3, 1/6" in learned(CLINIC)


def test_wet_days_in_seattle():
    days = [["no", "no"]] * 633 + [["no", "yes"], ["yes", "no"]] * 204 + [["yes", "yes"]] * 419
    text = learned([["wet today", "wet"], *days], "--target wet --smoothing 0")
    assert "prior wet = 0.427" in text
    assert "{LS 2.76, LN 0.433}" in text


@settings(max_examples=30)
@given(
    st.lists(st.tuples(*map(st.sampled_from, ["abc?", ["yes", "no", "?"], "pqr"])), max_size=25), st.data()
)
def test_counted_weights_are_naive_bayes(rows, data):
    rows += [
        (letter, truth, kind) for letter, truth, kind in zip("abc", ["yes", "no", "no"], "pqq", strict=True)
    ]
    rows += [("a", "no", kind) for kind in sorted({row[-1] for row in rows})]
    case = data.draw(st.sampled_from(rows))
    chances = {}
    for kind in {row[-1] for row in rows}:
        own = [row for row in rows if row[-1] == kind]
        chances[kind] = len(own)
        for place, values in enumerate((3, 2)):
            seen = [row[place] for row in own if row[place] != "?"]
            if case[place] != "?":
                chances[kind] *= (seen.count(case[place]) + 1) / (len(seen) + values)
    run = learn([("u", "v", "kind"), *rows], "--target kind --weights counted --smoothing 1")
    assume("says anything" not in run.err)
    answers = {name: cell for name, cell in zip("uv", case, strict=False) if name in run.json["questions"]}
    found = beliefs(run.json["rules"], **answers)
    expected = {f"kind is {kind}": chance / sum(chances.values()) for kind, chance in chances.items()}
    assert found
    assert found == pytest.approx({label: expected[label] for label in found}, abs=0.005)


@pytest.mark.parametrize("method", ["counted", "joint"])
def test_known_weights_are_found_again(method):
    text = learned(drawn(6000, 0.3, [(0.8, 0.2), (0.3, 0.6)]), f"--target ill --weights {method}")
    found = [float(each) for each in re.findall(r"(?:LS|LN|ill =) ([0-9.]+)", text)]
    assert found == pytest.approx([0.3, 4, 0.25, 0.5, 1.75], rel=0.15)


def test_copies_of_a_finding_share_its_weight():
    table, answers = drawn(2000, 0.5, [(0.75, 0.25)], copies=4), {f"x{each}": "yes" for each in range(4)}
    assert beliefs(learned(table), **answers)["ill"] == pytest.approx(0.75, abs=0.03)
    assert beliefs(learned(table, "--target ill --weights counted"), **answers)["ill"] > 0.98


def test_independent_findings_keep_their_counts():
    run = learn(drawn(2000, 0.5, [(0.75, 0.25), (0.4, 0.7), (0.1, 0.3)]))
    assert run.json["weights"]["ill"]["method"] == "counted"


@pytest.mark.parametrize("kinds", [("low", "high", "high"), ("low", "middle", "high")])
def test_numbers_are_cut_at_round_points(kinds):
    ages = np.random.default_rng(0).uniform(0, 100, 300).round(2).tolist()
    text = learned(
        [("age", "kind"), *((age, kinds[(age > 20) + (age > 65)]) for age in ages)], "--target kind"
    )
    assert set(re.findall(r"age [<>]=? ([0-9.]+)", text)) == {"20", "65"} - (
        {"65"} if kinds[1] == "high" else set()
    )
    assert beliefs(text, age=20)["kind is low"] > 0.95
    assert beliefs(text, age=20.5)["kind is low"] < 0.05
    assert beliefs(text)["kind is low"] == pytest.approx(sum(age <= 20 for age in ages) / 300, abs=0.001)
    Path("a.rules").write_text(text)
    assert shell("check --strict a.rules").status == 0
    assert shell("evaluate a.rules a.csv --target kind --json").json["accuracy"] == 1


def test_a_table_as_people_save_it_gives_the_same_rules():
    messy = CLINIC.replace(",", " ; ").replace("yes ; red", "Y ; red", 1).replace("no ; red", "0 ; RED")
    for gap in ("NA", "", "unknown"):
        assert learned(f"Clinic;;\n\n{messy.replace('?', gap)};;\n") == learned(CLINIC)


def test_useless_columns_and_rows_are_left_out_with_a_notice():
    header, *rows = (line.split(",") for line in CLINIC.split())
    rows = [[number, f"name {number}", "x", *row] for number, row in enumerate([*rows, ["no", "red", ""]])]
    run = learn([["id", "who", "ward", *header], *rows])
    assert run.json["left_out"] == {"an identifier": ["id", "who"], "only one value": ["ward"]}
    assert "Left out (an identifier): `id` and `who`." in run.err
    assert "Left out: 1 row with no `ill`." in run.err
    run = shell("learn a.csv --target ill --keep id --ignore SKIN --json")
    assert run.json["questions"] == ["id", "fever"]


def test_an_outcome_that_may_be_a_slip_is_named():
    table = CLINIC.replace(",yes\n", ",flu\n").replace(",no\n", ",cold\n").replace("blue,cold", "blue,cold.")
    assert learn(table).err == "a.csv:11: no other row has `cold.` for `ill`.\n"


def test_the_rarer_of_two_values_is_concluded_unless_another_is_named():
    table = CLINIC.replace(",yes\n", ",flu\n").replace(",no\n", ",cold\n")
    assert "prior ill is flu = 0.4" in learned(table)
    assert "prior ill is cold = 0.6" in learned(table, "--target ill --positive cold")


AWKWARD = [
    *["if", "is", "not", "yes", "no", "true", "prior", "goal", "rule 1", "otherwise", "none", "utility"],
    *["a", "a is b", "a and b", "a range", "x uncertain", "1,5 kg", "a_b", "a b", "1.", "R1:", "min", "İ"],
    *["a|b", "a # b", 'say "so"', "“so”", "a\\", "{cf 1}", "a\nb", "a?", "What is a?", "maybe", "<5", "ß"],
]
TEXTS = (
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=8)
).filter(lambda text: key_of(text) not in ("", "unknown") and text.strip() not in MISSING)


def texts(least, most):
    return st.lists(TEXTS, min_size=least, max_size=most, unique_by=key_of)


@settings(max_examples=settings().max_examples // 3)
@given(texts(3, 3), texts(2, 3), texts(2, 3))
def test_any_name_or_value_survives(names, values, classes):
    """Either finding tells the class, so the rules get every case right unless a text was mangled."""
    truths = {"yes": 1, "y": 1, "true": 1, "t": 1, "1": 1, "no": 0, "n": 0, "false": 0, "f": 0, "0": 0}
    for own in (values, classes):
        assume(len({truths.get(key_of(each), each) for each in own}) == len(own))
    pairs = list(zip(values, classes, strict=False)) * 2
    rows = [
        (value, str(number % (len(pairs) // 2) + 0.5), kind) for number, (value, kind) in enumerate(pairs)
    ]
    pl.DataFrame(rows * 4, names, orient="row").write_parquet("a.parquet")
    words = ["a.parquet", f"--target={names[2]}", "--json"]
    text = shell(["learn", *words]).json["rules"]
    assert format_text(text) == text
    assert len(compiled(text).base.questions) == 2
    Path("a.rules").write_text(text, encoding="utf-8")
    run = shell(["evaluate", "a.rules", *words])
    assert (run.json["accuracy"], run.err) == (1, "")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (CLINIC, "--target outcome", "its columns are fever, skin and ill"),
        (CLINIC.replace("no,red", "noo,red"), "", "a.csv:10: column `fever`: `noo` is neither yes nor no"),
        (CLINIC.replace("blue,no", "blue,on"), "", "a.csv:11: column `ill`: `on` is neither yes nor no"),
        ("age,ill\n3,y\n9,y\n4O,n\n51,n\n60,n\n7,y\n", "", "a.csv:4: column `age`: `4O` is not a number"),
        ("a,ill\nx,yes\nz,yes\n", "", "`ill` is `yes` in every row"),
        ("a,ill\n", "", "no row with a value for `ill`"),
        ("a,ill\nx,yes\nx,no\n", "", "no column of a.csv says anything about `ill`"),
        ("a,ill\n" + "".join(f"x,{each}\n" for each in range(30)), "", "30 different values in 30 rows"),
        (CLINIC, "--target ill -o a.csv", "would replace an input"),
        (CLINIC, "--target ill --refit flu --cuts 2", "--cuts does not go with --refit"),
        (CLINIC, "--target ill --refit flu", "a.csv:2: `illness` has no column for `yes`"),
    ],
)
def test_faults_are_named(table, options, message):
    run = learn(table, options or "--target ill")
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_a_third_answer_is_a_choice_when_kept():
    assert "one of no, perhaps, yes" in learned(
        CLINIC.replace("no,red", "perhaps,red"), "--target ill --keep fever"
    )


OWN = """\
# My own rules.
prior   ill = 0.01   # a guess

1. IF fever {LS 9, LN 0.9} THEN ill   # LS 9 is Monday's
rule rash
      if skin is red then ill {LS 2, LN 1} because "It itches 2 days."
if cough then ill {LS 3}
"""


def test_refit_changes_only_the_weights():
    run = refit(OWN, CLINIC)
    fitted = OWN.replace("0.01", "0.4").replace("LS 9, LN 0.9", "LS 4.5, LN 0.3").replace("LS 2", "LS 4")
    assert run.json["rules"] == fitted
    assert "those weights stay" in run.err
    assert Path("own.rules").read_text() == OWN


def test_a_value_that_undeclared_rules_never_name_is_something_else():
    Path("own.rules").write_text("if skin is red then ill {LS 4, LN 0.25, prior 0.5}")
    Path("a.csv").write_text("skin,ill\npale,no\n")
    for options in ("", "--enough 0.99"):
        run = shell(f"evaluate own.rules a.csv --target ill {options} --json")
        assert run.json["log_loss"] == pytest.approx(-math.log(0.8))
        assert "a.csv:2: column `skin`: `pale`" in run.err


@pytest.mark.parametrize(
    ("before", "after"),
    [
        # P(ill | fever) is 3/4, and (0.75 − 0.4) / (1 − 0.4) is 0.583.
        ("if fever then ill {cf 0.1}", "if fever then ill {cf 0.583}"),
        (
            "if fever then not ill {LS 2, LN 2, prior 0.5}",
            "if fever then not ill {LS 0.222, LN 3.33, prior 0.4}",
        ),
        (
            "if fever then ill {sensitivity 0.9, specificity 0.9, prior 0.5}",
            "if fever then ill {LS 4.5, LN 0.3, prior 0.4}",
        ),
    ],
)
def test_refit_of_each_kind_of_weight(before, after):
    assert refit(before, CLINIC).json["rules"] == f"{after}\n"


def test_refit_of_a_table():
    table = "hypotheses ill\n| | flu | cold |\n| prior | {} | {} | # mine\n| fever | {} | {} |\n"
    cases = CLINIC.replace(",yes\n", ",flu\n").replace(",no\n", ",cold\n")
    assert refit(table.format("1/2", 0.5, 0.9, 0.8), cases).json["rules"] == table.format(
        0.4, 0.6, 0.75, 0.167
    )


def test_refit_shares_the_weight_of_overlapping_rules():
    rules = "prior ill = 0.1\n" + "".join(f"if x{each} then ill {{LS 9, LN 0.1}}\n" for each in range(3))
    text = refit(rules, drawn(2000, 0.5, [(0.75, 0.25)], copies=3), "--target ill").json["rules"]
    assert beliefs(text, x0="yes", x1="yes", x2="yes")["ill"] == pytest.approx(0.75, abs=0.03)


def test_columns_of_rare_values_are_left_out_unless_kept():
    rows = [(f"day {n // 2}", f"b{n % 40}@example.org", f"ward {n % 12}", n % 4 == 0) for n in range(150)]
    run = learn([("date", "mail", "ward", "ill"), *rows])
    assert run.json["questions"] == ["ward"]
    assert "Left out (mostly rare values): `date` and `mail`." in run.err
    assert "example.org" not in run.json["rules"]
    assert "b0@example.org" in shell("learn a.csv --target ill --keep mail").out


@pytest.mark.parametrize(
    ("ill", "well", "gap", "asked"),
    [
        ("55%", "88,5 %", "-", "What is a, in %?"),
        ("5", "8", "–", "number"),
        ("yes", "no", "-", "yes/no"),
        ("red", "pale", "-", "one of pale, red"),
        ("+", "-", "?", 'one of "+", "-"'),
        ("x", "-", "?", 'one of "-", x'),
    ],
)
def test_percentages_and_dashes_are_read_alike_by_learn_and_batch(ill, well, gap, asked):
    rows = [(ill, "yes"), (well, "no")] * 9 + [(gap, "yes"), (gap, "no")]
    assert asked in learn([("a", "ill"), *rows], "--target ill -o a.rules").json["rules"]
    assert shell("batch a.rules a.csv -o b.csv").status == 0
    found = pl.read_csv("b.csv").select(pl.selectors.float()).to_series(-1)
    assert found.to_list() == pytest.approx([0.95, 0.05] * 9 + [0.5, 0.5], abs=0.001)
    run = shell("evaluate a.rules a.csv --target ill --json")
    assert (run.json["accuracy"], run.err) == (0.9, "")


def test_a_percentage_that_might_be_a_share_is_refused():
    assert "a.csv:3: column `a`: `0.6` has no %" in learn("a,ill\n55%,yes\n0.6,no\n").err
    Path("own.rules").write_text('ask a "What share (0.5 is 50%)?" number\nif a > 0.6 then ill')
    assert "`55%` is not an answer" in shell("evaluate own.rules a.csv --target ill").err


@pytest.mark.parametrize("options", ["", "--refit own.rules"])
def test_only_an_untouched_learned_file_is_replaced(options):
    Path("own.rules").write_text(OWN)
    out, options = Path("out.rules"), f"--target ill {options} -o out.rules"
    assert learn(CLINIC, options).status == shell("fmt out.rules").status == 0
    assert learn(CLINIC + "no,red,no\n", options).status == learn(CLINIC, options).status == 0
    text = out.read_text()
    for work in (text + "# mine\n", "# mine\n" + text, text.replace("0.4", "0.3"), text + "if (", OWN):
        out.write_text(work)
        run = learn(CLINIC, options)
        assert (run.status, out.read_text()) == (2, work)
        assert "so it is not replaced" in run.err
