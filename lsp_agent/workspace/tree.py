"""The project's files on disk, less the ignored ones, and whether any has changed.

Changes are found by asking the file system at the moment of use. File events arrive late or never, and
a verdict must not rest on them.
"""

import os
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import rignore

from lsp_agent.core.errors import UserError
from lsp_agent.core.text import digest

# Left out even where no .gitignore names them.
ALWAYS_IGNORED = (
    ".git",
    ".hg",
    ".venv",
    "/venv",
    "site-packages",
    "node_modules",
    "__pycache__",
    ".tox",
    ".nox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
)
IGNORE_FILES = (".gitignore", ".ignore")
MAX_PATHS = 500_000
NEAR_DEPTH = 3  # as in packages/core/tsconfig.json

_SLOW_SECONDS = 0.01
_STANDS_FOR = 4  # times as long as a slow scan took
_TICK_NANOSECONDS = 20_000_000  # of the clock that file systems stamp with

Stamp: TypeAlias = tuple[int, int, int]
Stamps: TypeAlias = Mapping[str, Stamp]


@dataclass(frozen=True, eq=False)
class Listing:
    """A scan that finds nothing changed returns the same object."""

    files: Stamps
    folders: Stamps  # the root is ""
    links: Stamps
    _digests: dict[Callable[[str], bool], str] = field(default_factory=dict)

    def digest(self, matters: Callable[[str], bool]) -> str:
        if matters not in self._digests:
            self._digests[matters] = digest(
                repr(sorted(item for item in self.files.items() if matters(item[0])))
            )
        return self._digests[matters]


def changed_paths(before: Stamps, after: Stamps) -> set[str]:
    return set() if before is after else {path for path, _ in before.items() ^ after.items()}


def git_top(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def git_folders(root: Path) -> list[Path]:
    """Where the project's history is kept. A worktree's lies in another checkout."""
    if (top := git_top(root)) is None:
        return []
    if (entry := top / ".git").is_dir():
        return [entry]
    own = (top / entry.read_text("utf-8", "replace").removeprefix("gitdir:").strip()).resolve()
    return [entry, *[folder for folder in own.parents if folder.name == ".git"][:1]]


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._whole = _Walk(root, None)
        self._near = _Walk(root, NEAR_DEPTH)
        self._listing = Listing({}, {}, {})
        self._by_name: dict[str, list[str]] = {}
        self._stands_until = 0.0
        self._changes = 0

    def scan(self) -> Listing:
        with self._whole.lock:
            return self._scan()

    def recent(self) -> Listing:
        """In a large tree a scan is old by the time it ends, so one that is little older does as well."""
        with self._whole.lock:
            return self._listing if time.monotonic() < self._stands_until else self._scan()

    def expect_change(self) -> None:
        """The next listing will be a fresh one. This never waits."""
        self._changes += 1
        self._stands_until = 0

    def near(self) -> Mapping[str, Sequence[str]]:
        """The paths near the root, by their last name. This is quick in a tree of any size."""
        with self._near.lock:
            if self._near.refresh():
                by_name = defaultdict(list)
                for path in self._near.paths:
                    by_name[path.rpartition("/")[2]].append(path)
                self._by_name = dict(by_name)
            return self._by_name

    def _scan(self) -> Listing:
        changes, last = self._changes, self._listing
        has_changed = self._whole.refresh()
        if len(self._whole.paths) > MAX_PATHS:
            raise UserError(
                f"{self.root} has over {MAX_PATHS:,} files and folders. "
                "Open a folder inside it, or name the large ones in its .gitignore or .ignore."
            )
        if has_changed:
            kinds = [self._whole.of_kind(kind) for kind in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)]
            if kinds != [last.files, last.folders, last.links]:
                self._listing = Listing(kinds[0], kinds[1], kinds[2])
        if self._whole.seconds > _SLOW_SECONDS and changes == self._changes:
            self._stands_until = time.monotonic() + _STANDS_FOR * self._whole.seconds
        return self._listing


class _Walk:
    """The paths under a root. They are listed again only when a folder or an ignore file has changed."""

    def __init__(self, root: Path, depth: int | None) -> None:
        self.lock = threading.Lock()
        self.paths: list[str] = []
        self.seconds = 0.0  # of this thread's work, in the last round of stamps
        self._root = root
        self._depth = depth
        self._watched: list[str] = []
        self._states: list[tuple[int, Stamp]] = []
        self._is_settled = False

    def refresh(self) -> bool:
        """Whether anything may have changed."""
        if self._is_settled:
            earlier, self._states = self._states, self._stamp()
            if earlier == self._states:
                return False
            both = zip(self._watched, earlier, self._states, strict=True)
            if not any(old != new and _brings_names(path, old[0], new[0]) for path, old, new in both):
                return True
        self._is_settled, began = False, time.time_ns() - _TICK_NANOSECONDS
        self.paths = walk(self._root, self._depth)
        # Of a tree that is too large only the top is watched, so that it is refused at once from now on.
        deepest = 0 if len(self.paths) > MAX_PATHS else self._depth and self._depth - 2
        self._watched = [p for p in self.paths if deepest is None or p.count("/") <= deepest]
        self._states = self._stamp()
        # A folder that changed during the walk may have a name that the walk missed.
        during = range(began, time.time_ns() + _TICK_NANOSECONDS)
        self._is_settled = not any(max(stamp[:2]) in during for stamp in self.of_kind(stat.S_IFDIR).values())
        return True

    def of_kind(self, kind: int) -> dict[str, Stamp]:
        return {
            path: state[1]
            for path, state in zip(self._watched, self._states, strict=True)
            if state[0] == kind
        }

    def _stamp(self) -> list[tuple[int, Stamp]]:
        began, root, states = time.thread_time(), str(self._root), []
        for path in self._watched:
            try:
                status = os.lstat(f"{root}/{path}")
                states.append(
                    (stat.S_IFMT(status.st_mode), (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
                )
            except OSError:
                states.append((0, (0, 0, 0)))
        self.seconds = time.thread_time() - began
        return states


def _brings_names(path: str, old_kind: int, new_kind: int) -> bool:
    return stat.S_IFDIR in (old_kind, new_kind) or path.endswith(IGNORE_FILES)


def walk(root: Path, depth: int | None = None) -> list[str]:
    """It stops one past the limit."""
    in_git = git_top(root) is not None
    entries = rignore.walk(
        root,
        ignore_hidden=False,
        require_git=in_git,
        read_parents_ignores=in_git,
        max_depth=depth,
        overrides=[f"!{name}" for name in ALWAYS_IGNORED],
    )
    paths: list[str] = []
    prefix = len(os.path.join(root, ""))  # noqa: PTH118
    while len(paths) <= MAX_PATHS:
        try:
            paths.append(str(next(entries))[prefix:].replace(os.sep, "/"))
        except StopIteration:
            break
        except (OSError, ValueError):  # a folder that we may not list, or a name that is not UTF-8
            continue
    return paths
