"""A checker that is a command. It runs in the sandbox, on a view that reads as the snapshot."""

import asyncio
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from lsp_agent.checkers import python_environment
from lsp_agent.checkers.connection import NoAnswer
from lsp_agent.checkers.consent import Consent
from lsp_agent.checkers.findings import Findings, probed, recall, shows_probe
from lsp_agent.checkers.layout import Layout
from lsp_agent.checkers.outputs import reader_for
from lsp_agent.checkers.server import Setting, installed_stamp
from lsp_agent.checkers.spec import CheckerSpec
from lsp_agent.checkers.wire import Wire, sendable_text
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.draft import Change
from lsp_agent.core.errors import Refusal
from lsp_agent.sandbox import Access, Ran, Sandbox
from lsp_agent.workspace.snapshot import Snapshot

_FILES_AT_ONCE = 100  # Windows takes a command line of 32,767 characters


class CheckerCommand:
    def __init__(self, spec: CheckerSpec, setting: Setting, sandbox: Sandbox, consent: Consent) -> None:
        self.spec = spec
        self._setting = setting
        self._sandbox = sandbox
        self._consent = consent
        self._answers: dict[object, Findings] = {}
        self._turn = asyncio.Lock()

    async def findings(self, snapshot: Snapshot, paths: Collection[str], *, whole: bool) -> Findings:
        """Raises `NoAnswer`."""
        await self._require_consent(snapshot)
        found = await self._findings(snapshot, paths, whole=whole)
        return found if whole else replace(found, found=tuple(d for d in found.found if d.path in paths))

    async def passed_over(self, snapshot: Snapshot, paths: Collection[str]) -> list[str]:
        """The files in which it reports nothing even when an error is put in."""
        await self._require_consent(snapshot)
        texts = await asyncio.to_thread(lambda: {path: sendable_text(snapshot, path) for path in paths})
        left = {path: text for path, text in texts.items() if text is not None}
        # One file's error may stop the command before it comes to the next.
        while left:
            changes = await asyncio.to_thread(lambda: [*self._probes(snapshot, left)])
            view = snapshot.after(changes)
            findings = await self._findings(view, left, whole=False)
            seen = {d.path for d in findings.found if d.path in left and shows_probe(d, left[d.path])}
            for path in seen:
                del left[path], texts[path]
            if not (seen and findings.halted):
                break
        return sorted(texts)

    def _probes(self, snapshot: Snapshot, texts: Mapping[str, str]) -> Iterator[Change]:
        for path, text in texts.items():
            with suppress(Refusal):  # it is held by a conflict, and so counts as passed over
                yield snapshot.change(path, probed(self.spec, text))

    async def _require_consent(self, snapshot: Snapshot) -> None:
        if not await self._sandbox.is_confined():
            await self._consent.require(self.spec, snapshot)

    async def _findings(self, snapshot: Snapshot, paths: Collection[str], *, whole: bool) -> Findings:
        runs = await asyncio.to_thread(lambda: [*self._runs(snapshot, paths, whole)])
        state = await asyncio.to_thread(
            lambda: (snapshot.fingerprint(bool), installed_stamp(self.spec, self._setting, snapshot))
        )

        async def run_all() -> Findings:
            parts = [await self._run(snapshot, *run) for run in runs]
            found = {diagnostic for part in parts for diagnostic in part.found}
            return Findings(tuple(sorted(found)), any(part.halted for part in parts))

        async with self._turn:
            return await recall(self._answers, (state, *runs), run_all)

    def _runs(
        self, snapshot: Snapshot, paths: Collection[str], whole: bool
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each command line, with the folder that it is about."""
        spec = self.spec
        if spec.program is None:
            raise NoAnswer(f"is not installed: {spec.command[0]} was not found")
        words = (*spec.command[1:], *spec.arguments)
        values: dict[str, Sequence[str]] = {}
        if "{root}" in words:
            values["{root}"] = () if Layout(snapshot).found(spec.names_files) else (".",)
        if "{python}" in words:
            values["{python}"] = (str(python_environment.interpreter(self._setting.environment())),)
        present = snapshot.paths()
        asked = [p for p in present if spec.handles(p) and (whole or p in paths)]
        batches = [asked[i : i + _FILES_AT_ONCE] for i in range(0, len(asked), _FILES_AT_ONCE)]
        for file in _homes(spec, present) if "{file}" in words else [""]:
            for batch in batches if "{files}" in words else [[]]:
                values |= {"{file}": (f"./{file}",), "{files}": [f"./{path}" for path in batch]}
                line = (part for word in words for part in values.get(word, (word,)))
                yield file.rpartition("/")[0], (str(spec.program), *line)

    async def _run(self, snapshot: Snapshot, folder: str, command: Sequence[str]) -> Findings:
        timeout = self._setting.timeout
        # The sandbox would put the project's own programs first, trusted or not.
        access = Access(variables={"PATH": os.pathsep.join(os.get_exec_path()), **self.spec.variables})
        lane = "check-" + re.sub(r"\W", "-", self.spec.name)
        try:
            ran = await self._sandbox.run(snapshot, command, lane=lane, timeout=timeout, access=access)
        except Refusal as refusal:
            raise NoAnswer(f"could not be started: {refusal.message}") from refusal
        if ran.exit_code is None:
            raise NoAnswer(f"did not answer within {timeout:g} s (check_timeout)")
        afresh = [word for word in self.spec.afresh if word not in command]
        if afresh and (names := re.findall(self.spec.stale, ran.output)):
            paths = await asyncio.to_thread(snapshot.paths)
            if {*names} & {part.partition(".")[0] for path in paths for part in path.split("/")}:
                return await self._run(snapshot, folder, (*command, *afresh))
        return await asyncio.to_thread(self._read, snapshot, folder, ran)

    def _read(self, snapshot: Snapshot, folder: str, ran: Ran) -> Findings:
        spec, reader = self.spec, reader_for(self.spec.output)
        both = f"{ran.output}\n{ran.errors}"
        wire, start = Wire(spec, snapshot, reader.encoding), ran.root / (folder * reader.from_its_file)
        found: list[Diagnostic | None] = []
        try:
            for name, item in reader.read(ran.output if spec.exits else both):
                file = Path(os.path.normpath(start / name))
                if file.is_relative_to(ran.root):
                    item["message"] = item["message"].replace(str(ran.root), ".")
                    found.append(wire.diagnostic(file.relative_to(ran.root).as_posix(), item))
        except (ValueError, KeyError, TypeError) as error:
            raise NoAnswer(f"failed: {_reason(ran)}") from error
        diagnostics = tuple(filter(None, found))
        has_errors = any(diagnostic.severity == "error" for diagnostic in diagnostics)
        exit_code = 0 if not has_errors and reader.excused(ran.errors) else ran.exit_code
        is_whole = exit_code in (spec.exits or (0, 1))
        if failure := re.search(reader.failure, both):
            raise NoAnswer(f"failed: {failure[0].strip()}")
        if exit_code and not (has_errors or (diagnostics and is_whole)):
            advice = "".join(f" ({step})" for sign, step in reader.advice.items() if sign in both)
            raise NoAnswer(f"failed: {_reason(ran)}{advice}")
        return Findings(diagnostics, halted=not is_whole)


def _homes(spec: CheckerSpec, paths: Sequence[str]) -> list[str]:
    files = [path for path in paths if path.rpartition("/")[2] in spec.each]
    folders = {PurePosixPath(path).parent for path in files} if spec.outermost else set()
    return [path for path in files if not folders & {*PurePosixPath(path).parent.parents}]


def _reason(ran: Ran) -> str:
    printed = (line.strip() for line in f"{ran.errors}\n{ran.output}".splitlines())
    lines = [line for line in printed if line and not line.startswith("{")]
    errors = (line for line in lines if re.search(r"(?i)error\b", line))
    return next(errors, lines[-1] if lines else f"exit code {ran.exit_code}")[:300]
