"""Applying a file's hunks one after another, each at the one place that it can mean."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import restored
from lsp_agent.core.text import split_lines
from lsp_agent.tools.editing.matching import SearchedFile, Span, contents
from lsp_agent.tools.editing.misses import ambiguous, missing
from lsp_agent.tools.editing.placeholders import refuse_placeholders
from lsp_agent.tools.editing.replacing import (
    Replacement,
    candidates,
    replaced,
    without_last_ending,
    without_numbers,
)
from lsp_agent.tools.patches.hunks import PatchHunk, malformed
from lsp_agent.tools.patches.scopes import reach, scopes

MAX_HUNKS = 500  # each costs a pass over the file
_MAX_MISCOUNT = 5  # lines by which a stated number may be off and still choose between twins
_SAY_WHERE = "Give more lines of context, or name the enclosing definition after @@."


def apply_hunks(path: str, text: str, *, hunks: Sequence[PatchHunk]) -> str:
    if len(hunks) > MAX_HUNKS:
        message = f"The patch has {len(hunks):,} hunks for {path}; the limit is {MAX_HUNKS}."
        raise malformed(message, "Send them in several patches.")
    shift = 0  # how far the last hunk's end now is from where the patch puts it
    previous = 0
    for number, hunk in enumerate(hunks, 1):
        document = SearchedFile(text)
        moved = hunk if hunk.line is None else replace(hunk, line=hunk.line + shift)
        try:
            found = _place(path, document, moved, previous) if hunk.old else _insertion(path, document, moved)
            refuse_placeholders(path, without_numbers(hunk.old), without_numbers(hunk.new))
        except ToolError as refusal:
            if len(hunks) > 1:
                refusal.message = f"Hunk {number} of {len(hunks)}: {refusal.message}"
            raise
        text = replaced(document, [found])
        ends_open = document.ends_open if hunk.final_newline is None else not hunk.final_newline
        text = without_last_ending(text) if ends_open else text
        previous = found.span.line + len(split_lines(found.text))
        if hunk.line is not None:
            shift = previous - (hunk.line + len(split_lines(hunk.old)))
    return text


def _place(path: str, document: SearchedFile, hunk: PatchHunk, previous: int) -> Replacement:
    """The stated line wins if the text is exactly there. Then the headers do, then the strictest match."""
    regions = scopes(document.lines, hunk.headers)
    starts = _starts_under(document.lines, regions, len(split_lines(hunk.old)))
    readings = map(list, candidates(document, hunk.old, hunk.new, from_line_start=True))
    outside: list[Replacement] = []
    for strictness, found in enumerate(readings):
        if strictness == 0 and (stated := _stated(found, hunk)):
            return stated[0]
        if inside := [each for each in found if not regions or each.span.line in starts]:
            chosen = _one_of(path, document, inside, hunk, previous)
            # A slip can turn the lines that were meant into an exact copy of others.
            is_elsewhere = hunk.line not in (None, chosen.span.line)
            if is_elsewhere and (rival := _stated(chain.from_iterable(readings), hunk)):
                raise ambiguous(path, sorted((chosen.span.line, rival[0].span.line)), _SAY_WHERE)
            return chosen
        outside = outside or found
    if not outside:
        raise missing(path, document, without_numbers(hunk.old))
    # A header with no block under it is just some line above the hunk.
    has_block = any(
        line.strip() for region in regions for line in document.lines[region.start + 1 : region.stop]
    )
    below = [each for each in outside if each.span.line >= regions[0].start]
    if below and not has_block:
        return _one_of(path, document, below, hunk, previous)
    line = outside[0].span.line + 1
    message = f"The lines to replace are at line {line} of {path}, not under {hunk.headers[-1]!r}."
    raise ToolError("no_match", message, "Correct the @@ line, or the lines under it.", path, line)


def _stated(places: Iterable[Replacement], hunk: PatchHunk) -> list[Replacement]:
    return [each for each in places if each.span.line == hunk.line]


def _starts_under(lines: Sequence[str], blocks: Sequence[range], length: int) -> set[int]:
    return {line for block in blocks for line in range(block.start - length + 1, reach(lines, block).stop)}


def _one_of(
    path: str, document: SearchedFile, twins: list[Replacement], hunk: PatchHunk, previous: int
) -> Replacement:
    if hunk.ends_file and twins[-1].span.end == len(document.text):
        return twins[-1]
    if len(twins) > 1 and (stated := hunk.line) is not None:
        nearest, second, *_ = sorted(twins, key=lambda twin: abs(twin.span.line - stated))
        distance = abs(nearest.span.line - stated)
        if distance <= _MAX_MISCOUNT and 3 * distance < abs(second.span.line - stated):
            return nearest
    # Hunks come in the file's order.
    later = [twin for twin in twins if twin.span.line >= previous] or twins
    if len(later) == 1:
        return later[0]
    raise ambiguous(path, [twin.span.line for twin in twins], _SAY_WHERE)


def _insertion(path: str, document: SearchedFile, hunk: PatchHunk) -> Replacement:
    """For a hunk with no context, which only the patch's own word can place."""
    line = len(document.lines) if hunk.ends_file or not document.lines else hunk.line
    if line is None or not 0 <= line <= len(document.lines):
        message = f"The patch adds lines to {path}, but does not show where."
        raise malformed(message, "Give a line of context before or after them.")
    text = document.ending_at(max(0, line - 1)).join(contents(restored(hunk.new)))
    return Replacement(Span(line, document.starts[line], document.starts[line]), text)
