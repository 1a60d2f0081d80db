"""Arithmetic against `decimal`, and dates against dateutil."""

import operator
from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal
from functools import cache
from random import Random

import numpy as np
import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given
from hypothesis import strategies as st

import expertshell

WIDE = Context(prec=200)
OPERATIONS = {
    "a + b": WIDE.add,
    "a - b": WIDE.subtract,
    "a * b": WIDE.multiply,
    "a / b": WIDE.divide,
    "mod(a, b)": lambda a, b: WIDE.subtract(a, WIDE.multiply(b, WIDE.divide(a, b).to_integral(ROUND_FLOOR))),
    "a ^ 3": lambda a, b: WIDE.power(a, 3),
}
ROUNDINGS = {
    "round": ROUND_HALF_UP,
    "round even": ROUND_HALF_EVEN,
    "floor": ROUND_FLOOR,
    "ceiling": ROUND_CEILING,
}
SIGNS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, "!=": operator.ne, ">": operator.gt}


@cache
def formula(text, kind="number"):
    asks = "".join(f'ask {name} "?" {kind if name in "ab" else "number"}\n' for name in "abn")
    return expertshell.loads(f"{asks}let x = {text}")


def computed(text, a, b=None, n=None, kind="number"):
    blank = [None] * len(a)
    return formula(text, kind).evaluate_many({"a": a, "b": b or blank, "n": n or blank})["x"].tolist()


def is_short(number):
    _, digits, exponent = WIDE.normalize(number).as_tuple()
    return len(digits) <= 15 and -22 <= exponent <= 22


def random_decimals(random, count):
    """Of every length, with many at the edges of a power of ten."""
    numbers = []
    for _ in range(count):
        length = random.choice([1, 2, 3, 4, 6, 7, 8, 12, 14, 15, 15])
        digits = random.choice(
            [random.randrange(1, 10**length), 10**length - 1, 10 ** (length - 1), 5 * 2**length]
        )
        numbers.append(Decimal(random.choice([digits, -digits])).scaleb(-random.randint(0, length + 2)))
    return numbers


@pytest.mark.parametrize("text", OPERATIONS)
def test_each_operation_equals_decimal_where_its_result_has_15_digits(text):
    random = Random(text)
    a, b = random_decimals(random, 30_000), random_decimals(random, 30_000)
    # Products and near misses give exact quotients and differences that cancel.
    a[::3] = [WIDE.multiply(x, y) for x, y in zip(a[::3], b[::3], strict=True)]
    a[1::3] = [WIDE.add(x, y) for x, y in zip(a[1::3], b[1::3], strict=True)]
    cases = [(x, y, OPERATIONS[text](x, y)) for x, y in zip(a, b, strict=True) if is_short(x)]
    cases = [case for case in cases if is_short(case[2])]
    if text.startswith("mod"):
        cases = [case for case in cases if is_short(WIDE.subtract(case[0], case[2]))]
    a, b, expected = ([float(each) for each in column] for column in zip(*cases, strict=True))
    assert len(cases) > 3000
    assert computed(text, a, b) == expected


@pytest.mark.parametrize("function", ROUNDINGS)
def test_rounding_equals_decimal(function):
    random = Random(function)
    numbers = random_decimals(random, 20_000)
    places = [random.choice([-each.as_tuple().exponent - 1, random.randint(-3, 6)]) for each in numbers]
    expected = [
        float(number.quantize(Decimal(1).scaleb(-own), ROUNDINGS[function], WIDE))
        for number, own in zip(numbers, places, strict=True)
    ]
    assert computed(f"{function}(a, n)", list(map(float, numbers)), n=places) == expected


@pytest.mark.parametrize("sign", SIGNS)
def test_neighbours_in_the_last_digit_compare_as_decimals(sign):
    random = Random(sign)
    a = random_decimals(random, 3000)
    b = [each + random.choice([-1, 0, 1]) * Decimal(1).scaleb(each.as_tuple().exponent) for each in a]
    whole = [Decimal(random.randrange(10**15, 2**53 - 1)) for _ in range(300)]
    a, b = a + whole, b + [each + random.choice([-1, 0, 1]) for each in whole]
    rules = expertshell.loads(f"if a {sign} b + 0 then holds")
    beliefs = rules.evaluate_many({"a": list(map(str, a)), "b": list(map(str, b))})["holds"]
    assert (beliefs > 0).tolist() == list(map(SIGNS[sign], a, b))


