"""A scripted model behind a strict loopback server that speaks all three APIs.

It shares no code with the adapters, so that a mistake in one does not hide in the other.
"""

from tests.support.model_server.seen import SeenRequest
from tests.support.model_server.server import APIS, ModelServer
from tests.support.model_server.steps import (
    BREAKS,
    Text,
    Thinking,
    ToolCall,
    broken,
    call,
    calls,
    diagnosed,
    held,
    http_error,
    raw_call,
    raw_stream,
    refusal,
    reply,
    say,
    with_usage,
)

__all__ = [
    "APIS",
    "BREAKS",
    "ModelServer",
    "SeenRequest",
    "Text",
    "Thinking",
    "ToolCall",
    "broken",
    "call",
    "calls",
    "diagnosed",
    "held",
    "http_error",
    "raw_call",
    "raw_stream",
    "refusal",
    "reply",
    "say",
    "with_usage",
]
