"""On Linux and macOS, ends our children if we are killed, when none of our own code can run any more.

A shell holds the other end of a pipe, on which it is told what to kill. The pipe closes with us.
A child starts as a shell too, and becomes its program only when it reads `GO`. That is sent once the
guardian knows of it. If we die before, it reads the end of its input, and exits.
"""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

assert sys.platform != "win32"

GO = b"\n"
_SCRIPT = (
    "exec 3<&0; (while read -r line; do targets=$line; done <&3; "
    'for target in $targets; do kill -s KILL -- "$target"; done) >/dev/null 2>&1 &'
)
# dash drops a variable whose name it cannot spell, and macOS keeps the loader's from its own programs.
_SURVIVES_A_SHELL = re.compile(r"(?!DYLD_)[A-Za-z_][A-Za-z0-9_]*")
_targets: set[int] = set()  # as `kill` takes them: a process, or a group by its negative
_pipe: list[int] = []  # empty until it has started
_starting = threading.Lock()
_telling = threading.Lock()  # never held while waiting


def start() -> None:
    """This blocks the first time."""
    with _starting, suppress(OSError):
        if not _pipe:
            theirs, ours = os.pipe()
            subprocess.run(
                ["/bin/sh", "-c", _SCRIPT], stdin=theirs, cwd="/", env={}, start_new_session=True, check=False
            )
            os.close(theirs)
            os.set_blocking(ours, False)
            _pipe.append(ours)


def held(command: Sequence[str], variables: Mapping[str, str], *, has_input: bool) -> list[str]:
    """The command line that waits for `GO`. A shell reads a pipe by the byte, so it takes no more."""
    lost = [f"{name}={value}" for name, value in variables.items() if not _SURVIVES_A_SHELL.fullmatch(name)]
    if lost and "=" not in command[0]:
        command = ["/usr/bin/env", "--", *lost, *command]
    script = 'read -r _ && exec "$@"' + ("" if has_input else " </dev/null")
    return ["/bin/sh", "-c", script, "sh", *command]


def watch(target: int) -> None:
    with _telling:
        _targets.add(target)
        _tell()


def forget(target: int) -> None:
    """Its number may soon be another's."""
    with _telling:
        _targets.discard(target)
        _tell()


def _tell() -> None:
    for pipe in _pipe:
        with suppress(OSError):
            os.write(pipe, " ".join(map(str, _targets)).encode() + b"\n")
