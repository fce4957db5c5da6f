"""Serves one client on standard input and output."""

import asyncio
import json
import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO, NoReturn, cast

import acp
from acp import RequestError
from acp.agent.connection import AgentSideConnection

from lsp_agent.acp.agent import Agent
from lsp_agent.core.messages import Json


class _Transport:
    """A JSON message on each line. The SDK's own transport writes on the event loop under Windows."""

    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source = source
        self._sink = sink
        self._reading = ThreadPoolExecutor(1, "stdin")
        self._writing = ThreadPoolExecutor(1, "stdout")

    async def send(self, message: Json) -> None:
        await asyncio.get_running_loop().run_in_executor(self._writing, self._write, message)

    async def receive(self) -> Json | None:
        return await asyncio.get_running_loop().run_in_executor(self._reading, self._read)

    async def close(self) -> None:
        """The streams stay open until the process ends."""

    def _write(self, message: Json) -> None:
        with suppress(OSError):  # the client has gone, and the end of the input will say so
            self._sink.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            self._sink.flush()

    def _read(self) -> Json | None:
        """None at the end of the input."""
        for line in filter(bytes.strip, self._source):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                error = RequestError.parse_error()
            else:
                if isinstance(message, dict):
                    return message
                error = RequestError.invalid_request()
            refusal = {"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()}
            self._writing.submit(self._write, refusal).result()  # the end of the input ends the process
        return None


def serve() -> NoReturn:
    # From here on a stray print, ours or a library's, goes to standard error.
    sink = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s: %(message)s")
    asyncio.run(_serve(_Transport(os.fdopen(sys.stdin.fileno(), "rb", closefd=False), sink)))
    sys.stderr.flush()
    os._exit(0)  # a thread may still be waiting for input that will never come


async def _serve(transport: _Transport) -> None:
    agent = Agent()
    # The SDK's type lists every method, and it answers for those that an agent leaves out.
    connection = AgentSideConnection(
        cast(acp.Agent, agent), transport, listening=False, observers=[agent.observe]
    )
    listening = asyncio.create_task(connection.listen())
    for number in (signal.SIGTERM, signal.SIGINT):
        with suppress(NotImplementedError):  # Windows has no such handlers
            asyncio.get_running_loop().add_signal_handler(number, listening.cancel)
    await asyncio.wait([listening])
    # The sessions go first, so that their turns are logged as interrupted and not as stopped by the user.
    await agent.close()
    await connection.close()
