"""The public API on plain arrays, held against peers and worked examples."""

import pickle

import igraph
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from expertshell import (
    DiscreteHmm,
    ExpertShellError,
    GaussianHmm,
    MarkovChain,
    SequenceClassifier,
    SpamFilter,
    mcl,
    pagerank,
)
from tests.hmm_peer import as_hmmlearn, as_public, random_hmm

STICKY = [[0.9, 0.1], [0.3, 0.7]]
RUIN = [[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 1]]
COIN = DiscreteHmm([1, 0], STICKY, [[1, 0], [0.5, 0.5]])
GAUGE = GaussianHmm([0.5, 0.5], STICKY, [0, 5], [1, 1])


def frozen(value):
    """Writing to it would raise."""
    array = np.array(value)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("form", [list, frozen, sparse.coo_array, sparse.csr_matrix, sparse.lil_array])
def test_the_gamblers_ruin(form):
    chain = MarkovChain(form(RUIN))
    assert [(each.states.tolist(), *each[1:]) for each in chain.classes()] == [
        ([0], True, 1),
        ([1, 2], False, 2),
        ([3], True, 1),
    ]
    assert chain.stationary(3).tolist() == [0, 0, 0, 1]
    assert chain.hitting(3).probability == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert chain.hitting({0, 3}).steps == pytest.approx([0, 2, 2, 0])
    assert chain.step(1, 2) == pytest.approx(chain.step([0.5, 0, 0.5, 0])) == [0.5, 0.25, 0, 0.25]


def test_a_chain_is_fitted_back_from_its_walk():
    walk = MarkovChain(STICKY).simulate(0, 5000, seed=1)
    assert np.allclose(MarkovChain.fit(frozen(walk)).transitions.toarray(), STICKY, atol=0.03)
    counted = MarkovChain.fit([0, 1, None, 1, 1, 0, 0], lengths=[5, 2], size=3)
    assert counted.transitions.toarray().tolist() == [[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]]


def test_models_share_no_memory_with_the_caller():
    thirds, means = sparse.csr_array(np.full((3, 3), 0.33)), np.array([0.0, 5])
    chain, model = MarkovChain(thirds), GaussianHmm([0.5, 0.5], STICKY, means, [1, 1])
    assert (thirds.data == 0.33).all()
    for array in (thirds.data, chain.transitions.data, chain.stationary(), means, model.means, model.start):
        array[:] = 9
    assert chain.stationary() == pytest.approx(chain.step(0)) == [1 / 3] * 3
    assert pickle.loads(pickle.dumps(model)).score([1, 2]) == GAUGE.score([1, 2])


@pytest.mark.parametrize(
    "kind", [{"symbols": 4}, {"numbers": 1}, {"numbers": 2}, {"numbers": 2, "full": True}]
)
def test_hmms_agree_with_hmmlearn(kind):
    hidden = random_hmm(3, np.random.default_rng(0), **kind)
    model, peer, lengths = as_public(hidden), as_hmmlearn(hidden, 2), [60, 30, 110]
    seen = frozen(model.sample(100, count=2, seed=0).observations)
    rows = seen.reshape(200, -1)
    assert model.score(seen) == pytest.approx(peer.score(rows))
    assert model.score(seen, lengths)[1] == pytest.approx(peer.score(rows[60:90]))
    assert np.allclose(model.smooth(seen, lengths), beliefs := peer.predict_proba(rows, lengths))
    assert np.allclose(model.filter(seen, lengths)[89], beliefs[89])
    assert np.allclose(model.predict(seen, lengths)[1], beliefs[89] @ peer.transmat_)
    score, states = peer.decode(rows, lengths)
    assert model.decode(seen, lengths).score == pytest.approx(score)
    assert (model.decode(seen, lengths).states == states).all()
    fit = model.refit(seen, lengths, iterations=2, tolerance=0)
    assert np.allclose(fit.model.transitions, peer.fit(rows, lengths).transmat_)


def test_hmms_are_fitted_from_nothing_or_counted():
    counted = DiscreteHmm.fit([0, 0, 1, 2, -1], states=[0, 0, 0, 1, 1]).model
    assert np.allclose(counted.emissions, [[2 / 3, 1 / 3, 0], [0, 0, 1]])
    assert np.allclose(counted.transitions, [[2 / 3, 1 / 3], [0, 1]])
    seen = COIN.sample(100, seed=0).observations
    assert DiscreteHmm.fit(seen, states=2, restarts=2, iterations=30).history[-1] > COIN.score(seen)
    assert COIN.score([1]) == -np.inf


@pytest.mark.parametrize("multiplex", [False, True])
def test_sequences_are_classified(multiplex):
    random, labels = np.random.default_rng(0), np.array(["low", "high"] * 4)
    train, test = random.normal(size=(2, 40)) + 4 * np.repeat(labels == "high", 5)
    trained = SequenceClassifier(labels, [5] * 8, numbers=frozen(train), multiplex=multiplex)
    assert (trained.classify([5] * 8, numbers=test) == labels).all()
    with pytest.raises(ExpertShellError, match="but were"):
        trained.classify([2], symbols=[0, 1])


def test_a_classifier_searches_its_design():
    # Rising and falling sequences hold the same values, so one state cannot tell them apart.
    labels, steps = ["up", "down"] * 5, [0, 0, 1, 1, 1, 1, 0, 0] * 5
    searched = SequenceClassifier(labels, [4] * 10, symbols=steps)
    assert searched.states > 1
    assert searched.classify([4] * 10, symbols=steps).tolist() == labels
    assert SequenceClassifier(labels, [4] * 10, symbols=steps, states=1).states == 1


