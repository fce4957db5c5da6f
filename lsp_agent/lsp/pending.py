"""The reviews that wait for the user, as the editor was last told of them."""

from lsp_agent.core.checks import Verdict
from lsp_agent.core.events import Event, Finished, ReviewChanged, Started
from lsp_agent.core.review import Review


class PendingReviews:
    def __init__(self) -> None:
        self.by_session: dict[str, ReviewChanged] = {}  # the latest to arrive is last
        self.verdicts: dict[str, Verdict] = {}  # the last that the user could see of each

    def follow(self, event: Event) -> ReviewChanged | None:
        """Gives the review if the event changes what is to be drawn of it."""
        match event:
            case Started(session, root):
                # Its draft is about to change, and an edit is not shown before it is checked.
                return self._keep(ReviewChanged(session, root, Review(), ""))
            case Finished(session, root):
                return self._keep(ReviewChanged(session, root, event.review, event.diff))
            case ReviewChanged():
                return self._keep(event)
        return None

    def _keep(self, pending: ReviewChanged) -> ReviewChanged | None:
        if not pending.review.files:
            self.verdicts.pop(pending.session, None)
            return pending if self.by_session.pop(pending.session, None) else None
        self.by_session[pending.session] = pending
        if report := pending.review.report:
            self.verdicts[pending.session] = report.verdict
        return pending
