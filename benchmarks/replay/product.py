"""Asks the product for its verdicts. Nothing else in the benchmark imports it."""

import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.checkers import Checks
from lsp_agent.config.settings import Settings
from lsp_agent.core.tasks import Targets
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

Texts = Mapping[str, str | None]


@dataclass(frozen=True)
class Answer:
    verdict: str  # or "crashed"
    details: Sequence[str]
    checkers: Sequence[str]
    seconds: float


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
    errors = [f"{found.place}: {found.source}: {found.message}" for found in report.new_errors]
    details = report.suppressions if report.verdict == "suppressed" else [*errors, *report.gaps]
    return Answer(report.verdict, details, report.checkers, time.perf_counter() - start)
