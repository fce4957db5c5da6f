"""Finds what a command may not read inside the project's ignored folders, at any depth. These calls block.

Such a folder may hold a million files, and it is searched before every command. So only entries with a
suspect name are matched against the rules, and a folder is listed again only when it has changed.

An environment's packages are not searched. They are public, and hold certificates that programs need.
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
from lsp_agent.project.environments import ENVIRONMENT_MARKERS
from lsp_agent.workspace.checkout import stamp
from lsp_agent.workspace.traversal import Stamp

CLONE_CONFIG = ".git/config"  # of a nested clone. They may hold a credential, and git works without them.
_NEVER_ENTERED = (".git", "__pycache__", "node_modules")
_CERTIFICATE_BUNDLES = ("cacert.pem", "roots.pem")  # of certifi and its copies, and of gRPC
_SETTLED_SECONDS = 2  # until the disk's clock ticks, a further change may leave a folder's stamp as it is


@dataclass(frozen=True)
class _Entries:
    """The names in one folder that the search needs."""

    folders: tuple[str, ...] = ()
    suspects: frozenset[str] = frozenset()  # of files and of folders
    is_environment: bool = False
    is_clone: bool = False


def is_hidden(root: Path, path: str, path_scope: PathScope, exposed: Collection[Path]) -> bool:
    return not may_read(path_scope, path) and not any(map((root / path).is_relative_to, exposed))


def hidden_within(root: Path, top: str, path_scope: PathScope, exposed: Collection[Path]) -> Iterator[str]:
    """Yield the files and whole folders to hide, of one ignored folder."""
    pending = [(top, suspect_names(path_scope), True, False)]
    while pending:
        folder, names, is_suspect, is_installed = pending.pop()
        if is_suspect and is_hidden(root, f"{folder}/any file", path_scope, exposed):
            may_be_unlocked = path_scope.unlocked and is_secret(folder)
            if not (may_be_unlocked or any(shown.is_relative_to(root / folder) for shown in exposed)):
                yield folder
                continue
            names = ANY_NAME  # each file in it is decided on its own
        elif is_installed:
            continue

        entries = _entries(f"{root}/{folder}", names)
        files = [f"{folder}/{name}" for name in entries.suspects.difference(entries.folders)]
        if entries.is_clone:
            files.append(f"{folder}/{CLONE_CONFIG}")
        hidden = (path for path in files if is_hidden(root, path, path_scope, exposed))
        yield from (path for path in hidden if not _is_a_packages_certificates(root, path))

        for name in entries.folders:
            pending.append((f"{folder}/{name}", names, name in entries.suspects, entries.is_environment))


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
        is_environment=any(entry.name in ENVIRONMENT_MARKERS for entry in entries),
        is_clone=any(entry.name == ".git" and entry.is_dir(follow_symlinks=False) for entry in listed),
    )


def _is_a_packages_certificates(root: Path, path: str) -> bool:
    """`pip install --target` puts packages among the user's own files, as in a bundle for deployment."""
    file = Path(path)
    return file.name in _CERTIFICATE_BUNDLES and any(
        any((root / folder).glob("*.dist-info")) for folder in file.parents
    )
