"""`skill` and `tool_search`: the second and third levels of a skill, and the way to those not listed."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import replace

from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.guidance import skill_text
from lsp_agent.guidance.skills import Skill
from lsp_agent.guidance.sub_agents import SUB_AGENTS
from lsp_agent.mcp_client.offers import Offers
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.context import Context
from lsp_agent.tools.read import ReadArguments, read
from lsp_agent.tools.remote import PREFIX, remote_specs
from lsp_agent.tools.tool import Tool, in_thread

_MAX_INSTRUCTIONS = 4000
MAX_FOUND = 8


class SkillArguments(Arguments):
    name: str
    file: str = ""


class ToolSearchArguments(Arguments):
    query: str


def skill(arguments: SkillArguments, context: Context) -> ToolOutcome:
    found = context.skills.named(arguments.name)
    if found is None or not (found.for_model or f"skill:{found.name}" in context.sources):
        near = ", ".join(match.name for match in _matches(arguments.name, context)[:3])
        suggestion = f"Did you mean {near}?" if near else "Use tool_search to find one."
        raise ToolError("not_found", f"There is no skill {arguments.name!r} for you to load.", suggestion)
    if arguments.file:
        return read(ReadArguments(path=str(found.folder / arguments.file)), context)
    part = skill_text.loaded(found)
    if context.sources.get(part.source) == part.version:
        return ToolOutcome(f"The skill {found.name} is already loaded, above.")
    return ToolOutcome(part.text, delivered=replace(part, text=""))


async def tool_search(arguments: ToolSearchArguments, context: Context) -> ToolOutcome:
    offers = await context.mcp.ready() if context.mcp else {}
    return await asyncio.to_thread(_found, arguments, offers, context)


def _found(arguments: ToolSearchArguments, offers: Mapping[str, Offers], context: Context) -> ToolOutcome:
    servers = context.mcp.servers.values() if context.mcp else ()
    parts = [f"The MCP server {server.name} is not available." for server in servers if server.trouble]
    unlisted = [
        tool for tool in context.unlisted if tool.name != "remember" or context.personal_notes
    ] + remote_specs(offers)
    if tools := skill_text.best_matches(unlisted, arguments.query, MAX_FOUND):
        listed = (f"{tool.name}: {tool.description} {json.dumps(tool.parameters)}" for tool in tools)
        parts += labelled("search_results", "\n".join(listed), of="tools"), "Call one with use_tool."
        for name, offered in offers.items():
            if offered.instructions and any(tool.name.startswith(f"{PREFIX}{name}__") for tool in tools):
                parts.append(
                    labelled("output", offered.instructions[:_MAX_INSTRUCTIONS], server=name, of="its notes")
                )
    if skills := _matches(arguments.query, context):
        parts += labelled("skills", "\n".join(map(skill_text.entry, skills))), "Load one with skill."
    own = [agent for agent in context.agents.values() if not agent.is_built_in]
    if agents := skill_text.best_matches(own, arguments.query, MAX_FOUND):
        parts.append(labelled("skills", "\n".join(map(skill_text.entry, agents)), of=SUB_AGENTS))
    return ToolOutcome("\n".join(parts) or "Nothing matches. Try other words, or go on without.")


def _matches(query: str, context: Context) -> list[Skill]:
    return skill_text.best_matches(
        [found for found in context.skills.skills if found.for_model], query, MAX_FOUND
    )


# It runs in turn with other calls, so that no skill loads twice.
SKILL = Tool(
    name="skill",
    description=(
        "Load a skill's instructions before work that its entry in <skills> describes. Not for one "
        "already loaded. Batch independent calls."
    ),
    required=["name"],
    properties={
        "name": {"type": "string"},
        "file": {"type": "string", "description": "A file bundled with it, to load instead"},
    },
    arguments=SkillArguments,
    run=in_thread(skill),
)


TOOL_SEARCH = Tool(
    name="tool_search",
    description=(
        "Find unlisted skills and tools by keywords, such as remember or web. Not for searching code. "
        "Batch independent calls."
    ),
    required=["query"],
    properties={"query": {"type": "string"}},
    arguments=ToolSearchArguments,
    run=tool_search,
    only_reads=True,
)
