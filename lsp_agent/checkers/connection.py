"""One running language server, spoken to in plain JSON."""

import asyncio
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from cattrs import Converter
from lsprotocol.types import ResponseError, ResponseErrorMessage
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage
from pygls.uris import to_fs_path

from lsp_agent import process
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.core.messages import Json
from lsp_agent.core.text import Encoding

_ASK_AGAIN = (-32801, -32802)  # the content changed, or the server gave the request up
_ERROR_MESSAGE = 1
_CAPABILITIES: Json = {
    "general": {"positionEncodings": ["utf-32", "utf-8", "utf-16"]},
    "workspace": {
        "configuration": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "workspaceFolders": True,
    },
    "experimental": {"serverStatusNotification": True},
    "textDocument": {
        "diagnostic": {"relatedInformation": True},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True},
        "codeAction": {
            "isPreferredSupport": True,
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
        },
    },
}
_ACKNOWLEDGED = (
    "client/registerCapability",
    "client/unregisterCapability",
    "window/logMessage",
    "window/showMessageRequest",
    "$/typescriptVersion",
    "window/workDoneProgress/create",
    "workspace/diagnostic/refresh",
    "$/progress",
    "telemetry/event",
)


class NoAnswer(Exception):
    """The checker cannot be relied on for this. The message follows its name in a sentence."""


class Died(NoAnswer):
    pass


class Refused(NoAnswer):
    def __init__(self, method: str, error: JsonRpcException) -> None:
        super().__init__(f"refused {method}: {error.message}")
        self.code = error.code


