"""What a server offers, in our own terms."""

from dataclasses import dataclass

from lsp_agent.core.messages import Json


@dataclass(frozen=True)
class RemoteTool:
    name: str
    description: str
    schema: Json
    only_reads: bool  # by the server's own word


@dataclass(frozen=True)
class RemotePrompt:
    name: str
    description: str
    arguments: dict[str, bool]  # whether each is required


@dataclass(frozen=True)
class Offers:
    tools: tuple[RemoteTool, ...] = ()
    prompts: tuple[RemotePrompt, ...] = ()
    resources: tuple[str, ...] = ()
    instructions: str = ""  # the server's own, on how to use its tools


class Unavailable(Exception):
    """The message can follow the server's name."""
