"""The edits that take earlier edits back, merged with what the user has done since. This reads files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lsp_agent.core.errors import ToolError
from lsp_agent.core.review import FileEdit, Traits
from lsp_agent.core.text import FileText
from lsp_agent.workspace.disk import is_respelling, traits_of
from lsp_agent.workspace.merge import merge, same_but_for_line_ends
from lsp_agent.workspace.snapshot import Snapshot


def reversal(snapshot: Snapshot, made: Sequence[FileEdit]) -> list[FileEdit]:
    """One edit for each file, however many of the accepts touched it."""
    paths = sorted({path for edit in made for path in (edit.path, edit.source)})
    if linked := next((path for path in paths if snapshot.follow_links(path) != path), None):
        raise _conflict(f"{linked} has become a link")
    now = {path: snapshot.user_text(path) for path in paths}
    for edit in made:
        if edit.moved_from and is_respelling(snapshot.root, edit.moved_from, edit.path):
            now[edit.moved_from] = None
    texts = dict(now)
    moved_from: dict[str, str] = {}
    traits: dict[str, Traits] = {}
    for edit in reversed(made):
        if edit.moved_from and texts[edit.path] is not None:  # or else the user has moved it back
            if texts[edit.source] is not None:
                raise _conflict(f"there is a new {edit.source}")
            texts[edit.source], texts[edit.path] = texts[edit.path], None
            moved_from[edit.source] = moved_from.pop(edit.path, edit.path)
            if own := traits.pop(edit.path, None) or traits_of(snapshot.root / edit.path):
                traits[edit.source] = own
        texts[edit.source] = _without(edit, texts[edit.source])
        if edit.former_traits:
            traits[edit.path] = edit.former_traits
    edits = {edit.path: edit for edit in _edits_between(now, texts, moved_from)}
    for path, former in traits.items():
        edit = edits.get(path) or FileEdit(path, now[path], texts[path])
        if edit.after is not None and former != traits_of(snapshot.root / edit.source):
            edits[path] = replace(edit, traits=former)
    return list(edits.values())


def has_been_made(snapshot: Snapshot, edit: FileEdit) -> bool:
    """Whether the user's files hold an edit, perhaps with their typing beside it."""
    try:
        if edit.moved_from and snapshot.user_text(edit.moved_from) is not None:
            return False
        current = snapshot.user_text(edit.path)
    except ToolError:  # it is no longer a text file
        return False
    if edit.before is None or edit.after is None or current is None:
        return same_but_for_line_ends(current, edit.after)
    return not merge(edit.before, edit.after, current).hunks


def parts_made(snapshot: Snapshot, edits: Sequence[FileEdit]) -> list[FileEdit]:
    """What the user's files hold of some edits. An editor moves or creates a file, and fills it, in steps."""
    made = []
    for edit in edits:
        parts = [edit]
        if edit.moved_from:
            parts += [replace(edit, after=edit.before), FileEdit(edit.source, edit.before, edit.after)]
        elif edit.before is None:
            parts.append(replace(edit, after=FileText("")))
        real = (part for part in parts if part.moved_from or part.before != part.after)
        made += [part for part in real if has_been_made(snapshot, part)][:1]
    return made


def _without(edit: FileEdit, text: FileText | None) -> FileText | None:
    if edit.before is None and not text:  # an editor's own undo empties a new file, and leaves it there
        return None
    if text is None and edit.after is not None:
        raise _conflict(f"{edit.path} is gone")
    # Typing in a file that took another's text belongs to that text, which goes back under its old name.
    took_a_text = edit.traits and edit.before is not None
    if took_a_text and not any(same_but_for_line_ends(text, known) for known in (edit.after, edit.before)):
        raise _conflict(f"{edit.path} has changed since it was accepted")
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


def _conflict(reason: str) -> ToolError:
    return ToolError("conflict", f"Nothing was undone, because {reason}.")
