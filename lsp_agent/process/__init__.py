"""Every child process starts here, with no provider key in its environment, and ends with its children."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from lsp_agent.process import guardian

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD)?|PAT|CREDENTIALS?|AUTH|CUSTOM_HEADERS)(_|$)|PASSWORD$",
    re.I,
)
_PROVIDERS = ("ANTHROPIC_", "OPENAI_", "OPENROUTER_")
_QUIET = {"NO_COLOR": "1", "TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}
_PROJECT_PROGRAMS = (".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts", "node_modules/.bin")
_DRAIN_SECONDS = 0.1
_key_variables: set[str] = set()


def withhold(*variables: str) -> None:
    """Keep these from every child too: the settings name them as holding keys."""
    _key_variables.update(variables)


def secret_variables() -> dict[str, str]:
    names = (name for name in os.environ if name in _key_variables or _SECRET_NAME.search(name))
    return {name: os.environ[name] for name in names if not name.startswith("GIT_CONFIG_")}


def users_credentials() -> dict[str, str]:
    """For a program that the user has approved to act as them. A provider's key is never among these."""
    return {name: value for name, value in secret_variables().items() if not is_provider_variable(name)}


def is_provider_variable(name: str) -> bool:
    return name.upper() in map(str.upper, _key_variables) or name.upper().startswith(_PROVIDERS)


def for_commands(root: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """As in a shell with the project's environment active, and nobody at the keyboard. This blocks."""
    own = [str(root / folder) for folder in _PROJECT_PROGRAMS if (root / folder).is_dir()]
    return {**_QUIET, "PATH": os.pathsep.join([*own, *os.get_exec_path()]), **variables}


def shell_line(command: str) -> list[str]:
    """This blocks."""
    if sys.platform == "win32":
        return ["powershell", "-NoProfile", "-NonInteractive", "-Command", command]
    return [shutil.which("bash", path=os.defpath) or "/bin/sh", "-c", command]


@cache
def bundled_program(distribution: str, name: str) -> Path | None:
    """A program that a dependency installed beside us. It need not be on PATH, and no project can swap it."""
    try:
        files = metadata.files(distribution) or ()
    except metadata.PackageNotFoundError:
        return None
    found = (Path(str(file.locate())).resolve() for file in files if file.name in (name, f"{name}.exe"))
    return next((file for file in found if file.is_file()), None)


def program_on_path(name: str, project: Path) -> Path | None:
    """The user's own program. Folders inside the project are passed over, even when PATH names them."""
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    outside = (str(folder) for folder in folders if not folder.resolve().is_relative_to(project))
    found = shutil.which(name, path=os.pathsep.join(outside))
    return Path(found) if found and Path(found).is_absolute() else None


async def spawn(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None
) -> asyncio.subprocess.Process:
    """Start a process with all three streams piped. The caller must `end` it."""
    await _guard()
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=_environment(environment or {}),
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
        env=_environment(environment),
        stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
        start_new_session=True,
    )
    guardian.watch(transport.get_pid())
    try:
        if isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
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
            env=_environment({}),
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
        )
        threading.Thread(target=child.wait, daemon=True).start()

    await asyncio.to_thread(start)


def succeeds(command: Sequence[str], folder: Path) -> bool:
    """For a command that ends at once. This blocks."""
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            command, cwd=folder, env=_environment({}), input=b"", capture_output=True, timeout=10, check=True
        )
        return True
    return False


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


def _environment(added: Mapping[str, str]) -> dict[str, str]:
    secret = secret_variables()
    return {**{name: value for name, value in os.environ.items() if name not in secret}, **added}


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
