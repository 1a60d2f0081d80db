"""Hidden Markov models beside hmmlearn, with its faster `scaling` implementation."""

import logging
import pickle
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from itertools import chain, product
from pathlib import Path

import numpy as np
import polars as pl

from expertshell.files.names import NameIndex
from expertshell.toolkits.hmm.files import NamedHmm
from expertshell.toolkits.hmm.layouts import UNNAMED, Layout
from expertshell.toolkits.hmm.writing import hmm_text
from tests.benchmarks.harness import DATA, Row, command, race, timed
from tests.hmm_peer import as_hmmlearn, as_public, random_hmm, samples

ITERATIONS = 3
PEER = """
import pickle, sys, numpy as np, polars as pl
model, table = pickle.load(open("model.pickle", "rb")), pl.read_csv("steps.csv")
data = table["observation"].to_numpy()[:, None], table["sequence"].rle().struct.field("len").to_numpy()
if sys.argv[1] == "fit":
    pickle.dump(model.fit(*data), open("theirs.pickle", "wb"))
else:
    steps = pl.int_range(1, pl.len() + 1).over("sequence")
    table.select("sequence", step=steps, state=model.predict(*data)).write_csv("theirs.csv")
"""


def cells(size, gaussian, count):
    random = np.random.default_rng(0)
    model = random_hmm(size, random, symbols=0 if gaussian else 32, numbers=int(gaussian))
    _, seen = model.sample((100_000 if size == 128 else 1_000_000) // count, count, random)
    public, peer, data = as_public(model), as_hmmlearn(model), samples(seen)
    pairs = {
        "score": (lambda: public.score(*data).sum(), lambda: peer.score(*data)),
        "decode": (lambda: public.decode(*data).score, lambda: peer.decode(*data)[0]),
        "smooth": (lambda: public.smooth(*data), lambda: peer.predict_proba(*data)),
        "fit": (
            lambda: public.refit(*data, iterations=ITERATIONS, tolerance=0).model.transitions,
            lambda: as_hmmlearn(model, ITERATIONS).fit(*data).transmat_,
        ),
    }
    for work, (ours, theirs) in pairs.items():
        assert np.allclose(ours(), theirs(), 1e-9, 1e-9)
        mine, other = race(ours, theirs, rounds={2: 5, 16: 3}.get(size, 1))
        shape = (
            f"{size} states, {'numbers' if gaussian else 'symbols'}, {count:,} sequence{'s' * (count > 1)}"
        )
        yield Row(f"HMM {work}, {shape}", mine, 2, "hmmlearn", other)


def from_file(folder, gaussian, count, work):
    """16 states and 10M steps, or 1M to fit. hmmlearn's side reads and writes with polars."""
    model, steps = random_hmm(16, np.random.default_rng(0), 0 if gaussian else 32, int(gaussian)), 10**7
    steps //= 10 if work == "fit" else 1
    layout = Layout({UNNAMED: None if gaussian else list(map(str, range(32)))})
    path, table = folder / "model.yaml", folder / "steps.csv"
    path.write_text(hmm_text(NamedHmm(NameIndex(list(map(str, range(16)))), model, layout), "random"))
    (folder / "model.pickle").write_bytes(pickle.dumps(as_hmmlearn(model, 10)))
    _, seen = model.sample(steps // count, count, np.random.default_rng(1))
    values, lengths = samples(seen)
    pl.DataFrame({"sequence": np.repeat(np.arange(count), lengths), UNNAMED: values[:, 0]}).write_csv(
        table, float_precision=4
    )
    options = ["--init", path, "--iterations", 10, "--tolerance", 0] if work == "fit" else [path]
    output = folder / ("ours.yaml" if work == "fit" else "ours.csv")
    ours = [sys.executable, "-m", "expertshell", "hmm", work, *options, "--file", table, "-o", output]
    theirs = [sys.executable, "-c", PEER, work]
    mine, other = race(
        *(
            partial(subprocess.run, list(map(str, words)), cwd=folder, check=True, capture_output=True)
            for words in (ours, theirs)
        ),
        rounds=2,
    )
    if work == "decode":
        states = [pl.read_csv(folder / name)["state"] for name in ("ours.csv", "theirs.csv")]
        assert (states[0] == states[1]).mean() > 0.9999  # all but ties
    shape = (
        f"{steps // 10**6}M {'numbers' if gaussian else 'symbols'} in {count:,} sequence{'s' * (count > 1)}"
    )
    return Row(f"`hmm {work}` from file to file, {shape}", mine, 2, "hmmlearn", other)


def accuracies(folder):
    for name, label, least in (("vowels", "speaker", 0.98), ("muxstep", "label", 0.84)):
        train, test, model = DATA / f"{name}-train.csv", DATA / f"{name}-test.csv", folder / "classes.yaml"

        def trained(*options, train=train, label=label, model=model):
            return command("hmm", "train", train, "--label", label, "-o", model, *options)

        given = ["gene"] * (name == "muxstep")
        singles = [
            [word for each in (*given, column) for word in ("--column", each)]
            for column in pl.read_csv(train).columns[2 + len(given) :]
        ]
        best = max(singles, key=lambda options: trained(*options)["accuracy"])
        for title, options, target in (
            ("joint (the default)", [], least),
            ("multiplex", ["--multiplex"], None),
            (f"best single channel, {best[-1]}", best, None),
        ):
            elapsed = timed(partial(trained, *options))
            yield Row(
                f"Accuracy on {name}, {title}",
                command("hmm", "classify", model, test)["accuracy"],
                target,
                unit="",
                more_is_better=True,
            )
            if title == "multiplex":
                yield Row("Training that, with its cross-validation", elapsed, 4.5 if given else None)


def rows():
    logging.disable(logging.WARNING)
    found = []
    for size in (2, 16, 128):
        shapes = [list(cells(size, *shape)) for shape in product((False, True), (1, 10_000))]
        found += chain.from_iterable(shapes)
        for alike in zip(*shapes, strict=True):
            yield min(alike, key=lambda row: row.theirs / row.ours)
    mine, other = (
        statistics.geometric_mean(each)
        for each in zip(*((row.ours, row.theirs) for row in found), strict=True)
    )
    yield Row(f"HMM, geometric mean of all {len(found)}", mine, 6, "hmmlearn", other)
    with tempfile.TemporaryDirectory() as name:
        for work, (gaussian, count) in product(("decode", "fit"), ((False, 10_000), (True, 1))):
            yield from_file(Path(name), gaussian, count, work)
        yield from accuracies(Path(name)) if DATA else ()
