"""A directed graph, stored by the links that come into each node."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expertshell.kernels import Floats, Integers, Kernel

MAX_NODES = 50_000_000


class LinkGraph(NamedTuple):
    """Node i's links come from `sources[starts[i]:starts[i + 1]]`. A link may repeat."""

    starts: NDArray[np.uint32]
    sources: NDArray[np.uint32]
    weights: Floats | None  # None when all are 1
    outflow: Floats  # the weight of each node's outgoing links

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def targets(self) -> NDArray[np.uint32]:
        return np.repeat(np.arange(self.size, dtype=np.uint32), np.diff(self.starts))

    @property
    def repeats(self) -> int:
        return _count_repeats.sized(len(self.sources))(self.starts, self.sources)


@Kernel
def _group_by_target(
    size: int,
    sources: Integers,
    targets: Integers,
    weights: Floats | None,
    grouped: Integers,
    regrouped: Floats,
) -> tuple[NDArray[np.uint32], Floats]:
    """A counting sort by target, several times as fast as a general one."""
    starts, outflow = np.zeros(size + 2, np.uint32), np.zeros(size)
    for link in range(len(sources)):
        starts[targets[link] + 2] += 1
        outflow[sources[link]] += 1 if weights is None else weights[link]
    for node in range(size):
        starts[node + 2] += starts[node + 1]
    for link in range(len(sources)):
        place = starts[targets[link] + 1]
        starts[targets[link] + 1] = place + 1
        grouped[place] = sources[link]
        if weights is not None:
            regrouped[place] = weights[link]
    return starts[:-1], outflow


@Kernel
def _count_repeats(starts: Integers, sources: Integers) -> int:
    last_target, repeats = np.zeros(len(starts), np.uint32), 0
    for node in range(1, len(starts)):
        for source in sources[starts[node - 1] : starts[node]]:
            repeats += 1 if last_target[source] == node else 0
            last_target[source] = node
    return repeats


def graph_of(size: int, sources: Integers, targets: Integers, weights: Floats | None = None) -> LinkGraph:
    """A link of weight 0 is no link."""
    if weights is not None and not weights.all():
        sources, targets, weights = sources[weights > 0], targets[weights > 0], weights[weights > 0]
    weights = None if weights is None or (weights == 1).all() else weights
    sources, targets = (np.ascontiguousarray(each, np.uint32) for each in (sources, targets))
    grouped, regrouped = np.empty_like(sources), np.empty(0 if weights is None else len(weights))
    with np.errstate(over="ignore"):
        starts, outflow = _group_by_target.sized(4 * len(sources) + size)(
            size, sources, targets, weights, grouped, regrouped
        )
    return LinkGraph(starts, grouped, None if weights is None else regrouped, outflow)
