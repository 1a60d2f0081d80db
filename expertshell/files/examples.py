"""The shipped examples, found by name."""

import glob
import os
from pathlib import Path

from expertshell.errors import ExpertShellError, did_you_mean
from expertshell.files.text import DMN, EXAMPLES, STDIN

FOLDER = EXAMPLES

RULES = ".rules"
DIALOG = ".dialog.yaml"
CHAIN = ".chain.yaml"
HMM = ".hmm.yaml"
GRAPH = ".edges"
PROB = ".prob.yaml"
# What each kind of example is, and a command that takes it.
KINDS = {
    RULES: ("a rule base", "consult"),
    CHAIN: ("a Markov chain", "markov stationary"),
    HMM: ("a hidden Markov model", "hmm sample"),
    GRAPH: ("a graph", "pagerank"),
    PROB: ("a probability model", "prob"),
}


def shipped(*suffixes: str) -> dict[str, Path]:
    """The paths of the shipped examples with these suffixes, by name, sorted."""
    return dict(
        sorted(
            (path.name.removesuffix(suffix), path)
            for suffix in suffixes
            for path in FOLDER.glob(f"*{suffix}")
        )
    )


def expanded(name: str) -> Path:
    """With `~` as the home folder, where there is one."""
    try:
        return Path(name).expanduser()
    except (RuntimeError, ValueError):
        return Path(name)


def locate(name: str, suffix: str | tuple[str, ...], beside: Path | None = None) -> Path:
    """The user's file of that name, with or without its suffix; failing that, the shipped example."""
    if name == str(STDIN) and beside is None:
        return STDIN
    hint = (
        "`examples` lists what is shipped" if beside is None else f"it was looked for in {beside.absolute()}"
    )
    beside = beside or Path()
    path = beside / expanded(name)
    suffixes = (suffix,) if isinstance(suffix, str) else suffix
    for candidate in (path, *(Path(f"{path}{each}") for each in suffixes)):
        if os.path.exists(candidate) and not candidate.is_dir():  # noqa: PTH110  (this never raises)
            return candidate
    examples = shipped(*suffixes)
    if name.casefold() in examples:
        return examples[name.casefold()]
    if RULES in suffixes and os.path.isfile(f"{path}{DMN}"):  # noqa: PTH113
        return Path(f"{path}{DMN}")
    if name and os.path.isdir(path):  # noqa: PTH112
        raise ExpertShellError(f"`{name}` is a folder", "name a file in it")
    for other, (kind, command) in KINDS.items():
        if name.casefold() in shipped(other):
            raise ExpertShellError(
                f"the example `{name}` is {kind}, which does not fit here", f"try `{command} {name}`"
            )
    nearby = [
        file.name
        for each in (*suffixes, Path(name).suffix or RULES)
        for file in beside.glob(f"*{glob.escape(each)}")
    ]
    hint = did_you_mean(name, [*examples, *nearby]) or hint
    raise ExpertShellError(f"there is no file or example named `{name}`", hint)
