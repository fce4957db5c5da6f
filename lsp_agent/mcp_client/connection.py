"""One live connection, through the official SDK. Importing this loads the SDK."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

import anyio
import jsonschema
import mcp_types
import referencing
import referencing.exceptions
from mcp import Client, MCPError
from mcp.client.subscriptions import SubscriptionLost
from pydantic import ValidationError

from lsp_agent import __version__
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import Json
from lsp_agent.mcp_client.offers import Offers, RemotePrompt, RemoteTool
from lsp_agent.mcp_client.transports import transport

__all__ = ["Connection", "check_arguments", "connected", "transport"]

MAX_PAGES = 200
_MAX_PROBLEMS = 5
_PING_SECONDS = 3
_LISTEN_AGAIN_SECONDS = 30
logging.getLogger("mcp").setLevel(logging.CRITICAL)  # each failure reaches the user once, from us


class Connection:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def offers(self) -> Offers:
        can, client = self._client.server_capabilities, self._client
        tools = await _paged(client.list_tools, "tools", needed=True) if can.tools else []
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
            client.instructions or "",
        )

    async def call(self, tool: str, arguments: Json) -> tuple[str, bool]:
        """Its text, and whether the tool failed."""
        result = await self._client.call_tool(tool, arguments)
        text = _text(result.content)
        # A text block is meant to repeat the structured result.
        has_text = any(getattr(block, "text", "") for block in result.content)
        if result.structured_content is not None and not has_text:
            text = f"{json.dumps(result.structured_content, ensure_ascii=False)}\n{text}".rstrip()
        return text, bool(result.is_error)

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
        is_malformed = isinstance(error, ValidationError)
        return is_malformed or (isinstance(error, MCPError) and error.code != mcp_types.CONNECTION_CLOSED)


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
        listening = asyncio.create_task(_listen(client, on_change))
        try:
            yield Connection(client)
        finally:
            listening.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([listening])


async def _listen(client: Client, on_change: Callable[[], None]) -> None:
    """Since protocol 2026-07-28, a server tells of changes only those who ask."""
    can = client.server_capabilities
    tools, prompts, resources = (
        bool(kind and kind.list_changed) for kind in (can.tools, can.prompts, can.resources)
    )
    with suppress(Exception):  # an older server, or one that declines
        while tools or prompts or resources:
            with suppress(SubscriptionLost):
                async with client.listen(
                    tools_list_changed=tools, prompts_list_changed=prompts, resources_list_changed=resources
                ) as changes:
                    on_change()  # nothing that came before is replayed
                    async for _ in changes:
                        on_change()
            await asyncio.sleep(_LISTEN_AGAIN_SECONDS)


def check_arguments(tool: RemoteTool, arguments: Json) -> None:
    """Raises `ToolError`. A schema that cannot be used leaves the judging to the server."""
    kind = jsonschema.validators.validator_for(tool.schema, jsonschema.Draft202012Validator)
    try:
        kind.check_schema(tool.schema)
        fetching_nothing = kind(tool.schema, registry=referencing.Registry())
        errors = [*fetching_nothing.iter_errors(arguments)]
    except (jsonschema.SchemaError, referencing.exceptions.Unresolvable, RecursionError):
        return
    if errors:
        problems = "; ".join(f"{error.json_path}: {error.message[:200]}" for error in errors[:_MAX_PROBLEMS])
        raise ToolError(
            "invalid_arguments", f"{problems}.", f"Follow its schema: {json.dumps(tool.schema)[:2000]}"
        )


async def _paged(ask: Callable[..., Awaitable[Any]], field: str, *, needed: bool = False) -> list[Any]:
    """A list that is not `needed` may fail without taking the server's tools with it."""
    items: dict[str, Any] = {}  # a list that changes meanwhile may repeat one
    cursors: list[str | None] = [None]
    while len(cursors) <= MAX_PAGES:
        try:
            page = await ask(cursor=cursors[-1], cache_mode="refresh")
        except (MCPError, ValidationError) as error:
            is_absent = isinstance(error, MCPError) and error.code == mcp_types.METHOD_NOT_FOUND
            if (needed and not is_absent) or not Connection.is_the_servers_answer(error):
                raise
            break
        items |= {str(getattr(item, "uri", item.name)): item for item in getattr(page, field)}
        if page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return [*items.values()]


def _text(blocks: Iterable[Any]) -> str:
    def shown(block: Any) -> str:
        block = getattr(block, "resource", block)
        text = getattr(block, "text", None)
        if isinstance(text, str):
            return text
        if isinstance(block, mcp_types.ResourceLink):
            return f"[{block.name}]({block.uri}) {block.description or ''}".rstrip()
        facts = filter(None, (getattr(block, name, None) for name in ("mime_type", "uri")))
        return f"[{' '.join(map(str, facts))}: not text]"

    return "\n".join(map(shown, blocks))
