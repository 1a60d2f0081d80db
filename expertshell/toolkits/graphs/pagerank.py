"""PageRank: a surfer follows a link with probability `damping`, and otherwise, or at a dead end, jumps."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats, Kernel, Progress, in_threads, unobserved
from expertshell.toolkits import arrays
from expertshell.toolkits.graphs.graph import LinkGraph

DAMPING = 0.85
TOLERANCE = 1e-9
MAX_SWEEPS = 10_000

_MEMORY = 4  # earlier sweeps that Anderson's method mixes
_SINGLE_PRECISION = 3e-6
# A large graph is always swept in two halves, so that the result does not depend on the number of cores.
_LINKS_FOR_HALVES = 500_000

Vector: TypeAlias = NDArray[np.floating[Any]]


@Kernel
def _sweep(
    first: int,
    last: int,
    starts: NDArray[np.uint32],
    sources: NDArray[np.uint32],
    weights: Vector | None,
    shares: Vector,
    flows: Vector,
    sweeping: bool,
    given: Vector,
    ranks: Vector,
) -> None:
    """ranks = given + what flows in. When sweeping, as Gauss-Seidel does, a new rank flows on at once.

    A block of nodes takes its sums from one running total, since a short loop for each would stall on its
    end.
    """
    block = min(128, 1 + len(starts) // 8192)
    totals = np.empty(len(sources) + 1)  # of which only the start is ever touched
    totals[0] = 0
    for low in range(first, last, block):
        high, offset = min(low + block, last), starts[low]
        total, links = 0.0, sources[offset : starts[high]]
        for link in range(len(links)):
            total += flows[links[link]] if weights is None else flows[links[link]] * weights[offset + link]
            totals[link + 1] = total
        for node in range(np.uint64(low), np.uint64(high)):
            rank = given[node] + (
                totals[starts[node + np.uint64(1)] - offset] - totals[starts[node] - offset]
            )
            ranks[node] = rank
            if sweeping:
                flows[node] = rank * shares[node]


class _Sweeper:
    """Applies one sweep in a given precision."""

    def __init__(self, graph: LinkGraph, damping: float, precision: type[np.floating[Any]]) -> None:
        shares, weights = link_shares(graph, damping), graph.weights
        if weights is not None:
            # As probabilities, weights of any size fit single precision.
            shares, weights = np.ones(graph.size), weights * shares[graph.sources]
        self.graph, self.shares = graph, shares.astype(precision, copy=False)
        self.weights = None if weights is None else weights.astype(precision, copy=False)
        middle = int(np.searchsorted(graph.starts, len(graph.sources) // 2))
        self.halves = (
            [(0, middle), (middle, graph.size)]
            if len(graph.sources) > _LINKS_FOR_HALVES
            else [(0, graph.size)]
        )
        self.flows = np.empty((len(self.halves), graph.size), precision)

    def sweep(self, given: Vector, before: Vector, after: Vector, sweeping: bool) -> None:
        starts, sources, _, _ = self.graph
        kernel = _sweep.sized(len(sources) + 5 * len(starts))

        def half(number: int) -> None:
            flows = np.multiply(before, self.shares, out=self.flows[number])
            kernel(
                *self.halves[number],
                starts,
                sources,
                self.weights,
                self.shares,
                flows,
                sweeping,
                given,
                after,
            )

        in_threads(half, range(len(self.halves)))


def checked_settings(damping: object, tolerance: object) -> tuple[float, float]:
    return arrays.number(damping, "damping", 0, 1), arrays.number(tolerance, "tolerance", 1e-13, 0.1)


def jump_distribution(size: int, restart: Sequence[int]) -> Floats:
    jumps = np.zeros(size)
    jumps[list(restart) or slice(None)] = 1
    jumps /= jumps.sum()
    return jumps


def link_shares(graph: LinkGraph, damping: float) -> Floats:
    """The share of each node's rank that a unit of link weight carries off."""
    outflow = graph.outflow
    if not np.isfinite(outflow).all() or outflow[outflow > 0].min(initial=1) < 1e-300:
        raise ExpertShellError("the weights are too large or too small to add up", "scale them toward 1")
    shares: Floats = np.divide(damping, outflow, out=np.zeros(graph.size), where=outflow > 0)
    return shares


