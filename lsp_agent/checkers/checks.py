"""One project's checkers, as the rest of the program uses them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

from lsp_agent.checkers import formatting, gaps
from lsp_agent.checkers.choice import Lineup, choose, hooks_of
from lsp_agent.checkers.configured import checker_specs
from lsp_agent.checkers.connection import NoAnswer
from lsp_agent.checkers.consent import Approve, Consent
from lsp_agent.checkers.interfaces import keeps_interfaces
from lsp_agent.checkers.layout import Layout
from lsp_agent.checkers.panel import Panel, Survey
from lsp_agent.checkers.python_environment import find_environment
from lsp_agent.checkers.questions import Questions
from lsp_agent.checkers.server import Setting
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.checkers.syntax import is_source
from lsp_agent.checkers.verdict import Evidence, judge
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import NOT_SOURCE, Report
from lsp_agent.core.draft import Change
from lsp_agent.core.tasks import Targets
from lsp_agent.sandbox import Sandbox
from lsp_agent.workspace.snapshot import Moment, Snapshot

Answer = TypeVar("Answer")
logger = logging.getLogger(__name__)
_MANIFESTS = ("Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "go.work")
_HEAD_START_SECONDS = 0.1  # for sending the request, which is more urgent than what may follow from it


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
        self._known = checker_specs(settings.checkers)
        self._trusted = trusted
        self._sandbox = sandbox or Sandbox(root, replace(Home.locate(), cache=cache), settings.sandbox)
        self._consent = Consent(approve)
        setting = Setting(
            root, partial(find_environment, root), settings.check_timeout, settings.checker_idle
        )
        self._panel = Panel(setting, cache, self._sandbox, self._consent)
        # For the calls that cannot read the disk. Until the first choice, those that need none.
        self._latest = Lineup(tuple(spec for spec in self._known if spec.stands_in or not spec.markers))
        self._lineups: WeakKeyDictionary[Moment, Lineup] = WeakKeyDictionary()
        self._anticipating: asyncio.Task[None] | None = None

    async def lineup(self, snapshot: Snapshot) -> Lineup:
        """The project's checkers as of now: an install or a new settings file changes them."""
        if snapshot.moment in self._lineups:
            return self._lineups[snapshot.moment]

        def chosen(*, confined: bool) -> Lineup:
            return choose(Layout(snapshot.on_disk()), self._known, trusted=self._trusted, confined=confined)

        lineup = await asyncio.to_thread(chosen, confined=True)
        needs_sandbox = not self._trusted and any(s.kind == "command" and hooks_of(s) for s in lineup.specs)
        if needs_sandbox and not await self._sandbox.is_confined():
            lineup = await asyncio.to_thread(chosen, confined=False)
        self._latest = self._lineups[snapshot.moment] = lineup
        return lineup

    async def survey(self, snapshot: Snapshot, paths: Collection[str], *, whole: bool = False) -> Survey:
        """The diagnostics of these files. With `whole`, type checkers report on their dependents too."""
        return await self._panel.survey(await self.lineup(snapshot), snapshot, paths, whole=whole)

    async def ask(
        self, checker: str, snapshot: Snapshot, question: Callable[[Questions], Awaitable[Answer]]
    ) -> Answer | None:
        """A server's answer, or None if it gives none. Another of the language answers for a command."""
        lineup = await self.lineup(snapshot)
        spec = lineup.named(checker)
        if spec is None or spec.kind == "command":
            named = next((known for known in self._known if known.name == checker), None)
            spec = lineup.navigator(named.extensions[0]) if named else None
        try:
            return await self._panel.ask(spec, snapshot, question) if spec else None
        except NoAnswer:
            return None

    async def try_out(self, spec: CheckerSpec, snapshot: Snapshot) -> str:
        """Its version, if it is a server that can check this project. Raises `NoAnswer`."""
        if spec.kind == "server":
            return await self._panel.ask(spec, snapshot, Questions.version)
        sample = await asyncio.to_thread(lambda: [*filter(spec.handles, snapshot.paths())][:1])
        await self._panel.findings(spec, snapshot, sample, whole=False)
        return ""

    def type_checker(self, path: str) -> str | None:
        """As of the last question that was asked."""
        return next((spec.name for spec in self._latest.type_checkers(path)), None)

    def navigator(self, path: str) -> str | None:
        """Whom to `ask` for definitions, references, hovers and renames. It may turn out not to be there."""
        spec = self._latest.navigator(path) or Lineup(self._known).navigator(path)
        return spec.name if spec else None

    async def untyped(self, snapshot: Snapshot, paths: Collection[str]) -> list[str]:
        return await gaps.untyped(self._panel, await self.lineup(snapshot), snapshot, paths)

    async def formatted(self, snapshot: Snapshot) -> tuple[Change, ...]:
        """The draft's files that the project's formatter would change, within their changed lines."""
        return await formatting.formatted(snapshot, trusted=self._trusted)

    def anticipate(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        if paths and (self._anticipating is None or self._anticipating.done()):
            self._anticipating = asyncio.create_task(self._take_before(snapshot.with_draft({}), paths))

    async def check(self, snapshot: Snapshot, targets: Targets) -> Report:
        lineup = await self.lineup(snapshot)
        report = await self._compare(lineup, snapshot, targets)
        settings = [path for path in snapshot.draft if any(spec.is_settings(path) for spec in lineup.specs)]
        # A new dependency in a manifest is no loosening, though the draft fails without it.
        settings = [path for path in settings if targets or not path.endswith(_MANIFESTS)]
        if settings and report.verdict != "failing":
            rest = {path: change for path, change in snapshot.draft.items() if path not in settings}
            if (await self._compare(lineup, snapshot.with_draft(rest), targets)).verdict == "failing":
                loosened = (
                    f"{path}: the draft is clean only under its changed settings" for path in settings
                )
                return replace(report, verdict="suppressed", suppressions=(*report.suppressions, *loosened))
        return report

    def fingerprint(self, snapshot: Snapshot) -> str:
        """A report holds for as long as this equals its `judged`. It reads the disk."""
        extensions = (ending for spec in self._known for ending in (*spec.extensions, *spec.embedders))
        inputs = (ending for spec in self._latest.specs for ending in spec.inputs)
        settings = (name for spec in self._known for name in spec.settings_files)
        return snapshot.fingerprint(_reader((*extensions, *inputs), tuple(settings)))

    async def close(self) -> None:
        if self._anticipating:
            self._anticipating.cancel()
            await asyncio.wait([self._anticipating])
        await self._consent.close()
        await self._panel.close()

    async def _take_before(self, users: Snapshot, paths: Collection[str]) -> None:
        await asyncio.sleep(_HEAD_START_SECONDS)
        try:
            await self.survey(users, paths, whole=True)
        except Exception:  # the check itself will meet the same trouble, and report it
            logger.debug("The diagnostics could not be taken ahead of time", exc_info=True)

    async def _compare(self, lineup: Lineup, snapshot: Snapshot, targets: Targets) -> Report:
        fingerprint, changes = await asyncio.to_thread(
            lambda: (self.fingerprint(snapshot), snapshot.changed())
        )
        paths = {change.path for change in changes} | {found.path for found in targets.confirmed}
        is_local = await asyncio.to_thread(keeps_interfaces, lineup, changes, paths)
        if is_local and self._anticipating:
            self._anticipating.cancel()
        survey = partial(self._panel.survey, lineup, paths=paths, whole=not is_local)
        before = await survey(snapshot.with_draft({}))
        after = await survey(snapshot) if changes and before.found else before

        silent = {**before.silent, **after.silent}
        linters = {spec.name for spec in lineup.specs if spec.role == "lint"}
        found = [reason for name, reason in silent.items() if name not in linters]
        notes = [reason for name, reason in silent.items() if name in linters]
        notes += (f"{change.path}: {NOT_SOURCE}" for change in changes if not is_source(change.path))
        if changes and not any(is_source(change.path) for change in changes):
            found += notes
        notes += gaps.stand_ins(lineup, paths)
        evidence = Evidence(fingerprint, before, after, found, notes)
        report = await asyncio.to_thread(judge, snapshot, targets, evidence)
        if report.verdict == "failing" or not changes:  # looking further would take time, and change nothing
            return report
        unseen = await gaps.blind_spots(self._panel, lineup, snapshot, changes, after, paths)
        verdict = "unchecked" if unseen and report.verdict == "verified" else report.verdict
        gaps_first = (*found, *unseen, *report.gaps)
        return replace(report, verdict=verdict, gaps=tuple(dict.fromkeys(gaps_first)))


@cache
def _reader(endings: tuple[str, ...], settings: tuple[str, ...]) -> Callable[[str], bool]:
    """The same function each time, by which a listing remembers its digest."""
    return CheckerSpec("", (), endings, settings_files=settings).reads
