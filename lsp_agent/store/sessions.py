"""A project's sessions. These calls block."""

import json
import math
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import get_args

from filelock import FileLock

from lsp_agent.config.home import Home, project_key
from lsp_agent.core.entries import Record
from lsp_agent.core.errors import UserError
from lsp_agent.store.codec import Codec
from lsp_agent.store.log import Log, Mark, read_records


def stored_roots(home: Home) -> Iterator[Path]:
    """Each folder that has sessions. The first entry of a log names it."""
    for folder in sorted((home.data / "sessions").glob("*")):
        for file in folder.glob("*.jsonl"):
            with suppress(OSError, ValueError, KeyError, TypeError), file.open("rb") as stream:
                root = Path(json.loads(stream.readline())["root"])
                if project_key(root) == folder.name:
                    yield root
                    break


def new_session_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"


class Store:
    def __init__(self, home: Home, root: Path) -> None:
        self.root = root
        self.folder = home.data / "sessions" / project_key(root)

    def create(self, parent: str | None = None, *, name: str | None = None) -> Log:
        """A sub-agent's log is named after its parent's. A log that has `name` already is opened."""
        if parent:
            return self._open(f"{parent}.{secrets.token_hex(3)}")
        return self._open(name or new_session_id())

    def reopen(self, session: str) -> Log:
        return self._open(self.find(session))

    def read(self, session: str) -> list[Record]:
        """Also works while another process holds the session."""
        return read_records(self.folder / f"{session}.jsonl", Codec())[0]

    def sessions(self) -> list[str]:
        """The most recently used first."""
        files = sorted(self.folder.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns, reverse=True)
        return [file.stem for file in files if "." not in file.stem]

    def last_used(self, session: str) -> int:
        return (self.folder / f"{session}.jsonl").stat().st_mtime_ns

    def marked(self, mark: Mark) -> list[str]:
        return sorted(marker.stem for marker in self.folder.glob(f"*.{mark}"))

    def find(self, session: str) -> str:
        known = self.sessions()
        if not known:
            raise UserError("This project has no sessions yet.")
        is_sub_agent = session in (file.stem for file in self.folder.glob("*.*.jsonl"))
        if session != "last" and session not in known and not is_sub_agent:
            raise UserError(f"This project has no session {session!r}. The latest is {known[0]}.")
        return known[0] if session == "last" else session

    def prune(self, before: float) -> int:
        """Delete the sessions last used before then, unless open or with a review pending. Gives how many."""
        return sum(self.delete(session, unless_used_since=before) for session in self.sessions())

    def delete(self, session: str, unless_used_since: float = math.inf) -> bool:
        """False if it stays, as one does that is open or has a review pending."""
        file, lock = (self.folder / f"{session}.{ending}" for ending in ("jsonl", "lock"))
        with suppress(OSError):  # which is also what a lock that is held raises
            with FileLock(lock, blocking=False):
                is_marked = any(file.with_suffix(f".{mark}").exists() for mark in get_args(Mark))
                if is_marked or file.stat().st_mtime >= unless_used_since:
                    return False
                for own in (*self.folder.glob(f"{session}.*.*"), file):
                    own.unlink()
            lock.unlink()
        return not file.exists()

    def _open(self, session: str) -> Log:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return Log(self.folder / f"{session}.jsonl")
        except OSError as error:
            raise UserError(f"Sessions cannot be kept in {self.folder}: {error.strerror}.") from error
