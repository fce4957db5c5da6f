"""Lists the names that other programs and later versions rely on. None of them names a Python class."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

from lsp_agent.core.errors import ToolError
from lsp_agent.core.json_names import ENTRY_KINDS, KEYS, MESSAGE_KINDS
from lsp_agent.core.messages import Request
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.lsp import commands
from lsp_agent.lsp.plugin.codec import camel_case
from lsp_agent.lsp.plugin.protocol import METHODS


def public_names() -> list[str]:
    """Give the path of each JSON key, and each value that a key can have if there are only a few."""
    tops: dict[str, Any] = {f"log {name}": kind for name, kind in ENTRY_KINDS.items()}
    tops |= {
        "approval": PermissionRequest,
        "request": Request,
        "tool error": ToolError,
        "lspAgent.*": commands.Argument,
    }
    for method in METHODS:
        tops |= {f"{method.name} params": method.params, f"{method.name} result": method.result}
    names = {name for top, kind in tops.items() if kind for name in (top, *_names_below(top, kind, ()))}
    return sorted(names | {f"request.messages.kind={kind}" for kind in MESSAGE_KINDS.values()})


def _names_below(path: str, kind: Any, outer: tuple[type, ...]) -> Iterator[str]:
    if get_origin(kind) is Literal:
        yield from (f"{path}={value}" for value in get_args(kind))
    elif not is_dataclass(kind):
        for argument in get_args(kind):
            yield from _names_below(path, argument, outer)
    elif kind not in outer:
        hints = get_type_hints(kind)
        # The editor protocol derives its keys from the fields.
        keys = KEYS.get(kind) or {camel_case(field.name): field.name for field in fields(kind)}
        for key, attribute in keys.items():
            yield f"{path}.{key}"
            yield from _names_below(f"{path}.{key}", hints[attribute], (*outer, kind))
