"""What known answers settle is concluded, and nothing more; `flip` and `check` claim only what they prove."""

import math
import shlex
from itertools import compress, product
from pathlib import Path

import pytest
from hypothesis import given, note

import expertshell
from expertshell.consultation.explain.flipping import flip
from expertshell.inference.evaluation import evaluate, leaders
from tests import oracle
from tests.generators import randoms
from tests.helpers import askable, beliefs, compiled, consulted, faults, parsed, shell

ANSWERS = {
    "yes/no": ["yes", "no"],
    "one of": ["a", "b", "c"],
    "whole number": ["-7", "0", "1", "2", "3", "4", "90"],
}


def plain_rules(random, arithmetic=True):
    """Chains, points and formulas, with no weights and nothing that presumes."""
    pick, lines, tests, numbers = random.choice, [], [], []

    def condition():
        parts = [pick(["", "", "not "]) + pick(tests)() for _ in range(pick([1, 1, 1, 2]))]
        return f" {pick(['and', 'or'])} ".join(parts)

    def formula():
        if not numbers or not arithmetic or random.random() < 0.6:
            return pick("0123")
        left, right = pick(numbers), pick([*numbers, "2"])
        return pick([f"{left} {pick('+-*/')} {right}", f"max({left}, {right})", f"min({left}, {right})"])

    def add_number(name):
        numbers.append(name)
        tests.extend([lambda: f"{name} {pick(['<', '<=', '=', '>=', '>'])} {pick('123')}"] * 2)

    def chain(drawn):
        branches = [f"if {condition()} then {drawn()}" for _ in range(random.randint(1, 3))]
        return " else ".join(branches + [drawn()] * (random.random() < 0.8))

    for name in "pqr":
        kind = pick(list(ANSWERS))
        guard = f"\n when {condition()}" if tests and random.random() < 0.25 else ""
        lines.append(f'ask {name} "?" {kind}{" a, b, c" if kind == "one of" else ""}{guard}')
        if kind == "whole number":
            add_number(name)
        else:
            tests.append(
                lambda name=name, kind=kind: name if kind == "yes/no" else f"{name} is {pick('abc')}"
            )
    for name in "stuv"[: random.randint(1, 4)]:
        roll = random.random()
        if roll < 0.3:
            lines.append(chain(lambda name=name: f"{name} = {formula()}"))
        elif roll < 0.45:
            first = condition()
            lines += [
                f"if {first} then {name} = {formula()}",
                f"if {pick([f'not ({first})', condition()])} then {name} = {formula()}",
            ]
        elif roll < 0.65:
            lines += [f"if {condition()} then {name} {pick('++-')}= {formula()}" for _ in range(3)]
        elif roll < 0.8:
            lines.append(f"let {name} = {formula()} + {pick(numbers or '1')}")
        else:
            lines.append(chain(lambda name=name: name))
            tests.append(lambda name=name: name)
            continue
        add_number(name)
    lines += [chain(lambda: f"z is {pick('ab')}"), f"goal z, {name}"]
    return "\n".join(lines)


def setting(random, **options):
    text = plain_rules(random, **options)
    network = compiled(text)
    every = {key: ANSWERS[each.type.keyword] for key, each in network.base.questions.items()}
    answers = {key: random.choice(own) for key, own in every.items()}
    note(f"{text}\n{answers}")
    return network, every, answers


def ends(evaluation, variable):
    value = evaluation.belief(variable.facts[0])
    least, greatest = evaluation.range_of(variable) or (value, value)
    return (
        None
        if least is greatest is None
        else (-math.inf if least is None else least, math.inf if greatest is None else greatest)
    )


@given(randoms)
def test_ranges_agree_with_the_oracle(random):
    network, _, answers = setting(random)
    answers = {key: text for key, text in answers.items() if random.random() < 0.5}
    evaluation, slow = evaluate(network, parsed(network, answers)), oracle.Oracle(network.base, answers)
    for variable in network.base.variables.values():
        for fact in variable.facts:
            assert evaluation.belief(fact) == pytest.approx(slow.belief(fact)), fact
        if variable.type.is_scalar:
            expected = slow.range_of(variable.facts[0])
            assert ends(evaluation, variable) == (
                None if expected == oracle.ANY else pytest.approx(expected)
            ), variable.name


