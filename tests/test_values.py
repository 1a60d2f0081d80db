"""The types of value, and what the language does with them."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal
from hypothesis import given
from hypothesis import strategies as st

import expertshell
from expertshell import ExpertShellError
from expertshell.files.notation import parse_locale
from expertshell.values import Date, Money, Number, Text
from tests.helpers import beliefs, compiled, consulted, faults, result, shell

LOCALES = ["en_US", "en_GB", "en_IN", "de", "de_CH", "fr", "pl", "es", "ru", "pt_BR"]


def read(declaration, value, head="", **settings):
    rules = expertshell.loads(f'{head}\nask q "?" {declaration}\nlet x = q', **settings)
    return rules.evaluate({"q": value}).values["x"]


@pytest.mark.parametrize(
    ("declaration", "value", "expected"),
    [
        ("number", "1,200,000", 1_200_000),
        ("number", "1.250,50", 1250.5),
        ("number", "1 000", 1000),
        ("number", "1\u202f000,5", 1000.5),
        ("number", "12,34,567", 1234567),
        ("number", "$1,200.50", 1200.5),
        ("number", "٢", 2),
        ("number", "٣٫٥", 3.5),
        ("number", "2.500", 2.5),
        ("number", "0,500", 0.5),
        ("number", "−4", -4),
        ("number", Decimal("1.250"), 1.25),
        ('number unit "°C"', "36,6 °C", 36.6),
        ('number unit "kg"', "70KG", 70),
        ('number unit "%"', "85 %", 85),
        ("number from 0 to 1", "85%", 0.85),
        ("whole number", "3.0", 3),
        ("whole number", np.int64(4), 4),
        ("money", "1’200.–", 1200),
        ("money", "12,- €", 12),
        ("money", "(1,200.00)", -1200),
        ("money", "-$5", -5),
        ("money", "1.8590", 1.859),
        ("money", 1.859, 1.859),
        ("money", " € -   ", 0),
        ("date", "13.02.2024", "2024-02-13"),
        ("date", "2/13/2024 4:05 PM", "2024-02-13"),
        ("date", "3/3/2024", "2024-03-03"),
        ("date", "Tuesday, February 13th, 2024", "2024-02-13"),
        ("date", "13-Sep-2024", "2024-09-13"),
        ("date", 20240213, "2024-02-13"),
        ("date", datetime(2024, 2, 13, 23, 59), "2024-02-13"),
        ("date", np.datetime64("2024-02-13T10:00:00.000"), "2024-02-13"),
        ("date", np.datetime64("NaT", "D"), None),
        ("text", "  Søren \n Ågård ", "Søren Ågård"),
        ("text", 'a "b" = c', 'a "b" = c'),
        ("text", "NA", None),
    ],
)
def test_a_value_with_one_reading_is_taken(declaration, value, expected):
    assert read(declaration, value) == expected


@pytest.mark.parametrize(
    ("declaration", "value", "cause"),
    [
        ("number", "1,200", "could mean 1200 or 1.2"),
        ("number", "1,2,3", "not an answer"),
        ("number", "12 34", "not an answer"),
        ("number", "50k", "not an answer"),
        ("number", "5-", "not an answer"),
        ("number", "(-5)", "not an answer"),
        ("number", "85%", "not an answer"),
        ("number", True, "not an answer"),
        ("number", "10002000300040011", "too many digits"),
        ("number", 10002000300040011, "too many digits"),
        ("number to 5", 6, "up to 5"),
        ('number unit "kg"', "154 lb", "is in kg, not in `lb`"),
        ('number unit "mg"', "1 Mg", "is in mg"),
        ("whole number", 2.5, "a whole number"),
        ("whole number", "12.000", "could mean 12000 or 12"),
        ("money", "12.345 €", "could mean 12345 or 12.345"),
        ("date", "03/04/2025", "could mean 3 April or 4 March"),
        ("date", "31.02.2025", "no such day"),
        ("date", "13/02/24", "century"),
        ("date", 45335, "not an answer"),
        ("date from 2000-01-01", date(1999, 12, 31), "from 2000-01-01"),
        ("text", ["a", "b"], "not an answer"),
    ],
)
def test_any_other_is_refused_with_its_cause(declaration, value, cause):
    with pytest.raises(ExpertShellError, match=cause):
        read(declaration, value)


def test_money_is_in_the_files_currency():
    assert [read("money", each, "currency EUR") for each in ("€5", "5 eur", "5 euros")] == [5, 5, 5]
    assert read("money", "5,50 zł", "currency PLN") == 5.5
    assert read("money", "$5", "currency CAD") == 5
    with pytest.raises(ExpertShellError, match=r"is in EUR, not in `\$`"):
        read("money", "$5", "currency EUR")


@given(st.sampled_from(LOCALES), st.decimals(-(10**8), 10**8, places=3), st.dates(date(1000, 1, 1)))
def test_what_a_locale_writes_is_read_right_with_it_and_never_misread_without(locale, number, day):
    notation, cents = parse_locale(locale), number.quantize(Decimal("0.01"))
    written = [
        (Number(), format_decimal(number, locale=locale), float(number)),
        (Money(currency="EUR"), format_currency(cents, "EUR", locale=locale), float(cents)),
        *(
            (Date(), format_date(day, form, locale), (day - date(1970, 1, 1)).days)
            for form in ("medium", "long")
        ),
    ]
    for value_type, text, expected in written:
        answer = value_type.from_text(text, notation)
        assert answer.values == (expected,)
        assert value_type.from_text(answer.text) == answer
    for value_type, text, expected in written[1:]:
        try:
            assert value_type.from_text(text).values == (expected,)
        except ExpertShellError as error:
            assert "could mean" in error.message or "not an answer" in error.message


@given(st.text(min_size=1).filter(lambda text: any(letter.isalnum() for letter in text)))
def test_any_text_reads_back_from_its_saved_form(text):
    answer = Text().answer(text)
    assert Text().from_text(answer.text) == answer
    assert Text().spoken(answer) == " ".join(text.split())


BREATHING = 'ask breathing "?" one of normal, laboured, absent, shallow\nif breathing is absent then alarm'


@pytest.mark.parametrize("shortcut", ["no", "4", 4, "abs"])
def test_shortcuts_belong_to_the_keyboard(shortcut):
    rules = expertshell.loads(BREATHING)
    with pytest.raises(ExpertShellError, match="not an answer"):
        rules.evaluate({"breathing": shortcut})
    with pytest.raises(ExpertShellError, match="not an answer"):
        rules.evaluate_many({"breathing": [shortcut]})
    consultation = rules.consult()
    consultation.answer(shortcut)
    assert consultation.answers == {"breathing": {"no": "normal", "abs": "absent"}.get(shortcut, "shallow")}


def test_a_choice_may_be_a_word_for_sureness():
    rules = expertshell.loads('ask going "?" one of sure, maybe\nif going is maybe then ring {cf 1}')
    assert rules.evaluate({"going": "maybe 0.6"}).beliefs == {"ring": pytest.approx(0.6)}
    assert rules.evaluate({"going": "probably maybe"}).answers == {"going": "maybe 0.6"}


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("c is one of a, b", "c is a or c is b"),
        ('c is not one of "a", b and n > 1', "not (c is a or c is b) and n > 1"),
        ("n is one of -1, 2", "n = -1 or n = 2"),
        ("1 <= n < 3", "1 <= n and n < 3"),
        ("not 3 > n + 1 >= 0 > -1", "not (3 > n + 1 and n + 1 >= 0)"),
        ("matches(c, d)", "c is a and d is a or c is b and d is b"),
        ("¬c is a ∧ (n ≥ 2 ∨ d is a)", "not c is a and (n >= 2 or d is a)"),
    ],
)
def test_short_forms_mean_their_long_ones(short, long):
    head = 'ask c "?" one of a, b, z\nask d "?" one of b, a\nask n "?" number\n'
    rules = expertshell.loads(f"{head}if {short} then p\nif {long} then q")
    cases = [
        (c, d, n) for c in ("a", "b 0.6", "z", None) for d in ("a", "b", None) for n in (-1, 1, 2, 3, None)
    ]
    found = rules.evaluate_many(dict(zip("cdn", map(list, zip(*cases, strict=True)), strict=True)))
    assert found["p"].tolist() == found["q"].tolist()
    assert len(set(found["p"])) > 2


def test_explanations_and_fmt_keep_what_the_author_wrote():
    text = (
        'currency EUR\nask c "?" one of a, b, z\nask d "?" date to 2030-01-01 required\n'
        'ask w "?"\n  number from 0 unit "kg"\n  when c is not one of a, z else 0\n'
        'refuse "No." when d > today()\n'
        "if c is one of a, b and 1 <= w < 3 and d < 2020-01-01 + days(3) then p\n"
    )
    assert expertshell.format_text(text.replace(", ", " ,  ").replace("\n  ", " ")) == text
    proof = expertshell.loads(text).evaluate({"c": "b", "w": 2, "d": "2020-01-03"}).how()[0].parts[0]
    assert [part.subject for part in proof.parts] == [
        "c is one of a, b",
        "1 <= w < 3",
        "d < 2020-01-01 + days(3)",
    ]


@pytest.mark.parametrize(
    ("text", "answers", "expected"),
    [
        ("if suspect is one of us then x", {"suspect": "one of us"}, {"x": 1}),
        ("if a then b is one of us, c is d", {"a": "yes"}, {"b is one of us": 1, "c is d": 1}),
        ("currency: if a then b\nrefuse. if a then c", {"a": "yes"}, {"b": 1, "c": 1}),
        ("if a then b {cf 1}\ncurrency is weak {cf 1}\ndate is set {cf 1}", {"a": "yes"}, None),
        (
            "if money and\n text and\n required then unit",
            dict.fromkeys(("money", "text", "required"), "y"),
            None,
        ),
        ('ask 2025-03-01 "?" number\nif 2025-03-01 > 5 then x', {"2025-03-01": 6}, {"x": 1}),
        ("if due is 2025-03-01 then x", {"due": "2025-03-01"}, {"x": 1}),
        ("if 401k > 5 and max(0,5) = 5 then x", {"401k": 6}, {"x": 1}),
    ],
)
def test_no_new_word_is_reserved(text, answers, expected):
    found = beliefs(text, **answers)
    assert found == (expected or dict.fromkeys(found, 1))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("let capped = min(pay, 50,000)", "write `50000`"),
        ("let capped = min(pay, 2,5)", "write `2.5`"),
        ("if income > 50 000 then rich", "write `50000`"),
        ("if income > 50k then rich", "write `50000`"),
        ("if income > €500 then rich", "write `500`"),
        ("if ordered >= 01/03/2025 then new", "write `2025-03-01` or `2025-01-03`"),
        ("if ordered >= 13.02.2025 then new", "write `2025-02-13`"),
        ("if ordered >= 2025-02-31 then new", "no such day"),
        ("if account = 10002000300040011 then ours", "too many digits"),
        ("if 1 < x > 2 then y", "only rises or only falls"),
        ('ask d "?" date\nif d > 2025 then y', "compares a date with a number"),
        ('ask d "?" date\nlet y = d + 30', "d + days(30)"),
        ('ask d "?" date\nlet y = today() - d', "days between"),
        ('ask n "?" number\nlet y = year(n)', "is a number, not a date"),
        ('ask d "?" date\nlet y = d + 30 days', "write `days(30)`"),
        ('ask d "?" date\nif d > today then y', "write `today()`"),
        ('if t contains "a" then y', 'write `contains(t, "a")`'),
        ("let y = days(3)", "is a period"),
        ("if a then y = 1\nif b then y = today()", "`y` is a number"),
        ('ask t "?" text\nif t > 1 then y', "is a text"),
        ('ask t "?" text\nif t = "a" then y', "write `t is a`"),
        ('ask t "?" text\nif contains(t, urgent) then y', "in quotes"),
        ('ask n "?" number\nif contains(n, "1") then y', "not a question of the type `text`"),
        (
            'ask a "?" one of x, y\nask b "?" one of z, w\nif matches(a, b) then c',
            "never have the same value",
        ),
        ('ask a "?" yes/no unit "kg"', "has no unit"),
        ('ask a "?" date from 5', "`5` is not a date"),
        ('ask a "?" yes/no\nask b "?" money when a else lots', "not an answer"),
        ("currency EURO\nif a then b", "not the code of a currency"),
        ("currency EUR\ncurrency USD\nif a then b", "already `EUR`"),
    ],
)
def test_what_would_be_misread_in_a_rule_is_refused(text, told):
    fault = faults(text)[0]
    assert told in f"{fault.message} {fault.help}"


def test_whole_numbers_compare_exactly():
    text = "if account = 1000200030004001 then ours"
    assert [beliefs(text, account=each)["ours"] for each in (1000200030004001, 1000200030004009)] == [1, -1]


def test_a_file_without_questions_infers_dates_and_texts():
    text = 'let due = sent + days(30)\nif paid > due and contains(note, "x") then late'
    kinds = {each.name: each.kind for each in expertshell.loads(text).questions}
    assert kinds == {"sent": "date", "paid": "date", "note": "text"}


def test_what_is_computed_from_money_is_money():
    text = """currency USD
    ask pay "?" money
    ask rent "?" money
    let left = max(0, pay - rent) / 2
    let share = rent / pay
    if share > 0 then tight
    advice tight "{left}, {share}, {tight}, {{left}}, {other}, {{other}}"
    """
    advice = expertshell.loads(text).evaluate({"pay": 4000.01, "rent": 1000}).advice
    assert advice == ["$1,500.01, 0.25, yes, {left}, {other}, {{other}}"]


def test_texts_are_tested_without_case_and_pass_through_rules():
    text = """ask mine "?" text
    ask theirs "?" text
      default Nobody
    if contains(mine, "ÅRD") and starts with(mine, "søren") then named
    if mine is "na" then namibia
    if matches(mine, theirs) then same
    if named then payee = mine else payee = theirs
    """
    named = result(text, mine="Søren Ågård", theirs="SØREN  ågård")
    assert (named.beliefs, named.results) == (
        {"named": 1, "namibia": -1, "same": 1},
        {"payee": "Søren Ågård"},
    )
    found = expertshell.loads(text).evaluate_many(
        {"mine": ["NA", "Kim", None], "theirs": [None, "Sam", "Sam"]}
    )
    assert (found["payee"].tolist(), found["namibia"].tolist()) == (["Nobody", "Sam", None], [1, -1, 0])


JOB = """
ask name "Name?" text
ask spare "Never read?" yes/no
ask children "How many children?" whole number from 0 required
ask employed "A job?" yes/no
ask wages "What do you earn, {name}?" money when employed else 0
ask rent "Rent?" money
let left = wages - rent
if wages < 1000 and children > 0 then poor
goal poor
advice poor "You have {left} left."
"""


@pytest.mark.parametrize(
    ("questions", "answers", "asked"),
    [
        ("needed", {"employed": "yes", "wages": 5, "children": 1}, "employed name wages children rent"),
        ("needed", {"employed": "yes", "wages": 5000}, "employed name wages"),
        ("needed", {"employed": "no", "children": 1}, "employed children rent"),
        ("in order", {"employed": "no", "children": 1}, "name children employed rent"),
        ("in order", {"children": 0}, "name children"),
    ],
)
def test_what_a_text_shows_is_asked(questions, answers, asked):
    assert consulted(compiled(JOB, questions=questions), answers).asked == tuple(asked.split())


def test_else_is_the_value_of_a_question_that_does_not_apply():
    rules = expertshell.loads(JOB)
    left = [
        rules.evaluate({"employed": each, "wages": 7, "rent": 2}).values["left"] for each in (True, False)
    ]
    assert left == [5, -2]
    assert rules.evaluate({"rent": 2}).values["left"] is None


def test_a_dialog_takes_no_unknown_for_a_required_question():
    consultation = expertshell.loads(JOB, questions="in order").consult()
    consultation.answer("Kim")
    with pytest.raises(ExpertShellError, match="needs an answer"):
        consultation.answer(None)
    consultation.answer(1)
    consultation.answer(True)
    assert consultation.question.text == "What do you earn, Kim?"
    assert expertshell.loads(JOB).evaluate({"children": None}).beliefs == {"poor": 0}


def test_at_a_text_question_a_command_wins_unless_it_is_quoted():
    Path("t.rules").write_text('ask a "A?" text\nask b "B?" text\nlet x = a\nlet y = b')
    run = shell("consult t.rules --json", '#1 Help St\nwhy\nundo\nsave money\n"why"\n')
    assert run.json["values"] == {"x": "save money", "y": "why"}


CONTACT = """
ask start "From?" date
ask end "To?" date
ask phone "Phone?" text
ask email "Email?" text
refuse "{end} is before {start}." when end < start
refuse "Give a phone or an email." when phone is unknown and email is unknown
if days between(start, end) > 14 then long stay
"""


def test_a_refusal_waits_and_then_turns_one_answer_away():
    consultation = expertshell.loads(CONTACT).consult()
    consultation.answer("2025-03-10")
    with pytest.raises(ExpertShellError, match="2025-03-01 is before 2025-03-10"):
        consultation.answer("2025-03-01")
    consultation.answer("2025-03-11")
    consultation.answer(None)
    with pytest.raises(ExpertShellError, match="phone or an email"):
        consultation.answer(None)
    assert consultation.question.name == "email"
    consultation.undo()
    assert consultation.question.name == "phone"


def test_refusals_in_run_done_batch_and_dialog_files():
    Path("c.rules").write_text(CONTACT)
    assert shell("run c.rules").err == "error: Give a phone or an email.\n"
    assert "phone or an email" in shell("consult c.rules", "done\n").err
    Path("c.csv").write_text("start,end,phone\n2025-03-10,2025-03-01,1\n2025-03-10,2025-04-01,1\n")
    assert "c.csv:2: 2025-03-01 is before 2025-03-10." in shell("batch c.rules c.csv -o out.csv").err
    assert shell("batch c.rules c.csv -o out.csv --rejects bad.csv --json").json["rows"] == 1
    assert Path("bad.csv").read_text().endswith(",2,2025-03-01 is before 2025-03-10.\n")
    cases = "cases:\n- {answers: {phone: ~, email: null}, refused: an email}\n- answers: {}\n"
    Path("c.dialog.yaml").write_text(f"rulebase: c.rules\n{cases}")
    assert shell("replay c.dialog.yaml").out.endswith("1 passed, 1 failed\n")


class Tomorrow(date):
    @classmethod
    def today(cls):
        return date(2031, 5, 6)


def test_today_is_recorded_and_moves_on_in_a_program_that_keeps_running():
    Path("t.rules").write_text("let age = years between(born, today())")
    rules = expertshell.load("t.rules")
    assert shell("consult t.rules --today 2020-01-01 --record t.dialog.yaml", "2000-01-01\n").status == 0
    with (
        patch("expertshell.inference.network.date", Tomorrow),
        patch("expertshell.rulebase.loader.date", Tomorrow),
    ):
        assert rules.evaluate({"born": "2000-01-01"}).values == {"age": 31}
        assert rules.evaluate_many({"born": ["2000-01-01"]})["age"].tolist() == [31]
        assert shell("replay t.dialog.yaml").status == 0
        assert shell("consult --resume t.dialog.yaml --json").json["values"] == {"age": 20}


def test_flip_and_check_offer_only_what_can_be_answered():
    text = """ask people "?" whole number from 1
    ask day "?" date
    refuse "Too many." when people > 6
    if people < 2.5 and day < 2025-02-28 then size is small
    if people > 3.5 then size is large
    if 2 < people < 3 then size is odd
    """
    flips = expertshell.loads(text).evaluate({"people": 1, "day": "2025-01-31"}).flip().found
    assert [each.changes for each in flips] == [{"people": "3"}, {"day": "2025-02-28"}]
    warnings = {each.code: each.help for each in expertshell.check_text(text)}
    assert warnings.keys() == {"never-fires", "no-conclusion"}
    Path("s.rules").write_text(text)
    assert "do not settle" in shell(f"run s.rules {warnings['no-conclusion'].splitlines()[-1]}").out


def test_a_rule_about_a_later_day_is_not_dead():
    assert expertshell.check_text("if today() > 2999-01-01 and open then expired") == []
