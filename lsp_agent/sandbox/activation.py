"""The variables that give a command its packages' environments, and keep it out of the user's caches."""

import os
import re
from contextlib import suppress
from pathlib import Path

from lsp_agent.project.environments import cargo_home, is_environment
from lsp_agent.project.files import upwards
from lsp_agent.project.private import Private, programs_folder

_CARGO_CREDENTIAL = re.compile(
    r"""(?i)(token|secret|password|key)[\w-]*["']?\s*=|[^\s"'/:]+:[^\s"'/]+@|//[^\s/]{20,}@"""
)


def python_environments(private: Private, folder: str, named: Path | None) -> list[Path]:
    """List the environments that a command may use, starting with that of its own package."""
    if named:
        return [named] if is_environment(named) else []
    workspace = private.workspace
    packages = [workspace.package_of(folder, "python"), *workspace.packages]
    found = (private.environment(each) for each in packages if each and each.language == "python")
    return [each for each in dict.fromkeys(found) if each and is_environment(each)]


def activated(private: Private, pythons: list[Path], view: Path, folder: str, path: str) -> dict[str, str]:
    """Activate the first environment, and put the programs of the others on PATH behind it."""
    modules = [view / parent / "node_modules/.bin" for parent in upwards(folder)]
    programs = [*map(programs_folder, pythons), *modules]
    variables = {"PATH": os.pathsep.join([*map(str, programs), path])}
    if pythons:
        name = "VIRTUAL_ENV" if (pythons[0] / "pyvenv.cfg").is_file() else "CONDA_PREFIX"
        variables[name] = str(pythons[0])
        variables["UV_NO_SYNC"] = "1"  # or `uv run` would install the view into the environment
        if any(each.folder == pythons[0] for each in private.installations.values()):
            variables["UV_PROJECT_ENVIRONMENT"] = str(pythons[0])
    return variables


def for_a_new_environment(folder: Path, path: str) -> dict[str, str]:
    """Put the programs on PATH that a command is about to install in a folder."""
    programs = [programs_folder(folder / ".venv"), folder / "node_modules/.bin"]
    return {"PATH": os.pathsep.join([*map(str, programs), path]), "VIRTUAL_ENV": str(folder / ".venv")}


def cache_variables(cache: Path) -> dict[str, str]:
    """Package managers look at XDG_CACHE_HOME only on some systems, and after their own variables."""
    return {
        "XDG_CACHE_HOME": str(cache),
        "UV_CACHE_DIR": str(cache / "uv"),
        "PIP_CACHE_DIR": str(cache / "pip"),
        "npm_config_cache": str(cache / "npm"),
        "YARN_CACHE_FOLDER": str(cache / "yarn"),
        "pnpm_config_verify_deps_before_run": "false",  # or `pnpm run` may install
    }


def offline_pnpm_variables(root: Path, script: str) -> dict[str, str]:
    """pnpm would spend minutes trying to fetch the release of itself that package.json names.

    npm warns of these variables, so they are set only where pnpm may run.
    """
    if "pnpm" not in script and not (root / "pnpm-lock.yaml").exists():
        return {}
    # In capitals, since pnpm empties the usual spelling for a script, which may call pnpm again.
    return {"NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS": "false", "pnpm_config_pm_on_fail": "ignore"}


def cargo_settings() -> dict[Path, str]:
    """The user's files with their mirrors and linkers, and their text. One with a credential is left out."""
    texts = {}
    for file in (cargo_home() / "config.toml", cargo_home() / "config"):
        with suppress(OSError):
            texts[file] = file.read_text("utf-8", "replace")
    return {file: text for file, text in texts.items() if not _CARGO_CREDENTIAL.search(text)}


def cargo_variables(cache: Path) -> dict[str, str]:
    """A build folder that the user's projects share cannot be written, and must not get a draft's build."""
    settings = "".join(cargo_settings().values())
    places = {"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}
    return {name: str(cache / "cargo") for key, name in places.items() if key in settings}


def corepack_home() -> Path:
    """Where corepack keeps the pnpm and Yarn that it has downloaded."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(os.environ.get("COREPACK_HOME") or Path(caches, "node/corepack"))


def corepack_variables() -> dict[str, str]:
    """Corepack gets the user's downloads, and adds nothing to them or to package.json."""
    if not corepack_home().is_dir():
        return {}
    return {
        "COREPACK_HOME": str(corepack_home()),
        "COREPACK_ENABLE_NETWORK": "0",
        "COREPACK_ENABLE_AUTO_PIN": "0",
    }
