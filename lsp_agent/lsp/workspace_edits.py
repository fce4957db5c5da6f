"""An accepted edit as the steps of an LSP workspace edit."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from lsprotocol import types

from lsp_agent.core.review import FileEdit
from lsp_agent.core.text import Position, Range, line_ending, split_lines
from lsp_agent.lsp.documents import Documents, to_range
from lsp_agent.workspace.diff import line_hunks

Step: TypeAlias = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile


def operation_of(edit: FileEdit) -> types.ResourceOperationKind | None:
    if edit.moved_from:
        return types.ResourceOperationKind.Rename
    if edit.before is None:
        return types.ResourceOperationKind.Create
    return types.ResourceOperationKind.Delete if edit.after is None else None


def steps_of(root: Path, edit: FileEdit, documents: Documents) -> Iterator[Step]:
    uri = documents.uri_of(root, edit.source)
    document = documents.find(root / edit.source)
    if edit.after is None:
        yield types.DeleteFile(uri=uri)
        return
    if edit.before is None:
        yield types.CreateFile(uri=uri)
    bom = "\ufeff" if document and document.has_bom else ""
    if changes := _text_edits(bom + (edit.before or ""), bom + edit.after, documents):
        # Version 1 is checked, and is older than any that typing gives.
        version = max(document.version, int(documents.quirks.weak_versions)) if document else None
        yield _document_edit(uri, version, changes)
    if edit.moved_from:
        yield types.RenameFile(old_uri=uri, new_uri=documents.uri_of(root, edit.path))


def workspace_edit(
    steps: Sequence[Step], support: types.WorkspaceEditClientCapabilities | None
) -> types.WorkspaceEdit:
    """An editor that announces no steps gets the plain form too. One that knows both prefers steps."""
    if support and (support.document_changes or support.resource_operations):
        return types.WorkspaceEdit(document_changes=steps)
    changes = {
        step.text_document.uri: [edit for edit in step.edits if isinstance(edit, types.TextEdit)]
        for step in steps
        if isinstance(step, types.TextDocumentEdit)
    }
    return types.WorkspaceEdit(changes=changes, document_changes=steps)


def loading(uri: str) -> Step:
    """An edit that changes nothing, and so only makes the editor load the file."""
    return _document_edit(uri, None, [types.TextEdit(range=_from_start(to_line=0), new_text="")])


def _text_edits(before: str, after: str, documents: Documents) -> list[types.TextEdit]:
    if not before and after and documents.quirks.implicit_line_end:
        return [types.TextEdit(range=_from_start(to_line=1), new_text=after)]
    # Editors disagree on what follows the last line end, so one that stays is left out of the edit.
    ending = line_ending(split_lines(before)[-1]) if before else ""
    if ending and after.endswith(ending) and not after.endswith("\r" + ending):
        before = before.removesuffix(ending)
        after = after.removesuffix(ending)
    mapper = documents.mapper(before)
    return [
        types.TextEdit(
            range=to_range(mapper, Range(Position(hunk.start, 0), Position(hunk.end, 0))),
            new_text="".join(hunk.new),
        )
        for hunk in line_hunks(split_lines(before), split_lines(after))
    ]


def _document_edit(uri: str, version: int | None, edits: list[types.TextEdit]) -> Step:
    document = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
    return types.TextDocumentEdit(text_document=document, edits=edits)


def _from_start(to_line: int) -> types.Range:
    return types.Range(
        start=types.Position(line=0, character=0), end=types.Position(line=to_line, character=0)
    )
