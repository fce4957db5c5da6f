"""`revert`: take files out of the draft, so that a change of mind needs no edits in reverse."""

from typing import Annotated

from pydantic import BeforeValidator

from lsp_agent import permissions
from lsp_agent.core.errors import ToolError
from lsp_agent.core.text import counted
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments, decoded
from lsp_agent.tools.context import Context
from lsp_agent.tools.tool import Tool, in_thread


class RevertArguments(Arguments):
    paths: Annotated[tuple[str, ...], BeforeValidator(decoded)] = ()
    done: str = ""


def revert(arguments: RevertArguments, context: Context) -> ToolOutcome:
    snapshot, path_scope = context.snapshot, context.path_scope
    pending = snapshot.pending
    editable = (path for path in pending.draft.paths if permissions.may_edit(path_scope, path))
    named = set(map(snapshot.resolve, arguments.paths) if arguments.paths else editable)
    if stray := sorted(named.difference(pending.draft.paths)):
        suggestion = "The status lists the draft's files. What the user has accepted takes an edit."
        raise ToolError("no_change", f"{stray[0]} is not in the draft.", suggestion, stray[0])
    if not named:
        raise ToolError("no_change", "The draft has nothing that you may revert.", "Go on without it.")
    reverted = {
        linked
        for path in named
        for change in pending.draft.at(path)
        for linked in pending.with_those_that_need_its_name(change)
    }
    paths = {path for change in reverted for path in change.paths}
    for path in paths:
        permissions.require_editable(path_scope, path)
    rest = pending.draft.after(change.withdrawn() for change in reverted)
    said = f"Took {counted(len(paths), 'file')} out of the draft."
    if others := sorted(paths - named):
        said += f" These went too, as parts of the same moves: {', '.join(others)}."
    return ToolOutcome(said, rest.changes_since(snapshot.draft), done=arguments.done.strip() or None)


REVERT = Tool(
    name="revert",
    description="Undo your edits: take files out of the draft, so that they read as the user has them.",
    required=[],
    properties={
        "paths": {"type": "array", "items": {"type": "string"}, "description": "By default, all"},
        "done": {"type": "string", "description": "Closing summary, as for an edit"},
    },
    arguments=RevertArguments,
    run=in_thread(revert),
)
