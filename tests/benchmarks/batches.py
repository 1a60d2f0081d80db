"""Many cases beside CLIPS, and the memory that a long table takes."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import expertshell
from tests.benchmarks.harness import Row, command, peak_megabytes, race, timed
from tests.benchmarks.rules import Workload, as_text, run_clips

CASES = 500_000
# CLIPS takes the same time for each case, so it gets only the first ones.
CLIPS_CASES = 200


def many_cases(folder):
    workload, random = Workload(1_000, folder), np.random.default_rng(0)
    sure = np.arange(50, 101) / 100
    certainties = np.concatenate([sure] * 6 + [-sure])
    texts = pl.Series([as_text(each) for each in certainties.tolist()])
    picks = {name: random.integers(len(texts), size=CASES, dtype=np.uint16) for name in workload.questions}
    table = pl.DataFrame({name: texts.gather(own) for name, own in picks.items()})
    table.write_csv(source := folder / "cases.csv")
    cases = [
        {name: float(certainties[own[row]]) for name, own in picks.items()} for row in range(CLIPS_CASES)
    ]
    rules, environment, output = expertshell.load(workload.ours), workload.load_theirs(), folder / "out.csv"
    in_memory, from_file, theirs = race(
        lambda: rules.evaluate_many(table),
        lambda: command("batch", workload.ours, source, "-o", output),
        lambda: [run_clips(environment, case) for case in cases],
        rounds=3,
    )
    expected = [run_clips(environment, case) for case in cases]
    for found in (rules.evaluate_many(table[:CLIPS_CASES]), pl.read_csv(output, n_rows=CLIPS_CASES)):
        for goal in workload.goals:
            assert np.allclose(found[f"{goal} is present"], [each.get(goal, 0) for each in expected], 0, 1e-9)
    theirs /= CLIPS_CASES
    yield Row("Each of 500,000 cases, 1,000 rules, in memory", in_memory / CASES, 500, "CLIPS", theirs)
    yield Row("The same from CSV to CSV", from_file / CASES, 200, "CLIPS", theirs)


def long_table(folder):
    random = np.random.default_rng(0)
    choices = {
        "today": ["rain", "dry"],
        "humidity": ["low", "high", "low 0.8", None],
        "temperature": ["cold", "warm"],
        "sky": ["overcast", "clear"],
    }
    days = pl.DataFrame(
        {name: pl.Series(own).gather(random.integers(len(own), size=10**7)) for name, own in choices.items()}
    )
    days.write_csv(folder / "long.csv")
    days[: 10**6].write_csv(folder / "short.csv")
    for form in ("csv", "parquet"):
        short, long = (
            peak_megabytes("batch", "weather", folder / f"{name}.csv", "-o", folder / f"out.{form}")
            for name in ("short", "long")
        )
        yield Row(f"Memory for 10M rows of `weather`, to .{form}", long, 500, unit="MB")
        yield Row("That, over the memory for 1M rows", long / short, 1.5, unit="")
    seconds = timed(lambda: command("batch", "weather", folder / "long.csv", "-o", folder / "out.csv"))
    yield Row("10M rows of `weather` from CSV to CSV", seconds, None)


def rows():
    with tempfile.TemporaryDirectory() as name:
        yield from many_cases(Path(name))
        yield from long_table(Path(name))
