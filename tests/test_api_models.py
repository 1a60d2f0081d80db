"""Models that take and return names, held against worked examples and against their commands."""

import pickle
import subprocess
import sys
from pathlib import Path

import igraph
import numpy as np
import polars as pl
import pytest

from expertshell import ChainModel, ClassifierModel, DataFile, ExpertShellError, HmmModel, load_model
from tests.helpers import shell

HOURS = ["quiet", "explosion"]
WALK = "a b a c a b"


def write(name, text, encoding="utf-8"):
    Path(name).write_text(text, encoding)
    return Path(name)


def test_artur_by_hand():
    # Forward: (0.5 × 0.6, 0.5 × 0.95) = (0.3, 0.475), then (0.4125 × 0.4, 0.3625 × 0.05).
    artur, total = load_model("artur"), 0.165 + 0.018125
    assert artur.score(HOURS).log_likelihood == pytest.approx(np.log(total))
    assert artur.filter(HOURS).beliefs[0] == pytest.approx({"fun": 0.3 / 0.775, "rest": 0.475 / 0.775})
    assert artur.smooth(HOURS).beliefs[0]["fun"] == pytest.approx(0.3 * (0.9 * 0.4 + 0.1 * 0.05) / total)
    assert artur.predict(HOURS).distribution["fun"] == pytest.approx((0.165 * 0.9 + 0.018125 * 0.3) / total)
    path = artur.decode(HOURS)
    assert (path.states, path.log_probability) == (["fun", "fun"], pytest.approx(np.log(0.3 * 0.9 * 0.4)))


def test_every_form_of_data_means_the_same():
    artur, steps = load_model("artur"), ["quiet", None, "explosion"]
    file = DataFile(write("hours.txt", "quiet ? explosion", "utf-16"), "utf-16")
    tables = [{"heard": steps}, pl.DataFrame({"heard": steps})]
    for data in (steps, iter(steps), np.array(steps), [steps], "Quiet ? explosion", file, *tables):
        # Two steps on, (0.3, 0.475) has become (0.48, 0.295).
        assert artur.score(data).log_likelihood == pytest.approx(np.log(0.48 * 0.4 + 0.295 * 0.05))
    mixed = {"sequence": ["a", "b", "a"], "heard": ["quiet", "quiet", "explosion"]}
    for data in ([HOURS, ["quiet"]], mixed):
        totals = [each["log_likelihood"] for each in artur.score(data).sequences]
        assert totals == pytest.approx(np.log([0.183125, 0.775]))


def test_a_fair_gamblers_ruin():
    edges = write("fair.csv", "source,target,weight\n0,0,1\n1,0,.5\n1,2,.5\n2,1,.5\n2,3,.5\n3,3,1\n")
    chain = load_model(edges, kind="chain")
    assert chain.hitting(3).probability == pytest.approx({"0": 0, "1": 1 / 3, "2": 2 / 3, "3": 1})
    assert chain.hitting("3").steps["1"] == np.inf
    assert chain.absorb().steps == pytest.approx({"1": 2, "2": 2})
    assert chain.classes().classes[1] == (["1", "2"], False, 2)
    assert chain.reach("1").reachable == {"1": 0, "0": 1, "2": 1, "3": 2}
    assert chain.step("1", 2).distribution == {"0": 0.5, "1": 0.25, "2": 0, "3": 0.25}
    assert chain.power(2).matrix["2"] == {"0": 0.25, "1": 0, "2": 0.25, "3": 0.5}
    assert chain.stationary().distributions == [{"0": 1}, {"3": 1}]
    assert chain.simulate("3", 2).states == ["3"] * 3


def test_a_graph_agrees_with_igraph():
    links = [("ż", "b"), ("b", "c"), ("c", "ż"), ("d", "c")]
    file = write("g.edges", "".join(f"{source} {target}\n" for source, target in links), "cp1250")
    peer = igraph.Graph.TupleList(links, directed=True)
    graph = load_model(file, "cp1250")
    assert graph.nodes == ["ż", "b", "c", "d"]
    expected = dict(zip(peer.vs["name"], peer.pagerank(damping=0.7), strict=True))
    assert graph.pagerank(damping=0.7).ranks == pytest.approx(expected)
    assert load_model(write("two.edges", "1 2\n2 3\n4 5\n")).mcl().clusters == [["1", "2", "3"], ["4", "5"]]


def test_a_probability_model():
    assert float(load_model("loaded-die").probability("die is 6")) == 7 / 36


def test_fitted_models_are_saved_and_loaded():
    table = {"state": list("aaabb"), "sound": list("xxyzz"), "level": [1, 2, 3, 10.5, 11.5]}
    HmmModel.fit(table, label="state").save("m.yaml")
    assert load_model("m.yaml").decode([("x", 2), ("z", None)]).states == ["a", "b"]
    with pytest.warns(UserWarning, match="no data on what follows `c`"):
        ChainModel.fit(list("aabc")).save("c.yaml")
    assert load_model("c.yaml").step("a").distribution == {"a": 0.5, "b": 0.5, "c": 0}


