"""The draft as the user decides on it: hunks, placed in the files as they are now."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from lsp_agent.core.checks import Report
from lsp_agent.core.test_results import ChangedLine, TestRun
from lsp_agent.core.text import FileText


@dataclass(frozen=True)
class Hunk:
    """Whole lines, each with its ending, that replace `old` from line `start` on."""

    start: int
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.start + len(self.old)


@dataclass(frozen=True)
class ReviewHunk:
    id: str  # stays the same while the user types or decides on other hunks
    hunk: Hunk
    conflict: bool = False  # the user changed the same lines: it can be shown, not accepted
    # A notebook's hunk is in its JSON. This is the same hunk in the text of its cells.
    in_cells: Hunk | None = None


@dataclass(frozen=True)
class FileReview:
    """A file that is created, deleted or renamed is decided as a whole, and has exactly one hunk."""

    path: str
    action: Literal["edit", "create", "delete", "rename"]
    hunks: tuple[ReviewHunk, ...]
    moved_from: str | None = None

    def new_lines(self, hunk: ReviewHunk) -> range:
        """Where a hunk's new lines stand in the drafted file, from 0."""
        start = self._drafted_starts[hunk.id]
        return range(0) if hunk.conflict else range(start, start + len(hunk.hunk.new))

    @cached_property
    def _drafted_starts(self) -> dict[str, int]:
        starts, shift = {}, 0
        for each in sorted(self.hunks, key=lambda each: each.hunk.start):
            starts[each.id] = each.hunk.start + shift
            shift += 0 if each.conflict else len(each.hunk.new) - len(each.hunk.old)
        return starts

    def describe(self, hunk: ReviewHunk) -> str:
        if self.action == "edit":
            return f"the change at {self.path}:{hunk.hunk.start + 1}"
        if self.action == "rename":
            return f"the renaming of {self.moved_from} to {self.path}"
        return f"the {'creation' if self.action == 'create' else 'deletion'} of {self.path}"


@dataclass(frozen=True)
class Review:
    files: tuple[FileReview, ...] = ()
    report: Report | None = None  # None while the verdict is stale
    tests: TestRun = field(default_factory=TestRun)

    @property
    def hunks(self) -> tuple[ReviewHunk, ...]:
        return tuple(hunk for file in self.files for hunk in file.hunks)

    def tested_lines(self, file: FileReview, hunk: ReviewHunk) -> tuple[ChangedLine, ...]:
        """The hunk's changed lines, as far as it is known whether the tests ran them."""
        found = (self._changed_lines.get((file.path, line + 1)) for line in file.new_lines(hunk))
        return tuple(filter(None, found))

    @cached_property
    def _changed_lines(self) -> dict[tuple[str, int], ChangedLine]:
        return {(each.path, each.line): each for each in self.tests.changed_lines or ()}


@dataclass(frozen=True)
class Traits:
    """A file's metadata: its mode, byte order mark and owner."""

    mode: int
    bom: str = ""  # its byte-order mark
    owner: tuple[int, int] | None = None  # the ids of its user and group


@dataclass(frozen=True)
class FileEdit:
    """What an accept does to one file. It may be carried out only while the file still holds `before`."""

    path: str
    before: FileText | None
    after: FileText | None
    moved_from: str | None = None
    traits: Traits | None = None  # those that it is to have, if they are another file's
    former_traits: Traits | None = None  # those that it had, if it loses them

    @property
    def source(self) -> str:
        return self.moved_from or self.path


@dataclass(frozen=True)
class Accepted:
    """One accept, as an undo needs it. Both numbers count from 1, over the session."""

    number: int
    turn: int
    hunks: tuple[str, ...]  # each described in a line
    edits: tuple[FileEdit, ...]
