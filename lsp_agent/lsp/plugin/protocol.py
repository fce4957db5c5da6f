"""The messages. docs/protocol.md and the TypeScript types are generated from this file.

Field names go over the wire in camelCase. Lines count from 0, and columns are in the negotiated encoding.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from lsprotocol.types import Diagnostic, Range

from lsp_agent.core.checks import Verdict
from lsp_agent.core.commands import Intent
from lsp_agent.core.messages import Effort, Segment
from lsp_agent.core.tasks import TurnState

VERSION = 1

EffortChoice = Literal["default", Effort]
Tone = Literal["normal", "good", "warning", "error"]


@dataclass(frozen=True)
class Status:
    """The status bar."""

    phase: Literal["idle", "thinking", "checking", "working", "retrying", "review", "needs_you"]
    activity: Annotated[str, 'Such as "thinking" or "3 hunks to review". Empty when idle.']
    figures: Annotated[str, 'Such as "2% context · 85% cached · $0.0123". Empty before any request.']
    detail: Annotated[str, "A sentence, for a tooltip."]


@dataclass(frozen=True)
class Item:
    """One thing in the conversation."""

    kind: Literal["user", "answer", "reasoning", "tool", "check", "notice", "report"]
    title: Annotated[str, "One line of plain text. Empty for `user` and `answer`."]
    text: Annotated[str, "Markdown for `answer`, `reasoning` and `report`; otherwise plain."] = ""
    lines: Annotated[tuple[str, ...], "Plain lines to list under it."] = ()
    tone: Tone = "normal"
    running: bool = False


@dataclass(frozen=True)
class Share:
    segment: Segment
    label: str
    tokens: int


@dataclass(frozen=True)
class RequestView:
    number: Annotated[int, "From 1, over the whole session."]
    model: str
    segments: Annotated[tuple[Share, ...], "In a fixed order. They add up to `input`."]
    input: int
    window: Annotated[int, "The most tokens that a request could have."]
    cached: int
    output: int
    cache_miss: Annotated[str | None, "In words."]
    seconds: float
    first_token_seconds: float | None
    cost: Annotated[float | None, "US dollars, or null when the price is unknown."]
    figures: Annotated[str, "Its size, cached share, time and cost in one line."]


@dataclass(frozen=True)
class TurnView:
    number: int
    title: str
    figures: Annotated[str, "Its requests' size, cached share, cost and time in one line."]
    cache_miss: Annotated[str | None, "The causes of its requests' misses, in words."]
    requests: tuple[RequestView, ...]


@dataclass(frozen=True)
class Todo:
    text: str
    status: Literal["pending", "doing", "done"]


@dataclass(frozen=True)
class Loaded:
    kind: Literal["agents_md", "skill"]
    name: str


@dataclass(frozen=True)
class Panel:
    """The session that the panel shows. Keep the first `keep` items that you have, and append `items`."""

    session: Annotated[str | None, "Null before a new session's first message."]
    title: str
    state: Annotated[TurnState | None, "How the last turn ended."]
    activity: Annotated[str | None, "What the agent is doing. Null unless it can be stopped."]
    can_continue: Annotated[bool, "It stopped early, and `lspAgent/send` with no text carries on."]
    keep: int
    items: tuple[Item, ...]
    todo: tuple[Todo, ...]
    loaded: tuple[Loaded, ...]
    turns: tuple[TurnView, ...]
    cost: float | None
    figures: Annotated[str, "The session's totals in one line."]


@dataclass(frozen=True)
class Span:
    """Changed words."""

    line: Annotated[int, "An index into the hunk's lines."]
    start: int
    end: int


@dataclass(frozen=True)
class HunkView:
    id: str
    line: Annotated[int, "Where `oldLines` start in the document. With none, `newLines` go above this line."]
    old_lines: Annotated[tuple[str, ...], "Without line ends."]
    new_lines: tuple[str, ...]
    old_spans: tuple[Span, ...]
    new_spans: tuple[Span, ...]
    conflict: Annotated[bool, "The user changed these lines. It can be rejected, not accepted."]


@dataclass(frozen=True)
class FileView:
    uri: Annotated[
        str, "The document to draw in: for a rename the old file. A created one does not exist yet."
    ]
    path: Annotated[str, "From the project's root: for a rename the new path."]
    action: Annotated[
        Literal["edit", "create", "delete", "rename"], "All but `edit` have one hunk, the whole file."
    ]
    title: Annotated[str, 'Such as "Rename a.py to b.py".']
    hunks: tuple[HunkView, ...]


@dataclass(frozen=True)
class ReviewView:
    """All that one session has pending. It is sent again after typing. With no files, remove its previews."""

    session: str
    verdict: Annotated[Verdict | None, "Null while it is being taken again."]
    label: Annotated[str, "The verdict with its reason, to stand on each preview."]
    tone: Tone
    files: tuple[FileView, ...]


@dataclass(frozen=True)
class Ended:
    """A task has ended, or could not begin."""

    session: str | None
    show: Annotated[Literal["review", "panel", "message"], "Where the user should look now."]
    message: str
    tone: Tone
    key_variables: Annotated[
        tuple[str, ...], "Setting one of these and restarting the server would help."
    ] = ()


@dataclass(frozen=True)
class FileToSave:
    uri: str
    text: Annotated[str, "Save only if the document still reads so, apart from line ends."]


@dataclass(frozen=True)
class Save:
    """Accepted files that had no unsaved typing."""

    files: tuple[FileToSave, ...]


@dataclass(frozen=True)
class LiveDiagnostics:
    """All that the editor's other servers now report for one document."""

    uri: str
    diagnostics: list[Diagnostic]


