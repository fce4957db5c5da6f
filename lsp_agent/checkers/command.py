"""A checker that is a command. It runs in the sandbox, on a view that reads as the snapshot."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_agent.checkers.lsp.convert import Converter
from lsp_agent.checkers.outputs import COMPILER_STYLE, Printed, matches
from lsp_agent.checkers.spec import Checker, CheckerSpec, NoAnswer, Request, Result
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import Encoding
from lsp_agent.project.environments import interpreter
from lsp_agent.project.model import relative
from lsp_agent.sandbox import Access, Ran, Sandbox
from lsp_agent.system.programs import room_for_arguments
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Invocation:
    """One question to a command, about one snapshot."""

    checker: Checker
    snapshot: Snapshot
    request: Request
    environment: Path | None

    def files(self) -> list[str]:
        """The files to check, as the command's folder names them."""
        checker, request = self.checker, self.request
        wanted = (path for path in self.snapshot.paths() if request.whole or path in request.paths)
        return [self.named(path) for path in wanted if checker.is_about(path)]

    def flags(self) -> list[str]:
        """The project's flags, with each value as a word of its own, which every program takes."""
        return [part for word in self.checker.check.arguments for part in word.split("=", 1)]

    def named(self, path: str) -> str:
        """With `./` in front, no name is taken for a flag."""
        return f"./{relative(path, self.checker.check.folder)}"


class CommandSpec(CheckerSpec):
    """As it stands, a command from the settings: it prints as compilers do, and may run any of the files."""

    pattern = COMPILER_STYLE + "$"
    encoding: Encoding = "utf-32"
    complete_exits: tuple[int, ...] = (0, 1)  # after these it has looked at everything
    probe_cost = 1
    shared_build = ""  # checks with one name here take turns in one work directory, and so build things once

    def view(self, invocation: Invocation) -> Snapshot:
        """The snapshot with any files that the command needs beside the project's."""
        return invocation.snapshot

    def command_lines(self, invocation: Invocation) -> Iterator[list[str]]:
        """The words after the program's name, for each run that it takes."""
        words = self.command[1:] if self.is_configured and self.command[1:] else self.arguments(invocation)
        settings = invocation.checker.check.settings
        values = {
            "{root}": ["."],
            "{file}": [invocation.named(settings)] if settings else [],
            "{python}": [str(interpreter(invocation.environment))],
        }
        words = [*words, *self.output_arguments(invocation)]
        room = room_for_arguments(invocation.checker.program)
        for batch in _batches(self.files(invocation), room) if "{files}" in words else [[]]:
            values["{files}"] = batch
            yield [part for word in words for part in values.get(word, [word])]

    def arguments(self, invocation: Invocation) -> Sequence[str]:
        """What to check, and how. A command from the settings replaces these."""
        return [*self.command[1:], *invocation.flags()]

    def files(self, invocation: Invocation) -> list[str]:
        """What `{files}` stands for."""
        return invocation.files()

    def output_arguments(self, invocation: Invocation) -> Sequence[str]:
        """What makes it print as `parse` expects. These follow even a command from the settings."""
        return ()

    def parse(self, invocation: Invocation, ran: Ran) -> Iterable[Printed]:
        """Raises `ValueError`, `KeyError` or `TypeError` for output that is not what it should be."""
        return matches(self.pattern, f"{ran.output}\n{ran.errors}")

    def retry_with(self, invocation: Invocation, ran: Ran) -> Sequence[str]:
        """Further arguments to run it again with, if this run cannot be relied on."""
        return ()

    def result(self, invocation: Invocation, ran: Ran, diagnostics: Sequence[Diagnostic]) -> Result:
        """Raises `NoAnswer` if it failed for a reason other than what it found."""
        result = Result(tuple(diagnostics))
        is_complete = ran.exit_code in self.complete_exits
        if ran.exit_code and not result.errors and not (diagnostics and is_complete):
            raise NoAnswer(f"failed: {failure_reason(ran)}{self.advice(ran)}")
        return result if is_complete else stopped_at(result, result.errors[0])

    def advice(self, ran: Ran) -> str:
        """What the user can do about a failure, in brackets after a space."""
        return ""


