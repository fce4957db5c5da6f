"""The values that a front end draws. `lsp/plugin/protocol.py` has the methods that carry them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from lsp_agent.core.checks import Verdict
from lsp_agent.core.messages import Segment
from lsp_agent.core.tasks import TurnState

Tone = Literal["normal", "good", "warning", "error"]
Standing = Literal["checking", "verified", "unchecked", "suppressed", "failing", "tests_failed"]


@dataclass(frozen=True)
class Status:
    """The status bar."""

    phase: Literal["idle", "thinking", "checking", "working", "retrying", "review", "needs_you"]
    activity: Annotated[str, 'Such as "thinking" or "3 hunks to review". Empty when idle.']
    figures: Annotated[str, 'Such as "2% context · 85% cached · $0.0123". Empty before any request.']
    detail: Annotated[str, "A sentence, for a tooltip."]
    standing: Annotated[Standing | None, "Of the worst edit that is to be reviewed."] = None


@dataclass(frozen=True)
class Item:
    """One thing in the conversation."""

    kind: Literal[
        "user", "answer", "reasoning", "tool", "check", "notice", "report", "tests", "sub_agent", "notes"
    ]
    title: Annotated[str, "One line of plain text. Empty for `user` and `answer`."]
    text: Annotated[str, "Markdown for `answer`, `reasoning`, `report` and `notes`; otherwise plain."] = ""
    lines: Annotated[tuple[str, ...], "Plain lines to list under it."] = ()
    tone: Tone = "normal"
    running: bool = False
    figures: Annotated[str, "Of a `sub_agent`: its requests and cost so far."] = ""
    turn: Annotated[int | None, "The turn that it begins. Sending `/rewind TURN` goes back to here."] = None
    is_diff: Annotated[bool, "Of a `tool`: its `text` is a unified diff."] = False
    is_typed: Annotated[bool, "Of a `user`: its `text` is the whole message, and can be edited."] = False
    images: Annotated[tuple[str, ...], "Those that go with it, as `data:` URLs."] = ()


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
    keep: Annotated[int, "Keep so many of the requests that you have at this place, and append `requests`."]
    requests: tuple[RequestView, ...]
    sub_agents: Annotated[tuple[str, ...], "A line for each, with its part of `figures`."]
    sub_agents_cost: float | None


@dataclass(frozen=True)
class Todo:
    text: str
    status: Literal["pending", "doing", "done"]


@dataclass(frozen=True)
class Loaded:
    kind: Literal["agents_md", "skill"]
    name: str


@dataclass(frozen=True)
class Step:
    """A next step, as after a failure. Stop any work, do the action, then send `message` to the session."""

    title: str
    action: Literal["set_key", "choose_model", "none"]
    message: str
    key_variables: Annotated[tuple[str, ...], "For `set_key`: any one of them."] = ()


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
    plan: Annotated[str | None, "The path of a plan that waits. Sending `/approve` carries it out."]
    prompt: Annotated[str, "What a message would do now, for the empty input."]
    folder: Annotated[str | None, "The project's URI. A `path:line` in an item starts from it."] = None
    steps: tuple[Step, ...] = ()
    seconds: Annotated[float | None, "For how long the work has been under way."] = None
    append: Annotated[str, "With `takesDeltas`: add this to the `text` of the last item that you keep."] = ""


@dataclass(frozen=True)
class QuestionView:
    """Plain text, with invisible characters spelled out. Offer a yes only once all of it has been shown."""

    id: str
    session: Annotated[str | None, "Null for one about the project."]
    asker: Annotated[str, "The title of that session."]
    kind: Annotated[Literal["approval", "trust", "question"], "Only a `question` takes the user's own words."]
    text: str
    detail: Annotated[str, "Such as the command."]
    options: Annotated[tuple[str, ...], "Of an `approval` or `trust`, the last is no."]


@dataclass(frozen=True)
class Questions:
    questions: Annotated[tuple[QuestionView, ...], "All that are open, of any session, the oldest first."]


@dataclass(frozen=True)
class Span:
    """Changed words."""

    line: Annotated[int, "An index into the hunk's lines."]
    start: int
    end: int


@dataclass(frozen=True)
class NewError:
    """An error that the edit would bring."""

    span: Span
    message: str


@dataclass(frozen=True)
class HunkView:
    id: str
    line: Annotated[int, "Where `oldLines` start in the document. With none, `newLines` go above this line."]
    old_lines: Annotated[tuple[str, ...], "Without line ends."]
    new_lines: tuple[str, ...]
    old_spans: tuple[Span, ...]
    new_spans: tuple[Span, ...]
    conflict: Annotated[bool, "These lines have changed meanwhile. It can be rejected, not accepted."]
    tested: Annotated[str, 'Such as "tests ran 3 of 4 changed lines". Empty where that is not known.'] = ""
    untested_lines: Annotated[tuple[int, ...], "Indexes into `newLines` of those that no test ran."] = ()
    errors: Annotated[tuple[NewError, ...], "Those in `newLines`."] = ()
    drafted_line: Annotated[int, "Where `newLines` start in the file with the draft."] = 0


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
    cell_hunks: Annotated[
        tuple[HunkView, ...], "For a notebook: the same hunks, in the text of a preview with `cells`."
    ] = ()


@dataclass(frozen=True)
class ReviewView:
    """All that one session has pending. It is sent again after typing. With no files, remove its previews."""

    session: str
    verdict: Annotated[Verdict | None, "Null while it is being taken again."]
    label: Annotated[str, "The verdict with its reason, and the tests, to stand on each preview."]
    tone: Tone
    files: tuple[FileView, ...]
    tests: Annotated[Item, "Their result, with the failing tests as `lines` and the output as `text`."]
    title: Annotated[str, "Of the session."] = ""
    standing: Standing = "checking"
    caution: Annotated[str | None, "If set, have the user confirm this before any accept."] = None
    can_run_tests: Annotated[bool, "`lspAgent/runTests` may give another result."] = False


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
    offers_undo: Annotated[bool, "Offer `lspAgent/undo` for the session."] = False


@dataclass(frozen=True)
class FileToSave:
    uri: str
    text: Annotated[str, "Save only if the document still reads so, apart from line ends."]


@dataclass(frozen=True)
class Save:
    """Accepted files that had no unsaved typing."""

    files: tuple[FileToSave, ...]


@dataclass(frozen=True)
class ModelSource:
    """A provider that can list its models."""

    provider: str
    title: str
    is_in_use: Annotated[bool, "If not, ask it only when the user picks it."]
