"""One of the client's sessions, from each prompt to its review.

Each has an app of its own, because the protocol gives each its own folder, MCP servers and options.
"""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any, TypeVar

from acp import RequestError, schema

from lsp_agent.acp import questions
from lsp_agent.acp.channel import Channel
from lsp_agent.acp.commands import HELP, available_commands, split_command
from lsp_agent.acp.content import escaped, one_line
from lsp_agent.acp.message import Block, Message, read_message, scopes_of
from lsp_agent.acp.presenter import Presenter
from lsp_agent.acp.review import ACCEPT, KEEP, REJECT, next_steps, review_call, review_options, review_title
from lsp_agent.acp.settings import ConfigOptions, McpServer, mcp_settings
from lsp_agent.app.app import App
from lsp_agent.app.gate import why_not_unreviewed
from lsp_agent.app.history import History
from lsp_agent.app.slash_commands import SLASH_COMMANDS
from lsp_agent.core.checks import Verdict
from lsp_agent.core.commands import Accept, Answer, Cancel, Command, Fix, Init, Present, Reject, Run
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Asked, Deleted, Event, Finished, Notice, Settled, Started
from lsp_agent.core.messages import Json
from lsp_agent.core.review import Review
from lsp_agent.core.tasks import TurnState
from lsp_agent.view.pending import PendingReviews

Result = TypeVar("Result")

_STOP_REASONS: dict[TurnState, schema.StopReason] = {
    "cancelled": "cancelled",
    "step_limit": "max_turn_requests",
    "cost_limit": "max_turn_requests",
    "context_exhausted": "max_tokens",
}

logger = logging.getLogger(__name__)


