"""A Jupyter notebook as the text of its cells, and the way back that keeps every other byte.

The text is in the "percent" format of Jupytext and VS Code: a line `# %%` starts a cell. Drafts and logs hold
the notebook's JSON, so an undo brings outputs back too.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate, product
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Indel

from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import FileText, digest, split_lines
from lsp_agent.workspace.disk import MAX_FILE_BYTES

HOW_TO_EDIT = "edit this text, not the JSON. A line `# %%` or `# %% [markdown]` starts a cell"
_MARKER = re.compile(r"^# %%(?: \[(markdown|raw)\])?[ \t]*(?:\n|\Z)", re.MULTILINE)
# A cell's own line that reads like a marker is shown with a backslash.
_LIKE_A_MARKER = re.compile(r"^# (\\*%%)", re.MULTILINE)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_MAX_READ_BYTES = 64 * 2**20
_DECODER = json.JSONDecoder()
_EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    # Offsets in the JSON. A cell that was read from the percent format has none.
    span: range = range(0)
    source_span: range = range(0)

    @property
    def marker(self) -> str:
        return f"# %% [{self.kind}]\n" if self.kind in ("markdown", "raw") else "# %%\n"

    @property
    def body(self) -> str:
        return _LIKE_A_MARKER.sub(r"# \\\1", self.source) + "\n" if self.source else ""


@dataclass(frozen=True)
class Notebook:
    json_text: str
    cells: tuple[Cell, ...]
    list_span: range  # of the list of cells
    has_ids: bool

    @cached_property
    def text(self) -> FileText:
        return FileText("".join(cell.marker + cell.body for cell in self.cells))

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """Each line of `text`, after the line of the JSON that holds it. So the checkers' numbers apply."""
        numbers = (
            n for cell in self.cells for n in (self.line_at(cell.span.start), *self.source_lines(cell))
        )
        return [*zip(numbers, split_lines(self.text), strict=True)]

    @cached_property
    def script(self) -> FileText:
        """The code cells alone, each line under its number in the JSON where those differ."""
        lines: list[str] = []
        for cell in (cell for cell in self.cells if cell.kind == "code"):
            for number, line in zip(self.source_lines(cell), split_lines(cell.body), strict=True):
                lines += *["\n"] * (number - len(lines)), line
        return FileText("".join(lines))

    def source_lines(self, cell: Cell) -> list[int]:
        """For each line of a cell, the line of the JSON that holds it, from 0."""
        numbers = [self.line_at(cell.source_span.start)]
        if self.json_text[cell.source_span.start] == "[":
            numbers = [
                self.line_at(span.start)
                for part, span in _values(self.json_text, cell.source_span.start)
                for _ in split_lines(part)
            ]
        count = len(split_lines(cell.body))
        return (numbers + numbers[-1:] * count)[:count]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset)

    def with_text(self, path: str, text: str) -> FileText:
        """The JSON with these cells. One that stays, moves or is edited keeps its outputs and metadata."""
        wanted = _read_percent(path, text)
        own = {new: self.cells[old] for old, new in paired(self.cells, wanted)}
        pieces = [
            self._edited(own[n], cell) if n in own else self._new(cell, n) for n, cell in enumerate(wanted)
        ]
        whole = self.json_text
        if not (self.cells and pieces):
            listed = f"[{self._break(2)}{self._comma(2).join(pieces)}{self._break(1)}]" if pieces else "[]"
            return FileText(whole[: self.list_span.start] + listed + whole[self.list_span.stop :])
        first, last = self.cells[0].span, self.cells[-1].span
        comma = whole[first.stop : self.cells[1].span.start] if self.cells[1:] else self._comma(2)
        return FileText(whole[: first.start] + comma.join(pieces) + whole[last.stop :])

    @cached_property
    def _line_ends(self) -> list[int]:
        return [*accumulate(map(len, split_lines(self.json_text)))]

    def _edited(self, cell: Cell, wanted: Cell) -> str:
        whole, span = self.json_text, cell.source_span
        source = wanted.source if cell.source.endswith("\n") else wanted.source.rstrip("\n")
        if source == cell.source:
            return whole[cell.span.start : cell.span.stop]
        written = self._dumped(_lines(source) if whole[span.start] == "[" else source, 3)
        return whole[cell.span.start : span.start] + written + whole[span.stop : cell.span.stop]

    def _new(self, cell: Cell, number: int) -> str:
        fields: dict[str, Any] = {"cell_type": cell.kind, "metadata": {}}
        fields["source"] = _lines(cell.source.rstrip("\n"))
        if cell.kind == "code":
            fields |= {"execution_count": None, "outputs": []}
        if self.has_ids:
            fields["id"] = digest(self.json_text, cell.source, str(number))[:8]
        return self._dumped(dict(sorted(fields.items())), 2)

    def _dumped(self, value: object, depth: int) -> str:
        """Laid out as the file is."""
        is_escaped = self.json_text.isascii() and re.search(r"\\u(?!00[0-7])", self.json_text) is not None
        if not self._break(0):
            return json.dumps(value, ensure_ascii=is_escaped, separators=(",", ":"))
        indent = self._break(1).removeprefix(self._break(0))
        return json.dumps(value, ensure_ascii=is_escaped, indent=indent).replace("\n", self._break(depth))

    def _break(self, depth: int) -> str:
        """A line end and the indentation after it. Nothing, in a file that is one line."""
        layout = re.match(r"\{(\r?\n)([ \t]*)", self.json_text)
        return layout[1] + layout[2] * depth if layout else ""

    def _comma(self, depth: int) -> str:
        return "," + self._break(depth)


