import pytest

from lsp_agent.core.messages import Usage
from lsp_agent.core.models import Endpoint, Price
from lsp_agent.providers.catalog import Listing, look_up

LOCAL = "http://127.0.0.1:8080/v1"
USAGE = Usage(input=100, cache_read=9000, cache_write=1000, output=10)


def listing(model, base_url=None, **fields):
    api = model.partition(":")[0]
    return look_up(
        Endpoint(
            model, api if api in ("anthropic", "openai") else "openai-chat", base_url, None, "", **fields
        )
    )


async def test_a_provider_knows_the_price_and_window_of_a_hosted_model_behind_a_gateway(converse):
    for api, window in {"anthropic": 1_000_000, "openai": 922_000}.items():
        provider = (await converse(api)).provider
        assert provider.price(USAGE) == pytest.approx((100 * 2 + 9000 * 0.1 + 1000 * 2.5 + 10 * 10) / 1e6)
        assert provider.window == window


async def test_a_local_model_has_no_price_and_no_window(converse):
    provider = (await converse("openai-chat")).provider
    assert (provider.price(USAGE), provider.price(Usage()), provider.window) == (None, None, None)


@pytest.mark.parametrize(
    ("model", "base_url"),
    [
        ("ollama:gpt-4.1", LOCAL),
        ("deepseek:deepseek-chat", LOCAL),
        ("openai-chat:gpt-oss-120b", LOCAL),
        ("openai-chat:deepseek-chat", LOCAL),
        ("anthropic:claude-opus-4-6-distill-qwen", LOCAL),
        ("anthropic:claude-unheard-of", None),
    ],
)
def test_a_similar_name_does_not_get_a_hosted_price(model, base_url):
    assert listing(model, base_url) == Listing(None, None)


@pytest.mark.parametrize(
    ("model", "base_url"),
    [
        ("anthropic:claude-opus-5-6", None),
        ("anthropic:claude-haiku-4-5-20251001", LOCAL),
        ("openai-chat:gpt-6-luna", None),
        ("work:deepseek-chat", "https://api.deepseek.com/v1"),
        ("openrouter:openai/gpt-4.1", "https://openrouter.ai/api/v1"),
    ],
)
def test_hosted_models_are_found_by_their_address_or_exact_name(model, base_url):
    assert listing(model, base_url).price(USAGE) > 0


def test_a_long_request_costs_the_higher_tier():
    price = listing("openai:gpt-6.2-sol").price
    assert price(Usage(input=400_000)) == pytest.approx(4 * price(Usage(input=200_000)))


def test_the_settings_win_over_the_table_each_on_its_own():
    priced = listing("openai:gpt-6.2-sol", price=Price(input=1, output=3, cache_read=0))
    assert priced.price(USAGE) == pytest.approx((100 + 1000 + 10 * 3) / 1e6)
    assert priced.window == 922_000
    assert listing("openai:gpt-6.2-sol", window=5000).window == 5000


def test_a_price_of_zero_in_the_settings_means_free():
    assert listing("ollama:qwen3", LOCAL, price=Price(0, 0)).price(USAGE) == 0
