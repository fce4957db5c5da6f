"""Whether a server dropped part of a request without saying so, as Ollama does past its window."""

import json

from lsp_agent.core.messages import Message, Reply, Request, Usage
from lsp_agent.core.text import estimate_tokens

# No server has a smaller window, so a count below this has another cause.
_SMALLEST_WINDOW = 2000
# Shares of our estimate, which is too high by a third for the most repetitive code.
_FAR_TOO_FEW, _TOO_FEW = 0.6, 0.9
# Windows are set in multiples of this, and a server that cuts fills one to within a few tokens.
_WINDOW_STEP, _SLACK = 2048, 2


def was_truncated(request: Request, usage: Usage) -> bool:
    counted = usage.whole_input
    if counted < _SMALLEST_WINDOW or request.compact_at:
        return False
    fills_a_window = (counted + _SLACK) % _WINDOW_STEP <= 2 * _SLACK
    return counted < _estimate(request) * (_TOO_FEW if fills_a_window else _FAR_TOO_FEW)


def _estimate(request: Request) -> int:
    """Not the ledger's, which adopts a cut count. Reasoning is left out, as many servers rightly drop it."""
    tools = (tool.description + json.dumps(tool.parameters, separators=(",", ":")) for tool in request.tools)
    return sum(map(estimate_tokens, (request.system, *tools, *map(_text, request.messages))))


def _text(message: Message) -> str:
    calls = message.calls if isinstance(message, Reply) else ()
    return message.text + "".join(call.arguments for call in calls)
