"""Writes an accept or an undo as a transaction: log the intent, stage, replace, log the end.

A failure or a signal rolls it back. What a kill leaves is finished or rolled back at the next start.
"""

import asyncio
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from lsp_agent.agent import Journal
from lsp_agent.app.project import Project
from lsp_agent.app.sync import note_manifests
from lsp_agent.core.entries import Reviewed, RolledBack, TurnEnded, Undone, Writing
from lsp_agent.core.errors import ToolError
from lsp_agent.core.events import Notice
from lsp_agent.core.ports import Editor
from lsp_agent.core.review import FileEdit
from lsp_agent.core.text import first_few
from lsp_agent.workspace.cancellation import run_to_completion
from lsp_agent.workspace.reversal import has_been_made, parts_made, reversal
from lsp_agent.workspace.transaction import Transaction, missing_folders

_MAX_NAMED = 5


class Writer:
    def __init__(
        self,
        project: Project,
        journal: Journal,
        editor: Editor | None = None,
        mark: Callable[[bool], None] = lambda _: None,
    ) -> None:
        """`mark` sets and clears the sign by which the next start finds an unfinished write."""
        self._project = project
        self._journal = journal
        self._editor = editor
        self._mark = mark

    async def write(self, edits: Sequence[FileEdit], outcome: Reviewed | Undone) -> None:
        """Makes all of the edits and logs the outcome, or makes none and raises a `ToolError`.

        The editor makes those that it can, so that its own undo works. The rest go straight to
        disk. They go first, because they can always be rolled back.
        """
        root, journal, editor = self._project.root, self._journal, self._editor
        if self._journal.transcript.write_state == "open":
            await self.recover()
            raise ToolError("stale", "An earlier write could not be rolled back, so nothing was written.")
        if not edits:
            self._record(outcome)
            return
        in_editor = await editor.share_of(root, edits) if editor else []
        on_disk = [edit for edit in edits if edit not in in_editor]
        folders = await asyncio.to_thread(missing_folders, root, edits)
        intent = Writing(secrets.token_hex(6), tuple(edits), folders, outcome)
        self._mark(True)
        journal.record(intent)
        try:
            await journal.flush()
            await _apply(self._transaction(intent), on_disk)
            if editor and in_editor:
                await self._apply_in_editor(editor, in_editor)
        except ToolError as refusal:
            state = await self._roll_back(intent) or "Nothing was changed."
            raise ToolError(refusal.error_type, f"{refusal.message} {state}") from refusal
        except BaseException:
            if await self._is_made(intent):
                await self._finish(intent)
            else:
                state = await self._roll_back(intent) or "Nothing was changed."
                self._journal.emit(Notice("warning", f"The write was interrupted. {state}"))
            raise
        finally:
            self._project.tree.expect_change()
        await self._finish(intent)

    async def recover(self) -> None:
        """Finishes a write that a kill cut short if every edit was made, or else rolls it back."""
        intent, state = self._journal.transcript.last_write, self._journal.transcript.write_state
        if intent is None or state == "rolled_back":
            self._mark(False)
            return
        what = "accept" if isinstance(intent.outcome, Reviewed) else "undo"
        if state == "committed":
            await self._commit(intent)
        elif await self._is_made(intent):
            await self._finish(intent)
            self._journal.emit(Notice("info", f"Finished an {what} that was interrupted."))
        else:
            kept = await self._roll_back(intent)
            if self._journal.transcript.write_state == "rolled_back":
                await run_to_completion(self._transaction(intent).restore_lost_moves)
            whole = f"Rolled back an {what} that was interrupted."
            self._journal.emit(Notice("warning", f"An {what} was interrupted. {kept}" if kept else whole))

    async def _is_made(self, intent: Writing) -> bool:
        view = self._project.view()
        return await asyncio.to_thread(lambda: all(has_been_made(view, edit) for edit in intent.edits))

    async def _finish(self, intent: Writing) -> None:
        self._record(intent.outcome)
        note_manifests(self._project, intent.edits)
        await self._commit(intent)

    def _record(self, outcome: Reviewed | Undone) -> None:
        self._journal.record(outcome)
        ended = self._journal.transcript.state.ended
        is_last_accept = (
            isinstance(outcome, Reviewed) and outcome.accepted and not self._journal.transcript.draft
        )
        if is_last_accept and ended and ended.state == "needs_review":
            self._journal.record(TurnEnded("applied", ended.summary))

    def _transaction(self, intent: Writing) -> Transaction:
        return Transaction(self._project.root, intent.name, intent.edits, intent.new_folders)

    async def _apply_in_editor(self, editor: Editor, edits: Sequence[FileEdit]) -> None:
        """An editor may make some edits before it refuses one. It is then asked to take them back."""
        root = self._project.root
        try:
            await editor.apply(root, edits)
        except ToolError:
            view = self._project.view()
            if made := await asyncio.to_thread(parts_made, view, edits):
                with suppress(ToolError):  # the rollback names what stays
                    await editor.apply(root, await asyncio.to_thread(reversal, view, made))
            raise

    async def _roll_back(self, intent: Writing) -> str:
        """Returns what the user must know of the files that could not be put back."""
        try:
            kept = await run_to_completion(self._transaction(intent).roll_back)
        except OSError as error:  # the intent stays open
            return f"Some files could not be put back ({error}). That is tried again at the next start."
        self._journal.record(RolledBack())
        self._mark(False)
        sentences = first_few(list(kept.values()), _MAX_NAMED)
        # These have no backup: the editor changed them, or the temporary files have been deleted.
        made = await asyncio.to_thread(parts_made, self._project.view(), intent.edits)
        if paths := [edit.path for edit in made if edit.path not in kept]:
            names = ", ".join(first_few(paths, _MAX_NAMED))
            sentences.append(
                f"The change to {names} was not rolled back. Undo it by hand, or try again to finish."
            )
        return " ".join(sentences)

    async def _commit(self, intent: Writing) -> None:
        """Removes the backups once the log has the outcome. If that fails, the next start tries again."""

        async def commit() -> None:
            await self._journal.flush()
            with suppress(OSError):
                await run_to_completion(self._transaction(intent).commit)
                self._mark(False)

        committing = asyncio.ensure_future(commit())
        try:
            await asyncio.shield(committing)
        except asyncio.CancelledError:  # an editor that closes just now must not leave them in the project
            await committing
            raise


async def _apply(transaction: Transaction, edits: Sequence[FileEdit]) -> None:
    """Makes the edits on disk. When it is cancelled, it waits for the file operation that is under way."""
    stop = threading.Event()
    applying = asyncio.ensure_future(asyncio.to_thread(transaction.apply, edits, stop.is_set))
    try:
        await asyncio.shield(applying)
    except asyncio.CancelledError:
        stop.set()
        with suppress(ToolError):
            await applying
        raise
