import json

import pytest

from lsp_agent.core.messages import Reply, ToolCall, ToolResult, Usage
from tests.providers.conversation import prompt
from tests.support.model_server import Text, Thinking, call, raw_stream, reply, say

A, B = '{"path": "a.py"}', '{"path": "b.py"}'
JSON_CALL = f'{{"name": "read", "arguments": {A}}}'
TAGGED_CALL = "<function=read>\n<parameter=path>\na.py\n</parameter>\n</function>"


@pytest.fixture
def api():
    return "openai-chat"


def stream(*deltas, **last):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return raw_stream(*chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}], **last})


def fragment(name=None, arguments=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


async def test_reasoning_content_goes_back_with_calls(server, chat):
    server.script(call("read", path="a.py"), say("Done."))
    await chat.send("Go")
    await chat.answer()
    assert server.requests[1].messages[2]["reasoning_content"] == Thinking().text


@pytest.mark.parametrize(("name", "sent"), [("deepseek-v4", ""), ("mistral-large", None)])
async def test_only_deepseek_gets_the_field_on_calls_that_had_no_reasoning(server, converse, name, sent):
    chat = await converse("openai-chat", id=f"openai-chat:{name}")
    server.script(say("Done."))
    await chat.send(
        prompt("Go"), Reply("other:model", calls=(ToolCall("1", "read", A),)), ToolResult("1", "x")
    )
    assert server.requests[0].messages[2].get("reasoning_content") == sent


async def test_geminis_call_runs_and_its_signature_is_echoed(server, chat):
    signed = {"google": {"thought_signature": "abc"}}
    server.script(stream(fragment("read", A, id="g1", extra_content=signed)), say("Done."))
    assert (await chat.send("Go")).result.calls == (ToolCall("g1", "read", A),)
    await chat.answer()
    assert server.requests[1].messages[2]["tool_calls"][0]["extra_content"] == signed


async def test_openrouters_reasoning_is_shown_and_goes_back_whole(server, chat):
    def detail(**fields):
        return {"type": "reasoning.text", "index": 0, **fields}

    thoughts = [{"reasoning": text, "reasoning_details": [detail(text=text)]} for text in ("Let ", "me")]
    signature = {"reasoning_details": [detail(signature="abc")]}
    server.script(stream(*thoughts, signature, fragment("read", A, id="1")), say("Done."))
    assert (await chat.send("Go")).result.reasoning == "Let me"
    await chat.answer()
    assert server.requests[1].messages[2]["reasoning_details"] == [detail(text="Let me", signature="abc")]


TWO_CALLS = {
    "no index and no id": [fragment("read", A), fragment("read", B)],
    "no index": [fragment("read", A[:5], id="1"), fragment(None, A[5:]), fragment("read", B, id="2")],
    "one index for all": [fragment("read", A, index=0, id="1"), fragment("read", B, index=0, id="2")],
    "one id for all": [fragment("read", A, index=0, id="1"), fragment("read", B, index=1, id="1")],
    "name repeated": [
        fragment("read", A[:5], index=0),
        fragment("read", A[5:], index=0),
        fragment("read", B, index=1),
    ],
    "interleaved": [fragment("read", index=0), fragment("read", B, index=1), fragment(None, A, index=0)],
    "arguments as objects": [fragment("read", json.loads(A)), fragment("read", json.loads(B))],
}


@pytest.mark.parametrize("shape", TWO_CALLS)
async def test_calls_are_told_apart_and_get_unique_ids(server, chat, shape):
    server.script(stream(*TWO_CALLS[shape]), say("Done."))
    first, second = (await chat.send("Go")).result.calls
    assert [(first.name, first.arguments), (second.name, second.arguments)] == [("read", A), ("read", B)]
    assert first.id != second.id
    assert (await chat.answer()).result.text == "Done."


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (JSON_CALL, [A]),
        (f"```json\n{JSON_CALL}\n```\n", [A]),
        (f'{{"name": "read", "parameters": {A}}}', [A]),
        (json.dumps({"name": "read", "arguments": A}), [A]),
        (f"<tool_call>\n{JSON_CALL}\n</tool_call>\n" * 2, [A, A]),
        (TAGGED_CALL, [A]),
        (f"<tool_call>\n{TAGGED_CALL}\n</tool_call>", [A]),
        (f"{TAGGED_CALL}\n</tool_call>\n" * 2, [A, A]),
        (f"<think>I should look.</think>\n\n{JSON_CALL}", [A]),
        (f"<function=read>{A}</function>", [A]),
        (
            "<function=read><parameter=path>12</parameter><parameter=line>12</parameter></function>",
            ['{"path": "12", "line": 12}'],
        ),
    ],
)
async def test_a_reply_that_is_only_a_written_call_becomes_a_call(server, chat, text, arguments):
    server.script(reply(Text(text)), say("Done."))
    written = (await chat.send("Go")).result
    assert (written.text, [each.arguments for each in written.calls]) == ("", arguments)
    assert (await chat.answer()).result.text == "Done."


