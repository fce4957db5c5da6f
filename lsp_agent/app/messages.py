"""Routes a message from the user: it is an answer, steering, a slash command or a new turn."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from lsp_agent.app.context import TaskContext
from lsp_agent.app.expansion import expanded, extension_named
from lsp_agent.app.history import prune
from lsp_agent.app.hooks import Hooks
from lsp_agent.app.listings import show_extensions, show_help, show_packages
from lsp_agent.app.project import Project
from lsp_agent.app.session import Session
from lsp_agent.app.sessions import OpenSessions
from lsp_agent.app.slash_commands import SLASH_COMMANDS, split_slash
from lsp_agent.app.tasks import branch, compact, plan, share, tests
from lsp_agent.app.tasks.chat import carry_out, objective_of, retry, run, steering_of, title_of, turn_to_retry
from lsp_agent.context.mentions import missing_files
from lsp_agent.core.commands import CONTINUE, Accept, Run, Undo
from lsp_agent.core.entries import Renamed
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.events import Deleted, Event, Notice

_LISTINGS = {"extensions": show_extensions, "packages": show_packages, "help": show_help}


@dataclass(frozen=True)
class MessageRouter:
    sessions: OpenSessions
    emit: Callable[[Event], None]
    undo: Callable[[Undo], Awaitable[None]]

    async def require_ready(self, project: Project, command: Run) -> None:
        name, words = split_slash(command)
        session = self.sessions.open.get(command.session or "")
        if command.replaces_turn and session and session.is_working:
            raise UserError("An edited message must wait until the agent has stopped.")
        if slash := SLASH_COMMANDS.get(name):
            slash.require_usage(name, words)
            if slash.needs_session and not command.session:
                raise UserError(f"/{name} needs a session. Send a message first.")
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
        # Continuing a finished draft only brings it back. The provider may be waiting for trust.
        needs_model = slash.needs_model if slash else command.objective != CONTINUE
        if needs_model and not project.awaits_trust:
            project.require_endpoint()

    async def deliver(self, project: Project, command: Run) -> None:
        match split_slash(command):
            case ("only-edit" | "only-read") as name, words:
                await self._narrow(project, command, words, edits=name == "only-edit")
            case "unrestrict", _:
                await self._with_its_task(project, command, TaskContext.unrestrict)
            case "reject", _:
                async with self.sessions.borrowed(project, command.session) as session:
                    await session.reject_plan()
            case "add-test", _:
                await self._add_test(project, command)
            case "undo", turn:
                await self.undo(
                    Undo(project.root, command.session or "last", int(turn) if turn else None, True)
                )
            case "prune", days:
                self.emit(Notice("info", await asyncio.to_thread(prune, project.root, int(days))))
            case ("extensions" | "packages" | "help") as name, _:
                session = await self._session(project, command)
                await session.run_command(f"/{name}", _LISTINGS[name])
            case "check-changes", since:
                session = await self._session(project, command)
                await session.run_command("/check-changes", partial(branch.show_verdict, since=since))
            case "fix-changes", since:  # in a session of its own, as any fix
                session = await self.sessions.new(project)
                await session.run_task("Fix", partial(branch.fix_changes, since=since))
            case "commit-edit", words:
                async with self.sessions.borrowed(project, command.session) as session:
                    await session.commit(words)
            case "pr-text", _:
                async with self.sessions.borrowed(project, command.session) as session:
                    text = await share.pull_request(session.context)
                session = await self._session(project, replace(command, session=session.id))
                await session.run_command("/pr-text", partial(share.show_pull_request, text=text))
            case "rename", words:
                async with self.sessions.borrowed(project, command.session) as session:
                    session.context.journal.record(Renamed(" ".join(words.split())))
            case "delete", _:
                await self._delete(project, command)
            case "retry", turn:
                async with self.sessions.borrowed(project, command.session) as session:
                    number = turn_to_retry(session.transcript, turn)
                session = await self._session(project, replace(command, session=session.id))
                await session.run_task("Retry", partial(retry, turn=number))
            case "approve", path:
                await self._approve(project, command, path)
            case "plan", words:
                await self._say(project, replace(command, objective=words, intent="plan"))
            case ("compact" | "snapshot" | "rewind") as name, words:
                # Refused here, it leaves no failed turn behind.
                async with self.sessions.borrowed(project, command.session) as session:
                    if name == "rewind":
                        compact.turn_named(session.transcript, words)
                    else:
                        compact.require_a_conversation(session.transcript)
                session = await self._session(project, replace(command, session=session.id))
                await session.run_command(f"/{name}", lambda context: compact.JOBS[name](context, words))
            case _:
                await self._say(project, command)

    async def _say(self, project: Project, command: Run) -> None:
        working = self.sessions.open.get(command.session or "")
        snapshot = working.context.view() if working else project.view()
        for name in await asyncio.to_thread(list, missing_files(command.objective, snapshot)):
            self.emit(Notice("warning", f"@{name} is not a file in this project, so it is not attached."))
        if working := self.sessions.open.get(command.session or ""):
            question = project.prompts.waiting_for_words(working.id)
            if question and command.intent == "ask" and command.may_answer:
                return project.prompts.answer(question, command.objective.strip())
            if command.intent != "plan" and await working.is_listening():
                steered = steering_of(await _filled_in(working.context, command))
                if await working.is_listening():
                    return working.steer(steered)
        session = await self._session(project, command)
        return await session.run_task(title_of(command), partial(run, command=command))

    async def _delete(self, project: Project, command: Run) -> None:
        name = await asyncio.to_thread(project.store.find, command.session or "last")
        if not await asyncio.to_thread(project.store.delete, name):
            raise UserError("That session is in use. Accept or reject its edit first, in each window.")
        self.emit(Deleted(name))
        self.emit(Notice("info", "Deleted the session."))

    async def _narrow(self, project: Project, command: Run, words: str, *, edits: bool) -> None:
        try:
            paths = tuple(
                word.removeprefix("@").removeprefix("./") for word in shlex.split(words.replace("\\", "/"))
            )
        except ValueError as error:
            raise UserError(f"Those paths cannot be parsed: {error}.") from error
        readable, editable = (None, paths) if edits else (paths, None)
        await self._with_its_task(project, command, lambda context: context.narrow(readable, editable))

    async def _with_its_task(
        self, project: Project, command: Run, change: Callable[[TaskContext], None]
    ) -> None:
        if working := self.sessions.open.get(command.session or ""):
            await working.is_listening()  # its task may not have begun yet
        async with self.sessions.borrowed(project, command.session or "last") as session:
            change(session.context)

    async def _approve(self, project: Project, command: Run, name: str) -> None:
        async with self.sessions.borrowed(project, command.session) as session:
            path, task = await plan.approved_task(session.context, name)
            files = (await session.review()).files
            if hunks := tuple(hunk.id for file in files if file.path == path for hunk in file.hunks):
                await session.accept(Accept(session.id, hunks))
        session = await self._session(project, replace(command, session=command.session and session.id))
        await session.run_task("Carry out the plan", partial(carry_out, task=task))

    async def _add_test(self, project: Project, command: Run) -> None:
        async with self.sessions.borrowed(project, command.session) as session:
            await session.context.tests.run_now()
            task = await tests.task_to_add_tests(session.context, await session.review(), command)
        session = await self._session(project, replace(command, session=session.id))
        await session.run_task("Add a test", partial(carry_out, task=task))

    async def _session(self, project: Project, command: Run) -> Session:
        if command.session:
            return await self.sessions.reopen(project, command.session)
        return await self.sessions.new(project, command.new_session)


async def _filled_in(context: TaskContext, command: Run) -> Run:
    """Expands a steering message and runs the prompt hooks on it, as for any other."""
    try:
        added = await Hooks(context).on_prompt(command.objective)
        command = await expanded(context, command, context.transcript.task.path_scope)
    except ToolError as refusal:
        raise UserError(refusal.message) from refusal
    return replace(command, attachments=command.attachments + added)
