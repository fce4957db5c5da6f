"""An open project: its settings, file tree, checkers, index and sandbox, which its sessions share."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from lsp_agent import process
from lsp_agent.app.ablations import Ablations
from lsp_agent.app.indexer import Indexer
from lsp_agent.app.models import Models
from lsp_agent.app.project_secrets import masks_of
from lsp_agent.app.prompts import PendingPrompts
from lsp_agent.app.trust import TRUST, grant, load_settings, trust_question, without_needless_trust
from lsp_agent.checkers import Checks
from lsp_agent.config.endpoints import ANY_KEY, find_endpoint, key_variables
from lsp_agent.config.home import Home
from lsp_agent.config.loader import Loaded
from lsp_agent.config.settings import SandboxSettings, Settings
from lsp_agent.context import Guidance
from lsp_agent.core.draft import Draft
from lsp_agent.core.entries import Client
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Event, Notice
from lsp_agent.core.messages import Json
from lsp_agent.core.models import Endpoint
from lsp_agent.core.questions import DENY, ONCE, PermissionRequest, Question
from lsp_agent.core.text import FileText
from lsp_agent.extensions import Extensions, find_extensions
from lsp_agent.guidance.skills import find_skills
from lsp_agent.guidance.sub_agents import find_sub_agents
from lsp_agent.mcp_client import Hub
from lsp_agent.permissions.masks import Masks
from lsp_agent.project.private import PrivateEnvironments
from lsp_agent.project.root import member_folders
from lsp_agent.sandbox import Sandbox
from lsp_agent.store import Store
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree

# A change to one of these starts new checkers.
_CHECKER_SETTINGS = {"checkers", "check_timeout", "checker_idle", "sandbox", "python", "packages"}


class Project:
    def __init__(
        self,
        root: Path,
        home: Home,
        buffers: Mapping[Path, FileText],
        models: Models,
        prompts: PendingPrompts,
        emit: Callable[[Event], None],
        ablations: Ablations,
        starts: Callable[[], Sequence[Path]],
        client: Client,
    ) -> None:
        self.root = root
        self.client = client
        self.members: list[Path] = []  # the folders below the root that the user works from
        self.home = home
        self.models = models
        self.prompts = prompts
        self.ablations = ablations
        self.store = Store(home, root)
        self.settings = Settings()
        self.indexer = Indexer(root, home.cache, lambda: self.view(), emit)
        self.extensions = Extensions()
        self.mcp = Hub(root, home.data / "oauth", self.warn, lambda question: prompts.ask(question, None))
        self.greeted: set[str] = set()  # the sessions whose start the hooks know of
        self.allowed_for_now: set[tuple[str, PermissionRequest]] = set()  # each with its session
        self.asking_about: WeakValueDictionary[tuple[str, PermissionRequest], asyncio.Lock] = (
            WeakValueDictionary()
        )
        self.unsynced_manifests: dict[str, FileText | None] = {}  # their old texts, until a sync is offered
        self.tree = Tree(root, watched=True)
        self.private = PrivateEnvironments(root, home.cache, lambda: self.settings)
        self._is_trusted = False
        self._untrusted: Json = {}  # all that it wants trust for, if any of that is ignored
        self._declined: Json = {}
        self._offering_trust = asyncio.Lock()
        self._programs: Sequence[str] = []  # of its own, that may run
        self._loading = asyncio.Lock()  # an earlier reading must not replace a later one
        self._sandboxes: dict[SandboxSettings, Sandbox] = {}
        self._starts = starts
        self._buffers = buffers
        self._emit = emit
        self._warned: set[str] = set()
        # One for each set of checker settings: a running task keeps those that it began with.
        self._checks: dict[str, Checks] = {}

    async def load_settings(
        self, editor: Mapping[str, Any], flags: Mapping[str, Any], *, offer_trust: bool = False
    ) -> None:
        """With `offer_trust` the user is asked, once for each thing that the project wants."""
        if not offer_trust:
            loaded = await self._load(editor, flags)
        else:
            async with self._offering_trust:  # a second task waits for the answer too
                loaded = await self._load(editor, flags)
                if self.awaits_trust:
                    self._declined = wanted = self._untrusted
                    if await self.prompts.ask(trust_question(self.root, wanted), None) == TRUST:
                        await asyncio.to_thread(grant, self.home, self.root, wanted)
                        self._declined, loaded = {}, await self._load(editor, flags)
        if loaded.warning and not (self.awaits_trust or self._offering_trust.locked()):
            self.warn(loaded.warning)

    async def _load(self, editor: Mapping[str, Any], flags: Mapping[str, Any]) -> Loaded:
        async with self._loading:
            self.members = await asyncio.to_thread(member_folders, self.root, self._starts())
            loaded = await asyncio.to_thread(load_settings, self.home, self.tree, editor, flags, self.members)
            loaded = await without_needless_trust(loaded, self._sandbox_for(loaded.settings.sandbox))
        self.settings, self._is_trusted, self._programs = loaded.settings, loaded.trusted, loaded.programs
        self._untrusted = loaded.needs_trust if loaded.untrusted else {}
        process.withhold(*key_variables())
        process.withhold(*filter(None, (each.api_key_env for each in self.settings.providers.values())))
        return loaded

    async def load_extensions(self, *, start_servers: bool = False) -> None:
        self.extensions = await asyncio.to_thread(
            find_extensions, self.root, self.home.settings, self.settings, self._programs, self.members
        )
        if start_servers:
            if problems := self.extensions.problems:
                more = f" /extensions lists {len(problems) - 1:,} more." if len(problems) > 1 else ""
                self.warn(f"{problems[0]}.{more}")
            await self.mcp.use(self.extensions.servers)

    @property
    def typed_from(self) -> list[str]:
        """Where a typed path may start. An editor completes from the root, and a shell from its folder."""
        members = [folder.relative_to(self.root).as_posix() for folder in self.members]
        return [".", *members] if self.client == "editor" else [*members, "."]

    @property
    def awaits_trust(self) -> bool:
        return self.prompts.offers_trust and self._untrusted not in ({}, self._declined)

    def warn(self, message: str) -> None:
        """Shows a warning, unless it has been shown before."""
        if message not in self._warned:
            self._warned.add(message)
            self._emit(Notice("warning", message))

    async def guidance(self) -> Guidance:
        places = self.root, self.home.settings, self.members
        skills, (agents, problems), approved = await asyncio.to_thread(
            lambda: (
                find_skills(*places),
                find_sub_agents(*places),
                self.settings.approved_folders(self.root),
            )
        )
        if skipped := [problem for problem in skills.problems if problem.skipped]:
            others = f" `lsp-agent skills` lists {len(skipped) - 1:,} more." if skipped[1:] else ""
            self.warn(f"{skipped[0]}.{others}")
        for problem in problems[:1]:
            self.warn(f"{problem}.")
        servers = {name: server.description for name, server in self.extensions.servers.items()}
        return Guidance(
            skills, self.home.settings, approved, agents, self.settings.memory, servers, self.members
        )

    @property
    def checks(self) -> Checks:
        key = f"{self.settings.model_dump_json(include=_CHECKER_SETTINGS)} {self._is_trusted}"
        if key not in self._checks:
            self._checks[key] = Checks(
                self.root,
                self.settings,
                self.home.cache,
                trusted=self._is_trusted,
                sandbox=self.sandbox,
                approve=self._approves,
            )
        return self._checks[key]

    @property
    def sandbox(self) -> Sandbox:
        return self._sandbox_for(self.settings.sandbox)

    def _sandbox_for(self, settings: SandboxSettings) -> Sandbox:
        return self._sandboxes.setdefault(settings, Sandbox(self.root, self.home, settings, self.private))

    def masks(self) -> Masks:
        """The masks for the project's secrets. This reads the disk."""
        return masks_of(self.tree)

    async def _approves(self, text: str) -> bool:
        return await self.prompts.ask(Question("approval", text, (ONCE, DENY)), None) == ONCE

    def require_endpoint(self) -> Endpoint:
        if endpoint := find_endpoint(self.settings):
            if endpoint.is_editors:
                self.models.require_editor()
            return endpoint
        raise UserError("No model is set.", ANY_KEY)

    def view(self, draft: Draft | None = None) -> Snapshot:
        inside = ((file, text) for file, text in self._buffers.items() if file.is_relative_to(self.root))
        return Snapshot(
            self.tree,
            {file.relative_to(self.root).as_posix(): text for file, text in inside},
            draft or Draft(),
        )

    async def close(self) -> None:
        await asyncio.gather(
            *(checks.close() for checks in self._checks.values()), self.indexer.close(), self.mcp.use({})
        )
        await asyncio.to_thread(self.tree.close)
