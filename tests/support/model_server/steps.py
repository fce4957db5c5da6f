"""What a script is made of. A step is one of these, or a function from a `SeenRequest` to one."""

import itertools
import json
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

BREAKS = ("early_end", "error_event", "connection_cut", "output_limit")
_serials = itertools.count(1)


def new_id(kind):
    """Unique in the process, so that a session can move from one server to the next."""
    return f"{kind}_{next(_serials):06}"


@dataclass(frozen=True)
class Thinking:
    text: str = "Let me think about that."


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class ToolCall:
    name: str
    text: str  # the arguments
    id: str = ""  # given when it is served


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def whole_input(self):
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Answer:
    blocks: tuple[Thinking | Text | ToolCall, ...]
    ending: str = "finished"  # or "refusal", or one of BREAKS
    usage: Tokens | None = None  # None is worked out from the request
    gate: threading.Event | None = None
    diagnosis: str | None = None

    @property
    def has_calls(self):
        return any(isinstance(block, ToolCall) for block in self.blocks)

    @property
    def breaks_off(self):
        """Whether the stream stops inside the last block, with none of its closing events."""
        return self.ending in ("early_end", "error_event", "connection_cut")


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = ""
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RawStream:
    events: Iterable[dict | str]
    content_type: str


def reply(*blocks):
    """Exactly these blocks, with no reasoning added."""
    return Answer(blocks)


def say(text):
    return reply(Thinking(), Text(text)) if text else reply(Thinking())


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments):
    """A call whose arguments need not be JSON."""
    return reply(Thinking(), ToolCall(name, arguments))


def calls(*steps):
    """One reply made of several `call` or `say` steps."""
    blocks = [block for step in steps for block in step.blocks if not isinstance(block, Thinking)]
    return reply(Thinking(), *blocks)


def refusal():
    return Answer((), ending="refusal")


def broken(step, how):
    """The step stops halfway through its last block, in one of the ways in BREAKS."""
    assert how in BREAKS, f"{how!r} is not one of {BREAKS}"
    *whole, last = step.blocks
    return replace(step, blocks=(*whole, replace(last, text=last.text[: len(last.text) // 2])), ending=how)


def held(step, event):
    """Streams the input's usage and half the reply, then waits for the event or the server's end."""
    return replace(step, gate=event)


def with_usage(step, *, input=0, cache_read=0, cache_write=0, output=0):
    """The counts do not overlap. Each API reports them in its own convention."""
    return replace(step, usage=Tokens(input, cache_read, cache_write, output))


def diagnosed(step, reason):
    """Adds the provider's reason for a cache miss. Chat Completions has no place for one."""
    return replace(step, diagnosis=reason)


def http_error(status, message="", retry_after=None, code=None):
    return HttpError(status, message, code, {} if retry_after is None else {"Retry-After": str(retry_after)})


def raw_stream(*events, content_type="text/event-stream"):
    """Sends each dict as an event and each string as it is, to imitate a server's quirks."""
    return RawStream(events, content_type)


def chunks(text):
    size = max(1, -(-len(text) // 4))
    return [text[start : start + size] for start in range(0, len(text), size)]