class Connection:
    def __init__(
        self, spec: CheckerSpec, root: Path, child: asyncio.subprocess.Process, timeout: float
    ) -> None:
        assert child.stdin and child.stdout
        self.capabilities: Json = {}
        self.version = ""
        self.complaint: str | None = None  # an error that it showed, mostly about its settings
        self._child = child
        self._timeout = timeout
        self._last_words = b""
        self._pushes: dict[str | None, Json] = {}  # the last for each file; under None, the server's state
        self._news = asyncio.Event()
        self._numbers = count(1)
        self._client = JsonRPCClient(converter_factory=_plain_converter)
        self._client.protocol.set_writer(child.stdin)
        self._client.feature("window/showMessage")(lambda params: self._on_message(params))
        for method in ("textDocument/publishDiagnostics", "experimental/serverStatus"):
            self._client.feature(method)(lambda params: self._on_push(params))
        self._client.feature("workspace/configuration")(lambda p: [spec.configuration for _ in p["items"]])
        self._client.feature("workspace/workspaceFolders")(lambda _: _folders(root))
        for method in _ACKNOWLEDGED:
            self._client.feature(method)(lambda _: None)
        self._reading = asyncio.create_task(run_async(threading.Event(), child.stdout, self._client.protocol))
        self._reading.add_done_callback(lambda _: self._news.set())
        self._draining = asyncio.create_task(self._drain_errors())

    @classmethod
    async def start(
        cls, spec: CheckerSpec, program: Path, root: Path, environment: dict[str, str], timeout: float
    ) -> "Connection":
        try:
            child = await process.spawn([str(program), *spec.command[1:]], root, environment)
        except OSError as error:
            raise NoAnswer(f"could not be started: {error.strerror}") from error
        connection = cls(spec, root, child, timeout)
        greeting = {
            "processId": os.getpid(),
            "rootUri": root.as_uri(),
            "workspaceFolders": _folders(root),
            "initializationOptions": spec.options,
            "capabilities": _CAPABILITIES,
        }
        try:
            answer = await connection.request("initialize", greeting) or {}
            connection.notify("initialized", {})
            if spec.announces_readiness:
                await connection._await_push(None, lambda status: bool(status.get("quiescent")))
        except BaseException:
            await connection.close()
            raise
        connection.capabilities = answer.get("capabilities") or {}
        connection.version = (answer.get("serverInfo") or {}).get("version", "version unknown")
        return connection

    @property
    def alive(self) -> bool:
        return not self._reading.done()

    @property
    def encoding(self) -> Encoding:
        encoding: Encoding = self.capabilities.get("positionEncoding", "utf-16")
        return encoding

    def notify(self, method: str, params: Json) -> None:
        if self.alive:
            self._client.protocol.notify(method, params)

    async def request(self, method: str, params: Json, tries: int = 4) -> Any:
        name = f"ours-{next(self._numbers)}"  # pygls would confuse a number with the server's own
        answer = self._client.protocol.send_request_async(method, params, name)
        try:
            await asyncio.wait([answer, self._reading], timeout=self._timeout, return_when="FIRST_COMPLETED")
            if answer.done():
                return answer.result()
        except JsonRpcException as error:
            if error.code in _ASK_AGAIN and tries > 1:
                return await self.request(method, params, tries - 1)
            raise Refused(method, error) from error
        finally:
            if not answer.done():
                self.notify("$/cancelRequest", {"id": name})
            # pygls would warn of a late answer to a request that was cancelled.
            answer.add_done_callback(lambda late: late.cancelled() or late.exception())
        raise await self._silence()

    def forget_push(self, uri: str) -> None:
        self._pushes.pop(to_fs_path(uri), None)

    async def pushed(self, uri: str, is_final: Callable[[Json], bool]) -> list[Json]:
        items: list[Json] = (await self._await_push(to_fs_path(uri), is_final))["diagnostics"]
        return items

    async def _await_push(self, key: str | None, is_wanted: Callable[[Json], bool]) -> Json:
        """The time limit is on the server's silence: it may have many files to get through first."""
        with suppress(TimeoutError):
            while self.alive:
                if key in self._pushes and is_wanted(self._pushes[key]):
                    return self._pushes[key]
                self._news.clear()
                await asyncio.wait_for(self._news.wait(), self._timeout)
        raise await self._silence()

    async def _silence(self) -> NoAnswer:
        if self.alive:
            return NoAnswer(f"did not answer within {self._timeout:g} s (check_timeout)")
        await asyncio.wait([self._draining], timeout=1)
        last_line = self._last_words.decode(errors="replace").strip().rpartition("\n")[2]
        return Died(f"stopped: {last_line}" if last_line else "stopped without a word")

    @property
    def last_error(self) -> str:
        """The details of a complaint, which checkers keep for their log."""
        logged = re.findall(r"ERROR +(.+)", self._last_words.decode(errors="replace"))
        return logged[-1].strip() if logged else ""

    async def close(self) -> None:
        """A checker holds nothing of value, so it is not asked to shut down."""
        for task in (self._reading, self._draining):
            task.cancel()
        await asyncio.gather(self._reading, self._draining, return_exceptions=True)
        with suppress(ConnectionError):
            await process.end(self._child)

    def _on_push(self, params: Json) -> None:
        self._pushes[to_fs_path(params["uri"]) if "uri" in params else None] = params
        self._news.set()

    def _on_message(self, params: Json) -> None:
        if params.get("type") == _ERROR_MESSAGE:
            self.complaint = params.get("message")

    async def _drain_errors(self) -> None:
        """A server whose standard error fills up freezes."""
        assert self._child.stderr
        while chunk := await self._child.stderr.read(65536):
            self._last_words = (self._last_words + chunk)[-4000:]


def _folders(root: Path) -> list[Json]:
    return [{"uri": root.as_uri(), "name": root.name}]


def _plain_converter() -> Converter:
    """Dictionaries throughout. pygls drops a reply that its own types cannot hold, and ty's is one."""
    converter = Converter()
    for kind in (JsonRPCNotification, JsonRPCRequestMessage):
        converter.register_structure_hook(kind, lambda fields, kind: kind(**{"params": None, **fields}))
    converter.register_structure_hook(JsonRPCResponseMessage, lambda f, kind: kind(**{"result": None, **f}))
    converter.register_structure_hook(
        ResponseErrorMessage,
        lambda f, kind: kind(f.get("id"), ResponseError(f["error"]["code"], f["error"]["message"])),
    )
    return converter
