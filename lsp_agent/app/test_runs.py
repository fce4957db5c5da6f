"""Runs a session's tests in the background, while the user already looks at the preview."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path

from lsp_agent.agent import Journal
from lsp_agent.app.approvals import Approvals
from lsp_agent.app.project import Project
from lsp_agent.config import grants
from lsp_agent.config.home import Home, project_key
from lsp_agent.config.settings import PermissionSettings, Settings, named_paths
from lsp_agent.core.draft import Draft
from lsp_agent.core.entries import Tested
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.questions import PermissionRequest
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.test_results import TestRun
from lsp_agent.core.text import digest
from lsp_agent.permissions import is_secret, reads_everything
from lsp_agent.permissions.paths import literal_pattern
from lsp_agent.permissions.rules import under_rules
from lsp_agent.project import workspace_of
from lsp_agent.project.dependencies import uninstalled
from lsp_agent.sandbox import Access
from lsp_agent.sandbox.repository import tracked_files
from lsp_agent.symbols.paths import is_test
from lsp_agent.testing import Plan, Suite, Tester, plan_for
from lsp_agent.testing.service import Baselines
from lsp_agent.workspace.snapshot import Snapshot

_TRIES = 3  # typing during a run makes its result stale


class TestRunner:
    def __init__(
        self, project: Project, journal: Journal, view: Callable[[Draft], Snapshot] | None = None
    ) -> None:
        """`view` lays the draft over the files. By default these are the user's."""
        self._view_of = view or project.view
        self._project = project
        self._journal = journal
        self._transcript = journal.transcript
        self._task: asyncio.Task[None] | None = None
        self._running: TestRun | None = None
        self._baselines: tuple[str, Baselines] = ("", {})  # with the fingerprint of the user's files

    @property
    def has_started(self) -> bool:
        return self._task is not None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def may_quote(self) -> bool:
        """Whether the model may see what tests and installs print, which may quote any file."""
        return reads_everything(under_rules(self._transcript.task.path_scope, PermissionSettings()))

    async def current(self, snapshot: Snapshot) -> TestRun:
        """The test result that holds for the files as they are now."""
        last = self._transcript.tests
        if self._running:
            return self._running
        if last and last.judged == await self._fingerprint(snapshot):
            return last
        if last and last.status != "not_run":
            return TestRun("not_run", f"they {last.status} before the latest changes", last.command)
        plan = await self._plan(snapshot)
        return TestRun("not_run", plan.why_none, plan.command)

    async def start_if_due(self, on_change: Callable[[], Awaitable[None]], *, again: bool = False) -> None:
        """With `again`, also if they have a result for the files as they are."""
        snapshot, report, last = self._view(), self._transcript.report, self._transcript.tests
        if not (report and report.acceptable) or not (plan := await self._plan(snapshot)):
            return
        await self.wait()  # for one that was cancelled
        if again or not (
            last and last.status != "not_run" and last.judged == await self._fingerprint(snapshot)
        ):
            self._running = TestRun(
                "running", "" if plan.suites else "importing the changed modules", plan.command
            )
            self._task = asyncio.create_task(self._test(on_change))

    def cancel(self) -> bool:
        """Stops the tests, and returns whether they were running."""
        was_running, self._running = self._running is not None, None
        if self._task:
            self._task.cancel()
        return was_running

    async def wait(self) -> bool:
        """Waits for the tests, and returns whether a run has just finished."""
        if task := self._task:
            await asyncio.wait([task])
            if self._task is task:
                self._task = None
        return bool(task and not task.cancelled() and task.result() is None)

    async def run_now(self) -> TestRun:
        """Runs them, unless they have a result for the files as they are."""
        snapshot, last = self._view(), self._transcript.tests
        is_fresh = last and last.judged == await self._fingerprint(snapshot)
        if is_fresh or self._running or not await self._plan(snapshot):
            return await self.current(snapshot)
        return await self._judged()

    def for_the_model(self, tests: TestRun) -> list[str]:
        """Describes a failed run."""
        lines = [f"To fix: {name}" for name in tests.failures]
        lines += (f"Fails without your draft too, so leave it: {name}" for name in tests.old_failures[:10])
        return [*lines, tests.output] if self.may_quote else lines

    async def _test(self, on_change: Callable[[], Awaitable[None]]) -> None:
        async def on_progress(detail: str) -> None:
            if self._running:
                self._running = replace(self._running, detail=detail)
                await on_change()

        await self._judged(on_progress)
        self._running = None
        await on_change()

    async def _judged(self, on_progress: Callable[[str], Awaitable[None]] | None = None) -> TestRun:
        request = "\n".join(task.request for task in self._transcript.state.asked)
        permitted: dict[Suite | None, Access] = {}

        async def permit(suite: Suite | None) -> Access:
            if suite not in permitted:
                permitted[suite] = await self._permit(suite)
            return permitted[suite]

        for _ in range(_TRIES):
            snapshot = self._view()
            judged = await self._fingerprint(snapshot)
            plan = await self._plan(snapshot)
            try:
                tester = await self._tester(snapshot, permit)
                result = await tester.test(snapshot, plan, request, on_progress)
            except (ToolError, UserError, OSError) as trouble:
                result = TestRun("not_run", str(trouble).rstrip("."), plan.command)
            if judged == await self._fingerprint(self._view()):
                break
        if result.status == "failed" and await asyncio.to_thread(self._lacks_dependencies, snapshot):
            result = replace(result, lacks_dependencies=True)
        result = replace(result, judged=judged)
        self._journal.record(Tested(result))
        return result

    def _lacks_dependencies(self, snapshot: Snapshot) -> bool:
        private = self._project.private.find(snapshot)
        return any(each.wanted for each in uninstalled(snapshot, private.workspace, private))

    async def _tester(
        self, snapshot: Snapshot, permit: Callable[[Suite | None], Awaitable[Access]]
    ) -> Tester:
        project = self._project
        users = await self._fingerprint(snapshot.without_draft())
        if self._baselines[0] != users:
            self._baselines = users, {}
        workspace = await asyncio.to_thread(workspace_of, snapshot, project.settings)
        folder = runs_folder(project.home, project.root)
        return Tester(project.sandbox, workspace, project.settings.tests, folder, permit, self._baselines[1])

    async def _plan(self, snapshot: Snapshot) -> Plan:
        settings = self._project.settings

        def plan(*, is_confined: bool) -> Plan:
            return plan_for(snapshot, workspace_of(snapshot, settings), settings, is_confined=is_confined)

        if not snapshot.draft:
            return Plan()
        try:
            hoped = await snapshot.once(plan_for, lambda: plan(is_confined=True))
            if not hoped or await self._project.sandbox.is_confined():
                return hoped
            return await asyncio.to_thread(plan, is_confined=False)
        except UserError as error:  # a project that has grown too large still shows its draft
            return Plan(why_none=str(error).rstrip("."))

    async def _fingerprint(self, snapshot: Snapshot) -> str:
        """Unlike a verdict, a test's result can depend on any file."""
        project = self._project

        def fingerprint() -> str:
            exposed = named_paths(project.settings.tests.expose, snapshot.root)
            stamps = [file.stat().st_mtime_ns for file in exposed if file.is_file()]
            settings = project.settings.model_dump_json(include={"tests", "packages"})
            return digest(
                snapshot.fingerprint(_could_matter), project.private.key(snapshot), settings, repr(stamps)
            )

        try:
            return await snapshot.once(TestRunner, fingerprint)
        except UserError:
            return ""

    async def _permit(self, suite: Suite | None) -> Access:
        """What the test settings already permit. With no sandbox, tests run the model's code."""
        project = self._project
        if suite:
            request = PermissionRequest(suite.command, confined=await project.sandbox.is_confined())
            await Approvals(project, self._journal.session).permit(request, what="the tests")
        remembered = await asyncio.to_thread(grants.remembered, project.home, project.root, project.members)
        return await asyncio.to_thread(access_for_tests, project.settings, project.root, suite, remembered)

    def _view(self) -> Snapshot:
        return self._view_of(self._transcript.draft)


def runs_folder(home: Home, root: Path) -> Path:
    return home.cache / "tests" / project_key(root)


def access_for_tests(
    settings: Settings, root: Path, suite: Suite | None, remembered: Iterable[PermissionRequest]
) -> Access:
    """What the settings allow, and what the user has allowed for the same command. This reads the disk."""
    allowed = [each for each in remembered if suite and each.command == suite.command]
    names = (*settings.tests.expose, *(path for each in allowed for path in each.exposed))
    path_scope = under_rules(PathScope(), settings.permissions)  # the tests need all of the code
    # A key file that is committed among the tests is their fixture. A deny rule still hides it.
    fixtures = (literal_pattern(path) for path in tracked_files(root) if is_test(path) and is_secret(path))
    return Access(
        replace(path_scope, unlocked=(*path_scope.unlocked, *fixtures)),
        network=settings.tests.network or any(each.network for each in allowed),
        exposed=tuple(named_paths(names, root)),
        sees_orphans=False,
        collects_writes=False,
    )


def _could_matter(path: str) -> bool:
    return not path.startswith(".lsp-agent/")
