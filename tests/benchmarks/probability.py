"""`prob`, as whole commands: start-up is most of the time."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.harness import Row, command, race

NAMES = [f"a{number}" for number in range(1, 51)]
CHAIN = "a1: 0.3\n" + "".join(f"a{n} | a{n - 1}: {{yes: 0.9, no: 0.2}}\n" for n in range(2, 51))
DICE = "".join(f"{name}: integers(1, 6)\n" for name in NAMES)


def rows():
    bare = partial(subprocess.run, [sys.executable, "-c", "import numpy, lark, prompt_toolkit"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        chain, dice = Path(folder, "chain.prob.yaml"), Path(folder, "dice.prob.yaml")
        chain.write_text(CHAIN)
        dice.write_text(DICE)
        for work, *arguments in [
            ("`prob`: Bayes' rule on `exam`", "exam", "P(difficulty is easy | solved)"),
            ("`prob`: a normal tail", "P(normal(100, 15) > 130)"),
            ("`prob`: one end of a chain of 50, given the other", chain, "P(a1 | a50)"),
            ("`prob`: the distribution of the sum of 50 dice", dice, f"distribution({' + '.join(NAMES)})"),
        ]:
            ours, imports = race(partial(command, "prob", *arguments), bare)
            yield Row(work, ours, 0.333, "importing numpy, lark and prompt_toolkit", imports)
