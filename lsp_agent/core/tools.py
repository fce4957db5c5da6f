"""What a tool call is given and gives back. Tools return values; only the loop writes the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from lsp_agent.core.draft import FileChange, Shown
from lsp_agent.core.messages import ContentPart, Image, ToolCall
from lsp_agent.core.tasks import PathScope, TodoItem
from lsp_agent.core.text import FileText

Files = TypeVar("Files")  # the workspace's snapshot, which this layer cannot name


@dataclass(frozen=True)
class ToolContext(Generic[Files]):
    snapshot: Files
    path_scope: PathScope
    seen: Mapping[str, FileText | None]  # each file as the model last saw it
    sources: Mapping[str, str]  # the version of each part that the model has been sent
    outputs: Sequence[FileText] = ()  # the whole of each result that was cut
    characters: int = 32_000  # what its result has room for
    call_id: str = ""
    seen_whole: Mapping[str, FileText | None] = field(default_factory=dict)  # as it last saw all of each


@dataclass(frozen=True)
class ToolOutcome:
    text: str
    changes: tuple[FileChange, ...] = ()
    shown: tuple[Shown, ...] = ()
    done: str | None = None  # the closing summary, if the model says that this is its last edit
    todo: tuple[TodoItem, ...] | None = None
    delivered: ContentPart | None = None
    whole: FileText | None = None  # all of it, where `text` is cut
    said: str = ""  # by the user, to be kept word for word
    answer: str = ""  # the user's, to the call's question
    question: str | None = None  # that nobody answered, so that the turn ends with it
    image: Image | None = None


class Toolbox(Protocol[Files]):
    def only_reads(self, call: ToolCall) -> bool:
        """Whether the call may run at the same time as others. Any changes that it gives are merged."""

    async def run(self, call: ToolCall, context: ToolContext[Files]) -> ToolOutcome:
        """Runs a call. One that cannot be carried out raises `ToolError`, and changes nothing."""
