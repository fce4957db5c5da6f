import pytest

from tests.neovim.driver import Neovim
from tests.support.environment import program


@pytest.fixture
def model(model, monkeypatch):
    """On Chat Completions, whose SDK loads quickest."""
    monkeypatch.setenv("LSP_AGENT_MODEL", model.model("openai-chat"))
    return model


@pytest.fixture
def nvim(shop, model):
    with Neovim(program("nvim"), shop) as nvim:
        nvim.open("shop/cart.py")
        yield nvim
