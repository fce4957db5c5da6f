"""Finds a name in the declaration files of a TypeScript library, where no language server can be asked.

This reads the disk.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lsp_agent.checkers.languages.typescript.sources import package_name
from lsp_agent.project.libraries import is_in_a_library, path_of
from lsp_agent.symbols.outline import Definition, definitions
from lsp_agent.workspace.snapshot import Snapshot

_IMPORT = re.compile(r"""^\s*import\s([^'";]+)\sfrom\s*['"]([\w@][^'"]*)['"]""", re.MULTILINE)
_RELATIVE = re.compile(r"""(?:from|require\(|path=)\s*['"](\.[^'"]*)['"]""")
_SCRIPT_ENDING = re.compile(r"(\.d)?\.([cm]?)[jt]s$")
_MAX_FILES = 200


def declared_in_a_library(snapshot: Snapshot, path: str, name: str) -> tuple[str, list[Definition]] | None:
    """For a name that a file imports, or uses as a member of one that it imports."""
    text = snapshot.text(path)
    owners = {name, *re.findall(rf"([\w$]+)\.{re.escape(name)}\b", text)}
    for imported, specifier in _IMPORT.findall(text):
        if owners.isdisjoint(re.findall(r"[\w$]+", imported)):
            continue
        for file in islice(_reached_from(snapshot, [*_entries(snapshot.root / path, specifier)]), _MAX_FILES):
            declared = snapshot.text(file)
            found = definitions(file, declared) if name in declared else ()
            if named := [d for d in found if d.name == name and d.kind not in ("field", "method")]:
                return file, named
    return None


def _entries(importer: Path, specifier: str) -> Iterator[Path]:
    """The files that an import may mean, by the package's manifest."""
    name = package_name(specifier)
    inner = specifier.removeprefix(name).removeprefix("/")
    names = (name, f"@types/{name.removeprefix('@').replace('/', '__')}")
    for folder in (above / "node_modules" / each for above in importer.parents for each in names):
        with suppress(OSError, ValueError, AttributeError):
            manifest = json.loads((folder / "package.json").read_bytes())
            exports = manifest.get("exports")
            is_by_path = isinstance(exports, dict) and any(key.startswith(".") for key in exports)
            exported = exports.get(f"./{inner}" if inner else ".") if is_by_path else exports
            usual = [inner] if inner else [*map(manifest.get, ("types", "typings", "main")), "index"]
            yield from islice(_declarations(folder, [*_strings(exported), *_strings(usual)]), 1)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):  # a condition with an @ is for older compilers
        yield from _strings([inner for condition, inner in value.items() if "@" not in condition])
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)


def _declarations(folder: Path, names: list[str]) -> Iterator[Path]:
    for name in names:
        beside = _SCRIPT_ENDING.sub(r".d.\2ts", name) if _SCRIPT_ENDING.search(name) else f"{name}.d.ts"
        files = (Path(os.path.realpath(folder / each)) for each in (beside, f"{name}/index.d.ts"))
        yield from (file for file in files if is_in_a_library(file.as_posix()) and file.is_file())


def _reached_from(snapshot: Snapshot, files: list[Path]) -> Iterator[str]:
    """These and all that they import, the nearest first."""
    for file in files:
        path = path_of(file, snapshot.root)
        yield path
        for imported in _declarations(file.parent, _RELATIVE.findall(snapshot.text(path))):
            if imported not in files:
                files.append(imported)
