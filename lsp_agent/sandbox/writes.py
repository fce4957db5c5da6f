"""What a command wrote in its view, found by comparing the view before and after. These calls block."""

import stat

from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import FileText
from lsp_agent.sandbox.copy import Copy
from lsp_agent.sandbox.overlay import Overlay
from lsp_agent.system.files import is_link
from lsp_agent.workspace import checkout, disk
from lsp_agent.workspace.ignore_rules import Ignoring
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Stamps, changed_paths


class Writes:
    """Made before the command starts."""

    def __init__(self, snapshot: Snapshot, view: Overlay | Copy, ignoring: Ignoring, real: Stamps) -> None:
        self._snapshot = snapshot
        self._view = view
        self._ignoring = ignoring
        self._real = real
        self._before = self._stamps()

    def collect(self) -> tuple[dict[str, FileText | None], dict[str, str]]:
        """Each file's new text, and the reason for each file that cannot join a draft."""
        snapshot, files = self._snapshot, self._view.files
        after = self._stamps()
        deleted = set(self._view.deleted())
        saved_since = changed_paths(self._real, snapshot.tree.scan().files)
        written: dict[str, FileText | None] = {}
        left_out: dict[str, str] = {}
        for path in sorted(changed_paths(self._before, after) & after.keys() | deleted):
            try:
                if path not in deleted and is_link(files / path):
                    raise ToolError("symlink", "it is a symbolic link")
                if path in saved_since:
                    raise ToolError("stale", "the user changed it while the command ran")
                text = None if path in deleted else disk.read_text(files, path)
                if snapshot.follow_links(path) == path and (text is None or text != snapshot.read(path)):
                    written[path] = text
            except ToolError as refusal:
                left_out[path] = refusal.message
        for link in snapshot.listing().links:
            if (files / link).is_file() and not (files / link).is_symlink():
                left_out[link] = "it is a symbolic link: change the file that it leads to"
        return written, left_out

    def _stamps(self) -> Stamps:
        found = checkout.walk(self._view.files, lambda path: not self._ignoring.folder(path))
        files = ((path, s) for path, s in found if stat.S_IFMT(s.st_mode) in (stat.S_IFREG, stat.S_IFLNK))
        return {path: checkout.stamp(status) for path, status in files if not self._ignoring.file(path)}
