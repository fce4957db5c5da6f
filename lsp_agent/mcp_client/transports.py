"""The ways to a server. Importing this loads the SDK, which takes a second."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
import mcp_types
from mcp.client.oauth import BrowserAuth, FileOAuthStore
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from lsp_agent import process
from lsp_agent.config.network import route_to
from lsp_agent.config.settings import McpSettings
from lsp_agent.core.text import well_formed
from lsp_agent.mcp_client.offers import Unavailable

MAX_MESSAGE_BYTES = 2**25
_GRACE_SECONDS = 0.5
SignIn = Callable[[str], Awaitable[bool]]


def transport(
    server: McpSettings,
    root: Path,
    tokens: Path,
    sign_in: SignIn,
    complaints: bytearray,
    on_end: Callable[[], None],
) -> AbstractAsyncContextManager[Any]:
    return (
        _http(server, tokens, sign_in, complaints) if server.url else _stdio(server, root, complaints, on_end)
    )


@asynccontextmanager
async def _stdio(
    server: McpSettings, root: Path, complaints: bytearray, on_end: Callable[[], None]
) -> AsyncIterator[Any]:
    """The SDK's own leaves a server's children running, and its errors on our standard error."""
    name = server.command or ""
    program = (
        await asyncio.to_thread(process.program_on_path, name, root)
        if Path(name).name == name
        else root / name
    )
    if program is None:
        raise Unavailable(f"{name} is not on PATH")
    child = await process.spawn([str(program), *server.args], root / (server.cwd or "."), server.env)
    to_us, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
    outgoing, to_it = anyio.create_memory_object_stream[SessionMessage](0)
    assert child.stdin and child.stdout and child.stderr
    stdin, stdout, stderr = child.stdin, child.stdout, child.stderr

    async def receive() -> None:
        with to_us, suppress(anyio.BrokenResourceError):
            pending = bytearray()
            while len(pending) < MAX_MESSAGE_BYTES and (data := await stdout.read(2**16)):
                pending += data
                if b"\n" in data:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        with suppress(ValueError, RecursionError):  # many servers print a banner
                            await to_us.send(_message(line))

    async def send() -> None:
        async for each in to_it:
            with suppress(OSError):  # its end shows on the other stream
                stdin.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
                await stdin.drain()

    async def listen() -> None:
        while data := await stderr.read(2**16):
            complaints[:] = (complaints + data)[-2000:]

    async def watch() -> None:
        """Its children may hold its pipes open, and then asyncio does not say that it has ended."""
        while child.returncode is None and not receiving.done():
            await asyncio.wait([receiving], timeout=_GRACE_SECONDS)
        await asyncio.wait([receiving], timeout=_GRACE_SECONDS)  # for its last answers
        receiving.cancel()
        on_end()

    receiving = asyncio.create_task(receive())
    tasks = [receiving, *(asyncio.create_task(job()) for job in (watch, send, listen))]
    try:
        yield incoming, outgoing
    finally:
        with anyio.CancelScope(shield=True), incoming, outgoing, to_it:
            stdin.close()
            try:
                await asyncio.wait(tasks[-1:], timeout=_GRACE_SECONDS)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
                await process.end(child)


def _message(line: bytearray) -> SessionMessage:
    """A Latin-1 byte, or half of an emoji, should not cost the whole answer."""
    text = well_formed(json.dumps(json.loads(line.decode("utf-8", "replace")), ensure_ascii=False))
    return SessionMessage(mcp_types.jsonrpc_message_adapter.validate_json(text, by_name=False))


@asynccontextmanager
async def _http(
    server: McpSettings, tokens: Path, sign_in: SignIn, complaints: bytearray
) -> AsyncIterator[Any]:
    async def open_browser(url: str) -> None:
        if not await sign_in(url):
            raise Unavailable("you have not signed in; /extensions asks again")
        # In a process of its own, so that no browser writes to our standard output.
        await process.launch([sys.executable, "-m", "webbrowser", url])

    async def note_status(response: httpx2.Response) -> None:
        """The SDK's errors leave it out."""
        if response.request.method == "POST":
            complaints.clear()
            if response.is_error:
                complaints.extend(f"HTTP {response.status_code} {response.reason_phrase}".encode())

    has_key = any(name.lower() == "authorization" for name in server.headers)
    auth = (
        None
        if has_key
        else BrowserAuth(
            "lsp-agent", store=FileOAuthStore(tokens, encryption_key=None), open_url=open_browser
        )
    )
    url = server.url or ""
    timeout = httpx2.Timeout(30, read=None)
    http = await asyncio.to_thread(
        httpx2.AsyncClient,
        headers=server.headers,
        auth=auth,
        timeout=timeout,
        **await asyncio.to_thread(route_to, url),
        event_hooks={"response": [note_status]},
    )
    if server.sse:
        async with sse_client(
            url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=MAX_MESSAGE_BYTES
        ) as streams:
            yield streams
        return
    async with (
        http,
        streamable_http_client(url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES) as streams,
    ):
        yield streams
