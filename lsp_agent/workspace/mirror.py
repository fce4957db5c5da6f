"""A private copy of the project that reads as a snapshot does, for programs that look only at the disk.

Ignored files and folders are linked, not copied. Nothing is ever written through a link.
"""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lsp_agent.workspace import disk
from lsp_agent.workspace.tree import Listing, changed_paths
from lsp_agent.workspace.walking import Stamp

_NEVER_LINKED = {".git", ".hg", "__pycache__"}


class Mirror:
    def __init__(self, source: Path, root: Path) -> None:
        self.source = source
        self.root = root
        self._folders: Mapping[str, Stamp] = {}
        self._held: dict[str, Stamp | str] = {}  # a copy's stamp, or an overlay's text
        self._overlaid: set[str] = set()
        self._modules: dict[str, int] = {}  # each node_modules folder, with its time when it was linked
        self._clock = 0

    def sync(self, listing: Listing, overlays: Mapping[str, str | None]) -> None:
        for folder in sorted(changed_paths(self._folders, listing.folders) & listing.folders.keys()):
            self._link_the_rest(folder, listing)
        self._folders = listing.folders
        for path, linked_at in [*self._modules.items()]:
            with suppress(OSError):
                if (changed_at := (self.source / path).stat().st_mtime_ns) != linked_at:
                    self._link_packages(path)
                    self._modules[path] = changed_at
                    self._held = {p: held for p, held in self._held.items() if not p.startswith(f"{path}/")}
        wanted: dict[str, Stamp | str | None] = {**listing.files, **overlays}
        for path in {*self._held, *self._overlaid, *overlays}:
            if wanted.get(path) is None:
                self._remove(path)
            if path not in wanted and (self.source / path).is_file():  # an ignored file, itself again
                _link(self._cleared(path), self.source / path)
        self._overlaid = set(overlays)
        for path, content in wanted.items():
            if content is not None and self._held.get(path) != content:
                self._put(path, content)

    def own_folder(self, path: str) -> Path:
        """Make every step to a folder a real one, turning a linked folder into a folder of links."""
        folder = self.root
        folder.mkdir(parents=True, exist_ok=True)
        for name in PurePosixPath(path).parts:
            folder /= name
            linked = [*folder.resolve().iterdir()] if folder.is_symlink() and folder.is_dir() else []
            if folder.is_symlink() or folder.is_file():
                folder.unlink()
            folder.mkdir(exist_ok=True)
            for child in linked:
                _link(folder / child.name, child)
        return folder

    def _cleared(self, path: str) -> Path:
        file = self.own_folder(str(PurePosixPath(path).parent)) / PurePosixPath(path).name
        if file.is_dir() and not file.is_symlink():
            shutil.rmtree(file)
        file.unlink(missing_ok=True)
        return file

    def _put(self, path: str, content: Stamp | str) -> None:
        file = self._cleared(path)
        if isinstance(content, str):
            file.write_bytes(disk.encode(content))
            # Programs tell versions apart by size and time, some only to the second.
            self._clock = max(self._clock + 1, int(time.time()) + 1)
            os.utime(file, (self._clock, self._clock))
        else:
            with suppress(FileNotFoundError, PermissionError):  # gone since the scan, or not ours to read
                shutil.copy2(self.source / path, file)
        self._held[path] = content

    def _remove(self, path: str) -> None:
        self._cleared(path)
        self._held.pop(path, None)
        # A folder left empty would still import, as a namespace package.
        for folder in PurePosixPath(path).parents[:-1]:
            with suppress(OSError):
                (self.root / folder).rmdir()

    def _link_the_rest(self, folder: str, listing: Listing) -> None:
        own = self.own_folder(folder)
        for name in set(os.listdir(self.source / folder)) - _NEVER_LINKED:  # noqa: PTH208
            path = f"{folder}/{name}" if folder else name
            if path in listing.files or path in listing.folders:
                continue
            target = Path(os.path.realpath(self.source / path))
            if path in listing.links and target.is_relative_to(self.source):
                target = self.root / target.relative_to(self.source)
            _link(own / name, target)
            if name == "node_modules":
                self._modules[path] = 0

    def _link_packages(self, path: str) -> None:
        """A workspace's own packages are links back into the project, and would lead past the draft."""
        modules = self.source / path
        packages = {package: package.resolve() for package in (*modules.iterdir(), *modules.glob("@*/*"))}
        own = {
            package.relative_to(modules): target.relative_to(self.source)
            for package, target in packages.items()
            if target.is_relative_to(self.source)
            and "node_modules" not in target.relative_to(self.source).parts
        }
        _link(self._cleared(path), modules.resolve())
        for name, target in own.items():
            _link(self._cleared(f"{path}/{name.as_posix()}"), self.root / target, is_folder=True)


def _link(link: Path, target: Path, *, is_folder: bool = False) -> None:
    # Windows may refuse. Callers compare the copy's diagnostics with the real tree's, and so find out.
    with suppress(OSError):
        link.symlink_to(target, is_folder or target.is_dir())
