"""Accepts through the editor, with `workspace/applyEdit`, so that its own undo works."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound

from lsp_agent.core.errors import ToolError
from lsp_agent.core.review import FileEdit
from lsp_agent.core.text import FileText, well_formed
from lsp_agent.lsp.connection import EditorConnection
from lsp_agent.lsp.workspace_edits import Step, loading, operation_of, steps_of, workspace_edit
from lsp_agent.workspace.disk import are_usual, read_text, require_writable, set_traits
from lsp_agent.workspace.merge import merge, same_but_for_line_ends
from lsp_agent.workspace.notebooks import is_named_as_a_notebook

ANSWER_SECONDS = 120.0  # an editor may ask its user first
CONFIRM_SECONDS = 3.0
ATTACH_SECONDS = 1.0


class EditorWriter:
    def __init__(
        self,
        server: EditorConnection,
        on_applied: Callable[[Path, Sequence[FileEdit], Sequence[FileEdit]], None],
    ) -> None:
        """`on_applied` hears of the edits to saved files, and of those that met unsaved typing."""
        self._on_applied = on_applied
        self._server = server
        self._documents = server.documents
        self._changed = asyncio.Event()
        # The edits that are on their way, each with its root and whether it has been seen in the text.
        self._landed: dict[tuple[Path, FileEdit], bool] = {}

    def document_changed(self) -> None:
        """Looks at once: a formatter that runs on an automatic save may change the text again."""
        for (root, edit), has_landed in self._landed.items():
            self._landed[root, edit] = has_landed or self._has_landed(root, edit)
        self._changed.set()

    async def share_of(self, root: Path, edits: Sequence[FileEdit]) -> list[FileEdit]:
        # An editor would take the edit, and then fail to save it.
        await asyncio.to_thread(require_writable, root, edits)
        if self._documents.quirks.hides_buffers:
            await self._learn_of_buffers(root, edits)
        return [edit for edit in edits if self._editor_can_make(root, edit)]

    async def apply(self, root: Path, edits: Sequence[FileEdit]) -> None:
        try:
            await self._make(root, edits)
        finally:
            for edit in edits:
                self._landed.pop((root, edit), None)

    async def _make(self, root: Path, edits: Sequence[FileEdit]) -> None:
        quirks = self._documents.quirks
        on_disk = await asyncio.to_thread(lambda: {e.source: self._closed_text(root, e) for e in edits})
        for edit in edits:
            document = self._documents.find(root / edit.source)
            if (document.text if document else on_disk[edit.source]) != edit.before:
                raise ToolError("stale", f"{edit.source} has just changed. Try again.")
        # The steps take their versions here, with nothing awaited since the comparison.
        steps = [[*steps_of(root, edit, self._documents)] for edit in edits]
        watched = [e for e in edits if operation_of(e) is None and self._documents.find(root / e.path)]
        self._landed |= {(root, edit): False for edit in watched}
        was_saved = await asyncio.to_thread(lambda: [e for e in edits if _is_on_disk(root, e)])
        batches = steps if quirks.weak_versions else [[step for each in steps for step in each]]
        for number, batch in enumerate(batches):
            try:
                if batch:
                    await self._apply(batch)
            except ToolError:
                # Whoever takes the earlier ones back must see them in the text.
                earlier = [edit for edit in edits[:number] if edit in watched]
                await self._until(partial(self._have_landed, root, earlier), CONFIRM_SECONDS)
                raise
        # Neovim also says "applied" of an edit that it skipped. Only the text shows what happened.
        if not await self._until(partial(self._have_landed, root, watched), CONFIRM_SECONDS):
            raise ToolError(
                "stale" if quirks.weak_versions else "not_applied",
                "The editor skipped an edit, as the file had changed. Try again.",
            )
        await asyncio.to_thread(_set_traits, root, edits)
        self._on_applied(root, was_saved, [edit for edit in edits if edit not in was_saved])

    async def _learn_of_buffers(self, root: Path, edits: Sequence[FileEdit]) -> None:
        """Positions are safe only in a text that we hold. Loading a file makes the editor send it."""
        files = [e.source for e in edits if e.before is not None and _is_utf8(e)]
        if unheard := [path for path in files if not self._documents.find(root / path)]:
            await self._apply([loading(self._documents.uri_of(root, path)) for path in unheard])
            await self._until(
                lambda: all(self._documents.find(root / path) for path in unheard), ATTACH_SECONDS
            )

    async def _apply(self, steps: Sequence[Step]) -> None:
        edit = workspace_edit(steps, self._server.capability("workspace.workspace_edit"))
        params = types.ApplyWorkspaceEditParams(edit=edit, label="lsp-agent")
        try:
            answer = await asyncio.wait_for(self._server.workspace_apply_edit_async(params), ANSWER_SECONDS)
        except JsonRpcMethodNotFound as error:
            message = "This editor does not support edits from a server. Close the files, and accept again."
            raise ToolError("not_applied", message) from error
        except (JsonRpcException, TimeoutError) as error:
            raise ToolError(
                "not_applied", f"The editor did not apply the edit: {str(error) or 'no answer'}"
            ) from error
        if not answer.applied:
            reason = answer.failure_reason or "the file changed meanwhile"
            raise ToolError("not_applied", f"The editor did not apply the edit ({reason}). Try again.")

    async def _until(self, condition: Callable[[], bool], seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            return False
        return True

    def _have_landed(self, root: Path, edits: Sequence[FileEdit]) -> bool:
        return all(self._landed.get((root, edit)) or self._has_landed(root, edit) for edit in edits)

    def _has_landed(self, root: Path, edit: FileEdit) -> bool:
        document = self._documents.find(root / edit.path)
        if document is None:
            return True
        # Some editors keep a file's last line ending to themselves.
        texts = (
            FileText((text or "").rstrip("\r\n") + "\n") for text in (edit.before, edit.after, document.text)
        )
        return not merge(*texts).hunks

    def _closed_text(self, root: Path, edit: FileEdit) -> FileText | None:
        return None if self._documents.find(root / edit.source) else read_text(root, edit.source)

    def _editor_can_make(self, root: Path, edit: FileEdit) -> bool:
        """Otherwise the file is written directly. If it is open after all, the editor warns its user."""
        able = self._server.capability("workspace.workspace_edit.resource_operations") or ()
        is_able = operation_of(edit) is None or operation_of(edit) in able
        if self._documents.find(root / edit.source):
            if not is_able:
                raise ToolError(
                    "not_applied", f"This editor cannot move or delete {edit.source}. Close it first."
                )
            return True
        if not self._server.capability("workspace.apply_edit"):
            return False
        if is_named_as_a_notebook(edit.path) and not self._documents.quirks.hides_buffers:
            return False  # a notebook's editor follows the disk, and not a text document of the same name
        if self._documents.has_orphan(root / edit.path):  # the editor would add to the text that it had
            return False
        if _needs_other_traits(edit):  # an editor cannot be told a file's mode or byte-order mark
            return False
        quirks = self._documents.quirks
        if edit.before is None:
            return is_able and _is_utf8(edit) and not (quirks.implicit_line_end and _has_odd_line_ends(edit))
        return is_able and _is_utf8(edit) and not quirks.hides_buffers


def _needs_other_traits(edit: FileEdit) -> bool:
    if edit.traits is None or edit.traits == edit.former_traits:
        return False
    return edit.before is not None or not are_usual(edit.traits)


def _set_traits(root: Path, edits: Sequence[FileEdit]) -> None:
    """A file that takes another's text also takes its mode and owner."""
    for edit in edits:
        if edit.traits:
            with suppress(OSError):  # an editor may make a new file only when it is saved
                set_traits(root / edit.path, edit.traits)


def _is_on_disk(root: Path, edit: FileEdit) -> bool:
    try:
        return same_but_for_line_ends(read_text(root, edit.source), edit.before)
    except ToolError:
        return False


def _has_odd_line_ends(edit: FileEdit) -> bool:
    """A new buffer whose line ends are its own would end every line, the last too, with a line feed."""
    return bool(edit.after and ("\r" in edit.after or not edit.after.endswith("\n")))


def _is_utf8(edit: FileEdit) -> bool:
    """An editor guesses the encoding of any other file, and may not save the same bytes."""
    text = edit.before or edit.after or ""
    return well_formed(text) == text
