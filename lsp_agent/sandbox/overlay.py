"""The view on Linux: a work directory laid over the real project, at its real path. These calls block."""

import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lsp_agent.sandbox import work_directory
from lsp_agent.sandbox.backends import Mount
from lsp_agent.sandbox.contents import Contents
from lsp_agent.system.files import is_opaque, make_transparent, make_whiteout
from lsp_agent.workspace import checkout

_FRESH_SECONDS = 2


class Overlay:
    def __init__(self, workdir: work_directory.WorkDirectory, contents: Contents) -> None:
        self.files = workdir.own("upper")
        self.root = contents.root
        self.readable: list[Path] = []
        self.writable: list[Path] = []
        self.variables = {"GIT_DISCOVERY_ACROSS_FILESYSTEM": "1"}  # the repository may begin above the mount
        self.mounts: list[Mount] = [
            (self.root, ("--overlay-src", self.root, "--overlay", self.files, workdir.own("work"), self.root))
        ]
        for path, private in contents.replaced.items():  # tools keep their caches in node_modules
            self.mounts.append(
                (self.root / path, ("--overlay-src", private, "--tmp-overlay", self.root / path))
            )
        self._contents = contents
        self._ignoring = contents.ignoring
        self._put: set[str] = set()
        self._record = workdir.folder / "placed.json"

    def prepare(self) -> None:
        contents = self._contents
        placed = json.loads(self._record.read_bytes() or "[]") if self._record.exists() else []
        self._record.write_text(json.dumps([*placed, *contents.texts]))
        if self._forget_earlier_runs(set(placed)):
            for path in contents.texts:  # they must be newer than what the user built without them
                checkout.remove(checkout.reach(self.files, path))
        self._hold_fresh_files()
        # A folder comes after its files: to reach one of them would undo the folder's whiteout.
        for path in sorted(contents.absent, reverse=True):
            place = checkout.reach(self.files, path)
            checkout.remove(place)
            if os.path.lexists(self.root / path):
                make_whiteout(place)
        for path, data in contents.texts.items():
            if not any(str(folder) in contents.absent for folder in PurePosixPath(path).parents):
                checkout.put(checkout.reach(self.files, path), data, like=contents.original(path))
                self._put.add(path)
        for path in contents.replaced:  # the mount needs a real folder, where the user may have a link
            checkout.reach(self.files, f"{path}/file")
        self._record.write_text(json.dumps([*contents.texts]))

    def deleted(self) -> Iterator[str]:
        found = dict(checkout.walk(self.files, lambda path: not self._ignoring.folder(path)))
        covers = {
            path for path, s in found.items() if not stat.S_ISDIR(s.st_mode) or is_opaque(self.files / path)
        }
        for path in self._contents.files:
            if path in found:
                is_gone = stat.S_ISCHR(found[path].st_mode) or stat.S_ISDIR(found[path].st_mode)
            elif path in self._contents.texts:
                is_gone = path in self._put and not os.path.lexists(self.files / path)
            else:
                is_gone = any(str(folder) in covers for folder in PurePosixPath(path).parents)
            if is_gone:
                yield path

    def _hold_fresh_files(self) -> None:
        """mypy and Python would miss another change within this second. A copy can be given a later one."""
        contents = self._contents
        now = time.time()
        for path, (changed_ns, _, _) in contents.listing.files.items():
            if abs(now - changed_ns / 1e9) < _FRESH_SECONDS and path not in contents.texts:
                with suppress(FileNotFoundError, PermissionError):  # gone since the scan, or not ours
                    data = (self.root / path).read_bytes()
                    checkout.put(checkout.reach(self.files, path), data, like=self.root / path)

    def _forget_earlier_runs(self, placed: set[str]) -> bool:
        """Of all that they left, only ignored files stay, and those only until the user's are newer.

        Gives whether any of the user's were.
        """
        contents, user_has_built = self._contents, False
        holding = {
            str(folder) for path in (*placed, *contents.texts) for folder in PurePosixPath(path).parents
        }
        folders: list[Path] = []

        def enters(path: str) -> bool:
            return path in holding or (self.root / path).is_dir() or not self._ignoring.folder(path)

        for path, status in checkout.walk(self.files, enters):
            place, real = self.files / path, self.root / path
            if stat.S_ISDIR(status.st_mode):
                folders.append(place)
                if real.is_symlink() or real.is_file():
                    checkout.remove(place)
                else:
                    make_transparent(place)
            elif path in contents.texts:
                continue
            elif stat.S_ISCHR(status.st_mode):
                place.unlink()
            elif path in contents.listing.files and int(real.stat().st_mtime) <= int(status.st_mtime):
                # Going back to an older time would let a build keep what it made of the other text.
                checkout.put(place, real.read_bytes(), like=real)
            elif path in placed or not self._ignoring.file(path):
                place.unlink()
            elif _is_newer(real, status):
                place.unlink()
                user_has_built = True
        for folder in reversed(folders):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
        return user_has_built


def _is_newer(real: Path, status: os.stat_result) -> bool:
    return os.path.lexists(real) and real.lstat().st_ctime_ns > status.st_ctime_ns
