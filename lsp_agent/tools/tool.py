"""The declaration of a tool. Each tool's module ends with its own."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lsp_agent.core.messages import Json, ToolSpec
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments, Parsed
from lsp_agent.tools.context import Context


@dataclass(frozen=True, kw_only=True)
class Tool:
    """Every request carries the description and schema of each listed tool, so keep them short."""

    name: str
    description: str
    required: Sequence[str] = ()
    properties: Json  # the JSON schema of each argument, as the model reads it
    arguments: type[Arguments]  # validates a call, and is more lenient than the schema
    run: Callable[[Any, Context], Awaitable[ToolOutcome]]
    only_reads: bool = False  # it may run at the same time as others
    acts_outside: bool = False  # it can have effects beyond the draft, so it is never run twice

    @property
    def spec(self) -> ToolSpec:
        required = {"required": list(self.required)} if self.required else {}
        return ToolSpec(
            self.name, self.description, {"type": "object", **required, "properties": self.properties}
        )


def in_thread(
    run: Callable[[Parsed, Context], ToolOutcome],
) -> Callable[[Parsed, Context], Awaitable[ToolOutcome]]:
    return lambda arguments, context: asyncio.to_thread(run, arguments, context)
