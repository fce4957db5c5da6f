import os
from pathlib import Path

import pytest

from lsp_agent.checkers import Checks
from lsp_agent.checkers.targets import in_scopes
from lsp_agent.config.settings import Settings
from lsp_agent.core.commands import Scope
from lsp_agent.core.tasks import Targets
from tests.checkers.projects import NATIVE_SERVER, OLDER_SERVER, TSC
from tests.scenarios.conftest import agent, api  # noqa: F401
from tests.support.environment import TOOLS, download, program
from tests.support.files import drafting, snapshot_of, write


class Bench:
    """A project, with only its own checker's programs on PATH."""

    def __init__(self, root, cache, monkeypatch):
        self.root = root
        self.settings = {"sandbox": {"readable": [str(TOOLS)]}, "check_timeout": 60}
        self._cache = cache
        self._monkeypatch = monkeypatch
        self._system = [str(Path(program("node")).parent), *os.defpath.split(os.pathsep)]
        self._started = []
        self.put_on_path()

    def put_on_path(self, *folders):
        tools = (str(download(folder)) for folder in folders)
        self._monkeypatch.setenv("PATH", os.pathsep.join([*tools, *self._system]))

    def link(self, path, tool):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(download(tool))

    def lay_out(self, project, files=None):
        self.put_on_path(*project.tools)
        texts = project.files | (files or {})
        write(self.root, {path: text.replace("ROOT", str(self.root)) for path, text in texts.items()})
        if project is TSC:
            self.link("node_modules/typescript", "typescript5/node_modules/typescript")
            self.link("node_modules/.bin/tsc", "typescript5/node_modules/.bin/tsc")
        if project in (NATIVE_SERVER, OLDER_SERVER):
            self.settings["checkers"] = {"tsc": {"enabled": False}}
        return self.start()

    def start(self, *, trusted=False, approve=None, **settings):
        settings = Settings.model_validate(self.settings | settings)
        self.checks = Checks(self.root, settings, self._cache, trusted=trusted, approve=approve)
        self._started.append(self.checks)
        return self.checks

    def view(self, texts=None):
        return drafting(snapshot_of(self.root), texts or {})

    async def judge(self, texts, fixing=None):
        found = await in_scopes(self.checks, self.view(), [Scope(fixing)]) if fixing else None
        assert not found or found.targets, found.gaps
        return await self.checks.check(self.view(texts), found.targets if found else Targets())

    async def close(self):
        for checks in self._started:
            await checks.close()


@pytest.fixture
async def bench(root, tmp_path, monkeypatch):
    bench = Bench(root, tmp_path / "cache", monkeypatch)
    yield bench
    await bench.close()
