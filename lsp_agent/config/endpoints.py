"""Resolves a model's name to its API, address and key."""

import os
from typing import Literal
from urllib.parse import urlsplit

from lsp_agent.config.settings import ModelSettings, ProviderSettings, Settings
from lsp_agent.core.errors import KeyNeeded, UserError
from lsp_agent.core.models import Endpoint, Price

_PROVIDERS = {
    "anthropic": ProviderSettings(api="anthropic", api_key_env="ANTHROPIC_API_KEY"),
    "openai": ProviderSettings(api="openai", api_key_env="OPENAI_API_KEY"),
    "openai-chat": ProviderSettings(api="openai-chat", api_key_env="OPENAI_API_KEY"),
    "ollama": ProviderSettings(base_url="http://localhost:11434/v1"),
    "openrouter": ProviderSettings(base_url="https://openrouter.ai/api/v1", api_key_env="OPENROUTER_API_KEY"),
}
_ADDRESS_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "openai-chat": "OPENAI_BASE_URL",
}
_DEFAULT_MODELS = {"ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5-6", "OPENAI_API_KEY": "openai:gpt-6.2-sol"}
ANY_KEY = KeyNeeded(tuple(_DEFAULT_MODELS), or_local_model=True)
_CURRENT_MODELS = (
    *("anthropic:claude-sonnet-5-6", "anthropic:claude-opus-5-6", "anthropic:claude-haiku-5-5"),
    *("openai:gpt-6.2-sol", "openai:gpt-6.3-astra", "openai:gpt-6-luna"),
)


def provider_name(model: str) -> str:
    return model.partition(":")[0]


def find_endpoint(settings: Settings) -> Endpoint | None:
    """None when the user has set neither a model nor a key."""
    model = settings.model or next((m for key, m in _DEFAULT_MODELS.items() if os.environ.get(key)), None)
    if model is None:
        return None
    name = provider_name(model)
    provider = _provider(model, settings)
    variable = _ADDRESS_VARIABLES.get(name, "")
    from_variable = os.environ.get(variable, "").strip()
    address = from_variable or provider.base_url
    if not (address or variable):
        raise UserError(f"The provider {name} has no address: set providers.{name}.base_url.")
    if address and not _is_http_url(address):
        source = variable if from_variable else f"providers.{name}.base_url"
        raise UserError(f"{source} is not a URL such as http://localhost:8080/v1.")
    key = os.environ.get(provider.api_key_env or "", "").strip() or None
    # A vendor's API at another address is often a local server, which needs no key.
    if key is None and provider.api_key_env and not (variable and address):
        raise UserError(f"{model} needs an API key.", KeyNeeded((provider.api_key_env,)))
    if key and not all("!" <= character <= "~" for character in key):
        problem = f"The API key for {model} holds a space or a character that no key has."
        raise UserError(problem, KeyNeeded((provider.api_key_env or "",)))
    facts = settings.models.get(model, ModelSettings())
    return Endpoint(
        id=model,
        api=provider.api,
        base_url=address,
        api_key=key,
        key_variable=provider.api_key_env,
        price=Price(**facts.price.model_dump()) if facts.price else None,
        window=facts.window,
        max_output_tokens=facts.max_output_tokens,
    )


def edit_format(settings: Settings, endpoint: Endpoint) -> Literal["edit", "patch"]:
    if settings.edit_format != "auto":
        return settings.edit_format
    return "patch" if endpoint.name.rpartition("/")[2].startswith("gpt-") else "edit"


def _provider(model: str, settings: Settings) -> ProviderSettings:
    name, _, model_name = model.partition(":")
    known = sorted({*_PROVIDERS, *settings.providers})
    if name not in known or not model_name:
        raise UserError(f"The model {model!r} must be PROVIDER:NAME, with one of: {', '.join(known)}.")
    changes = settings.providers.get(name, ProviderSettings()).model_dump(exclude_unset=True)
    return _PROVIDERS.get(name, ProviderSettings()).model_copy(update=changes)


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False


def suggested_models(settings: Settings) -> tuple[str, ...]:
    """Those that the settings name, then the vendors' current ones."""
    return tuple(dict.fromkeys(filter(None, (settings.model, *settings.models, *_CURRENT_MODELS))))


def model_of_family(family: str, usual: str) -> str:
    """An agent's file may say only "haiku". That counts only if the usual model is from its vendor."""
    vendor = provider_name(usual)
    fitting = (model for model in _CURRENT_MODELS if model.startswith(f"{vendor}:") and f"-{family}" in model)
    return next(fitting, usual) if family and f"-{family}" not in usual else usual
