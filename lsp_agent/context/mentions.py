"""What the user's words point at: `@file`, `@file:10-20`, `@symbol`, names, and lines of a trace or diff.

This reads the disk.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from lsp_agent.context.excerpts import Excerpts
from lsp_agent.context.nearby_files import place_of
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.images import is_named_as_an_image
from lsp_agent.core.text import Location, Position, Range
from lsp_agent.project.libraries import is_in_a_library
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.symbols.outline import definitions
from lsp_agent.symbols.paths import is_secondary
from lsp_agent.symbols.results import Symbol
from lsp_agent.workspace.snapshot import Snapshot

_MENTION = re.compile(r"""(?<![\w@`])@(?:"([^"\n]+)"|(\S+))""")
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?")
_PLACE = re.compile(r"""([^\s"'`(@]{1,300}\.\w+)["'`]?(?::|\(|,? (?:at |on )?line )(\d{1,9})""")
_FILE = re.compile(r"(?<![\w@/.-])[\w./-]{1,300}\.[A-Za-z]\w*(?![\w/(]|[:.]\w)")
_QUOTED_OUTPUT = re.compile(r"<output\b.*?</output>", re.DOTALL)
_WORD = re.compile(r"(?<![\w@/.-])(`?)([^\W\d]\w*(?:(?:\.|::)[^\W\d]\w*)*)(?![\w/-])(\(?)")
_SPELLED_AS_CODE = re.compile(r"[_.:]|[a-z][A-Z]")
_IN_A_SENTENCE = re.compile(r"[\w,] ")
_DIFF = re.compile(r"^\+\+\+ b/(.+?)\t?$|^@@ -[\d,]+ \+(\d{1,9})\S* @@.*\n((?: .*\n)*)", re.MULTILINE)
_MAX_NAMES = 6
_MAX_PLAIN_NAMES = 2
_LONGEST_NAMED = 60
_MAX_PLACES = 5
_MAX_NAMED_FILES = 3
_MAX_MENTIONS = 30
_MAX_NAMESAKES = 3


def add_mentions(
    words: str, excerpts: Excerpts, snapshot: Snapshot, index: SymbolIndex, folders: Sequence[str]
) -> list[str]:
    """Gives the files that were meant. A word that names nothing is left alone: it may be a decorator."""
    paths: list[str] = []
    for name in _mentioned(words):
        paths += _add_file(name, excerpts, snapshot, folders) or _add_symbol(name, excerpts, snapshot, index)
    return list(dict.fromkeys(paths))


def add_named_files(
    words: str, excerpts: Excerpts, snapshot: Snapshot, folders: Sequence[str], known: Collection[str]
) -> list[str]:
    """Those that are named with no `@`. An ignored one, which may be private, needs the `@`."""
    names = [*dict.fromkeys(_FILE.findall(_MENTION.sub("", _QUOTED_OUTPUT.sub("", words))))][:_MAX_MENTIONS]
    found = (_file_named(name, excerpts, snapshot, folders) for name in names)
    paths = [path for path in found if path and path not in known and snapshot.paths_ending(path)]
    return [
        added for path in paths[:_MAX_NAMED_FILES] for added in _add_file(path, excerpts, snapshot, ["."])
    ]


def missing_files(words: str, snapshot: Snapshot) -> Iterator[str]:
    """The mentions that have the ending of one of the project's files, and name none."""
    for mention in _mentioned(words):
        name = span[1] if (span := _LINES.fullmatch(mention)) else mention
        ending = posixpath.splitext(name)[1]
        tail = posixpath.normpath(name).rpartition("../")[2]
        if not ending or is_named_as_an_image(name) or snapshot.paths_ending(tail) or snapshot.text(name):
            continue
        if any(path.endswith(ending) for path in snapshot.paths()):
            yield mention


def mentioned_images(words: str, snapshot: Snapshot, folders: Sequence[str]) -> Iterator[str]:
    """The paths of those that exist. A screenshot is often ignored by git, and so not listed."""
    for name in filter(is_named_as_an_image, _mentioned(words)):
        spellings = [posixpath.join(folder, name) for folder in folders]
        endings = snapshot.paths_ending(name)
        if len(endings) == 1:
            spellings += endings
        for spelling in spellings:
            with suppress(ToolError):
                if (snapshot.root / (path := snapshot.resolve(spelling))).is_file():
                    yield path
                    break
        else:
            raise UserError(f"@{name} names no image in this project. Attach one that lies elsewhere.")


def _mentioned(words: str) -> Iterator[str]:
    for quoted, bare in _MENTION.findall(words)[:_MAX_MENTIONS]:
        if name := quoted or re.sub(r"(\(\)|'s)?[.,;:!?)\]'\"]*$", "", bare):
            yield name


def add_names(words: str, excerpts: Excerpts, snapshot: Snapshot, index: SymbolIndex) -> None:
    """The definitions of words that have no `@`: those that read as code, and then plain ones."""

    def homes(names: Iterable[str]) -> Iterator[list[Symbol]]:
        for name in [*dict.fromkeys(names)][:_MAX_MENTIONS]:
            yield index.find(snapshot, name, exact=True, limit=_MAX_NAMESAKES + 1)

    said = [*_WORD.finditer(_QUOTED_OUTPUT.sub("", words))]
    as_code = homes(word[2] for word in said if _reads_as_code(word))
    plain = homes(word[2] for word in said if not _reads_as_code(word))
    for symbol in chain(
        *islice((found for found in as_code if 0 < len(found) <= _MAX_NAMESAKES), _MAX_NAMES),
        *islice(filter(_is_one_function, plain), _MAX_PLAIN_NAMES),
    ):
        for found in definitions(symbol.path, excerpts.text(symbol.path)):
            if found.qualified_name == symbol.qualified_name:
                place = place_of(symbol.path, found.name, found.name_position)
                if len(found.range.lines) <= _LONGEST_NAMED:
                    excerpts.add_around(place)
                else:
                    excerpts.add_definition(place, ())


def _reads_as_code(word: re.Match[str]) -> bool:
    quote, name, call = word.groups()
    is_proper = name[0].isupper() and _IN_A_SENTENCE.match(
        word.string, max(0, word.start() - 2), word.start()
    )
    return len(name) > 1 and bool(quote or call or is_proper or _SPELLED_AS_CODE.search(name))


def _is_one_function(symbols: Sequence[Symbol]) -> bool:
    """Methods, values and the helpers of tests are too often called by everyday words."""
    return len(symbols) == 1 and symbols[0].kind == "function" and not is_secondary(symbols[0].path)


def _changed_lines(words: str) -> Iterator[tuple[str, str]]:
    """The first of each hunk of a diff."""
    path = ""
    for name, start, unchanged in _DIFF.findall(words):
        path = name or path
        if path and start:
            yield path, str(int(start) + unchanged.count("\n"))


def named_places(
    words: str, excerpts: Excerpts, snapshot: Snapshot, folders: Sequence[str] = (".",)
) -> list[Location]:
    """Such as `a.py:12` and `File "a.py", line 12`. The last come first, as a trace ends at the fault."""
    places: list[Location] = []
    named = (*_changed_lines(words), *reversed(_PLACE.findall(_MENTION.sub("", words))))
    own = ((name, number) for name, number in named if not is_in_a_library(name.replace("\\", "/")))
    for name, number in [*dict.fromkeys(own)][:_MAX_MENTIONS]:
        path = _file_named(name, excerpts, snapshot, folders)
        line = int(number) - 1
        if path and 0 <= line < len(lines := excerpts.lines(path)):
            indent = len(lines[line]) - len(lines[line].lstrip())
            places.append(
                Location(path, Range(Position(line, indent), Position(line, len(lines[line].rstrip()))))
            )
    return places[:_MAX_PLACES]


def _add_file(name: str, excerpts: Excerpts, snapshot: Snapshot, folders: Sequence[str]) -> list[str]:
    span = _LINES.fullmatch(name)
    path = _file_named(span[1] if span else name, excerpts, snapshot, folders)
    if path is None:
        return []
    wanted = (
        range(max(0, int(span[2]) - 1), int(span[3] or span[2])) if span else range(len(excerpts.lines(path)))
    )
    if not excerpts.add(path, wanted[: len(excerpts.lines(path))]):
        for found in sorted(definitions(path, excerpts.text(path)), key=lambda found: found.depth):
            excerpts.add(path, [found.name_line])
    return [path]


def _file_named(name: str, excerpts: Excerpts, snapshot: Snapshot, folders: Sequence[str]) -> str | None:
    """By its path from the first folder that has it, or by the end of its path if only one file has that."""
    for folder in folders:
        with suppress(ToolError):
            path = snapshot.resolve(name if folder == "." else posixpath.join(folder, name))
            if excerpts.text(path):
                return path
    endings = snapshot.paths_ending(name)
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
