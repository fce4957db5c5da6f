"""`definition`, `references`, `hover` and `rename`: a language server's answers, on the draft."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, TypeVar

from pydantic import Field, NonNegativeInt, PositiveInt

from lsp_agent import permissions
from lsp_agent.checkers.lsp.client import LanguageClient, Lookup
from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.text import Location, Position, PositionMapper, TextEdit, counted, split_lines
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.context import Context
from lsp_agent.tools.excerpts import quoted
from lsp_agent.tools.paths import readable_text
from lsp_agent.tools.ripgrep import Hit
from lsp_agent.tools.search import MAX_LINES, grouped
from lsp_agent.tools.tool import Tool
from lsp_agent.workspace.snapshot import Snapshot

Answer = TypeVar("Answer")
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^\S+$")]
_MAX_FILES_NAMED = 30
_MAX_LEFTOVERS = 20
_COMPOUND = re.compile(r"[^\W_]_[^\W_]|[a-z][A-Z]")
_DOCUMENTS = (".md", ".mdx", ".rst", ".adoc")
_HISTORY = re.compile(r"change|history|news|release", re.IGNORECASE)


class SymbolArguments(Arguments):
    path: str
    line: PositiveInt
    symbol: Name


class ReferencesArguments(SymbolArguments):
    offset: NonNegativeInt = 0


class RenameArguments(SymbolArguments):
    new_name: Name
    done: str = ""


async def definition(arguments: SymbolArguments, context: Context) -> ToolOutcome:
    return await _locate("definition", arguments, context, 0)


async def references(arguments: ReferencesArguments, context: Context) -> ToolOutcome:
    return await _locate("references", arguments, context, arguments.offset)


async def hover(arguments: SymbolArguments, context: Context) -> ToolOutcome:
    (text,) = await _ask(arguments, context, lambda client, path, at: client.describe(path, [at]))
    return ToolOutcome(
        labelled("output", text, signature_of=arguments.symbol) if text else "Nothing is known of it."
    )


async def rename(arguments: RenameArguments, context: Context) -> ToolOutcome:
    edits = await _ask(arguments, context, lambda q, path, at: q.rename(path, at, arguments.new_name))
    edits = {path: edits[path] for path in await asyncio.to_thread(_own, edits, context)}
    if not edits:
        message = f"The language server will not rename {arguments.symbol} to {arguments.new_name}."
        raise ToolError("no_change", message, "Use references, then edit.", arguments.path, arguments.line)
    return await asyncio.to_thread(_renamed, edits, arguments, context)


async def _locate(method: Lookup, arguments: SymbolArguments, context: Context, offset: int) -> ToolOutcome:
    (places,) = await _ask(arguments, context, lambda client, path, at: client.locate(method, path, [at]))
    readable = await asyncio.to_thread(_readable, places, context)
    if not (page := readable[offset : offset + MAX_LINES]):
        return ToolOutcome("None in the files that you can read. For a built-in name, use hover.")
    more = f"\nThere are {len(readable):,}. Go on with offset={offset + MAX_LINES}."
    listed = await asyncio.to_thread(_listed, page, context)
    return ToolOutcome(listed if page[-1] == readable[-1] else listed + more)


def _readable(places: Sequence[Location], context: Context) -> list[Location]:
    """Those in a library lie in the draft's version of it."""
    private = context.sandbox.private.find(context.snapshot)
    in_use = private.places_in_use(places)
    own = _own({place.path for place in in_use}, context)
    readable = {path for path in own if private.may_read(context.path_scope, path)}
    return sorted(place for place in in_use if place.path in readable)


def _own(paths: Iterable[str], context: Context) -> set[str]:
    """A language server also finds the name in nested worktrees and clones."""
    return {path for path in paths if not context.snapshot.other_project(path)}


def _listed(places: Sequence[Location], context: Context) -> str:
    texts = {path: PositionMapper(context.snapshot.read(path) or "") for path in {p.path for p in places}}
    lines = dict.fromkeys((place.path, place.range.start.line) for place in places)
    return grouped([Hit(path, line, texts[path].line(line)) for path, line in lines])


