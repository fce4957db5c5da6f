"""Images: from a mention, an attachment or `read`, to each API, the log, the ledger and a compaction."""

import base64
import io
import json

import pytest
from PIL import Image as Picture

from lsp_agent.core.entries import ImageStored
from lsp_agent.core.errors import UserError
from lsp_agent.core.images import attached_image
from lsp_agent.core.messages import ContentPart, Prompt, Reply, images_in
from lsp_agent.transcript.pruning import pruned
from tests.support.cli import lsp_agent
from tests.support.files import write
from tests.support.model_server import APIS, call, say
from tests.support.scenario import Scenario


def picture(kind="PNG", size=(300, 200)):
    Picture.new("RGB", size, "red").save(data := io.BytesIO(), kind)
    return data.getvalue()


def times_sent(request, data):
    return json.dumps(request.body).count(base64.b64encode(data).decode())


@pytest.mark.parametrize("api", APIS)
async def test_the_model_sees_a_mentioned_and_a_read_image_and_the_log_has_it_once(agent, model, shop, api):
    write(shop, {"docs/a shot.png": picture(), ".gitignore": "*.png\n"})
    agent.settings["model"] = model.model(api)
    model.script(call("read", path="docs/a shot.png"), say("It is red."))

    result = await agent.run('What is @"docs/a shot.png"?')

    assert [times_sent(request, picture()) for request in model.requests] == [1, 2]
    assert len(agent.entries(ImageStored)) == 1
    assert result.bill.charges[0].segments["images"] > 0
    assert not agent.notices


async def test_an_image_past_the_providers_limit_or_a_missing_one_is_named(shop, model):
    agent = Scenario(shop, model, "anthropic")  # the usual one expects each request to go as it is logged
    write(shop, {"wide.jpg": picture("JPEG", (8100, 8)), "cut.png": picture()[:12]})
    model.script(say("No."))

    await agent.run("See @wide.jpg")
    assert times_sent(model.requests[0], picture("JPEG", (8100, 8))) == 0

    assert "wide.jpg is left out" in agent.notices[0]
    assert "names no image" in (await agent.run("See @gone.png")).summary
    assert "cut.png is not a whole PNG" in (await agent.run("See @cut.png")).summary
    await agent.app.close()
    with pytest.raises(UserError, match="the limit for an image"):
        attached_image("huge", picture() + bytes(21 * 2**20))


def test_compaction_drops_the_images_that_were_answered():
    old, new = (attached_image(kind, picture(kind)).image for kind in ("PNG", "GIF"))
    first, second = (Prompt((ContentPart("images", "An image.", image=image),)) for image in (old, new))

    assert [*images_in(pruned([first, Reply("model", "Seen."), second]))] == [new]


@pytest.mark.slow
def test_an_attached_screenshot_is_known_by_its_content(shop, model, tmp_path):
    (tmp_path / "shot.png").write_bytes(picture("JPEG"))
    model.script(say("Red."))

    assert lsp_agent(shop, "run", "Colour?", "--attach", tmp_path / "shot.png").out == "Red.\n"
    assert "image/jpeg" in json.dumps(model.requests[0].body)
