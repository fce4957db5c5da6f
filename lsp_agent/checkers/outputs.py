"""Reads what a command prints into LSP's shape for a diagnostic, so that one conversion serves both."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from lsp_agent.core.messages import Json
from lsp_agent.core.text import Encoding

_COMPILER_STYLE = (
    r"^(?P<path>(?:[A-Za-z]:)?[^:\n]+):(?P<line>\d+):(?:(?P<column>\d+):)?(?:(?P<end_line>\d+):(?P<end_column>\d+):)?"
    r" *(?:(?:fatal )?(?P<severity>error|warning|note|info|hint): *)?(?P<message>.+?)"
)
_MYPY = _COMPILER_STYLE + r"(?:  \[(?P<code>[\w-]+)\])?$"
_TSC = (
    r"^(?P<path>.+?)\((?P<line>\d+),(?P<column>\d+)\): (?P<severity>\w+) (?P<code>TS\d+): "
    r"(?P<message>.+(?:\n +.+)*)"
)
_NEEDS_NIGHTLY = "E0554"
_SEVERITIES = {
    "error": 1,
    "warning": 2,
    "warn": 2,
    "note": 3,
    "info": 3,
    "information": 3,
    "hint": 3,
    "help": 3,
}

Printed = tuple[str, Json]  # a file as the command names it, and a diagnostic


@dataclass(frozen=True)
class Reader:
    read: Callable[[str], Iterator[Printed]]
    encoding: Encoding = "utf-32"
    failure: str = "(?!)"  # a line that means that it checked nothing, whatever else it printed
    excused: Callable[[str], bool] = lambda _: False  # whether its standard error tells of a harmless failure
    advice: Mapping[str, str] = field(default_factory=dict)  # for a failure, by a part of what it printed
    from_its_file: bool = False  # paths start at the folder of the file that it was run for


def reader_for(output: str) -> Reader:
    return _READERS.get(output) or Reader(partial(_matches, output or _COMPILER_STYLE + "$"))


def _matches(pattern: str, text: str) -> Iterator[Printed]:
    for match in re.finditer(pattern, text.replace("\r\n", "\n"), re.MULTILINE):
        yield match["path"], _item({name: value for name, value in match.groupdict().items() if value})


def _item(parts: Mapping[str, Any]) -> Json:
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


def _pyright(text: str) -> Iterator[Printed]:
    for said in json.loads(text[text.index("{") :])["generalDiagnostics"]:
        parts = {"severity": said["severity"], "code": said.get("rule"), "message": said["message"]}
        yield said["file"], _item(parts) | ({"range": said["range"]} if "range" in said else {})


def _eslint(text: str) -> Iterator[Printed]:
    for file in json.loads(text):
        for said in (said for said in file["messages"] if "line" in said):  # others say "file ignored"
            parts = {
                **said,
                "code": said["ruleId"],
                "severity": "error" if said["severity"] > 1 else "warning",
            }
            if "endLine" in said:
                parts |= {"end_line": said["endLine"], "end_column": said["endColumn"] - 1}
            yield file["filePath"], _item(parts)


def _cargo(text: str) -> Iterator[Printed]:
    events = (json.loads(line) for line in text.split("\n") if line.startswith("{"))
    for event in (event for event in events if event.get("reason") == "compiler-message"):
        said = event["message"]
        code = (said["code"] or {}).get("code")
        if code == _NEEDS_NIGHTLY and event["target"]["kind"] == ["bench"]:
            continue  # `#[bench]` does. The compiler still checks the rest, and nothing depends on it.
        if span := next((span for span in said["spans"] if span["is_primary"]), None):
            label = span["label"]
            while span["expansion"]:  # the macro's own text may be in a library
                span = span["expansion"]["span"]
            notes = "\n".join(f"{child['level']}: {child['message']}" for child in said["children"])
            parts = {
                "line": span["line_start"],
                "column": span["column_start"],
                "end_line": span["line_end"],
                "end_column": span["column_end"] - 1,
                "severity": said["level"],
                "code": code,
                "message": f"{': '.join(filter(None, (said['message'], label)))}\n\n{notes}",
            }
            yield span["file_name"], _item(parts)


def _only_benchmarks_failed(errors: str) -> bool:
    failures = re.findall(r"(?m)^error\b.*", errors)
    return bool(failures) and all(re.match(r'error: could not compile \S+ \(bench "', it) for it in failures)


_READERS = {
    "mypy": Reader(
        partial(_matches, _MYPY),
        "utf-8",
        r"(?m)^\S+\.(ini|toml|cfg):.*",
        advice={
            "Duplicate module": "name its folders in `files` of its settings, or in checkers.mypy.command"
        },
    ),
    "tsc": Reader(partial(_matches, _TSC), "utf-16", r"(?m)^error TS(?!1800[23]).*"),
    "pyright": Reader(_pyright, "utf-16", r"(?m)^\S.*could not be parsed.*"),
    "eslint": Reader(_eslint, "utf-16"),
    "cargo": Reader(
        _cargo,
        excused=_only_benchmarks_failed,
        advice={"--offline": "run `cargo fetch` first"},
        from_its_file=True,
    ),
}
