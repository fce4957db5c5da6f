"""Each block of settings in docs/models.md, with the scripted server in place of its host."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.home import Home
from lsp_agent.config.loader import load
from tests.providers.conversation import Conversation
from tests.support.environment import REPOSITORY
from tests.support.files import write
from tests.support.model_server import call, say

PAGE = (REPOSITORY / "docs/models.md").read_text("utf-8")
BLOCKS = dict(re.findall(r"^### (\S+)\n.*?```toml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
USUAL_PATHS = {"anthropic": "/v1/messages", "openai": "/v1/responses", "openai-chat": "/v1/chat/completions"}
CHAT = {"stream_options", "messages"}
# The path, the key's variable, and the fields beside the model, the tools and `stream`.
EXPECTED = {
    "Ollama": ("/v1/chat/completions", None, CHAT),
    "llama.cpp": ("/v1/chat/completions", None, CHAT),
    "vLLM": ("/v1/chat/completions", None, CHAT),
    "OpenRouter": ("/api/v1/chat/completions", "OPENROUTER_API_KEY", CHAT | {"cache_control"}),
    "Gemini": ("/v1beta/openai/chat/completions", "GEMINI_API_KEY", CHAT),
    "Mistral": ("/v1/chat/completions", "MISTRAL_API_KEY", CHAT),
    "DeepSeek": ("/chat/completions", "DEEPSEEK_API_KEY", CHAT),
    "Azure": (
        "/openai/v1/responses",
        "AZURE_OPENAI_API_KEY",
        {"input", "instructions", "store", "prompt_cache_key", "reasoning", "include"},
    ),
    "Bedrock": (
        "/anthropic/v1/messages",
        "AWS_BEARER_TOKEN_BEDROCK",
        {"messages", "system", "max_tokens", "thinking"},
    ),
}


@pytest.mark.parametrize("name", sorted({*BLOCKS, *EXPECTED}))
async def test_documented_settings_load_and_give_the_request_that_the_server_takes(
    name, server, open_provider, root, monkeypatch
):
    path, variable, fields = EXPECTED[name]
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1:9")
    if variable:
        monkeypatch.setenv(variable, server.key)
    else:
        server.key = None
    write((home := Home.locate()).settings, {"config.toml": BLOCKS[name]})
    endpoint = find_endpoint(load(home, root, {}, {}).settings)
    server.routes[path] = USUAL_PATHS[endpoint.api]
    provider = await open_provider(replace(endpoint, base_url=server.url + urlsplit(endpoint.base_url).path))
    chat = Conversation(provider, endpoint.id)
    server.script(call("read", path="a.py"), say("Done."))

    await chat.send("Go")

    assert (await chat.answer()).result.text == "Done."
    sent = server.requests[1]
    assert (sent.headers[":path"], sent.body.keys() - {"model", "tools", "stream"}) == (path, fields)
    assert f':{sent.model}"' in BLOCKS[name]
    assert sent.headers.keys() & {"authorization", "x-api-key", "api-key"} == (
        {"authorization"} if variable else set()
    )
    assert variable or provider.window == 56_000
