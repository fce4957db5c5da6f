"""Puts a snapshot on disk, for programs that look only there. These calls block.

A `Layout` says what a folder should hold, and a `Checkout` makes it so. A command may have left anything in
the folder, links out of it too. Nothing is ever written through a link.

A checkout that cannot be made to read as its layout raises `OSError`: what a program says of half a project
is no evidence.
"""

import errno
import json
import os
import shutil
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from lsp_agent.system import files, host, names
from lsp_agent.workspace.ignore_rules import Ignoring, holds_dependencies
from lsp_agent.workspace.traversal import Stamp
from lsp_agent.workspace.tree import Listing, Stamps

# A copy of the source's file, a file with these bytes, a link, or a folder.
# A link's target is absolute, or starts at the checkout's root.
Entry: TypeAlias = Stamp | bytes | Path | None

_NEVER_LINKED = (".git", ".hg", "__pycache__")
_BUILD_CACHES = (".cache", ".vite", ".vite-temp")  # in node_modules
_MAX_COPIED_BYTES = 2**24  # in place of a link
_UNKNOWN: Stamp = (-1, -1, -1)


class Layout:
    """Starts with the copied and the drafted files. Callers add the links that they need."""

    def __init__(
        self,
        source: Path,
        copied: Stamps,
        texts: Mapping[str, bytes],
        absent: Collection[str],
        originals: Mapping[str, str] | None = None,
    ) -> None:
        self.source = source
        self.originals = originals or {}  # for a moved file, the one that it takes its mode from
        self.entries: dict[str, Entry] = {**copied, **texts}
        for path in absent:
            self.entries.pop(path, None)
        self.absent = absent
        self.drafted_folders = _folders_above([*texts, *absent])

    def add_folders(self, folders: Iterable[str]) -> None:
        for folder in filter(None, folders):
            self.entries.setdefault(folder, None)

    def link(self, path: str, replacement: Path | None = None) -> None:
        """Link to the source's file or folder, or to one that stands in for it."""
        place = replacement or self.source / path
        # A private node_modules lies in a tree that is shaped like the project.
        is_in_a_tree = replacement and replacement.as_posix().endswith(f"/{path}")
        top = place.parents[path.count("/")] if is_in_a_tree else self.source
        self._link(path, place, Path(os.path.realpath(place)), top)

    def _link(self, path: str, place: Path, target: Path, top: Path) -> None:
        if path in self.entries or path in self.absent:
            return
        inside = target.relative_to(top) if target != place and target.is_relative_to(top) else None
        if (path in self.drafted_folders or _holds_packages(target)) and target.is_dir():
            self.entries[path] = None
            for child, its_target in _children(target, stamp(target.stat())):
                if not (target.name == "node_modules" and child.name in _BUILD_CACHES):
                    self._link(f"{path}/{child.name}", child, its_target, top)
        elif inside and "node_modules" not in inside.parts and not holds_dependencies(target):
            self.entries[path] = inside  # as to a workspace's own package: the real one lacks the draft
        else:
            self.entries[path] = target


