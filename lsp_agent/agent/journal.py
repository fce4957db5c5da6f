"""A session's log together with its folds, kept in step."""

from collections.abc import Callable, Iterable

from lsp_agent.core.entries import Entry, Record
from lsp_agent.core.events import Activity, Event, Logged, Phase
from lsp_agent.ledger import Ledger
from lsp_agent.transcript import Transcript


class Journal:
    def __init__(
        self,
        session: str,
        earlier: Iterable[Record],
        append: Callable[[Record], None],
        emit: Callable[[Event], None],
        clock: Callable[[], float],
    ) -> None:
        self.session = session
        self.transcript = Transcript()
        self.ledger = Ledger()
        self.emit = emit
        self.clock = clock
        self._append = append
        for record in earlier:
            self._fold(record)

    def record(self, entry: Entry) -> None:
        """Never waits, so a cancel cannot fall between the log and its folds."""
        record = Record(self.clock(), entry)
        self._fold(record)
        self._append(record)
        self.emit(Logged(self.session, record))

    def report(self, phase: Phase, detail: str = "") -> None:
        self.emit(Activity(self.session, phase, detail))

    def _fold(self, record: Record) -> None:
        self.transcript.add(record.entry)
        self.ledger.add(record)
