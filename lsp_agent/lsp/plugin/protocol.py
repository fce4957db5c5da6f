"""The messages. docs/protocol.md and the TypeScript types are generated from this file, `view.types` and
`core.editor_chat`.

Field names go over the wire in camelCase. Lines count from 0, and columns are in the negotiated encoding.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from lsprotocol.types import Diagnostic, Range

from lsp_agent.core.commands import Intent
from lsp_agent.core.editor_chat import Chat, ChatReply, LentModel
from lsp_agent.core.messages import Effort
from lsp_agent.view.types import Ended, ModelSource, Panel, Questions, ReviewView, Save, Status

VERSION = 1

EffortChoice = Literal["default", Effort]


@dataclass(frozen=True)
class LiveDiagnostics:
    """All that the editor's other servers now report for one document."""

    uri: str
    diagnostics: list[Diagnostic]
    is_served: Annotated[bool, "Another server checks this document, so ours need not be shown."] = False


@dataclass(frozen=True)
class Orphaned:
    """An open document whose file is gone. It stands for no file until it changes."""

    uri: str


@dataclass(frozen=True)
class Attached:
    name: Annotated[str, 'Such as "terminal" or "quickfix".']
    text: str
    image: Annotated[str | None, "A PNG, JPEG, GIF or WebP in base64, in place of the text."] = None


@dataclass(frozen=True)
class ImageSource:
    """A file, or the data of an image that was pasted."""

    name: str
    uri: str | None = None
    data: Annotated[str, "In base64. Leave it out if it is too large."] = ""
    size: Annotated[int, "The bytes of the data, also if that is left out."] = 0


@dataclass(frozen=True)
class LoadedImage:
    name: str
    media_type: str
    data: Annotated[str, "In base64, for an attachment's `image`."]
    detail: Annotated[str, "Its width and height."]


@dataclass(frozen=True)
class Send:
    text: Annotated[str, "May hold `@file` and `@symbol`, and start with `/skill` or `/command`."] = ""
    session: Annotated[str | None, "The session to continue. Null starts one."] = None
    intent: Intent = "ask"
    uri: Annotated[str | None, "The active document, which also picks the project."] = None
    range: Annotated[Range | None, "The selection, or the cursor."] = None
    attachments: list[Attached] = field(default_factory=list)
    hunk: Annotated[str | None, "The id of the hunk that `text` is a comment on."] = None
    confirmed: Annotated[bool, "The user has seen the warning."] = False
    replaces_turn: Annotated[int | None, "For an edited message: first go back to before this turn."] = None


@dataclass(frozen=True)
class Sent:
    warning: Annotated[
        str | None, "If set, nothing was sent. Ask the user, and send again with `confirmed`."
    ] = None


@dataclass(frozen=True)
class Respond:
    question: Annotated[str, "Its id."]
    text: Annotated[str | None, "An option or, for the kind `question`, any words. Null declines."] = None


@dataclass(frozen=True)
class Document:
    uri: str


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
        "For `open`, null is a new session. Otherwise the one shown; for `cancel`, else the latest at work.",
    ] = None
    uri: Annotated[str | None, "A document in the project."] = None


@dataclass(frozen=True)
class PreviewOf:
    session: str
    path: str
    action: Annotated[str | None, "The file's, where another file takes the name of a deleted one."] = None
    cells: Annotated[bool, "A notebook as the text of its cells, in place of its JSON."] = False


@dataclass(frozen=True)
class Preview:
    before: str
    after: Annotated[str, "With all the hunks that can be accepted."]


@dataclass(frozen=True)
class Amendment:
    """The user's own edit of a proposal."""

    session: str
    path: str
    before: Annotated[str, "The text that they began from: a preview's `after`, or their last `after`."]
    after: str


@dataclass(frozen=True)
class PlaceView:
    text: Annotated[str, "As it is written, such as `cart.py:12`."]
    uri: str
    line: int


@dataclass(frozen=True)
class Places:
    places: tuple[PlaceView, ...]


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
    kind: Literal["file", "symbol", "skill", "command"]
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
    sources: Annotated[tuple[ModelSource, ...], "Where `lspAgent/models` can find more."]


@dataclass(frozen=True)
class ListModels:
    provider: Annotated[str, "One at a time, so that a dead server holds up no other."]
    uri: str | None = None


@dataclass(frozen=True)
class ListedModel:
    id: Annotated[str, "`PROVIDER:NAME`."]
    detail: Annotated[str, "Its window, where that is known."]


@dataclass(frozen=True)
class ModelList:
    models: tuple[ListedModel, ...]
    problem: Annotated[str | None, "Why the provider gave no list."]


@dataclass(frozen=True)
class LentModels:
    models: list[LentModel]


@dataclass(frozen=True)
class ChatText:
    chat: Annotated[str, "Its id."]
    text: Annotated[str, "The next piece, which is only shown."]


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
    Method("lspAgent/questions", "server", Questions, None, "A question has been asked or settled."),
    Method("lspAgent/save", "server", Save, None, "Save these files, after an accept."),
    Method(
        "lspAgent/diagnostics", "editor", LiveDiagnostics, None, "Other servers' diagnostics have changed."
    ),
    Method("lspAgent/orphaned", "editor", Orphaned, None, "An open, saved document's file has gone."),
    Method("lspAgent/send", "editor", Send, Sent, "Start, follow up or steer a task. It answers at once."),
    Method("lspAgent/answer", "editor", Respond, Done, "Answer an open question."),
    Method("lspAgent/editPlan", "editor", InSession, Document, "Accept the waiting plan, to open its file."),
    Method("lspAgent/cancel", "editor", InSession, Done, "Stop the work or the tests. The draft stays."),
    Method("lspAgent/accept", "editor", Decide, Done, "Answers when the edit has landed."),
    Method("lspAgent/reject", "editor", Decide, Done, "Drop hunks from the draft."),
    Method(
        "lspAgent/addTest",
        "editor",
        Decide,
        Done,
        "Have the hunks' untested lines tested. It answers at once.",
    ),
    Method(
        "lspAgent/amend", "editor", Amendment, Done, "Add the user's edit to the draft, and check it again."
    ),
    Method("lspAgent/runTests", "editor", InSession, Done, "Test a pending edit again. It answers at once."),
    Method("lspAgent/undo", "editor", TakeBack, Done, "Take back the latest accept, in all its files."),
    Method(
        "lspAgent/preview", "editor", PreviewOf, Preview, "One file's whole text, without and with the draft."
    ),
    Method("lspAgent/open", "editor", InSession, Done, "Show a session in the panel, from its first item."),
    Method("lspAgent/sessions", "editor", InSession, PastSessions, "The project's past sessions."),
    Method("lspAgent/request", "editor", RequestOf, Text, "Exactly what one request held."),
    Method("lspAgent/places", "editor", Text, Places, "The lines of the shown project that a text cites."),
    Method("lspAgent/complete", "editor", Complete, Completions, "Files, symbols or skills for the input."),
    Method("lspAgent/choose", "editor", Choose, Choices, "Set the model or effort. With neither, only look."),
    Method("lspAgent/models", "editor", ListModels, ModelList, "Ask a provider which models it offers."),
    Method("lspAgent/loadImage", "editor", ImageSource, LoadedImage, "Check an image, to attach it."),
    Method("lspAgent/lentModels", "server", Done, LentModels, "The editor's own models."),
    Method("lspAgent/chat", "server", Chat, ChatReply, "Ask one of them. `$/cancelRequest` stops it."),
    Method("lspAgent/chatText", "editor", ChatText, None, "More of that reply has arrived."),
)
