"""Accepting and rejecting. This is the only way by which a draft reaches the user's files."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lsp_agent.app.hooking import Hooks
from lsp_agent.app.session import Session
from lsp_agent.app.syncing import note_manifests
from lsp_agent.core.checks import BEST_FIRST, Report
from lsp_agent.core.commands import Accept, Reject
from lsp_agent.core.draft import Change, with_changes
from lsp_agent.core.entries import Reviewed, TurnEnded
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.ports import Writer
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import counted
from lsp_agent.workspace.review import Decision, accepting, file_reviews, rejecting
from lsp_agent.workspace.snapshot import Snapshot


async def accept(session: Session, command: Accept, writer: Writer) -> None:
    async with deciding(session):
        for is_last_try in (False, True):
            try:
                paths = await _accept(session, command, writer)
                break
            except Refusal as refusal:
                # A file that changed during the check can be merged and checked once more.
                if is_last_try or refusal.error_type != "stale":
                    raise UserError(refusal.message) from refusal
    if paths:
        await session.project.load_extensions()
        await Hooks(session).after_accept(paths)


async def _accept(session: Session, command: Accept, writer: Writer) -> list[str]:
    """Gives the files that it changed."""
    session.project.tree.expect_change()
    snapshot = await session.judge()
    report = session.transcript.report
    if report and command.verdict and BEST_FIRST.index(report.verdict) > BEST_FIRST.index(command.verdict):
        session.emit(Notice("warning", f"The files have changed, and the edit is now {report.verdict}."))
        await session.announce()
        return []
    decision = await asyncio.to_thread(accepting, snapshot, command.hunks)
    if decision.edits:
        is_partial = sum(len(file.hunks) for file in decision.decided) < await _pending_hunks(snapshot)
        alone = await _judge_alone(session, snapshot, decision) if is_partial else None
        await writer.write(session.project.root, decision.edits)
        session.project.tree.expect_change()
        note_manifests(session.project, decision.edits)
        if alone and alone.new_errors:
            session.emit(
                Notice("warning", f"Without the other hunks, what you accepted is failing: {alone.reason}")
            )
    await _conclude(session, decision, command)
    return [edit.path for edit in decision.edits]


async def reject(session: Session, command: Reject) -> None:
    async with deciding(session):
        await _conclude(session, await asyncio.to_thread(rejecting, session.view(), command.hunks), command)


async def _pending_hunks(snapshot: Snapshot) -> int:
    return sum(len(file.hunks) for file in await asyncio.to_thread(file_reviews, snapshot))


async def _judge_alone(session: Session, snapshot: Snapshot, decision: Decision) -> Report:
    """The verdict was on the whole draft, and one hunk may need another."""
    changes = [
        Change(e.path, None if e.moved_from else e.before, e.after, e.moved_from) for e in decision.edits
    ]
    changes += (Change(edit.moved_from, edit.before, None) for edit in decision.edits if edit.moved_from)
    return await session.project.checks.check(snapshot.with_draft(with_changes({}, changes)), Targets())


@asynccontextmanager
async def deciding(session: Session) -> AsyncIterator[None]:
    if session.is_working:
        raise UserError("The agent is still working on this draft. Wait for it, or cancel it.")
    session.stop_judging()
    async with session.busy:
        if not session.is_open:
            raise UserError("That review is over.")
        session.deciding = asyncio.current_task()
        try:
            yield
        finally:
            session.deciding = None
            session.judge_again()


async def _conclude(session: Session, decision: Decision, command: Accept | Reject) -> None:
    accepted = isinstance(command, Accept)
    if hunks := tuple(file.describe(hunk) for file in decision.decided for hunk in file.hunks):
        note = command.note if isinstance(command, Reject) else ""
        by_user = isinstance(command, Reject) or command.by_user
        session.journal.record(Reviewed(accepted, hunks, decision.changes, note, decision.edits, by_user))
    review = await session.publish()
    conflicts = [h for h in review.hunks if h.conflict and (command.hunks is None or h.id in command.hunks)]
    if conflicts:
        left_out = f"Left out {counted(len(conflicts), 'hunk')}, because you changed the same lines."
        session.emit(Notice("warning", left_out))
    elif not hunks:
        session.emit(Notice("info", "That hunk has been decided already."))
    if review.files:
        return
    ended = session.transcript.ended
    if accepted and ended and ended.state == "needs_review":
        session.journal.record(TurnEnded("applied", ended.summary))
    await session.end_review()
