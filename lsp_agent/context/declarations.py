"""Follows TypeScript's imports, where no language server can be asked. This reads the disk."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lsp_agent.checkers.languages.typescript.sources import package_name
from lsp_agent.project.libraries import is_in_a_library, path_of
from lsp_agent.project.private import Private
from lsp_agent.workspace.snapshot import Snapshot

_IMPORT = re.compile(r"""^\s*import\s([^'";]+)\sfrom\s*['"]([^'"]+)['"]""", re.MULTILINE)
_RELATIVE = re.compile(r"""(?:from|require\(|path=)\s*['"](\.[^'"]*)['"]""")
_PASSED_ON = re.compile(r"""\bexport\s[^'";=()]*?\bfrom\s*['"]([^'"]+)['"]""")
_SCRIPT_ENDING = re.compile(r"(\.d)?\.([cm]?)[jt]sx?$")
_MAX_FILES = 200


@dataclass(frozen=True)
class Modules:
    """What can be imported in a snapshot. A draft that changes the dependencies has libraries of its own."""

    snapshot: Snapshot
    private: Private

    def imported_by(self, path: str, names: set[str] | None = None) -> Iterator[str]:
        """The modules that a file takes any of these names from, or any name at all."""
        for imported, specifier in _IMPORT.findall(self.snapshot.text(path)):
            if names is None or not names.isdisjoint(re.findall(r"[\w$]+", imported)):
                yield from self._resolved(path, specifier)

    def reached_from(self, modules: list[str]) -> Iterator[str]:
        """These and the files whose names they may pass on, the nearest first."""
        files = [*modules]
        for path in islice(files, _MAX_FILES):
            yield path
            text = self.snapshot.text(path)
            # A library's bundler imports names in one statement, and exports them in another.
            bundled = _RELATIVE.findall(text) if is_in_a_library(path) else []
            for specifier in dict.fromkeys([*bundled, *_PASSED_ON.findall(text)]):
                files += [file for file in self._resolved(path, specifier) if file not in files]

    def _resolved(self, importer: str, specifier: str) -> Iterator[str]:
        root = self.snapshot.root
        file = root / importer
        if not specifier.startswith("."):
            homes = [self.private.counterpart(above / "node_modules") for above in file.parents]
            yield from (path_of(entry, root) for entry in _entries(homes, specifier))
        elif is_in_a_library(importer):
            yield from (path_of(each, root) for each in islice(_typed(file.parent, [specifier]), 1))
        else:
            wanted = posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
            inside = () if wanted.startswith("..") else map(posixpath.normpath, _spellings(wanted))
            yield from islice(filter(self.snapshot.text, inside), 1)


def _entries(homes: list[Path], specifier: str) -> Iterator[Path]:
    """The files that an import may mean, by the package's manifest."""
    name = package_name(specifier)
    inner = specifier.removeprefix(name).removeprefix("/")
    names = (name, f"@types/{name.removeprefix('@').replace('/', '__')}")
    for folder in (home / each for home in homes for each in names):
        with suppress(OSError, ValueError, AttributeError):
            manifest = json.loads((folder / "package.json").read_bytes())
            exports = manifest.get("exports")
            is_by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
            exported = exports.get(f"./{inner}" if inner else ".") if is_by_path else exports
            usual = [inner] if inner else [*map(manifest.get, ("types", "typings", "main")), "index"]
            yield from islice(_typed(folder, [*_strings(exported), *_strings(usual)]), 1)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):  # a condition with an @ is for older compilers
        yield from _strings([inner for condition, inner in value.items() if "@" not in condition])
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)


def _typed(folder: Path, names: list[str]) -> Iterator[Path]:
    """The files of a library that have the types for these."""
    files = (Path(os.path.realpath(folder / each)) for name in names for each in _spellings(name))
    return (file for file in files if is_in_a_library(file.as_posix()) and file.is_file())


def _spellings(name: str) -> list[str]:
    ending = _SCRIPT_ENDING.search(name)
    stem, kind = (name[: ending.start()], ending[2]) if ending else (name, "")
    own = [f"{stem}.d.{kind}ts", f"{stem}.{kind}ts", f"{stem}.tsx"]
    return [*own, *(f"{name}/index{each}" for each in (".d.ts", ".ts", ".tsx"))]
