"""A session's log, folded into what the panel shows."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Final

from lsp_agent.core.checks import Report
from lsp_agent.core.entries import (
    Checked,
    Drafted,
    Record,
    Requested,
    Reviewed,
    ToolRan,
    TurnEnded,
    TurnStarted,
    Undone,
)
from lsp_agent.core.messages import Delta, Fault, Reply
from lsp_agent.core.tasks import Task, TurnState
from lsp_agent.ledger import Ledger
from lsp_agent.lsp.plugin.protocol import Item, Loaded, Tone
from lsp_agent.transcript import Transcript

VERDICT_TONES: dict[str, Tone] = {
    "verified": "good",
    "unchecked": "warning",
    "suppressed": "error",
    "failing": "error",
}
STOPPED_EARLY: dict[TurnState, str] = {
    "cancelled": "Stopped",
    "step_limit": "Stopped at the step limit",
    "cost_limit": "Stopped at the cost limit",
    "context_exhausted": "Out of context",
    "failed": "Failed",
}
_GUIDANCE: Final = ("agents_md", "skill")
_MAX_LINES = 12
_MAX_TOOL_TEXT = 4000


class Conversation:
    def __init__(self, session: str, root: Path, earlier: Iterable[Record] = ()) -> None:
        self.session = session
        self.root = root
        self.transcript = Transcript()
        self.ledger = Ledger()
        self.items: list[Item] = []
        self.turn_titles: list[str] = []
        self.windows: list[int] = []  # one for each charge
        self.last_request_at = 0.0
        self._unchanged = 0
        self._streaming_from: int | None = None
        self._calls: dict[str, int] = {}  # the item of each call that is running
        for record in earlier:
            self.add(record)

    @property
    def loaded(self) -> tuple[Loaded, ...]:
        sent = [source.partition(":") for source, version in self.transcript.sources.items() if version]
        return tuple(Loaded(kind, name) for kind in _GUIDANCE for prefix, _, name in sent if prefix == kind)

    def take_unchanged(self) -> int:
        """How many items are as they were when this was last asked."""
        unchanged, self._unchanged = self._unchanged, len(self.items)
        return unchanged

    def stream(self, delta: Delta) -> None:
        if delta.channel == "call":
            return
        piece = Item("reasoning", "Reasoning") if delta.channel == "reasoning" else Item("answer", "")
        if self._streaming_from is None:
            self._streaming_from = len(self.items)
        if len(self.items) == self._streaming_from or self.items[-1].kind != piece.kind:
            self.items.append(replace(piece, running=True))
        self._put(len(self.items) - 1, replace(self.items[-1], text=self.items[-1].text + delta.text))

    def add(self, record: Record) -> None:
        was_ended = self.transcript.ended
        self.transcript.add(record.entry)
        self.ledger.add(record)
        match entry := record.entry:
            case TurnStarted(task):
                self.turn_titles.append(task.title)
                self.items.append(_asked(task))
            case Requested(attempt):
                self.last_request_at = record.at
                self.windows += [self.transcript.room] * entry.is_billed
                self._replied(attempt.result)
            case ToolRan():
                self._ran(entry)
            case Checked(report, call_id) if call_id:
                self.items.append(_checked(report))
            case Drafted(_, summary):
                self.items.append(Item("notice", summary))
            case Reviewed(accepted, hunks):
                self.items.append(_decided("accepted" if accepted else "rejected", hunks))
            case Undone(_, hunks):
                self.items.append(_decided("undid", hunks))
            case TurnEnded() if was_ended is None:
                self.items += self._closing(entry)

    def _replied(self, result: Reply | Fault) -> None:
        if self._streaming_from is not None:
            del self.items[self._streaming_from :]
            self._unchanged, self._streaming_from = min(self._unchanged, len(self.items)), None
        if isinstance(result, Fault):
            self.items += [Item("notice", result.message, tone="warning")] * (
                result.kind in ("passing", "cut_off")
            )
            return
        self.items += [Item("reasoning", "Reasoning", result.reasoning)] * bool(result.reasoning.strip())
        self.items += [Item("answer", "", result.text)] * bool(result.text.strip())
        for call in result.calls:
            self._calls[call.id] = len(self.items)
            title = f"{call.name} {call.subject if call.name not in ('edit', 'apply_patch') else ''}".strip()
            self.items.append(Item("tool", title, _cut(call.arguments), running=True))

    def _ran(self, ran: ToolRan) -> None:
        index = self._calls.pop(ran.result.call_id)
        item, result = self.items[index], ran.result.text
        title = " ".join(filter(None, (item.title, ", ".join(change.path for change in ran.changes))))
        if ran.result.failed:
            result = json.loads(result)["message"]
            title += f": {result.partition(chr(10))[0][:120]}"
        tone: Tone = "warning" if ran.result.failed else "normal"
        self._put(index, Item("tool", title, f"{item.text}\n\n{_cut(result)}", tone=tone))

    def _closing(self, ended: TurnEnded) -> list[Item]:
        # With no draft, a turn that stopped early has nothing that a verdict could be about.
        report = self.transcript.report if self.transcript.draft or ended.state not in STOPPED_EARLY else None
        # Nor has an answer that follows a fix, if the files are as good as the fix left them.
        if (
            report
            and report.verdict == "verified"
            and not (self.transcript.draft or self.transcript.task.is_fix)
        ):
            report = None
        is_said = (
            bool(self.items) and self.items[-1].kind == "answer" and self.items[-1].text == ended.summary
        )
        summary = "" if is_said or ended.summary == "Cancelled." else ended.summary
        if not report and ended.state not in STOPPED_EARLY:
            return [Item("answer", "", summary)] * bool(summary)
        verdict = _checked(report) if report else Item("check", "")
        lines = (*verdict.lines, *(["Tests were not run."] if self.transcript.draft else []))
        title = STOPPED_EARLY.get(ended.state, verdict.title)
        if ended.state in STOPPED_EARLY and report:
            lines = (verdict.title, *lines)
        tone: Tone = (
            "error"
            if ended.state == "failed"
            else "warning"
            if ended.state in STOPPED_EARLY
            else verdict.tone
        )
        return [Item("report", title, summary, lines, tone)]

    def _put(self, index: int, item: Item) -> None:
        self.items[index], self._unchanged = item, min(self._unchanged, index)


def _asked(task: Task) -> Item:
    if task.is_fix:
        return Item("user", "", "Fix", _some(f"{found.place} {found.message}" for found in task.targets.all))
    attached = tuple(f"Attached: {each.name}" for each in task.attachments)
    return Item("user", "", task.caption or task.objective, attached)


def _decided(verb: str, hunks: tuple[str, ...]) -> Item:
    return Item("notice", f"You {verb} {hunks[0] if len(hunks) == 1 else f'{len(hunks)} changes'}.")


def _checked(report: Report) -> Item:
    sections = {
        "Still there": report.remaining,
        "New": report.new,
        "Silenced": report.suppressions,
        "Not checked": report.gaps,
        "Fixed": report.fixed,
    }
    lines = _some(f"{title}: {found}" for title, listed in sections.items() for found in listed)
    return Item("check", report.headline, lines=lines, tone=VERDICT_TONES[report.verdict])


def _some(lines: Iterable[str]) -> tuple[str, ...]:
    listed = list(lines)
    return (
        *listed[:_MAX_LINES],
        *([f"and {len(listed) - _MAX_LINES:,} more"] if listed[_MAX_LINES:] else []),
    )


def _cut(text: str) -> str:
    return (
        text
        if len(text) <= _MAX_TOOL_TEXT
        else f"{text[:_MAX_TOOL_TEXT]}\n[The rest is in the next request.]"
    )
