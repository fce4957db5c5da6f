"""A session's log together with its folds, kept in step."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from lsp_agent.core.entries import Checked, Compacted, Entry, Prompted, Record, ToolRan
from lsp_agent.core.events import Activity, Event, Logged, Phase, RunningCheckers
from lsp_agent.core.messages import Prompt
from lsp_agent.ledger import Ledger
from lsp_agent.permissions.masks import Masks
from lsp_agent.transcript import Transcript


class Journal:
    def __init__(
        self,
        session: str,
        earlier: Iterable[Record],
        append: Callable[[Record], None],
        emit: Callable[[Event], None],
        clock: Callable[[], float],
        flush: Callable[[], Awaitable[object]] = lambda: asyncio.sleep(0),
    ) -> None:
        self.session = session
        self.transcript = Transcript()
        self.ledger = Ledger()
        self.masks = Masks()
        self.emit = emit
        self._stage = ""
        self._phase: Phase = "working"
        self.clock = clock
        self.flush = flush
        self._append = append
        for record in earlier:
            self._fold(record)

    def record(self, entry: Entry) -> None:
        """Never waits, so a cancel cannot fall between the log and its folds."""
        record = Record(self.clock(), _masked(entry, self.masks.hide))
        self._fold(record)
        self._append(record)
        self.emit(Logged(self.session, record))

    def report(self, phase: Phase, detail: str = "") -> None:
        self._phase = phase
        self._emit_activity(Activity(self.session, phase, detail))

    def report_checkers(self, running: RunningCheckers) -> None:
        """Unless they only work ahead, while the session waits for something else."""
        if self._phase == "checking":
            self._emit_activity(Activity(self.session, "checking", str(running), running))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Says with each activity how far a long piece of work has come."""
        self._stage = name
        try:
            yield
        finally:
            self._stage = ""

    def _emit_activity(self, activity: Activity) -> None:
        self.emit(replace(activity, detail=f"{self._stage}: {activity}") if self._stage else activity)

    def _fold(self, record: Record) -> None:
        self.transcript.add(record.entry)
        self.ledger.add(record)


def _masked(entry: Entry, hide: Callable[[str], str]) -> Entry:
    """All that the model is told passes here. The draft and the texts that it rests on stay exact."""
    match entry:
        case Prompted(pieces):
            return replace(entry, pieces=tuple(replace(piece, text=hide(piece.text)) for piece in pieces))
        case Compacted(messages=(Prompt(pieces), *rest)):
            first = Prompt(tuple(replace(piece, text=hide(piece.text)) for piece in pieces))
            return replace(entry, messages=(first, *rest))
        case ToolRan(result, said=said, answer=answer):
            result = replace(result, text=hide(result.text))
            return replace(entry, result=result, said=hide(said), answer=hide(answer))
        case Checked(told=told):
            return replace(entry, told=hide(told))
    return entry
