"""A DMN file's XML, as a tree whose elements know their place in the file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler, feature_namespaces
from xml.sax.xmlreader import AttributesNSImpl, Locator

from defusedxml import DefusedXmlException
from defusedxml.expatreader import create_parser

from expertshell.errors import Diagnostic, ExpertShellError, FaultyFileError, Source, Span
from expertshell.files.text import read_source, reporting, source_of

MAX_MEGABYTES = 16
MAX_DEPTH = 100

# DMN 1.1 ends in `dmn.xsd`, or in `dmn11.xsd` as early Camunda wrote it. Later versions end in `MODEL/`.
_NAMESPACE = re.compile(r"https?://www\.omg\.org/spec/DMN/[0-9]{8}/(?:dmn(?:11)?\.xsd|MODEL/?)")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_TAG = re.compile(r"<[\w:.-]*")


@dataclass(eq=False)
class Element:
    tag: str  # without its namespace, if that is DMN's
    attributes: dict[str, str]  # by their names without a namespace
    span: Span
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    def get(self, attribute: str) -> str:
        return " ".join(self.attributes.get(attribute, "").split())

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def first(self, tag: str) -> "Element | None":
        return next((child for child in self.children if child.tag == tag), None)

    def text_of(self, tag: str) -> str:
        child = self.first(tag)
        return "".join(child.pieces).strip() if child else ""

    def descendants(self) -> Iterator["Element"]:
        for child in self.children:
            yield child
            yield from child.descendants()


def refusal(span: Span, message: str, help: str = "") -> FaultyFileError:
    return FaultyFileError([Diagnostic("dmn", span, message, help)])


@contextmanager
def reading(element: Element) -> Iterator[None]:
    """Give this element's place to an error that has none yet."""
    try:
        yield
    except FaultyFileError:
        raise
    except ExpertShellError as error:
        raise refusal(element.span, error.message, error.help) from None
    except RecursionError:
        raise refusal(element.span, "this is nested too deeply", "split it into several decisions") from None


def read_document(path: Path, text: str | None) -> Source:
    """The XML of a file, in the encoding that it declares."""
    if text is not None:
        return source_of(str(path), text)
    declared = None
    if path.is_file():
        with reporting("read", path), path.open("rb") as file:
            if path.stat().st_size > MAX_MEGABYTES * 2**20:
                raise ExpertShellError(f"{path} is larger than the limit of {MAX_MEGABYTES} MB for DMN")
            declared = _DECLARED_ENCODING.match(file.read(200))
    # A file that really is in UTF-16 starts with a mark, and so does not match.
    is_named = declared is not None and not declared[1].lower().startswith(b"utf")
    return read_source(path, declared[1].decode() if declared and is_named else None)


class _TreeBuilder(ContentHandler):
    def __init__(self, source: Source, locator: Locator) -> None:
        super().__init__()
        self.source, self.locator = source, locator
        self.open = [Element("", {}, Span(source, 0, 0))]

    def place(self) -> Span:
        """Where the parser is: the start of a tag, or of a fault."""
        line = min(self.locator.getLineNumber() or 1, len(self.source.lines))
        start = self.source.line_starts[line - 1] + (self.locator.getColumnNumber() or 0)
        start = min(start, len(self.source.text) - 1)
        tag = _TAG.match(self.source.text, start)
        return Span(self.source, start, tag.end() if tag else start)

    def startElementNS(
        self, name: tuple[str | None, str], qname: str | None, attrs: AttributesNSImpl
    ) -> None:
        if len(self.open) > MAX_DEPTH:
            raise refusal(self.place(), f"elements are nested more than {MAX_DEPTH} deep")
        namespace, tag = name
        if not _NAMESPACE.fullmatch(namespace or ""):
            tag = f"{{{namespace or ''}}}{tag}"
        # An attribute of DMN's own has no namespace, and wins over a tool's of the same name.
        attributes = {key: value for (space, key), value in attrs.items() if space}
        attributes |= {key: value for (space, key), value in attrs.items() if not space}
        element = Element(tag, attributes, self.place())
        self.open[-1].children.append(element)
        self.open.append(element)

    def endElementNS(self, name: tuple[str | None, str], qname: str | None) -> None:
        self.open.pop()

    def characters(self, content: str) -> None:
        self.open[-1].pieces.append(content)


def parse_document(source: Source) -> Element:
    """The `definitions` element of a DMN file."""
    parser = create_parser(forbid_dtd=True)
    builder = _TreeBuilder(source, parser)
    parser.setFeature(feature_namespaces, True)
    parser.setContentHandler(builder)
    try:
        parser.feed(source.text)
        parser.close()
    except SAXParseException as error:
        raise refusal(builder.place(), f"this is not well-formed XML: {error.getMessage()}") from None
    except DefusedXmlException:
        raise refusal(builder.place(), "a DOCTYPE and its entities are not read", "remove it") from None
    root = builder.open[0].children[0]
    if root.tag != "definitions":
        hint = "a model starts with `definitions`, in a namespace of DMN 1.1 or later"
        raise refusal(root.span, f"this is no DMN model: it starts with `{root.tag}`", hint)
    return root
