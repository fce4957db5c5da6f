"""What both formats say, and the body of a hunk, which they write alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lsp_agent.core.errors import ToolError


@dataclass(frozen=True)
class PatchHunk:
    old: str  # whole lines, each ended by a line feed
    new: str
    headers: tuple[str, ...] = ()  # the text after `@@`: lines that lead to the hunk, outermost first
    line: int | None = None  # where the patch says that `old` starts
    ends_file: bool = False
    final_newline: bool | None = None  # None leaves it as the file has it


@dataclass(frozen=True)
class FilePatch:
    action: Literal["add", "delete", "update"]
    path: str
    hunks: tuple[PatchHunk, ...] = ()
    move_to: str | None = None
    text: str = ""  # of an added file


def malformed(
    message: str, suggestion: str = "Send the whole patch again, in the format shown."
) -> ToolError:
    return ToolError("invalid_patch", message, suggestion)


def read_hunk(
    body: Sequence[str], headers: Sequence[str] = (), line: int | None = None, *, ends_file: bool = False
) -> PatchHunk:
    """A line with no mark is context that lost its space. That is safe, since the file must still have it."""
    sides: dict[str, list[str]] = {"-": [], "+": []}
    open_ended = ""
    marks = ""
    for text in trimmed(body):
        if text.startswith("\\ No newline"):
            open_ended += marks
            continue
        marks = text[0] if text.startswith(("-", "+")) else "-+"
        content = text[1:] if text.startswith(("-", "+", " ")) else text
        for mark in marks:
            sides[mark].append(content.removeprefix("\ufeff").removesuffix("\r") + "\n")
    final_newline = "+" not in open_ended if open_ended else None
    old = "".join(sides["-"])
    new = "".join(sides["+"])
    return PatchHunk(old, new, tuple(headers), line, ends_file or bool(open_ended), final_newline)


def read_added_text(path: str, body: Sequence[str]) -> str:
    text: list[str] = []
    for line in trimmed(body):
        if line.startswith("\\ No newline") and text:
            text[-1] = text[-1].removesuffix("\n")
        elif line.startswith("+") or not line.strip():
            text.append(line.removeprefix("+") + "\n")
        elif text or not line.startswith("@@"):
            raise malformed(f"Each line of the new file {path} must start with +, but one is {line[:80]!r}.")
    return "".join(text)


def trimmed(body: Sequence[str]) -> Sequence[str]:
    """Without the empty lines and the code fence that may follow it."""
    end = len(body)
    while end and body[end - 1].removesuffix("\r") in ("", "```"):
        end -= 1
    return body[:end]
