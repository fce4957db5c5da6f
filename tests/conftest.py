"""Every test runs with a scrubbed environment, a temporary home and no network but loopback."""

import ipaddress
import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.environment import KEPT_VARIABLES, REPOSITORY
from tests.support.files import SHOP, write
from tests.support.model_server import ModelServer

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test that finds a program missing half way is skipped, and owes nothing of its script."""
    try:
        return (yield)
    except pytest.skip.Exception:
        if "model" in item.funcargs:
            item.funcargs["model"].drop_script()
        raise


def pytest_xdist_auto_num_workers():
    """One more than the cores, as many tests mostly wait for another program."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True)
def scrubbed_environment(monkeypatch, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in os.environ.keys() - KEPT_VARIABLES:
        monkeypatch.delenv(name)
    # Were our .venv active, the checkers would resolve each test project's imports in it.
    folders = (folder for folder in os.get_exec_path() if Path(folder).parent != REPOSITORY / ".venv")
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("LSP_AGENT_HOME", str(home / "lsp-agent"))
    return home


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    real_connect = socket.socket.connect

    def connect(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6):
            assert ipaddress.ip_address(address[0]).is_loopback, f"a test tried to reach {address}"
        return real_connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", connect)


@pytest.fixture
def root(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def shop(root):
    write(root, SHOP)
    return root


@pytest.fixture
def model(monkeypatch):
    """The scripted model, with the environment pointing at it."""
    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not server.violations
    assert not server.unused
