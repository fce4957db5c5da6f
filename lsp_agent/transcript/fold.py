from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

from lsp_agent.core.checks import Report
from lsp_agent.core.draft import Change, Draft, Shown, with_changes
from lsp_agent.core.entries import (
    Checked,
    Configured,
    Drafted,
    Entry,
    Narrowed,
    Opened,
    Prompted,
    Requested,
    Restarted,
    Retargeted,
    Reviewed,
    Tested,
    ToolRan,
    TurnEnded,
    TurnStarted,
    Undone,
)
from lsp_agent.core.messages import Call, Message, Piece, Prompt, Reply, Request, ToolResult
from lsp_agent.core.review import Accepted
from lsp_agent.core.suites import SuiteRun
from lsp_agent.core.tasks import Task, TodoItem
from lsp_agent.core.text import FileText
from lsp_agent.transcript.feedback import MAX_LISTED


@dataclass
class Transcript:
    """Where a session stands. Only `add` changes it, so it is a function of the entries so far."""

    opened: Opened | None = None
    configured: Configured | None = None
    draft: Draft = field(default_factory=dict)
    report: Report | None = None  # None once the draft has changed since
    tests: SuiteRun | None = None  # the latest run, which may be of another draft
    is_tested: bool = False  # the draft has not changed since
    todo: tuple[TodoItem, ...] = ()
    asked: list[Task] = field(default_factory=list)  # by the user, the earliest first
    outputs: list[FileText] = field(default_factory=list)
    turns: int = 0
    accepts: list[Accepted] = field(default_factory=list)
    undone: set[int] = field(default_factory=set)  # the numbers of the accepts that were taken back

    # The conversation since the last restart.
    messages: list[Message] = field(default_factory=list)
    open_calls: list[Call] = field(default_factory=list)
    seen: dict[str, FileText | None] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # the version of each that was last sent
    touched: set[str] = field(default_factory=set)  # files whose instructions the model should have
    untold: list[Reviewed | Undone | Drafted] = field(default_factory=list)  # since the last prompt
    response_id: str | None = None

    # The latest turn.
    current_task: Task | None = None
    briefed: bool = False
    steps: int = 0
    calls: Counter[str] = field(default_factory=Counter)  # by tool
    failures: Counter[tuple[str, str]] = field(
        default_factory=Counter
    )  # by tool and arguments, since it last worked
    ended: TurnEnded | None = None

    @property
    def task(self) -> Task:
        assert self.current_task, "no turn has started"
        return self.current_task

    @property
    def room(self) -> int:
        """The most tokens that a request may have."""
        limit = self.task.limits.context_tokens
        return min(limit, (self.configured and self.configured.window) or limit)

    def request(self) -> Request:
        prefix = self.configured
        assert prefix, "no model has been chosen"
        messages = tuple(self.messages)
        return Request(prefix.model, prefix.system, prefix.tools, messages, prefix.effort, self.response_id)

    def has(self, piece: Piece) -> bool:
        """Whether the model has been sent this version of the piece's source."""
        return self.sources.get(piece.source) == piece.version

    def add(self, entry: Entry) -> None:
        match entry:
            case Opened():
                self.opened = entry
            case Configured():
                if self.configured and self.configured.model != entry.model:
                    self._forget_reasoning()
                self.configured = entry
            case Restarted():
                self.messages, self.untold, self.response_id = [], [], None
                self.seen, self.sources, self.touched = {}, {}, set()
            case TurnStarted(task):
                self.turns += 1
                self.asked += [task] * task.by_user
                self.current_task, self.briefed, self.steps, self.ended = task, False, 0, None
                self.report, self.calls, self.failures = None, Counter(), Counter()
            case Retargeted(targets):
                self.current_task, self.report = replace(self.task, targets=targets), None
            case Narrowed(contract):
                self.current_task = replace(self.task, contract=contract)
            case Tested(run):
                self.tests, self.is_tested = run, True
            case Prompted(pieces, shown):
                self.messages.append(Prompt(pieces))
                self._note_sent(pieces)
                self._show(shown)
                self.briefed, self.untold = True, []
            case Requested(attempt):
                if isinstance(attempt.result, Reply):
                    self.messages.append(attempt.result)
                    self.open_calls = list(attempt.result.calls)
                    self.response_id = attempt.response_id
                    self.steps += 1
            case ToolRan():
                self._close_call(entry)
            case Checked(report, call_id, told):
                self.report = report
                if call_id:
                    self._extend_result(call_id, told)
                    self.touched.update(found.path for found in report.new_errors[:MAX_LISTED])
            case Drafted() | Reviewed():
                self._change(entry.changes)
                self.untold.append(entry)
                if isinstance(entry, Reviewed) and entry.accepted:
                    self.accepts.append(Accepted(len(self.accepts) + 1, self.turns, entry.hunks, entry.edits))
            case Undone(accepts):
                self.undone.update(accepts)
                self.untold.append(entry)
            case TurnEnded():
                self.ended = entry
            case _:
                assert_never(entry)

    def _close_call(self, ran: ToolRan) -> None:
        call = self.open_calls.pop(0)
        self.messages.append(ran.result)
        self.calls[call.name] += 1
        if ran.result.failed:
            self.failures[call.name, call.arguments] += 1
        else:
            del self.failures[call.name, call.arguments]
        self._show(ran.shown)
        self._change(ran.changes)
        self._note_sent(filter(None, [ran.delivered]))
        self.touched.update(ran.held_back, (change.path for change in ran.changes))
        self.outputs += filter(None, [ran.whole])
        self.todo = self.todo if ran.todo is None else ran.todo

    def _note_sent(self, pieces: Iterable[Piece]) -> None:
        self.sources.update((piece.source, piece.version) for piece in pieces if piece.source)

    def _show(self, shown: Sequence[Shown]) -> None:
        self.seen.update((file.path, file.text) for file in shown)
        self.touched.update(file.path for file in shown)

    def _change(self, changes: tuple[Change, ...]) -> None:
        if changes:
            self.draft, self.report, self.is_tested = with_changes(self.draft, changes), None, False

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
