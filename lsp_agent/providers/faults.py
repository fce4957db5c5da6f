"""What a server's error means for the loop, and one line about it for the user."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from lsp_agent.core.errors import KeyNeeded
from lsp_agent.core.messages import Fault, FaultKind
from lsp_agent.core.models import Endpoint
from lsp_agent.core.text import well_formed
from lsp_agent.providers import hosts

ENDED_EARLY = Fault("retryable", "The reply ended before it was complete.")
UNREADABLE = Fault("retryable", "The server sent a reply that could not be read.")
CUT_OFF = Fault("cut_off", "The reply reached the output limit.")
WINDOW_FULL = Fault("overflow", "The conversation filled the model's context window.")

_LONGEST_MESSAGE = 400
_LONGEST_WAIT_SECONDS = 120

# No API has a status of its own for these, so they are known by their codes and wording.
_OVERFLOW = re.compile(
    r"(prompt|input) (is )?too long"  # Anthropic, Bedrock, Ollama
    r"|context[_ ](length|window|size)[_ ](has been )?exceeded"  # OpenAI, llama.cpp
    r"|exceeds? (the )?(model's |available |maximum )*context[_ ](window|size|length|limit)"
    r"|maximum (context|prompt|model) length"  # vLLM, DeepSeek, OpenRouter, Mistral, xAI
    r"|input token count.*exceeds"  # Gemini
    r"|reduce the length of the messages"  # Groq, Cerebras
    r"|greater than the context length"  # LM Studio
    r"|exceeded model token limit",  # Moonshot
    re.IGNORECASE,
)
# One request that is over the account's tokens per minute will not pass however long it waits.
_OVER_RATE_ALONE = re.compile(r"request too large", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit balance|billing_(error|hard_limit)|spend(ing)?[_ ]limit",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|policy_violation|bio_policy|invalid_prompt")
_WRONG_KEY = re.compile(r"invalid_api_key|api key not valid|(incorrect|invalid) api key", re.IGNORECASE)
_LACKS_A_RIGHT = re.compile(r"scopes?\b|insufficient permission|workspace", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|model not exist|invalid model", re.IGNORECASE)
# Gemini, and any error inside a stream, has no header for it.
_WAIT = re.compile(r"(?:retry|try again) (?:in|after) ((?:\d{1,9}(?:\.\d+)? ?(?:ms|[hms]))+)", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}

# An error inside a stream comes after a 200, and names its kind instead.
_STATUS_OF_KIND = {
    "invalid_request_error": 400,
    "data_residency_mismatch": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}


class FaultError(Exception):
    """Carries a fault out of a stream. It never leaves the package."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


def refused(explanation: str | None = None) -> Fault:
    return Fault("refused", f"The model declined: {explanation}" if explanation else "The model declined.")


def stopped(reason: object) -> Fault:
    """For an ending that is not known to be proper, so the reply may be partial."""
    return Fault("retryable", f"The reply stopped early ({reason}).")


def classify(
    endpoint: Endpoint, body: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Fault:
    said, codes = _read_error(body)
    number = "" if status == 200 else f" ({status})"
    if status == 200:
        status = _implied_status(codes)
    clues = " ".join([said, *codes])
    where = hosts.address(endpoint)

    def fault(kind: FaultKind, summary: str) -> Fault:
        return Fault(
            kind,
            f"{summary}: {said.rstrip().removesuffix('.')}." if said else f"{summary}.",
            said=f"{said} {codes[0]}" if codes else said,
        )

    if status == 401 and _LACKS_A_RIGHT.search(said) and not _WRONG_KEY.search(clues):
        return fault("setup", f"{where} accepts the key, but the key lacks permission for this request")
    if status == 401 or _WRONG_KEY.search(clues):
        # The server's own words are left out, because they often quote part of the key.
        if endpoint.key_variable is None:
            setting = f"providers.{endpoint.id.partition(':')[0]}.api_key_env"
            return Fault("setup", f"{where} needs a key. Set {setting}.")
        problem = "refused the key" if endpoint.api_key else "needs a key"
        return Fault("setup", f"{where} {problem}.", key=KeyNeeded((endpoint.key_variable,)))
    if status == 402 or _NO_CREDIT.search(clues):
        return fault("setup", f"The account at {where} has no credit or quota left")
    if status == 413 or (_OVER_RATE_ALONE if status == 429 else _OVERFLOW).search(clues):
        return fault("overflow", "The request is too long for the model")
    if _FILTERED.search(" ".join(codes)):
        return refused(said)
    if status == 403:
        return fault("setup", f"{where} denied access to {endpoint.name}")
    if status in (404, 405) or _NO_MODEL.search(clues):
        return fault("setup", f"{where} does not serve {endpoint.name}. Check the model and the address")
    is_passing = status in (408, 409, 429) or (status >= 500 and status != 501)
    advice = (headers := headers or {}).get("x-should-retry")
    if advice == "false" or not (is_passing or advice == "true"):
        return fault("rejected", f"{where} rejected the request{number}")
    summary = f"{where} is limiting requests" if status == 429 else f"{where} failed{number}"
    wait = _retry_after(headers, said)
    if wait and wait > _LONGEST_WAIT_SECONDS:  # an earlier retry would only be refused again
        return fault("rejected", f"{summary}, and asks for a wait of {math.ceil(wait / 60):,} minutes")
    return replace(fault("retryable", summary), retry_after=wait)


def for_user(fault: Fault, endpoint: Endpoint) -> Fault:
    """The fault with a message of one short line that holds no key."""
    message = fault.message
    if endpoint.api_key:
        message = re.sub(rf"(?<!\w){re.escape(endpoint.api_key)}(?!\w)", "[key]", message)
    message = "".join(filter(str.isprintable, " ".join(well_formed(message).split())))
    if len(message) > _LONGEST_MESSAGE:
        message = message[: _LONGEST_MESSAGE - 1] + "…"
    return replace(fault, message=message, said="")


def _read_error(body: object) -> tuple[str, list[str]]:
    """The message and the codes, most specific first, however the server wrapped them."""
    match body:
        case [inner, *_] | {"error": dict() as inner}:
            return _read_error(inner)
        case dict():
            details = body.get("details")
            cause = details.get("error_code") if isinstance(details, dict) else None
            said = body.get("message") or body.get("error") or body.get("detail") or ""
            match body.get("metadata"):
                case {"raw": str(upstream)}:  # OpenRouter's own message says only that a provider failed
                    said = f"{said}: {upstream}"
            return str(said), [str(code) for code in (cause, body.get("code"), body.get("type")) if code]
        case str() if not body.lstrip().startswith("<"):  # a proxy's HTML page says nothing useful
            return body, []
    return "", []


def _implied_status(codes: list[str]) -> int:
    for code in codes:
        if re.fullmatch(r"[45]\d\d", code):
            return int(code)
        if code in _STATUS_OF_KIND:
            return _STATUS_OF_KIND[code]
    return 500


def _retry_after(headers: Mapping[str, str], said: str) -> float | None:
    """The first of the server's hints that makes sense."""
    header = headers.get("retry-after", "")
    hints: tuple[Callable[[], float], ...] = (
        lambda: float(headers.get("retry-after-ms", "")) / 1000,
        lambda: float(header),
        lambda: (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(),
    )
    for hint in hints:
        with suppress(ValueError, TypeError):
            seconds = hint()
            if math.isfinite(seconds):
                return max(seconds, 0.0)
    if written := _WAIT.search(said):
        parts = re.findall(r"([\d.]+) ?(ms|[hms])", written[1].lower())
        return sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
    return None
