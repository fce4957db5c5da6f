"""The reviews that wait for the user, as the editor was last told of them."""

import asyncio

from lsp_agent.core.checks import Verdict
from lsp_agent.core.events import Event, Finished, ReviewChanged, Started
from lsp_agent.core.review import Review
from lsp_agent.core.test_results import TestRun
from lsp_agent.view.types import Standing

WORST_FIRST: tuple[Standing, ...] = (
    "failing",
    "tests_failed",
    "suppressed",
    "unchecked",
    "checking",
    "verified",
)


def tests_in_brief(tests: TestRun) -> str:
    """Such as "tests passed". Empty for a project with no test command."""
    return f"tests {tests.status.replace('_', ' ')}" if tests.command else ""


class PendingReviews:
    def __init__(self) -> None:
        self.by_session: dict[str, ReviewChanged] = {}  # the latest to arrive is last
        self.verdicts: dict[str, Verdict] = {}  # the last that the user could see of each
        self.withdrawn: dict[str, Review] = {}  # what each showed before the work that is under way
        self._failed: set[str] = set()  # by their last test run, which typing has not mended
        self._changed = asyncio.Event()

    @property
    def under_test(self) -> list[str]:
        return [name for name, each in self.by_session.items() if each.review.tests.status == "running"]

    def standing(self, session: str) -> Standing:
        """A bad edit stays bad while its verdict is taken again."""
        review, verdict = self.by_session[session].review, self.verdicts.get(session)
        if verdict in ("failing", "suppressed"):
            return verdict
        if session in self._failed:
            return "tests_failed"
        return review.report.verdict if review.report else "checking"

    async def tests_ended(self, session: str) -> None:
        while session in self.under_test:
            self._changed.clear()
            await self._changed.wait()

    def follow(self, event: Event) -> ReviewChanged | None:
        """Takes in an event, and returns the review if it must be drawn again."""
        match event:
            case Started(session, root):
                if shown := self.by_session.get(session):
                    self.withdrawn[session] = shown.review
                # Its draft is about to change, and an edit is not shown before it is checked.
                return self._keep(ReviewChanged(session, root, Review(), ""))
            case Finished(session, root):
                self.withdrawn.pop(session, None)
                return self._keep(ReviewChanged(session, root, event.review, event.diff))
            case ReviewChanged():
                return self._keep(event)
        return None

    def _keep(self, pending: ReviewChanged) -> ReviewChanged | None:
        self._changed.set()
        if pending.review.tests.status == "failed" and pending.review.files:
            self._failed.add(pending.session)
        elif pending.review.tests.status != "not_run" or not pending.review.files:
            self._failed.discard(pending.session)
        if not pending.review.files:
            self.verdicts.pop(pending.session, None)
            return pending if self.by_session.pop(pending.session, None) else None
        self.by_session[pending.session] = pending
        if report := pending.review.report:
            self.verdicts[pending.session] = report.verdict
        return pending
