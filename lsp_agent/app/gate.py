"""The one gate for every write that nobody reviews, such as `--apply`. It passes a whole draft or nothing."""

from lsp_agent.core.review import Review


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
    if tests.command and tests.status != "passed" and review.needs_tests:
        return (
            f"the tests have not passed on it: {tests.detail}" if tests.detail else "the tests have not run"
        )
    return None
