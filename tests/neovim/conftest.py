import pytest

from tests.neovim.driver import Neovim
from tests.support.chosen_model import model
from tests.support.environment import program

__all__ = ["model"]


@pytest.fixture
def nvim(shop, model):
    with Neovim(program("nvim"), shop) as nvim:
        nvim.open("shop/cart.py")
        yield nvim
