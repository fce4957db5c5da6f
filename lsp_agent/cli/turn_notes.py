"""What `hook` remembers between a prompt and the end of its turn. It is kept in our cache."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lsp_agent.config.home import Home
from lsp_agent.core.text import digest
from lsp_agent.git.trees import Trees
from lsp_agent.workspace.checkout import remove

_KEPT_SECONDS = 2 * 24 * 3600


@dataclass(frozen=True)
class Note:
    root: str
    turn: str | None
    time: int
    tree: str  # the files, as the prompt found them
    head: str | None
    stash: str | None
    returns: list[str] = field(default_factory=list)  # the trees with which the agent was sent back

    def history_has_moved(self, trees: Trees) -> bool:
        """Whether a checkout, a pull or an old stash has changed the files. New commits do not count."""
        git = trees.git
        if self.stash and self.stash not in git.line("stash", "list", "--format=%H").split():
            return True
        head = git.commit_named("HEAD")
        if head == self.head or head is None or self.head is None:
            return False
        if git.line("rev-parse", f"{head}^{{tree}}") == git.line("rev-parse", f"{self.head}^{{tree}}"):
            return False
        left_behind = git.line("rev-list", "--max-count=1", self.head, f"^{head}")
        written = git.line("log", "--no-show-signature", "--format=%at", head, f"^{self.head}").split()
        return bool(left_behind) or any(int(seconds) < self.time for seconds in written)


class TurnNotes:
    def __init__(self, session: str) -> None:
        self._folder = Home.locate().cache / "turns" / digest(session)[:32]
        self._file = self._folder / "note.json"

    def begin(self, root: Path, turn: str | None) -> None:
        remove(self._folder)
        for other in self._folder.parent.glob("*"):
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    remove(other)
        trees = self.trees(root)
        head, stash = map(trees.git.commit_named, ("HEAD", "refs/stash"))
        self.keep(Note(str(root), turn, int(time.time()), trees.working(), head, stash))

    def trees(self, root: Path) -> Trees:
        return Trees(root, self._folder)

    def keep(self, note: Note) -> None:
        self._file.write_text(json.dumps(asdict(note)), "utf-8")

    def take(self) -> Note | None:
        """Reads the note and deletes it, so that a crash or a time-out never leaves an old one behind."""
        with suppress(FileNotFoundError):
            text = self._file.read_text("utf-8")
            self._file.unlink()
            return Note(**json.loads(text))
        return None
