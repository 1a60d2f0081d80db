"""Hidden Markov models beside hmmlearn, with its faster `scaling` implementation."""

import logging
import statistics
from itertools import product

import numpy as np

from expertshell.engines.hmm import fitting, inference
from expertshell.engines.hmm.emissions import Smoothing
from tests.benchmarks.harness import Row, race
from tests.hmm_peer import as_hmmlearn, random_hmm, samples

ITERATIONS = 3


def cells(size, gaussian, count):
    random = np.random.default_rng(0)
    model = random_hmm(size, random, symbols=0 if gaussian else 32, numbers=int(gaussian))
    _, seen = model.sample((100_000 if size == 128 else 1_000_000) // count, count, random)
    peer, data = as_hmmlearn(model), samples(seen)
    unsmoothed = Smoothing(np.full(1, 1e-12))
    pairs = {
        "score": (lambda: inference.score(model, seen).totals.sum(), lambda: peer.score(*data)),
        "decode": (lambda: inference.decode(model, seen)[0].sum(), lambda: peer.decode(*data)[0]),
        "smooth": (lambda: inference.smoothed(model, seen)[1], lambda: peer.predict_proba(*data)),
        "fit": (
            lambda: fitting.baum_welch(model, seen, unsmoothed, ITERATIONS, 0).model.transitions,
            lambda: as_hmmlearn(model, ITERATIONS).fit(*data).transmat_,
        ),
    }
    for work, (ours, theirs) in pairs.items():
        assert np.allclose(ours(), theirs(), 1e-9, 1e-9)
        mine, other = race(ours, theirs, rounds=3 if size == 2 and count == 1 else 1)
        shape = (
            f"{size} states, {'numbers' if gaussian else 'symbols'}, {count:,} sequence{'s' * (count > 1)}"
        )
        yield Row(f"HMM {work}, {shape}", mine, 2, "hmmlearn", other)


def rows():
    logging.disable(logging.WARNING)
    found = []
    for size, gaussian, count in product((2, 16, 128), (False, True), (1, 10_000)):
        for row in cells(size, gaussian, count):
            found.append(row)
            yield row
    mine, other = (
        statistics.geometric_mean(each)
        for each in zip(*((row.ours, row.theirs) for row in found), strict=True)
    )
    yield Row(f"HMM, geometric mean of these {len(found)}", mine, 6, "hmmlearn", other)
