"""What the app tells a front end, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from lsp_agent.core.billing import Bill
from lsp_agent.core.checks import Diagnostic, Report, Verdict
from lsp_agent.core.entries import Record
from lsp_agent.core.messages import Delta
from lsp_agent.core.questions import Question
from lsp_agent.core.review import Review
from lsp_agent.core.tasks import TurnState

Phase = Literal["checking", "thinking", "working", "retrying"]


@dataclass(frozen=True)
class Replayed:
    """A session has been opened. These records were in its log, and `Logged` brings the rest."""

    session: str
    root: Path
    records: Sequence[Record]


@dataclass(frozen=True)
class Started:
    session: str
    root: Path
    title: str
    by_user: bool = True  # or else lsp-agent began the work itself


@dataclass(frozen=True)
class RunningCheckers:
    seconds: Mapping[str, float]  # how long each has been at work

    def __str__(self) -> str:
        return "Checking: " + ", ".join(f"{name} {took:.0f} s" for name, took in sorted(self.seconds.items()))


@dataclass(frozen=True)
class Activity:
    session: str
    phase: Phase
    detail: str = ""
    checkers: RunningCheckers | None = None  # which `detail` then names
    is_silent: bool = False  # the model has sent nothing for a long time

    def __str__(self) -> str:
        return self.detail or self.phase.capitalize()


@dataclass(frozen=True)
class Streamed:
    session: str
    delta: Delta


@dataclass(frozen=True)
class Logged:
    session: str
    record: Record


@dataclass(frozen=True)
class ReviewChanged:
    """The pending hunks or their verdict have changed. A review with no files is over."""

    session: str
    root: Path
    review: Review
    diff: str


@dataclass(frozen=True)
class Finished:
    """The work that a command began has stopped, or a pending review has been restored."""

    session: str
    root: Path
    state: TurnState
    summary: str
    review: Review
    diff: str
    bill: Bill
    unfixed: tuple[Diagnostic, ...] = ()  # of a fix: what the draft does not deal with
    misconfigured: bool = False  # it stopped on a wrong key, model or address

    @property
    def report(self) -> Report | None:
        return self.review.report

    @property
    def verdict(self) -> Verdict | None:
        return self.report.verdict if self.report else None


@dataclass(frozen=True)
class WorkEnded:
    """The session will do no more by itself: its tests, retries and any accept by the mode are over."""

    session: str


@dataclass(frozen=True)
class Closed:
    """A session that was opened for something other than work is closed again, with no `Finished`."""

    session: str


@dataclass(frozen=True)
class Deleted:
    """A session's log is gone."""

    session: str


@dataclass(frozen=True)
class Asked:
    """A question for the user, which waits for an `Answer`."""

    id: str
    session: str | None  # None for a question about the project
    question: Question


@dataclass(frozen=True)
class Settled:
    """The question has been answered or withdrawn."""

    id: str


@dataclass(frozen=True)
class Findings:
    """What a model's code review found, to be shown as diagnostics in place of the last review's."""

    root: Path
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Indexing:
    root: Path
    done: int
    total: int


@dataclass(frozen=True)
class Notice:
    level: Literal["info", "warning", "error"]
    message: str


Event: TypeAlias = (
    Replayed
    | Started
    | Activity
    | Streamed
    | Logged
    | ReviewChanged
    | Finished
    | WorkEnded
    | Closed
    | Deleted
    | Asked
    | Settled
    | Findings
    | Indexing
    | Notice
)
