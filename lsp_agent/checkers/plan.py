"""Which checkers a draft needs: those of the packages that it changes, and of their dependents.

These calls block.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from lsp_agent.checkers.languages import LANGUAGES
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.spec import Checker, Request
from lsp_agent.core.draft import Change
from lsp_agent.project import Package
from lsp_agent.project.files import folder_of
from lsp_agent.project.model import EXTENSIONS, is_within, relative
from lsp_agent.workspace.notebooks import is_named_as_a_notebook
from lsp_agent.workspace.snapshot import Snapshot

_MAX_FILES_ALONE = 20  # from here on, one question about the whole project is quicker
_OWN_TEST = re.compile(r"^(tests?|e2e)/|(^|/)(__tests__/|test_[^/]*$)|[._](test|spec)\.\w+$")


@dataclass(frozen=True)
class Job:
    checker: Checker
    request: Request
    is_direct: bool = True  # or else it only checks a package that uses a changed one


@dataclass(frozen=True)
class Plan:
    jobs: tuple[Job, ...]
    reached: frozenset[Package]  # the packages that may be affected, with or without a checker


def plan_for_files(
    selection: Selection,
    snapshot: Snapshot,
    paths: Collection[str],
    *,
    whole: bool,
    asked_for: Collection[str] = (),
) -> list[Job]:
    """The checkers of these files as they are.

    The files that the user has `asked_for` get a type checker even if the project leaves their package out.
    """
    wanted: defaultdict[Checker, set[str]] = defaultdict(set)
    for path in paths:
        package = selection.package_of(snapshot, path)
        checkers = [*_checkers_of(selection, package, path)]
        if package and path in asked_for and not selection.of(package).of_types(path):
            checkers += (each for each in [selection.stand_in(package)] if each and each.is_about(path))
        for checker in checkers:
            wanted[checker].add(path)
    return [
        Job(checker, Request(frozenset(own), whole and checker.spec.role == "types"))
        for checker, own in wanted.items()
    ]


def plan_for_draft(
    selection: Selection,
    snapshot: Snapshot,
    changes: Sequence[Change],
    targets: Collection[str],
    reinstalled: Collection[Package] = (),
) -> Plan:
    """`targets` are the files of a fix. The draft gives the `reinstalled` packages other dependencies."""
    changed = frozenset(change.path for change in changes)
    on_files = plan_for_files(selection, snapshot, {*changed, *targets}, whole=False, asked_for=targets)
    jobs = {job.checker: job for job in on_files}
    is_small = len(changed.union(targets)) <= _MAX_FILES_ALONE
    touched: set[Package] = set(reinstalled)
    visible: defaultdict[Package, list[str]] = defaultdict(list)  # the changes that other packages can tell

    def widen(checker: Checker, *, is_direct: bool) -> None:
        job = jobs.get(checker) or Job(checker, Request(frozenset()), is_direct)
        jobs[checker] = replace(job, request=replace(job.request, whole=True))

    for change in changes:
        for package, checkers in _affected(selection, snapshot, change):
            is_local = is_small and package and LANGUAGES[package.language].keeps_interface(change)
            for checker in checkers:
                if not (is_local and checker.spec.checks_files_alone):
                    widen(checker, is_direct=True)
            if package:
                touched.add(package)
                only_lints = checkers and all(checker.spec.role == "lint" for checker in checkers)
                if not (is_local or only_lints or is_named_as_a_notebook(change.path)):  # none imports one
                    visible[package].append(change.path)

    for job in on_files:
        is_a_stand_in = job.checker not in selection.of(job.checker.package).checkers
        if is_a_stand_in and job.checker.package in touched and job.checker.spec.role == "types":
            widen(job.checker, is_direct=True)

    workspace = selection.workspace
    offered = [package for package, paths in visible.items() if not _are_own_tests(package, paths)]
    dependents = workspace.dependents([*offered, *reinstalled, *_importers(selection, snapshot, visible)])
    for package in (each for each in workspace.packages if each in dependents):
        for checker in selection.of(package).checkers:
            if checker.spec.role == "types" and any(map(checker.spec.handles, EXTENSIONS[package.language])):
                widen(checker, is_direct=package in reinstalled)
    ordered = sorted(jobs.values(), key=lambda job: not job.is_direct)
    return Plan(
        tuple(replace(job, request=replace(job.request, changed=changed)) for job in ordered),
        frozenset(touched | dependents),
    )


def _checkers_of(selection: Selection, package: Package | None, path: str) -> Iterator[Checker]:
    """A type checker may follow an import to any file of its package. A linter keeps to its own files."""
    checkers = [checker for checker in selection.of(package).checkers if checker.spec.handles(path)]
    own = {checker.name for checker in checkers if checker.check.source and checker.is_about(path)}
    for checker in checkers:
        is_superseded = not checker.check.source and checker.name in own  # our default, by the project's
        lints_it = checker.spec.role == "lint" and checker.is_about(path) and not is_superseded
        if checker.spec.role == "types" or lints_it:
            yield checker


def _affected(
    selection: Selection, snapshot: Snapshot, change: Change
) -> Iterator[tuple[Package | None, list[Checker]]]:
    """The packages that a changed file belongs to or configures, each with the checkers that read it."""
    own = selection.package_of(snapshot, change.path)
    others = (
        [] if own else [*_configured_by(selection, change.path), *_readers(selection, snapshot, change.path)]
    )
    for package in dict.fromkeys([own, *others]):
        readers = [each for each in selection.of(package).checkers if _looks_further(each, change)]
        if readers or package is own:
            yield package, readers


def _configured_by(selection: Selection, path: str) -> list[Package]:
    """For a file that is not code: the packages that hold it, and those below that have it as settings."""
    workspace = selection.workspace
    packages = [package for name in LANGUAGES if (package := workspace.package_of(path, name))]
    for package in workspace.packages:
        if any(path in check.extended for check in package.checks):
            packages.append(package)
        elif is_within(package.path, folder_of(path)):
            specs = (selection.specs.by_key.get(check.checker) for check in package.checks)
            if any(spec and spec.is_settings(path) for spec in specs):
                packages.append(package)
    return packages


def _readers(selection: Selection, snapshot: Snapshot, path: str) -> Iterator[Package]:
    """The packages that include or import a file which is in no package, or is not code."""
    for package in selection.workspace.packages:
        if not is_within(path, package.path) and LANGUAGES[package.language].takes_in(
            snapshot, package, path
        ):
            yield package


def _are_own_tests(package: Package, paths: Collection[str]) -> bool:
    """As opposed to helpers for tests, which a package may offer to others."""
    return all(_OWN_TEST.search(relative(path, package.path)) for path in paths)


def _looks_further(checker: Checker, change: Change) -> bool:
    """A linter that the project runs does so only for new settings, which can make any of its files fail."""
    spec = checker.spec
    if spec.role == "lint":
        return bool(checker.check.source) and spec.is_settings(change.path) and spec.is_affected_by(change)
    return spec.role == "types" and spec.is_affected_by(change)


def _importers(
    selection: Selection, snapshot: Snapshot, changed: dict[Package, list[str]]
) -> Iterator[Package]:
    """Packages that import changed code without saying so in a manifest."""
    workspace = selection.workspace
    for package, paths in changed.items():
        language = LANGUAGES[package.language]
        known = workspace.dependents([package])
        if all(other in known for other in workspace.packages if other.language == package.language):
            continue
        for path in snapshot.listing().files:
            other = workspace.package_of(path) if path.endswith(EXTENSIONS[package.language]) else None
            if other and other not in known and language.imports_from(snapshot, path, package, paths):
                known.add(other)
                yield other
