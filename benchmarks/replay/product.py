"""Asks the product for its verdicts and test results. Nothing else in the benchmark imports it."""

import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_agent.app.app import App
from lsp_agent.app.test_runs import access_for_tests
from lsp_agent.app.trust import grant, load_settings
from lsp_agent.checkers import Checks
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import Report
from lsp_agent.core.commands import Changes
from lsp_agent.core.tasks import Targets
from lsp_agent.project import workspace_of
from lsp_agent.sandbox import Access, Sandbox
from lsp_agent.testing import Suite, Tester, plan_for
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

Texts = Mapping[str, str | None]


@dataclass(frozen=True)
class Answer:
    verdict: str  # or "crashed"
    details: Sequence[str]
    checkers: Sequence[str]
    seconds: float


@dataclass(frozen=True)
class Tested:
    status: str
    detail: str
    seconds: float
    fails_without: bool  # some new test does
    lines: Mapping[tuple[str, int], bool]  # whether each changed line ran


async def tested(root: Path, texts: Texts, cache: Path) -> Tested:
    settings, start = Settings(), time.perf_counter()
    snapshot = Snapshot(Tree(root)).with_texts(texts)
    sandbox = Sandbox(root, replace(Home.locate(), cache=cache), settings.sandbox)
    workspace = workspace_of(snapshot, settings)

    async def permit(suite: Suite | None) -> Access:
        return access_for_tests(settings, root, suite, [])

    plan = plan_for(snapshot, workspace, settings, is_confined=await sandbox.is_confined())
    run = await Tester(sandbox, workspace, settings.tests, cache / "tests", permit).test(snapshot, plan, "")
    return Tested(
        run.status,
        " ".join([run.headline, *run.failures[:3], *run.unmeasured]),
        time.perf_counter() - start,
        any(test.without_draft == "failed" for test in run.new_tests),
        {(line.path, line.line): line.has_run for line in run.changed_lines or ()},
    )


async def answers(root: Path, drafts: Sequence[Texts], cache: Path) -> list[Answer]:
    """The checkers start afresh for the first draft, and stay warm for the others."""
    checks = Checks(root, Settings(), cache, trusted=True)
    tree = Tree(root)
    try:
        return [await _answer(checks, Snapshot(tree), texts) for texts in drafts]
    finally:
        await checks.close()


async def _answer(checks: Checks, snapshot: Snapshot, texts: Texts) -> Answer:
    start = time.perf_counter()
    try:
        report = await checks.check(snapshot.with_texts(texts), Targets())
    except Exception:  # one case must not end a long run
        return Answer("crashed", [traceback.format_exc()], [], time.perf_counter() - start)
    return _answer_from(report, start)


async def checked(root: Path, since: str) -> Answer:
    """As `lsp-agent trust` and `lsp-agent check --since REF --no-tests` do."""
    home = Home.locate()
    grant(home, root, load_settings(home, Tree(root), {}, {}).needs_trust)
    app, start = App(lambda _: None, None, "terminal"), time.perf_counter()
    try:
        report = (await app.judge(root, Changes(since), tests=False)).review.report
        assert report, "every commit changes something"
    except Exception:
        return Answer("crashed", [traceback.format_exc()], [], time.perf_counter() - start)
    finally:
        await app.close()
    return _answer_from(report, start)


def _answer_from(report: Report, start: float) -> Answer:
    errors = [f"{found.place}: {found.source}: {found.message}" for found in report.new_errors]
    details = report.suppressions if report.verdict == "suppressed" else [*errors, *report.gaps]
    return Answer(report.verdict, details, report.checkers, time.perf_counter() - start)
