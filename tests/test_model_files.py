"""Naming models and tables: no other kind of file is lost, and what is saved opens again."""

from pathlib import Path

import pytest

from expertshell.files import documents, examples
from expertshell.toolkits.hmm import classifier, fitting
from tests.helpers import shell

MARKOV, HMM = "markov fit a b a c a", "hmm fit a b a b a --states 2"
TRAIN = "hmm train t.csv --label class --states 1 --folds 0"


@pytest.fixture(autouse=True)
def _table(_own_folder):
    Path("t.csv").write_text("sequence,class,seen\n1,x,a\n1,x,b\n2,y,b\n2,y,b\n")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((MARKOV, name) for name in ("k.rules", "k.xlsx", "k.parquet", "k.dialog.yaml", "k.hmm.yaml")),
        *((each, name) for each in (HMM, TRAIN) for name in ("k.xlsx", "k.CSV", "k.rules", "k.prob.yaml")),
        *(("pagerank missing", name) for name in ("my.rules", "x.xlsx", "x.json", "x.png", "x.yaml")),
    ],
)
def test_another_kind_of_file_is_not_replaced(command, name):
    Path(name).write_text("mine")
    run = shell(f"{command} -o {name}")
    assert (run.status, Path(name).read_text()) == (2, "mine")
    assert f"{name} is no name for" in run.err


@pytest.mark.parametrize("name", ["k.chain.yaml", "k.yml", "k.csv", "k.tsv", "k.edges"])
def test_a_saved_chain_opens_again(name):
    assert shell(f"{MARKOV} -o {name}").status == 0
    assert "0.500000" in shell(f"markov stationary {name}").out


@pytest.mark.parametrize("command", [MARKOV, HMM, TRAIN])
def test_a_model_one_byte_too_large_is_not_written(command, monkeypatch):
    assert shell(f"{command} -o k.yaml").status == 0
    monkeypatch.setattr(documents, "MAX_SOURCE_BYTES", Path("k.yaml").stat().st_size - 1)
    assert "too large to save" in shell(f"{command} -o new.yaml").err
    assert not Path("new.yaml").exists()


@pytest.mark.parametrize(
    ("command", "way_out"),
    [
        ("markov fit long.txt --smoothing 1", ".csv"),
        ("hmm fit --file long.txt --states 1200", "fewer states"),
        ("hmm train t.csv --label class --states 1200", "fewer states"),
    ],
)
def test_a_model_too_large_to_open_is_refused_before_it_is_fitted(command, way_out, monkeypatch):
    monkeypatch.delattr(fitting, "best_of")
    monkeypatch.delattr(classifier, "train")
    Path("long.txt").write_text(" ".join(f"w{number}" for number in range(1500)))
    run = shell(f"{command} -o k.yaml")
    assert (run.status, Path("k.yaml").exists()) == (2, False)
    assert "too large to save" in run.err
    assert way_out in run.err


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("consult onegin", "`onegin` is a Markov chain"),
        ("prob weather", "`consult weather`"),
        ("markov stationary weather", "`weather` is a rule base"),
        ("consult notes", "`notes` is a folder"),
    ],
)
def test_a_name_of_another_kind_is_explained(command, words):
    Path("notes").mkdir()
    run = shell(command)
    assert run.status == 2
    assert words in run.err


@pytest.mark.parametrize("length", [900, 1100])
def test_a_long_name_opens_again_or_is_refused(length):
    run = shell(f"markov fit a {'b' * length} a -o k.yaml")
    assert ("shorten it" in run.err) == (length > 1024)
    assert (shell("markov stationary k.yaml").status == 0) == (length < 1024)


@pytest.mark.parametrize("suffix", examples.KINDS)
def test_the_command_suggested_for_an_example_takes_it(suffix):
    assert shell(f"{examples.KINDS[suffix][1]} {next(iter(examples.shipped(suffix)))}", "quit").status == 0
