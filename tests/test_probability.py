"""`prob`: the lectures' figures, brute-force enumeration, and scipy's distributions."""

import math
from fractions import Fraction as F
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from expertshell.files import examples
from expertshell.shell.completion import completions
from expertshell.shell.state import Shell
from expertshell.toolkits import probability as engine
from tests.helpers import shell

LECTURES = [
    ("coins", "P(a head)", "3/4"),
    ("coins", "P(a tail | a head)", "2/3"),
    ("bent-coins", "P(first is heads and second is heads)", "0.36"),
    ("bent-coins", "P(first is heads or second is heads)", "0.84"),
    ("exam", "P(solved)", "0.62"),
    ("exam", "P(difficulty is easy | solved)", "18/62"),
    ("cat-flu", "P(positive)", "0.01098"),
    ("cat-flu", "P(not ill | positive)", "999/1098"),
    ("cat-flu", "P(not ill | positive and positive again)", "0.0925"),
    ("loaded-die", "E(die)", "131/36"),
    ("sum-product", "distribution(X + Y)", "-1:0.04 0:0.23 1:0.34 2:0.27 3:0.12"),
    ("sum-product", "E(X + Y)", "1.2"),
    ("sum-product", "distribution(X * Y)", "-2:0.16 -1:0.2 0:0.37 1:0.15 2:0.12"),
    ("sum-product", "E(X * Y)", "-0.13"),
    ("robbers", "P(first and second and third)", "1/35"),
    ("robbers", "P(first, second)", "1/7"),
    ("robbers", "P(third | first, second)", "1/5"),
    ("robbers", "P(second and third | not first)", "1/5"),
    ("cavity", "P(cavity)", "0.2"),
    ("first-success", "P(X = 3)", "0.144"),
    ("first-success", "E(X)", "2.5"),
]


def run(model, query, *options):
    Path("my.prob.yaml").write_text(model, encoding="utf-8")
    return shell(["prob", "my", query, *options])


def exact(model, query):
    return F(run(model, query, "--json").json["fraction"])


@pytest.mark.parametrize(("model", "query", "expected"), LECTURES)
def test_the_lectures_figures(model, query, expected):
    answer = shell(f"prob {model} {query} --json").json
    if ":" in expected:
        pairs = [pair.split(":") for pair in expected.split()]
        assert list(answer["fraction"].items()) == [(value, str(F(chance))) for value, chance in pairs]
    else:
        assert answer == {"value": float(F(expected)), "fraction": str(F(expected))}
    assert {row[0] for row in LECTURES} == examples.shipped(examples.PROB).keys()


def test_independence_of_events_and_of_variables():
    assert shell("prob cavity independent(cavity, weather) --json").json == {"value": True}
    assert shell("prob cavity independent(cavity, weather = sunny) --json").json == {"value": True}
    # Events that exclude each other are not independent.
    assert "not independent" in shell("prob cavity independent(weather is snow, weather is sunny)").out
    assert not shell("prob cat-flu independent(positive, positive again) --json").json["value"]
    assert shell("prob cat-flu independent(positive, positive again | ill) --json").json["value"]


@st.composite
def networks(draw):
    """A model's text, and each of its worlds with its probability."""
    lines, domains, worlds = [], [], {(): F(1)}
    for number in range(draw(st.integers(1, 5))):
        values = draw(st.lists(st.integers(-2, 3), min_size=1, max_size=3, unique=True))
        parents = draw(st.lists(st.integers(0, number - 1), max_size=2, unique=True)) if number else []
        rows = {}
        for key in product(*(domains[parent] for parent in parents)):
            weights = draw(
                st.lists(st.integers(0, 4), min_size=len(values), max_size=len(values)).filter(any)
            )
            rows[key] = {
                value: F(weight, sum(weights)) for value, weight in zip(values, weights, strict=True)
            }
        texts = {key: "{" + ", ".join(f"{v}: {p}" for v, p in row.items()) + "}" for key, row in rows.items()}
        body = "".join(f"\n  {', '.join(map(str, key))}: {text}" for key, text in texts.items())
        head = f"v{number} | {', '.join(f'v{parent}' for parent in parents)}"
        lines.append(f"{head}:{body}" if parents else f"v{number}: {texts[()]}")
        domains.append(values)
        worlds = {
            (*world, value): chance * share
            for world, chance in worlds.items()
            for value, share in rows[tuple(world[parent] for parent in parents)].items()
        }
    return "\n".join(draw(st.permutations(lines))), worlds


