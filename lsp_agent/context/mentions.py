"""What the user's words point at: `@file`, `@file:10-20`, `@symbol`, and lines as in a stack trace.

This reads the disk.
"""

import re

from lsp_agent.context.excerpts import Excerpts
from lsp_agent.context.navigator import place_of
from lsp_agent.core.errors import Refusal
from lsp_agent.core.text import Location, Position, Range
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.outline import definitions
from lsp_agent.workspace.snapshot import Snapshot

_MENTION = re.compile(r"""(?<![\w@`])@(?:"([^"\n]+)"|(\S+))""")
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?")
_PLACE = re.compile(r"""([^\s"'`(@]{1,300}\.\w+)["'`]?(?::|\(|,? (?:at |on )?line )(\d{1,9})""")
_MAX_PLACES = 5
_MAX_MENTIONS = 30
_MAX_NAMESAKES = 3


def add_mentions(words: str, excerpts: Excerpts, snapshot: Snapshot, index: SymbolIndex) -> list[str]:
    """Gives the files that were meant. A word that names nothing is left alone: it may be a decorator."""
    paths: list[str] = []
    for quoted, bare in _MENTION.findall(words)[:_MAX_MENTIONS]:
        name = quoted or re.sub(r"(\(\)|'s)?[.,;:!?)\]'\"]*$", "", bare)
        if name:
            paths += _add_file(name, excerpts, snapshot) or _add_symbol(name, excerpts, snapshot, index)
    return list(dict.fromkeys(paths))


def named_places(words: str, excerpts: Excerpts, snapshot: Snapshot) -> list[Location]:
    """Such as `a.py:12` and `File "a.py", line 12`. The last come first, as a trace ends at the fault."""
    places: list[Location] = []
    for name, number in [*dict.fromkeys(reversed(_PLACE.findall(_MENTION.sub("", words))))][:_MAX_MENTIONS]:
        path, line = _file_named(name, excerpts, snapshot), int(number) - 1
        if path and 0 <= line < len(lines := excerpts.lines(path)):
            indent = len(lines[line]) - len(lines[line].lstrip())
            places.append(
                Location(path, Range(Position(line, indent), Position(line, len(lines[line].rstrip()))))
            )
    return places[:_MAX_PLACES]


def _add_file(name: str, excerpts: Excerpts, snapshot: Snapshot) -> list[str]:
    span = _LINES.fullmatch(name)
    path = _file_named(span[1] if span else name, excerpts, snapshot)
    if path is None:
        return []
    wanted = (
        range(max(0, int(span[2]) - 1), int(span[3] or span[2])) if span else range(len(excerpts.lines(path)))
    )
    if not excerpts.add(path, wanted[: len(excerpts.lines(path))]):
        for found in sorted(definitions(path, excerpts.text(path)), key=lambda found: found.depth):
            excerpts.add(path, [found.name_line])
    return [path]


def _file_named(name: str, excerpts: Excerpts, snapshot: Snapshot) -> str | None:
    """By its path from the root, or by the end of its path if only one file has that."""
    try:
        if excerpts.text(path := snapshot.resolve(name)):
            return path
    except Refusal:
        return None
    endings = [path for path in snapshot.paths() if path.endswith(f"/{name}")]
    return endings[0] if len(endings) == 1 else None


def _add_symbol(name: str, excerpts: Excerpts, snapshot: Snapshot, index: SymbolIndex) -> list[str]:
    symbols = index.find(snapshot, name, exact=True, limit=_MAX_NAMESAKES)
    for symbol in symbols:
        for found in definitions(symbol.path, excerpts.text(symbol.path)):
            if found.qualified_name == symbol.qualified_name and not excerpts.add(
                symbol.path, found.range.lines
            ):
                excerpts.add_definition(
                    place_of(symbol.path, found.name, found.name_position), (), in_question=True
                )
    return [symbol.path for symbol in symbols]
