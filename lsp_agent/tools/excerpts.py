"""Part of something long, cut at a whole line."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

from lsp_agent.core.labels import MAX_LINE_CHARACTERS, capped, labelled, numbered
from lsp_agent.core.text import well_formed

MAX_CHARACTERS = 32_000
_LONGEST_LINE = MAX_LINE_CHARACTERS + 50
_MAX_QUOTED_LINES = 20


def fitting(lines: Iterable[str], characters: int) -> int:
    """How many of the lines one result has room for."""
    sizes = accumulate(len(capped(line)) for line in lines)
    return sum(1 for _ in takewhile(lambda size: size <= max(characters, _LONGEST_LINE), sizes))


def excerpt(path: str, lines: Sequence[str], shown: range) -> str:
    body = numbered(lines[shown.start : shown.stop], shown.start)
    span = f"{shown.start + 1}-{shown.stop} of {len(lines)}" if shown else "0 of 0"
    return well_formed(labelled("file", body, path=path, lines=span))


def quoted(path: str, lines: Sequence[str], wanted: range) -> str:
    """A short excerpt for a refusal. `wanted` may reach past either end of the file."""
    start = max(0, min(wanted.start, len(lines) - 1))
    stop = min(max(wanted.stop, start + 1), start + _MAX_QUOTED_LINES, len(lines))
    return excerpt(path, lines, range(start, stop))
