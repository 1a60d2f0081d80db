"""Hidden Markov models, multiplexes and classifiers, from YAML."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from expertshell.errors import ExpertShellError
from expertshell.files.documents import Item, parse_document
from expertshell.files.names import NameIndex, symbol_key
from expertshell.files.numbers import parse_fraction
from expertshell.files.text import read_source
from expertshell.kernels import Floats
from expertshell.toolkits.hmm import multiplex
from expertshell.toolkits.hmm.classifier import Classifier
from expertshell.toolkits.hmm.emissions import LARGEST, Categorical, Channel, Gaussian, is_covariance
from expertshell.toolkits.hmm.layouts import UNNAMED, Layout
from expertshell.toolkits.hmm.parameters import MAX_STATES, Hmm
from expertshell.toolkits.markov import files as chains

_MULTIPLEX_KEYS = ("layers", "switching")
_CLASSIFIER_KEYS = ("label", "priors", "classes")
_SPREADS = ("sd", "variance", "covariance")

Fields: TypeAlias = dict[str, Item]


class NamedHmm(NamedTuple):
    names: NameIndex
    hmm: Hmm
    layout: Layout


class NamedClassifier(NamedTuple):
    names: NameIndex  # of the classes
    classifier: Classifier
    layout: Layout
    label: str


def read_hmm(path: Path, encoding: str | None = None) -> NamedHmm:
    document = parse_document(read_source(path, encoding))
    if _has(document, "classes"):
        raise document.fault("this file holds a classifier", "use it with `hmm classify`")
    layers, switching = _layers(document)
    layout = _layout(layers)
    if len(layers) > 1 and UNNAMED in layout.columns:
        raise layers[0].fault("each layer names what it observes", "add `column: NAME` to each")
    found = [_layer(layer, layout) for layer in layers]
    states = found[0][0]
    if switching:
        states = [f"{state} in layer {number}" for number in range(1, len(layers) + 1) for state in states]
    return NamedHmm(
        NameIndex(states), multiplex.joined(*_layers_and_switching(layers, found, switching)), layout
    )


def read_classifier(path: Path, encoding: str | None = None) -> NamedClassifier:
    document = parse_document(read_source(path, encoding))
    if not _has(document, "classes"):
        raise document.fault("this file holds no classifier", "`hmm train` writes one")
    fields = document.fields((*_CLASSIFIER_KEYS, "switching"))
    classes = {
        name.text: _layers(model, fields.get("switching"))[0] for name, model in fields["classes"].pairs
    }
    if not classes:
        raise fields["classes"].fault("there are no classes here")
    layout = _layout([layer for layers in classes.values() for layer in layers])
    joinable = [
        _layers_and_switching(layers, [_layer(layer, layout) for layer in layers], fields.get("switching"))
        for layers in classes.values()
    ]
    numbers = {name: number for number, name in enumerate(classes)}
    priors = (
        chains.distribution(fields["priors"], numbers)
        if "priors" in fields
        else np.full(len(classes), 1 / len(classes))
    )
    classifier = Classifier(priors, [layers for layers, _ in joinable], joinable[0][1])
    return NamedClassifier(
        NameIndex(list(classes), "class"),
        classifier,
        layout,
        fields["label"].text if "label" in fields else "label",
    )


def is_hidden(path: Path, encoding: str | None = None) -> bool:
    """Whether a model's file holds more than a chain."""
    return chains.is_yaml(path) and _has(
        parse_document(read_source(path, encoding)), "emissions", "channels", "layers", "classes"
    )


def is_classifier(path: Path, encoding: str | None = None) -> bool:
    return _has(parse_document(read_source(path, encoding)), "classes")


def _has(item: Item, *keys: str) -> bool:
    return item.is_map and any(key.text.lower() in keys for key, _ in item.pairs)


def _layers(model: Item, shared: Item | None = None) -> tuple[list[Item], Item | None]:
    if not _has(model, "layers"):
        return [model], None
    fields = model.fields(("layers",) if shared else _MULTIPLEX_KEYS)
    switching = shared or fields.get("switching")
    if not switching or not fields["layers"].items:
        raise model.fault("a multiplex has one or more `layers`, and `switching` with a row for each")
    return fields["layers"].items, switching


