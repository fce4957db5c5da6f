"""The editor's open documents and folders, and the one place where URIs and positions are converted."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import Encoding, FileText, Position, PositionMapper, Range, TextEdit


@dataclass(frozen=True)
class Quirks:
    """Where particular editors depart from LSP in ways that could cost a user text."""

    # It tells us only of the buffers that it attached us to, so a file that we have not heard of may
    # still be open, with unsaved text.
    hides_buffers: bool = False
    # It checks the version of only an edit's first document, and not even that for version 0.
    weak_versions: bool = False
    # An empty buffer has a line end of its own, which an edit must reach past to replace.
    implicit_line_end: bool = False


def quirks_of(editor: str) -> Quirks:
    name = editor.lower()
    if name == "neovim":
        return Quirks(hides_buffers=True, weak_versions=True, implicit_line_end=True)
    return Quirks(hides_buffers=name.startswith(("helix", "eglot", "emacs", "sublime", "zed", "kate", "vim")))


@dataclass(frozen=True)
class Document:
    uri: str
    file: Path  # with symlinks followed
    version: int
    sent: str  # as the editor has it
    text: FileText  # as a file with that content reads
    is_orphan: bool = False  # its file has gone, and it holds nothing unsaved

    @property
    def has_bom(self) -> bool:
        return self.sent.startswith("\ufeff")


class Documents:
    """pygls keeps documents too, but splits their lines at form feeds, which corrupts later changes."""

    def __init__(self) -> None:
        self.encoding: Encoding = "utf-16"
        self.quirks = Quirks()
        self.folders_are_hints = False  # they are working directories, and not opened projects
        self._open: dict[str, Document] = {}
        self._live: dict[Path, list[types.Diagnostic]] = {}
        self.own_diagnostics: dict[Path, list[types.Diagnostic]] = {}  # those that our checkers show
        self._folders: dict[Path, Path] = {}  # from the real path to the editor's name for it

    @property
    def folders(self) -> list[Path]:
        return list(self._folders)

    def all(self) -> list[Document]:
        return [document for document in self._open.values() if not document.is_orphan]

    def add_folder(self, uri: str) -> Path | None:
        if (name := to_fs_path(uri)) is None:
            return None
        self._folders[root := Path(name).resolve()] = Path(name)
        return root

    def remove_folder(self, uri: str) -> None:
        self._folders = {root: name for root, name in self._folders.items() if root != file_of(uri)}

    def folder_holding(self, file: Path) -> Path | None:
        holding = [folder for folder in self.folders if file.is_relative_to(folder)]
        return max(holding, key=lambda folder: len(folder.parts), default=None)

    def open(self, item: types.TextDocumentItem) -> Document | None:
        file = file_of(item.uri)
        return self._keep(item.uri, file, item.version, item.text) if file else None

    def change(self, params: types.DidChangeTextDocumentParams) -> Document | None:
        if (document := self._open.get(params.text_document.uri)) is None:
            return None
        text = document.sent
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                mapper = self.mapper(text)
                text = mapper.apply([TextEdit(from_range(mapper, change.range), change.text)])
            else:
                text = change.text
        return self._keep(document.uri, document.file, params.text_document.version, text)

    def close(self, uri: str) -> Document | None:
        return self._open.pop(uri, None)

    def orphan(self, uri: str) -> Document | None:
        if uri in self._open:
            self._open[uri] = replace(self._open[uri], is_orphan=True)
        return self._open.get(uri)

    def has_orphan(self, file: Path) -> bool:
        return any(document.is_orphan and document.file == file for document in self._open.values())

    def find(self, file: Path) -> Document | None:
        """A file can be open twice, once through a symlink. The copy changed last stands for it."""
        return next((document for document in reversed(self.all()) if document.file == file), None)

    def report_diagnostics(self, uri: str, diagnostics: Iterable[types.Diagnostic]) -> None:
        if file := file_of(uri):
            self._live[file] = findings(diagnostics)
            if not self._live[file]:
                del self._live[file]

    def live_diagnostics(self, file: Path) -> list[types.Diagnostic]:
        """What the editor's other servers report, where a plugin passes that on."""
        return self._live.get(file, [])

    def files_with_diagnostics(self) -> list[Path]:
        return [*(self._live | {file: own for file, own in self.own_diagnostics.items() if own})]

    def uri_of(self, root: Path, path: str) -> str:
        """As the editor knows the file, so that it opens no second copy."""
        document = self.find(root / path)
        if document:
            return document.uri
        folder = self.folder_holding(root / path)
        if folder is None:
            return (root / path).as_uri()
        return (self._folders[folder] / (root / path).relative_to(folder)).as_uri()

    def mapper(self, text: str) -> PositionMapper:
        return PositionMapper(text, self.encoding)

    def _keep(self, uri: str, file: Path, version: int, text: str) -> Document:
        self._open.pop(uri, None)
        is_empty = self.quirks.implicit_line_end and text in ("\n", "\r\n")
        self._open[uri] = Document(
            uri, file, version, text, FileText("" if is_empty else text.removeprefix("\ufeff"))
        )
        return self._open[uri]


def file_of(uri: str) -> Path | None:
    name = to_fs_path(uri)
    return Path(name).resolve() if name else None


def findings(diagnostics: Iterable[types.Diagnostic]) -> list[types.Diagnostic]:
    return [found for found in diagnostics if found.severity != types.DiagnosticSeverity.Hint]


def from_range(mapper: PositionMapper, span: types.Range) -> Range:
    return Range(*sorted(mapper.from_units(end.line, end.character) for end in (span.start, span.end)))


def to_range(mapper: PositionMapper, span: Range) -> types.Range:
    def to_position(position: Position) -> types.Position:
        inside = mapper.position(mapper.offset(position))
        return types.Position(line=inside.line, character=mapper.to_units(inside))

    return types.Range(start=to_position(span.start), end=to_position(span.end))


def from_diagnostics(
    mapper: PositionMapper, path: str, diagnostics: Iterable[types.Diagnostic]
) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(
            path=path,
            range=from_range(mapper, theirs.range),
            severity="error" if theirs.severity in (None, types.DiagnosticSeverity.Error) else "warning",
            source=theirs.source or "",
            code="" if theirs.code is None else str(theirs.code),
            message=" ".join(theirs.message.split()),
            line_text=mapper.line(theirs.range.start.line)[:500],
        )
        for theirs in diagnostics
    )


def to_diagnostic(mapper: PositionMapper, found: Diagnostic) -> types.Diagnostic:
    is_error = found.severity == "error"
    return types.Diagnostic(
        range=to_range(mapper, found.range),
        message=found.message,
        severity=types.DiagnosticSeverity.Error if is_error else types.DiagnosticSeverity.Warning,
        source=found.source,
        code=found.code or None,
    )
