"""Where a definition starts, where its header ends and what it is called: what a query cannot say."""

from typing import TypeAlias

from tree_sitter import Node

Captures: TypeAlias = dict[str, list[Node]]

_WRAPPERS = frozenset(
    {"decorated_definition", "export_statement", "ambient_declaration", "template_declaration"}
)
# These hold a list of definitions, and belong to one that is alone in it.
_LISTS = frozenset(
    {
        "lexical_declaration",
        "variable_declaration",
        "type_declaration",
        "const_declaration",
        "var_declaration",
    }
)
_ATTRIBUTES = frozenset({"attribute_item", "decorator"})
_C_NAMES = frozenset(
    {"identifier", "field_identifier", "type_identifier", "operator_name", "destructor_name"}
)


def with_wrappers(node: Node) -> Node:
    while (parent := node.parent) and (
        parent.type in _WRAPPERS or (parent.type in _LISTS and parent.named_child_count == 1)
    ):
        node = parent
    return node


def first_attribute(node: Node) -> Node:
    """Or the node itself, if none stands before it."""
    while (before := node.prev_sibling) and before.type in _ATTRIBUTES:
        node = before
    return node


def header_end(node: Node, captures: Captures) -> int | None:
    """The last line before the body, if there is one."""
    node = captures.get("value", [node])[0]
    body = node.child_by_field_name("body")
    if not body and node.child_count and node.children[-1].type == "end":  # an empty block of Ruby or Lua
        body = node.children[-1]
    if not body:
        return None
    before = body.prev_sibling
    while before and before.is_extra:
        before = before.prev_sibling
    return before.end_point.row if before else body.start_point.row


def declared(captures: Captures) -> Captures:
    """For C and C++: the captures with the name and owners in the declarator. A prototype is a function."""
    node: Node | None = captures["declarator"][0]
    owners: list[Node] = []
    is_function = False
    while node and node.type not in _C_NAMES:
        if node.type in ("function_declarator", "parenthesized_declarator"):
            is_function = node.type == "function_declarator"  # `(*name)()` is a pointer
        owners += node.children_by_field_name("scope")
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or next(iter(node.named_children), None)
    if not node:
        return {}
    found = {**captures, "name": [node], "owner": owners}
    declaration = captures.get("definition.variable") or captures.get("definition.field")
    return (
        {"definition.function": declaration, "prototype": declaration, **found}
        if is_function and declaration
        else found
    )
