"""Turns a request's body into bytes. The SDKs would copy the whole body first, at every step."""

import json

from lsp_agent.core.messages import Json
from lsp_agent.core.text import well_formed

_CONVERSATION = ("messages", "input")


class BodyEncoder:
    """A request repeats the messages of the last one, so only those that differ are encoded."""

    def __init__(self) -> None:
        self._last: list[tuple[Json, bytes]] = []

    def encode(self, body: Json) -> bytes:
        fields = (
            _encoded(name) + b":" + (self._messages(value) if name in _CONVERSATION else _encoded(value))
            for name, value in body.items()
        )
        return b"{%b}" % b",".join(fields)

    def _messages(self, messages: list[Json]) -> bytes:
        kept = 0
        for message, (earlier, _) in zip(messages, self._last, strict=False):
            if message != earlier:
                break
            kept += 1
        self._last[kept:] = [(message, _encoded(message)) for message in messages[kept:]]
        return b"[%b]" % b",".join([data for _, data in self._last])


def _encoded(value: object) -> bytes:
    """With every string well formed."""
    return well_formed(json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))).encode()
