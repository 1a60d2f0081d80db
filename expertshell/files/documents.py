"""YAML as people write it: every scalar stays text, and every item knows its place in the file."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import yaml

from expertshell.errors import (
    Diagnostic,
    ExpertShellError,
    FaultyFileError,
    Source,
    Span,
    did_you_mean,
    listing,
    shortened,
)
from expertshell.files.text import MAX_SOURCE_BYTES

MAX_DEPTH = 50
MAX_ENTRIES = 2_000_000  # lines and commas, which can be counted at once
# An alias counts as all that it stands for, so that a few lines cannot stand for billions of items.
# A long text counts as several.
MAX_ALIASED_ITEMS = 1_000_000

# PyYAML can be installed without its faster C part.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)

_NULLS = ("null", "Null", "NULL", "~", "")
_CURLY = re.compile("^[“„]([^“”]*)[”“]$")
_LONG_KEY = re.compile(r"(?:\n|: )(?:(?!: ).){1020,}+: ")  # YAML ends a key within 1,024 characters
_FIXED_SPACE = re.compile("[\u00a0\u2007\u202f]")
# What may have gone wrong on the line where YAML gives up, or on the one above it.
_CAUSES = {
    r"^ *\t": "indent with spaces, not tabs",
    r"^ *[–—•] ": "start each entry with a plain `- `, not with a word processor's dash or bullet",
    r"^```": "remove the ``` lines",
    r"[\x1a\u200b\ufeff]": "there is an invisible character here; type the line again",
    r"^[ -]*+[\w ]++:\S": "put a space after each colon",
}


class Item(NamedTuple):
    """A YAML node with its place in the file. `size` counts the items in it, to limit aliases."""

    span: Span
    value: "str | list[Item] | list[tuple[Item, Item]]"
    is_map: bool = False
    size: int = 1
    is_plain: bool = False  # a single value that is written without quotes or a tag

    def fault(self, message: str, help: str = "") -> FaultyFileError:
        return FaultyFileError([Diagnostic("format", self.span, shortened(message), shortened(help))])

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Within this block, an error that has no place of its own is reported at this item."""
        try:
            yield
        except FaultyFileError:
            raise
        except ExpertShellError as error:
            raise self.fault(error.message, error.help) from None

    @property
    def is_null(self) -> bool:
        """Whether this is YAML's null: `null`, `~` or nothing, without quotes. `text` stays as written."""
        return self.is_plain and self.value in _NULLS

    @property
    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.fault("expected a single value here, not a list or a map")
        return self.value

    @property
    def items(self) -> "list[Item]":
        if self.is_map or (isinstance(self.value, str) and self.value):
            raise self.fault("expected a list here", "start each entry with `- `, or write `[a, b]`")
        return list[Any](self.value)

    @property
    def pairs(self) -> "list[tuple[Item, Item]]":
        if not self.is_map and self.value:
            raise self.fault("expected a map here", "write `name: value`, with a space after the colon")
        return list[Any](self.value)

    def fields(self, allowed: Collection[str]) -> "dict[str, Item]":
        """The map by its keys in lower case. Raises for a key that is repeated or not `allowed`."""
        fields = {}
        for key, value in self.pairs:
            name = key.text.lower()
            if name not in allowed or name in fields:
                hint = did_you_mean(name, set(allowed) - {name}) or f"the keys here are {listing(allowed)}"
                raise key.fault(f"`{key.text[:60]}` is not expected here", hint)
            fields[name] = value
        return fields


def _entries(text: str) -> int:
    return text.count("\n") + text.count(",")


def check_room(entries: int, size: int, way_out: str) -> None:
    """Refuse to write a model of so many entries and bytes that it could not be read again."""
    if entries > MAX_ENTRIES or size > MAX_SOURCE_BYTES:
        limit = f"{MAX_ENTRIES:,} entries" if entries > MAX_ENTRIES else f"{MAX_SOURCE_BYTES >> 20} MB"
        raise ExpertShellError(
            f"this model is too large to save: a YAML file of more than {limit} would not open again", way_out
        )


def readable(text: str, way_out: str) -> str:
    """Return a model's text, or raise if it could not be read again. `way_out` is the error's hint."""
    check_room(_entries(text), len(text.encode(errors="backslashreplace")), way_out)
    if _LONG_KEY.search(text):
        raise ExpertShellError(
            "a name of about 1,000 characters or more cannot be saved as YAML", "shorten it in the data"
        )
    return text