def is_named_as_a_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def notebook_at(path: str, text: str | None) -> Notebook | None:
    """None for another file, and for a notebook that is broken, or that an editor shows converted."""
    return notebook_in(text) if text and is_named_as_a_notebook(path) else None


def large_notebook(file: Path) -> Notebook | None:
    """One whose outputs make it too large for a draft. It can still be read. This reads the disk."""
    with suppress(OSError):
        if is_named_as_a_notebook(file.name) and MAX_FILE_BYTES < file.stat().st_size <= _MAX_READ_BYTES:
            return _parsed.__wrapped__(file.read_text("utf-8-sig", "replace"))
    return None


def by_cell(path: str, text: str) -> str:
    """A notebook's cells, or any other file's own text."""
    notebook = notebook_at(path, text)
    return notebook.text if notebook else text


def new_notebook(path: str, text: str) -> FileText:
    """From its JSON or its cells."""
    empty = notebook_in(_EMPTY)
    assert empty
    return FileText(text) if notebook_in(text) else empty.with_text(path, text)


def notebook_in(text: str) -> Notebook | None:
    return _parsed(text) if text.startswith("{") and '"nbformat"' in text else None


@lru_cache(maxsize=16)
def _parsed(text: str) -> Notebook | None:
    try:
        has_ids = json.loads(text).get("nbformat_minor", 0) >= 5
        _, listed = _members(text, 0)["cells"]
        cells = []
        for cell, span in _values(text, listed.start):
            source = "".join(cell["source"])
            cells.append(Cell(cell["cell_type"], source, span, _members(text, span.start)["source"][1]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return Notebook(text, tuple(cells), listed, has_ids)


def paired(old: Sequence[Cell], new: Sequence[Cell]) -> list[tuple[int, int]]:
    """The cells that are the same in two versions: those that stay, then that move, then that are edited."""
    old_keys, new_keys = ([(cell.marker, cell.source.rstrip("\n")) for cell in side] for side in (old, new))
    steps = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes()
    runs = [(tag, range(a, b), range(c, d)) for tag, a, b, c, d in steps]
    candidates = [pair for tag, was, now in runs if tag == "equal" for pair in zip(was, now, strict=True)]
    gone = [n for tag, was, _ in runs if tag != "equal" for n in was]
    come = [n for tag, _, now in runs if tag != "equal" for n in now]
    candidates += [(a, b) for a, b in product(gone, come) if old_keys[a] == new_keys[b]]
    edited = [
        (a, b)
        for tag, was, now in runs
        if tag == "replace"
        for a, b in product(was, now)
        if old[a].marker == new[b].marker
    ]
    candidates += sorted(
        edited, key=lambda it: Indel.normalized_distance(old[it[0]].source, new[it[1]].source)
    )
    pairs: dict[int, int] = {}
    taken = set()
    for a, b in candidates:
        if a not in pairs and b not in taken:
            pairs[a] = b
            taken.add(b)
    return sorted(pairs.items())


def _read_percent(path: str, text: str) -> list[Cell]:
    lead, *parts = _MARKER.split(text)
    if lead.strip() or any(re.search(r"(?m)^# %%", body) for body in parts[1::2]):
        message = f"{path} is a notebook: all text must be in a cell, and a `# %%` line takes no title."
        raise ToolError(
            "not_a_cell", message, "Start each cell with a line `# %%` or `# %% [markdown]`.", path
        )
    cells = (Cell(kind or "code", body) for kind, body in zip(parts[::2], parts[1::2], strict=True))
    return [replace(cell, source=_unescaped(cell.source.removesuffix("\n"))) for cell in cells]


def _unescaped(source: str) -> str:
    return _LIKE_A_MARKER.sub(lambda line: "# " + line[1].removeprefix("\\"), source)


def _lines(source: str) -> list[str]:
    """As Jupyter saves a source."""
    return source.splitlines(keepends=True)


def _values(text: str, start: int) -> Iterator[tuple[Any, range]]:
    """Those of the JSON list at `start`, with their offsets. An object gives names and values in turn."""
    offset = start + 1
    while (gap := _BETWEEN_VALUES.match(text, offset)) and text[gap.end()] not in "]}":
        value, offset = _DECODER.raw_decode(text, gap.end())
        yield value, range(gap.end(), offset)


def _members(text: str, start: int) -> dict[str, tuple[Any, range]]:
    found = [*_values(text, start)]
    return {name: value for (name, _), value in zip(found[::2], found[1::2], strict=True)}
