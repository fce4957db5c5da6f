"""Tests a draft with each suite that it calls for, and puts their results together."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from lsp_agent.config.settings import TestSettings
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.test_results import TestRun
from lsp_agent.project import Workspace
from lsp_agent.sandbox import Access, Sandbox
from lsp_agent.testing.causes import cause_of
from lsp_agent.testing.changed_lines import changed_lines, was_loaded
from lsp_agent.testing.comparison import compare
from lsp_agent.testing.history import History
from lsp_agent.testing.imports import failed_import
from lsp_agent.testing.judge import Judge, Judgement
from lsp_agent.testing.related import related_files, test_files_of
from lsp_agent.testing.results import Reading, Subset
from lsp_agent.testing.runs import SuiteRuns, Watched
from lsp_agent.testing.statements import changed_statements
from lsp_agent.testing.suites import Plan, Suite
from lsp_agent.workspace.snapshot import Snapshot

Baselines: TypeAlias = dict[Suite, dict[Subset | None, Reading]]
Progress: TypeAlias = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class Tester:
    sandbox: Sandbox
    workspace: Workspace
    settings: TestSettings
    folder: Path  # for the project's history of runs, and each run's records
    # What a suite may reach, or with None an import. It raises `ToolError` if that may not run.
    permit: Callable[[Suite | None], Awaitable[Access]]
    baselines: Baselines = field(default_factory=dict)  # they hold while the user's files stay the same

    async def test(
        self, snapshot: Snapshot, plan: Plan, request: str, on_progress: Progress | None = None
    ) -> TestRun:
        """`request` is all that the user said and attached. It stops at the first suite that fails."""
        watched = await asyncio.to_thread(changed_statements, snapshot)
        judged: dict[Suite, Judgement] = {}
        for suite in plan.suites:
            judged[suite] = await self._judge(suite, snapshot, request, watched, on_progress)
            if judged[suite].run.status == "failed":
                break
        run = _combined(judged) if judged else TestRun("not_run", plan.why_none)
        coverages = [each.whole.coverage for each in judged.values() if each.whole and each.whole.passed]
        if coverages and len(judged) == len(plan.suites):
            lines, unmeasured = await asyncio.to_thread(changed_lines, snapshot, watched, coverages)
            run = replace(run, changed_lines=lines, unmeasured=unmeasured)
        unloaded = [module for module in plan.modules if not was_loaded(module.path, coverages)]
        for module in unloaded if run.status != "failed" else ():
            if failed := await failed_import(module, snapshot, self.sandbox, await self.permit(None)):
                return replace(failed, changed_lines=run.changed_lines, unmeasured=run.unmeasured)
        return run

    async def try_out(self, snapshot: Snapshot, suite: Suite) -> TestRun:
        """Runs a suite on the user's files, as `doctor` does. The failing tests are `old_failures`."""
        runs = await self._runs(suite, snapshot)
        reading = await runs.without_draft()
        await self._remember(suite, await asyncio.to_thread(History.load, self.folder, suite), reading)
        return await self._explained(
            await asyncio.to_thread(compare, suite, reading, reading, ""), reading, runs
        )

    async def _judge(
        self, suite: Suite, snapshot: Snapshot, request: str, watched: Watched, on_progress: Progress | None
    ) -> Judgement:
        async def on_related(first: Reading) -> None:
            if on_progress:
                await on_progress(
                    f"the related tests have finished ({first.counts}), and the whole suite runs"
                )

        try:
            runs = await self._runs(suite, snapshot)
            history = await asyncio.to_thread(History.load, self.folder, suite)
            related = await asyncio.to_thread(related_files, snapshot, suite, history)
            own = {path: statements for path, statements in watched.items() if suite.could_run(path)}
            test_files = [*history.seconds_by_file] or await asyncio.to_thread(test_files_of, snapshot, suite)
            judgement = await Judge(runs, request, test_files).judge(related, own, on_related)
        except (ToolError, UserError) as trouble:
            return Judgement(TestRun("not_run", str(trouble).rstrip("."), is_excused=not suite.is_configured))
        run, whole = judgement.run, judgement.whole
        history.failing = sorted({name.replace("::", " > ").partition(" > ")[0] for name in run.failures})
        await self._remember(suite, history, whole if run.status == "passed" else None)
        return Judgement(await self._explained(run, whole, runs), whole) if whole else judgement

    async def _runs(self, suite: Suite, snapshot: Snapshot) -> SuiteRuns:
        access = replace(await self.permit(suite), folder=suite.folder, reports=self.settings.report)
        may_overlap = await self.sandbox.has_its_own_loopback() and not access.network
        # What kept a run from working, such as a missing package, may have been mended since.
        known = self.baselines.get(suite, {})
        self.baselines[suite] = baselines = {subset: run for subset, run in known.items() if run.passed}
        timeout = self.settings.timeout
        return SuiteRuns(
            suite,
            snapshot,
            self.workspace,
            self.sandbox,
            access,
            timeout,
            self.folder,
            may_overlap,
            baselines,
        )

    async def _remember(self, suite: Suite, history: History, whole: Reading | None) -> None:
        if whole:
            history.learn(whole)
        await asyncio.to_thread(history.save, self.folder, suite)

    async def _explained(self, run: TestRun, reading: Reading, runs: SuiteRuns) -> TestRun:
        """Names the cause of the failures that are not the draft's, where the output shows it."""
        if run.status == "failed" or not (run.status == "not_run" or run.old_failures):
            return run
        is_confined = await self.sandbox.is_confined()
        cause = await asyncio.to_thread(
            cause_of, reading.output, runs.suite, runs.snapshot, runs.access, is_confined=is_confined
        )
        if cause is None:
            return run
        return replace(run, cause=cause, detail=cause if run.status == "not_run" else run.detail)


def _combined(judged: dict[Suite, Judgement]) -> TestRun:
    """The worst result stands. A suite with no tests in it does not count beside one that has some."""
    runs = {suite: each.run for suite, each in judged.items()}
    empty = [
        suite
        for suite, each in judged.items()
        if each.whole and each.whole.nothing_ran and each.whole.is_clean
    ]
    if len(empty) < len(runs):
        runs = {suite: run for suite, run in runs.items() if suite not in empty or run.status == "failed"}
    status = next(
        each for each in ("failed", "not_run", "passed") if any(run.status == each for run in runs.values())
    )
    worst = next(run for run in runs.values() if run.status == status)
    details = [f"{suite.folder}: {run.detail or run.status.replace('_', ' ')}" for suite, run in runs.items()]
    results: Sequence[TestRun] = list(runs.values())
    return replace(
        worst,
        command="; ".join(map(str, runs)),
        detail=worst.detail if len(runs) == 1 else "; ".join(details),
        old_failures=tuple(name for run in results for name in run.old_failures),
        flaky=tuple(name for run in results for name in run.flaky),
        new_tests=tuple(dict.fromkeys(test for run in results for test in run.new_tests)),
        cause=next((run.cause for run in results if run.cause), ""),
        is_excused=status == "not_run" and all(run.is_excused or run.status == "passed" for run in results),
    )
