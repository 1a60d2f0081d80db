"""Markov clustering (MCL): expand, inflate and prune a matrix of flow until it settles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expertshell.errors import ExpertShellError
from expertshell.kernels import (
    Floats,
    Integers,
    Kernel,
    Progress,
    helper,
    in_threads,
    stretches,
    unobserved,
)
from expertshell.toolkits import arrays
from expertshell.toolkits.graphs.graph import LinkGraph

INFLATION = 2.0
EXPANSION = 2
PRUNING = 1e-4
MAX_ENTRIES = 1000  # in one row
MAX_ITERATIONS = 500

_SETTLED = 1e-6
_STRETCH = 2e7
_TIE = 1 + 1e-9


class Flow(NamedTuple):
    """A sparse matrix by rows: where each node's flow goes."""

    starts: NDArray[np.int64]
    columns: NDArray[np.uint32]
    values: Floats


class Clustering(NamedTuple):
    labels: Integers  # each node's cluster; 0 is the largest
    shared: Integers  # the nodes that are drawn equally to several clusters
    modularity: float
    iterations: int


@helper
def _count_at_least(floor: float, values: Floats) -> int:
    count = 0
    for place in range(len(values)):
        count += 1 if values[place] >= floor else 0
    return count


@helper
def _pruning_threshold(floor: float, values: Floats) -> float:
    """The threshold that leaves MAX_ENTRIES values. Bisection compiles seconds faster than a partition."""
    ceiling = 2.0
    while floor * _TIE < ceiling:
        middle = (floor * ceiling) ** 0.5
        floor, ceiling = (
            (middle, ceiling) if _count_at_least(middle, values) > MAX_ENTRIES else (floor, middle)
        )
    return floor


@Kernel
def _advance(
    first: int, last: int, left: Flow, right: Flow, inflation: float, pruning: float, room: int
) -> tuple[Flow, float]:
    """Rows `first` to `last` of left × right, each inflated, pruned and normalised.

    Also returns MCL's chaos, which is 0 once the entries of each row are all equal.
    """
    size = len(right.starts) - 1
    sums, touched, found = np.zeros(size), np.empty(size + 1, np.uint32), np.empty(size)
    ends, columns, values = np.empty(last - first, np.int64), np.empty(room, np.uint32), np.empty(room)
    used, chaos = 0, 0.0
    for row in range(first, last):
        middles, shares = (
            left.columns[left.starts[row] : left.starts[row + 1]],
            left.values[left.starts[row] :],
        )
        count = work = 0
        for entry in range(len(middles)):
            share, begin, end = shares[entry], right.starts[middles[entry]], right.starts[middles[entry] + 1]
            work += end - begin
            for onward in range(np.uint64(begin), np.uint64(end)):
                sums[right.columns[onward]] += share * right.values[onward]
        # Noting the columns on the way would stall the loop above, so they are looked up afterwards.
        if work > size:
            for column in range(size):
                if sums[column]:
                    touched[count], found[count], sums[column] = column, sums[column], 0
                    count += 1
        else:
            for middle in middles:
                for onward in range(np.uint64(right.starts[middle]), np.uint64(right.starts[middle + 1])):
                    column = right.columns[onward]
                    if sums[column]:
                        touched[count], found[count], sums[column] = column, sums[column], 0
                        count += 1
        greatest = total = 0.0
        for place in range(count):
            greatest = max(greatest, found[place])
        for place in range(count):
            ratio = found[place] / greatest
            found[place] = ratio * ratio if inflation == 2 else ratio**inflation
            total += found[place]
        # The greatest entry is now 1. A row that is thinly spread must not lose all that it has.
        floor = max(min(pruning * total, 0.01), 1e-100)
        ties = count
        if count > MAX_ENTRIES and _count_at_least(floor, found[:count]) > MAX_ENTRIES:
            floor = _pruning_threshold(floor, found[:count])
            ties = MAX_ENTRIES - _count_at_least(floor * _TIE, found[:count])
        start, kept, squares = used, 0.0, 0.0
        for place in range(count):
            if found[place] >= floor and (ties > 0 or found[place] >= floor * _TIE):
                ties -= 1 if found[place] < floor * _TIE else 0
                columns[used], values[used] = touched[place], found[place]
                kept += found[place]
                squares += found[place] * found[place]
                used += 1
        for place in range(start, used):
            values[place] /= kept
        chaos = max(chaos, kept / squares - 1)
        ends[row - first] = used - start
    return Flow(ends, columns[:used], values[:used]), chaos


def _product(
    left: Flow, right: Flow, inflation: float, pruning: float, progress: Progress
) -> tuple[Flow, float]:
    work = np.add.reduceat(np.diff(right.starts)[left.columns], left.starts[:-1])
    room = np.minimum(work, MAX_ENTRIES)
    advance = _advance.sized(work.sum())
    jobs = stretches(work + 20.0 * room, _STRETCH)
    parts = in_threads(
        lambda job: advance(*job, left, right, inflation, pruning, room[slice(*job)].sum()), jobs, progress
    )
    sizes, columns, values = (np.concatenate(each) for each in zip(*(rows for rows, _ in parts), strict=True))
    return Flow(np.append(0, np.cumsum(sizes)), columns, values), max(chaos for _, chaos in parts)


