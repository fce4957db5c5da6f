"""Servers that refuse something optional, providers' own rules, presets, and lists of models."""

import pytest

from lsp_agent.app.models import Models
from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.settings import Settings
from lsp_agent.core.messages import ContentPart, Image, Prompt, Reply, Request, ToolCall, ToolResult
from lsp_agent.core.models import Endpoint, Offered
from lsp_agent.providers import anthropic_messages, openai_chat, openai_responses
from lsp_agent.tools.toolbox import offered
from tests.providers.conversation import READ, prompt
from tests.support.cli import lsp_agent
from tests.support.model_server import call, http_error, raw_stream, say
from tests.support.web_server import web_server

CALLED = (
    prompt("Go"),
    Reply("other", "Looking.", (ToolCall("toolu_1", "read", "{}"),)),
    ToolResult("toolu_1", "x"),
)


def encoded(module, name, api, *messages, **fields):
    return module.encode(
        Request(name, "", (READ,), messages, **fields), Endpoint(name, api, None, None, None)
    )


@pytest.mark.parametrize(
    ("api", "name", "refusal", "parameter"),
    [
        (
            "openai",
            "gpt-6.2-sol",
            "Your organization must be verified to generate reasoning summaries.",
            "summary",
        ),
        ("openai-chat", "qwen3-coder", '"qwen3-coder" does not support thinking', "reasoning_effort"),
        ("openai-chat", "small", "Extra inputs are not permitted: stream_options", "stream_options"),
        ("anthropic", "claude-sonnet-5-6", "output_config: Extra inputs are not permitted", "output_config"),
    ],
)
async def test_a_refused_option_is_left_out_from_then_on(converse, server, api, name, refusal, parameter):
    server.script(http_error(400, refusal), say("One."), say("Two."), http_error(400, refusal))
    chat = await converse(api, id=f"{api}:{name}")

    results = [(await chat.send("Go", effort="high")).result for _ in range(3)]

    assert [getattr(each, "text", None) for each in results] == ["One.", "Two.", None]
    options = ({key: value for key, value in seen.body.items() if key != "input"} for seen in server.requests)
    assert [f"'{parameter}'" in str(each) for each in options] == [True, False, False, False]


async def test_a_server_that_takes_no_open_object_gets_a_string_in_its_place(converse, server):
    server.script(http_error(400, "properties[arguments].properties: should be non-empty for OBJECT type"))
    server.script(say("Done."))
    chat = await converse("openai-chat")

    assert (await chat.send("Go", tools=offered("edit"))).result.text == "Done."

    schemas = (seen.body["tools"][-1]["function"]["parameters"] for seen in server.requests)
    assert [schema["properties"]["arguments"]["type"] for schema in schemas] == ["object", "string"]


async def test_a_refused_signature_does_not_end_the_session(converse, server):
    server.script(call("read", path="a"), http_error(400, "Invalid `signature` in `thinking` block"))
    server.script(say("Done."), say("Again."))
    chat = await converse("anthropic")
    await chat.send("Go")

    assert (await chat.answer()).result.text == "Done."
    await chat.send("More")
    signed = [[part.kind for part in seen.parts].count("reasoning") for seen in server.requests]
    assert signed == [0, 1, 0, 1]


async def test_a_model_with_no_vision_goes_on_without_the_image_and_says_so(chat, server):
    server.script(http_error(400, "This model does not support image input"), say("Blind."), say("Still."))
    shot = Prompt((ContentPart("images", "An image.", image=Image("a", "shot", "image/png", 1, 1)),))

    first = await chat.send(shot, images={"a": "UElYRUxT"})
    await chat.send("More")

    assert ["UElYRUxT" in str(seen.body) for seen in server.requests] == [True, False, False]
    assert "does not support image input" in first.warning
    assert "You cannot see it" in server.requests[1].text


async def test_a_key_that_lacks_a_scope_is_not_called_wrong(chat, server):
    server.script(http_error(401, "Missing scopes: api.responses.write", code="missing_scope"))

    assert "Missing scopes: api.responses.write" in (await chat.send("Go")).result.message


