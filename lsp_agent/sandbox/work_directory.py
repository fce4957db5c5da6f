"""Work directories that last from one command to the next, so that builds stay warm. These calls block."""

import os
from collections.abc import Set
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from lsp_agent.config.home import project_key
from lsp_agent.core.text import digest
from lsp_agent.system import host
from lsp_agent.workspace.checkout import remove


class WorkDirectory:
    """Held by one command at a time. A second of the same name gets a folder of its own."""

    def __init__(self, parent: Path, name: str) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = digest(name)[:5] if host.HAS_SHORT_PATHS else name
        for number in count():
            self.folder = parent.resolve() / f"{name}-{number}"
            self._lock = FileLock(f"{self.folder}.lock", blocking=False, thread_local=False)
            try:
                self._lock.acquire()
                break
            except Timeout:
                continue

    def own(self, name: str) -> Path:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def release(self) -> None:
        self._lock.release()


def parent_for(cache: Path, root: Path) -> Path:
    """The folder of a project's work directories. Each character of it comes off the room for its paths."""
    return (
        cache / "s" / digest(str(root))[:10]
        if host.HAS_SHORT_PATHS
        else cache / "sandbox" / project_key(root)
    )


def remove_unused(parent: Path, before: float) -> None:
    """They hold copies of drafts, and builds that can be large."""
    for folder in (entry for entry in parent.glob("*-[0-9]*") if entry.is_dir()):
        with suppress(OSError), FileLock(f"{folder}.lock", blocking=False):
            if folder.stat().st_mtime < before:
                remove(folder)


def drop_orphans(workdir: WorkDirectory, built: Path, sources: Set[str]) -> None:
    """Few builds remove what they made of a file that is gone, so then all that was built goes."""
    record = workdir.folder / "sources"
    earlier = record.read_bytes().split(b"\0") if record.exists() else []
    if not {*map(os.fsdecode, filter(None, earlier))} <= sources:
        remove(built)
        built.mkdir()
    record.write_bytes(b"\0".join(map(os.fsencode, sources)))
