"""Reads a project's manifests and settings. A file that is missing or malformed reads as empty."""

import configparser
import fnmatch
import json
import os
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import yaml

from lsp_agent.core import plain_yaml
from lsp_agent.core.messages import Json
from lsp_agent.workspace.snapshot import Snapshot

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[\]}])')


class ProjectFiles:
    def __init__(self, snapshot: Snapshot) -> None:
        self.root = snapshot.root
        self.snapshot = snapshot
        self.unparsed: dict[str, str] = {}  # the files that were read as empty, each with its syntax error
        self._entries: dict[str, list[str]] = {}

    def named(self, *globs: str) -> list[str]:
        """The files with such a name, at any depth. Ignored ones are left out."""
        names = {name for glob in globs for name in fnmatch.filter(self._by_name, glob)}
        return sorted(path for name in names for path in self._by_name[name])

    def folders_with(self, *globs: str) -> set[str]:
        return {folder_of(path) for path in self.named(*globs)}

    def inside(self, folder: str, *globs: str) -> list[str]:
        """What a folder itself holds under such names, ignored or not, in the order of the globs."""
        if folder not in self._entries:
            try:
                names = set(os.listdir(self.root / folder))  # noqa: PTH208
            except OSError:
                names = set()
            for path, is_there in self._unlike_the_disk.items():
                if folder_of(path) == folder:
                    (names.add if is_there else names.discard)(path.rpartition("/")[2])
            self._entries[folder] = sorted(names)
        return [join(folder, name) for glob in globs for name in fnmatch.filter(self._entries[folder], glob)]

    def above(self, folder: str, *globs: str) -> list[str]:
        """The same for a folder and those above it, the nearest first."""
        return [path for parent in upwards(folder) for path in self.inside(parent, *globs)]

    def exists(self, path: str) -> bool:
        if path in self.snapshot.base:
            return self._unlike_the_disk[path]
        return not is_outside(path) and os.path.exists(self.root / path)  # noqa: PTH110 (it takes any name)

    def text(self, path: str) -> str:
        return "" if is_outside(path) or "\0" in path else self.snapshot.text(path)

    def toml(self, path: str) -> Json:
        return self._table(tomllib.loads, path)

    def json(self, path: str) -> Json:
        return self._table(loads_jsonc, path)

    def yaml(self, path: str) -> Json:
        return self._table(plain_yaml.load, path)

    def ini(self, path: str) -> Json:
        return self._table(_loads_ini, path)

    def _table(self, parse: Callable[[str], Any], path: str) -> Json:
        found, error = _parsed(parse, self.text(path))
        if error:
            self.unparsed[path] = error
        return found

    @cached_property
    def _unlike_the_disk(self) -> dict[str, bool]:
        """Whether each of these paths is listed. One that the draft deletes still is, and reads as empty."""
        at_the_base = {path: text is not None for path, text in self.snapshot.base.items()}
        return at_the_base | dict.fromkeys(self.snapshot.draft.paths, True)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in {*self.snapshot.listing().files, *self._unlike_the_disk}:
            if self._unlike_the_disk.get(path, True):
                by_name[path.rpartition("/")[2]].append(path)
        return dict(by_name)


def parse_toml(text: str) -> Json:
    return _parsed(tomllib.loads, text)[0]


def parse_json(text: str) -> Json:
    return _parsed(loads_jsonc, text)[0]


def table(value: object, *keys: str) -> Json:
    """The table at these keys. Any other kind of value counts as an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    """A string, or the strings of a list."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "."


def is_outside(path: str) -> bool:
    return path.startswith(("/", "../")) or path == ".." or path[1:3] == ":/"


def upwards(folder: str) -> Iterator[str]:
    while folder != ".":
        yield folder
        folder = folder_of(folder)
    yield "."


def loads_jsonc(text: str) -> object:
    """JSON with comments and trailing commas. The json5 library takes seconds over a monorepo's files."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        # Blanks keep the place of an error.
        text = pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    return json.loads(text, strict=False)


def _loads_ini(text: str) -> Json:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


@lru_cache(maxsize=2048)
def _parsed(parse: Callable[[str], Any], text: str) -> tuple[Json, str]:
    """The file's table, or an empty one and the syntax error."""
    try:
        return table(parse(text)) if text.strip() else {}, ""
    except (ValueError, RecursionError, configparser.Error, yaml.YAMLError) as error:
        return {}, " ".join(str(error).split())[:200]
