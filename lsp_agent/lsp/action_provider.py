"""Offers code actions for a range, after finding the diagnostics that are there."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types

from lsp_agent.app.app import App
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.errors import ToolError
from lsp_agent.lsp import actions
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.lsp.documents import findings
from lsp_agent.lsp.roots import root_of
from lsp_agent.lsp.shown_diagnostics import ShownDiagnostics
from lsp_agent.workspace.disk import read_text

DIAGNOSE_SECONDS = 3.0


def lines_of(span: types.Range) -> range:
    return range(span.start.line, span.end.line + 1)


class CodeActionProvider:
    def __init__(self, server: EditorConnection, app: App, shown: ShownDiagnostics) -> None:
        self._shown = shown
        self._server = server
        self._documents = server.documents
        self._app = app
        self._has_offered = False

    async def task_actions(self, params: types.CodeActionParams, file: Path) -> list[types.CodeAction]:
        lines = lines_of(params.range)
        live = [*self._documents.live_diagnostics(file), *self._shown.in_file(file)]
        forwarded = [d for d in live if d.range.start.line < lines.stop and lines.start <= d.range.end.line]
        theirs = findings(params.context.diagnostics) or forwarded
        # Neovim tells each server only of that server's own diagnostics, so when the user asks, we look.
        is_asked_for = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
        ours = await self._diagnose(file) if is_asked_for and not theirs else ()
        offered = await asyncio.to_thread(self._task_actions, params, file, theirs, ours)
        if (theirs or is_asked_for) and not self._has_offered:
            self._has_offered = True
            self._server.in_background(self._expect_a_task(file))
        return offered

    async def _expect_a_task(self, file: Path) -> None:
        await self._app.expect_a_task(await asyncio.to_thread(root_of, file, self._documents))

    async def _diagnose(self, file: Path) -> Sequence[Diagnostic] | None:
        """None if the checkers are slow to answer. They go on starting, for the fix that may follow."""
        found: list[Diagnostic] = []

        async def look() -> None:
            root = await asyncio.to_thread(root_of, file, self._documents)
            await self._app.current_settings(root)
            found.extend(await self._app.diagnostics(root, [file.relative_to(root).as_posix()]))

        _, pending = await asyncio.wait([self._server.in_background(look())], timeout=DIAGNOSE_SECONDS)
        return None if pending else found

    def _task_actions(
        self,
        params: types.CodeActionParams,
        file: Path,
        theirs: Sequence[types.Diagnostic],
        ours: Sequence[Diagnostic] | None,
    ) -> list[types.CodeAction]:
        document = self._documents.find(file)
        try:
            text = document.text if document else read_text(file.parent, file.name)
        except ToolError:
            return []
        if text is None:
            return []
        return [*actions.task_actions(params, file, self._documents.mapper(text), theirs, ours)]
