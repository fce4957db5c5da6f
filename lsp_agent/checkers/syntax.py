"""What can be checked with no type checker, and which files need none."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from lsp_agent.checkers.wire import sendable_text
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import Position, PositionMapper, Range
from lsp_agent.symbols.languages import language_of
from lsp_agent.symbols.syntax import parse
from lsp_agent.workspace.snapshot import Snapshot

# Any other file may be code, in a language that we do not know.
_PROSE_AND_DATA = {
    *(".adoc", ".md", ".mdx", ".rst", ".txt", ".svg", ".po", ".lock", ".typed"),
    *(".cfg", ".csv", ".ini", ".json", ".jsonc", ".jsonl", ".toml", ".tsv", ".xml", ".yaml", ".yml"),
    *(".editorconfig", ".gitattributes", ".gitignore", ".ignore", ".gitkeep"),
    *("authors", "changelog", "copying", "license", "notice", "readme"),
}
# These take comments and trailing commas, despite their name.
_LENIENT_JSON = re.compile(r"(^|/)(\.vscode/|\.devcontainer/|[tj]sconfig[^/]*$|\.eslintrc)")


def is_source(path: str) -> bool:
    file = PurePosixPath(path.lower())
    return (file.suffix or file.name) not in _PROSE_AND_DATA


def has_parser(path: str) -> bool:
    is_json = path.endswith(".json") and not _LENIENT_JSON.search(path)
    return is_json or path.endswith(".toml") or language_of(path) is not None


def syntax_errors(snapshot: Snapshot, paths: Iterable[str]) -> tuple[Diagnostic, ...]:
    found: list[Diagnostic] = []
    for path in filter(has_parser, paths):
        if text := sendable_text(snapshot, path):
            lines = PositionMapper(text)
            found += (
                Diagnostic(path, span, "error", "syntax", "", message, lines.line(span.start.line)[:500])
                for span, message in _errors(path, text)
            )
    return tuple(found)


def _errors(path: str, text: str) -> Iterator[tuple[Range, str]]:
    if syntax := parse(path, text):
        for node in syntax.errors():
            yield syntax.range(node), f"Missing {node.type}" if node.is_missing else "Invalid syntax"
        return
    try:
        json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # Both parsers put the place in their message, and only there in Python 3.11's TOML parser.
        message = re.split(r": line \d| \(at ", str(error))[0]
        place = re.search(r"line (\d+),? column (\d+)", str(error))
        position = Position(int(place[1]) - 1, int(place[2]) - 1) if place else Position(0, 0)
        yield Range(position, position), message
