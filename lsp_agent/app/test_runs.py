"""A session's tests, which run while the user already looks at the preview."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from lsp_agent.agent import Journal
from lsp_agent.app.approvals import Approvals
from lsp_agent.app.project import Project
from lsp_agent.config import grants
from lsp_agent.config.settings import PermissionSettings, named_paths
from lsp_agent.core.entries import Tested
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.printouts import plain
from lsp_agent.core.suites import SuiteRun
from lsp_agent.core.tasks import Contract
from lsp_agent.core.wishes import Wish
from lsp_agent.permissions import reads_everything
from lsp_agent.permissions.rules import under_rules
from lsp_agent.sandbox import Access, Output
from lsp_agent.suites import Suite, judge_suite, runner_variables
from lsp_agent.workspace.snapshot import Snapshot

_TRIES = 3  # typing during a run makes its result stale
_OUTPUT_BYTES = 2**22


class TestRunner:
    def __init__(self, project: Project, journal: Journal) -> None:
        self._project = project
        self._journal = journal
        self._transcript = journal.transcript
        self._task: asyncio.Task[None] | None = None
        self._is_running = False

    def current(self, fingerprint: str) -> SuiteRun:
        """What can be said of the files as they are now."""
        command, last = self._project.settings.tests.command, self._transcript.tests
        if self._is_running:
            return SuiteRun("running", command=command or "")
        if last and last.judged == fingerprint:
            return last
        if last and last.status != "not_run":
            return SuiteRun("not_run", f"they {last.status} before the latest changes", last.command)
        return SuiteRun("not_run", "" if command else "no test command is set (tests.command)", command or "")

    async def start_if_due(self, on_result: Callable[[], Awaitable[None]]) -> None:
        report, last = self._transcript.report, self._transcript.tests
        is_code = not all(path.startswith(".lsp-agent/") for path in self._transcript.draft.paths)
        if self._project.settings.tests.command and report and report.acceptable and is_code:
            await self.wait()  # for one that was cancelled
            if not (last and last.judged == report.judged and last.status != "not_run"):
                self._is_running = True
                self._task = asyncio.create_task(self._test(on_result))

    def cancel(self) -> bool:
        """Whether they were running."""
        was_running, self._is_running = self._is_running, False
        if self._task:
            self._task.cancel()
        return was_running

    async def wait(self) -> bool:
        """Whether a run has just come to its end."""
        if task := self._task:
            await asyncio.wait([task])
            self._task = None if self._task is task else self._task
        return bool(task and not task.cancelled() and task.result() is None)

    async def run_now(self) -> SuiteRun:
        command = self._project.settings.tests.command
        return await self._judged() if command and self._transcript.draft else self.current("")

    def for_the_model(self, tests: SuiteRun) -> list[str]:
        """Their output may quote any file, so a task that may read less gets only the names."""
        lines = [f"Counts: {name}" for name in tests.failures]
        lines += (f"Fails without your draft too, so leave it: {name}" for name in tests.old_failures[:10])
        contract = under_rules(self._transcript.task.contract, PermissionSettings())
        return lines + [tests.output] * reads_everything(contract)

    async def _test(self, on_result: Callable[[], Awaitable[None]]) -> None:
        await self._judged()
        self._is_running = False
        await on_result()

    async def _judged(self) -> SuiteRun:
        checks, command = self._project.checks, self._project.settings.tests.command or ""
        said = (
            part
            for task in self._transcript.state.asked
            for part in (task.objective, *(a.text for a in task.attachments))
        )
        request, judged = "\n".join(said), await asyncio.to_thread(checks.fingerprint, self._view())
        try:
            suite = Suite(command, partial(self._run, await self._permitted(command)))
            for _ in range(_TRIES):
                judged = await asyncio.to_thread(checks.fingerprint, snapshot := self._view())
                result = await judge_suite(suite, snapshot, request)
                if judged == await asyncio.to_thread(checks.fingerprint, self._view()):
                    break
        except (Refusal, UserError) as trouble:
            result = SuiteRun("not_run", str(trouble).rstrip("."), command)
        self._journal.record(Tested(result := replace(result, judged=judged)))
        return result

    async def _permitted(self, command: str) -> Wish:
        """The settings are the user's leave for what they name. Unsandboxed, they run the model's code."""
        project = self._project
        settings, is_confined = project.settings.tests, await project.sandbox.is_confined()
        await Approvals(project, self._journal.session).permit(
            Wish(command, confined=is_confined), what="the tests"
        )
        remembered = await asyncio.to_thread(grants.remembered, project.home, project.root, project.members)
        wishes = [
            Wish(command, settings.network, settings.expose),
            *(w for w in remembered if w.command == command),
        ]
        return Wish(
            command, any(w.network for w in wishes), tuple(path for w in wishes for path in w.exposed)
        )

    async def _run(self, wish: Wish, snapshot: Snapshot) -> tuple[int | None, str]:
        settings, output = self._project.settings, Output(_OUTPUT_BYTES)
        exposed = await asyncio.to_thread(named_paths, wish.exposed, snapshot.root)
        # The tests need all of the code.
        contract = under_rules(Contract(), settings.permissions)
        access = Access(contract, wish.network, tuple(exposed), runner_variables(), sees_orphans=False)
        # What the draft's run left behind could fail again, and make a new failure look old.
        lane = "tests" if snapshot.draft else "tests-before"
        ran = await self._project.sandbox.run(
            snapshot, wish.command, lane=lane, timeout=settings.tests.timeout, access=access, output=output
        )
        return ran.exit_code, await asyncio.to_thread(
            lambda: plain(output.take()).replace(f"{ran.root}/", "")
        )

    def _view(self) -> Snapshot:
        return self._project.view(self._transcript.draft)
