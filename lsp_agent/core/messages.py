"""A conversation with a model, in terms that belong to no vendor."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

from lsp_agent.core.errors import KeyNeeded

Json: TypeAlias = dict[str, Any]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Segment = Literal[
    "system",
    "tools",
    "agents_md",
    "skills",
    "map",
    "code",
    "diagnostics",
    "history",
    "tool_results",
    "images",
    "status",
]


# Sources of parts that the folds know by name.
OBJECTIVE, USERS_WORDS, HANDOVER_REQUEST, WHOLE_PLAN = "objective", "users_words", "handover_request", "plan"


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json  # a JSON schema


@dataclass(frozen=True)
class Image:
    """Its data is logged once, in an entry of its own. Everywhere else it is known by its id."""

    id: str
    name: str
    media_type: str
    width: int
    height: int
    data: str = field(default="", repr=False)  # base64

    @property
    def tokens(self) -> int:
        """An estimate. Providers count about 750 pixels to a token, and scale a large image down."""
        return min(self.width * self.height // 750 + 1, 1600)

    def url(self, data: str) -> str:
        return f"data:{self.media_type};base64,{data}"


@dataclass(frozen=True)
class ContentPart:
    """Part of a message in the user's role, with the ledger segment that pays for it."""

    segment: Segment
    text: str
    source: str = ""  # what the part shows, such as "agents_md:docs/AGENTS.md"
    version: str = ""  # a source is sent again only in another version
    image: Image | None = None  # which `text` names


@dataclass(frozen=True)
class Prompt:
    parts: tuple[ContentPart, ...]

    @cached_property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts)

    @property
    def images(self) -> list[Image]:
        return [part.image for part in self.parts if part.image]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, which need not be valid JSON

    @property
    def given(self) -> Json:
        """The arguments, or none if they are not a JSON object."""
        try:
            parsed = json.loads(self.arguments)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}

    @property
    def subject(self) -> str:
        """What the call is about, for a line of progress: its first argument that is text."""
        texts = (value for value in self.given.values() if isinstance(value, str))
        return next(texts, "").strip().partition("\n")[0][:120]


@dataclass(frozen=True)
class Reply:
    """A message that the model finished.

    `native` is the message in its API's own blocks, reasoning included. It goes back unchanged to the
    model that wrote it. Any other model gets `text` and `calls` alone, and so does the author once a
    reset has emptied `native`.
    """

    model: str  # as in the settings, such as "anthropic:claude-sonnet-5-6"
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""  # the readable part, for people
    native: tuple[Json, ...] = ()

    @property
    def written(self) -> str:
        """All that takes room in later requests."""
        return "".join((self.reasoning, self.text, *(call.name + call.arguments for call in self.calls)))


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    text: str
    failed: bool = False
    image: Image | None = None


Message: TypeAlias = Prompt | Reply | ToolResult


def texts_in(messages: Iterable[Message]) -> Iterator[tuple[Segment, str]]:
    for message in messages:
        match message:
            case Prompt(parts):
                yield from ((part.segment, part.text) for part in parts)
            case Reply():
                yield "history", message.written
            case ToolResult(text=text):
                yield "tool_results", text


def images_in(messages: Iterable[Message]) -> Iterator[Image]:
    for message in messages:
        if isinstance(message, Prompt):
            yield from message.images
        elif isinstance(message, ToolResult) and message.image:
            yield message.image


@dataclass(frozen=True)
class Request:
    """A request to a model. Each reply's results follow it in call order; prompts may follow one another."""

    model: str
    system: str
    tools: tuple[ToolSpec, ...]
    messages: tuple[Message, ...]
    effort: Effort | None = None  # None leaves it to the model
    previous_response_id: str | None = None  # lets a provider say why its cache missed
    compact_at: int | None = None  # input tokens past which the provider may shorten the context itself
    images: Mapping[str, str] = field(default_factory=dict, repr=False)  # the data of each, by its id
    long_cache: bool = False  # Claude is to keep it for an hour


@dataclass(frozen=True)
class Usage:
    """Token counts. No two of the first four overlap."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    long_cache_write: int = 0  # the part of `cache_write` that is kept for an hour, and costs more

    @property
    def whole_input(self) -> int:
        return self.input + self.cache_read + self.cache_write


FaultKind = Literal[
    "retryable",  # a rate limit, an overload, a server error, or a stream that broke: worth a retry
    "cut_off",  # the reply reached the output limit
    "overflow",  # the request does not fit the window
    "refused",  # the model or a filter declined
    "setup",  # a wrong key, model or address
    "rejected",  # any other request that is not worth another try
    "cancelled",
]


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    message: str  # one line, for the user
    retry_after: float | None = None  # seconds, where the server named them
    key: KeyNeeded | None = None
    said: str = field(default="", compare=False)  # the server's own words, for the provider alone


@dataclass(frozen=True)
class Delta:
    """Part of a reply as it streams. It is shown, and never logged."""

    channel: Literal["text", "reasoning", "call"]
    text: str


@dataclass(frozen=True)
class Attempt:
    """How one request ended. Only a stream that ended properly gives a `Reply`."""

    result: Reply | Fault
    usage: Usage = Usage()
    response_id: str | None = None
    cache_diagnosis: str | None = None  # the provider's own reason for a miss
    warning: str = ""  # for the user, about something that could not be sent
    is_estimate: bool = False  # the usage is, as the provider reports none


@dataclass(frozen=True)
class Found:
    """One result of a web search."""

    title: str
    url: str
    excerpt: str
