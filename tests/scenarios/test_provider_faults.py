"""Providers as they fail, and local servers as they are, through the whole app."""

import asyncio
import json
import threading

import pytest

from lsp_agent import providers
from lsp_agent.core.commands import Cancel
from lsp_agent.core.events import Activity, Logged
from lsp_agent.view.conversation import Conversation
from lsp_agent.view.figures import turn_views
from tests.support.files import BROKEN, MENDED, write
from tests.support.model_server import (
    APIS,
    Text,
    Thinking,
    broken,
    call,
    held,
    http_error,
    raw_stream,
    refusal,
    reply,
    say,
    with_usage,
)
from tests.support.scenario import edit

RENAME = edit("shop/item.py", "price", "cost")
NOTE = edit("notes.txt", "", "Kept.\n")
MENDING = json.dumps({"edits": [{"path": "shop/cart.py", "old": BROKEN, "new": MENDED}], "done": "Mended."})


def retries(agent):
    return [e.detail for e in agent.events if isinstance(e, Activity) and e.phase == "retrying"]


def paths(result):
    return [file.path for file in result.review.files]


@pytest.mark.parametrize("api", APIS)
async def test_each_lasting_fault_is_named_and_the_draft_survives_them_all(agent, model):
    agent.settings["max_retries"] = 1
    faults = {
        "Gave up after 2 attempts": [http_error(529, retry_after=0)] * 2,
        "a wait of 60 minutes": [http_error(429, retry_after=3600)],
        "declined": [refusal()],
        "output limit": [broken(RENAME, "output_limit")] * 3,
        "refused the key": [http_error(401)],
        "does not serve": [http_error(404)],
    }
    model.script(NOTE)
    session = None
    for said, steps in faults.items():
        model.script(*steps)
        result = await agent.run("Go on", session=session)
        session = result.session
        assert said in result.summary
        assert (result.state, paths(result)) == ("failed", ["notes.txt"])
        assert result.misconfigured == (said in ("refused the key", "does not serve"))
    assert ["smaller steps" in shown for shown in retries(agent)] == [False, True, True]


@pytest.mark.parametrize("api", APIS)
async def test_broken_streams_are_retried_and_billed_and_leave_no_unsigned_reasoning(
    agent, model, monkeypatch
):
    monkeypatch.setattr("lsp_agent.agent.request._MAX_BACKOFF_SECONDS", 0)
    agent.settings["models"] = {agent.settings["model"]: {"price": {"input": 1, "output": 4}}}
    breaks = (
        broken(reply(Thinking()), "early_end"),
        broken(RENAME, "error_event"),
        broken(RENAME, "connection_cut"),
    )
    model.script(*breaks, say("Whole."))

    result = await agent.run("Go")

    assert (result.summary, result.diff, len(retries(agent))) == ("Whole.", "", 3)
    assert {part.role for part in model.requests[-1].parts} == {"user"}
    assert [charge.estimated for charge in result.bill.charges] == [True, True, True, False]
    assert all(charge.cost > 0 and charge.usage.output > 0 for charge in result.bill.charges)
    assert str(result.bill).startswith("4 requests (3 estimated)")


async def test_a_stalled_stream_ends_the_turn_with_its_reason(agent, model, monkeypatch):
    monkeypatch.setitem(providers.connect.__kwdefaults__, "stall_seconds", 0.2)
    agent.settings["max_retries"] = 0
    model.script(held(RENAME, threading.Event()))

    result = await agent.run("Go")

    await asyncio.to_thread(model.wait_for_requests, 1)
    assert ("sent nothing" in result.summary, result.state, result.diff) == (True, "failed", "")


