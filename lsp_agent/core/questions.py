"""Questions for the user, and requests for permission."""

from dataclasses import dataclass
from typing import Literal

FOR_NOW = "Allow in this session"
ONCE, ALWAYS, DENY = "Allow once", "Always allow here", "Deny"


@dataclass(frozen=True)
class PermissionRequest:
    """A request to run a command with what it needs beyond the sandbox, an MCP tool, or a web fetch."""

    command: str
    network: bool = False
    exposed: tuple[str, ...] = ()  # hidden paths to read
    real_tree: bool = False  # or for another reason never to be allowed unasked
    confined: bool = True
    kind: Literal["shell", "mcp", "web"] = "shell"


@dataclass(frozen=True)
class Question:
    """Only a `question` takes free text. Of the others the last option is no, which silence also means."""

    kind: Literal["approval", "trust", "question"]
    text: str
    options: tuple[str, ...] = ()
    detail: str = ""  # shown in full and as it is, such as a command
