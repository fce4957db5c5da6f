"""The status bar: what most needs the user's eye, of all the sessions."""

from collections.abc import Mapping, Sequence

from lsp_agent.core.events import Activity, Asked
from lsp_agent.core.text import counted
from lsp_agent.view.conversation import Conversation
from lsp_agent.view.figures import cache_expiry, status_figures
from lsp_agent.view.pending import WORST_FIRST, PendingReviews, tests_in_brief
from lsp_agent.view.types import Status

_SETTLED = ("needs_review", "applied", "answered", "cancelled")


def status_of(
    shown: Conversation | None,
    phases: Mapping[str, Activity],
    reviews: PendingReviews,
    questions: Sequence[Asked],
) -> Status:
    totals = status_figures(shown)
    pending = [each.review for each in reviews.by_session.values()]
    if questions:
        several = f" ({len(questions)} questions)" if len(questions) > 1 else ""
        return Status("needs_you", f"needs you{several}", totals, questions[0].question.text)
    if phases:
        phase = phases.get(shown.session if shown else "", [*phases.values()][-1])
        several = f" ({len(phases)} tasks)" if len(phases) > 1 else ""
        doing = "no reply yet" if phase.is_silent else phase.phase
        return Status(phase.phase, doing + several, totals, str(phase))
    ended = shown.transcript.state.ended if shown else None
    if shown and ended and shown.awaits_reply:
        return Status("needs_you", "needs you", totals, ended.summary)
    if shown and (plan := shown.transcript.state.plan):
        is_the_only_review = len(pending) == 1 and shown.has_only_a_plan
        if not pending or is_the_only_review:
            return Status("review", "plan to approve", totals, f"{plan} waits for approval.")
    if hunks := sum(len(review.hunks) for review in pending):
        verdicts = ", ".join(dict.fromkeys(reviews.verdicts.values())) or "not checked yet"
        tests = dict.fromkeys(filter(None, (tests_in_brief(review.tests) for review in pending)))
        headlines = dict.fromkeys(review.tests.headline for review in pending)
        has_failed = any(review.tests.status == "failed" for review in pending)
        standing = min(map(reviews.standing, reviews.by_session), key=WORST_FIRST.index)
        warning = [standing] if standing in ("failing", "suppressed") else []
        return Status(
            "checking" if reviews.under_test else "needs_you" if has_failed else "review",
            " · ".join([f"{counted(hunks, 'hunk')} to review", *warning, *tests]),
            totals,
            " ".join([f"The edit is {verdicts}.", *headlines]) + cache_expiry(shown),
            standing,
        )
    if shown and ended and (ended.interrupted or ended.state not in _SETTLED):
        return Status("needs_you", "needs you", totals, shown.summary_of(ended))
    return Status("idle", "", totals, f"Ready.{cache_expiry(shown)}")