def _layers_and_switching(
    layers: list[Item], found: list[tuple[list[str], Hmm]], switching: Item | None
) -> tuple[list[Hmm], Floats]:
    for layer, (states, _) in zip(layers, found, strict=True):
        if states != found[0][0]:
            raise layer.fault(
                "this layer has other states than the first",
                "give each layer the same `states`, in the same order",
            )
    omega = np.ones((1, 1))
    if switching:
        numbers = {str(number + 1): number for number in range(len(layers))}
        omega = chains.stochastic(switching, numbers, numbers, "layer").dense(len(layers), len(layers))
        if not omega.trace():
            raise switching.fault("no layer is ever stayed in, so there is none to start in")
    return [model for _, model in found], omega


def _channels(layer: Item) -> tuple[Fields, dict[str, int], list[Fields]]:
    fields = layer.fields(chains.MODEL_KEYS)
    states = chains.states_of(layer, fields)
    if len(states) > MAX_STATES:
        raise layer.fault(f"this model has more than {MAX_STATES:,} states")
    if "channels" in fields and (misplaced := next(filter(fields.get, chains.CHANNEL_KEYS), None)):
        raise fields[misplaced].fault(f"beside `channels`, `{misplaced}` goes into one of them")
    items = fields["channels"].items if "channels" in fields else []
    channels = [item.fields(chains.CHANNEL_KEYS) for item in items] or [fields]
    for item, channel in zip(items or [layer], channels, strict=True):
        if "emissions" not in channel:
            raise item.fault(
                "there are no `emissions` here", "say what each state emits; for a chain, use `markov`"
            )
    return fields, states, channels


def _by_name(item: Item, numbers: dict[str, int], noun: str) -> list[Item]:
    found = dict(chains.entries(item, numbers, noun))
    if missing := [name for name, number in numbers.items() if number not in found]:
        raise item.fault(f"the {noun} `{missing[0]}` is missing here")
    return [found[number] for number in range(len(numbers))]


def _cells(item: Item) -> list[Item]:
    return [item] if isinstance(item.value, str) else item.items


def _columns(channel: Fields, states: dict[str, int]) -> Iterator[tuple[str, list[str] | None]]:
    rows = _by_name(channel["emissions"], states, "state")
    first = next((value for _, value in rows[0].pairs), rows[0]) if "given" in channel else rows[0]
    named = channel.get("column") or channel.get("columns")
    names = [each.text for each in _cells(named)] if named else []
    if "symbols" not in channel and ("given" in channel or _has(first, "mean", "sigma", *_SPREADS)):
        width = len(_cells(first.fields(("mean", *_SPREADS)).get("mean", Item(first.span, ""))))
        unnamed = [UNNAMED] if width == 1 else [f"{UNNAMED} {number + 1}" for number in range(width)]
        yield from ((name, None) for name in names or unnamed)
        return
    if named and len(names) != 1:
        raise named.fault("a channel of symbols has one column")
    symbols = [each.text for each in channel["symbols"].items] if "symbols" in channel else []
    if not symbols:
        for row in rows:
            if row.is_map:
                symbols += [key.text for key, _ in row.pairs]
            elif not symbols:  # a bare list of probabilities, whose symbols are numbered
                symbols = [str(number) for number in range(len(chains.listed(row)))]
    spellings = {symbol_key(symbol): symbol for symbol in reversed(symbols)}
    yield names[0] if names else UNNAMED, [spellings[symbol_key(symbol)] for symbol in symbols]


def _layout(layers: list[Item]) -> Layout:
    columns: dict[str, list[str] | None] = {}
    for layer in layers:
        _, states, channels = _channels(layer)
        own = set()
        for channel in channels:
            for name, symbols in _columns(channel, states):
                known = columns.setdefault(name, symbols)
                if name in own or (known is None) != (symbols is None):
                    raise channel["emissions"].fault(
                        f"the column `{name}` already has other emissions",
                        "give each channel its own `column`",
                    )
                own.add(name)
                columns[name] = (
                    None if known is None or symbols is None else list(dict.fromkeys(known + symbols))
                )
    return Layout(columns)


