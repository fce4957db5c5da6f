"""Past sessions, read from their logs. These calls block."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_agent.config.home import Home
from lsp_agent.config.settings import SandboxSettings
from lsp_agent.core.billing import Bill
from lsp_agent.core.entries import Delegated, Record, Requested, TurnEnded, TurnStarted
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Request
from lsp_agent.core.tasks import TurnState
from lsp_agent.core.text import counted
from lsp_agent.ledger import Ledger
from lsp_agent.project.private import PrivateEnvironments
from lsp_agent.sandbox import Sandbox
from lsp_agent.store import Store
from lsp_agent.transcript import Transcript


@dataclass(frozen=True)
class PastSession:
    id: str
    title: str
    updated: float
    state: TurnState | None  # None while it works, or if it was killed
    bill: Bill
    sub_agents: dict[str, str]  # the name of each, by its log


class History:
    def __init__(self, root: Path) -> None:
        self._store = Store(Home.locate(), root)

    def sessions(self) -> Iterator[PastSession | UserError]:
        """The latest first. One that cannot be read gives its reason."""
        for name in self._store.sessions():
            try:
                yield _summary(name, self._store.read(name))
            except UserError as error:
                yield error

    def find(self, name: str) -> str:
        return self._store.find(name)

    def records(self, name: str) -> list[Record]:
        return self._store.read(self.find(name))

    def session(self, name: str) -> PastSession:
        name = self._store.find(name)
        return _summary(name, self._store.read(name))

    def request(self, name: str, number: int) -> Request:
        """What a request held, counting the billed ones from 1."""
        transcript, count = Transcript(), 0
        for record in self.records(name):
            if (
                isinstance(record.entry, Requested)
                and record.entry.is_billed
                and (count := count + 1) == number
            ):
                return transcript.request()
            transcript.add(record.entry)
        raise UserError(f"There is no request {number}: that session has {counted(count, 'request')}.")


def prune(root: Path, days: int) -> str:
    home, before = Home.locate(), time.time() - days * 24 * 3600
    deleted = Store(home, root).prune(before)
    Sandbox(root, home, SandboxSettings()).prune(before)
    PrivateEnvironments(root, home.cache).prune(before)
    for file in (home.cache / "shown").glob("*"):  # diffs and answers that an editor with no plugin opened
        if file.stat().st_mtime < before:
            file.unlink(missing_ok=True)
    return f"Deleted {counted(deleted, 'session')}."


def _summary(name: str, records: Sequence[Record]) -> PastSession:
    turns = [record.entry for record in records if isinstance(record.entry, TurnStarted | TurnEnded)]
    first = next((entry for entry in turns if isinstance(entry, TurnStarted)), None)
    ended = turns[-1] if turns and isinstance(turns[-1], TurnEnded) else None
    title = first.task.title if first else ended.summary if ended else ""
    return PastSession(
        name,
        title,
        records[-1].at if records else 0,
        ended.state if ended else None,
        Ledger.of(records).bill,
        {
            r.entry.session: r.entry.agent
            for r in records
            if isinstance(r.entry, Delegated) and r.entry.session
        },
    )
