"""Finds the Python environment that a package's imports resolve in, where each manager keeps it.

The managers are not asked: that takes up to a second each, and can run the project's plugins.
"""

import base64
import hashlib
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from lsp_agent import process
from lsp_agent.core.messages import Json
from lsp_agent.project.files import ProjectFiles, join, string, table, upwards
from lsp_agent.system import host
from lsp_agent.workspace.git_layout import git_top

LOCAL_ENVIRONMENTS = (".venv", "venv", "env", ".pixi/envs/default")
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_SITE_PACKAGES: dict[Path, list[Path]] = {}


def find_environment(files: ProjectFiles, folder: str, selected: str | None) -> Path:
    """The package's own environment, else the interpreter that the user selected, else the active one.

    Its own comes first, so that a terminal and an editor agree.
    """
    for candidate in _own_environments(files, folder):
        if is_environment(candidate):
            return candidate
    if selected and (environment := environment_of(files.root / Path(selected).expanduser())):
        return environment
    if active := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        return Path(active)
    python = process.program_on_path("python3", files.root) or process.program_on_path("python", files.root)
    # A shim, such as pyenv's, does not say which Python it runs. Most likely it is the one that runs us.
    return (environment_of(python) if python else None) or Path(sys.base_prefix)


def is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in ENVIRONMENT_MARKERS)  # noqa: PTH110


def environment_of(place: Path) -> Path | None:
    """The environment that a folder is, or that an interpreter belongs to."""
    folders = (place, place.parent, place.parent.parent) if not place.is_dir() else (place,)
    return next((folder for folder in folders if is_environment(folder) or site_packages(folder)), None)


def interpreter(environment: Path | None) -> Path:
    names = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
    found = (environment / name for name in names if environment and (environment / name).is_file())
    return next(found, Path(sys.executable))


def site_packages(environment: Path | None) -> list[Path]:
    """The result is cached, since looking through /usr/lib takes longer than a warm check."""
    if environment is None:
        return []
    found = _SITE_PACKAGES.get(environment)
    if not found or not all(folder.is_dir() for folder in found):
        patterns = ("lib/python*/*-packages", "lib64/python*/*-packages", "Lib/site-packages")
        found = sorted(folder for pattern in patterns for folder in environment.glob(pattern))
        _SITE_PACKAGES[environment] = found
    return found


def cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def _own_environments(files: ProjectFiles, start: str) -> Iterator[Path]:
    for folder in upwards(start):
        place = files.root / folder
        pyproject = files.toml(join(folder, "pyproject.toml"))
        if (named := os.environ.get("UV_PROJECT_ENVIRONMENT")) and files.inside(folder, "uv.lock"):
            yield place / named
        if selected := files.text(join(folder, ".pdm-python")).strip():
            yield Path(selected).parent.parent
        yield from (place / name for name in LOCAL_ENVIRONMENTS)
        if table(pyproject, "tool", "poetry") or files.inside(folder, "poetry.lock"):
            yield from _of_poetry(place, pyproject, files.toml(join(folder, "poetry.toml")))
        if pyproject:
            yield from _of_hatch(place, pyproject, files.toml(join(folder, "hatch.toml")))
        for path in files.inside(folder, "environment.y*ml", "environment-dev.y*ml"):
            yield from _of_conda(string(files.yaml(path).get("name")))
    top = git_top(files.root) or files.root
    for parent in files.root.parents:
        if parent.is_relative_to(top) and parent != Path.home():
            yield parent / ".venv"


def _of_poetry(place: Path, pyproject: Json, local_settings: Json) -> Iterator[Path]:
    folders = platformdirs.PlatformDirs("pypoetry", appauthor=False, roaming=True)
    users_settings = _read_toml(
        Path(os.environ.get("POETRY_CONFIG_DIR") or folders.user_config_dir, "config.toml")
    )
    settings = users_settings | local_settings
    cache = os.environ.get("POETRY_CACHE_DIR") or string(settings.get("cache-dir")) or folders.user_cache_dir
    home = os.environ.get("POETRY_VIRTUALENVS_PATH") or string(table(settings, "virtualenvs").get("path"))
    environments = (
        place / Path((home or "{cache-dir}/virtualenvs").replace("{cache-dir}", cache)).expanduser()
    )
    name = _project_name(pyproject) or "non-package-mode"
    name = f"{name[:42]}-{_path_digest(os.path.normcase(place))}"
    active = string(table(_read_toml(environments / "envs.toml"), name).get("minor"))
    return _newest_first(environments.glob(f"{name}-py{active if re.fullmatch(r'[0-9.]+', active) else '*'}"))


def _of_hatch(place: Path, pyproject: Json, local_settings: Json) -> Iterator[Path]:
    settings = table(pyproject, "tool", "hatch") | local_settings
    if path := string(table(settings, "envs", "default").get("path")):
        yield place / Path(path).expanduser()
    data = Path(os.environ.get("HATCH_DATA_DIR") or platformdirs.user_data_dir("hatch", appauthor=False))
    name = _project_name(pyproject)
    named_as = str(place).casefold() if host.USUALLY_IGNORES_CASE else str(place)
    yield data / "env" / "virtual" / name / _path_digest(named_as) / name


def _of_conda(name: str) -> Iterator[Path]:
    """conda, mamba and micromamba all list the environments that they make in one file."""
    with suppress(OSError, ValueError):
        lines = (Path.home() / ".conda" / "environments.txt").read_text("utf-8").splitlines()
        yield from (Path(line) for line in lines if name and Path(line).name == name)


def _project_name(pyproject: Json) -> str:
    name = table(pyproject, "project").get("name") or table(pyproject, "tool", "poetry").get("name")
    return re.sub(r"[\W_]+", "-", string(name)).lower()


def _path_digest(path: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _newest_first(folders: Iterator[Path]) -> Iterator[Path]:
    return iter(sorted(folders, key=lambda folder: folder.lstat().st_mtime, reverse=True))


def _read_toml(file: Path) -> Json:
    with suppress(OSError, ValueError):
        return tomllib.loads(file.read_text("utf-8"))
    return {}
