"""What we need to know of a checker or a formatter. `table.py` has the values."""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from lsp_agent.core.messages import Json

Role = Literal["types", "lint", "navigation"]
# How a server gives diagnostics: for all files at once, for one file, or unasked with the text's version.
Dialect = Literal["project", "pull", "typescript", "tsserver", "versioned", "unknown"]


@dataclass(frozen=True)
class Sign:
    """A file that says something about the project, by being there or by what it holds."""

    name: str  # a glob, from the root
    pattern: str = ""
    nested: bool = False  # it also counts a folder or two further down
    loads_sources: bool = False  # of a hook: what it runs may take in any file of the project


@dataclass(frozen=True)
class Tool:
    name: str
    command: tuple[str, ...]
    extensions: tuple[str, ...]
    package: str | None = None  # our own dependency that holds the program
    markers: tuple[Sign, ...] = ()  # any of these means that the project uses it; none means that all do
    hooks: tuple[Sign, ...] = ()  # any of these makes it run code that the project supplies
    variables: Mapping[str, str] = field(default_factory=dict)
    install: str = ""
    program: Path | None = None  # filled in when it is chosen for a project

    def handles(self, path: str) -> bool:
        return path.endswith(self.extensions)


@dataclass(frozen=True)
class CheckerSpec(Tool):
    kind: Literal["server", "command"] = "server"
    role: Role = "types"
    rivals: str = ""  # of those with the same word here, one is used
    stands_in: bool = False  # it gives the verdict where the project's own checker cannot
    min_typescript: int = 0
    runs_python: bool = False  # to learn where the environment's packages are
    settings_files: tuple[str, ...] = ()  # globs; a change to one of these restarts it
    inputs: tuple[str, ...] = ()  # endings of other files that it reads from the disk
    generated: tuple[str, ...] = ()  # ignored paths that restart it when they change
    embedders: tuple[str, ...] = ()  # endings of files that hold its language, and that it cannot check
    narrowed_by: tuple[Sign, ...] = ()  # if given, it checks every file unless one of these is there
    probe: str | None = None  # an error to add to a file, to see whether the file is checked at all
    halting: str = ""  # the codes of errors that hide others
    noise: tuple[str, ...] = ()  # lines of a message that are dropped, by a part of their text

    # Servers only.
    dialect: Dialect = "unknown"
    options: Json = field(default_factory=dict)  # sent on starting
    adopted_by: tuple[Sign, ...] = ()  # with none of these the project does not use it, and
    modest_options: Json = field(default_factory=dict)  # these are sent in place of `options`
    configuration: Json = field(default_factory=dict)  # the answer when it asks for its settings
    skips: str = "(?!)"  # paths that are no part of the program
    disowns: str = "(?!)"  # how it refuses to check a file that is outside the build
    guesses_at: str = "(?!)"  # the codes of diagnostics for which the fix that it prefers is not safe
    trusts_signatures: bool = False  # to other files, a Python function is what its signature says
    links_are_files: bool = False  # what it finds through a symlink it reads from the disk, as another file
    follows_includes: bool = False  # only the files that include a changed one depend on it
    has_preamble: bool = False  # it skips the function bodies of the headers that a file starts with
    loads_lazily: bool = False  # it finds references only in files that it was shown
    hears_of_changes: bool = False  # from us; otherwise a change on disk restarts it
    judges_settings: bool = False  # it says so when its settings are wrong
    writes_in_project: bool = False  # and so always works in a copy
    announces_readiness: bool = False
    unreadable_code: str | None = None  # how it reports a file that is not UTF-8

    # Commands only. They run in the root, with `{files}` for the files asked about.
    arguments: tuple[str, ...] = ()  # these follow even a command from the settings
    output: str = ""  # the name of a reader in `outputs.py`, or a pattern for one diagnostic
    each: tuple[str, ...] = ()  # it runs once for each `{file}` of these names
    outermost: bool = False  # but not for one that lies below another
    names_files: tuple[Sign, ...] = ()  # without one of these, `{root}` is "."
    stale: str = "(?!)"  # an error that its cache keeps after the file that it names is back
    afresh: tuple[str, ...] = ()  # the arguments to run it again with, then
    exits: tuple[int, ...] | None = None  # the exit codes that mean it has looked at everything

    def is_settings(self, path: str) -> bool:
        return bool(_any_of(self.settings_files).match(path.rpartition("/")[2]))

    def reads(self, path: str) -> bool:
        return path.endswith(self.extensions + self.inputs) or self.is_settings(path)


@cache
def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")
