"""The private draft. A path here, as everywhere below the front ends, is relative to the project's
root, has forward slashes and passes through no symlink."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from lsp_agent.core.text import FileText


@dataclass(frozen=True)
class Change:
    """One file in the draft. `None` is a file that does not exist; equal sides leave the draft."""

    path: str
    base: FileText | None  # the user's text that the change was made on
    text: FileText | None
    moved_from: str | None = None  # the user's file whose text was moved here
    moved_base: FileText | None = None  # that file's text, without typing that was not carried here

    @property
    def made_on(self) -> FileText | None:
        return self.moved_base if self.base is None else self.base


Draft: TypeAlias = Mapping[str, Change]


def with_changes(draft: Draft, changes: Iterable[Change]) -> Draft:
    merged = {**draft, **{change.path: change for change in changes}}
    kept = {path: change for path, change in sorted(merged.items()) if change.base != change.text}
    # Once its source has been decided on, a moved text is an edit like any other.
    alone = (change for change in kept.values() if change.moved_from and change.moved_from not in kept)
    return kept | {change.path: Change(change.path, change.base, change.text) for change in alone}


def differing_paths(one: Draft, other: Draft) -> list[str]:
    return sorted(path for path in {*one, *other} if one.get(path) != other.get(path))


@dataclass(frozen=True)
class Shown:
    """A file as it was when the model saw any of it. The model's next edit is bound to this text."""

    path: str
    text: FileText | None
