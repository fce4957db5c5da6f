"""Three-way merge: a proposal's hunks, carried over to a text that the user has changed since.

Unlike git's merge, changes on neighbouring lines do not conflict: people type right above a preview.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from lsp_agent.core.review import Hunk
from lsp_agent.core.text import FileText, line_ending, split_lines, well_formed
from lsp_agent.workspace.diff import apply_hunks, changed_lines, follow_line, hunks_between


@dataclass(frozen=True)
class Carried:
    original: Hunk  # in the base
    placed: Hunk  # in the current text
    conflict: bool


@dataclass(frozen=True)
class Merge:
    """`text` has every hunk that fits. Where one conflicts, the user's lines stand."""

    text: FileText | None
    hunks: tuple[Carried, ...]  # without those that the current text already has

    @property
    def conflicts(self) -> tuple[Hunk, ...]:
        return tuple(hunk.placed for hunk in self.hunks if hunk.conflict)


@lru_cache(maxsize=64)
def merge(base: FileText | None, proposed: FileText | None, current: FileText | None) -> Merge:
    if proposed in (current, base):
        return Merge(current, ())
    if base is None or proposed is None or current is None:
        if not same_but_for_line_ends(current, base):
            return irreconcilable(base, proposed, current)
        whole = _whole_file(base, proposed)
        return Merge(proposed, (Carried(whole, whole, conflict=False),))
    ours = hunks_between(base, proposed)
    if current == base:
        return Merge(proposed, tuple(Carried(hunk, hunk, conflict=False) for hunk in ours))
    base_lines = split_lines(base)
    lines = split_lines(current)
    theirs = changed_lines(*("".join(map(_comparable_line, side)) for side in (base_lines, lines)))
    carried = [found for hunk in ours if (found := _carry(hunk, theirs, base_lines, lines))]
    text = apply_hunks(current, (hunk.placed for hunk in carried if not hunk.conflict))
    return Merge(FileText(text), tuple(carried))


def moved(
    proposed: FileText | None, current: FileText | None, merged: FileText | None, *, conflict: bool
) -> Merge:
    """A file that moves is one hunk, from the user's text under its old name to its text under the new."""
    return Merge(merged, (Carried(_whole_file(None, proposed), _whole_file(current, merged), conflict),))


def irreconcilable(
    base: FileText | None, proposed: FileText | None, current: FileText | None = None
) -> Merge:
    whole = _whole_file(base, proposed)
    return Merge(current, (Carried(whole, whole, conflict=True),))


def _whole_file(base: str | None, proposed: str | None) -> Hunk:
    return Hunk(0, tuple(split_lines(base or "")), tuple(split_lines(proposed or "")))


def _comparable_line(line: str) -> str:
    """An editor may even out a file's line ends on opening it. That is not the user's typing."""
    return _bare(line) + ("\n" if line_ending(line) else "")


def same_but_for_line_ends(one: str | None, other: str | None) -> bool:
    if one is None or other is None:
        return one is other
    return [*map(_bare, split_lines(one))] == [*map(_bare, split_lines(other))]


def _bare(line: str) -> str:
    return well_formed(line.rstrip("\r\n"))


def _carry(hunk: Hunk, theirs: Sequence[Hunk], base: Sequence[str], lines: Sequence[str]) -> Carried | None:
    clashes = [other for other in theirs if _overlap(hunk, other)]
    if _already_made(hunk, theirs, base):
        return None
    if clashes:
        return Carried(hunk, replace(hunk, start=follow_line(hunk.start, theirs).start), conflict=True)
    start = hunk.start + sum(len(other.new) - len(other.old) for other in theirs if other.end <= hunk.start)
    old = tuple(lines[start : start + len(hunk.old)])
    ending_then = _ending_near(base, hunk.start)
    ending_now = _ending_near(lines, start)
    new = hunk.new
    if ending_then != ending_now:
        new = tuple(line.rstrip("\r\n") + (line_ending(line) and ending_now) for line in new)
    placed = Hunk(start, old, new)
    return Carried(hunk, placed, conflict=_would_join_lines(placed, lines))


def _overlap(ours: Hunk, theirs: Hunk) -> bool:
    both_insert_here = not ours.old and not theirs.old and ours.start == theirs.start
    return both_insert_here or (ours.start < theirs.end and theirs.start < ours.end)


def _already_made(hunk: Hunk, theirs: Sequence[Hunk], base: Sequence[str]) -> bool:
    inside = [other for other in theirs if hunk.start <= other.start and other.end <= hunk.end]
    region = "".join(map(_comparable_line, base[hunk.start : hunk.end]))
    made = apply_hunks(region, (replace(other, start=other.start - hunk.start) for other in inside))
    return bool(inside) and made == "".join(map(_comparable_line, hunk.new))


def _ending_near(lines: Sequence[str], index: int) -> str:
    nearby = reversed(lines[max(0, min(index, len(lines) - 1) - 1) : index + 1])
    return next(filter(None, map(line_ending, nearby)), "\n")


def _would_join_lines(hunk: Hunk, lines: Sequence[str]) -> bool:
    """A line with no ending has to stay the last."""
    if not hunk.new:
        return False
    follows_open_line = hunk.start > 0 and not line_ending(lines[hunk.start - 1])
    return follows_open_line or (hunk.end < len(lines) and not line_ending(hunk.new[-1]))