def _renamed(
    edits: Mapping[str, Sequence[TextEdit]], arguments: RenameArguments, context: Context
) -> ToolOutcome:
    snapshot = context.snapshot
    paths = sorted(edits)
    for path in paths:
        permissions.require_editable(context.path_scope, path)
    texts = {path: PositionMapper(snapshot.read(path) or "").apply(edits[path]) for path in paths}
    for path, text in texts.items():
        snapshot.require_conflicts_redone(path, text)
    changes = snapshot.changes_for(texts)
    size = f"{counted(sum(map(len, edits.values())), 'place')} in {counted(len(paths), 'file')}"
    named = ", ".join(paths[:_MAX_FILES_NAMED])
    if len(paths) > _MAX_FILES_NAMED:
        named += ", …"
    text = f"Renamed {size}: {named}."
    old_name = arguments.symbol.rpartition(".")[2]
    if not _COMPOUND.search(old_name):  # a plain word is everywhere in prose
        text += " Strings and comments may still have the old name."
    elif left := _leftovers(old_name, snapshot.after(changes), context):
        # Its summary was written before it knew of these, so the turn goes on.
        listed = grouped(left[:_MAX_LEFTOVERS])
        if len(left) > _MAX_LEFTOVERS:
            listed += "\nThere are more."
        return ToolOutcome(f"{text} The old name is still here. Edit those that mean it:\n{listed}", changes)
    return ToolOutcome(text, changes, done=arguments.done.strip() or None)


def _leftovers(name: str, renamed: Snapshot, context: Context) -> list[Hit]:
    """In the draft's files and in documents, where no checker would notice it."""
    word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
    hits = []
    for path in renamed.paths():
        is_wanted = path in renamed.draft.paths or (path.endswith(_DOCUMENTS) and not _HISTORY.search(path))
        if is_wanted and permissions.may_edit(context.path_scope, path):
            with suppress(ToolError):
                lines = split_lines(text) if name in (text := renamed.read(path) or "") else []
                hits += [
                    Hit(path, n, line.rstrip("\r\n")) for n, line in enumerate(lines) if word.search(line)
                ]
    return hits


async def _ask(
    arguments: SymbolArguments,
    context: Context,
    question: Callable[[LanguageClient, str, Position], Awaitable[Answer]],
) -> Answer:
    path, position = await asyncio.to_thread(_place, arguments, context)
    answer = await context.checks.ask(path, context.snapshot, lambda client: question(client, path, position))
    if answer is None:
        raise ToolError("unavailable", f"No language server answers for {path}.", "Use search.", path)
    return answer


def _place(arguments: SymbolArguments, context: Context) -> tuple[str, Position]:
    path = context.snapshot.resolve(arguments.path)
    text = readable_text(context.snapshot, context.path_scope, path)
    number = arguments.line - 1
    (owner, dot, name) = arguments.symbol.rpartition(".")
    line = PositionMapper(text).line(number)
    for before in (owner + dot, ""):  # Cart.total may be the dotted name, or its definition
        if found := re.search(rf"(?<![\w$]){re.escape(before)}({re.escape(name)})(?![\w$])", line):
            return path, Position(number, found.start(1))
    near = quoted(path, split_lines(text), range(number - 2, number + 3))
    message = f"Line {arguments.line} of {path} does not hold {name}:\n{near}"
    raise ToolError("no_match", message, "Give a line on which the name stands.", path, arguments.line)


_PLACE = {
    "path": {"type": "string"},
    "line": {"type": "integer", "description": "A line that holds the name"},
    "symbol": {"type": "string"},
}

DEFINITION = Tool(
    name="definition",
    description="Go to the definition of a name, as the type checker resolves it in your draft.",
    required=["path", "line", "symbol"],
    properties=_PLACE,
    arguments=SymbolArguments,
    run=definition,
    only_reads=True,
)


REFERENCES = Tool(
    name="references",
    description="Find all references to a name: its callers and other usages, and none of its namesakes.",
    required=["path", "line", "symbol"],
    properties={
        **_PLACE,
        "offset": {"type": "integer", "description": "Results to skip"},
    },
    arguments=ReferencesArguments,
    run=references,
    only_reads=True,
)


HOVER = Tool(
    name="hover",
    description="The type, signature and documentation of a name, also one from a library.",
    required=["path", "line", "symbol"],
    properties=_PLACE,
    arguments=SymbolArguments,
    run=hover,
    only_reads=True,
)


RENAME = Tool(
    name="rename",
    description=(
        "Rename a symbol in every file that uses it, in one call. The result has the checkers' report."
    ),
    required=["path", "line", "symbol", "new_name"],
    properties={
        **_PLACE,
        "new_name": {"type": "string"},
        "done": {"type": "string", "description": "Closing summary, as for an edit"},
    },
    arguments=RenameArguments,
    run=rename,
)
