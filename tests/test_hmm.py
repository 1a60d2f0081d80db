"""The HMM engine, against enumeration of all paths, hmmlearn and log-space arithmetic."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from expertshell import kernels
from expertshell.toolkits.hmm import fitting, inference, multiplex
from expertshell.toolkits.hmm.emissions import Categorical, Gaussian, Smoothing, Steps
from expertshell.toolkits.hmm.parameters import EncodedSequences, Hmm, ImpossibleError
from tests.hmm_peer import as_hmmlearn, random_hmm, samples

SEEDS = st.integers(0, 2**32)
UNSMOOTHED = Smoothing(np.full(3, 1e-12))


@pytest.fixture
def plain(monkeypatch):
    monkeypatch.setattr(kernels, "PLAIN_WORK", np.inf)


def symbols(*sequences):
    steps = np.concatenate(sequences)[None]
    return EncodedSequences(Steps(steps, np.empty((0, steps.size))), np.cumsum([0, *map(len, sequences)]))


def with_gaps(seen, random, share=0.25):
    seen.steps.symbols[random.random(seen.steps.symbols.shape) < share] = -1
    seen.steps.numbers[random.random(seen.steps.numbers.shape) < share] = np.nan
    return seen


def density(channels, state, steps, step):
    total = 1.0
    for channel in channels:
        if isinstance(channel, Categorical):
            symbol = steps.symbols[channel.row, step]
            total *= channel.probabilities[state, symbol] if symbol >= 0 else 1
            continue
        symbol = 0 if channel.given is None else steps.symbols[channel.given, step]
        values = steps.numbers[list(channel.rows), step]
        if (present := ~np.isnan(values)).any() and symbol >= 0:
            spread = channel.spread[symbol, state]
            covariance = (spread if channel.is_full else np.diag(spread))[np.ix_(present, present)]
            total *= stats.multivariate_normal.pdf(
                values[present], channel.means[symbol, state, present], covariance
            )
    return total


def enumerated(start, transitions, table):
    """Each path's probability together with the observations, whose densities are by step and state."""
    return {
        path: start[path[0]]
        * np.prod([transitions[a, b] for a, b in itertools.pairwise(path)])
        * table[range(len(path)), path].prod()
        for path in itertools.product(range(len(start)), repeat=len(table))
    }


def marginal(paths, step, size):
    shares = np.bincount([path[step] for path in paths], list(paths.values()), size)
    return shares / shares.sum()


@settings(max_examples=60)
@given(
    SEEDS, st.integers(1, 5), st.sampled_from([(3, 0), (0, 1), (0, 2), (2, 3)]), st.booleans(), st.booleans()
)
def test_small_models_agree_with_all_their_paths(plain, seed, size, kinds, full, sparse):
    random = np.random.default_rng(seed)
    model = random_hmm(size, random, *kinds, full)
    if sparse:
        moves = np.triu(model.transitions)
        model = Hmm(np.eye(size)[0], moves / moves.sum(axis=1, keepdims=True), model.layers)
    seen = with_gaps(model.sample(4 if size < 5 else 3, 1, random)[1], random)
    length = seen.steps.length
    table = np.array(
        [
            [density(model.channels, state, seen.steps, step) for state in range(size)]
            for step in range(length)
        ]
    )
    paths = enumerated(model.start, model.transitions, table)
    assert inference.score(model, seen).totals == pytest.approx([np.log(sum(paths.values()))], abs=1e-11)
    best, path = inference.decode(model, seen)
    assert [*best, np.log(paths[tuple(path)])] == pytest.approx([np.log(max(paths.values()))] * 2, abs=1e-11)
    for step in range(length):
        so_far = enumerated(model.start, model.transitions, table[: step + 1])
        assert inference.filtered(model, seen)[1][step] == pytest.approx(
            marginal(so_far, step, size), abs=1e-11
        )
        assert inference.smoothed(model, seen)[1][step] == pytest.approx(
            marginal(paths, step, size), abs=1e-11
        )


