"""What a session's log holds. The request, the draft, the status and the cost are all folded from these.

`json_names.py` maps them to the stored format. A new field needs a default, so that old logs still open.
"""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from lsp_agent.core.billing import Charge
from lsp_agent.core.checks import Report
from lsp_agent.core.draft import FileChange, Shown
from lsp_agent.core.errors import KeyNeeded
from lsp_agent.core.messages import (
    Attempt,
    ContentPart,
    Effort,
    Message,
    Reply,
    Segment,
    ToolResult,
    ToolSpec,
    Usage,
)
from lsp_agent.core.review import FileEdit
from lsp_agent.core.tasks import Attachment, PathScope, Targets, Task, TodoItem, TurnState
from lsp_agent.core.test_results import TestRun
from lsp_agent.core.text import FileText

Client = Literal["editor", "terminal"]
Layer = Literal["pruned", "digested", "cleared", "summarised"]


@dataclass(frozen=True)
class Opened:
    """The first entry: the session's id, the project's root, and the kind of client that began it."""

    session: str
    root: str
    client: Client


@dataclass(frozen=True)
class Configured:
    """The model, and the fixed start of each request to it. Another model is a reset."""

    model: str
    effort: Effort | None
    system: str
    tools: tuple[ToolSpec, ...]
    window: int | None = None
    provider_compacts: bool = False
    long_cache: bool = False


@dataclass(frozen=True)
class Restarted:
    """A reset: the conversation begins anew, and the draft stays."""

    reason: Literal["next_group"]


@dataclass(frozen=True)
class Compacted:
    """A reset: the conversation is now these messages. Logged whole, they outlast any change of rules."""

    layer: Layer
    messages: tuple[Message, ...]
    tokens: dict[Segment, int]  # an estimate of them
    tokens_before: int


@dataclass(frozen=True)
class Counted:
    """The tokenizer's count of all texts that it had not counted yet: those already sent, and the rest."""

    sent: dict[Segment, int]
    unsent: dict[Segment, int]


@dataclass(frozen=True)
class Rewound:
    """A reset: the conversation and the draft are as they were before this turn, counting from 1."""

    turn: int


@dataclass(frozen=True)
class Steered:
    """A message typed during a turn. It is sent before the next step."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    caption: str = ""  # the text as the user put it, without what we add for the model


@dataclass(frozen=True)
class Delegated:
    """One request of a sub-agent or a hosted search, which this session pays for."""

    call_id: str  # or a workflow's step
    agent: str
    session: str  # its own log, if it has one
    charge: Charge
    calls: tuple[str, ...] = ()  # each described in a line


@dataclass(frozen=True)
class TurnStarted:
    """A task begins: its objective, readable and editable paths, limits and targets."""

    task: Task


@dataclass(frozen=True)
class Retargeted:
    """From here on the verdict is about these targets."""

    targets: Targets


@dataclass(frozen=True)
class Prompted:
    """A message to the model, in parts, with the files that it shows."""

    parts: tuple[ContentPart, ...]
    shown: tuple[Shown, ...] = ()
    aside: bool = False  # not the briefing that goes before a step


@dataclass(frozen=True)
class Requested:
    """One request, whether or not it gave a reply."""

    attempt: Attempt
    cost: float | None
    cost_without_cache: float | None
    seconds: float
    first_token_seconds: float | None
    estimated: bool = False  # the stream broke off before the provider gave its whole count
    partial_text: str = ""  # of an answer that the user stopped. It is shown, and not sent again.

    @property
    def is_billed(self) -> bool:
        return isinstance(self.attempt.result, Reply) or self.attempt.usage != Usage()


@dataclass(frozen=True)
class ToolRan:
    """One call's result, with its changes to the draft and any new to-do list."""

    result: ToolResult
    changes: tuple[FileChange, ...] = ()
    shown: tuple[Shown, ...] = ()
    held_back: tuple[str, ...] = ()  # the files of an edit that waits for their instructions
    todo: tuple[TodoItem, ...] | None = None  # the whole new list
    # What the result holds, without its text, if that is to be sent only once.
    delivered: ContentPart | None = None
    whole: FileText | None = None  # of a result that was cut; the model can read it as `output:N`
    said: str = ""  # the question and the user's answer, as the model keeps them through a compaction
    answer: str = ""  # the user's answer alone


