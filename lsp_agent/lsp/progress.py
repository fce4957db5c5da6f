"""Each running task as work-done progress."""

import asyncio
import uuid

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_agent.lsp.connection import EditorConnection, plain_message

_FEW_FILES = 50


class ProgressBars:
    def __init__(self, server: EditorConnection) -> None:
        self._server = server
        self._messages: dict[str, asyncio.Queue[str | None]] = {}
        self.sessions: dict[types.ProgressToken, str] = {}

    def begin(self, session: str, title: str, *, cancellable: bool = True) -> None:
        if self._server.capability("window.work_done_progress"):
            self._messages[session] = asyncio.Queue()
            self._server.in_background(
                self._show(
                    session,
                    types.WorkDoneProgressBegin(title=title, cancellable=cancellable),
                    self._messages[session],
                )
            )

    def report(self, session: str, message: str) -> None:
        if messages := self._messages.get(session):
            messages.put_nowait(plain_message(message))

    def end(self, session: str) -> None:
        if messages := self._messages.pop(session, None):
            messages.put_nowait(None)

    def count(self, name: str, title: str, done: int, total: int) -> None:
        """For work that is not a task. A few files are done too soon to be worth a bar."""
        if name not in self._messages and total - done > _FEW_FILES:
            self.begin(name, title, cancellable=False)
        self.report(name, f"{done:,} of {total:,} files")
        if done >= total:
            self.end(name)

    async def _show(
        self, session: str, start: types.WorkDoneProgressBegin, messages: asyncio.Queue[str | None]
    ) -> None:
        """The work does not wait for the editor to agree to a bar, so its reports queue up meanwhile."""
        progress = self._server.work_done_progress
        token = str(uuid.uuid4())
        try:
            await progress.create_async(token)
        except JsonRpcException:
            return
        self.sessions[token] = session
        progress.begin(token, start)
        while (message := await messages.get()) is not None:
            progress.report(token, types.WorkDoneProgressReport(message=message))
        progress.end(token, types.WorkDoneProgressEnd())
        del self.sessions[token]
