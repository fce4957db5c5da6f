"""Checkouts for a user who cannot make symbolic links, with junctions and without."""

import errno
from pathlib import Path

import pytest

from lsp_agent.config.home import Home
from lsp_agent.config.settings import SandboxSettings
from lsp_agent.core.errors import ToolError
from lsp_agent.core.events import ReviewChanged
from lsp_agent.sandbox import Sandbox
from lsp_agent.system import files, host
from lsp_agent.workspace import checkout
from tests.scenarios.conftest import agent, api  # noqa: F401
from tests.support.environment import program
from tests.support.files import contents, drafting, snapshot_of, write
from tests.support.model_server import call, say

pytestmark = pytest.mark.slow
ENVIRONMENT = {
    ".venv/pyvenv.cfg": "home = /usr/bin\nversion = 3.11\n",
    ".venv/lib/python3.11/site-packages/rates/__init__.py": "def rate() -> int:\n    return 1\n",
    ".venv/lib/python3.11/site-packages/rates/py.typed": "",
}


def new_module(returns):
    text = f"from rates import rate\n\n\ndef tax() -> {returns}:\n    return rate()\n"
    return call("edit", edits=[{"path": "shop/tax.py", "new": text}], done="Added.")


def runner(root):
    sandbox = Sandbox(root, Home.locate(), SandboxSettings(use="unsandboxed"))

    async def sh(command, draft=None):
        return await sandbox.run(
            drafting(snapshot_of(root), draft or {}), command, workdir="test", timeout=30
        )

    return sh


@pytest.mark.parametrize(("returns", "verdict"), [("int", "verified"), ("str", "failing")])
async def test_junctions_give_a_checker_the_environment(junctions, agent, root, model, returns, verdict):  # noqa: F811
    write(root, ENVIRONMENT)
    model.script(new_module(returns))
    model.answer_all(say("It has to be so."))

    result = await agent.run("Add the tax")

    assert (result.verdict, bool(junctions)) == (verdict, True)
    assert not any("unresolved" in found.code for found in result.review.report.new_errors)


async def test_with_no_links_a_draft_is_unchecked_and_its_tests_do_not_run(no_symlinks, agent, root, model):  # noqa: F811
    program("bwrap")
    write(root, ENVIRONMENT)
    agent.settings |= {"sandbox": {"use": "copy"}, "tests": {"command": "true"}}
    model.script(new_module("str"))
    model.answer_all(say("It has to be so."))

    await agent.run("Add the tax")
    review = agent.latest(ReviewChanged).review

    assert (review.report.verdict, review.tests.status) == ("unchecked", "not_run")
    assert "no link to .venv" in review.report.reason
    assert "no link to .venv" in review.tests.detail


async def test_nothing_is_written_or_removed_through_a_junction(root, request):
    write(root, {"pkg/a.txt": "a\n", "node_modules/dep/index.js": "dep\n", **ENVIRONMENT})
    (root / "node_modules/pkg").symlink_to("../pkg")
    junctions = request.getfixturevalue("junctions")
    before, sh = contents(root), runner(root)

    ran = await sh("cat node_modules/dep/index.js node_modules/pkg/a.txt", {"pkg/a.txt": "A\n"})
    assert (ran.output, ran.written, len(junctions)) == ("dep\nA\n", {}, 3)
    ran = await sh("cat node_modules/dep/*", {"node_modules/dep/new.js": "new\n"})
    assert ran.output == "dep\nnew\n"
    checkout.remove(ran.root)

    assert contents(root) == before


async def test_a_file_that_cannot_be_linked_is_copied_and_kept_fresh(junctions, root):
    sh = runner(root)
    for text in ("one\n", "and two\n"):
        write(root, {"node_modules/.bin/tsc.cmd": text})
        assert (await sh("cat node_modules/.bin/tsc.cmd")).output == text


async def test_a_link_of_the_users_is_not_replaced_by_a_copy(root, request):
    write(root, {"a.txt": "a\n"})
    (root / "link.txt").symlink_to("a.txt")
    request.getfixturevalue("junctions")

    with pytest.raises(ToolError, match=r"no link to link\.txt"):
        await runner(root)("true")


async def test_a_path_that_is_too_long_stops_the_command_and_is_named(root, monkeypatch):
    write(root, {"deep/" * 50 + "a.txt": "a\n"})
    write_bytes = Path.write_bytes

    def limited(file, data):
        if len(str(file)) >= 260:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", str(file))
        return write_bytes(file, data)

    monkeypatch.setattr(Path, "write_bytes", limited)
    monkeypatch.setattr(files, "host", type("Windows", (), {"IS_WINDOWS": True}))

    with pytest.raises(ToolError, match="LongPathsEnabled"):
        await runner(root)("true")


async def test_where_paths_are_short_a_copy_adds_little_to_them(root, monkeypatch):
    monkeypatch.setattr(host, "HAS_SHORT_PATHS", True)

    ran = await runner(root)("true")

    assert len(str(ran.root.parent.relative_to(Home.locate().cache))) <= 22
