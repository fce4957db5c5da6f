"""Other tests trust the scripted server to refuse a bad request, so these spoil good ones by hand."""

import contextlib
import copy
import json
import threading
from http.client import HTTPConnection, IncompleteRead

import pytest

from tests.support.model_server import ModelServer, call, held, say

PATHS = {"anthropic": "/v1/messages", "openai": "/v1/responses", "openai-chat": "/v1/chat/completions"}
MARKED = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}


def post(server, api, body):
    connection = HTTPConnection(server.url.removeprefix("http://"))
    try:
        connection.request("POST", PATHS[api], json.dumps(body), {"Authorization": f"Bearer {server.key}"})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.fixture
async def body(server, chat):
    """A request that was accepted: a prompt, then two turns of reasoning, a call and its result."""
    server.script(call("read", path="a.py"), call("read", path="b.py"), say("Done."))
    await chat.send("Go")
    await chat.answer()
    await chat.answer()
    return copy.deepcopy(server.requests[-1].body)


def messages(body):
    return body.get("input") or body["messages"]


def user(content):
    return {"role": "user", "content": content}


def substitute(old, new):
    return lambda body: body.update(json.loads(json.dumps(body).replace(old, new)))


def drop_last_reasoning(body):
    if "input" in body:
        del body["input"][-3]
    elif "system" in body:
        del body["messages"][-2]["content"][0]
    else:
        del body["messages"][-2]["reasoning_content"]


def drop_chat_reasoning(body):
    del body["messages"][-2:], body["messages"][-2]["reasoning_content"]


EVERYWHERE = {
    "call without result": (lambda body: messages(body).pop(), "have no result"),
    "result without call": (lambda body: messages(body).append(messages(body)[-1]), "has no call"),
    "result not first": (lambda body: messages(body).insert(-1, user("Wait")), "have no result"),
    "empty text": (lambda body: messages(body).append(user("")), "must not be empty"),
    "empty message": (lambda body: messages(body).append(user([])), "must not be empty"),
    "lone surrogate": (lambda body: messages(body).append(user("\udce9")), "surrogate"),
    "unknown field": (lambda body: body.update(diagnostics={}), "extra inputs"),
    "altered reasoning": (substitute("Let me think", "Let us think"), "altered"),
    "dropped reasoning": (drop_last_reasoning, "dropped"),
    "another model": (lambda body: body.update(model="another"), "another model"),
    "changed system": (substitute("You fix code.", "You write code."), "different conversation"),
    "changed tools": (substitute("Read a file.", "Read it."), "different conversation"),
    "changed history": (substitute('"Go"', '"Stop"'), "different conversation"),
}
ONLY = {
    "anthropic": {
        "five breakpoints": (lambda body: messages(body).append(user([MARKED] * 2)), "at most 4"),
        "odd call id": (substitute('"call_', '"call:'), "pattern"),
    },
    "openai": {
        "stored": (lambda body: body.pop("store"), "store must be false"),
        "lone reasoning": (lambda body: messages(body).insert(-2, user("Hi")), "following item"),
    },
    "openai-chat": {
        "late system": (lambda body: messages(body).append(messages(body)[0]), "at the beginning"),
        "no reasoning_content": (drop_chat_reasoning, "must be passed back"),
        "bad arguments": (substitute('b.py\\"}', "b.py"), "parse"),
    },
}


async def test_each_spoiled_request_is_refused_and_recorded(server, api, body):
    for name, (spoil, complaint) in (EVERYWHERE | ONLY[api]).items():
        spoiled = copy.deepcopy(body)
        spoil(spoiled)
        status, answer = post(server, api, spoiled)
        assert status == 400, name
        assert complaint in json.loads(answer)["error"]["message"], name
        assert complaint in server.violations.pop(), name


async def test_a_good_request_is_refused_only_when_the_script_has_run_out(server, api, body):
    server.script(say("Again."))
    assert [post(server, api, body)[0] for _ in range(2)] == [200, 400]
    assert server.violations.pop() == "script ran out"


async def test_extends_notices_an_edited_or_shortened_history(server, chat):
    server.script(say("One"), say("Two"), say("Three"))
    await chat.send("Go")
    await chat.send("More")
    await chat.send("Stop", messages=())
    first, second, fresh = server.requests
    assert (second.extends(first), first.extends(second), fresh.extends(first)) == (True, False, False)


async def test_a_callable_step_sees_the_request(server, chat):
    server.script(lambda seen: say(seen.tail.upper()))
    assert (await chat.send("echo")).result.text == "ECHO"


def test_a_failed_assertion_in_a_step_fails_the_test():
    def step(seen):
        assert seen.text == "something else"

    with pytest.raises(AssertionError, match="something else"), ModelServer() as server:
        server.script(step)
        post(server, "openai-chat", {"model": "any", "stream": True, "messages": [user("Hi")]})


def test_closing_the_server_ends_a_held_stream():
    with ModelServer() as server:
        server.script(held(say("Never"), threading.Event()))
        connection = HTTPConnection(server.url.removeprefix("http://"))
        body = json.dumps({"model": "any", "stream": True, "messages": [user("Hi")]})
        connection.request("POST", PATHS["openai-chat"], body, {"Authorization": f"Bearer {server.key}"})
        response = connection.getresponse()
    with contextlib.closing(connection), pytest.raises(IncompleteRead):
        response.read()
