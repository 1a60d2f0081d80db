"""Exact probabilities: build random variables from tables and from each other, then ask about them.

Each name is imported when it is first used, since every start of the shell imports `commands` from here.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from expertshell.toolkits.probability.queries import (
        deviation,
        distribution,
        expectation,
        independent,
        probability,
        variance,
    )
    from expertshell.toolkits.probability.variables import RandomVariable as Variable
    from expertshell.toolkits.probability.variables import (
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
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        queries, variables = import_module(f"{__name__}.queries"), import_module(f"{__name__}.variables")
        if name == "Variable":
            return variables.RandomVariable
        return getattr(queries if hasattr(queries, name) else variables, name)

    def __dir__():
        return __all__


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
