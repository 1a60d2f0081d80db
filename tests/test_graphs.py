"""PageRank and Markov clustering, and the files that they read."""

import gzip
import random
import subprocess
import sys
from pathlib import Path

import igraph
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from expertshell.files import text as text_files
from expertshell.shell.completion import completions
from expertshell.toolkits.graphs import mcl, pagerank
from expertshell.toolkits.graphs.graph import graph_of
from tests.helpers import shell
from tests.test_shell import at_the_terminal

seeds = st.integers(0, 2**32)


def close(*figures):
    return pytest.approx(list(figures), abs=1e-6)


def on(text, command="pagerank", options="", name="g.txt"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return shell(f"{command} {name} {options} --json")


def by_node(ranks):
    return [ranks[node] for node in sorted(ranks)]


def test_the_lectures_seven_pages():
    found = shell("pagerank seven-pages --teleport 0.1 --trace --json").json
    assert by_node(found["ranks"]) == close(
        0.041377, 0.025974, 0.090305, 0.256014, 0.228922, 0.025974, 0.331434
    )
    assert by_node(found["trace"][1]) == close(0.057143, 0.078571, 0.25, 0.164286, 0.121429, 0.078571, 0.25)
    assert by_node(found["trace"][14]) == close(
        0.042007, 0.025976, 0.091755, 0.256012, 0.228291, 0.025976, 0.329984
    )


def test_which_links_bring_a_node_its_rank():
    found = shell("pagerank seven-pages --teleport 0.1 --explain 4 --json").json["explain"]
    assert found["links"] == pytest.approx({"3": 0.9 * 0.256014 / 2, "6": 0.9 * 0.331434 / 3}, abs=1e-6)
    assert found["jumps"] == pytest.approx(0.1 / 7, abs=1e-8)


@pytest.mark.parametrize(
    ("text", "options", "ranks"),
    [
        ("0 1\n1 2", "", (0.184417, 0.341171, 0.474412)),
        ("1 0\n2 1", "--reverse", (0.184417, 0.341171, 0.474412)),
        ("0 1\n1 2", "--restart 1", (0, 0.540541, 0.459459)),
        ("0 1\n0 1\n0 2\n1 0\n2 0", "", (0.486486, 0.325676, 0.187838)),
        ("0 1 2e200\n0 2 1e200\n1 0 1e-200\n2 0 1\n2 1 0", "", (0.486486, 0.325676, 0.187838)),
        ("0 1\n1 0\n1 2\n2 1", "--damping 1", (0.25, 0.5, 0.25)),
        ("0 1\n1 2", "--damping 1", (1 / 6, 2 / 6, 3 / 6)),
        ("0 1\n1 2", "--damping 0", (1 / 3, 1 / 3, 1 / 3)),
    ],
)
def test_hard_inputs(text, options, ranks):
    run = on(text, options=options)
    assert by_node(run.json["ranks"]) == close(*ranks)
    assert ("1 repeated link added" in run.err) == text.startswith("0 1\n0 1")


def test_the_tolerance_does_not_loosen_with_size():
    ranks = on("%%MatrixMarket matrix coordinate pattern general\n2000 2000 2\n1 2\n2 3\n").json["ranks"]
    assert [ranks["2"], ranks["3"]] == pytest.approx([0.000923881, 0.001284694], abs=1e-9)


@settings(max_examples=60)
@given(seeds, st.sampled_from([0.5, 0.85, 0.99, 0.999]), st.booleans(), st.sampled_from([1e-4, 1e-9, 1e-11]))
@example(2_509_132_985, 0.999, True, 1e-4)  # mixing stalls on this one
def test_ranks_are_within_the_tolerance_of_a_direct_solve_and_of_igraph(seed, damping, weighted, tolerance):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 60))
    ends = rng.integers(0, size, (rng.integers(1, 3 * size), 2))
    weights = rng.lognormal(0, 2, len(ends)) if weighted else np.ones(len(ends))
    restart = sorted(set(rng.integers(0, size, rng.integers(0, 3)).tolist()))
    jumps = np.isin(np.arange(size), restart or np.arange(size)) / (len(restart) or size)
    links = np.zeros((size, size))
    np.add.at(links, tuple(ends.T), weights)
    links[links.sum(axis=1) == 0] = jumps
    google = damping * links / links.sum(axis=1, keepdims=True)
    ranks = pagerank.pagerank(graph_of(size, *ends.T, weights), damping, restart, tolerance)
    assert (
        np.abs(ranks - np.linalg.solve(np.eye(size) - google.T, (1 - damping) * jumps)).sum()
        <= tolerance + 1e-12
    )
    peer = igraph.Graph(size, ends.tolist(), True).personalized_pagerank(
        damping=damping, reset=jumps.tolist(), weights=weights.tolist()
    )
    assert np.abs(ranks - peer).sum() <= tolerance + 1e-8


