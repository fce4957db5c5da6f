"""The tool executor: runs a reply's calls, holds them to the task's paths, and logs each result.

Reads and sub-agents run together and the rest one by one. Results keep the order of the calls.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from lsp_agent.agent.dependencies import LoopDependencies
from lsp_agent.agent.journal import Journal
from lsp_agent.core.entries import ToolRan
from lsp_agent.core.errors import ToolError
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import ToolCall, ToolResult
from lsp_agent.core.terminal_output import plain, trimmed
from lsp_agent.core.text import FileText
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.permissions import require_editable
from lsp_agent.transcript import Transcript
from lsp_agent.transcript.feedback import error_text
from lsp_agent.workspace.rebasing import rebased
from lsp_agent.workspace.snapshot import Snapshot

CANCELLED = ToolError("cancelled", "The user stopped the turn before this call finished. It changed nothing.")
INTERRUPTED = ToolError("interrupted", "The session ended before this call finished. It changed nothing.")
_UNANSWERED = ToolError("not_now", "This call was not made, because your question has no answer yet.")
_UNKNOWN = ToolError(
    "outcome_unknown",
    "This call was cut short. The draft is unchanged, but whether it did anything else is unknown.",
    "It was not run again. Look at what it did before you repeat it.",
)
# Characters of results for each token of room: in one result, and in those of one reply.
_ONE_RESULT, _ALL_RESULTS = 0.5, 0.8
_MIN_CHARACTERS, _MAX_CHARACTERS = 2000, 32_000
_FRAME = 1.5  # what line numbers and tags may add

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    last_edit: str | None = None  # the id of the last call that changed the draft
    done: str | None = None
    question: str | None = None  # that nobody was there to answer

    @property
    def edited(self) -> bool:
        return self.last_edit is not None


async def run_calls(journal: Journal, deps: LoopDependencies, calls: Sequence[ToolCall]) -> Batch:
    batch = Batch()
    failed = False
    transcript = journal.transcript
    share = transcript.room * min(_ONE_RESULT, _ALL_RESULTS / (len(calls) or 1))
    characters = int(min(max(share, _MIN_CHARACTERS), _MAX_CHARACTERS))
    try:
        for together in _rounds(calls, deps):
            if batch.question:
                close_open_calls(journal, _UNANSWERED)
                break
            if any(call.name == "shell" for call in together):
                await deps.install()  # an earlier call of this reply may have changed a manifest
            journal.report("working", f"Running {', '.join(dict.fromkeys(call.name for call in together))}")
            if any(map(deps.acts_outside, together)):
                await journal.flush()  # so that after a crash it is known to have been made
            snapshot = deps.view(transcript.draft)
            async with asyncio.TaskGroup() as group:
                running = [
                    group.create_task(_run(c, deps, transcript, snapshot, characters)) for c in together
                ]
                for call, task in zip(together, running, strict=True):
                    ran, outcome = await _settled(call, await task, deps, transcript, snapshot, characters)
                    journal.record(ran)
                    failed = failed or (ran.result.failed and not deps.tools.only_reads(call))
                    last_edit = call.id if ran.changes else batch.last_edit
                    batch = Batch(last_edit, outcome.done or batch.done, outcome.question)
    finally:
        close_open_calls(journal, CANCELLED, deps.acts_outside, deps.printed_by)
    # The summary was written in the belief that every edit would land.
    return replace(batch, done=None) if failed else batch


def close_open_calls(
    journal: Journal,
    reason: ToolError,
    may_have_acted: Callable[[ToolCall], bool] = lambda _: False,
    printed_by: Callable[[str], str] = lambda _: "",
) -> None:
    """Gives each call that has no result one, so that the conversation can go on."""
    for call in tuple(journal.transcript.open_calls):
        text = error_text(_UNKNOWN if may_have_acted(call) else reason)
        # It is masked before it is cut, which could cut a secret in two.
        if printed := journal.masks.hide(plain(printed_by(call.id))):
            text += "\n" + labelled("output", trimmed(printed, _MIN_CHARACTERS), state="stopped")
        journal.record(ToolRan(ToolResult(call.id, text, failed=True)))


def _rounds(calls: Sequence[ToolCall], deps: LoopDependencies) -> list[list[ToolCall]]:
    rounds: list[list[ToolCall]] = []
    for only_reads, neighbours in groupby(calls, deps.tools.only_reads):
        run = list(neighbours)
        rounds += [run] if only_reads else [[call] for call in run]
    return rounds


async def _run(
    call: ToolCall, deps: LoopDependencies, transcript: Transcript, snapshot: Snapshot, characters: int
) -> ToolOutcome | ToolError:
    context = ToolContext(
        snapshot,
        transcript.task.path_scope,
        seen=dict(transcript.state.seen),
        sources=dict(transcript.state.sources),
        outputs=tuple(transcript.outputs),
        characters=characters,
        call_id=call.id,
        seen_whole=dict(transcript.state.seen_whole),
    )
    try:
        return await deps.tools.run(call, context)
    except ToolError as refusal:
        return refusal
    except Exception as error:
        logger.exception("The tool %s failed", call.name)
        return ToolError("internal_error", repr(error), "Try another way.")


async def _settled(
    call: ToolCall,
    outcome: ToolOutcome | ToolError,
    deps: LoopDependencies,
    transcript: Transcript,
    then: Snapshot,
    characters: int,
) -> tuple[ToolRan, ToolOutcome]:
    """Turns a finished call into its log entry, and the outcome that may end the turn."""
    try:
        if isinstance(outcome, ToolError):
            raise outcome
        changes = outcome.changes
        now = deps.view(transcript.draft)
        # Only what the model wrote itself can wait for instructions. A command has run by now.
        paths = tuple(file.path for file in outcome.shown) if changes else ()
        if paths and (refusal := await deps.context_builder.hold_back(now, transcript, paths)):
            return replace(_refused(call, refusal), held_back=paths), ToolOutcome("")
        if changes and now.draft != then.draft:
            changes = await asyncio.to_thread(rebased, changes, then, now)
        # The path scope holds whatever a tool checks, and may be narrower by now.
        for path in now.draft.after(changes).paths_changed_since(now.draft) if changes else ():
            require_editable(transcript.task.path_scope, path)
    except ToolError as refusal:
        return _refused(call, refusal), ToolOutcome("")
    text, whole = outcome.text, outcome.whole
    if len(text) > characters * _FRAME and not outcome.delivered:  # guidance is never cut
        text, whole = trimmed(text, characters), whole or FileText(text)
    if whole:
        path = f"output:{len(transcript.outputs) + 1}"
        text += f"\nSome lines are left out above. For all of it, read or search the path {path}."
    ran = ToolRan(
        ToolResult(call.id, text, image=outcome.image),
        changes,
        outcome.shown,
        todo=outcome.todo,
        delivered=outcome.delivered,
        whole=whole,
        said=outcome.said,
        answer=outcome.answer,
    )
    return ran, outcome


def _refused(call: ToolCall, refusal: ToolError) -> ToolRan:
    return ToolRan(ToolResult(call.id, error_text(refusal), failed=True))
