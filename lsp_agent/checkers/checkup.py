"""Which checker serves which language in a project, found by trying each one."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lsp_agent.checkers.checks import Checks
from lsp_agent.checkers.choice import NEEDS_TRUST, Lineup
from lsp_agent.checkers.connection import NoAnswer
from lsp_agent.checkers.formatting import formatters
from lsp_agent.checkers.layout import Layout
from lsp_agent.checkers.python_environment import find_environment
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.checkers.table import BUILT_IN, PYTHON
from lsp_agent.config.settings import Settings
from lsp_agent.symbols.languages import language_of
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree


class Line(NamedTuple):
    topic: str
    text: str
    is_problem: bool = False


async def check_up(root: Path, settings: Settings, cache: Path, *, trusted: bool) -> list[Line]:
    checks, snapshot = Checks(root, settings, cache, trusted=trusted), Snapshot(Tree(root))
    try:
        lineup = await checks.lineup(snapshot)
        tried = await asyncio.gather(*(_tried(checks, spec, snapshot) for spec in lineup.specs))
    finally:
        await checks.close()
    return [*tried, *await asyncio.to_thread(list, _the_rest(lineup, snapshot, trusted))]


async def _tried(checks: Checks, spec: CheckerSpec, snapshot: Snapshot) -> Line:
    try:
        version = await checks.try_out(spec, snapshot)
    except NoAnswer as trouble:
        how = f" ({spec.install})" if spec.install and spec.kind == "server" else ""  # rustup has stand-ins
        return Line(spec.name, f"{spec.name} {trouble}{how}", is_problem=True)
    origin = "" if spec.package and not str(spec.program).startswith(str(snapshot.root)) else spec.program
    facts = ", ".join(map(str, filter(None, (version, origin))))
    return Line(spec.name, f"{facts}: {spec.role} for {' '.join(spec.extensions)}")


def _the_rest(lineup: Lineup, snapshot: Snapshot, trusted: bool) -> Iterator[Line]:
    for absent in lineup.absent:
        yield Line(absent.spec.name, str(absent), is_problem=absent.spec.role != "navigation")
    layout = Layout(snapshot)
    for tool in formatters(layout, trusted=trusted):
        is_installed = layout.own_program(tool) or layout.users_program(tool)
        trouble = f"does not run {NEEDS_TRUST}" if is_installed else "is not installed"
        does = f"formats {' '.join(tool.extensions)}" if tool.program else trouble
        yield Line("formatter", f"{tool.name} {does}")
    if any(path.endswith(PYTHON) for path in snapshot.paths()):
        yield Line("python", f"imports resolve in {find_environment(snapshot.root)}")
    untyped = {found.name: path for path in snapshot.paths() if (found := language_of(path))}
    for language, path in sorted(untyped.items()):
        if not lineup.type_checkers(path) and not any(a.spec.handles(path) for a in lineup.absent):
            known = (spec for spec in BUILT_IN if spec.role == "types" and spec.handles(path))
            ways = (f"{spec.name} serves a project that has a {spec.markers[0].name}" for spec in known)
            yield Line("syntax only", f"{language}: {next(ways, 'add a checker in the settings')}")
