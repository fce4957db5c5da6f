"""What to write in place of a match: the model's change, in the file's own bytes and style."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from lsp_agent.core.labels import restored
from lsp_agent.core.text import line_ending, split_lines
from lsp_agent.tools.editing.indentation import fitted
from lsp_agent.tools.editing.matching import BLANKS, PLAIN_QUOTES, contents, indent_of
from lsp_agent.workspace.diff import line_hunks


def rewritten(old: str, new: str, own: str, *, file: str, starts_line: bool, ending: str) -> str | None:
    """`own` is the file's text that `old` matched, and `ending` that of the line on which it stops.

    None if the indentation of `old` has no clear relation to that of `own`.
    """
    old_lines = contents(old)
    new_lines = contents(new)
    own_lines = contents(own)
    if own_lines == new_lines:
        return own
    spelled = _in_own_characters(old_lines, own_lines, new_lines)
    written = _indented(old_lines, own_lines, spelled, file, starts_line=starts_line)
    if written is None:
        return None
    written = _with_own_blanks(old_lines, own_lines, new_lines, written)
    endings = [line_ending(line) or ending for line in split_lines(own)] + [ending]
    kept = [*zip(own_lines, endings, strict=False)]
    shift = 0
    for hunk in line_hunks(old_lines, new_lines):
        start = hunk.start + shift
        changed = written[start : start + len(hunk.new)]
        kept[start : start + len(hunk.old)] = [
            (line, endings[min(hunk.start, len(endings) - 1)]) for line in changed
        ]
        shift += len(hunk.new) - len(hunk.old)
    return "".join(line + end for line, end in kept[:-1]) + kept[-1][0]


def _indented(
    old: Sequence[str], own: Sequence[str], new: Sequence[str], file: str, *, starts_line: bool
) -> list[str] | None:
    if starts_line and (whole := fitted(old, own, new, file)) is not None:
        return whole
    if starts_line and indent_of(old[0]):
        return None
    # The quotation begins after the first line's indentation, or further along that line.
    rest = fitted(old[1:], own[1:], new[1:], file, may_shift=not starts_line)
    first = indent_of(own[0]) + new[0] if starts_line and new[0] else new[0]
    return None if rest is None else [first, *rest]


def _with_own_blanks(
    old: Sequence[str], own: Sequence[str], new: Sequence[str], written: Sequence[str]
) -> list[str]:
    """A line that is only moved does not take along the trailing blanks that the model's copy gained."""
    gained = {
        quoted
        for quoted, real in zip(old, own, strict=True)
        if quoted != quoted.rstrip(BLANKS) and real == real.rstrip(BLANKS)
    }
    return [line.rstrip(BLANKS) if sent in gained else line for sent, line in zip(new, written, strict=True)]


def _in_own_characters(old: Sequence[str], own: Sequence[str], new: Sequence[str]) -> list[str]:
    """`new`, with the file's quotes and undecodable bytes wherever it repeats the model's copy of them."""
    quoted, real = ("\n".join(line.strip(BLANKS) for line in side) for side in (old, own))
    text = restored("\n".join(new))
    if quoted == real:
        return text.split("\n") if restored(real) == real else list(new)
    curled = {plain for copy, plain in zip(quoted, real, strict=True) if PLAIN_QUOTES.get(copy) == plain}
    characters = [PLAIN_QUOTES[each] if PLAIN_QUOTES.get(each) in curled else each for each in text]
    for source, target, size in Levenshtein.opcodes(quoted, "\n".join(new)).as_matching_blocks():
        characters[target : target + size] = real[source : source + size]
    return "".join(characters).split("\n")
