"""Hidden Markov models and classifiers, as YAML that a person can read and edit."""

from collections.abc import Iterable, Iterator

import numpy as np

from expertshell.files.documents import check_room, scalar
from expertshell.kernels import Floats
from expertshell.toolkits.hmm.emissions import Categorical, Channel, Gaussian
from expertshell.toolkits.hmm.files import NamedClassifier, NamedHmm
from expertshell.toolkits.hmm.layouts import UNNAMED, Layout
from expertshell.toolkits.hmm.parameters import Hmm
from expertshell.toolkits.markov.files import figure_text, map_text

TOO_LARGE_HINT = "fit fewer states or symbols, or leave out -o"
_ENTRY_BYTES = len("s1000: 0.000123456789012, ")


def check_size(states: int, layout: Layout, models: int = 1, counting: bool = False) -> None:
    """Refuse, before a long fit, a model that would be too large to read back.

    A counted model has many zeros, which take few bytes, so its size is measured once it is written.
    """
    entries = models * states * (states + sum(layout.alphabets))
    check_room(entries, 0 if counting else entries * _ENTRY_BYTES, TOO_LARGE_HINT)


def state_names(count: int) -> list[str]:
    return [f"s{number + 1}" for number in range(count)]


def _indented(lines: Iterable[str], first: str = "  ") -> Iterator[str]:
    return ((" " * len(first) if number else first) + line for number, line in enumerate(lines))


def _list(numbers: Floats) -> str:
    return f"[{', '.join(map(figure_text, numbers.tolist()))}]"


def _normal(name: str, channel: Gaussian, symbol: int, state: int) -> Iterator[str]:
    mean, spread = channel.means[symbol, state], channel.spread[symbol, state]
    if len(mean) == 1:
        yield f"{name}: {map_text([('mean', mean[0]), ('sd', np.sqrt(spread.item()))])}"
        return
    yield from (f"{name}:", f"  mean: {_list(mean)}")
    if channel.is_full:
        yield from ("  covariance:", *(f"    - {_list(row)}" for row in spread))
    else:
        yield f"  sd: {_list(np.sqrt(spread))}"


def _channel(channel: Channel, states: list[str], layout: Layout) -> Iterator[str]:
    alphabets = [(name, list(map(scalar, symbols))) for name, symbols in layout.symbols.items()]
    names = (
        [alphabets[channel.row][0]]
        if isinstance(channel, Categorical)
        else [layout.numbers[row] for row in channel.rows]
    )
    if len(names) > 1:
        yield f"columns: [{', '.join(map(scalar, names))}]"
    elif names != [UNNAMED]:
        yield f"column: {scalar(names[0])}"
    if isinstance(channel, Categorical):
        symbols = alphabets[channel.row][1]
        if not {"mean", "sd", "variance", "covariance"}.isdisjoint(map(str.lower, symbols)):
            yield f"symbols: [{', '.join(symbols)}]"
        yield "emissions:"
        for state, row in zip(states, channel.probabilities.tolist(), strict=True):
            yield f"  {state}: {map_text(zip(symbols, row, strict=True))}"
        return
    if channel.given is not None:
        yield f"given: {scalar(alphabets[channel.given][0])}"
    yield "emissions:"
    for number, state in enumerate(states):
        if channel.given is None:
            yield from _indented(_normal(state, channel, 0, number))
            continue
        yield f"  {state}:"
        for place, symbol in enumerate(alphabets[channel.given][1]):
            yield from _indented(_normal(symbol, channel, place, number), "    ")


def _layer(model: Hmm, names: list[str], layout: Layout) -> Iterator[str]:
    states = list(map(scalar, names))
    yield f"states: [{', '.join(states)}]"
    yield f"start: {map_text(zip(states, model.start.tolist(), strict=True))}"
    yield "transitions:"
    for state, row in zip(states, model.transitions.tolist(), strict=True):
        yield f"  {state}: {map_text(zip(states, row, strict=True))}"
    if len(model.channels) == 1:
        yield from _channel(model.channels[0], states, layout)
        return
    yield "channels:"
    for channel in model.channels:
        yield from _indented(_channel(channel, states, layout), "  - ")


def hmm_text(model: NamedHmm, comment: str) -> str:
    return "\n".join([f"# {comment}", *_layer(model.hmm, model.names.of(), model.layout), ""])


def classifier_text(model: NamedClassifier, comment: str) -> str:
    classes, (priors, layers, switching) = list(map(scalar, model.names.of())), model.classifier
    lines = [
        f"# {comment}",
        f"label: {scalar(model.label)}",
        f"priors: {map_text(zip(classes, priors.tolist(), strict=True))}",
    ]
    if len(switching) > 1:
        lines += ["switching:", *(f"  - {_list(row)}" for row in switching)]
    lines.append("classes:")
    for name, own in zip(classes, layers, strict=True):
        lines.append(f"  {name}:")
        if len(own) > 1:
            lines.append("    layers:")
        for layer in own:
            lines += _indented(
                _layer(layer, state_names(layer.size), model.layout), "      - " if len(own) > 1 else "    "
            )
    return "\n".join([*lines, ""])
