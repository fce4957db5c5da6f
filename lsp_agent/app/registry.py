"""The sessions that are open: those that are working, or have a review pending."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from lsp_agent.app.project import Project
from lsp_agent.app.session import Session
from lsp_agent.core.entries import Client
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Event


class Registry:
    def __init__(self, client: Client, emit: Callable[[Event], None], clock: Callable[[], float]) -> None:
        self.open: dict[str, Session] = {}
        self._client = client
        self._emit = emit
        self._clock = clock
        self._reopening = asyncio.Lock()  # a second opener would take the first for another window

    async def new(self, project: Project) -> Session:
        log = await asyncio.to_thread(project.store.create)
        return Session(project, log, self._client, self.open, self._emit, self._clock)

    async def reopen(self, project: Project, name: str) -> Session:
        name = await asyncio.to_thread(project.store.find, name)
        async with self._reopening:
            if name in self.open:
                return self.open[name]
            log = await asyncio.to_thread(project.store.reopen, name)
            return Session(project, log, self._client, self.open, self._emit, self._clock)

    def holding(self, place: Path) -> list[Session]:
        return [session for session in self.open.values() if place.is_relative_to(session.project.root)]

    def under_review(self, name: str) -> Session:
        if name not in self.open:
            raise UserError("That review is over.")
        return self.open[name]

    @asynccontextmanager
    async def borrowed(self, project: Project, name: str | None) -> AsyncIterator[Session]:
        """A session to look at or to record something in. One that was closed is closed again."""
        was_open = set(self.open)
        session = await (self.reopen(project, name) if name else self.new(project))
        try:
            yield session
        finally:
            if session.id not in was_open and not session.is_working:
                async with session.busy:
                    if session.is_open:
                        await session.put_away()
