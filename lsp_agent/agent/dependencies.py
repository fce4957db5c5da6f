"""The loop's dependencies, as protocols, and the value that it ends with."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from lsp_agent.core.checks import Report
from lsp_agent.core.draft import Draft
from lsp_agent.core.entries import Prompted
from lsp_agent.core.errors import KeyNeeded, ToolError
from lsp_agent.core.messages import ToolCall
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
        """Starts to compute the baseline diagnostics of these files in the background."""

    async def check(self, snapshot: Snapshot, targets: Targets) -> Report: ...


class ContextBuilder(Protocol):
    async def next_prompt(
        self, snapshot: Snapshot, transcript: Transcript, ledger: Ledger
    ) -> Prompted | None:
        """The context to send before the next step. At the start of a turn it includes the task."""

    async def hold_back(
        self, snapshot: Snapshot, transcript: Transcript, paths: Collection[str]
    ) -> ToolError | None:
        """Refuses an edit to files whose AGENTS.md the model has not been sent yet."""


class Tokenizer(Protocol):
    @property
    def is_ready(self) -> bool:
        """Whether its table is loaded."""

    def expect_use(self) -> None:
        """A request is being sent. This never waits."""

    async def count(self, texts: Sequence[str]) -> list[int] | None:
        """None while there is no table."""


class Hooks(Protocol):
    async def before_compaction(self, focus: str | None) -> tuple[str, str]:
        """Returns a reason to block it, and what to keep. `focus` is None for an automatic one."""

    async def on_stop(self, summary: str, *, again: bool) -> str:
        """Returns a hook's reason for the model to continue, or an empty string."""


@dataclass(frozen=True)
class LoopDependencies:
    model: Model
    tools: Toolbox[Snapshot]
    acts_outside: Callable[[ToolCall], bool]  # whether a call can have effects beyond the draft
    printed_by: Callable[[str], str]  # the output so far of the call with this id, if it is a command
    checker: Checker | None  # with none, the model's word ends the turn
    context_builder: ContextBuilder
    view: Callable[[Draft], Snapshot]  # the user's files as they are right now, under a draft
    max_retries: int
    hooks: Hooks
    warn: Callable[[str], None]  # tells the user, once
    install: Callable[[], Awaitable[bool]]  # the draft's dependencies; gives whether an install failed
    tokenizer: Tokenizer
