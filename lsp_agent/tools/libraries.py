"""Lets `read` and `search` reach the project's installed dependencies, wherever they lie."""

import asyncio
import os
from pathlib import Path

from lsp_agent import permissions
from lsp_agent.core.errors import ToolError
from lsp_agent.project import Workspace
from lsp_agent.project.libraries import folder_of_library, is_installed_for, path_of
from lsp_agent.tools.context import Context

PREFIX = "library:"


async def path_in_a_library(name: str, context: Context) -> str | None:
    """For `library:NAME/FILE`, and for a path that leads out of the project into a library.

    The result is absolute where it lies outside the project. It is None for any other name.
    """
    if "\0" in name or not (name.startswith(PREFIX) or await asyncio.to_thread(_leads_out, name, context)):
        return None
    workspace = (await context.checks.selection(context.snapshot)).workspace
    path = await asyncio.to_thread(_resolved, name, workspace)
    if path and path != ".":
        permissions.require_readable(context.path_scope, path)
    return path


def _leads_out(name: str, context: Context) -> bool:
    root = context.snapshot.root
    return not Path(os.path.realpath(root / name)).is_relative_to(root)


def _resolved(name: str, workspace: Workspace) -> str | None:
    root = workspace.root
    named = _named(name.removeprefix(PREFIX).strip(), workspace) if name.startswith(PREFIX) else root / name
    file = Path(os.path.realpath(named))
    return path_of(file, root) if file.is_relative_to(root) or is_installed_for(workspace, file) else None


def _named(name: str, workspace: Workspace) -> Path:
    """A name may have slashes itself, as in `@scope/name` and in Go."""
    steps = name.split("/")
    for count in range(2 if name.startswith("@") else 1, len(steps) + 1):
        if steps[0] and (folder := folder_of_library(workspace, "/".join(steps[:count]))):
            return folder.joinpath(*steps[count:])
    raise ToolError("not_found", f"No library {name} is installed.", "Give its name as a manifest has it.")
