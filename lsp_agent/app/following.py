"""What follows a turn: failing tests go back to the model, and in one mode a good edit is accepted."""

from dataclasses import replace
from functools import partial

from lsp_agent.app import reviewing
from lsp_agent.app.gate import why_not_unreviewed
from lsp_agent.app.outcomes import Outcome
from lsp_agent.app.session import Session
from lsp_agent.app.turns import take_turn
from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.core.commands import Accept
from lsp_agent.core.ports import Editor
from lsp_agent.core.review import Review
from lsp_agent.core.suites import SuiteRun
from lsp_agent.core.tasks import Attachment, Task
from lsp_agent.guidance.plans import criteria_request
from lsp_agent.permissions import matches
from lsp_agent.permissions.rules import patterns

_TITLE = "Mend the failing tests"
_OBJECTIVE = (
    "The project's tests fail on your draft. Mend the cause, and do not weaken a test. "
    "If a test expects what the user asked to change, update it. If you cannot, say why."
)
_OUR_OWN_FILES = (".lsp-agent/", ".claude/", ".codex/")  # an edit there could loosen a rule, or alter a hook


async def follow_through(session: Session, editor: Editor | None, spent_before: float) -> None:
    settings, transcript = session.project.settings, session.transcript
    if not settings.tests.command and settings.mode == "review":
        return
    for tries_left in reversed(range(settings.tests.retries + 1)):
        turn = transcript.turns
        has_run = await session.testing.wait()
        review = await session.review()
        if not session.is_open or session.is_working or transcript.turns != turn:
            return  # the user has moved on
        budget = settings.max_cost - (session.journal.ledger.spent - spent_before)
        if not (has_run and review.tests.status == "failed" and tries_left and find_endpoint(settings)):
            break
        await session.work(_TITLE, partial(_mend, session, review.tests, budget), by_user=False)
    if settings.mode == "accept_verified" and _mode_accepts(session, review):
        command = Accept(session.id, verdict="verified", by_user=False, is_unreviewed=True)
        await reviewing.accept(session, command, editor)


async def _mend(session: Session, tests: SuiteRun, budget: float) -> Outcome:
    earlier = session.transcript.task
    lines = [f"$ {tests.command}", *session.testing.for_the_model(tests)]
    task = Task(
        "\n\n".join([_OBJECTIVE, *[criteria_request(earlier.criteria)] * bool(earlier.criteria)]),
        earlier.contract,
        replace(earlier.limits, cost=budget),
        earlier.targets,
        attachments=(Attachment("tests", "\n".join(lines)),),
        caption=_TITLE,
        by_user=False,
        criteria=earlier.criteria,
    )
    return Outcome(await take_turn(session, task), session.unfixed)


def _mode_accepts(session: Session, review: Review) -> bool:
    """The mode asks for more than the gate does. It says nothing of a draft that it leaves to the user."""
    ended = session.transcript.ended
    guarded = (*patterns(session.project.settings.permissions.ask, "edit"), *_OUR_OWN_FILES)
    is_verified = review.report is not None and review.report.verdict == "verified"
    is_guarded = any(
        matches(guarded, path.lower()) or matches(guarded, path) for path in session.transcript.draft.paths
    )
    is_finished = ended is not None and ended.state == "needs_review"
    return is_verified and is_finished and not is_guarded and why_not_unreviewed(review) is None
