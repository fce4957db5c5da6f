"""A request in the terms of VS Code's language-model API, and what that API's errors mean."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from lsp_agent.core.editor_chat import (
    ChatCall,
    ChatError,
    ChatImage,
    ChatMessage,
    ChatResult,
    ChatTool,
)
from lsp_agent.core.messages import Fault, FaultKind, Image, Prompt, Reply, Request, ToolResult
from lsp_agent.core.models import Endpoint
from lsp_agent.core.text import estimate_tokens
from lsp_agent.providers import faults
from lsp_agent.providers.history import replayable
from lsp_agent.providers.images import LEFT_OUT

# The API has codes only for consent, blocking and a missing model. The rest is each provider's wording.
_NO_QUOTA = re.compile(r"quota|allowance|premium request", re.IGNORECASE)
_TOO_LONG = re.compile(r"exceeds? (the )?token limit|prompt token count", re.IGNORECASE)
_CUT_OFF = re.compile(r"response (was )?too long", re.IGNORECASE)
_FILTERED = re.compile(r"filtered", re.IGNORECASE)
_RATE_LIMIT = re.compile(r"rate.?limit|too many requests", re.IGNORECASE)
_RETRYABLE = re.compile(
    r"overload|network|timed? ?out|fetch failed|ECONN|server error|\b50[0234]\b", re.IGNORECASE
)


def chat_tools(request: Request) -> tuple[ChatTool, ...]:
    return tuple(ChatTool(tool.name, tool.description, json.dumps(tool.parameters)) for tool in request.tools)


def chat_messages(request: Request) -> Iterator[ChatMessage]:
    """There is no system role. A reply's results go in one message, which must hold nothing else."""
    if request.system:
        yield ChatMessage("user", request.system)
    for _, run in groupby(replayable(request), key=type):
        results = []
        for message in run:
            match message:
                case Prompt():
                    yield _with_images(message.text, message.images, request)
                case Reply():
                    calls = tuple(ChatCall(call.id, call.name, call.arguments) for call in message.calls)
                    yield ChatMessage("assistant", message.text, calls=calls)
                case ToolResult():
                    results.append(message)
        if results:
            yield ChatMessage("user", "", results=tuple(ChatResult(r.call_id, r.text) for r in results))
        if images := [result.image for result in results if result.image]:
            yield _with_images("The images of those results:", images, request)


def estimated_tokens(messages: tuple[ChatMessage, ...], tools: tuple[ChatTool, ...]) -> int:
    """Without the images."""
    texts = [tool.name + tool.description + tool.schema for tool in tools]
    for message in messages:
        texts.append(message.text)
        texts += (call.name + call.arguments for call in message.calls)
        texts += (result.text for result in message.results)
    return sum(map(estimate_tokens, texts))


def fault_of(error: ChatError, endpoint: Endpoint) -> Fault:
    model, clues = endpoint.id, f"{error.code} {error.message}"

    def fault(kind: FaultKind, summary: str) -> Fault:
        said = f" VS Code said: {error.message}" if error.message else ""
        return faults.for_user(Fault(kind, summary + said), endpoint)

    if error.code == "NoPermissions":
        return fault("setup", f"LSP Agent is not allowed to use {model}. Retry, and allow it when asked.")
    if error.code == "NotFound":
        return fault("setup", f"{model} is no longer there. Sign in to its provider, or switch the model.")
    if _RATE_LIMIT.search(clues):
        return fault("retryable", f"{model} is limiting requests.")
    if error.code == "Blocked" or _NO_QUOTA.search(clues):
        return fault("setup", f"{model} has no quota left, or is blocked. Retry later, or switch the model.")
    if _TOO_LONG.search(clues) or faults.classify(endpoint, error.message, 400).kind == "overflow":
        return fault("overflow", "The request is too long for the model.")
    if _CUT_OFF.search(clues):
        return faults.CUT_OFF
    if _FILTERED.search(clues):
        return fault("refused", "The model declined.")
    return fault("retryable" if _RETRYABLE.search(clues) else "rejected", f"{model} failed.")


def _with_images(text: str, images: list[Image], request: Request) -> ChatMessage:
    sent = tuple(
        ChatImage(image.media_type, request.images[image.id])
        for image in images
        if image.id in request.images
    )
    return ChatMessage("user", "\n\n".join([text, *[LEFT_OUT] * (len(images) - len(sent))]), images=sent)
