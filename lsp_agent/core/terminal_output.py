"""Cleans and trims a program's terminal output for the model."""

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
    """Removes colours, and keeps only the last state of a line that was rewritten."""
    lines = _TERMINAL_CODES.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).strip("\n")


def without_passes(text: str) -> str:
    """Folds long runs of passing tests. A run's last line stays, as it may name the next test."""
    lines: list[str] = []
    for is_passing, run in groupby(text.split("\n"), lambda line: bool(_PASSING.match(line))):
        *most, last = run
        is_long = is_passing and len(most) >= _LONG_RUN
        lines += [f"[{len(most):,} lines of passing tests]", last] if is_long else [*most, last]
    return "\n".join(lines)


def trimmed(text: str, characters: int) -> str:
    """Keeps the start and the end of long output, and between them only lines that report trouble."""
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
        if number > last + 1:
            shown.append(f"[lines {last + 2}-{number} left out]")
        shown.append(lines[number])
        last = number
    return "\n".join(shown)
