"""From what an editor sends to a command for the app. This reads the disk."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types

from lsp_agent.app.history import History
from lsp_agent.core.checks import Diagnostic, Verdict
from lsp_agent.core.commands import Accept, Cancel, Command, Fix, Init, Intent, Reject, Run, Scope, Undo
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.text import Location, PositionMapper
from lsp_agent.lsp import names
from lsp_agent.lsp.documents import Documents, file_of, from_diagnostics, from_range
from lsp_agent.lsp.roots import start_of
from lsp_agent.project.root import find_root
from lsp_agent.workspace.disk import read_text

_INTENTS: dict[str, Intent] = {
    names.ASK: "ask",
    names.EXPLAIN: "explain",
    names.EDIT: "edit",
    names.GENERATE_TESTS: "test",
    names.DOCUMENT: "document",
}
_MAX_FILES_WITH_DIAGNOSTICS = 30


@dataclass(frozen=True)
class Argument:
    """Every command takes one object. Which fields count depends on the command."""

    uri: str | None = None
    range: types.Range | None = None
    diagnostics: list[types.Diagnostic] = field(default_factory=list)
    instruction: str = ""
    session: str | None = None
    hunks: list[str] | None = None
    verdict: Verdict | None = None
    turn: int | None = None
    whole_turn: bool = False
    package: bool = False  # a fix is for all of the package that holds the file
    question: str = ""
    answer: str | None = None


def review_command(name: str, argument: Argument, session: str) -> Command:
    hunks = None if argument.hunks is None else tuple(argument.hunks)
    if name == names.ACCEPT:
        return Accept(session, hunks, argument.verdict)
    return Reject(session, hunks, argument.instruction) if name == names.REJECT else Cancel(session)


def task_command(name: str, argument: Argument, documents: Documents, root: Path | None) -> Command:
    """`root` is that of the session to continue, if there is one."""
    if name in _INTENTS:
        return run_command(_INTENTS[name], argument, documents, root)
    if name == names.UNDO:
        root = root or root_for(argument.uri, documents)
        return Undo(root, argument.session or "last", argument.turn, argument.whole_turn)
    if argument.uri and file_of(argument.uri) is None:
        raise UserError("Save the document first: it has no place in a project yet.")
    root = root_for(argument.uri, documents)
    if name == names.INIT:
        return Init(root)
    path = _path_in(root, argument.uri)
    if argument.package or not argument.uri:
        path = _start_for(argument.uri, documents).relative_to(root).as_posix()
    if path is None or (root / path).is_dir():
        return Fix(root, (Scope(path or "."),))
    mapper = _mapper(root, path, documents)
    lines = from_range(mapper, argument.range).lines if argument.range else None
    live = from_diagnostics(mapper, path, documents.live_diagnostics(root / path))
    there = tuple(found for found in live if lines is None or set(found.range.lines) & set(lines))
    return Fix(root, (Scope(path, lines),), from_diagnostics(mapper, path, argument.diagnostics) or there)


def run_command(intent: Intent, argument: Argument, documents: Documents, root: Path | None) -> Run:
    root = root or root_for(argument.uri, documents)
    if argument.session:
        root = History(root).root_of(argument.session)
    selection = None
    given = tuple[Diagnostic, ...]()
    if path := _path_in(root, argument.uri):
        mapper = _mapper(root, path, documents)
        selection = Location(path, from_range(mapper, argument.range)) if argument.range else None
        given = from_diagnostics(mapper, path, argument.diagnostics)
    live = sorted(_live(root, documents), key=lambda found: (found.path != path, found.severity != "error"))
    diagnostics = tuple(dict.fromkeys((*given, *live)))
    return Run(root, argument.instruction, intent, selection, diagnostics, session=argument.session)


def root_for(uri: str | None, documents: Documents) -> Path:
    return find_root(_start_for(uri, documents))


def _start_for(uri: str | None, documents: Documents) -> Path:
    if file := file_of(uri) if uri else None:
        return start_of(file, documents)
    if documents.folders:
        return start_of(documents.folders[0], documents)
    if opened := documents.all():
        return start_of(opened[-1].file, documents)
    raise UserError("Open a folder or a file first.")


def _path_in(root: Path, uri: str | None) -> str | None:
    file = file_of(uri) if uri else None
    return file.relative_to(root).as_posix() if file and root in file.parents else None


def _mapper(root: Path, path: str, documents: Documents) -> PositionMapper:
    document = documents.find(root / path)
    return documents.mapper(document.text if document else read_text(root, path) or "")


def _live(root: Path, documents: Documents) -> Iterator[Diagnostic]:
    files = [file for file in documents.files_with_diagnostics() if file.is_relative_to(root)]
    for file in sorted(files, key=lambda file: documents.find(file) is None)[:_MAX_FILES_WITH_DIAGNOSTICS]:
        path = file.relative_to(root).as_posix()
        try:
            shown = [*documents.live_diagnostics(file), *documents.own_diagnostics.get(file, ())]
            yield from from_diagnostics(_mapper(root, path, documents), path, shown)
        except ToolError:
            continue
