"""Carries out a plan: takes each checker's diagnostics, of one snapshot or with and without a draft."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import chain

from lsp_agent.checkers.languages.syntax import SYNTAX, has_parser, syntax_errors
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.plan import Job
from lsp_agent.checkers.pool import MAX_SERVERS, CheckerPool
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.spec import Checker, NoAnswer, Request, Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Run:
    """What one checker said. Of one snapshot, both results are the same."""

    job: Job
    before: Result = field(default_factory=Result)
    after: Result = field(default_factory=Result)
    failure: str = ""  # why it gave no answer, as a sentence
    failed_on_the_draft: bool = False  # and not without it

    @property
    def checker(self) -> Checker:
        return self.job.checker


@dataclass(frozen=True)
class Runs:
    runs: tuple[Run, ...]
    # Of the files that no type checker answered for; None if there are no such files.
    syntax: tuple[tuple[Diagnostic, ...], tuple[Diagnostic, ...]] | None = None

    @property
    def answered(self) -> list[Run]:
        return [run for run in self.runs if not run.failure]

    @property
    def names(self) -> list[str]:
        """Of the checkers that answered."""
        return sorted({run.checker.name for run in self.answered} | ({SYNTAX} if self.syntax else set()))

    def before(self) -> list[Diagnostic]:
        return self._merged([run.before for run in self.answered], self.syntax[0] if self.syntax else ())

    def after(self) -> list[Diagnostic]:
        return self._merged([run.after for run in self.answered], self.syntax[1] if self.syntax else ())

    def incomplete(self) -> list[Run]:
        """The type checkers that may have more to say, unless another that finds the same has said it all."""
        complete = {run.checker.name for run in self.answered if not run.after.incomplete}
        stopped = (run for run in self.answered if run.after.incomplete and run.checker.spec.role == "types")
        return [run for run in stopped if complete.isdisjoint(run.checker.spec.repeats)]

    def _merged(self, results: Sequence[Result], more: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Two checks can report one diagnostic, and two checkers one error."""
        found = [*dict.fromkeys(chain(more, *(result.diagnostics for result in results)))]
        repeats = {run.checker.name: run.checker.spec.repeats for run in self.answered}
        if not any(repeats.values()):
            return found
        errors = {(it.source, it.path, it.range.start.line) for it in found if it.severity == "error"}

        def is_a_repeat(diagnostic: Diagnostic) -> bool:
            others = repeats.get(diagnostic.source, ())
            return any((other, diagnostic.path, diagnostic.range.start.line) in errors for other in others)

        return [each for each in found if not is_a_repeat(each)]


