"""Starts a child, and ends it with all that it started."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.process import guardian
from lsp_agent.process.variables import child_environment

_DRAIN_SECONDS = 0.1


async def spawn(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None
) -> asyncio.subprocess.Process:
    """Start a process with all three streams piped. The caller must `end` it."""
    await _guard()
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=child_environment(environment or {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    guardian.watch(process.pid)
    return process


async def end(process: asyncio.subprocess.Process) -> None:
    """Kill the process and all that it started, and close its pipes. Nothing else may be reading them."""
    await _kill(process.pid, has_exited=process.returncode is not None)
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
    guardian.forget(process.pid)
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
    await _guard()
    transport, watcher = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Watcher(sinks),
        *command,
        cwd=folder,
        env=child_environment(environment),
        stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
        start_new_session=True,
    )
    guardian.watch(transport.get_pid())
    try:
        pipe = transport.get_pipe_transport(0)
        if isinstance(pipe, asyncio.WriteTransport):
            pipe.write(stdin)
            pipe.close()
        await asyncio.wait([watcher.exited], timeout=timeout)
        return transport.get_returncode()
    finally:
        await _kill(transport.get_pid(), has_exited=watcher.exited.done())
        await asyncio.wait([watcher.exited])
        await asyncio.wait([watcher.drained], timeout=_DRAIN_SECONDS)  # a daemon may hold the pipes
        transport.close()


async def launch(command: Sequence[str]) -> None:
    """Start something that is the user's from then on, such as their browser."""

    def start() -> None:
        nowhere = subprocess.DEVNULL
        child = subprocess.Popen(
            command,
            env=child_environment({}),
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
        )
        threading.Thread(target=child.wait, daemon=True).start()

    await asyncio.to_thread(start)


def quick_output(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None, stdin: bytes = b""
) -> bytes | None:
    """The standard output of a command that ends at once, or None if it fails. This blocks."""
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command,
            cwd=folder,
            env=child_environment(environment or {}),
            input=stdin,
            capture_output=True,
            timeout=10,
            check=True,
        ).stdout
    return None


def completed(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Runs a command to its end, however long that takes. This blocks."""
    variables = child_environment(environment)
    return subprocess.run(command, cwd=folder, env=variables, input=stdin, capture_output=True, check=False)


def succeeds(command: Sequence[str], folder: Path) -> bool:
    return quick_output(command, folder) is not None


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


async def _guard() -> None:
    if not guardian.is_ready():
        await asyncio.to_thread(guardian.start)


async def _kill(pid: int, *, has_exited: bool) -> None:
    if sys.platform == "win32":
        if not has_exited:
            command = ["taskkill", "/F", "/T", "/PID", str(pid)]
            await asyncio.to_thread(subprocess.run, command, capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    guardian.forget(pid)
