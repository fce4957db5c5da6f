"""Judges changes that no session drafted: a working tree, an index, a branch or a patch."""

import asyncio
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_agent.agent import Journal
from lsp_agent.app.checker_progress import report_running_checkers
from lsp_agent.app.gate import why_not_unreviewed
from lsp_agent.app.project import Project
from lsp_agent.app.test_runs import TestRunner
from lsp_agent.checkers.verdict.findings import Finding
from lsp_agent.config.home import PROJECT_FILE
from lsp_agent.core.checks import Diagnostic, Report, Severity, in_lines
from lsp_agent.core.commands import Changes
from lsp_agent.core.draft import Draft, FileChange
from lsp_agent.core.entries import Drafted, TurnStarted
from lsp_agent.core.events import Event, Logged
from lsp_agent.core.review import Review
from lsp_agent.core.tasks import PathScope, Targets, Task
from lsp_agent.core.test_results import TestRun
from lsp_agent.core.text import Position, Range
from lsp_agent.git.comparison import Comparison, compare
from lsp_agent.git.trees import Trees
from lsp_agent.project.files import parse_toml
from lsp_agent.project.model import language_of_name
from lsp_agent.workspace.checkout import remove
from lsp_agent.workspace.review import file_reviews
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.traversal import IGNORE_FILES

SOURCE = "lsp-agent"
_JUDGING_SETTINGS = ("checkers", "packages", "python", "tests")
_PLACE = re.compile(r"(.*?)(?::(\d+))?(?::\d+)?", re.DOTALL)


@dataclass(frozen=True)
class Judged:
    review: Review  # with no report, nothing has changed
    diff: str
    # The silencers and gaps, at their places. One that is about no file has no path.
    remarks: tuple[Diagnostic, ...] = ()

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
    known = await asyncio.to_thread(list, _beyond_the_draft(comparison))
    journal.report("checking")
    ticker = asyncio.create_task(report_running_checkers(project.checks, journal.report_checkers))
    try:
        report, findings = await project.checks.check_with_findings(snapshot, Targets(), known)
    finally:
        ticker.cancel()
    run = TestRun("not_run", _why_untested(report, wanted=tests))
    if not run.detail:
        journal.report("working", "Running the tests")
        run = await TestRunner(project, journal, view).run_now()
    review = Review(await asyncio.to_thread(file_reviews, snapshot), report, run)
    return Judged(review, comparison.diff, tuple(map(_remark, filter(_is_worth_a_remark, findings))))


def _beyond_the_draft(comparison: Comparison) -> Iterator[Finding]:
    """What the checkers cannot see, since it is in effect on both sides of their comparison."""
    yield from (Finding("blind_spot", True, path, reason) for path, reason in comparison.left_out.items())
    if comparison.is_sparse:
        yield Finding("left_out", False, "", "the files outside the sparse checkout were not looked at")
    for change in comparison.draft.changes:
        if change.path == PROJECT_FILE:
            before, after = (parse_toml(text or "") for text in (change.base, change.text))
            if keys := [key for key in _JUDGING_SETTINGS if before.get(key) != after.get(key)]:
                detail = f"the change sets {' and '.join(keys)}, which affects how it is checked"
                yield Finding("blind_spot", True, change.path, detail)
        elif change.path.rpartition("/")[2] in IGNORE_FILES:
            for hidden in islice(_newly_ignored(change, comparison), 1):
                yield Finding("silenced", True, change.path, f"it now hides {hidden} from the checkers")


def _newly_ignored(change: FileChange, comparison: Comparison) -> Iterator[str]:
    """The source files that stay tracked, and that an ignore file has come to name."""
    folder = change.path.removesuffix(change.path.rpartition("/")[2])
    with suppress(ValueError, re.error):
        before, after = (
            GitIgnoreSpec.from_lines((text or "").splitlines()) for text in (change.base, change.text)
        )
        for path in comparison.tracked:
            is_source = path.startswith(folder) and language_of_name(path.rpartition("/")[2])
            if is_source and comparison.draft.texts.get(path, "") is not None:
                name = path.removeprefix(folder)
                if after.match_file(name) and not before.match_file(name):
                    yield path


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
