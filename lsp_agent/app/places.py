"""Finds the places that a text cites, such as `cart.py:12`, `a.py#L72` or `[x](src/a.py)`."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from lsp_agent.core.errors import UserError
from lsp_agent.workspace.snapshot import Snapshot

_LINE = re.compile(r"(?<=\w)(?::|#L)(\d{1,9})(?:[:-]L?\d{1,9})?")
_LINK = re.compile(r"\]\(<?([^()<>\n:#]+)>?\)")
_START = re.compile(r"""(?:^|(?<=[\s`'"(\[<*]))\S""")
_ARGUMENT = re.compile(r"(.+?):(\d{1,9})(?:-(\d{1,9})|:\d+)?:?")  # as compilers print it, or with a last line
_LONGEST_PATH = 200
_MAX_PLACES = 500


@dataclass(frozen=True)
class Place:
    text: str  # as it is written
    path: str
    line: int  # from 0


def places_in(text: str, snapshot: Snapshot) -> list[Place]:
    """Only those that name exactly one of the project's files. This reads the disk."""
    root = f"{snapshot.root.as_posix()}/"
    places = {}
    for spellings in [*_candidates(text)][:_MAX_PLACES]:
        for written, name, line in spellings:
            if found := _file(name.replace("\\", "/").removeprefix(root).removeprefix("./"), snapshot):
                places[written] = Place(written, found, line)
                break
    return list(places.values())


def _candidates(text: str) -> Iterator[list[tuple[str, str, int]]]:
    """For each citation, the ways to read it. A name may hold spaces, so the longest comes first."""
    for line in _LINE.finditer(text):
        before = text[max(0, line.start() - _LONGEST_PATH) : line.start()].rpartition("\n")[2]
        names = (before[start.start() :] for start in _START.finditer(before))
        yield [(name + line[0], name, max(int(line[1]) - 1, 0)) for name in names]
    for link in _LINK.finditer(text):
        yield [(link[1], link[1], 0)]


def _file(name: str, snapshot: Snapshot) -> str | None:
    for spelling in (name, unquote(name)):
        endings = snapshot.paths_ending(spelling)
        if spelling in endings:
            return spelling
        if len(endings) == 1:
            return endings[0]
    return None


def named_place(argument: str, folder: Path) -> tuple[Path, range | None]:
    """The file or folder of a command's `PATH[:LINE[-LINE]]`, and its lines from 0. This reads the disk."""
    numbered = None if os.path.lexists(folder / argument) else _ARGUMENT.fullmatch(argument)
    name = numbered[1] if numbered else argument
    if not (name and os.path.exists(folder / name)):  # noqa: PTH110 (unlike Path.exists, it never raises)
        raise UserError(f"There is no file or folder {name}.")
    lines = range(int(numbered[2]) - 1, int(numbered[3] or numbered[2])) if numbered else None
    if lines is not None and (not lines or lines.start < 0):
        raise UserError(f"{argument}: lines are counted from 1.")
    return folder / name, lines
