"""Joins the editor to the app: its requests become commands, and events become what it shows."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types

from lsp_agent.app.app import App
from lsp_agent.core.commands import Answer, Cancel, Command, Restore
from lsp_agent.core.entries import Record, Reviewed, Writing
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import (
    Activity,
    Asked,
    Event,
    Findings,
    Finished,
    Indexing,
    Logged,
    Notice,
    ReviewChanged,
    Started,
)
from lsp_agent.core.review import FileEdit
from lsp_agent.core.text import first_few
from lsp_agent.lsp import actions, commands, names
from lsp_agent.lsp.action_provider import CodeActionProvider, lines_of
from lsp_agent.lsp.alerts import Alerts
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.lsp.documents import file_of
from lsp_agent.lsp.own_diagnostics import OwnDiagnostics
from lsp_agent.lsp.partial_undo import PartialUndo
from lsp_agent.lsp.plain import PlainPresenter
from lsp_agent.lsp.plain_questions import PlainQuestions
from lsp_agent.lsp.plugin.codec import from_json
from lsp_agent.lsp.plugin.editor_models import PluginModels
from lsp_agent.lsp.plugin.presenter import PluginPresenter
from lsp_agent.lsp.plugin.requests import PluginRequests
from lsp_agent.lsp.progress import ProgressBars
from lsp_agent.lsp.roots import is_project, start_of
from lsp_agent.lsp.shown_diagnostics import ShownDiagnostics
from lsp_agent.lsp.writer import EditorWriter
from lsp_agent.project.root import find_root, marked_root
from lsp_agent.view.pending import PendingReviews
from lsp_agent.view.questions import OpenQuestions
from lsp_agent.view.types import FileToSave, Save

_MESSAGE_TYPES = {
    "info": types.MessageType.Info,
    "warning": types.MessageType.Warning,
    "error": types.MessageType.Error,
}
_TESTS = "Tests"


class Bridge:
    def __init__(self, server: EditorConnection) -> None:
        self._server = server
        self._documents = server.documents
        self._writer = EditorWriter(server, self._save)
        self._progress = ProgressBars(server)
        self._working: dict[str, Started] = {}
        self._shown = ShownDiagnostics(server)
        self._reviews = PendingReviews()
        self._questions = OpenQuestions()
        self._presenter = PlainPresenter(server, self._reviews, self._send)
        self._asker = PlainQuestions(server, self._presenter, self._questions, self._send)
        self._roots: dict[str, Path] = {}  # of each session, for a follow-up
        self._starts: dict[Path, None] = {}  # the folders that opened files have led to
        self._restored: set[Path] = set()
        self._unsaved: list[str] = []  # the files of the latest write that hold the user's typing
        self._is_closing = False
        models = PluginModels(server)
        self.app = App(
            self._on_event,
            self._writer,
            "editor",
            editor_settings=lambda: server.settings,
            can_ask=True,
            starts=lambda: [*self._documents.folders, *self._starts],
            editor_models=models if server.plugin_lends_models else None,
        )
        self._code_actions = CodeActionProvider(server, self.app, self._shown)
        self.plugin = PluginPresenter(server, self._reviews, self._questions)
        self._alerts = Alerts(server, self.app)
        self._partial_undo = PartialUndo(server, self.plugin)
        self.diagnostics = OwnDiagnostics(server, self.app, self._shown)
        self.requests = PluginRequests(
            server, self.app, self.plugin, self.document_changed, self.diagnostics, models
        )
        for document in self._documents.all():
            self.document_changed(document.file)

    async def execute(self, name: str, value: Any) -> None:
        argument = from_json(name, value, commands.Argument)
        reviews = self._reviews.by_session
        if name == names.SHOW_DIFF:
            pending = reviews.get(self._named_or_latest(argument.session, reviews))
            if not (pending and await self._presenter.open_diff(pending, focus=True)):
                raise UserError("There is no diff that this editor can show.")
        elif name == names.SHOW_QUESTION:
            await self._asker.show(argument.question)
        elif name == names.ANSWER:
            await self.app.handle(Answer(argument.question, argument.answer))
        elif name in (names.ACCEPT, names.REJECT, names.CANCEL):
            session = self._named_or_latest(
                argument.session, self._busy() if name == names.CANCEL else reviews
            )
            await self.app.handle(commands.review_command(name, argument, session))
        else:
            root = self._roots.get(argument.session or "")
            await self.app.handle(
                await asyncio.to_thread(commands.task_command, name, argument, self._documents, root)
            )

    async def code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        if (file := await asyncio.to_thread(file_of, params.text_document.uri)) is None:
            return []
        offered = [] if self._presenter.shows(file) else await self._code_actions.task_actions(params, file)
        if not self._server.has_plugin:  # which has buttons of its own
            pending = self._reviews.by_session.values()
            offered[:0] = actions.review_actions(pending, self._busy(), file, lines_of(params.range))
        if not self._server.plugin_shows_questions:
            offered[:0] = actions.question_actions(self._questions.by_id.values(), self._asker.seen)
        return actions.of_kinds(offered, params.context.only)

    async def restore(self, folders: Iterable[Path]) -> None:
        if self._server.has_plugin:
            self.plugin.show(self.plugin.shown)
        for folder in folders:
            marked = await asyncio.to_thread(marked_root, folder)
            if marked or not self._documents.folders_are_hints:
                await self._restore_once(folder)

    async def document_opened(self, file: Path) -> None:
        """A file may belong to a project that no folder has led to, such as a nested clone."""
        start = await asyncio.to_thread(start_of, file, self._documents)
        if start in self._starts or not await asyncio.to_thread(is_project, start, self._documents):
            return
        self._starts[start] = None
        await self._restore_once(start)

    async def cancel_progress(self, token: types.ProgressToken) -> None:
        if session := self._progress.sessions.get(token):
            await self.app.handle(Cancel(session))

    async def files_changed(self, uris: Iterable[str]) -> None:
        for file in await asyncio.to_thread(lambda: set(filter(None, map(file_of, uris)))):
            self.app.files_changed(file)
            self.diagnostics.file_changed(file)

    def document_changed(self, file: Path) -> None:
        document = self._documents.find(file)
        self.app.set_buffer(file, document.text if document else None)
        self._writer.document_changed()
        if document:
            self._shown.follow(file, document.text)
        self.diagnostics.file_changed(file)
        self._partial_undo.document_changed(file)

    async def stop_sessions(self) -> None:
        self._is_closing = True
        await self.app.stop_sessions()

    async def _restore_once(self, folder: Path) -> None:
        root = await asyncio.to_thread(find_root, folder)
        if root not in self._restored:
            self._restored.add(root)
            await self.app.handle(Restore(root))

    async def _send(self, command: Command) -> None:
        await self.app.handle(command)

    def _busy(self) -> dict[str, str]:
        """The title of all that can be cancelled, by session."""
        titles = {session: started.title for session, started in self._working.items()}
        return dict.fromkeys(self._reviews.under_test, _TESTS) | titles

    def _named_or_latest(self, session: str | None, sessions: Iterable[str]) -> str:
        if found := session or next(reversed(list(sessions)), None):
            return found
        raise UserError("The agent has no task or review that this applies to.")

    def _on_event(self, event: Event) -> None:
        if self._is_closing:
            return
        changed = self._reviews.follow(event)
        self._questions.follow(event)
        self._alerts.follow(event)
        self._partial_undo.follow(event)
        if self._server.has_plugin:
            if changed:
                self.plugin.show_review(changed)
            self.plugin.on_event(event)
        else:
            self._show_plainly(event)
        match event:
            case Started(session, root):
                self._working[session], self._roots[session] = event, root
            case Finished(session, root):
                self._working.pop(session, None)
                self._roots[session] = root
            case Asked(name) if not self._server.plugin_shows_questions:
                self._server.in_background(self._asker.put(name))
            case Logged(_, Record(entry=Writing())):
                self._unsaved = []
            case Logged(_, Record(entry=Reviewed(edits=edits))) if edits and self._unsaved:
                files = ", ".join(first_few(self._unsaved, 3))
                message = f"Save {files} to complete the change. Your unsaved typing is never saved for you."
                self._server.show(types.MessageType.Warning, f"lsp-agent: {message}")
            case Findings():
                self._shown.show(event)
            case Indexing(root, done, total):
                self._progress.count(f"index of {root}", "Indexing", done, total)
            case Notice(level, message):
                self._server.show(_MESSAGE_TYPES[level], f"lsp-agent: {message}")

    def _show_plainly(self, event: Event) -> None:
        match event:
            case Started(session, _, title):
                self._progress.end(session)  # that of its tests
                self._progress.begin(session, title)
            case Activity(session):
                self._progress.report(session, str(event))
            case Asked(_, str(session)):
                self._progress.report(session, "Waiting for you")
            case Logged(_, record):
                self._presenter.mention(record.entry)
            case ReviewChanged(session) if session not in self._busy():
                self._progress.end(session)
            case Finished(session):
                self._progress.end(session)
                if session in self._reviews.under_test:
                    self._progress.begin(session, _TESTS)
                self._server.in_background(self._presenter.present(event, asyncio.current_task()))

    def _save(self, root: Path, edits: Sequence[FileEdit], unsaved: Sequence[FileEdit]) -> None:
        files = [
            FileToSave(self._documents.uri_of(root, e.path), e.after) for e in edits if e.after is not None
        ]
        if files and self._server.has_plugin and self.app.settings(root).save_on_accept:
            self.plugin.notify(Save(tuple(files)))
        # With several files, those on disk do not fit together until these are saved.
        is_split = self._server.has_plugin and len(edits) + len(unsaved) > 1
        self._unsaved = [edit.path for edit in unsaved if edit.after is not None and is_split]
