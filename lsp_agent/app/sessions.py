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
from lsp_agent.core.ports import Editor
from lsp_agent.store import Log


class OpenSessions:
    def __init__(
        self, client: Client, editor: Editor | None, emit: Callable[[Event], None], clock: Callable[[], float]
    ) -> None:
        self.open: dict[str, Session] = {}
        self._client = client
        self._editor = editor
        self._emit = emit
        self._clock = clock
        self._reopening = asyncio.Lock()  # a second opener would take the first for another window

    async def new(self, project: Project, name: str | None = None) -> Session:
        """With a `name` that a front end chose, it is the session of that name if there is one."""
        if name in self.open:
            return self.open[name]
        log = await asyncio.to_thread(project.store.create, name=name)
        return self._add(project, log)

    async def reopen(self, project: Project, name: str) -> Session:
        name = await asyncio.to_thread(project.store.find, name)
        async with self._reopening:
            if name in self.open:
                return self.open[name]
            log = await asyncio.to_thread(project.store.reopen, name)
            return self._add(project, log)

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
            if session.id not in was_open:
                await session.close_if_idle()

    def _add(self, project: Project, log: Log) -> Session:
        session = Session(project, log, self._client, self._editor, self._emit, self._clock, self._remove)
        self.open[session.id] = session
        return session

    def _remove(self, session: Session) -> None:
        del self.open[session.id]
