"""`apply_patch`: the operations of `edit`, from a unified diff or OpenAI's patch format."""

from functools import partial

from lsp_agent.core.errors import ToolError
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.tools.arguments import Arguments
from lsp_agent.tools.context import Context
from lsp_agent.tools.editing.drafting import Drafting
from lsp_agent.tools.patches.envelope import is_envelope, read_envelope
from lsp_agent.tools.patches.hunks import FilePatch, malformed
from lsp_agent.tools.patches.placing import apply_hunks
from lsp_agent.tools.patches.unified import read_unified
from lsp_agent.tools.tool import Tool, in_thread


class PatchArguments(Arguments):
    patch: str = ""
    done: str = ""


def apply_patch(arguments: PatchArguments, context: Context) -> ToolOutcome:
    drafting = Drafting(context)
    files = read_patch(arguments.patch)
    for file in files:
        try:
            _apply(file, drafting)
        except ToolError as refusal:
            if len(files) > 1:
                refusal.message = f"No file was changed. {refusal.message}"
            raise
    return drafting.outcome(arguments.done)


def read_patch(patch: str) -> list[FilePatch]:
    lines = patch.split("\n")  # as git counts them
    files = read_envelope(lines) if is_envelope(lines) else read_unified(lines)
    if not files and any(line.strip() not in ("", "*** Begin Patch", "*** End Patch") for line in lines):
        raise malformed("The patch names no file: it has no *** Update File: line, and no --- and +++ lines.")
    return files


def _apply(file: FilePatch, drafting: Drafting) -> None:
    if file.action == "add":
        drafting.create(file.path, file.text)
    elif file.action == "delete":
        drafting.delete(file.path)
    elif not file.move_to or any(hunk.old != hunk.new or hunk.ends_file for hunk in file.hunks):
        drafting.revise(file.path, partial(apply_hunks, hunks=file.hunks))
    if file.move_to:
        drafting.move(file.path, file.move_to)


APPLY_PATCH = Tool(
    name="apply_patch",
    description=(
        "Change files in a private draft that the user reviews. The result has the checkers' report, so "
        "do not re-read to confirm. Batch related changes in one patch: it applies whole or not at all. "
        'Give enough context to match once, without line numbers; never write "rest unchanged". Takes a '
        "unified diff, or:\n"
        "*** Begin Patch\n"
        "*** Update File: a.py\n"
        "*** Move to: optional.py\n"
        "@@ def enclosing():\n"
        "     context\n"
        "-    old\n"
        "+    new\n"
        "*** Add File: b.py\n"
        "+text\n"
        "*** Delete File: c.py\n"
        "*** End Patch"
    ),
    required=["patch"],
    properties={
        "patch": {"type": "string"},
        "done": {
            "type": "string",
            "description": "Closing summary, with your last edit only. Ends the turn if the checks pass",
        },
    },
    arguments=PatchArguments,
    run=in_thread(apply_patch),
)
