"""The lines that rest on an import which does not resolve. To a checker, all that comes from one is right."""

import re
from collections.abc import Iterator, Mapping

from lsp_agent.checkers.languages.language import BlindSpot, Source
from lsp_agent.checkers.languages.syntax import descendants, nodes_at
from lsp_agent.symbols.syntax import parse, text_of

# The kinds of node that give a name a value or a type, with the fields that hold the name and the rest.
_BINDINGS = {
    "assignment": ("left", ("right", "type")),
    "typed_default_parameter": ("name", ("type",)),
    "class_definition": ("name", ("superclasses",)),
    "variable_declarator": ("name", ("value", "type")),
    "required_parameter": ("pattern", ("type",)),
}
_FIRST_NAME = re.compile(r"(?<![\w$.])[A-Za-z_$][\w$]*")


def unresolved_uses(source: Source, modules: Mapping[str, str]) -> Iterator[BlindSpot]:
    """`modules` gives, for each name that such an import binds, its module."""
    syntax = parse(source.path, source.text)
    if not (modules and syntax):
        return
    tainted = dict(modules)
    for node in descendants(syntax.root):
        if node.type == "typed_parameter":
            target = node.named_children[0]
            origins = [node.child_by_field_name("type")]
        elif node.type == "as_pattern":  # `with open() as file`
            target, origins = node.named_children[-1], [node.named_children[0]]
        elif node.type in _BINDINGS:
            name_field, origin_fields = _BINDINGS[node.type]
            target = node.child_by_field_name(name_field) or node
            origins = [node.child_by_field_name(name) for name in origin_fields]
        else:
            continue
        # Only what the name itself makes: `len(client.rows)` has a type of its own.
        starts = (re.match(r"\(?(?:await |new |: *)?([\w$]+)", text_of(origin)) for origin in origins)
        module = next((tainted[start[1]] for start in starts if start and start[1] in tainted), None)
        if module and text_of(target).isidentifier():
            tainted[text_of(target)] = module
    for line in source.lines:
        nodes = nodes_at(syntax, line)
        if nodes and not any(node.type.startswith(("import", "string")) for node in nodes):
            code = re.sub(r"""(["']).*?\1|(#|//).*""", "", syntax.mapper.line(line))
            if name := next((name for name in _FIRST_NAME.findall(code) if name in tainted), None):
                yield BlindSpot(
                    source.path, line, f"it depends on {tainted[name]}, whose import does not resolve"
                )
