"""Exact probabilities: build random variables from tables and from each other, then ask about them."""

from expertshell.toolkits.probability.queries import (
    deviation,
    distribution,
    expectation,
    independent,
    probability,
    variance,
)
from expertshell.toolkits.probability.variables import (
    Variable,
    apply,
    bernoulli,
    binomial,
    conditional,
    geometric,
    integers,
    joint,
    normal,
    table,
    uniform,
)

__all__ = [
    "Variable",
    "apply",
    "bernoulli",
    "binomial",
    "conditional",
    "deviation",
    "distribution",
    "expectation",
    "geometric",
    "independent",
    "integers",
    "joint",
    "normal",
    "probability",
    "table",
    "uniform",
    "variance",
]
