"""Which of a project's checks can run here, and with which program. These calls block."""

from collections.abc import Collection, Iterable, Iterator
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
from lsp_agent.project.model import OTHER_LINTERS, is_within
from lsp_agent.workspace.snapshot import Snapshot

NEEDS_TRUST = "until you run `lsp-agent trust`"
_SETTINGS = "your settings"


@dataclass(frozen=True)
class Unavailable:
    spec: CheckerSpec
    check: Check
    reason: str  # it follows the checker's name in a sentence
    needs_trust: bool = False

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
        self.files = ProjectFiles(snapshot.saved())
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
            return self._from_settings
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
        for name in _substitutes(package, check.checker):
            if substitute := self.specs.by_key.get(name):
                other = self._locate(substitute, replace(check, checker=name), home)
                if isinstance(other, Checker):
                    return other
        return found

    def linters_not_run(self, paths: Collection[str]) -> Iterator[str]:
        """A sentence for each linter that the project runs on some of these files, and we do not."""
        sources: dict[str, str] = {}
        for check in self.workspace.other_linters:
            endings = OTHER_LINTERS[check.checker]
            applies = any(path.endswith(endings) and is_within(path, check.folder) for path in paths)
            if applies and check.checker not in self.specs.mentioned:
                sources.setdefault(check.checker, check.source)
        for name, source in sources.items():
            yield f"{name} is not run, though {source} uses it. Add [checkers.{name}] to the settings"

    def stand_in(self, package: Package) -> Checker | None:
        check = LANGUAGES[package.language].stand_in(self.workspace, package)
        found = self.checker(check, package) if check else None
        return found if isinstance(found, Checker) else None

    def navigator(self, snapshot: Snapshot, path: str) -> Checker | None:
        """The server to ask for definitions, references, hovers and renames."""
        found = [*self.navigators(self.package_of(snapshot, path))]
        return next((each for each in found if isinstance(each, Checker) and each.spec.handles(path)), None)

    def navigators(self, package: Package | None) -> Iterator[Checker | Unavailable]:
        if package:
            for check in LANGUAGES[package.language].navigation(self.workspace, package):
                if found := self.checker(check, package):
                    yield found
        for checker in self._from_settings.checkers:
            if isinstance(checker.spec, ServerSpec) and checker.spec.role != "lint":
                yield checker

    def _select(self, package: Package) -> ActiveCheckers:
        language = LANGUAGES[package.language]
        from_settings = self._from_settings
        type_checkers = {kind.name for kind in language.checkers if kind.role == "types"}
        checks = [check for check in package.checks if check.checker not in self.specs.in_the_root]
        if any(checker.name in type_checkers for checker in from_settings.checkers):
            # The user's choice replaces our default, but not what the project runs.
            checks = [check for check in checks if check.source or check.checker not in type_checkers]
        own = _sorted_out(self.checker(check, package) for check in checks)
        checkers = [*own.checkers, *from_settings.checkers]
        unavailable = (*own.unavailable, *from_settings.unavailable)

        wanted = {check.checker for check in package.checks} | {each.check.checker for each in unavailable}
        running = {checker.name for checker in checkers}
        if wanted & type_checkers and not running & type_checkers:
            checkers += filter(None, [self.stand_in(package)])
        further = language.further_checks([checker.check for checker in checkers])
        checkers += _sorted_out(self.checker(check, package) for check in further).checkers
        return ActiveCheckers(tuple(dict.fromkeys(checkers)), unavailable)

    @cached_property
    def _from_settings(self) -> ActiveCheckers:
        """The checkers that the settings name. They run in the root, on all files of their kind."""
        names = dict.fromkeys((*self.specs.demanded, *self.specs.in_the_root))
        return _sorted_out(map(self._configured, names))

    def _configured(self, name: str) -> Checker | Unavailable | None:
        """None if the packages' own checks already run it as the settings ask, or if nobody uses it."""
        users = [
            package
            for package in self.workspace.packages
            if any(check.checker == name and check.source for check in package.checks)
        ]
        is_demanded = name in self.specs.demanded
        is_wanted = name in self.specs.in_the_root if users else is_demanded
        if not is_wanted:
            return None
        spec = self.specs.by_key[name]
        check = Check(name, source=_SETTINGS)
        located = self._locate(spec, check, users[0] if users else self._root)
        if is_demanded and isinstance(located, Unavailable) and not located.needs_trust:
            # One that the user named must not be missed quietly. It stays, and gives no answer.
            return Checker(spec, check, self._root, None, self.workspace)
        return located

    def _locate(self, spec: CheckerSpec, check: Check, package: Package) -> Checker | Unavailable:
        may_run_code = self._trusted or (self._confined and isinstance(spec, CommandSpec))
        own = self.locator.own_program(spec, package)
        # Where ours would do, an untrusted project's copy is not needed.
        prefers_own = self._trusted or (may_run_code and not spec.bundled)
        program = (own if prefers_own else None) or self.locator.users_program(spec, package)
        if own and not program:
            reason = f"is the project's own program, and does not run {NEEDS_TRUST}"
            return Unavailable(spec, check, reason, needs_trust=True)
        if not program:
            how = f" ({spec.install})" if spec.install else ""
            missing = "" if spec.command[0] == spec.name else f": {spec.command[0]} was not found"
            return Unavailable(spec, check, f"is not installed{missing}{how}")
        if not may_run_code and (code := spec.project_code(self.files, package)):
            through = "" if code[0] == "." else f" ({code[0]})"
            reason = f"would run the project's code{through}, so it is off {NEEDS_TRUST}"
            return Unavailable(spec, check, reason, needs_trust=True)
        return Checker(spec, check, package, program, self.workspace)


def _substitutes(package: Package, name: str) -> tuple[str, ...]:
    """They are built in, so they hold even when the settings turn the checker itself off."""
    for kind in LANGUAGES[package.language].checkers:
        if kind.name == name and not kind.key:
            return kind.substitutes
    return ()


def _sorted_out(results: Iterable[Checker | Unavailable | None]) -> ActiveCheckers:
    found = list(results)
    return ActiveCheckers(
        tuple(each for each in found if isinstance(each, Checker)),
        tuple(each for each in found if isinstance(each, Unavailable)),
    )
