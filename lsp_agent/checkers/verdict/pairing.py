"""Which diagnostic after an edit is which from before it. Lines that merely moved are no news."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.review import Hunk

_LINE_NUMBER = re.compile(r"(?<=\bline )\d+")


@dataclass(frozen=True)
class Pairing:
    kept: dict[int, int]  # from an index before to an index after
    gone: list[Diagnostic]
    new: list[Diagnostic]


@dataclass(frozen=True)
class _Placed:
    found: Diagnostic
    edited: bool
    message: str  # without what an edit may change in passing
    place: int  # the hunk's index if edited; otherwise the line's number before the edit
    beside: int | None  # the first hunk that its lines meet or adjoin

    @property
    def rule(self) -> Hashable:
        return self.found.source, self.found.code, self.found.severity

    @property
    def is_about_a_block(self) -> bool:
        return self.found.severity != "error" or len(self.found.range.lines) > 1

    @property
    def wording(self) -> Hashable:
        return self.rule, self.message

    @property
    def spot(self) -> Hashable:
        return self.found.path, self.edited, self.place


# Each gives a key, or None where it does not apply. The surest comes first.
_Key = Callable[[_Placed], Hashable | None]
_SAME: tuple[_Key, ...] = (
    lambda d: None if d.edited else (d.spot, d.wording, d.found.range.start.column),
    lambda d: (d.spot, d.wording, d.found.line_text.strip()),
    lambda d: (d.wording, d.found.line_text.strip()) if d.edited else None,  # moved, even to another file
    lambda d: (d.spot, d.wording),
    # A warning about a block, such as the imports, starts elsewhere once a line is put before it.
    lambda d: (d.found.path, d.beside, d.wording) if d.beside is not None and d.is_about_a_block else None,
)
_REWORDED: _Key = lambda d: (d.spot, d.rule)  # noqa: E731
_ELSEWHERE: _Key = lambda d: (d.found.path, d.wording)  # noqa: E731


def pair(
    before: Sequence[Diagnostic],
    after: Sequence[Diagnostic],
    hunks: Mapping[str, Sequence[Hunk]],
    targets: Collection[int] = (),
    *,
    complete: bool = True,
    renamed: Collection[str] = (),
) -> Pairing:
    """A target, given by its index, counts as still there even when it is worded or placed anew.

    If `before` is not `complete`, a like diagnostic elsewhere in the file may have been there all along.
    `renamed` are the names of definitions that came or went: a message that quotes one may read otherwise.
    """
    old, new = _placed(before, hunks, renamed, is_after=False), _placed(after, hunks, renamed, is_after=True)
    kept: dict[int, int] = {}
    for key in (*_SAME, _REWORDED, *([_ELSEWHERE] if complete else [])):
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for index, placed in new.items():
            waiting[key(placed)].append(index)
        # Targets choose first: of two that cannot be told apart, the target is the one that stayed.
        for index in sorted(old, key=lambda index: index not in targets):
            name = key(old[index])
            if name is not None and waiting.get(name) and (key in _SAME or index in targets):
                kept[index] = waiting[name].popleft()
                del old[index], new[kept[index]]
    return Pairing(kept, [placed.found for placed in old.values()], [placed.found for placed in new.values()])


class _Side:
    """Where a file's hunks stand before the edit, or after it."""

    def __init__(self, hunks: Sequence[Hunk], *, is_after: bool) -> None:
        growth = [len(hunk.new) - len(hunk.old) if is_after else 0 for hunk in hunks]
        self._shifts = [0, *accumulate(growth)]
        self._starts = [hunk.start + shift for hunk, shift in zip(hunks, self._shifts, strict=False)]
        self._stops = [hunk.end + shift for hunk, shift in zip(hunks, self._shifts[1:], strict=True)]

    def place(self, found: Diagnostic, message: str) -> _Placed:
        lines = found.range.lines
        first = bisect_left(self._stops, lines.start)
        beside = first if first < len(self._starts) and self._starts[first] <= lines.stop else None
        passed = bisect_right(self._stops, lines.start)
        if passed < len(self._starts) and self._starts[passed] <= lines.start:
            return _Placed(found, edited=True, message=message, place=passed, beside=beside)
        return _Placed(
            found, edited=False, message=message, place=lines.start - self._shifts[passed], beside=beside
        )


def _placed(
    diagnostics: Sequence[Diagnostic],
    hunks: Mapping[str, Sequence[Hunk]],
    renamed: Collection[str],
    *,
    is_after: bool,
) -> dict[int, _Placed]:
    sides = {path: _Side(hunks.get(path, ()), is_after=is_after) for path in {d.path for d in diagnostics}}
    return {
        index: sides[found.path].place(found, _steady(found.message, renamed))
        for index, found in enumerate(diagnostics)
    }


def _steady(message: str, renamed: Collection[str]) -> str:
    message = _LINE_NUMBER.sub("", message)
    return re.sub(r"\w+", lambda word: "" if word[0] in renamed else word[0], message) if renamed else message
