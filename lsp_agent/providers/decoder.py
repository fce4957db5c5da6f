"""What the decoders of the three APIs share."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from lsp_agent.core.messages import Delta, Fault, Json, Reply, Request, ToolCall, Usage
from lsp_agent.core.models import Endpoint
from lsp_agent.providers.faults import CUT_OFF, UNREADABLE, FaultError

# What reading an event of the wrong shape raises.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class Decoder(ABC):
    """Folds the events of one stream into a reply. It does no I/O."""

    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        self.usage = Usage()
        self.response_id: str | None = None
        self.cache_diagnosis: str | None = None
        self.is_paused = False
        self._request = request
        self._endpoint = endpoint
        replies = (message for message in request.messages if isinstance(message, Reply))
        self._used_ids = {call.id for reply in replies for call in reply.calls}

    def feed(self, event: Json) -> list[Delta | Usage]:
        """What the event adds. Raises `FaultError` if it reports an error or makes no sense."""
        usage_before = self.usage
        try:
            progress: list[Delta | Usage] = [delta for delta in self._read(event) if delta.text]
        except _MALFORMED as error:
            raise FaultError(UNREADABLE) from error
        return progress if self.usage == usage_before else [*progress, self.usage]

    def finish(self) -> Reply | Fault:
        try:
            return self._fault() or (CUT_OFF if self._reached_limit() else self._reply())
        except _MALFORMED:
            return UNREADABLE

    def _reached_limit(self) -> bool:
        """Some servers, llama.cpp's Responses among them, report a proper end even then."""
        limit = self._endpoint.max_output_tokens
        return limit is not None and 0 < limit <= self.usage.output

    @abstractmethod
    def _read(self, event: Json) -> Iterator[Delta]: ...

    @abstractmethod
    def _fault(self) -> Fault | None:
        """Why the stream did not end properly, unless it did."""

    @abstractmethod
    def _reply(self) -> Reply: ...

    def _call(self, call_id: str | None, name: str, arguments: str) -> ToolCall:
        """Some servers give a call no id, or the same one in every reply."""
        if not call_id or call_id in self._used_ids:
            call_id = f"call_{secrets.token_hex(12)}"
        self._used_ids.add(call_id)
        return ToolCall(call_id, name, arguments if arguments.strip() else "{}")


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(text for text in texts if text.strip())
