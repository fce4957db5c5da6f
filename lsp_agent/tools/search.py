"""`search`: lines and file names, in the same view of the project as every other tool has."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, Field, NonNegativeInt

from lsp_agent import permissions
from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled, numbered
from lsp_agent.core.text import FileText, brace_choices, counted
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.context import Context
from lsp_agent.tools.libraries import path_in_a_library
from lsp_agent.tools.outputs import kept_output
from lsp_agent.tools.paths import is_folder, not_found, paths_in_named_folder
from lsp_agent.tools.ripgrep import Hit, matching_lines
from lsp_agent.tools.tool import Tool
from lsp_agent.workspace import disk
from lsp_agent.workspace.notebooks import Notebook, is_named_as_a_notebook, large_notebook, notebook_at
from lsp_agent.workspace.snapshot import Snapshot

MAX_LINES = 80
MAX_NAMES = 200
MAX_SYMBOLS = 30
_MAX_SYMBOLS_SOUGHT = 1000
TIME_LIMIT = 20.0  # seconds
_MAX_GLOBS = 1000


@dataclass(frozen=True)
class _Cells:
    """A notebook as it is searched. It leaves out the outputs, so it is small enough to cache."""

    text: FileText
    json_lines: tuple[int, ...]  # for each line of `text`, the line of the JSON that holds it


def _one_line(query: str) -> str:
    query = query.strip("\r\n")
    if re.search(r"[\0\r\n]", query):
        raise ValueError("must be one line of text")
    return query


class SearchArguments(Arguments):
    query: Annotated[str, Field(max_length=1000), AfterValidator(_one_line)] = ""
    regex: bool = False
    symbol: bool = False
    path: str = "."
    glob: Annotated[str, Field(max_length=200)] = ""
    offset: NonNegativeInt = 0


async def search(arguments: SearchArguments, context: Context, time_limit: float = TIME_LIMIT) -> ToolOutcome:
    if (output := kept_output(arguments.path, context)) is None:
        in_a_library = await path_in_a_library(arguments.path, context)
        paths = await asyncio.to_thread(_paths, arguments, context, in_a_library)
    else:
        paths = [arguments.path]
        context = replace(context, snapshot=Snapshot(context.snapshot.tree, {arguments.path: output}))
    if not paths:
        return ToolOutcome("No files there. An ignored file or folder is searched only when path names it.")
    if not arguments.query:
        return ToolOutcome(_names(paths, arguments.offset))
    if arguments.symbol:
        return ToolOutcome(await asyncio.to_thread(_symbols, arguments, paths, context))
    await asyncio.to_thread(_learn_secrets, paths, context)
    hits: list[Hit] = []
    try:
        async with asyncio.timeout(time_limit):
            await _collect(hits, arguments, paths, context.snapshot)
    except TimeoutError as error:
        message = f"The search was stopped after {time_limit:g} seconds."
        suggestion = "Narrow it with path or glob."
        if not hits:
            raise ToolError("timeout", message, suggestion) from error
        return ToolOutcome(f"{grouped(hits)}\n{message} {suggestion}")
    if not hits:
        where = f"past offset {arguments.offset}" if arguments.offset else f"in {counted(len(paths), 'file')}"
        meant_as_regex = not arguments.regex and re.search(r"\||\\[\w.(]|\.[*+]|^\^", arguments.query)
        return ToolOutcome(
            f"No matches {where}.{' The query was taken literally.' if meant_as_regex else ''}"
        )
    more = _continuation(arguments.offset + MAX_LINES) if hits[MAX_LINES:] else ""
    return ToolOutcome(grouped(hits[:MAX_LINES]) + more)


def _paths(arguments: SearchArguments, context: Context, in_a_library: str | None) -> list[str]:
    snapshot, path_scope = context.snapshot, context.path_scope
    scope = in_a_library or snapshot.resolve(arguments.path)
    if paths := paths_in_named_folder(snapshot, path_scope, scope):
        return _globbed(paths, arguments.glob, scope) if arguments.glob else paths
    if scope != ".":
        permissions.require_readable(path_scope, scope)
    if is_folder(snapshot, scope):
        return []
    try:
        if snapshot.read(scope) is None:
            raise not_found(snapshot, path_scope, scope)
    except ToolError as refusal:
        if refusal.error_type != "too_large":  # for read, but not for ripgrep
            raise
    return [scope]


def _learn_secrets(paths: Sequence[str], context: Context) -> None:
    listed = context.snapshot.listing().files
    for path in paths:
        if path not in listed:
            context.learn_secrets(path)


def _globbed(paths: Sequence[str], glob: str, scope: str) -> list[str]:
    """A glob is read as in a .gitignore file, from the root or from the folder that is searched."""
    globs = [*islice(brace_choices(glob.removeprefix("!").removeprefix("./")), _MAX_GLOBS)]
    try:
        spec = GitIgnoreSpec.from_lines(globs)
    except (ValueError, re.error) as error:
        raise ToolError(
            "invalid_arguments", f"{glob!r} is not a glob.", "Write one like src/**/*.py."
        ) from error
    matching = {path for path in paths if any(map(spec.match_file, {path, path.removeprefix(f"{scope}/")}))}
    return [path for path in paths if (path in matching) != glob.startswith("!")]


async def _collect(
    hits: list[Hit], arguments: SearchArguments, paths: Sequence[str], snapshot: Snapshot
) -> None:
    """Fills in one page and one hit more, in place so that a search that is stopped keeps what it found."""
    scratch = await asyncio.to_thread(TemporaryDirectory, prefix="lsp-agent-", ignore_cleanup_errors=True)
    try:
        notebooks = await asyncio.to_thread(_notebooks, paths, snapshot)
        files = await asyncio.to_thread(_as_files, paths, snapshot, notebooks, Path(scratch.name))
        to_skip = arguments.offset
        async with aclosing(
            matching_lines(arguments.query, files, snapshot.root, regex=arguments.regex)
        ) as found:
            async for hit in found:
                to_skip -= 1
                if to_skip < 0:
                    notebook = notebooks.get(hit.path)
                    hits.append(replace(hit, line=notebook.json_lines[hit.line]) if notebook else hit)
                if len(hits) > MAX_LINES:
                    return
    finally:
        await asyncio.to_thread(scratch.cleanup)


def _notebooks(paths: Sequence[str], snapshot: Snapshot) -> dict[str, _Cells]:
    found = {}
    for path in filter(is_named_as_a_notebook, paths):
        cells = _large_cells(snapshot.root / path) or _cells_of(notebook_at(path, snapshot.text(path)))
        if cells:
            found[path] = cells
    return found


def _large_cells(file: Path) -> _Cells | None:
    """Those of a notebook that is too large for a snapshot. It is parsed again only when it changes."""
    try:
        status = file.stat()
    except OSError:
        return None
    if status.st_size <= disk.MAX_FILE_BYTES:
        return None
    return _parsed_cells(file, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _parsed_cells(file: Path, _stamp: tuple[int, int, int]) -> _Cells | None:
    return _cells_of(large_notebook(file))


def _cells_of(notebook: Notebook | None) -> _Cells | None:
    return _Cells(notebook.text, tuple(number for number, _ in notebook.lines)) if notebook else None


def _as_files(
    paths: Sequence[str], snapshot: Snapshot, notebooks: Mapping[str, _Cells], scratch: Path
) -> dict[str, str]:
    """Drafts, unsaved text and cells are written out, so that one engine searches them and the disk alike."""
    overlays = snapshot.overlays() | {path: notebook.text for path, notebook in notebooks.items()}
    files: dict[str, str] = {}
    for number, path in enumerate(paths):
        if (text := overlays.get(path)) is None:
            # With no "./", a file named "-" would be standard input.
            files[path if Path(path).is_absolute() else f"./{path}"] = path
        else:
            copy = scratch / str(number)
            copy.write_bytes(disk.encode(text))
            files[str(copy)] = path
    return files


def _symbols(arguments: SearchArguments, paths: Sequence[str], context: Context) -> str:
    in_scope = set(paths)
    found = context.symbols.find(context.snapshot, arguments.query, exact=False, limit=_MAX_SYMBOLS_SOUGHT)
    hits = [Hit(s.path, s.line, s.signature) for s in found if s.path in in_scope][arguments.offset :]
    more = _continuation(arguments.offset + MAX_SYMBOLS) if hits[MAX_SYMBOLS:] else ""
    cold = "" if context.symbols.is_complete else "\nThe index is still being built; a text search sees all."
    return (grouped(hits[:MAX_SYMBOLS]) + more if hits else "No definition has such a name.") + cold


def _names(paths: Sequence[str], offset: int) -> str:
    page = paths[offset : offset + MAX_NAMES]
    more = _continuation(offset + MAX_NAMES) if paths[offset + MAX_NAMES :] else ""
    return labelled("search_results", "\n".join(page), files=str(len(paths))) + more


def grouped(hits: Sequence[Hit]) -> str:
    lines: list[str] = []
    for path, in_file in groupby(hits, key=lambda hit: hit.path):
        lines += path, *(numbered([hit.text], hit.line) for hit in in_file)
    return labelled("search_results", "\n".join(lines))


def _continuation(offset: int) -> str:
    return f"\nThere are more. Narrow the search, or repeat it with offset={offset}."


SEARCH = Tool(
    name="search",
    description=(
        "Find lines in the project's files, your edits included. Without query, list file names. Skips "
        "ignored files. Not for viewing a known file: use read. Batch independent calls."
    ),
    properties={
        "query": {"type": "string", "description": "Literal, one line; ignores case unless it has a capital"},
        "regex": {"type": "boolean", "description": "query is a Rust regex"},
        "symbol": {"type": "boolean", "description": "Find definitions named like query"},
        "path": {
            "type": "string",
            "description": "Only this file or folder, or library:NAME for a dependency",
        },
        "glob": {"type": "string", "description": "Only such files, e.g. *.{ts,tsx} or *cart*"},
        "offset": {"type": "integer", "description": "Results to skip"},
    },
    arguments=SearchArguments,
    run=search,
    only_reads=True,
)
