"""What a front end can ask of the app. Editors and the command line have no other way in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from lsp_agent.core.checks import Diagnostic, Verdict
from lsp_agent.core.tasks import Attachment, PathScope
from lsp_agent.core.text import Location

CONTINUE = "Continue from where you stopped."
ADD_TEST = "/add-test"
COMMIT = "/commit-edit"
FIX_CHANGES = "/fix-changes"

Intent = Literal["ask", "plan", "explain", "edit", "test", "document"]


@dataclass(frozen=True)
class Scope:
    """A file or folder ("." is the project), or some lines of a file."""

    path: str
    lines: range | None = None


@dataclass(frozen=True)
class Changes:
    """Changes that are to be judged against their base. By default, the working tree's since HEAD."""

    since: str | None = None  # the base is where HEAD left this branch or commit
    staged: bool = False  # the index is judged, in place of the working tree
    patch: bytes | None = None  # this is judged, and the working tree is its base


@dataclass(frozen=True)
class Fix:
    """Remove the editor's diagnostics or, where it gives none, all that our checkers find in the scopes."""

    root: Path
    scopes: tuple[Scope, ...]
    diagnostics: tuple[Diagnostic, ...] = ()
    session: str | None = None  # one with no draft to go on in, or the id for a new one


@dataclass(frozen=True)
class Run:
    """Work on an objective, in a new session or as a follow-up. "last" names the newest session.

    Sent to a session that is working, it answers the open question, or else arrives at the next step.
    """

    root: Path
    objective: str = ""
    intent: Intent = "ask"
    selection: Location | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    path_scope: PathScope | None = None  # None keeps the session's, or allows the whole project
    session: str | None = None
    attachments: tuple[Attachment, ...] = ()
    may_answer: bool = True  # false for words about something else, such as a comment on a hunk
    hunks: tuple[str, ...] | None = None  # those that /add-test is for; None is all of them
    replaces_turn: int | None = None  # the session first goes back to before this turn
    new_session: str | None = None  # the id for a new session, where a front end had to name it beforehand


@dataclass(frozen=True)
class Init:
    """Draft a first AGENTS.md from the project's files."""

    root: Path
    session: str | None = None  # as for a `Fix`


@dataclass(frozen=True)
class Cancel:
    session: str


@dataclass(frozen=True)
class Answer:
    question: str  # its id
    text: str | None  # None declines to answer


@dataclass(frozen=True)
class Accept:
    session: str
    hunks: tuple[str, ...] | None = None  # None is all of them
    verdict: Verdict | None = None  # the one that the user saw; if it is worse by now, they are asked again
    by_user: bool = True  # or else by the mode
    is_unreviewed: bool = False  # nobody has read it, so it must pass the gate as a whole


@dataclass(frozen=True)
class Reject:
    session: str
    hunks: tuple[str, ...] | None = None
    note: str = ""


@dataclass(frozen=True)
class Amend:
    """The user has edited a drafted file, from `before` to `after`. That joins the draft."""

    session: str
    path: str
    before: str
    after: str


@dataclass(frozen=True)
class Retest:
    """Run the tests on a pending draft again."""

    session: str


@dataclass(frozen=True)
class Undo:
    """Take back a session's latest standing accept. "last" is the session with the latest such accept."""

    root: Path
    session: str = "last"
    turn: int | None = None  # from 1: all that was accepted of that turn
    whole_turn: bool = False  # the same, for the turn of the latest accept


@dataclass(frozen=True)
class Restore:
    """An editor has opened this project: bring back its pending reviews, and bring its index up to date."""

    root: Path


@dataclass(frozen=True)
class Present:
    """Bring back one session's review with a fresh verdict. With `run_tests`, wait for any that are due."""

    root: Path
    session: str
    run_tests: bool = False


Command: TypeAlias = (
    Fix | Run | Init | Cancel | Answer | Accept | Reject | Amend | Retest | Undo | Restore | Present
)
