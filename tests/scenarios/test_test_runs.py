"""The project's tests, really run on the draft."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from functools import partial

import pytest

from lsp_agent.app.tasks.compact import rewind
from lsp_agent.core.commands import Cancel
from lsp_agent.core.entries import Tested as Ran
from lsp_agent.core.events import Finished, ReviewChanged
from lsp_agent.core.questions import ALWAYS
from lsp_agent.core.tasks import PathScope
from tests.support.environment import download, missing
from tests.support.files import contents, write
from tests.support.model_server import call, say
from tests.support.scenario import edit, mend_cart

pytestmark = pytest.mark.slow
everywhere = pytest.mark.parametrize("use", ["overlay", "copy", "unsandboxed"])
SUM = {
    "sum.js": "exports.sum = (a, b) => a - b;\n",
    "sum.test.js": """\
        const { test } = require("node:test");
        const { equal } = require("node:assert");
        test("adds", () => equal(require("./sum.js").sum(2, 3), 5));
        test("is a function", () => equal(typeof require("./sum.js").sum, "function"));
    """,
}
CALC = {
    "src/calc/__init__.py": "def add(a: int, b: int) -> int:\n    return a - b\n",
    "tests/test_add.py": """\
        import unittest
        from calc import add

        class Add(unittest.TestCase):
            def test_adds(self):
                self.assertEqual(add(2, 3), 5)
    """,
}


@pytest.fixture(autouse=True)
def programs(bubblewrap):
    shutil.which("node") or missing("node")


def with_tests(agent, command, use="overlay", **more):
    agent.settings |= {"tests": {"command": command, **more}, "sandbox": {"use": use}}
    agent.answers = [ALWAYS] * (use == "unsandboxed")


def suite(agent):
    return agent.latest(ReviewChanged).review.tests


async def fails_then_passes(agent, root, model, path, failure):
    before = contents(root)
    model.script(edit(path, "a - b", "a * b", "Mended."), edit(path, "a * b", "a + b", "Mended now."))
    result = await agent.run("Make the failing test pass")
    previews = [event for event in agent.events if isinstance(event, Finished)]
    assert [(each.verdict, each.review.tests.status) for each in previews] == [("verified", "running")] * 2
    assert [ran.run.status for ran in agent.entries(Ran)] == ["failed", "passed"]
    assert failure in model.requests[1].tail
    assert (suite(agent).status, contents(root)) == ("passed", before)
    await agent.accept(result)
    assert "a + b" in agent.text(path)


@everywhere
async def test_a_javascript_test_fails_on_the_draft_and_then_passes(agent, root, model, use, monkeypatch):
    tsc = download("typescript7/node_modules/.bin").resolve()
    monkeypatch.setenv("PATH", os.pathsep.join([str(tsc), os.environ["PATH"]]))
    write(root, SUM | {"jsconfig.json": '{"compilerOptions": {"checkJs": true}}'})
    with_tests(agent, "node --test", use)
    await fails_then_passes(agent, root, model, "sum.js", "6 == 5")


@everywhere
async def test_an_editable_install_is_tested_as_drafted(agent, root, model, use):
    write(root, CALC)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    (next((root / ".venv").glob("lib/*/site-packages")) / "calc.pth").write_text(f"{root / 'src'}\n")
    with_tests(agent, "python -m unittest discover -s tests", use)
    await fails_then_passes(agent, root, model, "src/calc/__init__.py", "6 != 5")


async def test_failures_are_told_apart_where_pytest_is_set_to_list_only_skips(agent, root, model):
    tests = "def test_old():\n    assert False\n\n\ndef test_sound():\n    assert True\n"
    write(root, {"pytest.ini": "[pytest]\naddopts = -rxXs\n", "test_two.py": tests})
    with_tests(agent, f"{sys.executable} -m pytest")
    agent.settings["sandbox"]["readable"] = [sys.prefix, sys.base_prefix]
    model.script(mend_cart())
    await agent.fix()
    assert (suite(agent).status, suite(agent).old_failures) == ("passed", ("test_two.py::test_old",))


async def test_a_plan_that_mentions_tests_does_not_make_an_old_failure_count(agent, root, model):
    write(root, SUM)
    with_tests(agent, "node --test")
    plan = "# Count\n## Steps\n- Mend it. The tests pass.\n## Files\n- `shop/cart.py`\n- `sum.test.js`\n"
    model.script(say(plan), mend_cart())
    await agent.run("/plan Count the items")
    await agent.run("/approve", session="last")
    assert (suite(agent).status, suite(agent).old_failures) == ("passed", ("sum.test.js > adds",))


async def test_an_old_failure_does_not_count_and_typing_makes_the_result_stale(agent, root, model):
    write(root, SUM)
    with_tests(agent, "node --test")
    model.script(mend_cart())
    await agent.fix()
    assert (suite(agent).status, suite(agent).old_failures) == ("passed", ("sum.test.js > adds",))
    agent.type("shop/item.py", agent.text("shop/item.py") + "\n")
    assert (await agent.judged_again()).tests.headline.endswith("they passed before the latest changes.")


@pytest.mark.parametrize(
    ("command", "use", "reason"),
    [
        ("sleep 600", "overlay", "ran out of time"),
        ("no-such", "overlay", "no-such is not installed"),
        ("true", "unsandboxed", "Nobody"),
    ],
)
async def test_tests_that_give_no_result_are_not_run_and_nothing_is_accepted(
    agent, model, command, use, reason
):
    with_tests(agent, command, use, timeout=1)
    agent.answers, agent.settings["mode"] = [], "accept_verified"
    model.script(mend_cart())
    await agent.fix()
    assert suite(agent).status == "not_run"
    assert reason in suite(agent).detail
    assert "str(" in agent.text("shop/cart.py")


async def test_failures_go_back_a_bounded_number_of_times_and_not_to_a_task_that_may_not_read_them(
    agent, model
):
    with_tests(agent, "head -1 shop/item.py; echo; grep -q 'str(' shop/cart.py", retries=2)
    model.script(mend_cart(), say("The test is wrong."))
    await agent.run("Mend item_count", path_scope=PathScope(readable=("cart.py",)))
    assert [ran.run.status for ran in agent.entries(Ran)] == ["failed"]
    assert agent.text("shop/item.py").partition("\n")[0] not in model.requests[-1].text


@pytest.mark.parametrize("way", ["accept", "cancel"])
async def test_the_user_need_not_wait_for_the_tests(agent, model, way):
    with_tests(agent, "sleep 600")
    model.script(mend_cart())
    working = asyncio.create_task(agent.fix())
    preview = await agent.until(lambda event: isinstance(event, Finished))
    await (agent.accept(preview) if way == "accept" else agent.app.handle(Cancel(preview.session)))
    await working
    assert not agent.entries(Ran)
    assert ("str(" in agent.text("shop/cart.py")) == (way == "cancel")


async def test_what_was_allowed_for_the_test_command_holds_for_the_tests(agent, root, model):
    write(root, {".env": "A=1\n"})
    with_tests(agent, "cat .env")
    agent.answers = [ALWAYS]
    model.script(call("shell", command="cat .env", expose=[".env"]), mend_cart())
    await agent.fix()
    assert suite(agent).status == "passed"


@pytest.mark.parametrize(("rules", "is_accepted"), [({}, True), ({"ask": ["edit(shop/)"]}, False)])
async def test_verified_edits_can_be_accepted_as_they_come(agent, model, rules, is_accepted):
    with_tests(agent, "true")
    agent.settings |= {"mode": "accept_verified", "permissions": rules}
    model.script(mend_cart())
    await agent.fix()
    assert ("str(" not in agent.text("shop/cart.py")) == is_accepted


async def test_commands_in_a_queue_neither_hang_nor_leave_the_tests_running(agent, model):
    with_tests(agent, "true")
    model.script(mend_cart(), edit("a.py", "", "a = 1\n", "Added."), edit("b.py", "", "b = 1\n", "Added."))
    name = (await agent.fix()).session
    for words in ("Add a", "Add b"):
        await agent.run(words, session=name)
    await agent.run("/rewind 3", session=name)
    assert suite(agent).status == "passed"

    session = agent.app._sessions.open[name]
    async with asyncio.timeout(60):
        async with session._queue:  # as during a check after typing
            queued = [
                asyncio.create_task(session.run_command("/rewind", partial(rewind, number=turn)))
                for turn in "32"
            ]
            await asyncio.sleep(0)
        await asyncio.gather(*queued)
    assert (suite(agent).status, [*session.transcript.draft.paths]) == ("passed", ["shop/cart.py"])


@pytest.mark.parametrize("use", ["overlay", "copy"])
async def test_what_was_built_from_a_draft_counts_for_that_draft_only(agent, root, model, use):
    write(root, {".gitignore": "dist/\n", "src/ok.test.js": 'require("node:test")("ok", () => {});\n'})
    with_tests(agent, "mkdir -p dist; cp src/* dist; node --test dist/*.js", use, retries=0)
    model.script(edit("src/new.test.js", "", 'require("node:test")("new", () => { throw 1 });\n', "Added."))
    await agent.run("Add a flag")
    assert (suite(agent).status, suite(agent).failures) == ("failed", ("dist/new.test.js > new",))
    await agent.reject(agent.latest(Finished))
    model.script(mend_cart())
    await agent.fix()
    assert (suite(agent).status, suite(agent).old_failures) == ("passed", ())


async def test_the_tests_reach_a_local_database_once_that_is_allowed_for_their_command(agent, model):
    with socket.create_server(("127.0.0.1", 0)) as database:
        with_tests(agent, command := f"echo > /dev/tcp/127.0.0.1/{database.getsockname()[1]}")
        agent.answers = [ALWAYS]
        model.script(mend_cart(), call("shell", command=command, network=True), mend_cart())
        for _ in range(2):
            await agent.fix()
    assert [ran.run.status for ran in agent.entries(Ran)] == ["not_run", "passed"]
