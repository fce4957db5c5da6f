"""`read`: a file's numbered lines, or a folder's entries."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import NonNegativeInt

from lsp_agent import permissions
from lsp_agent.config.settings import PermissionSettings
from lsp_agent.core.draft import Shown
from lsp_agent.core.errors import ToolError
from lsp_agent.core.images import is_named_as_an_image
from lsp_agent.core.labels import labelled, numbered_as
from lsp_agent.core.text import FileText, counted, split_lines, well_formed
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.permissions.rules import under_rules
from lsp_agent.symbols.outline import outline_text
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.context import Context
from lsp_agent.tools.excerpts import MAX_CHARACTERS, excerpt, fitting
from lsp_agent.tools.libraries import path_in_a_library
from lsp_agent.tools.outputs import kept_output
from lsp_agent.tools.paths import is_folder, not_found, paths_in_named_folder
from lsp_agent.tools.tool import Tool
from lsp_agent.workspace import disk
from lsp_agent.workspace.images import image_at
from lsp_agent.workspace.notebooks import HOW_TO_EDIT, Notebook, large_notebook, notebook_at

MAX_LINES = 800


class ReadArguments(Arguments):
    path: str
    start: NonNegativeInt = 0  # models that fill in every argument send 0 for "not given"
    end: NonNegativeInt = 0
    outline: bool = False


async def read_or_ask(arguments: ReadArguments, context: Context) -> ToolOutcome:
    try:
        return await _read_anywhere(arguments, context)
    except ToolError as refusal:
        path, path_scope = refusal.file or "", context.path_scope
        lifted = under_rules(path_scope, PermissionSettings(allow=("read",)))
        is_a_rule = refusal.error_type == "not_permitted" and permissions.may_read(lifted, path)
        if not (is_a_rule and await context.user.permits_reading(path)):
            raise
    return await _read_anywhere(arguments, replace(context, path_scope=lifted))


async def _read_anywhere(arguments: ReadArguments, context: Context) -> ToolOutcome:
    if in_a_library := await path_in_a_library(arguments.path, context):
        return replace(await asyncio.to_thread(_at, in_a_library, arguments, context), shown=())
    return await asyncio.to_thread(read, arguments, context)


def read(arguments: ReadArguments, context: Context) -> ToolOutcome:
    snapshot, path_scope = context.snapshot, context.path_scope
    if (output := kept_output(arguments.path, context)) is not None:
        return replace(_file(arguments.path, output, arguments, context), shown=())
    try:
        path = snapshot.resolve(arguments.path)
    except ToolError:
        if (outcome := _in_a_skill(arguments, context)) is None:
            raise
        return outcome
    if not permissions.may_read(path_scope, path) and (outcome := _in_a_skill(arguments, context)):
        return outcome
    return _at(path, arguments, context)


def _at(path: str, arguments: ReadArguments, context: Context) -> ToolOutcome:
    snapshot, path_scope = context.snapshot, context.path_scope
    may_be_file = permissions.may_read(path_scope, path) and not is_folder(snapshot, path)
    if may_be_file and is_named_as_an_image(path) and (image := image_at(snapshot, path)):
        return ToolOutcome(f"{path} is an image of {image.width} by {image.height} pixels.", image=image)
    if may_be_file and (notebook := large_notebook(snapshot.root / path)):
        return replace(_cells(path, notebook, arguments, context), shown=())
    if may_be_file and (text := snapshot.read(path)) is not None:
        return _file(path, text, arguments, context)
    # A folder is listed for the readable files in it, even if the scope does not name the folder.
    if inside := paths_in_named_folder(snapshot, path_scope, path):
        return _folder(path, inside, arguments)
    permissions.require_readable(path_scope, path)
    if is_folder(snapshot, path):
        return ToolOutcome(f"{path} is a folder that is empty, or holds only ignored files.")
    raise not_found(snapshot, path_scope, path)


def _in_a_skill(arguments: ReadArguments, context: Context) -> ToolOutcome | None:
    """A skill's folder is readable wherever it lies, whatever the path scope."""
    if "\0" in arguments.path:
        return None
    file = Path(os.path.realpath(context.snapshot.root / arguments.path))
    # A skill that holds the whole project would otherwise open all of it.
    folders = (s.folder for s in context.skills.skills if not context.snapshot.root.is_relative_to(s.folder))
    folder = next(filter(file.is_relative_to, folders), None)
    if folder is None or permissions.is_secret(inside := file.relative_to(folder).as_posix()):
        return None
    if file.is_dir():
        entries = [f"{file}/{each.name}{'/' if each.is_dir() else ''}" for each in file.iterdir()]
        return _folder(str(file), entries, arguments)
    if (text := disk.read_text(folder, inside)) is None:
        raise ToolError("not_found", f"The skill has no file {inside}.", f"Read {folder} to list its files.")
    return replace(_file(str(file), text, arguments, context), shown=())


