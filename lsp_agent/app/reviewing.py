"""Accepting and rejecting. This is the only way by which a draft reaches the user's files."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lsp_agent.app.session import Session
from lsp_agent.core.checks import BEST_FIRST
from lsp_agent.core.commands import Accept, Reject
from lsp_agent.core.entries import Reviewed, TurnEnded
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.ports import Writer
from lsp_agent.core.text import counted
from lsp_agent.workspace.review import Decision, accepting, rejecting


async def accept(session: Session, command: Accept, writer: Writer) -> None:
    async with _deciding(session):
        snapshot = await session.judge()
        report = session.transcript.report
        if (
            report
            and command.verdict
            and BEST_FIRST.index(report.verdict) > BEST_FIRST.index(command.verdict)
        ):
            session.emit(Notice("warning", f"The files have changed, and the edit is now {report.verdict}."))
            await session.announce()
            return
        decision = await asyncio.to_thread(accepting, snapshot, command.hunks)
        if decision.edits:
            try:
                await writer.write(session.project.root, decision.edits)
            except Refusal as refusal:
                raise UserError(refusal.message) from refusal
        await _conclude(session, decision, command)


async def reject(session: Session, command: Reject) -> None:
    async with _deciding(session):
        await _conclude(session, await asyncio.to_thread(rejecting, session.view(), command.hunks), command)


@asynccontextmanager
async def _deciding(session: Session) -> AsyncIterator[None]:
    if session.is_working:
        raise UserError("The agent is still working on this draft. Wait for it, or cancel it.")
    async with session.busy:
        if not session.is_open:
            raise UserError("That review is over.")
        yield


async def _conclude(session: Session, decision: Decision, command: Accept | Reject) -> None:
    accepted = isinstance(command, Accept)
    if hunks := tuple(file.describe(hunk) for file in decision.decided for hunk in file.hunks):
        note = command.note if isinstance(command, Reject) else ""
        session.journal.record(Reviewed(accepted, hunks, decision.changes, note))
    review = await session.publish()
    conflicts = [h for h in review.hunks if h.conflict and (command.hunks is None or h.id in command.hunks)]
    if conflicts:
        left_out = f"Left out {counted(len(conflicts), 'hunk')}, because you changed the same lines."
        session.emit(Notice("warning", left_out))
    elif not hunks:
        session.emit(Notice("info", "That hunk has been decided already."))
    if review.files:
        session.judge_again()
        return
    ended = session.transcript.ended
    if accepted and ended and ended.state == "needs_review":
        session.journal.record(TurnEnded("applied", ended.summary))
    await session.end_review()
