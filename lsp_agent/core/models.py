"""Which model to ask, and where."""

from dataclasses import dataclass, field
from typing import Literal

Api = Literal["anthropic", "openai", "openai-chat"]


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens. Cached tokens with no price of their own cost as input does."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class Endpoint:
    id: str  # "provider:name", as in the settings
    api: Api
    base_url: str | None  # None is the vendor's own service
    api_key: str | None = field(repr=False)  # None for a server that needs none
    key_variable: str | None  # the environment variable that the key comes from
    price: Price | None = None  # these three come from the settings, and win over any table
    window: int | None = None
    max_output_tokens: int | None = None

    @property
    def provider(self) -> str:
        return self.id.partition(":")[0]

    @property
    def name(self) -> str:
        return self.id.partition(":")[2]
