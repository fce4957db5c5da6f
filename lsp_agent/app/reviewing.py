"""Accepting and rejecting. This is the only way by which a draft reaches the user's files."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from lsp_agent.app.gate import why_not_unreviewed
from lsp_agent.app.hooking import Hooks
from lsp_agent.app.session import Session
from lsp_agent.app.writing import write
from lsp_agent.core.checks import BEST_FIRST
from lsp_agent.core.commands import Accept, Reject
from lsp_agent.core.entries import Reviewed
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.ports import Editor
from lsp_agent.core.tasks import Targets
from lsp_agent.core.text import counted
from lsp_agent.workspace.review import Decision, accepting, rejecting

Result = TypeVar("Result")


async def accept(session: Session, command: Accept, editor: Editor | None) -> None:
    async with deciding(session):
        paths = await once_more_if_stale(partial(_accept, session, command, editor))
    if paths:
        await session.project.load_extensions()
        await Hooks(session).after_accept(paths)


async def _accept(session: Session, command: Accept, editor: Editor | None) -> list[str]:
    """Returns the files that it changed."""
    session.project.tree.expect_change()
    snapshot = await session.judge()
    report = session.transcript.report
    if report and command.verdict and BEST_FIRST.index(report.verdict) > BEST_FIRST.index(command.verdict):
        session.emit(Notice("warning", f"The files have changed, and the edit is now {report.verdict}."))
        await session.announce()
        return []
    if command.is_unreviewed and (reason := why_not_unreviewed(await session.review(snapshot))):
        session.emit(Notice("warning", f"The edit was not written, because {reason}."))
        await session.publish()
        return []
    decision = await asyncio.to_thread(accepting, snapshot, command.hunks)
    if decision.decided:
        # The verdict was on the whole draft, and one hunk may need another.
        alone = None
        if decision.rest:
            alone = await session.project.checks.check(snapshot.with_draft(decision.accepted), Targets())
        await write(session, decision.edits, _entry(session, decision, command), editor)
        if alone and alone.new_errors:
            warning = f"Without the other hunks, what you accepted is failing: {alone.reason}"
            session.emit(Notice("warning", warning))
    await _conclude(session, decision, command)
    return [edit.path for edit in decision.edits]


async def reject(session: Session, command: Reject) -> None:
    async with deciding(session):
        decision = await asyncio.to_thread(rejecting, session.view(), command.hunks)
        if decision.decided:
            session.journal.record(_entry(session, decision, command))
        await _conclude(session, decision, command)


async def once_more_if_stale(attempt: Callable[[], Awaitable[Result]]) -> Result:
    """A file that changed during the attempt is merged once more. Other refusals go to the user."""
    try:
        try:
            return await attempt()
        except Refusal as refusal:
            if refusal.error_type != "stale":
                raise
        return await attempt()
    except Refusal as refusal:
        raise UserError(refusal.message) from refusal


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


def _entry(session: Session, decision: Decision, command: Accept | Reject) -> Reviewed:
    hunks = tuple(file.describe(hunk) for file in decision.decided for hunk in file.hunks)
    changes = decision.rest.changes_since(session.transcript.draft)
    if isinstance(command, Reject):
        return Reviewed(False, hunks, changes, command.note)
    return Reviewed(True, hunks, changes, edits=decision.edits, by_user=command.by_user)


async def _conclude(session: Session, decision: Decision, command: Accept | Reject) -> None:
    review = await session.publish()
    conflicts = [h for h in review.hunks if h.conflict and (command.hunks is None or h.id in command.hunks)]
    if conflicts:
        left_out = f"Left out {counted(len(conflicts), 'hunk')}, because you changed the same lines."
        session.emit(Notice("warning", left_out))
    elif not decision.decided:
        session.emit(Notice("info", "That hunk has been decided already."))
    if not review.files:
        await session.end_review()
