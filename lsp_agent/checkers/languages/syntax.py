"""Which files are code, and what can be checked of any file with no type checker."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

import yaml
from tree_sitter import Node

from lsp_agent.checkers.lsp.convert import sendable_text
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import Position, PositionMapper, Range
from lsp_agent.project.files import loads_jsonc
from lsp_agent.project.model import language_of_name
from lsp_agent.symbols.languages import language_of
from lsp_agent.symbols.syntax import Syntax, parse
from lsp_agent.workspace.snapshot import Snapshot

SYNTAX = "syntax"  # the name that it has among the checkers
_CODE_WITHOUT_A_GRAMMAR = re.compile(
    r"(?i)\.(kts?|scala|groovy|cljs?|swift|mm?|dart|zig|nim|d|exs?|erl|hs|mli?|fs|vb|elm|gleam|res|purs|lisp"
    r"|el|scm|rkt|p[lm]|r|jl|cr|s?v|vhd|sol|cu|s|asm|f|f90|pas|adb|pyx|pxd|pyw|coffee|vim|gd|tcl|mojo|nix"
    r"|inc|inl|[it]pp|tf)$"
)
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_COMPONENTS = (".vue", ".svelte", ".astro")
_SCRIPT_BLOCK = re.compile(
    r"""(?ms)^<script\b((?:"[^"]*"|'[^']*'|[^>"'])*)>(.*?)</script>|\A---\s(.*?)^---"""
)
# These take comments and trailing commas, despite their name.
_LENIENT_JSON = re.compile(
    r"(^|/)(\.\w+/|[tj]sconfig[^/]*$|\.\w+rc"
    r"|(biome|deno|turbo|nx|pyrightconfig|api-extractor|typedoc|tslint|\.?devcontainer|wrangler|rush)\.json)"
)
_TEST_DATA = re.compile(r"(^|/)(_*fixtures_*|testdata)/.*\.(json|toml|ya?ml)$")  # it may be broken on purpose
_TEMPLATE = re.compile(r"(?<!\$)\{[{%]")  # Helm and Jinja, but not GitHub's expressions


def interpreter_of(snapshot: Snapshot, path: str) -> str:
    """The program that the first line of a script with no extension names."""
    if PurePosixPath(path).suffix:
        return ""
    first_line = (snapshot.text(path) or snapshot.without_draft().text(path)).partition("\n")[0]
    if not first_line.startswith("#!"):
        return ""
    words = [word.rpartition("/")[2] for word in first_line[2:].split() if word[0] != "-"]
    name = next((word for word in words if word != "env"), "")
    return "python" if name in ("uv", "pipx") else name


def is_code(snapshot: Snapshot, path: str) -> bool:
    """Whether a file is of a kind that has types to check. Shell scripts are not."""
    if path.endswith((".sh", ".bash")):
        return False
    if language_of_name(path) or language_of(path) or _CODE_WITHOUT_A_GRAMMAR.search(path):
        return True
    return interpreter_of(snapshot, path) not in ("", *_SHELLS)


def has_parser(path: str) -> bool:
    endings = (".json", ".jsonc", ".ipynb", ".toml", ".yaml", ".yml", *_COMPONENTS)
    return (path.endswith(endings) and not _TEST_DATA.search(path)) or language_of(path) is not None


def syntax_errors(snapshot: Snapshot, paths: Iterable[str]) -> tuple[Diagnostic, ...]:
    found: list[Diagnostic] = []
    for path in filter(has_parser, paths):
        if text := sendable_text(snapshot, path):
            lines = PositionMapper(text)
            found += (
                Diagnostic(path, span, "error", SYNTAX, "", message, lines.line(span.start.line)[:500])
                for span, message in _errors(path, text)
            )
    return tuple(found)


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def nodes_at(syntax: Syntax, line: int) -> list[Node]:
    """The nodes that hold the start of a line's code, innermost first. A blank line or a comment has none."""
    text = syntax.mapper.line(line)
    nodes = [*syntax.enclosing(Position(line, len(text) - len(text.lstrip())))] if text.strip() else []
    return [] if any("comment" in node.type for node in nodes) else nodes


def _errors(path: str, text: str) -> Iterator[tuple[Range, str]]:
    if path.endswith(_COMPONENTS):
        for block in _SCRIPT_BLOCK.finditer(text):
            group = 3 if block[3] is not None else 2
            # Blanks in place of all before it keep its lines and columns.
            script = re.sub(r"[^\r\n]", " ", text[: block.start(group)]) + block[group]
            if "json" not in (block[1] or ""):
                yield from _errors("a.tsx" if re.search("[jt]sx", block[1] or "") else "a.ts", script)
    elif syntax := parse(path, text):
        for node in syntax.errors():
            yield syntax.range(node), f"Missing {node.type}" if node.is_missing else "Invalid syntax"
    else:
        yield from _data_errors(path, text)


def _data_errors(path: str, text: str) -> Iterator[tuple[Range, str]]:
    try:
        if path.endswith(".toml"):
            tomllib.loads(text)
        elif path.endswith((".yaml", ".yml")):
            if not _TEMPLATE.search(text):
                list(yaml.compose_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
        elif path.endswith(".jsonc") or _LENIENT_JSON.search(path):
            loads_jsonc(text)
        else:
            json.loads(text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        position = Position(mark.line, mark.column) if mark else Position(0, 0)
        yield Range(position, position), str(error.problem).capitalize()
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        # The parsers put the place in their message, and only there in Python 3.11's TOML parser.
        message = re.split(r": line \d| \(at |\n", str(error))[0]
        place = re.search(r"line (\d+),? column (\d+)", str(error))
        position = Position(int(place[1]) - 1, int(place[2]) - 1) if place else Position(0, 0)
        yield Range(position, position), message
