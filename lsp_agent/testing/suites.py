"""Which test commands a draft calls for. These calls read files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lsp_agent.config.settings import Settings
from lsp_agent.project import Package, Workspace
from lsp_agent.project.discovery import drafted_workspace
from lsp_agent.project.files import ProjectFiles, join
from lsp_agent.project.model import EXTENSIONS, Language, is_within, language_of_name
from lsp_agent.project.node import with_scripts
from lsp_agent.symbols.paths import is_secondary
from lsp_agent.testing.imports import Module, modules_to_import
from lsp_agent.workspace.snapshot import Snapshot

Runner = Literal["pytest", "unittest", "vitest", "jest", "mocha", "node", "go", "cargo"]

_RUNNERS: dict[Runner, tuple[Language, str]] = {
    "pytest": ("python", r"\bpy\.?test\b"),
    "unittest": ("python", r"\bunittest\b|manage\.py test\b"),
    "vitest": ("typescript", r"\bvitest\b"),
    "jest": ("typescript", r"\bjest\b|react-scripts test\b"),
    "mocha": ("typescript", r"\bmocha\b"),
    "node": ("typescript", r"\b(node|tsx)\b[^&|;\n]* --test(\s|$)"),
    "go": ("go", r"\bgo test\b"),
    "cargo": ("rust", r"\bcargo test\b"),
}
_MAY_BRING_TESTS = re.compile(r"test|\.rs$|package\.json$")  # a package's first


@dataclass(frozen=True)
class Suite:
    command: str
    folder: str = "."
    is_configured: bool = True  # by a setting; otherwise we found it
    script: str = ""  # the command, with the package scripts that it runs
    language: Language | None = None  # None for a command that stands for the whole project

    def __str__(self) -> str:
        return self.command if self.folder == "." else f"{self.command} in {self.folder}"

    @property
    def runners(self) -> list[Runner]:
        """Those that its text names. A Makefile may start others."""
        text = self.script or self.command
        return [runner for runner, (_, pattern) in _RUNNERS.items() if re.search(pattern, text)]

    @property
    def subset_language(self) -> Language | None:
        """The language of its test files, if it can be told to run only some of them."""
        runners = self.runners
        if len(runners) != 1 or runners == ["cargo"] or (runners == ["go"] and "./..." not in self.command):
            return None
        return _RUNNERS[runners[0]][0]

    def could_run(self, path: str) -> bool:
        return self.language in (None, language_of_name(path))


@dataclass(frozen=True)
class Plan:
    suites: tuple[Suite, ...] = ()
    modules: tuple[Module, ...] = ()  # to import, unless a test does
    why_none: str = ""

    def __bool__(self) -> bool:
        return bool(self.suites or self.modules)

    @property
    def command(self) -> str:
        return "; ".join(map(str, self.suites))


def is_prose(path: str) -> bool:
    return path.endswith((".md", ".rst", ".adoc"))


def all_suites(snapshot: Snapshot, workspace: Workspace, settings: Settings) -> list[Suite]:
    """The project's own, without those of its examples."""
    packages = (package for package in workspace.packages if not _is_aside(package))
    return _suites(snapshot, settings, packages)


def plan_for(snapshot: Snapshot, workspace: Workspace, settings: Settings, *, is_confined: bool) -> Plan:
    """The suites of the changed packages, and then of their dependents."""
    if not settings.tests.enabled:
        return Plan(why_none="they are turned off (tests.enabled)")
    paths = [path for path in snapshot.draft.paths if not path.startswith(".lsp-agent/")]
    if not paths:
        return Plan()
    code = [path for path in paths if not is_prose(path)]
    changed = holders = [*dict.fromkeys(package for path in code for package in _holders(workspace, path))]
    if not all(package.tests for package in changed) and any(map(_MAY_BRING_TESTS.search, code)):
        drafted = {
            (each.path, each.language): each.tests for each in drafted_workspace(snapshot, settings).packages
        }
        changed = [
            replace(each, tests=each.tests or drafted.get((each.path, each.language))) for each in changed
        ]
    affected = workspace.dependents(holders)
    dependents = [each for each in workspace.packages if each in affected and not _is_aside(each)]
    above = [found for package in changed if not package.tests for found in _tested_above(workspace, package)]
    suites = _suites(snapshot, settings, dict.fromkeys((*changed, *above, *dependents)))
    runnable = tuple(suite for suite in suites if suite.is_configured or is_confined)
    if suites and not runnable:
        return Plan(
            why_none="there is no sandbox here, so only a command that you set is run (tests.command)"
        )
    modules = tuple(modules_to_import(snapshot, workspace)) if is_confined else ()
    return Plan(runnable, modules, "" if suites or not code else "no test command was found (tests.command)")


def _suites(snapshot: Snapshot, settings: Settings, packages: Iterable[Package]) -> list[Suite]:
    files = ProjectFiles(snapshot)
    if command := settings.tests.command:
        return [Suite(command, script=with_scripts(files, ".", command))]
    configured = {join(".", path) for path, table in settings.packages.items() if table.tests}
    suites: dict[tuple[str, str], Suite] = {}  # one setting can name the command of two languages
    for package in packages:
        if command := package.tests:
            is_set = package.path in configured
            script = with_scripts(files, package.path, command)
            language = None if is_set else package.language
            suites[package.path, command] = Suite(command, package.path, is_set, script, language)
    return list(suites.values())


def _holders(workspace: Workspace, path: str) -> Sequence[Package]:
    """A file that is not code belongs to the nearest packages, whatever their language."""
    if language_of_name(path):
        return [*filter(None, [workspace.package_of(path)])]
    nearest = [*filter(None, (workspace.package_of(path, language) for language in EXTENSIONS))]
    depth = max((len(package.path.removeprefix(".")) for package in nearest), default=0)
    return [package for package in nearest if len(package.path.removeprefix(".")) == depth]


def _tested_above(workspace: Workspace, package: Package) -> Iterator[Package]:
    """A workspace may keep the tests of all its members in its root."""
    for other in reversed(workspace.packages):
        if other.tests and other.language == package.language and is_within(package.path, other.path):
            if not _is_aside(package):
                yield other
            return


def _is_aside(package: Package) -> bool:
    return is_secondary(f"{package.path}/any")
