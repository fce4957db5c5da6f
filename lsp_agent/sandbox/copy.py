"""The view everywhere else: a copy in the lane's folder, brought up to date for each command.

Environments are linked, and other ignored folders are left for the build to make. These calls block.
"""

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lsp_agent.sandbox import lanes
from lsp_agent.sandbox.contents import Contents
from lsp_agent.sandbox.jails import Mount
from lsp_agent.workspace.ignoring import Ignoring

_MAX_LOOSE_BYTES = 2**26
# In the user's home. A shim or a tool such as Poetry picks among these, so PATH does not name them.
_PYTHONS = (
    *(".local", ".pyenv/versions/*", ".local/share/virtualenvs/*"),
    *(".cache/pypoetry/virtualenvs/*", "Library/Caches/pypoetry/virtualenvs/*"),
)


class Copy:
    def __init__(self, lane: lanes.Lane, contents: Contents, ignoring: Ignoring, pythons: list[Path]) -> None:
        self.files = self.root = lane.own(f"copy/{contents.root.name or 'root'}")
        self.readable = [contents.root / path for path in contents.environments]
        self.writable = [self.root]
        self.mounts: list[Mount] = []
        self.variables = {
            "PYTHONPYCACHEPREFIX": str(lane.own("cache/pyc")),  # or it would write through the links
            "GIT_CEILING_DIRECTORIES": str(self.root.parent),
        }
        self._contents = contents
        self._pythons = pythons
        self._ignoring = ignoring
        self._record = lane.folder / "copied.json"

    def prepare(self) -> None:
        contents = self._contents
        copied = json.loads(self._record.read_bytes() or "{}") if self._record.exists() else {}
        loose = {p: lanes.stamp((contents.root / p).lstat()) for p in contents.loose}
        stamps = {**contents.listing.files, **{p: s for p, s in loose.items() if s[2] <= _MAX_LOOSE_BYTES}}
        wanted = {*stamps, *contents.texts} - contents.absent
        self._record.write_text(json.dumps(dict.fromkeys({*copied, *wanted})))
        self._remove_all_but(wanted, {*copied, *contents.absent})
        for path in wanted:
            place, real = lanes.reach(self.files, path), contents.root / path
            if path in contents.texts:
                lanes.put(place, contents.texts[path], like=contents.original(path))
                copied[path] = None
            elif not place.exists() or copied.get(path) != [*stamps[path], *lanes.stamp(place.lstat())]:
                with suppress(FileNotFoundError, PermissionError):  # gone since the scan, or not ours
                    lanes.put(place, real.read_bytes() if real.is_file() else b"", like=real)
                    copied[path] = [*stamps[path], *lanes.stamp(place.lstat())]
        for folder in contents.listing.folders:
            lanes.reach(self.files, f"{folder or '.'}/file")
        for path in contents.links:
            self._link(path)
        for path in contents.environments:
            self._link_environment(path)
        if folders := [*self._python_path(), *self._editable_installs()]:
            self.variables["PYTHONPATH"] = os.pathsep.join(map(str, dict.fromkeys(folders)))
        self._record.write_text(json.dumps({path: copied.get(path) for path in wanted}))

    def deleted(self) -> Iterator[str]:
        gone = (path for path in self._contents.files if not (self.files / path).is_file())
        return (
            path for path in gone if path in self._contents.texts or _is_readable(self._contents.root / path)
        )

    def _remove_all_but(self, wanted: set[str], ours: set[str]) -> None:
        folders: list[Path] = []
        for path, status in lanes.walk(self.files, lambda path: not self._ignoring.folder(path)):
            if stat.S_ISDIR(status.st_mode):
                folders.append(self.files / path)
            elif path not in wanted and not self._ignoring.file(path):
                (self.files / path).unlink()
        for path in ours - wanted:
            if os.path.lexists(self.files / path):
                lanes.remove(lanes.reach(self.files, path))
        for folder in reversed(folders):
            with suppress(OSError):
                folder.rmdir()

    def _link_environment(self, path: str) -> None:
        """node_modules is linked package by package: those of a workspace lead back into the project."""
        real = self._contents.root / path
        if real.name != "node_modules" and not real.name.startswith("@"):
            self._link(path)
            return
        for package in real.iterdir():
            if package.name not in (".cache", ".vite", ".vite-temp"):
                self._link_environment(f"{path}/{package.name}")

    def _link(self, path: str) -> None:
        place, target = lanes.reach(self.files, path), Path(os.path.realpath(self._contents.root / path))
        target = self._in_copy(target) or target
        lanes.remove(place)
        with suppress(OSError):  # Windows may refuse, and then the command says what it misses
            place.symlink_to(target, (self._contents.root / path).is_dir())

    def _in_copy(self, real: Path) -> Path | None:
        root = self._contents.root
        if real.is_relative_to(root) and not any(map(real.is_relative_to, self.readable)):
            return self.root / real.relative_to(root)
        return None

    def _python_path(self) -> Iterator[Path]:
        for folder in map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))):
            yield (folder.is_absolute() and self._in_copy(folder.resolve())) or folder

    def _editable_installs(self) -> Iterator[Path]:
        """They name the real project, and would lead imports past the draft."""
        for environment in dict.fromkeys((*self._pythons, *self.readable, *_outside_environments())):
            with suppress(OSError):  # not ours to read, so not one that the command can use
                yield from filter(None, map(self._in_copy, _installed_folders(environment)))


def _outside_environments() -> Iterator[Path]:
    yield from (Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if name in os.environ)
    yield from (folder.parent for folder in map(Path, os.get_exec_path()) if folder.is_absolute())
    yield from (folder for pattern in _PYTHONS for folder in Path.home().glob(pattern))


def _installed_folders(environment: Path) -> Iterator[Path]:
    for packages in (*environment.glob("lib/python*/*-packages"), environment / "Lib/site-packages"):
        for file in filter(
            _is_readable, (*packages.glob("*.pth"), *packages.glob("__editable__*_finder.py"))
        ):
            text = file.read_text("utf-8", "replace")
            mapped = re.findall(r"'([\w.]+)': '([^']+)'", text)
            named = (Path(place).parents[name.count(".")] for name, place in mapped)
            folders = named if file.suffix == ".py" else map(Path, text.splitlines())
            yield from (folder.resolve() for folder in folders if folder.is_absolute())


def _is_readable(file: Path) -> bool:
    return os.access(file, os.R_OK)
