"""What the loop works with, and how it ends."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from lsp_agent.core.checks import Report
from lsp_agent.core.draft import Draft
from lsp_agent.core.entries import Prompted
from lsp_agent.core.errors import KeyNeeded, Refusal
from lsp_agent.core.messages import Call
from lsp_agent.core.ports import Model
from lsp_agent.core.tasks import Targets, TurnState
from lsp_agent.core.tools import Toolbox
from lsp_agent.ledger import Ledger
from lsp_agent.transcript import Transcript
from lsp_agent.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Ending:
    state: TurnState | None  # None when the model finished: the draft then decides
    summary: str
    misconfigured: bool = False
    key: KeyNeeded | None = None
    interrupted: bool = False  # the editor or the server closed; the user did not stop it


class Checker(Protocol):
    def anticipate(self, snapshot: Snapshot, paths: Collection[str]) -> None:
        """Start on the "before" of these files in the background."""

    async def check(self, snapshot: Snapshot, targets: Targets) -> Report: ...


class Briefer(Protocol):
    async def brief(self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger) -> Prompted | None:
        """What the model should be told before its next step: at a turn's start, the task itself."""

    async def hold_back(
        self, snapshot: Snapshot, transcript: Transcript, paths: Collection[str]
    ) -> Refusal | None:
        """Why an edit to these files must wait: they have instructions that the model has not had yet."""


class Hooks(Protocol):
    async def before_compaction(self, focus: str | None) -> tuple[str, str]:
        """Why it must not happen, and what the summary should keep. No focus is one that we began."""

    async def on_stop(self, summary: str, *, again: bool) -> str:
        """Why the model must go on."""


@dataclass(frozen=True)
class Parts:
    model: Model
    tools: Toolbox[Snapshot]
    acts_outside: Callable[[Call], bool]  # whether a call can have effects beyond the draft
    checker: Checker | None  # with none, the model's word ends the turn
    briefer: Briefer
    view: Callable[[Draft], Snapshot]  # the user's files as they are right now, under a draft
    max_retries: int
    hooks: Hooks
    warn: Callable[[str], None]  # tells the user, once
    install: Callable[[], Awaitable[bool]]  # the draft's dependencies; gives whether an install failed
