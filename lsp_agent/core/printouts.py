"""What a program printed, made fit for the model."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from lsp_agent.core.labels import capped

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x00")
_TROUBLE = re.compile(
    r"(?i:\b(?:errors?|fail(?:ed|ure|s)?|fatal|panic(?:ked)?|traceback|not ok|assert\w*)\b)"
    r"|\w(?:Error|Exception)\b|^E  |[✖✗●]"
)
_PASSING = re.compile(
    r"\s*(?:=== (?:RUN|PAUSE|CONT) |--- PASS: )"  # go test
    r"|\S+::\S.* PASSED\b"  # pytest
    r"|test.* \.\.\. ok$"  # cargo test and unittest
    r"|\s+[✓✔√] "  # Jest, Vitest and Mocha
)
_LONG_RUN = 6


def plain(text: str) -> str:
    """As a terminal would have left it: no colours, and of a line that was rewritten, its last state."""
    lines = _TERMINAL_CODES.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).strip("\n")


def without_passes(text: str) -> str:
    """A verbose runner buries its failures. A run's last line stays: it may name the test that follows."""
    lines: list[str] = []
    for is_passing, run in groupby(text.split("\n"), lambda line: bool(_PASSING.match(line))):
        *most, last = run
        is_long = is_passing and len(most) >= _LONG_RUN
        lines += [f"[{len(most):,} lines of passing tests]", last] if is_long else [*most, last]
    return "\n".join(lines)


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
