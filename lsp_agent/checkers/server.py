"""One checker on one folder: started when first needed, kept warm, and replaced when it cannot go on."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lsp_agent.checkers import python_environment
from lsp_agent.checkers.connection import Connection, Died, NoAnswer
from lsp_agent.checkers.documents import Document, Documents, read_documents
from lsp_agent.checkers.questions import Memory, Questions
from lsp_agent.checkers.table import CheckerSpec
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing, changed_paths

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Setting:
    """Where checkers run."""

    project: Path  # the real root, in which programs are looked up
    environment: Callable[[], Path | None]
    timeout: float
    idle: float


@dataclass(frozen=True)
class _Running:
    connection: Connection
    documents: Documents
    installed: object
    memory: Memory


@dataclass(frozen=True)
class _Wanted:
    listing: Listing
    overlays: dict[str, Document]
    installed: object


class CheckerServer:
    def __init__(self, spec: CheckerSpec, setting: Setting) -> None:
        self.spec = spec
        self._setting = setting
        self._running: _Running | None = None
        self._turn = asyncio.Lock()  # a checker can hold only one snapshot at a time
        self._idling: asyncio.Task[None] | None = None

    async def ask(self, snapshot: Snapshot, question: Callable[[Questions], Awaitable[Answer]]) -> Answer:
        """Raises `NoAnswer`. A checker that died is given one more start."""
        async with self._turn:
            if self._idling:
                self._idling.cancel()
            try:
                try:
                    return await self._ask_once(snapshot, question)
                except Died:
                    return await self._ask_once(snapshot, question)
            finally:
                self._idling = asyncio.create_task(self._stop_when_idle())

    async def close(self) -> None:
        async with self._turn:
            if self._idling:
                self._idling.cancel()
                await asyncio.wait([self._idling])
            await self._stop()

    async def _ask_once(
        self, snapshot: Snapshot, question: Callable[[Questions], Awaitable[Answer]]
    ) -> Answer:
        wanted = await asyncio.to_thread(self._wanted, snapshot)
        if self._running and self._outdated(self._running, wanted):
            await self._stop()
        running = self._running = self._running or await self._start(snapshot.root, wanted)
        running.documents.report_disk(wanted.listing)
        questions = Questions(
            self.spec, running.connection, running.documents, running.memory, snapshot, wanted.overlays
        )
        try:
            return await question(questions)
        except NoAnswer:
            await self._stop()  # it may hang, and a fresh one may not
            raise
        except (KeyError, TypeError) as error:
            await self._stop()
            raise NoAnswer(f"gave an answer that LSP does not allow ({error!r})") from error

    def _wanted(self, snapshot: Snapshot) -> _Wanted:
        overlays = read_documents(snapshot, filter(self.spec.handles, snapshot.overlays()))
        installed = python_environment.installed_stamp(self._setting.environment())
        return _Wanted(snapshot.tree.scan(), overlays, installed)

    def _outdated(self, running: _Running, wanted: _Wanted) -> bool:
        changed = changed_paths(running.documents.listing.files, wanted.listing.files)
        settings_changed = any(map(self.spec.is_settings, changed))
        return settings_changed or running.installed != wanted.installed or not running.connection.alive

    async def _start(self, root: Path, wanted: _Wanted) -> _Running:
        setting = self._setting
        program = await asyncio.to_thread(self.spec.program, setting.project)
        if program is None:
            raise NoAnswer(f"is not installed: {self.spec.command[0]} was not found")
        variables = await asyncio.to_thread(lambda: python_environment.variables(setting.environment()))
        connection = await Connection.start(self.spec, program, root, variables, setting.timeout)
        return _Running(connection, Documents(connection, root, wanted.listing), wanted.installed, Memory())

    async def _stop(self) -> None:
        running, self._running = self._running, None
        if running:
            await asyncio.shield(running.connection.close())

    async def _stop_when_idle(self) -> None:
        await asyncio.sleep(self._setting.idle)
        async with self._turn:
            await self._stop()
