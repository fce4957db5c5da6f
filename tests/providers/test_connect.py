import subprocess
import sys

import pytest
from blockbuster import blockbuster_ctx

from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.settings import Settings
from lsp_agent.core.errors import UserError
from tests.support.environment import REPOSITORY
from tests.support.model_server import call, http_error, say

FIRST_USE = """
import asyncio, sys
from lsp_agent.providers import connect
from tests.providers.conversation import Conversation, endpoint_at
from tests.support.model_server import ModelServer, say

def libraries():
    return sorted({"anthropic", "openai", "genai_prices"} & sys.modules.keys())

async def main(server, api):
    print(libraries())
    provider = await connect(endpoint_at(server, api))
    print(libraries())
    loaded = set(sys.modules)
    provider.price((await Conversation(provider, server.model(api)).send("Hello")).usage)
    await provider.close()
    print(sorted(sys.modules.keys() - loaded))

with ModelServer() as server:
    server.script(say("Hi"))
    asyncio.run(main(server, sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("api", "libraries"),
    [("anthropic", ["anthropic", "genai_prices"]), ("openai", ["genai_prices", "openai"])],
)
def test_connecting_imports_one_sdk_and_leaves_nothing_for_the_first_request(api, libraries):
    run = subprocess.run(
        [sys.executable, "-c", FIRST_USE, api], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert (run.stdout.splitlines(), run.stderr) == (["[]", str(libraries), "[]"], "")


async def test_nothing_blocks_the_event_loop(server, converse, api):
    server.script(call("read", path="a.py"), http_error(500))
    with blockbuster_ctx():
        chat = await converse(api)
        chat.provider.price((await chat.send("Go")).usage)
        assert (await chat.answer()).result.kind == "retryable"


@pytest.mark.parametrize("key", [None, "the-configured-key"])
async def test_no_key_or_address_is_taken_from_the_environment(server, converse, api, key, monkeypatch):
    for name in (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_PROFILE",
        "OPENAI_API_KEY",
        "OPENAI_ADMIN_KEY",
    ):
        monkeypatch.setenv(name, "ambient")
    for vendor in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{vendor}_BASE_URL", f"{server.url}/ambient")
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "Authorization: Bearer ambient")
    server.key = None
    server.script(say("Hi"))
    await (await converse(api, api_key=key)).send("Hello")
    headers = server.requests[0].headers
    assert headers.get("authorization") == (key and f"Bearer {key}")
    assert "ambient" not in str(headers)


@pytest.mark.parametrize("is_named", [False, True])
async def test_headers_from_the_environment_go_only_to_the_sdks_own_provider(
    server, converse, api, is_named, monkeypatch
):
    for vendor in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(
            f"{vendor}_CUSTOM_HEADERS", "X-Gateway-Key: ambient\ncontent-type: application/json\n"
        )
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient")
    server.script(say("Hi"))
    name = server.model(api).partition(":")[2]
    await (await converse(api, id=f"{'mine' if is_named else api}:{name}")).send("Hello")
    headers = server.requests[0].headers
    assert headers["content-type"] == "application/json"
    assert ("ambient" in str(headers)) != is_named


async def test_a_server_that_wants_a_key_says_where_to_put_one(converse, api):
    fault = (await (await converse(api, api_key=None)).send("Hello")).result
    assert fault.message.endswith("needs a key.")
    assert fault.key.variables == ("THE_KEY",)


@pytest.mark.parametrize("base_url", ["localhost:8080", "http://", "http://127.0.0.1:port", "http://[::1"])
def test_an_address_that_is_no_url_names_its_variable(monkeypatch, base_url):
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    with pytest.raises(UserError, match="OPENAI_BASE_URL is not a URL"):
        find_endpoint(Settings(model="openai-chat:local"))


def test_an_address_that_is_no_url_names_its_setting():
    with pytest.raises(UserError, match=r"providers\.mine\.base_url is not a URL"):
        find_endpoint(Settings(model="mine:local", providers={"mine": {"base_url": "http://127.0.0.1:port"}}))


@pytest.mark.parametrize("key", ["sk-secret\nmore", "Bearer sk-secret", "sk-secret…"])
def test_a_key_that_no_header_can_carry_is_explained_and_not_shown(monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(UserError, match="OPENAI_API_KEY") as raised:
        find_endpoint(Settings())
    assert "secret" not in str(raised.value)


async def test_certificates_that_cannot_be_used_are_named(converse, api, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
    with pytest.raises(UserError, match="SSL_CERT_FILE"):
        await converse(api)