async def test_a_cancel_ends_the_wait_for_a_retry_and_keeps_the_draft(agent, model):
    model.script(NOTE, http_error(429, retry_after=100))
    working = asyncio.create_task(agent.run("Go"))
    waiting = await agent.until(lambda event: isinstance(event, Activity) and event.phase == "retrying")

    await agent.app.handle(Cancel(waiting.session))

    result = await working
    assert waiting.detail.endswith("Retry 1 of 4 in 100.0 s.")
    assert (result.state, paths(result)) == ("cancelled", ["notes.txt"])


async def test_a_sub_agents_retry_is_shown(agent, model):
    model.script(call("delegate", task="Task A"), say("Seen."), when="Explore")
    model.script(http_error(429, retry_after=0), say("Fine."), when="Task A")

    await agent.run("Explore")

    (shown,) = retries(agent)
    assert (shown.startswith("explorer: "), "Retry 1 of 4" in shown) == (True, True)


@pytest.mark.parametrize(("then", "state"), [("An answer.", "answered"), ("", "failed")])
async def test_an_empty_reply_is_no_answer_and_is_asked_for_once_more(agent, model, then, state):
    model.script(say(""), say(then))

    result = await agent.run("What is Cart?")

    assert "was empty" in model.requests[1].tail
    assert (result.state, bool(result.summary)) == (state, True)


@pytest.mark.parametrize(("lines", "counted", "warnings"), [(900, 4096, 1), (250, 4096, 1), (900, None, 0)])
async def test_a_server_that_silently_truncates_is_warned_of_once(agent, model, lines, counted, warnings):
    steps = call("read", path="shop/item.py"), say("Read.")
    model.script(*(with_usage(step, input=counted, output=5) if counted else step for step in steps))

    await agent.run("One more line of a long question to answer.\n" * lines)

    assert sum("drop part of each request" in notice for notice in agent.notices) == warnings


async def test_a_fix_works_with_calls_as_text_no_ids_and_no_usage(agent, model):
    def ending(delta):
        return raw_stream({"choices": [{"delta": delta, "finish_reason": "stop"}]})

    reading = {"function": {"name": "read", "arguments": '{"path": "shop/item.py"}'}}
    written = f'I will mend it.\n<tool_call>\n{{"name": "edit", "arguments": {MENDING}}}\n</tool_call>'
    model.script(ending({"tool_calls": [reading, reading]}), ending({"content": written}))

    result = await agent.fix("shop/cart.py")

    assert (result.verdict, result.summary, result.bill.cost) == ("verified", "Mended.", None)


async def test_the_only_system_message_is_the_first_whatever_is_added_later(agent, model, root):
    model.script(broken(RENAME, "output_limit"), reply(Text("One.")), say("Notes."), say("Two."))
    session = (await agent.run("/plan Think")).session
    await asyncio.to_thread(write, root, {"AGENTS.md": "Be brief.\n"})
    await agent.run("/compact", session=session)
    await agent.run("Go on", session=session)

    assert "Be brief." in model.requests[-1].text
    for request in model.requests:
        assert [n for n, m in enumerate(request.messages) if m["role"] in ("system", "developer")] == [0]


async def test_the_panel_names_a_change_of_effort_as_the_cause_of_a_cache_miss(agent, model, root):
    model.script(with_usage(say("One."), input=5000), with_usage(say("Two."), input=5100))
    session = (await agent.run("Hello")).session
    agent.settings["effort"] = "high"

    await agent.run("Think harder", session=session)

    shown = Conversation(session, root, [e.record for e in agent.events if isinstance(e, Logged)])
    assert [turn.requests[0].cache_miss for turn in turn_views(shown, 0)] == [None, "the effort changed"]


async def test_a_big_binary_and_a_huge_line_never_swell_a_request(agent, model, root):
    await asyncio.to_thread(write, root, {"big.bin": bytes(20_000_000), "line.txt": "x" * 5_000_000})
    model.script(call("read", path="big.bin"), call("read", path="line.txt"), say("Too big."))

    await agent.run("Look at @big.bin and @line.txt")

    assert len(model.requests[-1].text) < 20_000
