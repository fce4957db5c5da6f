"""All the tools, and the way from a call to its tool. A new tool is a module and a name in one list here."""

import asyncio
import json
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import Json, ToolCall, ToolSpec
from lsp_agent.core.text import well_formed
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.tools import remote
from lsp_agent.tools.apply_patch import APPLY_PATCH
from lsp_agent.tools.arguments import Arguments, decoded, parse
from lsp_agent.tools.ask import ASK
from lsp_agent.tools.context import Context, ToolDependencies
from lsp_agent.tools.delegate import DELEGATE
from lsp_agent.tools.edit import EDIT
from lsp_agent.tools.read import READ
from lsp_agent.tools.remember import REMEMBER
from lsp_agent.tools.revert import REVERT
from lsp_agent.tools.search import SEARCH
from lsp_agent.tools.semantic import DEFINITION, HOVER, REFERENCES, RENAME
from lsp_agent.tools.shell import SHELL
from lsp_agent.tools.skills import SKILL, TOOL_SEARCH
from lsp_agent.tools.todo import TODO
from lsp_agent.tools.tool import Tool
from lsp_agent.tools.web import WEB_FETCH, WEB_SEARCH
from lsp_agent.workspace.snapshot import Snapshot

# In the order in which they are offered. A change costs each new session its share of the prompt cache.
_LISTED = (READ, SEARCH, EDIT, APPLY_PATCH, SHELL, SKILL, DELEGATE, TODO, ASK, TOOL_SEARCH)
# `tool_search` finds these and `use_tool` calls them. They cost a request nothing until they are found.
_UNLISTED = (DEFINITION, REFERENCES, HOVER, RENAME, REVERT, REMEMBER, WEB_FETCH, WEB_SEARCH)
TOOLS = {tool.name: tool for tool in (*_LISTED, *_UNLISTED)}
UNLISTED = tuple(tool.spec for tool in _UNLISTED)
_USE_TOOL = ToolSpec(
    "use_tool",
    (
        "Call a tool that tool_search found, following its schema. These need no search: definition, "
        "references, hover {path, line, symbol}; rename {path, line, symbol, new_name, done}; revert "
        "{paths, done}, which undoes your edits. Not for the tools listed here. Batch independent calls."
    ),
    {
        "type": "object",
        "required": ["name"],
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
    },
)


class UseToolArguments(Arguments):
    name: str
    arguments: Annotated[Json, BeforeValidator(decoded)] = Field(default_factory=dict)


def offered(edit_format: Literal["edit", "patch"]) -> tuple[ToolSpec, ...]:
    """The ten tools of each request, with the one editing tool that suits the model."""
    left_out = APPLY_PATCH if edit_format == "edit" else EDIT
    return (*(tool.spec for tool in _LISTED if tool is not left_out), _USE_TOOL)


def acts_outside(call: ToolCall) -> bool:
    """Whether a call can have effects beyond the draft. Nothing is known of an MCP server's tools."""
    try:
        inner = unwrapped(call)
        return inner.name.startswith(remote.PREFIX) or _tool(inner).acts_outside
    except ToolError:
        return False


@dataclass(frozen=True)
class Tools:
    tool_deps: ToolDependencies

    def only_reads(self, call: ToolCall) -> bool:
        try:
            return _tool(unwrapped(call)).only_reads
        except ToolError:
            return False

    async def run(self, call: ToolCall, context: ToolContext[Snapshot]) -> ToolOutcome:
        call = unwrapped(call)
        whole = Context(**vars(context), **vars(self.tool_deps), unlisted=UNLISTED)
        if call.name.startswith(remote.PREFIX):
            outcome = await remote.call_remote(call, whole)
        else:
            tool = _tool(call)
            outcome = await tool.run(await asyncio.to_thread(parse, tool.arguments, call), whole)
        return replace(outcome, text=well_formed(outcome.text))


def unwrapped(call: ToolCall) -> ToolCall:
    if call.name != _USE_TOOL.name:
        return call
    inner = parse(UseToolArguments, call)
    return ToolCall(call.id, inner.name, json.dumps(inner.arguments))


def _tool(call: ToolCall) -> Tool:
    if call.name not in TOOLS:
        raise ToolError(
            "unknown_tool", f"There is no tool named {call.name!r}.", f"Use one of: {', '.join(TOOLS)}."
        )
    return TOOLS[call.name]
