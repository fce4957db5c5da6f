"""One turn, from the task to the state that it ends in."""

from dataclasses import dataclass

from lsp_agent.agent.asking import ask
from lsp_agent.agent.calls import run_calls
from lsp_agent.agent.journal import Journal
from lsp_agent.agent.parts import Parts
from lsp_agent.core.billing import dollars
from lsp_agent.core.checks import Report
from lsp_agent.core.entries import Checked, Prompted
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import Fault, Piece
from lsp_agent.core.tasks import TurnState
from lsp_agent.core.text import counted
from lsp_agent.transcript.feedback import report_text

MAX_CUT_OFF_REPLIES = 2
_CUT_OFF = "Your last reply hit the output limit, so none of it was used. Do the work in smaller calls."
_NOT_FINISHED = "You said that you are finished, but the checkers disagree."


@dataclass(frozen=True)
class Ending:
    state: TurnState | None  # None when the model finished: the draft then decides
    summary: str
    misconfigured: bool = False


async def run_turn(journal: Journal, parts: Parts) -> Ending:
    transcript = journal.transcript
    retries = cut_offs = 0
    reminded = False
    while True:
        snapshot = parts.view(transcript.draft)
        if prompt := await parts.briefer.brief(snapshot, transcript, journal.ledger):
            journal.record(prompt)
        if ending := _limit_reached(journal):
            return ending
        if transcript.task.contract.editable:
            parts.checker.anticipate(snapshot, tuple(transcript.seen))

        reply = await ask(journal, parts, retries)
        if isinstance(reply, Fault):
            if reply.kind == "passing" and retries < parts.max_retries:
                retries += 1
            elif reply.kind == "cut_off" and cut_offs < MAX_CUT_OFF_REPLIES:
                cut_offs += 1
                _tell(journal, Piece("status", labelled("agent_status", _CUT_OFF)))
            else:
                state: TurnState = "context_exhausted" if reply.kind == "overflow" else "failed"
                return Ending(state, reply.message, misconfigured=reply.kind == "setup")
            continue
        retries = 0

        batch = await run_calls(journal, parts, reply.calls)
        summary = batch.done if reply.calls else reply.text
        if batch.edited:
            report = await _check(journal, parts, tell=batch.last_edit)
            if summary is not None and (report is None or report.acceptable):
                return Ending(None, summary)
        elif summary is not None:
            report = await _check(journal, parts)
            if report is None or report.verdict != "failing" or reminded:
                return Ending(None, summary)
            reminded = True
            status = Piece("status", labelled("agent_status", _NOT_FINISHED))
            _tell(journal, status, Piece("diagnostics", report_text(report, transcript.task.contract)))


def _limit_reached(journal: Journal) -> Ending | None:
    limits, ledger = journal.transcript.task.limits, journal.ledger
    if journal.transcript.steps >= limits.steps:
        return Ending("step_limit", f"Stopped at the limit of {counted(limits.steps, 'step')} (max_steps).")
    if ledger.turn_cost >= limits.cost:
        return Ending(
            "cost_limit", f"Stopped at the cost limit (max_cost), with {dollars(ledger.bill.cost)} spent."
        )
    room = journal.transcript.room
    if ledger.next_request_tokens > room:
        size = f"about {ledger.next_request_tokens:,} tokens"
        return Ending(
            "context_exhausted", f"Stopped: the next request has {size}, and the limit is {room:,}."
        )
    return None


async def _check(journal: Journal, parts: Parts, tell: str | None = None) -> Report | None:
    """None when there is nothing to judge. `tell` names the call whose result carries the report."""
    transcript = journal.transcript
    if not transcript.task.contract.editable or not (transcript.draft or transcript.task.targets):
        return None
    journal.report("checking")
    report = await parts.checker.check(parts.view(transcript.draft), transcript.task.targets)
    journal.record(Checked(report, tell, report_text(report, transcript.task.contract) if tell else ""))
    return report


def _tell(journal: Journal, *pieces: Piece) -> None:
    journal.record(Prompted(pieces))
