"""The project's files on disk, less the ignored ones, and whether any has changed.

Changes are found by asking the file system at the moment of use. File events arrive late or never, and
a verdict must not rest on them.
"""

import math
import os
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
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
_COARSE_TICK_NANOSECONDS = 2 * 10**9  # of those that keep whole seconds, such as FAT and HFS+

Stamp: TypeAlias = tuple[int, int, int]
Stamps: TypeAlias = Mapping[str, Stamp]


@dataclass(frozen=True, eq=False)
class Listing:
    """A scan that finds nothing changed returns the same object."""

    files: Stamps
    folders: Stamps  # the root is ""
    links: Stamps
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the links that lead to each path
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
        self._stands = (0, 0.0)  # for which count of changes, and until when
        self._changes = 0

    def scan(self) -> Listing:
        with self._whole.lock:
            return self._scan()

    def recent(self) -> Listing:
        """In a large tree a scan is old by the time it ends, so one that is little older does as well."""
        with self._whole.lock:
            changes, until = self._stands
            return self._listing if changes == self._changes and time.monotonic() < until else self._scan()

    def expect_change(self) -> None:
        """The next listing will be a fresh one. This never waits."""
        self._changes += 1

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
                self._listing = Listing(kinds[0], kinds[1], kinds[2], _aliases(self.root, kinds[2]))
        if self._whole.seconds > _SLOW_SECONDS:
            self._stands = changes, time.monotonic() + _STANDS_FOR * self._whole.seconds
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
        self._rules: dict[str, tuple[int, Stamp]] = {}  # the ignore files, which need not be listed
        self._good_until = 0.0

    def refresh(self) -> bool:
        """Whether anything may have changed."""
        if time.monotonic() < self._good_until and _states(self._rules) == [*self._rules.values()]:
            earlier, self._states = self._states, self._stamp()
            if earlier == self._states:
                return False
            both = zip(earlier, self._states, strict=True)
            if not any(old != new and stat.S_IFDIR in (old[0], new[0]) for old, new in both):
                return True
        self._good_until, began = 0, time.time_ns()
        self.paths = walk(self._root, self._depth)
        # Of a tree that is too large only the top is watched, so that for a while it is refused at once.
        is_too_large = len(self.paths) > MAX_PATHS
        deepest = 0 if is_too_large else self._depth and self._depth - 2
        self._watched = [p for p in self.paths if deepest is None or p.count("/") <= deepest]
        self._states = self._stamp()
        folders = self.of_kind(stat.S_IFDIR)
        rules = _ignore_files(self._root, folders)
        self._rules, ended = dict(zip(rules, _states(rules), strict=True)), time.time_ns()
        # What changed during the walk may bring a name that the walk missed.
        stamps = (*folders.values(), *(stamp for _, stamp in self._rules.values()))
        if not any(_may_lie_between(max(stamp[:2]), began, ended) for stamp in stamps):
            lasts = _STANDS_FOR * (ended - began) / 1e9 if is_too_large else math.inf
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


def _aliases(root: Path, links: Iterable[str]) -> dict[str, list[str]]:
    """A link to a folder above itself is left out: it would give every file there another name."""
    aliases: dict[str, list[str]] = {}
    for link in sorted(links):
        target = Path(os.path.realpath(root / link))
        if target.is_relative_to(root) and not (root / link).is_relative_to(target):
            aliases.setdefault(target.relative_to(root).as_posix(), []).append(link)
    return aliases


def _states(paths: Iterable[str], prefix: str = "") -> list[tuple[int, Stamp]]:
    states = []
    for path in paths:
        try:
            status = os.lstat(prefix + path)
            states.append(
                (stat.S_IFMT(status.st_mode), (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
            )
        except OSError:
            states.append((0, (0, 0, 0)))
    return states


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
