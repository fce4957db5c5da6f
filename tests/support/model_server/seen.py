"""A request as the server saw it, in the same terms for every API."""

import hashlib
import json
from dataclasses import dataclass, field
from itertools import takewhile


@dataclass(frozen=True)
class Part:
    role: str  # "user", "assistant" or "system"; a tool's result is the user's
    kind: str  # "text", "reasoning", "call" or "result"
    text: str
    id: str = ""  # of the call, or the signature of the reasoning


@dataclass(frozen=True)
class SeenRequest:
    api: str
    body: dict = field(repr=False)
    headers: dict = field(repr=False)  # names in lower case
    system: str = field(repr=False)
    tools: list[str]
    parts: list[Part]

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        return self.body["input" if self.api == "openai" else "messages"]

    @property
    def text(self):
        """Prompts, replies, arguments and results, without the system prompt or reasoning."""
        return _joined(self.parts)

    @property
    def results(self):
        return [part.text for part in self.parts if part.kind == "result"]

    @property
    def opening(self):
        return _joined(takewhile(lambda part: part.role != "assistant", self.parts))

    @property
    def tail(self):
        """The text of everything after the last assistant message."""
        replies = [index for index, part in enumerate(self.parts) if part.role == "assistant"]
        return _joined(self.parts[max(replies, default=-1) + 1 :])

    @property
    def units(self):
        """The encoded pieces that a prompt cache compares, in order."""
        head = [self.model, self.body.get("tools"), self.body.get("system", self.body.get("instructions"))]
        return [json.dumps(_unmarked(unit), ensure_ascii=False) for unit in (*head, *self.messages)]

    def extends(self, other):
        earlier = other.units
        return self.api == other.api and self.units[: len(earlier)] == earlier

    def signature(self, before, reasoning):
        """Binds reasoning to the model, the system prompt, the tools and the parts before it."""
        history = [(part.role, part.kind, part.text) for part in before]
        signed = json.dumps([self.api, self.model, self.system, self.units[1], history, reasoning])
        return hashlib.sha256(signed.encode()).hexdigest()[:32]


def _joined(parts):
    return "\n\n".join(part.text for part in parts if part.kind != "reasoning")


def _unmarked(value):
    if isinstance(value, list):
        return [_unmarked(item) for item in value]
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items() if key != "cache_control"}
    return value
