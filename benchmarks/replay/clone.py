"""A git clone: its history, and the checkout that the benchmark moves through that history."""

import fcntl
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.replay.processes import Output, run
from benchmarks.replay.repositories import SOURCE_SUFFIXES

_NO_FILE = "000000"
_FILE_MODES = {_NO_FILE, "100644", "100755"}  # not symlinks or submodules


class UnusableCloneError(Exception):
    pass


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    subject: str
    before: Mapping[str, str | None]  # the text files that it changes; None is a missing file
    after: Mapping[str, str | None]
    renames: Mapping[str, str]  # from the old path to the new


class Clone:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.prepare_hook = root.with_name(f"{root.name}.prepare")

    def latest_commits(
        self, head: str, is_source: Callable[[str], bool], about: str = ""
    ) -> Iterator[Commit]:
        """The first-parent commits that add or modify a source file, newest first.

        `about` is a pattern that their subjects must match.
        """
        for entry in self._git("log", "--first-parent", "--format=%H %P%x09%s", head).splitlines():
            line, _, subject = entry.partition("\t")
            commit, *parents = line.split()
            if parents and re.search(about, subject):
                names = self._diff(parents[0], commit, "--name-only", "--diff-filter=AM")
                if any(is_source(path) for path in names):
                    yield self._commit(commit, parents[0])

    def files_with_word(self, commit: str, word: str) -> set[str]:
        sources = (f"*{suffix}" for suffix in SOURCE_SUFFIXES)
        found = self._git("grep", "-lzwF", "-e", word, commit, "--", *sources, check=False)
        return {name.removeprefix(f"{commit}:") for name in found.split("\0") if name}

    def check_out(self, commit: str, texts: Mapping[str, str]) -> None:
        """Puts a commit on disk, with new texts for some of its files."""
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        for path, text in texts.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(text.encode("utf-8", "surrogateescape"))

    def discard(self, paths: Iterable[str]) -> None:
        """Removes those of these files that the checked-out commit does not have."""
        if paths := list(paths):
            self._git("clean", "--quiet", "--force", "--", *paths)

    def prepare(self, *folders: str) -> Output:
        """Brings ignored build output up to date, if the clone has a hook for that."""
        if not self.prepare_hook.exists():
            return Output(0, "", "", 0.0)
        return run([str(self.prepare_hook), *folders], self.root)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Keeps other runs out of the clone, and restores its checkout afterwards."""
        with (Path(self._git("rev-parse", "--absolute-git-dir").strip()) / "replay.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for another run to finish with {self.root}.", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if self._git("status", "--porcelain", "--untracked-files=no"):
                raise UnusableCloneError(f"{self.root} has uncommitted changes, which a replay would lose.")
            original = self._git("branch", "--show-current") or self._git("rev-parse", "HEAD")
            try:
                yield
            finally:
                self._git("checkout", "--quiet", "--force", original.strip())
                self.prepare()

    def _commit(self, commit: str, parent: str) -> Commit:
        before: dict[str, str | None] = {}
        after: dict[str, str | None] = {}
        fields = self._diff(parent, commit, "--raw", "--no-abbrev", "--no-renames")
        for record, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, _ = record.removeprefix(":").split()
            if {old_mode, new_mode} <= _FILE_MODES:
                old, new = self._text(old_mode, old_blob), self._text(new_mode, new_blob)
                if old != new and "\0" not in f"{old}{new}":
                    before[path] = old
                    after[path] = new
        moves = self._diff(parent, commit, "--name-status", "--find-renames", "--diff-filter=R")
        renames = dict(zip(moves[1::3], moves[2::3], strict=True))
        subject = self._git("log", "-1", "--format=%s", commit).strip()
        return Commit(commit, parent, subject, before, after, renames)

    def _text(self, mode: str, blob: str) -> str | None:
        return None if mode == _NO_FILE else self._git("cat-file", "blob", blob).removeprefix("\ufeff")

    def _diff(self, old: str, new: str, *flags: str) -> list[str]:
        return self._git("diff-tree", "-r", "-z", *flags, old, new).split("\0")[:-1]

    def _git(self, *arguments: str, check: bool = True) -> str:
        # In its own session, so that Ctrl-C cannot stop a checkout half way.
        with subprocess.Popen(
            ["git", "-c", "core.hooksPath=/dev/null", "-C", str(self.root), *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as git:
            try:
                out, error = git.communicate()
            except KeyboardInterrupt:
                git.communicate()
                raise
        if check and git.returncode:
            reason = error.decode(errors="replace").strip()
            raise UnusableCloneError(f"git {arguments[0]} failed in {self.root}: {reason}")
        return out.decode("utf-8", "surrogateescape")
