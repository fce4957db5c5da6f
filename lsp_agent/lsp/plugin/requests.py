"""What a plugin can ask. Each method here is named as its `lspAgent/*` method is."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from lsp_agent.app.app import App
from lsp_agent.app.history import History, PastSession
from lsp_agent.app.slash_commands import SLASH_COMMANDS, split_slash
from lsp_agent.config.endpoints import suggested_models
from lsp_agent.core.commands import (
    ADD_TEST,
    CONTINUE,
    Accept,
    Amend,
    Answer,
    Cancel,
    Reject,
    Retest,
    Run,
    Undo,
)
from lsp_agent.core.errors import UserError
from lsp_agent.core.images import attached_image
from lsp_agent.core.tasks import Attachment
from lsp_agent.lsp import commands
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.lsp.own_diagnostics import OwnDiagnostics
from lsp_agent.lsp.plugin import protocol
from lsp_agent.lsp.plugin.codec import from_json, snake_case, to_json
from lsp_agent.lsp.plugin.editor_models import PluginModels
from lsp_agent.lsp.plugin.images import load_image
from lsp_agent.lsp.plugin.presenter import PluginPresenter
from lsp_agent.project.root import find_root
from lsp_agent.transcript.readable import request_text
from lsp_agent.view.conversation import Conversation
from lsp_agent.view.figures import expired_cache_warning
from lsp_agent.view.models import model_sources, window_in_words
from lsp_agent.view.types import Ended
from lsp_agent.workspace.notebooks import by_cell

_MAX_SESSIONS = 50
_DOUBLE_CLICK_SECONDS = 0.5
_METHODS = {method.name: method for method in protocol.METHODS}


class PluginRequests:
    def __init__(
        self,
        server: EditorConnection,
        app: App,
        presenter: PluginPresenter,
        document_changed: Callable[[Path], None],
        diagnostics: OwnDiagnostics,
        editor_models: PluginModels,
    ) -> None:
        self._editor_models = editor_models
        self._diagnostics = diagnostics
        self._clicked: set[tuple[str, str]] = set()  # the buttons' messages under way, each with its session
        self._document_changed = document_changed
        self._server = server
        self._documents = server.documents
        self._app = app
        self._presenter = presenter

    async def handle(self, name: str, params: Any) -> Any:
        handler = getattr(self, snake_case(name.removeprefix("lspAgent/")))
        return to_json(await handler(from_json(name, params, _METHODS[name].params)))

    async def diagnostics(self, params: protocol.LiveDiagnostics) -> None:
        self._diagnostics.others_changed(params.uri, params.diagnostics, is_served=params.is_served)

    async def orphaned(self, params: protocol.Orphaned) -> None:
        if document := self._documents.orphan(params.uri):
            self._document_changed(document.file)

    async def chat_text(self, params: protocol.ChatText) -> None:
        self._editor_models.receive(params)

    async def load_image(self, params: protocol.ImageSource) -> protocol.LoadedImage:
        return await asyncio.to_thread(load_image, params)

    async def send(self, params: protocol.Send) -> protocol.Sent:
        earlier = await self._conversation(params.session, params.uri) if params.session else None
        is_working = earlier is not None and self._presenter.is_on_a_task(earlier.session)
        if is_working and params.intent == "ask" and not (params.text.strip() or params.attachments):
            return protocol.Sent()  # a second click on Continue
        if is_working and params.intent == "plan":
            raise UserError("A plan must wait until the agent has stopped.")
        carries_on = earlier and not is_working and params.intent == "ask"
        words = params.text.strip() or (CONTINUE if carries_on else "")
        argument = commands.Argument(params.uri, params.range, instruction=words, session=params.session)
        root = earlier.root if earlier else None
        command = await asyncio.to_thread(
            commands.run_command, params.intent, argument, self._documents, root
        )
        attachments = await asyncio.to_thread(tuple, map(_attachment, params.attachments))
        command = replace(command, attachments=attachments, replaces_turn=params.replaces_turn)
        if params.hunk and params.session:
            command = self._commenting(command, params.session, params.hunk)
        if self._is_a_second_click(command):
            return protocol.Sent()
        await self._app.require_ready(command)
        if earlier and not params.confirmed and _drops_the_draft(command, earlier):
            return protocol.Sent("The pending edit goes back to how it was before that message.")
        may_warn = not (params.confirmed or is_working) and _makes_a_request(command)
        if earlier and may_warn and (warning := expired_cache_warning(earlier, time.time())):
            return protocol.Sent(warning)
        self._start(command)
        return protocol.Sent()

    async def answer(self, params: protocol.Respond) -> protocol.Done:
        await self._app.handle(Answer(params.question, params.text))
        return protocol.Done()

    async def edit_plan(self, params: protocol.InSession) -> protocol.Document:
        meant = await self._meant(params.session, params.uri)
        if not (meant and (path := meant.transcript.state.plan)):
            raise UserError("No plan is waiting.")
        pending = self._presenter.reviews.by_session.get(meant.session)
        files = pending.review.files if pending else ()
        if hunks := tuple(hunk.id for file in files if file.path == path for hunk in file.hunks):
            await self._app.handle(Accept(meant.session, hunks))
        elif path in meant.transcript.draft.paths:
            raise UserError("That plan is not under review here. Approve it, or say what to change.")
        return protocol.Document(self._documents.uri_of(meant.root, path))

    async def cancel(self, params: protocol.InSession) -> protocol.Done:
        if session := params.session or self._presenter.session_to_stop():
            await self._app.handle(Cancel(session))
        else:
            self._presenter.notify(Ended(None, "message", "No task is running.", "normal"))
        return protocol.Done()

    async def accept(self, params: protocol.Decide) -> protocol.Done:
        seen = self._presenter.reviews.verdicts.get(params.session, "verified")
        await self._app.handle(Accept(params.session, tuple(params.hunks), seen))
        return protocol.Done()

    async def reject(self, params: protocol.Decide) -> protocol.Done:
        await self._app.handle(Reject(params.session, tuple(params.hunks)))
        return protocol.Done()

    async def add_test(self, params: protocol.Decide) -> protocol.Done:
        root = (await self._conversation(params.session, None)).root
        command = Run(root, ADD_TEST, session=params.session, hunks=tuple(params.hunks))
        if not self._is_a_second_click(command):
            await self._app.require_ready(command)
            self._start(command)
        return protocol.Done()

    async def amend(self, params: protocol.Amendment) -> protocol.Done:
        await self._app.handle(Amend(params.session, params.path, params.before, params.after))
        return protocol.Done()

    async def run_tests(self, params: protocol.InSession) -> protocol.Done:
        latest = next(reversed(self._presenter.reviews.by_session), None)
        if not (session := params.session or latest):
            raise UserError("There is no edit to test.")
        await self._app.handle(Retest(session))
        return protocol.Done()

    async def undo(self, params: protocol.TakeBack) -> protocol.Done:
        meant = await self._meant(params.session, params.uri)
        if meant and (params.session or params.turn is not None):
            root, session = meant.root, meant.session
        else:
            root = await asyncio.to_thread(self._root, params.uri)
            session = "last"
        await self._app.handle(Undo(root, session, params.turn, params.whole_turn))
        return protocol.Done()

    async def preview(self, params: protocol.PreviewOf) -> protocol.Preview:
        texts = await self._app.preview(params.session, params.path, params.action)
        if params.cells:
            return await asyncio.to_thread(
                lambda: protocol.Preview(*(by_cell(params.path, t) for t in texts))
            )
        return protocol.Preview(*texts)

    async def open(self, params: protocol.InSession) -> protocol.Done:
        self._presenter.show(await self._conversation(params.session, params.uri) if params.session else None)
        return protocol.Done()

    async def sessions(self, params: protocol.InSession) -> protocol.PastSessions:
        def read() -> tuple[protocol.PastSessionView, ...]:
            found = islice(History(self._root(params.uri)).sessions(), _MAX_SESSIONS)
            return tuple(_listed(session) for session in found if isinstance(session, PastSession))

        return protocol.PastSessions(await asyncio.to_thread(read))

    async def request(self, params: protocol.RequestOf) -> protocol.Text:
        root = (await self._conversation(params.session, None)).root
        held = await asyncio.to_thread(lambda: History(root).request(params.session, params.number))
        return protocol.Text(request_text(held))

    async def places(self, params: protocol.Text) -> protocol.Places:
        root = shown.root if (shown := self._presenter.shown) else await asyncio.to_thread(self._root, None)
        found = await self._app.places(root, params.text)
        return protocol.Places(
            tuple(
                protocol.PlaceView(each.text, self._documents.uri_of(root, each.path), each.line)
                for each in found
            )
        )

    async def complete(self, params: protocol.Complete) -> protocol.Completions:
        # The message will go to the session that is shown, whichever project the cursor is in.
        root = await asyncio.to_thread(self._root, None if self._presenter.shown else params.uri)
        typed, found = await self._app.complete(root, params.text)
        return protocol.Completions(
            typed, tuple(protocol.Completion(c.insert, c.kind, c.detail) for c in found)
        )

    async def choose(self, params: protocol.Choose) -> protocol.Choices:
        for name, value in (("model", params.model), ("effort", params.effort)):
            if value == "default":
                self._app.chosen.pop(name, None)
            elif value:
                self._app.chosen[name] = value
        settings, model, error = await self._app.model_in_use(await asyncio.to_thread(self._root, params.uri))
        return protocol.Choices(
            model=model,
            effort=settings.effort or "default",
            models=suggested_models(settings),
            efforts=get_args(protocol.EffortChoice),
            problem=self._presenter.worded(error.problem, error.key) if error else None,
            key_variables=error.key.variables if error and error.key else (),
            sources=model_sources(settings, has_editor_models=self._server.plugin_lends_models),
        )

    async def models(self, params: protocol.ListModels) -> protocol.ModelList:
        root = await asyncio.to_thread(self._root, params.uri)
        offered, problems = await self._app.offered_models(root, params.provider)
        listed = tuple(protocol.ListedModel(each.id, window_in_words(each)) for each in offered)
        return protocol.ModelList(listed, " ".join(problems) or None)

    def _start(self, command: Run) -> None:
        if self._is_a_second_click(command):
            return
        work = self._server.in_background(self._app.handle(command))
        if command.session and (command.objective == CONTINUE or split_slash(command)[0]):
            click = command.session, command.objective
            self._clicked.add(click)
            work.add_done_callback(lambda _: self._clicked.discard(click))
            asyncio.get_running_loop().call_later(_DOUBLE_CLICK_SECONDS, self._clicked.discard, click)

    def _is_a_second_click(self, command: Run) -> bool:
        return (command.session, command.objective) in self._clicked

    def _commenting(self, command: Run, session: str, hunk_id: str) -> Run:
        """While the user wrote it, failing tests may have set the agent to work again."""
        reviews = self._presenter.reviews
        review = (
            pending.review if (pending := reviews.by_session.get(session)) else reviews.withdrawn.get(session)
        )
        for file in review.files if review else ():
            for hunk in file.hunks:
                if hunk.id == hunk_id:
                    quoted = "".join(f"> {line.rstrip()}\n" for line in (hunk.hunk.new or hunk.hunk.old)[:8])
                    words = f"About {file.describe(hunk)}:\n{quoted}\n{command.objective}"
                    return replace(command, objective=words, selection=None, may_answer=False)
        raise UserError("That hunk has been decided already.")

    async def _meant(self, session: str | None, uri: str | None) -> Conversation | None:
        return await self._conversation(session, uri) if session else self._presenter.shown

    async def _conversation(self, session: str, uri: str | None) -> Conversation:
        def read() -> Conversation:
            """After a restart, the cursor may be in another of the workspace's folders than the session."""
            here = self._root(uri)
            others = map(find_root, self._documents.folders)
            history = History(next((root for root in (here, *others) if _has(root, session)), here))
            name = history.find(session)
            return self._presenter.new_conversation(name, history.root_of(name), history.records(name))

        found = self._presenter.conversations.get(session) or await asyncio.to_thread(read)
        # It may have been restored meanwhile, and only that one follows the log.
        return self._presenter.conversations.get(found.session, found)

    def _root(self, uri: str | None) -> Path:
        shown = self._presenter.shown
        return find_root(shown.root) if shown and uri is None else commands.root_for(uri, self._documents)


def _drops_the_draft(command: Run, conversation: Conversation) -> bool:
    state = conversation.transcript.state
    return bool(
        state.draft and state.messages and (command.replaces_turn or split_slash(command)[0] == "retry")
    )


def _makes_a_request(command: Run) -> bool:
    slash = SLASH_COMMANDS.get(split_slash(command)[0])
    return slash is None or slash.needs_model


def _has(root: Path, session: str) -> bool:
    try:
        History(root).find(session)
    except UserError:
        return False
    return True


def _listed(session: PastSession) -> protocol.PastSessionView:
    when = f"{datetime.fromtimestamp(session.updated):%Y-%m-%d %H:%M}"
    return protocol.PastSessionView(
        session.id, session.title, f"{when} · {session.outcome} · {session.bill.cost_in_words}"
    )


def _attachment(given: protocol.Attached) -> Attachment:
    return attached_image(given.name, given.image) if given.image else Attachment(given.name, given.text)
