"""A project's sessions. These calls block."""

import secrets
import time
from pathlib import Path

from lsp_agent.config.home import Home, project_key
from lsp_agent.core.entries import Record
from lsp_agent.core.errors import UserError
from lsp_agent.store.codec import Codec
from lsp_agent.store.log import Log, read_records


class Store:
    def __init__(self, home: Home, root: Path) -> None:
        self.folder = home.data / "sessions" / project_key(root)

    def create(self) -> Log:
        return self._open(f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}")

    def reopen(self, session: str) -> Log:
        return self._open(self.find(session))

    def read(self, session: str) -> list[Record]:
        """Also works while another process holds the session."""
        return read_records(self.folder / f"{session}.jsonl", Codec())[0]

    def sessions(self) -> list[str]:
        """The most recently used first."""
        files = sorted(self.folder.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns, reverse=True)
        return [file.stem for file in files]

    def pending(self) -> list[str]:
        return sorted(marker.stem for marker in self.folder.glob("*.pending"))

    def find(self, session: str) -> str:
        known = self.sessions()
        if not known:
            raise UserError("This project has no sessions yet.")
        if session != "last" and session not in known:
            raise UserError(f"This project has no session {session!r}. The latest is {known[0]}.")
        return known[0] if session == "last" else session

    def _open(self, session: str) -> Log:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return Log(self.folder / f"{session}.jsonl")
        except OSError as error:
            raise UserError(f"Sessions cannot be kept in {self.folder}: {error.strerror}.") from error
