"""Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from lsp_agent.core.messages import Delta, Fault, Json, Prompt, Reply, Request, ToolCall, ToolResult
from lsp_agent.core.models import Endpoint
from lsp_agent.providers import abilities, faults, hosts, images
from lsp_agent.providers.decoder import Decoder, paragraphs
from lsp_agent.providers.history import replayable, replayable_arguments

# The API demands an output limit. Thinking counts against it.
_OUTPUT_LIMIT_WITH_THINKING = 64_000
_OUTPUT_LIMIT = 16_000
_SIGNED = ("thinking", "redacted_thinking")
_USAGE_FIELDS = {
    "input_tokens": "input",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "output_tokens": "output",
}


def encode(request: Request, endpoint: Endpoint) -> Json:
    thinks = abilities.thinks_adaptively(endpoint.name)
    limit = endpoint.max_output_tokens or (_OUTPUT_LIMIT_WITH_THINKING if thinks else _OUTPUT_LIMIT)
    body: Json = {"model": endpoint.name, "stream": True, "max_tokens": limit}
    if request.tools:
        # Without it, a large edit arrives all at once, after minutes of silence.
        eager = {"eager_input_streaming": True} if hosts.is_vendor(endpoint) else {}
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters, **eager}
            for tool in request.tools
        ]
    if request.system.strip():
        body["system"] = [_text(request.system) | cache_mark(request)]
    body["messages"] = _with_breakpoints(_messages(request), cache_mark(request))
    if thinks:
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if effort := abilities.claude_effort(endpoint.name, request.effort):
        body["output_config"] = {"effort": effort}
    if request.compact_at:
        trigger, at_least = ({"type": "input_tokens", "value": request.compact_at // n} for n in (1, 3))
        clearing = {"trigger": trigger, "clear_at_least": at_least, "exclude_tools": ["skill", "ask"]}
        body["context_management"] = {"edits": [{"type": "clear_tool_uses_20250919", **clearing}]}
    if hosts.is_vendor(endpoint):
        # A null id opts in, so that the next request has this one to be compared with.
        previous = request.previous_response_id or ""
        body["diagnostics"] = {"previous_message_id": previous if previous.startswith("msg_") else None}
    return body


def cache_mark(request: Request) -> Json:
    return {"cache_control": {"type": "ephemeral"} | ({"ttl": "1h"} if request.long_cache else {})}


def _messages(request: Request) -> list[Json]:
    """Each prompt is a message of its own, so no message grows once sent. The API joins neighbours."""
    messages: list[Json] = []
    for message in replayable(request):
        match message:
            case Prompt():
                content = [_text(message.text)] if messages else _opening_blocks(message, cache_mark(request))
                content += (images.for_messages(image, request) for image in message.images)
                messages.append({"role": "user", "content": content})
            case Reply():
                messages.append({"role": "assistant", "content": _reply_blocks(message)})
            case ToolResult():
                if not messages or messages[-1]["role"] == "assistant":
                    messages.append({"role": "user", "content": []})
                block: Json = {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
                if message.image:
                    block["content"] = [_text(message.text), images.for_messages(message.image, request)]
                messages[-1]["content"].append(block | {"is_error": True} if message.failed else block)
    return messages


def _opening_blocks(prompt: Prompt, mark: Json) -> list[Json]:
    """A project's guidance opens each of its sessions alike, so it is cached apart from the task."""
    guidance = Prompt(tuple(takewhile(lambda part: part.segment in ("agents_md", "skills"), prompt.parts)))
    rest = Prompt(prompt.parts[len(guidance.parts) :])
    if not (guidance.text.strip() and rest.text.strip()):
        return [_text(prompt.text)]
    return [_text(guidance.text) | mark, _text(rest.text)]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _reply_blocks(reply: Reply) -> list[Json]:
    blocks = reply.native or (_text(reply.text), *map(_tool_use, reply.calls))
    kept: list[Json] = []
    is_signed = False
    # The API refuses blank text, except before a signed block, where it is part of what was signed.
    for block in reversed(blocks):
        is_signed = is_signed or block["type"] in _SIGNED
        if is_signed or block["type"] != "text" or block["text"].strip():
            kept.insert(0, block)
    return kept


