"""A session while it is open: at most one piece of work at a time, then its review."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from lsp_agent.agent import Journal
from lsp_agent.agent.executor import INTERRUPTED, close_open_calls
from lsp_agent.app.installing import install_dependencies
from lsp_agent.app.outcomes import INTERRUPTION, Outcome, outcome_of
from lsp_agent.app.project import Project
from lsp_agent.app.testing import Testing
from lsp_agent.app.ticking import report_running_checkers
from lsp_agent.app.worker import Worker
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.entries import Checked, Client, Opened, TurnEnded
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Closed, Event, Finished, Replayed, ReviewChanged, Started
from lsp_agent.core.review import Review
from lsp_agent.store import Log
from lsp_agent.tools import acts_outside
from lsp_agent.workspace.review import accepting, file_reviews
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.unified import git_diff

SETTLE_SECONDS = 0.4  # of quiet after typing, before the verdict is taken again


class Session(Worker):
    """It is in `registry` while it works or has a review pending. After that its log is all there is."""

    def __init__(
        self,
        project: Project,
        log: Log,
        client: Client,
        registry: dict[str, "Session"],
        emit: Callable[[Event], None],
        clock: Callable[[], float],
    ) -> None:
        emit(Replayed(name := log.file.stem, project.root, earlier := log.take_earlier()))
        super().__init__(project, Journal(name, earlier, log.append, emit, clock, log.flush))
        self.emit = emit
        self.testing = Testing(project, self.journal, self._tests_ended)
        self.unfixed: tuple[Diagnostic, ...] = ()  # of a fix: what the draft does not deal with
        self.busy = asyncio.Lock()  # held while the draft may change
        self.deciding: asyncio.Task[object] | None = None
        self._log = log
        self._client = client
        self._registry = registry
        self._working: asyncio.Future[Outcome] | None = None
        self._judging: asyncio.Task[None] | None = None
        self._is_interrupted = False  # by the editor's closing, so it comes back at the next start
        registry[self.id] = self
        if self.transcript.opened is None:
            self.journal.record(Opened(self.id, str(project.root), client))
        close_open_calls(self.journal, INTERRUPTED, acts_outside)

    @property
    def is_working(self) -> bool:
        return self._working is not None

    @property
    def is_open(self) -> bool:
        return self._registry.get(self.id) is self

    async def is_listening(self) -> bool:
        """Waits until its loop will pass a message on, or else its work is over."""
        while self._working and not self.listening.is_set():
            starting = asyncio.create_task(self.listening.wait())
            either: list[asyncio.Future[Any]] = [starting, self._working]
            try:
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            finally:
                starting.cancel()
        if not self.listening.is_set():
            async with self.busy:  # until its end has been announced
                pass
        return self.listening.is_set()

    async def work(self, title: str, job: Callable[[], Awaitable[Outcome]], *, by_user: bool = True) -> None:
        if self.is_working:
            raise UserError("That session is still working.")
        self.stop_judging()
        self.testing.cancel()
        async with self.busy:
            if not self.is_open:
                raise UserError("That session has just closed. Send the message again.")
            self.testing.cancel()  # work that was ahead in the queue may have started them
            self.emit(Started(self.id, self.project.root, title, by_user))
            self._log.mark("pending", self._client == "editor")
            self._working = asyncio.ensure_future(self._judged(job))
            try:
                await asyncio.wait([self._working])
                outcome = outcome_of(self._working)
            finally:
                self._working.cancel()
                self._working = None
            is_cut_short = self._is_interrupted and outcome.ending.state == "cancelled"
            await self._end_turn(Outcome(INTERRUPTION) if is_cut_short else outcome)

    def cancel(self) -> None:
        if self._working:
            self.listening.clear()
            self._working.cancel()
        elif self.testing.cancel():
            self.judge_again()

    async def present(self) -> None:
        """Announce a review that was pending when the session was last open."""
        async with self.busy:
            await self.judge()
            if self.transcript.ended:
                await self.announce()
            else:
                await self._end_turn(Outcome(INTERRUPTION))

    async def judge(self) -> Snapshot:
        """Bring the verdict up to date. Gives the snapshot that it is about."""
        snapshot, task = self.view(), self.transcript.current_task
        if task and (snapshot.draft or (task.targets and task.contract.editable)):
            report = await self.project.checks.check(snapshot, task.targets)
            if report != self.transcript.report:
                self.journal.record(Checked(report))
        return snapshot

    def judge_again(self) -> None:
        """The files have changed. Work that is under way will see that for itself."""
        if self.is_open and not self.is_working:
            self.stop_judging()
            self._judging = asyncio.create_task(self._follow_the_files())

    def disk_changed(self) -> None:
        """Unlike typing, this interrupts no check: a log that is being written would never let one end."""
        if self._judging is None or self._judging.done():
            self.judge_again()

    def stop_judging(self) -> None:
        if self._judging and self._judging is not asyncio.current_task():
            self._judging.cancel()

    async def review(self, snapshot: Snapshot | None = None) -> Review:
        return (await asyncio.to_thread(self._review, snapshot or self.view()))[0]

    async def publish(self) -> Review:
        review, diff = await asyncio.to_thread(self._review, self.view())
        self.emit(ReviewChanged(self.id, self.project.root, review, diff))
        return review

    async def announce(self, *, misconfigured: bool = False) -> None:
        """Say how the last turn ended, and what there is to review."""
        ended = self.transcript.ended
        assert ended
        if failure := await self._log.flush():
            self.project.warn(f"This session cannot be resumed: {self._log.file}: {failure.strerror}.")
        review, diff = await asyncio.to_thread(self._review, self.view())
        if not review.files:
            await self.end_review(discard=self.transcript.current_task is None)
        root, bill = self.project.root, self.journal.ledger.bill
        self.emit(
            Finished(
                self.id, root, ended.state, ended.summary, review, diff, bill, self.unfixed, misconfigured
            )
        )
        if review.report is None:
            self.judge_again()

    async def end_review(self, *, discard: bool = False) -> None:
        self._log.mark("pending", self._is_interrupted and not discard)
        await self._release(discard=discard)

    def mark_writing(self, is_writing: bool) -> None:
        self._log.mark("writing", is_writing)

    async def put_away(self) -> None:
        """Close a session that was only opened to record something. The caller holds `busy`."""
        await self._release(discard=self.transcript.current_task is None)
        self.emit(Closed(self.id))

    async def close(self) -> None:
        """Stop, and leave any review pending for the next start."""
        self._is_interrupted = self.is_working and self._client == "editor"
        self.cancel()
        self.stop_judging()
        if self.deciding:  # it may be waiting for an editor that is gone
            self.deciding.cancel()
        async with self.busy:
            if self.is_open:
                await self._release(discard=False)
        if self._judging:
            await asyncio.wait([self._judging])

    async def _release(self, *, discard: bool) -> None:
        self.stop_judging()
        del self._registry[self.id]
        self.testing.cancel()
        await self.testing.wait()
        await self._log.close(discard=discard)

    async def _judged(self, job: Callable[[], Awaitable[Outcome]]) -> Outcome:
        ticker = asyncio.create_task(
            report_running_checkers(self.project.checks, self.journal.report_checkers)
        )
        try:
            outcome = await job()
            if outcome.ending.state is None and self.transcript.current_task:
                await install_dependencies(self)  # a resumed draft, or one that a workflow changed
            if (await self.review()).report is None:
                if self.transcript.draft:
                    self.journal.report("checking")
                await self.judge()
            return outcome
        finally:
            ticker.cancel()

    async def _end_turn(self, outcome: Outcome) -> None:
        ending = outcome.ending
        has_edits = await asyncio.to_thread(file_reviews, self.view())
        self.journal.record(
            TurnEnded(ending.state or ("needs_review" if has_edits else "answered"), ending.summary)
        )
        self.unfixed = outcome.unfixed
        if has_edits and ending.state is None:
            await self.testing.start_if_due()
        await self.announce(misconfigured=ending.misconfigured)

    async def _tests_ended(self) -> None:
        async with self.busy:
            await self.publish()

    async def _follow_the_files(self) -> None:
        try:
            async with self.busy:
                await self.publish()
            is_stale = True
            while is_stale:
                await asyncio.sleep(SETTLE_SECONDS)
                async with self.busy:
                    await self.judge()
                    review = await self.publish()
                    if not review.files:  # the user made the same change themselves
                        await self.end_review()
                is_stale = bool(review.files) and review.report is None
        except (Refusal, UserError) as error:
            self.project.warn(str(error))

    def _review(self, snapshot: Snapshot) -> tuple[Review, str]:
        fingerprint, report = "", self.transcript.report
        with suppress(UserError):  # a project that has grown too large still shows its draft
            fingerprint = self.project.checks.fingerprint(snapshot)
        report = report if report and report.judged == fingerprint else None
        review = Review(file_reviews(snapshot), report, self.testing.current(fingerprint))
        return review, git_diff(snapshot.root, accepting(snapshot).edits, self.project.members)
