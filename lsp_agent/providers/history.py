"""A conversation made fit for any API, whichever models wrote it.

Each message depends only on those before it, so a longer conversation extends a shorter one.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from lsp_agent.core.messages import ContentPart, Json, Message, Prompt, Reply, Request, ToolCall, ToolResult
from lsp_agent.core.text import digest

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def replayable(request: Request) -> Iterator[Message]:
    """The messages, none of them blank. A reply keeps `native` only if it can go back as it is."""
    used_ids: set[str] = set()
    renamed: dict[str, str] = {}
    for message in request.messages:
        match message:
            case Prompt():
                yield message if message.text.strip() else Prompt((ContentPart("history", "(empty)"),))
            case ToolResult():
                if message.call_id in renamed:
                    message = replace(message, call_id=renamed[message.call_id])
                yield message if message.text.strip() else replace(message, text="(no output)")
            case Reply() if message.calls or message.text.strip():
                renamed = {}
                if not (message.native and message.model == request.model):
                    reply = _rebuilt(message, used_ids)
                    renamed = {old.id: new.id for old, new in zip(message.calls, reply.calls, strict=True)}
                    message = reply
                for call in message.calls:
                    used_ids.add(call.id)
                yield message


def _rebuilt(reply: Reply, used_ids: set[str]) -> Reply:
    calls = []
    for call in reply.calls:
        call_id = call.id
        while call_id in used_ids or not _PORTABLE_ID.fullmatch(call_id):
            call_id = f"call_{digest(call_id)}"
        calls.append(ToolCall(call_id, call.name, replayable_arguments(call.arguments)))
    return Reply(reply.model, reply.text if reply.text.strip() else "", tuple(calls))


def replayable_arguments(arguments: str) -> str:
    """Always a JSON object: most servers parse past calls, and one bad call would end the session."""
    return arguments if json_object(arguments) is not None else json.dumps({"invalid_json": arguments})


def json_object(text: str) -> Json | None:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN and Infinity, which are not JSON
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
