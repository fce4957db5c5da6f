"""What is known of a checker or a formatter. Each language's module subclasses these, for its tools' ways.

The methods may read the disk, so they are called from threads.
"""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.text import split_lines
from lsp_agent.project import Check, Package, Workspace
from lsp_agent.project.files import ProjectFiles
from lsp_agent.workspace.snapshot import Snapshot

Role = Literal["types", "lint", "navigation"]


class NoAnswer(Exception):
    """The checker cannot be relied on for this. The message follows its name in a sentence."""


@dataclass(frozen=True)
class Checker:
    """One of the project's checks, with the program that carries it out."""

    spec: "CheckerSpec"
    check: Check
    package: Package  # whose environment it uses
    program: Path | None
    workspace: Workspace = field(compare=False)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def label(self) -> str:
        return self.name if self.package.path == "." else f"{self.name} in {self.package.path}"

    def is_about(self, path: str) -> bool:
        return self.spec.handles(path) and path in self.check.files


@dataclass(frozen=True)
class Request:
    """What a checker is asked. It may answer for more files than it has to."""

    paths: frozenset[str]
    whole: bool = False  # also the files that may depend on these
    changed: frozenset[str] = frozenset()  # by the draft, even when the run is the one without it


@dataclass(frozen=True)
class Result:
    diagnostics: tuple[Diagnostic, ...] = ()
    incomplete: str = ""  # why there may be more; it follows the checker's name in a sentence
    files: frozenset[str] | None = None  # those that it read, if it says

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]


class ProgramSpec:
    name: str
    command: tuple[str, ...]
    extensions: tuple[str, ...]
    bundled: str | None = None  # our own dependency that holds the program
    variables: Mapping[str, str] = {}
    install = ""  # how to get it
    least_version = ""
    version_arguments: tuple[str, ...] = ("--version",)

    def handles(self, path: str) -> bool:
        return path.endswith(self.extensions)

    def accepts(self, program: Path) -> bool:
        """Whether a program of its name will do, as far as can be told without running it."""
        return True

    def project_code(self, files: ProjectFiles, package: Package) -> list[str]:
        """The files that make it run code which the project supplies."""
        return []


class CheckerSpec(ProgramSpec):
    key = ""  # what a `Check` calls it, where one program has several specs
    role: Role = "types"
    substitutes: tuple[str, ...] = ()  # checkers that can do its job where it cannot run, the best first
    settings_files: tuple[str, ...] = ()  # globs for their names
    inputs: tuple[str, ...] = ()  # the endings of other files that it reads
    probe: str | None = None  # code with an error, which shows whether a file is checked at all
    probe_cost = 0  # of two checkers that may cover a file, the cheaper is tried first
    repeats: tuple[str, ...] = ()  # checkers whose errors it also reports
    checks_files_alone = False  # it can be asked about a few files when no other can tell their change
    is_configured = False  # the settings give its command

    def is_settings(self, path: str) -> bool:
        return bool(any_of(self.settings_files).match(path.rpartition("/")[2]))

    def reads(self, path: str) -> bool:
        return path.endswith(self.extensions + self.inputs) or self.is_settings(path)

    def is_affected_by(self, change: Change) -> bool:
        return self.reads(change.path)

    def may_be_loosened_by(self, change: Change) -> bool:
        """Whether a change touches the settings that say how strict it is."""
        return self.is_settings(change.path)

    def runs_sources(self, files: ProjectFiles, package: Package) -> bool:
        """Whether the project's code that it runs may take in any of the project's files."""
        return False

    def installed_stamp(self, checker: Checker, environment: Path | None) -> object:
        """A value that changes when a package is installed or removed, or a build is set up anew."""
        return None

    def covers(self, checker: Checker, snapshot: Snapshot, path: str, result: Result) -> bool | None:
        """Whether it checks a file of its kind. None if only a probe can tell."""
        return None if path in checker.check.files else False

    def with_probe(self, path: str, text: str) -> tuple[str, range]:
        """The text with an error put in, and the lines that hold it."""
        probed = f"{text}\n{self.probe or _NO_LANGUAGE}\n"
        return probed, range(len(split_lines(text)), len(split_lines(probed)) + 1)

    def coverage_key(self, text: str) -> object | None:
        """All of a file's text that bears on whether it is checked. None if other files do too."""
        return None

    def hides_others(self, diagnostic: Diagnostic) -> bool:
        """Whether it stops looking once it has met this error."""
        return False

    def fails(self, checker: Checker, warning: Diagnostic) -> bool:
        """Whether a warning makes the project's command exit with an error."""
        return checker.check.warnings_fail


class FormatterSpec(ProgramSpec):
    """It takes the text on standard input. `{path}` in its command is the file."""

    def arguments(self, files: ProjectFiles, path: str) -> list[str]:
        return [str(files.root / path) if word == "{path}" else word for word in self.command[1:]]

    def folder(self, files: ProjectFiles, package: Package, path: str) -> Path:
        return files.root / package.path


_NO_LANGUAGE = "\n)(\n"


@cache
def any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def version_numbers(version: str) -> list[int]:
    """The first three numbers in a version, to compare it by."""
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
