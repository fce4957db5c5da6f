"""Messages about a missing key."""

import re

from lsp_agent.config.endpoints import HOW_TO_SET_A_MODEL

_VARIABLE = r"\b[A-Z][A-Z0-9_]*_KEY\b"


def key_variables(message: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(_VARIABLE, message)))


def without_variables(message: str) -> str:
    """For a plugin that keeps keys itself, whose user has a button and no variable to set."""
    message = message.replace(HOW_TO_SET_A_MODEL, "Set an API key, or choose a local model.")
    return re.sub(rf"needs a key: set {_VARIABLE}", "needs an API key", message)
