"""What a program wrote in the sandbox, as changes to the draft. This reads the disk."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from posixpath import basename

from rapidfuzz.distance import Postfix

from lsp_agent import permissions
from lsp_agent.core.draft import Change
from lsp_agent.core.errors import Refusal
from lsp_agent.core.tasks import Contract
from lsp_agent.core.text import FileText, well_formed
from lsp_agent.permissions.masks import adds_a_mask
from lsp_agent.sandbox import Ran
from lsp_agent.tools.editing.encodings import refuse_mixed_encodings
from lsp_agent.workspace.diff import is_rewritten
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot

MAX_WRITTEN = 500


def take_writes(
    ran: Ran, start: Snapshot, now: Snapshot, contract: Contract
) -> tuple[list[Change], dict[str, str]]:
    """The changes, and why each other path is left out. The program ran on the draft as it was at `start`."""
    if ran.exit_code is None or len(ran.written) > MAX_WRITTEN:
        why = "it did not finish" if ran.exit_code is None else f"it wrote over {MAX_WRITTEN} files"
        return [], dict.fromkeys(ran.written, why)
    made_or_gone = [
        path for path, text in ran.written.items() if text is None or path in now.renames.values()
    ]
    carried = {change.path: change for change in now.carrying_typing(made_or_gone)}
    now = now.after(carried.values())
    changes, left_out = {}, dict(ran.left_out)
    for path, text in ran.written.items():
        try:
            if path not in left_out:
                permissions.require_editable(contract, path)
                changes[path] = _change(path, text, start, now)
        except Refusal as refusal:
            left_out[path] = refusal.message
    old = {path: start.text(path) for path in ran.written}
    while moved := dict(_moved_to_discarded(ran, old, left_out)):
        left_out |= moved
    changes = {path: change for path, change in changes.items() if path not in left_out}
    moves = dict(_moves(changes, now))
    changes |= _linked(changes, moves, now)
    deleted = {path for path, change in changes.items() if change.text is None and path not in moves}
    if lost := next((path for path in left_out if ran.written.get(path, "") is not None), None):
        left_out |= dict.fromkeys(
            sorted(deleted), f"its text may have gone into {lost}, so it is not deleted"
        )
    kept = {path: change for path, change in changes.items() if path not in left_out}
    return [*(carried | kept).values()] if kept else [], left_out


def _moved_to_discarded(
    ran: Ran, old: Mapping[str, str], left_out: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Files that were moved away and then written anew. An edit that only left a backup is not one."""
    discarded: dict[str | None, str] = {ran.written.get(path): path for path in left_out}
    for path, text in old.items():
        new = ran.written[path]
        if path not in left_out and new is not None and text in discarded and _gives_way(text, new, old):
            why = f"its text went into {discarded[text]}, so it is not replaced"
            yield path, f"{why}. If that was only a backup, make none"


def _gives_way(text: str, new: str | None, old: Mapping[str, str | None]) -> bool:
    """Whether a text is deleted, or replaced by another file's or a fresh one, as opposed to edited."""
    return new is None or (bool(new) and new in old.values()) or is_rewritten(text, new)


def _change(path: str, text: FileText | None, start: Snapshot, now: Snapshot) -> Change:
    merged = merge(before := start.read(path), text, now.read(path))
    if merged.conflicts:
        raise Refusal("stale", "it was edited while the command ran")
    if adds_a_mask(before, text):
        raise Refusal("masked", "it would write a secret's mask")
    if text and well_formed(text) != text:  # otherwise the whole file may have been converted
        refuse_mixed_encodings(path, before or "", text)
    return now.change(path, merged.text)


def _linked(changes: Mapping[str, Change], moves: Mapping[str, str], now: Snapshot) -> dict[str, Change]:
    """A text's link to the user's file goes where the text goes, and does not stay with the name."""
    linked = {source: replace(changes[source], moved_from=None, moved_base=None) for source in moves}
    for source, target in moves.items():
        if origin := now.origin_of_move(source, target):
            linked[target] = now.change(target, changes[target].text, origin)
    return linked


def _moves(changes: Mapping[str, Change], now: Snapshot) -> Iterator[tuple[str, str]]:
    """Each file that lost its text, with one that got it, or else with a new one of the same name."""
    old = {path: now.read(path) for path in changes}
    emptied = [p for p, text in old.items() if text is not None and _gives_way(text, changes[p].text, old)]
    found = []
    for source, target in product(emptied, (path for path in changes if changes[path].text is not None)):
        is_same = old[source] == changes[target].text
        is_rename = changes[source].text is None and old[target] is None
        if (is_same and source != target) or (is_rename and basename(source) == basename(target)):
            likeness = Postfix.similarity(source, target)  # it tells a folder's twins apart
            found.append((not is_same, not is_rename, -likeness, source, target))
    sources, targets = set[str](), set[str]()
    for *_, source, target in sorted(found):
        if source not in sources and target not in targets:
            sources.add(source)
            targets.add(target)
            yield source, target
