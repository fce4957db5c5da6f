"""`edit`: replace text, and create, rename or delete files."""

from functools import partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from lsp_agent.core.errors import ToolError
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments, decoded
from lsp_agent.tools.context import Context
from lsp_agent.tools.editing.drafting import Drafting
from lsp_agent.tools.editing.replacing import replace_text
from lsp_agent.tools.tool import Tool, in_thread


class Edit(Arguments):
    path: str
    old: str = ""
    new: str = ""
    all: bool = False
    move_to: str = ""
    delete: bool = False

    @model_validator(mode="after")
    def _has_one_meaning(self) -> Self:
        if self.delete and (self.old or self.new or self.move_to):
            raise ValueError('delete removes the whole file and takes only path; to remove text, give new=""')
        if "new" not in self.model_fields_set and (self.old or not (self.delete or self.move_to)):
            raise ValueError("new is missing")
        return self


def _as_list(edits: Any) -> Any:
    edits = decoded(edits)
    return [edits] if isinstance(edits, dict) else edits


class EditArguments(Arguments):
    edits: Annotated[tuple[Edit, ...], BeforeValidator(_as_list)] = ()
    done: str = ""

    @classmethod
    def reshaped(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Takes a single edit given flat."""
        flat = {name: value for name, value in given.items() if name not in cls.model_fields}
        return {"edits": flat, "done": given.get("done", "")} if flat and "edits" not in given else given


def edit(arguments: EditArguments, context: Context) -> ToolOutcome:
    drafting = Drafting(context)
    for number, item in enumerate(arguments.edits, 1):
        try:
            _apply(item, drafting)
        except ToolError as refusal:
            if len(arguments.edits) > 1:
                place = f"Edit {number} of {len(arguments.edits)}"
                refusal.message = f"{place} failed, so none was made. {refusal.message}"
            raise
    return drafting.outcome(arguments.done)


def _apply(item: Edit, drafting: Drafting) -> None:
    if item.delete:
        drafting.delete(item.path)
    elif item.old:
        drafting.revise(item.path, partial(replace_text, old=item.old, new=item.new, everywhere=item.all))
    elif item.new or not item.move_to:
        drafting.create(item.path, item.new)
    if item.move_to:
        drafting.move(item.path, item.move_to)


EDIT = Tool(
    name="edit",
    description=(
        "Change files in a private draft that the user reviews. The result has the checkers' report, so "
        "do not re-read to confirm. Batch related edits in one call: they apply in order, all or none. "
        "Copy old from the file without line numbers, just enough to match once. Write new in full, never "
        '"rest unchanged". An empty old creates a file. Example: {"edits":[{"path":"a.py","old":"n = '
        '1","new":"n = 2"}],"done":"Raised n to 2."}'
    ),
    required=["edits"],
    properties={
        "edits": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["path"],
                "properties": {
                    "path": {"type": "string"},
                    "old": {"type": "string"},
                    "new": {"type": "string"},
                    "all": {"type": "boolean", "description": "Replace every match"},
                    "move_to": {"type": "string", "description": "Rename the file"},
                    "delete": {"type": "boolean", "description": "Delete the file"},
                },
            },
        },
        "done": {
            "type": "string",
            "description": "Closing summary, with your last edit only. Ends the turn if the checks pass",
        },
    },
    arguments=EditArguments,
    run=in_thread(edit),
)