@dataclass(frozen=True)
class Checked:
    """A verdict on the draft. With a call's id, `told` is added to that call's unsent result."""

    report: Report
    call_id: str | None = None
    told: str = ""


@dataclass(frozen=True)
class Stepped:
    """A step of a workflow is over. One that was not due has no result."""

    step: str
    result: str
    changes: tuple[FileChange, ...] = ()
    by_user: bool = False


@dataclass(frozen=True)
class Tested:
    """A run of the project's tests."""

    run: TestRun


@dataclass(frozen=True)
class Narrowed:
    """From here on the turn has this path scope."""

    path_scope: PathScope
    readable: tuple[str, ...] | None = None  # what the user named, for a rewind to apply again
    editable: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Drafted:
    """A change to the draft that no model made, such as a checker's own fix."""

    changes: tuple[FileChange, ...]
    summary: str
    plan: str | None = None  # the path of a plan among them, which now waits for approval
    shown: tuple[Shown, ...] = ()  # the plan as the model wrote it, without the user's changes
    install: Literal["done", "failed", "refused"] | None = None  # of the draft's dependencies
    refused: tuple[str, ...] = ()  # the keys of the manifests, so that the user is not asked again


@dataclass(frozen=True)
class Reviewed:
    """The user accepted or rejected hunks, or a plan."""

    accepted: bool
    hunks: tuple[str, ...]  # each described in a line
    changes: tuple[FileChange, ...]
    note: str = ""  # the user's words
    edits: tuple[FileEdit, ...] = ()  # what an accept did to the user's files
    by_user: bool = True  # or else the mode accepted it
    drops_plan: bool = False  # which may not have been drafted yet
    is_outside_git: bool = False  # so that an accept cannot be committed


@dataclass(frozen=True)
class Undone:
    """The user took accepts back. Their hunks do not return to the draft."""

    accepts: tuple[int, ...]  # counting the session's accepts from 1
    hunks: tuple[str, ...]


@dataclass(frozen=True)
class ImageStored:
    """The data of an image that the next entries refer to."""

    id: str
    data: str = field(repr=False)


@dataclass(frozen=True)
class Committed:
    """These accepts have been committed to git."""

    accepts: tuple[int, ...]
    commit: str
    subject: str

    def __str__(self) -> str:
        return f"Committed {self.commit[:10]}: {self.subject}"


@dataclass(frozen=True)
class Writing:
    """The intent to write the user's files. It ends with `outcome`, or with `RolledBack`."""

    name: str  # part of the names of its temporary files
    edits: tuple[FileEdit, ...]
    new_folders: tuple[str, ...]
    outcome: Reviewed | Undone


@dataclass(frozen=True)
class RolledBack:
    """The latest write did not take place."""


@dataclass(frozen=True)
class Renamed:
    """The user has given the session a title."""

    title: str


@dataclass(frozen=True)
class TurnEnded:
    """The state that a turn ended in, and its summary."""

    state: TurnState
    summary: str  # empty when the user cancelled and there is nothing else to say
    key: KeyNeeded | None = None
    interrupted: bool = False  # the editor or the server closed; the user did not stop it


Entry: TypeAlias = (
    Opened
    | Configured
    | Restarted
    | Compacted
    | Rewound
    | Steered
    | Delegated
    | TurnStarted
    | Retargeted
    | Prompted
    | Requested
    | ToolRan
    | Checked
    | Stepped
    | Tested
    | Narrowed
    | Drafted
    | Reviewed
    | Undone
    | ImageStored
    | Committed
    | Counted
    | Writing
    | RolledBack
    | Renamed
    | TurnEnded
)


@dataclass(frozen=True)
class Record:
    at: float  # seconds since 1970
    entry: Entry