async def run_command(spec: CommandSpec, invocation: Invocation, sandbox: Sandbox, timeout: float) -> Result:
    """Raises `NoAnswer`."""
    view, lines = await asyncio.to_thread(lambda: (spec.view(invocation), [*spec.command_lines(invocation)]))
    results = []
    for words in lines:
        ran = await run_once(invocation, view, words, sandbox, timeout)
        if more := await asyncio.to_thread(spec.retry_with, invocation, ran):
            ran = await run_once(invocation, view, [*words, *more], sandbox, timeout)
        results.append(await asyncio.to_thread(_read, spec, invocation, ran))
    if len(results) == 1:
        return results[0]
    diagnostics = {found for result in results for found in result.diagnostics}
    return Result(tuple(sorted(diagnostics)), next((r.incomplete for r in results if r.incomplete), ""))


async def run_once(
    invocation: Invocation, view: Snapshot, words: Sequence[str], sandbox: Sandbox, timeout: float
) -> Ran:
    checker = invocation.checker
    if checker.program is None:
        raise NoAnswer(f"is not installed: {checker.spec.command[0]} was not found")
    # The sandbox would put the project's own programs first, trusted or not.
    variables = {
        "PATH": os.pathsep.join(os.get_exec_path()),
        "NO_COLOR": "1",
        **checker.spec.variables,
        **dict(checker.check.variables),
    }
    environment = invocation.environment if checker.package.language == "python" else None
    # Ours may be installed anywhere, also in a folder that the sandbox hides.
    is_ours = checker.spec.bundled and not checker.program.is_relative_to(view.root)
    access = Access(
        exposed=(checker.program,) if is_ours else (),
        variables=variables,
        folder=checker.check.folder,
        environment=environment,
        collects_writes=False,
    )
    workdir = "check-" + re.sub(r"\W", "-", shared_build_of(checker) or checker.name)
    private = await asyncio.to_thread(sandbox.private.find, view)
    executable = await asyncio.to_thread(private.in_use, checker.program)
    try:
        ran = await sandbox.run(
            view, [str(executable), *words], workdir=workdir, timeout=timeout, access=access
        )
    except ToolError as refusal:
        raise NoAnswer(f"could not be started: {refusal.message}") from refusal
    if ran.exit_code is None:
        raise NoAnswer(f"did not answer within {timeout:g} s (check_timeout)")
    return ran


def shared_build_of(checker: Checker) -> str:
    return checker.spec.shared_build if isinstance(checker.spec, CommandSpec) else ""


def stopped_at(result: Result, error: Diagnostic) -> Result:
    return replace(result, incomplete=f"stops early at the error in {error.place}, which may hide others")


def project_path(invocation: Invocation, ran: Ran, name: str) -> str | None:
    """The path of a file that the command names. None for one outside the project."""
    file = Path(os.path.normpath(ran.root / invocation.checker.check.folder / name))
    return file.relative_to(ran.root).as_posix() if file.is_relative_to(ran.root) else None


def failure_reason(ran: Ran) -> str:
    printed = (line.strip() for line in f"{ran.errors}\n{ran.output}".splitlines())
    lines = [line for line in printed if line and not line.startswith("{")]
    errors = (line for line in lines if re.search(r"(?i)error\b", line))
    return next(errors, lines[-1] if lines else f"exit code {ran.exit_code}")[:300]


def _read(spec: CommandSpec, invocation: Invocation, ran: Ran) -> Result:
    converter = Converter(spec.name, invocation.snapshot, spec.encoding)
    found: set[Diagnostic | None] = set()
    try:
        for name, item in spec.parse(invocation, ran):
            if path := project_path(invocation, ran, name):
                item["message"] = item["message"].replace(str(ran.root), ".")
                found.add(converter.diagnostic(path, item))
    except (ValueError, KeyError, TypeError) as error:
        raise NoAnswer(f"failed: {failure_reason(ran)}{spec.advice(ran)}") from error
    return spec.result(invocation, ran, sorted(filter(None, found)))


def _batches(names: Sequence[str], room: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for name in names:
        if batch and size + len(name) > room:
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += len(name) + 3
    if batch:
        yield batch
