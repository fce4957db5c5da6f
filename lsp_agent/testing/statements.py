"""The statements that a draft changes outside the tests. These calls read files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from lsp_agent.core.text import Position, split_lines
from lsp_agent.project.model import language_of_name
from lsp_agent.symbols.paths import is_test
from lsp_agent.symbols.syntax import Syntax, parse, spans_any
from lsp_agent.workspace.diff import line_hunks
from lsp_agent.workspace.snapshot import Snapshot

MEASURABLE = (".py", ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".go")
_DECLARATIONS = (".pyi", ".d.ts", ".d.mts", ".d.cts")
_SETTINGS = re.compile(r"(^|/)([^/]*\.config\.\w+|\.\w+rc\.\w+|setup\.py|noxfile\.py)$")
_STATEMENTS = {
    "python": re.compile(r"\w+_statement|\w+_definition|(elif|except|case)_clause|decorator"),
    "typescript": re.compile(r"(?!import|export|empty)\w+_statement|(lexical|variable)_declaration"),
    "go": re.compile(r"(?!empty|labeled)\w+_statement|(short_)?var_declaration"),
}
_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration", "func_literal")
# A line inside one of these does not continue the statement around it.
_BOUNDARIES = re.compile(
    r"(statement_)?block|class_body|switch_body|\w+_case|comment|else_clause|finally_clause|catch_clause"
    r"|(interface|type_alias|ambient)_declaration"
)


@dataclass(frozen=True)
class Statement:
    line: int  # where it starts, from 1
    column: int  # in UTF-16 units
    changed_line: int  # the first of its lines that the draft changes
    is_in_a_function: bool


def is_source(path: str) -> bool:
    """Code that is neither a test nor a tool's settings."""
    return bool(language_of_name(path)) and not (is_test(path) or _SETTINGS.search(path))


def changed_sources(snapshot: Snapshot) -> dict[str, list[int]]:
    """Each changed source file outside the tests, with its new and changed lines, from 1."""
    sources = {}
    for path in snapshot.draft.paths:
        text = snapshot.text(path)
        if is_source(path) and not path.endswith(_DECLARATIONS):
            earlier = snapshot.without_draft().text(snapshot.originals.get(path, path))
            # Taken backwards, a hunk's old lines are the draft's.
            hunks = line_hunks(split_lines(text), split_lines(earlier))
            if lines := [line + 1 for hunk in hunks for line in range(hunk.start, hunk.end)]:
                sources[path] = lines
    return sources


def changed_statements(snapshot: Snapshot) -> dict[str, list[Statement]]:
    """For the files whose coverage can be measured. The measurement says which of them are executable."""
    found = {}
    for path, lines in changed_sources(snapshot).items():
        if path.endswith(MEASURABLE) and (syntax := parse(path, snapshot.text(path))):
            found[path] = _statements(syntax, language_of_name(path) or "", lines)
    return {path: statements for path, statements in found.items() if statements}


def _statements(syntax: Syntax, language: str, changed: list[int]) -> list[Statement]:
    starting: dict[int, list[Node]] = {}
    for node in _nodes(syntax.root, sorted(line - 1 for line in changed)):
        if _is_statement(node, language):
            starting.setdefault(node.start_point.row + 1, []).append(node)
    statements: dict[Node, Statement] = {}
    for line in changed:
        for node in starting.get(line) or _continued(syntax, language, line):
            start = syntax.range(node).start
            column = len(syntax.mapper.line(start.line)[: start.column].encode("utf-16-le")) // 2
            is_inside = any(parent.type in _FUNCTIONS for parent in _ancestors(node))
            if is_inside or language != "go":  # Go counts only what is in a function
                statements.setdefault(node, Statement(start.line + 1, column, line, is_inside))
    return list(statements.values())


def _is_statement(node: Node, language: str) -> bool:
    parent = node.parent
    if parent is None or parent.type == "ambient_declaration":
        return False
    if parent.type == "arrow_function" and node.type != "statement_block":
        return node == parent.child_by_field_name("body")
    if node.type == "export_statement":
        return node.child_by_field_name("value") is not None
    return bool(_STATEMENTS[language].fullmatch(node.type))


def _continued(syntax: Syntax, language: str, line: int) -> list[Node]:
    """The statement that a line goes on with, unless it holds only a comment or brackets."""
    word = re.search(r"\w", syntax.mapper.line(line - 1))
    for node in syntax.enclosing(Position(line - 1, word.start())) if word else ():
        if _BOUNDARIES.fullmatch(node.type):
            break
        if _is_statement(node, language):
            return [node]
    return []


def _nodes(root: Node, rows: list[int]) -> Iterator[Node]:
    """Those that span one of these rows."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += (child for child in reversed(node.named_children) if spans_any(child, rows))


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node
