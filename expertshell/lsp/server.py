"""The open files, and their diagnostics."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import FeatureNotificationError
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from expertshell.authoring.checks import check
from expertshell.authoring.editing.mentions import read
from expertshell.authoring.editing.projects import Project, projects_of, rule_files
from expertshell.authoring.editing.tables import in_rule_files
from expertshell.errors import Diagnostic, Severity
from expertshell.files.text import MAX_SOURCE_BYTES
from expertshell.lsp.buffers import Buffer
from expertshell.rulebase.base import LoadRequest

MAX_DIAGNOSTICS = 500  # for one file
PAUSE = 0.01  # seconds without an edit before a check starts

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
}


class Server(LanguageServer):
    """Holds the open buffers, and checks them in the background after each edit."""

    def __init__(self) -> None:
        # Whole texts, because pygls would count a form feed as a line break when it applies a partial edit.
        super().__init__("expertshell", version("expertshell"), types.TextDocumentSyncKind.Full)
        self.was_shut_down = False
        self.open: dict[str, Buffer] = {}
        self._stale = False
        self._checker: asyncio.Task[None] | None = None
        self._checked: dict[Project, list[Diagnostic]] = {}
        self._published: dict[str, types.PublishDiagnosticsParams] = {}

    def path_of(self, uri: str) -> Path:
        """The path for a URI. A buffer that has no file yet gets one in the workspace's folder."""
        return Path(to_fs_path(uri) or Path(self.workspace.root_path or "", uri.replace("/", "")).absolute())

    def buffers(self, projects: Iterable[Project] = ()) -> dict[Path, Buffer]:
        """By resolved path: the open files, and the other files of these projects."""
        buffers = {self.path_of(uri).resolve(): buffer for uri, buffer in self.open.items()}
        for path, text in (file for project in projects for file in project.files):
            if path not in buffers:
                buffers[path] = Buffer(path.as_uri(), text, self.workspace.position_codec)
        return buffers

    def projects(self, everywhere: bool = False) -> list[Project]:
        """The projects of the open files and, if `everywhere`, those of the rule files around them."""
        paths = list(map(self.path_of, self.open))
        unsaved = {path: buffer.text for path, buffer in self.buffers().items()}
        if everywhere:
            roots = [
                self.workspace.root_path,
                *(to_fs_path(each.uri) for each in self.workspace.folders.values()),
            ]
            folders = [path.parent for project in projects_of(paths, unsaved) for path in project.texts]
            paths += dict.fromkeys(rule_files([*map(Path, filter(None, roots)), *folders]))
        return projects_of(paths, unsaved)

    def update(self, uri: str) -> None:
        document = self.workspace.get_text_document(uri)
        if uri not in self.open:
            self._published.pop(uri, None)  # an editor may forget a file's diagnostics when it closes it
        if len(document.source) > MAX_SOURCE_BYTES:
            message = f"{document.filename} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MB"
            self.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))
            self.open.pop(uri, None)
        else:
            self.open[uri] = Buffer(uri, document.source, self.workspace.position_codec, document.version)
        self.recheck()

    def recheck(self, afresh: bool = False) -> None:
        """Schedule a check. However many edits come during one, they cause only one more.

        `afresh` drops the cached results, so that model files are read again too.
        """
        if afresh:
            self._checked = {}
            read.cache_clear()
        self._stale = True
        if self._checker is None or self._checker.done():
            self._checker = asyncio.create_task(self._keep_checking())

    async def _keep_checking(self) -> None:
        while self._stale:
            self._stale = False
            await asyncio.sleep(PAUSE)
            try:
                if not self._stale:
                    await self._check()
            except Exception as error:
                self.report_server_error(error, FeatureNotificationError)

    async def _check(self) -> None:
        projects = self.projects()
        self._checked = checked = {each: self._checked[each] for each in projects if each in self._checked}
        for project in projects:
            if project not in checked and not self._stale:
                checked[project] = await asyncio.to_thread(_diagnostics, project)
        if not self._stale:
            self._publish(self.buffers(projects), [each for project in projects for each in checked[project]])

    def _publish(self, buffers: dict[Path, Buffer], diagnostics: list[Diagnostic]) -> None:
        """Send the diagnostics of each file for which they changed, and clear those that are gone."""
        paths = {source: Path(source.name).resolve() for source in {each.span.source for each in diagnostics}}
        found = defaultdict[Path, dict[object, Diagnostic]](dict)
        for each in diagnostics:
            # Several projects may include the same file.
            found[paths[each.span.source]].setdefault((each.span.start, each.message), each)
        news = {
            buffer.uri: types.PublishDiagnosticsParams(
                buffer.uri, _shown(buffer, [*found[path].values()]), buffer.version
            )
            for path, buffer in buffers.items()
            if found[path] or buffer.uri in self.open
        }
        for uri in self._published.keys() - news.keys():
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        for uri, params in news.items():
            if params != self._published.get(uri):
                self.text_document_publish_diagnostics(params)
        self._published = news


def _diagnostics(project: Project) -> list[Diagnostic]:
    return in_rule_files(project, check(LoadRequest(project.root), project.texts))


def _shown(buffer: Buffer, diagnostics: list[Diagnostic]) -> list[types.Diagnostic]:
    if rest := diagnostics[MAX_DIAGNOSTICS:]:
        more = rest[0]._replace(message=f"and {len(rest):,} more faults", help="`check --all` lists them")
        diagnostics = [*diagnostics[:MAX_DIAGNOSTICS], more]
    return [
        types.Diagnostic(
            range=buffer.range(span.start, span.end),
            message=f"{message}\nhelp: {help}" if help else message,
            severity=_SEVERITIES[severity],
            code=code,
            source="expertshell",
        )
        for code, span, message, help, severity in diagnostics
    ]
