"""Finds programs. These calls block."""

import os
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from lsp_agent.system import programs
from lsp_agent.system.shells import Shell, find_shell


@cache
def bundled_program(distribution: str, name: str) -> Path | None:
    """A program that a dependency installed beside us. It need not be on PATH, and no project can swap it."""
    try:
        files = metadata.files(distribution) or ()
    except metadata.PackageNotFoundError:
        return None
    found = (Path(str(file.locate())).resolve() for file in files if file.name in (name, f"{name}.exe"))
    return next((file for file in found if file.is_file()), None)


def program_on_path(name: str, project: Path) -> Path | None:
    """The user's own program. Folders inside the project are passed over, even when PATH names them."""
    if Path(name).name != name:
        return programs.find(name, [project]) if Path(name).is_absolute() else None
    return programs.find(name, _users_folders(project))


def shell_for(project: Path) -> Shell:
    """The shell that runs a project's commands and hooks. The project cannot supply it."""
    return find_shell(_users_folders(project))


def _users_folders(project: Path) -> Iterator[Path]:
    folders = (Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute())
    return (folder for folder in folders if not folder.resolve().is_relative_to(project))
