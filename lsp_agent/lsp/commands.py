"""From the argument of an `lspAgent.*` command to a command for the app. This reads the disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cattrs import BaseValidationError, transform_error
from lsprotocol import converters, types

from lsp_agent.core.checks import Verdict
from lsp_agent.core.commands import Accept, Cancel, Command, Fix, Init, Intent, Reject, Run, Scope
from lsp_agent.core.errors import UserError
from lsp_agent.core.text import Location
from lsp_agent.lsp import names
from lsp_agent.lsp.documents import Documents, file_of, from_diagnostics, from_range
from lsp_agent.workspace.disk import read_text

_INTENTS: dict[str, Intent] = {
    names.ASK: "ask",
    names.EXPLAIN: "explain",
    names.EDIT: "edit",
    names.GENERATE_TESTS: "test",
    names.DOCUMENT: "document",
}
_CONVERTER = converters.get_converter()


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


def parse_argument(name: str, value: Any) -> Argument:
    if value in (None, []):  # Lua has one empty table for both lists and objects
        return Argument()
    try:
        return _CONVERTER.structure(value, Argument)
    except (BaseValidationError, TypeError) as error:
        raise UserError(f"{name} has a wrong argument: {transform_error(error)[0]}.") from error


def review_command(name: str, argument: Argument, session: str) -> Command:
    hunks = None if argument.hunks is None else tuple(argument.hunks)
    if name == names.ACCEPT:
        return Accept(session, hunks, argument.verdict)
    return Reject(session, hunks, argument.instruction) if name == names.REJECT else Cancel(session)


def task_command(name: str, argument: Argument, documents: Documents, root: Path | None) -> Fix | Run | Init:
    """`root` is that of the session to continue, if there is one."""
    file = file_of(argument.uri) if argument.uri else None
    if argument.uri and file is None:
        raise UserError("Save the document first: it has no place in a project yet.")
    root = root or (documents.root_of(file) if file else next(iter(documents.roots), None))
    if root is None:
        raise UserError("Open a folder or a file first.")
    if name == names.INIT:
        return Init(root)
    if file is None or not file.is_relative_to(root):
        if name == names.FIX:
            return Fix(root, (Scope("."),))
        return Run(root, argument.instruction, _INTENTS[name], session=argument.session)

    path = file.relative_to(root).as_posix()
    document = documents.find(file)
    mapper = documents.mapper(document.text if document else read_text(root, path) or "")
    diagnostics = from_diagnostics(mapper, path, argument.diagnostics)
    span = from_range(mapper, argument.range) if argument.range else None
    if name == names.FIX:
        return Fix(root, (Scope(path, span.lines if span else None),), diagnostics)
    selection = Location(path, span) if span else None
    return Run(root, argument.instruction, _INTENTS[name], selection, diagnostics, session=argument.session)
