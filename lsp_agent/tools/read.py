"""`read`: a file's numbered lines, or a folder's entries."""

from collections.abc import Sequence

from pydantic import NonNegativeInt

from lsp_agent import permissions
from lsp_agent.core.draft import Shown
from lsp_agent.core.errors import Refusal
from lsp_agent.core.labels import labelled
from lsp_agent.core.text import FileText, counted, split_lines
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.excerpts import excerpt, fitting
from lsp_agent.tools.paths import is_folder, not_found, readable_paths
from lsp_agent.workspace.snapshot import Snapshot

MAX_LINES = 800


class ReadArguments(Arguments):
    path: str
    start: NonNegativeInt = 0  # models that fill in every argument send 0 for "not given"
    end: NonNegativeInt = 0


def read(arguments: ReadArguments, context: ToolContext[Snapshot]) -> ToolOutcome:
    snapshot, contract = context.snapshot, context.contract
    path = snapshot.resolve(arguments.path)
    may_be_file = permissions.may_read(contract, path) and not is_folder(snapshot, path)
    if may_be_file and (text := snapshot.read(path)) is not None:
        return _file(path, text, arguments)
    # A folder is listed for the readable files in it, even if the contract does not name the folder.
    if inside := readable_paths(snapshot, contract, path):
        return _folder(path, inside, arguments)
    permissions.require_readable(contract, path)
    if is_folder(snapshot, path):
        return ToolOutcome(f"{path} is a folder that is empty, or holds only ignored files.")
    raise not_found(snapshot, contract, path)


def _file(path: str, text: FileText, arguments: ReadArguments) -> ToolOutcome:
    lines = split_lines(text)
    shown, continuation = _page(path, lines, arguments)
    return ToolOutcome(excerpt(path, lines, shown) + continuation, shown=(Shown(path, text),))


def _folder(path: str, inside: Sequence[str], arguments: ReadArguments) -> ToolOutcome:
    below = (file.removeprefix(f"{path}/").partition("/") for file in inside)
    entries = sorted({name + slash for name, slash, _ in below})
    shown, continuation = _page(path, entries, arguments)
    listing = labelled("search_results", "\n".join(entries[shown.start : shown.stop]), folder=path)
    return ToolOutcome(listing + continuation)


def _page(path: str, lines: Sequence[str], arguments: ReadArguments) -> tuple[range, str]:
    """The lines to show, and how to go on if they are fewer than were asked for."""
    start, end = max(arguments.start, 1), arguments.end
    if 0 < end < start:
        message = f"end ({end}) is before start ({start})."
        raise Refusal("invalid_arguments", message, "Give the last line's number as end, not a count.", path)
    if start > max(len(lines), 1):
        message = f"{path} has only {counted(len(lines), 'line')}."
        raise Refusal("out_of_range", message, "Give an earlier start.", path, start)
    wanted = lines[start - 1 : end or None]
    count = fitting(wanted[:MAX_LINES])
    continuation = f"\nCut here. To continue, read with start={start + count}." if count < len(wanted) else ""
    return range(start - 1, start - 1 + count), continuation
