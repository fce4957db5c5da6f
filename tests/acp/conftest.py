import pytest


@pytest.fixture
def model(model, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_MODEL", model.model("openai"))
    return model
