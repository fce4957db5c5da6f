"""Keeps one project's symbol index up to date in the background."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Event, Indexing, Notice
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.workspace.snapshot import Snapshot

GRACE_SECONDS = 0.4  # enough for a small project or a warm cache; nothing waits for a cold index
_QUIET_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Indexer:
    def __init__(
        self, root: Path, cache: Path, view: Callable[[], Snapshot], emit: Callable[[Event], None]
    ) -> None:
        self.index = SymbolIndex(root, cache)
        self._root = root
        self._view = view
        self._emit = emit
        self._tasks: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._is_in_use = False
        self._has_warned = False

    def start(self) -> asyncio.Task[None]:
        self._is_in_use = True
        task = asyncio.create_task(self._refresh())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def catch_up(self, meanwhile: Awaitable[object]) -> None:
        """Waits briefly for the index, beside something that must be waited for anyway."""
        refreshing = self.start()
        await meanwhile
        await asyncio.wait([refreshing], timeout=GRACE_SECONDS)

    def disk_changed(self) -> None:
        """Schedules one update for a burst of file events, such as a checkout makes."""
        if self._timer:
            self._timer.cancel()
        if self._is_in_use:
            self._timer = asyncio.get_running_loop().call_later(_QUIET_SECONDS, self.start)

    async def close(self) -> None:
        self._is_in_use = False
        self.disk_changed()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.index.close()

    async def _refresh(self) -> None:
        try:
            await self.index.refresh(
                self._view(), lambda done, total: self._emit(Indexing(self._root, done, total))
            )
        except UserError:
            return  # the task or the command that needs the files says so
        except Exception:  # a task goes on without the map
            logger.exception("The symbol index could not be brought up to date")
        if self.index.trouble and not self._has_warned:
            self._has_warned = True
            self._emit(Notice("warning", self.index.trouble))
