"""One file's definitions and imports, as the queries find them. Places are tree-sitter's nodes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import methodcaller
from typing import NamedTuple, TypeAlias

from tree_sitter import Node, QueryCursor

from lsp_agent.core.text import well_formed
from lsp_agent.symbols.languages import Language
from lsp_agent.symbols.queries import definitions_query
from lsp_agent.symbols.shapes import Captures, declared, first_attribute, header_end, with_wrappers
from lsp_agent.symbols.syntax import root_node, text_of

MAX_PARSED_BYTES = 2**20
MAX_DEFINITIONS = 5000
CALLABLE_KINDS = frozenset({"function", "method"})
VALUE_KINDS = frozenset({"variable", "constant", "field"})

_CLASS_KINDS = frozenset({"class", "struct", "interface", "trait", "enum", "impl"})
_LONGEST_WRITTEN_LINE = 1000
_LONGEST_SIGNATURE = 160
_DEEPEST_NESTING = 16
_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")
_OWNER_SEPARATOR = re.compile(r"::|[:\\]")
_TYPE_ARGUMENTS = re.compile(r"[<\[].*[>\]]", re.DOTALL)
_is_definition = methodcaller("startswith", "definition.")

_Match: TypeAlias = tuple[str, Node, Captures]  # the kind, the definition, and all that was captured with it


class Tag(NamedTuple):
    name: str
    qualified_name: str
    kind: str
    depth: int
    is_local: bool  # a function or class inside a function
    first: Node  # the first attribute, or `whole`
    whole: Node
    name_node: Node
    last_header_line: int


@dataclass(frozen=True)
class Tags:
    language: Language
    source: bytes
    root: Node
    definitions: list[Tag]
    imports: list[Node]

    def signature(self, tag: Tag) -> str:
        """From the line of the name to the end of the header, as one line."""
        column = tag.name_node.start_point.column
        start = tag.name_node.start_byte - (column if column < _LONGEST_SIGNATURE else 0)
        lines = self.source[start : start + 4 * _LONGEST_SIGNATURE].decode(errors="ignore").split("\n")
        count = tag.last_header_line - tag.name_node.start_point.row + 1
        text = " ".join(" ".join(lines[:count]).split())
        if count > 1:
            text = text.replace("( ", "(").replace(", )", ")").replace(" )", ")")
        is_cut = len(text) > _LONGEST_SIGNATURE or len(lines) < count
        return f"{text[: _LONGEST_SIGNATURE - 1]}…" if is_cut else text


def read_tags(language: Language, text: str) -> Tags | None:
    """None for a file that is huge or minified."""
    # tree-sitter breaks lines at "\n" only, and editors at "\r" too.
    source = _LONE_CARRIAGE_RETURN.sub(b"\n", well_formed(text).encode())
    if len(source) > MAX_PARSED_BYTES or _is_minified(source):
        return None
    root = root_node(language, source)
    named: dict[int, Captures] = {}
    scopes: list[Node] = []
    imports: list[Node] = []
    matches = QueryCursor(definitions_query(language)).matches(root)
    for _, captures in sorted(matches, key=lambda match: match[0]):
        scopes += captures.get("scope", ())
        imports += captures.get("import", ())
        if "declarator" in captures:
            captures = declared(captures)
        if "name" in captures and captures["name"][0].text:
            named.setdefault(captures["name"][0].start_byte, captures)
    in_order = sorted(map(_match, named.values()), key=_place)
    definitions = list(islice(_nested(source, in_order, scopes), MAX_DEFINITIONS))
    return Tags(language, source, root, definitions, sorted(set(imports), key=lambda node: node.start_byte))


def _match(captures: Captures) -> _Match:
    key = next(filter(_is_definition, captures))
    return key.removeprefix("definition."), captures[key][0], captures


def _place(match: _Match) -> tuple[int, int]:
    _, node, captures = match
    return node.start_byte, captures["name"][0].start_byte


def _is_minified(source: bytes) -> bool:
    overlong = sum(length for length in map(len, source.split(b"\n")) if length > _LONGEST_WRITTEN_LINE)
    return overlong > max(0.8 * len(source), 5 * _LONGEST_WRITTEN_LINE)


def _nested(source: bytes, matches: list[_Match], scopes: list[Node]) -> Iterator[Tag]:
    """The definitions, each named after those around it, without the local variables."""
    coming_scopes = sorted(((node.start_byte, node.end_byte) for node in scopes), reverse=True)
    open_scopes: list[tuple[int, int]] = []
    around: list[Tag] = []
    for kind, node, captures in matches:
        name_node, start = captures["name"][0], node.start_byte
        while coming_scopes and coming_scopes[-1][0] < start:
            open_scopes.append(coming_scopes.pop())
        while open_scopes and open_scopes[-1][1] <= start:
            open_scopes.pop()
        while around and not _is_inside(node, around[-1].whole):
            around.pop()
        parent = around[-1] if around else None
        in_class = bool(parent and parent.kind in _CLASS_KINDS)
        if parent and open_scopes and open_scopes[-1][0] > parent.whole.start_byte:
            in_class = False
        is_value = kind in VALUE_KINDS or "prototype" in captures  # in a function, `Cart cart(items);` is one
        if (open_scopes and is_value and not in_class) or len(around) > _DEEPEST_NESTING:
            continue
        name = (
            " ".join(source[name_node.start_byte : name_node.end_byte].decode().split()).removeprefix(":")
            or ":"
        )
        owners = [parent.qualified_name] if parent else []
        owners += map(_owner_name, captures.get("owner", ()))
        kind = _refined(kind, name, in_class or bool(captures.get("owner")))
        whole = with_wrappers(node)
        tag = Tag(
            name,
            ".".join([*owners, name]),
            kind,
            len(around),
            bool(open_scopes),
            first_attribute(whole),
            whole,
            name_node,
            _last_header_line(node, kind, captures),
        )
        if kind not in VALUE_KINDS:
            around.append(tag)
        yield tag


def _is_inside(node: Node, outer: Node) -> bool:
    """The names of one declaration, `int f(), g();`, share a node and are not inside each other."""
    return outer.start_byte < node.start_byte < outer.end_byte


def _owner_name(node: Node) -> str:
    return _OWNER_SEPARATOR.sub(".", _TYPE_ARGUMENTS.sub("", text_of(node))).lstrip("*")


def _refined(kind: str, name: str, is_member: bool) -> str:
    if kind == "function" and is_member:
        return "method"
    if kind == "variable":
        return "field" if is_member else "constant" if name.isupper() else kind
    return kind


def _last_header_line(node: Node, kind: str, captures: Captures) -> int:
    name_line = captures["name"][0].start_point.row
    if kind in VALUE_KINDS:
        return name_line
    end = header_end(node, captures)
    return max(name_line, node.end_point.row if end is None and kind in CALLABLE_KINDS else end or 0)
