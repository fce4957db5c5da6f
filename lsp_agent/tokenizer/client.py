"""Starts the tokenizer in the background, asks it while it is ready, and ends it when it is idle."""

import asyncio
import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_agent import process
from lsp_agent.tokenizer import worker

_FOLDER_VARIABLE = "TIKTOKEN_CACHE_DIR"
_IDLE_SECONDS = 15 * 60

logger = logging.getLogger(__name__)

Question = tuple[Sequence[str], asyncio.Future[list[int] | None]]


class Tokenizer:
    def __init__(self, cache: Path) -> None:
        self.ready = asyncio.Event()
        self._tables = Path(os.environ.get(_FOLDER_VARIABLE) or cache / "tiktoken")
        self._questions: asyncio.Queue[Question] = asyncio.Queue()
        self._serving: asyncio.Task[None] | None = None
        self._is_expected = False
        self._failed: set[bool] = set()  # with a download, and without

    def expect_use(self, project: Path, *, may_download: bool) -> None:
        """Loads the table from the second call on, since most fixes are over after one request."""
        is_running = self._serving is not None and not self._serving.done()
        if self._is_expected and not is_running and may_download not in self._failed:
            self._serving = asyncio.create_task(self._serve(project, may_download))
        self._is_expected = True

    async def count(self, texts: Sequence[str]) -> list[int] | None:
        """None, at once, while the table is not loaded."""
        if not self.ready.is_set():
            return None
        answer: asyncio.Future[list[int] | None] = asyncio.get_running_loop().create_future()
        self._questions.put_nowait((texts, answer))
        return await asyncio.shield(answer)

    async def close(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])

    async def _serve(self, project: Path, may_download: bool) -> None:
        if not (may_download or await asyncio.to_thread(self._tables.is_dir)):
            return
        child = None
        try:
            arguments = [worker.MAY_DOWNLOAD] if may_download else []
            variables = {_FOLDER_VARIABLE: str(self._tables)}
            child = await process.spawn_module(worker.__name__, project, arguments, variables)
            await self._answer_all(child)
        except TimeoutError:
            pass  # idle
        except (OSError, ValueError) as error:
            logger.info("There is no tokenizer, so sizes are estimated from bytes: %r", error)
            self._failed.add(may_download)
        finally:
            self.ready.clear()
            while not self._questions.empty():
                self._questions.get_nowait()[1].set_result(None)
            if child:
                await process.end(child)

    async def _answer_all(self, child: asyncio.subprocess.Process) -> None:
        assert child.stdin and child.stdout
        json.loads(await child.stdout.readline())
        self.ready.set()
        while True:
            async with asyncio.timeout(_IDLE_SECONDS):
                texts, answer = await self._questions.get()
            counts = None
            try:
                child.stdin.write(json.dumps(texts).encode() + b"\n")
                await child.stdin.drain()
                counts = json.loads(await child.stdout.readline())
            finally:
                answer.set_result(counts)


@dataclass(frozen=True)
class TokenizerFor:
    """The one tokenizer, as a turn in one project and with one model uses it."""

    shared: Tokenizer
    project: Path
    may_download: bool

    @property
    def is_ready(self) -> bool:
        return self.shared.ready.is_set()

    def expect_use(self) -> None:
        self.shared.expect_use(self.project, may_download=self.may_download)

    async def count(self, texts: Sequence[str]) -> list[int] | None:
        return await self.shared.count(texts)
