"""`learn` on a million rows and, trained on alternate rows, on public tables."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.harness import DATA, Row, command, peak_megabytes, timed

ROWS = 1_000_000


def write_cases(path, classes):
    """Ten yes/no columns, ten choices and ten numbers, which share a cause besides the class."""
    random = np.random.default_rng(0)
    labels, shared = random.integers(0, classes, ROWS), random.normal(size=ROWS)
    columns = {"outcome": pl.Series([f"class {number}" for number in range(classes)]).gather(labels)}
    for number in range(30):
        level = random.normal(0, 0.5, classes)[labels] + shared + random.normal(size=ROWS)
        if number % 3 == 0:
            cells = pl.Series(["no", "yes"]).gather((level > 0).astype(int))
        elif number % 3 == 1:
            cells = pl.Series(["none", "low", "medium", "high", "?"]).gather(
                np.digitize(level, [-1, 0, 1, 2])
            )
        else:
            cells = pl.Series((50 + 10 * level).round(2))
        columns[f"finding {number}"] = cells
    pl.DataFrame(columns).write_csv(path)


def large(folder, classes):
    write_cases(table := folder / "large.csv", classes)
    words = ("learn", table, "--target", "outcome", "-o", folder / "large.rules")
    work = f"`learn`, 1M rows × 30 columns, {classes} classes"
    yield Row(work, timed(lambda: command(*words)), 20)
    yield Row(f"{work}: memory", peak_megabytes(*words), 2000, unit="MB")


def held_out(folder, name, target, *options):
    header, *lines = (DATA / f"{name}.csv").read_text().splitlines(True)
    train, test, rules = folder / "train.csv", folder / "test.csv", folder / "learned.rules"
    train.write_text("".join([header, *lines[::2]]))
    test.write_text("".join([header, *lines[1::2]]))
    command("learn", train, "--target", target, "-o", rules)
    return command("evaluate", rules, test, "--target", target, *options)


def accuracy(work, scores, target):
    return Row(f"{work}: accuracy", scores["accuracy"], target, unit="", more_is_better=True)


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from large(folder, 2)
        yield from large(folder, 10)
        if not DATA:
            return
        yield accuracy("soybean", whole := held_out(folder, "soybean", "disease"), 0.91)
        short = held_out(folder, "soybean", "disease", "--questions", "best", "--enough", "0.99")
        yield accuracy("soybean, `enough 0.99`", short, whole["accuracy"] - 0.01)
        yield Row("soybean, `enough 0.99`: questions, of 35", short["mean_questions"], 11, unit="")
        yield accuracy("wdbc", scores := held_out(folder, "wdbc", "diagnosis"), 0.95)
        yield Row("wdbc: log loss", scores["log_loss"], 0.15, unit="")
        yield accuracy("mushroom", held_out(folder, "mushroom", "class"), 0.99)
