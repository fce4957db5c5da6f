"""Judges a draft by one suite: related tests first, then all of them, and a second try before any blame."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial

from lsp_agent.core.test_results import NewTest, TestRun
from lsp_agent.core.text import counted
from lsp_agent.project.files import folder_of
from lsp_agent.project.manifests import manifest_language
from lsp_agent.symbols.paths import is_test
from lsp_agent.testing.comparison import MAX_NAMED, compare, passes_by_itself
from lsp_agent.testing.gone import gone_tests
from lsp_agent.testing.related import holds_tests
from lsp_agent.testing.results import Case, Reading, Status, Subset
from lsp_agent.testing.runs import HANG_SECONDS, SuiteRuns, Watched
from lsp_agent.testing.statements import is_source
from lsp_agent.testing.suites import is_prose


@dataclass(frozen=True)
class Judgement:
    run: TestRun
    whole: Reading | None = None  # the whole suite with the draft, if it came to that


@dataclass(frozen=True)
class Judge:
    runs: SuiteRuns
    request: str  # all that the user said and attached
    test_files: Collection[str]  # those that the suite is thought to run

    async def judge(
        self, related: tuple[str, ...], watched: Watched, on_related: Callable[[Reading], Awaitable[None]]
    ) -> Judgement:
        if related:
            subset = Subset(related, stops_at_a_failure=True)
            first = await self.runs.with_draft(subset)
            if failed := await self._confirmed_failure(first, subset):
                return Judgement(replace(failed, detail=f"{failed.detail}; only the related tests ran"))
            await on_related(first)
        whole_run = partial(self.runs.with_draft, watched=watched)
        if self._may_change_what_runs() and self.runs.may_overlap:
            measured, _ = await self.runs.together(whole_run, self.runs.without_draft)
        else:
            measured = await whole_run()
        run, whole = await self._outcome(measured)
        if measured.passed and not measured.stopped_early:
            whole = replace(whole, coverage=measured.coverage)
        if run.status == "passed" and whole.cases:
            run = await self._with_evidence(run, whole)
        return Judgement(run, whole)

    async def _outcome(self, first: Reading) -> tuple[TestRun, Reading]:
        """The result, and the run that it rests on."""
        if passes_by_itself(first):
            return TestRun("passed", first.counts), first
        if first.failures and (failed := await self._confirmed_failure(first, None)):
            return replace(failed, detail=first.counts or failed.detail), first
        before = await self.runs.without_draft()
        run = await self._compare(first, before)
        if run.status != "failed":
            return run, first
        # Without coverage this time, in case that is what a test minds.
        second = await self.runs.with_draft()
        again = await self._compare(second, before)
        flaky = tuple(name for name in run.failures if name not in second.failures)
        if again.status == "passed":
            return replace(again, flaky=flaky or ("the first run",)), second
        each_passed_once = [*map(first.has_passed, again.failures), *map(second.has_passed, run.failures)]
        if again.failures and all(each_passed_once) and not second.stopped_early:
            flaky += again.failures
            return TestRun("passed", again.detail, old_failures=again.old_failures, flaky=flaky), second
        return (again, second) if again.status == "failed" else (run, first)

    async def _compare(self, after: Reading, before: Reading, *, is_whole: bool = True) -> TestRun:
        return await asyncio.to_thread(
            compare, self.runs.suite, after, before, self.request, is_whole=is_whole
        )

    async def _confirmed_failure(self, first: Reading, subset: Subset | None) -> TestRun | None:
        """A quick answer: the failing tests alone fail again with the draft, and not without it."""
        failing = [case for case in first.cases if case.status == "failed" and case.file][:MAX_NAMED]
        if failing and self.runs.suite.subset_language:
            subset = _subset_of(failing)
        elif subset is None or not _ends_badly(first):
            return None
        runs = self.runs
        again, before = await runs.together(
            partial(runs.with_draft, subset), partial(runs.without_draft, subset)
        )
        run = await self._compare(again, before, is_whole=False)
        twice = tuple(name for name in run.failures if name in first.failures)
        ends_as_badly = not failing and _ends_badly(again) and before.passed > 0
        return replace(run, failures=twice) if run.status == "failed" and (twice or ends_as_badly) else None

    async def _with_evidence(self, run: TestRun, whole: Reading) -> TestRun:
        """Adds the new tests' results on the old code, unless the draft keeps tests from running."""
        before, on_old_code = await self.runs.together(
            partial(self._what_could_have_gone, whole), partial(self._on_old_code, whole)
        )
        gone = await asyncio.to_thread(lambda: [*gone_tests(whole, before, self.runs.snapshot, self.request)])
        if gone:
            detail = f"the edit keeps {counted(len(gone), 'test')} from running"
            return replace(run, status="failed", detail=detail, failures=tuple(gone[:MAX_NAMED]))
        return replace(run, new_tests=await self._new_tests(whole, on_old_code))

    async def _what_could_have_gone(self, whole: Reading) -> Reading:
        """Runs without the draft only the tests that it could have silenced."""
        if self._may_change_what_runs() or None in self.runs.baselines:
            return await self.runs.without_draft()
        files = self._changed_test_files()
        if files:  # one file can silence the others, as with Mocha's `only`
            files += sorted({*self.test_files} - {case.file for case in whole.cases} - {*files})
        cases = [Case(path, "", "skipped") for path in files]
        cases += (case for case in whole.cases if case.status == "skipped")
        return await self.runs.without_draft(self._subset(cases)) if cases else Reading()

    async def _on_old_code(self, whole: Reading) -> Reading:
        """Runs the draft's changed tests with none of its other changes."""
        snapshot = self.runs.snapshot
        files = self._changed_test_files()
        only_tests = snapshot.draft.only(lambda path: is_test(path) or bool(manifest_language(path)))
        if only_tests == snapshot.draft or not any(case.file in files for case in whole.cases):
            return whole
        subset = self._subset(Case(file, "", "passed") for file in files)
        timeout = HANG_SECONDS + 2 * whole.seconds
        return await self.runs.on_old_code(snapshot.with_draft(only_tests), subset, timeout)

    async def _new_tests(self, whole: Reading, on_old_code: Reading) -> tuple[NewTest, ...]:
        """A changed test counts as new if its new form fails on the old code."""
        files = self._changed_test_files()
        candidates = [case for case in whole.cases if case.file in files and case.status == "passed"]
        earlier = await self.runs.earlier_cases()
        found = []
        for case in candidates:
            was, now = earlier.get(case.id), _outcome_of(case, on_old_code)
            if now == "passed" and was is None:
                found.append(NewTest(case.id, "passed"))
            elif now == "failed" and (
                was is None or (was.status == "passed" and case.id in on_old_code.by_id)
            ):
                found.append(NewTest(case.id, "failed"))
        return tuple(found)

    def _may_change_what_runs(self) -> bool:
        """A runner's settings or a shared fixture can silence any test."""
        paths = self.runs.snapshot.draft.paths
        return not all(holds_tests(path) or is_source(path) or is_prose(path) for path in paths)

    def _changed_test_files(self) -> list[str]:
        return [
            path
            for path in self.runs.snapshot.draft.paths
            if holds_tests(path) and self.runs.suite.could_run(path)
        ]

    def _subset(self, cases: Iterable[Case]) -> Subset | None:
        """None, for the whole suite, where its runner cannot be told."""
        cases = list(cases)
        return (
            _subset_of(cases)
            if self.runs.suite.subset_language and all(case.file for case in cases)
            else None
        )


def _ends_badly(run: Reading) -> bool:
    """It hangs, crashes, or fails before its first test."""
    has_not_started = bool(run.exit_code) and not run.cases and not run.nothing_ran
    return run.exit_code is None or run.stopped_early or has_not_started


def _outcome_of(case: Case, run: Reading) -> Status | None:
    """A test also fails if its file cannot be loaded or built. None if the run did not come to it."""
    if found := run.by_id.get(case.id):
        return found.status
    around = ("", case.file, folder_of(case.file))
    is_unloadable = any(
        each.status == "failed" and each.file in around and not (each.file and each.name)
        for each in run.cases
    )
    has_not_started = (
        not run.cases and bool(run.exit_code) and not (run.nothing_ran and not run.stopped_early)
    )
    return "failed" if is_unloadable or has_not_started else None


def _subset_of(cases: list[Case]) -> Subset:
    files = tuple(dict.fromkeys(case.file for case in cases))
    return Subset(files, tuple(replace(case, seconds=0) for case in cases))
