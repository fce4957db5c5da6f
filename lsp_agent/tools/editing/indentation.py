"""Carrying the model's indentation over to the file's: a level more or less, and tabs for spaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from lsp_agent.tools.editing.matching import BLANKS, indent_of

_TAB_WIDTHS = (4, 2, 8, 3)  # likeliest first
_INDENTED_WITH_TABS = re.compile(r"\n\t+\S")
_INDENTED_WITH_SPACES = re.compile(r"\n  +\S")


@dataclass(frozen=True)
class _Reading:
    tab_width: int
    shift: int  # columns that the file's lines stand to the right of the model's

    def columns(self, line: str) -> int:
        return len(indent_of(line).expandtabs(self.tab_width)) + self.shift

    def reindented(self, line: str, *, tabs: bool) -> str:
        if not line.strip(BLANKS):
            return ""
        levels, rest = divmod(self.columns(line), self.tab_width)
        return ("\t" * levels + " " * rest if tabs else " " * self.columns(line)) + line.lstrip(BLANKS)


def fitted(
    old: Sequence[str], own: Sequence[str], new: Sequence[str], file: str, *, may_shift: bool = True
) -> list[str] | None:
    """`new`, indented as `own` is to `old`. None if no one rule takes all of `old` to `own`."""
    pairs = {
        (indent_of(quoted), indent_of(real)) for quoted, real in zip(old, own, strict=True) if real.strip()
    }
    own_indents = "".join(real for _, real in pairs)
    agree = all(quoted == real for quoted, real in pairs)
    if agree and (own_indents or not _brings_spaces_to_tabs(new, file)):
        return list(new)
    if may_shift and (moved := _moved(pairs, new)) is not None:
        return moved
    reading = _reading(pairs or {("", "")}, _step(old, new))
    if not reading or (reading.shift and not may_shift):
        return None
    if any(reading.columns(line) < 0 for line in new if line.strip(BLANKS)):
        return None
    shows_style = any(real not in ("", " ") for _, real in pairs)  # one space only aligns a comment
    tabs = "\t" in own_indents if shows_style else file.count("\n\t") > file.count("\n  ")
    return [reading.reindented(line, tabs=tabs) for line in new]


def _moved(pairs: set[tuple[str, str]], new: Sequence[str]) -> list[str] | None:
    """A model that copies the file's tabs means its spaces too, so only the margin is changed."""
    if not any("\t" in quoted and "\t" in real for quoted, real in pairs):
        return None
    quoted, real = min(pairs)
    extra = quoted.removesuffix(real)
    lacking = real.removesuffix(quoted)
    extra, lacking = (extra, "") if len(quoted) > len(real) else ("", lacking)
    if " " in (extra, lacking) or any(lacking + quoted != extra + real for quoted, real in pairs):
        return None
    if not all(line.startswith(extra) for line in new if line.strip(BLANKS)):
        return None
    return [lacking + line.removeprefix(extra) if line.strip(BLANKS) else "" for line in new]


def _reading(pairs: set[tuple[str, str]], step: int | None) -> _Reading | None:
    """Prefers a tab as wide as the model's own step, then a width at which its lines need no shift."""
    has_tabs = any("\t" in quoted + real for quoted, real in pairs)
    readings: list[_Reading] = []
    for width in _TAB_WIDTHS:
        shift, *others = {
            len(real.expandtabs(width)) - len(quoted.expandtabs(width)) for quoted, real in pairs
        }
        # One column is not a level: it is a patch line that lost its mark, or gained a space after it.
        is_levels = shift % width == 0 if has_tabs else abs(shift) != 1
        if not others and is_levels and (not shift or width in (4, 2, step)):
            readings.append(_Reading(width, shift))
    return min(readings, key=lambda found: (found.tab_width != step, found.shift != 0), default=None)


def _step(*sides: Sequence[str]) -> int | None:
    """The spaces that the model indents a level by, where its lines show that."""
    # A first line with no indentation may only have been quoted without it.
    whole = (side if side and indent_of(side[0]) else side[1:] for side in sides)
    depths = ([len(line) - len(line.lstrip(" ")) for line in side if line.strip()] for side in whole)
    rises = (deeper - depth for side in depths for depth, deeper in pairwise(side))
    return min((rise for rise in rises if rise > 1), default=None)


def _brings_spaces_to_tabs(new: Sequence[str], file: str) -> bool:
    spaces_only = any(line.startswith("  ") for line in new) and not any("\t" in line for line in new)
    return spaces_only and _indents_with_tabs(file)


@lru_cache(maxsize=1)
def _indents_with_tabs(file: str) -> bool:
    return bool(_INDENTED_WITH_TABS.search(file)) and not _INDENTED_WITH_SPACES.search(file)
