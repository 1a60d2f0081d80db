"""A handler for each message of the Language Server Protocol that the server supports."""

import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from expertshell.authoring.editing import renaming
from expertshell.authoring.editing.completion import completions
from expertshell.authoring.editing.descriptions import describe
from expertshell.authoring.editing.mentions import (
    Mention,
    Reading,
    Role,
    declared_values,
    read,
    references,
    sharing,
)
from expertshell.authoring.editing.projects import Project
from expertshell.errors import ExpertShellError, FaultyFileError
from expertshell.files.text import source_of
from expertshell.lsp.buffers import Buffer
from expertshell.lsp.server import Server
from expertshell.syntax import tree as syntax
from expertshell.syntax.faults import Faults
from expertshell.syntax.formatter import format_text
from expertshell.syntax.parser import parse
from expertshell.syntax.printer import conclusion_text

_OFFERS = {
    "name": types.CompletionItemKind.Variable,
    "value": types.CompletionItemKind.EnumMember,
    "keyword": types.CompletionItemKind.Keyword,
    "function": types.CompletionItemKind.Function,
}
_DECLARATIONS = {
    syntax.Question: types.SymbolKind.Variable,
    syntax.Let: types.SymbolKind.Number,
    syntax.Hypotheses: types.SymbolKind.Enum,
    syntax.KeywordTable: types.SymbolKind.Enum,
    syntax.Decision: types.SymbolKind.Enum,
}


class _RequestError(JsonRpcException):
    CODE = types.LSPErrorCodes.RequestFailed


@contextmanager
def _as_request_error() -> Iterator[None]:
    """Turn an ExpertShellError into an error response that the editor shows."""
    try:
        yield
    except ExpertShellError as error:
        raise _RequestError("; ".join(filter(None, [error.message, error.help]))) from None


class _Cursor(NamedTuple):
    buffer: Buffer
    project: Project
    path: Path
    offset: int


def _buffer(ls: Server, document: types.TextDocumentIdentifier) -> Buffer:
    if document.uri not in ls.open:
        raise _RequestError(f"{document.uri} is not open, or is too large")
    return ls.open[document.uri]


def _cursor(ls: Server, params: Any) -> _Cursor:
    buffer = _buffer(ls, params.text_document)
    path = ls.path_of(buffer.uri).resolve()
    project = next(each for each in ls.projects() if path in each.texts)
    return _Cursor(buffer, project, path, buffer.offset(params.position))


def _mention(ls: Server, params: Any) -> tuple[Mention | None, Reading]:
    _, project, path, offset = _cursor(ls, params)
    reading = read(project)
    return reading.mention_at(path, offset), reading


def _readings(ls: Server, mention: Mention) -> list[Reading]:
    return sharing(mention.symbol, mention.path, ls.projects(everywhere=True))


def _locations(ls: Server, mentions: list[Mention], readings: list[Reading]) -> list[types.Location]:
    buffers = ls.buffers(each.project for each in readings)
    return [
        types.Location(buffers[each.path].uri, buffers[each.path].range(each.word.start, each.word.end))
        for each in mentions
    ]


def edited(ls: Server, params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    ls.update(params.text_document.uri)


def saved(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    ls.recheck(afresh=True)


def closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.open.pop(params.text_document.uri, None)
    ls.recheck(afresh=True)


def shut_down(ls: Server, params: None) -> None:
    ls.was_shut_down = True


def complete(ls: Server, params: types.CompletionParams) -> types.CompletionList:
    buffer, project, path, offset = _cursor(ls, params)
    start, end, offers = completions(project, path, offset)
    if params.context and params.context.trigger_kind == types.CompletionTriggerKind.TriggerCharacter:
        # A menu after every space would be in the way.
        offers = [each for each in offers if each.kind == "value"]
    place = buffer.range(start, end)
    is_in_quotes = buffer.between(start, start + 1) == '"' and start < offset
    quote = '"' if is_in_quotes else ""
    items = [
        types.CompletionItem(
            label=each.label,
            kind=_OFFERS[each.kind],
            detail=each.detail or None,
            sort_text=f"{number:04}",
            # Editors hold this against all that the edit replaces.
            filter_text=each.text if each.kind == "keyword" else quote + each.label,
            text_edit=types.TextEdit(place, each.text),
        )
        for number, each in enumerate(offers)
    ]
    return types.CompletionList(is_incomplete=True, items=items)


def hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    buffer, project, path, offset = _cursor(ls, params)
    if not (found := describe(read(project), path, offset)):
        return None
    start, end, text = found
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text), buffer.range(start, end))


def go_to_definition(ls: Server, params: types.DefinitionParams) -> list[types.Location] | None:
    mention, reading = _mention(ls, params)
    return _locations(ls, reading.definitions(mention.symbol), [reading]) if mention else None


