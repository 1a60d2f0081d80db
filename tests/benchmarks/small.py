"""Every command on a lecture-sized input, each time as on its very first run, beside a bare import."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from expertshell.files import examples
from expertshell.shell.commands import declare_all
from expertshell.shell.registry import COMMANDS, find, words_of
from tests.benchmarks.harness import Row, timed

BARE = [sys.executable, "-c", "import numpy, lark, prompt_toolkit"]
ROUNDS, SLOWEST = 3, 5

DOCS = Path(__file__).parents[2] / "docs"

# A line that starts with `>` is typed into a consultation. In each round they run in this order.
LINES = """
consult weather
run weather --set today=rain
load weather
examples
batch weather days.csv -o out.csv
serve weather --port 0
> reload
> edit
> why
> how tomorrow is rain
> whynot tomorrow is dry
> whatif today=dry
> flip
> compare
> facts
> beliefs
> trace
> rules
> save out.dialog.yaml
> report out.md
> set sky=clear
> undo
> forget today
> restart
> done
> quit
> exit
check weather
fmt weather.rules
convert fee.dmn -o fee.rules
consult news2
graph weather
replay weather
learn days.csv --target tomorrow -o out.rules
learn days.csv --target tomorrow --refit weather -o out.rules
evaluate weather days.csv --target tomorrow
lsp
markov stationary xyz
markov stationary matrix.csv -o out.csv
markov classes ruin
markov reach ruin --from 1
markov step onegin 2
markov step xyz 1e9 --from x
markov hitting ruin --to 4
markov absorb ruin
markov simulate xyz 1000
markov graph xyz
markov fit a b a c a b
markov fit days.csv --column today -o out.chain.yaml
pagerank seven-pages --teleport 0.1 --trace
pagerank seven-pages --damping 1
pagerank links.mtx
mcl three-groups --inflation 1.4,2,4
hmm filter artur quiet quiet
hmm smooth artur quiet ? explosion -o out.csv
hmm predict artur quiet quiet --ahead 3
hmm decode artur quiet quiet explosion
hmm score artur --file hours.txt
hmm sample artur 50 -o out.csv
hmm fit --file hours.txt --states 2
hmm fit --file hours.txt --init artur
hmm fit --file days.csv --column sky --label today
hmm train walks.csv --label walker -o walkers.yaml
hmm train walks.csv --label walker --multiplex
hmm classify walkers.yaml walks.csv
prob exam "P(difficulty is easy | solved)" --steps
prob "P(binomial(10, 0.5) >= 8)"
> prob let X = binomial(10, 1/2)
> prob forget
prob odds 0.2
prob posterior 0.5 2.5
prob ratios 0.95 0.99
prob sensitivity 2.5 0.6
prob cf 0.5 0.8
prob combine 0.8 0.6
spam train --db out.db --ham ham --spam spam
spam classify --db out.db ham
spam explain --db out.db spam/0.eml
spam evaluate --db out.db --ham new-ham --spam new-spam
spam forget --db out.db ham/0.eml
help
version
""".strip().splitlines()


def write_inputs(folder):
    random = np.random.default_rng(0)
    days = ["rain dry", "low high", "cold warm", "overcast clear", "rain dry"]
    texts = {
        "days.csv": ["today,humidity,temperature,sky,tomorrow"]
        + [",".join(random.choice(each.split()) for each in days) for _ in range(30)],
        "hours.txt": [" ".join(random.choice(["quiet", "explosion"], 24, p=[0.7, 0.3]))],
        "walks.csv": ["sequence,walker,pace,sway"]
        + [
            f"{walk},{'AB'[walk % 2]},{random.normal(walk % 2):.2f},{random.normal():.2f}"
            for walk in range(10)
            for _ in range(5)
        ],
        "fee.dmn": [re.search(r"```xml fee.dmn\n(.*?)```", (DOCS / "dmn.md").read_text(), re.DOTALL)[1]],
        "matrix.csv": [",sun,rain", "sun,0.9,0.1", "rain,0.5,0.5"],
        "links.mtx": ["%%MatrixMarket matrix coordinate pattern general", "3 3 3", "1 2", "2 3", "3 1"],
    }
    for kind in ("ham", "spam", "new-ham", "new-spam"):
        (folder / kind).mkdir()
        words = ("win cash now cheap offer" if "spam" in kind else "lecture notes exam room monday").split()
        for number in range(5):
            texts[f"{kind}/{number}.eml"] = [f"Subject: {kind} {number}", "", *random.choice(words, 20)]
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    shutil.copy(examples.locate("weather", examples.RULES), folder)


def run(line, folder):
    """To its end; a server, until it says where it listens."""
    is_typed = line.startswith("> ")
    words = ["consult", "weather.rules"] if is_typed else words_of(line)
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(
            [sys.executable, "-m", "expertshell", *words],
            cwd=folder,
            env=os.environ | {"NUMBA_CACHE_DIR": cache, "EDITOR": "true", "VISUAL": "true"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        if words[0] == "serve":
            assert "Serving" in process.stdout.readline()
            process.kill()
            return
        messages = process.communicate(f"rain\n{line[2:]}\n" * is_typed)[1]
    # A language server that is left without `shutdown` ends with 1.
    assert process.returncode <= (words[0] == "lsp"), f"{line}: {messages}"


def rows():
    declare_all()
    assert {find(words_of(line.removeprefix("> ")))[0].name for line in LINES} == set(COMMANDS)
    times, bare = {line: [] for line in LINES}, []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder))
            for number, line in enumerate(LINES):
                times[line].append(timed(lambda: run(line, folder)))  # noqa: B023
                if number % 10 == 0:
                    bare.append(timed(lambda: subprocess.run(BARE, check=True)))
    best = {line: min(each) for line, each in times.items()}
    peer = "importing numpy, lark, prompt_toolkit", min(bare)
    yield Row(f"Median of {len(best)} lecture-sized commands", statistics.median(best.values()), 1 / 3, *peer)
    for line in sorted(best, key=best.get, reverse=True)[:SLOWEST]:
        yield Row(f"`{line}`".replace("|", r"\|"), best[line], 1 / 3, *peer)
