"""A read-only view of a project's files at one moment. All readers of project files use one."""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar, cast

from lsp_agent.core.draft import Change, Draft, FileChange
from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import FileText, digest
from lsp_agent.system import host, names
from lsp_agent.workspace import disk
from lsp_agent.workspace.diff import hunks_between
from lsp_agent.workspace.git_layout import nested_repository
from lsp_agent.workspace.pending import PendingChanges
from lsp_agent.workspace.spelling import names_on_disk, stored_spelling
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
    draft: Draft = field(default_factory=Draft)
    moment: Moment = field(default_factory=Moment)
    # Stands in for the disk, to judge a change that is on it already. None is a file that did not exist.
    base: Mapping[str, FileText | None] = field(default_factory=dict)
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

    def without_draft(self) -> "Snapshot":
        """The user's files, with their unsaved text."""
        return self.with_draft(Draft())

    def on_disk(self) -> "Snapshot":
        return replace(self, buffers={}, draft=Draft(), base={})

    def saved(self) -> "Snapshot":
        """The files without the draft and the unsaved text. These choose the draft's checkers and tests."""
        return replace(self, buffers={}, draft=Draft())

    def after(self, changes: Iterable[FileChange]) -> "Snapshot":
        return self.with_draft(self.draft.after(changes))

    def with_texts(self, texts: Mapping[str, str | None]) -> "Snapshot":
        """The snapshot in which these paths read as given. None deletes a file."""
        return self.after(self.changes_for(texts))

    def resolve(self, name: str) -> str:
        """The one path of a file that someone named, with symlinks followed. The root itself is ".".

        A name in another Unicode form, or another case where the disk ignores that, gets the file's own.
        """
        path = self.follow_links(name)
        stored = stored_spelling(self.root, path, self._names_in)
        return path if stored == path else self.follow_links(stored)

    def follow_links(self, name: str) -> str:
        """Like `resolve`, but it keeps the spelling, as the new name of a file must."""
        named = self.root / name
        try:
            path = named.resolve().relative_to(self.root).as_posix()
        except (ValueError, OSError, RuntimeError) as error:
            message = f"{name} does not lead to a place inside the project."
            raise ToolError(
                "outside_project", message, "Give a path from the project's root.", name
            ) from error
        if reason := names.why_invalid(path):
            raise ToolError("not_a_file", f"{name} cannot be a file: {reason}.", "Choose another name.", name)
        if host.IS_WINDOWS and named.is_relative_to(self.root):  # there, resolving changes the case too
            given = named.relative_to(self.root).as_posix()
            return given if given.lower() == path.lower() else path
        return path

    def other_project(self, path: str) -> str | None:
        """The nested worktree or clone that holds a path, if one does."""
        folder = path.rpartition("/")[0]
        other = self.moment.once(
            (nested_repository, folder), lambda: nested_repository(self.root, self.root / folder)
        )
        return other.relative_to(self.root).as_posix() if other else None

    def read(self, path: str) -> FileText | None:
        return self.pending.read(path) if path in self.draft.paths else self.user_text(path)

    def text(self, path: str) -> str:
        """Empty for a file that is missing, or cannot be read as text."""
        try:
            return self.read(path) or ""
        except ToolError:
            return ""

    def user_text(self, path: str) -> FileText | None:
        """The file without the draft."""
        if path in self.buffers:
            return self.buffers[path]
        return self.base[path] if path in self.base else self._disk_text(path)

    @cached_property
    def pending(self) -> PendingChanges:
        return PendingChanges(self.draft, self.user_text)

    def has_conflict(self, path: str) -> bool:
        """Whether the user's own changes keep out some of what the draft does to a path."""
        return any(self.pending.merged(change).conflicts for change in self.pending.draft.at(path))

    @cached_property
    def originals(self) -> dict[str, str]:
        """For each path that a file moves to, the user's file whose traits it takes."""
        origins = {
            change.path: self.pending.origin(change.path) for change in self.draft.changes if change.is_move
        }
        return {path: origin for path, origin in origins.items() if origin and origin != path}

    def changes_for(
        self, texts: Mapping[str, str | None], moves: Mapping[str, str] | None = None
    ) -> tuple[FileChange, ...]:
        """The changes after which these paths read as given. None deletes a file.

        `moves` says which of the paths give their file to which others, so that later typing follows it.
        """
        moves = moves or {}
        sources = {target: source for source, target in moves.items()}
        changes = []
        for path, text in texts.items():
            self.require_changeable(path, text)
            own = None if path in moves else self.pending.origin(path)
            if text is None or path in sources:  # its own file ends here
                changes.append(FileChange(None, None, path, None))
                if own:
                    changes.append(FileChange(own, self.user_text(own), None, None))
            if text is not None:
                old = self.pending.origin(sources[path]) if path in sources else own
                changes.append(FileChange(old, self.user_text(old) if old else None, path, FileText(text)))
        return self.pending.draft.after(changes).changes_since(self.draft)

    def require_changeable(self, path: str, text: str | None) -> None:
        """Raises a `ToolError` if the draft cannot give a path this text."""
        if other := self.other_project(path):
            message = f"{path} is in another project: {other} is a git worktree or clone of its own."
            raise ToolError(
                "outside_project", message, "Leave it alone, and edit this project's files.", path
            )
        if self.user_text(path) is None and text is not None:
            self._require_folders(path)
        if refusal := self.stuck_move(path):
            raise refusal

    def require_conflicts_redone(self, path: str, text: str | None) -> None:
        """A new text replaces the file's earlier change. That must not drop a hunk which is in conflict."""
        change = self.pending.draft.by_new.get(path)
        if text is None or change is None or change.old != path:
            return
        current = self.user_text(path)
        redone = hunks_between(current or "", text)
        for conflict in self.pending.merged(change).conflicts if current is not None else ():
            if not any(hunk.start <= conflict.end and conflict.start <= hunk.end for hunk in redone):
                line = conflict.start + 1
                message = f"The user has changed {path}:{line}, so your earlier edit there no longer fits."
                suggestion = "Read the file, and make that edit again first. Or revert the file."
                raise ToolError("stale", message, suggestion, path, line)

    def stuck_move(self, path: str) -> ToolError | None:
        """Why a path cannot be worked on, if it is one end of a blocked move."""
        if move := self.pending.blocked_move(path):
            message = f"The move of {move.old} to {move.new} conflicts with the user's changes."
            return ToolError("stale", message, f"Revert {move.new}, and look at the files again.", path)
        return None

    def overlays(self) -> dict[str, FileText | None]:
        """Each file that does not read as it does on disk."""
        texts = {path: self.read(path) for path in sorted({*self.base, *self.buffers, *self.draft.paths})}
        return {path: text for path, text in texts.items() if not self._is_saved(path, text)}

    def changed(self) -> list[Change]:
        """What the draft does to the user's files as they are now."""
        changes = []
        for path in self.draft.paths:
            with suppress(ToolError):  # it has stopped being a text file since
                changes.append(Change(path, self.user_text(path), self.read(path)))
        return [change for change in changes if change.base != change.text]

    def paths(self) -> list[str]:
        """Every file that is not ignored, and every file that exists only in a buffer or the draft."""
        overlays = {path: text for path, text in self.overlays().items() if not self.other_project(path)}
        return sorted(
            path for path in {*self.listing().files, *overlays} if overlays.get(path, "") is not None
        )

    def paths_ending(self, tail: str) -> list[str]:
        """The files whose paths end in these whole names, such as `shop/cart.py`."""

        def by_name() -> dict[str, list[str]]:
            found: dict[str, list[str]] = {}
            for path in self.paths():
                found.setdefault(path.rpartition("/")[2], []).append(path)
            return found

        alike = self.cached(Snapshot.paths_ending, by_name).get(tail.rpartition("/")[2], [])
        return [path for path in alike if f"/{path}".endswith(f"/{tail}")]

    def fingerprint(self, matters: Callable[[str], bool]) -> str:
        """Differs for two snapshots whose drafts differ, or any of the other files that matter."""
        texts = {path: text for path, text in self.overlays().items() if matters(path)}
        texts |= {path: self.read(path) for path in self.draft.paths}
        return self._digest_with(texts, matters)

    def content_fingerprint(self) -> str:
        """The same for two snapshots whose files read alike, whether from a draft or from the disk."""
        return self._digest_with(self.overlays(), bool)

    def _digest_with(self, texts: Mapping[str, FileText | None], matters: Callable[[str], bool]) -> str:
        return digest(
            self.listing().digest(matters), *(part for item in sorted(texts.items()) for part in item)
        )

    def _names_in(self, folder: str) -> frozenset[str]:
        """What a folder holds, on disk or not. `folder` is empty or ends in a slash."""
        on_disk = self.moment.once((names_on_disk, folder), lambda: names_on_disk(self.root / folder))
        below = (path for path in (*self.draft.paths, *self.buffers, *self.base) if path.startswith(folder))
        others = {path.removeprefix(folder).partition("/")[0] for path in below}
        return on_disk if others <= on_disk else on_disk | others

    def _disk_text(self, path: str) -> FileText | None:
        move = self.draft.by_new.get(path)
        if move and move.old and disk.is_respelling(self.root, move.old, path):
            return None
        if path not in self.moment.texts:
            self.moment.texts.setdefault(path, disk.read_text(self.root, path))
        return self.moment.texts[path]

    def _is_saved(self, path: str, text: FileText | None) -> bool:
        try:
            return self._disk_text(path) == text
        except ToolError:  # the editor can open what we cannot, such as UTF-16
            return False

    def _require_folders(self, path: str) -> None:
        for folder in map(str, PurePosixPath(path).parents):
            if (self.root / folder).is_file() or folder in self.draft.paths:
                raise ToolError("not_a_folder", f"{path} cannot be created: {folder} is a file.", file=path)
        if any(other.startswith(f"{path}/") for other in self.draft.paths):
            raise ToolError(
                "not_a_file", f"{path} cannot be created: it is a folder in the draft.", file=path
            )
