"""Turns the app's events into what a plugin draws: status, panel and previews."""

import asyncio
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsp_agent.core.entries import Entry, Record, Reviewed, Tested
from lsp_agent.core.errors import KeyNeeded, UserError, with_advice
from lsp_agent.core.events import (
    Activity,
    Asked,
    Closed,
    Deleted,
    Event,
    Finished,
    Logged,
    Replayed,
    ReviewChanged,
    Settled,
    Started,
    Streamed,
)
from lsp_agent.lsp.connection import EditorConnection, plain_message
from lsp_agent.lsp.plugin.codec import to_json
from lsp_agent.lsp.plugin.protocol import METHODS
from lsp_agent.lsp.plugin.reviews import review_view, tone_of
from lsp_agent.view import figures, items
from lsp_agent.view.conversation import STOPPED_EARLY, Conversation
from lsp_agent.view.pending import PendingReviews
from lsp_agent.view.questions import OpenQuestions, visible
from lsp_agent.view.status import status_of
from lsp_agent.view.steps import steps_of
from lsp_agent.view.types import Ended, Item, Panel, Questions, QuestionView, Status, Todo

FRAME_SECONDS = 0.05  # streamed text is sent in batches
_METHOD_OF = {method.params: method.name for method in METHODS if method.sender == "server"}


def _as_message(summary: str) -> str:
    """One plain line: a notification would show the marks of bold text."""
    line = re.sub(r"\*\*(\w(?:[^*]*\S)?)\*\*", r"\1", " ".join(summary.split()))
    return plain_message(line[:300])


