"""Shows our checkers' diagnostics for open files as the user types, where no other server does."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from lsp_agent.app.app import App
from lsp_agent.core.checks import Diagnostic, without_twins
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.lsp.documents import Document, file_of, to_diagnostic
from lsp_agent.lsp.roots import is_project, start_of
from lsp_agent.lsp.shown_diagnostics import ShownDiagnostics
from lsp_agent.project.model import language_of_name
from lsp_agent.project.root import find_root

PAUSE_SECONDS = 0.4  # of quiet after typing
_MAX_FILES = 20  # those that were changed last
_MAX_IN_A_FILE = 200
_OUR_MARK = " (lsp-agent)"  # after the source, since an editor forwards our own diagnostics too
# A spelling checker or a linter does not stand in for a type checker. Nor does Pylance, by default.
_TYPE_CHECKERS = frozenset(
    {"pyright", "basedpyright", "mypy", "ty", "pyrefly", "ts", "typescript", "tsserver", "tsc"}
    | {"vue", "svelte", "compiler", "gopls", "rustc", "rust-analyzer", "clang", "clangd", "c/c++"}
)


class OwnDiagnostics:
    def __init__(self, server: EditorConnection, app: App, shown: ShownDiagnostics) -> None:
        self._server = server
        self._documents = server.documents
        self._app = app
        self._shown = shown
        self._served: set[Path] = set()  # by another server, as the plugin says
        self._sources: defaultdict[str | None, set[str]] = defaultdict(set)  # of others, by language
        self._found: dict[Path, list[types.Diagnostic]] = {}
        self._due = 0.0
        self._task: asyncio.Task[None] | None = None

    def refresh(self) -> None:
        """Checks the open files after a pause. A check that is under way ends first."""
        self._due = asyncio.get_running_loop().time() + PAUSE_SECONDS
        if self._task is None or self._task.done():
            self._task = self._server.in_background(self._check_when_due())

    def file_changed(self, file: Path) -> None:
        if file in self._found and not self._documents.find(file):
            self._forget(file)
        if language_of_name(file.name):
            self.refresh()

    def others_changed(self, uri: str, diagnostics: Sequence[types.Diagnostic], *, is_served: bool) -> None:
        theirs = [found for found in diagnostics if not (found.source or "").endswith(_OUR_MARK)]
        self._documents.report_diagnostics(uri, theirs)
        if (file := file_of(uri)) is None:
            return
        sources = self._sources[language_of_name(file.name)]
        if file in self._served and not is_served:  # that server has been stopped
            sources.clear()
        new_sources = {(found.source or "").lower() for found in theirs} - sources
        sources |= new_sources
        if new_sources or is_served != (file in self._served):
            if is_served:
                self._served.add(file)
            else:
                self._served.discard(file)
            self.refresh()
        for each in self._found if new_sources else self._found.keys() & {file}:
            self._show(each)

    async def _check_when_due(self) -> None:
        clock, checked = asyncio.get_running_loop().time, 0.0
        while checked != self._due:
            await asyncio.sleep(self._due - clock())
            if clock() >= self._due:
                checked = self._due
                by_root = await asyncio.to_thread(self._by_root, self._documents.all())
                for file in self._found.keys() - {each.file for own in by_root.values() for each in own}:
                    self._forget(file)
                for root, documents in by_root.items():
                    with suppress(ToolError, UserError):  # a task reports these, with their remedy
                        await self._check(root, documents)

    def _by_root(self, documents: Sequence[Document]) -> dict[Path, list[Document]]:
        by_root = defaultdict(list)
        for document in [each for each in documents if language_of_name(each.file.name)][-_MAX_FILES:]:
            start = start_of(document.file, self._documents)
            if is_project(start, self._documents):
                by_root[find_root(start)].append(document)
        return by_root

    async def _check(self, root: Path, documents: Sequence[Document]) -> None:
        mode = (await self._app.current_settings(root)).diagnostics
        is_auto = mode == "auto" and self._server.has_plugin
        wanted = [each for each in documents if mode == "on" or (is_auto and not self._is_served(each.file))]
        paths = {each.file: each.file.relative_to(root).as_posix() for each in wanted}
        found = await self._app.diagnostics(root, [*paths.values()]) if paths else []
        for document in documents:
            current = self._documents.find(document.file)
            if current and current.text == document.text:  # or else another check is due
                own = [each for each in found if each.path == paths.get(document.file)]
                self._found[document.file] = await asyncio.to_thread(self._converted, own, document.text)
                self._show(document.file)

    def _forget(self, file: Path) -> None:
        del self._found[file]
        self._shown.show_checked(file, [])

    def _is_served(self, file: Path) -> bool:
        return file in self._served or bool(self._sources[language_of_name(file.name)] & _TYPE_CHECKERS)

    def _converted(self, diagnostics: Sequence[Diagnostic], text: str) -> list[types.Diagnostic]:
        mapper = self._documents.mapper(text)
        types_first = sorted(
            diagnostics[:_MAX_IN_A_FILE], key=lambda each: each.source.lower() not in _TYPE_CHECKERS
        )
        marked = (replace(each, source=each.source + _OUR_MARK) for each in without_twins(types_first))
        return [to_diagnostic(mapper, each) for each in marked]

    def _show(self, file: Path) -> None:
        """Leaves out what another server reports: all of a checker that it runs, and any twin."""
        elsewhere = {source + _OUR_MARK for source in self._sources[language_of_name(file.name)]}
        taken = {(each.range.start.line, each.severity) for each in self._documents.live_diagnostics(file)}
        ours = self._found[file] if self._documents.find(file) else []
        self._shown.show_checked(
            file,
            [
                each
                for each in ours
                if each.source not in elsewhere and (each.range.start.line, each.severity) not in taken
            ],
        )