@pytest.mark.parametrize(
    ("size", "kinds", "length", "count"),
    [(5, (7, 0), 60_000, 1), (16, (0, 1), 3, 12_000), (6, (0, 3), 9000, 9), (7, (0, 3, True), 700, 30)],
)
def test_large_models_agree_with_hmmlearn(size, kinds, length, count):
    random = np.random.default_rng(size)
    model = random_hmm(size, random, *kinds)
    _, seen = model.sample(length, count, random)
    peer, data = as_hmmlearn(model), samples(seen)
    assert inference.score(model, seen).totals.sum() == pytest.approx(peer.score(*data), 1e-9)
    assert inference.decode(model, seen)[0].sum() == pytest.approx(peer.decode(*data)[0], 1e-9)
    assert np.abs(inference.smoothed(model, seen)[1] - peer.predict_proba(*data)).max() < 1e-9
    ours, theirs = fitting.baum_welch(model, seen, UNSMOOTHED, 2, 0).model, as_hmmlearn(model, 2).fit(*data)
    (channel,) = ours.channels
    pairs = [(ours.start, theirs.startprob_), (ours.transitions, theirs.transmat_)]
    if isinstance(channel, Gaussian):
        covariances = theirs.covars_ if channel.is_full else np.diagonal(theirs.covars_, 0, 1, 2)
        pairs += [(channel.means[0], theirs.means_), (channel.spread[0], covariances)]
    else:
        pairs += [(channel.probabilities, theirs.emissionprob_)]
    assert max(np.abs(mine - other).max() for mine, other in pairs) < 1e-9


def in_logs(model, seen):
    """The log likelihood, the smoothed beliefs and the expected transitions, with no scaling at all."""
    logs, moves = model.logs(seen.steps).T, model.log_from
    with np.errstate(divide="ignore"):
        ahead, behind = [np.log(model.start) + logs[0]], [np.zeros(model.size)]
    for step in range(1, len(logs)):
        ahead.append(logsumexp(ahead[-1][:, None] + moves, axis=0) + logs[step])
        behind.insert(0, logsumexp(moves + logs[-step] + behind[0], axis=1))
    total, ahead, behind = logsumexp(ahead[-1]), np.array(ahead), np.array(behind)
    pairs = ahead[:-1, :, None] + moves + (logs + behind)[1:, None, :]
    return total, np.exp(ahead + behind - total), np.exp(pairs - total).sum(axis=0)


@pytest.mark.parametrize("compiled", [False, True])
@settings(max_examples=40)
@given(seed=SEEDS)
def test_states_that_underflow_come_back(monkeypatch, compiled, seed):
    monkeypatch.setattr(kernels, "PLAIN_WORK", 0 if compiled else np.inf)
    random = np.random.default_rng(seed)
    moves = random.choice([0, 0, 1e-300, 1e-140, 0.3], (5, 5)) + np.eye(5)
    emitted = Gaussian(
        (0,), np.arange(5.0).reshape(1, 5, 1), np.full((1, 5, 1), random.choice([1, 0.01, 0.001]))
    )
    model = Hmm(np.array([0.5, 0.5, 1e-200, 0, 0]), moves / moves.sum(axis=1, keepdims=True), ((emitted,),))
    numbers = np.repeat(random.integers(-2, 7, 4), 6)[None] + random.normal(0, 0.1, 24)
    seen = EncodedSequences(Steps(np.empty((0, 24), int), numbers), np.array([0, 24]))
    total, beliefs, expected = in_logs(model, seen)
    scores, found, counts = inference.forward_backward(model, seen, kernels.unobserved, counting=True)
    assert scores.totals == pytest.approx([total], 1e-11)
    assert np.abs(found - beliefs).max() < 1e-8
    assert np.abs(counts - expected).max() < 1e-7


