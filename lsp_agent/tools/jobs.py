"""The commands that one turn has running."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from itertools import count
from typing import Any

from lsp_agent.core.errors import ToolError
from lsp_agent.sandbox import Output, Ran
from lsp_agent.workspace.snapshot import Snapshot

MAX_JOBS = 4


@dataclass(frozen=True)
class Job:
    name: str
    call_id: str  # of the call that started it
    task: asyncio.Task[Ran]
    output: Output
    snapshot: Snapshot  # what it was started on
    where: str  # said with its output, unless that is the sandbox
    is_offline: bool

    async def end(self) -> None:
        if not self.task.cancelling():
            self.task.cancel()
        await asyncio.wait([self.task])
        if not self.task.cancelled():
            self.task.exception()  # or asyncio would log it, where nobody polls


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._numbers = count(1)

    def require_room(self) -> None:
        if sum(not job.task.done() for job in self._jobs.values()) >= MAX_JOBS:
            raise ToolError("too_many", f"{MAX_JOBS} jobs are running.", "Wait for one, or stop one.")

    def start(
        self,
        call_id: str,
        work: Coroutine[Any, Any, Ran],
        output: Output,
        snapshot: Snapshot,
        where: str,
        *,
        is_offline: bool,
    ) -> Job:
        name = str(next(self._numbers))
        job = Job(name, call_id, asyncio.create_task(work), output, snapshot, where, is_offline)
        self._jobs[job.name] = job
        return job

    def named(self, name: str) -> Job:
        if name not in self._jobs:
            known = f"The jobs are: {', '.join(self._jobs)}." if self._jobs else "A job ends with its turn."
            raise ToolError("not_found", f"There is no job {name!r}.", known)
        return self._jobs[name]

    def printed_by(self, call_id: str) -> str:
        """What the command of a call that was cut short had printed."""
        return "".join(job.output.take() for job in self._jobs.values() if job.call_id == call_id)

    def forget(self, job: Job) -> None:
        del self._jobs[job.name]

    async def close(self) -> None:
        await asyncio.gather(*(job.end() for job in self._jobs.values()))
