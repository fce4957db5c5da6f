"""One attempt at a request: encode it, stream it, and say how it ended."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import astuple, replace
from operator import add

from lsp_agent.core.errors import UserError
from lsp_agent.core.messages import (
    Attempt,
    ContentPart,
    Delta,
    Fault,
    Found,
    Json,
    Prompt,
    Reply,
    Request,
    Usage,
)
from lsp_agent.core.models import Api, Endpoint, Offered
from lsp_agent.providers import anthropic_messages, catalog, openai_chat, openai_responses
from lsp_agent.providers.decoder import Decoder, paragraphs
from lsp_agent.providers.faults import FaultError, for_user
from lsp_agent.providers.hosted_search import SEARCH_PROMPT, SEARCH_TOOLS, billed_searches, search_results
from lsp_agent.providers.images import sendable_images
from lsp_agent.providers.refusals import Refusals
from lsp_agent.providers.transport import Transport

_MAX_PAUSES = 3
_Encoder = Callable[[Request, Endpoint], Json]
_APIS: dict[Api, tuple[str, _Encoder, type[Decoder]]] = {
    "anthropic": ("/v1/messages", anthropic_messages.encode, anthropic_messages.MessagesDecoder),
    "openai": ("/responses", openai_responses.encode, openai_responses.ResponsesDecoder),
    "openai-chat": ("/chat/completions", openai_chat.encode, openai_chat.ChatDecoder),
}


class Provider:
    """A `Model` at one endpoint. Building one blocks for a second or two, so use `connect`."""

    def __init__(self, endpoint: Endpoint, stall_seconds: float) -> None:
        self._endpoint = endpoint
        self._transport = Transport(endpoint, stall_seconds)
        self._listing = catalog.look_up(endpoint)
        self._refusals = Refusals()

    @property
    def window(self) -> int | None:
        return self._listing.window

    def price(self, usage: Usage) -> float | None:
        return self._listing.price(usage) if self._listing.price else None

    async def attempt(self, request: Request, on_progress: Callable[[Delta | Usage], None]) -> Attempt:
        return await self._attempt(request, on_progress, {})

    async def search(self, model: str, query: str) -> tuple[Attempt, list[Found], float]:
        request = Request(model, SEARCH_PROMPT, (), (Prompt((ContentPart("history", query),)),))
        attempt = await self._attempt(request, lambda _: None, {"tools": [SEARCH_TOOLS[self._endpoint.api]]})
        native = attempt.result.native if isinstance(attempt.result, Reply) else ()
        fee = await asyncio.to_thread(catalog.search_fee, self._endpoint, billed_searches(native))
        return attempt, [*search_results(native)], fee

    async def offered(self) -> list[Offered]:
        """The models that the server lists. Raises `UserError`."""
        try:
            listing = await self._transport.get(
                "/v1/models?limit=1000" if self._endpoint.api == "anthropic" else "/models"
            )
        except FaultError as error:
            raise UserError(for_user(error.fault, self._endpoint).message) from error
        return catalog.offered_in(listing, self._endpoint)

    async def _attempt(
        self, request: Request, on_progress: Callable[[Delta | Usage], None], more: Json
    ) -> Attempt:
        """A request that is refused for something optional is sent again without it."""
        _, encode, _ = _APIS[self._endpoint.api]
        while True:
            sent, warning = sendable_images(
                self._refusals.request(request), self._endpoint, self._refusals.images
            )
            body = self._refusals.body(encode(sent, self._endpoint) | more)
            attempt = await self._whole_reply(sent, body, on_progress)
            fault = attempt.result
            if isinstance(fault, Reply):
                return replace(
                    attempt, warning=warning and for_user(Fault("setup", warning), self._endpoint).message
                )
            if attempt.usage != Usage() or not self._refusals.learn(fault, sent, body):
                return replace(attempt, result=for_user(fault, self._endpoint))

    async def _whole_reply(
        self, request: Request, body: Json, on_progress: Callable[[Delta | Usage], None]
    ) -> Attempt:
        """Anthropic pauses a long turn of its own tools, and goes on when it is sent what it has so far."""
        attempt, is_paused = await self._stream(request, body, on_progress)
        for _ in range(_MAX_PAUSES):
            so_far = attempt.result
            if not (is_paused and isinstance(so_far, Reply)):
                break
            messages = [*body["messages"], {"role": "assistant", "content": so_far.native}]
            rest, is_paused = await self._stream(request, body | {"messages": messages}, on_progress)
            attempt = replace(rest, usage=Usage(*map(add, astuple(attempt.usage), astuple(rest.usage))))
            if isinstance(reply := rest.result, Reply):
                text, native = paragraphs((so_far.text, reply.text)), (*so_far.native, *reply.native)
                attempt = replace(attempt, result=replace(reply, text=text, native=native))
        return attempt

    async def _stream(
        self, request: Request, body: Json, on_progress: Callable[[Delta | Usage], None]
    ) -> tuple[Attempt, bool]:
        """With whether the reply is only paused."""
        path, _, new_decoder = _APIS[self._endpoint.api]
        decoder = new_decoder(request, self._endpoint)
        try:
            async with aclosing(self._transport.stream(path, body)) as events:
                async for event in events:
                    for progress in decoder.feed(event):
                        on_progress(progress)
            result = decoder.finish()
        except FaultError as error:
            result = error.fault
        return Attempt(result, decoder.usage, decoder.response_id, decoder.cache_diagnosis), decoder.is_paused

    async def close(self) -> None:
        await self._transport.close()
