"""The project's files on disk, less the ignored ones, and whether any has changed.

Changes are found by asking the file system at the moment of use. File events arrive late or never, and
a verdict must not rest on them.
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

_SLOW_SECONDS = 0.01
_STANDS_FOR = 4  # times as long as a slow scan took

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
    def __init__(self, root: Path) -> None:
        self.root = root
        self._walk = Walk(root)
        self._listing = Listing({}, {}, {})
        self._stands = (0, 0.0)  # for which count of changes, and until when
        self._changes = 0

    def scan(self) -> Listing:
        with self._walk.lock:
            return self._scan()

    def recent(self) -> Listing:
        """In a large tree a scan is old by the time it ends, so one that is little older does as well."""
        with self._walk.lock:
            changes, until = self._stands
            return self._listing if changes == self._changes and time.monotonic() < until else self._scan()

    def expect_change(self) -> None:
        """The next listing will be a fresh one. This never waits."""
        self._changes += 1

    def _scan(self) -> Listing:
        changes, last = self._changes, self._listing
        has_changed = self._walk.refresh()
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
            self._stands = changes, time.monotonic() + _STANDS_FOR * self._walk.seconds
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
