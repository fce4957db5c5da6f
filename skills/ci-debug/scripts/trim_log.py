"""Prints the parts of a CI log that explain a failure: the errors with their context, and the end."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

NOISE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|^\d{4}-\d\d-\d\dT[\d:.]+Z ?|[\x00-\x08\x0b-\x1f]")
ERROR = re.compile(
    r"(?i:\b(error|failed|failure|fatal|panic(ked)?|segmentation fault|timed out|killed)\b)"
    r"|\w+(Error|Exception)\b|\bFAIL\b|ERR!|^E {3}|^Traceback|^not ok|undefined reference|command not found"
)
HARMLESS = re.compile(
    r"(?i)\b(0|no) (errors?|failed|failures?)\b|\bPASSED\b|on-error|^(collecting|downloading) "
)
FAILING_COUNT = re.compile(r"(?i)\b[1-9]\d* (errors?|failed|failures?)\b")
BEFORE, AFTER, END, WIDTH = 3, 6, 15, 400


def cleaned(log: str) -> list[str]:
    """Without colours and timestamps. Of a progress bar, only its last state."""
    lines = log.rstrip().split("\n")
    return [NOISE.sub("", line.rstrip("\r").rpartition("\r")[2]).rstrip()[:WIDTH] for line in lines]


def chosen(lines: Sequence[str], limit: int) -> list[int]:
    """The earliest errors come first, since later ones tend to follow from them."""
    kept = set(range(max(0, len(lines) - min(END, limit // 2)), len(lines)))
    seen: set[str] = set()
    for number, line in enumerate(lines):
        is_error = ERROR.search(line) and (FAILING_COUNT.search(line) or not HARMLESS.search(line))
        if not is_error or (shape := re.sub(r"\d+", "", line)) in seen:
            continue
        seen.add(shape)
        around = range(max(0, number - BEFORE), min(len(lines), number + AFTER + 1))
        for near in sorted(around, key=lambda other: abs(other - number)):
            if len(kept) >= limit:
                return sorted(kept)
            kept.add(near)
    return sorted(kept)


def trimmed(log: str, limit: int) -> Iterator[str]:
    lines, last = cleaned(log), -1
    for number in chosen(lines, limit):
        if number > last + 1:
            yield f"[{number - last - 1} lines left out]"
        yield f"{number + 1}|{lines[number]}"
        last = number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, help="default: standard input")
    parser.add_argument("--lines", type=int, default=150, help="the most lines to keep (default: 150)")
    arguments = parser.parse_args()
    try:
        data = arguments.log.read_bytes() if arguments.log else sys.stdin.buffer.read()
    except OSError as error:
        parser.error(f"{arguments.log}: {error.strerror}")
    if b"\0" in data[:4]:
        parser.error("the log is binary or UTF-16; save it as UTF-8")
    for line in trimmed(data.decode("utf-8-sig", "replace"), arguments.lines):
        sys.stdout.buffer.write(f"{line}\n".encode())


if __name__ == "__main__":
    main()
