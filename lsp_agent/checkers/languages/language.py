"""What each language's module tells the verdict. The methods may read files."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lsp_agent.checkers.spec import Checker, CheckerSpec, FormatterSpec
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.project import Check, Package, Workspace
from lsp_agent.workspace.snapshot import Snapshot

WHOLE_FILE = range(2**31)


@dataclass(frozen=True)
class Silencer:
    """A way to make a checker or a test look away."""

    what: str
    pattern: str
    within: str = "code"  # "comment", or the kind of syntax node that it is, or is a part of
    # Where there was nothing to silence, it is honest in wholly new lines, or anywhere.
    honest: Literal["never", "in new code", "anywhere"] = "never"


@dataclass(frozen=True)
class BlindSpot:
    """Code that the project's checkers did not look at, with a way to look at it if there is one."""

    path: str
    line: int | None = None  # None for the whole file
    reason: str = ""  # why they did not
    check: Check | None = None  # a configuration that sees it
    region: range | None = None  # the lines whose findings count there; None is all that it reports
    is_authoritative: bool = True  # or else only a severe error of that check is surely an error
    probe: tuple[str, range] | None = None  # a text with an error put in, where only that can tell


@dataclass(frozen=True)
class Source:
    """One file as the draft has it, and the lines in it that need evidence."""

    snapshot: Snapshot
    workspace: Workspace
    package: Package
    path: str
    lines: Sequence[int]
    environment: Path | None  # the package's, for this draft

    @property
    def text(self) -> str:
        return self.snapshot.text(self.path)


class Language:
    checkers: tuple[type[CheckerSpec], ...] = ()
    formatters: tuple[type[FormatterSpec], ...] = ()
    silencers: tuple[Silencer, ...] = ()

    def further_checks(self, checks: Sequence[Check]) -> Iterable[Check]:
        """What goes with a package's checks, for files that their programs take only in another way."""
        return ()

    def stand_in(self, workspace: Workspace, package: Package) -> Check | None:
        """What checks types where the project's own checker cannot."""
        return None

    def navigation(self, workspace: Workspace, package: Package) -> Iterable[Check]:
        """The servers to ask for definitions and references, the best first."""
        return ()

    def keeps_interface(self, change: Change) -> bool:
        """Whether no other file can tell the change. In doubt, the answer is no."""
        return False

    def imports_from(self, snapshot: Snapshot, path: str, package: Package, changed: Collection[str]) -> bool:
        """Whether a file outside a package may import its changed files, though no manifest says so."""
        return False

    def takes_in(self, snapshot: Snapshot, package: Package, path: str) -> bool:
        """Whether a package includes or imports a file outside it that belongs to no other."""
        return False

    def uncovered(self, source: Source, checkers: Sequence[Checker]) -> BlindSpot | None:
        """How to look at a file that none of its package's type checkers covers."""
        return None

    def blind_spots(
        self, source: Source, judges: Sequence[Checker], diagnostics: Sequence[Diagnostic]
    ) -> Iterable[BlindSpot]:
        """The lines that they pass over in a file that they cover. `diagnostics` are all of theirs."""
        return ()

    def out_of_sight(self, snapshot: Snapshot, change: Change) -> str | None:
        """Why other files are not checked against this change, if they are not."""
        return None

    def unresolved_module(self, diagnostic: Diagnostic) -> str | None:
        """The module that a diagnostic says cannot be found."""
        return None

    def may_resolve_at_run_time(self, snapshot: Snapshot, diagnostic: Diagnostic) -> bool:
        """Whether an import that a default checker cannot resolve may still be right."""
        return False

    def weigh(self, snapshot: Snapshot, diagnostic: Diagnostic) -> Literal["severe", "likely", "noise"]:
        """How sure an error is that comes from a check which the project does not run itself."""
        return "likely"

    def escapes(self, change: Change, *, had_findings: bool) -> Iterable[tuple[str, str]]:
        """Ways to quieten a checker that show only in the code's structure: each place, and what was done."""
        return ()

    def keeps_behaviour(self, snapshot: Snapshot, path: str, fixed: str) -> bool:
        """Whether a checker's own fix surely leaves what the program does as it is."""
        return True