class PluginPresenter:
    def __init__(self, server: EditorConnection, reviews: PendingReviews, questions: OpenQuestions) -> None:
        self.shown: Conversation | None = None
        self.conversations: dict[str, Conversation] = {}  # shown, working, or with a review pending
        self.reviews = reviews
        self._questions = questions
        self._server = server
        self._phases: dict[str, Activity] = {}
        self._status: Status | None = None
        self._frame: asyncio.TimerHandle | None = None
        self._is_new_to_editor = True
        self._requests_sent = 0
        self._items_sent: list[Item] = []
        self._began: dict[str, float] = {}  # each session's latest task
        self._on_a_task: set[str] = set()
        self._remarks: dict[str, str] = {}

    def notify(self, message: Any) -> None:
        self._server.protocol.notify(_METHOD_OF[type(message)], to_json(message))

    def show(self, conversation: Conversation | None) -> None:
        self.shown, self._is_new_to_editor = conversation, True
        busy = {*self._phases, *self.reviews.by_session}
        self.conversations = {name: kept for name, kept in self.conversations.items() if name in busy}
        if conversation:
            self.conversations[conversation.session] = conversation
        self._draw()

    def new_conversation(self, session: str, root: Path, records: Iterable[Record]) -> Conversation:
        return Conversation(
            session, root, records, has_key_store=self._server.plugin_stores_keys, remarks=self._remarks
        )

    def show_review(self, pending: ReviewChanged) -> None:
        session = pending.session
        title = self.conversations[session].title if session in self.conversations else ""
        standing = self.reviews.standing(session) if pending.review.files else "checking"
        self.notify(review_view(pending, title, standing, self._server.documents))

    def show_error(self, error: BaseException) -> None:
        if isinstance(error, UserError):
            self._show_problem(None, error.problem, error.key)
        else:
            self._show_problem(None, str(error), None)

    def worded(self, problem: str, key: KeyNeeded | None) -> str:
        return with_advice(problem, key, has_key_store=self._server.plugin_stores_keys)

    def is_working(self, session: str) -> bool:
        return session in self._phases

    def is_on_a_task(self, session: str) -> bool:
        """As opposed to a restored session, which is only being checked."""
        return session in self._on_a_task

    def session_to_stop(self) -> str | None:
        """The one that is shown, or else the latest that is working or being tested."""
        busy = [*self.reviews.under_test, *self._phases]
        if self.shown and self.shown.session in busy:
            return self.shown.session
        return next(reversed(busy), None)

    def on_event(self, event: Event) -> None:
        match event:
            case Replayed(session, root, records):
                self._phases[session] = Activity(session, "checking")
                self.conversations[session] = self.new_conversation(session, root, records)
                if self.shown and self.shown.session == session:
                    self.show(self.conversations[session])
            case Closed(session):
                self._phases.pop(session, None)
            case Deleted(session) if self.shown and self.shown.session == session:
                self.show(None)
            case Started(session):
                self._on_a_task.add(session)
                if event.by_user:  # mending failed tests is a part of the same task
                    self._began[session] = time.monotonic()
                self._phases[session] = Activity(session, "working")
                if event.by_user:  # otherwise it would take a message that is meant for another session
                    self.show(self.conversations[session])
            case Asked() | Settled():
                self._draw()  # first, so that the question is shown with what led to it
                self.notify(Questions(tuple(map(self._question_view, self._questions.by_id.values()))))
            case Activity(session):
                self._phases[session] = event
            case Streamed(session, delta):
                self.conversations[session].stream(delta)
            case Logged(session, record) if session in self.conversations:
                self.conversations[session].add(record)
                self._mention(session, record.entry)
            case Finished():
                self._finished(event)
                return
        self._frame = self._frame or asyncio.get_running_loop().call_later(FRAME_SECONDS, self._draw)

    def _show_problem(self, session: str | None, problem: str, key: KeyNeeded | None) -> None:
        message = plain_message(self.worded(problem, key))
        self.notify(Ended(session, "message", message, "error", key.variables if key else ()))

    def _mention(self, session: str, entry: Entry) -> None:
        """These take a preview away while the panel may be closed."""
        match entry:
            case Tested(run) if run.status == "failed":
                self.notify(Ended(session, "message", "The tests fail on the edit.", "warning"))
            case Reviewed(by_user=False):
                self.notify(Ended(session, "message", plain_message(items.decided(entry).title), "good"))

    def _finished(self, result: Finished) -> None:
        self._phases.pop(result.session, None)
        self._on_a_task.discard(result.session)
        conversation = self.conversations[result.session]
        if conversation.transcript.state.current_task is None:  # it had nothing to do; its log is not kept
            self.show(None if self.shown is conversation else self.shown)
        elif self.shown is None:
            self.show(conversation)
        self._draw()
        ended = conversation.transcript.state.ended
        assert ended
        summary = _as_message(conversation.summary_of(ended) or result.summary)
        if ended.interrupted:
            summary += " You can continue."
        if ended.interrupted and not result.review.files:
            self.notify(Ended(result.session, "message", summary, "normal"))
        elif result.state == "needs_input" or (
            conversation.has_only_a_plan and result.state == "needs_review"
        ):
            self.notify(Ended(result.session, "panel", summary, "normal"))
        elif result.review.files:
            wanted = ended.key.variables if ended.key else ()
            self.notify(Ended(result.session, "review", summary, tone_of(result.review), wanted))
        elif result.state == "failed":
            self._show_problem(result.session, ended.summary, ended.key)
        elif not (result.bill.all or "\n\n" in result.summary) or result.state == "cancelled":
            self.notify(Ended(result.session, "message", summary, "normal"))
        else:
            is_fine = result.state == "answered" and result.verdict != "failing"
            self.notify(Ended(result.session, "panel", summary, "normal" if is_fine else "warning"))

    def _draw(self) -> None:
        if self._frame:
            self._frame.cancel()
        self._frame = None
        self.notify(self._as_delta(self._panel()))
        status = status_of(self.shown, self._phases, self.reviews, [*self._questions.by_id.values()])
        if status != self._status:
            self._status = status
            self.notify(status)

    def _as_delta(self, panel: Panel) -> Panel:
        """Sends only the new end of an item that has grown."""
        had = self._items_sent[panel.keep : panel.keep + 1]
        self._items_sent[panel.keep :] = panel.items
        if not (self._server.plugin_takes_deltas and had and panel.items and had[0].running):
            return panel
        old, new = had[0], panel.items[0]
        if replace(new, text=old.text) != old or not new.text.startswith(old.text):
            return panel
        return replace(panel, keep=panel.keep + 1, items=panel.items[1:], append=new.text[len(old.text) :])

    def _panel(self) -> Panel:
        shown, is_new = self.shown, self._is_new_to_editor
        self._is_new_to_editor = False
        if is_new:
            self._items_sent = []
        if shown is None:
            prompt = "Ask, or describe a change"
            return Panel(None, "New session", None, None, False, 0, (), (), (), (), 0.0, "", None, prompt)
        unchanged = shown.take_unchanged()
        phase = self._phases.get(shown.session)
        keep, ended, bill = 0 if is_new else unchanged, shown.transcript.state.ended, shown.ledger.bill
        sent = 0 if is_new else self._requests_sent
        self._requests_sent = len(bill.charges)
        return Panel(
            session=shown.session,
            title=shown.title,
            state=ended.state if ended else None,
            activity=self._activity(shown.session),
            can_continue=not phase
            and bool(shown.transcript.state.messages)
            and (not ended or ended.state in STOPPED_EARLY),
            keep=keep,
            items=tuple(shown.items[keep:]),
            todo=tuple(Todo(item.text, item.status) for item in shown.transcript.state.todo),
            loaded=shown.loaded,
            turns=tuple(figures.turn_views(shown, sent)),
            cost=bill.cost,
            figures=str(bill) if bill.all else "",
            plan=None if phase else shown.transcript.state.plan,
            prompt=self._prompt(shown),
            folder=self._server.documents.uri_of(shown.root, "."),
            steps=steps_of(shown, phase),
            seconds=time.monotonic() - self._began[shown.session]
            if phase and shown.session in self._began
            else None,
        )

    def _activity(self, session: str) -> str | None:
        if self._questions.of(session):
            return "Waiting for you"
        if phase := self._phases.get(session):
            return str(phase)
        return "Running the tests" if session in self.reviews.under_test else None

    def _prompt(self, shown: Conversation) -> str:
        kinds = {asked.question.kind for asked in self._questions.of(shown.session)}
        if "question" in kinds or (shown.awaits_reply and not self.is_working(shown.session)):
            return "Type your answer"
        if self.is_working(shown.session):
            return "Steer the agent at its next step"
        return "Say what to change in the plan" if shown.transcript.state.plan else "Follow up"

    def _question_view(self, asked: Asked) -> QuestionView:
        asker = self.conversations.get(asked.session or "")
        question = asked.question
        title = visible(asker.title) if asker else ""
        return QuestionView(
            asked.id, asked.session, title, question.kind, question.text, question.detail, question.options
        )