async def test_a_paused_turn_is_continued(converse, server):
    def part(text, reason):
        return raw_stream(
            {"type": "message_start", "message": {"usage": {"input_tokens": 10}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": text}},
            {
                "type": "content_block_start",
                "index": 1,
                "content_block": {"type": "server_tool_use", "input": {}},
            },
            {"type": "message_delta", "delta": {"stop_reason": reason}},
            {"type": "message_stop"},
        )

    server.script(part("Searching.", "pause_turn"), part("Found.", "end_turn"))

    attempt = await (await converse("anthropic")).send("Go")

    assert (attempt.result.text, attempt.usage.input) == ("Searching.\n\nFound.", 20)
    assert server.requests[1].messages[-1]["role"] == "assistant"


async def test_mistrals_order_ids_and_lists_of_parts(converse, server):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    content = [thought, {"type": "text", "text": "Yes."}]
    server.script(raw_stream({"choices": [{"delta": {"content": content}, "finish_reason": "stop"}]}))
    chat = await converse("openai-chat", id="mistral:devstral-latest")

    reply = (await chat.send(*CALLED, "And?")).result

    assert (reply.text, reply.reasoning) == ("Yes.", "Hm.")
    sent = server.requests[0].messages
    assert [message["role"] for message in sent[-3:]] == ["tool", "assistant", "user"]
    assert len(sent[-3]["tool_call_id"]) == 9


def test_each_models_own_demands():
    chat = encoded(openai_chat, "openai-chat:gpt-6.2-sol", "openai-chat", *CALLED, effort="high")
    deepseek = encoded(openai_chat, "deepseek:deepseek-v4-pro", "openai-chat", prompt("A"), Reply("m", "B"))
    bedrock = encoded(openai_responses, "bedrock:openai.gpt-6.2-sol", "openai", *CALLED)
    claude = encoded(anthropic_messages, "anthropic:claude-sonnet-5-6", "anthropic", prompt("A"))

    assert chat["reasoning_effort"] == "none"
    assert deepseek["messages"][-1]["reasoning_content"] == ""
    assert ("reasoning" in bedrock, bedrock["input"][1]["phase"]) == (True, "commentary")
    assert claude["tools"][0]["eager_input_streaming"] is True


async def test_a_gateways_token_and_a_workspace_are_sent(open_provider, server, monkeypatch):
    given = {"AUTH_TOKEN": server.key, "BASE_URL": server.url, "WORKSPACE_ID": "wrkspc_1"}
    for name, value in given.items():
        monkeypatch.setenv(f"ANTHROPIC_{name}", value)
    server.script(say("Yes."))
    endpoint = find_endpoint(Settings())

    await (await open_provider(endpoint)).attempt(
        Request(endpoint.id, "", (), (prompt("Go"),)), lambda _: None
    )

    headers = server.requests[0].headers
    assert (headers["anthropic-workspace-id"], "x-api-key" in headers) == ("wrkspc_1", False)


def test_a_preset_needs_only_its_key_and_never_lends_it_to_another_address(monkeypatch):
    for name in ("MISTRAL_API_KEY", "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"):
        monkeypatch.setenv(name, "dummy")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.test/")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    mistral, azure, bedrock = (
        find_endpoint(Settings(model=f"{it}:m")) for it in ("mistral", "azure", "bedrock")
    )
    moved = find_endpoint(Settings(model="mistral:m", providers={"mistral": {"base_url": "https://a.test"}}))

    assert (mistral.api_key, moved.api_key) == ("dummy", None)
    assert (azure.api, azure.base_url) == ("openai", "https://mine.test/openai/v1")
    assert ".eu-west-1." in bedrock.base_url


async def test_the_servers_in_use_list_their_models():
    listed = [
        {"id": "big", "max_model_len": 64000},
        {"id": "local", "meta": {"n_ctx": 4096}},
        {"id": "plain"},
    ]

    def page(request):
        return (
            {"data": [*listed, {"id": "text-embedding-3"}, 5]} if "/good/" in request.path else (500, {}, "")
        )

    with web_server(page) as site:
        providers = {name: {"base_url": f"{site.url}/{name}"} for name in ("good", "bad")}
        models = Models()
        offered, problems = await models.offered(Settings(providers=providers))
        await models.close()

    assert offered == [Offered("good:big", 64000), Offered("good:local", 4096), Offered("good:plain", None)]
    assert [problem.partition(":")[0] for problem in problems] == ["bad"]


@pytest.mark.slow
def test_doctor_proves_the_key_and_tool_calling_only_when_asked(root, model):
    model.script(call("ping", word="pong"), say("pong"))

    silent, good, bad = (
        lsp_agent(root, "doctor", *flags) for flags in ([], ["--try-model"], ["--try-model"])
    )

    assert (silent.code, good.code, bad.code, len(model.requests)) == (0, 0, 1, 2)
    assert "answered and called a tool" in good.out
    assert "called no tool" in bad.out
