"""The checkers' own safe fixes, which cost nothing. Each is held to the same check as a model's edit."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from rapidfuzz import fuzz

from lsp_agent.checkers.languages import language_for
from lsp_agent.checkers.lsp.client import LanguageClient, QuickFix
from lsp_agent.checkers.service import Checks
from lsp_agent.core.checks import Diagnostic, Report
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import PositionMapper, TextEdit, well_formed
from lsp_agent.workspace.snapshot import Snapshot

_TYPO_LIKENESS = 72
_ROUNDS = 5  # fixes that overlap, such as removing an import and sorting the rest, take a round each


@dataclass(frozen=True)
class QuickFixes:
    snapshot: Snapshot
    titles: tuple[str, ...] = ()
    report: Report | None = None  # None when no fix was kept


@dataclass(frozen=True)
class _FileFix:
    path: str
    text: str
    titles: tuple[str, ...]


async def try_quick_fixes(checks: Checks, snapshot: Snapshot, targets: Targets) -> QuickFixes:
    state = QuickFixes(snapshot)
    for _ in range(_ROUNDS):
        # One fix can leave work for another, as a new import does for sorting.
        wanted = (*state.report.remaining, *state.report.new) if state.report else targets.confirmed
        fixes = await _offered(checks, state.snapshot, wanted)
        if (kept := await _keep_harmless(checks, state, targets, fixes)) is state:
            break
        state = kept
    return state


async def _offered(checks: Checks, snapshot: Snapshot, diagnostics: Sequence[Diagnostic]) -> list[_FileFix]:
    wanted: defaultdict[tuple[str, str], set[Diagnostic]] = defaultdict(set)
    for found in await asyncio.to_thread(lambda: [d for d in diagnostics if not _may_be_a_typo(snapshot, d)]):
        wanted[found.source, found.path].add(found)

    offers: defaultdict[str, list[QuickFix]] = defaultdict(list)
    for (checker, path), own in wanted.items():
        question = partial(LanguageClient.quick_fixes, path=path, wanted=own)
        for fix in await checks.ask(path, snapshot, question, checker=checker) or ():
            offers[path].append(fix)
    if not offers:
        return []
    combined = await asyncio.to_thread(
        lambda: [_combined(snapshot, *offer) for offer in sorted(offers.items())]
    )
    return [fix for fix in combined if fix.titles]


def _may_be_a_typo(snapshot: Snapshot, found: Diagnostic) -> bool:
    """`print(count)` under `cnt = 1` type-checks once `itertools.count` is imported, and is still wrong."""
    start, end = found.range.start, found.range.end
    name, after = found.line_text[start.column : end.column], found.line_text[end.column : end.column + 1]
    if found.severity != "error" or not (name.isidentifier() and name.islower()) or after in ("(", "."):
        return False
    others = set(re.findall(r"\w+", snapshot.read(found.path) or "")) - {name}
    return any(fuzz.ratio(name, other) >= _TYPO_LIKENESS for other in others)


def _combined(snapshot: Snapshot, path: str, fixes: Sequence[QuickFix]) -> _FileFix:
    mapper = PositionMapper(snapshot.read(path) or "")
    edits: list[TextEdit] = []
    titles: list[str] = []
    for fix in fixes:
        overlaps = any(edit.range.touches(other.range) for edit in fix.edits for other in edits)
        replaced = "".join(
            mapper.text[mapper.offset(e.range.start) : mapper.offset(e.range.end)] for e in fix.edits
        )
        # The checker was shown U+FFFD for any byte that is not UTF-8, and would write that back.
        is_intact = well_formed(replaced) == replaced
        if (
            not overlaps
            and is_intact
            and language_for(path).keeps_behaviour(snapshot, path, mapper.apply(fix.edits))
        ):
            edits += fix.edits
            titles.append(fix.title)
    return _FileFix(path, mapper.apply(edits), tuple(titles))


async def _keep_harmless(
    checks: Checks, state: QuickFixes, targets: Targets, fixes: Sequence[_FileFix]
) -> QuickFixes:
    """A safe fix can still break another file, as when an unused import is a re-export. Halving finds it."""
    if not fixes:
        return state
    trial = await _with_follow_ups(checks, state, targets, fixes)
    report = trial.report
    assert report
    left = _left(state.report) if state.report else (len(targets.confirmed), 0)
    if _left(report) < left and not report.new_errors and not report.suppressions:
        return trial
    if len(fixes) > 1:
        for half in (fixes[: len(fixes) // 2], fixes[len(fixes) // 2 :]):
            state = await _keep_harmless(checks, state, targets, half)
    return state


async def _with_follow_ups(
    checks: Checks, state: QuickFixes, targets: Targets, fixes: Sequence[_FileFix]
) -> QuickFixes:
    """Applies fixes, and then those for the errors that they cause in the same files.

    Replacing `List` with `list` leaves an unused import, which fails a project that lints for it.
    """
    paths = {fix.path for fix in fixes}
    for _ in range(_ROUNDS):
        snapshot = await asyncio.to_thread(state.snapshot.with_texts, {fix.path: fix.text for fix in fixes})
        report = await checks.check(snapshot, targets)
        titles = (title for fix in fixes for title in fix.titles)
        state = QuickFixes(snapshot, (*state.titles, *titles), report)
        fixes = await _offered(
            checks, snapshot, [found for found in report.new_errors if found.path in paths]
        )
        if not fixes:
            break
    return state


def _left(report: Report) -> tuple[int, int]:
    return len(report.remaining), len(report.new)
