"""The values of the project model. Paths start at the root, which is "."."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, Literal

from lsp_agent.core.text import brace_choices

Language = Literal["python", "typescript", "go", "rust", "c"]

EXTENSIONS: Mapping[Language, tuple[str, ...]] = {
    "python": (".py", ".pyi", ".ipynb"),
    "typescript": (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte", ".astro"),
    "go": (".go",),
    "rust": (".rs",),
    "c": (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"),
}
# Well-known linters that are not built in, with the files that each reads.
OTHER_LINTERS: Mapping[str, tuple[str, ...]] = {
    **dict.fromkeys(("flake8", "pylint", "pycodestyle", "pyflakes", "bandit"), (".py",)),
    **dict.fromkeys(("golangci-lint", "staticcheck"), (".go",)),
    "oxlint": EXTENSIONS["typescript"],
    "stylelint": (".css", ".scss", ".less"),
    "clang-tidy": EXTENSIONS["c"],
}
_MAX_BRACE_CHOICES = 100


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?{")


@dataclass(frozen=True)
class FileSet:
    """The files that a command is about, as files, folders and globs."""

    include: tuple[str, ...] = (".",)
    exclude: tuple[str, ...] = ()
    # Regular expressions, as pre-commit has them.
    matching: str = ""
    not_matching: str = ""

    def __contains__(self, path: str) -> bool:
        if not _globs(self.include).match(path) or _globs(self.exclude).match(path):
            return False
        if self.not_matching and re.search(self.not_matching, path):
            return False
        return bool(re.search(self.matching, path))

    @property
    def folders(self) -> list[str]:
        """Where each included pattern starts."""
        starts = (takewhile(lambda step: not is_glob(step), glob.split("/")) for glob in self.include)
        return ["/".join(steps) or "." for steps in starts]

    def holds_all_of(self, other: "FileSet") -> bool:
        if self.exclude or self.matching or self.not_matching:
            return self == other
        return all(any(is_within(path, ours) for ours in self.include) for path in other.include)


@dataclass(frozen=True)
class Check:
    """One run of one checker, as the project runs it."""

    checker: str
    folder: str = "."  # where it runs
    files: FileSet = FileSet()
    arguments: tuple[str, ...] = ()  # the project's flags that bear on the result
    names_files: bool = False  # the command line says which files; otherwise its settings do
    settings: str = ""  # the file that configures it
    source: str = ""  # the file that says to run it; empty for a default of ours
    warnings_fail: bool = False
    variables: tuple[tuple[str, str], ...] = ()
    extended: tuple[str, ...] = ()  # the files that `settings` builds on
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)  # as read from `settings`

    def __str__(self) -> str:
        paths = [relative(path, self.folder) for path in self.files.include] if self.names_files else []
        return " ".join([self.checker, *self.arguments, *paths])


@dataclass(frozen=True)
class Package:
    """A folder with its own manifest or settings. One folder can hold a package of each language."""

    path: str
    language: Language
    name: str = ""  # by which others depend on it
    environment: Path | None = None  # a Python environment, or the nearest node_modules
    checks: tuple[Check, ...] = ()  # also those that run in a folder above it
    formatters: tuple[str, ...] = ()
    tests: str | None = None  # a shell command, to run in its folder
    import_roots: tuple[str, ...] = ()  # the folders in which Python looks for its modules

    def __hash__(self) -> int:
        return hash((self.path, self.language))

    @property
    def main_checks(self) -> list[Check]:
        """Its checks, without our defaults for the checkers that the project runs itself."""
        own = {check.checker for check in self.checks if check.source}
        return [check for check in self.checks if check.source or check.checker not in own]


@dataclass(frozen=True, eq=False)
class Workspace:
    root: Path
    packages: tuple[Package, ...]
    dependencies: Mapping[Package, tuple[Package, ...]]  # the packages that each one uses
    unparsed: Mapping[str, str]  # manifests and settings files with a syntax error, each with that error
    other_linters: tuple[Check, ...]  # the project's runs of `OTHER_LINTERS`

    def package_of(self, path: str, language: Language | None = None) -> Package | None:
        """The nearest package that holds a file. The language is by default that of the file's name."""
        language = language or language_of_name(path)
        folder = path
        while (folder, language) not in self._by_place and folder != ".":
            folder = folder.rpartition("/")[0] or "."
        return self._by_place.get((folder, language))

    def dependents(self, packages: Iterable[Package]) -> set[Package]:
        """These packages and all that use them, directly or not."""
        reached = set(packages)
        while more := {p for p, used in self.dependencies.items() if not reached.isdisjoint(used)} - reached:
            reached |= more
        return reached

    def used_by(self, package: Package) -> set[Package]:
        """All that a package uses, directly or not."""
        reached: set[Package] = set()
        pending = [package]
        while pending:
            more = set(self.dependencies.get(pending.pop(), ())) - reached
            reached |= more
            pending += more
        return reached - {package}

    def summary(self, package: Package) -> dict[str, str]:
        """What is known of a package, by topic, as a user is shown it."""
        environment = package.environment
        if environment and environment.is_relative_to(self.root):
            environment = environment.relative_to(self.root)
        return {
            "package": package.path,
            "language": package.language,
            "environment": environment.as_posix() if environment else "",
            "checkers": ", ".join(dict.fromkeys(map(str, package.main_checks))),
            "formatters": ", ".join(package.formatters),
            "tests": package.tests or "",
            "uses": ", ".join(each.path for each in self.dependencies[package]),
        }

    @cached_property
    def _by_place(self) -> dict[tuple[str, Language | None], Package]:
        return {(package.path, package.language): package for package in self.packages}


def own_files(folder: str, packages: Iterable[str]) -> FileSet:
    """A package's folder, less the folders of the packages inside it."""
    return FileSet((folder,), tuple(sorted(p for p in packages if p != folder and is_within(p, folder))))


def language_of_name(path: str) -> Language | None:
    return next((language for language, endings in EXTENSIONS.items() if path.endswith(endings)), None)


def relative(path: str, folder: str) -> str:
    """A path from the root, as it is named from a folder."""
    ups = 0
    while not is_within(path, folder):
        folder = folder.rpartition("/")[0] or "."
        ups += 1
    rest = "" if path == folder else path.removeprefix(f"{folder}/")
    return "/".join(filter(None, [*[".."] * ups, rest])) or "."


@lru_cache(maxsize=1024)
def _globs(globs: tuple[str, ...]) -> re.Pattern[str]:
    """A pattern for the paths that the globs name, and for all below them."""
    if "." in globs:
        return re.compile("")
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    choices = (choice for glob in globs for choice in islice(brace_choices(glob), _MAX_BRACE_CHOICES))
    patterns = [
        "".join(wildcards.get(part, re.escape(part)) for part in re.split(r"(\*\*/?|[*?])", choice))
        for choice in choices
    ]
    return re.compile(f"(?:{'|'.join(patterns)})(?:/|$)" if patterns else "(?!)")
