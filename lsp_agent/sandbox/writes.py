"""What a command wrote in its view, found by comparing the view before and after. These calls block."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress

from lsp_agent.core.errors import Refusal
from lsp_agent.core.text import FileText
from lsp_agent.sandbox.copy import Copy
from lsp_agent.sandbox.overlay import Overlay
from lsp_agent.workspace import checkout, disk
from lsp_agent.workspace.diff import is_rewritten
from lsp_agent.workspace.ignoring import Ignoring
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Stamps, changed_paths

_IGNORED = "it is ignored, and so would never reach the project"


class Writes:
    """Made before the command starts. `since` is that moment, by the clock of the view's file system."""

    def __init__(
        self, snapshot: Snapshot, view: Overlay | Copy, ignoring: Ignoring, real: Stamps, *, since: int
    ) -> None:
        self._snapshot = snapshot
        self._view = view
        self._ignoring = ignoring
        self._real = real
        self._since = since
        self._before = self._stamps()

    def collect(self) -> tuple[dict[str, FileText | None], dict[str, str]]:
        """Each file's new text, and the reason for each file that cannot join a draft."""
        snapshot, files = self._snapshot, self._view.files
        after, deleted = self._stamps(), set(self._view.deleted())
        saved_since = changed_paths(self._real, snapshot.tree.scan().files)
        written: dict[str, FileText | None] = {}
        left_out: dict[str, str] = {}
        for path in sorted(changed_paths(self._before, after) & after.keys() | deleted):
            try:
                if path not in deleted and (files / path).is_symlink():
                    raise Refusal("symlink", "it is a symbolic link")
                if path in saved_since:
                    raise Refusal("stale", "the user changed it while the command ran")
                text = None if path in deleted else disk.read_text(files, path)
                if snapshot.resolve(path) == path and (text is None or text != snapshot.read(path)):
                    written[path] = text
            except Refusal as refusal:
                left_out[path] = refusal.message
        for link in snapshot.listing().links:
            if (files / link).is_file() and not (files / link).is_symlink():
                left_out[link] = "it is a symbolic link: change the file that it leads to"
        for path, text in [*self._moved_out_of_sight(written)]:
            left_out[path] = _IGNORED
            written |= {path: text} if text else {}
        return written, left_out

    def _moved_out_of_sight(
        self, written: Mapping[str, FileText | None]
    ) -> Iterator[tuple[str, FileText | None]]:
        """New ignored files that hold a text which is gone, or are named after a deleted file, as by gzip."""
        kept, old = set(written.values()), {path: self._snapshot.text(path) for path in written}
        gone = [path for path, text in old.items() if text not in kept and is_rewritten(text, written[path])]
        texts, deleted = {old[path] for path in gone}, {path for path in gone if written[path] is None}
        sizes = {len(disk.encode(mark + text)) for text in texts for mark in ("", "\ufeff")}
        for path, status in self._new_ignored_files() if gone else ():
            if path.rpartition(".")[0] in deleted:
                yield path, None
            elif status.st_size in sizes:
                with suppress(Refusal):
                    if (text := disk.read_text(self._view.files, path)) in texts:
                        yield path, text

    def _new_ignored_files(self) -> Iterator[tuple[str, os.stat_result]]:
        new_folders: set[str] = set()  # moving a folder leaves the times of its files alone
        for path, status in checkout.walk(self._view.files, lambda _: True):
            # On Windows a move leaves no trace in this time.
            is_changed = status.st_ctime_ns >= self._since or sys.platform == "win32"
            if not (is_changed or path.rpartition("/")[0] in new_folders):
                continue
            if stat.S_ISDIR(status.st_mode):
                new_folders.update([path] * self._ignoring.folder(path))
            elif stat.S_ISREG(status.st_mode) and self._ignoring.file(path):
                yield path, status

    def _stamps(self) -> Stamps:
        found = checkout.walk(self._view.files, lambda path: not self._ignoring.folder(path))
        files = ((path, s) for path, s in found if stat.S_IFMT(s.st_mode) in (stat.S_IFREG, stat.S_IFLNK))
        return {path: checkout.stamp(status) for path, status in files if not self._ignoring.file(path)}
