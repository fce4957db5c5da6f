"""The checkers' own safe fixes, which cost nothing. Each is held to the same check as a model's edit."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from rapidfuzz import fuzz

from lsp_agent.checkers.checks import Checks
from lsp_agent.checkers.python_imports import keeps_imports
from lsp_agent.checkers.questions import Questions, QuickFix
from lsp_agent.core.checks import Diagnostic, Report
from lsp_agent.core.draft import Change
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import PositionMapper, TextEdit, well_formed
from lsp_agent.workspace.snapshot import Snapshot

_TYPO_LIKENESS = 72
_ROUNDS = 5  # fixes that overlap, such as removing an import and sorting the rest, take a round each


@dataclass(frozen=True)
class OwnFixes:
    snapshot: Snapshot
    titles: tuple[str, ...] = ()
    report: Report | None = None  # None when no fix was kept


@dataclass(frozen=True)
class _FileFix:
    change: Change
    titles: tuple[str, ...]


async def try_own_fixes(checks: Checks, snapshot: Snapshot, targets: Targets) -> OwnFixes:
    state = OwnFixes(snapshot)
    for _ in range(_ROUNDS):
        # One fix can leave work for another, as a new import does for sorting.
        wanted = (*state.report.remaining, *state.report.new) if state.report else targets.confirmed
        fixes = await _offered(checks, state.snapshot, wanted)
        if (kept := await _keep_harmless(checks, state, targets, fixes)) is state:
            break
        state = kept
    return state


async def _offered(checks: Checks, snapshot: Snapshot, diagnostics: Sequence[Diagnostic]) -> list[_FileFix]:
    wanted: defaultdict[str, defaultdict[str, set[Diagnostic]]] = defaultdict(lambda: defaultdict(set))
    for found in await asyncio.to_thread(lambda: [d for d in diagnostics if not _may_be_a_typo(snapshot, d)]):
        wanted[found.source][found.path].add(found)

    async def ask(by_path: dict[str, set[Diagnostic]], questions: Questions) -> list[QuickFix]:
        return [fix for path, found in by_path.items() for fix in await questions.quick_fixes(path, found)]

    offers: defaultdict[str, list[QuickFix]] = defaultdict(list)
    for checker, by_path in wanted.items():
        for fix in await checks.ask(checker, snapshot, partial(ask, by_path)) or ():
            offers[fix.path].append(fix)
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
        if not overlaps and is_intact and _keeps_behaviour(snapshot, path, mapper.apply(fix.edits)):
            edits += fix.edits
            titles.append(fix.title)
    return _FileFix(snapshot.change(path, mapper.apply(edits)), tuple(titles))


def _keeps_behaviour(snapshot: Snapshot, path: str, fixed: str) -> bool:
    return not path.endswith(".py") or keeps_imports(snapshot, path, fixed)


async def _keep_harmless(
    checks: Checks, state: OwnFixes, targets: Targets, fixes: Sequence[_FileFix]
) -> OwnFixes:
    """A safe fix can still break another file, as when an unused import is a re-export. Halving finds it."""
    if not fixes:
        return state
    trial = state.snapshot.after(fix.change for fix in fixes)
    report = await checks.check(trial, targets)
    left = _left(state.report) if state.report else (len(targets.confirmed), 0)
    if _left(report) < left and not report.new_errors and not report.suppressions:
        return OwnFixes(trial, (*state.titles, *(title for fix in fixes for title in fix.titles)), report)
    if len(fixes) > 1:
        for half in (fixes[: len(fixes) // 2], fixes[len(fixes) // 2 :]):
            state = await _keep_harmless(checks, state, targets, half)
    return state


def _left(report: Report) -> tuple[int, int]:
    return len(report.remaining), len(report.new)
