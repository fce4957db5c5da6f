"""Where in a draft the texts of the user's files have gone. A rename is only the simplest move."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from lsp_agent.core.draft import Draft
from lsp_agent.core.text import FileText


class Origin(NamedTuple):
    """The user's file that a moved text came from, as it read when the text last had all of it."""

    path: str
    text: FileText | None


class Moves:
    def __init__(self, draft: Draft, is_pending: Callable[[str], bool]) -> None:
        """A move is over once the user's source reads as the draft has it, whoever saw to that."""
        self._draft = draft
        moved = ((change.moved_from, path) for path, change in draft.items() if change.text is not None)
        self.sources = {new: old for old, new in moved if old and old in draft and is_pending(old)}
        self.targets = {old: new for new, old in self.sources.items()}

    def onward(self, path: str) -> list[str]:
        """Where its text went, where that file's own text went, and so on. A swap comes back to `path`."""
        chain: list[str] = []
        while (path := self.targets.get(path, "")) and path not in chain:
            chain.append(path)
        return chain

    def sources_of(self, paths: Iterable[str]) -> set[str]:
        """The files whose text would be lost if these left the draft and they did not."""
        leaving = set(paths)
        return {source for source in self.targets if not leaving.isdisjoint(self.onward(source))}

    def origin(self, path: str) -> str | None:
        """The file whose text this one holds: another, itself, or none if its own has left."""
        return self.sources.get(path) or (None if path in self.targets else path)

    def taken_along(self, source: str) -> FileText | None:
        """The user's text that the target was made on. What they typed since is not in it."""
        made_on = self._draft[self.targets[source]].made_on
        return self._draft[source].base if made_on is None else made_on
