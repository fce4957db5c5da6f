"""`doctor`, and what the command line says while a checker is slow."""

import re
from pathlib import Path

import pytest

from tests.checkers.projects import GO, MYPY, TYPESCRIPT
from tests.support.cli import lsp_agent
from tests.support.environment import TOOLS, download, program
from tests.support.files import write

pytestmark = pytest.mark.slow


@pytest.fixture
def monorepo(root, monkeypatch):
    program("bwrap")
    folders = [*(str(download(name)) for name in (*MYPY.tools, *TYPESCRIPT.tools)), "/usr/bin", "/bin"]
    monkeypatch.setenv("PATH", ":".join([*folders, str(Path(program("node")).parent)]))
    monkeypatch.setenv("LSP_AGENT_SANDBOX", f'{{ readable = ["{TOOLS}"] }}')
    write(root / "backend", MYPY.files | {"tests/test_cart.py": "import pytest\n"})
    write(root / "frontend", TYPESCRIPT.files)
    write(root / "tool", GO.files | {"a.rb": ""})
    return root


def test_doctor_shows_the_packages_and_then_tries_their_checkers(monorepo):
    ran = lsp_agent(monorepo, "doctor")

    table, tried = ran.out.split("\n\n")[1:]
    assert re.search(r"(?m)^backend +python +\S+ +mypy, ruff +- +pytest +-$", table)
    assert re.search(r"(?m)^frontend +typescript +- +tsc --project tsconfig.json ", table)
    for part in (
        "bin/mypy: types for .py",
        "navigation for .py",
        "bin/tsc: types for .ts",
        "ruby: add a checker",
    ):
        assert part in tried
    assert re.findall(r"(?m)^! (\S+)", tried) == ["gopls", "go"]
    assert "gopls is not installed (go install" in tried
    assert ran.code == 1


def test_doctor_prints_json(monorepo):
    printed = lsp_agent(monorepo, "doctor", "--json").json

    backend, frontend, tool = printed["packages"]
    assert backend.keys() >= {"path", "environment", "checkers", "formatters", "tests"}
    assert (backend["path"], backend["checkers"], backend["tests"]) == ("backend", ["mypy", "ruff"], "pytest")
    assert frontend["commands"] == [
        {"command": "tsc --project tsconfig.json", "folder": "frontend", "source": "frontend/tsconfig.json"}
    ]
    assert tool["formatters"] == ["gofmt"]
    assert {finding["topic"] for finding in printed["findings"] if finding["problem"]} == {"gopls", "go"}


@pytest.mark.parametrize("command", ["doctor", "fix"])
def test_a_slow_checker_is_named_with_its_time_in_a_pipe(shop, monkeypatch, command):
    slow = '{ slow = { kind = "command", command = ["sleep", "2.5"], extensions = [".py"] } }'
    monkeypatch.setenv("LSP_AGENT_CHECKERS", slow)
    program("bwrap")

    assert re.search(r"Checking: .*slow \d+ s", lsp_agent(shop, command).err)