@given(randoms)
def test_no_filling_in_contradicts_what_is_concluded(random):
    network, every, answers = setting(random)
    known = askable(network, {key: text for key, text in answers.items() if random.random() < 0.5})
    concluded = evaluate(network, parsed(network, known))
    fillings = [
        dict(zip(every, texts, strict=True))
        for texts in product(*([known[key]] if key in known else own for key, own in every.items()))
    ]
    for filling in fillings:
        filled = evaluate(network, parsed(network, askable(network, filling)))
        if filled.conflicts:
            # A rule that has fired stands until another contradicts it. No range may have been given then.
            assert not {each.conclusion for each in filled.conflicts} & concluded.ranges.keys()
            continue
        for variable in network.base.variables.values():
            if variable.type.is_scalar and (found := ends(concluded, variable)):
                low, high = ends(filled, variable)
                assert found[0] - 1e-9 <= low <= high <= found[1] + 1e-9, (variable.name, filling)
            elif not variable.type.is_scalar:
                assert all(concluded.belief(fact) in (0, filled.belief(fact)) for fact in variable.facts), (
                    filling
                )


@given(randoms)
def test_skipping_changes_no_value_and_no_range(random):
    network, _, answers = setting(random)
    answers = {key: random.choice([text, text, "unknown"]) for key, text in answers.items()}
    asked, everything = (
        consulted(network, answers).agenda.final,
        evaluate(network, parsed(network, askable(network, answers))),
    )
    for goal in network.base.goals:
        assert (asked.range_of(goal), list(map(asked.belief, goal.facts))) == (
            everything.range_of(goal),
            list(map(everything.belief, goal.facts)),
        )


@given(randoms)
def test_flip_agrees_with_exhaustive_search(random):
    network, every, answers = setting(random, arithmetic=random.random() < 0.5)
    consultation, goal = consulted(network, answers), network.base.variables["z"]
    now, said = (
        leaders(network, goal, consultation.agenda.final.values),
        {key: each.text for key, each in consultation.answers.items()},
    )
    others = [
        dict(zip(every, texts, strict=True))
        for texts in product(*([*own, "unknown"] for own in every.values()))
    ]
    values = network.run(network.vary({}, [parsed(network, other) for other in others]))
    sizes = [
        sum(other[key] != text for key, text in said.items())
        for other in compress(others, (now != leaders(network, goal, values).T).any(axis=1))
        # A skipped question counts only where a dialog could ask it.
        if all(
            key in said or text == "unknown" or key in askable(network, other) for key, text in other.items()
        )
    ]
    search = flip(consultation, goal)
    assert search.flips or not sizes
    assert search.flips or search.is_proved or search.sampled
    for changes, result in search.flips:
        assert len(changes.keys() & said.keys()) == search.searched <= min(sizes, default=3)
        assert (leaders(network, goal, result.values) != now).any()


SCORES = """
if pulse > 130 then a = 7 else a = 0
if temperature > 39 then b = 2 else b = 0
let total = a + b
if total >= 7 then risk is high else risk is low
"""


def test_a_range_settles_a_comparison_and_ends_the_dialog():
    result = expertshell.loads(SCORES).evaluate({"pulse": 150})
    assert (result.leaders, result.ranges, result.missing) == (
        {"risk": ["high"]},
        {"b": (0, 2), "total": (7, 9)},
        {},
    )
    assert consulted(compiled(SCORES), {"pulse": 150}).asked == ("pulse",)
    assert "may still give b = 2" in str(result.how())


def test_an_unknown_answer_ends_no_dialog_that_others_could_settle():
    text = SCORES.replace("b = 2", "b = 8")
    consultation = consulted(compiled(text), {"temperature": 40})
    assert (consultation.asked, consultation.agenda.final.beliefs["risk is high"]) == (
        ("pulse", "temperature"),
        1,
    )


def test_a_question_that_cannot_help_is_still_skipped():
    assert consulted(
        compiled("let bmi = weight / height ^ 2\nif bmi > 30 then obese\ngoal obese, bmi"), {}
    ).asked == ("weight",)


