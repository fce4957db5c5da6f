"""Finds what a fix is to remove."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from lsp_agent.checkers.languages.syntax import has_parser, is_code
from lsp_agent.checkers.plan import plan_for_files
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.service import Checks
from lsp_agent.checkers.spec import NoAnswer
from lsp_agent.core.checks import FINDINGS_SOURCE, Diagnostic
from lsp_agent.core.commands import Scope
from lsp_agent.core.draft import Shown
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import split_lines
from lsp_agent.project.model import is_within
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
    paths = {theirs.path for theirs in diagnostics}
    ours = (await checks.survey(snapshot, paths, asked_for=paths)).diagnostics
    matches = {theirs: _counterparts(theirs, ours) for theirs in diagnostics}
    confirmed = {found for counterparts in matches.values() for found in counterparts}
    unconfirmed = [theirs for theirs, counterparts in matches.items() if not counterparts]
    return Found(await asyncio.to_thread(_targets, snapshot, confirmed, unconfirmed))


async def in_scopes(checks: Checks, snapshot: Snapshot, scopes: Sequence[Scope]) -> Found:
    selection = await checks.selection(snapshot)
    files = await asyncio.to_thread(lambda: {scope: _files(selection, snapshot, scope) for scope in scopes})
    paths = {path for found in files.values() for path in found}
    asked_for = {
        path for scope in scopes for path in files[scope] if _names_its_package(selection, scope, path)
    }
    survey = await checks.survey(snapshot, paths, whole=len(paths) >= _MANY_FILES, asked_for=asked_for)
    confirmed = {
        found
        for found in survey.diagnostics
        for scope in scopes
        if found.path in files[scope] and (scope.lines is None or set(found.range.lines) & set(scope.lines))
    }
    gaps = list(survey.failures)
    gaps += () if confirmed else survey.incomplete
    if not confirmed and not gaps:
        gaps += [gap for scope in scopes for gap in await _unchecked(checks, snapshot, scope, files[scope])]
    # Reading every one of many files would hold up the fix. A checker complains of those it cannot read.
    suspects = {found.path for found in confirmed} if confirmed and len(paths) >= _MANY_FILES else paths
    gaps += await asyncio.to_thread(list, _unreadable(snapshot, suspects))
    links = await asyncio.to_thread(tuple, _links_out(selection, snapshot, scopes))
    return Found(await asyncio.to_thread(_targets, snapshot, confirmed, ()), tuple(gaps), links)


async def _unchecked(checks: Checks, snapshot: Snapshot, scope: Scope, paths: set[str]) -> list[str]:
    """No findings mean "clean" only where a type checker looks. A folder is tried by a sample."""
    sample = sorted(paths)[:: len(paths) // _SAMPLE + 1]
    selection = await checks.selection(snapshot)
    asked_for = [path for path in sample if _names_its_package(selection, scope, path)]
    jobs = await asyncio.to_thread(
        plan_for_files, selection, snapshot, sample, whole=False, asked_for=asked_for
    )
    judges = [job for job in jobs if job.checker.spec.role == "types"]
    for job in judges:
        try:
            result = await checks.pool.run(job.checker, snapshot, job.request)
            if await checks.pool.covered(job.checker, snapshot, job.request.paths, result):
                return []
        except NoAnswer as trouble:
            return [f"{job.checker.label} {trouble}"]
    if judges:
        return [f"{min(judges[0].request.paths)}: {judges[0].checker.name} is configured to skip this file"]
    return [await asyncio.to_thread(_why_no_checker, selection, snapshot, scope)]


def _why_no_checker(selection: Selection, snapshot: Snapshot, scope: Scope) -> str:
    is_folder = (snapshot.root / scope.path).is_dir()
    inside = [path for path in snapshot.paths() if _is_inside(scope, path)] if is_folder else [scope.path]
    missing = (
        f": {each}"
        for path in inside
        for each in selection.of(selection.package_of(snapshot, path)).unavailable
        if each.spec.role == "types" and each.spec.handles(path)
    )
    if is_folder or not is_code(snapshot, scope.path):
        reason = "there is no type checker for anything in it"
    else:
        reason = "only syntax was checked" if has_parser(scope.path) else "there is no checker for it"
    return f"{scope.path}: {reason}{next(missing, '')}"


def _names_its_package(selection: Selection, scope: Scope, path: str) -> bool:
    """Whether a scope is a file's package or a part of it, as opposed to the whole project."""
    package = selection.workspace.package_of(path)
    return package is not None and scope.path != "." and is_within(scope.path, package.path)


def _has_checker(selection: Selection, path: str) -> bool:
    package = selection.workspace.package_of(path)
    return any(checker.spec.handles(path) for checker in selection.of(package).checkers)


def _unreadable(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[str]:
    for path in sorted(paths):
        try:
            snapshot.read(path)
        except ToolError as refusal:
            yield refusal.message.rstrip(".")


def _links_out(selection: Selection, snapshot: Snapshot, scopes: Sequence[Scope]) -> Iterator[str]:
    folders = [scope for scope in scopes if (snapshot.root / scope.path).is_dir()]
    for link in snapshot.listing().leading_out if folders else ():
        leads_to_code = _has_checker(selection, link) or (snapshot.root / link).is_dir()
        if leads_to_code and any(_is_inside(scope, link) for scope in folders):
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


def _files(selection: Selection, snapshot: Snapshot, scope: Scope) -> set[str]:
    if (snapshot.root / scope.path).is_dir():
        if scope.lines is not None:
            raise UserError(f"{scope.path} is a folder, so it has no lines.")
        inside = (path for path in snapshot.paths() if _is_inside(scope, path))
        # Grammars lag behind their languages, so a parse error alone is not sought out as a target.
        return {path for path in inside if _has_checker(selection, path)}
    try:
        text = snapshot.read(scope.path)
    except ToolError as refusal:
        raise UserError(refusal.message) from refusal
    if text is None:
        raise UserError(f"There is no file {scope.path}.")
    if scope.lines and scope.lines.start >= max(1, len(split_lines(text))):
        raise UserError(f"{scope.path} has no line {scope.lines.start + 1}.")
    return {scope.path}


def _targets(
    snapshot: Snapshot, confirmed: Iterable[Diagnostic], unconfirmed: Iterable[Diagnostic]
) -> Targets:
    confirmed = tuple(sorted(confirmed))
    unconfirmed = tuple(sorted(unconfirmed))
    texts: list[Shown] = []
    for path in sorted({found.path for found in (*confirmed, *unconfirmed)}):
        try:
            texts.append(Shown(path, snapshot.read(path)))
        except ToolError:  # too large, or not text: nothing in it can be mended
            confirmed = tuple(found for found in confirmed if found.path != path)
    return Targets(confirmed, unconfirmed, tuple(texts))
