"""Accepts through the editor, as one `workspace/applyEdit`, so that its own undo works."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_agent.core.errors import Refusal
from lsp_agent.core.review import FileEdit
from lsp_agent.core.text import FileText, Position, Range, split_lines, well_formed
from lsp_agent.lsp.documents import to_range
from lsp_agent.lsp.server import AgentServer
from lsp_agent.workspace.diff import line_hunks
from lsp_agent.workspace.disk import read_text, write_edits
from lsp_agent.workspace.merge import merge

CONFIRM_SECONDS = 3.0

_Step: TypeAlias = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile


class EditorWriter:
    def __init__(self, server: AgentServer) -> None:
        self._server = server
        self._documents = server.documents
        self._changed = asyncio.Event()

    def document_changed(self) -> None:
        self._changed.set()

    async def write(self, root: Path, edits: Sequence[FileEdit]) -> None:
        direct = [edit for edit in edits if not self._editor_can_make(root, edit)]
        edits = [edit for edit in edits if edit not in direct]
        on_disk = await asyncio.to_thread(lambda: {e.source: self._closed_text(root, e) for e in edits})
        # Nothing is awaited from this comparison to the request: Neovim does not check versions itself.
        for edit in edits:
            document = self._documents.find(root / edit.source)
            if (document.text if document else on_disk[edit.source]) != edit.before:
                raise Refusal(
                    "stale", f"{edit.source} has just changed, so nothing was applied. Accept again."
                )
        if edits:
            await self._apply(root, edits)
        if direct:
            await asyncio.to_thread(write_edits, root, direct)

    async def _apply(self, root: Path, edits: Sequence[FileEdit]) -> None:
        watched = [e for e in edits if _operation(e) is None and self._documents.find(root / e.path)]
        change = types.WorkspaceEdit(document_changes=[step for e in edits for step in self._steps(root, e)])
        try:
            params = types.ApplyWorkspaceEditParams(edit=change, label="lsp-agent")
            answer = await self._server.workspace_apply_edit_async(params)
        except JsonRpcException as error:
            raise Refusal("not_applied", f"The editor could not apply the edit: {error.message}") from error
        if not answer.applied:
            reason = answer.failure_reason or "the file changed meanwhile"
            raise Refusal("not_applied", f"The editor did not apply the edit ({reason}). Accept again.")
        # Neovim also says "applied" of an edit that it skipped. Only the text shows what happened.
        try:
            async with asyncio.timeout(CONFIRM_SECONDS):
                while not all(self._has_landed(root, edit) for edit in watched):
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            raise Refusal("not_applied", "The edit did not appear in the editor. Accept again.") from None

    def _has_landed(self, root: Path, edit: FileEdit) -> bool:
        document = self._documents.find(root / edit.path)
        if document is None:
            return True
        # Some editors keep a file's last line ending to themselves.
        texts = (
            FileText((text or "").rstrip("\r\n") + "\n") for text in (edit.before, edit.after, document.text)
        )
        return not merge(*texts).hunks

    def _closed_text(self, root: Path, edit: FileEdit) -> FileText | None:
        return None if self._documents.find(root / edit.source) else read_text(root, edit.source)

    def _editor_can_make(self, root: Path, edit: FileEdit) -> bool:
        """Otherwise the file is written directly, which is safe only while it is closed."""
        able = self._server.capability("workspace.workspace_edit.resource_operations")
        is_able = _operation(edit) is None or _operation(edit) in (able or ())
        if self._documents.find(root / edit.source):
            if not is_able:
                raise Refusal(
                    "not_applied", f"This editor cannot move or delete {edit.source}. Close it first."
                )
            return True
        # An editor would guess the encoding of a file that is not UTF-8, and may not save the same bytes.
        return is_able and well_formed(edit.before or "") == (edit.before or "")

    def _steps(self, root: Path, edit: FileEdit) -> Iterator[_Step]:
        uri = self._documents.uri_of(root, edit.source)
        if edit.after is None:
            yield types.DeleteFile(uri=uri)
            return
        if edit.before is None:
            yield types.CreateFile(uri=uri)
        document = self._documents.find(root / edit.source)
        mark = "\ufeff" if document and document.has_mark else ""
        if changes := self._text_edits(mark + (edit.before or ""), mark + edit.after):
            version = document.version if document else None
            identifier = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
            yield types.TextDocumentEdit(text_document=identifier, edits=changes)
        if edit.moved_from:
            yield types.RenameFile(old_uri=uri, new_uri=self._documents.uri_of(root, edit.path))

    def _text_edits(self, before: str, after: str) -> list[types.TextEdit]:
        mapper = self._documents.mapper(before)
        return [
            types.TextEdit(
                range=to_range(mapper, Range(Position(hunk.start, 0), Position(hunk.end, 0))),
                new_text="".join(hunk.new),
            )
            for hunk in line_hunks(split_lines(before), split_lines(after))
        ]


def _operation(edit: FileEdit) -> types.ResourceOperationKind | None:
    if edit.moved_from:
        return types.ResourceOperationKind.Rename
    if edit.before is None:
        return types.ResourceOperationKind.Create
    return types.ResourceOperationKind.Delete if edit.after is None else None
