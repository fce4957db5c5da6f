"""OpenAI's Responses API, with nothing stored at the server."""

from collections.abc import Iterator

from lsp_agent.core.messages import Delta, Fault, Json, Message, Prompt, Reply, Request, ToolResult, images_in
from lsp_agent.core.models import Endpoint
from lsp_agent.providers import abilities, faults, hosts, images
from lsp_agent.providers.decoder import Decoder, paragraphs
from lsp_agent.providers.faults import FaultError
from lsp_agent.providers.history import replayable, replayable_arguments
from lsp_agent.providers.openai_common import cache_key, function, split_usage


def encode(request: Request, endpoint: Endpoint) -> Json:
    body: Json = {"model": endpoint.name, "stream": True, "store": False}
    if request.tools:
        # Strict, the default here, would make every optional argument required.
        body["tools"] = [{"type": "function", **function(tool), "strict": False} for tool in request.tools]
    if request.system.strip():
        body["instructions"] = request.system
    body["input"] = [item for message in replayable(request) for item in _items(message, request, endpoint)]
    body["prompt_cache_key"] = cache_key(request)
    if abilities.is_openai_reasoner(endpoint.name):
        body["reasoning"] = {"summary": "auto"}
        body["include"] = ["reasoning.encrypted_content"]
    if effort := abilities.openai_effort(endpoint.name, request.effort):
        body.setdefault("reasoning", {})["effort"] = effort
    if endpoint.max_output_tokens:
        body["max_output_tokens"] = endpoint.max_output_tokens
    if request.compact_at:  # its summary comes back as an item, which is sent again like any other
        body["context_management"] = [{"type": "compaction", "compact_threshold": request.compact_at}]
    diagnoses = hosts.is_vendor(endpoint) and abilities.gpt_version(endpoint.name) >= (5, 6)
    if diagnoses and (request.previous_response_id or "").startswith("resp_"):
        body["prompt_cache_options"] = {"comparison_response_id": request.previous_response_id}
    return body


def _items(message: Message, request: Request, endpoint: Endpoint) -> Iterator[Json]:
    def content(text: str) -> str | list[Json]:
        parts = [images.for_responses(image, request) for image in images_in([message])]
        return [{"type": "input_text", "text": text}, *parts] if parts else text

    match message:
        case Prompt():
            yield {"type": "message", "role": "user", "content": content(message.text)}
        case ToolResult():
            yield {
                "type": "function_call_output",
                "call_id": message.call_id,
                "output": content(message.text),
            }
        case Reply() if message.native:
            yield from message.native
        case Reply():
            if message.text:
                # These models stop early if they take their words before a call for an answer.
                phase = {"phase": "commentary" if message.calls else "final_answer"}
                has_phases = abilities.gpt_version(endpoint.name) >= (5, 4)
                yield {
                    "type": "message",
                    "role": "assistant",
                    "content": message.text,
                    **(phase if has_phases else {}),
                }
            for call in message.calls:
                yield {
                    "type": "function_call",
                    "call_id": call.id,
                    "name": call.name,
                    "arguments": call.arguments,
                }


class ResponsesDecoder(Decoder):
    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        super().__init__(request, endpoint)
        self._items: list[Json] = []
        self._final: Json | None = None

    def _read(self, event: Json) -> Iterator[Delta]:
        if response := event.get("response"):
            self._note(response)
        match event["type"]:
            case "response.output_text.delta":
                yield Delta("text", event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                yield Delta("reasoning", event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                yield Delta("reasoning", "\n\n")
            case "response.function_call_arguments.delta":
                yield Delta("call", event["delta"])
            case "response.output_item.done":
                self._items.append(dict(event["item"]))
            case "response.completed" | "response.incomplete" | "response.failed":
                self._final = {"status": event["type"].removeprefix("response."), **event["response"]}
                self._items = self._items or [dict(item) for item in self._final.get("output") or ()]
            case "error":
                raise FaultError(faults.classify(self._endpoint, event))

    def _note(self, response: Json) -> None:
        self.response_id = response.get("id") or self.response_id
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details") or {}
            self.usage = split_usage(usage.get("input_tokens"), details, usage.get("output_tokens"))
        match response.get("prompt_cache_diagnostics"):
            case {"type": "cache_miss", "reason": str(reason)}:
                self.cache_diagnosis = reason

    def _fault(self) -> Fault | None:
        match self._final:
            case None:
                return faults.ENDED_EARLY
            case {"status": "completed"}:
                refusals = [part["refusal"] for part in self._parts("message") if part["type"] == "refusal"]
                if refusals:
                    return faults.refused(paragraphs(refusals))
                return (
                    faults.CUT_OFF
                    if any(item.get("status") == "incomplete" for item in self._items)
                    else None
                )
            case {"status": "failed"}:
                return faults.classify(self._endpoint, self._final.get("error"))
            case {"incomplete_details": {"reason": "max_output_tokens"}}:
                return faults.CUT_OFF
            case {"incomplete_details": {"reason": "content_filter"}}:
                return faults.refused()
            case {"incomplete_details": {"reason": reason}}:
                return faults.stopped(reason)
        return faults.stopped(self._final["status"])

    def _reply(self) -> Reply:
        calls = []
        for item in self._items:
            if item["type"] == "function_call":
                call = self._call(item.get("call_id"), item["name"], item.get("arguments") or "")
                item.update(call_id=call.id, arguments=replayable_arguments(call.arguments))
                calls.append(call)
        text = paragraphs(part["text"] for part in self._parts("message"))
        reasoning = paragraphs(part["text"] for part in self._parts("reasoning"))
        return Reply(self._request.model, text, tuple(calls), reasoning, tuple(self._items))

    def _parts(self, kind: str) -> Iterator[Json]:
        for item in self._items:
            if item["type"] == kind:
                yield from item.get("summary") or item.get("content") or ()
