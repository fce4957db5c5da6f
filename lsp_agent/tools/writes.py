"""What a program wrote in the sandbox, as changes to the draft. This reads the disk."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from lsp_agent import permissions
from lsp_agent.core.draft import Change
from lsp_agent.core.errors import Refusal
from lsp_agent.core.tasks import Contract
from lsp_agent.core.text import FileText, well_formed
from lsp_agent.permissions.masks import adds_a_mask
from lsp_agent.sandbox import Ran
from lsp_agent.tools.editing.encodings import refuse_mixed_encodings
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
    changes, left_out = {}, dict(ran.left_out)
    for path, text in ran.written.items():
        try:
            permissions.require_editable(contract, path)
            changes[path] = _change(path, text, start, now)
        except Refusal as refusal:
            left_out[path] = refusal.message
    deleted = {path for path, change in changes.items() if change.text is None}
    for source, target in _moves(changes, now):
        changes[target] = replace(changes[target], moved_from=now.origin_of_move(source, target))
        deleted.remove(source)
    if lost := next((path for path in left_out if ran.written.get(path, "") is not None), None):
        left_out |= dict.fromkeys(
            sorted(deleted), f"its text may have gone into {lost}, so it is not deleted"
        )
    return [change for path, change in changes.items() if path not in left_out], left_out


def _change(path: str, text: FileText | None, start: Snapshot, now: Snapshot) -> Change:
    merged = merge(before := start.read(path), text, now.read(path))
    if merged.conflicts:
        raise Refusal("stale", "it was edited while the command ran")
    if adds_a_mask(before, text):
        raise Refusal("masked", "it would write a secret's mask")
    if text and well_formed(text) != text:  # otherwise the whole file may have been converted
        refuse_mixed_encodings(path, before or "", text)
    return now.change(path, merged.text)


def _moves(changes: Mapping[str, Change], now: Snapshot) -> Iterator[tuple[str, str]]:
    """Deleted files, each with a new one of the same text or else name. A rename keeps the file's mode."""
    gone = {path: now.read(path) for path, change in changes.items() if change.text is None}
    new = {path: c.text for path, c in changes.items() if c.text is not None and now.read(path) is None}
    for key in (lambda _, text: text, lambda path, _: PurePosixPath(path).name):
        targets = {key(path, text): path for path, text in new.items()}
        for source, text in [*gone.items()]:
            if target := targets.pop(key(source, text), None):
                del gone[source], new[target]
                yield source, target
