"""The paths under a root that are not ignored, each with a stamp that changes when it does."""

import math
import os
import stat
import threading
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import rignore

from lsp_agent.system import files
from lsp_agent.workspace.disk import MAX_FILE_BYTES
from lsp_agent.workspace.git_layout import git_folders, git_top, is_other_repository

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

_REFUSED_FOR = 4  # times as long as the walk took
_TICK_NANOSECONDS = 20_000_000  # of the clock that file systems stamp with
_COARSE_TICK_NANOSECONDS = 2 * 10**9  # of those that keep whole seconds, such as FAT and HFS+

Stamp: TypeAlias = tuple[int, int, int]


class Walk:
    """The paths under a root. They are listed again only when a folder or an ignore file has changed."""

    def __init__(self, root: Path) -> None:
        self.lock = threading.Lock()
        self.paths: list[str] = []
        self.seconds = 0.0  # of this thread's work, in the last round of stamps
        self._root = root
        self._watched: list[str] = []
        self._states: list[tuple[int, Stamp]] = []
        self._rules: dict[str, tuple[int, Stamp]] = {}  # the ignore files, which need not be listed
        self._good_until = 0.0

    def refresh(self) -> bool:
        """Whether anything may have changed."""
        if time.monotonic() < self._good_until and _states(self._rules) == [*self._rules.values()]:
            earlier = self._states
            self._states = self._stamp()
            if earlier == self._states:
                return False
            both = zip(earlier, self._states, strict=True)
            if not any(old != new and stat.S_IFDIR in (old[0], new[0]) for old, new in both):
                return True
        self._good_until = 0
        began = time.time_ns()
        self.paths = walk(self._root)
        # Of a tree that is too large only the top is watched, so that for a while it is refused at once.
        is_too_large = len(self.paths) > MAX_PATHS
        self._watched = [path for path in self.paths if not (is_too_large and "/" in path)]
        self._states = self._stamp()
        folders = self.of_kind(stat.S_IFDIR)
        rules = _ignore_files(self._root, folders)
        self._rules = dict(zip(rules, _states(rules), strict=True))
        ended = time.time_ns()
        # What changed during the walk may bring a name that the walk missed.
        stamps = (*folders.values(), *(stamp for _, stamp in self._rules.values()))
        if not any(_may_lie_between(max(stamp[:2]), began, ended) for stamp in stamps):
            lasts = _REFUSED_FOR * (ended - began) / 1e9 if is_too_large else math.inf
            self._good_until = time.monotonic() + lasts
        return True

    def of_kind(self, kind: int) -> dict[str, Stamp]:
        return {
            path: state[1]
            for path, state in zip(self._watched, self._states, strict=True)
            if state[0] == kind
        }

    def _stamp(self) -> list[tuple[int, Stamp]]:
        began = time.thread_time()
        states = _states(self._watched, f"{self._root}/")
        self.seconds = time.thread_time() - began
        return states


def _states(paths: Iterable[str], prefix: str = "") -> list[tuple[int, Stamp]]:
    states = []
    now = time.time_ns()
    for path in paths:
        try:
            status = files.lstat(prefix + path)
            kind = stat.S_IFMT(status.st_mode)
            written = status.st_mtime_ns
            changed = status.st_ctime_ns
            # Until a coarse clock ticks, another write of the same size would leave the stamp as it is.
            if not written % 10**9 and abs(now - written) < _COARSE_TICK_NANOSECONDS and kind == stat.S_IFREG:
                changed = _checksum(prefix + path)
            states.append((kind, (written, changed, status.st_size)))
        except OSError:
            states.append((0, (0, 0, 0)))
    return states


def _checksum(file: str) -> int:
    with suppress(OSError), Path(file).open("rb") as stream:
        return zlib.crc32(stream.read(MAX_FILE_BYTES))
    return 0


def _ignore_files(root: Path, folders: Iterable[str]) -> list[str]:
    """Those that are in these folders, and those that could be in git's own or above the root."""
    top = git_top(root) or root
    inside = (f"{root}/{folder}/{name}" for folder in folders for name in IGNORE_FILES)
    return [
        *filter(os.path.lexists, inside),
        *(f"{up}/{name}" for up in root.parents if up.is_relative_to(top) for name in IGNORE_FILES),
        *(f"{folder}/info/exclude" for folder in git_folders(root)),
    ]


def _may_lie_between(stamped: int, began: int, ended: int) -> bool:
    tick = _TICK_NANOSECONDS if stamped % 10**9 else _COARSE_TICK_NANOSECONDS
    return began - tick <= stamped < ended + tick


def walk(root: Path, depth: int | None = None) -> list[str]:
    """Nested worktrees and clones are left out. It stops one past the limit."""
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
    other_project: tuple[str, ...] = ()
    while len(paths) <= MAX_PATHS:
        try:
            path = str(next(entries))[prefix:].replace(os.sep, "/")
        except StopIteration:
            break
        except (OSError, ValueError):  # a folder that we may not list, or a name that is not UTF-8
            continue
        # A folder's entries come straight after it, which tells it from a file without asking the disk.
        if paths and path.startswith(f"{paths[-1]}/") and is_other_repository(root, root / paths[-1]):
            other_project = (f"{paths.pop()}/",)
        if not path.startswith(other_project):
            paths.append(path)
    return paths
