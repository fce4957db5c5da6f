import os
import time
from pathlib import Path

import pytest

from lsp_agent.agent import Journal
from lsp_agent.app.drafts import DraftService
from lsp_agent.app.test_runs import runs_folder
from lsp_agent.config.home import Home
from tests.scenarios.conftest import agent, api  # noqa: F401
from tests.support.environment import TOOLS, download, program
from tests.support.files import write


class Bench:
    """A project whose drafts are tested with no model."""

    def __init__(self, agent, monkeypatch):  # noqa: F811
        self.agent = agent
        self.root = agent.root
        self.settings = agent.settings
        self.settings["sandbox"] = {"readable": [str(TOOLS.resolve())]}
        self._monkeypatch = monkeypatch
        self._system = [str(Path(program("node")).parent), *os.defpath.split(os.pathsep)]
        self.put_on_path()

    def put_on_path(self, *folders):
        tools = (str(download(folder).resolve()) for folder in folders)
        self._monkeypatch.setenv("PATH", os.pathsep.join([*tools, *self._system]))

    def lay_out(self, sample, files=None):
        write(self.root, sample.files | (files or {}))
        self.put_on_path(*sample.tools)
        if "go.mod" in sample.files:  # or each test would compile the standard library
            (TOOLS / "go-build").mkdir(exist_ok=True)
            (folder := runs_folder(Home.locate(), self.root)).mkdir(parents=True)
            (folder / "go-build").symlink_to((TOOLS / "go-build").resolve())
        if sample.python:
            self.settings["python"] = str(download(sample.python).parent.resolve() / "python")
        if sample.command:
            self.settings["tests"] = {"command": sample.command}
        if "package.json" in sample.files:
            (self.root / "node_modules").symlink_to(download("test-runners/node_modules").resolve())

    def changed(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        return {path: text.replace(old, new)}

    async def drafts(self, texts):
        project = await self.agent.app._project(self.root)
        drafts = DraftService(project, Journal("alone", (), lambda _: None, lambda _: None, time.time))
        await drafts.change(texts, "Drafted.")
        return drafts

    async def test(self, texts):
        return await (await self.drafts(texts)).tests.run_now()


@pytest.fixture
def bench(agent, monkeypatch):  # noqa: F811
    program("bwrap")
    return Bench(agent, monkeypatch)
