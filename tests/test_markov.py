"""Markov chains: the lecture's figures, hard inputs, and random chains against QuantEcon and direct
solves.
"""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from expertshell.errors import ExpertShellError
from expertshell.toolkits.markov import elimination
from expertshell.toolkits.markov.analysis import Chain
from tests.helpers import shell

approx = pytest.approx
seeds = st.integers(0, 2**32)


def markov(command, text=None, name="m.csv"):
    if text is not None:
        Path(name).write_text(text, encoding="utf-8")
    return shell(f"markov {command} --json")


def random_matrix(seed, most=9):
    random = np.random.default_rng(seed)
    size = random.integers(1, most)
    matrix = random.random((size, size)) * (
        random.random((size, size)) < random.choice([0, 1 / size, 2 / size, 1])
    )
    matrix[np.arange(size), random.integers(0, size, size)] += 0.5
    return matrix / matrix.sum(axis=1, keepdims=True)


def walk_on_a_line(size, up):
    matrix = sparse.diags_array([np.full(size - 1, 1 - up), np.full(size - 1, up)], offsets=[-1, 1]).tolil()
    matrix[0, 0], matrix[-1, -1] = 1 - up, up
    return matrix.tocsr()


def test_the_lectures_chains():
    assert markov("stationary xyz").json["stationary"] == [approx({"x": 1 / 11, "y": 20 / 33, "z": 10 / 33})]
    assert markov("step onegin 2").json["matrix"]["vowel"] == approx({"vowel": 0.59452, "consonant": 0.40548})
    assert markov("step onegin 4 --from VOWEL").json["distribution"]["vowel"] == approx(0.478461, abs=1e-6)
    assert markov("step onegin 1e9 --from vowel").json["distribution"]["vowel"] == approx(
        0.663 / 1.535, abs=1e-14
    )


def test_the_gamblers_ruin():
    found = markov("hitting ruin --to 4").json
    assert found["probability"] == approx({str(coins): coins / 4 for coins in range(5)})
    assert found["steps"] == {"0": None, "1": None, "2": None, "3": None, "4": 0}
    assert found["steps_if_reached"]["1"] == approx((4**2 - 1) / 3)
    assert markov("absorb ruin").json["steps"] == approx(
        {str(coins): coins * (4 - coins) for coins in (1, 2, 3)}
    )
    assert markov("reach ruin --from 1").json["reachable"] == {"1": 0, "0": 1, "2": 1, "3": 2, "4": 3}


def test_two_closed_classes_one_of_them_periodic():
    found = markov("stationary m.csv", "s a 0.5\ns z 0.5\na b 1\nb a 1\nz z 1").json
    assert found == {
        "stationary": [{"s": 0, "a": 0.5, "b": 0.5, "z": 0}, {"s": 0, "a": 0, "b": 0, "z": 1}],
        "converges": False,
    }
    assert {"states": ["a", "b"], "closed": True, "period": 2} in markov("classes m.csv").json["classes"]
    assert markov("step m.csv 1000000001 --from a").json["distribution"]["b"] == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.yaml", "states: [yes, 007]\ntransitions: [[0.9, 0.1], [3/10, 7e-1]]"),
        ("m.yaml", "Transitions:\n  yes: {yes: 0.9, 007: 0.1}\n  007: 0,3 0,7"),
        ("m.csv", ",yes,007\nyes,0.9,0.1\n007,0.3,0.7"),
        ("m.csv", "The chain;;\n\nfrom;yes;007\r\n007;0,3;0,7\r\nyes;0,9;0,1\r\n;;\r\n"),
        ("m.csv", "yes,007\n0.9,0.1\n0.3,0.7"),
        ("m.txt", "     yes  007\nyes  0.9  0.1\n007  0.3  0.7"),
        ("m.csv", "from,to,count\nyes,yes,9\nyes,007,1\n007,yes,3\n007,007,7"),
    ],
)
def test_ways_to_write_a_chain(name, text):
    assert markov(f"stationary {name}", text, name).json["stationary"] == [approx({"yes": 0.75, "007": 0.25})]


