"""Reads what a command prints into LSP's shape for a diagnostic, so that one conversion serves both."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from lsp_agent.core.messages import Json

COMPILER_STYLE = (
    r"^(?P<path>(?:[A-Za-z]:)?[^:\n]+):(?P<line>\d+):(?:(?P<column>\d+):)?(?:(?P<end_line>\d+):(?P<end_column>\d+):)?"
    r" *(?:(?:fatal )?(?P<severity>error|warning|note|info|hint): *)?(?P<message>.+?)"
)
_SEVERITIES = {
    "error": 1,
    **dict.fromkeys(("warning", "warn"), 2),
    **dict.fromkeys(("note", "notice", "info", "information", "hint", "help"), 3),
}

Printed: TypeAlias = tuple[str, Json]  # a file as the command names it, and a diagnostic


def matches(pattern: str, text: str) -> Iterator[Printed]:
    for match in re.finditer(pattern, text.replace("\r\n", "\n"), re.MULTILINE):
        yield match["path"], lsp_item({name: value for name, value in match.groupdict().items() if value})


def lsp_item(parts: Mapping[str, Any]) -> Json:
    """Lines and columns count from one, and the end is the last character. Without one, it is the line's."""
    line = int(parts.get("line", 1))
    start = {"line": max(line - 1, 0), "character": max(int(parts.get("column", 1)) - 1, 0)}
    end = {
        "line": max(int(parts.get("end_line", line)) - 1, 0),
        "character": int(parts.get("end_column", 10**6)),
    }
    return {
        "range": {"start": start, "end": end},
        "severity": _SEVERITIES.get(str(parts.get("severity")).lower(), 1),
        "code": parts.get("code") or "",
        "message": parts.get("message", ""),
    }
