"""One live connection, through the official SDK. Importing this loads the SDK."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import jsonschema
import mcp_types
import referencing
import referencing.exceptions
from mcp import Client, MCPError

from lsp_agent import __version__
from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Json
from lsp_agent.mcp_client.offers import Offers, RemotePrompt, RemoteTool
from lsp_agent.mcp_client.transports import transport

__all__ = ["Connection", "check_arguments", "connected", "transport"]

MAX_PAGES = 200
_MAX_PROBLEMS = 5
_PING_SECONDS = 3
logging.getLogger("mcp").setLevel(logging.CRITICAL)  # each failure reaches the user once, from us


class Connection:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def offers(self) -> Offers:
        can, client = self._client.server_capabilities, self._client
        tools = await _paged(client.list_tools, "tools") if can.tools else []
        prompts = await _paged(client.list_prompts, "prompts") if can.prompts else []
        resources = await _paged(client.list_resources, "resources") if can.resources else []
        return Offers(
            tuple(
                RemoteTool(
                    t.name,
                    t.description or t.title or "",
                    t.input_schema,
                    bool(t.annotations and t.annotations.read_only_hint),
                )
                for t in tools
            ),
            tuple(
                RemotePrompt(
                    p.name, p.description or "", {a.name: bool(a.required) for a in p.arguments or ()}
                )
                for p in prompts
            ),
            tuple(str(resource.uri) for resource in resources),
        )

    async def call(self, tool: str, arguments: Json) -> tuple[str, bool]:
        """Its text, and whether the tool failed."""
        result = await self._client.call_tool(tool, arguments)
        structured = (
            ""
            if result.structured_content is None
            else json.dumps(result.structured_content, ensure_ascii=False)
        )
        return _text(result.content) or structured, bool(result.is_error)

    async def resource(self, uri: str) -> str:
        return _text((await self._client.read_resource(uri, cache_mode="refresh")).contents)

    async def prompt(self, name: str, arguments: dict[str, str]) -> str:
        return _text(message.content for message in (await self._client.get_prompt(name, arguments)).messages)

    async def is_lost(self) -> bool:
        """A server that has restarted refuses our session, in words of its own. A ping does no harm."""
        try:
            async with asyncio.timeout(_PING_SECONDS):
                await self._client.session.send_ping()
        except TimeoutError:
            return False  # it is busy
        except Exception as error:
            return not (isinstance(error, MCPError) and error.code == mcp_types.METHOD_NOT_FOUND)
        return False

    @staticmethod
    def is_the_servers_answer(error: Exception) -> bool:
        """Any other error means that the connection is lost."""
        return isinstance(error, MCPError) and error.code != mcp_types.CONNECTION_CLOSED


@asynccontextmanager
async def connected(
    way: AbstractAsyncContextManager[Any], on_change: Callable[[], None]
) -> AsyncIterator[Connection]:
    async def on_message(message: object) -> None:
        if str(getattr(message, "method", "")).endswith("list_changed"):
            on_change()

    about = mcp_types.Implementation(name="lsp-agent", version=__version__)
    async with Client(
        way, message_handler=on_message, client_info=about, validate_tool_results=False
    ) as client:
        yield Connection(client)


def check_arguments(tool: RemoteTool, arguments: Json) -> None:
    """Raises `Refusal`. A schema that cannot be used leaves the judging to the server."""
    kind = jsonschema.validators.validator_for(tool.schema, jsonschema.Draft202012Validator)
    try:
        kind.check_schema(tool.schema)
        errors = [
            *kind(tool.schema, registry=referencing.Registry()).iter_errors(arguments)
        ]  # which fetches nothing
    except (jsonschema.SchemaError, referencing.exceptions.Unresolvable, RecursionError):
        return
    if errors:
        problems = "; ".join(f"{error.json_path}: {error.message[:200]}" for error in errors[:_MAX_PROBLEMS])
        raise Refusal(
            "invalid_arguments", f"{problems}.", f"Follow its schema: {json.dumps(tool.schema)[:2000]}"
        )


async def _paged(ask: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    items: list[Any] = []
    cursors: list[str | None] = [None]
    while len(cursors) <= MAX_PAGES:
        try:
            page = await ask(cursor=cursors[-1], cache_mode="refresh")
        except MCPError as error:
            if error.code != mcp_types.METHOD_NOT_FOUND:
                raise
            break
        items += getattr(page, field)
        if page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return items


def _text(blocks: Iterable[Any]) -> str:
    def shown(block: Any) -> str:
        block = getattr(block, "resource", block)
        if isinstance(text := getattr(block, "text", None), str):
            return text
        facts = filter(None, (getattr(block, name, None) for name in ("mime_type", "uri")))
        return f"[{' '.join(map(str, facts))}: not text]"

    return "\n".join(map(shown, blocks))