class Session:
    def __init__(self, channel: Channel, root: Path, cwd: Path) -> None:
        self.id = channel.session
        self._channel = channel
        self._root = root
        self._cwd = cwd
        self._settings: Json = {}
        self._app = App(
            self._on_event,
            None,  # we write the files: a client's own write would replace a buffer with unsaved text
            "editor",
            editor_settings=lambda: self._settings,
            can_ask=True,
            starts=lambda: [cwd],
        )
        self.options = ConfigOptions(self._app, root)
        self._presenter = Presenter(self.id, root)
        self._reviews = PendingReviews()
        self._turn = asyncio.Lock()  # prompts run one after the other
        self._tasks: set[asyncio.Task[Any]] = set()
        self._asking: dict[str, asyncio.Task[str | None]] = {}  # by the question's id, or the review's
        self._review_id = ""
        self._seen: Verdict | None = None  # that of the pending draft, when it was last shown
        self._finished: Finished | None = None  # the last work of the prompt under way
        self._held: list[str] = []  # notices that wait for a prompt
        self._commands: schema.AvailableCommandsUpdate | None = None
        self._cancels = 0
        self._is_stopping = False
        self._is_closed = False

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    async def use_servers(self, servers: Sequence[McpServer]) -> None:
        settings, _, _ = await self._app.model_in_use(self._root)
        usable, warnings = mcp_settings(servers, settings.mcp)
        self._settings = {"mcp": usable}
        for warning in warnings:
            self.notify(warning)

    async def load(self) -> None:
        """Replays the log, and shows a pending draft.

        It asks nothing: a client that chooses by itself would decide on a draft just by opening it.
        """
        async with self._turn:
            records = await asyncio.to_thread(History(self._root).records, self.id)
            self._channel.send(*await asyncio.to_thread(list, self._presenter.replay(records)))
            if self._presenter.conversation.transcript.draft:
                try:
                    await self._app.handle(Present(self._root, self.id))
                    await self._review(choice=KEEP)
                except UserError as error:  # such as another window, which may let go of it later
                    self.notify(str(error))
            await self._channel.flush()

    async def prompt(self, blocks: Sequence[Block]) -> schema.StopReason:
        if review := self._asking.get(self._review_id):
            review.cancel()  # a message in place of a choice is a follow-up
        turn = self._start(self._take_turn(blocks, self._cancels))
        try:
            return await asyncio.shield(turn)
        except asyncio.CancelledError:  # the request was withdrawn, and the app must end its work in order
            self.cancel()
            raise

    def cancel(self) -> None:
        self._cancels += 1
        if self.is_busy:
            self._stop_asking()
            self._start(self._app.handle(Cancel(self.id)))

    def notify(self, message: str) -> None:
        """Outside a prompt a client may not know the session yet, or show nothing of it."""
        if self.is_busy:
            self._say(escaped(message))
        else:
            self._held.append(message)

    def announce_commands(self) -> None:
        self._start(self._send_commands())

    async def close(self) -> None:
        """Stops, and leaves any draft pending."""
        self._is_closed = True
        self._cancels += 1
        self._stop_asking()
        await self._app.stop_sessions()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._app.close()
        self._channel.close()

    # A prompt.

    async def _take_turn(self, blocks: Sequence[Block], cancels: int) -> schema.StopReason:
        async with self._turn:
            if cancels != self._cancels:
                return "cancelled"
            self._is_stopping = False
            self._finished = None
            try:
                while self._held:
                    self.notify(self._held.pop(0))
                ended = await self._carry_out(await asyncio.to_thread(read_message, blocks, self._root))
                await self._send_commands()
            except UserError:
                if not self._is_stopping:
                    raise
            finally:
                self._channel.send(*self._presenter.end_calls())
                await self._channel.flush()
            if self._is_stopping:
                return "cancelled"
            if ended and ended.state == "failed":
                raise RequestError(RequestError.internal_error().code, one_line(ended.summary))
            return _STOP_REASONS.get(ended.state, "end_turn") if ended else "end_turn"

    async def _carry_out(self, message: Message) -> Finished | None:
        """Returns how the work ended, if the message began any."""
        if message.left_out:
            self.notify(f"Left out, as only text and images are read: {', '.join(message.left_out)}.")
        name, words = split_command(message.text)
        transcript = self._presenter.conversation.transcript
        rejects_a_plan = name == "reject" and (transcript.state.plan or transcript.is_planning)
        if name in ("draft", "accept", "reject") and not rejects_a_plan:
            await self._decide(name, anyway=words == "anyway")
            return None

        turns = transcript.turns
        await self._handle(await asyncio.to_thread(self._command, message, name, words))
        ended, conversation = self._finished, self._presenter.conversation
        if name == "help":
            self._say(HELP)
        if ended is None:
            return None
        is_task = name not in SLASH_COMMANDS or SLASH_COMMANDS[name].needs_model
        # The conversation has no item for either of these.
        found_no_task = name == "fix" and 0 < turns == conversation.transcript.turns
        if (found_no_task and ended.state != "failed") or (is_task and conversation.has_only_a_plan):
            self._say(escaped(ended.summary))
        if self._pending and is_task and not (conversation.has_only_a_plan or conversation.awaits_reply):
            if self._is_stopping:
                self._say(next_steps(self._pending))
            else:
                await self._review()
        return ended

    def _command(self, message: Message, name: str, words: str) -> Command:
        """This reads the disk."""
        if name in ("fix", "init") and self._presenter.conversation.transcript.draft:
            raise UserError(f"/{name} must wait until you have accepted or rejected the pending draft.")
        if name == "fix":
            return Fix(self._root, scopes_of(words, self._root, self._cwd), session=self.id)
        if name == "init":
            return Init(self._root, self.id)
        try:
            stored = History(self._root).find(self.id)
        except UserError:  # its log begins with its first task
            stored = None
        return Run(
            self._root, message.text, session=stored, attachments=message.attachments, new_session=self.id
        )

    async def _handle(self, command: Command) -> None:
        if not self._is_stopping:
            await self._app.handle(command)
            await self._app.offer_syncs()  # now, while the client still expects questions

    async def _send_commands(self) -> None:
        commands = available_commands(await self._app.commands(self._root))
        if commands != self._commands:
            self._commands = commands
            self._channel.send(commands)

    # The review.

    @property
    def _pending(self) -> Review | None:
        pending = self._reviews.by_session.get(self.id)
        return pending.review if pending else None

    async def _decide(self, name: str, *, anyway: bool) -> None:
        """Carries out /draft, /accept or /reject."""
        if not self._presenter.conversation.transcript.draft:
            raise UserError("No draft is pending.")
        await self._handle(Present(self._root, self.id, run_tests=name != "reject" and not anyway))
        if self._is_stopping:
            return
        if self._pending is None:
            self.notify("No draft is pending any more.")
        elif name == "reject":
            await self._handle(Reject(self.id))
        elif name == "draft":
            await self._review()
        else:
            await self._review(choice=ACCEPT if anyway or not why_not_unreviewed(self._pending) else KEEP)

    async def _review(self, choice: str | None = None) -> None:
        """Shows the draft, and carries out `choice` or else the user's."""
        if self._pending and self._pending.report is None:  # a file changed after the last check
            await self._handle(Present(self._root, self.id))
        if (review := self._pending) is None:
            return
        call = await review_call(self._app, self.id, self._root, review)
        self._channel.send(call)
        # An accept that was typed rests on what the user saw before they typed it.
        seen = (self._seen if choice == ACCEPT else None) or _verdict(review)
        if choice is None and not self._is_stopping:
            self._review_id = call.tool_call_id
            choice = await self._ask(call.tool_call_id, self._channel.choose(call, review_options(review)))
        transcript = self._presenter.conversation.transcript
        accepts = len(transcript.accepts)
        try:
            if choice == ACCEPT:
                await self._handle(Accept(self.id, verdict=seen))
            elif choice == REJECT:
                await self._handle(Reject(self.id))
        finally:
            is_written = len(transcript.accepts) > accepts
            outcome = "Not written"
            if is_written:
                outcome = "Partly written" if self._pending else "Written"
            self._channel.send(
                schema.ToolCallProgress(
                    tool_call_id=call.tool_call_id,
                    title=review_title(review, outcome),
                    status="completed" if is_written else "failed",
                )
            )
        if self._pending:
            self._seen = _verdict(self._pending)  # if that has changed, the app has just said so
            self._say(next_steps(self._pending))

    # The app's events.

    def _on_event(self, event: Event) -> None:
        self._reviews.follow(event)
        self._channel.send(*self._presenter.follow(event))
        if self._pending is None:
            self._seen = None
        match event:
            case Finished():
                self._finished = event
            case Asked():
                self._start(self._answer(event))
            case Settled(name) if name in self._asking:
                self._asking[name].cancel()
            case Notice(_, message):
                self.notify(message)
            case Deleted():
                self._presenter = Presenter(self.id, self._root)
        # A cancel may have come before the work began, or before its tests did.
        if self._is_stopping and self.is_busy and isinstance(event, Started | Finished):
            self._start(self._app.handle(Cancel(self.id)))

    async def _answer(self, asked: Asked) -> None:
        answer = None
        try:
            if not (self._is_closed or (self._is_stopping and self.is_busy)):
                answer = await self._ask(asked.id, questions.ask(self._channel, asked.question))
        finally:
            await self._app.handle(Answer(asked.id, answer))

    async def _ask(self, name: str, question: Coroutine[Any, Any, str | None]) -> str | None:
        """Waits for the client. A question that is withdrawn has no answer."""
        asking = self._asking[name] = asyncio.create_task(question)
        await asyncio.wait([asking])
        del self._asking[name]
        return None if asking.cancelled() else asking.result()

    def _stop_asking(self) -> None:
        self._is_stopping = True
        for asking in self._asking.values():
            asking.cancel()

    def _say(self, markdown: str) -> None:
        self._channel.send(self._presenter.say(markdown))

    def _start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        # A prompt's error goes to the client, and an answer may come after its question has been settled.
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, UserError | RequestError):
            logger.error("A task of the session %s failed", self.id, exc_info=error)


def _verdict(review: Review) -> Verdict:
    """One that is out of date counts as the best, so that the app refuses any other."""
    return review.report.verdict if review.report else "verified"
