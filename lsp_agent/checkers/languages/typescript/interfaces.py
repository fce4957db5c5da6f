"""Whether a change to a TypeScript file is invisible from other files."""

import re
from collections.abc import Iterator

from lsp_agent.core.draft import Change
from lsp_agent.symbols.syntax import Syntax, parse

_FUNCTIONS = (
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function_declaration", "generator_function"),
)
_TELLING_COMMENT = re.compile(rb"^///|@(internal|ts-|jsx)")


def keeps_interface(change: Change) -> bool:
    """It is, if only comments and the bodies of functions that declare their result differ."""
    if not (change.path.endswith((".ts", ".tsx", ".mts", ".cts")) and change.base and change.text):
        return False
    before = parse(change.path, change.base)
    after = parse(change.path, change.text)
    if not (before and after) or before.root.has_error or after.root.has_error:
        return False
    return [*_outside(before)] == [*_outside(after)]


def _outside(syntax: Syntax) -> Iterator[object]:
    """The tree as others can see it, flattened."""
    pending = [syntax.root]
    while pending:
        node = pending.pop()
        if node.type == "comment" and not _TELLING_COMMENT.search(node.text or b""):
            continue
        is_sealed = node.type in _FUNCTIONS and node.child_by_field_name("return_type")
        body = node.child_by_field_name("body") if is_sealed else None
        yield node.type if node.children else node.text
        pending += (child for child in reversed(node.children) if child != body)
