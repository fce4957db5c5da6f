"""Reads the errors out of each checker's output. It shares no code with the product, on purpose."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Error:
    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


Parser = Callable[[str], list[Error]]


def _lines(pattern: str) -> Parser:
    """The pattern's groups are the path, the line and the message."""

    def parse(output: str) -> list[Error]:
        found = re.findall(pattern, output, re.MULTILINE)
        return [Error(path, int(line), message) for path, line, message in found]

    return parse


def _eslint(output: str) -> list[Error]:
    report = next((line for line in output.splitlines() if line.startswith('[{"')), "[]")
    return [
        Error(file["filePath"], found.get("line", 0), f"{found['ruleId']}: {found['message']}")
        for file in json.loads(report)
        for found in file["messages"]
        if found["severity"] == 2
    ]


PARSERS: dict[str, Parser] = {
    "biome": _lines(r"^::error title=[^,]*,file=([^,]+),line=(\d+).*?::(.+)"),
    "eslint": _eslint,
    "go": _lines(r"^(?:vet: )?(\S+\.go):(\d+):\d+: (.+)"),
    "mypy": _lines(r"^(\S+?):(\d+)(?::\d+)*: error: (.+)"),
    "pyrefly": _lines(r"^ERROR (\S+?):(\d+):[\d:-]+ (.+)"),
    "pyright": _lines(r"^ +(\S+?):(\d+):\d+ - error: (.+)"),
    "ruff": _lines(r"^(\S+?):(?:cell \d+:)?(\d+):\d+: (.+)"),
    "svelte-check": _lines(r'^\d+ ERROR "(.+?)" (\d+):\d+ (.+)'),
    # After an error in its settings, tsc checks no types. That counts as a command that cannot run.
    "tsc": _lines(r"^(\S+?)(?<!\.json)\((\d+),\d+\): error (.+)"),
    "ty": _lines(r"^(\S+?):(\d+):\d+: ((?:error|warning).+)"),
}
