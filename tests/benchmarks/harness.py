"""Timing, and the table of results."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# The folder of public data sets, for the rows that need one.
DATA = Path(os.environ["DATA"]) if "DATA" in os.environ else None


class Row(NamedTuple):
    """With a peer, `target` is the least ratio of its cost to ours; without, a bound on ours."""

    work: str
    ours: float
    target: float | None
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"
    more_is_better: bool = False

    @property
    def met(self):
        if self.target is None:
            return True
        if self.more_is_better:
            return self.ours >= self.target
        return self.ours <= self.target if self.theirs is None else self.theirs / self.ours >= self.target

    def __str__(self):
        def shown(cost):
            if self.unit != "s":
                return f"{cost:.4g} {self.unit}".strip()
            return (
                f"{cost:.3g} s"
                if cost >= 1
                else f"{cost * 1e3:.3g} ms"
                if cost >= 1e-3
                else f"{cost * 1e6:.3g} µs"
            )

        peer = "" if self.theirs is None else f"{self.peer}: {shown(self.theirs)}"
        ratio = "" if self.theirs is None else f"{float(format(self.theirs / self.ours, '.3g')):,g}×"
        target = (
            ""
            if self.target is None
            else f"{'≥' if self.more_is_better else '≤'} {shown(self.target)}"
            if self.theirs is None
            else f"≥ {self.target:.3g}×"
        )
        target += "" if self.met else " **missed**"
        return f"| {self.work} | {peer} | {shown(self.ours)} | {ratio} | {target} |"


HEADER = "| Work | Peer | expertshell | Ratio | Target |\n|---|---|---|---|---|"


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(*contenders, rounds=5):
    """The best time of each, taking turns so that a busy moment hits all alike."""
    times = [[timed(work) for work in contenders] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]


def peak_megabytes(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "expertshell", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    status = Path(f"/proc/{process.pid}/status")
    peak = 0
    while process.poll() is None:
        peak = max(
            [
                peak,
                *(
                    int(line.split()[1])
                    for line in status.read_text().splitlines()
                    if line.startswith("VmHWM")
                ),
            ]
        )
        time.sleep(0.002)
    assert process.returncode == 0
    return peak / 1024


def command(*arguments):
    """The JSON that the command line prints."""
    words = [sys.executable, "-m", "expertshell", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
