"""Random hidden Markov models, and the same in hmmlearn."""

import numpy as np
import pytest

from expertshell import DiscreteHmm, GaussianHmm
from expertshell.toolkits.hmm.emissions import Categorical, Gaussian
from expertshell.toolkits.hmm.parameters import Hmm


def random_hmm(size, random, symbols=0, numbers=0, full=False):
    channels = [Categorical(0, random.dirichlet(np.ones(symbols), size))] if symbols else []
    if numbers:
        roots = random.normal(size=(1, size, numbers, numbers))
        spread = roots @ roots.mT + np.eye(numbers) if full else random.uniform(0.5, 2, (1, size, numbers))
        channels.append(Gaussian(tuple(range(numbers)), random.normal(0, 3, (1, size, numbers)), spread))
    return Hmm(random.dirichlet(np.ones(size)), random.dirichlet(np.ones(size), size), (tuple(channels),))


def as_public(model):
    (channel,) = model.channels
    if isinstance(channel, Categorical):
        return DiscreteHmm(model.start, model.transitions, channel.probabilities)
    return GaussianHmm(model.start, model.transitions, channel.means[0], channel.spread[0])


def as_hmmlearn(model, iterations=1, implementation="scaling"):
    hmm = pytest.importorskip("hmmlearn.hmm")
    (channel,) = model.channels
    options = {"n_iter": iterations, "tol": -np.inf, "init_params": "", "implementation": implementation}
    if isinstance(channel, Categorical):
        peer = hmm.CategoricalHMM(model.size, n_features=channel.probabilities.shape[1], **options)
        peer.emissionprob_ = channel.probabilities
    else:
        kind = "full" if channel.is_full else "diag"
        peer = hmm.GaussianHMM(model.size, kind, covars_prior=0, covars_weight=0, **options)
        peer.means_, peer.covars_ = channel.means[0], channel.spread[0]
    peer.startprob_, peer.transmat_ = model.start, model.transitions
    return peer


def samples(seen):
    steps = seen.steps.numbers if len(seen.steps.numbers) else seen.steps.symbols
    return np.ascontiguousarray(steps.T), seen.lengths
