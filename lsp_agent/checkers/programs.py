"""What trust would let a project's checkers and formatters run. This blocks."""

from collections.abc import Iterator
from pathlib import Path

from lsp_agent.checkers.command import CommandSpec
from lsp_agent.checkers.configured import checker_specs
from lsp_agent.checkers.formatting import FORMATTERS
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.spec import Checker, Tool
from lsp_agent.config.settings import Settings
from lsp_agent.project import Package, workspace_of
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

UNSANDBOXED = ", also where there is no sandbox"


def project_programs(tree: Tree, settings: Settings) -> list[str]:
    """A line for each program. A workspace's members come and go, so the outermost use stands for all."""
    snapshot = Snapshot(tree)
    workspace = workspace_of(snapshot, settings)
    selection = Selection(snapshot, workspace, checker_specs(settings.checkers), trusted=True, confined=False)
    lines: dict[str, str] = {}
    for package in sorted(
        workspace.packages, key=lambda package: (package.path.count("/"), package.path != ".")
    ):
        for tool, home in _tools(selection, package):
            if tool.name not in lines and (line := _described(selection, tool, home)):
                lines[tool.name] = line
    return sorted(set(lines.values()) - {line + UNSANDBOXED for line in lines.values()})


def _tools(selection: Selection, package: Package) -> Iterator[tuple[Tool, Package]]:
    for found in (*selection.of(package).checkers, *selection.navigators(package)):
        if isinstance(found, Checker) and found.program:
            yield found.spec, found.package
    yield from ((FORMATTERS[name], package) for name in package.formatters)


def _described(selection: Selection, tool: Tool, package: Package) -> str | None:
    locator = selection.locator
    own = locator.own_program(tool, package)
    code = [path for path in tool.project_code(selection.files, package) if path != "."]
    if not (own or (code and locator.users_program(tool, package))):
        return None
    line = locator.name_of(own) if own else Path(tool.command[0]).name
    if code:
        depth = min(path.count("/") for path in code)
        line += f" with {', '.join(sorted(path for path in code if path.count('/') == depth))}"
    return line + UNSANDBOXED if isinstance(tool, CommandSpec) else line
