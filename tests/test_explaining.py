"""Questioning a consultation."""

from pathlib import Path

import pytest

from expertshell.consultation.session import Consultation
from expertshell.errors import ExpertShellError
from expertshell.shell.state import perform
from tests.helpers import compiled, consulted, parsed, shell, shipped

RAINY = {"today": "rain", "humidity": "low", "temperature": "cold", "sky": "clear"}


def at(network, **answers):
    consultation = Consultation(network)
    consultation.set(parsed(network, answers))
    return consultation


def test_why_tells_the_known_from_the_open_and_what_each_answer_would_do():
    shown = perform(at(shipped("weather"), today="rain"), "why")
    for words in (
        "rule 3: if today is rain and humidity is low",
        "known: today is rain",
        "open: humidity is low",
    ):
        assert words in shown
    assert "low: fires rule 3; tomorrow is dry 0.29 → 0.80" in shown


def test_why_climbs_from_the_question_to_the_goal():
    shown = perform(at(compiled("rule top if m then goal\nrule bottom if a then m")), "why")
    assert shown.index("rule bottom") < shown.index("rule top")


def test_how_shows_arithmetic_reasons_and_shares():
    shown = perform(consulted(shipped("weather"), RAINY), "how tomorrow is dry")
    # ln 10 is 64% of |ln 0.4| + ln 10 + ln 1.5.
    assert "rule 3 ████░░ +64%  odds 0.4 × LS 10 = 4 → 0.8000" in shown
    assert "Dry air cannot feed the rain for long." in shown


def test_how_stays_short_where_many_paths_share_rules():
    rules = [
        f"if {source}{level} then {target}{level + 1} {{cf 0.9}}"
        for level in range(60)
        for source in "abc"
        for target in "abc"
    ]
    shown = perform(at(compiled("\n".join(rules)), a0="yes", b0="yes", c0="yes"), "how a60")
    assert len(shown.splitlines()) < 80
    assert "(shown above)" in shown


def test_how_sums_up_the_weaker_rules():
    network = compiled("\n".join(f"if a then goal {{cf {number / 1000}}}" for number in range(1, 41)))
    assert "30 weaker rules" in perform(at(network, a="yes"), "how")
    assert perform(at(network, a="yes"), "how --all").count("typed rule") == 40


def test_whynot_names_the_clause_that_stopped_each_rule():
    text = (
        "rule 1 if a and b then x\nrule 2 if a unless c then x\n"
        "rule 3 if d then x\nrule 4 if m then x\nrule 5 if b then m"
    )
    shown = perform(at(compiled(text), a="yes", b="no", c="yes", d="yes 0.1"), "whynot x")
    for words in ("b: false (you said no)", "c: true (you said yes)", "not above the threshold", "rule 5"):
        assert words in shown
    assert "a: true" not in shown


def test_whatif_changes_nothing():
    consultation = consulted(shipped("weather"), RAINY)
    assert "tomorrow is rain 0.69 → 0.86" in perform(
        consultation, "whatif today=dry, temperature=warm, sky=overcast"
    )
    assert consultation.answers["today"].text == "rain"


def test_flip_finds_the_fewest_changes():
    assert "humidity = high (not low) → tomorrow is rain (0.69)" in perform(
        consulted(shipped("weather"), RAINY), "flip"
    )
    assert "age = 64 (not 70)" in perform(at(compiled("if age >= 65 then senior"), age=70), "flip")


def test_flip_says_how_far_it_searched():
    names = [f"q{number}" for number in range(200)]
    consultation = at(compiled(f"if {' or '.join(names)} then goal"), **dict.fromkeys(names, "yes"))
    assert "Changing up to 2 of the 200 answers was not found to change that" in perform(consultation, "flip")


def test_compare_shows_both_calculi_or_the_missing_weights():
    assert "tomorrow is dry   0.8571         0.8800" in perform(
        consulted(shipped("weather"), RAINY), "compare"
    )
    assert "`forecast is sunny` has weights but no prior" in perform(at(shipped("sunshine")), "compare")


@pytest.mark.parametrize(
    "command", ["how tomorow", "whynot tomorow", "flip tomorow", "whatif tomorow=rain", "forget tomorow"]
)
def test_an_unknown_name_gets_the_nearest_real_ones(command):
    with pytest.raises(ExpertShellError, match="did you mean `tomorrow`"):
        perform(at(shipped("weather")), command)


def test_markup_and_escapes_stay_text():
    Path("x.rules").write_text(
        (
            'title "<b>T</b>"\nask a "[/x] \x1b[2J|?"\nif a then b {cf 0.7}\n'
            ' because "[cf 0.7] ![i](http://x) *so*"\nadvice b "\x9b31m<script>"'
        ),
        encoding="utf-8",
    )
    run = shell("consult x.rules", "yes\nhow\nreport r.md")
    report = Path("r.md").read_text(encoding="utf-8")
    assert "[/x] \\x1b[2J|?" in run.out
    assert "[cf 0.7] ![i](http://x) *so*" in run.out
    assert not {"\x1b", "\x9b"} & set(run.out + report)
    for escaped in (r"\<b\>T\</b\>", r"\[2J\|?", r"!\[i\](http\://x) \*so\*", r"\<script\>"):
        assert escaped in report


def test_how_names_only_an_action_that_was_chosen():
    assert perform(at(shipped("departure")), "how").startswith("leave early by: not decided yet")
    decided = at(shipped("departure"), reward="1000")
    assert perform(decided, "how").startswith("leave early by is 120 minutes: by expected utility")
    assert "is 25 minutes: not chosen" in perform(decided, "how leave early by is 25 minutes")
