"""Keeps each server running, and starts it again when it is next needed."""

import asyncio
import importlib
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lsp_agent.config.settings import McpSettings
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import Json
from lsp_agent.core.questions import DENY, Question
from lsp_agent.core.text import counted
from lsp_agent.mcp_client.offers import Offers, RemoteTool, Unavailable

if TYPE_CHECKING:
    from lsp_agent.mcp_client.connection import Connection

Answer = TypeVar("Answer")
SIGN_IN = "Open the browser"
_SIGN_IN_SECONDS = 300
_RETRY_SECONDS = 30  # after a start that failed


class Server:
    def __init__(self, name: str, settings: McpSettings, hub: "Hub") -> None:
        self.name = name
        self.settings = settings
        self.offers = Offers()
        self.trouble: str | None = None
        self._hub = hub
        self._connection: Connection | None = None
        self._is_stale = False
        self._is_closed = False
        self.retry_at = 0.0
        self._start()

    @property
    def state(self) -> str:
        counts = ", ".join(counted(len(each), kind[:-1]) for kind, each in vars(self.offers).items() if each)
        return self.trouble or (f"offers {counts or 'nothing'}" if self._settled.is_set() else "is starting")

    async def ready(self) -> Offers:
        """Waits for its start. Nothing, if it cannot be had."""
        is_down = self._settled.is_set() and self._connection is None
        if is_down and not self._is_closed and time.monotonic() > self.retry_at:
            earlier = self._owner
            self._start()
            await asyncio.wait([earlier])
        await self._settled.wait()
        if self._is_stale and self._connection:
            self._is_stale = False
            with suppress(ToolError):
                self.offers = await self.ask(lambda connection: connection.offers())
        return self.offers

    async def ask(self, question: Callable[["Connection"], Awaitable[Answer]]) -> Answer:
        """Raises `ToolError`. A question is never put twice: it may have had its effect."""
        if self.settings.url and (earlier := self._connection) and await earlier.is_lost():
            self._drop(earlier)
        await self.ready()
        if (connection := self._connection) is None:
            trouble = self.trouble or "has stopped"
            raise ToolError("unavailable", f"The MCP server {self.name} {trouble}.", "Go on without it.")
        unknown = "Whether it acted is unknown. Look before you try again."
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await question(connection)
        except TimeoutError as error:
            raise ToolError(
                "timeout", f"{self.name} gave no answer in {self.settings.timeout:g} s.", unknown
            ) from error
        except Exception as error:
            if connection.is_the_servers_answer(error):
                raise ToolError("tool_error", f"{self.name} answered: {_reason(error)}") from error
            self._drop(connection)
            raise ToolError(
                "outcome_unknown", f"The connection to {self.name} broke: {_reason(error)}", unknown
            ) from error

    async def check(self, tool: RemoteTool, arguments: Json) -> None:
        await asyncio.to_thread(lambda: _sdk().check_arguments(tool, arguments))

    async def close(self) -> None:
        self._is_closed = True
        self._stopping.set()
        if not self._settled.is_set():
            self._owner.cancel()
        await asyncio.wait([self._owner])
        self._settled.set()

    def _drop(self, connection: "Connection | None") -> None:
        if connection and self._connection is connection:
            self._connection = None
            self._stopping.set()

    def _start(self) -> None:
        self._settled = asyncio.Event()
        self._stopping = asyncio.Event()
        self._owner = asyncio.create_task(self._own(self._settled, self._stopping))

    async def _own(self, settled: asyncio.Event, stopping: asyncio.Event) -> None:
        """The SDK's client must be entered and left in one task."""
        sdk = await asyncio.to_thread(_sdk)
        complaints = bytearray()
        connection = None
        try:
            async with asyncio.timeout(self.settings.timeout) as starting:
                way = sdk.transport(
                    self.settings,
                    self._hub.root,
                    self._hub.tokens,
                    partial(self._sign_in, starting),
                    complaints,
                    lambda: self._drop(connection),
                )
                async with sdk.connected(way, partial(setattr, self, "_is_stale", True)) as connection:
                    self.offers = await connection.offers()
                    starting.reschedule(None)
                    self._connection, self.trouble = connection, None
                    settled.set()
                    await stopping.wait()
        except Exception as error:
            if not settled.is_set():
                last_words = complaints.decode("utf-8", "replace").strip().rpartition("\n")[2][:200]
                self._fail(_reason(error) + (f" ({last_words})" if last_words else ""))
        finally:
            if self._connection is connection:
                self._connection = None
            settled.set()

    def _fail(self, reason: str) -> None:
        if self.trouble is None:
            self._hub.warn(f"The MCP server {self.name} is not available: {reason}.")
        self.offers = Offers()
        self.trouble = f"is not available: {reason}"
        self.retry_at = max(self.retry_at, time.monotonic() + _RETRY_SECONDS)

    async def _sign_in(self, starting: asyncio.Timeout, url: str) -> bool:
        if not self._settled.is_set():
            starting.reschedule(asyncio.get_running_loop().time() + _SIGN_IN_SECONDS)
        question = Question("approval", f"Sign in to the MCP server {self.name}?", (SIGN_IN, DENY), url)
        if await self._hub.ask(question) == SIGN_IN:
            return True
        self.retry_at = math.inf  # or each search for a tool would ask again
        return False


class Hub:
    def __init__(
        self,
        root: Path,
        tokens: Path,
        warn: Callable[[str], None],
        ask: Callable[[Question], Awaitable[str | None]],
    ) -> None:
        self.root = root
        self.tokens = tokens
        self.warn = warn
        self.ask = ask
        self.servers: dict[str, Server] = {}

    async def use(self, wanted: Mapping[str, McpSettings]) -> None:
        """Start those that are new or changed, in the background, and end the others."""
        earlier = self.servers
        self.servers = {
            name: earlier[name]
            if name in earlier and earlier[name].settings == settings
            else Server(name, settings, self)
            for name, settings in sorted(wanted.items())
        }
        await asyncio.gather(
            *(server.close() for name, server in earlier.items() if self.servers.get(name) is not server)
        )

    def allow_retries(self) -> None:
        for server in self.servers.values():
            server.retry_at = 0.0

    async def ready(self) -> dict[str, Offers]:
        servers = dict(self.servers)
        return dict(
            zip(servers, await asyncio.gather(*(server.ready() for server in servers.values())), strict=True)
        )


def _sdk() -> Any:
    return importlib.import_module("lsp_agent.mcp_client.connection")


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    cause = error.__cause__
    if isinstance(cause, Unavailable):
        error = cause
    return (
        "it took too long"
        if isinstance(error, TimeoutError)
        else " ".join((str(error) or repr(error)).split())[:500]
    )
