"""The models and graphs that a shell has read.

A file is read again only when it has changed. Once read, it can be named without its folder or suffix.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from expertshell.errors import counted
from expertshell.files import examples
from expertshell.files.text import STDIN, read_source, reporting
from expertshell.shell.output import Result, line

if TYPE_CHECKING:
    from expertshell.shell.state import Shell
    from expertshell.toolkits.graphs.named import GraphModel
    from expertshell.toolkits.hmm.named import HmmModel
    from expertshell.toolkits.hmm.named_classifier import ClassifierModel
    from expertshell.toolkits.markov.named import ChainModel
    from expertshell.toolkits.probability.model import ProbabilityModel

MODEL_SUFFIXES = (examples.CHAIN, examples.HMM, examples.GRAPH)
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv", ".edges", ".mtx", ".gz")

Model = TypeVar("Model")


class Library:
    def __init__(self) -> None:
        self.paths: dict[str, Path] = {}
        self._read: dict[tuple[object, ...], tuple[object, Any]] = {}
        self._named: dict[Path, tuple[str | None, str | None]] = {}  # each file's --encoding and --sheet
        self.defined: ProbabilityModel | None = None  # what `prob` reads when it is given no model
        self.queried: ProbabilityModel | None = None

    def path(self, name: str, suffixes: tuple[str, ...] = MODEL_SUFFIXES) -> Path:
        known = self.paths.get(name)
        others = tuple({*MODEL_SUFFIXES, examples.PROB} - {*suffixes})
        if known and not Path(name).is_file() and not known.name.endswith(others):
            return known
        return examples.locate(name, suffixes)

    def states(self) -> Iterator[str]:
        """For completion, from the model that was used last."""
        for _, model in list(self._read.values())[-1:]:
            yield from model.names.some() if hasattr(model, "names") else ()

    def symbols(self) -> Iterator[str]:
        for _, model in list(self._read.values())[-1:]:
            yield from model.layout.vocabulary if hasattr(model, "layout") else ()

    def cached(
        self,
        path: Path,
        manner: object,
        read: Callable[[str | None, str | None], Model],
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> Model:
        """Call `read(encoding, sheet)`, unless this file was read in this `manner` and has not changed.

        An encoding or a sheet that was given for a file is remembered, until another is given.
        """
        if path == STDIN:
            return read(encoding, sheet)
        with reporting("read", path):
            status = path.stat()
        last_encoding, last_sheet = self._named.get(path.resolve(), (None, None))
        named = encoding or last_encoding, sheet or last_sheet
        version, key = (status.st_mtime_ns, status.st_size, named), (path.resolve(), manner)
        known = self._read.pop(key, None)
        model: Model = known[1] if known and known[0] == version else read(*named)
        self._named[path.resolve()] = named
        self._read[key] = version, model
        self.paths[path.name.partition(".")[0]] = path
        return model

    def chain(self, shell: "Shell", path: Path, header: bool | None = None) -> "ChainModel":
        from expertshell.toolkits.markov.named import ChainModel

        read = partial(ChainModel.read, path, header=header, reporter=shell)
        return self.cached(path, ("chain", header), read, shell.encoding, shell.sheet)

    def hmm(self, shell: "Shell", path: Path, encoding: str | None) -> "HmmModel":
        from expertshell.toolkits.hmm.named import HmmModel

        return self.cached(path, "hmm", lambda named, _: HmmModel.read(path, named, shell), encoding)

    def classifier(self, shell: "Shell", path: Path) -> "ClassifierModel":
        from expertshell.toolkits.hmm.named_classifier import ClassifierModel

        return self.cached(path, "classifier", lambda named, _: ClassifierModel.read(path, named, shell))

    def random(self, path: Path, encoding: str | None) -> "ProbabilityModel":
        from expertshell.toolkits.probability.files import read_definitions
        from expertshell.toolkits.probability.model import ProbabilityModel

        return self.cached(
            path,
            "prob",
            lambda named, _: ProbabilityModel(read_definitions(read_source(path, named))),
            encoding,
        )

    def graph(
        self, shell: "Shell", path: Path, reverse: bool = False, header: bool | None = None
    ) -> "GraphModel":
        from expertshell.toolkits.graphs.named import GraphModel

        read = partial(GraphModel.read, path, header=header, reverse=reverse, reporter=shell)
        return self.cached(path, ("graph", reverse, header), read, shell.encoding, shell.sheet)

    def load(self, shell: "Shell", path: Path) -> Result:
        """Read a model of any kind, and say how to query it."""
        from expertshell.toolkits.loading import kind_of

        name, kind = path.name.partition(".")[0], kind_of(path, shell.encoding)
        if kind == "probability":
            self.defined = self.queried = self.random(path, shell.encoding)
            size = len(self.defined.variables)
            return Result(
                [line(f"Loaded {counted(size, 'variable')}. `prob` lists them, and `P(…)` asks about them.")],
                lambda: {"name": name, "size": size},
            )
        if kind in ("hmm", "classifier"):
            names, use = self.hmm(shell, path, shell.encoding).names, f"hmm filter {name}"
        elif kind == "chain":
            names, use = self.chain(shell, path).names, f"markov stationary {name}"
        else:
            names, use = self.graph(shell, path).names, f"pagerank {name}"
        return Result(
            [line(f"Loaded {counted(len(names), names.noun)}. Query it by name, as in `{use}`.")],
            lambda: {"name": name, "size": len(names)},
        )
