"""Multiplex models: a layer for each channel, joined by the layer-switch matrix ω."""

from collections.abc import Sequence

import numpy as np

from expertshell.kernels import Floats, Integers, Progress, unobserved
from expertshell.toolkits.hmm import inference
from expertshell.toolkits.hmm.parameters import EncodedSequences, Hmm, likelihoods_of

_POPULATION = 24
_GENERATIONS = 40
# The search looks at no more sequences than keep one try within this many transitions.
_TRY_WORK = 1e7


def joined(layers: Sequence[Hmm], switching: Floats) -> Hmm:
    """The model over (layer, state). A step changes the state or the layer, never both."""
    size, staying = layers[0].size, np.diag(switching)
    transitions = np.kron(switching, np.eye(size)).astype(float)
    for number, layer in enumerate(layers):
        own = slice(number * size, (number + 1) * size)
        transitions[own, own] = staying[number] * layer.transitions
    start = np.concatenate([share * layer.start for share, layer in zip(staying, layers, strict=True)])
    return Hmm(start / staying.sum(), transitions, tuple(layer.layers[0] for layer in layers))


def search(
    classes: Sequence[Sequence[Hmm]],
    priors: Floats,
    seen: EncodedSequences,
    labels: Integers,
    random: np.random.Generator,
    progress: Progress = unobserved,
) -> Floats:
    """The ω, shared by all classes, under which the true labels are likeliest, by differential evolution."""
    from scipy.optimize import Bounds, differential_evolution

    count = len(classes[0])
    if count == 1:
        return np.ones((1, 1))
    work = len(classes) * seen.steps.length * (count * classes[0][0].size + 4) ** 2
    chosen = random.permutation(len(labels)) < max(10 * len(classes), len(labels) * _TRY_WORK / work)
    seen, labels = seen.chosen(chosen), labels[chosen]
    # What the layers emit does not depend on ω.
    evidence = [likelihoods_of(joined(layers, np.eye(count)).logs(seen.steps)) for layers in classes]

    def switching(log_weights: Floats) -> Floats:
        weights = np.exp(log_weights.reshape(count, count))
        return weights / weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def loss(log_weights: Floats) -> float:
        omega = switching(log_weights)
        scores = np.log(priors)[:, None] + [
            inference.forward(joined(layers, omega), seen, evidence=likelihoods).totals
            for layers, likelihoods in zip(classes, evidence, strict=True)
        ]
        return float(np.mean(np.logaddexp.reduce(scores) - scores[labels, np.arange(len(labels))]))

    found = differential_evolution(
        loss,
        Bounds(np.full(count**2, -4.0), 4.0),
        init=random.uniform(-4, 4, (_POPULATION, count**2)) * random.random((_POPULATION, 1)),
        maxiter=_GENERATIONS,
        tol=1e-3,
        polish=False,
        rng=random,
        callback=lambda intermediate_result: progress(intermediate_result.nit / _GENERATIONS),
    )
    return switching(found.x)
