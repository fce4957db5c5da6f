"""Chat Completions, in the many forms that compatible servers give it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from lsp_agent.core.messages import (
    ContentPart,
    Delta,
    Fault,
    Json,
    Message,
    Prompt,
    Reply,
    Request,
    ToolCall,
    ToolResult,
    images_in,
)
from lsp_agent.core.models import Endpoint
from lsp_agent.core.text import digest
from lsp_agent.providers import abilities, faults, hosts, images
from lsp_agent.providers.decoder import Decoder
from lsp_agent.providers.history import json_object, replayable, replayable_arguments
from lsp_agent.providers.openai_common import cache_key, function, split_usage
from lsp_agent.providers.text_calls import split_off_calls

_REASONING_FIELDS = ("reasoning_content", "reasoning")
# Gemini refuses a turn whose first call has no signature, as after a compaction. This one stands for none.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# What a server with no parser for reasoning leaves in the text.
_WRITTEN_REASONING = re.compile(r"\s*<think>(.*?)</think>\s*", re.DOTALL)
_MISTRAL = re.compile(r"(?i)(mi|dev|code|magi|mini)stral")
_PROPER_ENDINGS = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence")


def encode(request: Request, endpoint: Endpoint) -> Json:
    body: Json = {"model": endpoint.name, "stream": True, "stream_options": {"include_usage": True}}
    if request.tools:
        body["tools"] = [{"type": "function", "function": function(tool)} for tool in request.tools]
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    body["messages"] = [*system, *_messages(request, endpoint)]
    if request.tools and abilities.gpt_version(endpoint.name) >= (5, 6) and not hosts.is_openrouter(endpoint):
        body["reasoning_effort"] = "none"  # on this API, they take tools only so
    elif effort := abilities.openai_effort(endpoint.name, request.effort):
        body["reasoning_effort"] = effort
    if endpoint.max_output_tokens:
        # OpenAI's reasoning models refuse the older name, which is the only one that some servers know.
        renamed = hosts.is_vendor(endpoint) or abilities.is_openai_reasoner(endpoint.name)
        body["max_completion_tokens" if renamed else "max_tokens"] = endpoint.max_output_tokens
    if hosts.is_vendor(endpoint):
        body["prompt_cache_key"] = cache_key(request)
    if hosts.is_openrouter(endpoint) and "claude-" in endpoint.name:  # Claude caches only when asked
        body["cache_control"] = {"type": "ephemeral"}
    return body


def _messages(request: Request, endpoint: Endpoint) -> Iterator[Json]:
    is_mistral = endpoint.provider == "mistral" or _MISTRAL.search(endpoint.name)
    last_role = ""
    for message in _with_images_from_the_user(replayable(request)):
        encoded = _message(message, request, endpoint)
        if is_mistral and (last_role, encoded["role"]) == ("tool", "user"):  # it refuses that order
            yield _assistant("Noted.", [])
        yield _with_short_ids(encoded) if is_mistral else encoded
        last_role = encoded["role"]


def _with_images_from_the_user(messages: Iterable[Message]) -> Iterator[Message]:
    """A tool's result can hold only text here, so its image follows the results in a message of its own."""
    for are_results, run in groupby(messages, lambda message: isinstance(message, ToolResult)):
        alike = list(run)
        yield from alike
        if are_results and (found := [*images_in(alike)]):
            yield Prompt(tuple(ContentPart("images", f"This is {each.name}.", image=each) for each in found))


def _with_short_ids(message: Json) -> Json:
    """Mistral takes only ids of nine letters and digits, and another model may have made the call."""

    def short(name: str) -> str:
        return name if re.fullmatch(r"[A-Za-z0-9]{9}", name) else digest(name)[:9]

    if "tool_calls" in message:
        return message | {"tool_calls": [call | {"id": short(call["id"])} for call in message["tool_calls"]]}
    return (
        message | {"tool_call_id": short(message["tool_call_id"])} if "tool_call_id" in message else message
    )


def _message(message: Message, request: Request, endpoint: Endpoint) -> Json:
    match message:
        case Prompt():
            return {"role": "user", "content": images.for_chat(message.text, message.images, request)}
        case ToolResult():
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        case Reply():
            calls = [_tool_call(call) for call in message.calls]
            encoded = message.native[0] if message.native else _assistant(message.text, calls)
            if _demands_reasoning(endpoint):
                return encoded | {"reasoning_content": encoded.get("reasoning_content", "")}
            if calls and endpoint.name.removeprefix("models/").startswith("gemini-"):
                first, *rest = encoded["tool_calls"]
                return encoded | {
                    "tool_calls": [first | {"extra_content": first.get("extra_content", _UNSIGNED)}, *rest]
                }
            return encoded


def _demands_reasoning(endpoint: Endpoint) -> bool:
    """DeepSeek refuses a reply that lacks the field. Several others refuse one that has it."""
    return endpoint.name.startswith("deepseek-") and "distill" not in endpoint.name


def _assistant(text: str, tool_calls: list[Json]) -> Json:
    message: Json = {"role": "assistant", "content": text or None}
    return message | {"tool_calls": tool_calls} if tool_calls else message


def _tool_call(call: ToolCall) -> Json:
    arguments = replayable_arguments(call.arguments)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