def _layer(layer: Item, layout: Layout) -> tuple[list[str], Hmm]:
    fields, states, channels = _channels(layer)
    if "start" not in fields:
        raise layer.fault("this model has no `start`", "give the distribution at the first observation")
    transitions = chains.stochastic(fields["transitions"], states, states).dense(len(states), len(states))
    emitted = tuple(_channel(channel, states, layout) for channel in channels)
    symbol_rows = [each.row for each in emitted if isinstance(each, Categorical)]
    for channel, each in zip(channels, emitted, strict=True):
        if isinstance(each, Gaussian) and each.given is not None and each.given not in symbol_rows:
            raise channel["given"].fault("this layer does not emit that column")
    return list(states), Hmm(chains.distribution(fields["start"], states), transitions, (emitted,))


def _channel(channel: Fields, states: dict[str, int], layout: Layout) -> Channel:
    columns = dict(_columns(channel, states))
    name, symbols = next(iter(columns.items()), ("", None))
    if symbols is None:
        return _gaussian(channel, states, layout, list(columns))
    # Other layers may know more symbols of this column, so the layout numbers them anew.
    in_channel = {symbol: number for number, symbol in enumerate(dict.fromkeys(symbols))}
    in_layout = {symbol: number for number, symbol in enumerate(layout.symbols[name])}
    matrix = chains.stochastic(channel["emissions"], states, in_channel, "symbol")
    places = np.array([in_layout[symbol] for symbol in in_channel])[matrix.columns]
    probabilities = matrix._replace(columns=places).dense(len(states), len(in_layout))
    return Categorical(list(layout.symbols).index(name), probabilities)


def _gaussian(channel: Fields, states: dict[str, int], layout: Layout, columns: list[str]) -> Gaussian:
    table, given = [[row] for row in _by_name(channel["emissions"], states, "state")], None
    if "given" in channel:
        with channel["given"].blamed():
            given = NameIndex(list(layout.symbols), "symbol column").find(channel["given"].text)
        symbols = {symbol: number for number, symbol in enumerate(list(layout.symbols.values())[given])}
        table = [_by_name(row, symbols, "symbol") for (row,) in table]
    normals = [[_normal(cell, len(columns)) for cell in cells] for cells in zip(*table, strict=True)]
    full = any(spread.ndim == 2 for row in normals for _, spread in row)
    return Gaussian(
        tuple(map(layout.numbers.index, columns)),
        np.array([[mean for mean, _ in row] for row in normals]),
        np.array(
            [
                [np.diag(spread) if full and spread.ndim == 1 else spread for _, spread in row]
                for row in normals
            ]
        ),
        given,
    )


def _vector(item: Item, width: int) -> Floats:
    if len(cells := _cells(item)) != width or not width:
        raise item.fault(f"expected one number for each of the {width} columns here, not {len(cells)}")
    with item.blamed():
        numbers = np.array([parse_fraction(cell.text) for cell in cells])
        if np.abs(numbers).max() > LARGEST:
            raise ExpertShellError("this number is too large to square")
    return numbers


def _normal(item: Item, width: int) -> tuple[Floats, Floats]:
    """The mean, and the variances or the covariance."""
    fields = item.fields(("mean", *_SPREADS))
    if "mean" not in fields or len(fields) != 2:
        raise item.fault("a normal distribution has `mean`, and one of `sd`, `variance` and `covariance`")
    mean, (kind, given) = _vector(fields.pop("mean"), width), fields.popitem()
    if kind != "covariance":
        if (numbers := _vector(given, width)).min() < 1 / LARGEST:
            raise given.fault(f"the {kind} must be above 0")
        return mean, numbers**2 if kind == "sd" else numbers
    matrix = np.array([_vector(row, width) for row in _cells(given)])
    if matrix.shape != (width, width) or not is_covariance(matrix):
        raise given.fault(f"a covariance here is {width} × {width}, symmetric and positive definite")
    return mean, matrix
