"""Tells which paths under a root may have changed, so that only those need a `stat`. These calls block."""

import logging
import os
from collections.abc import Collection
from pathlib import Path

from lsp_agent.system import file_events

_FOLDERS_IN_A_QUEUE = 1000  # watchfiles holds the interpreter's lock while it sets them up
_MAX_QUEUES = 12  # a user usually has 128 in all
_MAX_CHANGES = 1000  # after a burst of more, the kernel may have dropped some
_MAX_FAILURES = 3

logger = logging.getLogger(__name__)


class Watcher:
    """Only listed folders are watched, never ignored ones. A folder's parent is watched if it is."""

    def __init__(self, root: Path) -> None:
        self.folders: frozenset[str] = frozenset()  # those whose changes are reported; the root is ""
        self._root = root
        self._queues: list[file_events.EventQueue] = []
        self._identity: tuple[int, int] | None = None
        self._room: int | None = None
        self._failures = 0

    def watch(self, folders: Collection[str]) -> None:
        """As many of them as there is room for. What changed before this call is not reported."""
        if len(self._queues) == _MAX_QUEUES and len(self.folders) < _MAX_QUEUES * _FOLDERS_IN_A_QUEUE // 2:
            self.close()  # most of their folders are gone
        if self._room is None:
            self._room = file_events.available_watches(self._root)
        if self._failures >= _MAX_FAILURES or len(self.folders) >= self._room:
            return
        wanted = sorted({*folders} - self.folders)[: self._room - len(self.folders)]
        try:
            self._identity = self._identity or self._identity_now()
            while wanted and len(self._queues) < _MAX_QUEUES:
                some, wanted = wanted[:_FOLDERS_IN_A_QUEUE], wanted[_FOLDERS_IN_A_QUEUE:]
                self._queues.append(file_events.EventQueue([self._file(folder) for folder in some]))
                self.folders = self.folders.union(some)
        except OSError as error:
            self._note(error)

    def changed(self) -> set[str] | None:
        """The paths in the watched folders that changed since the last call. None if any may have."""
        if not self._queues:
            return set()
        try:
            changes = [change for queue in self._queues for change in queue.take().items()]
            if self._identity_now() != self._identity:
                raise OSError("another folder has taken the root's place")
        except OSError as error:
            self._note(error)
            self.close()
            return None
        prefix = len(self._file(""))
        paths = [(file[prefix:].removeprefix("/"), came_or_went) for file, came_or_went in changes]
        # A folder that takes the name of a watched one has no watch.
        if gone := {path for path, came_or_went in paths if came_or_went and path in self.folders}:
            below = tuple(f"{folder}/".removeprefix("/") for folder in gone)
            self.folders = frozenset(each for each in self.folders - gone if not each.startswith(below))
        return None if gone or len(paths) > _MAX_CHANGES else {path for path, _ in paths}

    def close(self) -> None:
        for queue in self._queues:
            queue.close()
        self._queues, self.folders, self._identity = [], frozenset(), None

    def _file(self, path: str) -> str:
        return str(self._root / path)

    def _identity_now(self) -> tuple[int, int]:
        status = os.stat(self._root)  # noqa: PTH116
        return status.st_dev, status.st_ino

    def _note(self, error: OSError) -> None:
        self._failures += 1
        logger.info("File events failed in %s, so it is scanned: %s", self._root, error)
