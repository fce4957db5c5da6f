"""Past sessions, read from their logs. These calls block."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from lsp_agent.app.test_runs import runs_folder
from lsp_agent.config.home import Home
from lsp_agent.config.settings import SandboxSettings
from lsp_agent.core.billing import Bill
from lsp_agent.core.entries import (
    Delegated,
    Record,
    Renamed,
    Requested,
    Reviewed,
    TurnEnded,
    TurnStarted,
    Undone,
)
from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import Request
from lsp_agent.core.tasks import TurnState
from lsp_agent.core.text import counted
from lsp_agent.ledger import Ledger
from lsp_agent.project.private import PrivateEnvironments
from lsp_agent.project.root import find_root
from lsp_agent.sandbox import Sandbox
from lsp_agent.store import Store, new_session_id, stored_roots
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.checkout import remove

_CLOCK_SLACK_SECONDS = 2  # some file systems round the time of a write down


@dataclass(frozen=True)
class PastSession:
    id: str
    title: str
    updated: float
    state: TurnState | None  # None while it works, or if it was killed
    outcome: str  # the state in words, or what became of its review
    bill: Bill
    sub_agents: dict[str, str]  # the name of each, by its log


class History:
    """A project's sessions. Some may have begun in a member's folder, and their paths start there."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def stores(self) -> list[Store]:
        """The root's first."""
        home = Home.locate()
        members = (folder for folder in stored_roots(home) if self._root in folder.parents)
        return [Store(home, self._root), *(Store(home, m) for m in members if find_root(m) == self._root)]

    def sessions(self) -> Iterator[PastSession | UserError]:
        """The latest first. One that cannot be read gives its reason."""
        for name, store in self._by_name().items():
            try:
                yield _summary(name, store.read(name))
            except UserError as error:
                yield error

    def root_of(self, name: str) -> Path:
        """The folder that a session's paths start from. For an unknown one, the project's root."""
        return self._store_of(name).root

    def find(self, name: str) -> str:
        return self._store_of(name).find(name)

    def records(self, name: str) -> list[Record]:
        store = self._store_of(name)
        return store.read(store.find(name))

    def session(self, name: str) -> PastSession:
        name = self.find(name)
        return _summary(name, self.records(name))

    def last_with_an_accept(self) -> str:
        """The session whose latest standing accept is the latest of all."""
        latest: tuple[float, str] | None = None
        for name, store in self._by_name().items():
            if latest and store.last_used(name) / 1e9 + _CLOCK_SLACK_SECONDS < latest[0]:
                break  # this and the remaining logs ended before that accept
            try:
                at = _time_of_last_standing_accept(store.read(name))
            except UserError:  # `sessions` lists it as damaged
                continue
            if at and (latest is None or at > latest[0]):
                latest = at, name
        if latest is None:
            raise UserError("There is nothing to undo: no accepted edit is left in this project.")
        return latest[1]

    def request(self, name: str, number: int) -> Request:
        """What a request held, counting the billed ones from 1."""
        transcript = Transcript()
        count = 0
        for record in self.records(name):
            if isinstance(record.entry, Requested) and record.entry.is_billed:
                count += 1
                if count == number:
                    return transcript.request()
            transcript.add(record.entry)
        raise UserError(f"There is no request {number}: that session has {counted(count, 'request')}.")

    def _by_name(self) -> dict[str, Store]:
        """The most recently used first."""
        found = [(name, store) for store in self.stores() for name in store.sessions()]
        return dict(sorted(found, key=lambda each: each[1].last_used(each[0]), reverse=True))

    def _store_of(self, name: str) -> Store:
        """A sub-agent's log is named after its parent's, and lies beside it."""
        stores = self._by_name()
        store = next(iter(stores.values()), None) if name == "last" else stores.get(name.partition(".")[0])
        return store or Store(Home.locate(), self._root)


def unused_session_id() -> str:
    """For a front end that must name a session before its first message."""
    return new_session_id()


def roots_with_sessions() -> list[Path]:
    return list(stored_roots(Home.locate()))


def prune(root: Path, days: int) -> str:
    home = Home.locate()
    before = time.time() - days * 24 * 3600
    deleted = sum(store.prune(before) for store in History(root).stores())
    Sandbox(root, home, SandboxSettings()).prune(before)
    if (runs := runs_folder(home, root)).is_dir() and runs.stat().st_mtime < before:
        remove(runs)
    PrivateEnvironments(root, home.cache).prune(before)
    for file in (home.cache / "shown").glob("*"):  # diffs and answers that an editor with no plugin opened
        if file.stat().st_mtime < before:
            file.unlink(missing_ok=True)
    return f"Deleted {counted(deleted, 'session')}."


def _time_of_last_standing_accept(records: Sequence[Record]) -> float | None:
    times = [record.at for record in records if isinstance(record.entry, Reviewed) and record.entry.accepted]
    undone = {
        number for record in records if isinstance(record.entry, Undone) for number in record.entry.accepts
    }
    return max((at for number, at in enumerate(times, 1) if number not in undone), default=None)


def _outcome(records: Sequence[Record], ended: TurnEnded | None) -> str:
    if ended is None:
        return "unfinished"
    latest = takewhile(lambda record: not isinstance(record.entry, TurnStarted), reversed(records))
    accepted = {record.entry.accepted for record in latest if isinstance(record.entry, Reviewed)}
    if ended.state == "needs_review" and accepted:
        transcript = Transcript()
        for record in records:
            transcript.add(record.entry)
        if not transcript.draft:
            if accepted == {True, False}:
                return "partly accepted"
            return "accepted" if True in accepted else "rejected"
    return ended.state.replace("_", " ")


def _summary(name: str, records: Sequence[Record]) -> PastSession:
    turns = [record.entry for record in records if isinstance(record.entry, TurnStarted | TurnEnded)]
    first = next((entry for entry in turns if isinstance(entry, TurnStarted)), None)
    ended = turns[-1] if turns and isinstance(turns[-1], TurnEnded) else None
    titles = [first.task.title if first else ended.summary if ended else ""]
    titles += (record.entry.title for record in records if isinstance(record.entry, Renamed))
    return PastSession(
        name,
        titles[-1],
        records[-1].at if records else 0,
        ended.state if ended else None,
        _outcome(records, ended),
        Ledger.of(records).bill,
        {
            r.entry.session: r.entry.agent
            for r in records
            if isinstance(r.entry, Delegated) and r.entry.session
        },
    )
