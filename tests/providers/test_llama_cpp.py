import pytest

from lsp_agent.core.messages import Reply, ToolCall, ToolResult
from tests.providers.conversation import prompt
from tests.support.llama import llama_server

pytestmark = pytest.mark.slow
GREETING = "Say hi."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama"), window=1024) as server:
        yield server


@pytest.fixture
async def chat(converse, api):
    """Past a greeting the model may ramble, so these tests look at usage and not at how it ends."""
    return await converse(api, max_output_tokens=32)


async def test_the_second_request_of_a_conversation_is_read_from_the_cache(chat):
    first = await chat.send(GREETING)
    second = await chat.send("Say bye.", effort="high")
    assert first.result.text
    assert second.usage.cache_read >= first.usage.whole_input > 0
    assert second.usage.input > 0
    assert chat.provider.price(second.usage) is None


async def test_another_models_calls_are_accepted_even_with_bad_arguments(chat):
    unconfirmed = Reply("other:model", "Looking.", (ToolCall("functions.read:0", "read", "{bad"),))
    chat.add(prompt("Read a.py."), unconfirmed, ToolResult("functions.read:0", "Not JSON.", failed=True))
    assert (await chat.send("Never mind.", GREETING)).usage.output > 0


async def test_a_request_longer_than_the_window_is_an_overflow(chat):
    assert (await chat.send("word " * 3000)).result.kind == "overflow"


async def test_a_reply_stopped_by_the_output_limit_is_cut_off(converse, api):
    chat = await converse(api, max_output_tokens=2)
    chat.add(prompt("Tell a long story."))
    for _ in range(5):  # back to back, which fails if a connection that the server dropped is used again
        attempt = await chat.send()
        assert (attempt.result.kind, attempt.usage.output) == ("cut_off", 2)


async def test_a_wrong_key_is_a_setup_fault(converse, api):
    chat = await converse(api, api_key="wrong")
    assert (await chat.send(GREETING)).result.kind == "setup"