def pagerank(
    graph: LinkGraph,
    damping: float = DAMPING,
    restart: Sequence[int] = (),
    tolerance: float = TOLERANCE,
    progress: Progress = unobserved,
) -> Floats:
    """The ranks, within `tolerance` of the true ones in the L1 norm.

    Jumps land on the `restart` nodes, or any.

    A dead end jumps as teleporting does, so the ranks are proportional to the solution of y = jumps +
    damping × y P, with dead ends left empty in P. Sweeps are bound by memory, so they run in single
    precision, on the correction to y. In double precision, one step of the surfer then moves the ranks by
    some m, which puts them within m / (1 − damping) of the truth.
    """
    jumps = jump_distribution(graph.size, restart)
    if damping == 1:
        return _without_teleporting(graph, jumps)
    single, double = _Sweeper(graph, damping, np.float32), _Sweeper(graph, damping, np.float64)
    ranks, residual, error, sweeps = np.zeros(graph.size), jumps.copy(), 2.0, 0
    patience = 4 * _MEMORY
    while error > tolerance:
        scale = np.abs(residual).sum()
        wanted = max(_SINGLE_PRECISION, tolerance * (1 - damping) * max(ranks.sum(), 1) / scale)
        for correction, moved in _sweeps(single, (residual / scale).astype(np.float32), patience):  # noqa: B007
            sweeps += 1
            if sweeps > MAX_SWEEPS:
                message = (
                    f"PageRank did not converge: after {MAX_SWEEPS:,} "
                    f"sweeps the error may still be {error:.1e}"
                )
                raise ExpertShellError(message, "lower --damping, or raise --tolerance")
            progress(max(0.0, math.log(max(moved * scale, tolerance)) / math.log(tolerance)))
            if moved <= wanted:
                break
        ranks = np.maximum(ranks + scale * correction, 0)
        double.sweep(jumps, ranks, residual, False)
        residual -= ranks
        before = error
        error = np.abs(residual - residual.sum() * jumps).sum() / ranks.sum() / (1 - damping)
        # The changes can grow for many sweeps before they shrink, so a poor round makes the next wait longer.
        if error > before / 2:
            patience *= 2
    ranks /= ranks.sum()
    return ranks


def _sweeps(sweeper: _Sweeper, given: Vector, patience: int) -> Iterator[tuple[Vector, float]]:
    """Yield each sweep's solution and the size of its change, until `patience` sweeps bring no gain."""
    swept, changes = np.zeros((2, _MEMORY + 1, len(given)), np.float32)
    products = np.zeros((_MEMORY + 1, _MEMORY + 1))
    guess, least, stalled = given, math.inf, 0
    for number in count():
        slot, kept = number % (_MEMORY + 1), min(number, _MEMORY) + 1
        sweeper.sweep(given, guess, swept[slot], True)
        moved = float(np.abs(np.subtract(swept[slot], guess, out=changes[slot])).sum())
        yield swept[slot], moved
        least, stalled = (moved, 0) if moved < least else (least, stalled + 1)
        if stalled > patience:
            return
        products[slot, :kept] = products[:kept, slot] = np.einsum("ij,j->i", changes[:kept], changes[slot])
        # Plain sweeps always converge, so they take over whenever mixing has stopped helping.
        mixture = np.eye(kept)[slot] if stalled > _MEMORY else _mixture(products[:kept, :kept])
        guess = np.einsum("i,ij->j", mixture.astype(np.float32), swept[:kept])


def _mixture(products: Floats) -> Floats:
    """Anderson's method: the weights, adding up to 1, under which the last sweeps' changes best cancel."""
    scale = 1 / np.sqrt(np.diag(products))
    weights: Floats = scale * np.linalg.solve(
        products * np.outer(scale, scale) + 1e-5 * np.eye(len(scale)), scale
    )
    weights /= weights.sum()
    return weights


def _without_teleporting(graph: LinkGraph, jumps: Floats) -> Floats:
    from scipy import sparse

    from expertshell.toolkits.markov.analysis import Chain

    # Dead ends jump by way of one more state, which keeps the matrix sparse.
    shares = link_shares(graph, 1.0)
    flows = shares[graph.sources] * (1 if graph.weights is None else graph.weights)
    links = sparse.csr_array((flows, (graph.sources, graph.targets)), (graph.size, graph.size))
    dead_ends = sparse.csr_array((shares == 0)[:, None].astype(float))
    blocks: Any = [[links, dead_ends], [sparse.csr_array(jumps[None]), None]]
    found = Chain(sparse.block_array(blocks)).stationary()
    if len(found) > 1:
        message = (
            f"without teleporting this graph has no one ranking: "
            f"the surfer can end up in {len(found):,} traps"
        )
        raise ExpertShellError(message, "use a --damping below 1")
    ranks = np.zeros(graph.size + 1)
    ranks[found[0].states] = found[0].probabilities
    return ranks[:-1] / ranks[:-1].sum()  # type: ignore[no-any-return]


def power_steps(graph: LinkGraph, damping: float, restart: Sequence[int]) -> Iterator[Floats]:
    """The power method from the uniform distribution, without end."""
    jumps, shares = jump_distribution(graph.size, restart), link_shares(graph, damping)
    targets, ranks = graph.targets, np.full(graph.size, 1 / graph.size)
    while True:
        yield ranks
        flows = (ranks * shares)[graph.sources] * (1 if graph.weights is None else graph.weights)
        followed = np.bincount(targets, flows, graph.size)
        ranks = followed + (1 - followed.sum()) * jumps


def inflow(graph: LinkGraph, ranks: Floats, damping: float, node: int) -> dict[int, float]:
    """The rank that each node's links bring to this one, most first. The rest of its rank comes by jumps."""
    links = slice(graph.starts[node], graph.starts[node + 1])
    sources, which = np.unique(graph.sources[links], return_inverse=True)
    weights = np.bincount(which, None if graph.weights is None else graph.weights[links])
    flows = weights * (ranks * link_shares(graph, damping))[sources]
    return {int(sources[place]): float(flows[place]) for place in np.argsort(-flows, kind="stable")}
