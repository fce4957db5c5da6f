"""Resolves a model's name to its API, address and key."""

import os
import re
from typing import Literal
from urllib.parse import urlsplit

from lsp_agent.config.settings import ModelSettings, ProviderSettings, Settings
from lsp_agent.core.errors import KeyNeeded, UserError
from lsp_agent.core.models import EDITOR_PROVIDER, Endpoint, Price

_PROVIDERS = {
    "anthropic": ProviderSettings(api="anthropic", api_key_env="ANTHROPIC_API_KEY"),
    "openai": ProviderSettings(api="openai", api_key_env="OPENAI_API_KEY"),
    "openai-chat": ProviderSettings(api="openai-chat", api_key_env="OPENAI_API_KEY"),
    "ollama": ProviderSettings(base_url="http://localhost:11434/v1"),
    "openrouter": ProviderSettings(base_url="https://openrouter.ai/api/v1", api_key_env="OPENROUTER_API_KEY"),
}
# A table in the settings that gives one of these an address takes nothing from here, least of all the key.
_PRESETS = {
    "mistral": ProviderSettings(base_url="https://api.mistral.ai/v1", api_key_env="MISTRAL_API_KEY"),
    "gemini": ProviderSettings(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai", api_key_env="GEMINI_API_KEY"
    ),
    "deepseek": ProviderSettings(base_url="https://api.deepseek.com", api_key_env="DEEPSEEK_API_KEY"),
    "azure": ProviderSettings(api="openai", api_key_env="AZURE_OPENAI_API_KEY"),
    "bedrock": ProviderSettings(api="anthropic", api_key_env="AWS_BEARER_TOKEN_BEDROCK"),
    "llama": ProviderSettings(base_url="http://localhost:8080/v1"),
    "vllm": ProviderSettings(base_url="http://localhost:8000/v1"),
    "lmstudio": ProviderSettings(base_url="http://localhost:1234/v1"),
    EDITOR_PROVIDER: ProviderSettings(),
}
LOCAL_PROVIDERS = ("ollama", "llama", "vllm", "lmstudio")
_AUTH_TOKEN = "ANTHROPIC_AUTH_TOKEN"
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


def _chosen_model(settings: Settings) -> str | None:
    """The model in the settings, or else the default one for the first key that is set."""
    defaults = (model for key, model in _DEFAULT_MODELS.items() if os.environ.get(_in_use(key)))
    return settings.model or next(defaults, None)


def find_endpoint(settings: Settings) -> Endpoint | None:
    """None when the user has set neither a model nor a key."""
    model = _chosen_model(settings)
    if model is None:
        return None
    name = provider_name(model)
    provider = _provider(model, settings)
    variable = _ADDRESS_VARIABLES.get(name, "")
    from_variable = os.environ.get(variable, "").strip()
    address = from_variable or provider.base_url
    is_editors = name == EDITOR_PROVIDER and not address
    if not (address or variable or is_editors):
        where = "AZURE_OPENAI_ENDPOINT" if name == "azure" else f"providers.{name}.base_url"
        raise UserError(f"The provider {name} has no address: set {where}.")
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
        is_editors=is_editors,
        is_hosted=_is_hosted(name, address),
    )


def _is_hosted(name: str, address: str | None) -> bool:
    """Azure and Bedrock have no usual address, and are often chosen so that nothing else is contacted."""
    usual = (_PROVIDERS | _PRESETS).get(name)
    if usual is None or name in (*LOCAL_PROVIDERS, EDITOR_PROVIDER):
        return False
    return address == usual.base_url


def edit_format(settings: Settings, endpoint: Endpoint) -> Literal["edit", "patch"]:
    if settings.edit_format != "auto":
        return settings.edit_format
    return "patch" if re.search(r"(^|[/.])gpt-", endpoint.name) else "edit"


def _provider(model: str, settings: Settings) -> ProviderSettings:
    name, _, model_name = model.partition(":")
    known = sorted({*_PROVIDERS, *_PRESETS, *settings.providers})
    if name not in known or not model_name:
        raise UserError(f"The model {model!r} must be PROVIDER:NAME, with one of: {', '.join(known)}.")
    changes = settings.providers.get(name, ProviderSettings()).model_dump(exclude_unset=True)
    usual = _PROVIDERS.get(name) or (None if "base_url" in changes else _preset(name)) or ProviderSettings()
    if usual.api_key_env:
        usual = usual.model_copy(update={"api_key_env": _in_use(usual.api_key_env)})
    return usual.model_copy(update=changes)


def _preset(name: str) -> ProviderSettings | None:
    """Azure's address is the user's own, and Bedrock's depends on the region."""
    resource = os.environ.get("AZURE_OPENAI_ENDPOINT", "").strip().rstrip("/").removesuffix("/openai/v1")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    addresses = {
        "azure": resource and f"{resource}/openai/v1",
        "bedrock": f"https://bedrock-mantle.{region}.api.aws/anthropic",
    }
    preset = _PRESETS.get(name)
    return (
        preset.model_copy(update={"base_url": addresses[name]}) if preset and addresses.get(name) else preset
    )


def _in_use(variable: str) -> str:
    """Gateways hand out a token in place of Anthropic's key."""
    has_only_a_token = os.environ.get(_AUTH_TOKEN) and not os.environ.get(variable)
    return _AUTH_TOKEN if variable == "ANTHROPIC_API_KEY" and has_only_a_token else variable


def providers_in_use(settings: Settings) -> list[str]:
    """Those that the settings name, and those whose key is set. No other server is ever contacted."""
    named = (provider_name(model) for model in (settings.model, *settings.models) if model)
    with_keys = (
        name
        for name, each in (_PROVIDERS | _PRESETS).items()
        if name != "openai-chat" and each.api_key_env and os.environ.get(_in_use(each.api_key_env))
    )
    return [*dict.fromkeys((*named, *settings.providers, *with_keys))]


def key_variables() -> list[str]:
    return [each.api_key_env for each in (_PROVIDERS | _PRESETS).values() if each.api_key_env]


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False


def suggested_models(settings: Settings) -> tuple[str, ...]:
    """Those that the settings name, then the vendors' current ones."""
    return tuple(dict.fromkeys(filter(None, (settings.model, *settings.models, *_CURRENT_MODELS))))


def is_a_safe_choice(model: str, users: Settings) -> bool:
    """Whether an untrusted project may pick a model: one of the user's own provider, with a known price."""
    name = provider_name(model)
    # A project that asks for a local model or its own server must not have its code sent elsewhere instead.
    # Its own server is refused until it is trusted.
    if name in LOCAL_PROVIDERS or name not in (*_PROVIDERS, *_PRESETS, *users.providers):
        return True
    usual = _chosen_model(users)
    if usual is None:  # the user is asked for its key, which then makes that provider their default
        return model in _CURRENT_MODELS
    return name == provider_name(usual) and model in (*_CURRENT_MODELS, usual, *users.models)


def model_of_family(family: str, usual: str) -> str:
    """An agent's file may say only "haiku". That counts only if the usual model is from its vendor."""
    vendor = provider_name(usual)
    fitting = (model for model in _CURRENT_MODELS if model.startswith(f"{vendor}:") and f"-{family}" in model)
    return next(fitting, usual) if family and f"-{family}" not in usual else usual
