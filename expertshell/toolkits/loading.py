"""`load_model`: a model of any kind, from a file or a shipped example."""

from pathlib import Path
from typing import Any

from expertshell.errors import ExpertShellError, listing
from expertshell.files import examples
from expertshell.files.decoding import encoding_named
from expertshell.toolkits.hmm.files import is_classifier, is_hidden
from expertshell.toolkits.inputs import FileName, as_path
from expertshell.toolkits.markov.files import is_yaml

KINDS = ("chain", "hmm", "classifier", "graph", "probability")
_SUFFIXES = (examples.CHAIN, examples.HMM, examples.GRAPH, examples.PROB)


def kind_of(path: Path, encoding: str | None) -> str:
    """Which of KINDS a file holds. A table or an edge list is taken for a graph."""
    if path.name.lower().endswith(examples.PROB):
        return "probability"
    if not is_yaml(path):
        return "graph"
    if not is_hidden(path, encoding):
        return "chain"
    return "classifier" if is_classifier(path, encoding) else "hmm"


def load_model(
    name: FileName,
    encoding: str | None = None,
    *,
    kind: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    reverse: bool = False,
) -> Any:
    """The chain, HMM, classifier, graph or probability model in a file, or the shipped one of that name.

    >>> load_model("artur").decode(["quiet", "explosion"]).states
    ['fun', 'fun']

    The file shows its kind, but `kind="chain"` reads a table as a chain, and `kind="graph"` a chain as a
    graph. `sheet` and `header` are for tables, and `reverse` turns a graph's links around.
    """
    path = examples.locate(str(as_path(name)), _SUFFIXES)
    if encoding is not None:
        encoding = str(encoding)
        encoding_named(encoding)  # refuses an unknown name, which a shipped example would never notice
    kind = kind or kind_of(path, encoding)
    if reverse and kind != "graph":
        raise ExpertShellError("only a graph can be reversed")
    # Each kind is imported on use, since some need scipy or polars.
    if kind == "chain":
        from expertshell.toolkits.markov.named import ChainModel

        return ChainModel.read(path, encoding, sheet, header)
    if kind == "graph":
        from expertshell.toolkits.graphs.named import GraphModel

        return GraphModel.read(path, encoding, sheet, header, reverse)
    if kind == "hmm":
        from expertshell.toolkits.hmm.named import HmmModel

        return HmmModel.read(path, encoding)
    if kind == "classifier":
        from expertshell.toolkits.hmm.named_classifier import ClassifierModel

        return ClassifierModel.read(path, encoding)
    if kind == "probability":
        from expertshell.toolkits.probability import model

        return model.load(path, encoding)
    raise ExpertShellError(f"`kind` is {kind!r:.60}", f"give {listing(KINDS, 'or')}")