def test_a_result_names_its_range_and_what_would_settle_it():
    Path("s.rules").write_text(f"{SCORES}let open = max(a, extra)\ngoal total, risk, open")
    assert shell("run s.rules --set temperature=40").out == (
        "total: 2 to 9, an answer to pulse could settle it\n"
        "open: at least 0, answers to pulse and extra could settle it\n"
        "risk: these answers do not settle it; an answer to pulse could\n"
    )
    data = shell("run s.rules --set temperature=40 --json").json
    assert (data["ranges"]["open"], data["missing"]["risk"]) == ([0, None], ["pulse"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if x > 1 then n = 1 else if x < 1 then n = 2", None),
        ("if x >= 1 then n = 1\nif x < 1 then n = 2", (1, 2)),
        ("if x >= 1 then n = 1\nif x <= 1 then n = 2", None),
        ("if 1 / x > 1 then n = 1 else n = 2", None),
        ("if x > 1 then n = 1 / x else n = 2", None),
        ('ask x "?" whole number\nif x <= 2 then n = 1\nif x >= 3 then n = 2', (1, 2)),
        ('ask x "?" number from 0 to 5\nlet n = x + 1', None),
        ('ask a "?"\nask x "?" number when a\nif x > 1 then n = 1 else n = 2', None),
        ('ask a "?"\nask x "?" number when a else 0\nif x > 1 then n = 1 else n = 2', (1, 2)),
        ("if a then n += 2\nif b then n -= 1", (-1, 2)),
        ("let n = abs(x) ^ 2 + 1", (1, None)),
        ("let n = floor(min(x, 2.5))", (None, 2)),
        ("let n = month(d) + mod(x, 2)", (1, 14)),
        ("let n = max(d, 2025-01-31) + months(1)", ("2025-02-28", None)),
        ("let n = years between(min(d, 2000-01-01), 2018-01-01)", (18, None)),
    ],
)
def test_a_number_has_a_range_only_if_every_filling_in_gives_it_a_value(text, expected):
    assert expertshell.loads(text).evaluate({}).ranges.get("n") == expected


def test_limits_give_no_range_and_is_known_ignores_one():
    assert beliefs('ask dose "?" number from 0 to 5\nif dose < 10 then safe') == {"safe": 0}
    assert beliefs("if a then n = 1 else n = 2\nif n is known then settled") == {"settled": -1}


def test_points_stay_open_only_for_a_question_that_applies_and_has_no_answer():
    rules = expertshell.loads('ask a "?"\nask b "?" when a\nif a then n += 1\nif b then n += 10')
    found = [rules.evaluate(each) for each in ({"a": False}, {"a": True}, {"a": True, "b": "yes 0.1"})]
    assert [(each.values["n"], each.ranges.get("n")) for each in found] == [
        (0, None),
        (None, (1, 11)),
        (1, None),
    ]
    assert "not both" in faults("if a then n = 1\nif b then n += 1")[0].message


def test_branches_that_agree_draw_their_conclusion():
    text = (
        "if temperature > 40 then triage is red\nelse if unconscious then triage is red\nelse triage is green"
    )
    assert beliefs(text, unconscious="yes") == {"triage is green": -1, "triage is red": 1}
    assert beliefs(text, unconscious="no") == {"triage is green": 0, "triage is red": 0}
    proof = expertshell.loads(text).evaluate({"unconscious": True}).how()[0]
    assert "whichever branch" in proof.parts[0].text


STATUS = """
if age >= 18 then status is approved
if age <= 18 then status is declined
advice status is approved "Welcome."
"""


def test_two_values_at_once_are_said_to_be_so_or_are_a_conflict():
    assert "status is approved: definitely (1.00), both at once" in str(
        expertshell.loads(STATUS).evaluate({"age": 18})
    )
    (warning,) = expertshell.check_text(STATUS)
    assert (warning.code, warning.help.splitlines()[-1]) == ("contradiction", "--set age=18")
    assert expertshell.check_text(f"{STATUS}goal status any of approved, declined") == []

    text = f"{STATUS}if status is approved then card\ngoal status one of approved, declined, referred\n"
    rules = expertshell.loads(text)
    result = rules.evaluate({"age": 18})
    assert (result.advice, result.beliefs["card"], result.beliefs["status is approved"]) == ([], 0, None)
    assert result.conflicts == [("status", ["typed rule 2", "typed rule 3"])]
    assert rules.evaluate({"age": 19}).advice == ["Welcome."]
    assert "contradiction" in [each.code for each in expertshell.check_text(text)]
    assert expertshell.format_text(text) == text.lstrip()


def test_the_values_of_an_exclusive_goal_may_read_each_other():
    text = "if bad then s is never else s is maybe\nif s is not never then s is maybe\n"
    text += "goal s one of maybe, never"
    assert beliefs(text, bad="no") == {"s is maybe": 1, "s is never": -1}
    assert "has no value `other`" in faults("if a then s is other\ngoal s one of this, that")[0].message
    assert expertshell.loads(
        "if a then suspect one of us and motive\ngoal suspect one of us, motive"
    ).goals == ("suspect one of us", "motive")


def test_ranges_of_one_number_are_one_variable_in_a_table():
    table = "hypotheses h\n| | a | b |\n| prior | 0.5 | 0.5 |\n"
    table += "| age < 40 | 0.8 | 0.2 |\n| age >= 40 | 0.2 | 0.8 |"
    assert beliefs(table, age=30)["h is a"] == pytest.approx(0.8)
    # With more than 1 to a column, they can only be meant as findings of their own.
    assert beliefs(table.replace("0.2 | 0.8", "0.6 | 0.8"), age=30)["h is a"] == pytest.approx(0.32 / 0.36)
    assert [each.code for each in expertshell.check_text(table.replace(">= 40", ">= 30"))] == [
        "shared-evidence"
    ]


