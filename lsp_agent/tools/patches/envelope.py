"""OpenAI's format, between `*** Begin Patch` and `*** End Patch`."""

import re
from collections.abc import Iterator, Sequence

from lsp_agent.tools.patches.hunks import FilePatch, PatchHunk, malformed, read_added_text, read_hunk, trimmed
from lsp_agent.tools.patches.unified import read_hunk_header

_FILE = re.compile(r"\*\*\* (Add|Delete|Update) File:(.*)")
_MOVE = "*** Move to:"


def is_envelope(lines: Sequence[str]) -> bool:
    return any(map(_FILE.match, lines))


def read_envelope(lines: Sequence[str]) -> list[FilePatch]:
    sections: list[tuple[re.Match[str], list[str]]] = []
    body: list[str] | None = None
    for line in lines:
        if header := _FILE.match(line):
            body = []
            sections.append((header, body))
        elif line.startswith(("*** Begin Patch", "*** End Patch")):
            body = None
        elif body is not None:
            body.append(line)
        elif line.startswith(("@@", "+", "-")):
            raise malformed(f"{line[:80]!r} belongs to no file: a *** Update File: line must come before it.")
    return [_file(header[1], header[2].strip(), body) for header, body in sections]


def _file(action: str, path: str, body: Sequence[str]) -> FilePatch:
    if not path:
        raise malformed(f"*** {action} File: names no file.")
    if action == "Add":
        return FilePatch("add", path, text=read_added_text(path, [*filter(_is_text, body)]))
    if action == "Delete":
        if any(line.startswith("+") for line in body):
            raise malformed(f"The patch both deletes {path} and adds lines to it.")
        return FilePatch("delete", path)
    move_to = next((line.removeprefix(_MOVE).strip() for line in body if line.startswith(_MOVE)), None)
    hunks = tuple(_hunks([line for line in body if not line.startswith(_MOVE)]))
    if not hunks and not move_to:
        raise malformed(f"The patch updates {path}, but has no lines for it.")
    return FilePatch("update", path, hunks, move_to)


def _hunks(lines: Sequence[str]) -> Iterator[PatchHunk]:
    """A `@@` line with nothing under it narrows the place of the next hunk."""
    headers: list[str] = []
    stated: int | None = None
    body: list[str] = []
    for line in [*lines, "@@"]:
        if _is_text(line) and not line.startswith("@@"):
            body.append(line)
            continue
        if trimmed(body):
            yield read_hunk(body, headers, stated, ends_file=not _is_text(line))
            headers, stated = [], None
        body = []
        if _is_text(line):
            stated, header = read_hunk_header(line)
            headers += header


def _is_text(line: str) -> bool:
    return not line.startswith("*** End of File")
