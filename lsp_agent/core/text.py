"""Text, lines and positions. Inside the program a position counts lines and code points from zero.

A file's text has no byte-order mark. Bytes that are not UTF-8 are held as lone surrogates, so that
writing the text gives the same bytes back.
"""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from typing import Literal, NewType

FileText = NewType("FileText", str)
"""The whole text of a file. A log stores each distinct one once."""

Encoding = Literal["utf-8", "utf-16", "utf-32"]

# `str.splitlines` also breaks at form feeds and U+2028, which editors and checkers do not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def split_lines(text: str) -> list[str]:
    """The lines as LSP counts them, each with its own ending."""
    return _LINE.findall(text)


def line_ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def well_formed(text: str) -> str:
    """The text as it can be sent to others: each undecodable byte becomes one U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], well_formed(text).replace("\r\n", "\n"))


def digest(*texts: str | None) -> str:
    hasher = hashlib.blake2b(digest_size=12)
    for text in texts:
        data = b"" if text is None else text.encode("utf-8", "surrogatepass")
        hasher.update(b"-" if text is None else b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()


def estimate_tokens(text: str) -> int:
    """For text that no provider has counted yet."""
    return -(-len(text.encode("utf-8", "replace")) // 4)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def brace_choices(glob: str) -> Iterator[str]:
    """Each way to choose from a glob's `{a,b}`. There may be very many."""
    parts = re.split(r"\{([^{}]*,[^{}]*)\}", glob)
    return map("".join, product(*(part.split(",") if n % 2 else [part] for n, part in enumerate(parts))))


def first_few(items: Sequence[str], limit: int) -> list[str]:
    return [*items[:limit], f"and {len(items) - limit:,} more"] if len(items) > limit else [*items]


@dataclass(frozen=True, order=True)
class Position:
    line: int
    column: int


@dataclass(frozen=True, order=True)
class Range:
    start: Position
    end: Position

    def touches(self, other: "Range") -> bool:
        return self.start <= other.end and other.start <= self.end

    @property
    def lines(self) -> range:
        """The lines that hold any of the range. One that ends at a line's start leaves that line out."""
        stops_short = self.end.column == 0 and self.end.line > self.start.line
        return range(self.start.line, self.end.line + (0 if stops_short else 1))


@dataclass(frozen=True, order=True)
class Location:
    path: str
    range: Range


@dataclass(frozen=True)
class TextEdit:
    range: Range
    text: str


class PositionMapper:
    """Converts between our positions and those of a peer that counts in its own code units.

    A position past the end of its line, or of the text, means that end.
    """

    def __init__(self, text: str, encoding: Encoding = "utf-32") -> None:
        self.text = text
        self._encoding = encoding
        self._lines = split_lines(text)
        if not self._lines or line_ending(self._lines[-1]):
            self._lines.append("")
        self._starts = [0, *accumulate(map(len, self._lines[:-1]))]

    def line(self, number: int) -> str:
        """A line without its ending, or nothing past the last."""
        return self._lines[number].rstrip("\r\n") if number < len(self._lines) else ""

    def from_units(self, line: int, units: int) -> Position:
        if line >= len(self._lines):
            return self.position(len(self.text))
        content = self.line(line)
        if content.isascii():
            return Position(line, min(units, len(content)))
        return Position(line, bisect_right(list(accumulate(map(self._width, content))), units))

    def to_units(self, position: Position) -> int:
        return sum(map(self._width, self.line(position.line)[: position.column]))

    def offset(self, position: Position) -> int:
        if position.line >= len(self._lines):
            return len(self.text)
        return self._starts[position.line] + min(position.column, len(self.line(position.line)))

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset) - 1
        return Position(line, offset - self._starts[line])

    def apply(self, edits: Iterable[TextEdit]) -> str:
        """The text after edits that do not overlap. Insertions at one place keep their order."""
        parts: list[str] = []
        kept_from = 0
        for edit in sorted(edits, key=lambda edit: edit.range):
            parts += self.text[kept_from : self.offset(edit.range.start)], edit.text
            kept_from = self.offset(edit.range.end)
        return "".join(parts) + self.text[kept_from:]

    def _width(self, character: str) -> int:
        if self._encoding == "utf-8":
            return len(character.encode("utf-8", "replace"))  # a surrogate stands for one byte
        return 2 if self._encoding == "utf-16" and character > "\uffff" else 1
