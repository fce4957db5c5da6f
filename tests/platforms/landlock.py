"""Stands in for sandbox-exec on Linux. It holds a command to the profile's rules on paths, and to no others.

As on a Mac, a hidden file is there and cannot be opened. Unlike there, any folder can be listed.
"""

import ctypes
import os
import re
import struct
import sys
from contextlib import suppress
from pathlib import Path

CREATE, ADD_RULE, RESTRICT = 444, 445, 446
NO_NEW_PRIVILEGES = 38
READ, LIST, WRITE_TO_A_FILE, ALL = 0b101, 0b1000, 0b10, 2**14 - 1
libc = ctypes.CDLL(None)


def is_available():
    return libc.syscall(CREATE, None, 0, 1) >= 2


def grants(place, rules):
    """Landlock can only allow, so a folder that holds an exception is granted entry by entry."""
    if any(place in path.parents for path, _ in rules):
        with suppress(OSError):
            for child in place.iterdir():
                if not child.is_symlink():
                    yield from grants(child, rules)
    elif rights := [rights for path, rights in rules if place.is_relative_to(path)][-1]:
        yield place, rights


def main(arguments):
    at = arguments.index("-p")
    parameters = dict(word.removeprefix("-D").split("=", 1) for word in arguments[:at])
    profile, *command = arguments[at + 1 :]
    assert profile.count("(") == profile.count(")")
    rules = [(Path("/"), READ), (Path("/dev/null"), READ | WRITE_TO_A_FILE)]
    for action, operations, name in re.findall(r'\((allow|deny) ([^(]+) \(subpath \(param "(\w+)"', profile):
        rights = 0 if action == "deny" else ALL if "file-write*" in operations else READ
        rules.append((Path(parameters[name]), rights))
    ruleset = libc.syscall(CREATE, struct.pack("Q", ALL), 8, 0)
    for place, rights in [(Path("/"), LIST), *grants(Path("/"), rules)]:
        with suppress(FileNotFoundError):
            handle = os.open(place, os.O_PATH)
            rights &= ALL if place.is_dir() else READ | WRITE_TO_A_FILE
            libc.syscall(ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
            os.close(handle)
    libc.prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    assert libc.syscall(RESTRICT, ruleset, 0) == 0
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
