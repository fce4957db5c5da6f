"""Every child process starts here, with no provider key in its environment, and ends with its children."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

_SECRET_ENDINGS = ("_API_KEY", "_AUTH_TOKEN", "_ADMIN_KEY", "_CUSTOM_HEADERS", "_SIGNING_KEY")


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
    inherited = {name: value for name, value in os.environ.items() if not name.endswith(_SECRET_ENDINGS)}
    return await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env={**inherited, **(environment or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


async def end(process: asyncio.subprocess.Process) -> None:
    """Kill the process and all that it started, and close its pipes. Nothing else may be reading them."""
    if sys.platform == "win32":
        if process.returncode is None:
            command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            await asyncio.to_thread(subprocess.run, command, capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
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
    return output if process.returncode == 0 else None
