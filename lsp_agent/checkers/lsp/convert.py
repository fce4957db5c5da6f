"""Between a checker's JSON and our values. These calls read files, for their positions."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from pygls.uris import to_fs_path

from lsp_agent.core.checks import Diagnostic, Severity
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import Json
from lsp_agent.core.text import Encoding, Location, Position, PositionMapper, Range, TextEdit, well_formed
from lsp_agent.project.libraries import is_in_a_library
from lsp_agent.workspace.disk import byte_order_mark
from lsp_agent.workspace.snapshot import Snapshot

MAX_NOTES_CHARACTERS = 600
_SEVERITIES: dict[int, Severity] = {1: "error", 2: "warning"}  # hints and notes are no findings


class Converter:
    def __init__(
        self, source: str, snapshot: Snapshot, encoding: Encoding, noise: Sequence[str] = ()
    ) -> None:
        self._source = source
        self._noise = noise
        self._snapshot = snapshot
        self._encoding = encoding
        self._mappers: dict[str, PositionMapper] = {}

    def document(self, path: str) -> Json:
        return {"uri": (self._snapshot.root / path).as_uri()}

    def path(self, uri: str) -> str | None:
        """None for a file outside the project."""
        return _path_in(self._snapshot.root, uri)

    def position(self, path: str, position: Position) -> Json:
        return {"line": position.line, "character": self._mapper(path).to_units(position)}

    def range(self, path: str, span: Json) -> Range:
        ends = (
            self._mapper(path).from_units(span[e]["line"], span[e]["character"]) for e in ("start", "end")
        )
        return Range(*ends)

    def locations(self, places: Iterable[Json]) -> tuple[Location, ...]:
        inside = ((self.path(place["uri"]), place["range"]) for place in places)
        return tuple(Location(path, self.range(path, span)) for path, span in inside if path)

    def locations_or_libraries(self, places: Iterable[Json]) -> tuple[Location, ...]:
        """Also those in a library outside the project, whose paths are absolute."""
        named = ((self.path(place["uri"]) or _library_path(place["uri"]), place["range"]) for place in places)
        return tuple(Location(path, self.range(path, span)) for path, span in named if path)

    def diagnostics(self, path: str, items: Iterable[Json]) -> tuple[Diagnostic, ...]:
        return tuple(sorted(filter(None, (self.diagnostic(path, item) for item in items))))

    def without_bom(self, path: str, items: Sequence[Json]) -> Sequence[Json]:
        """A checker that reads a file from disk counts its byte-order mark in the first line."""
        is_in_first_line = any(item["range"]["start"]["line"] == 0 for item in items)
        if not (is_in_first_line and byte_order_mark(self._snapshot.root / path)):
            return items
        units = 3 if self._encoding == "utf-8" else 1

        def moved(point: Json) -> Json:
            return point if point["line"] else point | {"character": max(0, point["character"] - units)}

        return [
            item | {"range": {end: moved(point) for end, point in item["range"].items()}} for item in items
        ]

    def diagnostic(self, path: str, item: Json) -> Diagnostic | None:
        severity = _SEVERITIES.get(item.get("severity") or 1)
        if severity is None:
            return None
        span = self.range(path, item["range"])
        # Paths in a message would differ between the project and its checkout.
        message, _, rest = item["message"].replace(str(self._snapshot.root), ".").partition("\n\n")
        notes = (line for line in rest.splitlines() if line and not any(n in line for n in self._noise))
        return Diagnostic(
            path=path,
            range=span,
            severity=severity,
            source=self._source,
            code=str(item.get("code") or ""),
            message=" ".join(message.split()),
            line_text=self._mapper(path).line(span.start.line)[:500],
            notes="\n".join(notes)[:MAX_NOTES_CHARACTERS],
            related=self.locations(info["location"] for info in item.get("relatedInformation") or ()),
        )

    def edits(self, workspace_edit: Json) -> dict[str, list[TextEdit]] | None:
        """None for an edit that reaches outside the project, or does more than change text."""
        by_uri = {} if workspace_edit.get("documentChanges") else dict(workspace_edit.get("changes") or {})
        for change in workspace_edit.get("documentChanges") or ():
            # A second edit to one file has its positions in the result of the first.
            if "edits" not in change or change["textDocument"]["uri"] in by_uri:
                return None
            by_uri[change["textDocument"]["uri"]] = change["edits"]
        edits: dict[str, list[TextEdit]] = {}
        for uri, items in by_uri.items():
            if (path := self.path(uri)) is None:
                return None
            edits[path] = [TextEdit(self.range(path, item["range"]), item["newText"]) for item in items]
        return edits

    def _mapper(self, path: str) -> PositionMapper:
        if path not in self._mappers:
            self._mappers[path] = PositionMapper(sendable_text(self._snapshot, path) or "", self._encoding)
        return self._mappers[path]


@lru_cache(maxsize=2**14)  # each report on a large project names thousands
def _path_in(root: Path, uri: str) -> str | None:
    file = Path(to_fs_path(uri) or "")
    return file.relative_to(root).as_posix() if file.is_relative_to(root) else None


def _library_path(uri: str) -> str | None:
    path = Path(to_fs_path(uri) or "").as_posix()
    return path if is_in_a_library(path) else None


def sendable_text(snapshot: Snapshot, path: str) -> str | None:
    try:
        text = snapshot.read(path)
    except ToolError:
        return None
    return None if text is None else well_formed(text)
