"""Turns the app's events into what a plugin draws: status, panel and previews."""

import asyncio
import re
from dataclasses import replace
from typing import Any

from lsp_agent.core.events import (
    Activity,
    Closed,
    Event,
    Finished,
    Logged,
    Replayed,
    Started,
    Streamed,
)
from lsp_agent.core.text import counted
from lsp_agent.lsp.pending import PendingReviews
from lsp_agent.lsp.plugin import figures
from lsp_agent.lsp.plugin.codec import to_json
from lsp_agent.lsp.plugin.conversation import STOPPED_EARLY, Conversation
from lsp_agent.lsp.plugin.keys import key_variables, without_variables
from lsp_agent.lsp.plugin.protocol import METHODS, Ended, Item, Panel, Status, Todo, Tone
from lsp_agent.lsp.plugin.reviews import review_view
from lsp_agent.lsp.server import AgentServer, plain_message

FRAME_SECONDS = 0.05  # streamed text is sent in batches
_METHOD_OF = {method.params: method.name for method in METHODS if method.sender == "server"}


def _as_message(summary: str) -> str:
    """One plain line: a notification would show the marks of bold text."""
    line = re.sub(r"\*\*(\w(?:[^*]*\S)?)\*\*", r"\1", " ".join(summary.split()))
    return plain_message(line[:300])


class PluginPresenter:
    def __init__(self, server: AgentServer, reviews: PendingReviews) -> None:
        self.shown: Conversation | None = None
        self.conversations: dict[str, Conversation] = {}  # shown, working, or with a review pending
        self.reviews = reviews
        self._server = server
        self._phases: dict[str, Activity] = {}
        self._status: Status | None = None
        self._frame: asyncio.TimerHandle | None = None
        self._is_new_to_editor = True

    def notify(self, message: Any) -> None:
        self._server.protocol.notify(_METHOD_OF[type(message)], to_json(message))

    def show(self, conversation: Conversation | None) -> None:
        self.shown, self._is_new_to_editor = conversation, True
        busy = {*self._phases, *self.reviews.by_session}
        self.conversations = {name: kept for name, kept in self.conversations.items() if name in busy}
        if conversation:
            self.conversations[conversation.session] = conversation
        self._draw()

    def complain(self, message: str, session: str | None = None, tone: Tone = "error") -> None:
        self.notify(
            Ended(session, "message", plain_message(self.worded(message)), tone, key_variables(message))
        )

    def worded(self, message: str) -> str:
        return without_variables(message) if self._server.plugin_stores_keys else message

    def session_to_stop(self) -> str | None:
        """The one that is shown, or else the latest that is working."""
        if self.shown and self.shown.session in self._phases:
            return self.shown.session
        return next(reversed(self._phases), None)

    def on_event(self, event: Event) -> None:
        match event:
            case Replayed(session, root, records):
                self._phases[session] = Activity(session, "checking")
                self.conversations[session] = Conversation(session, root, records)
                if self.shown and self.shown.session == session:
                    self.show(self.conversations[session])
            case Closed(session):
                self._phases.pop(session, None)
            case Started(session):
                self._phases[session] = Activity(session, "working")
                self.show(self.conversations[session])
            case Activity(session):
                self._phases[session] = event
            case Streamed(session, delta):
                self.conversations[session].stream(delta)
            case Logged(session, record) if session in self.conversations:
                self.conversations[session].add(record)
            case Finished():
                self._finished(event)
                return
        self._frame = self._frame or asyncio.get_running_loop().call_later(FRAME_SECONDS, self._draw)

    def _finished(self, result: Finished) -> None:
        self._phases.pop(result.session, None)
        conversation = self.conversations[result.session]
        if conversation.transcript.current_task is None:  # it had nothing to do, and its log is not kept
            self.show(None if self.shown is conversation else self.shown)
        elif self.shown is None:
            self.show(conversation)
        self._draw()
        summary = _as_message(self.worded(result.summary))
        if result.review.files:
            tone = review_view(self.reviews.by_session[result.session], self._server.documents).tone
            wanted = key_variables(result.summary) if result.unfixed else ()
            self.notify(Ended(result.session, "review", summary, tone, wanted))
        elif result.state == "failed":
            self.complain(result.summary, result.session)
        elif not result.bill.charges or result.state == "cancelled":
            self.notify(Ended(result.session, "message", summary, "normal"))
        else:
            is_fine = result.state == "answered" and result.verdict != "failing"
            self.notify(Ended(result.session, "panel", summary, "normal" if is_fine else "warning"))

    def _draw(self) -> None:
        if self._frame:
            self._frame.cancel()
        self._frame = None
        self.notify(self._panel())
        if (status := self._current_status()) != self._status:
            self._status = status
            self.notify(status)

    def _panel(self) -> Panel:
        shown, is_new = self.shown, self._is_new_to_editor
        self._is_new_to_editor = False
        if shown is None:
            return Panel(None, "New session", None, None, False, 0, (), (), (), (), 0.0, "")
        unchanged, phase = shown.take_unchanged(), self._phases.get(shown.session)
        keep, ended, bill = 0 if is_new else unchanged, shown.transcript.ended, shown.ledger.bill
        return Panel(
            session=shown.session,
            title=next(iter(shown.turn_titles), "New session"),
            state=ended.state if ended else None,
            activity=str(phase) if phase else None,
            can_continue=not phase
            and bool(shown.transcript.messages)
            and (not ended or ended.state in STOPPED_EARLY),
            keep=keep,
            items=tuple(map(self._worded_item, shown.items[keep:])),
            todo=tuple(Todo(item.text, item.status) for item in shown.transcript.todo),
            loaded=shown.loaded,
            turns=tuple(figures.turn_views(shown)),
            cost=bill.cost,
            figures=str(bill) if bill.charges else "",
        )

    def _worded_item(self, item: Item) -> Item:
        return replace(item, text=self.worded(item.text)) if item.kind == "report" else item

    def _current_status(self) -> Status:
        shown, totals = self.shown, figures.status_figures(self.shown)
        if phases := list(self._phases.values()):
            phase = self._phases.get(shown.session if shown else "", phases[-1])
            return Status(
                phase.phase, phase.phase + f" ({len(phases)} tasks)" * (len(phases) > 1), totals, str(phase)
            )
        if hunks := sum(len(pending.review.hunks) for pending in self.reviews.by_session.values()):
            verdicts = ", ".join(dict.fromkeys(self.reviews.verdicts.values())) or "not checked yet"
            return Status("review", f"{counted(hunks, 'hunk')} to review", totals, f"The edit is {verdicts}.")
        ended = shown.transcript.ended if shown else None
        if ended and ended.state not in ("needs_review", "applied", "answered", "cancelled"):
            return Status("needs_you", "needs you", totals, self.worded(ended.summary))
        return Status("idle", "", totals, "Ready.")
