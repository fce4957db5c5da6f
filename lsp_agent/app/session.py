"""An open session: a state machine that takes its commands from one queue.

    Idle or Reviewing --work--> Running --> Reviewing, or Ended if there is nothing to review
    Idle or Reviewing --accept, reject, undo--> Applying --> the same

Only this class changes the state, and only it ends a piece of work in the log. A session is open while it
works or has a review pending. After that its log is all there is.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from lsp_agent.agent import Journal
from lsp_agent.agent.executor import INTERRUPTED, close_open_calls
from lsp_agent.app.checker_progress import report_running_checkers
from lsp_agent.app.context import TaskContext
from lsp_agent.app.drafts import DraftService, GateRefused, VerdictIsWorse
from lsp_agent.app.gate import mode_accepts
from lsp_agent.app.hooks import Hooks
from lsp_agent.app.installs import install_dependencies
from lsp_agent.app.outcomes import INTERRUPTION, Outcome, outcome_of
from lsp_agent.app.project import Project
from lsp_agent.app.tasks import share
from lsp_agent.app.tasks.tests import FollowUps, follow_up
from lsp_agent.app.writer import Writer
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.commands import Accept, Amend, Reject, Undo
from lsp_agent.core.entries import Client, Opened, Steered, TurnEnded
from lsp_agent.core.errors import ToolError, UserError, with_advice
from lsp_agent.core.events import Closed, Event, Finished, Notice, Replayed, ReviewChanged, Started, WorkEnded
from lsp_agent.core.ports import Editor
from lsp_agent.core.review import Review
from lsp_agent.core.text import counted
from lsp_agent.store import Log
from lsp_agent.tools import acts_outside
from lsp_agent.workspace.review import Decision

SETTLE_SECONDS = 0.4  # of quiet after typing, before the verdict is taken again

Job: TypeAlias = Callable[[TaskContext], Awaitable[Outcome]]


@dataclass(frozen=True)
class Idle:
    """It has no draft, and no work."""


@dataclass(frozen=True)
class Running:
    work: asyncio.Future[Outcome]


@dataclass(frozen=True)
class Reviewing:
    """Its draft waits for the user."""


@dataclass(frozen=True)
class Applying:
    """It carries out a decision, which may wait for the editor."""

    command: asyncio.Task[Any]


@dataclass(frozen=True)
class Ended:
    """It is closed, and takes no more commands."""


State: TypeAlias = Idle | Running | Reviewing | Applying | Ended


class Session:
    def __init__(
        self,
        project: Project,
        log: Log,
        client: Client,
        editor: Editor | None,
        emit: Callable[[Event], None],
        clock: Callable[[], float],
        on_close: Callable[["Session"], None],
    ) -> None:
        self.id = log.file.stem
        self.project = project
        earlier = log.take_earlier()
        emit(Replayed(self.id, project.root, earlier))
        self._journal = Journal(self.id, earlier, log.append, emit, clock, log.flush)
        self.transcript = self._journal.transcript
        writer = Writer(project, self._journal, editor, partial(log.mark, "writing"))
        self._drafts = DraftService(project, self._journal, writer)
        self.context = TaskContext(self._drafts)
        self._log = log
        self._client = client
        self._emit = emit
        self._on_close = on_close
        self._state: State = self._at_rest()
        self._queue = asyncio.Lock()  # commands wait for it, and get it in the order of their arrival
        self._rechecking: asyncio.Task[None] | None = None
        self._unfixed: tuple[Diagnostic, ...] = ()  # of a fix: what the draft does not deal with
        self._wants_tests = False  # once the verdict is up to date
        self._is_interrupted = False  # by the editor's closing, so it comes back at the next start
        if self.transcript.opened is None:
            self._journal.record(Opened(self.id, str(project.root), client))
        close_open_calls(self._journal, INTERRUPTED, acts_outside)

    @property
    def is_working(self) -> bool:
        return isinstance(self._state, Running)

    @property
    def is_open(self) -> bool:
        return not isinstance(self._state, Ended)

    # Work.

    async def run_task(self, title: str, job: Job) -> None:
        """Does what the user asked, has failing tests mended, and accepts if the mode says so."""
        spent_before = self._journal.ledger.spent
        try:
            await self._work(title, job)
            await self._follow_up(spent_before)
        finally:
            self._emit(WorkEnded(self.id))

    async def run_command(self, title: str, job: Job) -> None:
        """Runs a slash command. It waits for any tests that this starts, but does not retry or accept."""
        try:
            await self._work(title, job)
            await self._drafts.tests.wait()
        finally:
            self._emit(WorkEnded(self.id))

    async def is_listening(self) -> bool:
        """Whether the running loop can take a steering message. It waits until that is known."""
        listening = self.context.listening
        while isinstance(self._state, Running) and not listening.is_set():
            starting = asyncio.create_task(listening.wait())
            either: list[asyncio.Future[Any]] = [starting, self._state.work]
            try:
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            finally:
                starting.cancel()
        if not listening.is_set():
            async with self._queue:  # until its end has been announced
                pass
        return listening.is_set()

    def steer(self, message: Steered) -> None:
        self._journal.record(message)

    def cancel(self) -> None:
        if isinstance(self._state, Running):
            self.context.listening.clear()
            self._state.work.cancel()
        elif self._drafts.tests.cancel():
            self.buffer_changed()

    # Decisions.

    async def accept(self, command: Accept) -> None:
        async with self._applying():
            try:
                decision = await self._drafts.accept(command)
            except VerdictIsWorse as reason:
                self._emit(Notice("warning", str(reason)))
                await self._announce()
                return
            except GateRefused as reason:
                self._emit(Notice("warning", str(reason)))
                await self._publish()
                return
            await self._conclude(decision, command)
        if decision.edits:
            await self.project.load_extensions()
            await Hooks(self.context).after_accept([edit.path for edit in decision.edits])

    async def reject(self, command: Reject) -> None:
        async with self._applying():
            await self._conclude(await self._drafts.reject(command), command)

    async def amend(self, command: Amend) -> None:
        async with self._applying():
            await self._drafts.amend(command)
            self._drafts.tests.cancel()
            self._wants_tests = True
            await self._publish()

    def retest(self) -> None:
        if not (self.is_working or self._drafts.tests.is_running):
            self._wants_tests = True
            self.buffer_changed()

    async def reject_plan(self) -> None:
        async with self._applying():
            self._drafts.reject_plan()
            if not (await self._publish()).files:
                await self._end_review()

    async def undo(self, command: Undo) -> None:
        async with self._applying():
            await self._drafts.undo(command)

    async def commit(self, message: str) -> None:
        async with self._applying():
            await share.commit(self.context, message)

    async def recover(self) -> None:
        """Completes or rolls back a write that a killed process left."""
        async with self._applying():
            await self._drafts.recover()

    # The review, and the user's files.

    async def review(self) -> Review:
        return await self._drafts.review()

    async def present(self, *, run_tests: bool = False) -> None:
        """Announces a review that was pending when the session was last open."""
        async with self._queue:
            await self._drafts.check()
            if run_tests:
                await self._drafts.tests.start_if_due(self._publish_test_progress)
            if self.transcript.state.ended:
                await self._announce()
            else:
                await self._end_turn(Outcome(INTERRUPTION))
        if run_tests:
            await self._drafts.tests.wait()

    def buffer_changed(self) -> None:
        """Takes the verdict again, after a pause. Work that is under way will see the change for itself."""
        if self.is_open and not self.is_working:
            self._stop_rechecking()
            self._rechecking = asyncio.create_task(self._recheck())

    def disk_changed(self) -> None:
        """Checks the draft again, but interrupts no running check: a growing log file would starve it."""
        if self._rechecking is None or self._rechecking.done():
            self.buffer_changed()

    # Closing.

    async def close_if_idle(self) -> None:
        """Closes a session that was only opened to record something, unless it has begun work since."""
        if not self.is_working:
            self._stop_rechecking()
            async with self._queue:
                if self.is_open:
                    await self._release(discard=self.transcript.state.current_task is None)
                    self._emit(Closed(self.id))

    async def close(self) -> None:
        """Stops, and leaves any review pending for the next start."""
        self._is_interrupted = self.is_working and self._client == "editor"
        self.cancel()
        self._stop_rechecking()
        if isinstance(self._state, Applying):  # it may be waiting for an editor that is gone
            self._state.command.cancel()
        async with self._queue:
            if self.is_open:
                await self._release(discard=False)
        if self._rechecking:
            await asyncio.wait([self._rechecking])

    def _at_rest(self) -> State:
        return Reviewing() if self.transcript.draft else Idle()

    async def _work(self, title: str, job: Job, *, by_user: bool = True) -> None:
        if self.is_working:
            raise UserError("That session is still working.")
        self._stop_rechecking()
        self._drafts.tests.cancel()
        self._wants_tests = False
        async with self._queue:
            if not self.is_open:
                raise UserError("That session has just closed. Send the message again.")
            self._drafts.tests.cancel()  # work that was ahead in the queue may have started them
            self._emit(Started(self.id, self.project.root, title, by_user))
            self._log.mark("pending", self._client == "editor")
            work = asyncio.ensure_future(self._checked(job))
            self._state = Running(work)
            try:
                await asyncio.wait([work])
                outcome = outcome_of(work)
            finally:
                work.cancel()
                self._state = self._at_rest()
            is_cut_short = self._is_interrupted and outcome.ending.state == "cancelled"
            await self._end_turn(Outcome(INTERRUPTION) if is_cut_short else outcome)

    async def _checked(self, job: Job) -> Outcome:
        """Runs a job, and sees to it that its draft has a verdict."""
        ticker = asyncio.create_task(
            report_running_checkers(self.project.checks, self._journal.report_checkers)
        )
        try:
            outcome = await job(self.context)
            if outcome.ending.state is None and self.transcript.state.current_task:
                await install_dependencies(self.context)  # a resumed draft, or one that a workflow changed
            if not await self._drafts.has_verdict():
                if self.transcript.draft:
                    self._journal.report("checking")
                await self._drafts.check()
            return outcome
        finally:
            ticker.cancel()

    async def _end_turn(self, outcome: Outcome) -> None:
        ending = outcome.ending
        has_edits = await self._drafts.has_edits()
        state = ending.state or ("needs_review" if has_edits else "answered")
        self._journal.record(TurnEnded(state, ending.summary, ending.key, ending.interrupted))
        self._unfixed = outcome.unfixed
        if has_edits and ending.state is None:
            await self._drafts.tests.start_if_due(self._publish_test_progress)
        await self._announce(misconfigured=ending.misconfigured)

    async def _follow_up(self, spent_before: float) -> None:
        """Waits for the tests, runs the turns that they call for, and accepts if the mode says so."""
        settings = self.project.settings
        if not self._drafts.tests.has_started and settings.mode == "review":
            return
        follow_ups = FollowUps(self.context, settings, spent_before)
        while True:
            turn = self.transcript.turns
            has_run = await self._drafts.tests.wait()
            review = await self._drafts.review()
            if not self.is_open or self.is_working or self.transcript.turns != turn:
                return  # the user has moved on
            task = follow_ups.next_task(review.tests) if has_run else None
            if task is None:
                break
            await self._work(
                task.caption, partial(follow_up, task=task, unfixed=self._unfixed), by_user=False
            )
        if mode_accepts(settings, self.transcript, review):
            await self.accept(Accept(self.id, verdict="verified", by_user=False, is_unreviewed=True))

    @asynccontextmanager
    async def _applying(self) -> AsyncIterator[None]:
        if self.is_working:
            raise UserError("The agent is still working on this draft. Wait for it, or cancel it.")
        self._stop_rechecking()
        async with self._queue:
            if not self.is_open:
                raise UserError("That review is over.")
            command = asyncio.current_task()
            assert command
            self._state = Applying(command)
            try:
                yield
            finally:
                if self.is_open:
                    self._state = self._at_rest()
                    self.buffer_changed()

    async def _conclude(self, decision: Decision, command: Accept | Reject) -> None:
        review = await self._publish()
        named = (hunk for hunk in review.hunks if command.hunks is None or hunk.id in command.hunks)
        if conflicts := sum(hunk.conflict for hunk in named):
            self._emit(
                Notice(
                    "warning", f"Left out {counted(conflicts, 'hunk')}, because the same lines have changed."
                )
            )
        elif not decision.decided:
            self._emit(Notice("info", "That hunk has been decided already."))
        if not review.files:
            await self._end_review()

    async def _publish(self) -> Review:
        review, diff = await self._drafts.review_and_diff()
        self._emit(ReviewChanged(self.id, self.project.root, review, diff))
        return review

    async def _announce(self, *, misconfigured: bool = False) -> None:
        """Says how the last turn ended, and what there is to review."""
        ended = self.transcript.state.ended
        assert ended
        if failure := await self._log.flush():
            self.project.warn(f"This session cannot be resumed: {self._log.file}: {failure.strerror}.")
        review, diff = await self._drafts.review_and_diff()
        if not review.files:
            await self._end_review(discard=self.transcript.state.current_task is None)
        root, bill = self.project.root, self._journal.ledger.bill
        summary = with_advice(ended.summary, ended.key)
        if not summary and ended.state == "cancelled":
            summary = "Cancelled."
        self._emit(
            Finished(self.id, root, ended.state, summary, review, diff, bill, self._unfixed, misconfigured)
        )
        if review.report is None:
            self.buffer_changed()

    async def _publish_test_progress(self) -> None:
        async with self._queue:
            await self._publish()

    async def _recheck(self) -> None:
        try:
            async with self._queue:
                await self._publish()
            is_stale = True
            while is_stale:
                await asyncio.sleep(SETTLE_SECONDS)
                async with self._queue:
                    await self._drafts.check()
                    if self._wants_tests and not self._drafts.tests.is_running:
                        await self._drafts.tests.start_if_due(self._publish_test_progress, again=True)
                        self._wants_tests = False
                    review = await self._publish()
                    if not review.files:  # the user made the same change themselves
                        await self._end_review()
                is_stale = bool(review.files) and review.report is None
        except (ToolError, UserError) as error:
            self.project.warn(str(error))

    def _stop_rechecking(self) -> None:
        if self._rechecking and self._rechecking is not asyncio.current_task():
            self._rechecking.cancel()

    async def _end_review(self, *, discard: bool = False) -> None:
        self._log.mark("pending", self._is_interrupted and not discard)
        await self._release(discard=discard)

    async def _release(self, *, discard: bool) -> None:
        self._stop_rechecking()
        self._state = Ended()
        self._on_close(self)
        self._drafts.tests.cancel()
        await self._drafts.tests.wait()
        await self._log.close(discard=discard)