def test_rows_that_are_off_by_rounding_are_normalised():
    matrix = markov("step m.csv 1", "0.7 0.2 0.1\n0.333 0.333 0.333\n1/3 1/3 1/3").json["matrix"]
    assert [*matrix["1"].values(), *matrix["2"].values()] == approx([1 / 3] * 6)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("m.csv", ",a,b,c\na,1,0,0\nb,0.5,0.3,0.1\nc,0,0,1", "m.csv:3: the row of `b` adds up to 0.9"),
        ("m.csv", ",a,b\na,0.9,0.3\nb,0.1,0.7", "looks transposed"),
        ("m.csv", ",a,b\na,1,0\nq,0,1", "m.csv:3: no column is named `q`"),
        ("m.csv", ",a,b\na,1,0\nb,1", "m.csv:3: this line has 2 cells"),
        ("m.csv", ",a,b\na,1.5,-0.5\nb,0,1", "m.csv:2: the weight -0.5 is negative"),
        ("m.csv", "a b 0.5\nb a 1", "m.csv:1: the row of `a` adds up to 0.5"),
        ("m.csv", "a b\nb c", "m.csv:2: the row of `c` adds up to 0"),
        ("m.yaml", "transitions:\n  a: {a: 0.5, b: 0.4}\n  b: {b: 1}", "m.yaml:2:6: error: the row of `a`"),
        ("m.yaml", "transitions:\n  sun: {snu: 1}", "m.yaml:2:9: error: there is no state `snu`"),
        ("m.yaml", "transitions:\n  a: {a: .nan}", "m.yaml:2:10"),
        (
            "m.yaml",
            "states: [a, b]\ntransitions:\n  - [1, 0]\n  - [1]",
            "m.yaml:4:5: error: expected 2 entries",
        ),
    ],
)
def test_a_faulty_chain_is_refused_at_its_line(name, text, words):
    run = markov(f"stationary {name}", text, name)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


def test_fitting_says_what_it_assumed_and_writes_a_model_that_reads_back():
    for name in ("m.yaml", "m.csv"):
        run = markov(f'fit "no, b: c, no, =x" -o {name}')
        assert run.json["transitions"]["no"] == {"no": 0, "b: c": 0.5, "=x": 0.5}
        assert "no data on what follows `=x`: the chain is assumed to stay" in run.err
    assert markov("step m.yaml 1").json["matrix"] == run.json["transitions"]
    assert "no,'=x,0.5" in Path("m.csv").read_text()


@pytest.mark.parametrize(
    ("options", "text", "counts"),
    [
        ("", "a a NA b b", {"a": {"a": 1, "b": 0}, "b": {"a": 0, "b": 1}}),
        ("", "a,a\n\nb,b,b\n", {"a": {"a": 1, "b": 0}, "b": {"a": 0, "b": 2}}),
        ("--words", "The cat, the\ncat.", {"the": {"the": 0, "cat": 2}, "cat": {"the": 1, "cat": 0}}),
        (
            "--group v=aeiou --group c=* --first 5",
            "Queue it!",
            {"c": {"c": 0, "v": 1}, "v": {"c": 0, "v": 3}},
        ),
        (
            "--column Sky",
            "sequence,sky\n1,a\n2,b\n1,a\n2,?\n2,b",
            {"a": {"a": 1, "b": 0}, "b": {"a": 0, "b": 0}},
        ),
        (
            "--column mm --cut 0",
            "day;mm\n1;0\n2;0,5\n3;2",
            {"up to 0": {"up to 0": 0, "over 0": 1}, "over 0": {"up to 0": 0, "over 0": 1}},
        ),
    ],
)
def test_fitting_counts_within_sequences_only(options, text, counts):
    assert markov(f"fit m.csv {options}", text).json["counts"] == counts