def test_a_faint_state_survives_from_stretch_to_stretch():
    emitted = Categorical(0, np.array([[0.9, 0.1, 0], [0.1, 0.1, 0.8], *[[0, 1, 0]] * 3]))
    model, seen = Hmm(np.full(5, 0.2), np.eye(5), ((emitted,),)), symbols([0] * 60_000 + [2])
    totals, beliefs = inference.smoothed(model, seen)
    assert totals == pytest.approx([np.log(0.2 * 0.8) + 60_000 * np.log(0.1)], 1e-10)
    assert beliefs[:, 1] == pytest.approx(1)


@pytest.mark.parametrize("method", [inference.filtered, inference.smoothed, inference.decode])
def test_an_impossible_sequence_is_named(plain, method):
    model = Hmm(np.array([1.0, 0]), np.eye(2), ((Categorical(0, np.eye(2)),),))
    with pytest.raises(ImpossibleError, match="sequence 2 is impossible at step 3"):
        method(model, symbols([0], [0, 0, 1, 0], [0]))


@settings(max_examples=25)
@given(SEEDS, st.booleans(), st.sampled_from([None, 0]))
def test_the_likelihood_never_falls(plain, seed, full, depends):
    random = np.random.default_rng(seed)
    seen = with_gaps(random_hmm(2, random, 2, 2, True).sample(12, 3, random)[1], random, 0.15)
    blank = fitting.uniform_model(2, seen.steps, [2], full, depends)
    smoothing = Smoothing(fitting.default_floor(seen.steps, blank))
    history = fitting.baum_welch(
        next(fitting.random_starts(blank, seen, smoothing, random, 1)), seen, smoothing, 6, 0
    ).history
    assert np.diff(history).min() > -1e-7


@settings(max_examples=25)
@given(SEEDS)
def test_a_multiplex_is_its_expanded_matrix(plain, seed):
    random = np.random.default_rng(seed)
    layers = [random_hmm(2, random, symbols=3), random_hmm(2, random, numbers=1)]
    omega = random.dirichlet([1, 1], 2)
    seen = random_hmm(2, random, 3, 1).sample(3, 1, random)[1]
    pairs = list(itertools.product(range(2), range(2)))
    start = np.array([omega[i, i] * layers[i].start[x] for x, i in pairs]) / omega.trace()
    moves = np.array(
        [
            [
                omega[i, i] * layers[i].transitions[a, b] if i == j else omega[i, j] * (a == b)
                for b, j in pairs
            ]
            for a, i in pairs
        ]
    )
    table = np.array(
        [[density(layers[i].channels, x, seen.steps, step) for x, i in pairs] for step in range(3)]
    )
    expected = np.log(sum(enumerated(start, moves, table).values()))
    assert inference.score(multiplex.joined(layers, omega), seen).totals == pytest.approx(
        [expected], abs=1e-11
    )


def test_counting_recovers_what_was_sampled():
    random = np.random.default_rng(0)
    model = random_hmm(3, random, 4, 2, True)
    path, seen = model.sample(100_000, 1, random)
    found, _ = fitting.count_model(fitting.uniform_model(3, seen.steps, [4], True), seen, path, UNSMOOTHED)
    assert np.abs(found.transitions - model.transitions).max() < 0.02
    assert np.abs(found.channels[0].probabilities - model.channels[0].probabilities).max() < 0.02
    assert np.allclose(found.channels[1].spread, model.channels[1].spread, 0.1, 0.1)


def test_scoring_needs_no_cell_for_each_step_and_state():
    random = np.random.default_rng(0)
    model = random_hmm(32, random, numbers=1)
    _, seen = model.sample(200_000, 1, random)
    inference.score(model, seen)
    tracemalloc.start()
    inference.score(model, seen)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000 * 32 * 8 / 4


def test_many_short_samples_follow_the_transitions():
    model = random_hmm(3, np.random.default_rng(0), symbols=2, numbers=0)
    paths = model.sample(3, 100_000, np.random.default_rng(0))[0].reshape(-1, 3)
    counts = np.bincount((paths[:, :-1] * 3 + paths[:, 1:]).ravel(), minlength=9).reshape(3, 3)
    np.testing.assert_allclose(counts / counts.sum(axis=1, keepdims=True), model.transitions, atol=0.015)
