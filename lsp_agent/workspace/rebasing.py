"""Changes that were made on one draft, carried over to a later one."""

from collections.abc import Sequence

from lsp_agent.core.draft import Change
from lsp_agent.core.errors import Refusal
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot


def rebased(changes: Sequence[Change], then: Snapshot, now: Snapshot) -> tuple[Change, ...]:
    """All of them or, with a `Refusal`, none."""
    carried = []
    for change in changes:
        if now.draft.get(path := change.path) != then.draft.get(path):
            # Not `then.read`, which may first look at the disk now, and take a later save for the start.
            earlier = then.draft.get(path)
            start = merge(earlier.made_on, earlier.text, change.made_on).text if earlier else change.base
            merged = merge(start, change.text, now.read(path))
            if merged.conflicts:
                message = f"None of these edits was kept: another call changed the same lines of {path}."
                raise Refusal("stale", message, "Have that work done again, now that the other is in.", path)
            change = now.change(path, merged.text, change.moved_from)
        carried.append(change)
    return tuple(carried)