def expressions(count):
    """Numbers and conditions that mean the same to Python."""

    def joined(parts, *forms):
        return st.builds(str.format, st.sampled_from(forms), parts, parts)

    leaves = st.sampled_from([*(f"v{number}" for number in range(count)), "1", "2"])
    forms = ("({} + {})", "({} - {})", "({} * {})", "max({}, {})", "min({}, abs({}))")
    numbers = st.recursive(leaves, lambda parts: joined(parts, *forms), max_leaves=4)
    tests = joined(numbers, "{} < {}", "{} == {}", "{} >= {}", "{} != {}")
    forms = ("({} and {})", "({} or {})", "(not ({} or {}))", "(not ({} and {}))")
    return numbers, st.recursive(tests, lambda parts: joined(parts, *forms), max_leaves=4)


EXPRESSIONS = {count: expressions(count) for count in range(1, 6)}


@given(networks(), st.data())
def test_random_models_agree_with_enumeration(network, data):
    model, worlds = network
    numbers, events = EXPRESSIONS[len(next(iter(worlds)))]
    number, event, condition = data.draw(numbers), data.draw(events), data.draw(events)

    def total(text):
        code = compile(f"({text}) * ({condition})", "", "eval")
        names = ({f"v{place}": value for place, value in enumerate(world)} for world in worlds)
        return sum(chance * eval(code, each) for each, chance in zip(names, worlds.values(), strict=True))

    if not (mass := total("1")):
        assert "impossible" in run(model, f"P({event} | {condition})").err
        return
    mean = total(number) / mass
    assert exact(model, f"P({event} | {condition})") == total(event) / mass
    assert exact(model, f"E({number} | {condition})") == mean
    assert exact(model, f"Var({number} | {condition})") == total(f"{number} ** 2") / mass - mean**2


def test_long_chains_and_sums_list_no_joint_table():
    chain = "a1: 0.3\n" + "".join(f"a{n} | a{n - 1}: {{yes: 0.9, no: 0.2}}\n" for n in range(2, 51))
    names = [f"a{n}" for n in range(1, 51)]
    assert exact(chain, "P(a50)") == F(2, 3) + (F(3, 10) - F(2, 3)) * F(7, 10) ** 49
    assert exact(chain, f"P({' and '.join(names[::2] + names[1::2])})") == F(3, 10) * F(9, 10) ** 49
    assert exact(chain, f"P({' or '.join(names)})") == 1 - F(7, 10) * F(8, 10) ** 49
    dice = "".join(f"{name}: integers(1, 6)\n" for name in names) + f"total: {' + '.join(names)}"
    ways = sum((-1) ** k * math.comb(50, k) * math.comb(174 - 6 * k, 49) for k in range(21))
    assert exact(dice, "P(total = 175)") == F(ways, 6**50)
    assert exact(dice, "Var(total)") == 50 * F(35, 12)


