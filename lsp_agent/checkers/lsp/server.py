"""One language server on one folder: started when first needed, kept warm, and replaced when it must be."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lsp_agent.checkers.lsp.client import LanguageClient, RunningServer
from lsp_agent.checkers.lsp.connection import Connection, Died
from lsp_agent.checkers.lsp.documents import Documents, OpenText, read_documents
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.spec import Checker, NoAnswer
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing, changed_paths

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class View:
    """What a server is to see."""

    snapshot: Snapshot
    environment: Path | None
    opened: Collection[str] = ()  # sent even if they read as on disk, where it may be slow to look


@dataclass(frozen=True)
class _Wanted:
    listing: Listing
    overlays: dict[str, OpenText]
    installed: object


class ManagedServer:
    def __init__(self, spec: ServerSpec, timeout: float, idle: float) -> None:
        self._spec = spec
        self._timeout = timeout
        self._idle = idle
        self._running: RunningServer | None = None
        self._turn = asyncio.Lock()  # a server can hold only one snapshot at a time
        self._idling: asyncio.Task[None] | None = None

    async def ask(
        self, checker: Checker, view: View, question: Callable[[LanguageClient], Awaitable[Answer]]
    ) -> Answer:
        """Raises `NoAnswer`. A server that died is given one more start."""
        async with self._turn:
            if self._idling:
                self._idling.cancel()
            try:
                try:
                    return await self._ask_once(checker, view, question)
                except Died:
                    return await self._ask_once(checker, view, question)
            finally:
                self._idling = asyncio.create_task(self._stop_when_idle())

    @property
    def is_running(self) -> bool:
        return self._running is not None or self.is_busy

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    async def close(self) -> None:
        async with self._turn:
            if self._idling:
                self._idling.cancel()
                await asyncio.wait([self._idling])
            await self._stop()

    async def _ask_once(
        self, checker: Checker, view: View, question: Callable[[LanguageClient], Awaitable[Answer]]
    ) -> Answer:
        wanted = await view.snapshot.once((self, *view.opened), lambda: self._wanted(checker, view))
        if self._running and self._is_outdated(self._running, wanted):
            await self._stop()
        running = self._running = self._running or await self._start(checker, view, wanted)
        running.documents.report_disk(wanted.listing)
        try:
            return await question(LanguageClient(running, checker, view.snapshot, wanted.overlays))
        except NoAnswer:
            await self._stop()  # it may hang, and a fresh one may not
            raise
        except (KeyError, TypeError) as error:
            await self._stop()
            raise NoAnswer(f"gave an answer that LSP does not allow ({error!r})") from error

    def _wanted(self, checker: Checker, view: View) -> _Wanted:
        snapshot = view.snapshot
        paths = filter(self._spec.handles, sorted({*snapshot.overlays(), *view.opened}))
        installed = self._spec.installed_stamp(checker, view.environment)
        return _Wanted(snapshot.listing(), read_documents(snapshot, paths), installed)

    def _is_outdated(self, running: RunningServer, wanted: _Wanted) -> bool:
        changed = changed_paths(running.documents.listing.files, wanted.listing.files)
        # A server that watches the disk for itself may not have seen the change yet.
        is_news = self._spec.is_settings if self._spec.hears_of_changes else self._spec.reads
        return (
            any(map(is_news, changed))
            or running.documents.listing.aliases != wanted.listing.aliases
            or running.installed != wanted.installed
            or not running.connection.alive
        )

    async def _start(self, checker: Checker, view: View, wanted: _Wanted) -> RunningServer:
        spec, root = self._spec, view.snapshot.root
        if checker.program is None:
            raise NoAnswer(f"is not installed: {spec.command[0]} was not found")
        connection = await Connection.start(
            [str(checker.program), *await spec.arguments(checker.program)],
            root / spec.folder(checker),
            await asyncio.to_thread(spec.environment_variables, view.environment),
            await asyncio.to_thread(spec.initialization_options, checker),
            await asyncio.to_thread(spec.configuration, checker),
            self._timeout,
        )
        try:
            await spec.wait_until_ready(connection)
        except BaseException:
            await connection.close()
            raise
        return RunningServer(spec, connection, Documents(connection, root, wanted.listing), wanted.installed)

    async def _stop(self) -> None:
        running, self._running = self._running, None
        if running:
            await asyncio.shield(running.connection.close())

    async def _stop_when_idle(self) -> None:
        await asyncio.sleep(self._idle)
        async with self._turn:
            await self._stop()
