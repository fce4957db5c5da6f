"""What a program printed, made fit for the model."""

import re
from collections.abc import Iterable, Iterator

from lsp_agent.core.labels import capped

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x00")
_TROUBLE = re.compile(
    r"(?i:\b(?:errors?|fail(?:ed|ure|s)?|fatal|panic(?:ked)?|traceback|not ok|assert\w*)\b)"
    r"|\w(?:Error|Exception)\b|^E  |[✖✗●]"
)


def plain(text: str) -> str:
    """As a terminal would have left it: no colours, and of a line that was rewritten, its last state."""
    lines = _TERMINAL_CODES.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).strip("\n")


def trimmed(text: str, characters: int) -> str:
    """Its start says what was run, and its end how that went. Between them only trouble is kept."""
    if len(text) <= characters:
        return text
    lines = [capped(line[: characters // 4]) for line in text.split("\n")]
    numbers = range(len(lines))

    def fitting(order: Iterable[int], room: float) -> Iterator[int]:
        for number in order:
            if (room := room - len(lines[number]) - 1) < 0:
                return
            yield number

    kept = {0, *fitting(numbers, characters * 0.15), *fitting(reversed(numbers), characters * 0.45)}
    trouble = (number for number in numbers if number not in kept and _TROUBLE.search(lines[number]))
    around = dict.fromkeys(near for number in trouble for near in numbers[number : number + 2])
    shown, last = [], -1
    for number in sorted({*kept, *fitting(around, characters * 0.25)}):
        shown += [f"[lines {last + 2}-{number} left out]"] * (number > last + 1) + [lines[number]]
        last = number
    return "\n".join(shown)
