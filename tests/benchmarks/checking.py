"""`check` on large rule bases of awkward shapes, each with one fault planted on its last line."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from expertshell.authoring.checks import check
from expertshell.rulebase.base import LoadRequest
from tests.benchmarks.harness import Row, race


def deep_chain(size):
    rules = [f"if c{number} then c{number + 1}" for number in range(size)]
    return [*rules, f"if stop then not c{size}"], "contradiction"


def two_paths_through_a_chain(size):
    rules = [f"if c{number} then c{number + 1} {{cf 0.99999}}" for number in range(size)]
    return [*rules, f"if c0 then c{size} {{cf 0.5}}"], "shared-evidence"


def one_conclusion(size):
    rules = [f"if a{number % 100} and b{number // 100} then h" for number in range(size)]
    return [*rules, "if a7 and b3 and c then h"], "subsumed-rule"


def decision_table(size):
    def condition(number):
        return " and ".join(f"q{place} is v{digit}" for place, digit in enumerate(f"{number:04}"))

    rules = [f"if {condition(number)} then {'not ' * (number % 2)}h" for number in range(size)]
    return [*rules, f"if {condition(size - 2)} and z then not h"], "contradiction"


def ranges(size):
    rules = [f"if x >= {number} and x < {number + 1} then y = {number % 7}" for number in range(size)]
    return [*rules, f"if x > {size - 0.5} then y = 9"], "contradiction"


def many_values(size):
    rules = [f"if a{number % 100} and b{number // 100} then h is v{number}" for number in range(size)]
    return [*rules, "if a1 and not a1 then h is v0"], "never-fires"


def layers(size):
    from tests.benchmarks.rules import Workload

    with tempfile.TemporaryDirectory() as folder:
        lines = Workload(size, Path(folder)).ours.read_text().splitlines()
    return [*lines, "if q1 is present and q1 is absent then c3x0 is present {cf 0.5}"], "never-fires"


SHAPES = {
    "four layers": layers,
    "a chain": deep_chain,
    "two paths through a chain": two_paths_through_a_chain,
    "one conclusion": one_conclusion,
    "a decision table": decision_table,
    "ranges of one number": ranges,
    "values of one goal": many_values,
}


def rows():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.rules")
        for name, shape in SHAPES.items():
            lines, code = shape(10_000)
            path.write_text("\n".join(lines))
            command = [sys.executable, "-m", "expertshell", "check", path, "--json"]
            start = time.perf_counter()
            printed = subprocess.run(command, capture_output=True, check=True).stdout
            elapsed = time.perf_counter() - start
            assert (code, len(lines)) in [
                (each["code"], each["line"]) for each in json.loads(printed)["diagnostics"]
            ]
            yield Row(f"`check`, 10,000 rules: {name}", elapsed, 5)
        texts = {path: "\n".join(layers(1_000)[0])}
        (elapsed,) = race(lambda: check(LoadRequest(path), texts))
        yield Row("Checking unsaved text, 1,000 rules", elapsed, 0.2)
