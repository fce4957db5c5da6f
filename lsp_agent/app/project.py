"""One root folder, with what its sessions share."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lsp_agent.app.indexer import Indexer
from lsp_agent.app.models import Models
from lsp_agent.checkers import Checks
from lsp_agent.config import loading
from lsp_agent.config.endpoints import HOW_TO_SET_A_MODEL, find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.context import Guidance
from lsp_agent.core.draft import Draft
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Event, Notice
from lsp_agent.core.models import Endpoint
from lsp_agent.core.text import FileText
from lsp_agent.guidance.skills import find_skills
from lsp_agent.store import Store
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree


class Project:
    def __init__(
        self,
        root: Path,
        home: Home,
        buffers: Mapping[Path, FileText],
        models: Models,
        emit: Callable[[Event], None],
    ) -> None:
        self.root = root
        self.home = home
        self.models = models
        self.store = Store(home, root)
        self.settings = Settings()
        self.indexer = Indexer(root, home.cache, lambda: self.view({}), emit)
        self._tree = Tree(root)
        self._buffers = buffers
        self._emit = emit
        self._warned: set[str] = set()
        # One for each set of checker settings: a running task keeps those that it began with.
        self._checks: dict[str, Checks] = {}

    async def load_settings(self, editor: Mapping[str, Any], flags: Mapping[str, Any]) -> None:
        loaded = await asyncio.to_thread(loading.load, self.home, self.root, editor, flags)
        self.settings = loaded.settings
        if loaded.warning:
            self.warn(loaded.warning)

    def warn(self, message: str) -> None:
        """Each warning is given once."""
        if message not in self._warned:
            self._warned.add(message)
            self._emit(Notice("warning", message))

    async def guidance(self) -> Guidance:
        skills = await asyncio.to_thread(find_skills, self.root, self.home.settings)
        approved = await asyncio.to_thread(self.settings.approved_folders, self.root)
        if skipped := [problem for problem in skills.problems if problem.skipped]:
            others = f" So are {len(skipped) - 1:,} more; see `lsp-agent skills`." if skipped[1:] else ""
            self.warn(f"{skipped[0]}.{others}")
        return Guidance(skills, self.home.settings, approved)

    @property
    def checks(self) -> Checks:
        key = self.settings.model_dump_json(include={"checkers", "check_timeout", "checker_idle"})
        if key not in self._checks:
            self._checks[key] = Checks(self.root, self.settings, self.home.cache)
        return self._checks[key]

    def require_endpoint(self) -> Endpoint:
        if endpoint := find_endpoint(self.settings):
            return endpoint
        raise UserError(f"No model is set. {HOW_TO_SET_A_MODEL}")

    def view(self, draft: Draft) -> Snapshot:
        inside = ((file, text) for file, text in self._buffers.items() if file.is_relative_to(self.root))
        return Snapshot(
            self._tree, {file.relative_to(self.root).as_posix(): text for file, text in inside}, draft
        )

    async def close(self) -> None:
        await asyncio.gather(*(checks.close() for checks in self._checks.values()), self.indexer.close())
