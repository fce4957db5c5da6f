"""Reading a file as text, and writing it back with every other byte as it was."""

import codecs
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.core.errors import ToolError
from lsp_agent.core.review import FileEdit, Traits
from lsp_agent.core.text import FileText
from lsp_agent.system import files, names

MAX_FILE_BYTES = 4 * 2**20
_USUAL_MODES = (0o644, 0o664, 0o666)


def read_text(root: Path, path: str) -> FileText | None:
    """The file's text, or None if there is no such file."""
    try:
        status = (root / path).stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
            raise ToolError("not_a_file", f"{path} is {kind}.", "Use search to list files.", path)
        if status.st_size > MAX_FILE_BYTES:
            message = f"{path} has {status.st_size:,} bytes; the limit is {MAX_FILE_BYTES:,}."
            raise ToolError("too_large", message, "Use search to find lines in it.", path)
        data = (root / path).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ToolError("unreadable", f"{path} cannot be read: {error.strerror}.", file=path) from error
    if b"\0" in data:
        raise ToolError("binary", f"{path} holds NUL bytes: it is binary, or saved as UTF-16.", file=path)
    return decode(data)


def byte_order_mark(file: Path) -> str:
    """The mark that the file starts with, which its text leaves out."""
    if not file.is_file():
        return ""
    with file.open("rb") as stream:
        return "\ufeff" if stream.read(3) == codecs.BOM_UTF8 else ""


def traits_of(file: Path) -> Traits | None:
    """None if there is no such file."""
    with suppress(OSError):
        status = file.stat()
        return Traits(stat.S_IMODE(status.st_mode), byte_order_mark(file), (status.st_uid, status.st_gid))
    return None


def are_usual(traits: Traits) -> bool:
    """Whether any new file with the same text would do as well."""
    return not traits.bom and traits.mode in _USUAL_MODES


def is_respelling(root: Path, old: str, new: str) -> bool:
    """Whether two paths differ only in case or in Unicode form, and this disk takes them for one file."""
    with suppress(OSError):
        return old != new and names.folded(old) == names.folded(new) and (root / old).samefile(root / new)
    return False


def decode(data: bytes) -> FileText:
    """A file's bytes as a snapshot holds them, even if they are binary."""
    return FileText(data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogateescape"))


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def create(file: Path, data: bytes, traits: Traits | None) -> None:
    """Writes a new file through to the disk. It has its mode before it has any content."""
    with file.open("xb") as stream:
        set_traits(file, traits)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def set_traits(file: Path, traits: Traits | None) -> None:
    files.set_owner(file, traits.owner if traits else None)
    if traits:
        file.chmod(traits.mode)


def require_writable(root: Path, edits: Sequence[FileEdit]) -> None:
    for path in (edit.source for edit in edits if edit.before is not None):
        with suppress(OSError):  # reading it will name the trouble
            if not (root / path).stat().st_mode & stat.S_IWUSR:
                raise ToolError("read_only", f"{path} is read-only, so nothing was written.", file=path)
