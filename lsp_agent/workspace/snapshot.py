"""One moment of one project, which every reader goes through."""

import asyncio
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar, cast

from lsp_agent.core.draft import Change, Draft, with_changes
from lsp_agent.core.errors import Refusal
from lsp_agent.core.text import FileText, digest
from lsp_agent.workspace import disk
from lsp_agent.workspace.git_layout import nested_repository
from lsp_agent.workspace.merge import Merge, irreconcilable, merge, merge_rename, same_but_for_line_ends
from lsp_agent.workspace.moves import Moves, Origin
from lsp_agent.workspace.tree import Listing, Tree

Fact = TypeVar("Fact")


@dataclass(eq=False)
class Moment:
    """What has been read of the disk. Snapshots that are derived from one another share it."""

    texts: dict[str, FileText | None] = field(default_factory=dict)
    listing: Listing | None = None
    facts: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, name: Hashable, find: Callable[[], Fact]) -> Fact:
        if name not in self.facts:
            self.facts.setdefault(name, find())
        return cast(Fact, self.facts[name])


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Draft over buffers over disk. A file is read from disk once, so repeated reads agree."""

    tree: Tree
    buffers: Mapping[str, FileText] = field(default_factory=dict)
    draft: Draft = field(default_factory=dict)
    moment: Moment = field(default_factory=Moment)
    _facts: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def root(self) -> Path:
        return self.tree.root

    def listing(self) -> Listing:
        """The files on disk."""
        if self.moment.listing is None:
            self.moment.listing = self.tree.recent()
        return self.moment.listing

    async def once(self, name: Hashable, find: Callable[[], Fact]) -> Fact:
        """Found in a thread the first time. One fix asks the same things a dozen times."""
        if name not in self._facts:
            self._facts.setdefault(name, await asyncio.to_thread(find))
        return cast(Fact, self._facts[name])

    def cached(self, name: Hashable, find: Callable[[], Fact]) -> Fact:
        """The same, for a caller that is in a thread already."""
        if name not in self._facts:
            self._facts.setdefault(name, find())
        return cast(Fact, self._facts[name])

    def with_draft(self, draft: Draft) -> "Snapshot":
        return replace(self, draft=draft) if draft or self.draft else self

    def after(self, changes: Iterable[Change]) -> "Snapshot":
        return self.with_draft(with_changes(self.draft, changes))

    def on_disk(self) -> "Snapshot":
        return replace(self, buffers={}, draft={})

    def resolve(self, name: str) -> str:
        """The one path of a file that someone named, with symlinks followed. The root itself is "."."""
        try:
            return (self.root / name).resolve().relative_to(self.root).as_posix()
        except (ValueError, OSError, RuntimeError) as error:
            message = f"{name} does not lead to a place inside the project."
            raise Refusal("outside_project", message, "Give a path from the project's root.", name) from error

    def other_project(self, path: str) -> str | None:
        """The nested worktree or clone that holds a path, if one does."""
        folder = path.rpartition("/")[0]
        other = self.moment.once(
            (nested_repository, folder), lambda: nested_repository(self.root, self.root / folder)
        )
        return other.relative_to(self.root).as_posix() if other else None

    def read(self, path: str) -> FileText | None:
        return self.merged(path).text if path in self.draft else self.user_text(path)

    def text(self, path: str) -> str:
        """Empty for a file that is missing, or cannot be read as text."""
        try:
            return self.read(path) or ""
        except Refusal:
            return ""

    def user_text(self, path: str) -> FileText | None:
        """The file without the draft."""
        return self.buffers[path] if path in self.buffers else self._disk_text(path)

    def merged(self, path: str) -> Merge:
        """A file whose text has moved stays as it is while that text cannot arrive."""
        if any(self._merged_alone(target).conflicts for target in self.moves.onward(path)):
            change = self.draft[path]
            return irreconcilable(change.base, change.text, self._users_if_text(path))
        return self._merged_alone(path)

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.draft, self._is_pending)

    @cached_property
    def renames(self) -> dict[str, str]:
        """The moves that free one name and make another, from the new to the old. Each is one decision."""
        return {
            new: old
            for old, new in self.moves.targets.items()
            if self.draft[old].text is None and self.draft[new].base is None and (self.root / old).exists()
        }

    @cached_property
    def originals(self) -> dict[str, str]:
        """For each new name that a text has moved to, the user's file whose mode and mark it takes."""
        return {new: old for new, old in self.moves.sources.items() if self.draft[new].base is None}

    def carrying_typing(self, paths: Collection[str]) -> list[Change]:
        """Entries that read the same, but keep the typing that a rename carries even once it has ended."""
        changes: list[Change] = []
        for new, old in self.renames.items():
            if (new in paths or old in paths) and not self.merged(old).conflicts:
                typed = self.user_text(old)
                if (self.draft[old].base, self.moves.taken_along(old)) != (typed, typed):
                    changes += (Change(old, typed, None), Change(new, None, self.read(new), old, typed))
        return changes

    def change(self, path: str, text: str | None, origin: Origin | None = None) -> Change:
        """The draft's entry for a file that is to read `text`."""
        if other := self.other_project(path):
            message = f"{path} is in another project: {other} is a git worktree or clone of its own."
            raise Refusal("outside_project", message, "Leave it alone, and edit this project's files.", path)
        base = self.user_text(path)
        if text is not None and base is None:
            self._require_folders(path)
        if text != base and (refusal := self.stuck_move(path)):
            raise refusal
        if text not in (None, base) and self.moves.targets.get(path) in self.renames:
            base = self.moves.taken_along(path)  # this ends the rename: typing that was not carried stays
        moved_from, moved_base = origin or self.origin(self.moves.sources.get(path)) or (None, None)
        return Change(path, base, None if text is None else FileText(text), moved_from, moved_base)

    def stuck_move(self, path: str) -> Refusal | None:
        """Why this file cannot be worked on, if it is half of a move that conflicts."""
        for old, new in self.moves.targets.items():
            if path in (old, new) and self.merged(old).conflicts:
                message = f"The move of {old} to {new} conflicts with the user's changes."
                return Refusal("stale", message, f"Revert {new}, and look at the files again.", path)
        return None

    def origin_of_move(self, source: str, target: str) -> Origin | None:
        """The user's file whose text `source` holds, if there is one."""
        path = self.moves.origin(source)
        return self.origin(path) if path and path != target and self.user_text(path) is not None else None

    def origin(self, path: str | None) -> Origin | None:
        """Only a rename takes later typing along. After any other move, it stays under the old name."""
        if path is None:
            return None
        if (target := self.moves.targets.get(path)) and target not in self.renames:
            return Origin(path, self.draft[target].moved_base)
        return Origin(path, self._users_if_text(path))

    def overlays(self) -> dict[str, FileText | None]:
        """Each file that does not read as it does on disk."""
        texts = {path: self.read(path) for path in sorted({*self.buffers, *self.draft})}
        return {path: text for path, text in texts.items() if not self._is_saved(path, text)}

    def changed(self) -> list[Change]:
        """What the draft does to the user's files as they are now."""
        fitting = (p for p in self.draft if any(not hunk.conflict for hunk in self.merged(p).hunks))
        return [replace(self.draft[p], base=self.user_text(p), text=self.read(p)) for p in fitting]

    def paths(self) -> list[str]:
        """Every file that is not ignored, and every file that exists only in a buffer or the draft."""
        overlays = {path: text for path, text in self.overlays().items() if not self.other_project(path)}
        return sorted(
            path for path in {*self.listing().files, *overlays} if overlays.get(path, "") is not None
        )

    def fingerprint(self, matters: Callable[[str], bool]) -> str:
        """Differs for two snapshots whose drafts differ, or any of the other files that matter."""
        texts = {path: text for path, text in self.overlays().items() if matters(path)}
        texts |= {path: self.read(path) for path in self.draft}
        return digest(
            self.listing().digest(matters), *(part for item in sorted(texts.items()) for part in item)
        )

    def _merged_alone(self, path: str) -> Merge:
        change = self.draft[path]
        try:
            if (new := path if path in self.renames else self.moves.targets.get(path, "")) in self.renames:
                old = self.renames[new]
                base, text = self.moves.taken_along(old), self.draft[new].text
                return merge_rename(base, text, self.user_text(old), self.user_text(new))[path == new]
            current = self.user_text(path)
            is_moved_over = change.moved_from and change.text not in (None, current)
            if is_moved_over and not same_but_for_line_ends(current, change.base):
                return irreconcilable(change.base, change.text, current)  # typing fits no other file's text
            return merge(change.base, change.text, current)
        except Refusal:  # it has stopped being a text file since
            return irreconcilable(change.base, change.text)

    def _users_if_text(self, path: str) -> FileText | None:
        with suppress(Refusal):
            return self.user_text(path)
        return None

    def _disk_text(self, path: str) -> FileText | None:
        if path not in self.moment.texts:
            self.moment.texts.setdefault(path, disk.read_text(self.root, path))
        return self.moment.texts[path]

    def _is_saved(self, path: str, text: FileText | None) -> bool:
        try:
            return self._disk_text(path) == text
        except Refusal:  # the editor can open what we cannot, such as UTF-16
            return False

    def _is_pending(self, path: str) -> bool:
        try:
            return self.user_text(path) != self.draft[path].text
        except Refusal:  # it has stopped being a text file since
            return True

    def _require_folders(self, path: str) -> None:
        for folder in map(str, PurePosixPath(path).parents):
            if (self.root / folder).is_file() or folder in self.draft:
                raise Refusal("not_a_folder", f"{path} cannot be created: {folder} is a file.", file=path)
        if any(other.startswith(f"{path}/") for other in self.draft):
            raise Refusal("not_a_file", f"{path} cannot be created: it is a folder in the draft.", file=path)
