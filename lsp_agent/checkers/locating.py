"""Finds a tool's program. These calls block."""

import os
from pathlib import Path

from lsp_agent import process
from lsp_agent.checkers.spec import ProgramSpec
from lsp_agent.project import Package
from lsp_agent.project.environments import is_environment
from lsp_agent.project.node import module_folders
from lsp_agent.system import programs
from lsp_agent.workspace.git_layout import git_top


class Locator:
    """It remembers what it found, since the packages of a workspace share most of their folders."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._repository = git_top(root) or root
        self._found: dict[tuple[Path, str], Path | None] = {}
        self._own_folders: dict[Package, list[Path]] = {}
        self._on_path: dict[str, Path | None] = {}

    def own_program(self, tool: ProgramSpec, package: Package) -> Path | None:
        """One that the project supplies. It may run only in the sandbox, or if the project is trusted."""
        name = tool.command[0]
        if Path(name).is_absolute():
            return None
        if Path(name).name != name:
            return self._root / name if (self._root / name).is_file() else None
        if package not in self._own_folders:
            self._own_folders[package] = self._folders_of(package)
        return self._first(tool, self._own_folders[package])

    def users_program(self, tool: ProgramSpec, package: Package) -> Path | None:
        """One from an environment outside the project, as Poetry's are; else ours; else one on PATH."""
        name, environment = tool.command[0], package.environment
        if Path(name).is_absolute():
            return Path(name) if Path(name).is_file() else None
        if Path(name).name != name:
            return None
        is_outside = environment is not None and not environment.is_relative_to(self._repository)
        is_managed = environment and is_outside and is_environment(environment)
        folders = [environment / "bin", environment / "Scripts"] if environment and is_managed else []
        if found := self._first(tool, folders):
            return found
        if tool.bundled:
            return process.bundled_program(tool.bundled, name)
        if name not in self._on_path:
            self._on_path[name] = process.program_on_path(name, self._root)
        found = self._on_path[name]
        return found if found and tool.accepts(found) else None

    def name_of(self, program: Path) -> str:
        return Path(os.path.relpath(program, self._root)).as_posix()

    def _folders_of(self, package: Package) -> list[Path]:
        environments = [package.environment] if package.language == "python" and package.environment else []
        inside = (
            each for each in (*environments, self._root / ".venv") if each.is_relative_to(self._repository)
        )
        folders = [each / part for each in inside for part in ("bin", "Scripts")]
        folders += (modules / ".bin" for modules in module_folders(self._root, package.path))
        return [folder for folder in folders if folder.is_dir()]

    def _first(self, tool: ProgramSpec, folders: list[Path]) -> Path | None:
        name = tool.command[0]
        for folder in folders:
            if (folder, name) not in self._found:
                self._found[folder, name] = programs.find(name, [folder])
            if program := self._found[folder, name]:
                return program if tool.accepts(program) else None
        return None
