"""The paths under a root that are not ignored, each with a stamp that changes when it does."""

import math
import os
import stat
import threading
import time
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import rignore

from lsp_agent.system import files
from lsp_agent.workspace.disk import MAX_FILE_BYTES
from lsp_agent.workspace.git_layout import git_folders, git_top, global_ignore_sources, is_other_repository
from lsp_agent.workspace.watcher import Watcher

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

_WORTH_WATCHING = 500  # paths; fewer are stamped in about a millisecond
_REFUSED_FOR = 4  # times as long as the walk took
_TICK_NANOSECONDS = 20_000_000  # of the clock that file systems stamp with
_COARSE_TICK_NANOSECONDS = 2 * 10**9  # of those that keep whole seconds, such as FAT and HFS+

Stamp: TypeAlias = tuple[int, int, int]
State: TypeAlias = tuple[int, Stamp]  # with the kind of file


class Walk:
    """The paths under a root. They are listed again only when a folder or an ignore file has changed."""

    def __init__(self, root: Path, watcher: Watcher | None = None) -> None:
        self.lock = threading.Lock()
        self.paths: list[str] = []
        self.seconds = 0.0  # of this thread's work, in the last round of stamps that no watch spared
        self._root = root
        self._watcher = watcher
        self._states: dict[str, State] = {}
        self._unwatched: list[str] = []  # the paths that no event would come for
        self._rules: dict[str, State] = {}  # the ignore files, which need not be listed
        self._good_until = 0.0

    def refresh(self, *, trusts_events: bool = True, reported: Iterable[str] = ()) -> bool:
        """Whether anything may have changed. `reported` are paths that are said to have."""
        suspects = self._suspects(reported)
        if time.monotonic() < self._good_until and _states(self._rules) == self._rules:
            now = self._stamp(suspects if trusts_events else self._states)
            changed = dict(now.items() - self._states.items()) if now != self._states else {}
            if not any(stat.S_IFDIR in (state[0], self._states[path][0]) for path, state in changed.items()):
                self._states |= changed
                return bool(changed)
        self._good_until = 0
        began = time.time_ns()
        self.paths = walk(self._root)
        # Of a tree that is too large only the top is stamped, so that for a while it is refused at once.
        is_too_large = len(self.paths) > MAX_PATHS
        self._states = self._stamp([path for path in self.paths if not (is_too_large and "/" in path)])
        self._note_unwatched()
        folders = self.of_kind(stat.S_IFDIR)
        self._rules = _states(_ignore_files(self._root, folders))
        ended = time.time_ns()
        # What changed during the walk may bring a name that the walk missed.
        stamps = (*folders.values(), *(stamp for _, stamp in self._rules.values()))
        if not any(_may_lie_between(max(stamp[:2]), began, ended) for stamp in stamps):
            lasts = _REFUSED_FOR * (ended - began) / 1e9 if is_too_large else math.inf
            self._good_until = time.monotonic() + lasts
        return True

    def of_kind(self, kind: int) -> dict[str, Stamp]:
        return {path: state[1] for path, state in self._states.items() if state[0] == kind}

    def close(self) -> None:
        with self.lock:
            if self._watcher:
                self._watcher.close()
            self._watcher = None

    def _suspects(self, reported: Iterable[str]) -> Collection[str]:
        """The paths to look at. Watches are added before that look, so that no change falls between."""
        if self._watcher is None:
            return self._states
        watched = self._watcher.folders
        changed = self._watcher.changed()
        if len(self._unwatched) >= _WORTH_WATCHING:
            self._watcher.watch(self.of_kind(stat.S_IFDIR))
        if self._watcher.folders is not watched:
            self._note_unwatched()
        if changed is None or not watched or self._watcher.folders is not watched:
            return self._states
        named = {each for path in (*changed, *reported) for each in (path, path.rpartition("/")[0])}
        return [*self._unwatched, *(named & self._states.keys())]

    def _note_unwatched(self) -> None:
        watched = self._watcher.folders if self._watcher else ()
        self._unwatched = [
            path
            for path, (kind, _) in self._states.items()
            if (path if kind == stat.S_IFDIR else path.rpartition("/")[0]) not in watched
        ]

    def _stamp(self, paths: Collection[str]) -> dict[str, State]:
        began = time.thread_time()
        states = _states(paths, f"{self._root}/")
        share = len(self._unwatched) / len(paths) if self._watcher and self._states and paths else 1
        self.seconds = (time.thread_time() - began) * min(share, 1)
        return states


def _states(paths: Iterable[str], prefix: str = "") -> dict[str, State]:
    states = {}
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
            states[path] = kind, (written, changed, status.st_size)
        except OSError:
            states[path] = 0, (0, 0, 0)
    return states


def _checksum(file: str) -> int:
    with suppress(OSError), Path(file).open("rb") as stream:
        return zlib.crc32(stream.read(MAX_FILE_BYTES))
    return 0


def _ignore_files(root: Path, folders: Iterable[str]) -> list[str]:
    """Those that are in these folders, and those that could be in git's own, above the root or global."""
    top = git_top(root) or root
    inside = (f"{root}/{folder}/{name}" for folder in folders for name in IGNORE_FILES)
    global_sources = global_ignore_sources()
    return [
        *filter(os.path.lexists, inside),
        *(f"{up}/{name}" for up in root.parents if up.is_relative_to(top) for name in IGNORE_FILES),
        *(f"{folder}/info/exclude" for folder in git_folders(root)),
        *map(str, global_sources),
        *map(os.path.realpath, global_sources),  # dotfiles are often links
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
