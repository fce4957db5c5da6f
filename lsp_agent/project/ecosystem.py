"""What each language's module tells `discovery.py`."""

from collections.abc import Iterable, Sequence

from lsp_agent.project.command_lines import CommandLine
from lsp_agent.project.files import ProjectFiles
from lsp_agent.project.model import Check, Language, Package


class Ecosystem:
    language: Language

    def __init__(self, files: ProjectFiles) -> None:
        self.files = files

    def folders(self) -> set[str]:
        """The folders that are packages."""
        raise NotImplementedError

    def checks_from(self, command: CommandLine) -> Iterable[Check]:
        """What one of the project's commands checks, if it belongs to this language."""
        return ()

    def configured_checks(self, folder: str, commanded: Sequence[Check]) -> Iterable[Check]:
        """What a package's settings call for, beyond the checks that the project's commands give."""
        raise NotImplementedError

    def package(self, folder: str, commands: Sequence[CommandLine]) -> Package:
        """A package, still without its checks."""
        raise NotImplementedError

    def default_checks(self, package: Package, above: Sequence[Check]) -> Iterable[Check]:
        """What we add to a package's checks. `above` are those that could have included it."""
        return ()

    def dependencies(self, package: Package, others: Sequence[Package]) -> Iterable[Package]:
        return ()
