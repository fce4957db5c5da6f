"""One request: streamed to the user, timed, priced and logged, however it ends."""

import asyncio
import random

from lsp_agent.agent.journal import Journal
from lsp_agent.agent.parts import Parts
from lsp_agent.core.entries import Requested
from lsp_agent.core.events import Streamed
from lsp_agent.core.messages import Attempt, Delta, Fault, Reply, Usage

MAX_WAIT_SECONDS = 120


async def ask(journal: Journal, parts: Parts, retries: int, purpose: str = "") -> Reply | Fault:
    """After a passing fault that will be tried again, this also waits out the delay."""
    journal.report("thinking", purpose)
    began = journal.clock()
    first_token: float | None = None
    attempt = cancelled = Attempt(Fault("cancelled", "Cancelled."))

    def on_progress(progress: Delta | Usage) -> None:
        nonlocal attempt, first_token
        if isinstance(progress, Usage):
            attempt = Attempt(cancelled.result, progress)
        else:
            first_token = journal.clock() - began if first_token is None else first_token
            if not journal.transcript.is_handing_over:
                journal.emit(Streamed(journal.session, progress))

    try:
        attempt = await parts.model.attempt(journal.transcript.request(), on_progress)
    finally:
        usage, price = attempt.usage, parts.model.price
        uncached = Usage(input=usage.whole_input, output=usage.output)
        # A reply with no count at all was not free: its cost is unknown.
        uncounted = isinstance(attempt.result, Reply) and usage == Usage()
        cost, uncached_cost = (None, None) if uncounted else (price(usage), price(uncached))
        journal.record(Requested(attempt, cost, uncached_cost, journal.clock() - began, first_token))

    result = attempt.result
    if isinstance(result, Fault) and result.kind == "passing" and retries < parts.max_retries:
        await _wait(journal, result, retries, parts.max_retries)
    return result


async def _wait(journal: Journal, fault: Fault, retries: int, max_retries: int) -> None:
    backoff = 0.5 * 2**retries * random.uniform(0.75, 1)
    seconds = min(backoff if fault.retry_after is None else fault.retry_after, MAX_WAIT_SECONDS)
    journal.report("retrying", f"{fault.message} Retry {retries + 1} of {max_retries} in {seconds:.1f} s.")
    await asyncio.sleep(seconds)
