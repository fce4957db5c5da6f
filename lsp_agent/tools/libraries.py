"""Lets `read` and `search` reach the project's installed dependencies, wherever they lie."""

import asyncio
import os
from pathlib import Path

from lsp_agent import permissions
from lsp_agent.core.errors import ToolError
from lsp_agent.core.tasks import PathScope
from lsp_agent.project import Workspace
from lsp_agent.project.libraries import folder_of_library, is_installed_for, path_of
from lsp_agent.project.private import Private
from lsp_agent.tools.context import Context

PREFIX = "library:"


async def path_in_a_library(name: str, context: Context) -> str | None:
    """For `library:NAME/FILE`, and for a path that leads out of the project into a library.

    The result is absolute where it lies outside the project. It is None for any other name.
    """
    path = None if "\0" in name else await asyncio.to_thread(_resolved, name, context)
    if path and path != ".":
        permissions.require_readable(context.path_scope, path)
    return path


def _resolved(name: str, context: Context) -> str | None:
    """A draft that changes the dependencies has libraries of its own."""
    snapshot, installs = context.snapshot, context.sandbox.private
    root = snapshot.root
    if name.startswith(PREFIX):
        named = _named(name.removeprefix(PREFIX).strip(), installs.find(snapshot).as_installed)
    else:
        named = installs.find(snapshot).counterpart(root / name) if installs.key(snapshot) else root / name
    file = Path(os.path.realpath(named))
    if file.is_relative_to(root):
        return path_of(file, root) if name.startswith(PREFIX) else None
    private = installs.find(snapshot)
    if not is_installed_for(private.as_installed, file):
        return None
    path = file.as_posix()
    if private.original(path) != path and any(layer.unreadable for layer in context.path_scope.layers):
        _require_readable_originals(file, private, context.path_scope)
    return path


def _require_readable_originals(place: Path, private: Private, path_scope: PathScope) -> None:
    """The user's rules name their own environment, and hold for a private one too."""
    for file in place.rglob("*") if place.is_dir() else [place]:
        if file.is_file() and not permissions.is_secret(file.as_posix()):  # which is left out anyway
            permissions.require_readable(path_scope, private.original(file.as_posix()))


def _named(name: str, workspace: Workspace) -> Path:
    """A name may have slashes itself, as in `@scope/name` and in Go."""
    steps = name.split("/")
    for count in range(2 if name.startswith("@") else 1, len(steps) + 1):
        if steps[0] and (folder := folder_of_library(workspace, "/".join(steps[:count]))):
            return folder.joinpath(*steps[count:])
    raise ToolError("not_found", f"No library {name} is installed.", "Give its name as a manifest has it.")
