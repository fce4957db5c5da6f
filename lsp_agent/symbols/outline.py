"""The definitions in one file."""

import re
from dataclasses import dataclass

from lsp_agent.core.text import Range
from lsp_agent.symbols.syntax import parse, text_of

_DEFINITION = re.compile(
    r"(function|method|class|interface|struct|enum|trait|constructor|module)(_(definition|declaration|item))?"
)


@dataclass(frozen=True)
class Definition:
    name: str
    range: Range
    name_line: int


def definitions(path: str, text: str) -> list[Definition]:
    """In the order of the file, so an outer one comes before those inside it."""
    syntax = parse(path, text)
    found: list[Definition] = []
    pending = [syntax.root] if syntax else []
    while syntax and pending:
        node = pending.pop()
        pending += reversed(node.named_children)
        name = node.child_by_field_name("name") or node.child_by_field_name("declarator")
        if name and _DEFINITION.fullmatch(node.type):
            found.append(
                Definition(text_of(name).partition("(")[0], syntax.range(node), name.start_point.row)
            )
    return found
