"""Anthropic's Messages API."""

import json
import re

from tests.support.model_server import rules
from tests.support.model_server.seen import Part, SeenRequest
from tests.support.model_server.steps import Text, Thinking, ToolCall, chunks, new_id

FIELDS = {"model", "max_tokens", "stream", "system", "tools", "messages", "thinking", "output_config"}
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def read(body, headers):
    parts = [_part(message["role"], block) for message in body["messages"] for block in _blocks(message)]
    tools = [tool["name"] for tool in body.get("tools", [])]
    return SeenRequest("anthropic", body, headers, _text(body.get("system", "")), tools, parts)


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _shown(block):
    return f"[{block['source']['media_type']}]" if block["type"] == "image" else block["text"]


def _text(content):
    return content if isinstance(content, str) else "".join(map(_shown, content))


def _part(role, block):
    match block["type"]:
        case "thinking":
            return Part(role, "reasoning", block["thinking"], block["signature"])
        case "tool_use":
            return Part(role, "call", json.dumps(block["input"], ensure_ascii=False), block["id"])
        case "tool_result":
            return Part(role, "result", _text(block.get("content", "")), block["tool_use_id"])
        case "server_tool_use":
            return Part(role, "paused", "")
    return Part(role, "text", _shown(block))


def complaints(seen, reasoned_calls):
    is_beta = "context-management-2025-06-27" in seen.headers.get("anthropic-beta", "")
    yield from rules.unknown_fields(seen.body, FIELDS | ({"context_management"} if is_beta else set()))
    yield from rules.wrong_signatures(seen)
    if "max_tokens" not in seen.body:
        yield "max_tokens: field required"
    if "system" in seen.body and not seen.system.strip():
        yield "system: text blocks must not be empty"
    if json.dumps(seen.body).count('"cache_control": {') > 4:
        yield "at most 4 blocks with cache_control may be provided"
    for message in seen.messages:
        yield from _block_complaints(_blocks(message))


def _block_complaints(blocks):
    if not blocks:
        yield "messages must not be empty"
    elif blocks[-1]["type"] == "thinking":
        yield "the final block of a message cannot be thinking"
    for index, block in enumerate(blocks):
        signed = any(later["type"] == "thinking" for later in blocks[index:])
        if block["type"] == "text" and not block["text"].strip() and not signed:
            yield "text blocks must not be empty"
        if block["type"] == "tool_use" and not re.fullmatch(r"[A-Za-z0-9_-]+", block["id"]):
            yield "tool_use.id: does not match the pattern"
        if block["type"] == "tool_use" and not isinstance(block["input"], dict):
            yield "tool_use.input: must be an object"


def error(status, message, code=None):
    kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    details = {"details": {"error_code": code}} if code else {}
    return {"type": "error", "error": {"type": kind, "message": message, **details}}


def events(seen, answer, signatures):
    usage = {
        "input_tokens": answer.usage.input,
        "cache_read_input_tokens": answer.usage.cache_read,
        "cache_creation_input_tokens": answer.usage.cache_write,
        "output_tokens": 0,
    }
    if '"ttl": "1h"' in json.dumps(seen.body):
        usage["cache_creation"] = {"ephemeral_1h_input_tokens": answer.usage.cache_write}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": seen.model}
    if answer.diagnosis:
        message["diagnostics"] = {"cache_miss_reason": {"type": answer.diagnosis}}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "ping"}
    for index, block in enumerate(answer.blocks):
        start, delta_type, key = _opening(block)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for chunk in chunks(block.text):
            yield {"type": "content_block_delta", "index": index, "delta": {"type": delta_type, key: chunk}}
        if answer.breaks_off and index == len(answer.blocks) - 1:
            if answer.ending == "error_event":
                yield error(529, "Overloaded")
            return
        if isinstance(block, Thinking):
            delta = {"type": "signature_delta", "signature": signatures[index]}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    finished = "tool_use" if answer.has_calls else "end_turn"
    reason = {"finished": finished, "refusal": "refusal", "output_limit": "max_tokens"}[answer.ending]
    output = {"input_tokens": None, "output_tokens": answer.usage.output}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": output}
    yield {"type": "message_stop"}


def _opening(block):
    match block:
        case Thinking():
            return {"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking"
        case Text():
            return {"type": "text", "text": ""}, "text_delta", "text"
        case ToolCall():
            start = {"type": "tool_use", "id": block.id, "name": block.name, "input": {}}
            return start, "input_json_delta", "partial_json"
