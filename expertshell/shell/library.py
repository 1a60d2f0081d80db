"""The models and graphs that a shell has read.

Each is read once, until its file changes, and goes by its name.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from expertshell.errors import counted
from expertshell.files import examples
from expertshell.files.names import Names
from expertshell.files.text import STDIN, read_source, reporting
from expertshell.shell.output import Result, line

if TYPE_CHECKING:
    from expertshell.shell.state import Shell
    from expertshell.toolkits.graphs.graph import Graph
    from expertshell.toolkits.hmm.files import NamedHmm
    from expertshell.toolkits.markov.files import NamedChain
    from expertshell.toolkits.probability.model import Model as RandomModel

MODEL_SUFFIXES = (examples.CHAIN, examples.HMM, examples.GRAPH)
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv", ".edges", ".mtx", ".gz")

Model = TypeVar("Model")


class NamedGraph(NamedTuple):
    names: Names
    graph: "Graph"


class Library:
    def __init__(self) -> None:
        self.paths: dict[str, Path] = {}
        self._read: dict[tuple[object, ...], tuple[object, Any]] = {}
        self._named: dict[Path, tuple[str | None, str | None]] = {}  # each file's --encoding and --sheet
        self.defined: RandomModel | None = None  # what `prob` reads when it is given no model
        self.queried: RandomModel | None = None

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
        """What `read` gives for an encoding and a sheet. Those named for a file hold until others are."""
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

    def chain(self, shell: "Shell", path: Path, header: bool | None = None) -> "NamedChain":
        from expertshell.toolkits.markov.files import read_chain

        with shell.progress("Reading") as progress:
            return self.cached(
                path,
                ("chain", header),
                partial(read_chain, path, shell.notify, header, progress),
                shell.encoding,
                shell.sheet,
            )

    def hmm(self, path: Path, encoding: str | None) -> "NamedHmm":
        from expertshell.toolkits.hmm.files import read_hmm

        return self.cached(path, "hmm", lambda named, _: read_hmm(path, named), encoding)

    def random(self, path: Path, encoding: str | None) -> "RandomModel":
        from expertshell.toolkits.probability.files import read_definitions
        from expertshell.toolkits.probability.model import Model

        return self.cached(
            path, "prob", lambda named, _: Model(read_definitions(read_source(path, named))), encoding
        )

    def graph(
        self, shell: "Shell", path: Path, reverse: bool = False, header: bool | None = None
    ) -> NamedGraph:
        from expertshell.toolkits.graphs.graph import graph_of
        from expertshell.toolkits.markov.files import is_yaml

        def read(encoding: str | None, sheet: str | None) -> NamedGraph:
            if is_yaml(path):
                names, chain, _ = self.chain(shell, path)
                ends, weights = chain.matrix.nonzero(), chain.matrix.data
            else:
                from expertshell.toolkits.graphs.files import read_links

                with shell.progress("Reading") as progress:
                    links = read_links(path, shell.notify, header, progress, encoding, sheet)
                names, ends, weights = Names(links.names, "node"), links[1:3], links.weights  # type: ignore[assignment]
            sources, targets = ends[::-1] if reverse else ends
            graph = graph_of(len(names), sources, targets, weights)
            if repeats := graph.repeats:
                shell.notify(f"{counted(repeats, 'repeated link')} added to the weight of the first.")
            return NamedGraph(names, graph)

        return self.cached(path, ("graph", reverse, header), read, shell.encoding, shell.sheet)

    def load(self, shell: "Shell", path: Path) -> Result:
        from expertshell.toolkits.hmm.files import is_hidden
        from expertshell.toolkits.markov.files import is_yaml

        name = path.name.partition(".")[0]
        if path.name.lower().endswith(examples.PROB):
            self.defined = self.queried = self.random(path, shell.encoding)
            size = len(self.defined.variables)
            return Result(
                [line(f"Loaded {counted(size, 'variable')}. `prob` lists them, and `P(…)` asks about them.")],
                lambda: {"name": name, "size": size},
            )
        if is_hidden(path, shell.encoding):
            names, use = self.hmm(path, shell.encoding).names, f"hmm filter {name}"
        elif is_yaml(path):
            names, use = self.chain(shell, path).names, f"markov stationary {name}"
        else:
            names, use = self.graph(shell, path).names, f"pagerank {name}"
        return Result(
            [line(f"Loaded {counted(len(names), names.noun)}. Query it by name, as in `{use}`.")],
            lambda: {"name": name, "size": len(names)},
        )
