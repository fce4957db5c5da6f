"""The draft as hunks to decide on, and what each decision does to the files and to the draft."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from lsp_agent.core.draft import Change
from lsp_agent.core.review import FileEdit, FileReview, Hunk, ReviewHunk
from lsp_agent.core.text import FileText, digest
from lsp_agent.workspace.diff import apply_hunks, hunks_between
from lsp_agent.workspace.disk import unusual_traits
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Decision:
    decided: tuple[FileReview, ...]  # each with only the hunks that were decided
    changes: tuple[Change, ...]  # what becomes of the draft
    edits: tuple[FileEdit, ...] = ()  # what becomes of the user's files


def file_reviews(snapshot: Snapshot) -> tuple[FileReview, ...]:
    pending = (change for change in snapshot.draft.values() if snapshot.merged(change.path).hunks)
    return tuple(
        _review(snapshot, change) for change in pending if change.path not in snapshot.renames.values()
    )


def accepting(snapshot: Snapshot, ids: Collection[str] | None = None) -> Decision:
    """Accept these hunks, or all. A conflict is passed over, and stays in the draft."""
    decided = tuple(_chosen(snapshot, ids, with_conflicts=False))
    # What the files hold already is as good as accepted, and must not come back on an undo.
    changes = [Change(path, None, None) for path in snapshot.draft if not snapshot.merged(path).hunks]
    edits: list[FileEdit] = []
    for file in decided:
        change = snapshot.draft[file.path]
        before = snapshot.user_text(file.moved_from or file.path)
        if file.action == "edit" and (left := _undecided(snapshot, file)):
            after: FileText | None = FileText(apply_hunks(before or "", (h.hunk for h in file.hunks)))
            made = (hunk for hunk in hunks_between(change.base or "", change.text or "") if hunk not in left)
            changes.append(replace(change, base=FileText(apply_hunks(change.base or "", made))))
        else:
            after = snapshot.read(file.path)
            changes += _dropped(file)
        original = snapshot.root / snapshot.originals.get(file.path, file.path)
        traits = unusual_traits(original) if file.action in ("create", "delete") else None
        edits.append(FileEdit(file.path, before, after, file.moved_from, traits))
    return Decision(decided, tuple(changes), tuple(edits))


def rejecting(snapshot: Snapshot, ids: Collection[str] | None = None) -> Decision:
    """A file that a conflict in its move's target has held back is rejected with that conflict."""
    decided = tuple(_chosen(snapshot, ids, with_conflicts=True))
    if held := snapshot.moves.sources_of(f.path for f in decided if any(hunk.conflict for hunk in f.hunks)):
        sources = (file for file in file_reviews(snapshot) if (file.moved_from or file.path) in held)
        ids = {hunk.id for file in (*decided, *sources) for hunk in file.hunks}
        decided = tuple(_chosen(snapshot, ids, with_conflicts=True))
    changes: list[Change] = []
    for file in decided:
        change = snapshot.draft[file.path]
        if left := _undecided(snapshot, file):
            changes.append(replace(change, text=FileText(apply_hunks(change.base or "", left))))
        else:
            changes += _dropped(file)
    return Decision(decided, tuple(changes))


def _review(snapshot: Snapshot, change: Change) -> FileReview:
    carried = snapshot.merged(change.path).hunks
    hunks = tuple(
        ReviewHunk(name, hunk.placed, hunk.conflict)
        for name, hunk in zip(
            _hunk_ids(change.path, [hunk.original for hunk in carried]), carried, strict=True
        )
    )
    if moved_from := snapshot.renames.get(change.path):
        return FileReview(change.path, "rename", hunks, moved_from)
    if change.base is None:
        return FileReview(change.path, "create", hunks)
    return FileReview(change.path, "delete" if change.text is None else "edit", hunks)


def _hunk_ids(path: str, hunks: list[Hunk]) -> list[str]:
    """Named by content. Twins also carry their place and number, so a second click finds no hunk."""
    names = [digest(path, "".join(hunk.old), "".join(hunk.new))[:12] for hunk in hunks]
    twins = Counter(names)
    return [
        name if twins[name] == 1 else f"{name}-{hunk.start}-{twins[name]}"
        for name, hunk in zip(names, hunks, strict=True)
    ]


def _chosen(snapshot: Snapshot, ids: Collection[str] | None, *, with_conflicts: bool) -> Iterator[FileReview]:
    for file in file_reviews(snapshot):
        named = (hunk for hunk in file.hunks if ids is None or hunk.id in ids)
        if hunks := tuple(hunk for hunk in named if with_conflicts or not hunk.conflict):
            yield replace(file, hunks=hunks)


def _undecided(snapshot: Snapshot, decided: FileReview) -> list[Hunk]:
    """The file's other hunks, as they stand in its base."""
    originals = [hunk.original for hunk in snapshot.merged(decided.path).hunks]
    taken = {hunk.id for hunk in decided.hunks}
    return [
        h for name, h in zip(_hunk_ids(decided.path, originals), originals, strict=True) if name not in taken
    ]


def _dropped(file: FileReview) -> list[Change]:
    return [Change(path, None, None) for path in (file.path, file.moved_from) if path]
