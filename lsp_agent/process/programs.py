"""Finds programs. These calls block."""

import os
import shutil
import sys
from functools import cache
from importlib import metadata
from pathlib import Path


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
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    outside = (str(folder) for folder in folders if not folder.resolve().is_relative_to(project))
    found = shutil.which(name, path=os.pathsep.join(outside))
    return Path(found) if found and Path(found).is_absolute() else None


def shell_line(command: str) -> list[str]:
    if sys.platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", command]
    return [shutil.which("bash", path=os.defpath) or "/bin/sh", "-c", command]
