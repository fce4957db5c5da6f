"""The entry point for front ends: dispatches commands to sessions, and answers queries."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, assert_never

from lsp_agent.app.ablations import Ablations
from lsp_agent.app.changes import Judged, comparison_of, judge
from lsp_agent.app.completion import Completion, complete, slash_completions
from lsp_agent.app.history import History
from lsp_agent.app.messages import MessageRouter
from lsp_agent.app.models import Models
from lsp_agent.app.places import Place, places_in
from lsp_agent.app.project import Project
from lsp_agent.app.prompts import PendingPrompts
from lsp_agent.app.sessions import OpenSessions
from lsp_agent.app.sync import offer_sync
from lsp_agent.app.tasks.fix import fix
from lsp_agent.app.tasks.init import init
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import (
    Accept,
    Amend,
    Answer,
    Cancel,
    Changes,
    Command,
    Fix,
    Init,
    Present,
    Reject,
    Restore,
    Retest,
    Run,
    Undo,
)
from lsp_agent.core.entries import Client
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Event, Notice
from lsp_agent.core.models import Offered
from lsp_agent.core.ports import Editor, EditorModels
from lsp_agent.core.text import FileText
from lsp_agent.git.comparison import Comparison
from lsp_agent.project.manifests import manifest_language
from lsp_agent.store import SessionBusy


class App:
    def __init__(
        self,
        emit: Callable[[Event], None],
        editor: Editor | None,
        client: Client,
        flags: Mapping[str, Any] | None = None,
        editor_settings: Callable[[], Mapping[str, Any]] = dict,
        clock: Callable[[], float] = time.time,
        *,
        can_ask: bool = False,
        ablations: Ablations | None = None,
        starts: Callable[[], Sequence[Path]] = list,
        editor_models: EditorModels | None = None,
    ) -> None:
        """`starts` gives the folders that the user works from, such as a terminal's current one."""
        self.chosen = dict(flags or {})  # by flags or in the panel; these beat every other setting
        self._editor_settings = editor_settings
        self._starts = starts
        self._emit = emit
        self._client = client
        self._sync_offers: set[asyncio.Task[None]] = set()
        self._home = Home.locate()
        self._models = Models(editor_models)
        self._ablations = ablations or Ablations()
        # A terminal has `lsp-agent trust`.
        self._prompts = PendingPrompts(emit, can_ask=can_ask, offers_trust=client == "editor")
        self._buffers: dict[Path, FileText] = {}
        self._projects: dict[Path, Project] = {}
        self._sessions = OpenSessions(client, editor, emit, clock)
        self._messages = MessageRouter(self._sessions, emit, self.handle)
        self._recovering = asyncio.Lock()  # no command may start on files that are half written
        self._undoing = asyncio.Lock()  # a second undo must find the session as the first leaves it

    async def handle(self, command: Command) -> None:
        """Returns when the command's work is over. Raises `UserError` if it could not begin."""
        match command:
            case Fix():
                project = await self._project(command.root, for_a_task=True)
                session = await self._sessions.new(project, command.session)
                await session.run_task("Fix", partial(fix, command=command))
            case Run():
                run = await self._in_its_root(command)
                project = await self._project(run.root, for_a_task=True)
                await self._messages.require_ready(project, run)
                await self._messages.deliver(project, run)
            case Init():
                session = await self._sessions.new(await self._project(command.root), command.session)
                await session.run_command("Draft AGENTS.md", init)
            case Cancel():
                if working := self._sessions.open.get(command.session):
                    working.cancel()
            case Answer():
                self._prompts.answer(command.question, command.text)
            case Accept():
                session = self._sessions.under_review(command.session)
                await session.accept(command)
                self.files_changed(session.project.root)
            case Reject():
                await self._sessions.under_review(command.session).reject(command)
            case Amend():
                await self._sessions.under_review(command.session).amend(command)
            case Retest():
                self._sessions.under_review(command.session).retest()
            case Undo():
                async with self._undoing:
                    await self._undo(command)
            case Restore():
                self._known_project(command.root).indexer.start()
                for store in await asyncio.to_thread(History(command.root).stores):
                    await self._restore(store.root)
            case Present():
                project = await self._project(command.root)
                project.tree.expect_change()
                session = await self._sessions.reopen(project, command.session)
                await session.present(run_tests=command.run_tests)
            case _:
                assert_never(command)
        if self._client == "editor" and any(each.unsynced_manifests for each in self._projects.values()):
            # The editor may wait for the end of its accept before it saves the files.
            offering = asyncio.create_task(self.offer_syncs())
            self._sync_offers.add(offering)
            offering.add_done_callback(self._sync_offers.discard)

    async def offer_syncs(self) -> None:
        """Offer to install changed manifests. That waits while a draft still changes one, or a lock file."""
        for project in tuple(self._projects.values()):
            sessions = (each for each in self._sessions.open.values() if each.project is project)
            is_pending = any(
                manifest_language(path) for each in sessions for path in each.transcript.draft.paths
            )
            if project.unsynced_manifests and not is_pending:
                await offer_sync(project, self._emit)
                self.files_changed(project.root)

    async def expect_a_task(self, root: Path) -> None:
        """Load the model's SDK while the user makes up their mind."""
        with suppress(UserError):
            self._models.prepare((await self._project(root)).require_endpoint())

    async def require_ready(self, command: Run) -> None:
        """Raises `UserError` if the task could not begin, so that a front end can keep what was typed."""
        command = await self._in_its_root(command)
        await self._messages.require_ready(await self._project(command.root), command)

    async def model_in_use(self, root: Path) -> tuple[Settings, str | None, UserError | None]:
        """The settings, the model that they give, and why it cannot be used if it cannot."""
        project = self._known_project(root)
        try:
            return (await self._project(root)).settings, project.require_endpoint().id, None
        except UserError as error:
            return project.settings, project.settings.model, error

    async def offered_models(
        self, root: Path, provider: str | None = None
    ) -> tuple[list[Offered], list[str]]:
        """Asks the servers. With the reason for each that gives no list."""
        return await self._models.offered((await self._project(root)).settings, provider)

    async def current_settings(self, root: Path) -> Settings:
        return (await self._project(root)).settings

    def settings(self, root: Path) -> Settings:
        """The settings, as the project's last command read them."""
        return self._known_project(root).settings

    async def preview(self, session: str, path: str, action: str | None = None) -> tuple[str, str]:
        """A drafted file's text, without and with the draft.

        `action` tells a deletion from the file that takes the deleted one's name.
        """
        view = self._sessions.under_review(session).context.view()
        if path not in view.draft.paths:
            raise UserError(f"{path} has no pending edit.")

        def texts() -> tuple[str, str]:
            if action == "delete":
                return view.user_text(path) or "", ""
            origin = view.pending.origin(path) if path in view.draft.by_new else path
            return (view.user_text(origin) if origin else None) or "", view.read(path) or ""

        return await asyncio.to_thread(texts)

    async def complete(self, root: Path, text: str) -> tuple[str, list[Completion]]:
        project = self._known_project(root)
        if text.strip() == "/" or (text.lstrip().startswith("/") and not project.extensions.workflows):
            with suppress(UserError):
                await (await self._project(root)).load_extensions()
        return await asyncio.to_thread(complete, project, text)

    async def commands(self, root: Path) -> list[Completion]:
        """Every `/name` that a message can start with."""
        project = self._known_project(root)
        with suppress(UserError):
            await (await self._project(root)).load_extensions()
        return await asyncio.to_thread(list, slash_completions(project, ""))

    async def places(self, root: Path, text: str) -> list[Place]:
        """The lines of the project's files that a text cites."""
        return await asyncio.to_thread(places_in, text, self._known_project(root).view())

    async def diagnostics(self, root: Path, paths: Sequence[str]) -> list[Diagnostic]:
        """What our checkers find in these files of the user's, under the settings that were last read."""
        project = self._known_project(root)
        return list((await project.checks.survey(project.view(), paths)).diagnostics)

    async def judge(self, root: Path, changes: Changes | Comparison, *, tests: bool) -> Judged:
        """The verdict on changes that no session drafted. This writes nothing in the project."""
        project = self._known_project(root)
        await project.load_settings(self._editor_settings(), self.chosen)
        comparison = await comparison_of(project, changes) if isinstance(changes, Changes) else changes
        return await judge(project, comparison, self._emit, tests=tests)

    def set_buffer(self, file: Path, text: FileText | None) -> None:
        """What the editor holds for a file, by its real path. None when it is closed."""
        self._buffers.pop(file, None)  # the latest goes last
        if text is not None:
            self._buffers[file] = text
        for session in self._sessions.holding(file):
            session.buffer_changed()

    def files_changed(self, place: Path) -> None:
        """A file or folder has changed on disk."""
        for project in self._projects.values():
            if place.is_relative_to(project.root):
                project.tree.expect_change("/".join(place.relative_to(project.root).parts))
                project.indexer.disk_changed()
        for session in self._sessions.holding(place):
            session.disk_changed()

    async def stop_sessions(self) -> None:
        """Cancel all work, and leave the pending reviews for the next start."""
        for offering in self._sync_offers:
            offering.cancel()
        self._prompts.close()
        await asyncio.gather(*self._sync_offers, return_exceptions=True)
        await asyncio.gather(*(session.close() for session in tuple(self._sessions.open.values())))

    async def close(self) -> None:
        await self.stop_sessions()
        await asyncio.gather(*(project.close() for project in self._projects.values()), self._models.close())

    async def _project(self, root: Path, *, for_a_task: bool = False) -> Project:
        """The project at a root, with its settings read again so that a change needs no restart."""
        project = self._known_project(root)
        await project.load_settings(self._editor_settings(), self.chosen, offer_trust=for_a_task)
        await self._recover(project)
        if for_a_task:
            await project.load_extensions(start_servers=True)
        return project

    async def _recover(self, project: Project) -> None:
        """Completes or rolls back the writes that a killed process left."""
        async with self._recovering:
            for name in await asyncio.to_thread(project.store.marked, "writing"):
                try:
                    if name not in self._sessions.open:
                        async with self._sessions.borrowed(project, name) as session:
                            await session.recover()
                except SessionBusy:
                    continue  # its process is alive, and is writing now
                except UserError as error:
                    project.warn(f"An interrupted accept may have changed only some files. {error}")

    def _known_project(self, root: Path) -> Project:
        if root not in self._projects:
            self._projects[root] = Project(
                root,
                self._home,
                self._buffers,
                self._models,
                self._prompts,
                self._emit,
                self._ablations,
                self._starts,
                self._client,
            )
        return self._projects[root]

    async def _in_its_root(self, command: Run) -> Run:
        """A stored session goes on in the folder that its paths start from, which may be a member's."""
        if command.session is None:
            return command
        if session := self._sessions.open.get(command.session):
            return replace(command, root=session.project.root)
        return replace(command, root=await asyncio.to_thread(History(command.root).root_of, command.session))

    async def _undo(self, command: Undo) -> None:
        history = History(command.root)
        name = command.session
        await self._project(command.root)  # which may finish the accept that is meant
        if name == "last":
            name = await asyncio.to_thread(history.last_with_an_accept)
        project = await self._project(await asyncio.to_thread(history.root_of, name))
        async with self._sessions.borrowed(project, name) as session:
            await session.undo(command)
        self.files_changed(project.root)

    async def _restore(self, root: Path) -> None:
        for name in await asyncio.to_thread(self._known_project(root).store.marked, "pending"):
            try:
                project = await self._project(root)
                if name not in self._sessions.open:
                    session = await self._sessions.reopen(project, name)
                    await session.present()
            except SessionBusy:
                continue  # another window is showing it
            except UserError as error:
                self._emit(Notice("warning", str(error)))
