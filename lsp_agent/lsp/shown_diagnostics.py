"""Publishes our diagnostics: the checkers', and a review's findings, which stay with their lines."""

from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.events import Findings
from lsp_agent.core.text import Position, PositionMapper, Range, split_lines
from lsp_agent.lsp.connection import EditorConnection


class ShownDiagnostics:
    def __init__(self, server: EditorConnection) -> None:
        self._server = server
        self._by_file: dict[Path, tuple[Path, list[Diagnostic]]] = {}  # each with its project
        self._checked = server.documents.own_diagnostics

    def show(self, findings: Findings) -> None:
        root = findings.root
        earlier = {file for file, (project, _) in self._by_file.items() if project == root}
        for file in earlier | {root / found.path for found in findings.diagnostics}:
            self._publish(file, root, [found for found in findings.diagnostics if root / found.path == file])

    def show_checked(self, file: Path, diagnostics: list[types.Diagnostic]) -> None:
        if diagnostics != self._checked.get(file, []):
            self._checked[file] = diagnostics
            self._send(file)

    def in_file(self, file: Path) -> list[types.Diagnostic]:
        findings = self._by_file[file][1] if file in self._by_file else []
        return [*map(self._converted, findings), *self._checked.get(file, [])]

    def follow(self, file: Path, text: str) -> None:
        if file not in self._by_file:
            return
        root, earlier = self._by_file[file]
        lines = [line.rstrip("\r\n") for line in split_lines(text)]
        kept = []
        for found in earlier:
            same = [number for number, line in enumerate(lines) if line == found.line_text]
            if same:
                line = min((abs(number - found.range.start.line), number) for number in same)[1]
                place = Range(
                    Position(line, found.range.start.column), Position(line, found.range.end.column)
                )
                kept.append(replace(found, range=place))
        if kept != earlier:
            self._publish(file, root, kept)

    def _publish(self, file: Path, root: Path, found: list[Diagnostic]) -> None:
        self._by_file[file] = root, found
        self._send(file)

    def _send(self, file: Path) -> None:
        uri = self._server.documents.uri_of(file.parent, file.name)
        self._server.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(uri=uri, diagnostics=self.in_file(file))
        )

    def _converted(self, found: Diagnostic) -> types.Diagnostic:
        mapper = PositionMapper(found.line_text, self._server.documents.encoding)
        start, end = (
            types.Position(line=each.line, character=mapper.to_units(Position(0, each.column)))
            for each in (found.range.start, found.range.end)
        )
        return types.Diagnostic(
            range=types.Range(start=start, end=end),
            message=found.message,
            severity=types.DiagnosticSeverity.Warning,
            source=found.source,
        )
