"""The private draft: one record for each file that it changes, as in git.

A path here, as everywhere below the front ends, is relative to the project's root, has forward slashes and
passes through no symlink.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from lsp_agent.core.text import FileText


@dataclass(frozen=True)
class FileChange:
    """What the draft does to one file: it edits, creates, deletes or moves it.

    `old` and `base` are the user's file and its text when the change was made; both are None for a new file.
    `new` and `text` are where and how the file ends; both are None for a deleted one.
    """

    old: str | None
    base: FileText | None
    new: str | None
    text: FileText | None

    @property
    def path(self) -> str:
        """The name to show it under."""
        return self.paths[-1]

    @property
    def paths(self) -> list[str]:
        return [path for path in dict.fromkeys((self.old, self.new)) if path]

    @property
    def is_move(self) -> bool:
        return len(self.paths) == 2

    @property
    def is_empty(self) -> bool:
        """Whether it changes nothing. Such a record only takes an earlier one out of the draft."""
        return self.base == self.text and (self.text is None or self.old == self.new)

    def withdrawn(self) -> "FileChange":
        """The record that takes this one out of the draft."""
        return FileChange(self.old, None, self.new, None)


@dataclass(frozen=True)
class Draft:
    """No two of its changes start from the same file, and no two end under the same name."""

    changes: tuple[FileChange, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.changes)

    @cached_property
    def by_old(self) -> dict[str, FileChange]:
        return {change.old: change for change in self.changes if change.old}

    @cached_property
    def by_new(self) -> dict[str, FileChange]:
        return {change.new: change for change in self.changes if change.new}

    @cached_property
    def texts(self) -> dict[str, FileText | None]:
        """Each path that it changes, in order, with its drafted text. None where it leaves no file."""
        paths = sorted({*self.by_old, *self.by_new})
        return {path: self.by_new[path].text if path in self.by_new else None for path in paths}

    @property
    def paths(self) -> Collection[str]:
        return self.texts.keys()

    def at(self, path: str) -> list[FileChange]:
        """The changes that start or end at a path. There are two when one file takes another's name."""
        return [change for change in dict.fromkeys((self.by_old.get(path), self.by_new.get(path))) if change]

    def only(self, is_wanted: Callable[[str], bool]) -> "Draft":
        """The changes of the paths that pass a test."""
        return Draft(tuple(change for change in self.changes if is_wanted(change.path)))

    def after(self, changes: Iterable[FileChange]) -> "Draft":
        """Each change replaces those that start from the same file or end under the same name."""
        changes = list(changes)
        olds = {change.old for change in changes if change.old}
        news = {change.new for change in changes if change.new}
        kept = (change for change in self.changes if change.old not in olds and change.new not in news)
        merged = _with_rewrites_joined([*kept, *changes])
        return Draft(tuple(sorted(merged, key=lambda change: (change.path, change.new is not None))))

    def changes_since(self, earlier: "Draft") -> tuple[FileChange, ...]:
        """The changes that turn an earlier draft into this one."""
        known = set(earlier.changes)
        added = [change for change in self.changes if change not in known]
        gone = (
            change
            for change in earlier.changes
            if (change.old or "") not in self.by_old and (change.new or "") not in self.by_new
        )
        return (*(change.withdrawn() for change in gone), *added)

    def paths_changed_since(self, earlier: "Draft") -> list[str]:
        """The paths that read differently, or that only one of the drafts has."""
        differing = self.texts.items() ^ earlier.texts.items()
        return sorted({path for path, _ in differing})


def _with_rewrites_joined(changes: Iterable[FileChange]) -> list[FileChange]:
    """Drops the empty changes. To delete a file and create one of the same name is to edit it."""
    changes = [change for change in changes if not change.is_empty]
    created = {change.new: change for change in changes if change.old is None}
    joined = []
    for change in changes:
        if change.new is None and change.old in created:
            joined.append(replace(change, new=change.old, text=created.pop(change.old).text))
        elif change.old is not None:
            joined.append(change)
    return [change for change in (*joined, *created.values()) if not change.is_empty]


@dataclass(frozen=True)
class Change:
    """The text at one path, without and with the draft. `None` is a file that does not exist."""

    path: str
    base: FileText | None
    text: FileText | None


@dataclass(frozen=True)
class Shown:
    """A file as it was when the model saw any of it. The model's next edit is bound to this text."""

    path: str
    text: FileText | None
    is_whole: bool = False  # it saw every line
