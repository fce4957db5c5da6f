"""Starts a child, and ends it with all that it started."""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.process.variables import child_environment
from lsp_agent.system import processes

_DRAIN_SECONDS = 0.1
_QUICK_SECONDS = 10


async def spawn(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None
) -> asyncio.subprocess.Process:
    """Start a process with all three streams piped. The caller must `end` it."""
    start = await _prepared(command, folder, environment or {}, has_input=True)
    options = {**start.options, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    if isinstance(start.line, str):
        process = await asyncio.create_subprocess_shell(start.line, **options)
    else:
        process = await asyncio.create_subprocess_exec(*start.line, **options)
    processes.adopt(process.pid, start)
    assert process.stdin
    process.stdin.write(start.go)
    return process


async def spawn_module(
    name: str, project: Path, arguments: Sequence[str] = (), environment: Mapping[str, str] | None = None
) -> asyncio.subprocess.Process:
    """Start a module of ours in another Python, which imports nothing from the project."""
    variables = {**(environment or {}), "PYTHONPATH": await asyncio.to_thread(_import_path, project)}
    return await spawn([sys.executable, "-P", "-m", name, *arguments], Path(sys.base_prefix), variables)


def _import_path(project: Path) -> str:
    """Ours, less the project's folders. Python itself finds a virtual environment that is in the project."""
    folders = (Path(entry).resolve() for entry in sys.path if Path(entry).is_absolute())
    return os.pathsep.join(str(folder) for folder in folders if not folder.is_relative_to(project))


async def end(process: asyncio.subprocess.Process) -> None:
    """Kill the process and all that it started, and close its pipes. Nothing else may be reading them."""
    processes.kill(process.pid, has_exited=process.returncode is not None)
    if process.stdin:
        process.stdin.close()
    await process.communicate()


async def output_of(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None
) -> bytes | None:
    """A short command's standard output, or None if it fails."""
    try:
        process = await spawn(command, folder, environment)
    except OSError:
        return None
    try:
        output, _ = await process.communicate()
    except BaseException:
        await end(process)
        raise
    processes.forget(process.pid)
    return output if process.returncode == 0 else None


async def run(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    sinks: Sequence[Callable[[bytes], None]],
    timeout: float | None,
    stdin: bytes = b"",
) -> int | None:
    """The exit code, or None if time ran out. `sinks` take its output and its errors.

    Whatever the command leaves running ends with it.
    """
    start = await _prepared(command, folder, environment, has_input=bool(stdin))
    loop = asyncio.get_running_loop()
    if isinstance(start.line, str):
        transport, watcher = await loop.subprocess_shell(lambda: _Watcher(sinks), start.line, **start.options)
    else:
        transport, watcher = await loop.subprocess_exec(lambda: _Watcher(sinks), *start.line, **start.options)
    processes.adopt(transport.get_pid(), start)
    try:
        pipe = transport.get_pipe_transport(0)
        if isinstance(pipe, asyncio.WriteTransport):
            pipe.write(start.go + stdin)
            pipe.close()
        await asyncio.wait([watcher.exited], timeout=timeout)
        return transport.get_returncode()
    finally:
        processes.kill(transport.get_pid(), has_exited=watcher.exited.done())
        await asyncio.wait([watcher.exited])
        await asyncio.wait([watcher.drained], timeout=_DRAIN_SECONDS)  # a daemon may hold the pipes
        transport.close()


async def launch(command: Sequence[str]) -> None:
    """Start something that is the user's from then on, such as their browser."""

    def start() -> None:
        child = processes.start_detached(command, child_environment({}))
        threading.Thread(target=child.wait, daemon=True).start()

    await asyncio.to_thread(start)


def quick_output(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None, stdin: bytes = b""
) -> bytes | None:
    """The standard output of a command that ends at once, or None if it fails. This blocks."""
    with suppress(OSError, subprocess.SubprocessError):
        done = completed(command, folder, environment or {}, stdin, _QUICK_SECONDS)
        return None if done.returncode else done.stdout
    return None


def completed(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    stdin: bytes = b"",
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Runs a command to its end. This blocks, and cannot be cancelled, so Ctrl-C must reach the command."""
    start = processes.prepare(command, folder, child_environment(environment), has_input=True, is_apart=False)
    pipe = subprocess.PIPE
    is_shell = isinstance(start.line, str)
    with subprocess.Popen(start.line, shell=is_shell, stdout=pipe, stderr=pipe, **start.options) as child:
        try:
            processes.adopt(child.pid, start)
            output, errors = child.communicate(start.go + stdin, timeout)
        except BaseException:
            child.kill()
            raise
        finally:
            processes.forget(child.pid)
    return subprocess.CompletedProcess(command, child.returncode, output, errors)


class _Watcher(asyncio.SubprocessProtocol):
    def __init__(self, sinks: Sequence[Callable[[bytes], None]]) -> None:
        self._sinks = sinks
        self.exited = asyncio.get_running_loop().create_future()
        self.drained = asyncio.get_running_loop().create_future()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._sinks[fd - 1](data)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


async def _prepared(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], *, has_input: bool
) -> processes.Start:
    variables = child_environment(environment)
    return await asyncio.to_thread(
        processes.prepare, command, folder, variables, has_input=has_input, is_apart=True
    )