def test_a_classifier_searches_as_the_command_does():
    # Rising and falling sequences hold the same values, so one state cannot tell them apart.
    ways = np.repeat(["up", "down"] * 5, 4)
    table = pl.DataFrame({"sequence": np.arange(40) // 4, "way": ways, "level": list("llhhhhll") * 5})
    table.write_csv("ways.csv")
    trained = ClassifierModel.train(table, "way")
    assert trained.states > 1
    assert trained.accuracy == 1
    assert trained.data() == shell("hmm train ways.csv --label way --json").json
    trained.save("ways.yaml")
    found = load_model("ways.yaml").classify([["h", "h", "l", "l"], ["l", "l", "h", "h"]])
    assert (found.predictions, found.accuracy) == (["down", "up"], None)
    assert "<td>down</td>" in found._repr_html_()
    assert "<th>guessed up</th>" in trained._repr_html_()


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("markov stationary onegin", lambda: load_model("onegin").stationary()),
        ("markov classes ruin", lambda: load_model("ruin").classes()),
        ("markov reach ruin --from 1", lambda: load_model("ruin").reach(1)),
        ("markov step xyz 3", lambda: load_model("xyz").power(3)),
        ("markov step xyz 3 --from x", lambda: load_model("xyz").step("x", 3)),
        ("markov hitting ruin --to 4", lambda: load_model("ruin").hitting("4")),
        ("markov absorb ruin", lambda: load_model("ruin").absorb()),
        ("markov simulate xyz --seed 7", lambda: load_model("xyz").simulate(seed=7)),
        (f"markov fit {WALK}", lambda: ChainModel.fit(WALK)),
        ("hmm smooth artur quiet explosion", lambda: load_model("artur").smooth(HOURS)),
        ("hmm predict artur quiet explosion", lambda: load_model("artur").predict(HOURS)),
        ("hmm decode artur quiet explosion", lambda: load_model("artur").decode(HOURS)),
        ("hmm score artur quiet explosion", lambda: load_model("artur").score(HOURS)),
        ("hmm sample artur 30", lambda: load_model("artur").sample(30, seed=0)),
        (f"hmm fit {WALK} --states 1", lambda: HmmModel.fit(WALK, states=1)),
        ("pagerank seven-pages --trace", lambda: load_model("seven-pages").pagerank(trace=True)),
        ("mcl three-groups --inflation 1.4,2", lambda: load_model("three-groups").mcl(inflation=[1.4, 2])),
    ],
)
def test_results_print_as_in_the_shell(command, call):
    result = pickle.loads(pickle.dumps(call()))
    assert f"{result}\n" == shell(command).out
    assert 1 < result._repr_html_().count("<tr>") <= 21


def test_names_are_escaped_in_notebooks():
    chain = ChainModel.fit(["<b>", "a&b", "a&b"]).model
    for result in (chain.power(1), chain.reach("a&b")):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()


def test_a_model_does_not_change_with_its_results():
    artur = load_model("artur")
    artur.states.clear()
    assert artur.states == ["fun", "rest"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load_model("artr"), "artur"),
        (lambda: load_model(3), "not the name of a file"),
        (lambda: load_model("artur", kind="tree"), "`kind` is 'tree'"),
        (lambda: load_model("artur", "klingon"), "no encoding"),
        (lambda: load_model("artur").decode(["quiet", "bang"]), "step 2: the model has no symbol `bang`"),
        (lambda: load_model("artur").decode([HOURS, ["bang"]]), "sequence 2, step 1"),
        (lambda: load_model("artur").decode([]), "no observations"),
        (lambda: load_model("artur").decode([HOURS, []]), "is empty"),
        (lambda: load_model("artur").decode(None), "not a sequence"),
        (lambda: load_model("artur").decode({"a": HOURS, "b": []}), "one length"),
        (lambda: load_model("artur").predict(HOURS, ahead=-1), "`ahead` is -1"),
        (lambda: load_model("artur").decode(HOURS).plot("a.png"), "no chart"),
        (lambda: load_model("ruin").stationary().distribution, "2 closed classes"),
        (lambda: load_model("ruin").reach("9"), "no state `9`"),
        (lambda: load_model("ruin").hitting([]), "is empty"),
        (lambda: load_model("ruin").diagram("svg"), "dot or mermaid"),
        (lambda: load_model("seven-pages").pagerank(damping=2), "`damping` is 2"),
        (lambda: load_model("seven-pages").mcl(inflation=[]), "is empty"),
        (lambda: ChainModel.fit(Path("poem.txt"), groups="aeiou"), "`groups`"),
        (lambda: HmmModel.fit(WALK), "just one of"),
        (lambda: ClassifierModel.train({"a": [1]}, "b"), "no column `b`"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ExpertShellError, match=message):
        call()


def test_decoding_by_name_loads_no_heavy_library():
    code = "import sys, expertshell; print(expertshell.load_model('artur').decode('quiet'), *sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert {"scipy", "numba", "polars", "click"}.isdisjoint(run.stdout.split())
