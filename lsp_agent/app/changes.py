"""Judges changes that no session drafted: a working tree, an index, a branch or a patch."""

import asyncio
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.agent import Journal
from lsp_agent.app.checker_progress import report_running_checkers
from lsp_agent.app.gate import why_not_unreviewed
from lsp_agent.app.project import Project
from lsp_agent.app.test_runs import TestRunner
from lsp_agent.checkers.verdict.findings import Finding
from lsp_agent.core.checks import Diagnostic, Report, Severity, in_lines
from lsp_agent.core.commands import Changes
from lsp_agent.core.draft import Draft
from lsp_agent.core.entries import Drafted, TurnStarted
from lsp_agent.core.events import Event, Logged
from lsp_agent.core.review import Review
from lsp_agent.core.tasks import PathScope, Targets, Task
from lsp_agent.core.test_results import TestRun
from lsp_agent.core.text import Position, Range
from lsp_agent.git.comparison import Comparison, compare
from lsp_agent.git.trees import Trees
from lsp_agent.workspace.checkout import remove
from lsp_agent.workspace.review import file_reviews
from lsp_agent.workspace.snapshot import Snapshot

SOURCE = "lsp-agent"
_PLACE = re.compile(r"(.*?)(?::(\d+))?(?::\d+)?", re.DOTALL)


@dataclass(frozen=True)
class Judged:
    review: Review  # with no report, nothing has changed
    diff: str
    remarks: tuple[
        Diagnostic, ...
    ] = ()  # silencers and gaps, at their places. One about no file has no path.

    @property
    def passes(self) -> bool:
        report = self.review.report
        if report is None:
            return True
        return (report.verdict == "verified" or report.has_no_code) and not why_not_unreviewed(self.review)

    @property
    def problems(self) -> list[str]:
        """A line for each new error, silencer and failing test."""
        report, tests = self.review.report, self.review.tests
        lines = [*in_lines(report.new_errors), *report.suppressions] if report else []
        if tests.status == "failed":
            lines += [f"Failing test: {name}" for name in tests.failures] or [tests.headline]
        return lines

    @property
    def silencers(self) -> list[Diagnostic]:
        return [each for each in self.remarks if each.code == "silenced"]


@contextmanager
def scratch_trees(project: Project) -> Iterator[Trees]:
    """This blocks."""
    project.home.cache.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="trees-", dir=project.home.cache))
    try:
        yield Trees(project.root, folder)
    finally:
        remove(folder)


async def comparison_of(project: Project, changes: Changes) -> Comparison:
    def read() -> Comparison:
        with scratch_trees(project) as trees:
            return compare(project.root, trees, changes)

    return await asyncio.to_thread(read)


async def judge(
    project: Project, comparison: Comparison, emit: Callable[[Event], None], session: str = "", *, tests: bool
) -> Judged:
    """Progress and questions go to `session`, if one has asked. Nothing is logged."""
    if not (comparison.draft or comparison.left_out):
        return Judged(Review(), comparison.diff)

    def view(draft: Draft) -> Snapshot:
        return Snapshot(project.tree, draft=draft, base=comparison.base)

    def show(event: Event) -> None:
        if not isinstance(event, Logged):
            emit(event)

    journal = Journal(session, (), lambda _: None, show, time.time)
    journal.record(TurnStarted(Task("", PathScope(), project.settings.limits)))
    journal.record(Drafted(comparison.draft.changes, ""))
    snapshot = view(comparison.draft)
    left_out = [Finding("blind_spot", True, path, reason) for path, reason in comparison.left_out.items()]
    journal.report("checking")
    ticker = asyncio.create_task(report_running_checkers(project.checks, journal.report_checkers))
    try:
        report, findings = await project.checks.check_with_findings(snapshot, Targets(), left_out)
    finally:
        ticker.cancel()
    run = TestRun("not_run", _why_untested(report, wanted=tests))
    if not run.detail:
        journal.report("working", "Running the tests")
        run = await TestRunner(project, journal, view).run_now()
    review = Review(await asyncio.to_thread(file_reviews, snapshot), report, run)
    return Judged(review, comparison.diff, tuple(map(_remark, filter(_is_worth_a_remark, findings))))


def _why_untested(report: Report, *, wanted: bool) -> str:
    if not wanted:
        return "they were not asked for"
    return "the new errors must be fixed first" if report.verdict == "failing" else ""


def _is_worth_a_remark(finding: Finding) -> bool:
    return finding.blocks and finding.kind not in ("new_error", "not_code")


def _remark(finding: Finding) -> Diagnostic:
    place = _PLACE.fullmatch(finding.path)
    assert place
    code = "silenced" if finding.kind == "silenced" else "unchecked"
    return remark_at(place[1], int(place[2] or 1), "error", code, finding.detail)


def remark_at(path: str, line: int, severity: Severity, code: str, message: str) -> Diagnostic:
    """`line` counts from 1."""
    start = Position(line - 1, 0)
    return Diagnostic(path, Range(start, start), severity, SOURCE, code, message)