def test_graphs_as_edges_and_as_matrices():
    random = np.random.default_rng(0)
    (sources, targets), weights = frozen(random.integers(20, size=(2, 60))), frozen(random.random(60))
    peer = igraph.Graph(21, np.column_stack([sources, targets]), directed=True)
    expected = peer.personalized_pagerank(weights=weights.tolist(), damping=0.7, reset_vertices=[1, 2])
    matrix = sparse.coo_array((weights, (sources, targets)), (21, 21))
    assert np.allclose(pagerank(sources, targets, weights, size=21, damping=0.7, restart=[1, 2]), expected)
    for form in (matrix, matrix.toarray()):
        assert np.allclose(pagerank(form, damping=0.7, restart=[1, 2]), expected)
    assert mcl([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5], size=7).tolist() == [0, 0, 0, 1, 1, 1, 2]


def test_the_spam_filter():
    ham, spam = (
        [f"Subject: {number}\n\n{words}".encode() for number in range(6)]
        for words in ("minutes from our meeting", "cheap pills free offer")
    )
    (judge := SpamFilter("mail.db")).train(ham=ham, spam=spam)
    assert [each.verdict for each in judge.classify([ham[0], spam[0]])] == ["ham", "spam"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MarkovChain([[1, 0], [0.5, 0.4]]), "row 1 of `transitions` adds up to 0.9"),
        (lambda: MarkovChain([[1, 0], [np.nan, 1]]), r"`transitions\[1, 0\]` is nan"),
        (lambda: MarkovChain(sparse.csr_array([[1, 0, 0]])), "square"),
        (lambda: MarkovChain(RUIN).stationary(), "2 closed classes"),
        (lambda: MarkovChain(RUIN).stationary(1), "transient"),
        (lambda: MarkovChain(RUIN).simulate(4, 10), "from 0 to 3"),
        (lambda: COIN.score([0, 2]), r"`observations\[1\]` is 2"),
        (lambda: COIN.score([[0, 1], [1, 0]]), "end to end"),
        (lambda: COIN.score([0, 1], [1]), "adds up to 1, but there are 2"),
        (lambda: COIN.smooth([0, 1, 1], [2, 1]), r"`observations\[2\]` is impossible"),
        (lambda: GAUGE.score([np.inf]), "is inf"),
        (lambda: GaussianHmm([1], [[1]], [[0, 0]], [[[1, 2], [2, 1]]]), "positive definite"),
        (lambda: pagerank([0, -1], [1, 0]), r"`sources\[1\]` is -1"),
        (lambda: pagerank([0], [2**40]), "49,999,999"),
        (lambda: pagerank([0, 1], [0, 1], damping=1), "use a damping below 1"),
        (lambda: mcl([0], [1], [-1]), r"`weights\[0\]` is -1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ExpertShellError, match=message):
        call()


# Each call, with a value that it must accept.
CALLS = [
    (lambda x: MarkovChain(x).stationary(0), STICKY),
    (lambda x: MarkovChain(RUIN).step(x), 1),
    (lambda x: MarkovChain(RUIN).step(1, x), 2),
    (lambda x: MarkovChain(RUIN).hitting(x).probability, [0, 1]),
    (lambda x: MarkovChain(RUIN).simulate(1, x, seed=x), 2),
    (lambda x: MarkovChain.fit(x).step(0), [0, 1]),
    (lambda x: DiscreteHmm(x, STICKY, STICKY).filter([0]), [0.5, 0.5]),
    (lambda x: DiscreteHmm([1, 0], STICKY, x).filter([0]), STICKY),
    (lambda x: GaussianHmm([1, 0], STICKY, x, x).sample(2).observations, [1, 2]),
    (lambda x: COIN.smooth(x), [0, None]),
    (lambda x: COIN.predict([0, 0], x), [1, 1]),
    (lambda x: GAUGE.decode(x).states, [0.5, np.nan]),
    (lambda x: GAUGE.refit(x, iterations=2).history, [0, 2]),
    (lambda x: DiscreteHmm.fit(x, states=1, iterations=2).history, [0, 1]),
    (lambda x: GaussianHmm.fit(x, states=2, iterations=2, full=True, restarts=1).history, STICKY),
    (lambda x: GaussianHmm.fit([1, 2], states=x, iterations=2).history, [0, 1]),
    (lambda x: SequenceClassifier(x, [1, 1], symbols=x, states=1).probabilities([2], symbols=x), [0, 1]),
    (lambda x: pagerank(x), STICKY),
    (lambda x: pagerank([0, 1], [1, 2], x, restart=x), [1, 2]),
    (lambda x: mcl(x, x), [0, 1]),
]
cells = st.sampled_from([0, 1, 0, 1, 2, -1, 0.5, np.nan, np.inf, None, "a", True, 1j, 2**70])
pairs = st.lists(cells, max_size=2)


@pytest.mark.parametrize(("call", "value"), CALLS)
def test_good_input_gives_numbers_and_a_text_is_refused(call, value):
    found = call(value)
    assert np.size(found)
    assert np.isfinite(found).all()
    with pytest.raises(ExpertShellError):
        call("a")


@given(cells | pairs | st.lists(pairs, max_size=2))
def test_any_input_gives_numbers_or_our_own_error(value):
    """The test above keeps this one from passing by refusing everything."""
    for call, _ in CALLS:
        try:
            found = call(value)
        except ExpertShellError:
            continue
        assert np.isfinite(found).all()
