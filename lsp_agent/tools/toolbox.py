"""From a call to the tool that carries it out. A new tool is a module, a row here and a spec."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Call, Json
from lsp_agent.core.text import well_formed
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.tools import remote, semantic, web
from lsp_agent.tools.apply_patch import PatchArguments, apply_patch
from lsp_agent.tools.arguments import Arguments, Parsed, decoded, parse
from lsp_agent.tools.context import Context, Workshop
from lsp_agent.tools.edit import EditArguments, edit
from lsp_agent.tools.others import AskArguments, DelegateArguments, ask, delegate
from lsp_agent.tools.read import ReadArguments, read_or_ask
from lsp_agent.tools.remember import RememberArguments, remember
from lsp_agent.tools.revert import RevertArguments, revert
from lsp_agent.tools.search import SearchArguments, search
from lsp_agent.tools.shell import ShellArguments, shell
from lsp_agent.tools.skills import SkillArguments, ToolSearchArguments, skill, tool_search
from lsp_agent.tools.todo import TodoArguments, todo
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Tool:
    arguments: type[Arguments]
    run: Callable[[Any, Context], Awaitable[ToolOutcome]]
    only_reads: bool


def _in_thread(
    run: Callable[[Parsed, Context], ToolOutcome],
) -> Callable[[Parsed, Context], Awaitable[ToolOutcome]]:
    return lambda arguments, context: asyncio.to_thread(run, arguments, context)


TOOLS = {
    "read": Tool(ReadArguments, read_or_ask, only_reads=True),
    "search": Tool(SearchArguments, search, only_reads=True),
    "edit": Tool(EditArguments, _in_thread(edit), only_reads=False),
    "apply_patch": Tool(PatchArguments, _in_thread(apply_patch), only_reads=False),
    "shell": Tool(ShellArguments, shell, only_reads=False),
    "skill": Tool(SkillArguments, _in_thread(skill), only_reads=False),  # in turn, so that none loads twice
    "delegate": Tool(DelegateArguments, delegate, only_reads=True),
    "ask": Tool(AskArguments, ask, only_reads=False),
    "todo": Tool(TodoArguments, _in_thread(todo), only_reads=True),
    "tool_search": Tool(ToolSearchArguments, tool_search, only_reads=True),
    "definition": Tool(semantic.SymbolArguments, semantic.definition, only_reads=True),
    "references": Tool(semantic.ReferencesArguments, semantic.references, only_reads=True),
    "hover": Tool(semantic.SymbolArguments, semantic.hover, only_reads=True),
    "rename": Tool(semantic.RenameArguments, semantic.rename, only_reads=False),
    "revert": Tool(RevertArguments, _in_thread(revert), only_reads=False),
    "web_fetch": Tool(web.FetchArguments, web.web_fetch, only_reads=True),
    "web_search": Tool(web.WebSearchArguments, web.web_search, only_reads=True),
    "remember": Tool(RememberArguments, remember, only_reads=False),
}
_USE_TOOL = "use_tool"


class UseToolArguments(Arguments):
    name: str
    arguments: Annotated[Json, BeforeValidator(decoded)] = Field(default_factory=dict)


@dataclass(frozen=True)
class Tools:
    workshop: Workshop

    def only_reads(self, call: Call) -> bool:
        try:
            return _tool(unwrapped(call)).only_reads
        except Refusal:
            return False

    async def run(self, call: Call, context: ToolContext[Snapshot]) -> ToolOutcome:
        call, whole = unwrapped(call), Context(**vars(context), **vars(self.workshop))
        if call.name.startswith(remote.PREFIX):
            outcome = await remote.call_remote(call, whole)
        else:
            tool = _tool(call)
            outcome = await tool.run(await asyncio.to_thread(parse, tool.arguments, call), whole)
        return replace(outcome, text=well_formed(outcome.text))


def unwrapped(call: Call) -> Call:
    if call.name != _USE_TOOL:
        return call
    inner = parse(UseToolArguments, call)
    return Call(call.id, inner.name, json.dumps(inner.arguments))


def _tool(call: Call) -> Tool:
    if call.name not in TOOLS:
        raise Refusal(
            "unknown_tool", f"There is no tool named {call.name!r}.", f"Use one of: {', '.join(TOOLS)}."
        )
    return TOOLS[call.name]
