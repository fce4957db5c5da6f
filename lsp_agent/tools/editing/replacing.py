"""Replacing text that the model quoted: at the one place that it can mean, or not at all."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from lsp_agent.core.text import line_ending
from lsp_agent.tools.editing.matching import BLANKS, SearchedFile, Span, Tolerance, contents, indent_of
from lsp_agent.tools.editing.misses import MAX_LISTED_TWINS, ambiguous, missing
from lsp_agent.tools.editing.placeholders import refuse_placeholders
from lsp_agent.tools.editing.rewriting import rewritten

_LINE_NUMBER = re.compile(r"^ *\d+\|", re.MULTILINE)
_LAST_ENDING = re.compile(r"(?:\r\n|\r|\n)\Z")


@dataclass(frozen=True)
class Replacement:
    span: Span
    text: str


def replace_text(path: str, text: str, *, old: str, new: str, everywhere: bool) -> str:
    document = SearchedFile(text)
    readings = candidates(document, old, new, from_line_start=False)
    enough = None if everywhere else MAX_LISTED_TWINS + 1
    found = next(filter(None, (list(islice(places, enough)) for places in readings)), None)
    if not found:
        raise missing(path, document, without_numbers(old))
    if len(found) > 1 and not everywhere:
        advice = "Quote more of the lines around the one that you mean, or set all to change every one."
        raise ambiguous(path, [each.span.line for each in found], advice)
    refuse_placeholders(path, without_numbers(old), without_numbers(new))
    result = replaced(document, found)
    if document.ends_open:
        return without_last_ending(result)
    ending = document.ending_at(len(document.lines))
    # The file keeps its final line end, unless taking that off is all that the edit does.
    return result + ending if result and not line_ending(result) and result + ending != text else result


def candidates(
    document: SearchedFile, old: str, new: str, *, from_line_start: bool
) -> Iterator[Iterator[Replacement]]:
    """The places that `old` may mean, apart for each way of reading it, strictest first."""
    places = partial(_replacements, document, old, new, from_line_start=from_line_start)
    yield places(Tolerance.INVISIBLE)
    # A copy with one slip may have two, so it is no better than a twin at another depth.
    if _count(places(Tolerance.TYPOGRAPHY)) >= _count(places(Tolerance.INDENTATION)):
        yield places(Tolerance.TYPOGRAPHY)
    yield places(Tolerance.INDENTATION)
    bare = without_numbers(old)
    if bare and all(_LINE_NUMBER.match(line) for line in contents(old) if line):
        # From a line's start only, or `3|bob` would be found in a file's `4|bob`.
        places = partial(_replacements, document, bare, without_numbers(new), from_line_start=True)
        stated = old.partition("|")[0].strip()
        for tolerance in Tolerance:
            # Where the number disagrees, an exact copy is no better than a twin at another depth.
            if tolerance is max(Tolerance) or any(str(p.span.line + 1) == stated for p in places(tolerance)):
                yield places(tolerance)


def replaced(document: SearchedFile, replacements: Iterable[Replacement]) -> str:
    """Of replacements that overlap, the first is made."""
    parts: list[str] = []
    kept_from = 0
    for replacement in replacements:
        if replacement.span.start >= kept_from:
            parts += document.text[kept_from : replacement.span.start], replacement.text
            kept_from = replacement.span.end
    return "".join(parts) + document.text[kept_from:]


def without_numbers(text: str) -> str:
    return _LINE_NUMBER.sub("", text)


def without_last_ending(text: str) -> str:
    return text[:-2] + _LAST_ENDING.sub("", text[-2:])


def _count(places: Iterator[Replacement]) -> int:
    return len([*islice(places, MAX_LISTED_TWINS)])


def _replacements(
    document: SearchedFile, old: str, new: str, tolerance: Tolerance, *, from_line_start: bool
) -> Iterator[Replacement]:
    @cache
    def rewrite(own: str, starts_line: bool, ending: str) -> str | None:
        return rewritten(old, new, own, file=document.text, starts_line=starts_line, ending=ending)

    line_count = len(contents(old.removesuffix("\n").removesuffix("\r")))
    first, *others = contents(old)
    is_one_indented_line = indent_of(old) not in ("", " ") and first.strip() and not "".join(others).strip()
    has_exact_line = is_one_indented_line and any(document.spans(old, tolerance, from_line_start=True))
    takes_whole_lines = line_count == 1 and not new and bool(line_ending(old)) and bool(old.strip())
    for span in document.spans(old, tolerance, from_line_start=from_line_start):
        line_start = document.starts[span.line]
        if is_one_indented_line and span.start - line_start < len(indent_of(document.lines[span.line])):
            # It matched the tail of a deeper indentation, so the model is a level short.
            if not has_exact_line:
                continue  # the loosest reading finds it, with its twins at every other depth
            span = Span(span.line, line_start, span.end)
        if takes_whole_lines and span.start - line_start == len(indent_of(document.lines[span.line])):
            span = Span(span.line, line_start, span.end)  # or the indentation would join the next line's
        starts_line = span.start == line_start and bool(old.strip(BLANKS))
        ending = document.ending_at(span.line + line_count - 1)
        text = rewrite(document.text[span.start : span.end], starts_line, ending)
        if text is not None:
            yield Replacement(span, text)
