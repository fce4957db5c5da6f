"""Writes several files so that all of them change, or none. These calls block.

Each file is staged, and then replaced by a rename. Its state can be read from the temporary files beside it,
so another process can roll back what a killed one left:

    .new only, or with .old or .none    staged, and not replaced
    .old only                           replaced or deleted; .old is what it was
    .none only                          created
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from lsp_agent.core.errors import ToolError
from lsp_agent.core.review import FileEdit, Traits
from lsp_agent.core.text import FileText
from lsp_agent.system import files
from lsp_agent.workspace import disk

_PRIVATE = Traits(0o600)  # for a file whose mode is no longer known


@dataclass(frozen=True)
class _Slot:
    """One path of a transaction."""

    root: Path
    path: str
    before: FileText | None
    after: FileText | None
    source: str  # the file whose traits it takes, unless `traits` gives them
    traits: Traits | None
    stem: str  # of its temporary files

    @property
    def file(self) -> Path:
        return self.root / self.path

    def temporary(self, kind: str) -> Path:
        return self.file.with_name(f"{self.stem}.{kind}")


def missing_folders(root: Path, edits: Sequence[FileEdit]) -> tuple[str, ...]:
    """The folders that these edits need and that do not exist, the outermost first."""
    folders = {str(folder) for edit in edits for folder in PurePosixPath(edit.path).parents}
    return tuple(sorted(folder for folder in folders if not (root / folder).exists()))


class Transaction:
    def __init__(self, root: Path, name: str, edits: Sequence[FileEdit], new_folders: Sequence[str]) -> None:
        self._root = root
        self._edits = edits
        self._new_folders = new_folders
        self._name = name

    def apply(self, edits: Sequence[FileEdit], should_stop: Callable[[], bool]) -> None:
        """Makes these edits. After a `ToolError`, or once it is told to stop, it must be rolled back."""
        disk.require_writable(self._root, edits)
        slots = self._slots(edits)
        staging = [partial(self._stage, slot) for slot in slots if slot.after is not None]
        # Looking twice fails early where it can, and leaves the least time for a save to slip in.
        checking = [partial(self._require_unchanged, slot) for slot in slots if slot.before is not None]
        replacing = [partial(self._replace, slot) for slot in slots]
        for step in (*staging, *checking, *replacing):
            if should_stop():
                return
            try:
                step()
            except OSError as error:
                message = f"{step.args[0].path} could not be written: {error.strerror}."
                raise ToolError("unwritable", message, file=step.args[0].path) from error

    def roll_back(self) -> dict[str, str]:
        """Puts back what was replaced. Returns a sentence for each path that has changed since and stays."""
        kept = {}
        for slot in reversed(self._slots(self._edits)):
            old = slot.temporary("old")
            none = slot.temporary("none")
            is_replaced = not slot.temporary("new").exists() and (old.exists() or none.exists())
            if is_replaced and not self._holds(slot, slot.after, None):
                earlier = (
                    f" Its earlier text is in {old.relative_to(self._root).as_posix()}."
                    if old.exists()
                    else ""
                )
                kept[slot.path] = f"{slot.path} has changed since it was written, so it stays.{earlier}"
                none.unlink(missing_ok=True)
                continue
            if is_replaced and old.exists():
                files.replace(old, slot.file)
            elif is_replaced:
                files.unlink(slot.file)
            _remove_temporary_files(slot)
        for folder in reversed(self._new_folders):
            with suppress(OSError):  # it was never made, or the user has put something in it
                (self._root / folder).rmdir()
        return kept

    def restore_lost_moves(self) -> None:
        """A file that was between its two names is only in the log, if its backup has been cleaned away."""
        for edit in self._edits:
            source = self._root / edit.source
            if edit.moved_from and not (source.exists() or (self._root / edit.path).exists()):
                source.parent.mkdir(parents=True, exist_ok=True)
                disk.create(source, disk.encode(edit.before or ""), _PRIVATE)

    def commit(self) -> None:
        """Removes the backups."""
        for slot in self._slots(self._edits):
            _remove_temporary_files(slot)

    def _slots(self, edits: Sequence[FileEdit]) -> list[_Slot]:
        """Deletions come first. On a case-insensitive disk, they free the name of a respelt file."""
        wanted = {edit.path for edit in edits}
        slots = []
        for number, edit in enumerate(self._edits):
            if edit.path not in wanted:
                continue
            stem = f".lsp-agent-{self._name}-{number}"
            before = None if edit.moved_from else edit.before
            slots.append(_Slot(self._root, edit.path, before, edit.after, edit.source, edit.traits, stem))
            if edit.moved_from:
                slots.append(
                    _Slot(self._root, edit.source, edit.before, None, edit.source, None, f"{stem}-from")
                )
        return sorted(slots, key=lambda slot: slot.after is not None)

    def _stage(self, slot: _Slot) -> None:
        assert slot.after is not None
        for folder in reversed(slot.file.parents):
            if not folder.exists():
                folder.mkdir()
                files.set_owner(folder, None)
        traits = slot.traits or disk.traits_of(self._root / slot.source)
        disk.create(slot.temporary("new"), disk.encode((traits.bom if traits else "") + slot.after), traits)
        if slot.before is None:
            slot.temporary("none").touch()
        else:
            self._require_unchanged(slot)
            status = slot.file.stat()
            disk.create(slot.temporary("old"), slot.file.read_bytes(), disk.traits_of(slot.file))
            os.utime(slot.temporary("old"), ns=(status.st_atime_ns, status.st_mtime_ns))

    def _replace(self, slot: _Slot) -> None:
        self._require_unchanged(slot)
        if slot.after is None:
            files.replace(slot.file, slot.temporary("old"))
        else:
            files.replace(slot.temporary("new"), slot.file)

    def _require_unchanged(self, slot: _Slot) -> None:
        if not self._holds(slot, slot.before):
            raise ToolError("stale", f"{slot.path} changed on disk.", file=slot.path)

    def _holds(self, slot: _Slot, *texts: FileText | None) -> bool:
        try:
            return disk.read_text(self._root, slot.path) in texts
        except ToolError:
            return False


def _remove_temporary_files(slot: _Slot) -> None:
    """.new goes last: without it, the others would say that the file was replaced."""
    for kind in ("old", "none", "new"):
        with suppress(FileNotFoundError, NotADirectoryError):
            files.unlink(slot.temporary(kind))