STANDARD = """\
B: binomial(20, 0.3)
G: geometric(0.4)
U: uniform(2, 10)
N: normal(100, 15)
M: normal(90, 20)
D: integers(1, 6)
tall: N > 130
seen | tall: {yes: 0.9, no: 0.1}
"""
TALL = stats.norm.sf(2)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("P(B <= 4)", stats.binom.cdf(4, 20, 0.3)),
        ("sd(B)", stats.binom.std(20, 0.3)),
        ("E(bernoulli(0.3))", 0.3),
        ("P(G > 7 | G > 4)", stats.geom.sf(3, 0.4)),
        ("P(G >= 2.5 and G != 4)", stats.geom.sf(2, 0.4) - stats.geom.pmf(4, 0.4)),
        ("E(G^3)", stats.geom.moment(3, 0.4)),
        ("Var(G | G > 9)", stats.geom.var(0.4)),
        ("P(geometric(1e-6) = 1e6)", stats.geom.pmf(1e6, 1e-6)),
        ("P(3 - U > -4)", stats.uniform.cdf(7, 2, 8)),
        ("P(U < D)", sum(stats.uniform.cdf(range(1, 7), 2, 8)) / 6),
        ("P(U = 3)", 0),
        ("Var(2*N - 3*U + G)", 4 * 225 + 9 * stats.uniform.var(2, 8) + stats.geom.var(0.4)),
        ("P(abs(N-100) < 15)", stats.norm.cdf(1) - stats.norm.cdf(-1)),
        ("P(N < -50 or N > 250)", 2 * stats.norm.sf(10)),
        ("P(M > N + 5)", stats.norm.sf(5, -10, 25)),
        ("E(N | N > 130)", stats.truncnorm.mean(2, math.inf, 100, 15)),
        ("Var(N | N > 85 and N < 145)", stats.truncnorm.var(-1, 3, 100, 15)),
        ("Var(N | N > 115 and N < 115.00001)", 1e-10 / 12),
        ("E(max(N, 100))", 100 + 15 * stats.halfnorm.mean() / 2),
        ("P(tall | seen)", 0.9 * TALL / (0.9 * TALL + 0.1 * (1 - TALL))),
        ("E(sqrt(D))", sum(map(math.sqrt, range(1, 7))) / 6),
        ("P(sqrt(D)^2 = D)", 1),
        ("P(D != 1 and 1 / (D-1) < 0.3)", 1 / 3),
        ("E[round(D / 4) | D < 3 unless D = 1]", 1),
    ],
)
def test_standard_distributions_agree_with_scipy(query, expected):
    assert run(STANDARD, query, "--json").json["value"] == pytest.approx(expected, rel=1e-9, abs=0)


def test_only_an_exact_answer_has_a_fraction():
    assert exact(STANDARD, "Var(N + U)") == 225 + F(16, 3)
    assert exact(STANDARD, "P(binomial(5000, 1/2) = 0) * 2^5000") == 1
    for query in ("P(tall)", "sd(D)", "E(log(D))", "Var(normal(0, sqrt(2)))", "P(bernoulli(1 / exp(1)))"):
        assert run(STANDARD, query, "--json").json["fraction"] is None
        assert "≈" in run(STANDARD, query).out


GRID = "".join(
    f"g{i}_{j} | g{i - 1}_{j}, g{i}_{j - 1}: {{1: {{1: 0.9, 0: 0.4}}, 0: {{1: 0.3, 0: 0.1}}}}\n"
    if i and j
    else f"g{i}_{j}: 0.5\n"
    for i, j in product(range(25), repeat=2)
)


@pytest.mark.parametrize(
    ("model", "query", "words"),
    [
        ("a: 0.5", "P(a | a and not a)", "the condition is impossible"),
        ("a: 0.5\nb | a:\n  yes: {x: 1}\n  no: {x: 0.5, y: 0.49}", "P(a)", "my.prob.yaml:4:3: error: these"),
        ("a: {x: 0.5, y: 0.4}", "P(a is x)", "add up to 0.9, not 1"),
        ("a | b: {yes: 1, no: 0}\nb: not a", "P(a)", "in a cycle: a → b → a"),
        ("a: 0.5\nb | a: {yes: 0.2}", "P(b)", "2:1: error: this table has no row for when a is no"),
        ("a: 0.5\nb | a: {yes: 0.2, nope: 0.1}", "P(b)", "`nope` is no value of `a`"),
        ("a: 0.5\nb: a and c", "P(a)", "2:10: error: there is no variable `c`"),
        ("gene: {AA: 1/4, Aa: 1/2, aa: 1/4}", "P(gene is aa)", "`AA` and `Aa` are the same value"),
        ("a: [0.2, 0.8]", "E(a)", "look like probabilities"),
        ("a: 30", "P(a)", "30 is no probability"),
        ("a: {x: 1e-999999999, y: 1}", "P(a is x)", "more than 1,000 digits"),
        ("", "P(a)", "expected random variables"),
        ("a: [x, y]", "P(x)", "write `a is x`"),
        ("a: [x, y]", "P(a)", "not a condition"),
        ("a: [x, y]", "E(a + 1)", "takes numbers"),
        ("a: 0.5", "P(a | a | a)", "one `|`"),
        ("a: 0.5", "P(a", "`)` is missing"),
        ("a: [0, 1]", "E(1 / a)", "divides by 0"),
        ("a: 0.5", "E(9^9^9^9)", "too large"),
        ("a: 0.5", "E(integers(1, 1e4) * integers(1, 1e4))", "too large"),
        pytest.param(GRID, "P(g24_24)", "too large", id="grid"),
        (STANDARD, "P(G + U < 5)", "cannot be answered exactly"),
        (STANDARD, "P(N > M | M > 90)", "cannot be answered exactly"),
        (STANDARD, "E(exp(N))", "cannot be answered exactly"),
        (STANDARD, "distribution(N)", "cannot be answered exactly"),
        (STANDARD, "E(N | N > 1000)", "too near 0"),
    ],
)
def test_each_refusal_names_its_cause(model, query, words):
    refused = run(model, query)
    assert (refused.status, refused.out) == (2, "")
    assert words in refused.err


