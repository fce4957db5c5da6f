"""Makes text safe to send. Clients draw messages and the content of tool calls as Markdown."""

import re
from collections.abc import Iterable
from pathlib import Path

from acp import schema

from lsp_agent.core.text import printable, well_formed
from lsp_agent.view.questions import visible

# An underscore inside a word is no markup, and neither is a list's mark inside a line.
_MARKUP = re.compile(r"[\\`*\[\]<&~|]|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]", re.MULTILINE)
_MAX_TITLE = 500


def escaped(text: str) -> str:
    """Plain text as Markdown that reads the same."""
    return _MARKUP.sub(r"\\\g<0>", text)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(' '.join(line.split()))}" for line in lines)


def one_line(text: str) -> str:
    """For a title or a button."""
    line = visible(" ".join(text.split()))
    return line if len(line) <= _MAX_TITLE else f"{line[:_MAX_TITLE]}…"


def text_block(markdown: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=printable(markdown))


def verbatim(text: str) -> schema.ContentToolCallContent:
    """A code block that nothing in the text can close."""
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return schema.ContentToolCallContent(content=text_block(f"{fence}\n{text}\n{fence}"))


def location(root: Path, path: str, line: int | None = None) -> schema.ToolCallLocation:
    return schema.ToolCallLocation(path=well_formed(str(root / path)), line=line)
