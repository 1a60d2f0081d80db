"""Decision tables beside zen-engine: one case, many cases, loading, and the memory of a large table."""

import itertools
import json
import random
import tempfile
from pathlib import Path

import numpy as np
import zen

import expertshell
from tests.benchmarks.harness import Row, peak_megabytes, race

# For each number of rows, how many bands of age, bands of amount and regions make it up.
SHAPES = {100: (5, 5, 4), 1000: (10, 10, 10), 10_000: (25, 20, 20), 100_000: (50, 50, 40)}
ONE_CASE = {100: 5, 1000: 10, 10_000: 50}
MANY_CASES = 300_000


class Tariff:
    """A price for each band of age, band of amount and region. The first row that holds counts."""

    def __init__(self, size, folder):
        self.random = random.Random(size)
        self.ages, self.amounts, count = SHAPES[size]
        self.regions = [f"r{number}" for number in range(count)]
        self.cells = [
            (f"[{2 * age}..{2 * age + 2})", f"[{500 * amount}..{500 * amount + 500})", region, self.price())
            for age, amount, region in itertools.product(range(self.ages), range(self.amounts), self.regions)
        ]
        lines = ["age,amount,region,then price", *(",".join(row) for row in self.cells)]
        (folder / f"{size}.csv").write_text("\n".join(lines))
        self.path = folder / f"{size}.rules"
        self.path.write_text(
            f'ask age "Age?" number\nask amount "Amount?" number\n'
            f'ask region "Region?" one of {", ".join(self.regions)}\n'
            f'table prices from "{size}.csv"\n  rows first\n'
        )

    def price(self):
        return f"{self.random.uniform(10, 900):.2f}"

    def case(self):
        age = round(self.random.uniform(0, 2 * self.ages - 0.1), 1)
        amount = round(self.random.uniform(0, 500 * self.amounts - 1), 2)
        return {"age": age, "amount": amount, "region": self.random.choice(self.regions)}

    def in_zen(self):
        table = {
            "hitPolicy": "first",
            "inputs": [{"id": name, "name": name, "field": name} for name in ("age", "amount", "region")],
            "outputs": [{"id": "price", "name": "price", "field": "price"}],
            "rules": [
                {"_id": str(number), "age": age, "amount": amount, "region": f'"{region}"', "price": price}
                for number, (age, amount, region, price) in enumerate(self.cells)
            ],
        }
        nodes = [
            {"id": "in", "name": "in", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
            {"id": "out", "name": "out", "type": "outputNode"},
        ]
        links = [("in", "table"), ("table", "out")]
        edges = [{"id": start, "sourceId": start, "targetId": end} for start, end in links]
        content = zen.ZenDecisionContent(json.dumps({"nodes": nodes, "edges": edges}))
        return zen.ZenEngine().create_decision(content)


def beside_zen(tariff, size):
    ours, theirs = expertshell.load(tariff.path), tariff.in_zen()
    for case in [tariff.case() for _ in range(30)]:
        assert ours.evaluate(case).values["price"] == theirs.evaluate(case)["result"]["price"]
    count = 100
    # Each round gets cases of its own, which neither side has seen.
    fresh = [iter([tariff.case() for _ in range(5 * count)]) for _ in range(2)]
    mine, other = race(
        lambda: [ours.evaluate(case).values for case in itertools.islice(fresh[0], count)],
        lambda: [theirs.evaluate(case) for case in itertools.islice(fresh[1], count)],
    )
    yield Row(f"Table of {size:,} rows, one case", mine / count, ONE_CASE[size], "zen-engine", other / count)
    cases = [tariff.case() for _ in range(MANY_CASES)]
    columns = {name: np.array([case[name] for case in cases]) for name in cases[0]}
    loaded = iter([expertshell.load(tariff.path) for _ in range(3)])
    (mine,) = race(lambda: next(loaded).evaluate_many(columns), rounds=3)
    yield Row(f"The same, each of {MANY_CASES:,} cases", mine / MANY_CASES, 300, "zen-engine", other / count)


def rows():
    with tempfile.TemporaryDirectory() as name:
        for size in ONE_CASE:
            tariff = Tariff(size, Path(name))
            yield from beside_zen(tariff, size)
        yield Row("Load 10,000 rows from CSV", *race(lambda: expertshell.load(tariff.path), rounds=3), 0.3)
        answers = ["--set", "age=33", "--set", "amount=1200", "--set", "region=r7"]
        peak = peak_megabytes("run", Tariff(100_000, Path(name)).path, *answers)
        yield Row("Load and run 100,000 rows", peak, 1024, unit="MB")
