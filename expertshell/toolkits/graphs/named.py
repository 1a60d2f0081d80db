"""A graph that takes and returns the names of its nodes. The commands `pagerank` and `mcl` call this."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from expertshell.errors import ExpertShellError, counted
from expertshell.files.names import NameIndex
from expertshell.kernels import Floats, Integers
from expertshell.toolkits import arrays
from expertshell.toolkits.graphs import mcl as clustering
from expertshell.toolkits.graphs import pagerank as ranking
from expertshell.toolkits.graphs.graph import LinkGraph, graph_of
from expertshell.toolkits.graphs.results import ClustersResult, RankingResult, RankSources
from expertshell.toolkits.inputs import as_names
from expertshell.toolkits.markov.files import is_yaml, read_chain
from expertshell.toolkits.reporting import AS_WARNINGS, Reporter
from expertshell.toolkits.results import MAX_ROWS, greatest

MAX_TRACED_NODES = 7
MAX_TRACED_STEPS = 100
# The trace is for reading, so it ends where six decimals stop changing.
_TRACE_TOLERANCE = 1e-6


class GraphModel:
    """Comes from `load_model`."""

    def __init__(self, names: NameIndex, graph: LinkGraph, reporter: Reporter = AS_WARNINGS) -> None:
        self.names, self._graph, self._reporter = names, graph, reporter

    @classmethod
    def read(
        cls,
        path: Path,
        encoding: str | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        reverse: bool = False,
        reporter: Reporter = AS_WARNINGS,
    ) -> "GraphModel":
        names, sources, targets, weights = _read_links(path, encoding, sheet, header, reporter)
        if reverse:
            sources, targets = targets, sources
        graph = graph_of(len(names), sources, targets, weights)
        if repeats := graph.repeats:
            reporter.notify(f"{counted(repeats, 'repeated link')} added to the weight of the first.")
        return cls(names, graph, reporter)

    def __repr__(self) -> str:
        return f"<GraphModel of {counted(len(self.names), 'node')}>"

    @property
    def nodes(self) -> list[str]:
        return self.names.of()

    def pagerank(
        self,
        *,
        damping: float = ranking.DAMPING,
        restart: str | Iterable[str] = (),
        tolerance: float = ranking.TOLERANCE,
        trace: bool = False,
        explain: str | None = None,
        top: int | None = None,
    ) -> RankingResult:
        """The share of its time that a random surfer spends on each node, or on the `top` ones.

        Jumps land on the `restart` nodes, or on any. `trace` adds the steps of the power method, and
        `explain` the links that bring one node its rank.
        """
        damping, tolerance = ranking.checked_settings(damping, tolerance)
        top = arrays.optional_count(top, "top")
        restart_nodes = [self.names.find(name) for name in as_names(restart)]
        node = None if explain is None else self.names.find(explain)
        with self._reporter.progress("Ranking") as progress:
            ranks = ranking.pagerank(self._graph, damping, restart_nodes, tolerance, progress)
        steps = None
        if trace:
            leading = greatest(ranks, min(top or MAX_ROWS, MAX_TRACED_NODES)).tolist()
            traced = sorted(leading, key=lambda each: _natural_order(self.names[each]))
            steps = self._trace(traced, damping, restart_nodes)
        explanation = None if node is None else self._explanation(node, ranks, damping)
        return RankingResult(steps, explanation, self.names, ranks, top)

    def _trace(self, nodes: list[int], damping: float, restart: list[int]) -> list[dict[str, float]]:
        """The ranks of these nodes after each step of the power method, until all ranks have settled."""
        steps, before = [], None
        for ranks in islice(ranking.power_steps(self._graph, damping, restart), MAX_TRACED_STEPS + 1):
            steps.append(dict(zip(self.names.of(nodes), ranks[nodes].tolist(), strict=True)))
            if before is not None and np.abs(ranks - before).sum() < _TRACE_TOLERANCE:
                break
            before = ranks
        return steps

    def _explanation(self, node: int, ranks: Floats, damping: float) -> RankSources:
        inflow = ranking.inflow(self._graph, ranks, damping, node)
        links = dict(zip(self.names.of(list(inflow)), inflow.values(), strict=True))
        return RankSources(self.names[node], links, max(0.0, float(ranks[node] - sum(inflow.values()))))

    def mcl(
        self,
        *,
        inflation: float | Sequence[float] = clustering.INFLATION,
        expansion: int = clustering.EXPANSION,
        pruning: float = clustering.PRUNING,
    ) -> ClustersResult:
        """Markov clustering. Of several inflations, the one of greatest modularity is chosen."""
        inflations: list[Any] = np.atleast_1d(arrays.array(inflation, "inflation", 0, 1)).tolist()
        if not inflations:
            raise ExpertShellError("`inflation` is empty")
        settings = [
            clustering.checked_settings(each, expansion, pruning) for each in dict.fromkeys(inflations)
        ]
        names, graph = self._sorted_by_name()
        runs = {}
        for value, expansion, pruning in settings:
            with self._reporter.progress(f"Inflation {value:g}") as progress:
                runs[value] = clustering.cluster(graph, value, expansion, pruning, progress)
        return ClustersResult(names, runs)

    def _sorted_by_name(self) -> tuple[NameIndex, LinkGraph]:
        """Numbered by name, the nodes give the same clusters whatever the order of the file's lines."""
        names, graph = self.names.of(), self._graph
        order = sorted(range(len(names)), key=lambda node: _natural_order(names[node]))
        numbers = np.argsort(order)
        renumbered = graph_of(len(names), numbers[graph.sources], numbers[graph.targets], graph.weights)
        return NameIndex([names[node] for node in order], "node"), renumbered


def _read_links(
    path: Path, encoding: str | None, sheet: str | None, header: bool | None, reporter: Reporter
) -> tuple[NameIndex, Integers, Integers, Floats | None]:
    """The nodes' names, and each link's source, target and weight. A chain's transitions are links too."""
    if is_yaml(path):
        names, chain, _ = read_chain(path, reporter.notify, encoding=encoding)
        sources, targets = chain.matrix.nonzero()
        return names, sources, targets, chain.matrix.data
    from expertshell.toolkits.graphs.files import read_links

    with reporter.progress("Reading") as progress:
        links = read_links(path, reporter.notify, header, progress, encoding, sheet)
    return NameIndex(links.names, "node"), links.sources, links.targets, links.weights


def _natural_order(name: str) -> tuple[int, int, str]:
    """A sort key: whole numbers in their order, and then the other names."""
    return (0, len(name), name) if name.isdecimal() else (1, 0, name)
