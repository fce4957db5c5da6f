"""Taking accepts back. The log holds what each did to the files, so this outlives a session."""

import asyncio
from collections.abc import Sequence
from functools import partial

from lsp_agent.app.reviewing import deciding, once_more_if_stale
from lsp_agent.app.session import Session
from lsp_agent.app.writing import write
from lsp_agent.core.commands import Undo
from lsp_agent.core.entries import Undone
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.ports import Editor
from lsp_agent.core.review import Accepted
from lsp_agent.core.text import counted
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.reversal import reversal


async def undo(session: Session, command: Undo, editor: Editor | None, *, then_close: bool) -> None:
    async with deciding(session):
        try:
            accepts = _chosen(session.transcript, command)
            hunks = tuple(hunk for accepted in accepts for hunk in accepted.hunks)
            undone = Undone(tuple(accepted.number for accepted in accepts), hunks)
            has_changed = await once_more_if_stale(partial(_take_back, session, accepts, undone, editor))
        finally:
            if then_close:
                await session.put_away()
    what = hunks[0] if len(hunks) == 1 else counted(len(hunks), "change")
    session.emit(Notice("info", f"Undid {what}." if has_changed else f"You had undone {what} already."))


def _chosen(transcript: Transcript, command: Undo) -> list[Accepted]:
    standing = [accepted for accepted in transcript.accepts if accepted.number not in transcript.undone]
    turn = standing[-1].turn if standing and command.whole_turn and command.turn is None else command.turn
    chosen = standing[-1:] if turn is None else [accepted for accepted in standing if accepted.turn == turn]
    if not chosen:
        raise UserError(
            f"There is nothing to undo in {'' if turn is None else f'turn {turn} of '}that session."
        )
    return chosen


async def _take_back(
    session: Session, accepts: Sequence[Accepted], undone: Undone, editor: Editor | None
) -> bool:
    """Returns whether any file had to change."""
    made = [edit for accepted in accepts for edit in accepted.edits]
    edits = await asyncio.to_thread(reversal, session.project.view(), made)
    await write(session, edits, undone, editor)
    return bool(edits)
