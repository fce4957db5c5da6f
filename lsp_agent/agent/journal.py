"""Records a session's entries: masks secrets, appends to the log, and updates the transcript and ledger."""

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
        """Logs an entry and folds it. It never awaits, so a cancel cannot fall between the two."""
        record = Record(self.clock(), _masked(entry, self.masks.hide))
        self._fold(record)
        self._append(record)
        self.emit(Logged(self.session, record))

    def report(self, phase: Phase, detail: str = "", *, is_silent: bool = False) -> None:
        self._phase = phase
        self._emit_activity(Activity(self.session, phase, detail, is_silent=is_silent))

    def report_checkers(self, running: RunningCheckers) -> None:
        """Shows which checkers are running, unless they only work ahead in the background."""
        if self._phase == "checking":
            self._emit_activity(Activity(self.session, "checking", str(running), running))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Adds a label, such as "Group 2 of 5", to each progress report inside the block."""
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
    """Masks secrets in all that the model will be sent. The draft and its base texts stay exact."""
    match entry:
        case Prompted(parts):
            return replace(entry, parts=tuple(replace(part, text=hide(part.text)) for part in parts))
        case Compacted(messages=(Prompt(parts), *rest)):
            first = Prompt(tuple(replace(part, text=hide(part.text)) for part in parts))
            return replace(entry, messages=(first, *rest))
        case ToolRan(result, said=said, answer=answer):
            result = replace(result, text=hide(result.text))
            return replace(entry, result=result, said=hide(said), answer=hide(answer))
        case Checked(told=told):
            return replace(entry, told=hide(told))
    return entry
