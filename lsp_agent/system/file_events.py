"""Where file events can be relied on, and a barrier for them. These calls block.

That is on Linux's local disks alone. inotify has one ordered queue for all of its folders, so a cookie that
lies outside the project shows that each earlier event has come. macOS and Windows promise no such order.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.system import host

# Not NFS, SMB, 9p, virtiofs or FUSE, where another machine changes files unannounced.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"}
_MOUNTS = Path("/proc/self/mounts")
_MAX_WATCHES = Path("/proc/sys/fs/inotify/max_user_watches")
_OUR_SHARE = 4  # the editor and its other servers need watches too
_BARRIER_MILLISECONDS = 1000
_MODIFIED = 2


def available_watches(root: Path) -> int:
    """How many folders may be watched under a root. It is 0 where events cannot be relied on."""
    with suppress(OSError, ValueError):
        if host.PLATFORM == "linux" and {*_file_systems(root)} <= _LOCAL:
            return int(_MAX_WATCHES.read_text()) // _OUR_SHARE
    return 0


def _file_systems(root: Path) -> Iterable[str]:
    """That of the root, and those that are mounted below it."""
    rows = (line.split() for line in os.fsdecode(_MOUNTS.read_bytes()).splitlines())
    mounts = {Path(re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), row[1])): row[2] for row in rows}
    own = max(filter(root.is_relative_to, mounts), key=lambda place: len(place.parts))
    return (kind for place, kind in mounts.items() if place == own or place.is_relative_to(root))


class EventQueue:
    """The events of some folders' own entries. watchfiles gathers them in a thread of its own.

    Its methods raise `OSError` when watches are exhausted, or events may have been lost.
    """

    def __init__(self, folders: Sequence[str]) -> None:
        # `watchfiles.watch` does not tell when its watches are in place, and cannot be asked on demand.
        from watchfiles._rust_notify import RustNotify

        self._cookie = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._cookie_path = f"/proc/self/fd/{self._cookie.fileno()}"
        try:
            self._notify: RustNotify = RustNotify(
                [self._cookie_path, *folders], False, False, 0, False, False
            )
        except (OSError, RuntimeError) as error:
            self._cookie.close()
            raise OSError(error) from error

    def take(self) -> dict[str, bool]:
        """Each file that changed before this call, and whether it came or went."""
        self._cookie.seek(0)
        self._cookie.write(b".")
        changes: dict[str, bool] = {}
        while self._cookie_path not in changes:
            try:
                events = self._notify.watch(0, 0, _BARRIER_MILLISECONDS, None)
            except RuntimeError as error:
                raise OSError(error) from error
            if isinstance(events, str):
                raise TimeoutError(events)
            for kind, file in events:
                changes[file] = changes.get(file, False) or kind != _MODIFIED
        del changes[self._cookie_path]
        return changes

    def close(self) -> None:
        self._notify.close()
        self._cookie.close()
