"""What the checkers' silence does not prove. Each of these keeps a clean draft from being `verified`."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence

from lsp_agent.checkers import dependents
from lsp_agent.checkers.choice import Lineup
from lsp_agent.checkers.layout import Layout
from lsp_agent.checkers.panel import Panel, Survey
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.checkers.syntax import has_parser, is_source
from lsp_agent.core.draft import Change
from lsp_agent.workspace.snapshot import Snapshot

_MAX_DEPENDENTS = 5


async def untyped(panel: Panel, lineup: Lineup, snapshot: Snapshot, paths: Collection[str]) -> list[str]:
    """Why no type checker looks at each of these files, where that is so. Source files only."""
    reasons = await panel.passed_over(lineup, snapshot, paths)
    for path in filter(is_source, paths):
        if not lineup.type_checkers(path):
            absent = (f": {a}" for a in lineup.absent if a.spec.role == "types" and a.spec.handles(path))
            reason = "only syntax was checked" if has_parser(path) else "there is no checker for it"
            reasons[path] = reason + next(absent, "")
    return [f"{path}: {reason}" for path, reason in sorted(reasons.items())]


async def blind_spots(
    panel: Panel,
    lineup: Lineup,
    snapshot: Snapshot,
    changes: Sequence[Change],
    after: Survey,
    paths: Collection[str],
) -> list[str]:
    """`paths` are the changed files and those of the targets."""
    judges = [spec for spec in lineup.concerned(paths) if spec.role == "types" and spec.name in after.found]
    gaps = [after.halted[spec.name] for spec in judges if spec.name in after.halted]
    judges = [spec for spec in judges if spec.name not in after.halted]
    for spec in judges:
        if spec.kind == "server" and not spec.judges_settings:
            edited = filter(spec.is_settings, snapshot.draft)
            gaps += (f"{path}: {spec.name} does not say whether these settings are valid" for path in edited)
        if not await panel.is_faithful(spec, snapshot, paths):
            gaps.append(f"{spec.name} judges a copy of this project differently, and the draft needs one")

    # Others also warn of a file that they do not check.
    spoken_of = {found.path for s in judges if s.dialect == "project" for found in after.found[s.name]}
    deleted = {change.path for change in changes if change.text is None}

    def is_in_doubt(path: str) -> bool:
        checkers = lineup.type_checkers(path)
        return not checkers or (path not in spoken_of | deleted and any(spec in judges for spec in checkers))

    # A target also goes away when the draft takes its file out of the build.
    doubted = [p for p in paths if is_in_doubt(p) and (p in snapshot.draft or lineup.type_checkers(p))]
    gaps += await untyped(panel, lineup, snapshot, doubted)
    for spec in judges if not gaps else ():
        own = [change for change in changes if spec.handles(change.path)]
        users, hidden, is_narrowed = await asyncio.to_thread(_users, spec, snapshot, own, after)
        if is_narrowed:
            tried = [path for path in users if path not in hidden and is_in_doubt(path)]
            hidden |= await panel.passed_over(lineup, snapshot, tried)
        first = sorted(hidden.items())[:_MAX_DEPENDENTS]
        gaps += (f"{path} may use {users[path]}, which changed: {reason}" for path, reason in first)
    return gaps


def stand_ins(lineup: Lineup, paths: Collection[str]) -> Iterator[str]:
    """Notes on the checkers that the project uses and that could not run."""
    for absent in lineup.absent:
        own = filter(absent.spec.handles, paths)
        if absent.spec.role != "navigation" and any(map(lineup.type_checkers, own)):
            yield str(absent)


def _users(
    spec: CheckerSpec, snapshot: Snapshot, changes: Sequence[Change], after: Survey
) -> tuple[dict[str, str], dict[str, str], bool]:
    """The possible users of what changed; those known to be unchecked; and whether others may be."""
    if not (names := dependents.altered_names(changes)):
        return {}, {}, False
    is_narrowed = not spec.narrowed_by or bool(Layout(snapshot).found(spec.narrowed_by))
    cut_off = dependents.cut_off(after.found[spec.name], changes)
    endings = spec.embedders + (spec.extensions if is_narrowed else ())
    paths = (p for p in snapshot.paths() if p in cut_off or (p.endswith(endings) and p not in snapshot.draft))
    users = dependents.mentioning(snapshot, (p for p in paths if not re.search(spec.skips, p)), names)
    hidden = {path: f"{spec.name} cannot check such a file" for path in users if not spec.handles(path)}
    hidden |= dict.fromkeys(cut_off & users.keys(), "its import does not resolve")
    for path in dependents.behind_a_build(snapshot, changes, users) if spec.handles(".ts") else ():
        hidden[path] = "it is checked against the package's last build"
    return users, hidden, is_narrowed
