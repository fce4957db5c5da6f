"""Tool errors for a quotation that matches nowhere, or more than once."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process

from lsp_agent.core.errors import ToolError
from lsp_agent.tools.editing.matching import SearchedFile, contents
from lsp_agent.tools.excerpts import quoted

MAX_LISTED_TWINS = 100
_MAX_CANDIDATES = 3
_MIN_LIKENESS = 55
_CLOSE_TO_THE_BEST = 10
_PROBES = 4
_PLACES_A_PROBE = 25
_COMPARED_CHARACTERS = 4000


def ambiguous(path: str, lines: Sequence[int], advice: str) -> ToolError:
    numbers = [str(line + 1) for line in dict.fromkeys(lines[:MAX_LISTED_TWINS])]
    count = f"more than {MAX_LISTED_TWINS}" if lines[MAX_LISTED_TWINS:] else len(lines)
    noun = "line" if len(numbers) == 1 else "lines"
    message = f"The text to replace is in {path} {count} times, at {noun} {', '.join(numbers)}."
    return ToolError("ambiguous_match", message, advice, path, lines[0] + 1)


def missing(path: str, document: SearchedFile, old: str) -> ToolError:
    message = f"The text to replace is not in {path}."
    places = _nearest(document.lines, [line.strip() for line in contents(old.strip())])
    if not places:
        return ToolError(
            "no_match", message, "Nothing there is like it. Check the path, or read the file.", path
        )
    nearest = "\n".join(quoted(path, document.lines, place) for place in places)
    suggestion = "Copy the lines exactly as the file has them, with their indentation and without numbers."
    return ToolError("no_match", f"{message} The nearest:\n{nearest}", suggestion, path, places[0].start + 1)


def _nearest(file_lines: Sequence[str], wanted: Sequence[str]) -> list[range]:
    """Compares whole passages only where one of the quotation's longest lines has a lookalike."""
    lines = [line.strip() for line in file_lines]
    probes = sorted(enumerate(wanted), key=lambda probe: -len(probe[1]))[:_PROBES]
    starts = {
        max(0, found - index)
        for index, probe in probes
        for _, _, found in process.extract(
            _compared([probe]), lines, scorer=fuzz.ratio, limit=_PLACES_A_PROBE
        )
    }
    passage = _compared(wanted)
    likeness = {start: _likeness(passage, _compared(lines[start : start + len(wanted)])) for start in starts}
    bar = max(_MIN_LIKENESS, max(likeness.values(), default=0) - _CLOSE_TO_THE_BEST)
    chosen: list[int] = []
    for start in sorted(starts, key=lambda start: (-likeness[start], start)):
        if likeness[start] >= bar and all(abs(start - other) >= len(wanted) for other in chosen):
            chosen.append(start)
    return [range(start, start + len(wanted)) for start in chosen[:_MAX_CANDIDATES]]


def _compared(lines: Sequence[str]) -> str:
    return "\n".join(lines)[:_COMPARED_CHARACTERS]


def _likeness(passage: str, candidate: str) -> float:
    """A quotation of part of one line is compared with the likest part."""
    is_fragment = "\n" not in passage and 2 * len(passage) < len(candidate)
    return 0.8 * fuzz.partial_ratio(passage, candidate) if is_fragment else fuzz.ratio(passage, candidate)
