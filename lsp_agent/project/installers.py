"""The commands of uv, pip, npm and pnpm that install a change of dependencies. These calls block.

The same commands serve for a private environment and, after the accept, for the user's own.
"""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lsp_agent import process
from lsp_agent.project.dependencies import DependencyChange
from lsp_agent.project.environments import interpreter
from lsp_agent.project.files import folder_of, join, string, table
from lsp_agent.project.manifests import (
    NODE_LOCKS,
    PYTHON_LOCKS,
    Dependency,
    is_lock,
    is_requirements_file,
    requirement_of,
)
from lsp_agent.project.model import relative
from lsp_agent.project.sites import has_file, install_folder

Manager = Literal["uv", "uv pip", "pip", "npm", "pnpm"]
_SEEDS = {"pip", "setuptools", "wheel"}  # every new environment has them, and no lock file does


@dataclass(frozen=True)
class Step:
    folder: str
    manager: Manager
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        """The command as permission rules see it."""
        return shlex.join([*self.manager.split(), *self.arguments])

    def words(self, python: str) -> list[str]:
        """The command line, for the environment of this interpreter."""
        if self.manager == "pip":
            return [python, "-m", "pip", *self.arguments]
        if self.manager == "uv pip":
            return ["uv", "pip", *self.arguments, "--python", python]
        return [self.manager, *self.arguments]


def install_steps(change: DependencyChange) -> list[Step]:
    """Choose the commands. There are none if another manager owns the manifests, or a program is missing."""
    steps = _python_steps(change) if change.site.language == "python" else _node_steps(change)
    programs = {step.manager.split()[0] for step in steps} - {"pip"}
    return steps if all(process.program_on_path(name, change.files.root) for name in programs) else []


def leaves_a_lock_stale(change: DependencyChange, steps: list[Step]) -> bool:
    """Whether the change is only in manifests, though these commands keep a lock file."""
    folders = {step.folder for step in steps if step.manager not in ("pip", "uv pip")}
    locks = [path for path in change.new if is_lock(path) and folder_of(path) in folders]
    return any(path not in change.changed for path in locks)


def users_command(step: Step, environment: Path, root: Path) -> list[str]:
    """The command line for the user's own environment, to run in the step's folder."""
    python = interpreter(environment)
    if python.is_relative_to(root):
        return step.words(os.path.relpath(python, root / step.folder))
    return step.words(str(python))


def in_folder(command: str, folder: str) -> str:
    return command if folder == "." else f"{command} (in {folder})"


def _node_steps(change: DependencyChange) -> list[Step]:
    files = change.files
    folder = change.site.place.relative_to(files.root).as_posix()
    names = [name for name in (*NODE_LOCKS, "bun.lockb") if has_file(files, join(folder, name))]
    named = string(files.json(join(folder, "package.json")).get("packageManager")).partition("@")[0]
    if named == "pnpm" or "pnpm-lock.yaml" in names or has_file(files, join(folder, "pnpm-workspace.yaml")):
        return [Step(folder, "pnpm", ("install",))]
    if named in ("yarn", "bun") or any(name.startswith(("yarn", "bun")) for name in names):
        return []
    return [Step(folder, "npm", ("install",) if names else ("install", "--no-package-lock"))]


def _python_steps(change: DependencyChange) -> list[Step]:
    files = change.files
    for_uv = set[str]()
    for_pip = list[str]()
    for path in change.changed:
        folder = install_folder(files, folder_of(path), "python")
        tools = table(files.toml(join(folder, "pyproject.toml")), "tool")
        locks = [name for name in (*PYTHON_LOCKS, "Pipfile") if has_file(files, join(folder, name))]
        if is_requirements_file(path):
            for_pip.append(path)
        elif path.endswith(("pixi.toml", "environment.yml", "environment.yaml")):
            return []
        elif "uv.lock" in locks or ("uv" in tools and not locks):
            for_uv.add(folder)
        elif locks or table(tools, "poetry", "dependencies") or "pixi" in tools:
            return []
        else:
            for_pip.append(path)

    steps: list[Step] = []
    is_exact = len(for_uv) == 1 and not for_pip and _holds_only_what_is_locked(change, min(for_uv))
    for folder in sorted(for_uv):
        steps.append(Step(folder, "uv", ("sync", *_uv_flags(change, folder, is_exact=is_exact))))
    pip: Manager = "pip" if change.python_packages.version("pip") and not for_uv else "uv pip"
    for folder, arguments in _pip_arguments(change, for_pip).items():
        steps.append(Step(folder, pip, ("install", *arguments)))
    removed = sorted({each.name for each in change.uninstalled if not each.wanted})
    if removed and not is_exact and (change.site.place / "pyvenv.cfg").is_file():
        steps.append(
            Step(".", pip, ("uninstall", "-y", *removed) if pip == "pip" else ("uninstall", *removed))
        )
    return steps


def _holds_only_what_is_locked(change: DependencyChange, folder: str) -> bool:
    """An exact sync would remove whatever the user has installed by hand."""
    if not (change.site.place / "pyvenv.cfg").is_file():  # uv makes a new one
        return True
    locked = {each.name for each in change.old.get(join(folder, "uv.lock"), ())}
    return change.python_packages.from_an_index() <= locked | _SEEDS


def _uv_flags(change: DependencyChange, folder: str, *, is_exact: bool) -> Iterator[str]:
    """Select the extras and groups that the user has installed, and those that the draft changes."""
    files, installed = change.files, change.python_packages
    if not is_exact:
        yield "--inexact"
    if table(files.toml(join(folder, "pyproject.toml")), "tool", "uv", "workspace"):
        yield "--all-packages"
    flags = set()
    for path, dependencies in change.new.items():
        if not path.endswith("pyproject.toml") or install_folder(files, folder_of(path), "python") != folder:
            continue
        by_flag: dict[str, list[Dependency]] = defaultdict(list)
        for each in dependencies:
            if each.extra or each.group not in ("", "dev"):
                by_flag[f"--extra={each.extra}" if each.extra else f"--group={each.group}"].append(each)
        for flag, members in by_flag.items():
            is_changed = not change.old[path].issuperset(members)
            is_used = any(installed.version(each.name) for each in members)
            if is_changed or (is_used and all(map(installed.satisfies, members))):
                flags.add(flag)
    yield from sorted(flags)


def _pip_arguments(change: DependencyChange, paths: list[str]) -> dict[str, list[str]]:
    """Give the arguments for each folder. A requirements file is installed whole, with its options."""
    arguments: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        folder = folder_of(path)
        if folder.rpartition("/")[2] == "requirements":
            folder = folder_of(folder)
        added = change.added(path)
        is_compiled = path.endswith(".in") and path.removesuffix(".in") + ".txt" in paths
        if is_compiled or not added:
            continue
        if is_requirements_file(path) and added[0].role == "required":
            arguments[folder] += ["-r", relative(path, folder)]
            continue
        for each in added:
            matters = each.role == "required" or change.python_packages.version(each.name)
            if matters and requirement_of(each.wanted):
                arguments[folder].append(each.wanted)
    return arguments
