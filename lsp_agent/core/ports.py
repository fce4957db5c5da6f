"""The outside, as the loop sees it."""

from collections.abc import Callable
from typing import Protocol

from lsp_agent.core.messages import Attempt, Delta, Request, Usage


class Model(Protocol):
    @property
    def window(self) -> int | None:
        """The most input tokens that the model takes, where that is known."""

    async def attempt(self, request: Request, on_progress: Callable[[Delta | Usage], None]) -> Attempt:
        """Send the request once. A fault is a value; only cancellation raises.

        `on_progress` also gets the usage so far, so that a cancelled request can still be billed.
        """

    def price(self, usage: Usage) -> float | None:
        """US dollars, or None when the price is unknown."""
