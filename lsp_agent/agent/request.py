"""Makes one request to the model: streams it to the user, retries it, prices it and logs it."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace

from lsp_agent.agent.dependencies import LoopDependencies
from lsp_agent.agent.journal import Journal
from lsp_agent.core.entries import Counted, Requested
from lsp_agent.core.events import Streamed
from lsp_agent.core.messages import Attempt, Delta, Fault, Reply, Segment, Usage
from lsp_agent.core.text import counted, estimate_tokens
from lsp_agent.ledger.truncation import was_truncated

SILENCE_SECONDS = 20.0
_MAX_BACKOFF_SECONDS = 60
_TRUNCATED = (
    "The server of {model} counts far fewer tokens than it was sent, "
    "so it seems to drop part of each request. Give it a larger context "
    '(for Ollama, OLLAMA_CONTEXT_LENGTH), and set models."{model}".window to fit.'
)


class _Silence:
    """Tells the user when the model has sent nothing for a long time, and when it goes on."""

    def __init__(self, journal: Journal, model: str, purpose: str) -> None:
        self._journal = journal
        self._model = model
        self._purpose = purpose
        self._is_told = False
        self._timer = asyncio.get_running_loop().call_later(SILENCE_SECONDS, self._tell)

    def end(self) -> None:
        if self._is_told:
            self._is_told = False
            self._journal.report("thinking", self._purpose)
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(SILENCE_SECONDS, self._tell)

    def stop_watching(self) -> None:
        self._timer.cancel()

    def _tell(self) -> None:
        self._is_told = True
        detail = f"{self._model} has sent nothing for over {SILENCE_SECONDS:.0f} s. It may be busy or stuck"
        self._journal.report("thinking", detail, is_silent=True)


async def ask(journal: Journal, deps: LoopDependencies, retries: int, purpose: str = "") -> Reply | Fault:
    """Makes one request. A retryable fault is returned only if retries are left, and after its delay."""
    journal.report("thinking", purpose)
    request = journal.transcript.request()
    began = journal.clock()
    first_token: float | None = None
    streamed: list[Delta] = []
    attempt = cancelled = Attempt(Fault("cancelled", "Cancelled."))

    def on_progress(progress: Delta | Usage) -> None:
        nonlocal attempt, first_token
        silence.end()
        if isinstance(progress, Usage):
            attempt = Attempt(cancelled.result, progress)
        else:
            if first_token is None:
                first_token = journal.clock() - began
            streamed.append(progress)
            if not journal.transcript.is_handing_over:
                journal.emit(Streamed(journal.session, progress))

    silence = _Silence(journal, request.model, purpose)
    try:
        deps.tokenizer.expect_use()
        attempt = await deps.model.attempt(request, on_progress)
        await count_tokens(journal, deps)  # the table may have loaded meanwhile
    finally:
        silence.stop_watching()
        usage = _billable(journal, attempt, "".join(delta.text for delta in streamed))
        price = deps.model.price
        uncached = Usage(input=usage.whole_input, output=usage.output)
        # A reply with no count at all was not free: its cost is unknown.
        uncounted = isinstance(attempt.result, Reply) and usage == Usage()
        cost, uncached_cost = (None, None) if uncounted else (price(usage), price(uncached))
        seconds = journal.clock() - began
        estimated = usage != attempt.usage or attempt.is_estimate
        requested = Requested(
            replace(attempt, usage=usage), cost, uncached_cost, seconds, first_token, estimated
        )
        if attempt.result == cancelled.result and not journal.transcript.is_handing_over:
            answer = "".join(delta.text for delta in streamed if delta.channel == "text")
            requested = replace(requested, partial_text=answer)
        journal.record(requested)

    if attempt.warning:
        deps.warn(attempt.warning)
    if not attempt.is_estimate and was_truncated(request, attempt.usage):
        deps.warn(_TRUNCATED.format(model=request.model))
    result = attempt.result
    if isinstance(result, Fault) and result.kind == "retryable":
        if retries >= deps.max_retries:
            return Fault("rejected", f"{result.message} Gave up after {counted(retries + 1, 'attempt')}.")
        await _wait(journal, result, retries, deps.max_retries)
    return result


async def count_tokens(journal: Journal, deps: LoopDependencies) -> None:
    """Logs the tokenizer's count of all that was only sized by its bytes."""
    if not deps.tokenizer.is_ready:
        return
    sizes = journal.ledger.sizes
    sent, unsent = [*sizes.sent.texts], [*sizes.unsent.texts]
    texts = [text for _, text in sent + unsent]
    counts = await deps.tokenizer.count(texts) if texts else None
    if not counts:
        return
    if journal.ledger.sizes is sizes and sizes.unsent.texts == unsent:  # nothing was logged meanwhile
        journal.record(Counted(_by_segment(sent, counts), _by_segment(unsent, counts[len(sent) :])))


def _by_segment(texts: Sequence[tuple[Segment, str]], counts: Sequence[int]) -> dict[Segment, int]:
    tokens: dict[Segment, int] = {}
    for (segment, _), count in zip(texts, counts, strict=False):
        tokens[segment] = tokens.get(segment, 0) + count
    return tokens


def _billable(journal: Journal, attempt: Attempt, streamed: str) -> Usage:
    """Estimates the usage of a stream that broke off, since providers report it only at the end."""
    broke_off = isinstance(attempt.result, Fault) and attempt.result.kind in ("retryable", "cancelled")
    if not (broke_off and streamed):
        return attempt.usage
    usage = attempt.usage if attempt.usage.whole_input else journal.ledger.likely_input
    return replace(usage, output=max(attempt.usage.output, estimate_tokens(streamed)))


async def _wait(journal: Journal, fault: Fault, retries: int, max_retries: int) -> None:
    backoff = min(0.5 * 2**retries, _MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1)
    seconds = backoff if fault.retry_after is None else fault.retry_after
    journal.report("retrying", f"{fault.message} Retry {retries + 1} of {max_retries} in {seconds:.1f} s.")
    await asyncio.sleep(seconds)
