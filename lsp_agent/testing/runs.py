"""Runs one suite in the sandbox: with the draft, without it, or with only the draft's tests."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from lsp_agent.project import Workspace
from lsp_agent.sandbox import Access, Output, Ran, Sandbox
from lsp_agent.testing.instruments import ROOT_VARIABLE, Instruments
from lsp_agent.testing.related import holds_tests
from lsp_agent.testing.results import Case, Reading, Subset
from lsp_agent.testing.statements import Statement
from lsp_agent.testing.suites import Suite
from lsp_agent.workspace.cancellation import run_to_completion
from lsp_agent.workspace.diff import is_rewritten
from lsp_agent.workspace.snapshot import Snapshot

QUIET_SECONDS = 10.0  # with no output, before a run is compared with one without the draft
HANG_SECONDS = 30.0  # the least time that a run has before it counts as hanging
_HANG_FACTOR = 5  # and how many times as long as without the draft
_OUTPUT_BYTES = 2**25

Watched: TypeAlias = Mapping[str, Sequence[Statement]]
Watchdog: TypeAlias = Callable[[Output], Awaitable[None]]  # returns when the run is to be given up


@dataclass(frozen=True)
class SuiteRuns:
    suite: Suite
    snapshot: Snapshot  # with the draft
    workspace: Workspace
    sandbox: Sandbox
    access: Access
    timeout: float
    scratch: Path
    may_overlap: bool  # two runs cannot meet, as they could in one database
    baselines: dict[Subset | None, Reading] = field(default_factory=dict)

    async def with_draft(self, subset: Subset | None = None, watched: Watched | None = None) -> Reading:
        async def watchdog(output: Output) -> None:
            await self._until_it_hangs(output, subset)

        return await self._run(self.snapshot, "tests", subset, watched or {}, watchdog)

    async def without_draft(self, subset: Subset | None = None) -> Reading:
        """The tests of a file that the draft moves go by its new name.

        It has a work directory of its own: what the draft's run built could make a new failure look old.
        """
        moved = await self._moved_files()
        subset = subset and subset.renamed({new: old for old, new in moved.items()})
        if subset not in self.baselines:
            self.baselines[subset] = await self._run(
                self.snapshot.without_draft(), "tests-before", subset, {}
            )
        return self.baselines[subset].renamed(moved)

    async def earlier_cases(self) -> dict[str, Case]:
        """All that has been run without the draft."""
        moved = await self._moved_files()
        return {case.id: case for reading in self.baselines.values() for case in reading.renamed(moved).cases}

    async def on_old_code(self, snapshot: Snapshot, subset: Subset | None, timeout: float) -> Reading:
        """`snapshot` has the draft's tests and none of its other changes."""
        return await replace(self, timeout=min(timeout, self.timeout))._run(snapshot, "tests-new", subset, {})

    async def together(
        self, one: Callable[[], Awaitable[Reading]], other: Callable[[], Awaitable[Reading]]
    ) -> tuple[Reading, Reading]:
        if not self.may_overlap:
            return await one(), await other()
        second = asyncio.ensure_future(other())
        try:
            return await one(), await second
        finally:
            await _ended(second)

    async def _moved_files(self) -> dict[str, str]:
        return await self.snapshot.once(_moved_test_files, lambda: _moved_test_files(self.snapshot))

    async def _run(
        self,
        snapshot: Snapshot,
        workdir: str,
        subset: Subset | None,
        watched: Watched,
        watchdog: Watchdog | None = None,
    ) -> Reading:
        if subset and not (subset := await asyncio.to_thread(_existing, subset, snapshot)).files:
            return Reading(nothing_ran=True)
        made: list[Instruments] = []
        try:
            await run_to_completion(
                lambda: made.append(
                    Instruments(self.scratch, self.suite, self.workspace, snapshot, subset, watched)
                )
            )
            output = Output(_OUTPUT_BYTES)
            ran = await self._execute(made[0], snapshot, workdir, output, watchdog)
            return await run_to_completion(lambda: made[0].read(ran, output.take()))
        finally:
            for instruments in made:
                await run_to_completion(instruments.remove)

    async def _execute(
        self,
        instruments: Instruments,
        snapshot: Snapshot,
        workdir: str,
        output: Output,
        watchdog: Watchdog | None,
    ) -> Ran:
        access = await asyncio.to_thread(instruments.access, self.access)
        began = time.monotonic()
        running = asyncio.create_task(
            self.sandbox.run(
                snapshot,
                instruments.command,
                workdir=workdir,
                timeout=self.timeout,
                access=access,
                output=output,
                given=lambda root: (b"", {ROOT_VARIABLE: str(root)}),
            )
        )
        tasks: list[asyncio.Future[Any]] = [running]
        if watchdog and self.may_overlap:
            tasks.append(asyncio.ensure_future(watchdog(output)))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                await _ended(task)
        if running.cancelled():
            tasks[-1].result()  # raises what stopped the watchdog, if it was no hang
            return Ran(None, "", "", snapshot.root, {}, {}, time.monotonic() - began)
        return running.result()

    async def _until_it_hangs(self, output: Output, subset: Subset | None) -> None:
        """A one-second suite should not have to use up the whole time limit."""
        began = time.monotonic()
        while True:
            received = output.received
            await asyncio.sleep(QUIET_SECONDS)
            if output.received == received:
                before = await self.without_draft(subset)
                allowed = max(HANG_SECONDS, _HANG_FACTOR * before.seconds)
                has_finished = before.exit_code is not None and before.passed and not before.stopped_early
                if has_finished and output.received == received and time.monotonic() - began >= allowed:
                    return


def _moved_test_files(snapshot: Snapshot) -> dict[str, str]:
    """From the old path to the new. To delete one and create its like is to move it."""
    changes = [change for change in snapshot.draft.changes if holds_tests(change.path)]
    moved = {change.old: change.path for change in changes if change.is_move and change.old}
    for gone in (change for change in changes if change.new is None):
        for new in (change for change in changes if change.old is None):
            if not is_rewritten(gone.base or "", new.text):
                moved.setdefault(gone.path, new.path)
    return moved


def _existing(subset: Subset, snapshot: Snapshot) -> Subset:
    files = (file for file in subset.files if (snapshot.root / file).is_dir() or snapshot.text(file))
    return replace(subset, files=tuple(files))


async def _ended(task: asyncio.Future[Any]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
