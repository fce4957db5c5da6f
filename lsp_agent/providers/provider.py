"""One attempt at a request: encode it, stream it, and say how it ended."""

from collections.abc import Callable
from contextlib import aclosing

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
from lsp_agent.core.models import Api, Endpoint
from lsp_agent.providers import anthropic_messages, catalog, openai_chat, openai_responses
from lsp_agent.providers.decoder import Decoder
from lsp_agent.providers.faults import FaultError, for_user
from lsp_agent.providers.hosted_search import SEARCH_PROMPT, SEARCH_TOOLS, search_results
from lsp_agent.providers.transport import Transport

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

    @property
    def window(self) -> int | None:
        return self._listing.window

    def price(self, usage: Usage) -> float | None:
        return self._listing.price(usage) if self._listing.price else None

    async def attempt(self, request: Request, on_progress: Callable[[Delta | Usage], None]) -> Attempt:
        return await self._attempt(request, on_progress, {})

    async def search(self, model: str, query: str) -> tuple[Attempt, list[Found]]:
        request = Request(model, SEARCH_PROMPT, (), (Prompt((ContentPart("history", query),)),))
        attempt = await self._attempt(request, lambda _: None, {"tools": [SEARCH_TOOLS[self._endpoint.api]]})
        return attempt, [*search_results(attempt.result.native)] if isinstance(attempt.result, Reply) else []

    async def _attempt(
        self, request: Request, on_progress: Callable[[Delta | Usage], None], more: Json
    ) -> Attempt:
        path, encode, new_decoder = _APIS[self._endpoint.api]
        body = encode(request, self._endpoint) | more
        decoder = new_decoder(request, self._endpoint)
        try:
            async with aclosing(self._transport.stream(path, body)) as events:
                async for event in events:
                    for progress in decoder.feed(event):
                        on_progress(progress)
            result = decoder.finish()
        except FaultError as error:
            result = error.fault
        if isinstance(result, Fault):
            result = for_user(result, self._endpoint)
        return Attempt(result, decoder.usage, decoder.response_id, decoder.cache_diagnosis)

    async def close(self) -> None:
        await self._transport.close()