def _tool_use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}


def _with_breakpoints(messages: list[Json], mark: Json) -> list[Json]:
    """Marks this request's tail, and the last one's: the cache looks back only 20 blocks from a mark."""
    replies = (index for index in reversed(range(len(messages))) if messages[index]["role"] == "assistant")
    marked = [*messages]
    for tail in {len(messages) - 1, next(replies, 0) - 1} - {-1}:
        marked[tail] = _marked(messages[tail], mark)
    return marked


def _marked(message: Json, mark: Json) -> Json:
    *blocks, last = message["content"]
    return message | {"content": [*blocks, last | mark]}


class MessagesDecoder(Decoder):
    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        super().__init__(request, endpoint)
        self._blocks: dict[int, Json] = {}
        self._arguments: defaultdict[int, str] = defaultdict(str)
        self._stop: Json = {}
        self._ended = False

    def _read(self, event: Json) -> Iterator[Delta]:
        match event["type"]:
            case "message_start":
                self.response_id = event["message"].get("id")
                self._note(event["message"])
            case "content_block_start":
                self._blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                yield from self._extend(event["index"], event["delta"])
            case "message_delta":
                self._stop |= {name: value for name, value in event["delta"].items() if value}
                self._note(event)
            case "message_stop":
                self._ended = True

    def _note(self, holder: Json) -> None:
        """Counts are cumulative, and one that is left out keeps its value."""
        reported = holder.get("usage") or {}
        counts = {
            ours: int(reported[theirs]) for theirs, ours in _USAGE_FIELDS.items() if reported.get(theirs)
        }
        if for_an_hour := (reported.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"):
            counts["long_cache_write"] = int(for_an_hour)
        self.usage = replace(self.usage, **counts)
        match holder.get("diagnostics"):
            case {"cache_miss_reason": {"type": str(reason)}} if reason.endswith("_changed"):
                self.cache_diagnosis = reason

    def _extend(self, index: int, delta: Json) -> Iterator[Delta]:
        block = self._blocks[index]
        match delta["type"]:
            case "text_delta":
                block["text"] = block.get("text", "") + delta["text"]
                yield Delta("text", delta["text"])
            case "thinking_delta":
                block["thinking"] = block.get("thinking", "") + delta["thinking"]
                yield Delta("reasoning", delta["thinking"])
            case "citations_delta":
                block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
            case "signature_delta":
                block["signature"] = delta["signature"]
            case "input_json_delta":
                self._arguments[index] += delta["partial_json"]
                yield Delta("call", delta["partial_json"])

    def _fault(self) -> Fault | None:
        match self._stop.get("stop_reason") if self._ended else None:
            case "end_turn" | "tool_use" | "stop_sequence":
                return None
            case "pause_turn" if self._blocks:
                self.is_paused = True
                return None
            case "max_tokens":
                return faults.CUT_OFF
            case "model_context_window_exceeded":
                return faults.WINDOW_FULL
            case "refusal":
                return faults.refused(self._stop.get("stop_details", {}).get("explanation"))
            case None:
                return faults.ENDED_EARLY
            case reason:
                return faults.stopped(reason)

    def _reply(self) -> Reply:
        calls = []
        for index, block in self._blocks.items():
            if block["type"] == "tool_use":
                arguments = self._arguments[index] or json.dumps(block.get("input") or {})
                call = self._call(block.get("id"), block["name"], arguments)
                block.update(id=call.id, input=json.loads(replayable_arguments(call.arguments)))
                calls.append(call)
            elif self._arguments[index]:  # a call of the provider's own tool
                block["input"] = json.loads(self._arguments[index])
        blocks = tuple(self._blocks.values())
        text = paragraphs(block["text"] for block in blocks if block["type"] == "text")
        reasoning = paragraphs(block["thinking"] for block in blocks if block["type"] == "thinking")
        return Reply(self._request.model, text, tuple(calls), reasoning, blocks)
