"""Builds the model from the user's saved files. A draft does not pick its judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from lsp_agent.config.settings import PackageSettings, Settings
from lsp_agent.core.errors import UserError
from lsp_agent.project.c_family import CFamily
from lsp_agent.project.command_lines import CommandLine, commands_in, without_repeats
from lsp_agent.project.ecosystem import Ecosystem
from lsp_agent.project.environments import environment_of, find_environment
from lsp_agent.project.files import ProjectFiles, folder_of, join, upwards
from lsp_agent.project.go import Go
from lsp_agent.project.model import EXTENSIONS, OTHER_LINTERS, Check, Package, Workspace, is_within
from lsp_agent.project.node import Node
from lsp_agent.project.python import Python
from lsp_agent.project.rust import Rust
from lsp_agent.project.scripts import project_commands
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Listing

_BUILT: WeakKeyDictionary[Listing, dict[str, Workspace]] = WeakKeyDictionary()


def workspace_of(snapshot: Snapshot, settings: Settings) -> Workspace:
    """The model, which is built again only when a file or an environment has changed. This blocks."""
    key = settings.model_dump_json(include={"packages", "python"})

    def find() -> Workspace:
        files = ProjectFiles(snapshot.saved())
        built = {} if snapshot.base else _BUILT.setdefault(snapshot.listing(), {})
        if key not in built or _has_another_environment(built[key], files, settings):
            built[key] = _build(files, settings)
        return built[key]

    return snapshot.moment.once((workspace_of, key), find)


def drafted_workspace(snapshot: Snapshot, settings: Settings) -> Workspace:
    """The model as it will be once the draft is accepted. It must not choose the draft's checkers."""
    return _build(ProjectFiles(snapshot), settings)


def _has_another_environment(workspace: Workspace, files: ProjectFiles, settings: Settings) -> bool:
    """An environment outside the project comes and goes with no change to the listing."""
    corrected = {join(".", path) for path, table in settings.packages.items() if table.environment}
    return any(
        package.environment != find_environment(files, package.path, settings.python)
        for package in workspace.packages
        if package.language == "python" and package.path not in corrected
    )


def _build(files: ProjectFiles, settings: Settings) -> Workspace:
    ecosystems = (Python(files, settings.python), Node(files), Go(files), Rust(files), CFamily(files))
    corrections = {join(".", path): table for path, table in settings.packages.items()}
    folders: dict[Ecosystem, set[str]] = {ecosystem: ecosystem.folders() for ecosystem in ecosystems}
    for path, table in corrections.items():
        _correct_folders(folders, path, table)
    commands = project_commands(files, set().union(*folders.values()))

    dependencies: dict[Package, tuple[Package, ...]] = {}
    for ecosystem in ecosystems:
        packages = _packages(ecosystem, folders[ecosystem], commands, corrections)
        for package in packages:
            others = [other for other in packages if other is not package]
            named = corrections.get(package.path, PackageSettings()).depends_on
            if named is None:
                dependencies[package] = tuple(ecosystem.dependencies(package, others))
            else:
                paths = {join(".", path) for path in named}
                dependencies[package] = tuple(other for other in others if other.path in paths)
    packages = sorted(dependencies, key=lambda package: _outermost_first(package.path))
    other_linters = tuple(
        Check(each.program, each.folder, source=each.source)
        for each in commands
        if each.program in OTHER_LINTERS
    )
    return Workspace(files.root, tuple(packages), dependencies, dict(files.unparsed), other_linters)


def _correct_folders(folders: Mapping[Ecosystem, set[str]], path: str, table: PackageSettings) -> None:
    for ecosystem, own in folders.items():
        if table.language == ecosystem.language:
            own.add(path)
        if not table.enabled and table.language in (None, ecosystem.language) and path != ".":
            own.discard(path)
    if table.enabled and not any(path in own for own in folders.values()):
        raise UserError(
            f'packages."{path}" names no package that was found. Set its language to make it one.'
        )


def _packages(
    ecosystem: Ecosystem,
    folders: set[str],
    commands: Sequence[CommandLine],
    corrections: Mapping[str, PackageSettings],
) -> list[Package]:
    ordered = sorted(folders, key=_outermost_first)
    commanded = [check for command in commands for check in ecosystem.checks_from(command)] if folders else []
    configured = [check for folder in ordered for check in ecosystem.configured_checks(folder, commanded)]
    checks = without_repeats([*commanded, *configured])
    reaches = {check: set(_reached(ecosystem, check, folders)) for check in checks}

    packages: dict[str, Package] = {}
    for folder in ordered:
        package = ecosystem.package(folder, commands)
        package = replace(package, checks=tuple(check for check in checks if folder in reaches[check]))
        table = corrections.get(folder)
        above = [check for check in checks if _could_include(check, package)]
        if table and table.language in (None, ecosystem.language):
            package = _corrected(ecosystem, package, table)
            above = above if table.checkers is None else []
        defaults = ecosystem.default_checks(package, above)
        packages[folder] = replace(package, checks=(*package.checks, *defaults))
    return list(packages.values())


def _could_include(check: Check, package: Package) -> bool:
    """Whether a check runs above a package, or is written down in a root that only holds loose files."""
    is_loose = package.path == "." and not package.name
    is_from_the_root = "/" not in check.source or check.source.startswith(".github/")
    return is_within(package.path, check.folder) or (is_loose and is_from_the_root)


def _reached(ecosystem: Ecosystem, check: Check, folders: set[str]) -> Iterator[str]:
    """The packages that hold files which a check is about."""
    if check.files.matching:
        sources = ecosystem.files.named(*(f"*{ending}" for ending in EXTENSIONS[ecosystem.language]))
        for holder in {folder_of(path) for path in sources if path in check.files}:
            yield from [parent for parent in upwards(holder) if parent in folders][:1]
    for start in check.files.folders:
        yield from [parent for parent in upwards(start) if parent in folders][:1]
    starts = tuple("" if start == "." else f"{start}/" for start in check.files.folders)
    for folder in folders:
        # A glob may end in an extension, so a file of each usual kind stands for the package's own.
        if folder.startswith(starts) and any(
            f"{folder}/{name}" in check.files for name in ("a.py", "a.ts", "src/a.ts")
        ):
            yield folder


def _corrected(ecosystem: Ecosystem, package: Package, table: PackageSettings) -> Package:
    origin = f'packages."{package.path}"'
    if table.environment and package.language == "python":
        place = ecosystem.files.root / package.path / Path(table.environment).expanduser()
        if not (environment := environment_of(place)):
            raise UserError(f"{origin}.environment: there is no Python environment at {place}.")
        package = replace(package, environment=environment)
    if table.checkers is not None:
        checks: list[Check] = []
        for line in table.checkers:
            commands = [*commands_in(line, package.path, origin)]
            if all(command.program in OTHER_LINTERS for command in commands):
                raise UserError(
                    f"{origin}.checkers: {line!r} runs no built-in checker. Add others under [checkers]."
                )
            checks += (check for command in commands for check in ecosystem.checks_from(command))
        package = replace(package, checks=tuple(checks))
    if table.formatters is not None:
        package = replace(package, formatters=table.formatters)
    if table.tests is not None:
        package = replace(package, tests=table.tests or None)
    return package


def _outermost_first(folder: str) -> list[str]:
    return [] if folder == "." else folder.split("/")
