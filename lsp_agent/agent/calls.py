"""Runs a reply's calls: reads together, edits one by one, and results in call order."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from lsp_agent.agent.journal import Journal
from lsp_agent.agent.parts import Parts
from lsp_agent.core.entries import ToolRan
from lsp_agent.core.errors import Refusal
from lsp_agent.core.messages import Call, ToolResult
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.permissions import require_editable
from lsp_agent.transcript.feedback import refusal_text
from lsp_agent.workspace.snapshot import Snapshot

CANCELLED = Refusal("cancelled", "The user stopped the turn before this call finished. It changed nothing.")
INTERRUPTED = Refusal("interrupted", "The session ended before this call finished. It changed nothing.")

logger = logging.getLogger(__name__)


@dataclass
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
            transcript = journal.transcript
            context = ToolContext(
                parts.view(transcript.draft), transcript.task.contract, dict(transcript.seen)
            )
            async with asyncio.TaskGroup() as group:
                running = [group.create_task(_run(call, parts, context)) for call in together]
                for call, task in zip(together, running, strict=True):
                    outcome = await task
                    if isinstance(outcome, Refusal):
                        _refuse(journal, call, outcome)
                        failed = failed or not parts.tools.only_reads(call)
                        continue
                    journal.record(ToolRan(ToolResult(call.id, outcome.text), outcome.changes, outcome.shown))
                    batch.last_edit = call.id if outcome.changes else batch.last_edit
                    batch.done = outcome.done or batch.done
    finally:
        close_open_calls(journal, CANCELLED)
    # The summary was written in the belief that every edit would land.
    return Batch(batch.last_edit) if failed else batch


def close_open_calls(journal: Journal, reason: Refusal) -> None:
    for call in tuple(journal.transcript.open_calls):
        _refuse(journal, call, reason)


def _rounds(calls: Sequence[Call], parts: Parts) -> list[list[Call]]:
    rounds: list[list[Call]] = []
    for only_reads, neighbours in groupby(calls, parts.tools.only_reads):
        run = list(neighbours)
        rounds += [run] if only_reads else [[call] for call in run]
    return rounds


async def _run(call: Call, parts: Parts, context: ToolContext[Snapshot]) -> ToolOutcome | Refusal:
    try:
        outcome = await parts.tools.run(call, context)
        for change in outcome.changes:  # the contract holds whatever a tool checks for itself
            require_editable(context.contract, change.path)
    except Refusal as refusal:
        return refusal
    except Exception as error:
        logger.exception("The tool %s failed", call.name)
        return Refusal("internal_error", f"{type(error).__name__}: {error}", "Try another way.")
    return outcome


def _refuse(journal: Journal, call: Call, refusal: Refusal) -> None:
    journal.record(ToolRan(ToolResult(call.id, refusal_text(refusal), failed=True)))
