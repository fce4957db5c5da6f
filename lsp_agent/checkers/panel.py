"""All the checkers of one project, each run in the way and the place that a snapshot needs."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from lsp_agent.checkers.choice import Lineup
from lsp_agent.checkers.command import CheckerCommand
from lsp_agent.checkers.connection import NoAnswer
from lsp_agent.checkers.consent import Consent
from lsp_agent.checkers.findings import Findings
from lsp_agent.checkers.questions import Questions
from lsp_agent.checkers.server import CheckerServer, Setting
from lsp_agent.checkers.shadow import Shadow
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.checkers.syntax import has_parser, syntax_errors
from lsp_agent.core.checks import Diagnostic
from lsp_agent.sandbox import Sandbox
from lsp_agent.workspace.snapshot import Snapshot

Answer = TypeVar("Answer")
SYNTAX = "syntax"


@dataclass(frozen=True)
class Survey:
    found: Mapping[str, tuple[Diagnostic, ...]]  # by each checker that answered
    silent: Mapping[str, str]  # why each of the others did not
    halted: Mapping[str, str] = field(default_factory=dict)  # why some may have found only a part

    def diagnostics(self) -> list[Diagnostic]:
        return sorted(chain(*self.found.values()))

    def by_file(self, checkers: Iterable[str]) -> dict[str, list[Diagnostic]]:
        files = defaultdict(list)
        for found in chain(*(self.found[name] for name in checkers)):
            files[found.path].append(found)
        return files


class Panel:
    def __init__(self, setting: Setting, cache: Path, sandbox: Sandbox, consent: Consent) -> None:
        self._setting = setting
        self._sandbox = sandbox
        self._consent = consent
        self._shadow = Shadow(setting, cache)
        # A checker whose program or options changed is another one. The old one stops when it has been idle.
        self._servers: dict[object, CheckerServer] = {}
        self._commands: dict[object, CheckerCommand] = {}
        self._matched: dict[str, Findings] = {}  # what each last said of both the project and its copy

    async def survey(
        self, lineup: Lineup, snapshot: Snapshot, paths: Collection[str], *, whole: bool
    ) -> Survey:
        found: dict[str, tuple[Diagnostic, ...]] = {}
        silent: dict[str, str] = {}
        halted: dict[str, str] = {}

        async def ask(spec: CheckerSpec) -> None:
            try:
                findings = await self.findings(spec, snapshot, paths, whole=whole and spec.role == "types")
            except NoAnswer as trouble:
                silent[spec.name] = f"{spec.name} {trouble}"
                return
            found[spec.name] = findings.found
            errors = (each for each in findings.found if each.severity == "error")
            blocking = (each for each in errors if findings.halted or re.fullmatch(spec.halting, each.code))
            if (findings.halted or spec.halting) and (first := next(blocking, None)):
                halted[spec.name] = (
                    f"{spec.name} stops early at the error in {first.place}, which may hide others"
                )

        async with asyncio.TaskGroup() as group:
            for spec in lineup.concerned(paths):
                group.create_task(ask(spec))
        untyped = [path for path in paths if all(spec.name in silent for spec in lineup.type_checkers(path))]
        for spec in lineup.specs:
            if spec.stands_in and spec.role == "navigation" and any(map(spec.handles, untyped)):
                await ask(replace(spec, role="types"))
                untyped = [path for path in untyped if spec.name in silent or not spec.handles(path)]
        if any(map(has_parser, untyped)):
            found[SYNTAX] = await asyncio.to_thread(syntax_errors, snapshot, untyped)
        return Survey(found, silent, halted)

    async def passed_over(self, lineup: Lineup, snapshot: Snapshot, paths: Collection[str]) -> dict[str, str]:
        """Why none of its type checkers looks at each of these files, where that is so."""
        left = {path for path in paths if lineup.type_checkers(path)}
        reasons: dict[str, str] = {}
        for spec in sorted(lineup.specs, key=lambda spec: spec.kind == "command"):
            if spec.role == "types" and (own := sorted(filter(spec.handles, left))):
                try:
                    if spec.kind == "command":
                        skipped = await self._command(spec).passed_over(snapshot, own)
                    else:
                        skipped = await self.ask(spec, snapshot, partial(Questions.passed_over, paths=own))
                    reasons |= dict.fromkeys(skipped, f"{spec.name} is set to pass over this file")
                    left -= {*own} - {*skipped}
                except NoAnswer as trouble:
                    reasons |= dict.fromkeys(own, f"{spec.name} {trouble}")
        return {path: reasons[path] for path in left}

    async def is_faithful(self, spec: CheckerSpec, snapshot: Snapshot, paths: Collection[str]) -> bool:
        """A copy is a sound stand-in only if, without the draft, the checker says the same of both."""
        users = snapshot.with_draft({})
        if spec.kind == "command" or not await asyncio.to_thread(
            lambda: _needs_copy(spec, snapshot) and not _needs_copy(spec, users)
        ):
            return True
        question = _question(spec, paths, whole=True)
        try:
            real = await self.ask(spec, users, question)
            # A server gives the same object for as long as nothing has changed.
            if self._matched.get(spec.name) is not real:
                if _places(real) != _places(await self._ask_in_copy(spec, users, question)):
                    return False
                self._matched[spec.name] = real
        except NoAnswer:
            return False
        return True

    async def ask(
        self, spec: CheckerSpec, snapshot: Snapshot, question: Callable[[Questions], Awaitable[Answer]]
    ) -> Answer:
        """Of a server. Raises `NoAnswer`."""
        if await snapshot.once((_needs_copy, spec.name), lambda: _needs_copy(spec, snapshot)):
            await self._consent.require(spec, snapshot)
            return await self._ask_in_copy(spec, snapshot, question)
        return await self._server(spec, self._setting).ask(snapshot, question)

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))
        await self._shadow.close()

    async def findings(
        self, spec: CheckerSpec, snapshot: Snapshot, paths: Collection[str], *, whole: bool
    ) -> Findings:
        if spec.kind == "command":
            return await self._command(spec).findings(snapshot, paths, whole=whole)
        return await self.ask(spec, snapshot, _question(spec, paths, whole=whole))

    async def _ask_in_copy(
        self, spec: CheckerSpec, snapshot: Snapshot, question: Callable[[Questions], Awaitable[Answer]]
    ) -> Answer:
        async with self._shadow.holding(snapshot) as copy:
            changed = (*snapshot.draft, *snapshot.buffers)
            return await self._server(spec, self._shadow.setting).ask(copy, question, opened=changed)

    def _server(self, spec: CheckerSpec, setting: Setting) -> CheckerServer:
        spec = replace(spec, role="types") if spec.stands_in else spec
        key = (spec.name, spec.program, repr(spec.options), setting)
        return self._servers.setdefault(key, CheckerServer(spec, setting))

    def _command(self, spec: CheckerSpec) -> CheckerCommand:
        fresh = CheckerCommand(spec, self._setting, self._sandbox, self._consent)
        return self._commands.setdefault((spec.name, spec.program), fresh)


def _question(
    spec: CheckerSpec, paths: Collection[str], *, whole: bool
) -> Callable[[Questions], Awaitable[Findings]]:
    if whole:
        return partial(Questions.with_dependents, paths=paths)
    return partial(Questions.in_files, paths=[*filter(spec.handles, paths)])


def _places(findings: Findings) -> set[tuple[str, str]]:
    return {(found.place, found.code) for found in findings.found}


def _needs_copy(spec: CheckerSpec, snapshot: Snapshot) -> bool:
    """A server takes a file's text from us, but asks the disk for the rest."""
    if spec.writes_in_project or any(spec.reads(path) and not spec.handles(path) for path in snapshot.draft):
        return True
    overlays = snapshot.overlays()
    if spec.links_are_files and any(map(snapshot.listing().other_names, filter(spec.handles, overlays))):
        return True
    return any(
        overlays[p] is None or not (snapshot.root / p).exists() for p in filter(spec.handles, overlays)
    )
