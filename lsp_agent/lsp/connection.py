"""The connection to the editor: its documents, its capabilities, and the tasks that run on its behalf."""

import asyncio
import logging
from collections.abc import Coroutine, Mapping
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.lsp.documents import Documents

logger = logging.getLogger(__name__)


class EditorConnection(LanguageServer):
    def __init__(self, name: str, version: str, **options: Any) -> None:
        super().__init__(name, version, **options)
        self.documents = Documents()
        self.has_plugin = False
        self.plugin_stores_keys = False
        self.plugin_shows_questions = False
        self.plugin_takes_deltas = False
        self.plugin_lends_models = False
        self.settings: Mapping[str, Any] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def capability(self, path: str) -> Any:
        """One of the editor's capabilities by its dotted name, or None."""
        found: Any = self.client_capabilities
        for name in path.split("."):
            found = getattr(found, name, None)
        return found

    def show(self, kind: types.MessageType, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(type=kind, message=plain_message(message)))

    def show_error(self, error: BaseException) -> None:
        self.show(types.MessageType.Error, f"lsp-agent: {error}")

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Starts a task whose failure is shown to the user, and which ends with the server."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    async def cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            if not isinstance(error, UserError | ToolError):
                logger.error("A command failed", exc_info=error)
            self.show_error(error)


def plain_message(text: str) -> str:
    """VS Code turns Markdown links in a message into buttons, and those can run commands."""
    return text.replace("](", "] (")
