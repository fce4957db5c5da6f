"""The outcome of a session's job, whether it returned, was cancelled or raised."""

import asyncio
import logging
from dataclasses import dataclass

from lsp_agent.agent import Ending
from lsp_agent.core.checks import Diagnostic
from lsp_agent.core.errors import ToolError, UserError

INTERRUPTION = Ending(
    "cancelled", "The editor or the server closed while the agent worked.", interrupted=True
)
CANCELLATION = Ending("cancelled", "")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    unfixed: tuple[Diagnostic, ...] = ()


def outcome_of(work: asyncio.Future[Outcome]) -> Outcome:
    if work.cancelled():
        return Outcome(CANCELLATION)
    failure = work.exception()
    while isinstance(failure, BaseExceptionGroup):  # of checkers or calls that ran together
        failure = failure.exceptions[0]
    match failure:
        case None:
            return work.result()
        case UserError() as error:
            return Outcome(Ending("failed", error.problem, misconfigured=True, key=error.key))
        case ToolError() | OSError() as error:
            return Outcome(Ending("failed", str(error)))
        case error:
            logger.error("A turn failed", exc_info=error)
            return Outcome(Ending("failed", f"Internal error: {error!r}"))
