"""OpenAI's Responses API."""

import itertools

from tests.support.model_server import rules
from tests.support.model_server.seen import Part, SeenRequest
from tests.support.model_server.steps import Text, Thinking, ToolCall, chunks, new_id

FIELDS = {
    *("model", "stream", "store", "instructions", "tools", "input"),
    *("reasoning", "include", "max_output_tokens", "prompt_cache_key", "context_management"),
}
DELTAS = {
    Thinking: "response.reasoning_summary_text.delta",
    Text: "response.output_text.delta",
    ToolCall: "response.function_call_arguments.delta",
}


def read(body, headers):
    tools = ["web_search" if tool["type"] == "web_search" else tool["name"] for tool in body.get("tools", [])]
    parts = [_part(item) for item in body["input"]]
    return SeenRequest("openai", body, headers, body.get("instructions", ""), tools, parts)


def _shown(part):
    return "[image]" if part["type"] in ("input_image", "image_url") else part["text"]


def text_of(content):
    return content if isinstance(content, str) else "".join(map(_shown, content))


def _part(item):
    match item.get("type", "message"):
        case "reasoning":
            return Part("assistant", "reasoning", text_of(item["summary"]), item.get("encrypted_content", ""))
        case "function_call":
            return Part("assistant", "call", item["arguments"], item["call_id"])
        case "function_call_output":
            return Part("user", "result", text_of(item["output"]), item["call_id"])
    return Part(item["role"], "text", text_of(item["content"]))


def complaints(seen, reasoned_calls):
    yield from rules.unknown_fields(seen.body, FIELDS)
    yield from rules.wrong_signatures(seen)
    if seen.body.get("store") is not False:
        yield "store must be false"
    if any(part.kind == "call" and len(part.id) > 64 for part in seen.parts):
        yield "call_id: string too long"
    if any(part.kind == "text" and not part.text for part in seen.parts):
        yield "messages must not be empty"
    for part, following in itertools.pairwise(seen.parts):
        if part.kind == "reasoning" and following.role != "assistant":
            yield "a reasoning item was provided without its required following item"


def error(status, message, code=None):
    usual = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code or usual}}


def events(seen, answer, signatures):
    response = {"id": new_id("resp"), "object": "response", "model": seen.model, "output": []}
    early_usage = _usage(answer.usage, output=0) if answer.gate else None
    yield {
        "type": "response.created",
        "response": {**response, "status": "in_progress", "usage": early_usage},
    }
    output = []
    for index, block in enumerate(answer.blocks):
        item, unfilled = _item(block, signatures.get(index), answer)
        yield {"type": "response.output_item.added", "output_index": index, "item": item | unfilled}
        for chunk in chunks(block.text):
            yield {"type": DELTAS[type(block)], "output_index": index, "item_id": item["id"], "delta": chunk}
        if answer.breaks_off and index == len(answer.blocks) - 1:
            if answer.ending == "error_event":
                yield {"type": "error", "code": "server_error", "message": "Overloaded", "param": None}
            return
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
        output.append(item)
    response |= {"output": output, "usage": _usage(answer.usage, answer.usage.output)}
    if answer.diagnosis:
        response["prompt_cache_diagnostics"] = {"type": "cache_miss", "reason": answer.diagnosis}
    if answer.ending == "finished":
        yield {"type": "response.completed", "response": {**response, "status": "completed"}}
    else:
        reason = {"refusal": "content_filter", "output_limit": "max_output_tokens"}[answer.ending]
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        yield {"type": "response.incomplete", "response": response}


def _item(block, signature, answer):
    """The finished item, and the fields that are still empty when it is announced."""
    match block:
        case Thinking():
            summary = [{"type": "summary_text", "text": block.text}]
            item = {"id": new_id("rs"), "type": "reasoning", "summary": summary}
            return item | {"encrypted_content": signature}, {"summary": [], "encrypted_content": ""}
        case Text():
            item = {"id": new_id("msg"), "type": "message", "role": "assistant", "status": "completed"}
            item["phase"] = "commentary" if answer.has_calls else "final_answer"
            item["content"] = [{"type": "output_text", "text": block.text, "annotations": []}]
            return item, {"content": []}
        case ToolCall():
            item = {"id": new_id("fc"), "type": "function_call", "call_id": block.id, "name": block.name}
            return item | {"arguments": block.text, "status": "completed"}, {"arguments": ""}


def _usage(tokens, output):
    return {
        "input_tokens": tokens.whole_input,
        "input_tokens_details": {
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
        },
        "output_tokens": output,
        "total_tokens": tokens.whole_input + output,
    }
