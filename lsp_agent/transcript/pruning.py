"""Shortens a conversation with no model. A tool call is never parted from its result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from lsp_agent.core.labels import labelled, split_check
from lsp_agent.core.messages import (
    OBJECTIVE,
    ContentPart,
    Message,
    Prompt,
    Reply,
    Segment,
    ToolCall,
    ToolResult,
    images_in,
    texts_in,
)
from lsp_agent.core.text import estimate_tokens

DIGEST = "digest"
_RECENT_STEPS = 3
_SUPERSEDED = "[Dropped to save room: a later call supersedes this.]"
_CLEARED = "[Cleared to save room. Make the call again if you need its result.]"
_LOOKUPS = ("read", "search", "tool_search", "todo")
_SHORT = 200  # characters
_MAX_CALLS_NAMED = 40
_MAX_CLOSING = 1500


def weights(messages: Sequence[Message]) -> Counter[Segment]:
    """Estimated tokens."""
    sizes: Counter[Segment] = Counter()
    for segment, text in texts_in(messages):
        sizes[segment] += estimate_tokens(text)
    if image_tokens := sum(image.tokens for image in images_in(messages)):
        sizes["images"] += image_tokens
    return sizes


def last_steps(messages: Sequence[Message], count: int) -> int:
    """Where that many of the latest replies begin."""
    replies = [index for index, message in enumerate(messages) if isinstance(message, Reply)]
    return replies[-count:][0] if replies and count else len(messages)


def pruned(messages: Sequence[Message]) -> list[Message]:
    """Without images, old status messages, failures and checks, and reads that are out of date."""
    seen = last_steps(messages, 1)
    if seen < len(messages):  # an image that the model has not answered yet stays
        messages = [*map(_without_images, messages[:seen]), *messages[seen:]]
    recent = last_steps(messages, _RECENT_STEPS)
    calls = _calls_of_results(messages)
    made_later: set[tuple[str, str]] = set()
    known_later: set[str] = set()  # files that were read whole, or changed
    is_checked_later = False
    kept: list[Message] = []
    for index, message in reversed([*enumerate(messages)]):
        if isinstance(message, ToolResult):
            call = calls[index]
            text, check = split_check(message.text)
            is_repeated = call.name in _LOOKUPS and (call.name, call.arguments) in made_later
            if index < recent and message.failed:
                message = replace(message, text=message.text[:_SHORT])
            elif index < recent and (is_repeated or _path_read(call) in known_later):
                message = replace(message, text=_SUPERSEDED)
            elif index < recent and is_checked_later:
                message = replace(message, text=text)
            if not message.failed:
                made_later.add((call.name, call.arguments))
                known_later.update(_paths_known(call, text))
                is_checked_later |= bool(check)
        elif isinstance(message, Prompt):
            message = Prompt(tuple(part for part in message.parts if part.source != "status"))
        if message != Prompt(()):
            kept.append(message)
    return kept[::-1]


def cleared(messages: Sequence[Message], tokens: float) -> list[Message]:
    """The last resort: the oldest results and long arguments go, until the rest is this small."""
    excess = weights(messages).total() - tokens
    calls = _calls_of_results(messages)
    kept: list[Message] = []
    for index, message in enumerate(messages):
        shorter = message
        if excess > 0 and isinstance(message, Reply):
            short = (c if len(c.arguments) < _SHORT else replace(c, arguments="{}") for c in message.calls)
            shorter = replace(message, calls=tuple(short), reasoning="")
        elif excess > 0 and isinstance(message, ToolResult) and calls[index].name not in ("skill", "ask"):
            shorter = replace(message, text=_CLEARED) if len(message.text) > _SHORT else message
        excess -= weights([message]).total() - weights([shorter]).total()
        kept.append(shorter)
    return kept


def digested(messages: Sequence[Message]) -> tuple[list[ContentPart], Sequence[Message]]:
    """A few lines for each earlier turn, and the latest turn whole."""
    starts = [
        index
        for index, message in enumerate(messages)
        if not index or (isinstance(message, Prompt) and any(p.source == OBJECTIVE for p in message.parts))
    ]
    digests = (_digest(messages[start:stop]) for start, stop in pairwise(starts))
    parts = [
        ContentPart("history", labelled("handover", text, of="an earlier turn"), DIGEST)
        for text in digests
        if text
    ]
    return parts, messages[starts[-1] :]


def _digest(turn: Sequence[Message]) -> str:
    results = ((call, turn[index]) for index, call in _calls_of_results(turn).items())
    made = Counter(
        f"{call.name} {call.subject}" + (" (failed)" if result.failed else "")
        if call.name not in ("edit", "apply_patch") or result.failed
        else split_check(result.text)[0][:_SHORT]
        for call, result in results
        if isinstance(result, ToolResult)
    )
    replies = [message for message in turn if isinstance(message, Reply)]
    closings = (text for r in replies for text in (r.text, *(c.given.get("done") for c in r.calls)) if text)
    closing = [f"It closed with: {text}"[:_MAX_CLOSING] for text in closings][-1:]
    return "\n".join([*[*made][-_MAX_CALLS_NAMED:], *closing])


def _calls_of_results(messages: Sequence[Message]) -> dict[int, ToolCall]:
    """Pairs each result with its call by position, since some servers repeat ids."""
    replies = ((index, message) for index, message in enumerate(messages) if isinstance(message, Reply))
    return {index + n: call for index, reply in replies for n, call in enumerate(reply.calls, 1)}


def _path_read(call: ToolCall) -> str | None:
    return str(call.given.get("path")) if call.name == "read" else None


def _paths_known(call: ToolCall, result: str) -> Iterator[str]:
    if (path := _path_read(call)) and call.given.keys() == {"path"} and "\nCut here." not in result:
        yield path
    elif call.name in ("edit", "apply_patch"):
        lines = (line.partition(" ") for line in result.splitlines())
        yield from (rest.partition(" (+")[0] for verb, _, rest in lines if verb in ("Edited", "Deleted"))


def _without_images(message: Message) -> Message:
    if isinstance(message, ToolResult) and message.image:
        return replace(message, text=_CLEARED, image=None)
    if isinstance(message, Prompt) and message.images:
        dropped = ContentPart("history", "[An image was dropped to save room.]")
        return Prompt(tuple(dropped if part.image else part for part in message.parts))
    return message
