import pytest


@pytest.fixture
def model(model, monkeypatch):
    """On Chat Completions, whose SDK loads quickest."""
    monkeypatch.setenv("LSP_AGENT_MODEL", model.model("openai-chat"))
    return model