def test_diagrams_keep_names_as_text():
    Path("m.yaml").write_text("""transitions: {'a"] <b>': {'a"] <b>': 1}}""")
    assert r'n0 [label="a\"] <b>"];' in shell("markov graph m.yaml").out
    assert 'n0["a#34;#93; #60;b#62;"]\n  n0 -->|"1"| n0' in shell("markov graph m.yaml --format mermaid").out


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=100)
@given(seeds, st.sampled_from([9, 90]))
def test_structure_and_stationary_distributions_agree_with_quantecon(seed, most):
    from quantecon import MarkovChain

    matrix = random_matrix(seed, most)
    ours, theirs = Chain(matrix), MarkovChain(matrix)
    assert sorted(map(list, ours.classes.members())) == sorted(map(list, theirs.communication_classes))
    assert np.lcm.reduce(ours.periods[ours.classes.closed]) == theirs.period
    expected = sorted(theirs.stationary_distributions, key=lambda each: np.argmax(each > 0))
    found = [np.bincount(states, chances, len(matrix)) for states, chances in ours.stationary()]
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@given(seeds, st.sampled_from([9, 70]), st.booleans())
def test_hitting_and_stepping_agree_with_plain_powers(monkeypatch, seed, most, as_sparse):
    monkeypatch.setattr(elimination, "_is_dense", lambda matrix: not as_sparse)
    matrix = random_matrix(seed, most)
    chain, size = Chain(matrix), len(matrix)
    np.testing.assert_allclose(chain.power(seed % 40), np.linalg.matrix_power(matrix, seed % 40), atol=1e-13)
    for states, chances in chain.stationary():
        np.testing.assert_allclose(chances @ matrix[np.ix_(states, states)], chances, atol=1e-11)
    stopped = matrix.copy()
    stopped[0] = np.arange(size) == 0
    limit = Chain(stopped).power(2**40)[:, 0]
    found = chain.hitting(np.array([0]))
    np.testing.assert_allclose(found.probability, limit, atol=1e-8)
    sure = np.flatnonzero(np.isfinite(found.steps))[1:]
    np.testing.assert_allclose(
        found.steps[sure],
        np.linalg.solve(np.eye(len(sure)) - matrix[np.ix_(sure, sure)], np.ones(len(sure))),
        rtol=1e-7,
    )
    np.testing.assert_allclose(chain.absorption().probability.sum(axis=1), 1, rtol=1e-8)


def test_tiny_probabilities_keep_their_digits():
    (found,) = Chain(np.array([[1, 1e-20], [3e-20, 1]])).stationary()
    assert found.probabilities == approx([0.75, 0.25], rel=1e-14)
    (found,) = Chain(walk_on_a_line(2000, 2 / 3)).stationary()
    assert found.probabilities[[-1, -500]] == approx([0.5, 0.5**500], rel=1e-10, abs=0)


def test_large_chains_stay_sparse():
    size, random = 30_000, np.random.default_rng(0)
    assert Chain(walk_on_a_line(size, 2 / 3)).stationary()[0].probabilities[-2:] == approx([0.25, 0.5])
    assert Chain(walk_on_a_line(size, 0.5)).hitting(np.array([0, size - 1])).steps[100] == approx(
        100 * (size - 101)
    )
    # A walk on an undirected graph stays at each node in proportion to its weight.
    ends = np.column_stack([np.arange(3 * size) % size, random.integers(0, size, 3 * size)])
    links = sparse.csr_array((random.random(len(ends)) + 0.1, ends.T), (size, size))
    weights = (links + links.T).sum(axis=1)
    chain = Chain(sparse.diags_array(1 / weights) @ (links + links.T))
    assert chain.stationary()[0].probabilities == approx(weights / weights.sum(), rel=1e-8)
    assert chain.step((np.arange(size) == 0) * 1.0, 10**9) == approx(weights / weights.sum(), rel=1e-8)
    # Kac: the mean time to return is 1 over the stationary probability.
    assert 1 + (chain.matrix @ chain.hitting(np.array([0])).steps)[0] == approx(
        weights.sum() / weights[0], rel=1e-6
    )
    with pytest.raises(ExpertShellError, match="past the limit"):
        chain.power(2)


