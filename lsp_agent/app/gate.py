"""The one gate for every write that nobody reviews, such as `--apply`. It passes a whole draft or nothing."""

from lsp_agent.config.settings import Settings
from lsp_agent.core.review import Review
from lsp_agent.permissions import matches
from lsp_agent.permissions.rules import patterns
from lsp_agent.transcript import Transcript

_OUR_OWN_FILES = (".lsp-agent/", ".claude/", ".codex/")  # an edit there could loosen a rule, or alter a hook


def why_not_unreviewed(review: Review) -> str | None:
    """The reason why a draft may not be written without a review, if there is one."""
    if any(hunk.conflict for hunk in review.hunks):
        return "part of it conflicts with your changes"
    if review.report is None:
        return "its verdict is out of date"
    if not review.report.acceptable:
        return f"it is {review.report.verdict}"
    tests = review.tests
    if tests.status == "failed":
        return "the tests fail"
    if tests.command and tests.status != "passed" and not tests.is_excused:
        return (
            f"the tests have not passed on it: {tests.detail}" if tests.detail else "the tests have not run"
        )
    return None


def mode_accepts(settings: Settings, transcript: Transcript, review: Review) -> bool:
    """Whether the mode `accept_verified` takes a draft. It asks for more than the gate does."""
    guarded = (*patterns(settings.permissions.ask, "edit"), *_OUR_OWN_FILES)
    if settings.mode != "accept_verified" or why_not_unreviewed(review):
        return False
    if any(matches(guarded, path.lower()) or matches(guarded, path) for path in transcript.draft.paths):
        return False
    is_finished = transcript.state.ended is not None and transcript.state.ended.state == "needs_review"
    return is_finished and review.report is not None and review.report.verdict == "verified"
