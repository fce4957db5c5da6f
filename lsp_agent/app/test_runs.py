"""Runs a session's tests in the background, while the user already looks at the preview."""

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
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.terminal_output import plain
from lsp_agent.core.test_results import TestRun
from lsp_agent.permissions import reads_everything
from lsp_agent.permissions.rules import under_rules
from lsp_agent.sandbox import Access, Output
from lsp_agent.testing import TestSuite, judge_tests, runner_variables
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

    def current(self, fingerprint: str) -> TestRun:
        """The test result that holds for the files as they are now."""
        command, last = self._project.settings.tests.command, self._transcript.tests
        if self._is_running:
            return TestRun("running", command=command or "")
        if last and last.judged == fingerprint:
            return last
        if last and last.status != "not_run":
            return TestRun("not_run", f"they {last.status} before the latest changes", last.command)
        return TestRun("not_run", "" if command else "no test command is set (tests.command)", command or "")

    async def start_if_due(self, on_result: Callable[[], Awaitable[None]]) -> None:
        report, last = self._transcript.report, self._transcript.tests
        is_code = not all(path.startswith(".lsp-agent/") for path in self._transcript.draft.paths)
        if self._project.settings.tests.command and report and report.acceptable and is_code:
            await self.wait()  # for one that was cancelled
            if not (last and last.judged == report.judged and last.status != "not_run"):
                self._is_running = True
                self._task = asyncio.create_task(self._test(on_result))

    def cancel(self) -> bool:
        """Stops the tests, and returns whether they were running."""
        was_running, self._is_running = self._is_running, False
        if self._task:
            self._task.cancel()
        return was_running

    async def wait(self) -> bool:
        """Waits for the tests, and returns whether a run has just finished."""
        if task := self._task:
            await asyncio.wait([task])
            self._task = None if self._task is task else self._task
        return bool(task and not task.cancelled() and task.result() is None)

    async def run_now(self) -> TestRun:
        command = self._project.settings.tests.command
        return await self._judged() if command and self._transcript.draft else self.current("")

    def for_the_model(self, tests: TestRun) -> list[str]:
        """Describes a failed run. A task with limited reading gets only names: output may quote files."""
        lines = [f"Counts: {name}" for name in tests.failures]
        lines += (f"Fails without your draft too, so leave it: {name}" for name in tests.old_failures[:10])
        path_scope = under_rules(self._transcript.task.path_scope, PermissionSettings())
        return [*lines, tests.output] if reads_everything(path_scope) else lines

    async def _test(self, on_result: Callable[[], Awaitable[None]]) -> None:
        await self._judged()
        self._is_running = False
        await on_result()

    async def _judged(self) -> TestRun:
        checks, command = self._project.checks, self._project.settings.tests.command or ""
        said = (
            part
            for task in self._transcript.state.asked
            for part in (task.objective, *(a.text for a in task.attachments))
        )
        request = "\n".join(said)
        judged = await asyncio.to_thread(checks.fingerprint, self._view())
        try:
            suite = TestSuite(command, partial(self._run, await self._permitted(command)))
            for _ in range(_TRIES):
                snapshot = self._view()
                judged = await asyncio.to_thread(checks.fingerprint, snapshot)
                result = await judge_tests(suite, snapshot, request)
                if judged == await asyncio.to_thread(checks.fingerprint, self._view()):
                    break
        except (ToolError, UserError) as trouble:
            result = TestRun("not_run", str(trouble).rstrip("."), command)
        result = replace(result, judged=judged)
        self._journal.record(Tested(result))
        return result

    async def _permitted(self, command: str) -> PermissionRequest:
        """What the test settings already permit. With no sandbox, tests run the model's code."""
        project = self._project
        settings = project.settings.tests
        is_confined = await project.sandbox.is_confined()
        await Approvals(project, self._journal.session).permit(
            PermissionRequest(command, confined=is_confined), what="the tests"
        )
        remembered = await asyncio.to_thread(grants.remembered, project.home, project.root, project.members)
        requests = [
            PermissionRequest(command, settings.network, settings.expose),
            *(each for each in remembered if each.command == command),
        ]
        return PermissionRequest(
            command,
            any(each.network for each in requests),
            tuple(path for each in requests for path in each.exposed),
        )

    async def _run(self, permission: PermissionRequest, snapshot: Snapshot) -> tuple[int | None, str]:
        settings = self._project.settings
        output = Output(_OUTPUT_BYTES)
        exposed = await asyncio.to_thread(named_paths, permission.exposed, snapshot.root)
        # The tests need all of the code.
        path_scope = under_rules(PathScope(), settings.permissions)
        access = Access(
            path_scope, permission.network, tuple(exposed), runner_variables(), sees_orphans=False
        )
        # What the draft's run left behind could fail again, and make a new failure look old.
        workdir = "tests" if snapshot.draft else "tests-before"
        ran = await self._project.sandbox.run(
            snapshot,
            permission.command,
            workdir=workdir,
            timeout=settings.tests.timeout,
            access=access,
            output=output,
        )
        return ran.exit_code, await asyncio.to_thread(
            lambda: plain(output.take()).replace(f"{ran.root}/", "")
        )

    def _view(self) -> Snapshot:
        return self._project.view(self._transcript.draft)