@pytest.mark.parametrize(
    "text",
    [
        f"You could call {JSON_CALL}",
        f"{TAGGED_CALL} is how it looks.",
        f"It looks like this:\n```\n{TAGGED_CALL}\n```",
        f"It looks like this:\n{JSON_CALL}",
        JSON_CALL[:-1],
        JSON_CALL.replace("read", "erase"),
        f"<tool_call>{JSON_CALL}</tool_call><tool_call>nonsense</tool_call>",
        '{"name": "read"}',
        '{"name": "read", "description": "Reads.", "parameters": {}}',
        "<function=read><parameter=path>a.py</function>",
    ],
)
async def test_anything_less_clear_stays_text(server, chat, text):
    server.script(say(text))
    written = (await chat.send("Go")).result
    assert (written.text, written.calls) == (text, ())


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        (None, Usage()),
        ({"prompt_tokens": 10, "completion_tokens": 2, "prompt_tokens_details": None}, Usage(10, 0, 0, 2)),
        ({"prompt_tokens": 1000, "prompt_cache_hit_tokens": 900}, Usage(100, 900)),
        ({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 112}, Usage(10, 0, 0, 102)),
    ],
)
async def test_usage_is_read_as_far_as_it_is_given(server, chat, reported, usage):
    server.script(stream({"content": "Hi"}, usage=reported))
    attempt = await chat.send("Go")
    assert (attempt.result.text, attempt.usage) == ("Hi", usage)


async def test_a_call_in_tags_runs_after_a_line_of_prose(server, chat):
    server.script(say(f"I will read it.\n\n{TAGGED_CALL}\n</tool_call>"))
    written = (await chat.send("Go")).result
    assert (written.text, [each.arguments for each in written.calls]) == ("I will read it.", [A])


async def test_reasoning_in_tags_is_no_part_of_the_answer(server, chat):
    server.script(reply(Text("<think>\nA greeting.\n</think>\n\nHello.")))
    written = (await chat.send("Hi")).result
    assert (written.reasoning, written.text) == ("A greeting.", "Hello.")


async def test_gemini_gets_a_stand_in_for_a_signature_that_a_reset_dropped_and_keeps_its_own(
    server, converse
):
    chat, signed = (
        await converse("openai-chat", id="gemini:gemini-3.8-flash"),
        {"google": {"thought_signature": "abc"}},
    )
    server.script(stream(fragment("read", B, id="2", extra_content=signed)), say("Done."))
    await chat.send(
        prompt("Go"), Reply(chat.request.model, calls=(ToolCall("1", "read", A),)), ToolResult("1", "x")
    )
    await chat.answer()
    turns = [message for message in server.requests[1].messages if message["role"] == "assistant"]
    signatures = [turn["tool_calls"][0]["extra_content"]["google"]["thought_signature"] for turn in turns]
    assert signatures == ["skip_thought_signature_validator", "abc"]
