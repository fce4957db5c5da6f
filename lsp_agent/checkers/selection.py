"""Which of a project's checks can run here, and with which program. These calls block."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from lsp_agent.checkers.command import CommandSpec
from lsp_agent.checkers.configured import Specs
from lsp_agent.checkers.languages import LANGUAGES, language_name
from lsp_agent.checkers.locating import Locator
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.spec import Checker, CheckerSpec
from lsp_agent.project import Check, Package, Workspace
from lsp_agent.project.files import ProjectFiles
from lsp_agent.workspace.snapshot import Snapshot

NEEDS_TRUST = "until you run `lsp-agent trust`"
_SETTINGS = "your settings"


@dataclass(frozen=True)
class Unavailable:
    spec: CheckerSpec
    check: Check
    reason: str  # it follows the checker's name in a sentence

    def __str__(self) -> str:
        return f"{self.spec.name} {self.reason}"


@dataclass(frozen=True)
class ActiveCheckers:
    """Those of one package."""

    checkers: tuple[Checker, ...]
    unavailable: tuple[Unavailable, ...] = ()  # the project uses these too

    def of_types(self, path: str) -> list[Checker]:
        return [each for each in self.checkers if each.spec.role == "types" and each.spec.handles(path)]


class Selection:
    """Made on the user's saved files, and for one package at a time: a monorepo may have hundreds."""

    def __init__(
        self, snapshot: Snapshot, workspace: Workspace, specs: Specs, *, trusted: bool, confined: bool
    ) -> None:
        self.workspace = workspace
        self.specs = specs
        self.files = ProjectFiles(snapshot.on_disk())
        self.locator = Locator(snapshot.root)
        self._trusted = trusted
        self._confined = confined
        self._active: dict[Package, ActiveCheckers] = {}
        root = workspace.package_of(".", "python")
        assert root, "the root is always a Python package"
        self._root = root

    def package_of(self, snapshot: Snapshot, path: str) -> Package | None:
        language = language_name(snapshot, path)
        return self.workspace.package_of(path, language) if language else None

    def of(self, package: Package | None) -> ActiveCheckers:
        """A file that is in no package has only the checkers that the settings demand."""
        if package is None:
            return self._of_the_root
        if package not in self._active:
            self._active[package] = self._select(package)
        return self._active[package]

    def checker(self, check: Check, package: Package) -> Checker | Unavailable | None:
        """None if the settings turn it off."""
        spec = self.specs.by_key.get(check.checker)
        home = self.workspace.package_of(check.files.folders[0], package.language) or package
        found = self._locate(spec, check, home) if spec else None
        if isinstance(found, Checker):
            return found
        known = {kind.name: kind for kind in LANGUAGES[package.language].checkers if not kind.key}
        for name in known[check.checker].substitutes if check.checker in known else ():
            substitute = self.specs.by_key.get(name)
            other = self._locate(substitute, replace(check, checker=name), home) if substitute else None
            if isinstance(other, Checker):
                return other
        return found

    def stand_in(self, package: Package) -> Checker | None:
        check = LANGUAGES[package.language].stand_in(self.workspace, package)
        found = self.checker(check, package) if check else None
        return found if isinstance(found, Checker) else None

    def navigator(self, snapshot: Snapshot, path: str) -> Checker | None:
        """The server to ask for definitions, references, hovers and renames."""
        found = [*self.navigators(self.package_of(snapshot, path))]
        return next((each for each in found if isinstance(each, Checker) and each.spec.handles(path)), None)

    def navigators(self, package: Package | None) -> Iterator[Checker | Unavailable]:
        for check in LANGUAGES[package.language].navigation(self.workspace, package) if package else ():
            assert package
            if found := self.checker(check, package):
                yield found
        for checker in self._of_the_root.checkers:
            if isinstance(checker.spec, ServerSpec) and checker.spec.role != "lint":
                yield checker

    def _select(self, package: Package) -> ActiveCheckers:
        language, in_the_root = LANGUAGES[package.language], self._of_the_root
        checks = [check for check in package.checks if check.checker not in self.specs.in_the_root]
        built_in = {kind.name for kind in language.checkers if kind.role == "types"}
        if any(checker.name in built_in for checker in in_the_root.checkers):
            checks = [check for check in checks if check.source or check.checker not in built_in]
        found = [self.checker(check, package) for check in checks]
        checkers = [*(each for each in found if isinstance(each, Checker)), *in_the_root.checkers]
        unavailable = [*(each for each in found if isinstance(each, Unavailable)), *in_the_root.unavailable]

        own = [*(each.check for each in unavailable), *package.checks]
        has_a_judge = any(checker.name in built_in for checker in checkers)
        if not has_a_judge and any(check.checker in built_in for check in own):
            checkers += filter(None, [self.stand_in(package)])
        further = (
            self.checker(check, package) for check in language.further_checks([c.check for c in checkers])
        )
        checkers += (each for each in further if isinstance(each, Checker))
        return ActiveCheckers(tuple(dict.fromkeys(checkers)), tuple(unavailable))

    @cached_property
    def _of_the_root(self) -> ActiveCheckers:
        """The checkers from the settings, which run in the root on all files of their kind."""
        found: list[Checker | Unavailable] = []
        for name in dict.fromkeys((*self.specs.demanded, *self.specs.in_the_root)):
            spec = self.specs.by_key[name]
            users = [
                p
                for p in self.workspace.packages
                for check in p.checks
                if check.checker == name and check.source
            ]
            is_demanded = name in self.specs.demanded
            if (name in self.specs.in_the_root and (users or is_demanded)) or (is_demanded and not users):
                check = Check(name, source=_SETTINGS)
                located = self._locate(spec, check, users[0] if users else self._root)
                # One that the user named must not be missed quietly. It stays, and gives no answer.
                is_missing = (
                    is_demanded and isinstance(located, Unavailable) and NEEDS_TRUST not in located.reason
                )
                found.append(
                    Checker(spec, check, self._root, None, self.workspace) if is_missing else located
                )
        return ActiveCheckers(
            tuple(each for each in found if isinstance(each, Checker)),
            tuple(each for each in found if isinstance(each, Unavailable)),
        )

    def _locate(self, spec: CheckerSpec, check: Check, package: Package) -> Checker | Unavailable:
        may_run_code = self._trusted or (self._confined and isinstance(spec, CommandSpec))
        own = self.locator.own_program(spec, package)
        # Where ours would do, an untrusted project's copy is not needed.
        prefers_own = self._trusted or (may_run_code and not spec.bundled)
        program = (own if prefers_own else None) or self.locator.users_program(spec, package)
        if own and not program:
            return Unavailable(spec, check, f"is the project's own program, and does not run {NEEDS_TRUST}")
        if not program:
            how = f" ({spec.install})" if spec.install else ""
            return Unavailable(spec, check, f"is not installed: {spec.command[0]} was not found{how}")
        if not may_run_code and (code := spec.project_code(self.files, package)):
            through = "" if code[0] == "." else f" ({code[0]})"
            return Unavailable(
                spec, check, f"would run the project's code{through}, and does not {NEEDS_TRUST}"
            )
        return Checker(spec, check, package, program, self.workspace)
