"""What one model's server has refused. The request is sent again without it, and so is every later one."""

import json
import re
from dataclasses import dataclass, field, replace

from lsp_agent.core.messages import Fault, Json, Reply, Request
from lsp_agent.core.text import digest

# Each optional parameter, with the words by which a server's refusal names it.
_OPTIONAL: dict[tuple[str, ...], str] = {
    ("reasoning", "summary"): r"summar(y|ies)",
    ("reasoning", "effort"): r"effort|support thinking",
    ("reasoning_effort",): r"effort|support thinking",
    ("output_config",): r"effort|output_config",
    ("thinking", "display"): r"\bdisplay\b",
    ("thinking",): r"adaptive|support thinking",
    ("include",): r"\binclude\b.*not|encrypted content is not supported",
    ("tools", "eager_input_streaming"): r"eager_input_streaming",
    **{(name,): name for name in ("prompt_cache_key", "prompt_cache_options", "stream_options")},
    **{(name,): name for name in ("diagnostics", "context_management", "cache_control")},
}
_SIGNATURE = re.compile(
    r"(?i)invalid .?(thought.)?signature|signature.{0,40}(invalid|not valid)"
    r"|thinking.{0,80}cannot be modified|invalid_encrypted_content|encrypted content .{0,120}could not be"
)
_NO_VISION = re.compile(r"(?i)image|vision|multi-?modal|mmproj|content must be a string")


@dataclass
class Refusals:
    parameters: set[tuple[str, ...]] = field(default_factory=set)
    signed: set[str] = field(default_factory=set)  # the replies whose reasoning it will not take back
    images: str = ""  # why it takes none
    open_objects: bool = False  # Gemini has refused a schema of an object with no properties

    def request(self, request: Request) -> Request:
        if self.open_objects:
            tools = (replace(tool, parameters=_closed(tool.parameters)) for tool in request.tools)
            request = replace(request, tools=tuple(tools))
        if not self.signed:
            return request
        messages = (
            replace(each, native=()) if isinstance(each, Reply) and _key(each) in self.signed else each
            for each in request.messages
        )
        return replace(request, messages=tuple(messages))

    def body(self, body: Json) -> Json:
        for path in self.parameters:
            body = _without(body, path)
        return body

    def learn(self, fault: Fault, request: Request, body: Json) -> bool:
        """Whether the fault names something that was sent, and that the next try can do without."""
        if fault.kind not in ("rejected", "setup", "retryable") or fault.key:
            return False
        # llama.cpp answers an image with a 500, and OpenRouter with a 404.
        if request.images and not self.images and _NO_VISION.search(fault.said):
            self.images = fault.said
            return True
        if fault.kind != "rejected":
            return False
        if not self.open_objects and "non-empty for OBJECT" in fault.said:
            self.open_objects = True
            return True
        signed = {_key(each) for each in request.messages if isinstance(each, Reply) and each.native}
        if signed and _SIGNATURE.search(fault.said):
            self.signed |= signed
            return True
        for path, words in _OPTIONAL.items():
            if re.search(words, fault.said, re.IGNORECASE) and _without(body, path) != body:
                self.parameters.add(path)
                return True
        return False


def _without(body: Json, path: tuple[str, ...]) -> Json:
    name, *inner = path
    if not inner:
        return {key: value for key, value in body.items() if key != name}
    match body.get(name):
        case dict() as table:
            return body | {name: _without(table, tuple(inner))}
        case list() as tables:
            return body | {name: [_without(table, tuple(inner)) for table in tables]}
    return body


def _closed(schema: Json) -> Json:
    """The tools also take an object as a string of JSON."""
    as_text = {"type": "string", "description": "A JSON object"}
    properties = schema.get("properties", {}).items()
    return schema | {
        "properties": {name: as_text if its == {"type": "object"} else its for name, its in properties}
    }


def _key(reply: Reply) -> str:
    return digest(json.dumps(reply.native))
