"""PageRank beside igraph and networkit, and Markov clustering beside Debian's `mcl`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import igraph
import numpy as np
import polars as pl

from expertshell import pagerank
from tests.benchmarks.harness import Row, command, peak_megabytes, race, timed

NETWORKIT = """
import json, sys, networkit as nk
graph = nk.readGraph(sys.argv[1], nk.Format.EdgeListSpaceZero, directed=True)
ranks = nk.centrality.PageRank(graph, 0.85, 1e-9, distributeSinks=nk.centrality.SinkHandling.DistributeSinks)
ranks.norm = nk.centrality.Norm.L1_NORM
print(json.dumps([str(node) for node, _ in ranks.run().ranking()[:10]]))
"""
IGRAPH = """
import heapq, json, sys, igraph
graph = igraph.Graph.Read_Ncol(sys.argv[1], weights=False, directed=True)
print(json.dumps([name for _, name in heapq.nlargest(10, zip(graph.pagerank(), graph.vs["name"]))]))
"""


def web(nodes, links):
    """Power-law degrees, 80% of links within communities of 1,000, 10% dead ends, and nodes in no order.

    No link repeats, since networkit would drop the repeat where the others add it.
    """
    random, wanted, links = np.random.default_rng(0), links, links * 3 // 2
    activity = (random.pareto(1.8, nodes) + 1) * (random.random(nodes) > 0.1)
    sources = random.choice(nodes, links, p=activity / activity.sum())
    popularity = np.append(0, np.cumsum(random.pareto(1.3, nodes) + 1))
    local = random.random(links) < 0.8
    low = np.where(local, sources // 1000 * 1000, 0)
    high = np.where(local, low + 1000, nodes)
    points = popularity[low] + random.random(links) * (popularity[high] - popularity[low])
    names = random.permutation(nodes).astype(np.uint32)
    drawn = pl.DataFrame([names[sources], names[np.searchsorted(popularity, points, "right") - 1]])
    distinct = drawn.unique(maintain_order=True).head(wanted)
    assert distinct.height == wanted
    return [column.to_numpy() for column in distinct]


def write(path, sources, targets, prefix=""):
    links = pl.DataFrame({"source": sources, "target": targets}).select(
        (prefix + pl.col(name).cast(pl.String)).alias(name) for name in ("source", "target")
    )
    links.write_csv(path, separator=" ", include_header=False)
    return path


def solving(sources, targets):
    theirs = igraph.Graph(n=1_000_000, edges=np.column_stack([sources, targets]), directed=True)

    def ours():
        return pagerank(sources, targets, size=1_000_000)

    assert np.abs(ours() - theirs.pagerank()).sum() < 1e-9
    assert ours().tobytes() == ours().tobytes()
    mine, other = race(ours, theirs.pagerank)
    return Row("PageRank, 1M nodes and 10M links in memory", mine, 3, "igraph (PRPACK)", other)


def from_file(work, path, peer, script):
    found = []
    mine, other = race(
        lambda: found.append(list(command("pagerank", path, "--top", 10)["ranks"])),
        lambda: found.append(json.loads(subprocess.check_output([sys.executable, "-c", script, path]))),
        rounds=2,
    )
    assert all(each == found[0] for each in found)
    return Row(work, mine, 5, peer, other)


def clustering(folder):
    """200 planted groups of 100; 400,000 distinct links, 85% of them drawn within a group."""
    random = np.random.default_rng(0)
    starts = random.integers(0, 20_000, 500_000)
    inside = starts // 100 * 100 + random.integers(0, 100, len(starts))
    ends = np.where(random.random(len(starts)) < 0.85, inside, random.integers(0, 20_000, len(starts)))
    links = np.unique(
        np.sort(random.permutation(20_000)[np.column_stack([starts, ends])[starts != ends]]), axis=0
    )
    path = write(folder / "groups.txt", *random.permutation(links)[:400_000].T)
    found = []

    def theirs():
        listed = subprocess.check_output(
            ["mcl", path, "--abc", "-te", "2", "-V", "all", "-o", "-"], text=True, stderr=subprocess.DEVNULL
        )
        found.append({frozenset(line.split()) for line in listed.splitlines()})

    mine, other = race(
        lambda: found.append(set(map(frozenset, command("mcl", path)["clusters"]))), theirs, rounds=2
    )
    assert all(each == found[0] for each in found)
    return Row("MCL from a file, 20,000 nodes and 400,000 links", mine, 2.5, "`mcl -te 2`", other)


def rows():
    sources, targets = web(1_000_000, 10_000_000)
    yield solving(sources, targets)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        numbers, names = (
            write(folder / "numbers.txt", sources, targets),
            write(folder / "names.txt", sources, targets, "page"),
        )
        yield from_file("The same from a file of numbers to the top ten", numbers, "networkit", NETWORKIT)
        yield from_file("The same from a file of names", names, "igraph", IGRAPH)
        yield Row("Memory for that", peak_megabytes("pagerank", names), 1000, unit="MB")
        tenth = write(folder / "tenth.txt", *web(100_000, 1_000_000), "page")
        yield Row("A tenth of that graph", timed(lambda: command("pagerank", tenth, "--top", 10)), None)
        yield Row("Memory for that", peak_megabytes("pagerank", tenth), None, unit="MB")
        yield clustering(folder)
