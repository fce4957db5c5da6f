"""One checker on one folder: started when first needed, kept warm, and replaced when it cannot go on."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lsp_agent.checkers import python_environment
from lsp_agent.checkers.connection import Connection, Died, NoAnswer
from lsp_agent.checkers.documents import Document, Documents, read_documents
from lsp_agent.checkers.questions import Questions
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.checkers.surveying import Running
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing, changed_paths

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Setting:
    """Where checkers run."""

    project: Path  # the real root
    environment: Callable[[], Path | None]
    timeout: float
    idle: float


@dataclass(frozen=True)
class _Wanted:
    listing: Listing
    overlays: dict[str, Document]
    installed: object


class CheckerServer:
    def __init__(self, spec: CheckerSpec, setting: Setting) -> None:
        self.spec = spec
        self._setting = setting
        self._running: Running | None = None
        self._turn = asyncio.Lock()  # a checker can hold only one snapshot at a time
        self._idling: asyncio.Task[None] | None = None

    async def ask(
        self,
        snapshot: Snapshot,
        question: Callable[[Questions], Awaitable[Answer]],
        opened: Collection[str] = (),
    ) -> Answer:
        """Raises `NoAnswer`. A checker that died is given one more start.

        The files in `opened` are sent to it even if they read as on disk, where it may be slow to look.
        """
        async with self._turn:
            if self._idling:
                self._idling.cancel()
            try:
                try:
                    return await self._ask_once(snapshot, question, opened)
                except Died:
                    return await self._ask_once(snapshot, question, opened)
            finally:
                self._idling = asyncio.create_task(self._stop_when_idle())

    async def close(self) -> None:
        async with self._turn:
            if self._idling:
                self._idling.cancel()
                await asyncio.wait([self._idling])
            await self._stop()

    async def _ask_once(
        self, snapshot: Snapshot, question: Callable[[Questions], Awaitable[Answer]], opened: Collection[str]
    ) -> Answer:
        wanted = await snapshot.once((self, *opened), lambda: self._wanted(snapshot, opened))
        if self._running and self._outdated(self._running, wanted):
            await self._stop()
        running = self._running = self._running or await self._start(snapshot.root, wanted)
        running.documents.report_disk(wanted.listing)
        try:
            return await question(Questions(running, snapshot, wanted.overlays))
        except NoAnswer:
            await self._stop()  # it may hang, and a fresh one may not
            raise
        except (KeyError, TypeError) as error:
            await self._stop()
            raise NoAnswer(f"gave an answer that LSP does not allow ({error!r})") from error

    def _wanted(self, snapshot: Snapshot, opened: Collection[str]) -> _Wanted:
        overlays = read_documents(
            snapshot, filter(self.spec.handles, sorted({*snapshot.overlays(), *opened}))
        )
        return _Wanted(snapshot.listing(), overlays, installed_stamp(self.spec, self._setting, snapshot))

    def _outdated(self, running: Running, wanted: _Wanted) -> bool:
        changed = changed_paths(running.documents.listing.files, wanted.listing.files)
        # A server that watches the disk for itself may not have seen the change yet.
        is_news = self.spec.is_settings if self.spec.hears_of_changes else self.spec.reads
        return (
            any(map(is_news, changed))
            or running.documents.listing.aliases != wanted.listing.aliases
            or running.installed != wanted.installed
            or not running.connection.alive
        )

    async def _start(self, root: Path, wanted: _Wanted) -> Running:
        if self.spec.program is None:
            raise NoAnswer(f"is not installed: {self.spec.command[0]} was not found")
        spec, setting = self.spec, self._setting
        python = await asyncio.to_thread(lambda: python_environment.variables(setting.environment()))
        variables = {**(python if spec.handles(".py") else {}), **spec.variables}
        connection = await Connection.start(spec, self.spec.program, root, variables, setting.timeout)
        return Running(spec, connection, Documents(connection, root, wanted.listing), wanted.installed)

    async def _stop(self) -> None:
        running, self._running = self._running, None
        if running:
            await asyncio.shield(running.connection.close())

    async def _stop_when_idle(self) -> None:
        await asyncio.sleep(self._setting.idle)
        async with self._turn:
            await self._stop()


def installed_stamp(spec: CheckerSpec, setting: Setting, snapshot: Snapshot) -> object:
    """Changes when a package is installed or removed, or a build is set up anew. It reads the disk."""
    generated = (setting.project / name for name in spec.generated)
    packages = spec.handles(".py") and snapshot.moment.once(
        setting, lambda: python_environment.installed_stamp(setting.environment())
    )
    return packages, tuple(file.stat().st_mtime_ns for file in generated if file.exists())
