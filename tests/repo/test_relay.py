import asyncio
from pathlib import Path

from lsp_agent.core.commands import Run
from scripts.relay import send, serving
from tests.support.files import SHOP, write
from tests.support.pictures import png
from tests.support.scenario import Scenario


async def test_the_relay_shows_only_what_is_new_and_counts_the_requests(tmp_path, monkeypatch):
    write(root := tmp_path.resolve() / "project", SHOP | {"shot.png": png()})
    with serving(0) as (model, port):
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        agent = Scenario(root, model, "openai-chat")
        asking = asyncio.create_task(agent.finish(Run(root, "What is for sale? See @shot.png")))

        first = await asyncio.to_thread(send, port, [], 60)
        second = await asyncio.to_thread(send, port, [("read", '{"path": "shop/item.py"}')], 60)
        last = await asyncio.to_thread(send, port, [("", "Items.")], 0)
        result = await asking
        image = await asyncio.to_thread(Path(first.rpartition(" is in ")[2]).read_bytes)
        await agent.app.close()

    assert "You are lsp-agent" in first and "What is for sale?" in first
    assert second.startswith('=== request 2, after 1\n<file path="shop/item.py"')
    assert "What is for sale?" not in second
    assert image == png() and "an image" not in second
    assert (last, result.summary) == ("No request is waiting. Requests so far: 2.", "Items.")
