"""What trust would let a project's checkers and formatters run. This blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.checkers.command import CommandSpec
from lsp_agent.checkers.configured import checker_specs
from lsp_agent.checkers.formatting import FORMATTERS
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.spec import Checker, FormatterSpec, ProgramSpec
from lsp_agent.config.settings import Settings
from lsp_agent.config.trust import Record
from lsp_agent.project import Package, workspace_of
from lsp_agent.project.files import join
from lsp_agent.project.model import is_within
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

UNSANDBOXED = ", also where there is no sandbox"


@dataclass(frozen=True)
class _Use:
    """One package's use of a tool that would run something which the project supplies."""

    tool: ProgramSpec
    program: str  # the project's own by its path from the root, or the user's by its name
    code: tuple[str, ...]  # the outermost of the files that make it run the project's code

    def __str__(self) -> str:
        line = f"{self.program} with {', '.join(self.code)}" if self.code else self.program
        return line + UNSANDBOXED if isinstance(self.tool, CommandSpec) else line


class ProjectPrograms:
    """The programs that need trust, and which of them the user's records allow."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        snapshot = Snapshot(tree)
        workspace = workspace_of(snapshot, settings)
        specs = checker_specs(settings.checkers)
        selection = Selection(snapshot, workspace, specs, trusted=True, confined=False)
        packages = sorted(workspace.packages, key=lambda each: (each.path.count("/"), each.path != "."))
        tools = dict.fromkeys(pair for package in packages for pair in _tools(selection, package))
        self._root = tree.root
        # By the tool's name, the outermost first. Biome is also a formatter, which no sandbox confines.
        self._uses: dict[tuple[str, bool], list[_Use]] = {}
        for tool, package in tools:
            if use := _use(selection, tool, package):
                self._uses.setdefault((tool.name, isinstance(tool, FormatterSpec)), []).append(use)

    @property
    def lines(self) -> list[str]:
        """A line for each program. A workspace's members come and go, so the outermost use stands for all."""
        lines = {str(uses[0]) for uses in self._uses.values()}
        return sorted(lines - {line + UNSANDBOXED for line in lines})

    def allowed_by(self, records: Sequence[Record]) -> list[str]:
        """The lines that these records allow. One in the first format allows only the uses that it names."""
        current = [each for each in records if each.folder == self._root and not each.is_first_format]
        older = [each for each in records if each.is_first_format]
        refused = set()
        for uses in self._uses.values():
            line = str(uses[0])
            is_listed = any({line, line + UNSANDBOXED} & set(each.programs) for each in current)
            if not (is_listed or all(any(self._names(each, use) for each in older) for use in uses)):
                refused.add(line)
        return [line for line in self.lines if refused.isdisjoint((line, line.removesuffix(UNSANDBOXED)))]

    def _names(self, record: Record, use: _Use) -> bool:
        """Whether a record in the first format allows a use. Its paths start at its own folder."""
        folder = record.folder.relative_to(self._root).as_posix()
        for line in record.programs:
            program, _, listed = line.removesuffix(UNSANDBOXED).partition(" with ")
            if (join(folder, program) if "/" in program else program) != use.program:
                continue
            named = [join(folder, path) for path in listed.split(", ") if path]
            if all(
                self._is_covered(path, named, folder) or is_within(use.program, path) for path in use.code
            ):
                return True
        return False

    def _is_covered(self, path: str, named: Sequence[str], folder: str) -> bool:
        """The files that were named stood for all that lie deeper in the record's folder."""
        if path in named:
            return True
        return bool(named) and is_within(path, folder) and self._depth(path) > self._depth(named[0])

    def _depth(self, path: str) -> int:
        """An environment was found by a file inside it."""
        return path.count("/") + (1 if (self._root / path).is_dir() else 0)


def _tools(selection: Selection, package: Package) -> Iterator[tuple[ProgramSpec, Package]]:
    for found in (*selection.of(package).checkers, *selection.navigators(package)):
        if isinstance(found, Checker) and found.program:
            yield found.spec, found.package
    yield from ((FORMATTERS[name], package) for name in package.formatters)


def _use(selection: Selection, tool: ProgramSpec, package: Package) -> _Use | None:
    locator = selection.locator
    own = locator.own_program(tool, package)
    code = [path for path in tool.project_code(selection.files, package) if path != "."]
    if not (own or (code and locator.users_program(tool, package))):
        return None
    depth = min((path.count("/") for path in code), default=0)
    outermost = sorted(path for path in code if path.count("/") == depth)
    return _Use(tool, locator.name_of(own) if own else Path(tool.command[0]).name, tuple(outermost))
