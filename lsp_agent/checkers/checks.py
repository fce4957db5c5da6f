"""One project's checkers, as the rest of the program uses them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from lsp_agent.checkers.connection import NoAnswer
from lsp_agent.checkers.panel import Panel, Survey
from lsp_agent.checkers.python_environment import find_environment
from lsp_agent.checkers.questions import Questions
from lsp_agent.checkers.server import Setting
from lsp_agent.checkers.shadow import Shadow
from lsp_agent.checkers.syntax import has_parser, is_source
from lsp_agent.checkers.table import checker_specs
from lsp_agent.checkers.verdict import Evidence, judge
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import Report
from lsp_agent.core.draft import Change
from lsp_agent.core.tasks import Targets
from lsp_agent.workspace.snapshot import Snapshot

Answer = TypeVar("Answer")
logger = logging.getLogger(__name__)


class Checks:
    def __init__(self, root: Path, settings: Settings, cache: Path) -> None:
        self.specs = checker_specs(settings.checkers)
        setting = Setting(
            root, partial(find_environment, root), settings.check_timeout, settings.checker_idle
        )
        self._panel = Panel(self.specs, setting)
        self._shadow = Shadow(self.specs, setting, cache)
        self._anticipating: asyncio.Task[None] | None = None

    async def survey(self, snapshot: Snapshot, paths: Collection[str], *, whole: bool = False) -> Survey:
        """The diagnostics of these files. With `whole`, type checkers report on the entire project."""
        async with self._panel_for(snapshot) as (panel, view):
            return await panel.survey(view, paths, with_dependents=whole)

    async def ask(
        self, checker: str, snapshot: Snapshot, question: Callable[[Questions], Awaitable[Answer]]
    ) -> Answer | None:
        """One checker's answer, or None if it gives none."""
        async with self._panel_for(snapshot) as (panel, view):
            try:
                return await panel.servers[checker].ask(view, question) if checker in panel.servers else None
            except NoAnswer:
                return None

    def type_checker(self, path: str) -> str | None:
        server = self._panel.type_checker(path)
        return server.spec.name if server else None

    async def untyped(self, snapshot: Snapshot, paths: Collection[str]) -> list[str]:
        """Why no type checker looks at each of these files, where that is so. Source files only."""
        async with self._panel_for(snapshot) as (panel, view):
            reasons = await panel.passed_over(view, paths)
        for path in filter(is_source, paths):
            if not panel.type_checker(path):
                reasons[path] = (
                    "only syntax was checked" if has_parser(path) else "there is no checker for it"
                )
        return [f"{path}: {reason}" for path, reason in sorted(reasons.items())]

    def anticipate(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        if self._panel.concerned(paths) and (self._anticipating is None or self._anticipating.done()):
            self._anticipating = asyncio.create_task(self._take_before(snapshot.with_draft({}), paths))

    async def check(self, snapshot: Snapshot, targets: Targets) -> Report:
        report = await self._compare(snapshot, targets)
        settings = [path for path in snapshot.draft if self._is_settings(path)]
        if settings and report.verdict != "failing":
            rest = {path: change for path, change in snapshot.draft.items() if path not in settings}
            if (await self._compare(snapshot.with_draft(rest), targets)).verdict == "failing":
                loosened = (
                    f"{path}: the draft is clean only under its changed settings" for path in settings
                )
                return replace(report, verdict="suppressed", suppressions=(*report.suppressions, *loosened))
        return report

    def fingerprint(self, snapshot: Snapshot) -> str:
        """A report holds for as long as this equals its `judged`. It reads the disk."""
        endings = tuple(ending for spec in self.specs for ending in (*spec.extensions, *spec.settings_files))
        return snapshot.fingerprint(lambda path: path.endswith(endings))

    async def close(self) -> None:
        if self._anticipating:
            self._anticipating.cancel()
            await asyncio.wait([self._anticipating])
        await asyncio.gather(self._panel.close(), self._shadow.close())

    async def _take_before(self, users: Snapshot, paths: Collection[str]) -> None:
        try:
            await self.survey(users, paths, whole=True)
        except Exception:  # the check itself will meet the same trouble, and report it
            logger.debug("The diagnostics could not be taken ahead of time", exc_info=True)

    async def _compare(self, snapshot: Snapshot, targets: Targets) -> Report:
        fingerprint = await asyncio.to_thread(self.fingerprint, snapshot)
        users = snapshot.with_draft({})
        changes = await asyncio.to_thread(snapshot.changed)
        paths = {change.path for change in changes} | {found.path for found in targets.confirmed}
        before = await self.survey(users, paths, whole=True)
        gaps: list[str] = []
        if await self._needs_shadow(snapshot) and not await self._needs_shadow(users):
            async with self._shadow.holding(users) as copy:
                copied = await self._shadow.panel.survey(copy, paths, with_dependents=True)
            gaps += _unfaithful(before, copied)
        after = await self.survey(snapshot, paths, whole=True) if changes and before.found else before

        silent = {**before.silent, **after.silent}
        linters = {spec.name for spec in self.specs if spec.role == "lint"}
        gaps += (reason for name, reason in silent.items() if name not in linters)
        gaps += await self._unseen(snapshot, changes, after, silent)
        notes = [reason for name, reason in silent.items() if name in linters]
        notes += (f"{change.path}: not a source file" for change in changes if not is_source(change.path))
        if changes and not any(is_source(change.path) for change in changes):
            gaps += notes
        return await asyncio.to_thread(
            judge, snapshot, targets, Evidence(fingerprint, before, after, gaps, notes)
        )

    async def _unseen(
        self, snapshot: Snapshot, changes: Sequence[Change], after: Survey, silent: Collection[str]
    ) -> list[str]:
        """A file with no diagnostics is clean only if its type checker looks at it."""
        unproven = []
        for change in changes:
            if server := self._panel.type_checker(change.path):
                name = server.spec.name
                spoken_of = any(found.path == change.path for found in after.found.get(name, ()))
                if change.text is None or name in silent or spoken_of:
                    continue
            unproven.append(change.path)
        return await self.untyped(snapshot, unproven)

    @asynccontextmanager
    async def _panel_for(self, snapshot: Snapshot) -> AsyncIterator[tuple[Panel, Snapshot]]:
        if await self._needs_shadow(snapshot):
            async with self._shadow.holding(snapshot) as copy:
                yield self._shadow.panel, copy
        else:
            yield self._panel, snapshot

    async def _needs_shadow(self, snapshot: Snapshot) -> bool:
        def adds_or_removes_source() -> bool:
            overlays = snapshot.overlays()
            source = (path for path in overlays if any(spec.handles(path) for spec in self.specs))
            return any(overlays[path] is None or not (snapshot.root / path).exists() for path in source)

        return any(map(self._is_settings, snapshot.draft)) or await asyncio.to_thread(adds_or_removes_source)

    def _is_settings(self, path: str) -> bool:
        return any(spec.is_settings(path) for spec in self.specs)


def _unfaithful(real: Survey, copied: Survey) -> list[str]:
    """The copy is a sound stand-in only if, without the draft, checkers say the same of both."""

    def places(survey: Survey, name: str) -> set[tuple[str, str]]:
        return {(found.place, found.code) for found in survey.found[name]}

    differing = (n for n in real.found if n not in copied.found or places(real, n) != places(copied, n))
    return [
        f"{name} judges a copy of this project differently, and the draft needs one" for name in differing
    ]
