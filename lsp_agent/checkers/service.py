"""One project's checkers, as the rest of the program uses them."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_agent.checkers import formatting
from lsp_agent.checkers.configured import checker_specs
from lsp_agent.checkers.consent import Approve, Consent
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.plan import plan_for_draft, plan_for_files
from lsp_agent.checkers.pool import Answer, CheckerPool, Question
from lsp_agent.checkers.runs import Runner
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.spec import Checker, NoAnswer
from lsp_agent.checkers.verdict.findings import Finding, verdict_of
from lsp_agent.checkers.verdict.report import Case, judge, report_of
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import Diagnostic, Report
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import digest
from lsp_agent.project import Package, Workspace, workspace_of
from lsp_agent.project.dependencies import Uninstalled, uninstalled
from lsp_agent.project.private import Private, PrivateEnvironments
from lsp_agent.sandbox import Sandbox
from lsp_agent.workspace.snapshot import Snapshot

logger = logging.getLogger(__name__)
_HEAD_START_SECONDS = 0.1  # for sending the request, which is more urgent than what may follow from it


@dataclass(frozen=True)
class Diagnostics:
    """The diagnostics of one snapshot."""

    diagnostics: Sequence[Diagnostic]
    failures: Sequence[str]  # why some checkers gave no answer
    incomplete: Sequence[str]  # why some may have found only a part


class Checks:
    def __init__(
        self,
        root: Path,
        settings: Settings,
        cache: Path,
        *,
        trusted: bool = False,
        sandbox: Sandbox | None = None,
        approve: Approve | None = None,
    ) -> None:
        """`approve` is asked, once for each checker, before it runs the model's code with no sandbox."""
        self._settings = settings
        self._specs = checker_specs(settings.checkers)
        self._trusted = trusted
        self._sandbox = sandbox or Sandbox(
            root,
            replace(Home.locate(), cache=cache),
            settings.sandbox,
            PrivateEnvironments(root, cache, lambda: settings),
        )
        self._consent = Consent(approve)
        self.pool = CheckerPool(root, settings, cache, self._sandbox, self._consent, self._environment)
        self._anticipating: asyncio.Task[None] | None = None

    async def selection(self, snapshot: Snapshot) -> Selection:
        """The project's checkers as of now: an install or a new settings file changes them."""
        key = (self, Selection)
        if key not in snapshot.moment.facts:
            workspace = await asyncio.to_thread(workspace_of, snapshot, self._settings)
            # Trying the sandbox takes a moment, and the bundled checkers do without it.
            needs_sandbox = not self._trusted and (self._specs.demanded or _names_a_checker(workspace))
            confined = bool(needs_sandbox) and await self._sandbox.is_confined()
            await asyncio.to_thread(
                snapshot.moment.once,
                key,
                lambda: Selection(snapshot, workspace, self._specs, trusted=self._trusted, confined=confined),
            )
        selection: Selection = snapshot.moment.facts[key]
        return selection

    async def private(self, snapshot: Snapshot) -> Private:
        """The installs of a draft's dependencies that the checkers use."""
        return await asyncio.to_thread(self._sandbox.private.find, snapshot)

    async def check(self, snapshot: Snapshot, targets: Targets) -> Report:
        """The verdict on a draft."""
        report, _ = await self.check_with_findings(snapshot, targets)
        return report

    async def check_with_findings(
        self, snapshot: Snapshot, targets: Targets, known: Sequence[Finding] = ()
    ) -> tuple[Report, Sequence[Finding]]:
        """The verdict, and all that it rests on. `known` is what the caller has found already."""
        case = await self._case(snapshot, targets)
        if self._anticipating and not any(job.request.whole for job in case.plan.jobs):
            self._anticipating.cancel()
        judgement = await judge(self.pool, case)
        specs = {job.checker.spec for job in case.plan.jobs}
        settings = [
            change.path for change in case.changes if any(s.may_be_loosened_by(change) for s in specs)
        ]
        if settings and verdict_of(judgement.findings) != "failing":
            rest = snapshot.draft.only(lambda path: path not in settings)
            without = await judge(self.pool, await self._case(snapshot.with_draft(rest), targets))
            if verdict_of(without.findings) == "failing":
                detail = "the draft is clean only under its changed settings"
                loosened = (Finding("silenced", True, path, detail) for path in settings)
                judgement = replace(judgement, findings=[*judgement.findings, *loosened])
        judgement = replace(judgement, findings=[*judgement.findings, *known])
        return report_of(case, judgement), judgement.findings

    async def survey(
        self,
        snapshot: Snapshot,
        paths: Collection[str],
        *,
        whole: bool = False,
        asked_for: Collection[str] = (),
    ) -> Diagnostics:
        """The diagnostics of these files. With `whole`, those of their packages' other files too."""
        selection = await self.selection(snapshot)
        jobs = await asyncio.to_thread(
            plan_for_files, selection, snapshot, paths, whole=whole, asked_for=asked_for
        )
        runs = await Runner(self.pool, selection, snapshot).survey(jobs, paths)
        return Diagnostics(
            sorted(found for found in runs.after() if whole or found.path in paths),
            [run.failure for run in runs.runs if run.failure],
            [f"{run.checker.label} {run.after.incomplete}" for run in runs.incomplete()],
        )

    async def can_navigate(self, snapshot: Snapshot, paths: Collection[str]) -> bool:
        """Whether each of these files has a language server to ask for definitions."""
        selection = await self.selection(snapshot)
        return await asyncio.to_thread(lambda: all(selection.navigator(snapshot, path) for path in paths))

    async def ask(
        self, path: str, snapshot: Snapshot, question: Question[Answer], *, checker: str = ""
    ) -> Answer | None:
        """A server's answer about a file, or None if there is none. `checker` is asked if it is a server."""
        selection = await self.selection(snapshot)

        def server() -> Checker | None:
            jobs = (
                plan_for_files(selection, snapshot, [path], whole=False, asked_for=[path]) if checker else []
            )
            named = (job.checker for job in jobs if job.checker.name == checker)
            own = next((each for each in named if isinstance(each.spec, ServerSpec)), None)
            return own or selection.navigator(snapshot, path)

        try:
            found = await snapshot.once((self, path, checker), server)
            return await self.pool.ask(found, snapshot, question) if found else None
        except NoAnswer:
            return None

    async def formatted(self, snapshot: Snapshot) -> dict[str, str]:
        """The draft's files that the project's formatter would change, within their changed lines."""
        return await formatting.formatted(snapshot, await self.selection(snapshot), trusted=self._trusted)

    def anticipate(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        """Take the baseline of these files' packages in the background."""
        if paths and (self._anticipating is None or self._anticipating.done()):
            self._anticipating = asyncio.create_task(self._take_baseline(snapshot.without_draft(), paths))

    def fingerprint(self, snapshot: Snapshot) -> str:
        """A report holds for as long as this equals its `judged`. It reads the disk."""
        files = snapshot.fingerprint(self._specs.reads)
        installs = self._sandbox.private.key(snapshot)
        return digest(files, installs) if installs else files

    async def close(self) -> None:
        if self._anticipating:
            self._anticipating.cancel()
            await asyncio.wait([self._anticipating])
        await self._consent.close()
        await self.pool.close()

    async def _case(self, snapshot: Snapshot, targets: Targets) -> Case:
        selection = await self.selection(snapshot)

        def prepare() -> Case:
            fingerprint = self.fingerprint(snapshot)
            changes = snapshot.changed()
            users = snapshot.without_draft()
            packages = selection.workspace.packages
            reinstalled = [
                p for p in packages if self._environment(snapshot, p) != self._environment(users, p)
            ]
            targeted = {found.path for found in targets.confirmed}
            plan = plan_for_draft(selection, snapshot, changes, targeted, reinstalled)
            missing = self._uninstalled(snapshot, selection.workspace)
            return Case(snapshot, fingerprint, changes, targets, selection, plan, missing)

        return await asyncio.to_thread(prepare)

    def _environment(self, snapshot: Snapshot, package: Package) -> Path | None:
        """Where a package's dependencies are installed, for this draft. This blocks."""
        return self._sandbox.private.find(snapshot).environment(package)

    def _uninstalled(self, snapshot: Snapshot, workspace: Workspace) -> list[Uninstalled]:
        return uninstalled(snapshot, workspace, self._sandbox.private.find(snapshot))

    async def _take_baseline(self, users: Snapshot, paths: Collection[str]) -> None:
        await asyncio.sleep(_HEAD_START_SECONDS)
        try:
            selection = await self.selection(users)
            jobs = await asyncio.to_thread(plan_for_files, selection, users, paths, whole=True)
            await Runner(self.pool, selection, users).survey([job for job in jobs if job.request.whole], ())
        except Exception:  # the check itself will meet the same trouble, and report it
            logger.debug("The diagnostics could not be taken ahead of time", exc_info=True)


def _names_a_checker(workspace: Workspace) -> bool:
    return any(
        check.checker not in ("ty", "ruff") for package in workspace.packages for check in package.checks
    )