@dataclass
class _PartialCall:
    index: int | None = None
    id: str | None = None
    name: str = ""
    arguments: str = ""
    extras: Json = field(default_factory=dict)  # Gemini's signature, which must go back


class ChatDecoder(Decoder):
    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        super().__init__(request, endpoint)
        self._text = ""
        self._thoughts = ""  # which came among the content, and do not go back
        self._refusal = ""
        self._reasoning: Json = {}  # under the server's own names, which is how it wants them back
        self._calls: list[_PartialCall] = []
        self._finish_reason: str | None = None

    def _read(self, event: Json) -> Iterator[Delta]:
        self.response_id = event.get("id") or self.response_id
        if usage := event.get("usage"):
            details = usage.get("prompt_tokens_details") or {
                "cached_tokens": usage.get("prompt_cache_hit_tokens")
            }
            whole_input = usage.get("prompt_tokens")
            output = usage.get("completion_tokens") or 0
            if whole_input:  # Gemini counts its reasoning only in the total
                output = max(output, (usage.get("total_tokens") or 0) - whole_input)
            self.usage = split_usage(whole_input, details, output)
        for choice in event.get("choices") or ():
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            delta = choice.get("delta") or {}
            yield from self._extend_reasoning(delta)
            self._refusal += delta.get("refusal") or ""
            yield from self._extend_content(delta.get("content") or "")
            for fragment in delta.get("tool_calls") or ():
                yield self._extend_call(fragment)

    def _extend_content(self, content: str | list[Json]) -> Iterator[Delta]:
        """Mistral's reasoning models send a list of parts."""
        parts: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for part in parts:
            if part["type"] == "text":
                self._text += part["text"]
                yield Delta("text", part["text"])
            elif part["type"] == "thinking":
                thought = "".join(each.get("text", "") for each in part["thinking"])
                self._thoughts += thought
                yield Delta("reasoning", thought)

    def _extend_reasoning(self, delta: Json) -> Iterator[Delta]:
        # Some servers send the same text under both names.
        if name := next((name for name in _REASONING_FIELDS if delta.get(name)), None):
            self._reasoning[name] = self._reasoning.get(name, "") + delta[name]
            yield Delta("reasoning", delta[name])
        for detail in delta.get("reasoning_details") or ():
            _add_detail(self._reasoning.setdefault("reasoning_details", []), detail)
        if extra := delta.get("extra_content"):
            self._reasoning["extra_content"] = extra

    def _extend_call(self, fragment: Json) -> Delta:
        called = fragment.get("function") or {}
        call = self._call_continued_by(fragment.get("index"), fragment.get("id"), called.get("name"))
        if call is None:
            call = _PartialCall(fragment.get("index"))
            self._calls.append(call)
        arguments = called.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        call.id = call.id or fragment.get("id")
        call.name = call.name or called.get("name") or ""
        call.arguments += arguments
        if extra := fragment.get("extra_content"):
            call.extras["extra_content"] = extra
        return Delta("call", arguments)

    def _call_continued_by(
        self, index: int | None, call_id: str | None, name: str | None
    ) -> _PartialCall | None:
        """Servers leave out the index or the id, give all calls the same one, or repeat the name."""
        call = next((call for call in reversed(self._calls) if index in (None, call.index)), None)
        if call is None or not (name and call.name):
            return call
        if call_id and call.id:
            return call if call_id == call.id else None
        return None if name != call.name or json_object(call.arguments) is not None else call

    def _fault(self) -> Fault | None:
        if self._finish_reason is None:
            return faults.ENDED_EARLY
        if self._refusal or self._finish_reason == "content_filter":
            return faults.refused(self._refusal)
        if self._finish_reason in ("length", "max_tokens"):
            return faults.CUT_OFF
        if self._finish_reason == "model_length":
            return faults.WINDOW_FULL
        if self._finish_reason not in _PROPER_ENDINGS:
            return faults.stopped(self._finish_reason)
        return None if all(call.name for call in self._calls) else faults.UNREADABLE

    def _reply(self) -> Reply:
        text, partials = self._text, self._calls
        reasoning = self._thoughts + "".join(self._reasoning.get(name, "") for name in _REASONING_FIELDS)
        if not reasoning and (thought := _WRITTEN_REASONING.match(text)):
            reasoning = thought[1].strip()
            text = text[thought.end() :]
        if not partials:
            text, written = split_off_calls(text, self._request.tools)
            partials = [_PartialCall(name=name, arguments=arguments) for name, arguments in written]
        calls = tuple(self._call(partial.id, partial.name, partial.arguments) for partial in partials)
        tool_calls = [
            _tool_call(call) | partial.extras for call, partial in zip(calls, partials, strict=True)
        ]
        native = _assistant(text, tool_calls) | self._reasoning
        return Reply(self._request.model, text, calls, reasoning, (native,))


def _add_detail(details: list[Json], fragment: Json) -> None:
    """OpenRouter streams a signed block in fragments, and wants it back whole."""
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(fragment.get("type", ""))
    last = details[-1] if details else {}
    if key and all(last.get(name) == fragment.get(name) for name in ("type", "index")):
        joined = (last.get(key) or "") + (fragment.get(key) or "")
        last.update({name: value for name, value in fragment.items() if value} | {key: joined})
    else:
        details.append(dict(fragment))
