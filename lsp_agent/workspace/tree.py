"""The project's files on disk, less the ignored ones, and whether any has changed.

Changes are found by asking the file system at the moment of use. File events only narrow down where to ask,
and only behind a barrier: a verdict must not rest on one that is late.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import TypeAlias

from lsp_agent.core.errors import UserError
from lsp_agent.core.text import digest
from lsp_agent.workspace import traversal
from lsp_agent.workspace.traversal import Stamp, Walk
from lsp_agent.workspace.watcher import Watcher

_SLOW_SECONDS = 0.01
_STANDS_FOR = 4  # times as long as a slow scan took
# No event tells of a write through a memory map or a hard link, and watchfiles hides a full queue.
_EVENTS_TRUSTED_SECONDS = 60
_MAX_REPORTED = 1000

Stamps: TypeAlias = Mapping[str, Stamp]


@dataclass(frozen=True, eq=False)
class Listing:
    """A scan that finds nothing changed returns the same object."""

    files: Stamps
    folders: Stamps  # the root is ""
    links: Stamps
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the links that lead to each path
    leading_out: Sequence[str] = ()  # the links to places outside the project
    _digests: dict[Callable[[str], bool], str] = field(default_factory=dict)

    def other_names(self, path: str) -> list[str]:
        """The paths that lead to this one through a link."""
        steps = accumulate(path.split("/"), "{}/{}".format)
        return [link + path.removeprefix(step) for step in steps for link in self.aliases.get(step, ())]

    def digest(self, matters: Callable[[str], bool]) -> str:
        if matters not in self._digests:
            files = sorted(item for item in self.files.items() if matters(item[0]))
            self._digests[matters] = digest(repr([*files, *sorted(self.aliases.items())]))
        return self._digests[matters]


def changed_paths(before: Stamps, after: Stamps) -> set[str]:
    return set() if before is after else {path for path, _ in before.items() ^ after.items()}


class TreeTooLargeError(UserError):
    """The project has more files than can be listed."""


class Tree:
    def __init__(self, root: Path, *, watched: bool = False) -> None:
        """One that is `watched` must be closed."""
        self.root = root
        self._walk = Walk(root, Watcher(root) if watched else None)
        self._listing = Listing({}, {}, {})
        self._stands_until = 0.0
        self._trusts_events_until = 0.0
        self._reported: set[str] = set()  # "" is anything at all

    def scan(self) -> Listing:
        """By a look at every file."""
        self.expect_change()
        return self.recent()

    def recent(self) -> Listing:
        """A slow scan is old by the time it ends, so one that is little older does as well."""
        with self._walk.lock:
            stands = not self._reported and time.monotonic() < self._stands_until
            return self._listing if stands else self._scan()

    def expect_change(self, path: str = "") -> None:
        """The next listing looks afresh at this path or, with none, at every file. This never waits."""
        self._reported.add(path if len(self._reported) < _MAX_REPORTED else "")

    def close(self) -> None:
        self._walk.close()

    def _scan(self) -> Listing:
        last, reported = self._listing, [self._reported.pop() for _ in range(len(self._reported))]
        trusts_events = "" not in reported and time.monotonic() < self._trusts_events_until
        if not trusts_events:
            self._trusts_events_until = time.monotonic() + _EVENTS_TRUSTED_SECONDS
        self._stands_until = 0
        has_changed = self._walk.refresh(trusts_events=trusts_events, reported=reported)
        if len(self._walk.paths) > traversal.MAX_PATHS:
            raise TreeTooLargeError(
                f"{self.root} has over {traversal.MAX_PATHS:,} files and folders. "
                "Open a folder inside it, or name the large ones in its .gitignore or .ignore."
            )
        if has_changed:
            kinds = [self._walk.of_kind(kind) for kind in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)]
            if kinds != [last.files, last.folders, last.links]:
                self._listing = Listing(kinds[0], kinds[1], kinds[2], *_follow(self.root, kinds[2]))
        if self._walk.seconds > _SLOW_SECONDS:
            self._stands_until = time.monotonic() + _STANDS_FOR * self._walk.seconds
        return self._listing


def _follow(root: Path, links: Iterable[str]) -> tuple[dict[str, list[str]], list[str]]:
    """A link to a folder above itself is no alias: it would give every file there another name."""
    aliases: dict[str, list[str]] = {}
    leading_out = []
    for link in sorted(links):
        target = Path(os.path.realpath(root / link))
        if not target.is_relative_to(root):
            leading_out.append(link)
        elif not (root / link).is_relative_to(target):
            aliases.setdefault(target.relative_to(root).as_posix(), []).append(link)
    return aliases, leading_out
