"""Folders that last from one command to the next, so that builds stay warm. These calls block.

A command may have left anything in its lane, links out of it too. Nothing here follows one.
"""

import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from lsp_agent.workspace.walking import Stamp


class Lane:
    """Held by one command at a time. A second of the same name gets a folder of its own."""

    def __init__(self, parent: Path, name: str) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for number in count():
            self.folder = parent.resolve() / f"{name}-{number}"
            self._lock = FileLock(f"{self.folder}.lock", blocking=False, thread_local=False)
            try:
                self._lock.acquire()
                break
            except Timeout:
                continue

    def own(self, name: str) -> Path:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def release(self) -> None:
        self._lock.release()


def walk(top: Path, enters: Callable[[str], bool], folder: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Each folder comes before what it holds. The caller may remove an entry when it gets it."""
    for name in sorted(os.listdir(top / folder)):  # noqa: PTH208
        path = f"{folder}/{name}" if folder else name
        status = (top / path).lstat()
        if is_folder := stat.S_ISDIR(status.st_mode):
            _open_up(top / path, status)
        yield path, status
        if is_folder and enters(path) and (top / path).is_dir():
            yield from walk(top, enters, path)


def stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def reach(top: Path, path: str) -> Path:
    """The place of a path, with every step to it made a real folder."""
    place = top
    for name in PurePosixPath(path).parent.parts:
        place /= name
        if place.is_symlink() or not place.is_dir():
            place.unlink(missing_ok=True)
            place.mkdir()
    return place / PurePosixPath(path).name


def remove(place: Path) -> None:
    if place.is_dir() and not place.is_symlink():
        _open_up(place, place.lstat())
        for _ in walk(place, lambda _: True):
            pass
        shutil.rmtree(place)
    else:
        place.unlink(missing_ok=True)


def put(place: Path, data: bytes, like: Path) -> None:
    """A file that holds the data already keeps its time, and so is not built again."""
    is_file = place.is_file() and not place.is_symlink()
    if not (is_file and os.access(place, os.R_OK) and place.read_bytes() == data):
        # Python tells two versions of one size apart by whole seconds.
        taken = {int(file.stat().st_mtime) for file in [place] * is_file + [like] * like.is_file()}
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


def remove_unused(parent: Path, before: float) -> None:
    """They hold copies of drafts, and builds that can be large."""
    for folder in (entry for entry in parent.glob("*-[0-9]*") if entry.is_dir()):
        with suppress(OSError), FileLock(f"{folder}.lock", blocking=False):
            if folder.stat().st_mtime < before:
                remove(folder)


def drop_orphans(lane: Lane, built: Path, sources: Set[str]) -> None:
    """Few builds remove what they made of a file that is gone, so then all that was built goes."""
    record = lane.folder / "sources"
    earlier = record.read_bytes().split(b"\0") if record.exists() else []
    if not {*map(os.fsdecode, filter(None, earlier))} <= sources:
        remove(built)
        built.mkdir()
    record.write_bytes(b"\0".join(map(os.fsencode, sources)))
