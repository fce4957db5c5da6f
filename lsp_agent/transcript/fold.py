"""`Transcript`: folds a session's log entries into the conversation, the draft and the latest results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Literal, assert_never

from lsp_agent.core import entries
from lsp_agent.core.checks import Report
from lsp_agent.core.draft import Draft, FileChange, Shown
from lsp_agent.core.entries import Entry
from lsp_agent.core.messages import (
    HANDOVER_REQUEST,
    OBJECTIVE,
    USERS_WORDS,
    WHOLE_PLAN,
    ContentPart,
    Message,
    Prompt,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    images_in,
)
from lsp_agent.core.review import Accepted
from lsp_agent.core.tasks import FINISHED, Targets, Task, TodoItem, TurnState
from lsp_agent.core.test_results import TestRun
from lsp_agent.core.text import FileText
from lsp_agent.transcript.feedback import MAX_LISTED
from lsp_agent.transcript.progress import Progress


@dataclass
class State:
    """The part of a session that a rewind brings back."""

    configured: entries.Configured | None = None
    draft: Draft = field(default_factory=Draft)
    todo: tuple[TodoItem, ...] = ()
    plan: str | None = None  # the path of one that waits for approval
    plan_text: FileText | None = None  # as the model last wrote it, or was sent it whole
    asked: list[Task] = field(default_factory=list)  # by the user, the earliest first
    results: dict[str, str] = field(default_factory=dict)  # of the latest workflow, by step
    answered: set[str] = field(default_factory=set)  # the steps whose results are the user's words
    workflow_state: TurnState | None = None  # of the user's latest task, if that is a workflow

    # The conversation since the last restart.
    messages: list[Message] = field(default_factory=list)
    said: list[str] = field(default_factory=list)  # by the user, as it was sent
    delivered: list[ContentPart] = field(default_factory=list)  # guidance that came as a call's result
    seen: dict[str, FileText | None] = field(default_factory=dict)
    seen_whole: dict[str, FileText | None] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # the version of each that was last sent
    touched: set[str] = field(default_factory=set)  # files whose instructions the model should have
    response_id: str | None = None

    # The latest turn that stands.
    standing_turn: int = 0
    current_task: Task | None = None
    has_initial_context: bool = False
    ended: entries.TurnEnded | None = None

    def copy(self) -> "State":
        """Its lists, sets and tables are its own. What they hold is immutable."""
        return State(**{name: copy(value) for name, value in vars(self).items()})


@dataclass
class Transcript:
    """Where a session stands. Only `add` changes it, so it is a function of the entries so far.

    Its own fields outlast a rewind: they are about the user's files, the log itself, or the current step.
    """

    state: State = field(default_factory=State)
    opened: entries.Opened | None = None
    report: Report | None = None  # None once the draft has changed since
    tests: TestRun | None = None  # the latest run, which may be of another draft
    is_tested: bool = False  # the draft has not changed since
    outputs: list[FileText] = field(default_factory=list)
    title: str = ""  # the user's own, if they have given one
    tasks: list[Task] = field(default_factory=list)  # of each turn
    accepts: list[Accepted] = field(default_factory=list)
    undone: set[int] = field(default_factory=set)  # the numbers of the accepts that were taken back
    committed: set[int] = field(default_factory=set)  # and of those that git has
    images: dict[str, str] = field(default_factory=dict)  # the data of each, by its id
    last_write: entries.Writing | None = None
    write_state: Literal["open", "committed", "rolled_back"] | None = None  # of that write
    refused_installs: set[str] = field(default_factory=set)
    joined_locks: dict[str, FileText | None] = field(default_factory=dict)  # that only installs have changed

    # Not sent or answered yet.
    open_calls: list[ToolCall] = field(default_factory=list)
    untold: list[entries.Reviewed | entries.Undone | entries.Drafted | entries.Stepped] = field(
        default_factory=list
    )
    steering: list[entries.Steered] = field(default_factory=list)
    is_handing_over: bool = False  # the latest request asks for notes, and is no step

    # The counts of the latest turn.
    steps: int = 0
    calls: Counter[str] = field(default_factory=Counter)  # by tool
    failures: Counter[tuple[str, str]] = field(default_factory=Counter)  # by call, since it last worked
    progress: Progress = field(default_factory=Progress)

    _before_turns: list[State] = field(default_factory=list)
    _narrowings: list[tuple[int, entries.Narrowed]] = field(default_factory=list)  # each with its turn

    @property
    def draft(self) -> Draft:
        return self.state.draft

    @property
    def turns(self) -> int:
        return len(self.tasks)

    @property
    def task(self) -> Task:
        assert self.state.current_task, "no turn has started"
        return self.state.current_task

    @property
    def is_unfinished(self) -> bool:
        """Whether the latest turn was cut short, or waits for an answer."""
        ended = self.state.ended
        return self.state.current_task is not None and not (ended and ended.state in FINISHED)

    @property
    def is_planning(self) -> bool:
        """Whether a plan waits or is being made. Until it is decided, a follow-up is about it."""
        task = self.state.current_task
        return bool(task and task.is_plan and (self.state.plan or self.is_unfinished))

    @property
    def standing_accepts(self) -> list[Accepted]:
        """The accepts that have not been undone."""
        return [accept for accept in self.accepts if accept.number not in self.undone]

    @property
    def uncommitted(self) -> list[Accepted]:
        """The standing accepts that we have not committed."""
        return [each for each in self.standing_accepts if each.edits and each.number not in self.committed]

    @property
    def room(self) -> int:
        """The most tokens that a request may have."""
        limit = self.task.limits.context_tokens
        return min(limit, (self.state.configured and self.state.configured.window) or limit)

    def turn_before(self, turn: int) -> int:
        """The one that stood when this one began, or 0."""
        return self._before_turns[turn - 1].standing_turn

    def request(self) -> Request:
        prefix = self.state.configured
        assert prefix, "no model has been chosen"
        messages = tuple(self.state.messages)
        compact_at = self.room // 2 if prefix.provider_compacts else None
        images = images_in(messages) if self.images else ()
        return Request(
            prefix.model,
            prefix.system,
            prefix.tools,
            messages,
            prefix.effort,
            self.state.response_id,
            compact_at,
            {image.id: self.images[image.id] for image in images},
            prefix.long_cache,
        )

    def has(self, part: ContentPart) -> bool:
        """Whether the model has been sent this version of the part's source."""
        return self.state.sources.get(part.source) == part.version

    def add(self, entry: Entry) -> None:
        match entry:
            case entries.Opened():
                self.opened = entry
            case entries.Configured():
                if self.state.configured and self.state.configured.model != entry.model:
                    self._forget_reasoning()
                self.state.configured = entry
            case entries.Restarted():
                self.untold = []
                self.state.messages = []
                self.state.delivered = []
                self.state.response_id = None
                self.state.seen = {}
                self.state.seen_whole = {}
                self.state.sources = {}
                self.state.touched = set()
                self.state.said = []
            case entries.Compacted():
                self._compact(entry)
            case entries.Rewound(turn):
                self._rewind(turn)
            case entries.TurnStarted(task):
                self._start_turn(task)
            case entries.Retargeted(targets):
                self.state.current_task = replace(self.task, targets=targets)
                self.report = None
            case entries.Narrowed(path_scope):
                self.state.current_task = replace(self.task, path_scope=path_scope)
                self._narrowings.append((self.turns, entry))
            case entries.Steered():
                self.steering.append(entry)
                self.progress = Progress()
            case entries.Prompted():
                self._prompt(entry)
            case entries.Requested(attempt) if isinstance(attempt.result, Reply):
                self._reply(attempt.result, attempt.response_id)
            case entries.Requested() | entries.Delegated() | entries.Counted():
                pass  # these are for the ledger
            case entries.ToolRan():
                self._close_call(entry)
            case entries.Checked(report, call_id, told):
                self.report = report
                if call_id:
                    self._extend_result(call_id, told)
                    self.state.touched.update(found.path for found in report.new_errors[:MAX_LISTED])
            case entries.Stepped(step, result, changes, by_user):
                self._change(changes)
                self.state.results[step] = result
                if by_user:
                    self.state.answered.add(step)
                if result:
                    self.untold.append(entry)
            case entries.Tested(run):
                self.tests, self.is_tested = run, True
            case entries.Drafted():
                if entry.install:
                    self._note_joined_locks(entry.changes)
                self._change(entry.changes)
                self.refused_installs.update(entry.refused)
                self.state.plan = entry.plan or self.state.plan
                for file in entry.shown:
                    self.state.plan_text = self.state.seen[file.path] = file.text
                if entry.summary:
                    self.untold.append(entry)
            case entries.Reviewed():
                self._review(entry)
                self._end_write(entry)
            case entries.Undone(accepts):
                self.undone.update(accepts)
                self.untold.append(entry)
                self._end_write(entry)
            case entries.ImageStored(name, data):
                self.images[name] = data
            case entries.Committed(accepts):
                self.committed.update(accepts)
            case entries.Writing():
                self.last_write, self.write_state = entry, "open"
            case entries.RolledBack():
                self.write_state = "rolled_back"
            case entries.Renamed(title):
                self.title = title
            case entries.TurnEnded():
                self.state.ended = entry
                if self.state.current_task and self.state.current_task.workflow:
                    self.state.workflow_state = entry.state
            case _:
                assert_never(entry)

    def _start_turn(self, task: Task) -> None:
        self._before_turns.append(self.state.copy())
        earlier = self.state.current_task
        # What the user said in a turn that was stopped before its first request is still to be sent.
        if (
            earlier
            and earlier.by_user
            and not (self.state.has_initial_context or earlier.is_fix or earlier.workflow)
        ):
            self.steering.append(entries.Steered(earlier.objective, earlier.attachments))
        self.state.current_task = task
        self.state.has_initial_context = False
        self.state.ended = None
        self.steps = 0
        self.report = None
        self.calls = Counter()
        self.failures = Counter()
        self.progress = Progress()
        self.tasks.append(task)
        self.state.standing_turn = self.turns
        if task.by_user:
            self.state.asked.append(task)
            self.state.workflow_state = None
            if all(item.status == "done" for item in self.state.todo):
                self.state.todo = ()
        if task.workflow and task.by_user:
            self.state.results = {}
            self.state.answered = set()
            self.steering = []
        if task.steps:
            self.state.todo = tuple(TodoItem(step, "pending") for step in task.steps)
            self.state.plan = None

    def _rewind(self, turn: int) -> None:
        latest = replace(self.task, targets=Targets(), criteria=(), workflow="", is_plan=False, by_user=False)
        self.state = self._before_turns[turn - 1].copy()
        self.state.current_task = self.state.current_task or latest
        for narrowed in (each for made_in, each in self._narrowings if made_in >= turn):
            path_scope = self.task.path_scope.restricted(narrowed.readable, narrowed.editable)
            self.state.current_task = replace(self.task, path_scope=path_scope)
        self.report, self.tests, self.untold, self.steering = None, None, [], []

    def _prompt(self, prompted: entries.Prompted) -> None:
        parts = prompted.parts
        self.state.messages.append(Prompt(parts))
        self._note_sent(parts)
        self._show(prompted.shown)
        if self.state.plan and any(part.source == WHOLE_PLAN for part in parts):
            self.state.plan_text = self.state.seen.get(self.state.plan)
        words = [part.text for part in parts if part.source in (OBJECTIVE, USERS_WORDS)]
        self.state.said += words
        self.is_handing_over = any(part.source == HANDOVER_REQUEST for part in parts)
        if not prompted.aside:
            self.state.has_initial_context, self.untold = True, []
        elif words:
            self.steering = []

    def _reply(self, reply: Reply, response_id: str | None) -> None:
        self.state.messages.append(reply)
        self.open_calls = list(reply.calls)
        self.state.response_id = response_id
        if not self.is_handing_over:
            self.steps += 1
            self.progress.step()

    def _close_call(self, ran: entries.ToolRan) -> None:
        call = self.open_calls.pop(0)
        self.state.messages.append(ran.result)
        self.calls[call.name] += 1
        self.progress.called(call, self.draft, failed=ran.result.failed)
        if ran.result.failed:
            self.failures[call.name, call.arguments] += 1
        else:
            del self.failures[call.name, call.arguments]
        self._show(ran.shown)
        self._change(ran.changes)
        if ran.delivered:
            self._note_sent([ran.delivered])
            self.state.delivered.append(replace(ran.delivered, text=ran.result.text))
        self.state.touched.update(ran.held_back, (change.path for change in ran.changes))
        if ran.whole:
            self.outputs.append(ran.whole)
        if ran.said:
            self.state.said.append(ran.said)
        if ran.todo is not None:
            self.state.todo = ran.todo

    def _note_joined_locks(self, changes: Iterable[FileChange]) -> None:
        for change in changes:
            drafted = self.draft.by_new.get(change.path)
            if drafted is None or drafted.text == self.joined_locks.get(change.path):
                self.joined_locks[change.path] = change.text

    def _review(self, reviewed: entries.Reviewed) -> None:
        self._change(reviewed.changes)
        self.untold.append(reviewed)
        if reviewed.accepted:
            self.accepts.append(Accepted(len(self.accepts) + 1, self.turns, reviewed.hunks, reviewed.edits))
        elif reviewed.drops_plan or any(change.path == self.state.plan for change in reviewed.changes):
            self.state.plan = None
            if (task := self.state.current_task) and task.is_plan:
                self.state.current_task = replace(task, is_plan=False, path_scope=task.path_scope.writable())

    def _end_write(self, entry: entries.Reviewed | entries.Undone) -> None:
        if self.write_state == "open" and self.last_write and self.last_write.outcome == entry:
            self.write_state = "committed"

    def _compact(self, compacted: entries.Compacted) -> None:
        self.state.messages = list(compacted.messages)
        self.state.response_id = None
        self.state.sources = {}
        results = {message.text for message in self.state.messages if isinstance(message, ToolResult)}
        self.state.delivered = [part for part in self.state.delivered if part.text in results]
        prompts = (message for message in self.state.messages if isinstance(message, Prompt))
        self._note_sent([*(part for prompt in prompts for part in prompt.parts), *self.state.delivered])
        self.is_handing_over &= compacted.layer == "cleared"
        if compacted.layer == "summarised":
            self.state.seen, self.state.seen_whole = {}, {}

    def _note_sent(self, parts: Iterable[ContentPart]) -> None:
        self.state.sources.update((part.source, part.version) for part in parts if part.source)

    def _show(self, shown: Sequence[Shown]) -> None:
        self.state.seen.update((file.path, file.text) for file in shown)
        self.state.seen_whole.update((file.path, file.text) for file in shown if file.is_whole)
        self.state.touched.update(file.path for file in shown)

    def _change(self, changes: tuple[FileChange, ...]) -> None:
        if changes:
            self.state.draft = self.draft.after(changes)
            self.report = None
            self.is_tested = False

    def _forget_reasoning(self) -> None:
        """Drops signed reasoning after a reset, since its signature covers all that came before."""
        self.state.messages = [
            replace(m, native=()) if isinstance(m, Reply) else m for m in self.state.messages
        ]
        self.state.response_id = None

    def _extend_result(self, call_id: str, text: str) -> None:
        for index in reversed(range(len(self.state.messages))):
            result = self.state.messages[index]
            if isinstance(result, ToolResult) and result.call_id == call_id:
                self.state.messages[index] = replace(result, text=f"{result.text}\n{text}")
                return
