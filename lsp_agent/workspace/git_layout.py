"""Where a project's git repository is. These calls read the disk."""

import os
import re
from contextlib import suppress
from pathlib import Path

_SUBMODULE_PATH = re.compile(r'(?m)^\s*path\s*=\s*"?(.+?)/?"?\s*$')
_EXCLUDES_FILE = re.compile(r'(?im)^\s*excludesfile\s*=\s*"?(.+?)"?\s*$')
_NO_CODE = (".md", ".txt", ".code-workspace")


def git_top(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def nested_repository(root: Path, place: Path) -> Path | None:
    """The worktree or clone inside a project that holds a file or folder. It is another project."""
    folders = (folder for folder in reversed((place, *place.parents)) if root in folder.parents)
    return next((folder for folder in folders if is_other_repository(root, folder)), None)


def is_other_repository(root: Path, folder: Path) -> bool:
    """Whether a folder below a root is a worktree or a clone. A submodule is part of the project."""
    if not os.path.lexists(folder / ".git"):
        return False
    if (top := git_top(folder.parent)) is None:
        return not _only_holds_clones(root)
    with suppress(OSError):
        submodules = _SUBMODULE_PATH.findall((top / ".gitmodules").read_text("utf-8", "replace"))
        return folder.relative_to(top).as_posix() not in submodules
    return True


def _only_holds_clones(folder: Path) -> bool:
    """Such a folder has no code of its own, so a task that starts there is about its clones."""
    with suppress(OSError):
        own = (each for each in folder.iterdir() if not each.name.startswith("."))
        return all(
            os.path.lexists(each / ".git")
            or each.name.endswith(_NO_CODE)
            or (each.is_dir() and _only_holds_clones(each))
            for each in own
            if not each.is_symlink()
        )
    return False


def git_folders(root: Path) -> list[Path]:
    """Where the project's history is kept. A worktree's lies in another checkout."""
    if (top := git_top(root)) is None:
        return []
    if (entry := top / ".git").is_dir():
        return [entry]
    own = (top / entry.read_text("utf-8", "replace").removeprefix("gitdir:").strip()).resolve()
    return [entry, *[folder for folder in own.parents if folder.name == ".git"][:1]]


def global_ignore_sources() -> list[Path]:
    """Git's global ignore file, and the settings files that can name another. They need not exist."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
    settings = [Path.home() / ".gitconfig", folder / "config"]
    if named := os.environ.get("GIT_CONFIG_GLOBAL"):
        settings.append(Path(named))

    sources = [*settings, folder / "ignore"]
    for file in settings:
        with suppress(OSError, RuntimeError):
            names = _EXCLUDES_FILE.findall(file.read_text("utf-8", "replace"))
            sources += (Path(name).expanduser() for name in names)
    return sources
