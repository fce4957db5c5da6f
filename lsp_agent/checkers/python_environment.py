"""The virtual environment that a project's imports resolve in. These calls only read it."""

import os
import sys
from pathlib import Path

from lsp_agent import process

OWN_ENVIRONMENTS = (".venv", "venv", "env")
_SITE_PACKAGES: dict[Path, list[Path]] = {}


def find_environment(root: Path) -> Path:
    """The project's own comes first: the active one may be the one that lsp-agent was installed in."""
    for name in OWN_ENVIRONMENTS:
        if (root / name / "pyvenv.cfg").is_file():
            return root / name
    if active := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        return Path(active)
    python = process.program_on_path("python3", root) or process.program_on_path("python", root)
    # A shim, such as pyenv's, does not say which Python it runs. Most likely it is the one that runs us.
    prefixes = (python.parent.parent, python.parent) if python else ()
    return next(filter(_site_packages, prefixes), Path(sys.base_prefix))


def interpreter(environment: Path | None) -> Path:
    names = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
    found = (environment / name for name in names if environment and (environment / name).is_file())
    return next(found, Path(sys.executable))


def variables(environment: Path | None) -> dict[str, str]:
    """Left to itself, ty may settle on the environment that it came in, which holds our dependencies."""
    if environment is None:
        return {}
    if (environment / "pyvenv.cfg").is_file():
        return {"VIRTUAL_ENV": str(environment)}
    return {"PATH": os.pathsep.join([str(environment / "bin"), str(environment), *os.get_exec_path()])}


def installed_stamp(environment: Path | None) -> tuple[tuple[Path, int], ...]:
    """Changes when a package is installed or removed."""
    return tuple((folder, folder.stat().st_mtime_ns) for folder in _site_packages(environment))


def editable_installs(environment: Path | None, root: Path) -> dict[Path, str]:
    """The .pth files that point into the project, with their text."""
    files = (file for folder in _site_packages(environment) for file in folder.glob("*.pth"))
    texts = {file: file.read_text(encoding="utf-8", errors="replace") for file in files if file.is_file()}
    return {
        file: text for file, text in texts.items() if any(_inside(line, root) for line in text.splitlines())
    }


def redirected(text: str, root: Path, mirror: Path) -> str:
    """A .pth file's text, pointing into the mirror in place of the project."""
    lines = text.splitlines()
    return "".join(f"{mirror / found if (found := _inside(line, root)) else line}\n" for line in lines)


def _inside(line: str, root: Path) -> Path | None:
    folder = Path(line.strip())
    is_inside = folder.is_absolute() and folder.resolve().is_relative_to(root)
    return folder.resolve().relative_to(root) if is_inside else None


def _site_packages(environment: Path | None) -> list[Path]:
    """Remembered, since looking through /usr/lib takes longer than a warm check."""
    if environment is None:
        return []
    if not (found := _SITE_PACKAGES.get(environment)) or not all(folder.is_dir() for folder in found):
        patterns = ("lib*/python*/*-packages", "Lib/site-packages")
        found = _SITE_PACKAGES[environment] = sorted(
            f for pattern in patterns for f in environment.glob(pattern)
        )
    return found
