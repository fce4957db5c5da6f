"""What Responses and Chat Completions share."""

import json

from lsp_agent.core.messages import Json, Request, ToolSpec, Usage
from lsp_agent.core.text import digest


def function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def cache_key(request: Request) -> str:
    """Sends every session with this fixed prefix to the same cache, and says nothing about the user."""
    tools = json.dumps([function(tool) for tool in request.tools])
    return f"lsp-agent-{digest(request.system, tools)}"


def split_usage(whole_input: int | None, details: Json, output: int | None) -> Usage:
    """These APIs count cached tokens inside the input."""
    read = int(details.get("cached_tokens") or 0)
    uncached = max(int(whole_input or 0) - read, 0)
    written = min(int(details.get("cache_write_tokens") or 0), uncached)
    return Usage(uncached - written, read, written, int(output or 0))
