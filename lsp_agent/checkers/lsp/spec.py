"""What is known of a checker that is a language server."""

from collections.abc import Collection, Sequence
from pathlib import Path

from lsp_agent.checkers.lsp.connection import Connection
from lsp_agent.checkers.lsp.diagnostics import Diagnostics, ProbedDiagnostics, PulledDiagnostics
from lsp_agent.checkers.lsp.documents import Documents
from lsp_agent.checkers.spec import Checker, CheckerSpec
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.messages import Json
from lsp_agent.workspace.snapshot import Snapshot


class ServerSpec(CheckerSpec):
    """As it stands, a server from the settings, of which nothing is assumed."""

    options: Json | None = None  # from the settings; they replace ours
    reports_workspace = False  # it answers `workspace/diagnostic`
    hears_of_changes = False  # it acts on our file events; otherwise a change on disk restarts it
    loads_lazily = False  # it finds references only in files that it was shown
    validates_settings = False  # it says so when its settings are wrong
    noise: tuple[str, ...] = ()  # lines of a message to drop, by a part of their text

    def folder(self, checker: Checker) -> str:
        """Its workspace folder. Most servers find the packages below it by themselves."""
        return "."

    async def arguments(self, program: Path) -> Sequence[str]:
        return self.command[1:]

    def initialization_options(self, checker: Checker) -> Json:
        return self.options or {}

    def configuration(self, checker: Checker) -> Json:
        """The answer when it asks for its settings."""
        return self.initialization_options(checker)

    def environment_variables(self, environment: Path | None) -> dict[str, str]:
        return dict(self.variables)

    async def wait_until_ready(self, connection: Connection) -> None:
        """Most servers hold a request back until they can answer it."""

    def diagnostics(self, connection: Connection, documents: Documents) -> Diagnostics:
        if self.probe and not connection.provides("diagnostic"):
            return ProbedDiagnostics(connection, documents, self.probe)
        return PulledDiagnostics(connection, documents, self.name)

    def needs_checkout(self, snapshot: Snapshot) -> bool:
        """A server takes a file's text from us, but asks the disk for all the rest."""
        if any(
            self.reads(path) and not self.handles(path) for path in (*snapshot.base, *snapshot.draft.paths)
        ):
            return True
        overlays = snapshot.overlays()
        own = filter(self.handles, overlays)
        return any(overlays[path] is None or not (snapshot.root / path).exists() for path in own)

    def dependents(
        self, checker: Checker, snapshot: Snapshot, changed: Collection[str], files: Sequence[str]
    ) -> Sequence[str]:
        """Which of its files may depend on the changed ones: any may, through a re-export or a subclass."""
        return files

    def is_unreadable(self, diagnostic: Diagnostic) -> bool:
        """Whether this says that a file is not UTF-8, so that it can be checked only when we open it."""
        return False

    def has_safe_fix(self, diagnostic: Diagnostic) -> bool:
        """Whether the fix that it prefers for this diagnostic keeps what the program does."""
        return True
