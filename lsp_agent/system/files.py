"""Links, owners, and replacing and removing files. These calls block."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lsp_agent.system import host

_JUNCTION = 0xA0000003  # its reparse tag
_IN_USE = (5, 32)  # Windows's codes for a denied access and a sharing violation
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6)
_OPAQUE = "user.overlay.opaque"


def lstat(place: str | Path) -> os.stat_result:
    """Like `os.lstat`, but a junction is a link. Python calls it a folder, which a walk would enter."""
    status = os.lstat(place)
    if not (host.IS_WINDOWS and getattr(status, "st_reparse_tag", 0) == _JUNCTION):
        return status
    times = {name: getattr(status, name) for name in ("st_mtime", "st_mtime_ns", "st_ctime", "st_ctime_ns")}
    return os.stat_result((stat.S_IFLNK | stat.S_IMODE(status.st_mode), *status[1:]), times)


def is_link(place: Path) -> bool:
    with suppress(OSError):
        return stat.S_ISLNK(lstat(place).st_mode)
    return False


def is_real_folder(place: Path) -> bool:
    with suppress(OSError):
        return stat.S_ISDIR(lstat(place).st_mode)
    return False


def link_target(place: Path) -> Path | None:
    """None if it is no link."""
    if not is_link(place):
        return None
    # Windows gives an absolute target in its long form.
    return Path(str(place.readlink()).replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\"))


def link(place: Path, target: Path, *, is_folder: bool) -> bool:
    """Make a link to an absolute path. Returns whether this user can make one on this disk.

    On Windows a symbolic link needs a privilege that users lack by default. A junction needs none.
    """
    with suppress(OSError):
        place.symlink_to(target, is_folder)
    if is_folder and not os.path.lexists(place):
        try:
            _make_junction(place, target)
        except OSError:
            with suppress(OSError):
                place.rmdir()  # a junction starts as an empty folder, which a failure leaves behind
    return is_link(place)


def _make_junction(place: Path, target: Path) -> None:
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(str(target), str(place))


def unlink(file: Path) -> None:
    """Remove a file or a link, if it is there. Windows refuses that while a file is read-only."""
    try:
        file.unlink(missing_ok=True)
    except PermissionError:
        status = lstat(file)
        if stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IWUSR:
            file.chmod(status.st_mode | stat.S_IWUSR)
        _patiently(file.unlink)


def replace(source: Path, target: Path) -> None:
    _patiently(lambda: source.replace(target))


def _patiently(change: Callable[[], object]) -> None:
    """On Windows a virus scanner or an indexer holds a file for a moment after each write."""
    for pause in _PAUSES:
        try:
            change()
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    change()


def explained(error: OSError) -> str:
    """An error's text. Windows reports a path that is too long as one that does not exist."""
    is_long = len(str(error.filename or "")) >= 248  # its limit for a folder
    if host.IS_WINDOWS and is_long and error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
        return "a path is too long for Windows. Turn on LongPathsEnabled, or set a shorter LSP_AGENT_HOME"
    return error.strerror or str(error)


def set_owner(file: Path, owner: tuple[int, int] | None) -> None:
    """With none given, what root makes in a user's folder, as in a container, becomes that user's."""
    if sys.platform == "win32" or (owner is None and os.geteuid() != 0):
        return
    folder = file.parent.stat()
    user, group = owner or (folder.st_uid, folder.st_gid)
    with suppress(OSError):  # only root can give a file away, but anyone can choose among their groups
        os.chown(file, -1, group)
        os.chown(file, user, -1)


def make_whiteout(place: Path) -> None:
    """Mark a file as deleted in the upper layer of an overlay, which only Linux has."""
    if sys.platform == "linux":
        os.mknod(place, stat.S_IFCHR, 0)


def is_opaque(folder: Path) -> bool:
    """Whether a folder of an overlay was removed and made again, so that it hides the one below."""
    return sys.platform == "linux" and _OPAQUE in os.listxattr(folder)


def make_transparent(folder: Path) -> None:
    if sys.platform == "linux" and is_opaque(folder):
        os.removexattr(folder, _OPAQUE)
