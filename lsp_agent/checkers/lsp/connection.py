"""One running language server, spoken to in plain JSON."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pygls.uris import to_fs_path

from lsp_agent import process
from lsp_agent.checkers.lsp.rpc import Rpc
from lsp_agent.checkers.spec import NoAnswer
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
    "window/showMessageRequest",
    "window/workDoneProgress/create",
    "workspace/diagnostic/refresh",
)


class Died(NoAnswer):
    pass


class Refused(NoAnswer):
    def __init__(self, method: str, error: Json) -> None:
        super().__init__(f"refused {method}: {error.get('message')}")
        self.code = error.get("code")


class Connection:
    def __init__(
        self, child: asyncio.subprocess.Process, root: Path, configuration: Json, timeout: float
    ) -> None:
        assert child.stdin and child.stdout
        self._capabilities: Json = {}
        self.version = ""
        self.complaint: str | None = None  # an error that it showed, mostly about its settings
        self._child = child
        self._timeout = timeout
        self._last_words = b""
        self._pushes: dict[str | None, Json] = {}  # the last for each file; under None, the server's state
        self._news = asyncio.Event()
        handlers: dict[str, Callable[[Any], object]] = {
            **dict.fromkeys(_ACKNOWLEDGED, lambda _: None),
            "window/showMessage": self._on_message,
            "textDocument/publishDiagnostics": self._on_push,
            "experimental/serverStatus": self._on_push,
            "workspace/configuration": lambda params: [configuration for _ in params["items"]],
            "workspace/workspaceFolders": lambda _: _folders(root),
        }
        self._rpc = Rpc(child.stdin, handlers)
        self._reading = asyncio.create_task(self._rpc.listen(child.stdout))
        self._reading.add_done_callback(lambda _: self._news.set())
        self._draining = asyncio.create_task(self._drain_errors())

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        root: Path,
        variables: dict[str, str],
        options: Json,
        configuration: Json,
        timeout: float,
    ) -> "Connection":
        try:
            child = await process.spawn(command, root, variables)
        except OSError as error:
            raise NoAnswer(f"could not be started: {error.strerror}") from error
        connection = cls(child, root, configuration, timeout)
        greeting = {
            "processId": os.getpid(),
            "rootUri": root.as_uri(),
            "workspaceFolders": _folders(root),
            "initializationOptions": options,
            "capabilities": _CAPABILITIES,
        }
        try:
            answer = await connection.request("initialize", greeting) or {}
            connection.notify("initialized", {})
        except BaseException:
            await connection.close()
            raise
        connection._capabilities = answer.get("capabilities") or {}
        connection.version = (answer.get("serverInfo") or {}).get("version") or "version unknown"
        return connection

    @property
    def alive(self) -> bool:
        return not self._reading.done()

    @property
    def encoding(self) -> Encoding:
        encoding: Encoding = self._capabilities.get("positionEncoding") or "utf-16"
        return encoding

    def provides(self, feature: str) -> bool:
        """A server says yes with `true` or with its options, which may be empty."""
        return self._capabilities.get(f"{feature}Provider") not in (None, False)

    def notify(self, method: str, params: Json) -> None:
        if self.alive:
            self._rpc.notify(method, params)

    async def request(self, method: str, params: Json, tries: int = 4) -> Any:
        response = self._rpc.request(method, params)
        either: list[asyncio.Future[Any]] = [response, self._reading]
        try:
            await asyncio.wait(either, timeout=self._timeout, return_when="FIRST_COMPLETED")
        finally:
            is_unanswered = response.cancel()
        if is_unanswered:
            raise await self._silence()
        if not (error := response.result().get("error")):
            return response.result().get("result")
        if error.get("code") in _ASK_AGAIN and tries > 1:
            return await self.request(method, params, tries - 1)
        raise Refused(method, error)

    def forget_push(self, uri: str) -> None:
        self._pushes.pop(to_fs_path(uri), None)

    async def pushed(self, uri: str, is_final: Callable[[Json], bool]) -> list[Json]:
        items: list[Json] = (await self._await_push(to_fs_path(uri), is_final))["diagnostics"]
        return items

    async def reach_status(self, is_wanted: Callable[[Json], bool]) -> None:
        await self._await_push(None, is_wanted)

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
        return Died(f"stopped: {last_line}" if last_line else "stopped with no error message")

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
