"""Puts text into Markdown so that it stays text."""

import re

from lsp_agent.core.text import printable

_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)([^\n]+?)(?<!`)\1(?!`)")
# A code host acts on these: it notifies a person, or links and closes an issue.
_REFERENCE = re.compile(
    r"[\w.+-]{0,64}@\w[\w/-]*(?:\.\w+)*|(?:[\w.-]{1,100}/[\w.-]{1,100})?#\d+|\bGH-\d+"
    r"|(?:https?://|\bwww\.)[^\s`]*\w"
)
_MARKUP = re.compile(r"(?m)[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|(?:^|(?<=\s))(?:#|[=-](?=[=-]|$))")


def as_code(text: str) -> str:
    """A code span, on one line."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return padding.join((fence, " ".join(printable(text).split()), fence))


def as_prose(text: str) -> str:
    """Keeps paragraphs, lists and code spans. Links, pictures, HTML, headings and mentions become text."""
    text = printable(text)
    pieces, end = [], 0
    for found in re.finditer(f"{_CODE_SPAN.pattern}|{_REFERENCE.pattern}", text):
        pieces.append(_MARKUP.sub(r"\\\g<0>", text[end : found.start()]))
        if found.start() == end and end:  # two spans that touch would read as one
            pieces.append(" ")
        pieces.append(as_code(found[2] or found[0]))
        end = found.end()
    return "".join([*pieces, _MARKUP.sub(r"\\\g<0>", text[end:])])
