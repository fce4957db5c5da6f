"""The part of a file that a hunk's `@@` headers name."""

import re
from collections.abc import Sequence

from lsp_agent.tools.editing.matching import indent_of

_MAX_NAMESAKES = 100  # each may cost a pass over the file
_DEFINITION = re.compile(r"[ \t]*[A-Za-z_$]")


def scopes(lines: Sequence[str], headers: Sequence[str]) -> list[range]:
    """The blocks that the headers lead to, in order. A header that names no place is passed over."""
    blocks: list[range] = []
    for header in headers:
        inside = sorted({index for block in blocks for index in block}) or range(len(lines))
        within = [index for index in inside if header in lines[index]]
        whole = [index for index in within if lines[index].strip() == header]
        named = whole or _unbroken(lines, within, header)
        if 0 < len(named) <= _MAX_NAMESAKES:
            blocks = [_block(lines, index) for index in named]
    return blocks


def reach(lines: Sequence[str], block: range) -> range:
    """Where a hunk may start that git puts under the block's first line: up to the next definition."""
    depth = len(indent_of(lines[block.start]))
    for index in range(block.stop, len(lines)):
        if len(indent_of(lines[index])) <= depth and _DEFINITION.match(lines[index]):
            return range(block.start, index + 1)
    return range(block.start, len(lines))


def _unbroken(lines: Sequence[str], indexes: Sequence[int], header: str) -> list[int]:
    """`def add` names `def add(a, b):`, not `def add_all(items):`."""
    following = {index: lines[index].partition(header)[2][:1] for index in indexes}
    return [index for index in indexes if not (header[-1] + following[index]).isidentifier()]


def _block(lines: Sequence[str], first: int) -> range:
    """A line with the deeper ones under it. Brackets at its own depth belong to its signature or body."""
    depth = len(indent_of(lines[first]))
    for index in range(first + 1, len(lines)):
        content = lines[index].strip()
        if content and len(indent_of(lines[index])) <= depth and not content.startswith((")", "]", "{", "}")):
            return range(first, index)
    return range(first, len(lines))
