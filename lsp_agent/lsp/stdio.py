"""Serves one editor on standard input and output."""

import asyncio
import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import parse_headers
from io import BufferedReader
from typing import BinaryIO, NoReturn

from lsp_agent.lsp.server import RequestFailed, create_server


class _Output:
    """Writes in a thread, because an editor that is busy does not read."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="stdout")

    def write(self, data: bytes) -> None:
        self._thread.submit(self._write, data)

    def close(self) -> None:
        """The stream stays open until the process ends, for what is still on its way."""

    async def drain(self) -> None:
        await asyncio.wait([asyncio.wrap_future(self._thread.submit(self._stream.flush))], timeout=2)

    def _write(self, data: bytes) -> None:
        self._stream.write(data)
        self._stream.flush()


def serve() -> NoReturn:
    # From here on a stray print, ours or a library's, goes to standard error.
    protocol_stream = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(name)s: %(message)s")
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_not_a_refusal)
    sys.setswitchinterval(0.001)  # a reply passes between threads several times, and waits this long at each
    code = asyncio.run(_serve(_Output(protocol_stream)))
    sys.stderr.flush()
    os._exit(code)  # a thread may still be waiting for input that will never come


def _is_not_a_refusal(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for every request that is answered with an error."""
    return not (record.exc_info and isinstance(record.exc_info[1], RequestFailed))


async def _serve(output: _Output) -> int:
    server = create_server()
    server.protocol.set_writer(output)
    stdin, reading = os.fdopen(sys.stdin.fileno(), "rb", closefd=False), ThreadPoolExecutor(1, "stdin")
    loop = asyncio.get_running_loop()
    serving = asyncio.current_task()
    assert serving
    with suppress(NotImplementedError):  # Windows has no such signal
        loop.add_signal_handler(signal.SIGTERM, serving.cancel)
    try:
        while (body := await loop.run_in_executor(reading, _next_body, stdin)) is not None:
            server.protocol.receive(body)
    except SystemExit as leaving:  # how pygls answers `exit`
        return int(leaving.code or 0)
    except asyncio.CancelledError:
        serving.uncancel()
    finally:
        await server.close()
        await output.drain()
    return 0


def _next_body(stdin: BufferedReader) -> bytes | None:
    """None at the end of the input."""
    while stdin.peek(1):
        if (length := parse_headers(stdin).get("Content-Length", "").strip()).isdecimal():
            return stdin.read(int(length))
    return None
