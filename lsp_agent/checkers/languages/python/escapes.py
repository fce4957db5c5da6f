"""Ways to quieten a Python checker that show only in the code's structure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from tree_sitter import Node

from lsp_agent.core.draft import Change
from lsp_agent.symbols.syntax import parse, text_of

_ANY = re.compile(r"\b[aA]ny\b")
_NEVER_TRUE = re.compile(r"(False|0|None|not True)( and .*)?|.* and False")
_LEAVES = re.compile(r"(return|raise|continue|break|assert (False|0))\b|sys\.exit\(")


@dataclass(frozen=True)
class _Slot:
    """A result, a parameter or a variable."""

    name: str
    type: str  # nothing if it has none
    line: int = field(compare=False)
    is_variable: bool
    value: str  # of a variable

    @property
    def key(self) -> tuple[str, bool]:
        """A variable that takes a parameter's place is another slot."""
        return self.name, self.is_variable


@lru_cache(maxsize=256)  # most files of a large draft are as they were at the last check
def python_escapes(change: Change, *, had_findings: bool) -> tuple[tuple[str, str], ...]:
    return tuple(_escapes(change, had_findings=had_findings))


def _escapes(change: Change, *, had_findings: bool) -> Iterator[tuple[str, str]]:
    if not (change.base and change.text and change.path.endswith((".py", ".pyi"))):
        return
    before = [*_nodes(change.path, change.base, change.text)]
    after = [*_nodes(change.path, change.text, change.base)]
    old, new = ([slot for scope, node in side for slot in _slots(scope, node)] for side in (before, after))
    precise = {s.name for s in old if s.type} - {s.name for s in old if _ANY.search(s.type)}
    typed = {slot.key for slot in old if slot.type and slot.name in precise}
    lost = typed - {slot.key for slot in new if slot.type} if had_findings else set()
    for slot in new:
        if slot.name in precise and _ANY.search(slot.type):
            yield f"{change.path}:{slot.line + 1}", "an escape to Any was added"
        elif slot.key in lost and slot not in old:
            lost.remove(slot.key)
            yield f"{change.path}:{slot.line + 1}", f"the type of {slot.name} was removed"
    dead_before, dead = ([node for _, node in side if _cuts_off_code(node)] for side in (before, after))
    if had_findings and len(dead) > len(dead_before):
        yield f"{change.path}:{dead[0].start_point.row + 1}", "code was made unreachable"


def _nodes(path: str, text: str, other: str) -> Iterator[tuple[str, Node]]:
    """Each with its scope. Top-level definitions that the other text has too are passed over."""
    syntax = parse(path, text)
    others = parse(path, other)
    assert syntax and others
    same = {node.text for node in others.root.named_children if node.type.endswith("_definition")}
    pending = [("", node) for node in reversed(syntax.root.named_children) if node.text not in same]
    while pending:
        scope, node = pending.pop()
        if node.type in ("class_definition", "function_definition"):
            scope = f"{scope}.{text_of(node.child_by_field_name('name'))}".lstrip(".")
        yield scope, node
        pending += ((scope, child) for child in reversed(node.named_children))


def _slots(scope: str, node: Node) -> Iterator[_Slot]:
    def slot(name: str, holder: Node, part: str = "type") -> _Slot:
        owned = f"{scope}'s {name}" if scope else name
        annotation, value = (text_of(holder.child_by_field_name(each)) for each in (part, "right"))
        return _Slot(owned, annotation, holder.start_point.row, holder.type == "assignment", value)

    if node.type == "function_definition":
        yield slot("result", node, "return_type")
    elif node.type == "parameters":
        yield from (slot(re.split("[:=]", text_of(child))[0].strip(), child) for child in node.named_children)
    elif node.type == "assignment":
        yield slot(text_of(node.child_by_field_name("left")), node)


def _cuts_off_code(node: Node) -> bool:
    """Checkers say nothing about code that cannot run."""
    if node.type in ("if_statement", "while_statement"):
        condition = text_of(node.child_by_field_name("condition"))
        leaves = condition.endswith("TYPE_CHECKING") and "return" in text_of(node).split()
        return leaves or bool(_NEVER_TRUE.fullmatch(condition))
    if not (node.type.endswith("_statement") and _LEAVES.match(text_of(node))):
        return False
    following = node.next_named_sibling
    while following and following.type == "comment":
        following = following.next_named_sibling
    return following is not None
