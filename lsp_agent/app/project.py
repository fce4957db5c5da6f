"""One root folder, with what its sessions share."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lsp_agent.app.models import Models
from lsp_agent.checkers import Checks
from lsp_agent.config import loading
from lsp_agent.config.endpoints import HOW_TO_SET_A_MODEL, find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.draft import Draft
from lsp_agent.core.errors import UserError
from lsp_agent.core.models import Endpoint
from lsp_agent.core.text import FileText
from lsp_agent.store import Store
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree


class Project:
    def __init__(self, root: Path, home: Home, buffers: Mapping[Path, FileText], models: Models) -> None:
        self.root = root
        self.home = home
        self.models = models
        self.store = Store(home, root)
        self.settings = Settings()
        self._tree = Tree(root)
        self._buffers = buffers
        self._warned: str | None = None
        # One for each set of checker settings: a running task keeps those that it began with.
        self._checks: dict[str, Checks] = {}

    async def load_settings(self, editor: Mapping[str, Any], flags: Mapping[str, Any]) -> str | None:
        """Gives a warning about them, unless it has been given before."""
        loaded = await asyncio.to_thread(loading.load, self.home, self.root, editor, flags)
        self.settings = loaded.settings
        is_news, self._warned = loaded.warning != self._warned, loaded.warning
        return loaded.warning if is_news else None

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
        await asyncio.gather(*(checks.close() for checks in self._checks.values()))
