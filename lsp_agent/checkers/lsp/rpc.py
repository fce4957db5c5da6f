"""JSON-RPC with a checker, in plain dictionaries.

pygls would do, but loading its types takes half a second of every command, and it drops a reply that they
cannot hold, as ty's is.
"""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from lsp_agent.core.messages import Json

UNKNOWN_METHOD = -32601
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Rpc:
    def __init__(self, writer: asyncio.StreamWriter, handlers: Mapping[str, Callable[[Any], object]]) -> None:
        self._writer = writer
        self._handlers = handlers
        self._numbers = count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: Json) -> asyncio.Future[Json]:
        """Gives the whole response. Cancelling tells the server, which may then stop its work."""

        def forget(response: asyncio.Future[Json]) -> None:
            del self._waiting[number]
            if response.cancelled():
                self.notify("$/cancelRequest", {"id": number})

        number = next(self._numbers)
        response = asyncio.get_running_loop().create_future()
        self._waiting[number] = response
        response.add_done_callback(forget)
        self._send({"id": number, "method": method, "params": params})
        return response

    async def listen(self, reader: asyncio.StreamReader) -> None:
        """Until the output ends, or stops being LSP."""
        with suppress(EOFError, asyncio.LimitOverrunError, ValueError, KeyError, TypeError, AttributeError):
            while length := _LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
                self._receive(json.loads(await reader.readexactly(int(length[1]))))

    def _receive(self, message: Json) -> None:
        if "method" not in message:
            if (response := self._waiting.get(message["id"])) and not response.done():
                response.set_result(message)
            return
        answer: Json = {"error": {"code": UNKNOWN_METHOD, "message": "Method not found"}}
        if handler := self._handlers.get(message["method"]):
            answer = {"result": handler(message.get("params"))}
        if "id" in message:
            self._send({"id": message["id"], **answer})

    def _send(self, message: Json) -> None:
        if not self._writer.is_closing():
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            self._writer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
