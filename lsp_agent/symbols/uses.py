"""The names that one file uses, less its local variables."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tree_sitter import Node, QueryCursor

from lsp_agent.symbols.queries import references_query
from lsp_agent.symbols.tags import Tags


def used_names(tags: Tags) -> list[Node]:
    """In the order of the file."""
    captures = defaultdict(list, QueryCursor(references_query(tags.language)).captures(tags.root))
    scopes_of = defaultdict[bytes | None, list[tuple[int, int]]](list)
    for local, scope in _with_scopes(captures["local"], captures["scope"]):
        scopes_of[local.text].append(scope)
    edges = {name: _edges(scopes) for name, scopes in scopes_of.items()}

    def is_local(node: Node) -> bool:
        return bisect_right(edges.get(node.text, []), node.start_byte) % 2 == 1

    used = {node.start_byte: node for node in captures["reference"] if not is_local(node)}
    used |= {node.start_byte: node for node in captures["member"]}
    for node in (
        *captures["label"],
        *captures["local"],
        *(tag.name_node for tag in tags.definitions if tag.kind != "impl"),
    ):
        used.pop(node.start_byte, None)
    return [node for _, node in sorted(used.items()) if not node.is_missing]


def _with_scopes(names: list[Node], scopes: list[Node]) -> Iterator[tuple[Node, tuple[int, int]]]:
    """Each name that is inside a scope, with the innermost one."""
    coming = sorted(((node.start_byte, node.end_byte) for node in scopes), key=lambda s: (-s[0], s[1]))
    around: list[tuple[int, int]] = []
    for name in sorted(names, key=lambda node: node.start_byte):
        while coming and coming[-1][0] <= name.start_byte:
            around.append(coming.pop())
        while around and around[-1][1] <= name.start_byte:
            around.pop()
        if around:
            yield name, around[-1]


def _edges(scopes: Iterable[tuple[int, int]]) -> list[int]:
    """Where the outermost of the scopes start and end, in turn."""
    edges: list[int] = []
    for start, end in sorted(scopes, key=lambda scope: (scope[0], -scope[1])):
        if not edges or start >= edges[-1]:
            edges += start, end
    return edges
