"""The draft service: changes, checks, reviews, accepts and undoes one draft.

It needs no model and no conversation. It is the only way by which a draft reaches the user's files.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from lsp_agent.agent import Journal
from lsp_agent.app.gate import why_not_unreviewed
from lsp_agent.app.project import Project
from lsp_agent.app.test_runs import TestRunner
from lsp_agent.app.writer import Writer
from lsp_agent.core.checks import BEST_FIRST, Report
from lsp_agent.core.commands import Accept, Amend, Reject, Undo
from lsp_agent.core.draft import FileChange
from lsp_agent.core.entries import Checked, Drafted, Reviewed, Undone
from lsp_agent.core.errors import ToolError, UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.review import Accepted, Review
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import FileText, counted
from lsp_agent.workspace.git_layout import git_top
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.notebooks import notebook_at, notebook_in
from lsp_agent.workspace.reversal import reversal
from lsp_agent.workspace.review import Decision, accepting, file_reviews, rejecting
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.unified import git_diff

Result = TypeVar("Result")


class VerdictIsWorse(Exception):
    """The files have changed since the user saw the verdict, so they must be asked again."""


class GateRefused(Exception):
    """A draft that nobody has reviewed may not be written."""


class DraftService:
    def __init__(self, project: Project, journal: Journal, writer: Writer | None = None) -> None:
        """With no `writer`, accepts go straight to disk."""
        self.project = project
        self.journal = journal
        self.tests = TestRunner(project, journal)
        self._transcript = journal.transcript
        self._writer = writer or Writer(project, journal)

    def view(self) -> Snapshot:
        """The user's files as they are now, under the draft."""
        return self.project.view(self._transcript.draft)

    async def change(self, texts: Mapping[str, str | None], summary: str) -> None:
        """Drafts these texts. None deletes a file."""
        self.journal.record(Drafted(await asyncio.to_thread(self.view().changes_for, texts), summary))

    async def amend(self, command: Amend) -> None:
        """Adds the user's own edit of a drafted file. It is merged, as the draft may have moved on."""
        snapshot, path = self.view(), command.path
        if path not in snapshot.draft.by_new:
            raise UserError(f"{path} has no proposal any more.")

        def changes() -> tuple[FileChange, ...]:
            drafted = snapshot.read(path)
            # The user has edited a notebook's cells, or else its JSON.
            notebook = None if notebook_in(command.before) else notebook_at(path, drafted)
            merged = merge(
                FileText(command.before), FileText(command.after), notebook.text if notebook else drafted
            )
            if merged.conflicts:
                raise UserError(f"The proposal for {path} has changed on the lines that you edited.")
            if snapshot.pending.merged(snapshot.draft.by_new[path]).conflicts:
                raise UserError(
                    f"Your edit would drop a hunk of {path} that is in conflict. Reject that first."
                )
            text = notebook.with_text(path, merged.text or "") if notebook else merged.text
            if merged.hunks and text == snapshot.user_text(path):
                raise UserError("That would leave no change. To drop the proposal, reject it.")
            return snapshot.changes_for({path: text}) if merged.hunks else ()

        try:
            made = await asyncio.to_thread(changes)
        except ToolError as refusal:
            raise UserError(f"{refusal.message} {refusal.suggestion}".strip()) from refusal
        if made:
            self.journal.record(Drafted(made, f"The proposal for {path} was edited by hand."))

    async def check(self) -> Snapshot:
        """Brings the verdict up to date, and returns the snapshot that it is about."""
        snapshot = self.view()
        task = self._transcript.state.current_task
        if snapshot.draft or (task and task.targets and task.path_scope.editable):
            report = await self.project.checks.check(snapshot, task.targets if task else Targets())
            if report != self._transcript.report:
                self.journal.record(Checked(report))
        return snapshot

    async def review(self, snapshot: Snapshot | None = None) -> Review:
        """The pending hunks, with the verdict and the tests' result if they still hold."""
        snapshot = snapshot or self.view()
        review = await asyncio.to_thread(self._review, snapshot)
        return replace(review, tests=await self.tests.current(snapshot))

    async def has_edits(self) -> bool:
        return bool(self._transcript.draft and await asyncio.to_thread(file_reviews, self.view()))

    async def has_verdict(self) -> bool:
        """One that still holds."""
        return await asyncio.to_thread(self._current_report, self.view()) is not None

    async def review_and_diff(self) -> tuple[Review, str]:
        snapshot = self.view()

        def diff() -> str:
            return git_diff(snapshot.root, accepting(snapshot).edits, self.project.members)

        changes = await asyncio.to_thread(diff)
        return await self.review(snapshot), changes

    async def accept(self, command: Accept) -> Decision:
        """Checks once more, and writes the chosen hunks. It may raise `VerdictIsWorse` or `GateRefused`."""
        return await _once_more_if_stale(partial(self._accept, command))

    async def reject(self, command: Reject) -> Decision:
        decision = await asyncio.to_thread(rejecting, self.view(), command.hunks)
        if decision.decided:
            self.journal.record(Reviewed(False, decision.described, self._changes_of(decision), command.note))
        return decision

    def reject_plan(self) -> None:
        """Drops the plan that waits. If it has been saved, its file stays."""
        path = self._transcript.state.plan
        if path is None and not self._transcript.is_planning:
            raise UserError("No plan is waiting.")
        what = f"the plan {path}" if path else "the plan"
        changes = (FileChange(None, None, path, None),) if path else ()
        self.journal.record(Reviewed(False, (what,), changes, drops_plan=True))
        self.journal.emit(Notice("info", f"Dropped {what}."))

    async def undo(self, command: Undo) -> None:
        """Takes accepts back. The log holds what each did to the files, so this outlives a session."""
        accepts = self._accepts_to_undo(command)
        hunks = tuple(hunk for accepted in accepts for hunk in accepted.hunks)
        undone = Undone(tuple(accepted.number for accepted in accepts), hunks)
        has_changed = await _once_more_if_stale(partial(self._take_back, accepts, undone))
        what = hunks[0] if len(hunks) == 1 else counted(len(hunks), "change")
        self.journal.emit(
            Notice("info", f"Undid {what}." if has_changed else f"You had undone {what} already.")
        )

    async def recover(self) -> None:
        await self._writer.recover()

    def _review(self, snapshot: Snapshot) -> Review:
        return Review(file_reviews(snapshot), self._current_report(snapshot))

    def _current_report(self, snapshot: Snapshot) -> Report | None:
        report = self._transcript.report
        with suppress(UserError):  # a project that has grown too large still shows its draft
            if report and report.judged == self.project.checks.fingerprint(snapshot):
                return report
        return None

    async def _accept(self, command: Accept) -> Decision:
        self.project.tree.expect_change()
        snapshot = await self.check()
        if command.is_unreviewed and self._transcript.report and self._transcript.report.acceptable:
            await self.tests.run_now()
            snapshot = await self.check()
        report = self._transcript.report
        if (
            report
            and command.verdict
            and BEST_FIRST.index(report.verdict) > BEST_FIRST.index(command.verdict)
        ):
            raise VerdictIsWorse(
                f"The files have changed, and the edit is now {report.verdict}. It was not written."
            )
        if command.is_unreviewed and (reason := why_not_unreviewed(await self.review(snapshot))):
            raise GateRefused(f"The edit was not written, because {reason}.")
        decision = await asyncio.to_thread(accepting, snapshot, command.hunks)
        if not decision.decided:
            return decision
        # The verdict was on the whole draft, and one hunk may need another.
        alone = None
        if decision.rest:
            alone = await self.project.checks.check(snapshot.with_draft(decision.accepted), Targets())
        changes = self._changes_of(decision)
        outcome = Reviewed(True, decision.described, changes, edits=decision.edits, by_user=command.by_user)
        if await asyncio.to_thread(git_top, snapshot.root) is None:
            outcome = replace(outcome, is_outside_git=True)
        await self._writer.write(decision.edits, outcome)
        if alone and alone.new_errors:
            warning = f"Without the other hunks, what you accepted is failing: {alone.reason}"
            self.journal.emit(Notice("warning", warning))
        return decision

    def _changes_of(self, decision: Decision) -> tuple[FileChange, ...]:
        return decision.rest.changes_since(self._transcript.draft)

    def _accepts_to_undo(self, command: Undo) -> list[Accepted]:
        standing = self._transcript.standing_accepts
        turn = command.turn
        if standing and command.whole_turn and turn is None:
            turn = standing[-1].turn
        chosen = standing[-1:] if turn is None else [each for each in standing if each.turn == turn]
        if not chosen:
            where = "that session" if turn is None else f"turn {turn} of that session"
            raise UserError(f"There is nothing to undo in {where}.")
        return chosen

    async def _take_back(self, accepts: Sequence[Accepted], undone: Undone) -> bool:
        """Returns whether any file had to change."""
        made = [edit for accepted in accepts for edit in accepted.edits]
        edits = await asyncio.to_thread(reversal, self.project.view(), made)
        await self._writer.write(edits, undone)
        return bool(edits)


async def _once_more_if_stale(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """A file that changed during the attempt is merged once more. Other refusals go to the user."""
    try:
        try:
            return await attempt()
        except ToolError as refusal:
            if refusal.error_type != "stale":
                raise
        return await attempt()
    except ToolError as refusal:
        raise UserError(refusal.message) from refusal
