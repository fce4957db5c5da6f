"""The buttons for the next step: past a failure, or on from an accept."""

from lsp_agent.core.commands import COMMIT
from lsp_agent.core.events import Activity
from lsp_agent.transcript import Transcript
from lsp_agent.view.conversation import Conversation
from lsp_agent.view.types import Step


def steps_of(conversation: Conversation, activity: Activity | None) -> tuple[Step, ...]:
    state = conversation.transcript.state
    if activity:
        is_stuck = activity.is_silent or activity.phase == "retrying"
        return (Step("Switch Model and Retry", "choose_model", ""),) if is_stuck else ()
    report = conversation.transcript.report
    is_ready = state.ended and state.ended.state == "needs_review" and not state.ended.key
    if is_ready and conversation.transcript.draft and report and report.acceptable and report.lacks_answer:
        return (Step("Check Again", "none", ""),)  # the report says how to install what is missing
    if not (state.ended and state.asked and (state.ended.key or state.ended.state == "failed")):
        return () if conversation.is_outside_git else _after_an_accept(conversation.transcript)
    # With no conversation, as after a fix that had no model, there is nothing to continue.
    message = "" if state.messages else "/retry"
    switch = Step("Switch Model and Retry", "choose_model", message)
    if key := state.ended.key:
        return Step("Set API Key and Retry", "set_key", message, key.variables), switch
    return Step("Retry", "none", message), switch


def _after_an_accept(transcript: Transcript) -> tuple[Step, ...]:
    is_busy = transcript.draft or transcript.is_unfinished or transcript.is_planning
    if is_busy or not transcript.standing_accepts:
        return ()
    report = Step("Pull Request Text", "none", "/pr-text")
    return (Step("Commit", "none", COMMIT), report) if transcript.uncommitted else (report,)
