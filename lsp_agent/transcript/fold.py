from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import assert_never

from lsp_agent.core.checks import Report
from lsp_agent.core.draft import Change, Draft, Shown, with_changes
from lsp_agent.core.entries import (
    Checked,
    Configured,
    Drafted,
    Entry,
    Opened,
    Prompted,
    Requested,
    Restarted,
    Retargeted,
    Reviewed,
    ToolRan,
    TurnEnded,
    TurnStarted,
)
from lsp_agent.core.messages import Call, Message, Prompt, Reply, Request, ToolResult
from lsp_agent.core.tasks import Task
from lsp_agent.core.text import FileText


@dataclass
class Transcript:
    """Where a session stands. Only `add` changes it, so it is a function of the entries so far."""

    opened: Opened | None = None
    configured: Configured | None = None
    draft: Draft = field(default_factory=dict)
    report: Report | None = None  # None once the draft has changed since

    # The conversation since the last restart.
    messages: list[Message] = field(default_factory=list)
    open_calls: list[Call] = field(default_factory=list)
    seen: dict[str, FileText | None] = field(default_factory=dict)
    sources: set[str] = field(default_factory=set)
    untold: list[Reviewed | Drafted] = field(default_factory=list)  # since the last prompt
    response_id: str | None = None

    # The latest turn.
    current_task: Task | None = None
    briefed: bool = False
    steps: int = 0
    ended: TurnEnded | None = None

    @property
    def task(self) -> Task:
        assert self.current_task, "no turn has started"
        return self.current_task

    def request(self) -> Request:
        prefix = self.configured
        assert prefix, "no model has been chosen"
        messages = tuple(self.messages)
        return Request(prefix.model, prefix.system, prefix.tools, messages, prefix.effort, self.response_id)

    def add(self, entry: Entry) -> None:
        match entry:
            case Opened():
                self.opened = entry
            case Configured():
                if self.configured and self.configured.model != entry.model:
                    self._forget_reasoning()
                self.configured = entry
            case Restarted():
                self.messages, self.seen, self.sources, self.response_id = [], {}, set(), None
                self.untold = []
            case TurnStarted(task):
                self.current_task, self.briefed, self.steps, self.ended = task, False, 0, None
                self.report = None
            case Retargeted(targets):
                self.current_task, self.report = replace(self.task, targets=targets), None
            case Prompted(pieces, shown):
                self.messages.append(Prompt(pieces))
                self.sources.update(piece.source for piece in pieces if piece.source)
                self._show(shown)
                self.briefed, self.untold = True, []
            case Requested(attempt):
                if isinstance(attempt.result, Reply):
                    self.messages.append(attempt.result)
                    self.open_calls = list(attempt.result.calls)
                    self.response_id = attempt.response_id
                    self.steps += 1
            case ToolRan(result, changes, shown):
                self.messages.append(result)
                self.open_calls.pop(0)
                self._show(shown)
                self._change(changes)
            case Checked(report, call_id, told):
                self.report = report
                if call_id:
                    self._extend_result(call_id, told)
            case Drafted() | Reviewed():
                self._change(entry.changes)
                self.untold.append(entry)
            case TurnEnded():
                self.ended = entry
            case _:
                assert_never(entry)

    def _show(self, shown: Iterable[Shown]) -> None:
        self.seen.update((file.path, file.text) for file in shown)

    def _change(self, changes: tuple[Change, ...]) -> None:
        if changes:
            self.draft, self.report = with_changes(self.draft, changes), None

    def _forget_reasoning(self) -> None:
        """Signed reasoning is bound to all that came before it, so none of it survives a reset."""
        self.messages = [replace(m, native=()) if isinstance(m, Reply) else m for m in self.messages]
        self.response_id = None

    def _extend_result(self, call_id: str, text: str) -> None:
        for index in reversed(range(len(self.messages))):
            result = self.messages[index]
            if isinstance(result, ToolResult) and result.call_id == call_id:
                self.messages[index] = replace(result, text=f"{result.text}\n{text}")
                return
