import itertools
import json
from dataclasses import replace

import pytest

from lsp_agent.core import messages
from lsp_agent.core.messages import Reply, ToolResult
from tests.providers.conversation import READ, prompt
from tests.support.model_server import (
    APIS,
    Text,
    Thinking,
    ToolCall,
    call,
    calls,
    http_error,
    reply,
    say,
)

LOOK = call("read", path="a.py")


def kinds(seen):
    return [part.kind for part in seen.parts if part.role == "assistant"]


def rewrite_replies(chat, change):
    messages = (change(each) if isinstance(each, Reply) else each for each in chat.messages)
    chat.request = replace(chat.request, messages=tuple(messages))


async def test_each_request_extends_the_last_whatever_follows_what(server, chat):
    server.script(http_error(500), calls(LOOK, LOOK), http_error(500), say("Done."), say("Welcome."))
    await chat.send("Fix it")
    await chat.send("Please")
    await chat.answer()
    await chat.send("Status", "More status")
    await chat.send("Thanks")
    assert all(later.extends(earlier) for earlier, later in itertools.pairwise(server.requests))
    assert kinds(server.requests[-1]) == ["reasoning", "call", "call", "reasoning", "text"]


@pytest.mark.parametrize("api", ["anthropic"])
@pytest.mark.parametrize("blank", ["", "\n\n"])
async def test_blank_text_between_signed_blocks_goes_back_unchanged_after_a_resume(server, chat, blank):
    server.script(reply(Thinking(" a "), Text(blank), Thinking(""), ToolCall("read", "{}")), say("Done."))
    await chat.send("Go")
    rewrite_replies(chat, lambda old: replace(old, native=tuple(json.loads(json.dumps(old.native)))))
    await chat.answer()
    assert server.requests[1].messages[1]["content"] == list(chat.messages[1].native)
    assert kinds(server.requests[1]) == ["reasoning", "text", "reasoning", "call"]


async def test_blank_text_before_a_call_does_not_spoil_the_next_request(server, chat):
    server.script(calls(say("\n\n"), LOOK), say("Done."))
    await chat.send("Go")
    assert (await chat.answer()).result.text == "Done."


@pytest.mark.parametrize("empty", [reply(), reply(Thinking()), say(" \n")])
async def test_an_empty_reply_is_left_out_of_later_requests(server, chat, empty):
    server.script(empty, LOOK, say("Done."))
    assert (await chat.send("Go")).result.text.strip() == ""
    await chat.send("Well?")
    assert (await chat.answer()).result.text == "Done."
    assert kinds(server.requests[2]) == ["reasoning", "call"]


async def test_blank_prompts_and_results_get_a_placeholder(server, chat):
    server.script(LOOK, say("Done."))
    await chat.send(" ", system="", tools=())
    await chat.answer(text="")
    assert (server.requests[0].text, server.requests[1].results) == ("(empty)", ["(no output)"])


@pytest.mark.parametrize("next_api", APIS)
async def test_another_model_gets_text_and_calls_without_the_reasoning(server, chat, converse, next_api):
    server.script(calls(say("Looking."), LOOK), LOOK, say("Done."))
    await chat.send("Go")
    other = await converse(next_api, id=f"{next_api}:another")
    other.add(*chat.messages)
    await other.answer()
    assert kinds(server.requests[1]) == ["text", "call"]
    assert (await other.answer()).result.text == "Done."
    assert server.requests[2].extends(server.requests[1])


async def test_after_a_reset_the_author_gets_text_and_calls_alone(server, chat):
    server.script(LOOK, LOOK, say("Done."))
    await chat.send("Go")
    rewrite_replies(chat, lambda old: replace(old, native=()))
    chat.request = replace(chat.request, messages=(prompt("A summary"), *chat.messages[1:]))
    await chat.answer()
    await chat.answer()
    assert kinds(server.requests[2]) == ["call", "reasoning", "call"]


async def test_foreign_call_ids_and_arguments_are_made_acceptable(server, chat):
    ids = ["functions.read:0", "x" * 100, "same", "same", "kept_1"]
    chat.add(prompt("Go"))
    for call_id in ids:
        chat.add(
            Reply("other:model", calls=(messages.ToolCall(call_id, "read", "{bad"),)),
            ToolResult(call_id, "No."),
        )
    server.script(say("One"), say("Two"))
    await chat.send()
    await chat.send("More")
    sent = [part for part in server.requests[0].parts if part.kind == "call"]
    assert (len({part.id for part in sent}), sent[-1].id) == (5, "kept_1")
    assert json.loads(sent[0].text) == {"invalid_json": "{bad"}
    assert server.requests[1].extends(server.requests[0])


async def test_a_call_id_that_the_server_used_before_is_replaced(server, chat):
    same = reply(ToolCall("read", "{}", id="call_0"))
    server.script(same, same, say("Done."))
    first, second = (await chat.send("Go")).result, (await chat.answer()).result
    assert first.calls[0].id == "call_0" != second.calls[0].id
    assert (await chat.answer()).result.text == "Done."


async def test_undecodable_bytes_are_replaced_wherever_they_are(server, chat):
    chat.add(
        prompt("caf\udce9"),
        Reply("other:model", "caf\udce9", (messages.ToolCall("1", "read", '{"path": "\\udce9"}'),)),
    )
    server.script(say("Done."))
    tools = (replace(READ, description="caf\udce9"),)
    await chat.send(ToolResult("1", "caf\udce9"), system="caf\udce9", tools=tools)
    assert json.dumps(server.requests[0].body, ensure_ascii=False).count("caf\ufffd") == 5


@pytest.mark.parametrize("api", ["anthropic"])
async def test_breakpoints_mark_the_system_prompt_the_tail_and_the_previous_tail(server, chat):
    def marked(seen):
        assert "cache_control" in seen.body["system"][-1]
        blocks = [block for message in seen.messages for block in message["content"]]
        return [block["text"] for block in blocks if "cache_control" in block]

    server.script(calls(*[LOOK] * 25), LOOK, say("Done."))
    await chat.send("Context", "First")
    await chat.answer("Second")
    await chat.answer("Third")
    assert list(map(marked, server.requests)) == [["First"], ["First", "Second"], ["Second", "Third"]]


@pytest.mark.parametrize("api", ["anthropic"])
async def test_a_failed_result_is_flagged(server, chat):
    server.script(LOOK, say("Oh."))
    [made] = (await chat.send("Go")).result.calls
    await chat.send(ToolResult(made.id, "No such file.", failed=True))
    assert server.requests[1].messages[-1]["content"][0]["is_error"] is True