def _file(path: str, text: FileText, arguments: ReadArguments, context: Context) -> ToolOutcome:
    context.learn_secrets(path, text)
    if notebook := notebook_at(path, text):
        return _cells(path, notebook, arguments, context)
    if arguments.outline and (outline := outline_text(path, text).splitlines()):
        count = fitting(outline, context.characters)
        more = "\nCut here. Use search for the later definitions." if count < len(outline) else ""
        return ToolOutcome(labelled("symbol_map", "\n".join(outline[:count]), path=path) + more)
    lines = split_lines(context.masks.hide(text))  # the whole file says more of what is secret than a page
    shown, continuation = _page(path, lines, arguments, context.characters)
    is_whole = len(shown) == len(lines)
    return ToolOutcome(excerpt(path, lines, shown) + continuation, shown=(Shown(path, text, is_whole),))


def _cells(path: str, notebook: Notebook, arguments: ReadArguments, context: Context) -> ToolOutcome:
    """The numbers have gaps, as they are those of the JSON's lines."""
    lines = [
        (number, line)
        for number, line in notebook.lines
        if arguments.start <= number + 1 <= (arguments.end or number + 1)
    ]
    count = fitting((line for _, line in lines[:MAX_LINES]), context.characters)
    # In a notebook that was saved as one line, all share a number, and there is no place to go on from.
    count += sum(number == lines[count - 1][0] for number, _ in lines[count:])
    body = context.masks.hide(numbered_as(lines[:count]))
    listing = labelled(
        "file", body, path=path, cells=f"{len(notebook.cells)}, without their outputs", notebook=HOW_TO_EDIT
    )
    more = f"\nCut here. To continue, read with start={lines[count][0] + 1}." if lines[count:] else ""
    shown = Shown(path, FileText(notebook.json_text), count == len(notebook.lines))
    return ToolOutcome(well_formed(listing) + more, shown=(shown,))


def _folder(path: str, inside: Sequence[str], arguments: ReadArguments) -> ToolOutcome:
    below = (file.removeprefix(f"{path}/").partition("/") for file in inside)
    entries = sorted({name + slash for name, slash, _ in below})
    shown, continuation = _page(path, entries, arguments, MAX_CHARACTERS)
    listing = labelled("search_results", "\n".join(entries[shown.start : shown.stop]), folder=path)
    return ToolOutcome(listing + continuation)


def _page(path: str, lines: Sequence[str], arguments: ReadArguments, characters: int) -> tuple[range, str]:
    """The lines to show, and how to go on if they are fewer than were asked for."""
    start = max(arguments.start, 1)
    end = arguments.end
    if 0 < end < start:
        message = f"end ({end}) is before start ({start})."
        raise ToolError(
            "invalid_arguments", message, "Give the last line's number as end, not a count.", path
        )
    if start > max(len(lines), 1):
        message = f"{path} has only {counted(len(lines), 'line')}."
        raise ToolError("out_of_range", message, "Give an earlier start.", path, start)
    wanted = lines[start - 1 : end or None]
    count = fitting(wanted[:MAX_LINES], characters)
    continuation = f"\nCut here. To continue, read with start={start + count}." if count < len(wanted) else ""
    return range(start - 1, start - 1 + count), continuation


READ = Tool(
    name="read",
    description=(
        "Read a file as `12|text` lines, see an image, or list a folder. Shows your edits and the "
        "user's unsaved typing. Do not re-read what you were already shown; to find something, use search. "
        "Batch independent calls."
    ),
    required=["path"],
    properties={
        "path": {"type": "string", "description": "From the project root"},
        "start": {"type": "integer", "description": "First line, from 1"},
        "end": {"type": "integer", "description": "Last line"},
        "outline": {"type": "boolean", "description": "Only its signatures, for a long file"},
    },
    arguments=ReadArguments,
    run=read_or_ask,
    only_reads=True,
)
