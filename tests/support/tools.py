"""The tools on a real folder, with no loop and no model."""

import json

import pytest

from lsp_agent.checkers import Checks
from lsp_agent.config.home import Home
from lsp_agent.config.settings import Settings
from lsp_agent.core.draft import Draft
from lsp_agent.core.errors import ToolError
from lsp_agent.core.messages import ToolCall
from lsp_agent.core.tasks import PathScope
from lsp_agent.core.tools import ToolContext
from lsp_agent.guidance.skills import Library
from lsp_agent.permissions.masks import Masks
from lsp_agent.sandbox import Sandbox
from lsp_agent.symbols.index import SymbolIndex
from lsp_agent.tools import Jobs, ToolDependencies, Tools
from lsp_agent.workspace.snapshot import Snapshot
from lsp_agent.workspace.tree import Tree


class Absent:
    async def permits_reading(self, path):
        return False


class Project:
    """A real folder, and what the loop keeps between calls."""

    def __init__(self, root):
        self.root = root
        self.buffers, self.draft, self.seen = {}, Draft(), {}
        self.path_scope = PathScope()
        cache = root.parent / "cache"
        self.tool_deps = ToolDependencies(
            skills=Library(),
            symbols=SymbolIndex(root, cache),
            checks=Checks(root, Settings(), cache),
            sandbox=Sandbox(root, Home.locate(), Settings().sandbox),
            masks=Masks(),
            user=Absent(),
            jobs=Jobs(),
        )
        self.tools = Tools(self.tool_deps)

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def link(self, path, target):
        try:
            (self.root / path).symlink_to(target)
        except OSError:
            pytest.skip("this system does not let us make symbolic links")

    @property
    def context(self):
        return ToolContext(
            Snapshot(Tree(self.root), dict(self.buffers), self.draft), self.path_scope, self.seen, {}
        )

    @property
    def drafted(self):
        return self.draft.texts

    async def call(self, name, raw=None, /, **arguments):
        call = ToolCall("call-1", name, json.dumps(arguments) if raw is None else raw)
        outcome = await self.tools.run(call, self.context)
        self.draft = self.draft.after(outcome.changes)
        self.seen = self.seen | {shown.path: shown.text for shown in outcome.shown}
        return outcome

    async def refused(self, name, raw=None, /, **arguments):
        with pytest.raises(ToolError) as caught:
            await self.call(name, raw, **arguments)
        return caught.value