def _initial_flow(graph: LinkGraph) -> Flow:
    """Links in both directions, and for each node a loop as heavy as its heaviest link."""
    nodes, sources, targets = np.arange(graph.size, dtype=np.uint32), graph.sources, graph.targets
    weights = (
        np.ones(len(sources)) if graph.weights is None else graph.weights / graph.weights.max(initial=1e-300)
    )
    halved = np.where(sources == targets, weights / 2, weights)
    rows, columns = np.concatenate([sources, targets, nodes]), np.concatenate([targets, sources, nodes])
    weights = np.concatenate([halved, halved, np.full(graph.size, 1e-200)])
    # Sorting by weight too adds repeated links in an order that does not depend on the file's.
    order = (
        np.lexsort((weights, columns, rows))
        if graph.weights is not None
        else np.argsort(rows.astype(np.int64) << 32 | columns)
    )
    rows, columns = rows[order], columns[order]
    distinct = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])))
    rows, starts = rows[distinct], np.searchsorted(rows[distinct], np.arange(graph.size + 1))
    flow = Flow(starts, columns[distinct], np.add.reduceat(weights[order], distinct))
    flow.values[flow.columns == rows] = np.maximum.reduceat(flow.values, flow.starts[:-1])
    identity = Flow(np.arange(graph.size + 1), nodes, np.ones(graph.size))
    return _product(identity, flow, 1.0, 0.0, unobserved)[0]


def checked_settings(inflation: object, expansion: object, pruning: object) -> tuple[float, int, float]:
    return (
        arrays.number(inflation, "inflation", 1.01, 30),
        arrays.whole(expansion, "expansion", 2, 10),
        arrays.number(pruning, "pruning", 0, 0.01),
    )


def cluster(
    graph: LinkGraph,
    inflation: float = INFLATION,
    expansion: int = EXPANSION,
    pruning: float = PRUNING,
    progress: Progress = unobserved,
) -> Clustering:
    """Links count in both directions. A shared node goes to the cluster whose core has the lowest number."""
    flow, settled_rounds = _initial_flow(graph), 0
    for iteration in range(1, MAX_ITERATIONS + 1):

        def report(share: float, done: int = iteration - 1) -> None:
            progress(1 - 0.8 ** (done + share))  # the first iterations are the heavy ones

        spread = flow
        for _ in range(expansion - 2):
            spread = _product(spread, flow, 1.0, pruning, unobserved)[0]
        flow, chaos = _product(spread, flow, float(inflation), pruning, report)
        settled_rounds = settled_rounds + 1 if chaos < _SETTLED else 0
        if settled_rounds == 2:
            labels, shared = _read_clusters(flow)
            return Clustering(labels, shared, modularity(graph, labels), iteration)
    message = f"the clustering did not settle in {MAX_ITERATIONS} iterations at inflation {inflation:g}"
    raise ExpertShellError(message, "raise --inflation")


def _read_clusters(flow: Flow) -> tuple[Integers, Integers]:
    """Each node's cluster, and the nodes that belong to several.

    Settled flow goes only to attractors. Those that send flow to each other are the core of one cluster.
    """
    columns = np.where(flow.values > 1e-5, flow.columns, np.repeat(_strongest(flow), np.diff(flow.starts)))
    cores = np.minimum.reduceat(columns, flow.starts[:-1])
    lowest, highest = (each.reduceat(cores[columns], flow.starts[:-1]) for each in (np.minimum, np.maximum))
    _, first, labels, sizes = np.unique(lowest, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[labels], np.flatnonzero(lowest != highest)


def _strongest(flow: Flow) -> Integers:
    greatest = np.repeat(np.maximum.reduceat(flow.values, flow.starts[:-1]), np.diff(flow.starts))
    strongest: Integers = np.maximum.reduceat(
        np.where(flow.values == greatest, flow.columns, 0), flow.starts[:-1]
    )
    return strongest


def modularity(graph: LinkGraph, labels: Integers) -> float:
    """Newman's modularity: the share of weight inside clusters, less what chance would put there."""
    weights = (
        np.ones(len(graph.sources))
        if graph.weights is None
        else graph.weights / graph.weights.max(initial=1e-300)
    )
    if not len(weights):
        return 0.0
    starts, ends, total = labels[graph.sources], labels[graph.targets], weights.sum()
    degrees = np.bincount(starts, weights, len(labels)) + np.bincount(ends, weights, len(labels))
    return float(weights[starts == ends].sum() / total - ((degrees / (2 * total)) ** 2).sum())