amounts = st.decimals(-(10**5), 10**5, places=2)


@given(amounts, amounts, st.decimals(0, 1, places=3))
def test_a_chain_of_steps_equals_decimal(a, b, n):
    expected = ((a - b) * n + b).quantize(Decimal("0.01"), ROUND_HALF_UP) - a
    result = formula("round((a - b) * n + b, 2) - a").evaluate({"a": a, "b": b, "n": n})
    assert result.values["x"] == float(expected)


def test_invoices_that_are_paid_in_full_are_settled():
    first, second = np.random.default_rng(0).integers(1, 10**7, (2, 10_000))
    rules = expertshell.loads("let balance = invoice - first - second\nif balance != 0 then open")
    table = {"invoice": (first + second) / 100, "first": first / 100, "second": second / 100}
    assert (rules.evaluate_many(table)["open"] == -1).all()


@pytest.mark.parametrize("parts", [3, 7, 12, 49])
def test_shares_that_have_no_decimal_add_up_again(parts):
    totals = (np.random.default_rng(parts).integers(1, 10**7, 5000) / 100).tolist()
    assert set(computed(f"a - a / {parts} * {parts}", totals)) == {0}
    assert set(
        computed("a" + f" - a / {parts}" * min(parts, 12) + f" - a / {parts} * {max(0, parts - 12)}", totals)
    ) == {0}
    wholes = list(range(1, 5000))
    assert computed(f"floor(a / {parts} * {parts})", wholes) == wholes
    assert computed(f"ceiling(a / {parts} * {parts})", wholes) == wholes


@pytest.mark.parametrize(
    ("text", "a", "expected"),
    [
        ("round((a - 12570) * 0.1, 2)", 12870.65, 30.07),
        ("a - 19.99 - 39.98", 59.97, 0),
        ("floor(a / 3 * 3)", 100, 100),
        ("round even(a)", 2.5, 2),
        ("mod(a, 3)", -7, 2),
        ("mod(a, 10000)", 1000200030009999, 9999),
        ("floor(a / 10000)", 1000200030009999, 100020003000),
        ("sqrt(a)", 1.21, 1.1),
        ("a ^ -2", 0.2, 25),
        ("a ^ 0.5", 4, 2),
        ("mod(a, 0)", 1, None),
        ("a * 1e300", 1e10, None),
    ],
)
def test_worked_examples(text, a, expected):
    assert formula(text).evaluate({"a": a}).values["x"] == expected


def random_dates(random, count):
    """Half of them at the end of a month."""
    days = [date(1890, 1, 1) + timedelta(random.randrange(80_000)) for _ in range(count)]
    return [random.choice([day, day + relativedelta(day=random.randint(28, 31))]) for day in days]


@pytest.mark.parametrize("unit", ["days", "months", "years"])
def test_date_arithmetic_equals_dateutil(unit):
    random = Random(unit)
    a, counts = random_dates(random, 3000), [random.randint(-100, 100) for _ in range(3000)]
    later = [day + relativedelta(**{unit: count}) for day, count in zip(a, counts, strict=True)]
    assert computed(f"a + {unit}(n)", a, n=counts, kind="date") == later
    assert computed(f"a - {unit}(-n)", a, n=counts, kind="date") == later

    b = [day + timedelta(random.randint(-2, 2)) for day in later]
    expected = []
    for start, end in zip(a, b, strict=True):
        gap = relativedelta(max(start, end), min(start, end))
        whole = {"days": abs((end - start).days), "months": 12 * gap.years + gap.months, "years": gap.years}[
            unit
        ]
        expected.append(whole if start <= end else -whole)
    assert computed(f"{unit} between(a, b)", a, b, kind="date") == expected


def test_the_parts_of_a_date():
    days = [*random_dates(Random(0), 500), date.min, date.max]
    for function, part in {"year": "year", "month": "month", "day": "day"}.items():
        assert computed(f"{function}(a)", days, kind="date") == [getattr(day, part) for day in days]
    assert computed("weekday(a)", days, kind="date") == [day.isoweekday() for day in days]


@pytest.mark.parametrize("text", ["a + days(0.5)", "a + years(9000)", "a - days(1e9)", "a + months(1e300)"])
def test_a_day_that_the_calendar_lacks_is_unknown(text):
    assert formula(text, "date").evaluate({"a": date(2025, 1, 31)}).values["x"] is None
