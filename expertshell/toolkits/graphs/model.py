"""PageRank and Markov clustering on arrays. Nodes are numbered from 0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from expertshell.errors import ExpertShellError
from expertshell.kernels import Floats, Integers
from expertshell.toolkits import arrays
from expertshell.toolkits.graphs import mcl as clustering
from expertshell.toolkits.graphs import pagerank as ranking
from expertshell.toolkits.graphs.graph import MAX_NODES, LinkGraph, graph_of

_MAX_WEIGHT = 1e300


def _graph(sources: Any, targets: Any, weights: Any, size: int | None) -> LinkGraph:
    if targets is None:
        if weights is not None or size is not None:
            raise ExpertShellError("a matrix has its own weights and size", "or give `sources` and `targets`")
        matrix = arrays.square(sources, "matrix", _MAX_WEIGHT)
        if isinstance(matrix, np.ndarray):
            sources, targets = matrix.nonzero()
            weights = matrix[sources, targets]
        else:
            links = matrix.tocoo()
            sources, targets, weights = links.row, links.col, links.data
        size = matrix.shape[0]
    size = arrays.optional_count(size, "size", MAX_NODES)
    sources = arrays.indices(sources, "sources", size or MAX_NODES)
    targets = arrays.indices(targets, "targets", size or MAX_NODES)
    arrays.check_shape(targets, "targets", sources.shape)
    if weights is not None:
        weights = arrays.floats(weights, "weights", 1, low=0, high=_MAX_WEIGHT)
        arrays.check_shape(weights, "weights", sources.shape)
    if not size and not len(sources):
        raise ExpertShellError("the graph has no links", "give its `size`")
    return graph_of(size or int(max(sources.max(), targets.max())) + 1, sources, targets, weights)


def pagerank(
    sources: Any,
    targets: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    size: int | None = None,
    damping: float = ranking.DAMPING,
    restart: int | ArrayLike | None = None,
    tolerance: float = ranking.TOLERANCE,
) -> Floats:
    """Each node's rank. Takes the links' two ends, or one square matrix with a row for each source.

    Jumps land on the `restart` nodes, or on any. All errors add up to less than `tolerance`.
    """
    damping, tolerance = ranking.checked_settings(damping, tolerance)
    graph = _graph(sources, targets, weights, size)
    restart_nodes = [] if restart is None else arrays.chosen(restart, "restart", graph.size).tolist()
    with arrays.without_options():
        return ranking.pagerank(graph, damping, restart_nodes, tolerance)


def mcl(
    sources: Any,
    targets: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    size: int | None = None,
    inflation: float = clustering.INFLATION,
    expansion: int = clustering.EXPANSION,
    pruning: float = clustering.PRUNING,
) -> Integers:
    """Each node's cluster, where 0 is the largest. The graph is as for `pagerank`, but undirected."""
    inflation, expansion, pruning = clustering.checked_settings(inflation, expansion, pruning)
    graph = _graph(sources, targets, weights, size)
    with arrays.without_options():
        return clustering.cluster(graph, inflation, expansion, pruning).labels
