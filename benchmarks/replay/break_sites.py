"""Finds the places in a source file where each kind of break can go."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

import tree_sitter_go
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor


@dataclass(frozen=True)
class Pattern:
    query: str  # captures @site, and for an export its @name
    replacement: str  # {} stands for the text of the site


@dataclass(frozen=True)
class Site:
    line: int
    start: int  # in bytes
    end: int
    replacement: str
    export: str  # the name that other files lose, if any


_PYTHON_EXPORT = """(module [
    (function_definition name: (identifier) @name {0})
    (class_definition name: (identifier) @name {0})] {1})"""
_PYTHON = {
    "wrong argument": Pattern(
        "(call function: (_) arguments: (argument_list . [(identifier) (string) (integer)] @site))", "1j"
    ),
    "wrong return type": Pattern(
        "(function_definition return_type: (_) body: (block (return_statement (_) @site)))", "1j"
    ),
    "undefined name": Pattern("(argument_list (identifier) @site)", "{}_undefined"),
    "renamed export": Pattern(_PYTHON_EXPORT.format("@site", ""), "{}_renamed"),
    "removed export": Pattern(_PYTHON_EXPORT.format("", "@site"), ""),
    "broken import": Pattern(
        "(import_from_statement module_name: [(dotted_name) @site (relative_import (dotted_name) @site)])",
        "{}_missing",
    ),
    "lint only": Pattern(
        "(module [(import_statement) (import_from_statement)] @site)", "{}\nimport colorsys"
    ),
}
_TYPESCRIPT_EXPORT = """(export_statement "export" {1} declaration: [
    (function_declaration name: (_) @name {0})
    (class_declaration name: (_) @name {0})
    (interface_declaration name: (_) @name {0})
    (type_alias_declaration name: (_) @name {0})
    (lexical_declaration (variable_declarator name: (identifier) @name {0}))])"""
_TYPESCRIPT = {
    "wrong argument": Pattern(
        "(call_expression arguments: (arguments . [(identifier) (string) (number)] @site))", "Symbol()"
    ),
    "wrong return type": Pattern(
        "(_ return_type: (_) body: (statement_block (return_statement (_) @site)))", "Symbol()"
    ),
    "undefined name": Pattern("(arguments (identifier) @site)", "{}Undefined"),
    "renamed export": Pattern(_TYPESCRIPT_EXPORT.format("@site", ""), "{}Renamed"),
    "removed export": Pattern(_TYPESCRIPT_EXPORT.format("", "@site"), ""),
    "broken import": Pattern(
        "(import_statement (import_clause) source: (string (string_fragment) @site))", "{}-missing"
    ),
    "lint only": Pattern("(statement_block (lexical_declaration) @site)", "debugger; {}"),
}
_GO_EXPORT = """(source_file [
    (function_declaration name: (_) @name {0})
    (type_declaration (type_spec name: (_) @name {0}))] {1})"""
_GO = {
    "wrong argument": Pattern("(argument_list . [(identifier) (interpreted_string_literal)] @site)", "1i"),
    "wrong return type": Pattern("(return_statement (expression_list . (_) @site))", "1i"),
    "undefined name": Pattern("(argument_list (identifier) @site)", "{}Undefined"),
    "renamed export": Pattern(_GO_EXPORT.format("@site", ""), "{}Renamed"),
    "removed export": Pattern(_GO_EXPORT.format("", "@site"), ""),
    "broken import": Pattern(
        "(import_spec path: (_ (interpreted_string_literal_content) @site))", "{}/missing"
    ),
    "lint only": Pattern(
        "(function_declaration) @site", "{}\n\nfunc IsBoth(n int) bool { return n == 1 && n == 2 }"
    ),
}
KINDS = tuple(_PYTHON)


def sites(path: str, text: str, kind: str) -> Iterator[Site]:
    suffix = PurePosixPath(path).suffix
    language, patterns = _language(suffix)
    source = text.encode("utf-8", "surrogateescape")
    tree = Parser(language).parse(_scripts_only(source) if suffix in (".vue", ".svelte") else source)
    pattern = patterns[kind]
    for _, captures in QueryCursor(Query(language, pattern.query)).matches(tree.root_node):
        node = captures["site"][0]
        replacement = pattern.replacement.replace("{}", _text(node))
        export = _text(captures["name"][0]) if "name" in captures else ""
        line = source.count(b"\n", 0, node.start_byte) + 1
        yield Site(line, node.start_byte, node.end_byte, replacement, export)


def _language(suffix: str) -> tuple[Language, Mapping[str, Pattern]]:
    if suffix in (".py", ".pyi"):
        return Language(tree_sitter_python.language()), _PYTHON
    if suffix == ".go":
        return Language(tree_sitter_go.language()), _GO
    if suffix in (".tsx", ".jsx"):
        return Language(tree_sitter_typescript.language_tsx()), _TYPESCRIPT
    return Language(tree_sitter_typescript.language_typescript()), _TYPESCRIPT


def _scripts_only(source: bytes) -> bytes:
    """Blanks a component's markup, and keeps each script at its offset."""
    kept = bytearray(re.sub(rb"[^\n]", b" ", source))
    for script in re.finditer(rb"""<script(?:"[^"]*"|[^>"])*>(.*?)</script>""", source, re.DOTALL):
        kept[script.start(1) : script.end(1)] = script[1]
    return bytes(kept)


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "surrogateescape")
