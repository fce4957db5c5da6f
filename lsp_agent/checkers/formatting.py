"""The project's formatter, on the lines that a draft changes.

It reads its settings from the user's files, so it never runs anything that the model wrote.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_agent import process
from lsp_agent.checkers.languages import LANGUAGES
from lsp_agent.checkers.selection import Selection
from lsp_agent.checkers.spec import FormatterSpec
from lsp_agent.core.draft import Change
from lsp_agent.core.review import Hunk
from lsp_agent.core.text import line_ending, split_lines, well_formed
from lsp_agent.project import Package
from lsp_agent.workspace.diff import apply_hunks, line_hunks, with_new_lines
from lsp_agent.workspace.snapshot import Snapshot

_TIMEOUT = 20
_AT_ONCE = 4
FORMATTERS = {kind.name: kind() for language in LANGUAGES.values() for kind in language.formatters}


@dataclass(frozen=True)
class _Formatter:
    """Ready to run on one file."""

    command: Sequence[str]
    folder: Path
    spec: FormatterSpec


def formatter_program(
    selection: Selection, spec: FormatterSpec, package: Package, *, trusted: bool
) -> Path | None:
    """Formatters are not sandboxed. This reads the disk."""
    if not trusted and spec.project_code(selection.files, package):
        return None
    own = selection.locator.own_program(spec, package) if trusted else None
    return own or selection.locator.users_program(spec, package)


async def formatted(snapshot: Snapshot, selection: Selection, *, trusted: bool) -> dict[str, str]:
    """The new text of each drafted file that its formatter changes."""
    if not any(package.formatters for package in selection.workspace.packages):
        return {}
    room = asyncio.Semaphore(_AT_ONCE)

    async def one(change: Change) -> str | None:
        formatter = await asyncio.to_thread(_formatter_for, selection, change.path, trusted)
        if not (formatter and change.text) or well_formed(change.text) != change.text:
            return None
        async with room:
            return await _within_changed_lines(formatter, change)

    # A new text for a file in conflict would drop the hunks that were left out.
    changes = await asyncio.to_thread(
        lambda: [change for change in snapshot.changed() if not snapshot.has_conflict(change.path)]
    )
    texts = zip(changes, await asyncio.gather(*map(one, changes)), strict=True)
    return {change.path: text for change, text in texts if text is not None and text != change.text}


def _formatter_for(selection: Selection, path: str, trusted: bool) -> _Formatter | None:
    files = selection.files
    for package in filter(None, (selection.workspace.package_of(path, name) for name in LANGUAGES)):
        for spec in (FORMATTERS[name] for name in package.formatters):
            if spec.handles(path) and (
                program := formatter_program(selection, spec, package, trusted=trusted)
            ):
                return _Formatter(
                    [str(program), *spec.arguments(files, path)], spec.folder(files, package, path), spec
                )
    return None


async def _within_changed_lines(formatter: _Formatter, change: Change) -> str:
    text = change.text or ""
    lines = split_lines(text)
    if not (whole := await _run(formatter, text)):
        return text
    ending = line_ending(lines[0]) or "\n"
    hunks = await asyncio.to_thread(line_hunks, lines, split_lines(re.sub(r"\r?\n", ending, whole)))
    edits = await asyncio.to_thread(line_hunks, split_lines(change.base or ""), lines)
    parts = [part for hunk in hunks for part in _line_by_line(hunk)]
    kept = [*_inside(parts, edits)]
    partial = apply_hunks(text, kept)
    # Half of a reflow can change the meaning. What still formats to the same text has not changed.
    is_same = len(kept) in (0, len(parts)) or await _run(formatter, partial) == whole
    return partial if is_same else text


def _line_by_line(hunk: Hunk) -> list[Hunk]:
    if len(hunk.old) != len(hunk.new):
        return [hunk]
    pairs = enumerate(zip(hunk.old, hunk.new, strict=True), hunk.start)
    return [Hunk(number, (old,), (new,)) for number, (old, new) in pairs]


def _inside(hunks: Sequence[Hunk], edits: Sequence[Hunk]) -> Iterator[Hunk]:
    for _, lines in with_new_lines(edits):
        yield from (hunk for hunk in hunks if lines.start <= hunk.start and hunk.end <= lines.stop)


async def _run(formatter: _Formatter, text: str) -> str | None:
    with suppress(OSError, TimeoutError, UnicodeDecodeError):
        child = await process.spawn(formatter.command, formatter.folder, formatter.spec.variables)
        try:
            output, _ = await asyncio.wait_for(child.communicate(text.encode()), _TIMEOUT)
        finally:
            await process.end(child)
        return output.decode() if child.returncode == 0 else None
    return None
