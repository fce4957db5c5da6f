"""What `hook` remembers between a prompt and the end of its turn. It is kept in our cache."""

import json
import stat
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lsp_agent.config.home import Home
from lsp_agent.core.text import digest
from lsp_agent.git.command import GitFailed
from lsp_agent.git.trees import NO_FILE, Difference, Trees
from lsp_agent.workspace.checkout import remove
from lsp_agent.workspace.traversal import IGNORE_FILES

_KEPT_SECONDS = 2 * 24 * 3600
_OWN_COMMITS = ("commit:", "commit (amend):", "commit (initial):")
# Git leaves these while it brings in another commit's changes.
_UNFINISHED = ("MERGE_HEAD", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REBASE_HEAD")


@dataclass(frozen=True)
class Note:
    root: str
    turn: str | None
    time: float
    tree: str  # the files, as the prompt found them
    head: str | None
    stash: str | None
    moves: int  # the length of HEAD's reflog
    returns: list[str] = field(default_factory=list)  # the trees with which the agent was sent back

    def changes(self, trees: Trees, now: str) -> list[Difference]:
        found = trees.between(self.tree, now)
        written = [each for each in found if self._was_written(trees.git.top, each)]
        if any(each.old.mode == NO_FILE for each in set(found) - set(written)):
            # Old files are no longer ignored. With the new rules on both sides, their errors stay old.
            return [each for each in written if not each.path.endswith(IGNORE_FILES)]
        return written

    def _was_written(self, top: Path, found: Difference) -> bool:
        """A file also enters or leaves a tree when only the ignore rules have changed."""
        try:
            status = (top / found.path).lstat()
        except OSError:
            return True
        if found.new.mode == NO_FILE:
            return stat.S_ISDIR(status.st_mode)
        return found.old.mode != NO_FILE or max(status.st_mtime, status.st_ctime) >= self.time

    def git_brought_changes(self, trees: Trees, now: str) -> bool:
        """Whether a checkout, a merge or a stash has changed the files. New commits do not count."""
        git = trees.git
        marks = (file for file in map(git.own_file, _UNFINISHED) if file.exists())
        if (
            any(file.stat().st_mtime >= self.time for file in marks)
            or git.commit_named("refs/stash") != self.stash
        ):
            return True
        if self.stash:  # it may have been applied, and kept
            stashed = {(each.path, each.new) for each in trees.between(f"{self.stash}^", self.stash)}
            if any((each.path, each.new) in stashed for each in trees.between(self.tree, now)):
                return True
        commit = self.head
        for line in _moves(trees)[self.moves :]:
            moved_to, _, how = line.partition(" ")
            if moved_to != commit and not how.startswith(_OWN_COMMITS):
                return True
            commit = moved_to
        return commit != git.commit_named("HEAD")


def _moves(trees: Trees) -> list[str]:
    """HEAD's reflog, the oldest first."""
    with suppress(GitFailed):
        moves = trees.git.fields("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD")
        return moves[::-1]
    return []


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
        self.keep(Note(str(root), turn, time.time(), trees.working(), head, stash, len(_moves(trees))))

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
