"""Records a session's entries: masks secrets, appends to the log, and updates the transcript and ledger."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from lsp_agent.core.entries import (
    Checked,
    Compacted,
    Entry,
    ImageStored,
    Prompted,
    Record,
    Steered,
    ToolRan,
    TurnStarted,
)
from lsp_agent.core.events import Activity, Event, Logged, Phase, RunningCheckers
from lsp_agent.core.messages import ContentPart, Image, Prompt, ToolResult
from lsp_agent.core.tasks import Attachment
from lsp_agent.ledger import Ledger
from lsp_agent.permissions.masks import Masks
from lsp_agent.transcript import Transcript

Holder = TypeVar("Holder", Attachment, ContentPart, ToolResult)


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
        record = Record(self.clock(), _masked(_with_images(entry, self._stored), self.masks.hide))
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

    def _stored(self, image: Image | None) -> Image | None:
        """Logs an image's data, unless the log has it, and returns the image without it."""
        if image and image.data and image.id not in self.transcript.images:
            self.record(ImageStored(image.id, image.data))
        return image and replace(image, data="")

    def _emit_activity(self, activity: Activity) -> None:
        self.emit(replace(activity, detail=f"{self._stage}: {activity}") if self._stage else activity)

    def _fold(self, record: Record) -> None:
        self.transcript.add(record.entry)
        self.ledger.add(record)


def _with_images(entry: Entry, change: Callable[[Image | None], Image | None]) -> Entry:
    def changed(holders: tuple[Holder, ...]) -> tuple[Holder, ...]:
        return tuple(replace(each, image=change(each.image)) if each.image else each for each in holders)

    match entry:
        case TurnStarted(task):
            return replace(entry, task=replace(task, attachments=changed(task.attachments)))
        case Steered(attachments=attachments):
            return replace(entry, attachments=changed(attachments))
        case Prompted(parts):
            return replace(entry, parts=changed(parts))
        case ToolRan(result):
            return replace(entry, result=changed((result,))[0])
    return entry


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
