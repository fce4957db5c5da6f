"""What one file defines, uses and imports. A huge or minified file has nothing."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from lsp_agent.core.text import Position, Range
from lsp_agent.symbols.languages import language_of
from lsp_agent.symbols.syntax import text_of
from lsp_agent.symbols.tags import Tags, read_tags
from lsp_agent.symbols.uses import used_names


@dataclass(frozen=True)
class Definition:
    name: str
    qualified_name: str
    kind: str
    range: Range  # with decorators, attributes and `export`
    name_position: Position
    header: builtins.range  # the lines from its start to the end of its signature
    depth: int

    @property
    def name_line(self) -> int:
        return self.name_position.line


@dataclass(frozen=True)
class Reference:
    name: str
    position: Position


@lru_cache(maxsize=128)
def definitions(path: str, text: str) -> Sequence[Definition]:
    """In the order of the file, so an outer one comes before those inside it."""
    if not (tags := _tags(path, text)):
        return ()
    return tuple(
        Definition(
            tag.name,
            tag.qualified_name,
            tag.kind,
            Range(_start(tags, tag.first), _end(tags, tag.whole)),
            _start(tags, tag.name_node),
            range(tag.first.start_point.row, tag.last_header_line + 1),
            tag.depth,
        )
        for tag in tags.definitions
    )


@lru_cache(maxsize=32)
def references(path: str, text: str) -> Sequence[Reference]:
    """Each use of a name that is not a local variable, in the order of the file."""
    if not (tags := _tags(path, text)):
        return ()
    return tuple(Reference(text_of(node), _start(tags, node)) for node in used_names(tags))


def imports(path: str, text: str) -> Sequence[Range]:
    if not (tags := _tags(path, text)):
        return ()
    return tuple(Range(_start(tags, node), _end(tags, node)) for node in tags.imports)


def outline_text(path: str, text: str) -> str:
    """The signatures as `12|text` lines, indented by how deep they are nested."""
    if not (tags := _tags(path, text)):
        return ""
    lines: dict[int, str] = {}
    for tag in tags.definitions:
        lines.setdefault(tag.name_node.start_point.row + 1, "  " * tag.depth + tags.signature(tag))
    return "\n".join(f"{number}|{line}" for number, line in lines.items())


@lru_cache(maxsize=16)
def _tags(path: str, text: str) -> Tags | None:
    language = language_of(path)
    return read_tags(language, text) if language else None


def _start(tags: Tags, node: Node) -> Position:
    return _position(tags.source, node.start_byte, *node.start_point)


def _end(tags: Tags, node: Node) -> Position:
    return _position(tags.source, node.end_byte, *node.end_point)


def _position(source: bytes, offset: int, line: int, byte_column: int) -> Position:
    return Position(line, len(source[offset - byte_column : offset].decode(errors="ignore").rstrip("\r")))
