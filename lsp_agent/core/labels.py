"""How text from files and tools is put before the model: inside a named tag that it cannot close or forge."""

import html
import re
from collections.abc import Iterable
from typing import Literal, get_args

Tag = Literal[
    "agent_status",
    "agents_md",
    "check",
    "diagnostics",
    "file",
    "git_state",
    "handover",
    "handover_request",
    "mcp_servers",
    "memory",
    "open_files",
    "output",
    "search_results",
    "skill",
    "skills",
    "symbol_map",
    "user_review",
]
MAX_LINE_CHARACTERS = 2000

# Ours of these names always have attributes, so the bare ones are the placeholders of usage lines.
_PLACEHOLDER = "(?!(?:file|output|skill|check|memory)>)"
_OUR_TAG = rf"(?={_PLACEHOLDER}/?(?:{'|'.join(get_args(Tag))})[\s>])"
_OPENING = re.compile(f"<{_OUR_TAG}", re.IGNORECASE)
_TAG_LINE = re.compile(rf"^</?(?:{'|'.join(get_args(Tag))})(?: .*)?>$\n?", re.MULTILINE)
_NEUTRALISED = re.compile(f"‹{_OUR_TAG}", re.IGNORECASE)


def labelled(tag: Tag, body: str, **attributes: str) -> str:
    named = "".join(f' {name}="{_attribute(value)}"' for name, value in attributes.items())
    return f"<{tag}{named}>\n{neutralised(body)}\n</{tag}>"


def split_check(result: str) -> tuple[str, str]:
    """A tool's own result, and the `check` tag that was added to it, if any."""
    own, opening, rest = result.partition("\n<check verdict=")
    return own, opening + rest


def unlabelled(text: str) -> str:
    """A result without our tags, for the user to read."""
    return restored(_TAG_LINE.sub("", text)).strip("\n")


def neutralised(text: str) -> str:
    return _OPENING.sub("‹", text)


def restored(text: str) -> str:
    """Text that the model copied back out of a tag, as it stands in the file."""
    return _NEUTRALISED.sub("<", text)


def numbered(lines: Iterable[str], first: int = 0) -> str:
    """Lines as `12|text`, where `first` is the index of the first of them in its file."""
    return numbered_as(enumerate(lines, first))


def numbered_as(lines: Iterable[tuple[int, str]]) -> str:
    """The same, for lines that each come with their index."""
    return "\n".join(f"{index + 1}|{capped(line)}" for index, line in lines)


def capped(line: str) -> str:
    line = line.rstrip("\r\n")
    if len(line) <= MAX_LINE_CHARACTERS:
        return line
    return f"{line[:MAX_LINE_CHARACTERS]} [{len(line) - MAX_LINE_CHARACTERS:,} more characters cut]"


def _attribute(value: str) -> str:
    return html.escape(value, quote=False).replace('"', "&quot;").replace("\n", "&#10;")
