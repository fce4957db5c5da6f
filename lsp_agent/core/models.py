"""Which model to ask, and where."""

from dataclasses import dataclass, field
from typing import Literal

Api = Literal["anthropic", "openai", "openai-chat"]
EDITOR_PROVIDER = "vscode"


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
    is_editors: bool = False  # the editor makes the requests, so there is no address and no key
    is_hosted: bool = False  # a known provider, at its usual address on the internet

    @property
    def provider(self) -> str:
        return self.id.partition(":")[0]

    @property
    def name(self) -> str:
        return self.id.partition(":")[2]


@dataclass(frozen=True)
class Offered:
    """A model that a server lists."""

    id: str  # "provider:name"
    window: int | None
