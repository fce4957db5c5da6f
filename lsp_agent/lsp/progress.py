"""Each running task as work-done progress."""

import asyncio
import uuid

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_agent.lsp.server import AgentServer, plain_message


class ProgressBars:
    def __init__(self, server: AgentServer) -> None:
        self._server = server
        self._messages: dict[str, asyncio.Queue[str | None]] = {}
        self.sessions: dict[types.ProgressToken, str] = {}

    def begin(self, session: str, title: str) -> None:
        if self._server.capability("window.work_done_progress"):
            self._messages[session] = asyncio.Queue()
            self._server.in_background(self._show(session, title, self._messages[session]))

    def report(self, session: str, message: str) -> None:
        if messages := self._messages.get(session):
            messages.put_nowait(plain_message(message))

    def end(self, session: str) -> None:
        if messages := self._messages.pop(session, None):
            messages.put_nowait(None)

    async def _show(self, session: str, title: str, messages: asyncio.Queue[str | None]) -> None:
        """The work does not wait for the editor to agree to a bar, so its reports queue up meanwhile."""
        progress, token = self._server.work_done_progress, str(uuid.uuid4())
        try:
            await progress.create_async(token)
        except JsonRpcException:
            return
        self.sessions[token] = session
        progress.begin(token, types.WorkDoneProgressBegin(title=title, cancellable=True))
        while (message := await messages.get()) is not None:
            progress.report(token, types.WorkDoneProgressReport(message=message, cancellable=True))
        progress.end(token, types.WorkDoneProgressEnd())
        del self.sessions[token]
