"""What the protocol lets an MCP server send, and what servers send anyway."""

import json
import sys

import pytest

from tests.support import mcp_server
from tests.support.model_server import calls, say
from tests.support.scenario import use

pytestmark = pytest.mark.slow
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
SHOWN_AS = {
    '{"rows": 3}\n[image/png: not text]': {"content": [IMAGE], "structuredContent": {"rows": 3}},
    "[log](file:///log) The build": {
        "content": [
            {"type": "resource_link", "name": "log", "uri": "file:///log", "description": "The build"}
        ]
    },
    "Inside": {"content": [{"type": "resource", "resource": {"uri": "file:///a", "text": "Inside"}}]},
    "cut \ufffd": {"content": [{"type": "text", "text": "cut \ud83d"}]},
    "tool_error": {"content": [{"type": "hologram"}]},
    "</output>": {"content": []},
}


def serve(agent, *quirks):
    server = {"command": sys.executable, "args": [mcp_server.__file__, *quirks]}
    agent.settings |= {"mcp": {"a": server}, "permissions": {"allow": ["mcp"]}}


async def test_each_kind_of_result_is_shown_and_a_malformed_one_restarts_nothing(agent, model):
    serve(agent)
    model.script(
        calls(*(use("mcp__a__tool195", text=json.dumps(each)) for each in SHOWN_AS.values())), say("Seen.")
    )

    await agent.run("Go")

    assert [shown for shown, result in zip(SHOWN_AS, agent.results, strict=True) if shown not in result] == []
    assert agent.notices == [], "its list of resources fails, which leaves its tools usable"


async def test_a_tool_that_a_server_adds_later_can_be_called(agent, model):
    serve(agent, "latest")
    model.script(use("mcp__a__unlock"), use("mcp__a__later"), say("Done."))

    await agent.run("Go")

    assert "Unlocked." in agent.results[1]
