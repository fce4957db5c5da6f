"""Taking accepts back. The log holds what each did to the files, so this outlives a session."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lsp_agent.app.reviewing import deciding
from lsp_agent.app.session import Session
from lsp_agent.app.syncing import note_manifests
from lsp_agent.core.commands import Undo
from lsp_agent.core.entries import Undone
from lsp_agent.core.errors import Refusal, UserError
from lsp_agent.core.events import Notice
from lsp_agent.core.ports import Writer
from lsp_agent.core.review import Accepted, FileEdit
from lsp_agent.core.text import FileText, counted
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.snapshot import Snapshot


async def undo(session: Session, command: Undo, writer: Writer, *, then_close: bool) -> None:
    async with deciding(session):
        try:
            accepts = _chosen(session.transcript, command)
            has_changed = await _take_back(session, accepts, writer)
            hunks = tuple(hunk for accepted in accepts for hunk in accepted.hunks)
            undone = Undone(tuple(accepted.number for accepted in accepts), hunks)
            session.journal.record(undone)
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


async def _take_back(session: Session, accepts: Sequence[Accepted], writer: Writer) -> bool:
    """Whether any file had to change."""
    made = [edit for accepted in accepts for edit in accepted.edits]
    for is_last_try in (False, True):
        try:
            if edits := await asyncio.to_thread(_reversal, session.project.view({}), made):
                await writer.write(session.project.root, edits)
                session.project.tree.expect_change()
                note_manifests(session.project, edits)
            break
        except Refusal as refusal:
            # A file that changed meanwhile can be merged once more.
            if is_last_try or refusal.error_type != "stale":
                raise UserError(refusal.message) from refusal
    return bool(edits) or is_last_try


def _reversal(snapshot: Snapshot, made: Sequence[FileEdit]) -> list[FileEdit]:
    """One edit for each file, however many of the accepts touched it."""
    paths = sorted({path for edit in made for path in (edit.path, edit.source)})
    if linked := next((path for path in paths if snapshot.resolve(path) != path), None):
        raise _conflict(f"{linked} has become a link")
    now = {path: snapshot.user_text(path) for path in paths}
    texts, moved_from = dict(now), dict[str, str]()
    for edit in reversed(made):
        if edit.moved_from and texts[edit.path] is not None:  # or else the user has moved it back
            if texts[edit.source] is not None:
                raise _conflict(f"there is a new {edit.source}")
            texts[edit.source], texts[edit.path] = texts[edit.path], None
            moved_from[edit.source] = moved_from.pop(edit.path, edit.path)
        texts[edit.source] = _without(edit, texts[edit.source])
    traits = {edit.path: edit.traits for edit in reversed(made) if edit.after is None}
    edits = _edits_between(now, texts, moved_from)
    return [replace(edit, traits=traits.get(edit.path)) if edit.before is None else edit for edit in edits]


def _without(edit: FileEdit, text: FileText | None) -> FileText | None:
    if edit.before is None and not text:  # an editor's own undo empties a new file, and leaves it there
        return None
    if text is None and edit.after is not None:
        raise _conflict(f"{edit.path} is gone")
    merged = merge(edit.after, edit.before, text)
    if not merged.conflicts:
        return merged.text
    if edit.after is None:
        raise _conflict(f"there is a new {edit.path}")
    line = "" if edit.before is None else f":{merged.conflicts[0].start + 1}"
    raise _conflict(f"{edit.path}{line} has changed since it was accepted")


def _edits_between(
    now: Mapping[str, FileText | None], then: Mapping[str, FileText | None], moved_from: Mapping[str, str]
) -> Iterator[FileEdit]:
    # Where a name is taken at both ends, as after a swap, only the texts change.
    renames = {
        path: source
        for path, source in moved_from.items()
        if now[path] is None and then[source] is None and None not in (now[source], then[path])
    }
    for path, text in then.items():
        if path in renames:
            yield FileEdit(path, now[renames[path]], text, renames[path])
        elif text != now[path] and path not in renames.values():
            yield FileEdit(path, now[path], text)


def _conflict(reason: str) -> Refusal:
    return Refusal("conflict", f"Nothing was undone, because {reason}.")
