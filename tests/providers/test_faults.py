import socket
import threading
from itertools import repeat

import pytest

from lsp_agent.core.messages import Fault, Usage
from tests.providers.conversation import Conversation, endpoint_at
from tests.support.model_server import (
    ModelServer,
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
from tests.support.model_server.steps import HttpError, RawStream

WRITE = call("read", path="a/very/long/path.py")


async def faults_of(server, chat, *steps):
    server.script(*steps)
    return [(await chat.send("Go")).result for _ in steps]


async def test_statuses_are_classified_and_never_retried(server, chat):
    kinds = {
        "retryable": [408, 409, 429, 500, 502, 503, 529],
        "setup": [401, 402, 403, 404, 405],
        "overflow": [413],
        "rejected": [400, 422, 501],
    }
    for kind, statuses in kinds.items():
        faults = await faults_of(server, chat, *map(http_error, statuses))
        assert [fault.kind for fault in faults] == [kind] * len(statuses)
    assert len(server.requests) == sum(map(len, kinds.values()))


async def test_the_wait_that_a_server_names_is_passed_on(server, chat):
    waits = {None: None, 7: 7, 0.5: 0.5, -1: 0, "soon": None, "inf": None, "Thu, 01 Jan 1970 00:00:00 GMT": 0}
    faults = await faults_of(server, chat, *(http_error(429, retry_after=header) for header in waits))
    assert [fault.retry_after for fault in faults] == list(waits.values())


async def test_a_wait_that_is_named_only_in_the_message_is_passed_on(server, chat):
    waits = {
        "Please retry in 41.5s.": 41.5,
        "Try again in 250ms.": 0.25,
        "Try again in 1m30s.": 90,
        "Retry after 20 seconds.": 20,
    }
    faults = await faults_of(server, chat, *(http_error(429, message) for message in waits))
    assert [fault.retry_after for fault in faults] == list(waits.values())


async def test_a_long_wait_is_told_and_not_retried_early(server, chat):
    [fault] = await faults_of(server, chat, http_error(429, retry_after=3600))
    assert (fault.kind, "a wait of 60 minutes" in fault.message) == ("rejected", True)


async def test_a_servers_word_on_retrying_beats_the_status(server, chat):
    steps = [
        HttpError(status, headers={"x-should-retry": word})
        for status, word in ((500, "false"), (400, "true"))
    ]
    assert [fault.kind for fault in await faults_of(server, chat, *steps)] == ["rejected", "retryable"]


@pytest.mark.parametrize("api", ["openai-chat"])
async def test_the_cause_behind_a_gateways_error_is_read(server, chat):
    error = {"code": 400, "message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}
    [fault] = await faults_of(server, chat, raw_stream({"error": error}))
    assert fault.kind == "overflow"


async def test_each_servers_wording_of_overflow_is_known(server, chat):
    errors = [
        http_error(400, "prompt is too long: 213462 tokens > 200000 maximum"),
        http_error(400, "input length and `max_tokens` exceed context limit: 190000 + 16000 > 200000"),
        http_error(400, "Input is too long for requested model."),
        http_error(400, "Too much.", code="context_length_exceeded"),
        http_error(400, "Your input exceeds the context window of this model."),
        http_error(400, "This model's maximum context length is 8192 tokens."),
        http_error(400, "This model's maximum prompt length is 131072 but the request contains 200000."),
        http_error(400, "The input token count (1196265) exceeds the maximum number of tokens allowed."),
        http_error(400, "Please reduce the length of the messages or completion."),
        http_error(400, "request (3330 tokens) exceeds the available context size (1024 tokens)"),
        http_error(500, "Context size has been exceeded."),
        http_error(429, "Request too large on tokens per min (TPM): Limit 30000, Requested 41000."),
    ]
    assert [fault.kind for fault in await faults_of(server, chat, *errors)] == ["overflow"] * len(errors)


async def test_a_rate_limit_that_mentions_length_still_passes(server, chat):
    [fault] = await faults_of(server, chat, http_error(429, "Wait, or reduce the length of the messages."))
    assert fault.kind == "retryable"


async def test_an_empty_account_is_not_worth_a_retry(server, chat):
    quota = http_error(429, "You exceeded your current quota.", code="insufficient_quota")
    credit = http_error(400, "Your credit balance is too low.")
    assert [fault.kind for fault in await faults_of(server, chat, quota, credit)] == ["setup", "setup"]


@pytest.mark.parametrize("how", ["early_end", "error_event", "connection_cut"])
async def test_a_broken_stream_gives_no_reply_and_the_retry_works(server, chat, how):
    steps = [broken(step, how) for step in (WRITE, say("Half of this"), reply(Thinking()))]
    assert [fault.kind for fault in await faults_of(server, chat, *steps)] == ["retryable"] * 3
    server.script(say("Whole"))
    assert (await chat.send()).result.text == "Whole"
    assert {part.role for part in server.requests[-1].parts} == {"user"}


async def test_arguments_cut_by_the_output_limit_are_billed_but_never_a_call(server, chat):
    server.script(with_usage(broken(WRITE, "output_limit"), input=10, output=500))
    attempt = await chat.send("Go")
    assert (attempt.result.kind, attempt.usage) == ("cut_off", Usage(input=10, output=500))


async def test_a_reply_that_used_the_whole_limit_is_cut_off_whatever_the_server_says(server, converse, api):
    chat = await converse(api, max_output_tokens=50)
    [fault] = await faults_of(server, chat, with_usage(WRITE, output=50))
    assert fault.kind == "cut_off"


@pytest.mark.parametrize("api", ["anthropic"])
async def test_a_broken_stream_keeps_the_usage_that_it_had_reported(server, chat):
    server.script(with_usage(broken(WRITE, "connection_cut"), input=10, cache_read=90, output=5))
    assert (await chat.send("Go")).usage == Usage(input=10, cache_read=90)


async def test_a_refusal_is_a_fault(server, chat):
    assert await faults_of(server, chat, refusal()) == [Fault("refused", "The model declined.")]


def failed(code):
    response = {"status": "failed", "error": {"code": code, "message": "No."}}
    return {"type": "response.failed", "response": response}


def stopped(reason):
    return {"type": "message_delta", "delta": {"stop_reason": reason}}, {"type": "message_stop"}


REFUSAL_ITEM = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}


@pytest.mark.parametrize(
    ("api", "events", "kind"),
    [
        ("anthropic", [{"type": "error", "error": {"type": "rate_limit_error"}}], "retryable"),
        ("anthropic", [{"type": "error", "error": {"type": "invalid_request_error"}}], "rejected"),
        ("anthropic", stopped("model_context_window_exceeded"), "overflow"),
        ("anthropic", stopped("pause_turn"), "retryable"),
        ("anthropic", stopped("end_turn")[:1], "retryable"),
        ("openai", [failed("server_error")], "retryable"),
        ("openai", [failed("context_length_exceeded")], "overflow"),
        ("openai", [failed("invalid_prompt")], "refused"),
        ("openai", [{"type": "error", "error": {"code": "insufficient_quota"}}], "setup"),
        ("openai", [{"type": "response.completed", "response": {"output": [REFUSAL_ITEM]}}], "refused"),
        ("openai-chat", [{"error": {"code": 400, "message": "Bad template."}}], "rejected"),
        ("openai-chat", [{"error": "The runner stopped."}], "retryable"),
        (
            "openai-chat",
            [{"choices": [{"delta": {"content": "Hal"}, "finish_reason": "error"}]}],
            "retryable",
        ),
        ("openai-chat", [{"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}], "refused"),
    ],
)
async def test_endings_inside_a_stream_are_classified(server, chat, events, kind):
    [fault] = await faults_of(server, chat, raw_stream(*events))
    assert fault.kind == kind


async def test_nonsense_in_a_stream_is_a_fault_and_not_an_exception(server, chat):
    nonsense = [
        raw_stream(),
        raw_stream("event: message_start\ndata: {not json\n\n"),
        raw_stream("event: message_start\ndata: [1]\n\n"),
        raw_stream({"type": "content_block_delta", "choices": [3], "response": "?"}),
    ]
    assert [fault.kind for fault in await faults_of(server, chat, *nonsense)] == ["retryable"] * 4


async def test_a_web_page_in_place_of_a_stream_points_at_the_address(server, chat):
    [fault] = await faults_of(server, chat, raw_stream("<html>Sign in</html>", content_type="text/html"))
    assert fault.kind == "setup"
    assert server.url in fault.message


async def test_a_stalled_stream_passes(server, api, open_provider):
    server.script(held(say("Never"), threading.Event()))
    chat = Conversation(await open_provider(endpoint_at(server, api), stall_seconds=0.1), server.model(api))
    fault = (await chat.send("Go")).result
    server.wait_for_requests(1)
    assert fault == Fault("retryable", f"{server.base_url(api)} sent nothing for 0.1 seconds.")


async def test_a_stream_of_nothing_but_pings_has_stalled(server, api, open_provider):
    server.script(RawStream(repeat(": still here\n\n"), "text/event-stream"))
    chat = Conversation(await open_provider(endpoint_at(server, api), stall_seconds=0.1), server.model(api))
    fault = (await chat.send("Go")).result
    server.wait_for_requests(1)
    assert "sent nothing" in fault.message


async def test_a_wrong_key_names_its_variable_and_is_not_shown(converse, api):
    fault = (await (await converse(api, api_key="sk-mistyped")).send("Go")).result
    assert fault.kind == "setup"
    assert fault.key.variables == ("THE_KEY",)
    assert "mistyped" not in fault.message


async def test_a_servers_message_becomes_one_short_line_without_the_key(server, chat):
    [fault] = await faults_of(server, chat, http_error(400, f"Bad\n\x1b[0m {server.key} " + "long " * 500))
    assert "Bad [0m [key] long" in fault.message
    assert len(fault.message) <= 400


async def test_an_address_that_never_answered_is_named_without_its_password(converse, api):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        fault = (await (await converse(api, base_url=f"http://me:secret@{address}")).send("Go")).result
    assert fault.kind == "setup"
    assert f"http://{address}" in fault.message
    assert "secret" not in fault.message


async def test_a_server_that_answered_and_then_went_away_is_worth_a_retry(api, open_provider):
    with ModelServer() as server:
        server.script(say("Hi"))
        chat = Conversation(await open_provider(endpoint_at(server, api)), server.model(api))
        await chat.send("Hello")
    assert (await chat.send("Still there?")).result.kind == "retryable"


async def test_an_error_in_the_progress_callback_is_not_taken_for_the_servers(server, chat):
    def on_progress(progress):
        raise ValueError("ours")

    server.script(say("One"), say("Two"))
    await chat.send("Hello")
    chat.add(chat.messages[0])
    with pytest.raises(ValueError, match="ours"):
        await chat.provider.attempt(chat.request, on_progress)
