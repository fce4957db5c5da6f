"""Finds the errors of a laid-out case, and the definition that each needs."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.enough_context import SETTINGS
from benchmarks.localisation import TEST
from benchmarks.real_errors.needed import Needed, needed_for
from benchmarks.real_errors.oracle import Defined, Oracle
from benchmarks.real_errors.subjects import Subject
from lsp_agent.checkers import Checks
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.text import FileText
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

MOST_FOR_A_DEFINITION = 2
MOST_IN_A_CASE = {"history": 4, "upgrade": 14}
LISTING = "errors.json"


@dataclass(frozen=True)
class Error:
    place: str
    code: str
    needed: Needed


@asynccontextmanager
async def opened(root: Path, settings: Settings = SETTINGS) -> AsyncIterator[tuple[Checks, Snapshot]]:
    with TemporaryDirectory() as cache:
        checks = Checks(root, settings, Path(cache), trusted=True)
        try:
            yield checks, Snapshot(Tree(root))
        finally:
            await checks.close()


async def type_errors(checks: Checks, snapshot: Snapshot, paths: Sequence[str]) -> list[Diagnostic]:
    found = await checks.survey(snapshot, paths)
    assert not found.failures, found.failures
    return [each for each in found.diagnostics if each.severity == "error" and each.source != "ruff"]


async def mine(subject: Subject, case: Path, oracle: Oracle) -> list[Error]:
    """Also lists them in the case's folder, with how many errors were new and how many the rule decided."""
    new = await _new_errors(subject, case)
    decided = [Error(each.place, each.code, n) for each in new if (n := needed_for(each, case, oracle))]
    # Every definition gets its first error before any gets a second.
    seen, rounds = Counter[str](), {}
    for number, error in enumerate(decided):
        rounds[number] = seen[error.needed.title]
        seen[error.needed.title] += 1
    order = [
        number for number in sorted(rounds, key=rounds.__getitem__) if rounds[number] < MOST_FOR_A_DEFINITION
    ]
    errors = [decided[number] for number in order[: MOST_IN_A_CASE[subject.kind]]]
    listing = {"new": len(new), "decided": len(decided), "errors": [*map(asdict, errors)]}
    (case / LISTING).write_text(json.dumps(listing))
    return errors


def mined(case: Path) -> list[Error]:
    return [
        Error(
            e["place"], e["code"], Needed(e["needed"]["why"], [Defined(**d) for d in e["needed"]["choices"]])
        )
        for e in json.loads((case / LISTING).read_bytes())["errors"]
    ]


async def _new_errors(subject: Subject, case: Path) -> list[Diagnostic]:
    """The first on each line that had none before. For a commit, only those that the commit itself lacks."""
    listed = Snapshot(Tree(case / ("fixed" if subject.kind == "history" else "after")))
    paths = [path for path in listed.paths() if subject.owns(path) and not TEST.search(path)]
    async with opened(case / "after") as (checks, snapshot):
        new = await type_errors(checks, snapshot, paths)
        if new and subject.kind == "history":
            fixed = Snapshot(snapshot.tree, {path: FileText(listed.text(path)) for path in paths})
            left = {(each.path, each.message) for each in await type_errors(checks, fixed, paths)}
            new = [each for each in new if (each.path, each.message) not in left]
    if not new:
        return []
    async with opened(case / "before") as (checks, snapshot):
        old = {(each.path, each.range.start.line) for each in await type_errors(checks, snapshot, paths)}
    by_line = {(each.path, each.range.start.line): each for each in reversed(new)}
    return sorted(each for line, each in by_line.items() if line not in old)
