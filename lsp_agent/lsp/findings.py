"""A review's findings, as diagnostics that stay with their lines until those change."""

from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.events import Findings
from lsp_agent.core.text import Position, PositionMapper, Range, split_lines
from lsp_agent.lsp.connection import EditorConnection


class ShownFindings:
    def __init__(self, server: EditorConnection) -> None:
        self._server = server
        self._by_file: dict[Path, tuple[Path, list[Diagnostic]]] = {}  # each with its project

    def show(self, findings: Findings) -> None:
        root = findings.root
        earlier = {file for file, (project, _) in self._by_file.items() if project == root}
        for file in earlier | {root / found.path for found in findings.diagnostics}:
            self._publish(file, root, [found for found in findings.diagnostics if root / found.path == file])

    def in_file(self, file: Path) -> list[types.Diagnostic]:
        return [*map(self._converted, self._by_file[file][1])] if file in self._by_file else []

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
        uri = self._server.documents.uri_of(root, file.relative_to(root).as_posix())
        self._server.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(uri=uri, diagnostics=[*map(self._converted, found)])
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
