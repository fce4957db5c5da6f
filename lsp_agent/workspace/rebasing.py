"""Changes that were made on one draft, carried over to a later one."""

from collections.abc import Sequence

from lsp_agent.core.draft import Change
from lsp_agent.core.errors import Refusal
from lsp_agent.core.text import FileText
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot


def rebased(changes: Sequence[Change], then: Snapshot, now: Snapshot) -> tuple[Change, ...]:
    """All of them or, with a `Refusal`, none."""
    carried = []
    for change in changes:
        if now.draft.get(path := change.path) != then.draft.get(path):
            start = _start_of(change, then.draft.get(path))
            merged = merge(start, change.text, now.read(path))
            if merged.conflicts:
                message = f"None of these edits was kept: another call changed the same lines of {path}."
                raise Refusal("stale", message, "Have that work done again, now that the other is in.", path)
            change = now.change(path, merged.text, now.origin(change.moved_from))
        carried.append(change)
    return tuple(carried)


def _start_of(change: Change, earlier: Change | None) -> FileText | None:
    """Not the snapshot's own `read`, which may first look at the disk now, and take a later save for it."""
    if earlier is None:
        return change.base
    if change.made_on is None:  # no file of the user's lies under it
        return earlier.text
    return merge(earlier.made_on, earlier.text, change.made_on).text
