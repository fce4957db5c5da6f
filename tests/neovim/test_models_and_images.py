import base64
import json

import pytest

from tests.neovim.driver import Neovim
from tests.support.environment import program
from tests.support.model_server import say
from tests.support.pictures import png
from tests.support.web_server import web_server

pytestmark = pytest.mark.slow


def test_a_servers_models_are_listed_when_its_entry_is_picked(shop, model):
    with (
        web_server(lambda _: {"data": [{"id": "coder", "context_length": 32768}]}) as server,
        Neovim(program("nvim"), shop, settings={"providers": {"ollama": {"base_url": server.url}}}) as nvim,
    ):
        nvim.run("LspAgent model")
        nvim.pick("openai-chat…")
        nvim.is_told("does not serve models")
        assert server.paths == []

        nvim.run("LspAgent model")
        nvim.pick("Ollama…")
        nvim.pick("ollama:coder  (32,768 tokens)")

        nvim.is_told("The model is ollama:coder.")


def test_an_image_is_attached_by_its_path_and_counted(nvim, model, shop):
    (shop / "my shot.png").write_bytes(png(900, 600))
    (shop / "huge.png").write_bytes(png() + bytes(21 * 2**20))
    assert nvim.api.funcs.getcompletion("LspAgent image hu", "cmdline") == ["huge.png"]
    for path, words in (
        ("shop/cart.py", "shop/cart.py is not a whole PNG"),
        ("huge.png", "Make it smaller"),
        ("gone.png", "gone.png is not a file"),
    ):
        nvim.run(f"LspAgent image {path}")
        nvim.is_told(words)
    model.script(say("A red box."))

    nvim.lua("vim.cmd('LspAgent image my shot.png'); vim.cmd('LspAgent ask What is it?')")

    nvim.sees("Attached: my shot.png", "A red box.")
    assert base64.b64encode(png(900, 600)).decode() in json.dumps(model.requests[0].body)
    nvim.run("LspAgent panel context")
    nvim.sees("■ Images")
    assert nvim.screen.style_of("■ Images", "■")["foreground"] == 0x8FB339
