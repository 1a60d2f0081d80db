"""A probability model's file: a map from the names of random variables to their tables or formulas."""

from fractions import Fraction
from typing import NamedTuple, TypeAlias

from expertshell.errors import Source, counted, listing
from expertshell.files.documents import Item, parse_document
from expertshell.files.numbers import SUM_TOLERANCE, is_number, parse_rational

Keys: TypeAlias = tuple[Item, ...]


class DistributionRow(NamedTuple):
    """One distribution. Each entry has a value for every variable that is being defined."""

    place: Item
    given: Keys
    entries: list[tuple[Keys, Fraction]]


class VariableDefinition(NamedTuple):
    """`names | parents: rows`, or `name: formula`."""

    head: Item
    names: Keys
    parents: Keys
    rows: list[DistributionRow]
    formula: Item | None = None


def is_numeric(text: str) -> bool:
    return all(is_number(part.strip()) for part in text.split("/", 1))


def read_definitions(source: Source) -> list[VariableDefinition]:
    document = parse_document(source)
    if not document.is_map:
        raise document.fault(
            "expected random variables here", "write one a line, as in `coin: {heads: 1/2, tails: 1/2}`"
        )
    return [_definition(head, body) for head, body in document.pairs]


def _split(item: Item, text: str) -> Keys:
    parts = tuple(Item(item.span, part.strip()) for part in text.split(","))
    if not all(part.value for part in parts):
        raise item.fault("a name or a value is missing here")
    return parts


def _definition(head: Item, body: Item) -> VariableDefinition:
    own, bar, given = head.text.partition("|")
    names, parents = _split(head, own), _split(head, given) if bar else ()
    if isinstance(body.value, str) and body.value and len(names) == 1 and not (bar or is_numeric(body.text)):
        return VariableDefinition(head, names, (), [], body)
    rows = [
        DistributionRow(place, keys, _entries(row, names))
        for place, keys, row in _leaves(head, body, parents)
    ]
    return VariableDefinition(head, names, parents, rows)


def _leaves(place: Item, item: Item, names: Keys, above: Keys = ()) -> list[tuple[Item, Keys, Item]]:
    """Each entry of a table over `names`: its place, its value for each name, and what it holds.

    The values are nested keys, or one key with commas.
    """
    if not item.value:
        hint = (
            "inside {…} a comma ends an entry: write `0.5`, not `0,5`, and `{a: {b: 0.5}}`, not `{a, b: 0.5}`"
        )
        raise place.fault(f"nothing is given for `{place.text[:60]}`", hint if above else "")
    left = len(names) - len(above)
    if not left:
        return [(place, above, item)]
    if not item.is_map:
        raise item.fault(
            f"expected an entry for each value of `{names[len(above)].text}` here", "write `value: 0.5`"
        )
    leaves = []
    for key, value in item.pairs:
        keys = _split(key, key.text) if len(names) > 1 else (key,)
        if len(keys) > left:
            wanted = listing(f"`{name.text}`" for name in names[len(above) :])
            raise key.fault(f"this has {counted(len(keys), 'value')}, but is only for {wanted}")
        leaves += _leaves(key, value, names, above + keys)
    return leaves


def _entries(row: Item, names: Keys) -> list[tuple[Keys, Fraction]]:
    if row.is_map or len(names) > 1:
        return [(keys, _probability(leaf)) for _, keys, leaf in _leaves(row, row, names)]
    if isinstance(row.value, list):
        with row.blamed():
            shares = [
                parse_rational(each.text) if is_numeric(each.text) else Fraction(1) for each in row.items
            ]
        if all(0 <= share < 1 for share in shares) and abs(float(sum(shares)) - 1) <= SUM_TOLERANCE:
            raise row.fault(
                "these look like probabilities, but a list holds equally likely values",
                "give each its value, as in `{heads: 0.6, tails: 0.4}`",
            )
        return [((value,), Fraction(1, len(row.value))) for value in row.items]
    chance = _probability(row)
    return [((Item(row.span, "yes"),), chance), ((Item(row.span, "no"),), 1 - chance)]


def _probability(item: Item) -> Fraction:
    with item.blamed():
        chance = None if item.text.endswith("%") else parse_rational(item.text)
        if chance is None or not 0 <= chance <= 1:
            raise item.fault(f"{item.text} is no probability", "it lies between 0 and 1, so 95% is 0.95")
        return chance
