"""Offers to undo all of an accept when the editor's own undo has taken back only a part."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types

from lsp_agent.core.entries import Record, Reviewed, Writing
from lsp_agent.core.events import Event, Logged, Replayed
from lsp_agent.core.review import FileEdit
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.lsp.plugin.presenter import PluginPresenter
from lsp_agent.view.types import Ended
from lsp_agent.workspace.merge import same_but_for_line_ends

_SETTLE_SECONDS = 0.3  # for an editor that undoes all the files, one after another
_WATCHED_SECONDS = 600


@dataclass(frozen=True)
class _Accept:
    session: str
    edits: Mapping[Path, FileEdit]  # by the file that an undo brings back
    at: float
    filled: set[Path] = field(default_factory=set)  # a new file is also empty before it gets its text


class PartialUndo:
    def __init__(self, server: EditorConnection, plugin: PluginPresenter) -> None:
        self._server = server
        self._plugin = plugin
        self._roots: dict[str, Path] = {}
        self._latest: _Accept | None = None  # if it changed several files

    def follow(self, event: Event) -> None:
        match event:
            case Replayed(session, root):
                self._roots[session] = root
            case Logged(_, Record(entry=Writing())):
                self._latest = None
            case Logged(session, Record(entry=Reviewed(accepted=True, edits=edits))) if len(edits) > 1:
                by_file = {self._roots[session] / edit.source: edit for edit in edits}
                self._latest = accept = _Accept(session, by_file, time.monotonic())
                documents = self._server.documents.all()
                accept.filled.update(each.file for each in documents if each.file in by_file and each.text)

    def document_changed(self, file: Path) -> None:
        if self._latest and time.monotonic() - self._latest.at > _WATCHED_SECONDS:
            self._latest = None
        if self._latest and file in self._latest.edits and self._is_undone(self._latest, file):
            self._server.in_background(self._offer(self._latest))

    async def _offer(self, accept: _Accept) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        if self._latest is accept and self._is_partly_undone(accept):
            self._latest = None
            message = f"That undid only a part of an accept that changed {len(accept.edits)} files."
            if self._server.has_plugin:
                self._plugin.notify(Ended(accept.session, "message", message, "warning", offers_undo=True))
            else:
                advice = "`lsp-agent undo` takes back the rest."
                self._server.show(types.MessageType.Warning, f"lsp-agent: {message} {advice}")

    def _is_partly_undone(self, accept: _Accept) -> bool:
        undone = [self._is_undone(accept, file) for file in accept.edits]
        return any(undone) and not all(undone)

    def _is_undone(self, accept: _Accept, file: Path) -> bool:
        edit, document = accept.edits[file], self._server.documents.find(file)
        if document is None or edit.after is None:  # a deleted file's document may stay open
            return False
        if edit.before is not None:
            is_visible = edit.before != edit.after or edit.moved_from is not None
            return is_visible and same_but_for_line_ends(document.text, edit.before)
        if document.text:
            accept.filled.add(file)
        return file in accept.filled and not document.text
