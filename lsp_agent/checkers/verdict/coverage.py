"""Evidence for every changed line, and for every use of a changed signature.

A checker's silence proves nothing about code that it did not look at. Such code is checked under a
configuration that sees it, where there is one, and is otherwise named as a blind spot.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeAlias

from lsp_agent.checkers.languages import LANGUAGES
from lsp_agent.checkers.languages.language import BlindSpot, Source
from lsp_agent.checkers.languages.syntax import has_parser, is_code, syntax_errors
from lsp_agent.checkers.plan import Job, Plan
from lsp_agent.checkers.pool import CheckerPool
from lsp_agent.checkers.runs import Run, Runner, Runs
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.spec import Checker, NoAnswer, Request
from lsp_agent.checkers.verdict import usages
from lsp_agent.checkers.verdict.differences import differences
from lsp_agent.checkers.verdict.findings import Finding, Kind
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import split_lines
from lsp_agent.project import Package
from lsp_agent.project.manifests import manifest_language
from lsp_agent.workspace.diff import line_hunks, with_new_lines
from lsp_agent.workspace.snapshot import Snapshot

_MAX_USERS_NAMED = 5


@dataclass
class Coverage:
    findings: list[Finding] = field(default_factory=list)
    new: list[Diagnostic] = field(default_factory=list)  # from the further checks
    checkers: set[str] = field(default_factory=set)  # that made them


@dataclass(frozen=True)
class _Subject:
    """A file that needs evidence."""

    path: str
    package: Package | None
    changed: Sequence[int] | None  # its new lines; None if the draft does not change it
    uses: Mapping[int, str]  # its other lines that name a changed definition, each with that name
    is_target: bool = False

    @property
    def is_own(self) -> bool:
        """Whether the draft is about it, as opposed to only having an effect on it."""
        return self.changed is not None or self.is_target


_Spot: TypeAlias = tuple[_Subject, BlindSpot]


class CoverageCheck:
    def __init__(
        self,
        pool: CheckerPool,
        selection: Selection,
        snapshot: Snapshot,
        changes: Sequence[Change],
        runs: Runs,
    ) -> None:
        self._pool = pool
        self._selection = selection
        self._snapshot = snapshot
        self._changes = changes
        self._runs = runs
        self._judges = [run for run in runs.answered if run.checker.spec.role == "types"]
        self._coverage = Coverage()
        self._type_checked: set[str] = set()

    async def run(self, plan: Plan, targets: Collection[str]) -> Coverage:
        subjects = await asyncio.to_thread(self._subjects, plan, targets)
        judges = await self._judges_of(subjects)
        spots = await asyncio.to_thread(
            lambda: [(each, spot) for each in subjects for spot in self._spots(each, judges[each.path])]
        )
        await self._look_at(spots)
        self._require_some_evidence(subjects)
        return self._coverage

    def _subjects(self, plan: Plan, targets: Collection[str]) -> list[_Subject]:
        snapshot, selection = self._snapshot, self._selection
        changed: dict[str, Sequence[int]] = {}
        for change in self._changes:
            has_checker = any(run.checker.spec.handles(change.path) for run in self._runs.runs)
            if not (has_checker or is_code(snapshot, change.path)):
                if not (manifest_language(change.path) and self._judges):  # or else its effect is checked
                    self._note("not_code", change.path, "not a source file", blocks=False)
            elif change.text is not None:
                changed[change.path] = _new_lines(change)
            elif selection.of(selection.package_of(snapshot, change.path)).of_types(change.path):
                self._type_checked.add(change.path)  # its users are checked
            else:
                changed[change.path] = []
        uses = usages.uses_of_changes(selection, snapshot, self._changes, plan.reached)
        # A target also goes away when the draft takes its file out of the build.
        targeted = {path for path in targets if snapshot.text(path) and self._judges_for(path)}
        subjects = []
        for path in sorted({*changed, *uses, *targeted}):
            package = selection.package_of(snapshot, path)
            subjects.append(_Subject(path, package, changed.get(path), uses.get(path, {}), path in targeted))
        return subjects

    def _judges_for(self, path: str) -> list[Run]:
        """The type checkers that take files of its kind."""
        return [run for run in self._judges if run.checker.spec.handles(path)]

    async def _judges_of(self, subjects: Sequence[_Subject]) -> defaultdict[str, list[Run]]:
        """The type checkers that cover each file. A probe is tried only while none is known."""
        judges: defaultdict[str, list[Run]] = defaultdict(list)

        def known() -> None:
            for path in paths:
                for run in self._judges_for(path):
                    if run.checker.spec.covers(run.checker, self._snapshot, path, run.after):
                        judges[path].append(run)

        paths = [subject.path for subject in subjects]
        await asyncio.to_thread(known)
        for run in sorted(self._judges, key=lambda run: run.checker.spec.probe_cost):
            left = [path for path in paths if not judges[path] and run.checker.spec.handles(path)]
            if not left:
                continue
            try:
                for path in await self._pool.covered(run.checker, self._snapshot, left, run.after):
                    judges[path].append(run)
            except NoAnswer as trouble:
                self._note("no_answer", "", f"{run.checker.label} {trouble}")
        return judges

    def _spots(self, subject: _Subject, judges: Sequence[Run]) -> list[BlindSpot]:
        path, package = subject.path, subject.package
        lines = sorted({*(subject.changed or ()), *subject.uses})
        if judges and subject.is_own:
            self._type_checked.add(path)
        if package is None:
            return [] if judges else [BlindSpot(path, reason=self._why_uncovered(subject))]
        language = LANGUAGES[package.language]
        environment = self._pool.environment_of(self._snapshot, package)
        source = Source(self._snapshot, self._selection.workspace, package, path, lines, environment)
        if judges:
            diagnostics = [found for run in judges for found in run.after.diagnostics]
            spots = [*language.blind_spots(source, [run.checker for run in judges], diagnostics)]
            if subject.uses and usages.is_cut_off(language, path, diagnostics, self._changes):
                spots.append(BlindSpot(path, min(subject.uses), "its import does not resolve"))
            return spots
        spot = language.uncovered(source, self._selection.of(package).checkers) or BlindSpot(path)
        return [replace(spot, reason=self._why_uncovered(subject))]

    def _why_uncovered(self, subject: _Subject) -> str:
        path = subject.path
        active = self._selection.of(subject.package)
        if checkers := active.of_types(path):
            if (check := checkers[0].check).names_files and path not in check.files:
                return f"the project runs `{check}`, which leaves this file out"
            return f"{checkers[0].name} is configured to skip this file"
        if subject.package and subject.package.language == "python" and not active.unavailable:
            return "no type checker of the project looks at it"
        reason = "only syntax was checked" if has_parser(path) else "there is no checker for it"
        for missing in active.unavailable:
            if missing.spec.role == "types" and missing.spec.handles(path):
                return f"{reason}: {missing}"
        return reason

    async def _look_at(self, spots: Sequence[_Spot]) -> None:
        """Checks each spot in whatever way there is, and names those that stay unseen."""
        by_checker, others = await asyncio.to_thread(self._by_further_checker, spots)
        unseen = [(subject, spot) for subject, spot in others if not await self._shows_its_probe(spot)]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._check_further(*item)) for item in by_checker.items()]
        for task in tasks:
            unseen += task.result()

        files = [spot.path for subject, spot in unseen if spot.line is None and subject.changed is not None]
        if files:
            await asyncio.to_thread(self._check_syntax, files)
        self._name_blind_spots(unseen)

    def _by_further_checker(self, spots: Sequence[_Spot]) -> tuple[dict[Checker, list[_Spot]], list[_Spot]]:
        """The spots that each checker can look at, and those that none can."""
        by_checker: defaultdict[Checker, list[_Spot]] = defaultdict(list)
        others = []
        for subject, spot in spots:
            checker = None
            if spot.check and subject.package:
                checker = self._selection.checker(spot.check, subject.package)
            if isinstance(checker, Checker):
                by_checker[checker].append((subject, spot))
            else:
                others.append((subject, spot))
        return by_checker, others

    async def _shows_its_probe(self, spot: BlindSpot) -> bool:
        if spot.probe is None:
            return False
        for run in self._judges_for(spot.path):
            with suppress(NoAnswer):
                reported, _ = await self._pool.probe(run.checker, self._snapshot, {spot.path: spot.probe})
                if reported:
                    return True
        return False

    async def _check_further(self, checker: Checker, spots: Sequence[_Spot]) -> list[_Spot]:
        """Runs a configuration that the project does not. Returns the spots that it did not see either."""
        paths = frozenset(spot.path for _, spot in spots)
        request = Request(paths, changed=frozenset(change.path for change in self._changes))
        runner = Runner(self._pool, self._selection, self._snapshot)
        run = await runner.compare_one(Job(checker, request, is_direct=False))
        if run.failure:
            return _with_further_reason(spots, run.failure)
        self._coverage.checkers.add(checker.name)
        if await asyncio.to_thread(self._weigh_new_diagnostics, run, spots):
            return []
        if run.after.incomplete:
            return _with_further_reason(spots, f"{checker.label} {run.after.incomplete}")

        language = LANGUAGES[checker.package.language]
        cut_off = [
            (subject, spot)
            for subject, spot in spots
            if subject.uses and usages.is_cut_off(language, spot.path, run.after.diagnostics, self._changes)
        ]
        if cut_off:
            return _with_further_reason(cut_off, "its import does not resolve")

        in_doubt = {spot.path for _, spot in spots if spot.line is None and spot.region is None}
        try:
            unseen = in_doubt - await self._pool.covered(checker, self._snapshot, in_doubt, run.after)
        except NoAnswer:
            return list(spots)
        for subject, spot in spots:
            if spot.line is not None or not subject.is_own or spot.path in unseen:
                continue
            if spot.is_authoritative:
                self._type_checked.add(spot.path)
            else:
                detail = f"{spot.reason}, so {checker.name} checked only its syntax, names and local imports"
                self._note("left_out", spot.path, detail, blocks=False)
        return [(subject, spot) for subject, spot in spots if spot.path in unseen]

    def _weigh_new_diagnostics(self, run: Run, spots: Sequence[_Spot]) -> bool:
        """Records what a further check found in the spots. Returns whether any of it is surely an error."""
        language = LANGUAGES[run.checker.package.language]
        has_errors = False
        for found in self._new(run.before.diagnostics, run.after.diagnostics):
            around = _spot_around(found, spots)
            if around is None or found.severity != "error":
                continue
            subject, spot = around
            weight = language.weigh(self._snapshot, found)
            if weight == "noise":
                continue
            if weight == "severe" or spot.is_authoritative:
                self._coverage.new.append(found)
                has_errors = True
                continue
            self._coverage.new.append(replace(found, severity="warning"))
            # In a file that the project leaves out, the draft's author has the last word.
            if spot.line is not None or not subject.is_own:
                detail = f"{spot.reason}, and {found.source} says: {found.message}"
                self._note("blind_spot", f"{found.path}:{found.range.start.line + 1}", detail)
        return has_errors

    def _new(self, before: Sequence[Diagnostic], after: Sequence[Diagnostic]) -> Sequence[Diagnostic]:
        return differences(self._snapshot, self._changes, Targets(), before, after).new

    def _check_syntax(self, paths: Sequence[str]) -> None:
        """Of the files that turn out to have had no other check."""
        known = {found.path for found in self._runs.syntax[1]} if self._runs.syntax else set()
        paths = [path for path in paths if path not in known]
        before = syntax_errors(self._snapshot.without_draft(), paths)
        self._coverage.new += self._new(before, syntax_errors(self._snapshot, paths))

    def _name_blind_spots(self, unseen: Sequence[_Spot]) -> None:
        """One line stands for each cause in a file."""
        first = {(spot.path, spot.reason): (subject, spot) for subject, spot in reversed(unseen)}
        users_named = 0
        for subject, spot in sorted(first.values(), key=lambda each: (not each[0].is_own, each[1].path)):
            if subject.is_own and spot.line is None:
                self._note("blind_spot", spot.path, spot.reason)
            elif spot.line is not None and spot.line in (subject.changed or ()):
                self._note("blind_spot", f"{spot.path}:{spot.line + 1}", spot.reason)
            elif subject.uses and users_named < _MAX_USERS_NAMED:
                line = min(subject.uses) if spot.line is None else spot.line
                detail = f"it may use {subject.uses[line]}, which changed: {spot.reason}"
                self._note("blind_spot", f"{spot.path}:{line + 1}", detail)
                users_named += 1

    def _require_some_evidence(self, subjects: Sequence[_Subject]) -> None:
        """Files that are left out or are not code do not stop `verified`, unless they are all there is."""
        changes_no_code = not any(each.changed is not None for each in subjects)
        if self._type_checked or (changes_no_code and self._judges):
            return
        findings = self._coverage.findings
        findings[:] = [replace(each, blocks=True) for each in findings]

    def _note(self, kind: Kind, path: str, detail: str, *, blocks: bool = True) -> None:
        self._coverage.findings.append(Finding(kind, blocks, path, detail))


def _with_further_reason(spots: Sequence[_Spot], reason: str) -> list[_Spot]:
    return [(subject, replace(spot, reason=f"{spot.reason}, and {reason}")) for subject, spot in spots]


def _spot_around(found: Diagnostic, spots: Sequence[_Spot]) -> _Spot | None:
    for subject, spot in spots:
        if spot.region is None or (spot.path == found.path and found.range.start.line in spot.region):
            return subject, spot
    return None


@lru_cache(maxsize=256)  # most files of a long draft are as they were at the last check
def _new_lines(change: Change) -> Sequence[int]:
    """The lines that a change writes. Where it only removes some, the line that follows stands for them."""
    hunks = line_hunks(split_lines(change.base or ""), split_lines(change.text or ""))
    return [line for _, lines in with_new_lines(hunks) for line in lines or [lines.start]]
