"""All the checkers of one folder, asked together."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain

from lsp_agent.checkers.connection import NoAnswer
from lsp_agent.checkers.questions import Questions
from lsp_agent.checkers.server import CheckerServer, Setting
from lsp_agent.checkers.syntax import has_parser, syntax_errors
from lsp_agent.checkers.table import CheckerSpec
from lsp_agent.core.checks import Diagnostic
from lsp_agent.workspace.snapshot import Snapshot

SYNTAX = "syntax"


@dataclass(frozen=True)
class Survey:
    found: Mapping[str, tuple[Diagnostic, ...]]  # by each checker that answered
    silent: Mapping[str, str]  # why each of the others did not

    def diagnostics(self, checkers: Iterable[str] | None = None) -> list[Diagnostic]:
        return sorted(chain(*(self.found[name] for name in (self.found if checkers is None else checkers))))


class Panel:
    def __init__(self, specs: Iterable[CheckerSpec], setting: Setting) -> None:
        self.servers = {spec.name: CheckerServer(spec, setting) for spec in specs}

    def concerned(self, paths: Collection[str]) -> list[CheckerServer]:
        specs = ((server, server.spec) for server in self.servers.values())
        return [
            server for server, spec in specs if any(spec.handles(p) or spec.is_settings(p) for p in paths)
        ]

    def type_checker(self, path: str) -> CheckerServer | None:
        return next(
            (s for s in self.servers.values() if s.spec.role == "types" and s.spec.handles(path)), None
        )

    async def survey(self, snapshot: Snapshot, paths: Collection[str], *, with_dependents: bool) -> Survey:
        found: dict[str, tuple[Diagnostic, ...]] = {}
        silent: dict[str, str] = {}

        async def ask(server: CheckerServer) -> None:
            spec = server.spec
            own = [path for path in paths if spec.handles(path)]
            whole = with_dependents and spec.role == "types"
            try:
                by_path = await server.ask(
                    snapshot, Questions.in_project if whole else lambda q: q.in_files(own)
                )
                found[spec.name] = tuple(chain(*by_path.values()))
            except NoAnswer as trouble:
                silent[spec.name] = f"{spec.name} {trouble}"

        async with asyncio.TaskGroup() as group:
            for server in self.concerned(paths):
                group.create_task(ask(server))
        untyped = [path for path in paths if (s := self.type_checker(path)) is None or s.spec.name in silent]
        if any(map(has_parser, untyped)):
            found[SYNTAX] = await asyncio.to_thread(syntax_errors, snapshot, untyped)
        return Survey(found, silent)

    async def passed_over(self, snapshot: Snapshot, paths: Collection[str]) -> dict[str, str]:
        """Why each of these files is not checked by its type checker, where that is so."""
        reasons: dict[str, str] = {}
        for server in self.servers.values():
            name = server.spec.name
            if own := [path for path in paths if self.type_checker(path) is server]:
                try:
                    skipped = await server.ask(snapshot, partial(Questions.passed_over, paths=own))
                    reasons |= dict.fromkeys(skipped, f"{name} is set to pass over this file")
                except NoAnswer as trouble:
                    reasons |= dict.fromkeys(own, f"{name} {trouble}")
        return reasons

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self.servers.values()))
