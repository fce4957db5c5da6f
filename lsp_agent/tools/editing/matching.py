"""Where text that the model quoted stands in a file.

File and quotation are both reduced to one key a line, and the keys are searched as one string, so a
search takes time in proportion to the file however alike its lines are.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate

from lsp_agent.core.text import line_ending, split_lines, well_formed

BLANKS = " \t"
PLAIN_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_INDENT = re.compile(r"[ \t]+")
_INSIDE_A_WORD = re.compile(r"(?<=\w)\w")


class Tolerance(IntEnum):
    """What a match may differ in. Each also allows what those before it do."""

    INVISIBLE = 0  # what the model is never shown: line ends, undecodable bytes, neutralised tags
    TYPOGRAPHY = 1  # trailing blanks and the shape of quotes
    INDENTATION = 2


@dataclass(frozen=True)
class Span:
    line: int  # the one that it starts on
    start: int
    end: int


def contents(text: str) -> list[str]:
    """The text between line ends: always one piece more than there are ends."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def indent_of(line: str) -> str:
    indent = _INDENT.match(line)  # unlike lstrip, does not copy a huge line
    return indent[0] if indent else ""


def keys_of(text: str, tolerance: Tolerance) -> list[str]:
    """Characters are swapped one for one, so a column in a key gives the column in its line."""
    text = well_formed(text).replace("‹", "<")
    if tolerance is Tolerance.INVISIBLE:
        return contents(text)
    for typographic, plain in PLAIN_QUOTES.items():
        text = text.replace(typographic, plain)
    strip = str.strip if tolerance is Tolerance.INDENTATION else str.rstrip
    return [strip(line, BLANKS) for line in contents(text)]


class SearchedFile:
    """A file to search. `text` always ends its last line, as the model cannot see whether the file does."""

    def __init__(self, text: str) -> None:
        self.lines = split_lines(text)
        self.ends_open = bool(text) and not text.endswith(("\r", "\n"))
        if self.ends_open:
            self.lines[-1] += line_ending(self.lines[-2]) if len(self.lines) > 1 else "\n"
        self.text = "".join(self.lines)
        self.starts = [0, *accumulate(map(len, self.lines))]
        self._keyed: dict[Tolerance, tuple[str, list[int]]] = {}

    def ending_at(self, line: int) -> str:
        return line_ending(self.lines[min(line, len(self.lines) - 1)][-2:]) if self.lines else "\n"

    def spans(self, quotation: str, tolerance: Tolerance, *, from_line_start: bool) -> Iterator[Span]:
        """Every place that matches, in order, including those that overlap."""
        loose = tolerance > Tolerance.INVISIBLE
        if loose and not quotation.strip():
            return
        keys = keys_of(quotation, tolerance)
        parts = contents(quotation)
        # A blank that the key leaves out still says that the quotation starts or ends with its line.
        lost_indent = bool(indent_of(parts[0])) and not indent_of(keys[0])
        before = "\n" if from_line_start or lost_indent else ""
        after = "\n" if loose and parts[-1].endswith(tuple(BLANKS)) else ""
        wanted = "\n".join(keys)
        needle = before + wanted + after
        haystack, _ = self._keys(tolerance)
        found = 0 if before else 1
        while (found := haystack.find(needle, found)) >= 0:
            start = found + len(before)
            end = start + len(wanted)
            found += 1
            if loose and any(_INSIDE_A_WORD.match(haystack, edge) for edge in (start, end)):
                continue
            (first, start), (last, end) = self._place(start, tolerance), self._place(end, tolerance)
            if after:
                end = self.starts[last + 1] - len(self.ending_at(last))
            yield Span(first, start, end)

    def _keys(self, tolerance: Tolerance) -> tuple[str, list[int]]:
        """The keys, each after a line feed, and where each starts."""
        if tolerance not in self._keyed:
            keys = keys_of(self.text, tolerance)
            starts = list(accumulate([len(key) + 1 for key in keys], initial=1))
            self._keyed[tolerance] = "\n" + "\n".join(keys), starts
        return self._keyed[tolerance]

    def _place(self, key_offset: int, tolerance: Tolerance) -> tuple[int, int]:
        """The line, and the offset in `text`."""
        _, key_starts = self._keys(tolerance)
        line = bisect_right(key_starts, key_offset) - 1
        column = key_offset - key_starts[line]
        if column and tolerance is Tolerance.INDENTATION:
            column += len(indent_of(self.lines[line]))
        return line, self.starts[line] + column
