"""The results of PageRank and of Markov clustering, by the names of the nodes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from expertshell.errors import counted
from expertshell.files.names import NameIndex
from expertshell.kernels import Floats, groups
from expertshell.shell.output import Line, line
from expertshell.shell.views.bars import columns, more
from expertshell.toolkits.graphs.mcl import Clustering
from expertshell.toolkits.model_result import ModelResult
from expertshell.toolkits.results import (
    ALL_IN_FILES,
    MAX_ROWS,
    abridged,
    by_name,
    greatest,
    number,
    plot_bars,
    plot_lines,
    share_bars,
)


class RankSources(NamedTuple):
    """Where a node's rank comes from."""

    node: str
    links: dict[str, float]  # what each node's links bring, most first
    jumps: float


@dataclass(frozen=True, eq=False, repr=False)
class RankingResult(ModelResult):
    trace: list[dict[str, float]] | None  # the leading nodes' ranks after each step of the power method
    explanation: RankSources | None
    _names: NameIndex
    _ranks: Floats
    _top: int | None

    @cached_property
    def ranks(self) -> dict[str, float]:
        """The greatest first."""
        return by_name(self._names, self._ranks, greatest(self._ranks, self._top))

    def lines(self) -> list[Line]:
        if self.explanation:
            return self._explanation_lines(self.explanation)
        leading = greatest(self._ranks, self._top or MAX_ROWS)
        hidden = 0 if self._top else len(self._ranks) - len(leading)
        bars = share_bars(self._names.of(leading), self._ranks[leading], hidden)
        if not self.trace:
            return bars
        rows = [(str(step), *map(number, ranks.values())) for step, ranks in enumerate(self.trace)]
        return [*columns(rows, ("step", *self.trace[0])), line(), *bars]

    def _explanation_lines(self, explanation: RankSources) -> list[Line]:
        links, most = list(explanation.links.items()), self._top or MAX_ROWS
        parts = {f"link from {name}": share for name, share in links[:most]}
        if len(links) > most:
            parts[f"{len(links) - most:,} more links"] = sum(share for _, share in links[most:])
        parts["jumps"] = explanation.jumps
        rank = self._ranks[self._names.find(explanation.node)]
        # In single precision, ranks that differ only by rounding are tied.
        place = 1 + np.count_nonzero(self._ranks.astype(np.float32) > np.float32(rank))
        standing = f" has the rank {number(rank)}, number {place:,} of {len(self._ranks):,}"
        bars = share_bars(list(parts), np.array(list(parts.values())))
        return [line((explanation.node, "bold"), standing), *bars]

    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"ranks": self.ranks}
        if self.trace:
            data["trace"] = self.trace
        if self.explanation:
            data["explain"] = self.explanation._asdict()
        return data

    def table(self) -> dict[str, Any]:
        order = greatest(self._ranks, self._top)
        return {"node": self._names.column(order), "rank": self._ranks[order]}

    def _draw(self, path: Path) -> None:
        if self.trace:
            steps = np.array([list(ranks.values()) for ranks in self.trace])
            plot_lines(path, "The power method", NameIndex(list(self.trace[0])), steps)
        else:
            plot_bars(path, "PageRank", self._names, self._ranks, self._top or MAX_ROWS)


class ClustersResult(ModelResult):
    """The clusters at the `inflation` of greatest `modularity`."""

    def __init__(self, names: NameIndex, runs: dict[float, Clustering]) -> None:
        self._names, self._runs = names, runs
        self.inflation = max(runs, key=lambda value: round(runs[value].modularity, 9))
        self._best = runs[self.inflation]
        self.modularity = self._best.modularity

    @cached_property
    def clusters(self) -> list[list[str]]:
        """The largest first."""
        return [self._names.of(nodes) for nodes in groups(self._best.labels)]

    @cached_property
    def shared(self) -> list[str]:
        """The nodes that are drawn equally to several clusters. Each is listed in one of them."""
        return self._names.of(self._best.shared)

    @cached_property
    def runs(self) -> list["ClustersResult"]:
        """The result at each inflation that was tried."""
        return [ClustersResult(self._names, {value: run}) for value, run in self._runs.items()]

    def _heading(self) -> tuple[str, str]:
        count = counted(int(self._best.labels.max()) + 1, "cluster")
        return f"{count} at inflation {self.inflation:g}", f", modularity {self.modularity:.4f}"

    def lines(self) -> list[Line]:
        lines = []
        if len(self._runs) > 1:
            rows = [
                (f"{value:g}", f"{run.labels.max() + 1:,}", f"{run.modularity:.4f}")
                for value, run in self._runs.items()
            ]
            lines += columns(rows, ("inflation", "clusters", "modularity"))
        count, modularity = self._heading()
        lines.append(line((count, "bold"), modularity))
        lines += columns((counted(len(nodes), "node"), abridged(nodes)) for nodes in self.clusters[:MAX_ROWS])
        lines += more(len(self.clusters) - MAX_ROWS, ALL_IN_FILES)
        if self.shared:
            lines.append(line(f"Drawn equally to several clusters: {abridged(self.shared)}"))
        return lines

    def data(self) -> dict[str, Any]:
        data = {
            "clusters": self.clusters,
            "shared": self.shared,
            "inflation": self.inflation,
            "modularity": self.modularity,
        }
        if len(self._runs) > 1:
            data["runs"] = [run.data() for run in self.runs]
        return data

    def table(self) -> dict[str, Any]:
        is_shared = np.isin(np.arange(len(self._names)), self._best.shared)
        table = {"node": self._names.names, "cluster": self._best.labels + 1, "shared": is_shared}
        if len(self._runs) > 1:
            table |= {f"cluster at {value:g}": run.labels + 1 for value, run in self._runs.items()}
        return table

    def _draw(self, path: Path) -> None:
        sizes = np.bincount(self._best.labels).astype(float)
        plot_bars(
            path, "Nodes in each cluster", NameIndex([str(each + 1) for each in range(len(sizes))]), sizes
        )

    def _caption(self) -> str:
        return "".join(self._heading())
