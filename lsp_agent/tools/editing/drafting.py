"""One call's changes to the draft, each bound to the text that the model saw."""

from collections.abc import Callable
from typing import TypeAlias

from lsp_agent import permissions
from lsp_agent.core.draft import Shown
from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import restored
from lsp_agent.core.review import Hunk
from lsp_agent.core.text import FileText, split_lines
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.permissions.masks import adds_a_mask
from lsp_agent.tools.context import Context
from lsp_agent.tools.editing.encodings import refuse_mixed_encodings
from lsp_agent.tools.editing.placeholders import refuse_placeholders
from lsp_agent.tools.excerpts import quoted
from lsp_agent.tools.paths import not_found
from lsp_agent.workspace.diff import follow_line, is_rewritten, line_hunks
from lsp_agent.workspace.disk import is_respelling
from lsp_agent.workspace.merge import merge
from lsp_agent.workspace.notebooks import Notebook, by_cell, is_named_as_a_notebook, new_notebook, notebook_at
from lsp_agent.workspace.snapshot import Snapshot

Revision: TypeAlias = Callable[[str, str], str]
"""From a file's path and text to its new text. Refuses with `no_match` if it was meant for another text."""

_MAX_QUOTED_CONFLICTS = 3


class Drafting:
    """Each step sees those before it. Nothing leaves until `outcome`, so a refusal undoes them all."""

    def __init__(self, context: Context) -> None:
        self._path_scope = context.path_scope
        self._masks = context.masks
        self._before = self._snapshot = context.snapshot
        self._seen_before = context.seen
        self._seen = dict(context.seen)
        self._touched: dict[str, None] = {}  # the paths, in order
        # For each notebook that a step made, the one that the call began with. Two steps can move a cell.
        self._first_notebooks: dict[str, Notebook] = {}

    def create(self, name: str, text: str) -> None:
        path = self._editable(name)
        if self._snapshot.read(path):
            suggestion = "To change it, quote the text to replace. To start it afresh, delete it first."
            raise ToolError("already_exists", f"{path} already exists.", suggestion, path)
        refuse_placeholders(path, self._before.read(path) or self._before.user_text(path) or "", text)
        created = self._unmasked(path, restored(text).removeprefix("\ufeff"), self._before.read(path) or "")
        if is_named_as_a_notebook(path):
            created = new_notebook(path, created)
        self._refuse_stale_copy(path, created)
        self._put(path, created, believed=created)

    def revise(self, name: str, revision: Revision) -> None:
        path = self._editable(name)
        current = self._existing(path)
        base = self._seen.get(path) or current
        try:
            proposed = self._revised(path, base, revision)
        except ToolError as refusal:
            if refusal.error_type != "no_match" or base == current:
                raise
            # The model may know the newer text from a search, a checker or a refusal.
            base = current
            proposed = self._revised(path, current, revision)
        if base == current:
            self._put(path, proposed, believed=proposed)
            return
        merged = merge(base, proposed, current)
        if conflicts := [hunk.original for hunk in merged.hunks if hunk.conflict]:
            raise _stale(path, base, current, conflicts)
        self._put(path, merged.text, believed=proposed)

    def delete(self, name: str) -> None:
        path = self._editable(name)
        current = self._existing(path)
        self._refuse_link(name)
        # A text that a command has moved here was seen under its old name.
        under_old_name = self._seen_before.get(self._before.originals.get(path, path), current)
        if merge(self._seen.get(path, under_old_name), None, current).text is not None:
            message = f"{path} changed since you saw it, so it was not deleted."
            raise ToolError("stale", message, "Read it again before you decide.", path)
        self._put(path, None, believed=None)

    def move(self, name: str, new_name: str) -> None:
        source = self._editable(name)
        target = self._editable(new_name)
        if target == source:  # the same name in another spelling
            target = self._snapshot.follow_links(new_name)
            permissions.require_editable(self._path_scope, target)
        text = self._existing(source)
        taken = self._snapshot.read(target) is not None
        self._refuse_link(name)
        self._refuse_link(new_name)
        if source == target:
            return
        if taken and not is_respelling(self._snapshot.root, source, target):
            suggestion = "Choose another name, or delete that file first."
            raise ToolError("already_exists", f"{target} already exists.", suggestion, target)
        self._snapshot.require_conflicts_redone(source, text)
        changes = self._snapshot.changes_for({source: None, target: text}, {source: target})
        self._snapshot = self._snapshot.after(changes)
        self._touched |= dict.fromkeys((source, target))
        self._seen[target], self._seen[source] = self._seen.get(source) or text, None

    def outcome(self, done: str) -> ToolOutcome:
        summary = done.strip() or None
        paths = [path for path in self._touched if self._snapshot.read(path) != self._before.read(path)]
        if not paths and (self._touched or not summary):
            suggestion = "Send an edit that changes something, or none and done if you have finished."
            raise ToolError("no_change", "This call changes nothing.", suggestion)
        for path in paths:
            self._before.require_conflicts_redone(path, self._snapshot.read(path))
        shown = tuple(Shown(path, self._seen[path]) for path in paths)
        changes = self._snapshot.draft.changes_since(self._before.draft)
        return ToolOutcome(self._report(paths) or "No edits.", changes, shown, summary)

    def _revised(self, path: str, text: str, revision: Revision) -> FileText:
        if notebook := notebook_at(path, text):
            first = self._first_notebooks.get(text, notebook)
            revised = first.with_text(path, self._revised_as_shown(path, notebook.text, revision))
            self._first_notebooks[revised] = first
            return revised
        return self._revised_as_shown(path, text, revision)

    def _revised_as_shown(self, path: str, text: str, revision: Revision) -> FileText:
        """The model saw masks in place of secrets, so that is the text which it quotes."""
        masked = self._masks.hide(text)
        try:
            return self._unmasked(path, revision(path, masked), text)
        except ToolError as refusal:
            if masked == text or refusal.error_type != "no_match":
                raise
        return self._unmasked(path, revision(path, text), text)  # it may quote what it wrote itself

    def _unmasked(self, path: str, text: str, original: str) -> FileText:
        text = self._masks.restore(text, original)
        if adds_a_mask(original, text):
            message = f"The edit would write a mask into {path}, in place of a secret that you cannot see."
            raise ToolError(
                "masked", message, "Leave the secret where it is, or ask the user to move it.", path
            )
        return FileText(text)

    def _editable(self, name: str) -> str:
        path = self._snapshot.resolve(name)
        permissions.require_editable(self._path_scope, path)
        return path

    def _existing(self, path: str) -> FileText:
        text = self._snapshot.read(path)
        if text is None:
            raise not_found(self._snapshot, self._path_scope, path)
        return text

    def _refuse_stale_copy(self, path: str, text: str) -> None:
        """A moved text that is written back from memory would lack what the user has typed in it since."""
        target = _moved_to(self._snapshot, path)
        if not (target and (moved := self._snapshot.read(target))):
            return
        known = self._seen.get(target) or self._seen.get(path)
        if moved not in (text, known) and not is_rewritten(known or moved, text):
            holder = _moved_to(self._before, path) or path
            message = f"You have not seen the latest text of {path}, which the draft moves to {target}."
            raise ToolError("stale", message, f"Read {holder}, then send the edit again.", path)

    def _refuse_link(self, name: str) -> None:
        named = self._snapshot.root / name
        if (named.parent.resolve() / named.name).is_symlink():
            message = f"{name} is a symbolic link, which a draft cannot delete, rename or replace."
            raise ToolError("symlink", message, "Tell the user what to do with the link.", name)

    def _put(self, path: str, text: FileText | None, *, believed: FileText | None) -> None:
        if text == self._snapshot.read(path):
            suggestion = "Leave this edit out, or check that the new text differs from the old."
            raise ToolError("no_change", f"{path} already reads that way.", suggestion, path)
        if text and "\0" in text:
            message = f"A NUL character would make {path} a binary file."
            raise ToolError("binary", message, "Write it as an escape of the file's language.", path)
        refuse_mixed_encodings(path, self._snapshot.read(path) or "", text or "")
        self._snapshot = self._snapshot.with_texts({path: text})
        self._touched[path] = None
        self._seen[path] = believed

    def _report(self, paths: list[str]) -> str:
        """A line for each path. A file that this call has moved to a free name has one line for both."""
        holders = {
            self._before.pending.origin(path): path for path in paths if self._snapshot.read(path) is None
        }
        renamed = {}
        for path, origin in self._snapshot.originals.items():
            if path in paths and origin in holders:
                renamed[path] = holders[origin]
        return "\n".join(
            self._described(path, renamed.get(path)) for path in paths if path not in renamed.values()
        )

    def _described(self, path: str, source: str | None) -> str:
        before = self._before.read(source or path)
        after = self._snapshot.read(path)
        if after is None:
            return f"Deleted {path}"
        hunks = line_hunks(*(split_lines(by_cell(path, text)) for text in (before or "", after)))
        size = f"+{sum(len(hunk.new) for hunk in hunks)} -{sum(len(hunk.old) for hunk in hunks)}"
        if source:
            return f"Renamed {source} to {path} ({size})"
        return f"{'Created' if before is None else 'Edited'} {path} ({size})"


def _moved_to(snapshot: Snapshot, path: str) -> str | None:
    change = snapshot.pending.draft.by_old.get(path)
    return change.new if change and change.is_move else None


def _stale(path: str, seen: str, current: str, conflicts: list[Hunk]) -> ToolError:
    lines = split_lines(current)
    typing = line_hunks(split_lines(seen), lines)
    places = [
        range(follow_line(hunk.start, typing).start, follow_line(max(hunk.start, hunk.end - 1), typing).stop)
        for hunk in conflicts[:_MAX_QUOTED_CONFLICTS]
    ]
    now = "\n".join(quoted(path, lines, place) for place in places)
    message = f"The user changed these lines of {path} since you saw them. They now read:\n{now}"
    suggestion = "Read the file again, and make an edit that keeps the user's change."
    return ToolError("stale", message, suggestion, path, min(places[0].start + 1, len(lines)) or None)
