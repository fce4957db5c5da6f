"""A file's syntax tree, addressed in our positions."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tree_sitter import Node, Parser

from lsp_agent.core.text import Position, PositionMapper, Range, well_formed
from lsp_agent.symbols.languages import Language, grammar, language_of


class Syntax:
    def __init__(self, language: Language, text: str) -> None:
        self.language = language
        self.mapper = PositionMapper(well_formed(text), "utf-8")
        self.root = root_node(language, self.mapper.text.encode())

    def range(self, node: Node) -> Range:
        return Range(self.mapper.from_units(*node.start_point), self.mapper.from_units(*node.end_point))

    def enclosing(self, position: Position) -> Iterator[Node]:
        """The nodes that hold the character there, innermost first."""
        column = self.mapper.to_units(position)
        node = self.root.descendant_for_point_range((position.line, column), (position.line, column + 1))
        while node:
            yield node
            node = node.parent

    def errors(self) -> Iterator[Node]:
        pending = [self.root]
        while pending:
            node = pending.pop()
            if node.is_error or node.is_missing:
                yield node
            elif node.has_error:
                pending += reversed(node.children)


@lru_cache(maxsize=4)  # a file's outline and its syntax are mostly wanted together
def root_node(language: Language, source: bytes) -> Node:
    return Parser(grammar(language)).parse(source).root_node


@lru_cache(maxsize=32)
def parse(path: str, text: str) -> Syntax | None:
    language = language_of(path)
    return Syntax(language, text) if language else None


def spans_any(node: Node, rows: Sequence[int]) -> bool:
    """`rows` are in order, and count from 0."""
    index = bisect_left(rows, node.start_point.row)
    return index < len(rows) and rows[index] <= node.end_point.row


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""
