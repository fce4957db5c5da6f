"""Runs one project's checkers, each in the way and the place that a snapshot needs."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

from lsp_agent.checkers.baselines import BaselineCache, content_key
from lsp_agent.checkers.command import (
    CommandSpec,
    Invocation,
    run_command,
    run_once,
    shared_build_of,
    stopped_at,
)
from lsp_agent.checkers.consent import Consent
from lsp_agent.checkers.lsp.checkout import ServerCheckout
from lsp_agent.checkers.lsp.client import LanguageClient
from lsp_agent.checkers.lsp.convert import sendable_text
from lsp_agent.checkers.lsp.server import ManagedServer, View
from lsp_agent.checkers.lsp.spec import ServerSpec
from lsp_agent.checkers.recent import RecentResults
from lsp_agent.checkers.spec import Checker, NoAnswer, Request, Result
from lsp_agent.config.home import project_key
from lsp_agent.config.settings import Settings
from lsp_agent.project import Package
from lsp_agent.sandbox import Sandbox
from lsp_agent.workspace.snapshot import Snapshot

MAX_SERVERS = 16  # each package may have its own, of hundreds of megabytes

Answer = TypeVar("Answer")
Question: TypeAlias = Callable[[LanguageClient], Awaitable[Answer]]
EnvironmentOf: TypeAlias = Callable[[Snapshot, Package], Path | None]


class CheckerPool:
    """Its methods raise `NoAnswer` for a checker that cannot be relied on."""

    def __init__(
        self,
        root: Path,
        settings: Settings,
        cache: Path,
        sandbox: Sandbox,
        consent: Consent,
        environment_of: EnvironmentOf,
    ) -> None:
        self._settings = settings
        self._sandbox = sandbox
        self._consent = consent
        self.environment_of = environment_of
        self._checkout = ServerCheckout(cache, sandbox.private)
        self._baselines = BaselineCache(cache / "baselines" / project_key(root))
        # A server whose program or options changed is another one. The old one stops when it has been idle.
        self._servers: dict[object, ManagedServer] = {}
        self._results: defaultdict[Checker, RecentResults] = defaultdict(RecentResults)
        self._turns: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._cores = asyncio.Semaphore(os.cpu_count() or 1)
        self._started: dict[object, tuple[str, float]] = {}
        self._covered: dict[tuple[Checker, str], object] = {}  # each with what the proof rests on
        self._matched: dict[Checker, Result] = {}  # what each last said of both the project and its checkout

    def running(self) -> dict[str, float]:
        """The checkers that are at work, each with its seconds so far."""
        return {label: time.monotonic() - started for label, started in reversed(self._started.values())}

    async def run(self, checker: Checker, snapshot: Snapshot, request: Request) -> Result:
        await self._require_consent(checker, snapshot)
        return await self._run(checker, snapshot, request)

    async def stored_baseline(self, checker: Checker, snapshot: Snapshot, request: Request) -> Result | None:
        """What a command said of the same content in an earlier process, unless this one has run it."""
        if not isinstance(checker.spec, CommandSpec) or checker.program is None:
            return None
        invocation, key = await asyncio.to_thread(self._invocation, checker, snapshot, request)
        if key in self._results[checker] or self._turn(checker).locked():
            return None
        name = await asyncio.to_thread(content_key, checker.spec, invocation)
        result = await asyncio.to_thread(self._baselines.get, name)
        return result and _as_the_project_sees_it(checker, result)

    async def covered(
        self, checker: Checker, snapshot: Snapshot, paths: Collection[str], result: Result
    ) -> set[str]:
        """Those of the files that it really checks. Where nothing else tells, an error is put in."""
        spec = checker.spec

        def known() -> tuple[dict[str, bool | None], dict[str, object]]:
            said = {path: spec.covers(checker, snapshot, path, result) for path in paths}
            settings = snapshot.with_draft(snapshot.draft.only(spec.is_settings))
            in_doubt = [path for path in paths if said[path] is None]
            stamp = settings.fingerprint(spec.is_settings) if in_doubt else None
            keys = {path: spec.coverage_key(snapshot.text(path)) for path in in_doubt}
            return said, {path: (stamp, key) for path, key in keys.items() if key is not None}

        said, grounds = await asyncio.to_thread(known)
        covered = {path for path in paths if said[path]}
        covered |= {path for path, ground in grounds.items() if self._covered.get((checker, path)) == ground}
        left = {path for path in paths if said[path] is None} - covered
        while left:
            probes = await asyncio.to_thread(_probes, checker, snapshot, left)
            seen, is_complete = await self.probe(checker, snapshot, probes)
            covered |= seen
            self._covered |= {(checker, path): grounds[path] for path in seen if path in grounds}
            # One file's error may stop a command before it comes to the next.
            left = left - seen if seen and not is_complete else set()
        return covered

    async def probe(
        self, checker: Checker, snapshot: Snapshot, probes: dict[str, tuple[str, range]]
    ) -> tuple[set[str], bool]:
        """Takes texts with the lines of their probes. Gives those that it reports, and if it finished."""

        def probed() -> Snapshot:
            """A file that a conflict holds gets no probe, and so counts as not checked."""
            return snapshot.with_texts(
                {path: text for path, (text, _) in probes.items() if not snapshot.stuck_move(path)}
            )

        await self._require_consent(checker, snapshot)
        view = await asyncio.to_thread(probed)
        paths = frozenset(probes)
        result = await self._run(checker, view, Request(paths, changed=frozenset(snapshot.draft.paths)))
        own = (found for found in result.diagnostics if found.path in probes)
        reported = {found.path for found in own if found.range.end.line in probes[found.path][1]}
        return reported, not result.incomplete

    async def is_faithful(self, checker: Checker, snapshot: Snapshot, request: Request) -> bool:
        """If only one side needs a checkout, a server must say the same of the other in both places."""
        spec = checker.spec
        if not isinstance(spec, ServerSpec):
            return True
        sides = (snapshot, snapshot.without_draft())
        in_place = [side for side in sides if not await self._needs_checkout(checker, side)]
        if len(in_place) != 1:
            return True
        side = in_place[0]
        question = partial(LanguageClient.diagnose, request=replace(request, whole=True))
        try:
            real = await self.ask(checker, side, question)
            if self._matched.get(checker) is not real:
                if _places(real) != _places(await self._ask_in_checkout(spec, checker, side, question)):
                    return False
                self._matched[checker] = real
        except NoAnswer:
            return False
        return True

    async def ask(self, checker: Checker, snapshot: Snapshot, question: Question[Answer]) -> Answer:
        """Put a question to a server."""
        await self._require_consent(checker, snapshot)
        return await self._ask(checker, snapshot, question)

    async def version(self, checker: Checker, snapshot: Snapshot) -> str:
        """What a command prints when it is asked for its version."""
        spec = checker.spec
        assert isinstance(spec, CommandSpec)
        invocation, _ = await asyncio.to_thread(self._invocation, checker, snapshot, Request(frozenset()))
        ran = await run_once(
            invocation, snapshot, spec.version_arguments, self._sandbox, self._settings.check_timeout
        )
        return ran.output

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))
        await self._checkout.close()

    async def _require_consent(self, checker: Checker, snapshot: Snapshot) -> None:
        """A server sees more of a draft than its open documents only in a checkout."""
        if isinstance(checker.spec, ServerSpec):
            is_exposed = await self._needs_checkout(checker, snapshot)
        else:
            is_exposed = not await self._sandbox.is_confined()
        if is_exposed:
            await self._consent.require(checker, snapshot)

    async def _run(self, checker: Checker, snapshot: Snapshot, request: Request) -> Result:
        if isinstance(checker.spec, CommandSpec):
            result = await self._run_command(checker.spec, checker, snapshot, request)
        else:
            with self._timed(checker):
                result = await self._ask(checker, snapshot, partial(LanguageClient.diagnose, request=request))
            # A server may report on more than the project's command is about.
            own = tuple(found for found in result.diagnostics if found.path in checker.check.files)
            result = replace(result, diagnostics=own)
        return _as_the_project_sees_it(checker, result)

    async def _run_command(
        self, spec: CommandSpec, checker: Checker, snapshot: Snapshot, request: Request
    ) -> Result:
        invocation, key = await asyncio.to_thread(self._invocation, checker, snapshot, request)

        async def run() -> Result:
            async with self._cores:
                with self._timed(checker):
                    name = await asyncio.to_thread(content_key, spec, invocation) if checker.program else ""
                    result = await run_command(spec, invocation, self._sandbox, self._settings.check_timeout)
            await asyncio.to_thread(self._baselines.put, name, result)
            return result

        async with self._turn(checker):
            return await self._results[checker].get(key, run)

    def _turn(self, checker: Checker) -> asyncio.Lock:
        """A second run of one check waits, to use the result or the incremental state of the first."""
        return self._turns[shared_build_of(checker) or checker]

    def _invocation(
        self, checker: Checker, snapshot: Snapshot, request: Request
    ) -> tuple[Invocation, object]:
        """With the key that its result is remembered under."""
        spec = checker.spec
        assert isinstance(spec, CommandSpec)
        invocation = Invocation(checker, snapshot, request, self.environment_of(snapshot, checker.package))
        lines = repr([*spec.command_lines(invocation)])
        installed = spec.installed_stamp(checker, invocation.environment)
        # By content, so that the user's changes need one run, whether they are read as a draft or as files.
        return invocation, (spec.view(invocation).content_fingerprint(), installed, lines)

    async def _ask(self, checker: Checker, snapshot: Snapshot, question: Question[Answer]) -> Answer:
        spec = checker.spec
        assert isinstance(spec, ServerSpec)
        if await self._needs_checkout(checker, snapshot):
            return await self._ask_in_checkout(spec, checker, snapshot, question)
        environment, key = await self._server_key(spec, checker, snapshot)
        return await (await self._server(spec, key)).ask(checker, View(snapshot, environment), question)

    async def _ask_in_checkout(
        self, spec: ServerSpec, checker: Checker, snapshot: Snapshot, question: Question[Answer]
    ) -> Answer:
        environment, key = await self._server_key(spec, checker, snapshot)
        async with self._checkout.holding(snapshot, environment) as (copy, its_environment):
            view = View(copy, its_environment, opened=(*snapshot.draft.paths, *snapshot.buffers))
            server = await self._server(spec, (key, "in the checkout"))
            return await server.ask(checker, view, question)

    async def _needs_checkout(self, checker: Checker, snapshot: Snapshot) -> bool:
        """In the real tree, a type checker would find the user's dependencies and not the draft's."""
        spec = checker.spec
        assert isinstance(spec, ServerSpec)

        def needs_one() -> bool:
            is_private = self.environment_of(snapshot, checker.package) != checker.package.environment
            return (is_private and spec.role == "types") or spec.needs_checkout(snapshot)

        return await snapshot.once((self, spec, checker.package), needs_one)

    async def _server_key(
        self, spec: ServerSpec, checker: Checker, snapshot: Snapshot
    ) -> tuple[Path | None, object]:
        """Its Python environment, and what tells its process from another. Checks share one if they can."""

        def find() -> tuple[Path | None, object]:
            is_python = checker.package.language == "python"
            environment = self.environment_of(snapshot, checker.package) if is_python else None
            options = repr((spec.initialization_options(checker), spec.environment_variables(environment)))
            installs = self._sandbox.private.key(snapshot) if spec.role == "types" else ""
            return environment, (spec.name, checker.program, spec.folder(checker), options, installs)

        return await snapshot.once((self, checker), find)

    async def _server(self, spec: ServerSpec, key: object) -> ManagedServer:
        """Makes room for it, by stopping the server that was used longest ago."""
        settings = self._settings
        server = self._servers.pop(key, None) or ManagedServer(
            spec, settings.check_timeout, settings.checker_idle
        )
        others = [] if server.is_running else [each for each in self._servers.values() if each.is_running]
        self._servers[key] = server
        idle = [each for each in others if not each.is_busy]
        if idle and len(others) >= MAX_SERVERS:
            await idle[0].close()
        return server

    @contextmanager
    def _timed(self, checker: Checker) -> Iterator[None]:
        run = object()
        self._started[run] = checker.label, time.monotonic()
        try:
            yield
        finally:
            del self._started[run]


def _as_the_project_sees_it(checker: Checker, result: Result) -> Result:
    """A warning that fails the project's command is an error. An error may mean that it stopped early."""
    spec = checker.spec
    if checker.check.warnings_fail:
        diagnostics = tuple(
            replace(found, severity="error") if spec.fails(checker, found) else found
            for found in result.diagnostics
        )
        result = replace(result, diagnostics=diagnostics)
    hiding = next(filter(spec.hides_others, result.errors), None)
    return stopped_at(result, hiding) if hiding and not result.incomplete else result


def _probes(checker: Checker, snapshot: Snapshot, paths: Collection[str]) -> dict[str, tuple[str, range]]:
    texts = {path: sendable_text(snapshot, path) for path in paths}
    return {path: checker.spec.with_probe(path, text) for path, text in texts.items() if text is not None}


def _places(result: Result) -> set[tuple[str, str]]:
    return {(found.place, found.code) for found in result.diagnostics}
