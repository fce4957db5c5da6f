"""What Choose Model shows: where lists of models come from, and each model's window."""

from lsp_agent.config.endpoints import LOCAL_PROVIDERS, providers_in_use
from lsp_agent.config.settings import Settings
from lsp_agent.core.models import EDITOR_PROVIDER, Offered
from lsp_agent.view.types import ModelSource

_TITLES = {
    EDITOR_PROVIDER: "VS Code",
    "ollama": "Ollama",
    "llama": "llama.cpp",
    "vllm": "vLLM",
    "lmstudio": "LM Studio",
}


def model_sources(settings: Settings, *, has_editor_models: bool = False) -> tuple[ModelSource, ...]:
    in_use = [EDITOR_PROVIDER] if has_editor_models else []
    in_use += providers_in_use(settings)
    names = dict.fromkeys((*in_use, *LOCAL_PROVIDERS))
    return tuple(ModelSource(name, _TITLES.get(name, name), name in in_use) for name in names)


def window_in_words(model: Offered) -> str:
    return f"{model.window:,} tokens" if model.window else ""