@dataclass(frozen=True)
class Orphaned:
    """It no longer stands for a file, until it changes."""

    uri: str


@dataclass(frozen=True)
class Attached:
    name: Annotated[str, 'Such as "terminal" or "quickfix".']
    text: str


@dataclass(frozen=True)
class Send:
    text: Annotated[str, "May hold `@file` and `@symbol`, and start with `/skill`."] = ""
    session: Annotated[str | None, "The session to continue. Null starts one."] = None
    intent: Intent = "ask"
    uri: Annotated[str | None, "The active document, which also picks the project."] = None
    range: Annotated[Range | None, "The selection, or the cursor."] = None
    attachments: list[Attached] = field(default_factory=list)
    hunk: Annotated[str | None, "The id of the hunk that `text` is a comment on."] = None
    confirmed: Annotated[bool, "The user has seen the warning."] = False


@dataclass(frozen=True)
class Sent:
    warning: Annotated[
        str | None, "If set, nothing was sent. Ask the user, and send again with `confirmed`."
    ] = None


@dataclass(frozen=True)
class Decide:
    session: str
    hunks: Annotated[list[str], "The ids that the user chose: one hunk's, a file's, or all."]


@dataclass(frozen=True)
class TakeBack:
    session: Annotated[
        str | None, "Null is the one that is shown or, if that has no accept, the latest that has."
    ] = None
    turn: Annotated[int | None, "All that was accepted of this turn, and not only the latest accept."] = None
    whole_turn: Annotated[bool, "The same, for the turn of the latest accept."] = False
    uri: Annotated[str | None, "A document in the project."] = None


@dataclass(frozen=True)
class InSession:
    session: Annotated[
        str | None,
        "For `open`, null is a new session. For `stop`, the one that is shown, or else the latest.",
    ] = None
    uri: Annotated[str | None, "A document in the project."] = None


@dataclass(frozen=True)
class PreviewOf:
    session: str
    path: str


@dataclass(frozen=True)
class Preview:
    before: str
    after: Annotated[str, "With all the hunks that can be accepted."]


@dataclass(frozen=True)
class RequestOf:
    session: str
    number: int


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Complete:
    text: Annotated[str, "The message up to the cursor."]
    uri: str | None = None


@dataclass(frozen=True)
class Completion:
    insert: Annotated[str, "With its `@` or `/`."]
    kind: Literal["file", "symbol", "skill"]
    detail: str


@dataclass(frozen=True)
class Completions:
    typed: Annotated[str, "The end of the text, which a choice replaces."]
    items: tuple[Completion, ...]


@dataclass(frozen=True)
class PastSessionView:
    session: str
    title: str
    detail: Annotated[str, "When, how it ended, and its cost."]


@dataclass(frozen=True)
class PastSessions:
    sessions: Annotated[tuple[PastSessionView, ...], "The latest first."]


@dataclass(frozen=True)
class Choose:
    """Holds until the server stops. A field that is left out stays as it is."""

    model: Annotated[str | None, '"default" goes back to the one that the settings give.'] = None
    effort: EffortChoice | None = None
    uri: str | None = None


@dataclass(frozen=True)
class Choices:
    model: Annotated[str | None, "Null when none is set."]
    effort: EffortChoice
    models: Annotated[tuple[str, ...], "Suggestions. Any `PROVIDER:NAME` can be chosen."]
    efforts: tuple[str, ...]
    problem: Annotated[str | None, "Why no request could be made now, with the next step."]
    key_variables: tuple[str, ...]


@dataclass(frozen=True)
class Method:
    name: str
    sender: Literal["editor", "server"]
    params: type
    result: type | None  # None is a notification
    summary: str


@dataclass(frozen=True)
class Done:
    """An empty object."""


METHODS = (
    Method("lspAgent/status", "server", Status, None, "The status bar has changed."),
    Method("lspAgent/panel", "server", Panel, None, "The panel has changed. Streamed text arrives this way."),
    Method(
        "lspAgent/review", "server", ReviewView, None, "A session's pending hunks or verdict have changed."
    ),
    Method("lspAgent/ended", "server", Ended, None, "A task has ended, or could not begin."),
    Method("lspAgent/save", "server", Save, None, "Save these files, after an accept."),
    Method(
        "lspAgent/diagnostics", "editor", LiveDiagnostics, None, "Other servers' diagnostics have changed."
    ),
    Method("lspAgent/orphaned", "editor", Orphaned, None, "An open, saved document's file has gone."),
    Method("lspAgent/send", "editor", Send, Sent, "Start a task or follow one up. It answers at once."),
    Method("lspAgent/stop", "editor", InSession, Done, "Stop the work. The draft stays."),
    Method("lspAgent/accept", "editor", Decide, Done, "Answers when the edit has landed."),
    Method("lspAgent/reject", "editor", Decide, Done, "Drop hunks from the draft."),
    Method("lspAgent/undo", "editor", TakeBack, Done, "Take back the latest accept, in all its files."),
    Method(
        "lspAgent/preview", "editor", PreviewOf, Preview, "One file's whole text, without and with the draft."
    ),
    Method("lspAgent/open", "editor", InSession, Done, "Show a session in the panel, from its first item."),
    Method("lspAgent/sessions", "editor", InSession, PastSessions, "The project's past sessions."),
    Method("lspAgent/request", "editor", RequestOf, Text, "Exactly what one request held."),
    Method("lspAgent/complete", "editor", Complete, Completions, "Files, symbols or skills for the input."),
    Method("lspAgent/choose", "editor", Choose, Choices, "Set the model or effort. With neither, only look."),
)
