"""A draft laid over the user's files as they are now. These calls read files.

A change's content is always `merge(base, text, the user's text at old)`, so typing follows a file that moves.
A move or a creation is blocked if that merge conflicts, or if its new name is taken by a file that is not
leaving. A blocked change has no effect: the user's files read as they are.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from lsp_agent.core.draft import Draft, FileChange
from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import FileText
from lsp_agent.workspace.merge import Merge, irreconcilable, merge, moved

UserText: TypeAlias = Callable[[str], FileText | None]


class PendingChanges:
    def __init__(self, draft: Draft, user_text: UserText) -> None:
        self._user_text = user_text
        self._merges: dict[FileChange, Merge] = {}
        # A move that the user has made themselves leaves only its edits.
        made = [change for change in draft.changes if change.is_move and self._was_made(change, draft)]
        self.draft = draft.after(replace(change, old=change.new) for change in made) if made else draft

    def read(self, path: str) -> FileText | None:
        """The text at a path that the draft has."""
        arriving = self.draft.by_new.get(path)
        leaving = self.draft.by_old.get(path)
        if arriving and not self.is_blocked(arriving):
            return self.merged(arriving).text
        return None if leaving and self._leaves(leaving) else self._text_or_none(path)

    def merged(self, change: FileChange) -> Merge:
        """The change's hunks, placed in the user's file. A file that moves has one, for its whole text."""
        if change.old == change.new or change.new is None:
            return self._content(change)
        if change.is_move:
            assert change.old
            drafted = change.text if self.is_blocked(change) else self._content(change).text
            return moved(
                change.text, self._text_or_none(change.old), drafted, conflict=self.is_blocked(change)
            )
        if self.is_blocked(change):
            return irreconcilable(None, change.text)
        return merge(
            None, change.text, None if change.new in self.draft.by_old else self._user_text(change.new)
        )

    def is_blocked(self, change: FileChange) -> bool:
        if change.new in (None, change.old):
            return False
        chain = self.with_those_that_free_its_name(change)
        if any(self._content(each).conflicts for each in chain if each.old):
            return True
        last = chain[-1]
        if last.new is None or last.new in self.draft.by_old:  # a deletion, or the end of a swap
            return False
        is_made_already = last.old is None and self._text_or_none(last.new) == last.text
        return self._exists(last.new) and not is_made_already

    def with_those_that_free_its_name(self, change: FileChange) -> list[FileChange]:
        """A change, the one whose file has the name that it needs, and so on."""
        return _chain(change, lambda each: self.draft.by_old.get(each.new or ""))

    def with_those_that_need_its_name(self, change: FileChange) -> list[FileChange]:
        """A change, the one that takes the name which it frees, and so on."""
        return _chain(change, lambda each: self.draft.by_new.get(each.old or ""))

    def origin(self, path: str) -> str | None:
        """The user's file that lies under the text at a path. None if that text is new, or there is none."""
        arriving = self.draft.by_new.get(path)
        leaving = self.draft.by_old.get(path)
        if arriving and arriving.is_move and not self.is_blocked(arriving):
            return arriving.old
        has_moved_away = leaving and leaving.is_move and self._leaves(leaving)
        return path if self._exists(path) and not has_moved_away else None

    def blocked_move(self, path: str) -> FileChange | None:
        return next((each for each in self.draft.at(path) if each.is_move and self.is_blocked(each)), None)

    def _leaves(self, change: FileChange) -> bool:
        if change.is_move:
            return not self.is_blocked(change)
        return change.new is None and not self._content(change).conflicts

    def _content(self, change: FileChange) -> Merge:
        if change not in self._merges:
            assert change.old
            try:
                current = self._user_text(change.old)
                is_gone = current is None and change.is_move
                merged = (
                    irreconcilable(change.base, change.text)
                    if is_gone
                    else merge(change.base, change.text, current)
                )
            except ToolError:  # it has stopped being a text file since
                merged = irreconcilable(change.base, change.text)
            self._merges[change] = merged
        return self._merges[change]

    def _was_made(self, move: FileChange, draft: Draft) -> bool:
        assert move.old and move.new
        at_old = self._text_or_none(move.old)
        at_new = self._text_or_none(move.new)
        has_left = at_old != move.base and at_old == draft.texts[move.old]
        return has_left and at_new is not None and (move.new not in draft.by_old or at_new == move.text)

    def _exists(self, path: str) -> bool:
        try:
            return self._user_text(path) is not None
        except ToolError:
            return True

    def _text_or_none(self, path: str) -> FileText | None:
        try:
            return self._user_text(path)
        except ToolError:
            return None


def _chain(first: FileChange, follow: Callable[[FileChange], FileChange | None]) -> list[FileChange]:
    """A swap ends where it would come back to its start."""
    chain = [first]
    while (change := follow(chain[-1])) and change != first:
        chain.append(change)
    return chain
