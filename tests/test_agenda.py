"""Which questions are asked, in what order, and what is shown meanwhile."""

from itertools import product

import pytest

from expertshell.consultation.session import Consultation
from tests.helpers import compiled, consulted, parsed, shipped


def asked(text, *options, **answers):
    return list(consulted(compiled(text, *options), answers).asked)


def running(network, **answers):
    consultation = Consultation(network)
    consultation.set(parsed(network, answers))
    return consultation.agenda.running.beliefs


def test_needed_follows_the_goals_rules_and_pursues_what_they_read():
    text = "if a and b then m\nif c and m and d then goal is x\nif e then goal is y"
    assert asked(text, a="yes", b="yes", c="yes") == ["c", "a", "b", "d", "e"]
    assert asked(text, c="no") == ["c", "e"]


def test_bounds_are_carried_through_intermediate_conclusions():
    text = "if a and b then m {cf 0.3}\nif m and c then goal {cf 0.9}"
    assert asked(text, a="yes 0.5") == ["a"]
    assert asked(text, a="yes 0.9", b="yes") == ["a", "b", "c"]


def test_the_rest_of_an_or_that_holds_is_skipped():
    assert asked("if (a or b) and c then goal {cf 0.5}", a="yes") == ["a", "c"]


def test_all_asks_in_declared_order_but_a_guard_comes_first():
    text = 'ask b "?"\n when c\nask a "?"\nask c "?"\nif a then goal'
    assert asked(text, None, "all", c="yes") == ["c", "b", "a"]
    assert asked(text, None, "all") == ["c", "a"]


def test_a_question_that_rules_conclude_is_asked_only_if_they_leave_it_unknown():
    text = 'ask heat "?" number\nask fever "?"\nif heat > 38 then fever\nif fever then goal'
    assert asked(text, heat=39) == ["heat"]
    assert asked(text) == ["heat", "fever"]


def test_a_rule_waits_for_the_questions_that_it_names():
    assert running(shipped("weather"), today="rain")["tomorrow is rain"] == pytest.approx(5 / 7)


@pytest.mark.parametrize(
    "rules",
    [
        "if m is unknown then goal",
        "if a unless m then goal",
        'ask n "?" number\n default 1\nlet twice = 2 * n\nif twice > 1 then goal',
    ],
)
def test_fallbacks_wait_however_indirectly(rules):
    network = compiled(f'ask a "?"\nask b "?"\ngoal goal\nif b then m {{cf 0.9}}\n{rules}')
    assert running(network, a="yes")["goal"] == 0
    assert consulted(network, {"a": "yes"}).agenda.running.beliefs["goal"] == 1


def test_a_waiting_rule_does_not_set_off_a_fallback():
    network = compiled("if a or b then fault is x\nif b then other\nif fault is unknown then fault is y")
    assert running(network, a="yes")["fault is y"] == -1


def test_enough_stops_at_a_belief():
    text = "\n".join(f"if {name} then goal {{cf 0.8}}" for name in "abcd")
    assert asked(text, None, None, 0.95, a="yes", b="yes") == ["a", "b"]


def test_a_waiting_fallback_never_counts_toward_enough():
    assert asked("if a then fault is x\nif fault is unknown then fault is y", None, None, 0.9) == ["a"]


def test_settled_stops_once_the_leader_is_safe():
    text = "if a then g is x {cf 0.9}\nif b then g is y {cf 0.5}\nif c then g is y {cf 0.5}"
    assert asked(text, None, None, "settled", a="yes") == ["a"]
    assert asked(text, None, None, "settled", a="yes 0.7") == ["a", "b"]


def test_settled_compares_a_tables_columns_in_pairs():
    # `b` can change the odds of x to y by 2 at most, and `a` has made them 3.
    text = "hypotheses h\n| | x | y |\n| prior | .5 | .5 |\n| a | .9 | .3 |\n| b | .2 | .4 |"
    assert asked(text, None, None, "settled", a="yes") == ["a"]


def test_best_asks_by_expected_entropy():
    # `rare` would decide it, but is almost never present.
    text = (
        "hypotheses h\n| | x | y |\n| prior | .5 | .5 |\n| weak | .6 | .4 |\n"
        "| rare | .01 | 0 |\n| good | .9 | .2 |"
    )
    assert asked(text, None, "best") == ["good", "weak", "rare"]


def test_best_prefers_the_stronger_rule():
    text = "prior h = 0.3\nif weak {LS 1.5, LN 0.8} then h\nif strong {LS 9, LN 0.1} then h"
    assert asked(text, None, "best") == ["strong", "weak"]


def key(style, weight):
    """64 things in 6 levels, where each fork has a question of its own."""
    rules = []
    for path in map("".join, product("01", repeat=6)):
        tests = [f"{'not ' * (path[level] == '0')}q{path[:level]}" for level in range(6)]
        if style == "flat":
            rules.append(f"if {' and '.join(tests)} then thing is t{path}{weight}")
        for level in range(6) if style == "chained" else ():
            drawn = f"thing is t{path}" if level == 5 else f"g{path[: level + 1]}"
            rules.append(f"if {f'g{path[:level]} and ' * bool(level)}{tests[level]} then {drawn}{weight}")
    return "\n".join(dict.fromkeys(rules))


@pytest.mark.parametrize("strategy", ["needed", "best"])
@pytest.mark.parametrize("weight", ["", " {cf 0.95}"])
@pytest.mark.parametrize("style", ["flat", "chained"])
def test_a_key_of_64_things_takes_6_questions(style, weight, strategy):
    network = compiled(key(style, weight), None, strategy)
    for path in ("000000", "101101", "011010", "111111"):
        consultation = consulted(
            network, {f"q{path[:level]}": ["no", "yes"][int(path[level])] for level in range(6)}
        )
        assert len(consultation.asked) == 6
        assert [each.fact for each in consultation.agenda.final.verdicts(network.base.goals[0])] == [
            ("thing", f"t{path}")
        ]


def test_a_long_chain_of_questions_closes_at_once():
    guarded = "".join(f'ask q{at + 1} "?"\nwhen q{at}\nif q{at + 1} then h\n' for at in range(1000))
    assert asked(f'ask q0 "?"\n{guarded}') == ["q0"]
    concluded = "".join(f'ask q{at + 1} "?"\nif q{at} then q{at + 1}\n' for at in range(1000))
    assert asked(f'ask q0 "?"\n{concluded}if q1000 then h', q0="yes") == ["q0"]


def test_a_wide_rule_base_skips_what_cannot_matter():
    text = "".join(f"if a{at % 2} and b{at} then h {{cf 0.01}}\n" for at in range(200))
    assert asked(text, a0="no", a1="yes") == ["a0", "a1", *(f"b{at}" for at in range(1, 200, 2))]
