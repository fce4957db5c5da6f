"""Where an endpoint is."""

from urllib.parse import urlsplit

from lsp_agent.core.models import Api, Endpoint

_VENDOR_URLS: dict[Api, str] = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "openai-chat": "https://api.openai.com/v1",
}


def base_url(endpoint: Endpoint) -> str:
    return endpoint.base_url or _VENDOR_URLS[endpoint.api]


def is_vendor(endpoint: Endpoint) -> bool:
    """Only the vendor's own service surely takes its newest fields. Gateways and imitations refuse them."""
    return urlsplit(base_url(endpoint)).hostname == urlsplit(_VENDOR_URLS[endpoint.api]).hostname


def is_bedrock(endpoint: Endpoint) -> bool:
    """Behind a private address, its way of naming models still shows it."""
    return "bedrock-" in urlsplit(base_url(endpoint)).netloc or "anthropic.claude-" in endpoint.name


def is_openrouter(endpoint: Endpoint) -> bool:
    return endpoint.provider == "openrouter" or urlsplit(base_url(endpoint)).hostname == "openrouter.ai"


def address(endpoint: Endpoint) -> str:
    """The base URL for messages, without the places where a secret could be."""
    url = urlsplit(base_url(endpoint))
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
