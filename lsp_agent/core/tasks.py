"""A task: what the user asks for, with its path scope, limits and targets."""

from dataclasses import dataclass, replace
from typing import Literal

from lsp_agent.core.checks import Diagnostic, without_twins
from lsp_agent.core.draft import Shown
from lsp_agent.core.messages import Image
from lsp_agent.core.text import Location

TurnState = Literal[
    "needs_review",
    "applied",
    "answered",
    "needs_input",
    "cancelled",
    "step_limit",
    "cost_limit",
    "context_exhausted",
    "failed",
]
FINISHED: tuple[TurnState, ...] = ("answered", "needs_review", "applied")


@dataclass(frozen=True)
class PathScope:
    """The paths that a task may read and edit, as .gitignore patterns. Only a readable path is editable."""

    readable: tuple[str, ...] = ("*",)
    editable: tuple[str, ...] = ("*",)
    unreadable: tuple[str, ...] = ()  # these two come from the user's rules, and win
    uneditable: tuple[str, ...] = ()
    unlocked: tuple[str, ...] = ()  # key files that may be read after all
    within: "PathScope | None" = None  # it allows no more than this one does
    is_from_a_plan: bool = False  # this layer is the list of files of an approved plan

    @property
    def layers(self) -> list["PathScope"]:
        """This one, and those that it is within."""
        return [self, *(self.within.layers if self.within else ())]

    def for_a_plan(self, files: tuple[str, ...]) -> "PathScope":
        """Narrowed to a plan's files, in place of any earlier plan's."""
        return replace(self.writable().without_plan().narrowed(None, files), is_from_a_plan=True)

    def without_plan(self) -> "PathScope":
        """Without the layer that a plan added. The user's own limits stay."""
        if self.within is None:
            return self
        within = self.within.without_plan()
        if self.is_from_a_plan:
            return within
        is_inherited = self.editable == self.within.editable
        return replace(self, editable=within.editable if is_inherited else self.editable, within=within)

    def narrowed(self, readable: tuple[str, ...] | None, editable: tuple[str, ...] | None) -> "PathScope":
        """A scope within this one. None leaves the readable or the editable paths as they are."""
        wanted = self.editable if editable is None else editable
        readable = self.readable if readable is None else readable
        return PathScope(readable, wanted if self.editable else (), unlocked=self.unlocked, within=self)

    def restricted(self, readable: tuple[str, ...] | None, editable: tuple[str, ...] | None) -> "PathScope":
        """Narrowed so that it still holds when a read-only task, such as a plan, is made writable."""
        current = self.writable()
        if editable is not None:  # the user's word replaces a plan's
            current = current.without_plan()
        narrower = current.narrowed(readable, editable)
        return narrower if self.editable else narrower.narrowed(None, ())

    def writable(self) -> "PathScope":
        """This scope as it was before it was made read-only."""
        if self.editable:
            return self
        return replace(self, editable=self.readable, within=self.within and self.within.writable())


@dataclass(frozen=True)
class Limits:
    steps: int
    cost: float  # US dollars
    context_tokens: int


@dataclass(frozen=True)
class Targets:
    """The diagnostics that a fix must remove."""

    confirmed: tuple[Diagnostic, ...] = ()  # reported by our checkers
    unconfirmed: tuple[Diagnostic, ...] = ()  # from the editor, with nothing of ours at that place
    texts: tuple[Shown, ...] = ()  # the files as they were, to follow the targets through typing

    @property
    def all(self) -> tuple[Diagnostic, ...]:
        return self.confirmed + self.unconfirmed

    def remaining(self, unmet: tuple[int, ...]) -> list[Diagnostic]:
        """Those that a check still reports, and those that no check of ours can tell to be gone."""
        return [*(self.confirmed[index] for index in unmet), *self.unconfirmed]

    def __bool__(self) -> bool:
        return bool(self.all)


@dataclass(frozen=True)
class Attachment:
    """Output that the user hands over, such as a terminal's, or an image."""

    name: str
    text: str
    image: Image | None = None
    is_background: bool = False  # we added it, and what it mentions is not asked for


@dataclass(frozen=True)
class Task:
    objective: str
    path_scope: PathScope
    limits: Limits
    targets: Targets = Targets()
    selection: Location | None = None
    diagnostics: tuple[Diagnostic, ...] = ()  # for the model to know of, not to remove
    open_files: tuple[str, ...] = ()  # in the editor, the latest first
    attachments: tuple[Attachment, ...] = ()
    caption: str = ""  # the objective as the user put it, without what we add for the model
    by_user: bool = True  # or else lsp-agent began the turn itself
    is_plan: bool = False  # its answer is to be a plan
    criteria: tuple[str, ...] = ()  # of an approved plan, which the closing report answers
    steps: tuple[str, ...] = ()  # the to-do list that it starts with
    workflow: str = ""  # the text of the one that it runs, so that a resume does not depend on the file
    arguments: str = ""  # the workflow's
    is_fix: bool = False  # its objective is to remove `targets`, with no words from the user

    @property
    def request(self) -> str:
        """What the user asked for. A plan or a diff that mentions a test does not ask to have it fixed."""
        if self.steps:
            return ""
        attached = (each.text for each in self.attachments if not each.is_background)
        return "\n".join([self.objective, *attached])

    @property
    def title(self) -> str:
        if self.is_fix and self.by_user and self.targets:
            first, *others = without_twins(self.targets.all)
            more = f" and {len(others):,} more" if others else ""
            title = f"Fix {first.place}{more}: {first.message}"
        else:
            title = self.caption or self.objective
        return " ".join(title.split())[:100]


@dataclass(frozen=True)
class TodoItem:
    text: str
    status: Literal["pending", "doing", "done"]
