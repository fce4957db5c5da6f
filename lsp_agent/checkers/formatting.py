"""The project's formatter, on the lines that a draft changes.

It reads its settings from the user's files, so it never runs anything that the model wrote.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lsp_agent import process
from lsp_agent.checkers.layout import Layout
from lsp_agent.checkers.spec import Sign, Tool
from lsp_agent.checkers.table import C_FAMILY, PYTHON, RUST_TOOLCHAIN, SCRIPT
from lsp_agent.core.draft import Change
from lsp_agent.core.review import Hunk
from lsp_agent.core.text import line_ending, split_lines, well_formed
from lsp_agent.workspace.diff import apply_hunks, line_hunks
from lsp_agent.workspace.snapshot import Snapshot

_TIMEOUT = 20
_AT_ONCE = 4
_WEB = (*SCRIPT, ".json", ".css")
_SCRIPTS = (".pre-commit-config.yaml", "Makefile", "justfile", "tox.ini", "noxfile.py", "pyproject.toml")
_PRETTIER = (Sign(".prettierrc*"), Sign("prettier.config.*"), Sign("package.json", r'"prettier"\s*:'))

FORMATTERS = (
    Tool(
        "black",
        ("black", "--quiet", "--stdin-filename", "{path}", "-"),
        PYTHON,
        markers=(Sign("pyproject.toml", r"(?m)^\[tool\.black\]"), Sign(_SCRIPTS[0], r"id: black\b")),
    ),
    Tool(
        "ruff format",
        ("ruff", "format", "--no-cache", "--force-exclude", "--stdin-filename", "{path}"),
        PYTHON,
        package="ruff",
        # Many use ruff only for lint.
        markers=(Sign("*ruff.toml", r"(?m)^\[?format\b"), *(Sign(n, r"ruff[ .-]format") for n in _SCRIPTS)),
    ),
    Tool("biome", ("biome", "format", "--stdin-file-path", "{path}"), _WEB, markers=(Sign("biome.json*"),)),
    Tool(
        "prettier",
        ("prettier", "--stdin-filepath", "{path}"),
        (*_WEB, ".scss", ".vue"),
        markers=_PRETTIER,
        hooks=_PRETTIER,  # any of them can name a plugin
    ),
    Tool("gofmt", ("gofmt",), (".go",), markers=(Sign("go.mod", nested=True),)),
    Tool(
        "rustfmt",
        ("rustfmt", "--edition", "{edition}"),
        (".rs",),
        markers=(Sign("Cargo.toml", nested=True),),
        hooks=(RUST_TOOLCHAIN,),
        variables={"RUSTUP_AUTO_INSTALL": "0"},
    ),
    Tool(
        "clang-format",
        ("clang-format", "--assume-filename", "{path}"),
        C_FAMILY,
        markers=(Sign("[._]clang-format"),),
    ),
)


def formatters(layout: Layout, *, trusted: bool) -> Iterator[Tool]:
    """Those that the project uses, with a `program` where they may run. This reads the disk."""
    for tool in FORMATTERS:
        if layout.found(tool.markers):
            program = (layout.own_program(tool) if trusted else None) or layout.users_program(tool)
            yield replace(tool, program=program if trusted or not layout.found(tool.hooks) else None)


async def formatted(snapshot: Snapshot, *, trusted: bool) -> tuple[Change, ...]:
    tools = await asyncio.to_thread(lambda: [*formatters(Layout(snapshot.on_disk()), trusted=trusted)])
    if not tools:
        return ()
    room = asyncio.Semaphore(_AT_ONCE)

    async def one(change: Change) -> Change | None:
        tool = next((tool for tool in tools if tool.handles(change.path)), None)
        if not (tool and tool.program and change.text) or well_formed(change.text) != change.text:
            return None
        async with room:
            text = await _within_changed_lines(tool, snapshot.root, change)
        return None if text == change.text else await asyncio.to_thread(snapshot.change, change.path, text)

    # A new entry for a file in conflict would drop the hunks that were left out.
    changes = await asyncio.to_thread(
        lambda: [change for change in snapshot.changed() if not snapshot.merged(change.path).conflicts]
    )
    return tuple(filter(None, await asyncio.gather(*map(one, changes))))


async def _within_changed_lines(tool: Tool, root: Path, change: Change) -> str:
    text = change.text or ""
    lines = split_lines(text)
    if not (whole := await _run(tool, root, change.path, text)):
        return text
    ending = line_ending(lines[0]) or "\n"
    hunks = await asyncio.to_thread(line_hunks, lines, split_lines(re.sub(r"\r?\n", ending, whole)))
    edits = await asyncio.to_thread(line_hunks, split_lines(change.base or ""), lines)
    pieces = [piece for hunk in hunks for piece in _line_by_line(hunk)]
    kept = [*_inside(pieces, edits)]
    partial = apply_hunks(text, kept)
    # Half of a reflow can change the meaning. What still formats to the same text has not changed.
    is_same = len(kept) in (0, len(pieces)) or await _run(tool, root, change.path, partial) == whole
    return partial if is_same else text


def _line_by_line(hunk: Hunk) -> list[Hunk]:
    if len(hunk.old) != len(hunk.new):
        return [hunk]
    pairs = enumerate(zip(hunk.old, hunk.new, strict=True), hunk.start)
    return [Hunk(number, (old,), (new,)) for number, (old, new) in pairs]


def _inside(hunks: Sequence[Hunk], edits: Sequence[Hunk]) -> Iterator[Hunk]:
    shift = 0
    for edit in edits:
        start = edit.start + shift
        yield from (hunk for hunk in hunks if start <= hunk.start and hunk.end <= start + len(edit.new))
        shift += len(edit.new) - len(edit.old)


async def _run(tool: Tool, root: Path, path: str, text: str) -> str | None:
    folder, words = await asyncio.to_thread(_invocation, tool, root, path)
    with suppress(OSError, TimeoutError, UnicodeDecodeError):
        child = await process.spawn([str(tool.program), *words], folder, tool.variables)
        try:
            output, _ = await asyncio.wait_for(child.communicate(text.encode()), _TIMEOUT)
        except BaseException:
            await process.end(child)
            raise
        return output.decode() if child.returncode == 0 else None
    return None


def _invocation(tool: Tool, root: Path, path: str) -> tuple[Path, list[str]]:
    """rustfmt takes no file name with its input, and looks for its settings from where it runs."""
    values, folder = {"{path}": str(root / path)}, root
    if "{edition}" in tool.command:
        folders = [f for f in (root / path).parents if f.is_relative_to(root) and f.is_dir()]
        manifests = (f / "Cargo.toml" for f in folders if (f / "Cargo.toml").is_file())
        editions = re.findall(
            r'(?m)^edition\s*=\s*"(\d+)"', "\n".join(m.read_text("utf-8", "replace") for m in manifests)
        )
        values["{edition}"], folder = (editions or ["2015"])[0], folders[0]
    return folder, [values.get(word, word) for word in tool.command[1:]]
