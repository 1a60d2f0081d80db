"""python -m tests.benchmarks [SUITE…]: each row of docs/speed.md, measured beside its peer."""

import compileall
import importlib
import sys
from pathlib import Path

import expertshell
from tests.benchmarks.harness import HEADER

SUITES = [
    "small",
    "rules",
    "tables",
    "batches",
    "checking",
    "editing",
    "learning",
    "graphs",
    "chains",
    "hmms",
    "probability",
    "spam",
    "web",
]

# As an installed copy would be.
compileall.compile_dir(Path(expertshell.__file__).parent, quiet=1)
print(HEADER)
for suite in sys.argv[1:] or SUITES:
    for row in importlib.import_module(f"tests.benchmarks.{suite}").rows():
        print(row, flush=True)
