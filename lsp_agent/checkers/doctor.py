"""Tries each of a project's checkers once, and says what serves each language."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from lsp_agent.checkers.command import CommandSpec
from lsp_agent.checkers.formatting import FORMATTERS, formatter_program
from lsp_agent.checkers.languages.syntax import is_code
from lsp_agent.checkers.lsp.client import LanguageClient
from lsp_agent.checkers.selection import NEEDS_TRUST, Selection, Unavailable
from lsp_agent.checkers.service import Checks
from lsp_agent.checkers.spec import Checker, NoAnswer, Request, version_numbers
from lsp_agent.core.checks import CheckupLine
from lsp_agent.project import Package
from lsp_agent.project.model import language_of_name
from lsp_agent.symbols.languages import language_of
from lsp_agent.workspace.snapshot import Snapshot

_MARKERS = {"typescript": "tsconfig.json", "go": "go.mod", "rust": "Cargo.toml", "c": "compile_commands.json"}


@dataclass(frozen=True)
class _Trial:
    checker: Checker
    role: str
    sample: str  # a file to check


def packages_in_use(selection: Selection, snapshot: Snapshot) -> list[Package]:
    """Those with code of their own. This blocks."""
    workspace = selection.workspace
    with_code = {workspace.package_of(path) for path in snapshot.paths()}
    return [package for package in workspace.packages if package in with_code]


async def check_up(checks: Checks, snapshot: Snapshot, *, trusted: bool) -> AsyncIterator[CheckupLine]:
    """Each line comes as soon as it is known."""
    selection = await checks.selection(snapshot)
    packages = await asyncio.to_thread(packages_in_use, selection, snapshot)
    known = await asyncio.to_thread(list, _without_trying(selection, snapshot, packages, trusted))
    for line in dict.fromkeys(known):
        yield line
    trials = await asyncio.to_thread(_trials, selection, snapshot, packages)
    tasks = [asyncio.create_task(_tried(checks, snapshot, trial)) for trial in trials]
    try:
        for finished in asyncio.as_completed(tasks):
            yield await finished
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _trials(selection: Selection, snapshot: Snapshot, packages: list[Package]) -> list[_Trial]:
    """One for each program and environment: a monorepo runs the same tsc a hundred times."""
    active = [selection.of(package) for package in (*packages, None)]
    roles: list[tuple[Checker, str]] = [(each, each.spec.role) for own in active for each in own.checkers]
    for package in (*packages, None):
        navigators = [each for each in selection.navigators(package) if isinstance(each, Checker)]
        if navigators:
            roles.append((navigators[0], "navigation"))

    trials: dict[object, _Trial] = {}
    paths = snapshot.paths()
    for checker, role in roles:
        is_python = checker.package.language == "python"
        key = (checker.name, checker.program, checker.package.environment if is_python else None)
        if key not in trials and (sample := next(filter(checker.is_about, paths), None)):
            trials[key] = _Trial(checker, role, sample)
    return list(trials.values())


async def _tried(checks: Checks, snapshot: Snapshot, trial: _Trial) -> CheckupLine:
    checker, spec = trial.checker, trial.checker.spec
    version = ""
    try:
        if isinstance(spec, CommandSpec):
            version = _version_in(await checks.pool.version(checker, snapshot)) if spec.least_version else ""
        else:
            version = _version_in(await checks.pool.ask(checker, snapshot, LanguageClient.version))
        if trial.role != "navigation":
            await checks.pool.run(checker, snapshot, Request(frozenset([trial.sample])))
    except NoAnswer as trouble:
        needs = f" It needs version {spec.least_version} or later." if spec.least_version else ""
        how = f" ({spec.install})" if spec.install and not version else ""  # rustup has stand-ins
        return CheckupLine(spec.name, f"{checker.label} {trouble}{how}.{needs}", is_problem=True)
    is_ours = spec.bundled and not str(checker.program).startswith(str(snapshot.root))
    facts = ", ".join(filter(None, (version, "" if is_ours else str(checker.program))))
    text = f"{facts}: {trial.role} for {' '.join(spec.extensions)}"
    if version and version_numbers(version) < version_numbers(spec.least_version):
        return CheckupLine(
            spec.name, f"{text}. It needs version {spec.least_version} or later.", is_problem=True
        )
    return CheckupLine(spec.name, text)


def _without_trying(
    selection: Selection, snapshot: Snapshot, packages: list[Package], trusted: bool
) -> Iterator[CheckupLine]:
    for path, error in selection.workspace.unparsed.items():
        yield CheckupLine("not read", f"{path}: {error}", is_problem=True)
    for sentence in selection.linters_not_run(snapshot.paths()):
        yield CheckupLine("linter", sentence)
    for package in packages:
        for missing in selection.of(package).unavailable:
            yield CheckupLine(missing.spec.name, str(missing), is_problem=True)
        navigators = [*selection.navigators(package)]
        unavailable = [each for each in navigators if isinstance(each, Unavailable)]
        if unavailable and unavailable == navigators:
            waiting = (each for each in unavailable if each.needs_trust)
            yield CheckupLine("navigation", str(next(waiting, unavailable[-1])))
        for spec in (FORMATTERS[name] for name in package.formatters):
            if formatter_program(selection, spec, package, trusted=trusted):
                does = f"formats {' '.join(spec.extensions)}"
            elif formatter_program(selection, spec, package, trusted=True):
                does = f"does not run {NEEDS_TRUST}"
            else:
                does = "is not installed"
            yield CheckupLine("formatter", f"{spec.name} {does}")
    yield from _syntax_only(selection, snapshot)


def _syntax_only(selection: Selection, snapshot: Snapshot) -> Iterator[CheckupLine]:
    """The languages in which no file has a type checker."""
    served: dict[str, bool] = {}
    examples: dict[str, str] = {}
    for path in snapshot.paths():
        if (language := language_of(path)) and not served.get(language.name) and is_code(snapshot, path):
            active = selection.of(selection.workspace.package_of(path))
            served[language.name] = bool(
                active.of_types(path) or any(e.spec.handles(path) for e in active.unavailable)
            )
            examples[language.name] = path
    for name in sorted(name for name, is_served in served.items() if not is_served):
        marker = _MARKERS.get(language_of_name(examples[name]) or "")
        remedy = f"add a {marker}" if marker else "add a checker in the settings"
        yield CheckupLine("syntax only", f"{name}: {remedy}")


def _version_in(text: str) -> str:
    # gopls gives all that it was built from, with its own version last.
    text = re.findall(r'"Version":"([^"]*)', text)[-1] if '"Version":"' in text else text
    found = re.search(r"\d+\.\d+[\w.-]*", text)
    return found[0] if found else ""
