"""`remember`: a note for later sessions, which the user sees before it is kept."""

import asyncio
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lsp_agent.core.draft import Shown
from lsp_agent.core.errors import ToolError
from lsp_agent.core.questions import Question
from lsp_agent.core.text import FileText
from lsp_agent.core.tools import ToolOutcome
from lsp_agent.guidance import memory
from lsp_agent.permissions.masks import adds_a_mask
from lsp_agent.tools.arguments import Arguments, decoded
from lsp_agent.tools.context import Context
from lsp_agent.tools.paths import readable_text
from lsp_agent.tools.tool import Tool

KEEP = "Remember"


class RememberArguments(Arguments):
    name: Annotated[str, Field(pattern=r"^[a-z0-9]+([-_][a-z0-9]+)*$", max_length=60)]
    summary: Annotated[str, Field(min_length=1, max_length=memory.MAX_LINE)]
    kind: Literal["fact", "decision", "method", "preference"] = "fact"
    detail: Annotated[str, Field(max_length=2000)] = ""
    files: Annotated[list[str], BeforeValidator(decoded), Field(max_length=10)] = Field(default_factory=list)


async def remember(arguments: RememberArguments, context: Context) -> ToolOutcome:
    if context.personal_notes is None:
        raise ToolError("unavailable", "The user has turned memory off.", "Go on without it.")
    if adds_a_mask("", arguments.summary + arguments.detail):
        raise ToolError("masked", "A note cannot hold a secret.", "Say where it is kept instead.")
    if arguments.kind != "preference":
        return await asyncio.to_thread(_draft, arguments, context)
    folder = context.personal_notes
    summary = " ".join(arguments.summary.split())
    file = folder / f"{arguments.name}.md"
    replacing = f" It replaces {file.name}." if await asyncio.to_thread(file.exists) else ""
    question = Question(
        "approval", f"Remember this about you, in every project?{replacing}", (KEEP, "No"), summary
    )
    if await context.user.ask(question) != KEEP:
        raise ToolError("not_permitted", "The user did not approve the note.", "Go on without it.")
    await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
    await asyncio.to_thread(file.write_text, memory.note_text(summary, "", "preference", {}), "utf-8")
    return ToolOutcome("Remembered.")


def _draft(arguments: RememberArguments, context: Context) -> ToolOutcome:
    snapshot = context.snapshot
    sources = map(snapshot.resolve, arguments.files)
    rests_on = {source: readable_text(snapshot, context.path_scope, source) for source in sources}
    path = snapshot.resolve(f"{memory.FOLDER}/{arguments.name}.md")
    if snapshot.user_text(path) is not None and snapshot.read(path) not in (
        None,
        context.seen_whole.get(path),
    ):
        suggestion = "Read all of it before you replace it, change it with edit, or choose another name."
        raise ToolError("already_exists", f"{path} has text that you have not seen.", suggestion, path)
    note = memory.note_text(" ".join(arguments.summary.split()), arguments.detail, arguments.kind, rests_on)
    return ToolOutcome(
        f"Drafted {path}.", snapshot.changes_for({path: note}), (Shown(path, FileText(note), is_whole=True),)
    )


REMEMBER = Tool(
    name="remember",
    description=(
        "Propose a short note to keep in memory for later sessions: something that took work to learn and "
        "that the code does not say. The same name replaces a note. A preference is about the user, in "
        "every project."
    ),
    required=["name", "summary"],
    properties={
        "name": {"type": "string", "description": "Like retry-policy"},
        "summary": {"type": "string", "description": "One line, which later sessions are shown"},
        "kind": {"type": "string", "enum": ["fact", "decision", "method", "preference"]},
        "detail": {"type": "string"},
        "files": {
            "type": "array",
            "items": {"type": "string"},
            "description": "It is stale once these change",
        },
    },
    arguments=RememberArguments,
    run=remember,
    acts_outside=True,
)
