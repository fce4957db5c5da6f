"""Reading a file as text, and writing it back with every other byte as it was."""

import codecs
import os
import shutil
import stat
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from lsp_agent.core.errors import Refusal
from lsp_agent.core.review import FileEdit, Traits
from lsp_agent.core.text import FileText

MAX_FILE_BYTES = 4 * 2**20
_USUAL_MODES = (0o644, 0o664, 0o666)


def read_text(root: Path, path: str) -> FileText | None:
    """The file's text, or None if there is no such file."""
    try:
        status = (root / path).stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
            raise Refusal("not_a_file", f"{path} is {kind}.", "Use search to list files.", path)
        if status.st_size > MAX_FILE_BYTES:
            message = f"{path} has {status.st_size:,} bytes; the limit is {MAX_FILE_BYTES:,}."
            raise Refusal("too_large", message, "Use search to find lines in it.", path)
        data = (root / path).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Refusal("unreadable", f"{path} cannot be read: {error.strerror}.", file=path) from error
    if b"\0" in data:
        raise Refusal("binary", f"{path} holds NUL bytes: it is binary, or saved as UTF-16.", file=path)
    return FileText(data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogateescape"))


def byte_order_mark(file: Path) -> str:
    """The mark that the file starts with, which its text leaves out."""
    if not file.is_file():
        return ""
    with file.open("rb") as stream:
        return "\ufeff" if stream.read(3) == codecs.BOM_UTF8 else ""


def unusual_traits(file: Path) -> Traits | None:
    """None if any new file with its text would do as well."""
    with suppress(OSError):
        traits = Traits(stat.S_IMODE(file.stat().st_mode), byte_order_mark(file))
        if traits.mark or traits.mode not in _USUAL_MODES:
            return traits
    return None


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def write_edits(root: Path, edits: Sequence[FileEdit]) -> None:
    """Carry out an accept. Every file is staged before any is replaced, so a full disk changes none."""
    require_writable(root, edits)
    try:
        with ExitStack() as leftovers:
            staged = [(edit, _stage(root, edit, leftovers)) for edit in edits]
            for edit in edits:
                _require_unchanged(root, edit)
            for edit, temporary in staged:
                if temporary:
                    temporary.replace(root / edit.path)
                if edit.after is None or edit.moved_from:
                    (root / edit.source).unlink()
    except OSError as error:
        raise Refusal("unwritable", f"The edit could not be written: {error}.") from error


def require_writable(root: Path, edits: Sequence[FileEdit]) -> None:
    for path in (edit.source for edit in edits if edit.before is not None):
        with suppress(OSError):  # reading it will name the trouble
            if not (root / path).stat().st_mode & stat.S_IWUSR:
                raise Refusal("read_only", f"{path} is read-only, so nothing was written.", file=path)


def _require_unchanged(root: Path, edit: FileEdit) -> None:
    taken = edit.moved_from and (root / edit.path).exists()
    if taken or read_text(root, edit.source) != edit.before:
        raise Refusal("stale", f"{edit.path} changed on disk, so nothing was written.", file=edit.path)


def _stage(root: Path, edit: FileEdit, leftovers: ExitStack) -> Path | None:
    source, target = root / edit.source, root / edit.path
    if edit.after is None:
        return None
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".lsp-agent-{uuid.uuid4().hex[:12]}")
    leftovers.callback(temporary.unlink, missing_ok=True)
    with temporary.open("xb") as stream:
        if edit.traits:
            temporary.chmod(edit.traits.mode)
        elif source.exists():
            shutil.copymode(source, temporary)
        stream.write(encode((edit.traits.mark if edit.traits else byte_order_mark(source)) + edit.after))
        stream.flush()
        os.fsync(stream.fileno())
    return temporary
