"""The view where there is no overlay: a copy in a work directory, brought up to date for each command.

Environments are linked, and other ignored folders are left for the build to make. These calls block.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lsp_agent.sandbox.backends import Mount
from lsp_agent.sandbox.contents import Contents
from lsp_agent.sandbox.work_directory import WorkDirectory
from lsp_agent.system import host
from lsp_agent.workspace.checkout import Checkout, remove

# In the user's home. A shim or a tool such as Poetry picks among these, so PATH does not name them.
_PYTHONS = (
    *(".local", ".pyenv/versions/*", ".local/share/virtualenvs/*"),
    *(".cache/pypoetry/virtualenvs/*", "Library/Caches/pypoetry/virtualenvs/*"),
)


class Copy:
    def __init__(
        self, workdir: WorkDirectory, contents: Contents, pythons: list[Path], place: Path | None = None
    ) -> None:
        self.files = self.root = place or workdir.own(
            f"{'c' if host.HAS_SHORT_PATHS else 'copy'}/{contents.root.name or 'root'}"
        )
        inside = [python for python in pythons if python.is_relative_to(contents.root)]
        self.readable = [*(contents.root / path for path in contents.environments), *inside]
        self.writable = [self.root]
        self.mounts: list[Mount] = []
        self.variables = {
            "PYTHONPYCACHEPREFIX": str(workdir.own("cache/pyc")),  # or it would write through the links
            "GIT_CEILING_DIRECTORIES": str(self.root.parent),
        }
        self._contents = contents
        self._pythons = pythons
        self._record = workdir.folder / "copied.json"

    def prepare(self) -> None:
        Checkout(self.root).restore(self._contents.layout, self._record, self._contents.ignoring)
        if folders := [*self._python_path(), *self._editable_installs()]:
            self.variables["PYTHONPATH"] = os.pathsep.join(map(str, dict.fromkeys(folders)))

    def take_tox_environments(self, folder: str) -> None:
        """tox installs the project into them, so links will not do. Making new ones needs the network."""
        real, own = (root / folder / ".tox" for root in (self._contents.root, self.root))
        stamps = repr(
            [(file.parent.name, file.stat().st_mtime_ns) for file in sorted(real.glob("*/.tox-info.json"))]
        )
        record = own / "copied"
        if not real.is_dir() or (record.is_file() and record.read_text() == stamps):
            return
        remove(own)
        shutil.copytree(real, own, symlinks=True)
        for file in (*own.glob("*/bin/*"), *own.glob("*/lib/*/site-packages/*.pth")):
            if file.is_file() and not file.is_symlink() and b"\0" not in (text := file.read_bytes()):
                file.write_bytes(text.replace(os.fsencode(self._contents.root), os.fsencode(self.root)))
        record.write_text(stamps)

    def deleted(self) -> Iterator[str]:
        gone = (path for path in self._contents.files if not (self.files / path).is_file())
        return (
            path for path in gone if path in self._contents.texts or _is_readable(self._contents.root / path)
        )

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
