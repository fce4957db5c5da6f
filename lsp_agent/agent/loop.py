"""Runs one turn of the agent loop, from the task to the state that it ends in."""

from lsp_agent.agent.compaction import Compactor
from lsp_agent.agent.dependencies import Ending, LoopDependencies
from lsp_agent.agent.executor import run_calls
from lsp_agent.agent.journal import Journal
from lsp_agent.agent.request import ask, count_tokens
from lsp_agent.core.checks import Report
from lsp_agent.core.entries import Checked, Prompted
from lsp_agent.core.labels import labelled
from lsp_agent.core.messages import ContentPart, Reply
from lsp_agent.core.tasks import TurnState
from lsp_agent.core.text import counted
from lsp_agent.transcript.feedback import report_text, steering_parts
from lsp_agent.transcript.progress import STOP_AFTER

MAX_CUT_OFF_REPLIES = 2
MAX_OBJECTIONS = 3
_OBJECTION = "One of the user's hooks says that you are not finished. Deal with its reason."
_CUT_OFF = "Your last reply hit the output limit, so none of it was used. Do the work in smaller calls."
_EMPTY = "Your last reply was empty. Call a tool, or answer in words."
_NOT_FINISHED = "You said that you are finished, but the checkers disagree."


async def run_turn(journal: Journal, deps: LoopDependencies) -> Ending:
    transcript = journal.transcript
    reminded, objections = False, 0
    invited = False  # by the last check, to explain why its `done` did not hold
    _pass_on_steering(journal)  # what the last turn did not live to hear
    while True:
        reply = await _next_reply(journal, deps)
        if isinstance(reply, Ending):
            return reply
        batch = await run_calls(journal, deps, reply.calls)
        install_failed = await deps.install()
        report = await _check(journal, deps, tell=batch.last_edit) if batch.edited else None
        if batch.question and not transcript.steering:
            return Ending("needs_input", batch.question)
        explains, invited = invited, False
        summary = batch.done if reply.calls else reply.text
        if summary is None or install_failed:
            continue
        if batch.edited:
            is_over = report is None or report.acceptable
            invited = report is not None and report.verdict == "failing"
        else:
            report = await _check(journal, deps)
            is_over = report is None or report.verdict != "failing" or reminded or explains
            if report and not is_over:
                reminded = True
                told = report_text(report, transcript.task.path_scope)
                _tell(
                    journal,
                    ContentPart("status", labelled("agent_status", _NOT_FINISHED)),
                    ContentPart("diagnostics", told),
                )
        if (
            is_over
            and objections < MAX_OBJECTIONS
            and (why := await deps.hooks.on_stop(summary, again=objections > 0))
        ):
            is_over, objections = False, objections + 1
            _tell(
                journal,
                ContentPart("status", labelled("agent_status", _OBJECTION)),
                ContentPart("tool_results", labelled("output", why, source="hooks")),
            )
        if is_over and not transcript.steering:
            return Ending(None, summary)


async def _next_reply(journal: Journal, deps: LoopDependencies) -> Reply | Ending:
    transcript = journal.transcript
    compactor = Compactor(journal, deps)
    retries = cut_offs = 0
    has_overflowed = was_empty = False
    while True:
        await _add_context(journal, deps)
        if ending := _limit_reached(journal):
            return ending
        await count_tokens(journal, deps)
        if compactor.is_due:
            if ending := await compactor.make_room(overflowed=False) or _limit_reached(journal):
                return ending
            await _add_context(journal, deps)
        if deps.checker and transcript.task.path_scope.editable:
            deps.checker.anticipate(deps.view(transcript.draft), tuple(transcript.state.seen))
        _pass_on_steering(journal)

        reply = await ask(journal, deps, retries)
        if isinstance(reply, Reply):
            # After its edits, a model may well have nothing to add.
            if reply.calls or reply.text.strip() or transcript.draft:
                return reply
            if was_empty:
                return Ending("failed", "The model gave an empty reply twice.")
            was_empty = True
            journal.report("retrying", "The reply was empty. Asking again.")
            _tell(journal, ContentPart("status", labelled("agent_status", _EMPTY)))
        elif reply.kind == "retryable":
            retries += 1
        elif reply.kind == "cut_off" and cut_offs < MAX_CUT_OFF_REPLIES:
            cut_offs += 1
            journal.report("retrying", f"{reply.message} Asking for smaller steps.")
            _tell(journal, ContentPart("status", labelled("agent_status", _CUT_OFF)))
        elif (
            reply.kind == "overflow" and not has_overflowed and not await compactor.make_room(overflowed=True)
        ):
            has_overflowed = True
        else:
            state: TurnState = "context_exhausted" if reply.kind == "overflow" else "failed"
            return Ending(state, reply.message, misconfigured=reply.kind == "setup", key=reply.key)


def _limit_reached(journal: Journal) -> Ending | None:
    transcript, limits, ledger = journal.transcript, journal.transcript.task.limits, journal.ledger
    if transcript.steps >= limits.steps:
        return Ending("step_limit", f"Stopped at the limit of {counted(limits.steps, 'step')} (max_steps).")
    if ledger.turn_cost >= limits.cost:
        return Ending(
            "cost_limit", f"Stopped at the cost limit (max_cost), with {ledger.bill.cost_in_words} spent."
        )
    if transcript.progress.fruitless_steps >= STOP_AFTER:
        return Ending("failed", f"Stopped: {STOP_AFTER} steps in a row only failed or repeated earlier ones.")
    return None


async def _add_context(journal: Journal, deps: LoopDependencies) -> None:
    transcript = journal.transcript
    if prompt := await deps.context_builder.next_prompt(
        deps.view(transcript.draft), transcript, journal.ledger
    ):
        journal.record(prompt)


async def _check(journal: Journal, deps: LoopDependencies, tell: str | None = None) -> Report | None:
    """Checks the draft, if there is anything to judge. `tell` is the call whose result gets the report."""
    transcript = journal.transcript
    is_due = transcript.task.path_scope.editable and (transcript.draft or transcript.task.targets)
    if not (deps.checker and is_due):
        return None
    journal.report("checking")
    report = await deps.checker.check(deps.view(transcript.draft), transcript.task.targets)
    journal.record(Checked(report, tell, report_text(report, transcript.task.path_scope) if tell else ""))
    return report


def _pass_on_steering(journal: Journal) -> None:
    if steering := journal.transcript.steering:
        _tell(journal, *steering_parts(steering))


def _tell(journal: Journal, *parts: ContentPart) -> None:
    journal.record(Prompted(parts, aside=True))
