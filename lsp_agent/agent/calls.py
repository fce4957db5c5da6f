"""Runs a reply's calls: reads together, edits one by one, and results in call order."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from lsp_agent.agent.journal import Journal
from lsp_agent.agent.parts import Parts
from lsp_agent.core.entries import ToolRan
from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Call, ToolResult
from lsp_agent.core.tools import ToolContext
from lsp_agent.permissions import require_editable
from lsp_agent.transcript import Transcript
from lsp_agent.transcript.feedback import refusal_text

CANCELLED = Refusal("cancelled", "The user stopped the turn before this call finished. It changed nothing.")
INTERRUPTED = Refusal("interrupted", "The session ended before this call finished. It changed nothing.")
_UNKNOWN = Refusal(
    "outcome_unknown",
    "This call was cut short. The draft is unchanged, but whether it did anything else is unknown.",
    "It was not run again. Look at what it did before you repeat it.",
)
_ACT_OUTSIDE = ("shell", "use_tool")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    last_edit: str | None = None  # the id of the last call that changed the draft
    done: str | None = None

    @property
    def edited(self) -> bool:
        return self.last_edit is not None


async def run_calls(journal: Journal, parts: Parts, calls: Sequence[Call]) -> Batch:
    batch, failed = Batch(), False
    try:
        for together in _rounds(calls, parts):
            journal.report("working", f"Running {', '.join(dict.fromkeys(call.name for call in together))}")
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(_run(call, parts, journal.transcript)) for call in together]
                for call, task in zip(together, running, strict=True):
                    ran, done = await task
                    journal.record(_with_its_name(ran, journal.transcript))
                    failed = failed or (ran.result.failed and not parts.tools.only_reads(call))
                    batch = Batch(call.id if ran.changes else batch.last_edit, done or batch.done)
    finally:
        close_open_calls(journal, CANCELLED)
    # The summary was written in the belief that every edit would land.
    return Batch(batch.last_edit) if failed else batch


def close_open_calls(journal: Journal, reason: Refusal) -> None:
    for call in tuple(journal.transcript.open_calls):
        journal.record(_refused(call, _UNKNOWN if call.name in _ACT_OUTSIDE else reason))


def _rounds(calls: Sequence[Call], parts: Parts) -> list[list[Call]]:
    rounds: list[list[Call]] = []
    for only_reads, neighbours in groupby(calls, parts.tools.only_reads):
        run = list(neighbours)
        rounds += [run] if only_reads else [[call] for call in run]
    return rounds


async def _run(call: Call, parts: Parts, transcript: Transcript) -> tuple[ToolRan, str | None]:
    """Gives the entry to log, and the call's closing summary if it had one."""
    snapshot, contract = parts.view(transcript.draft), transcript.task.contract
    context = ToolContext(
        snapshot, contract, dict(transcript.seen), dict(transcript.sources), tuple(transcript.outputs)
    )
    try:
        outcome = await parts.tools.run(call, context)
        for change in outcome.changes:  # the contract holds whatever a tool checks, and may be narrower now
            require_editable(transcript.task.contract, change.path)
        # Only what the model wrote itself can wait for instructions. A command has run by now.
        paths = tuple(file.path for file in outcome.shown) if outcome.changes else ()
        if paths and (refusal := await parts.briefer.hold_back(snapshot, transcript, paths)):
            return replace(_refused(call, refusal), held_back=paths), None
    except Refusal as refusal:
        return _refused(call, refusal), None
    except Exception as error:
        logger.exception("The tool %s failed", call.name)
        return _refused(call, Refusal("internal_error", repr(error), "Try another way.")), None
    result = ToolResult(call.id, outcome.text)
    ran = ToolRan(result, outcome.changes, outcome.shown, (), outcome.todo, outcome.delivered, outcome.whole)
    return ran, outcome.done


def _with_its_name(ran: ToolRan, transcript: Transcript) -> ToolRan:
    if not ran.whole:
        return ran
    pointer = f"This was cut. For all of it, read or search the path output:{len(transcript.outputs) + 1}."
    return replace(ran, result=replace(ran.result, text=f"{ran.result.text}\n{pointer}"))


def _refused(call: Call, refusal: Refusal) -> ToolRan:
    return ToolRan(ToolResult(call.id, refusal_text(refusal), failed=True))
