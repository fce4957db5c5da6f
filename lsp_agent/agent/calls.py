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
                    journal.record(ran)
                    failed = failed or (ran.result.failed and not parts.tools.only_reads(call))
                    batch = Batch(call.id if ran.changes else batch.last_edit, done or batch.done)
    finally:
        close_open_calls(journal, CANCELLED)
    # The summary was written in the belief that every edit would land.
    return Batch(batch.last_edit) if failed else batch


def close_open_calls(journal: Journal, reason: Refusal) -> None:
    for call in tuple(journal.transcript.open_calls):
        journal.record(_refused(call, reason))


def _rounds(calls: Sequence[Call], parts: Parts) -> list[list[Call]]:
    rounds: list[list[Call]] = []
    for only_reads, neighbours in groupby(calls, parts.tools.only_reads):
        run = list(neighbours)
        rounds += [run] if only_reads else [[call] for call in run]
    return rounds


async def _run(call: Call, parts: Parts, transcript: Transcript) -> tuple[ToolRan, str | None]:
    """Gives the entry to log, and the call's closing summary if it had one."""
    snapshot, contract = parts.view(transcript.draft), transcript.task.contract
    context = ToolContext(snapshot, contract, dict(transcript.seen), dict(transcript.sources))
    try:
        outcome = await parts.tools.run(call, context)
        paths = tuple(change.path for change in outcome.changes)
        for path in paths:  # the contract holds whatever a tool checks for itself
            require_editable(contract, path)
        if paths and (refusal := await parts.briefer.hold_back(snapshot, transcript, paths)):
            return replace(_refused(call, refusal), held_back=paths), None
    except Refusal as refusal:
        return _refused(call, refusal), None
    except Exception as error:
        logger.exception("The tool %s failed", call.name)
        return _refused(call, Refusal("internal_error", repr(error), "Try another way.")), None
    result = ToolResult(call.id, outcome.text)
    ran = ToolRan(result, outcome.changes, outcome.shown, todo=outcome.todo, delivered=outcome.delivered)
    return ran, outcome.done


def _refused(call: Call, refusal: Refusal) -> ToolRan:
    return ToolRan(ToolResult(call.id, refusal_text(refusal), failed=True))
