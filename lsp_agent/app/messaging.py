"""What becomes of a message from the user: an answer, steering, one of our commands, or a turn."""

import asyncio
import re
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from lsp_agent.app import planning, tending
from lsp_agent.app.expanding import expanded, extension_named
from lsp_agent.app.following import follow_through
from lsp_agent.app.history import prune
from lsp_agent.app.hooking import Hooks
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.project import Project
from lsp_agent.app.registry import Registry
from lsp_agent.app.running import objective_of, run, steering_of, title_of
from lsp_agent.app.session import Session
from lsp_agent.app.showing import show_extensions, show_packages
from lsp_agent.app.slash import SLASH_COMMANDS, split_slash
from lsp_agent.core.commands import Run, Undo
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Event, Notice
from lsp_agent.core.ports import Editor


@dataclass(frozen=True)
class Messaging:
    registry: Registry
    editor: Editor | None
    emit: Callable[[Event], None]
    undo: Callable[[Undo], Awaitable[None]]

    async def require_ready(self, project: Project, command: Run) -> None:
        name, words = split_slash(command)
        session = self.registry.open.get(command.session or "")
        if slash := SLASH_COMMANDS.get(name):
            if not re.fullmatch(slash.takes, words, re.DOTALL):
                raise UserError(f"Use it so: /{name} {slash.usage}".strip())
            if slash.needs_session and not command.session:
                raise UserError(f"/{name} works on a session, and this one has not begun.")
            if session and session.is_working and not slash.while_working:
                raise UserError(f"/{name} must wait until the agent has stopped.")
        elif (objective := objective_of(command)).startswith("/"):
            await project.load_extensions()
            named = await extension_named(project, command)
            if named and session and session.is_working:
                raise UserError("A command must wait until the agent has stopped.")
            if not (project.awaits_trust or named):
                others = [*SLASH_COMMANDS, *project.extensions.commands, *project.extensions.workflows]
                (await project.guidance()).invoked(objective, others)
        # The provider may be among what the project wants trust for.
        if (slash is None or slash.needs_model) and not project.awaits_trust:
            project.require_endpoint()

    async def deliver(self, project: Project, command: Run) -> None:
        match split_slash(command):
            case ("only-edit" | "only-read") as name, words:
                await self._narrow(project, command, words, edits=name == "only-edit")
            case "unrestrict", _:
                await self._with_its_task(project, command, Session.unrestrict)
            case "reject", _:
                async with self.registry.borrowed(project, command.session) as session:
                    await planning.reject_plan(session)
            case "undo", turn:
                await self.undo(
                    Undo(project.root, command.session or "last", int(turn) if turn else None, True)
                )
            case "prune", days:
                self.emit(Notice("info", await asyncio.to_thread(prune, project.root, int(days))))
            case "extensions", _:
                session = await self._session(project, command)
                await _tend(session, "/extensions", partial(show_extensions, session))
            case "packages", _:
                session = await self._session(project, command)
                await _tend(session, "/packages", partial(show_packages, session))
            case "approve", path:
                await self._approve(project, command, path)
            case "plan", words:
                await self._say(project, replace(command, objective=words, intent="plan"))
            case ("compact" | "snapshot" | "rewind") as name, words:
                # Refused here, it leaves no failed turn behind.
                async with self.registry.borrowed(project, command.session) as session:
                    if name == "rewind":
                        tending.turn_named(session.transcript, words)
                    else:
                        tending.require_a_conversation(session.transcript)
                session = await self._session(project, replace(command, session=session.id))
                await _tend(session, f"/{name}", partial(tending.JOBS[name], session, words))
            case _:
                await self._say(project, command)

    async def carry_out(self, session: Session, title: str, job: Callable[[], Awaitable[Outcome]]) -> None:
        spent_before = session.journal.ledger.spent
        await session.work(title, job)
        await follow_through(session, self.editor, spent_before)

    async def _say(self, project: Project, command: Run) -> None:
        if working := self.registry.open.get(command.session or ""):
            question = project.inquiries.waiting_for_words(working.id)
            if question and command.intent == "ask" and command.may_answer:
                return project.inquiries.answer(question, command.objective.strip())
            if command.intent != "plan" and await working.is_listening():
                steered = steering_of(await _filled_in(working, command))
                if await working.is_listening():
                    return working.journal.record(steered)
        session = await self._session(project, command)
        return await self.carry_out(session, title_of(command), partial(run, session, command))

    async def _narrow(self, project: Project, command: Run, words: str, *, edits: bool) -> None:
        try:
            paths = tuple(
                word.removeprefix("@").removeprefix("./") for word in shlex.split(words.replace("\\", "/"))
            )
        except ValueError as error:
            raise UserError(f"Those paths cannot be read: {error}.") from error
        readable, editable = (None, paths) if edits else (paths, None)
        await self._with_its_task(project, command, lambda session: session.narrow(readable, editable))

    async def _with_its_task(self, project: Project, command: Run, change: Callable[[Session], None]) -> None:
        if working := self.registry.open.get(command.session or ""):
            await working.is_listening()  # its task may not have begun yet
        async with self.registry.borrowed(project, command.session or "last") as session:
            change(session)

    async def _approve(self, project: Project, command: Run, name: str) -> None:
        async with self.registry.borrowed(project, command.session) as session:
            path, task = await planning.approved_task(session, name)
            await planning.save(session, path, self.editor)
        session = await self._session(project, replace(command, session=command.session and session.id))
        await self.carry_out(session, "Carry out the plan", partial(planning.carry_out, session, task))

    async def _session(self, project: Project, command: Run) -> Session:
        if command.session:
            return await self.registry.reopen(project, command.session)
        return await self.registry.new(project)


async def _filled_in(session: Session, command: Run) -> Run:
    """A message in the middle of a turn passes the hooks, and has its resources, as any other."""
    try:
        added = await Hooks(session).on_prompt(command.objective)
        command = await expanded(session, command, session.transcript.task.contract)
    except Refusal as refusal:
        raise UserError(refusal.message) from refusal
    return replace(command, attachments=command.attachments + added)


async def _tend(session: Session, title: str, job: Callable[[], Awaitable[Outcome]]) -> None:
    """Tests that it starts are waited for, but nothing follows from them: the user asked for no work."""
    await session.work(title, job)
    await session.testing.wait()
