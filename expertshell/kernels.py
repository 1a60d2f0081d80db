"""Hot loops, written once: run as plain Python for small work, and compiled by numba for large."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from threading import Lock
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
# Told now and then what share of a long job is done.
Progress: TypeAlias = Callable[[float], None]

# The number of a symbol or a state that was not observed.
GAP = -1

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")
Job = TypeVar("Job")

# About as many inner steps as plain Python takes in the time that loading numba would cost.
PLAIN_WORK = 600_000

_compiling = Lock()
_helpers: list[Callable[..., Any]] = []


def unobserved(share: float) -> None:
    pass


def helper(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Mark a function that kernels call."""
    _helpers.append(function)
    return function


class Kernel(Generic[Parameters, Returned]):
    """`kernel.sized(work)(…)`. A kernel cannot be interrupted, so callers hand it short stretches of work."""

    def __init__(self, function: Callable[Parameters, Returned], reorder: bool = False) -> None:
        self.plain = function
        self._reorder = reorder
        self._work = 0.0

    @cached_property
    def compiled(self) -> Callable[Parameters, Returned]:
        import numba
        from numba.extending import register_jitable

        options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
        flags = {"reassoc", "contract"}
        with _compiling:
            while _helpers:
                register_jitable(**options)(_helpers.pop())
        options["fastmath"] = flags if self._reorder else False
        try:
            compiled = numba.njit(cache=True, **options)(self.plain)
        except RuntimeError:  # no folder can hold the cache
            compiled = numba.njit(**options)(self.plain)
        return compiled  # type: ignore[no-any-return, unused-ignore]

    def sized(self, work: float) -> Callable[Parameters, Returned]:
        """The plain function until the work so far, with this, would have paid for the compiled one."""
        self._work += work
        return self.plain if self._work < PLAIN_WORK else self.compiled


def in_threads(
    function: Callable[[Job], Returned], jobs: Iterable[Job], progress: Progress = unobserved
) -> list[Returned]:
    """The results in order. An interruption waits only for the jobs that have started."""
    jobs = list(jobs)
    if len(jobs) == 1:
        return [function(jobs[0])]
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        results = []
        for result in pool.map(function, jobs):
            results.append(result)
            progress(len(results) / len(jobs))
        return results
    finally:
        pool.shutdown(cancel_futures=True)


def one_ahead(jobs: Iterator[Job]) -> Iterator[Job]:
    """The same items, each made in a thread while the one before is being used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, jobs, None)
        while (job := coming.result()) is not None:
            coming = pool.submit(next, jobs, None)
            yield job


def groups(labels: Integers) -> list[Integers]:
    """The places of each label, from 0 on."""
    ends = np.cumsum(np.bincount(labels)).tolist()
    # numpy sorts short integers by counting.
    order = np.argsort(labels.astype(np.min_scalar_type(len(ends))), kind="stable")
    return [order[start:end] for start, end in pairwise([0, *ends])]


def stretches(work: Floats, size: float) -> list[tuple[int, int]]:
    """Consecutive ranges of items, each with about this much work."""
    total = np.cumsum(work)
    cuts = np.unique(
        [0, *np.searchsorted(total, np.arange(size, total[-1], size), "right"), len(work)]
    ).tolist()
    return list(pairwise(cuts))
