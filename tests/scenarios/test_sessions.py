import asyncio
import json
import threading

import pytest

from lsp_agent.app.app import App
from lsp_agent.config.home import Home
from lsp_agent.core.commands import Restore, Run
from lsp_agent.core.errors import UserError
from lsp_agent.core.events import Activity, Finished
from lsp_agent.core.text import Location, Position, Range
from lsp_agent.store import Store
from tests.support.files import BROKEN, CART, MENDED, git
from tests.support.model_server import APIS, call, held, say
from tests.support.scenario import edit, mend_cart


def log_of(agent, result):
    return Store(Home.locate(), agent.root).folder / f"{result.session}.jsonl"


async def test_a_pending_review_comes_back_after_a_restart(agent, model, root):
    model.script(mend_cart())
    before = await agent.fix("shop/cart.py")

    await agent.restart()
    after = await agent.finish(Restore(root))

    assert after is not before
    assert after == before
    await agent.accept(after)
    assert agent.text("shop/cart.py") == CART.replace(BROKEN, MENDED)
    await agent.restart()
    assert await agent.finish(Restore(root)) is after


@pytest.mark.parametrize("api", APIS)
async def test_a_follow_up_after_a_restart_extends_the_request_and_the_draft(agent, model):
    model.script(mend_cart(), edit("shop/cart.py", MENDED, "return len(self.items)", done="Counts lines."))
    await agent.fix("shop/cart.py")

    await agent.restart()
    await agent.fix("shop/item.py")  # with nothing to do, this is not the last session
    result = await agent.run("No, count the lines", session="last")

    assert model.requests[1].extends(model.requests[0])
    assert result.bill.charges[1].usage.cache_read > 0
    assert f"-        {BROKEN}\n+        return len(self.items)" in result.diff
    assert result.verdict == "verified"


async def test_another_model_gets_the_history_without_foreign_reasoning(agent, model):
    model.script(call("read", path="shop/item.py"), say("One."), say("Two."), say("Three."))
    session = None
    for api in APIS:
        agent.settings["model"] = model.model(api)
        result = await agent.run(f"Hello, {api}", session=session)
        session = result.session

    assert "class Item" in model.requests[-1].text
    assert [part for part in model.requests[-1].parts if part.kind == "reasoning"] == []
    assert [charge.cache_miss for charge in result.bill.charges] == [
        None,
        None,
        "model_changed",
        "model_changed",
    ]


@pytest.mark.parametrize("api", ["anthropic"])
async def test_effort_is_a_setting_and_leaves_the_history_whole(agent, model):
    model.script(say("One."), say("Two."))
    first = await agent.run("Hello")
    agent.settings["effort"] = "high"

    await agent.run("Think harder", session=first.session)

    assert [request.body.get("output_config") for request in model.requests] == [None, {"effort": "high"}]


async def test_a_session_keeps_the_prefix_that_it_began_with(agent, model):
    model.script(say("One."), say("Two."))
    first = await agent.run("Hello")
    agent.settings["edit_format"] = "patch"

    await agent.run("Again", session=first.session)

    assert model.requests[1].tools == model.requests[0].tools


async def test_a_crash_inside_a_call_and_a_torn_line_lose_nothing_before_them(agent, model):
    model.script(mend_cart(done=None), call("read", path="shop/item.py"), say("Done."), say("Back."))
    result = await agent.fix("shop/cart.py")
    await agent.restart()
    lines = log_of(agent, result).read_bytes().splitlines(keepends=True)
    last_result = max(index for index, line in enumerate(lines) if b'"kind":"tool_ran"' in line)
    log_of(agent, result).write_bytes(b"".join(lines[:last_result]) + lines[last_result][:40])
    agent.events.clear()

    resumed = await agent.run("Go on", session=result.session)

    assert json.loads(model.requests[-1].results[-1])["error_type"] == "interrupted"
    assert resumed.diff == result.diff


async def test_two_windows_cannot_hold_one_session(agent, model, root):
    model.script(mend_cart())
    result = await agent.fix("shop/cart.py")
    events = []
    other = await asyncio.to_thread(App, events.append, agent, "editor")

    await other.handle(Restore(root))
    with pytest.raises(UserError, match="open in another window"):
        await other.handle(Run(root, "Hello", session=result.session))
    await other.close()

    assert not [event for event in events if isinstance(event, Finished)]


async def test_sessions_are_private_and_outside_the_project(agent, model, root):
    model.script(say("Hello."))
    log = log_of(agent, await agent.run("Hello"))

    assert not log.is_relative_to(root)
    assert log.stat().st_mode & 0o077 == 0
    assert model.key not in log.read_text()


async def test_two_commands_that_reopen_a_session_at_once_both_get_it(agent, model):
    model.script(say("It is a shop."))
    name = (await agent.run("What is this?")).session
    registry, project = agent.app._sessions, agent.app._projects[agent.root]
    first, second = await asyncio.gather(registry.reopen(project, name), registry.reopen(project, name))
    assert first is second


async def test_midnight_a_new_repository_a_cursor_and_a_mention_only_add_to_the_request(agent, root, model):
    model.script(say("One."), say("Two."))
    session = (await agent.run("Look")).session
    agent.time_shift = 24 * 60 * 60
    await asyncio.to_thread(git, root, "init", "-q")
    cursor = Position(14, 8)

    await agent.run(
        "And @shop/item.py?", session=session, selection=Location("shop/cart.py", Range(cursor, cursor))
    )

    assert model.requests[1].extends(model.requests[0])
    assert all(part in model.requests[1].tail for part in ("<git_state>", "class Item", "def total"))


async def test_a_silent_stream_says_so_until_it_goes_on(agent, model, monkeypatch):
    monkeypatch.setattr("lsp_agent.agent.request.SILENCE_SECONDS", 0.05)
    gate = threading.Event()
    model.script(held(say("A long answer that takes its time to end."), gate))
    running = asyncio.create_task(agent.run("Go"))

    await agent.until(lambda event: isinstance(event, Activity) and event.is_silent)
    gate.set()

    assert (await running).state == "answered"
