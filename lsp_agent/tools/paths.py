"""The files that a task may know of."""

import os
from pathlib import Path, PurePosixPath

from rapidfuzz import fuzz

from lsp_agent import permissions
from lsp_agent.core.errors import ToolError
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.text import FileText, well_formed
from lsp_agent.workspace.snapshot import Snapshot

_MAX_NEAR_NAMES = 3
_MIN_LIKENESS = 75
_MAX_IGNORED_FILES = 20_000
_NOT_SOURCE = (".git", "node_modules", "__pycache__")


def readable_paths(snapshot: Snapshot, path_scope: PathScope, folder: str = ".") -> list[str]:
    prefix = "" if folder == "." else f"{folder}/"
    inside = (path for path in snapshot.paths() if path.startswith(prefix))
    return [path for path in inside if permissions.may_read(path_scope, path)]


def paths_in_named_folder(snapshot: Snapshot, path_scope: PathScope, folder: str) -> list[str]:
    """An ignored folder, or a library outside the project, gives its files when it is asked for by name."""
    if folder == "." or folder in snapshot.listing().folders or not is_folder(snapshot, folder):
        return readable_paths(snapshot, path_scope, folder)
    top = snapshot.root / folder
    paths: list[str] = []
    for parent, folders, names in os.walk(top):
        folders[:] = (name for name in folders if name not in _NOT_SOURCE)
        files = (file for name in names if not (file := Path(parent, name)).is_symlink() and file.is_file())
        paths += (f"{folder}/{file.relative_to(top).as_posix()}" for file in files)
        if len(paths) > _MAX_IGNORED_FILES:
            message = f"{folder} is ignored, and has over {_MAX_IGNORED_FILES:,} files."
            raise ToolError("too_large", message, "Name a folder inside it, or library:NAME.", folder)
    drafted = snapshot.draft.texts
    paths += (path for path in drafted if path.startswith(f"{folder}/"))
    present = (path for path in set(paths) if drafted.get(path, "") is not None and well_formed(path) == path)
    return sorted(path for path in present if permissions.may_read(path_scope, path))


def readable_text(snapshot: Snapshot, path_scope: PathScope, path: str) -> FileText:
    permissions.require_readable(path_scope, path)
    if (text := snapshot.read(path)) is None:
        raise not_found(snapshot, path_scope, path)
    return text


def is_folder(snapshot: Snapshot, path: str) -> bool:
    """Whether it is a folder on disk. One may also exist in the draft alone."""
    try:
        return (snapshot.root / path).is_dir()
    except OSError:
        return False


def not_found(snapshot: Snapshot, path_scope: PathScope, path: str) -> ToolError:
    if path in snapshot.draft.paths:
        leaving = snapshot.draft.by_old.get(path)
        target = leaving.new if leaving and leaving.is_move else None
        message = f"{path} does not exist: the draft {f'renames it to {target}' if target else 'deletes it'}."
        return snapshot.stuck_move(path) or ToolError("not_found", message, file=path)
    near = ", ".join(_near_names(path, readable_paths(snapshot, path_scope)))
    suggestion = f"Did you mean {well_formed(near)}?" if near else "Use search with a glob to find it."
    return ToolError("not_found", f"{path} does not exist.", suggestion, path)


def _near_names(wanted: str, paths: list[str]) -> list[str]:
    """A like file name counts most, since a wrong folder is the usual slip."""
    name = PurePosixPath(wanted).name.lower()
    likeness = {path: fuzz.ratio(name, path.rpartition("/")[2].lower()) for path in paths}
    near = (path for path in paths if likeness[path] >= _MIN_LIKENESS)
    return sorted(near, key=lambda path: (-likeness[path], -fuzz.ratio(wanted, path)))[:_MAX_NEAR_NAMES]
