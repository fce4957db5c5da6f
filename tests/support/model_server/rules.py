"""What every API refuses. Each function yields its complaints."""

import itertools
import json


def complaints(seen, reasoned_calls):
    """`reasoned_calls` maps the id of each call served after reasoning to that reasoning's signature."""
    yield from _surrogates(seen)
    yield from _pairing(seen.parts)
    yield from _dropped_reasoning(seen.parts, reasoned_calls)
    if not seen.body.get("stream"):
        yield "only streaming is served"
    if seen.body.get("tools") == []:
        yield "tools: the list is empty"
    if not seen.parts or (seen.parts[-1].role != "user" and seen.parts[-1].kind != "paused"):
        yield "the conversation must end with a user message"
    if any(part.role == "user" and part.kind == "text" and not part.text.strip() for part in seen.parts):
        yield "text blocks must not be empty"


def unknown_fields(value, known):
    for name in value.keys() - known:
        yield f"{name}: extra inputs are not permitted"


def wrong_signatures(seen):
    for index, part in enumerate(seen.parts):
        if part.kind == "reasoning" and part.id != seen.signature(seen.parts[:index], part.text):
            yield "reasoning was altered, made by another model, or is bound to a different conversation"


def _surrogates(seen):
    try:
        json.dumps(seen.body, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        yield "the body is not valid JSON: it holds a lone surrogate"


def _pairing(parts):
    used, unanswered = set(), set()
    answering = False
    for part in parts:
        if part.kind == "result":
            if part.id not in unanswered:
                yield f"result {part.id} has no call in the previous message"
            unanswered.discard(part.id)
        elif unanswered and (answering or part.role != "assistant"):
            break
        elif part.kind == "call":
            if part.id in used:
                yield f"call ids must be unique: {part.id}"
            used.add(part.id)
            unanswered.add(part.id)
        answering = part.kind == "result"
    if unanswered:
        yield f"calls have no result directly after them: {', '.join(sorted(unanswered))}"


def _dropped_reasoning(parts, reasoned_calls):
    """Reasoning may be stripped from the start up to any point, as a reset does, but not after that."""
    kept_earlier = False
    for _, group in itertools.groupby(parts, key=lambda part: part.role):
        turn = list(group)
        if any(part.kind == "reasoning" and part.text for part in turn):
            kept_earlier = True
        elif kept_earlier and any(part.kind == "call" and part.id in reasoned_calls for part in turn):
            yield "reasoning was dropped from a turn that called a tool"
