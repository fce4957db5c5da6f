"""Line differences between two texts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from lsp_agent.core.review import Hunk
from lsp_agent.core.text import split_lines
from lsp_agent.workspace.notebooks import Cell, Notebook, notebook_in, paired

# The longest common subsequence reads best, but takes a bit of memory for each pair of lines.
_MAX_LINE_PAIRS = 10**9
_SAMPLE = 10_000  # characters: comparing them takes quadratic time
_ALIKE = 0.6


def line_hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """The fewest changed lines. Where a hunk could stand in several places, it stands in the last."""
    numbers: dict[str, int] = {}
    old_numbers, new_numbers = (
        [numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new)
    )
    opcodes = Indel.opcodes if len(old) * len(new) <= _MAX_LINE_PAIRS else Levenshtein.opcodes
    hunks: list[Hunk] = []
    for step in opcodes(old_numbers, new_numbers):
        if step.tag != "equal":
            removed, added = old[step.src_start : step.src_end], new[step.dest_start : step.dest_end]
            hunk = Hunk(step.src_start, tuple(removed), tuple(added))
            hunks.append(_joined(hunks.pop(), hunk, old) if hunks and hunks[-1].end == hunk.start else hunk)
    limits = [*(hunk.start - 1 for hunk in hunks[1:]), len(old)]
    return [_slid_down(hunk, old, limit) for hunk, limit in zip(hunks, limits, strict=False)]


def hunks_between(old: str, new: str) -> list[Hunk]:
    """Hunks as a person would count them: changes with only blank lines between them are one."""
    return [*_hunks_between(old, new)]


@lru_cache(maxsize=256)  # most files of a long draft are as they were at the last step
def _hunks_between(old: str, new: str) -> Sequence[Hunk]:
    if (by_cell := _cell_hunks(old, new)) is not None:
        return by_cell
    lines = split_lines(old)
    hunks: list[Hunk] = []
    for hunk in line_hunks(lines, split_lines(new)):
        close = hunks and not "".join(lines[hunks[-1].end : hunk.start]).strip()
        hunks.append(_joined(hunks.pop(), hunk, lines) if close else hunk)
    return hunks


def changed_lines(old: str, new: str) -> list[Hunk]:
    """The fewest changed lines that lie within the hunks of `hunks_between`."""
    by_cell = _cell_hunks(old, new)
    if by_cell is None:
        return line_hunks(split_lines(old), split_lines(new))
    return [
        replace(part, start=hunk.start + part.start)
        for hunk in by_cell
        for part in line_hunks(hunk.old, hunk.new)
    ]


def spanning_hunk(old: Sequence[str], new: Sequence[str], start: int = 0) -> Hunk:
    """One hunk, from the first line that differs to the last."""
    same = Prefix.similarity(old, new)
    old, new = old[same:], new[same:]
    tail = Postfix.similarity(old, new)
    return Hunk(start + same, tuple(old[: len(old) - tail]), tuple(new[: len(new) - tail]))


def is_rewritten(old: str, new: str | None) -> bool:
    """Whether most lines of a text are gone, and not merely touched, as by a new indentation."""
    lines = set(split_lines(old))
    if 2 * len(lines.intersection(split_lines(new or ""))) >= len(lines):
        return False
    return Indel.normalized_similarity(old[:_SAMPLE], (new or "")[:_SAMPLE]) <= _ALIKE


def similarity(old: str, new: str) -> float:
    """The share of two texts that stands in lines which both have, from 0 to 1."""
    if old == new:
        return 1
    lines = _line_counts(old) & _line_counts(new)
    shared = sum(len(line) * count for line, count in lines.items())
    return 0.999 * shared / max(len(old), len(new))  # the same lines in another order are not the same text


@lru_cache(maxsize=1024)
def _line_counts(text: str) -> Counter[str]:
    return Counter(split_lines(text))


def apply_hunks(text: str, hunks: Iterable[Hunk]) -> str:
    lines = split_lines(text)
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end), reverse=True):
        lines[hunk.start : hunk.end] = hunk.new
    return "".join(lines)


def with_new_lines(hunks: Iterable[Hunk]) -> Iterator[tuple[Hunk, range]]:
    """Each hunk, with the numbers that its new lines have once all the hunks are applied."""
    shift = 0
    for hunk in hunks:
        start = hunk.start + shift
        yield hunk, range(start, start + len(hunk.new))
        shift += len(hunk.new) - len(hunk.old)


def follow_line(line: int, hunks: Iterable[Hunk]) -> range:
    """Where a line is after the hunks: its own new place, or the lines that replaced it."""
    shift = 0
    for hunk in hunks:
        if line < hunk.start:
            break
        if line < hunk.end:
            return range(hunk.start + shift, hunk.start + shift + len(hunk.new))
        shift += len(hunk.new) - len(hunk.old)
    return range(line + shift, line + shift + 1)


def _cell_hunks(old: str, new: str) -> list[Hunk] | None:
    """For two notebooks: a hunk inside each cell that stays, and one for the cells that come or go between.

    The braces and commas between cells belong to the latter, so any choice of the hunks gives valid JSON.
    """
    before, after = notebook_in(old), notebook_in(new)
    if not (before and after):
        return None
    old_lines, new_lines = split_lines(old), split_lines(new)
    cuts = [(0, 0)]
    for was, now in paired(before.cells, after.cells):
        inside = _inside(before, before.cells[was], old_lines), _inside(after, after.cells[now], new_lines)
        if inside[0] and inside[1] and inside[1].start > cuts[-1][1]:
            cuts += (inside[0].start, inside[1].start), (inside[0].stop, inside[1].stop)
    cuts.append((len(old_lines), len(new_lines)))
    hunks = (spanning_hunk(old_lines[a:b], new_lines[c:d], a) for (a, c), (b, d) in pairwise(cuts))
    return [hunk for hunk in hunks if hunk.old or hunk.new]


def _inside(notebook: Notebook, cell: Cell, lines: Sequence[str]) -> range:
    """The lines between a cell's braces. None of them, unless each brace has a line to itself."""
    first, last = notebook.line_at(cell.span.start), notebook.line_at(cell.span[-1])
    stand_alone = lines[first].strip() == "{" and lines[last].strip() in ("}", "},")
    return range(first + 1, last) if stand_alone else range(0)


def _joined(first: Hunk, second: Hunk, lines: Sequence[str]) -> Hunk:
    between = tuple(lines[first.end : second.start])
    return Hunk(first.start, first.old + between + second.old, first.new + between + second.new)


def _slid_down(hunk: Hunk, lines: Sequence[str], limit: int) -> Hunk:
    """One place for one change, so that a merge knows it when both sides made it."""
    if hunk.old and hunk.new:
        return hunk
    moved = hunk.old or hunk.new
    steps = 0
    while hunk.end + steps < limit and lines[hunk.end + steps] == moved[steps % len(moved)]:
        steps += 1
    turned = moved[steps % len(moved) :] + moved[: steps % len(moved)]
    return Hunk(hunk.start + steps, turned, ()) if hunk.old else Hunk(hunk.start + steps, (), turned)
