"""Finds the root of the project that a folder belongs to. These calls read the disk."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from lsp_agent.config.home import PROJECT_FILE
from lsp_agent.project.files import ProjectFiles, join, strings, table
from lsp_agent.project.model import FileSet
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.traversal import walk
from lsp_agent.workspace.tree import Tree

_MARKERS = (PROJECT_FILE, ".git", "pyproject.toml", "package.json", "go.mod", "Cargo.toml")


def find_root(folder: Path) -> Path:
    """The outermost workspace or git repository that claims a folder, or else the folder itself.

    A folder with its own `.lsp-agent/config.toml` is a project, since those settings start from it.
    """
    return marked_root(folder) or folder.resolve()


def marked_root(folder: Path) -> Path | None:
    """Like `find_root`, but None where nothing marks a project."""
    candidates = _candidates(folder.resolve())
    configured = next((each for each in candidates if _has(each, PROJECT_FILE)), None)
    if configured:
        return configured
    if candidates and _has(candidates[-1], ".git"):
        return candidates[-1]
    return _outermost_workspace(candidates) or _nearest_marked(candidates)


def package_folder(folder: Path) -> Path:
    """The nearest folder upwards that has a manifest, without leaving the project."""
    return _nearest_marked(_candidates(folder.resolve())) or find_root(folder)


def member_folders(root: Path, starts: Iterable[Path]) -> list[Path]:
    """The folders below a root that the user works from, whose own hooks, servers and guidance apply."""
    inside = (start for start in starts if root in start.parents and find_root(start) == root)
    folders = (folder for start in inside for folder in (start, package_folder(start)))
    return [folder for folder in dict.fromkeys(folders) if root in folder.parents]


def is_home_or_above(folder: Path) -> bool:
    return folder == folder.parent or Path.home().resolve().is_relative_to(folder)


def _candidates(folder: Path) -> list[Path]:
    """A folder and those above it that could claim it, the nearest first."""
    folders = [*takewhile(lambda each: not is_home_or_above(each), (folder, *folder.parents))]
    top = next((each for each in folders if _has(each, ".git")), None)
    if top is None:
        return folders
    folders = folders[: folders.index(top) + 1]
    for below in reversed(folders[:-1]):
        if below.is_dir() and below.name not in walk(below.parent, depth=1):  # it is ignored
            return folders[: folders.index(below) + 1]
    return folders


def _nearest_marked(candidates: list[Path]) -> Path | None:
    return next((each for each in candidates if any(_has(each, name) for name in _MARKERS)), None)


def _outermost_workspace(candidates: list[Path]) -> Path | None:
    """A workspace claims its members, and any folder in it that is in no other package."""
    outermost = None
    packages: list[Path] = []
    for folder in candidates:
        declared = [*_declared_members(folder)]
        paths = [package.relative_to(folder).as_posix() for package in packages]
        if declared and (not paths or any(path in members for members in declared for path in paths)):
            outermost = folder
        if declared or _nearest_marked([folder]):
            packages.append(folder)
    return outermost


def _declared_members(folder: Path) -> Iterator[FileSet]:
    """The members of each kind of workspace that a folder declares."""
    files = ProjectFiles(Snapshot(Tree(folder)))
    uv = table(files.toml("pyproject.toml"), "tool", "uv")
    cargo = files.toml("Cargo.toml")
    for holder in (uv, cargo):
        if "workspace" in holder:
            workspace = table(holder, "workspace")
            members = strings(workspace.get("members"))
            if holder is cargo:  # a dependency by path is a member without being listed
                members += re.findall(r'\bpath\s*=\s*"([^"]+)"', files.text("Cargo.toml"))
            yield _members(members, strings(workspace.get("exclude")))

    workspaces = files.json("package.json").get("workspaces")
    listed = (
        workspaces,
        table(workspaces).get("packages"),
        files.yaml("pnpm-workspace.yaml").get("packages"),
    )
    if globs := [glob for each in listed for glob in strings(each)]:
        excluded = [glob[1:] for glob in globs if glob.startswith("!")]
        yield _members([glob for glob in globs if not glob.startswith("!")], excluded)

    if _has(folder, "go.work"):
        yield _members(
            re.findall(r'(?m)^\s*(?:use\s+)?"?([\w.][^\s"]*)"?\s*(?://.*)?$', files.text("go.work")), []
        )


def _members(include: list[str], exclude: list[str]) -> FileSet:
    included = (join(".", glob) for glob in include)
    return FileSet(
        tuple(glob for glob in included if glob != "."), tuple(join(".", glob) for glob in exclude)
    )


def _has(folder: Path, name: str) -> bool:
    return os.path.exists(folder / name)  # noqa: PTH110 (it never raises)
