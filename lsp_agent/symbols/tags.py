"""One file's definitions and imports, as the queries find them. Places are tree-sitter's nodes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from tree_sitter import Node, Parser, QueryCursor

from lsp_agent.core.text import well_formed
from lsp_agent.symbols.languages import Language, grammar
from lsp_agent.symbols.queries import definitions_query

MAX_PARSED_BYTES = 2**20
CALLABLE_KINDS = frozenset({"function", "method"})
VALUE_KINDS = frozenset({"variable", "constant", "field"})

_CLASS_KINDS = frozenset({"class", "struct", "interface", "trait", "enum", "impl"})
_LONGEST_WRITTEN_LINE = 1000
_LONGEST_SIGNATURE = 160
_DEEPEST_NESTING = 16
_LONE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")
_OWNER_SEPARATOR = re.compile(r"::|[:\\]")
_TYPE_ARGUMENTS = re.compile(r"[<\[].*[>\]]", re.DOTALL)
_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "ambient_declaration", "template_declaration"}
)
_ATTRIBUTES = frozenset({"attribute_item", "decorator"})

_Captures: TypeAlias = dict[str, list[Node]]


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
    source = _LONE_CARRIAGE_RETURN.sub(b"\n", (text if text.isascii() else well_formed(text)).encode())
    if len(source) > MAX_PARSED_BYTES or _is_minified(source):
        return None
    root = Parser(grammar(language)).parse(source).root_node
    named: dict[int, _Captures] = {}
    scopes: list[Node] = []
    imports: list[Node] = []
    matches = QueryCursor(definitions_query(language)).matches(root)
    for _, captures in sorted(matches, key=lambda match: match[0]):
        scopes += captures.get("scope", ())
        imports += captures.get("import", ())
        if "name" in captures and not captures["name"][0].is_missing:
            named.setdefault(captures["name"][0].start_byte, captures)
    definitions = list(_nested(source, [named[start] for start in sorted(named)], scopes))
    return Tags(language, source, root, definitions, sorted(set(imports), key=lambda node: node.start_byte))


def _is_minified(source: bytes) -> bool:
    overlong = sum(length for length in map(len, source.split(b"\n")) if length > _LONGEST_WRITTEN_LINE)
    return overlong > max(0.8 * len(source), 5 * _LONGEST_WRITTEN_LINE)


def _nested(source: bytes, matches: list[_Captures], scopes: list[Node]) -> Iterator[Tag]:
    """The definitions, each named after those around it, without the local variables."""
    coming_scopes = sorted(((node.start_byte, node.end_byte) for node in scopes), reverse=True)
    open_scopes: list[tuple[int, int]] = []
    around: list[Tag] = []
    for captures in matches:
        kind, node = next(
            (key[11:], nodes[0]) for key, nodes in captures.items() if key[:11] == "definition."
        )
        name_node, start = captures["name"][0], node.start_byte
        while coming_scopes and coming_scopes[-1][0] < start:
            open_scopes.append(coming_scopes.pop())
        while open_scopes and open_scopes[-1][1] <= start:
            open_scopes.pop()
        while around and not around[-1].whole.start_byte < start < around[-1].whole.end_byte:
            around.pop()
        parent = around[-1] if around else None
        in_class = bool(parent and parent.kind in _CLASS_KINDS)
        if parent and open_scopes and open_scopes[-1][0] > parent.whole.start_byte:
            in_class = False
        if (open_scopes and kind in VALUE_KINDS and not in_class) or len(around) > _DEEPEST_NESTING:
            continue
        name = " ".join(source[name_node.start_byte : name_node.end_byte].decode().split())
        owners = [parent.qualified_name] if parent else []
        owners += map(_owner_name, captures.get("owner", ()))
        kind = _refined(kind, name, in_class or "owner" in captures)
        whole = _with_wrappers(node)
        tag = Tag(
            name,
            ".".join([*owners, name]),
            kind,
            len(around),
            bool(open_scopes),
            _first_attribute(whole),
            whole,
            name_node,
            max(name_node.start_point.row, _last_header_line(node, kind, captures)),
        )
        if kind not in VALUE_KINDS:
            around.append(tag)
        yield tag


def _owner_name(node: Node) -> str:
    return _OWNER_SEPARATOR.sub(".", _TYPE_ARGUMENTS.sub("", (node.text or b"").decode())).lstrip("*")


def _refined(kind: str, name: str, is_member: bool) -> str:
    if kind == "function" and is_member:
        return "method"
    if kind == "variable":
        return "field" if is_member else "constant" if name.isupper() else kind
    return kind


def _with_wrappers(node: Node) -> Node:
    while (parent := node.parent) and parent.type in _WRAPPERS:
        node = parent
    return node


def _first_attribute(node: Node) -> Node:
    while (before := node.prev_sibling) and before.type in _ATTRIBUTES:
        node = before
    return node


def _last_header_line(node: Node, kind: str, captures: _Captures) -> int:
    if kind in VALUE_KINDS:
        return 0
    body = captures["body"][0] if "body" in captures else node.child_by_field_name("body")
    if not body and node.children[-1].type == "end":  # an empty block of Ruby or Lua
        body = node.children[-1]
    if not body:
        return node.end_point.row if kind in CALLABLE_KINDS else 0
    before = body.prev_sibling
    while before and before.is_extra:
        before = before.prev_sibling
    return before.end_point.row if before else body.start_point.row
