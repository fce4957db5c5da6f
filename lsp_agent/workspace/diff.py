"""Line differences between two texts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import Indel, Levenshtein

from lsp_agent.core.review import Hunk
from lsp_agent.core.text import split_lines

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
    lines = split_lines(old)
    hunks: list[Hunk] = []
    for hunk in line_hunks(lines, split_lines(new)):
        close = hunks and not "".join(lines[hunks[-1].end : hunk.start]).strip()
        hunks.append(_joined(hunks.pop(), hunk, lines) if close else hunk)
    return hunks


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
