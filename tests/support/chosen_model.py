"""For the tests of the real process, which takes its model from the environment."""

import pytest


@pytest.fixture
def model(model, monkeypatch):
    """On Chat Completions, whose SDK loads quickest."""
    monkeypatch.setenv("LSP_AGENT_MODEL", model.model("openai-chat"))
    return model
