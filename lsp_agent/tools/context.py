"""The dependencies of the tools, and the context that each call is given."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from lsp_agent.checkers import Checks
from lsp_agent.core.messages import Found, ToolSpec
from lsp_agent.core.questions import PermissionRequest, Question
from lsp_agent.core.tools import ToolContext, ToolOutcome
from lsp_agent.guidance.skills import Library
from lsp_agent.guidance.sub_agents import SubAgent
from lsp_agent.mcp_client import Hub
from lsp_agent.permissions import holds_secrets
from lsp_agent.permissions.key_files import Setting, secrets_in
from lsp_agent.permissions.masks import Masks
from lsp_agent.sandbox import Sandbox
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.tools.jobs import Jobs
from lsp_agent.workspace.snapshot import Snapshot


class User(Protocol):
    async def ask(self, question: Question) -> str | None: ...

    async def permit(
        self, permission: PermissionRequest, detail: str = "", what: str = "this command"
    ) -> None:
        """Raises `ToolError` unless a rule or the user allows it."""

    def has_named(self, host: str) -> bool:
        """Whether a rule allows this very host, and not just a pattern that covers it."""

    async def permits_reading(self, path: str) -> bool:
        """For a file that a rule says to ask about."""


@dataclass(frozen=True, kw_only=True)
class ToolDependencies:
    """What one turn's tools work with."""

    skills: Library
    symbols: SymbolIndex
    checks: Checks
    sandbox: Sandbox
    masks: Masks
    user: User
    jobs: Jobs
    agents: Mapping[str, SubAgent] = field(default_factory=dict)
    # From a task and a sub-agent's name to its report. A sub-agent has none itself.
    delegate: Callable[[str, str, ToolContext[Snapshot]], Awaitable[ToolOutcome]] | None = None
    personal_notes: Path | None = None  # None while memory is off
    # Called with the manifests that an approved command has installed, as they read in a snapshot.
    approve_install: Callable[[Snapshot, list[str]], Awaitable[None]] | None = None
    # The secrets that a command could print, beyond those that are masked already. This blocks.
    secrets_in_reach: Callable[[str], Sequence[Setting]] = lambda _: ()
    mcp: Hub | None = None
    search_url: str | None = None
    # From a query and the call's id.
    hosted_search: Callable[[str, str], Awaitable[list[Found]]] | None = None


@dataclass(frozen=True)
class Context(ToolDependencies, ToolContext[Snapshot]):
    """All that one call is given."""

    unlisted: Sequence[ToolSpec] = ()  # the built-in tools that `tool_search` can find

    def learn_secrets(self, path: str, text: str | None = None) -> None:
        """Masks a key file's secrets from now on. With no `text`, this reads the file.

        A turn starts with the masks for most key files, but not for those deep in ignored folders.
        """
        if holds_secrets(path):
            self.masks.learn(secrets_in(self.snapshot.text(path) if text is None else text))
