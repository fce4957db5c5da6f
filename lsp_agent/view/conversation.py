"""A session's log, folded into what the panel shows."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Final

from lsp_agent.core import entries
from lsp_agent.core.checks import Report
from lsp_agent.core.errors import with_advice
from lsp_agent.core.messages import Delta, Fault, Reply, ToolResult
from lsp_agent.core.tasks import Attachment, TurnState
from lsp_agent.ledger import Ledger
from lsp_agent.transcript import Transcript
from lsp_agent.view import calls, items
from lsp_agent.view.types import Item, Loaded, Tone

STOPPED_EARLY: dict[TurnState, str] = {
    "cancelled": "Stopped",
    "step_limit": "Stopped at the step limit",
    "cost_limit": "Stopped at the cost limit",
    "context_exhausted": "Out of context",
    "failed": "Failed",
}
_GUIDANCE: Final = ("agents_md", "skill")


class Conversation:
    def __init__(
        self,
        session: str,
        root: Path,
        earlier: Iterable[entries.Record] = (),
        *,
        has_key_store: bool = False,
        remarks: dict[str, str] | None = None,
    ) -> None:
        """`remarks` has the session that first showed each remark on the set-up. Conversations share it."""
        self._remarks = {} if remarks is None else remarks
        self._has_key_store = has_key_store
        self.session = session
        self.root = root
        self.transcript = Transcript()
        self.ledger = Ledger()
        self.items: list[Item] = []
        self.windows: list[int] = []  # one for each charge
        self.sub_agents: dict[str, list[entries.Delegated]] = {}  # the requests of each, by its log
        self.was_reset = False  # compacted or rewound since the last request
        self.is_outside_git = False  # as of the last accept
        self._unchanged = 0
        self._faults: list[str] = []  # the one message of the retries that have failed in a row
        self._streamed = range(0)  # the items of a reply that is not finished
        self._calls: dict[str, int] = {}  # the item of each call that is running
        self._before_turns: list[list[Item]] = []
        self._latest: entries.Entry | None = None  # apart from checks
        for record in earlier:
            self.add(record)

    @property
    def title(self) -> str:
        return self.transcript.title or next((task.title for task in self.transcript.tasks), "New session")

    @property
    def loaded(self) -> tuple[Loaded, ...]:
        sent = [source.partition(":") for source, version in self.transcript.state.sources.items() if version]
        return tuple(Loaded(kind, name) for kind in _GUIDANCE for prefix, _, name in sent if prefix == kind)

    @property
    def awaits_reply(self) -> bool:
        return self.transcript.state.ended is not None and self.transcript.state.ended.state == "needs_input"

    @property
    def has_only_a_plan(self) -> bool:
        """Whether the draft holds only a plan, which is there to be approved and needs no verdict."""
        return [*self.transcript.draft.paths] == [self.transcript.state.plan]

    def summary_of(self, ended: entries.TurnEnded) -> str:
        return with_advice(ended.summary, ended.key, has_key_store=self._has_key_store)

    def take_unchanged(self) -> int:
        """How many items are as they were when this was last asked."""
        unchanged = self._unchanged
        self._unchanged = len(self.items)
        return unchanged

    def stream(self, delta: Delta) -> None:
        """Shows part of a reply. What the user sends meanwhile stays below it."""
        if delta.channel == "call":
            return
        part = Item("reasoning", "Reasoning") if delta.channel == "reasoning" else Item("answer", "")
        place = self._streamed or range(len(self.items), len(self.items))
        if not place or self.items[place[-1]].kind != part.kind:
            self.items.insert(place.stop, replace(part, running=True))
            place = range(place.start, place.stop + 1)
        self._streamed, item = place, self.items[place[-1]]
        self._put(place[-1], replace(item, text=item.text + delta.text))

    def add(self, record: entries.Record) -> None:
        was_ended, draft = self.transcript.state.ended, self.transcript.draft
        open_calls = [*self.transcript.open_calls]
        if isinstance(record.entry, entries.Compacted | entries.Rewound | entries.Requested):
            self.was_reset = not isinstance(record.entry, entries.Requested)
        if isinstance(record.entry, entries.Reviewed) and record.entry.accepted:
            self.is_outside_git = record.entry.is_outside_git
        self.transcript.add(record.entry)
        self.ledger.add(record)
        match entry := record.entry:
            case entries.TurnStarted(task):
                self._before_turns.append([*self.items])
                asked = items.asked(task, self.transcript.turns)
                self.items.append(
                    replace(asked, images=self._images(task.attachments) if task.by_user else ())
                )
                if task.steps:
                    self.items.append(items.plan_scope(task.path_scope))
            case entries.Requested(attempt):
                if entry.is_billed:
                    self.windows.append(self.transcript.room)
                self._replied(attempt.result, entry.partial_text)
            case entries.Delegated(call_id, _, log):
                self.sub_agents.setdefault(log or call_id, []).append(entry)
                index = self._step(call_id) if self.transcript.task.workflow else self._calls.get(call_id)
                if index is not None:
                    self._put(index, items.delegating(self.items[index], self.sub_agents[log or call_id]))
            case entries.Stepped(step, said, by_user=True):
                self.items.append(Item("user", "", said))
            case entries.Stepped(step, said) if said:
                index = self._step(step)
                self._put(index, replace(self.items[index], text=said, running=False))
                del self._calls[step]
            case entries.ToolRan(result):
                index = self._calls.pop(result.call_id)
                called = calls.called(self.items[index], open_calls[0], entry, draft)
                self._put(index, replace(called, images=self._images([result])))
                if entry.answer:
                    self.items.append(Item("user", "", entry.answer))
            case entries.Rewound(turn):
                self.items, self._unchanged = [*self._before_turns[turn - 1]], 0
            case entries.TurnEnded(_, summary) if isinstance(self._latest, entries.Rewound):
                self.items.append(Item("notice", summary))
            case entries.TurnEnded():
                if self.transcript.state.current_task and self.transcript.task.workflow:
                    while self._calls:  # steps that were cut short
                        index = self._calls.popitem()[1]
                        self._put(index, replace(self.items[index], running=False, tone="warning"))
                if self._faults and entry.state == "failed" and self.items[-1].kind == "notice":
                    self.items.pop()  # the report repeats it
                    self._unchanged = min(self._unchanged, len(self.items))
                self._faults = []
                if was_ended is None:
                    self.items += self._closing(entry)
            case _:
                if remark := self._remark(entry):
                    self.items.append(remark)
        if not isinstance(entry, entries.Checked | entries.Renamed | entries.ImageStored | entries.Counted):
            self._latest = entry

    def _images(self, holders: Iterable[Attachment | ToolResult]) -> tuple[str, ...]:
        return tuple(each.image.url(self.transcript.images[each.image.id]) for each in holders if each.image)

    def _step(self, step: str) -> int:
        """The item of a workflow's step."""
        if step not in self._calls:
            self._calls[step] = len(self.items)
            self.items.append(Item("tool", f"Step {step}", running=True))
        return self._calls[step]

    def _remark(self, entry: entries.Entry) -> Item | None:
        match entry:
            case entries.Checked(report, call_id) if call_id:
                return self._checked(report)
            case entries.Checked(report) if self.transcript.state.ended and isinstance(
                self._latest, entries.Drafted
            ):
                return self._checked(report) if self.items[-1].kind != "check" else None  # of an edit by hand
            case entries.Tested(run):
                return items.tested(run)
            case entries.Steered():
                return replace(items.steered(entry), images=self._images(entry.attachments))
            case entries.Narrowed(path_scope):
                return items.narrowed(path_scope)
            case entries.Compacted():
                return items.compacted(entry, self.ledger.next_request_tokens)
            case entries.Drafted(_, summary) if summary:
                return Item("notice", summary)
            case entries.Committed():
                return Item("notice", str(entry), tone="good")
            case entries.Reviewed() | entries.Undone():
                return items.decided(entry)
        return None

    def _checked(self, report: Report) -> Item:
        """What a verified edit did not need, such as a checker that is not installed, is said once."""
        if report.verdict == "verified":
            news = (gap for gap in report.gaps if self._remarks.setdefault(gap, self.session) == self.session)
            report = replace(report, gaps=tuple(news))
        return items.checked(report)

    def _note_fault(self, message: str) -> None:
        """Retries that fail alike share one item."""
        if message in self._faults and self.items[-1].kind == "notice":
            self._faults.append(message)
            title = f"{message} ({len(self._faults)} times)"
            self._put(len(self.items) - 1, Item("notice", title, tone="warning"))
        else:
            self._faults = [message]
            self.items.append(Item("notice", message, tone="warning"))

    def _replied(self, result: Reply | Fault, partial_text: str) -> None:
        place = self._streamed or range(len(self.items), len(self.items))
        self._streamed = range(0)
        meanwhile = self.items[place.stop :]
        del self.items[place.start :]
        self._unchanged = min(self._unchanged, place.start)
        if isinstance(result, Fault):
            if partial_text.strip():
                self.items.append(Item("answer", "", f"{partial_text.rstrip()}\n\n*(stopped)*"))
            if result.kind in ("retryable", "cut_off"):
                self._note_fault(result.message)
        else:
            self._faults = []
            is_notes = self.transcript.is_handing_over
            words = Item("notes", "Hand-over notes") if is_notes else Item("answer", "")
            if result.reasoning.strip():
                self.items.append(Item("reasoning", "Reasoning", result.reasoning))
            if result.text.strip():
                self.items.append(replace(words, text=result.text))
            for call in result.calls:
                self._calls[call.id] = len(self.items)
                self.items.append(calls.calling(call))
        self.items += meanwhile

    def _closing(self, ended: entries.TurnEnded) -> list[Item]:
        transcript = self.transcript
        stopped = STOPPED_EARLY.get(ended.state)
        if ended.state == "needs_input":
            return [Item("report", "Waiting for your reply", ended.summary, tone="warning")]
        is_command = isinstance(self._latest, entries.Compacted | entries.Drafted) and items.is_typed_command(
            transcript.task
        )
        if not stopped and (
            is_command or (self.has_only_a_plan and isinstance(self._latest, entries.Drafted))
        ):
            return []  # the notice before it has said what was done
        if (
            not stopped
            and isinstance(self._latest, entries.TurnStarted)
            and items.is_typed_command(transcript.task)
        ):
            return [Item("answer", "", ended.summary)]  # such as /help, which says nothing of the draft
        # With no draft, a turn that stopped early has nothing that a verdict could be about.
        report = transcript.report if transcript.draft or not stopped else None
        # Nor has an answer that follows a fix, if the files are as good as the fix left them.
        if report and report.verdict == "verified" and not (transcript.draft or transcript.task.is_fix):
            report = None
        is_said = any(_says(item, ended.summary) for item in self.items[-1:])
        summary = "" if is_said else self.summary_of(ended)
        verdict = self._checked(report) if report and not self.has_only_a_plan else None
        if stopped:
            tone: Tone = "error" if ended.state == "failed" else "warning"
            # The details of a verdict would push a failure out of sight.
            lines = (verdict.title, *(() if tone == "error" else verdict.lines)) if verdict else ()
            return [Item("report", stopped, summary, lines, tone)]
        if verdict:
            return [replace(verdict, kind="report", text=summary)]
        return [Item("answer", "", summary)] if summary else []

    def _put(self, index: int, item: Item) -> None:
        self.items[index], self._unchanged = item, min(self._unchanged, index)


def _says(item: Item, summary: str) -> bool:
    """A model's answer is its summary. The checkers' own fixes have theirs in a notice."""
    return (item.kind, summary) in (("answer", item.text), ("notice", item.title))
