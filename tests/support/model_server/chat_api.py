"""Chat Completions, as strict as the strictest of the compatible servers."""

import json

from tests.support.model_server import rules
from tests.support.model_server.responses_api import error, text_of
from tests.support.model_server.seen import Part, SeenRequest
from tests.support.model_server.steps import Thinking, ToolCall, chunks, new_id

FIELDS = {
    *("model", "stream", "stream_options", "tools", "messages"),
    *("reasoning_effort", "max_tokens", "max_completion_tokens"),
}


def read(body, headers):
    messages = list(body["messages"])
    system = text_of(messages.pop(0)["content"]) if messages and messages[0]["role"] == "system" else ""
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    parts = [part for message in messages for part in _parts(message)]
    return SeenRequest("openai-chat", body, headers, system, tools, parts)


def _parts(message):
    role, text = message["role"], text_of(message.get("content") or "")
    if role == "tool":
        yield Part("user", "result", text, message["tool_call_id"])
        return
    if "reasoning_content" in message:
        yield Part(role, "reasoning", message["reasoning_content"])
    if text or not message.get("tool_calls"):
        yield Part(role, "text", text)
    for call in message.get("tool_calls", []):
        yield Part(role, "call", call["function"]["arguments"], call["id"])


def complaints(seen, reasoned_calls):
    is_openrouter = seen.model.startswith("anthropic/")
    yield from rules.unknown_fields(seen.body, FIELDS | ({"cache_control"} if is_openrouter else set()))
    for part in seen.parts:
        if part.role not in ("user", "assistant"):
            yield "a system message must be at the beginning"
        if part.kind == "text" and not part.text:
            yield "messages must not be empty"
        if part.kind == "call" and len(part.id) > 40:
            yield "tool_calls.id: string too long"
        if part.kind == "call" and not _is_object(part.text):
            yield "failed to parse tool call arguments as JSON"
    yield from _missing_reasoning(seen, reasoned_calls)


def _is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


def _missing_reasoning(seen, reasoned_calls):
    """DeepSeek wants the field on every turn with calls. Others want it while the calls are answered."""
    turns = [message for message in seen.messages if message["role"] == "assistant"]
    for turn in turns:
        if not turn.get("tool_calls"):
            continue
        served = reasoned_calls.get(turn["tool_calls"][0]["id"])
        start = _start_of_turn(seen.parts, turn["tool_calls"][0]["id"])
        reasoning = turn.get("reasoning_content")
        if reasoning is None:
            answering = turn is turns[-1] and seen.messages[-1]["role"] == "tool"
            unchanged = served == seen.signature(seen.parts[:start], Thinking().text)
            if "deepseek" in seen.model or (answering and unchanged):
                yield "reasoning_content must be passed back with tool calls"
        elif reasoning and served and served != seen.signature(seen.parts[:start], reasoning):
            yield "reasoning was altered, made by another model, or is bound to a different conversation"


def _start_of_turn(parts, call_id):
    index = next(index for index, part in enumerate(parts) if part.id == call_id)
    while index and parts[index - 1].role == "assistant":
        index -= 1
    return index


def events(seen, answer, signatures):
    head = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "model": seen.model}

    def chunk(delta, finish_reason=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    early_usage = _usage(answer.usage, output=0) if answer.gate else None
    yield chunk({"role": "assistant", "content": None}) | {"usage": early_usage}
    index = 0
    for block in answer.blocks:
        if isinstance(block, ToolCall):
            function = {"name": block.name, "arguments": ""}
            yield chunk(
                {"tool_calls": [{"index": index, "id": block.id, "type": "function", "function": function}]}
            )
            for piece in chunks(block.text):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
            index += 1
        else:
            for piece in chunks(block.text):
                yield chunk({"reasoning_content" if isinstance(block, Thinking) else "content": piece})
    if answer.ending == "error_event":
        yield error(500, "Overloaded")
    if answer.breaks_off:
        return
    finished = "tool_calls" if answer.has_calls else "stop"
    yield chunk(
        {}, {"finished": finished, "refusal": "content_filter", "output_limit": "length"}[answer.ending]
    )
    if seen.body.get("stream_options", {}).get("include_usage"):
        yield {**head, "choices": [], "usage": _usage(answer.usage, answer.usage.output)}
    yield "data: [DONE]\n\n"


def _usage(tokens, output):
    details = {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write}
    return {
        "prompt_tokens": tokens.whole_input,
        "prompt_tokens_details": details,
        "completion_tokens": output,
        "total_tokens": tokens.whole_input + output,
    }
