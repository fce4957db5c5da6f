"""The draft as hunks to decide on, and what each decision does to the files and to the draft.

Accepting a change also accepts the one that frees its name. Rejecting a change also rejects those that need
the name which it would have freed. So no decision can leave a moved text in no file.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from lsp_agent.core.draft import Draft, FileChange
from lsp_agent.core.review import FileEdit, FileReview, Hunk, ReviewHunk
from lsp_agent.core.text import FileText, digest, split_lines
from lsp_agent.workspace.diff import apply_hunks, hunks_between, spanning_hunk
from lsp_agent.workspace.disk import traits_of
from lsp_agent.workspace.merge import Carried
from lsp_agent.workspace.notebooks import by_cell, is_named_as_a_notebook, notebook_in
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Decision:
    decided: tuple[FileReview, ...]  # each with only the hunks that were decided
    rest: Draft  # what stays pending
    accepted: Draft = field(default_factory=Draft)
    edits: tuple[FileEdit, ...] = ()  # what the accepted part does to the user's files

    @property
    def described(self) -> tuple[str, ...]:
        """Each decided hunk, in a line."""
        return tuple(file.describe(hunk) for file in self.decided for hunk in file.hunks)


def file_reviews(snapshot: Snapshot) -> tuple[FileReview, ...]:
    return tuple(
        _with_cells(snapshot, change, file) if is_named_as_a_notebook(file.path) else file
        for change, file in _reviews(snapshot).items()
    )


def accepting(snapshot: Snapshot, ids: Collection[str] | None = None) -> Decision:
    """Accepts these hunks, or all. A conflict is passed over, and stays in the draft."""
    pending = snapshot.pending
    reviews = _reviews(snapshot)

    def is_chosen(hunk: ReviewHunk) -> bool:
        return not hunk.conflict and (ids is None or hunk.id in ids)

    chosen = _chosen(reviews, is_chosen, pending.with_those_that_free_its_name)
    # What the files hold already is as good as accepted, and must not come back on an undo.
    rest = [change for change in reviews if change not in chosen]
    accepted = []
    for change, file in chosen.items():
        if left := _undecided(snapshot, change, file):
            base = change.base or ""
            current = snapshot.user_text(file.path)
            made = (hunk for hunk in hunks_between(base, change.text or "") if hunk not in left)
            rest.append(replace(change, base=FileText(apply_hunks(base, made))))
            text = apply_hunks(current or "", (each.hunk for each in file.hunks))
            accepted.append(replace(change, base=current, text=FileText(text)))
        else:
            accepted.append(change)
    part = snapshot.with_draft(Draft().after(accepted))
    return Decision(tuple(chosen.values()), Draft().after(rest), part.draft, tuple(_file_edits(part)))


def rejecting(snapshot: Snapshot, ids: Collection[str] | None = None) -> Decision:
    pending = snapshot.pending
    chosen = _chosen(
        _reviews(snapshot), lambda hunk: ids is None or hunk.id in ids, pending.with_those_that_need_its_name
    )
    rest = [change for change in pending.draft.changes if change not in chosen]
    for change, file in chosen.items():
        if left := _undecided(snapshot, change, file):
            rest.append(replace(change, text=FileText(apply_hunks(change.base or "", left))))
    return Decision(tuple(chosen.values()), Draft().after(rest))


def _reviews(snapshot: Snapshot) -> dict[FileChange, FileReview]:
    """For each change that the user's files do not hold already."""
    reviews = {}
    for change in snapshot.pending.draft.changes:
        carried = snapshot.pending.merged(change).hunks
        names = _hunk_ids(change.path, [hunk.original for hunk in carried])
        hunks = tuple(
            ReviewHunk(name, it.placed, it.conflict) for name, it in zip(names, carried, strict=True)
        )
        if not hunks:
            continue
        if change.is_move:
            reviews[change] = FileReview(change.path, "rename", hunks, change.old)
        elif change.old is None:
            reviews[change] = FileReview(change.path, "create", hunks)
        else:
            reviews[change] = FileReview(change.path, "edit" if change.new else "delete", hunks)
    return reviews


def _with_cells(snapshot: Snapshot, change: FileChange, file: FileReview) -> FileReview:
    """A notebook with a hunk that its cells would not show, such as one in its metadata, stays JSON."""

    def in_cells(carried: Carried) -> Hunk | None:
        if file.action != "edit":
            old, new = (
                by_cell(file.path, "".join(side)) for side in (carried.placed.old, carried.placed.new)
            )
            return Hunk(0, tuple(split_lines(old)), tuple(split_lines(new)))
        text = (change.base if carried.conflict else snapshot.user_text(file.path)) or ""
        before = notebook_in(text)
        after = notebook_in(apply_hunks(text, [carried.original if carried.conflict else carried.placed]))
        if before and after and before.text != after.text:
            return spanning_hunk(split_lines(before.text), split_lines(after.text))
        return None

    found = [*map(in_cells, snapshot.pending.merged(change).hunks)]
    if not all(found):
        return file
    hunks = (replace(hunk, in_cells=each) for hunk, each in zip(file.hunks, found, strict=True))
    return replace(file, hunks=tuple(hunks))


def _hunk_ids(path: str, hunks: list[Hunk]) -> list[str]:
    """Named by content. Twins also carry their place and number, so a second click finds no hunk."""
    names = [digest(path, "".join(hunk.old), "".join(hunk.new))[:12] for hunk in hunks]
    twins = Counter(names)
    return [
        name if twins[name] == 1 else f"{name}-{hunk.start}-{twins[name]}"
        for name, hunk in zip(names, hunks, strict=True)
    ]


def _chosen(
    reviews: dict[FileChange, FileReview],
    is_chosen: Callable[[ReviewHunk], bool],
    linked: Callable[[FileChange], list[FileChange]],
) -> dict[FileChange, FileReview]:
    """The chosen hunks of each change, and the whole of each change that is linked to one of those."""
    chosen = {}
    for change, file in reviews.items():
        if hunks := tuple(filter(is_chosen, file.hunks)):
            chosen[change] = replace(file, hunks=hunks)
            chosen |= {other: reviews[other] for other in linked(change)[1:] if other in reviews}
    return {change: chosen[change] for change in reviews if change in chosen}


def _undecided(snapshot: Snapshot, change: FileChange, decided: FileReview) -> list[Hunk]:
    """The change's other hunks, as they stand in its base."""
    originals = [hunk.original for hunk in snapshot.pending.merged(change).hunks]
    taken = {hunk.id for hunk in decided.hunks}
    named = zip(_hunk_ids(change.path, originals), originals, strict=True)
    return [hunk for name, hunk in named if name not in taken]


def _file_edits(snapshot: Snapshot) -> Iterator[FileEdit]:
    """One edit for each path, so that they can be made in any order.

    A move is a rename only if it frees one name and makes another. In a swap, or where a shim takes the old
    name, each path gets its new text and traits in place.
    """
    root, draft = snapshot.root, snapshot.pending.draft
    renames = {
        new: old
        for new, old in snapshot.originals.items()
        if old not in draft.by_new and new not in draft.by_old and (root / old).exists()
    }
    renamed = set(renames.values())
    for path in draft.paths:
        if path in renames:
            yield FileEdit(path, snapshot.user_text(renames[path]), snapshot.read(path), renames[path])
        elif path not in renamed:
            before = snapshot.user_text(path)
            after = snapshot.read(path)
            source = snapshot.originals.get(path)
            traits = traits_of(root / source) if source else None
            former = traits_of(root / path) if source or after is None else None
            if before != after or traits != former:
                yield FileEdit(path, before, after, traits=traits, former_traits=former)