def test_failure_to_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(elimination, "RESIDUAL", 0)
    with pytest.raises(ExpertShellError, match="did not converge"):
        Chain(walk_on_a_line(5000, 0.5001)).stationary()


def test_simulation_is_seeded_and_follows_the_matrix():
    assert (
        markov("simulate xyz 50").json
        == markov("simulate xyz 50").json
        != markov("simulate xyz 50 --seed 1").json
    )
    matrix = np.array([[0, 1, 0, 0], [0.1, 0.2, 0.3, 0.4], [0.3, 0.7, 0, 0], [0.5, 0, 0.25, 0.25]])
    path = Chain(matrix).simulate(0, 1_200_000, np.random.default_rng(0))
    counts = np.bincount(path[:-1] * 4 + path[1:], minlength=16).reshape(4, 4)
    assert not counts[matrix == 0].any()
    np.testing.assert_allclose(counts / counts.sum(axis=1, keepdims=True), matrix, atol=0.005)


def test_many_closed_classes_are_each_solved_as_if_alone():
    random = np.random.default_rng(0)
    parts = [random.dirichlet(np.ones(size), size) for size in [1, 2, 3, 32, 33, 40] * 3]
    found = Chain(sparse.block_diag(list(map(sparse.coo_array, parts)))).stationary()
    for part, (_, chances) in zip(parts, found, strict=True):
        np.testing.assert_allclose(chances, np.linalg.matrix_power(part, 2000)[0], rtol=1e-9)


def test_a_hub_and_two_deep_wells_keep_their_digits():
    size = 200_000
    leaves, hub = np.arange(1, size), np.zeros(size - 1, int)
    chances = np.append(np.full(size - 1, 1 / (size - 1)), np.ones(size - 1))
    star = sparse.csr_array((chances, (np.append(hub, leaves), np.append(leaves, hub))))
    assert Chain(star).stationary()[0].probabilities[0] == approx(0.5, rel=1e-10)
    up = np.where(np.arange(4000) < 2000, 0.4, 0.6)
    wells = sparse.diags_array([1 - up[1:], up[:-1]], offsets=[-1, 1]).tolil()
    wells[0, 0] = wells[-1, -1] = 0.6
    assert Chain(wells.tocsr()).stationary()[0].probabilities[[0, -1]] == approx([1 / 6, 1 / 6], rel=1e-9)


def weakly_joined(size, leak):
    """Three parts that mix fast, each with one unlikely way on to the next."""
    random, parts = np.random.default_rng(0), []
    for _ in range(3):
        part = np.roll(np.eye(size), 1, axis=1) + (random.random((size, size)) < 4 / size)
        parts.append(part / part.sum(axis=1, keepdims=True))
    matrix = sparse.block_diag(list(map(sparse.coo_array, parts))).tolil()
    for number in range(3):
        matrix[number * size, (number + 1) % 3 * size] = leak * (number + 1)
    return Chain(sparse.diags_array(1 / matrix.sum(axis=1)) @ matrix)


@pytest.mark.parametrize(("size", "leak"), [(50, 1e-3), (50, 1e-10), (50, 1e-30), (900, 1e-10)])
def test_a_nearly_reducible_sparse_chain_agrees_with_exact_elimination(monkeypatch, size, leak):
    chain = weakly_joined(size, leak)
    weights, steps = chain.stationary()[0].probabilities, chain.hitting(np.array([1])).steps
    monkeypatch.setattr(elimination, "MAX_DENSE", 10)
    np.testing.assert_allclose(chain.stationary()[0].probabilities, weights, rtol=1e-5)
    if leak > 1e-20:
        np.testing.assert_allclose(chain.hitting(np.array([1])).steps, steps, rtol=1e-5)
    else:
        with pytest.raises(ExpertShellError, match="did not converge"):
            chain.hitting(np.array([1]))
