"""Where texts are turned into records: in a worker process or, failing that, in a thread."""

import asyncio
import logging
import marshal
import os
from collections.abc import Sequence
from pathlib import Path

from lsp_agent import process
from lsp_agent.symbols import worker
from lsp_agent.symbols.records import Record

logger = logging.getLogger(__name__)

_MAX_WORKERS = 16


def core_count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MAX_WORKERS)


class Parser:
    """Takes one batch at a time. Its process starts with the first batch, and must be ended by `aclose`."""

    def __init__(self, project: Path, in_thread: bool) -> None:
        self._project = project
        self._in_thread = in_thread
        self._process: asyncio.subprocess.Process | None = None

    async def records_of(self, files: Sequence[tuple[str, str]]) -> list[Record]:
        if files and not self._in_thread:
            try:
                return await self._ask_worker(files)
            except (OSError, EOFError) as error:
                logger.warning("A symbol worker failed, so a thread takes over: %r", error)
                self._in_thread = True
        return await asyncio.to_thread(worker.records_of, files)

    async def aclose(self) -> None:
        if self._process:
            await process.end(self._process)

    async def _ask_worker(self, files: Sequence[tuple[str, str]]) -> list[Record]:
        if not self._process:
            self._process = await process.spawn_module(worker.__name__, self._project)
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        requests.write(worker.framed(files))
        await requests.drain()
        (length,) = worker.LENGTH.unpack(await replies.readexactly(worker.LENGTH.size))
        return list(map(Record._make, marshal.loads(await replies.readexactly(length))))
