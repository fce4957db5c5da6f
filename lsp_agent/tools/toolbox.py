"""From a call to the tool that carries it out. A new tool is a module, a row here and a spec."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Call, ToolSpec
from lsp_agent.core.text import well_formed
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.guidance.skills import Library
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.tools.apply_patch import PatchArguments, apply_patch
from lsp_agent.tools.arguments import Arguments, Parsed, parse
from lsp_agent.tools.context import Context
from lsp_agent.tools.edit import EditArguments, edit
from lsp_agent.tools.read import ReadArguments, read
from lsp_agent.tools.search import SearchArguments, search
from lsp_agent.tools.skills import SkillArguments, ToolSearchArguments, skill, tool_search
from lsp_agent.tools.specs import EditFormat, standing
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
    "read": Tool(ReadArguments, _in_thread(read), only_reads=True),
    "search": Tool(SearchArguments, search, only_reads=True),
    "edit": Tool(EditArguments, _in_thread(edit), only_reads=False),
    "apply_patch": Tool(PatchArguments, _in_thread(apply_patch), only_reads=False),
    "skill": Tool(SkillArguments, _in_thread(skill), only_reads=False),  # in turn, so that none loads twice
    "todo": Tool(TodoArguments, _in_thread(todo), only_reads=True),
    "tool_search": Tool(ToolSearchArguments, _in_thread(tool_search), only_reads=True),
}


def offered(edit_format: EditFormat) -> tuple[ToolSpec, ...]:
    return tuple(spec for spec in standing(edit_format) if spec.name in TOOLS)


@dataclass(frozen=True)
class Tools:
    skills: Library
    symbols: SymbolIndex

    def only_reads(self, call: Call) -> bool:
        return call.name in TOOLS and TOOLS[call.name].only_reads

    async def run(self, call: Call, context: ToolContext[Snapshot]) -> ToolOutcome:
        if call.name not in TOOLS:
            suggestion = f"Use one of: {', '.join(TOOLS)}."
            raise Refusal("unknown_tool", f"There is no tool named {call.name!r}.", suggestion)
        tool = TOOLS[call.name]
        arguments = await asyncio.to_thread(parse, tool.arguments, call)
        outcome = await tool.run(
            arguments, Context(**vars(context), skills=self.skills, symbols=self.symbols)
        )
        return replace(outcome, text=well_formed(outcome.text))