class Runner:
    def __init__(self, pool: CheckerPool, selection: Selection, snapshot: Snapshot) -> None:
        self._pool = pool
        self._selection = selection
        self._snapshot = snapshot
        self._users = snapshot.without_draft()
        # A job keeps its place for both sides, so that its server is not stopped between them.
        self._places = asyncio.Semaphore(MAX_SERVERS // 2)

    async def survey(self, jobs: Sequence[Job], paths: Collection[str]) -> Runs:
        """The diagnostics of the snapshot as it is."""

        async def run(job: Job) -> Run:
            try:
                async with self._place_for(job):
                    result = await self._pool.run(job.checker, self._snapshot, job.request)
            except NoAnswer as trouble:
                return Run(job, failure=f"{job.checker.label} {trouble}")
            return Run(job, result, result)

        return await self._completed(await _all_of(run, jobs), run, paths, self._snapshot)

    async def compare(
        self, jobs: Sequence[Job], paths: Collection[str], target_sources: Collection[str]
    ) -> Runs:
        """The diagnostics with and without the draft."""

        async def run(job: Job) -> Run:
            async with self._place_for(job):
                return await self.compare_one(job, has_targets=job.checker.name in target_sources)

        async with asyncio.TaskGroup() as group:
            tasks = {job: group.create_task(run(job)) for job in jobs}
            direct = [await task for job, task in tasks.items() if job.is_direct]
            # The dependents can take minutes, and would only repeat that the draft is failing.
            if any(_breaks_its_own_files(each) for each in direct):
                for task in tasks.values():
                    task.cancel()
                return await self._completed(direct, run, paths, self._users)
        return await self._completed([task.result() for task in tasks.values()], run, paths, self._users)

    async def compare_one(self, job: Job, *, has_targets: bool = False) -> Run:
        """What a draft mends matters in its own packages. Elsewhere a clean result needs no baseline."""
        checker, request, pool = job.checker, job.request, self._pool
        before = None
        try:
            stored = None if has_targets else await pool.stored_baseline(checker, self._users, request)
            if stored is None and (has_targets or (job.is_direct and checker.spec.role == "types")):
                before = await pool.run(checker, self._users, request)
            after = await pool.run(checker, self._snapshot, request)
            # Ignored files may have changed since a baseline was stored, so it blames the draft for nothing.
            if stored and _kinds(after) <= _kinds(stored):
                before = stored
            elif before is None:
                before = await pool.run(checker, self._users, request) if after.diagnostics else after
        except NoAnswer as trouble:
            has_baseline = await self._has_baseline(job, before)
            return Run(job, failure=f"{checker.label} {trouble}", failed_on_the_draft=has_baseline)
        return Run(job, before, after)

    def _place_for(self, job: Job) -> AbstractAsyncContextManager[object]:
        return self._places if isinstance(job.checker.spec, ServerSpec) else nullcontext()

    async def _has_baseline(self, job: Job, before: Result | None) -> bool:
        if before is None and job.checker.spec.role == "lint" and self._snapshot.draft:
            try:
                before = await self._pool.run(job.checker, self._users, job.request)
            except NoAnswer:
                return False
        return before is not None

    async def _completed(
        self,
        runs: list[Run],
        run: Callable[[Job], Coroutine[None, None, Run]],
        paths: Collection[str],
        earlier: Snapshot,
    ) -> Runs:
        """Where a file's type checkers gave no answer, a stand-in looks at it, or else a parser."""
        if any(each.failure for each in runs):
            stand_ins = await asyncio.to_thread(self._stand_ins, runs, paths)
            runs = [*runs, *await _all_of(run, stand_ins)]
        left = [path for path in _unanswered(runs, paths) if has_parser(path)]
        if not left:
            return Runs(tuple(runs))
        sides = await asyncio.to_thread(
            lambda: (syntax_errors(earlier, left), syntax_errors(self._snapshot, left))
        )
        return Runs(tuple(runs), sides)

    def _stand_ins(self, runs: Sequence[Run], paths: Collection[str]) -> list[Job]:
        packages = {self._selection.package_of(self._snapshot, path) for path in _unanswered(runs, paths)}
        checkers = {self._selection.stand_in(package) for package in packages if package}
        failed = {run.checker.name for run in runs if run.failure}
        request = Request(frozenset(paths), whole=True)
        return [Job(checker, request) for checker in checkers if checker and checker.name not in failed]


async def _all_of(run: Callable[[Job], Coroutine[None, None, Run]], jobs: Sequence[Job]) -> list[Run]:
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(run(job)) for job in jobs]
    return [task.result() for task in tasks]


def _unanswered(runs: Sequence[Run], paths: Collection[str]) -> list[str]:
    judges = [run for run in runs if not run.failure and run.checker.spec.role == "types"]
    return [
        path
        for path in paths
        if not any(run.checker.spec.handles(path) and path in run.job.request.paths for run in judges)
    ]


def _kinds(result: Result) -> Counter[tuple[str, str, str]]:
    return Counter((found.path, found.code, found.message) for found in result.errors)


def _breaks_its_own_files(run: Run) -> bool:
    """Whether a changed file surely has a new error: it has more than before."""
    changed = run.job.request.changed
    before = sum(found.path in changed for found in run.before.errors)
    after = sum(found.path in changed for found in run.after.errors)
    return after > before
