"""The project's files on disk, less the ignored ones, and whether any has changed.

Changes are found by asking the file system at the moment of use. File events arrive late or never, and
a verdict must not rest on them.
"""

import os
import stat
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import rignore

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

Stamp: TypeAlias = tuple[int, int, int]
Stamps: TypeAlias = Mapping[str, Stamp]


@dataclass(frozen=True, eq=False)
class Listing:
    """A scan that finds nothing changed returns the same object."""

    files: Stamps
    folders: Stamps  # the root is ""
    links: Stamps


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


def walk(root: Path, max_depth: int | None = None) -> list[str]:
    in_git = git_top(root) is not None
    entries = rignore.walk(
        root,
        ignore_hidden=False,
        require_git=in_git,
        read_parents_ignores=in_git,
        max_depth=max_depth,
        overrides=[f"!{name}" for name in ALWAYS_IGNORED],
        should_exclude_entry=_is_closed_folder,
    )
    prefix = len(os.path.join(root, ""))  # noqa: PTH118
    return [str(entry)[prefix:].replace(os.sep, "/") for entry in entries]


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._listing: Listing | None = None
        self._lock = threading.Lock()

    def scan(self) -> Listing:
        with self._lock:
            last = self._listing
            listing = self._stamp([*last.files, *last.folders, *last.links]) if last else None
            if not last or not listing or _may_have_new_names(last, listing):
                listing = self._stamp(walk(self.root))
            if not last or vars(listing) != vars(last):
                last = self._listing = listing
            return last

    def _stamp(self, paths: Iterable[str]) -> Listing:
        kinds: dict[int, dict[str, Stamp]] = {stat.S_IFREG: {}, stat.S_IFDIR: {}, stat.S_IFLNK: {}}
        root = str(self.root)
        for path in paths:
            try:
                status = os.lstat(f"{root}/{path}")
            except OSError:
                continue
            if (stamps := kinds.get(stat.S_IFMT(status.st_mode))) is not None:
                stamps[path] = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        return Listing(*kinds.values())


def _is_closed_folder(entry: Path) -> bool:
    """One folder that we may not list would end the whole walk."""
    return not os.access(entry, os.R_OK) and entry.is_dir()


def _may_have_new_names(last: Listing, listing: Listing) -> bool:
    return listing.folders != last.folders or any(
        path.endswith(IGNORE_FILES) for path in changed_paths(last.files, listing.files)
    )
