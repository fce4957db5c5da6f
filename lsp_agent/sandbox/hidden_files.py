"""Finds what a command may not read inside the project's ignored folders, at any depth. These calls block.

Such a folder may hold a million files, and it is searched before every command. So only entries with a
suspect name are matched against the rules, and a folder is listed again only when it has changed.
"""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lsp_agent.core.tasks import PathScope
from lsp_agent.permissions import is_secret, may_read
from lsp_agent.permissions.suspect_names import ANY_NAME, SuspectNames, suspect_names
from lsp_agent.workspace.checkout import stamp
from lsp_agent.workspace.traversal import Stamp

CLONE_CONFIG = ".git/config"  # of a nested clone. They may hold a credential, and git works without them.
_NEVER_ENTERED = (".git", "__pycache__", "node_modules")
# Installed packages and build caches are large, and hold certificates that programs need.
_CACHE_MARKERS = ("conda-meta", "CACHEDIR.TAG", ".dist-info")
_CACHE_DEPTH = 2  # from the ignored folder. A build may copy a key file to its top.
_SETTLED_SECONDS = 2  # until the disk's clock ticks, a further change may leave a folder's stamp as it is


@dataclass(frozen=True)
class _Entries:
    """The names in one folder that the search needs."""

    folders: tuple[str, ...] = ()
    suspects: frozenset[str] = frozenset()  # of files and of folders
    is_cache: bool = False
    is_environment: bool = False
    is_clone: bool = False


def is_hidden(root: Path, path: str, path_scope: PathScope, exposed: Collection[Path]) -> bool:
    return not may_read(path_scope, path) and not any(map((root / path).is_relative_to, exposed))


def hidden_within(root: Path, top: str, path_scope: PathScope, exposed: Collection[Path]) -> Iterator[str]:
    """Yield the files and whole folders to hide, of one ignored folder."""
    pending = [(top, suspect_names(path_scope), True, False)]
    while pending:
        folder, names, is_suspect, is_in_a_cache = pending.pop()
        if is_suspect and is_hidden(root, f"{folder}/any file", path_scope, exposed):
            may_be_unlocked = path_scope.unlocked and is_secret(folder)
            if not (may_be_unlocked or any(shown.is_relative_to(root / folder) for shown in exposed)):
                yield folder
                continue
            names = ANY_NAME  # each file in it is decided on its own

        entries = _entries(f"{root}/{folder}", names)
        if entries.is_environment:
            continue
        files = [f"{folder}/{name}" for name in entries.suspects.difference(entries.folders)]
        if entries.is_clone:
            files.append(f"{folder}/{CLONE_CONFIG}")
        yield from (path for path in files if is_hidden(root, path, path_scope, exposed))

        is_in_a_cache = is_in_a_cache or entries.is_cache
        depth = folder.count("/") - top.count("/") + 1
        if depth < _CACHE_DEPTH or not is_in_a_cache:
            for name in entries.folders:
                pending.append((f"{folder}/{name}", names, name in entries.suspects, is_in_a_cache))


def _entries(folder: str, names: SuspectNames) -> _Entries:
    with suppress(OSError):
        status = os.lstat(folder)
        if abs(time.time() - max(status.st_mtime, status.st_ctime)) < _SETTLED_SECONDS:
            return _list(folder, names)
        return _list_once(folder, names, stamp(status))
    return _Entries()


@lru_cache(maxsize=2**17)
def _list_once(folder: str, names: SuspectNames, _stamp: Stamp) -> _Entries:
    return _list(folder, names)


def _list(folder: str, names: SuspectNames) -> _Entries:
    with os.scandir(folder) as listing:
        listed = list(listing)
    entries = [entry for entry in listed if entry.name not in _NEVER_ENTERED]
    return _Entries(
        folders=tuple(entry.name for entry in entries if entry.is_dir(follow_symlinks=False)),
        suspects=frozenset(entry.name for entry in entries if entry.name in names),
        is_cache=any(entry.name.endswith(_CACHE_MARKERS) for entry in entries),
        is_environment=any(entry.name == "pyvenv.cfg" for entry in entries),
        is_clone=any(entry.name == ".git" and entry.is_dir(follow_symlinks=False) for entry in listed),
    )
