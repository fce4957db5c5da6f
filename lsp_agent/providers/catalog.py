"""A model's price and window: from the settings, or else from the table that genai-prices ships."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from lsp_agent.core.messages import Usage
from lsp_agent.core.models import Endpoint, Offered, Price
from lsp_agent.providers import abilities, hosts

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# Models newer than the table, and the listed ones that have the same prices and window.
_LISTED_AS = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
# From GPT-5 on, this much of the listed window is kept for output.
_GPT_OUTPUT_RESERVE = 128_000
_LONG_WRITE_FACTOR = 2  # of the price of input
_WINDOW_KEYS = (
    "max_input_tokens",
    "max_model_len",
    "context_length",
    "max_context_length",
    "context_window",
    "n_ctx",
)
_NOT_FOR_CHAT = re.compile(r"embed|whisper|\btts\b|dall-e|moderation|transcribe|rerank")
_SNAPSHOT = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$")


@dataclass(frozen=True)
class Listing:
    price: Callable[[Usage], float] | None
    window: int | None


def look_up(endpoint: Endpoint) -> Listing:
    """Loads the table, which is slow. The listing that it returns is quick."""
    listed = Listing(None, None) if endpoint.price and endpoint.window else _from_table(endpoint)
    price = partial(_flat_price, endpoint.price) if endpoint.price else listed.price
    return Listing(price, endpoint.window or listed.window)


def search_fee(endpoint: Endpoint, searches: int) -> float:
    """What the provider's web searches cost beside their tokens, or 0 if that is not listed. This blocks."""
    import genai_prices

    found = _find(endpoint)
    if found is None:
        return 0.0
    seller, model = found
    return float(model.calc_price(genai_prices.Usage(web_searches=searches), seller).total_price)


def offered_in(listing: object, endpoint: Endpoint) -> list[Offered]:
    """Reads a server's list of models. Each server has its own name for the window, if it gives one."""
    entries = listing.get("data") if isinstance(listing, dict) else listing
    found = []
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(name := entry.get("id"), str) and name.isprintable():
            facts = entry | entry["meta"] if isinstance(entry.get("meta"), dict) else entry
            window = next((facts[key] for key in _WINDOW_KEYS if type(facts.get(key)) is int), None)
            if not _NOT_FOR_CHAT.search(name):
                found.append(Offered(f"{endpoint.provider}:{name.removeprefix('models/')}", window or None))
    return found


def _flat_price(price: Price, usage: Usage) -> float:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    input_cost = usage.input * price.input + usage.cache_read * read + usage.cache_write * write
    input_cost += usage.long_cache_write * max(0, _LONG_WRITE_FACTOR * price.input - write)
    return (input_cost + usage.output * price.output) / 1_000_000


def _from_table(endpoint: Endpoint) -> Listing:
    import genai_prices

    found = _find(endpoint)
    if found is None:
        return Listing(None, None)
    seller, model = found

    def price(usage: Usage) -> float:
        counts = genai_prices.Usage(
            input_tokens=usage.whole_input,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.long_cache_write,
            output_tokens=usage.output,
        )
        return float(model.calc_price(counts, seller).total_price)

    window = model.context_window
    if window and window > 2 * _GPT_OUTPUT_RESERVE and abilities.gpt_version(endpoint.name) >= (5, 0):
        window -= _GPT_OUTPUT_RESERVE
    # Some models are listed with no prices. This first use also loads the rest of the library.
    return Listing(price if price(Usage(input=1, output=1)) else None, window)


def _find(endpoint: Endpoint) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    table = get_snapshot()
    undated = _SNAPSHOT.sub("", endpoint.name)
    name = _LISTED_AS.get(undated, endpoint.name)
    try:
        return table.find_provider_model(name, None, None, hosts.base_url(endpoint))
    except LookupError:
        if endpoint.provider != endpoint.api or "gpt-oss" in name:
            return None
    # At an unknown address, only a closed model's exact name shows a gateway to its vendor.
    # The table matches loosely, and would put a hosted price on a local model with a similar name.
    vendor = table.find_provider(None, "anthropic" if name.startswith("claude-") else "openai", None)
    exact = _LISTED_AS.get(undated, undated)
    return next(((vendor, model) for model in vendor.models if model.id == exact), None)
