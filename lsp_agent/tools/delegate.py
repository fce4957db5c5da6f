"""`delegate`: hand a task to a sub-agent."""

from typing import Annotated

from pydantic import Field

from lsp_agent.core.errors import ToolError
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.context import Context
from lsp_agent.tools.tool import Tool


class DelegateArguments(Arguments):
    task: Annotated[str, Field(min_length=1)]
    agent: str = ""


async def delegate(arguments: DelegateArguments, context: Context) -> ToolOutcome:
    if context.delegate is None:
        raise ToolError("not_permitted", "A sub-agent cannot delegate.", "Do the work yourself.")
    return await context.delegate(arguments.task, arguments.agent or "explorer", context)


DELEGATE = Tool(
    name="delegate",
    description=(
        "Hand a broad, self-contained task to a sub-agent; only its summary returns. It sees none of this "
        "conversation: state the goal, paths and what to report. Not for what a few calls can do. "
        "Batched calls run in parallel."
    ),
    required=["task"],
    properties={
        "task": {"type": "string"},
        "agent": {
            "type": "string",
            "description": "explorer (default), planner, worker (edits), reviewer, or a listed one",
        },
    },
    arguments=DelegateArguments,
    run=delegate,
    only_reads=True,
    acts_outside=True,
)
