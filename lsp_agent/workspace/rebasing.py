"""Changes that were made on one draft, carried over to a later one."""

from collections.abc import Sequence
from dataclasses import replace

from lsp_agent.core.draft import FileChange
from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import FileText
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot


def rebased(changes: Sequence[FileChange], then: Snapshot, now: Snapshot) -> tuple[FileChange, ...]:
    """Returns all of the changes, or raises a `ToolError` if another call has changed the same lines."""
    return tuple(_rebased(change, then, now) for change in changes)


def _rebased(change: FileChange, then: Snapshot, now: Snapshot) -> FileChange:
    earlier = {other for path in change.paths for other in then.draft.at(path)}
    later = {other for path in change.paths for other in now.draft.at(path)}
    if earlier == later or change in later:
        return change
    is_same_file = all((other.old, other.new) == (change.old, change.new) for other in earlier ^ later)
    if is_same_file and change.new and change.text is not None:
        start = _start_of(change, then.draft.by_new.get(change.new))
        merged = merge(start, change.text, now.read(change.new))
        if not merged.conflicts:
            return replace(change, base=now.user_text(change.old) if change.old else None, text=merged.text)
    message = f"None of these edits was kept: another call changed the same lines of {change.path}."
    raise ToolError("stale", message, "Redo these edits on the file as it is now.", change.path)


def _start_of(change: FileChange, earlier: FileChange | None) -> FileText | None:
    """Not the snapshot's own `read`, which may first look at the disk now, and take a later save for it."""
    if earlier is None:
        return change.base
    if change.base is None:
        return earlier.text
    return merge(earlier.base, earlier.text, change.base).text
