import pytest
from acp import RequestError

from lsp_agent.config.home import Home
from tests.acp.client import connected
from tests.support.files import write
from tests.support.web_server import web_server

pytestmark = pytest.mark.slow


async def test_an_entry_among_the_models_adds_those_of_its_server(shop, model):
    with web_server(lambda _: {"data": [{"id": "coder", "context_length": 32768}]}) as server:
        write(Home.locate().settings, {"config.toml": f'[providers.ollama]\nbase_url = "{server.url}"\n'})
        async with connected() as editor:
            opened = await editor.new(shop)

            async def choose(value):
                chosen = await editor.agent.set_config_option(
                    session_id=opened.session_id, config_id="model", value=value
                )
                return chosen.config_options[0]

            entries = {each.name: each.value for each in opened.config_options[0].options}
            assert server.paths == []
            with pytest.raises(RequestError, match="does not serve models"):
                await choose(entries["List the models of openai…"])

            listed = await choose(entries["List the models of Ollama…"])

            assert listed.current_value == model.model("openai")
            assert "ollama:coder (32,768 tokens)" in [each.name for each in listed.options]
            assert (await choose("ollama:coder")).current_value == "ollama:coder"