def test_a_result_names_the_defaults_that_it_rests_on():
    rules = expertshell.loads('ask a "?"\nask b "?" default yes\nif a or b then c')
    assert [rules.evaluate(each).assumed for each in ({"a": False}, {"a": True}, {"b": True})] == [
        ["b"],
        [],
        [],
    ]
    assert str(rules.evaluate({"a": False, "b": None})).endswith("Assumed, for lack of an answer: b = yes.")


def test_a_sum_over_a_question_that_does_not_apply_points_to_else():
    text = (
        'ask job "?"\nask wages "?" money when job\n default 0\nask rent "?" money\nlet income = wages + rent'
    )
    assert "`else 0`" in str(expertshell.loads(text).evaluate({"job": False, "rent": 5}))
    (warning,) = expertshell.check_text(text)
    assert (warning.code, warning.help) == ("no-else", "write `when job else 0`")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("if late then score = score + 2", "score += …"),
        ("let count = belief(a) + belief(b)", "count += 1"),
        ("prior a = 0.3\nif a then b {cf 0.5}", "this prior changes nothing"),
        ("if rain then wet\nif no rain then dry", "did you mean `not rain`"),
        ("if situation is bad then wet\nif the situation is good then dry", "did you mean `situation`"),
    ],
)
def test_check_warns_of_habits_from_elsewhere(text, told):
    assert told in "".join(map(str, expertshell.check_text(text)))


def test_a_rule_that_acts_by_its_ln_is_not_dead():
    text = "prior hygiene = 0.5\nprior quality = 0.5\nif clean then hygiene {LN 0.1}\n"
    text += "if hygiene then quality {LS 1.5, LN 0.2}"
    assert expertshell.check_text(text) == []


def test_check_finds_one_gap_in_a_million_and_says_where_it_only_sampled():
    rules = [f"if {'not ' * (at % 3 == 0)}q{at} then kind is v{at % 2}" for at in range(20)]
    Path("g.rules").write_text("\n".join([*rules, "goal kind any of v0, v1"]))
    (warning,) = shell("check g.rules --json").json["diagnostics"]
    given = shlex.split(warning["help"].splitlines()[-1])[1::2]
    assert sorted(given) == sorted(f"q{at}={'no' if at % 3 else 'yes'}" for at in range(20))

    Path("g.rules").write_text("if x * y > 5 then kind is a\nif y * x <= 5 then kind is b")
    assert shell("check g.rules").out.startswith("Only some sets of answers were tried for `kind`")
    Path("g.rules").write_text("if x * y > 5 then kind is a else kind is b")
    assert shell("check g.rules").out == "No faults found.\n"


@pytest.mark.parametrize(
    ("condition", "found"),
    [
        ("debt / 12 > 400", "debt = 4801 (over 4800, not 0)"),
        ("debt * 1.19 = 119", "debt = 100 (not 0)"),
        ("abs(sqrt(debt) - 40) < 0.5", "debt = "),
        ("debt ^ 2 + debt < -0.2 or debt * 3 >= 1", "debt = -0.3 (under -0.2763932"),
    ],
)
def test_flip_solves_through_arithmetic(condition, found):
    Path("d.rules").write_text(f"if {condition} then bad loan {{LS 20, LN 0.5, prior 0.1}}")
    shown = shell("consult d.rules", "0\nflip\n").out
    assert f"It takes 1 changed answer to change that:\n  {found}" in shown


def test_flip_claims_none_only_where_it_has_proved_it():
    Path("d.rules").write_text("if debt * debt < 0 then bad {LS 20, LN 0.5, prior 0.1}")
    assert "only some answers to debt were tried" in shell("consult d.rules", "0\nflip\n").out
    Path("d.rules").write_text("if debt < 0 and debt > 1 then bad {LS 20, LN 0.5, prior 0.1}")
    assert "No change to the 1 answer" in shell("consult d.rules", "0\nflip\n").out


def test_flip_finds_a_birthday():
    rules = expertshell.loads(
        "if years between(born, today()) >= 18 then adult else not adult", today="2027-01-04"
    )
    assert rules.evaluate({"born": "1980-05-05"}).flip().found[0].changes == {"born": "2009-01-05"}


def test_flip_follows_the_questions_that_a_change_opens():
    assert (
        "sky = clear (not overcast), and then forecast = sunny"
        in shell("consult sunglasses", "overcast 1\nflip\n").out
    )
