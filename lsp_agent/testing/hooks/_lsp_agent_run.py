"""The request for this test run, and the records that answer it."""

from __future__ import annotations

import json
import os
from typing import Any

_FOLDER = os.path.dirname(__file__)
_CLAIMED = "LSP_AGENT_TEST_CLAIMED"

ROOT = os.environ["LSP_AGENT_TEST_ROOT"]
with open(os.path.join(_FOLDER, "request.json"), encoding="utf-8") as _file:
    REQUEST: dict[str, Any] = json.load(_file)

# Tests replace these, and their stand-ins are in place while a result is reported.
_open, _write, _close, _dumps, _relpath = os.open, os.write, os.close, json.dumps, os.path.relpath
_RECORDS = os.path.join(_FOLDER, f"{os.getpid()}-{os.urandom(4).hex()}.jsonl")
has_claimed = False  # this process is the runner


def record(kind: str, **fields: object) -> None:
    descriptor = _open(_RECORDS, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        _write(descriptor, f"{_dumps({'kind': kind, **fields})}\n".encode())
    finally:
        _close(descriptor)


def from_root(file: str) -> str:
    return _relpath(file, ROOT).replace(os.sep, "/")


def is_outermost() -> bool:
    """A test may start a runner of its own. Its results are no part of the suite's."""
    return _CLAIMED not in os.environ


def claim() -> None:
    global has_claimed
    has_claimed = True
    os.environ[_CLAIMED] = "1"
    record("start")


def release(*, is_complete: bool) -> None:
    os.environ.pop(_CLAIMED, None)
    record("end", is_complete=is_complete)


def rank(file: str, name: str | None = None) -> int | None:
    """A file's or a test's place in the subset that is to run. None if it is left out."""
    subset = REQUEST["subset"]
    if subset is None:
        return 0
    names = subset["files"].get(file)
    if names is None or (names and name is not None and name not in names):
        return None
    return list(subset["files"]).index(file)
