import asyncio
import json
import threading

import pytest

from lsp_agent.core.messages import Delta, Usage
from tests.providers.conversation import SYSTEM, Conversation, prompt
from tests.support.model_server import Thinking, call, calls, diagnosed, held, raw_call, say, with_usage


def streamed(chat, channel):
    return [item.text for item in chat.progress if isinstance(item, Delta) and item.channel == channel]


async def test_text_and_reasoning_stream_and_make_up_the_reply(server, api, chat):
    server.script(say("Grüße, 世界 😀"))
    attempt = await chat.send("Hello")
    assert (attempt.result.text, attempt.result.reasoning) == ("Grüße, 世界 😀", Thinking().text)
    assert attempt.result.model == server.model(api)
    assert attempt.response_id
    assert len(streamed(chat, "text")) > 1
    assert "".join(streamed(chat, "text")) == attempt.result.text
    assert "".join(streamed(chat, "reasoning")) == attempt.result.reasoning
    [seen] = server.requests
    assert (seen.api, seen.system, seen.tools, seen.text) == (api, SYSTEM, ["read"], "Hello")


async def test_several_calls_arrive_in_order_and_are_answered(server, chat):
    server.script(calls(say("Looking."), call("read", path="a.py"), call("read", path="b.py")), say("Done."))
    first = (await chat.send("Fix it")).result
    assert first.text == "Looking."
    assert [json.loads(each.arguments) for each in first.calls] == [{"path": "a.py"}, {"path": "b.py"}]
    assert "".join(streamed(chat, "call")) == "".join(each.arguments for each in first.calls)
    assert (await chat.answer("Status")).result.text == "Done."
    assert server.requests[1].results == ["x = 1", "x = 1"]
    assert server.requests[1].tail == "x = 1\n\nx = 1\n\nStatus"


@pytest.mark.parametrize("arguments", ["{'path': a.py}", "[1]", '{"line": NaN}', '{"line": 1e999}'])
async def test_bad_arguments_surface_as_written_and_do_not_spoil_the_next_request(server, chat, arguments):
    server.script(raw_call("read", arguments), say("Sorry."))
    assert (await chat.send("Go")).result.calls[0].arguments == arguments
    assert (await chat.answer()).result.text == "Sorry."


async def test_a_call_without_arguments_has_an_empty_object(server, chat):
    server.script(raw_call("read", ""))
    assert (await chat.send("Go")).result.calls[0].arguments == "{}"


async def test_cached_tokens_are_counted_once(server, chat):
    server.script(with_usage(say("Hi"), input=70, cache_read=900, cache_write=30, output=5))
    assert (await chat.send("Hello")).usage == Usage(input=70, cache_read=900, cache_write=30, output=5)
    assert chat.progress[-1] == Usage(70, 900, 30, 5)


async def test_a_second_request_reads_the_first_from_the_cache(server, chat):
    server.script(say("One"), say("Two"))
    first, second = (await chat.send("Hello " * 100)).usage, (await chat.send("More")).usage
    assert first.cache_read == 0
    assert 0.9 * first.whole_input < second.cache_read <= first.whole_input


@pytest.mark.parametrize("api", ["anthropic", "openai"])
async def test_the_providers_reason_for_a_cache_miss_is_passed_on(server, chat):
    server.script(say("One"), diagnosed(say("Two"), "tools_changed"))
    assert (await chat.send("Hello")).cache_diagnosis is None
    assert (await chat.send("More")).cache_diagnosis == "tools_changed"


async def test_a_cancelled_request_has_reported_its_usage_and_the_provider_still_works(server, chat):
    server.script(held(with_usage(say("Never"), input=40, output=9), threading.Event()), say("Again"))
    chat.add(prompt("Hello"))
    progress = asyncio.Queue()
    task = asyncio.create_task(chat.provider.attempt(chat.request, progress.put_nowait))
    assert await progress.get() == Usage(input=40)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await chat.send()).result.text == "Again"


async def test_one_provider_serves_two_requests_at_once(server, chat):
    release = threading.Event()
    server.script(held(say("Slow"), release), when="first")
    server.script(say("Quick"), when="second")
    slow, quick = (
        asyncio.create_task(Conversation(chat.provider, chat.request.model).send(text))
        for text in ("The first task", "The second task")
    )
    assert (await quick).result.text == "Quick"
    release.set()
    assert (await slow).result.text == "Slow"
