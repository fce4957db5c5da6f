"""A request as text for people, with nothing left out."""

import json
from collections.abc import Iterator

from lsp_agent.core.messages import Prompt, Reply, Request, ToolResult


def request_text(request: Request) -> str:
    return "\n\n".join(f"===== {title} =====\n{body}".rstrip() for title, body in _sections(request))


def _sections(request: Request) -> Iterator[tuple[str, str]]:
    yield "model", request.model + (f", effort {request.effort}" if request.effort else "")
    yield "system", request.system
    for tool in request.tools:
        yield f"tool: {tool.name}", f"{tool.description}\n{json.dumps(tool.parameters)}"
    for message in request.messages:
        match message:
            case Prompt(parts):
                yield from ((f"user: {part.segment}", part.text) for part in parts)
            case Reply(_, text, calls, reasoning, native):
                if reasoning and native:
                    yield "assistant: reasoning", reasoning
                if text:
                    yield "assistant", text
                yield from ((f"assistant: {call.name}, {call.id}", call.arguments) for call in calls)
            case ToolResult(call_id, text, failed):
                yield f"{'error' if failed else 'result'}: {call_id}", text
