"""Ends our children if we are killed, when none of our own code can run any more.

A shell holds the other end of a pipe, on which it is told the process groups. The pipe closes with us.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

_SCRIPT = (
    "exec 3<&0; (while read -r line; do groups=$line; done <&3; "
    'for group in $groups; do kill -s KILL -- "-$group"; done) >/dev/null 2>&1 &'
)
_groups: set[int] = set()
_pipe: list[int] = []  # empty until it has started
_starting = threading.Lock()


def is_ready() -> bool:
    return bool(_pipe) or sys.platform == "win32"


def start() -> None:
    """This blocks."""
    with _starting, suppress(OSError):
        if not is_ready():
            theirs, ours = os.pipe()
            subprocess.run(
                ["/bin/sh", "-c", _SCRIPT], stdin=theirs, cwd="/", env={}, start_new_session=True, check=False
            )
            os.close(theirs)
            os.set_blocking(ours, False)
            _pipe.append(ours)


def watch(group: int) -> None:
    _groups.add(group)
    _tell()


def forget(group: int) -> None:
    """Its number may soon be another's."""
    _groups.discard(group)
    _tell()


def _tell() -> None:
    for pipe in _pipe:
        with suppress(OSError):
            os.write(pipe, " ".join(map(str, _groups)).encode() + b"\n")
