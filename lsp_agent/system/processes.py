"""Starts a child so that it cannot outlive us, and ends it with all that it started.

A child is started from a `Start`, and does nothing until it has been adopted and sent the start's `go`.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsp_agent.system import programs

if sys.platform == "win32":
    from lsp_agent.system import job_objects
else:
    from lsp_agent.system import guardian


@dataclass(frozen=True)
class Start:
    line: list[str] | str  # one string is for the system's own shell
    options: dict[str, Any]  # for `Popen`
    go: bytes  # to be written first to its input
    is_apart: bool  # from our terminal, so that Ctrl-C does not reach it


def prepare(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], *, has_input: bool, is_apart: bool
) -> Start:
    """Raises `OSError` if there is no such program. This blocks."""
    program = programs.locate(command[0], folder.absolute(), variables)
    line: list[str] | str = [str(program), *command[1:]]
    options: dict[str, Any] = {"cwd": folder, "env": variables, "stdin": subprocess.PIPE}
    if sys.platform == "win32":
        job_objects.contain_ourselves()
        if programs.is_batch_file(program):
            line = programs.batch_line(program, command[1:], variables)
        elif program.name.lower() == "cmd.exe" and len(command) == 3 and command[1] == "/c":
            line = command[2]  # it would not understand the quoting that other programs get
        apart = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        options["creationflags"] = job_objects.SUSPENDED | (apart if is_apart else 0)
        return Start(line, options, b"", is_apart)
    else:  # noqa: RET505 (mypy checks one branch for each system)
        guardian.start()
        options["start_new_session"] = is_apart
        return Start(guardian.held(line, variables, has_input=has_input), options, guardian.GO, is_apart)


def adopt(pid: int, start: Start) -> None:
    if sys.platform == "win32":
        job_objects.adopt(pid)
    else:
        guardian.watch(-pid if start.is_apart else pid)


def kill(pid: int, *, has_exited: bool) -> None:
    """End a child that was started apart, and all that it started."""
    if sys.platform == "win32":
        if not job_objects.terminate(pid) and not has_exited:
            with suppress(OSError):
                os.kill(pid, signal.SIGTERM)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    forget(pid)


def forget(pid: int) -> None:
    """For a child that has ended."""
    if sys.platform == "win32":
        job_objects.forget(pid)
    else:
        guardian.forget(pid)
        guardian.forget(-pid)


def start_detached(command: Sequence[str], variables: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Start something that is meant to outlive us. This blocks."""
    options: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    if sys.platform == "win32":
        with suppress(PermissionError):  # the editor's own job may let nothing leave
            flags = subprocess.CREATE_BREAKAWAY_FROM_JOB | subprocess.CREATE_NO_WINDOW
            return subprocess.Popen(command, env=variables, creationflags=flags, **options)
    return subprocess.Popen(command, env=variables, start_new_session=True, **options)


def lower_our_priority() -> None:
    if sys.platform == "win32":
        job_objects.lower_our_priority()
    else:
        with suppress(OSError):
            os.nice(10)
