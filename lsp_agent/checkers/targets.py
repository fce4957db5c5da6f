"""Finds what a fix is to remove."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lsp_agent.checkers.checks import Checks
from lsp_agent.checkers.choice import Lineup
from lsp_agent.core.checks import FINDINGS_SOURCE, Diagnostic
from lsp_agent.core.commands import Scope
from lsp_agent.core.draft import Shown
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import split_lines
from lsp_agent.workspace.snapshot import Snapshot

# From here on, one question about the whole project is quicker than one for each file.
_MANY_FILES = 20
_SAMPLE = 10


@dataclass(frozen=True)
class Found:
    targets: Targets
    gaps: tuple[str, ...] = ()  # why there may be more than was found
    links_out: tuple[str, ...] = ()  # to code that is no part of the project


async def from_editor(checks: Checks, snapshot: Snapshot, diagnostics: Sequence[Diagnostic]) -> Found:
    """Other tools have codes and wording of their own, so their diagnostics are matched by place."""
    ours = (await checks.survey(snapshot, {theirs.path for theirs in diagnostics})).diagnostics()
    matches = {theirs: _counterparts(theirs, ours) for theirs in diagnostics}
    confirmed = {found for counterparts in matches.values() for found in counterparts}
    foreign = [theirs for theirs, counterparts in matches.items() if not counterparts]
    return Found(await asyncio.to_thread(_targets, snapshot, confirmed, foreign))


async def in_scopes(checks: Checks, snapshot: Snapshot, scopes: Sequence[Scope]) -> Found:
    lineup = await checks.lineup(snapshot)
    files = await asyncio.to_thread(lambda: {scope: _files(lineup, snapshot, scope) for scope in scopes})
    paths = {path for found in files.values() for path in found}
    survey = await checks.survey(snapshot, paths, whole=len(paths) >= _MANY_FILES)
    confirmed = {
        found
        for found in survey.diagnostics()
        for scope in scopes
        if found.path in files[scope] and (scope.lines is None or set(found.range.lines) & set(scope.lines))
    }
    gaps = list(survey.silent.values())
    gaps += () if confirmed else survey.halted.values()
    if not confirmed and not gaps:
        gaps += [gap for scope in scopes for gap in await _unchecked(checks, snapshot, scope, files[scope])]
    # Reading every one of many files would hold up the fix. A checker complains of those it cannot read.
    suspects = {found.path for found in confirmed} if confirmed and len(paths) >= _MANY_FILES else paths
    gaps += await asyncio.to_thread(list, _unreadable(snapshot, suspects))
    links = await asyncio.to_thread(tuple, _links_out(lineup, snapshot, scopes))
    return Found(await asyncio.to_thread(_targets, snapshot, confirmed, ()), tuple(gaps), links)


async def _unchecked(checks: Checks, snapshot: Snapshot, scope: Scope, paths: set[str]) -> list[str]:
    """No findings mean "clean" only where a type checker looks. A folder is tried by a sample."""
    sample = sorted(paths)[:: len(paths) // _SAMPLE + 1]
    reasons = await checks.untyped(snapshot, sample)
    if len(reasons) < len(sample) and any(map(checks.type_checker, sample)):
        return []
    absent = (f": {found}" for found in (await checks.lineup(snapshot)).absent if found.spec.role == "types")
    return reasons[:1] or [f"{scope.path}: there is no type checker for anything in it{next(absent, '')}"]


def _unreadable(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[str]:
    for path in sorted(paths):
        try:
            snapshot.read(path)
        except Refusal as refusal:
            yield refusal.message.rstrip(".")


def _links_out(lineup: Lineup, snapshot: Snapshot, scopes: Sequence[Scope]) -> Iterator[str]:
    folders = [scope for scope in scopes if (snapshot.root / scope.path).is_dir()]
    for link in snapshot.listing().leading_out if folders else ():
        is_code = any(spec.handles(link) for spec in lineup.specs) or (snapshot.root / link).is_dir()
        if is_code and any(_is_inside(scope, link) for scope in folders):
            yield link


def _is_inside(folder: Scope, path: str) -> bool:
    return folder.path == "." or path.startswith(f"{folder.path}/")


def _counterparts(theirs: Diagnostic, ours: Iterable[Diagnostic]) -> list[Diagnostic]:
    if theirs.source == FINDINGS_SOURCE:  # it covers its whole line, and may be about anything in it
        return []
    there = [found for found in ours if found.path == theirs.path and found.range.touches(theirs.range)]
    exact = [found for found in there if found.range == theirs.range]
    # A warning about a whole block overlaps every error in it, and says nothing about any of them.
    errors = [found for found in there if found.severity == "error"]
    return exact or (errors if theirs.severity == "error" else there)


def _files(lineup: Lineup, snapshot: Snapshot, scope: Scope) -> set[str]:
    if (snapshot.root / scope.path).is_dir():
        if scope.lines is not None:
            raise UserError(f"{scope.path} is a folder, so it has no lines.")
        inside = (path for path in snapshot.paths() if _is_inside(scope, path))
        # Grammars lag behind their languages, so a parse error alone is not sought out as a target.
        return {path for path in inside if any(spec.handles(path) for spec in lineup.specs)}
    try:
        text = snapshot.read(scope.path)
    except Refusal as refusal:
        raise UserError(refusal.message) from refusal
    if text is None:
        raise UserError(f"There is no file {scope.path}.")
    if scope.lines and scope.lines.start >= max(1, len(split_lines(text))):
        raise UserError(f"{scope.path} has no line {scope.lines.start + 1}.")
    return {scope.path}


def _targets(snapshot: Snapshot, confirmed: Iterable[Diagnostic], foreign: Iterable[Diagnostic]) -> Targets:
    confirmed, foreign = tuple(sorted(confirmed)), tuple(sorted(foreign))
    texts: list[Shown] = []
    for path in sorted({found.path for found in (*confirmed, *foreign)}):
        try:
            texts.append(Shown(path, snapshot.read(path)))
        except Refusal:  # too large, or not text: nothing in it can be mended
            confirmed = tuple(found for found in confirmed if found.path != path)
    return Targets(confirmed, foreign, tuple(texts))
