"""The tools of MCP servers, named `mcp__SERVER__TOOL`."""

import json
from collections.abc import Mapping

from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Json, ToolCall, ToolSpec
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.terminal_output import trimmed
from lsp_agent.core.text import FileText
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.mcp_client import Offers
from lsp_agent.permissions.masks import adds_a_mask
from lsp_agent.tools.arguments import decoded
from lsp_agent.tools.context import Context

PREFIX = "mcp__"
_MAX_DESCRIPTION = 1500
_SHOWN, _KEPT = 16_000, 2**20  # characters


def remote_specs(offers: Mapping[str, Offers]) -> list[ToolSpec]:
    return [
        ToolSpec(f"{PREFIX}{server}__{tool.name}", tool.description[:_MAX_DESCRIPTION], tool.schema)
        for server, offered in offers.items()
        for tool in offered.tools
    ]


async def call_remote(call: ToolCall, context: Context) -> ToolOutcome:
    server_name, _, name = call.name.removeprefix(PREFIX).partition("__")
    server = context.mcp.servers.get(server_name) if context.mcp else None
    tool = (
        next((tool for tool in (await server.ready()).tools if tool.name == name), None) if server else None
    )
    if server is None or tool is None:
        why = f": {server.name} {server.trouble}" if server and server.trouble else ""
        raise ToolError("unknown_tool", f"There is no tool {call.name}{why}.", "Find one with tool_search.")
    arguments = _arguments(call)
    await server.check(tool, arguments)
    # A read-only task stays so, whatever the rules allow other tasks.
    is_out_of_place = not (context.path_scope.editable or tool.only_reads)
    permission = PermissionRequest(f"{server.name}.{name}", real_tree=is_out_of_place, kind="mcp")
    await context.user.permit(permission, json.dumps(arguments, indent=2, ensure_ascii=False))
    text, has_failed = await server.ask(lambda connection: connection.call(name, arguments))
    whole = context.masks.hide(trimmed(text, _KEPT))
    shown = trimmed(whole, min(_SHOWN, context.characters))
    if has_failed:
        raise ToolError("tool_error", labelled("output", shown, server=server.name))
    return ToolOutcome(
        labelled("output", shown, server=server.name), whole=None if shown == whole else FileText(whole)
    )


def _arguments(call: ToolCall) -> Json:
    if adds_a_mask("", call.arguments):
        raise ToolError("masked", "The arguments hold a mask, in place of a secret that you cannot see.")
    try:
        arguments = decoded(call.arguments.strip() or "{}")
    except ValueError as error:
        raise ToolError("invalid_json", f"The arguments are not valid JSON: {error}.") from error
    if not isinstance(arguments, dict):
        raise ToolError("invalid_arguments", "The arguments must be an object.")
    return arguments