class Checkout:
    """A folder that follows one layout after another. Only what differs is written."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._placed: dict[str, Entry] = {}

    def sync(self, layout: Layout) -> None:
        wanted = _with_folders(layout.entries)
        self.root.mkdir(parents=True, exist_ok=True)
        for path in sorted(self._placed.keys() - wanted.keys(), reverse=True):
            place = reach(self.root, path)
            if self._placed.pop(path) is None and files.is_real_folder(place):
                with suppress(OSError):  # it holds what a build has left
                    place.rmdir()
            else:
                remove(place)
        changed = [path for path in wanted if self._placed.get(path, _UNKNOWN) != wanted[path]]
        # A junction can only be made to a folder that is there, so links come last.
        for path in sorted(changed, key=lambda path: (isinstance(wanted[path], Path), path)):
            entry = wanted[path]
            self._placed[path] = _UNKNOWN
            self._place(path, entry, layout.source / layout.originals.get(path, path))
            if not isinstance(entry, Path) or files.is_link(self.root / path):
                self._placed[path] = entry
        if changed:
            self._require_distinct(wanted)

    def restore(self, layout: Layout, record: Path, ignoring: Ignoring) -> None:
        """Sync a folder in which commands have run. Of what they left, only ignored files stay.

        `record` names our files from one process to the next. It is believed only where the disk agrees.
        """
        wanted = _with_folders(layout.entries)
        known = json.loads(record.read_bytes() or "{}") if record.exists() else {}
        ours = [path for path, entry in wanted.items() if entry is not None]
        record.write_text(json.dumps(dict.fromkeys({*known, *ours})))
        self._placed = dict.fromkeys(known, _UNKNOWN)
        for path, status in walk(self.root, lambda path: path in wanted or not ignoring.folder(path)):
            entry = wanted.get(path)
            if stat.S_ISDIR(status.st_mode):
                self._placed[path] = _UNKNOWN if path in known else None
            elif _is_as_placed(entry, status, known.get(path)):
                self._placed[path] = entry
            elif path not in wanted and (path in layout.absent or not ignoring.file(path)):
                self._placed[path] = _UNKNOWN
        self.sync(layout)
        known = dict.fromkeys(ours)
        for path, entry in wanted.items():
            if isinstance(entry, tuple | Path):
                with suppress(FileNotFoundError):
                    known[path] = _signature(entry, files.lstat(f"{self.root}/{path}"))
        record.write_text(json.dumps(known))

    def _place(self, path: str, entry: Entry, original: Path) -> None:
        place = self.root / path
        if entry is None:
            reach(self.root, f"{path}/file")
        elif isinstance(entry, Path):
            self._link(path, self.root / entry, original)
        elif isinstance(entry, bytes):
            put(place, entry, like=original)
        else:
            try:
                data = original.read_bytes() if original.is_file() else b""
            except (FileNotFoundError, PermissionError):  # gone since the scan, or not ours to read
                remove(place)
            else:
                put(place, data, like=original)

    def _link(self, path: str, target: Path, original: Path) -> None:
        place = self.root / path
        if files.link_target(place) == target:
            return
        can_be_copied = target.is_file() and not files.is_link(original)
        if not (can_be_copied and place.is_file() and not files.is_link(place)):
            remove(place)
            if files.link(place, target, is_folder=original.is_dir() or target.is_dir()):
                return
        if can_be_copied:
            _stand_in(place, target)
        elif target.exists():
            remedy = "On Windows, turn on Developer Mode" if host.IS_WINDOWS else "Move LSP_AGENT_HOME"
            raise OSError(errno.EPERM, f"no link to {path} can be made on that disk. {remedy}")

    def _require_distinct(self, paths: Collection[str]) -> None:
        """A disk that ignores case holds one file for two such names."""
        seen: dict[str, str] = {}
        for path in paths:
            other = seen.setdefault(names.folded(path), path)
            if other != path and _is_one_entry(self.root / other, self.root / path):
                self._placed[other] = self._placed[path] = _UNKNOWN
                raise OSError(errno.EEXIST, f"{other} and {path} are one name on that disk")


def _is_one_entry(one: Path, other: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(files.lstat(one), files.lstat(other))
    return False


def unlisted(root: Path, listing: Listing) -> list[str]:
    """Find the ignored files and folders that lie among the listed ones, and all links there."""
    found = []
    for folder in listing.folders:
        with suppress(OSError):
            entries = os.listdir(f"{root}/{folder}")  # noqa: PTH208
            found += [f"{folder}/{name}".removeprefix("/") for name in entries if name not in _NEVER_LINKED]
    return [path for path in found if path not in listing.files and path not in listing.folders]


def _is_as_placed(entry: Entry, status: os.stat_result, recorded: str | None) -> bool:
    """A copy that stands in for a link is never taken on trust: its original may have changed."""
    if isinstance(entry, Path) and not stat.S_ISLNK(status.st_mode):
        return False
    return isinstance(entry, tuple | Path) and recorded == _signature(entry, status)


def _stand_in(place: Path, file: Path) -> None:
    """Copy a file that cannot be linked to, unless the copy is still as the file is."""
    wanted = file.stat()
    with suppress(FileNotFoundError):
        status = files.lstat(place)
        if (status.st_mtime_ns, status.st_size) == (wanted.st_mtime_ns, wanted.st_size):
            return
    remove(place)
    if wanted.st_size > _MAX_COPIED_BYTES and wanted.st_mode & stat.S_IWUSR:
        with suppress(OSError):  # it is on another drive
            place.hardlink_to(file)
            return
    shutil.copy2(file, place)


def _signature(entry: Stamp | Path, placed: os.stat_result) -> str:
    return f"{entry} {stamp(placed)}"


def _holds_packages(folder: Path) -> bool:
    is_scope = folder.name.startswith("@") or folder.name == ".bin"
    return folder.name == "node_modules" or (is_scope and folder.parent.name == "node_modules")


@lru_cache(maxsize=4096)
def _children(folder: Path, _stamp: Stamp) -> list[tuple[Path, Path]]:
    """List a folder's entries, each with its real path. A monorepo has thousands of such links."""
    with suppress(OSError):
        return [(child, Path(os.path.realpath(child))) for child in folder.iterdir()]
    return []


def _folders_above(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def _with_folders(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    return {**entries, **dict.fromkeys(_folders_above(entries))}


def walk(top: Path, enters: Callable[[str], bool], folder: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Each folder comes before what it holds. The caller may remove an entry when it gets it."""
    for name in sorted(os.listdir(top / folder)):  # noqa: PTH208
        path = f"{folder}/{name}" if folder else name
        status = files.lstat(f"{top}/{path}")
        if is_folder := stat.S_ISDIR(status.st_mode):
            _open_up(top / path, status)
        yield path, status
        if is_folder and enters(path) and files.is_real_folder(top / path):
            yield from walk(top, enters, path)


def stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def reach(top: Path, path: str) -> Path:
    """The place of a path, with every step to it made a real folder."""
    place = top
    for name in PurePosixPath(path).parent.parts:
        place /= name
        if not files.is_real_folder(place):
            files.unlink(place)
            place.mkdir()
    return place / PurePosixPath(path).name


def remove(place: Path) -> None:
    if not files.is_real_folder(place):
        files.unlink(place)
        return
    _open_up(place, place.lstat())
    for path, status in walk(place, lambda _: True):
        if not status.st_mode & stat.S_IWUSR and stat.S_ISREG(status.st_mode):
            files.unlink(place / path)
    shutil.rmtree(place)


def put(place: Path, data: bytes, like: Path) -> None:
    """A file that holds the data already keeps its time, and so is not built again."""
    is_file = place.is_file() and not place.is_symlink()
    if not (is_file and os.access(place, os.R_OK) and place.read_bytes() == data):
        # Python tells two versions of one size apart by whole seconds.
        existing = [place] if is_file else []
        if like.is_file():
            existing.append(like)
        taken = {int(file.stat().st_mtime) for file in existing}
        now = time.time()
        moment = max(now, max((second + 1 for second in taken if second < now + 60), default=0))
        remove(place)
        place.write_bytes(data)
        os.utime(place, (moment, moment))
    if like.is_file():
        place.chmod(stat.S_IMODE(like.stat().st_mode) | stat.S_IRUSR)


def _open_up(folder: Path, status: os.stat_result) -> None:
    if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(status.st_mode | stat.S_IRWXU)
