"""Shows on standard error what the agent is doing."""

import asyncio
import json
import time

from lsp_agent.cli.terminal import Terminal
from lsp_agent.core.entries import (
    Checked,
    Committed,
    Compacted,
    Delegated,
    Drafted,
    Entry,
    Narrowed,
    Requested,
    Steered,
    Stepped,
    Tested,
    ToolRan,
)
from lsp_agent.core.events import (
    Activity,
    Event,
    Finished,
    Logged,
    Notice,
    ReviewChanged,
    RunningCheckers,
    Streamed,
)
from lsp_agent.core.messages import Reply, ToolCall

_STREAM_TAIL = 70
_TICKS_BETWEEN_LINES = 10  # where a line cannot be rewritten, and the same checkers are still at work
_QUIET_SECONDS = 15.0  # there, the longest time with no line, whatever is slow


class Progress:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._streamed = ""
        self._calls: dict[str, ToolCall] = {}
        self._checkers_named: set[str] = set()
        self._ticks_unsaid = 0
        self._reminder: asyncio.TimerHandle | None = None

    def show(self, event: Event) -> None:
        match event:
            case Activity(phase="retrying"):
                self._terminal.say(str(event), "yellow")
            case Activity(checkers=RunningCheckers() as running):
                self.show_checkers(running)
            case Activity():
                self._streamed = ""
                self._show_status(str(event))
            case Streamed(delta=delta) if delta.channel != "call":
                self._streamed = (self._streamed + delta.text)[-_STREAM_TAIL:]
                self._terminal.show_status(f"Thinking: {self._streamed}")
            case Logged(record=record):
                self._show_entry(record.entry)
            case Notice(level, message):
                self._terminal.say(message, "" if level == "info" else "yellow")
            case Finished(review=review) if review.tests.status == "running":
                self._show_status(f"Running {review.tests.command or 'the imports'}")
            case ReviewChanged(review=review) if review.tests.status == "running" and review.tests.detail:
                self._show_status(review.tests.headline)
            case Finished() | ReviewChanged():
                self._stop_reminding()
                self._terminal.clear_status()

    def show_checkers(self, running: RunningCheckers) -> None:
        self._stop_reminding()
        self._terminal.show_status(str(running))
        self._ticks_unsaid += 1
        is_news = not self._checkers_named.issuperset(running.seconds)
        if not self._terminal.err.is_terminal and (is_news or self._ticks_unsaid >= _TICKS_BETWEEN_LINES):
            self._terminal.say(f"  {running}", "dim")
            self._checkers_named = set(running.seconds)
            self._ticks_unsaid = 0

    def _show_status(self, text: str) -> None:
        self._terminal.show_status(text)
        self._stop_reminding()
        if not self._terminal.err.is_terminal:
            self._remind_later(text, time.monotonic())

    def _remind_later(self, text: str, since: float) -> None:
        def remind() -> None:
            self._terminal.say(f"  {text} ({time.monotonic() - since:.0f} s)", "dim")
            self._remind_later(text, since)

        self._reminder = asyncio.get_running_loop().call_later(_QUIET_SECONDS, remind)

    def _stop_reminding(self) -> None:
        if self._reminder:
            self._reminder.cancel()

    def _show_entry(self, entry: Entry) -> None:
        match entry:
            case Requested(attempt) if isinstance(attempt.result, Reply):
                self._calls = {call.id: call for call in attempt.result.calls}
            case ToolRan(result, changes) if call := self._calls.get(result.call_id):
                if result.failed:
                    self._terminal.say(
                        f"  {call.name} failed: {json.loads(result.text)['message'][:200]}", "dim"
                    )
                else:
                    paths = ", ".join(
                        change.path for change in changes if call.name in ("edit", "apply_patch")
                    )
                    subject = paths or call.subject
                    self._terminal.say(f"  {call.name} {subject}", "dim")
            case Delegated(agent=agent, calls=calls):
                for made in calls:
                    self._terminal.say(f"    {agent}: {made}", "dim")
            case Compacted(layer, tokens_before=before):
                self._terminal.say(f"  compacted {before:,} tokens ({layer})", "dim")
            case Stepped(step, result) if result:
                self._terminal.say(f"  step {step} is done", "dim")
            case Drafted(summary=summary, install=install) if install:
                for line in summary.splitlines():
                    self._terminal.say(f"  {line}", "dim" if install == "done" else "yellow")
            case Committed():
                self._terminal.say(str(entry), "green")
            case Steered():
                self._terminal.say("  your message goes with the next step", "dim")
            case Narrowed(path_scope):
                self._terminal.say(
                    f"  the task is {'narrowed' if path_scope.within else 'unrestricted'}", "dim"
                )
            case Tested(run):
                detail = f", {run.detail}" if run.detail else ""
                self._terminal.say(f"  tests: {run.status.replace('_', ' ')}{detail}", "dim")
            case Checked(report, call_id) if call_id:
                reason = f", {report.reason}" if report.reason else ""
                self._terminal.say(f"  check: {report.verdict}{reason}", "dim")
