"""`todo`: the model's own list, which comes back to it in each status message."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from lsp_agent.core.tasks import TodoItem
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments, decoded
from lsp_agent.tools.context import Context
from lsp_agent.tools.tool import Tool, in_thread

_SYNONYMS = {"todo": "pending", "in_progress": "doing", "completed": "done"}  # from other agents' tools


class ItemArguments(Arguments):
    text: Annotated[str, Field(min_length=1, max_length=200)]
    status: Literal["pending", "doing", "done"]

    @classmethod
    def reshaped(cls, given: dict[str, Any]) -> dict[str, Any]:
        status = str(given.get("status", "pending"))
        return given | {"status": _SYNONYMS.get(status, status)}


class TodoArguments(Arguments):
    items: Annotated[list[ItemArguments], BeforeValidator(decoded), Field(max_length=30)]


def todo(arguments: TodoArguments, context: Context) -> ToolOutcome:
    items = tuple(TodoItem(" ".join(item.text.split()), item.status) for item in arguments.items)
    return ToolOutcome("Noted.", todo=items)


TODO = Tool(
    name="todo",
    description=(
        "Replace your whole to-do list. For work of several steps, not a small fix. Batch it with the "
        "next step's calls."
    ),
    required=["items"],
    properties={
        "items": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["text", "status"],
                "properties": {
                    "text": {"type": "string"},
                    "status": {"type": "string", "enum": ["pending", "doing", "done"]},
                },
            },
        }
    },
    arguments=TodoArguments,
    run=in_thread(todo),
    only_reads=True,
)
