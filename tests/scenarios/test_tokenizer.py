"""Sizes by tiktoken: in the ledger, before a request, and where its table comes from."""

import asyncio
import base64
import random

import pytest

from lsp_agent.config.endpoints import find_endpoint
from lsp_agent.config.settings import Settings
from lsp_agent.core.entries import Counted
from lsp_agent.tokenizer.client import Tokenizer
from tests.support.environment import download
from tests.support.files import write
from tests.support.model_server import call, say, with_usage
from tests.support.proxies import proxy_to
from tests.support.scenario import Scenario

ENCODED = base64.encodebytes(random.Random(0).randbytes(9000)).decode()  # about 8,400 tokens in 12,000 bytes


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(download("tiktoken")))


async def test_the_split_is_an_estimate_until_the_table_has_loaded(table, agent, model, root):
    write(root, {"data.txt": ENCODED})
    model.script(call("read", path="data.txt"), with_usage(say("Read."), input=12_000), say("Yes."))
    first = await agent.run("Read it")
    await agent.app._models.tokenizer.ready.wait()

    by_bytes, counted = (await agent.run("Sure?", session=first.session)).bill.charges[1:]

    assert (first.bill.charges[0].split_estimated, counted.split_estimated) == (True, False)
    assert 8000 < sum(each.sent.get("tool_results", 0) for each in agent.entries(Counted)) < 10_000
    assert counted.segments["tool_results"] / counted.usage.whole_input > 0.7
    assert by_bytes.usage.whole_input == 12_000


@pytest.mark.parametrize(("has_table", "state"), [(True, "context_exhausted"), (False, "answered")])
async def test_encoded_data_is_sized_before_it_is_sent(request, root, model, has_table, state):
    if has_table:
        request.getfixturevalue("table")
    agent = Scenario(root, model, "openai-chat")
    model.script(say("One."), say("Two."), *[say("Three.")] * (not has_table))
    for _ in range(2):
        await agent.run("Hello")
    if has_table:
        await agent.app._models.tokenizer.ready.wait()
    agent.settings["context_tokens"] = 8000

    result = await agent.run(ENCODED)

    await agent.app.close()
    assert (result.state, bool(agent.entries(Counted))) == (state, has_table)


@pytest.mark.parametrize("may_download", [True, False])
async def test_a_missing_table_is_asked_for_once_and_only_where_that_is_allowed(
    root, tmp_path, model, monkeypatch, may_download
):
    (tmp_path / "tiktoken").mkdir()
    with proxy_to(int(model.env["ANTHROPIC_BASE_URL"].rpartition(":")[2])) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.address)
        tokenizer = Tokenizer(tmp_path)
        for _ in range(4):
            tokenizer.expect_use(root, may_download=may_download)
            await asyncio.gather(*filter(None, [tokenizer._serving]))

    assert (len(proxy.hosts), await tokenizer.count(["text"])) == (may_download, None)


@pytest.mark.parametrize(
    ("name", "variables", "is_hosted"),
    [
        ("anthropic", {}, True),
        ("mistral", {"MISTRAL_API_KEY": "dummy"}, True),
        ("anthropic", {"ANTHROPIC_BASE_URL": "https://gateway.test"}, False),
        ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": "dummy"}, False),
        ("ollama", {}, False),
        ("vscode", {}, False),
    ],
)
def test_only_a_provider_at_its_usual_address_counts_as_hosted(monkeypatch, name, variables, is_hosted):
    for variable, value in {"ANTHROPIC_API_KEY": "dummy", **variables}.items():
        monkeypatch.setenv(variable, value)

    assert find_endpoint(Settings(model=f"{name}:any")).is_hosted is is_hosted
