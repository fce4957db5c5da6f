"""The standard streams: what the user types at a terminal, and the encoding of what we print."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import suppress


def print_in_utf8() -> None:
    """On Windows, Python writes to a pipe in an old code page. Editors, CI logs and Git Bash read UTF-8."""
    for stream in (sys.stdout, sys.stderr) if sys.platform == "win32" else ():
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def is_in_the_foreground() -> bool:
    """A job in the background would be suspended if it read the terminal."""
    with suppress(OSError):
        return sys.platform == "win32" or os.tcgetpgrp(0) == os.getpgrp()
    return False


def typed_lines() -> Iterator[str]:
    """This blocks, until the input ends.

    Not sys.stdin, whose lock a waiting thread would still hold at exit. Not `os.read`, which on Windows
    gives the console's code page: `open` reads the console's own characters there, as UTF-8.
    """
    with open(0, "rb", buffering=0, closefd=False) as terminal:
        while data := terminal.read(2**14):
            yield data.decode("utf-8", "replace").strip()