def find_references(ls: Server, params: types.ReferenceParams) -> list[types.Location] | None:
    if not (mention := _mention(ls, params)[0]):
        return None
    readings = _readings(ls, mention)
    found = references(mention.symbol, readings)
    wanted = [each for each in found if params.context.include_declaration or each.role is not Role.DECLARED]
    return _locations(ls, wanted, readings)


def _to_rename(ls: Server, params: Any) -> tuple[Mention, Reading]:
    mention, reading = _mention(ls, params)
    if mention is None:
        raise _RequestError("there is no name or value here, or its statement has an error")
    return mention, reading


def prepare_rename(ls: Server, params: types.PrepareRenameParams) -> types.PrepareRenamePlaceholder:
    mention, reading = _to_rename(ls, params)
    with _as_request_error():
        renaming.renamable(mention.symbol, [reading])
    return types.PrepareRenamePlaceholder(_locations(ls, [mention], [reading])[0].range, mention.word.text)


def rename(ls: Server, params: types.RenameParams) -> types.WorkspaceEdit:
    mention, _ = _to_rename(ls, params)
    readings = _readings(ls, mention)
    with _as_request_error():
        mentions, text = renaming.rename(mention.symbol, params.new_name, readings)
    changes = defaultdict(list)
    for place in _locations(ls, mentions, readings):
        changes[place.uri].append(types.TextEdit(place.range, text))
    return types.WorkspaceEdit(changes=dict(changes))


def outline(ls: Server, params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    buffer = _buffer(ls, params.text_document)

    def symbol(word: syntax.Word, kind: types.SymbolKind) -> types.DocumentSymbol:
        place = buffer.range(word.start, word.end)
        return types.DocumentSymbol(word.text.strip() or '""', kind, place, place)

    symbols = []
    for statement in parse(source_of(buffer.uri, buffer.text), Faults()):
        if isinstance(statement, syntax.Rule):
            drawn = [each for branch in statement.branches for each in branch.conclusions]
            title = f"{statement.title}: {', '.join(dict.fromkeys(map(conclusion_text, drawn)))}"
            entry = symbol(drawn[0].name._replace(text=title), types.SymbolKind.Function)
        elif isinstance(statement, syntax.Declaring):
            entry = symbol(statement.name, _DECLARATIONS[type(statement)])
            entry.detail = statement.text if isinstance(statement, syntax.Question) else None
            entry.children = [
                symbol(each, types.SymbolKind.EnumMember) for each in declared_values(statement)
            ]
        elif isinstance(statement, syntax.DecisionTable):
            entry = symbol(
                statement.name._replace(text=f"table {statement.name.text}"), types.SymbolKind.Struct
            )
            entry.detail = f"from {statement.file.text}" if statement.file else f"rows {statement.policy}"
        else:
            continue
        entry.range = buffer.range(statement.span.start, statement.span.end)
        symbols.append(entry)
    return symbols


def format_document(ls: Server, params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    buffer = _buffer(ls, params.text_document)
    try:
        text = buffer.like_this(format_text(buffer.text))
    except FaultyFileError:
        return None
    return [] if text == buffer.text else [types.TextEdit(buffer.range(0, len(buffer.text)), text)]


_HANDLERS: dict[str, Callable[[Server, Any], object]] = {
    types.TEXT_DOCUMENT_DID_OPEN: edited,
    types.TEXT_DOCUMENT_DID_CHANGE: edited,
    types.TEXT_DOCUMENT_DID_SAVE: saved,
    types.TEXT_DOCUMENT_DID_CLOSE: closed,
    types.SHUTDOWN: shut_down,
    types.TEXT_DOCUMENT_COMPLETION: complete,
    types.TEXT_DOCUMENT_HOVER: hover,
    types.TEXT_DOCUMENT_DEFINITION: go_to_definition,
    types.TEXT_DOCUMENT_REFERENCES: find_references,
    types.TEXT_DOCUMENT_PREPARE_RENAME: prepare_rename,
    types.TEXT_DOCUMENT_RENAME: rename,
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: outline,
    types.TEXT_DOCUMENT_FORMATTING: format_document,
}
_OPTIONS = {types.TEXT_DOCUMENT_COMPLETION: types.CompletionOptions(trigger_characters=[" "])}


def _is_a_fault(record: logging.LogRecord) -> bool:
    """Whether to log a record. pygls would also log refused requests, and those cancelled late."""
    return record.levelno >= logging.ERROR and not (record.exc_info and record.exc_info[0] is _RequestError)


def serve(incoming: BinaryIO, outgoing: BinaryIO) -> int:
    """Answer until the editor leaves. The exit code is the protocol's: 1 if it left without `shutdown`."""
    server = Server()
    for method, handler in _HANDLERS.items():
        server.feature(method, _OPTIONS.get(method))(handler)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_a_fault)
    with redirect_stdout(sys.stderr):
        server.start_io(incoming, outgoing)
    return int(not server.was_shut_down)