def test_a_large_graph_in_many_blocks_agrees_with_igraph(monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_BYTES", 2**19)
    ends = (np.random.default_rng(0).random((600_000, 2)) ** [1, 3] * 30_000).astype(int)
    ranks = on("source,target\n" + "".join(f"n{a},n{b}\n" for a, b in ends.tolist())).json["ranks"]
    peer = igraph.Graph(30_000, ends.tolist(), True).pagerank()
    assert sum(abs(ranks[f"n{node}"] - rank) for node, rank in enumerate(peer)) < 1e-9


def test_failure_to_converge_is_an_error(monkeypatch):
    assert "no one ranking" in on("a a\nb b", options="--damping 1").err
    monkeypatch.setattr(pagerank, "MAX_SWEEPS", 2)
    monkeypatch.setattr(mcl, "MAX_ITERATIONS", 2)
    assert "did not converge" in shell("pagerank seven-pages").err
    assert "did not settle" in shell("mcl three-groups").err


@pytest.mark.parametrize(
    "text",
    [
        "007 NA\nNA yes",
        "# links\n007\tNA  # the first\n\n  NA \t yes\n",
        "Source,Target\r\n007, NA\r\nNA,yes\r\n,\r\n",
        'My links;;\n\nfrom;to;weight\n"007";NA;0,5\nNA;yes;1,5',
        "target,source\nNA,007\nyes,NA",
        "id,Source,Target,Type\n1,007,NA,x\n2,NA,yes,x",
        "node1 node2\n007 NA\nNA yes",
        "007 NA 0,5\nNA yes 1,5",
        "007,NA,\nNA,yes,",
        ",007,NA,yes\n007,,1,\nNA,0,0,1\nyes,0,0,0",
        "007 NA\nNA yes".encode("utf-16"),
    ],
)
def test_ways_to_write_a_graph(text):
    assert on(text).json["ranks"] == pytest.approx(
        {"007": 0.184417, "NA": 0.341171, "yes": 0.474412}, abs=1e-6
    )


def test_names_with_spaces_compressed_files_and_stdin():
    text = "New York\tSão Paulo, SP\nSão Paulo, SP\tNew York"
    halves = {"New York": 0.5, "São Paulo, SP": 0.5}
    assert on(gzip.compress(text.encode()), name="g.gz").json["ranks"] == pytest.approx(halves)
    assert shell("pagerank - --json", text).json["ranks"] == pytest.approx(halves)


def test_a_first_line_that_could_be_a_header_is_never_ranked_in_silence():
    assert set(on("paper cites\n1 2\n2 3").json["ranks"]) == {"1", "2", "3"}
    text = "winner,loser\nAnn,Bo\nBo,Cy"
    assert "g.txt:1: `winner loser` could be a header" in on(text).err
    assert [len(on(text, options=option).json["ranks"]) for option in ("--header", "--no-header")] == [3, 5]
    assert len(on("a b\nc d\nd e").json["ranks"]) == 5


@pytest.mark.parametrize("command", ["pagerank", "mcl"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a b 1\n\n# note\nb c -1", "g.txt:4: the weight -1 is negative"),
        ("a b 1\nb c nan", "g.txt:2: a weight: `nan` is not a number"),
        ("a b inf\nb c 1", "g.txt:1: a weight: `inf`"),
        ("a b x\nb c 1", "g.txt:1: a weight: `x`"),
        ("a;b;1,000\nb;c;2", "could mean 1000 or 1"),
        ("a b\nc\nd e", "g.txt:2: this line has 1 cell, where line 1 has 2"),
        ("a b 2\nb c\nc a", "g.txt:1: this line has 3 cells"),
        ("a,b\nb,c,d\nc\nd,a", "g.txt:2: this line has 3 cells"),
        ("a,b\nb,\nc,a", "g.txt:2: this line has an empty cell"),
        (
            "%%MatrixMarket matrix coordinate real general\n% note\n2 2 2\n1 2 1\n2 1 -1",
            "g.txt:5: the weight -1",
        ),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 9 1\n", "g.txt:3:"),
        ("# nothing\n", "is empty"),
        ("source,target\n", "holds no links"),
    ],
)
def test_a_faulty_graph_is_refused_at_its_line(command, text, words):
    run = on(text, command)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


def test_the_lectures_three_groups():
    groups = [list(map(str, nodes)) for nodes in (range(7), range(7, 13), range(13, 19))]
    found = shell("mcl three-groups --inflation 2 --inflation 1.1,6 --json").json
    assert (found["clusters"], found["inflation"]) == (groups, 2)
    edges = np.loadtxt(shell("examples").out.split()[-1] + "/three-groups.edges", int).tolist()
    for run in found["runs"]:
        labels = {int(node): number for number, nodes in enumerate(run["clusters"]) for node in nodes}
        assert run["modularity"] == pytest.approx(igraph.Graph(edges).modularity(by_node(labels)), abs=1e-12)


def test_a_node_between_two_clusters_is_shared_in_any_line_order():
    for seed in range(8):
        rng = random.Random(seed)
        lines = rng.sample([" ".join(rng.sample([str(node), str(node + 1)], 2)) for node in range(4)], 4)
        found = on("\n".join(lines), "mcl").json
        assert (found["clusters"], found["shared"]) == ([["0", "1", "2"], ["3", "4"]], ["2"])


def test_self_loops_scale_with_the_weights():
    assert on("0 1 100\n1 2 100", "mcl").json["clusters"] == [["0", "1", "2"]]


def test_a_hub_with_more_links_than_a_row_holds_keeps_its_heavy_ones():
    size = 3 * mcl.MAX_ENTRIES
    weights = np.append(np.ones(size - 2), 5000)
    labels = mcl.cluster(graph_of(size, np.zeros(size - 1, int), np.arange(1, size), weights)).labels
    assert labels[0] == labels[-1]


@settings(max_examples=40)
@given(seeds, st.sampled_from([1.6, 2, 3]), st.sampled_from([2, 3]))
def test_clusters_agree_with_dense_matrices_and_no_pruning(seed, inflation, expansion):
    rng = np.random.default_rng(seed)
    links = np.triu(rng.random((14, 14)) * (rng.random((14, 14)) < 0.2), 1)
    flow = links + links.T
    np.fill_diagonal(flow, np.maximum(flow.max(axis=1), 1e-9))
    for _ in range(200):
        flow = np.linalg.matrix_power(flow / flow.sum(axis=1, keepdims=True), expansion) ** inflation
    reached = flow > 1e-6
    found = mcl.cluster(graph_of(14, *links.nonzero(), links[links > 0]), inflation, expansion, pruning=0)
    np.testing.assert_array_equal(found.labels[:, None] == found.labels, reached @ reached.T)


def test_tables_and_plots():
    Path("g.csv").write_text("=1+1,-5\n-5,$x^$")
    assert shell("pagerank g.csv -o r.csv --plot r.svg").status == 0
    assert [line.split(",")[0] for line in Path("r.csv").read_text().splitlines()] == [
        "node",
        "$x^$",
        "-5",
        "'=1+1",
    ]
    assert "$x^$" in Path("r.svg").read_text()
    assert "would replace an input" in shell("mcl g.csv -o g.csv").err


def test_a_graph_is_read_once_and_then_goes_by_its_name():
    Path("data").mkdir()
    Path("data/web.csv").write_text("home,about\nhome,about\nabout,home")
    session, shown = at_the_terminal("load data/web.csv\npagerank web\nmcl web\n")
    assert (shown.count("repeated link"), "1 cluster" in shown) == (1, True)
    assert completions(session, "pagerank web --restart ab") == [("about", 2)]


@pytest.mark.parametrize(
    ("script", "unloaded"),
    [
        ("consult weather\nrain\nwhy", "numba scipy polars"),
        ("pagerank seven-pages\nmcl three-groups\nmarkov simulate xyz", "numba"),
    ],
)
def test_small_work_loads_no_heavy_library(script, unloaded):
    code = "import sys; from expertshell.__main__ import main; main(); print(*sys.modules)"
    modules = (
        subprocess.check_output([sys.executable, "-c", code], input=script, text=True)
        .splitlines()[-1]
        .split()
    )
    assert "expertshell" in modules
    assert not set(unloaded.split()) & set(modules)


def test_names_that_look_alike_stay_apart_with_a_notice():
    Path("links.txt").write_text("home shop\nshop Home\n")
    run = shell("pagerank links.txt --json")
    assert set(run.json["ranks"]) == {"home", "shop", "Home"}
    assert "links.txt:2: `home` and `Home` look alike" in run.err


def test_a_matrix_may_head_its_columns_in_another_case():
    Path("matrix.csv").write_text(",X,Y\nx,0.25,0.75\ny,0.5,0.5\n")
    assert shell("markov stationary matrix.csv --json").json["stationary"] == [
        pytest.approx({"X": 0.4, "Y": 0.6})
    ]


def test_spaced_columns_and_empty_lines_keep_their_line_numbers():
    assert "g.txt:6: the weight -1" in on("  a   b  1 \n\n \t\n b\t c  2\n\nc  a -1\n").err


def test_a_header_without_a_target_is_refused():
    assert "g.txt:1: this header names no target" in on("source,weight\nhome,2.5\nshop,1\nhome,x").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_matrix_market_is_text_like_any_other(encoding):
    text = "%%MatrixMarket matrix coordinate pattern general\r3 3 2\r1 2\r2 3\r"
    assert by_node(on(text.encode(encoding), name="g.mtx").json["ranks"]) == close(
        0.184417, 0.341171, 0.474412
    )