def parse_document(source: Source) -> Item:
    """Parse a file with one YAML document. Raises FaultyFileError, with the place, if it is invalid."""
    place = partial(_place, source)
    if _entries(source.text) > MAX_ENTRIES:
        raise ExpertShellError(f"{source.name} has more than the limit of {MAX_ENTRIES:,} lines and entries")
    anchors: dict[str, Item] = {}
    open_items: list[tuple[Any, list[Item]]] = [(None, [])]
    aliased = 0
    try:
        for event in yaml.parse(_FIXED_SPACE.sub(" ", source.text), Loader=_LOADER):
            item = Item(Span(source, place(event.start_mark), place(event.end_mark)), "")
            if isinstance(event, yaml.CollectionStartEvent):
                open_items.append((event, []))
                if len(open_items) > MAX_DEPTH:
                    raise item.fault(f"this is nested more than {MAX_DEPTH} deep")
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                event, members = open_items.pop()
                span = item.span._replace(start=place(event.start_mark))
                item = _collection(span, members, isinstance(event, yaml.MappingStartEvent))
            elif isinstance(event, yaml.ScalarEvent):
                text = _CURLY.sub(r"\1", event.value)
                is_plain = event.implicit[0] and text == event.value
                item = Item(item.span, text, size=1 + len(text) // 100, is_plain=is_plain)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise item.fault(
                        f"there is no anchor `&{event.anchor}` above", "put text that starts with * in quotes"
                    )
                aliased += anchors[event.anchor].size
                if aliased > MAX_ALIASED_ITEMS:
                    raise item.fault(f"the aliases stand for more than {MAX_ALIASED_ITEMS:,} items")
                item = anchors[event.anchor]
            else:
                continue
            if event.anchor:
                anchors[event.anchor] = item
            open_items[-1][1].append(item)
    except yaml.YAMLError as error:
        raise _invalid(source, error) from None
    first, *others = open_items[0][1] or [Item(Span(source, 0, 0), "")]
    if extra := [document for document in others if document.value]:
        raise extra[0].fault("this file holds a second document", "remove the `---` line above it")
    return first


def _place(source: Source, mark: Any) -> int:
    line_start = source.line_starts[min(int(mark.line), len(source.lines) - 1)]
    return min(line_start + int(mark.column), len(source.text))


def _invalid(source: Source, error: yaml.YAMLError) -> FaultyFileError:
    if mark := getattr(error, "problem_mark", None):
        start = _place(source, mark)
    else:
        # A character that YAML forbids. Its position counts bytes or characters, depending on the loader.
        start = max(0, source.text.find(chr(getattr(error, "character", 0))))
    span = Span(source, start, start + 1)
    lines = source.lines[max(0, span.line - 2) : span.line]
    hint = next(
        (hint for line in reversed(lines) for sign, hint in _CAUSES.items() if re.search(sign, line)),
        "keep entries in line, and quote text that holds `: ` or a bracket",
    )
    problem = getattr(error, "problem", None) or getattr(error, "reason", "")
    return Item(span, "").fault(f"this is not valid YAML: {problem}", hint)


def _collection(span: Span, members: list[Item], is_map: bool) -> Item:
    size = 1 + sum(member.size for member in members)
    if not is_map:
        return Item(span, members, False, size)
    seen = set()
    for key in members[::2]:
        if key.text in seen:
            raise key.fault(f"`{key.text}` is given twice", "keep one")
        seen.add(key.text)
    pairs = list(zip(members[::2], members[1::2], strict=True))
    return Item(span, _merged(pairs) if "<<" in seen else pairs, True, size)


def _merged(pairs: list[tuple[Item, Item]]) -> list[tuple[Item, Item]]:
    """A map's pairs, with `<<:` replaced by the pairs that it names. Own keys win, then earlier maps."""
    taken, merged = {key.text for key, _ in pairs}, []
    for key, value in pairs:
        if not (key.is_plain and key.text == "<<"):
            merged.append((key, value))
            continue
        for other in [value] if value.is_map or isinstance(value.value, str) else value.items:
            if not other.is_map:
                raise key.fault("`<<` merges a map, or a list of maps", "write `<<: *name`, below `&name`")
            merged += [pair for pair in other.pairs if pair[0].text not in taken]
            taken.update(name.text for name, _ in other.pairs)
    return merged


def scalar(text: str) -> str:
    """A text as YAML, quoted if any reader could take it for something else."""
    if text.isalpha() and text.lower() not in ("yes", "no", "on", "off", "true", "false", "null", "y", "n"):
        return text
    return yaml.dump(
        [text],
        Dumper=_DUMPER,
        default_flow_style=True,
        allow_unicode=True,
        width=2**30,
        default_style=None if text.isprintable() else '"',
    )[1:-2]
