import pytest

from tests.support.files import SHOP, write


@pytest.fixture
def shop(root):
    write(root, SHOP)
    return root


@pytest.fixture
def model(model, monkeypatch):
    """On Chat Completions, whose SDK loads quickest."""
    monkeypatch.setenv("LSP_AGENT_MODEL", model.model("openai-chat"))
    return model
