"""What a draft does to the diagnostics: which it mends, which remain, and which are new. This blocks."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from lsp_agent.checkers.lsp.convert import sendable_text
from lsp_agent.checkers.verdict.pairing import pair
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.review import Hunk
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import well_formed
from lsp_agent.symbols.outline import definitions
from lsp_agent.workspace.diff import hunks_between
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Differences:
    fixed: Sequence[Diagnostic]
    new: Sequence[Diagnostic]
    unmet: tuple[int, ...]  # the indices of the confirmed targets that `remaining` stands for
    remaining: tuple[Diagnostic, ...]
    # In the files that are changed, targeted or affected.
    before: Sequence[Diagnostic]
    after: Sequence[Diagnostic]


def differences(
    snapshot: Snapshot,
    changes: Sequence[Change],
    targets: Targets,
    before: Iterable[Diagnostic],
    after: Iterable[Diagnostic],
) -> Differences:
    paths = {change.path for change in changes} | {found.path for found in targets.confirmed}
    old, new = _where_it_matters(before, after, paths)
    live = _live_targets(snapshot.without_draft(), targets, old)
    hunks = {change.path: hunks_of(change.base, change.text) for change in changes}
    pairing = pair(old, new, hunks, set(live.values()), renamed=_renamed(changes) if new else ())
    unmet = tuple(sorted(target for target, index in live.items() if index in pairing.kept))
    remaining = tuple(new[pairing.kept[live[target]]] for target in unmet)
    return Differences(pairing.gone, pairing.new, unmet, remaining, old, new)


def hunks_of(before: str | None, after: str | None) -> list[Hunk]:
    return hunks_between(well_formed(before or ""), well_formed(after or ""))


def _where_it_matters(
    before: Iterable[Diagnostic], after: Iterable[Diagnostic], paths: Collection[str]
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    """The diagnostics before and after, in these files and in those where they differ."""
    old = _by_file(before)
    new = _by_file(after)
    files = [path for path in {*old, *new} if path in paths or old[path] != new[path]]
    return sorted(d for path in files for d in old[path]), sorted(d for path in files for d in new[path])


def _by_file(diagnostics: Iterable[Diagnostic]) -> defaultdict[str, list[Diagnostic]]:
    files = defaultdict(list)
    for found in diagnostics:
        files[found.path].append(found)
    return files


def _live_targets(users: Snapshot, targets: Targets, before: Sequence[Diagnostic]) -> dict[int, int]:
    """Where the targets are among today's diagnostics. Typing or an accept may have moved or mended them."""
    typed = {shown.path: hunks_of(shown.text, sendable_text(users, shown.path)) for shown in targets.texts}
    every = range(len(targets.confirmed))
    return pair(targets.confirmed, before, typed, every, complete=False).kept if every else {}


def _renamed(changes: Sequence[Change]) -> set[str]:
    """The names of the definitions and modules that only one side of the draft has."""

    def names(path: str, text: str | None) -> set[str]:
        if text is None:
            return set()
        return {*re.findall(r"\w+", path), *(each.name for each in definitions(path, text))}

    before = {name for change in changes for name in names(change.path, change.base)}
    return before ^ {name for change in changes for name in names(change.path, change.text)}