def test_a_row_that_cannot_occur_may_be_left_out():
    model = "a: 1/4\nb: not a\nc | a, b:\n  yes, no: 0.2\n  no, yes: 0.6"
    assert exact(model, "P(c)") == F(1, 2)


def test_variables_are_defined_a_line_at_a_time():
    typed = """\
prob let car = {"does not start": 0.2, fine: 0.8}
prob let late | car = {does not start: 0.9, fine: 0.1}
P(car is "does not start" | late) --json
prob let car = [does not start, fine]
prob P(late) --json
prob let X ~ {-1: 1/4, 1: 3/4}
prob E(X | X > -2) -1 --json
load exam
E(solved) --json
prob forget solved
P(solved)
"""
    session = shell("", typed)
    found = [line.split('"')[-2] for line in session.out.splitlines() if line.startswith("{")]
    assert found == ["9/13", "1/2", "-1/2", "31/50"]
    assert "there is no variable `solved`" in session.err


def test_tab_completes_models_and_variables():
    state = Shell()
    assert completions(state, "prob exa") == [("exam", 3)]
    state.invoke(["load", "exam"])
    assert completions(state, "P(solved | not difficulty is e") == [("difficulty is easy", 15)]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("odds 0.2", {"probability": 0.2, "odds": 0.25}),
        ("odds 3:1", {"probability": 0.75, "odds": 3}),
        ("posterior 0.5 2.5", {"prior_odds": 1, "posterior_odds": 2.5, "posterior": 5 / 7}),
        ("posterior 0.2 4 0", {"prior_odds": 0.25, "posterior_odds": 0, "posterior": 0}),
        ("ratios 0.95 0.99", {"ls": 95, "ln": 5 / 99}),
        ("sensitivity 95 5/99", {"sensitivity": 0.95, "specificity": 0.99}),
        ("sensitivity 1/3 2", {"sensitivity": 0.2, "specificity": 0.4}),
        ("sensitivity inf 0.3", {"sensitivity": 0.7, "specificity": 1}),
        ("cf 0.5 0.8", {"mb": 0.6, "md": 0, "cf": 0.6}),
        ("cf 0.4 0.1", {"mb": 0, "md": 0.75, "cf": -0.75}),
        ("combine 0.8 0.6", {"cf": 0.92}),
        ("combine -0.6 0.8", {"cf": 0.5}),
    ],
)
def test_conversions(command, expected):
    assert shell(f"prob {command} --json").json == pytest.approx(expected)


@pytest.mark.parametrize(
    "command", ["combine 1 -1", "sensitivity 2 3", "odds 2", "cf 0 0.5", "posterior 0.5 0 inf"]
)
def test_conversions_refuse_what_has_no_answer(command):
    assert shell(f"prob {command}").status == 2


def test_the_engine_takes_plain_data():
    difficulty = engine.table({"easy": 0.2, "medium": 0.5, "hard": 0.3})
    chances = {"easy": 0.9, "medium": 0.7, "hard": 0.3}
    solved = engine.conditional([difficulty], {(name,): chance for name, chance in chances.items()})
    assert engine.probability(difficulty.equals("easy"), given=solved) == F(9, 31)
    x, y = engine.joint({(0, 0): 1 / 3, (0, 1): 1 / 3, (1, 1): 1 / 3})
    assert engine.distribution(2 * x - y, given=~(y < 1)) == {-1: F(1, 2), 1: F(1, 2)}
    with pytest.raises(TypeError):
        engine.probability(0 < x < 1)
