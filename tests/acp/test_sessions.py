"""Sessions, prompts, options and questions, through the SDK's client."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
from acp import RequestError, schema

from lsp_agent.app.history import History
from tests.acp.client import choices, connected, diffs
from tests.support import mcp_server
from tests.support.cli import COMMAND
from tests.support.files import MENDED, contents, skill_file, write
from tests.support.model_server import call, calls, held, http_error, say, with_usage
from tests.support.scenario import mend_cart, use

pytestmark = pytest.mark.slow


def values(options):
    return {option.id: option.current_value for option in options}


def embedded(uri, text):
    return schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text))


async def test_a_conversation_is_streamed_listed_and_loaded_with_its_draft(shop, model):
    write(shop, {"notes.txt": "```\n![x](y)\x1b[2J\n"})
    before = contents(shop)
    todo = call("todo", items=[{"text": "Look", "status": "done"}, {"text": "Mend", "status": "doing"}])
    model.script(
        calls(say("I will look first."), todo, call("read", path="notes.txt"), call("read", path="gone.py")),
        with_usage(say("It is **fine**."), input=5000, output=10),
        call("read", path="shop/cart.py"),
        mend_cart(),
    )
    async with connected() as editor:
        await editor.new(shop)
        assert await editor.send("Look around") == "end_turn"

        assert editor.text() == "I will look first.It is **fine**."
        assert len(editor.updates("agent_message_chunk")) > 2
        assert editor.text("agent_thought_chunk").count("Let me think about that.") == 2
        _, read, missing = editor.calls
        assert (read["title"], read["kind"], read["status"]) == ("Read notes.txt", "read", "completed")
        assert read["locations"] == [{"path": str(shop / "notes.txt")}]
        shown = read["content"][0]["content"]["text"]
        assert shown.startswith("````\n") and "![x](y)\\x1b[2J" in shown
        assert missing["status"] == "failed"
        (plan,) = editor.updates("plan")
        steps = [(each["content"], each["status"]) for each in plan["entries"]]
        assert steps == [("Look", "completed"), ("Mend", "in_progress")]
        usage = editor.updates("usage_update")[-1]
        assert 5000 <= usage["used"] < usage["size"] and usage["cost"]["amount"] > 0
        assert [each["title"] for each in editor.updates("session_info_update")] == ["Look around"]

        await editor.send("Mend the count", answers=["Keep as a draft"])
        session = editor.session

    async with connected() as editor:
        for cwd in (str(shop), None):
            (listed,) = (await editor.agent.list_sessions(cwd=cwd)).sessions
            assert (listed.session_id, listed.title, listed.cwd) == (session, "Look around", str(shop))
        with pytest.raises(RequestError, match="not found"):
            await editor.load(shop, "last")

        await editor.load(shop, session)
        assert editor.text("user_message_chunk") == "Look aroundMend the count"
        assert editor.text().count("It is **fine**.") == 1
        assert editor.updates("plan") == [plan]
        assert editor.updates("usage_update")[0]["cost"]["amount"] > usage["cost"]["amount"]
        (review,) = editor.reviews
        assert MENDED in diffs(review)[0]["newText"] and "verified" in review["title"]
        assert (editor.permissions, contents(shop)) == ([], before)

        await editor.send("/draft", answers=["Accept"])
        assert MENDED in (shop / "shop/cart.py").read_text()
        await editor.send("/undo")
        assert contents(shop) == before


async def test_with_no_model_a_prompt_says_what_to_set_and_commands_still_work(shop):
    write(
        shop,
        {
            ".lsp-agent/skills/tidy/SKILL.md": skill_file("tidy"),
            ".claude/commands/ship.md": "Ship it.\n",
            "__lint__.py": "import os\n",
        },
    )
    async with connected() as editor:
        with pytest.raises(RequestError, match="not the absolute path"):
            await editor.new("shop")
        assert values((await editor.new(shop)).config_options)["model"] == "default"
        await editor.until(lambda: editor.updates("available_commands_update"))
        assert "result" in editor.messages[-2]  # they follow the response that names the session
        (update,) = editor.updates("available_commands_update")
        assert {"fix", "accept", "plan", "tidy", "ship"} <= {c["name"] for c in update["availableCommands"]}

        for message, problem in {
            "Hello": "No model is set. To use a model, set ANTHROPIC_API_KEY",
            "/fix nowhere.py": "There is no file or folder nowhere.py",
            "/fix ..": "inside the project",
            "/fix shop/cart.py:0": "counted from 1",
            "/accept": "No draft is pending",
            "/accept it": r"Usage: /accept \[anyway\]",
            "/compact": "needs a session",
        }.items():
            with pytest.raises(RequestError, match=problem):
                await editor.send(message)

        for _ in ("with no log", "after a turn"):
            await editor.send("/fix shop/item.py")
            assert editor.text().strip() == "Nothing to fix."
            await editor.send("/help")
            assert "/compact" in editor.text() and "/draft" in editor.text()

        await editor.send("/fix __lint__.py:1", answers=["Accept"])
        assert (shop / "__lint__.py").read_text() == ""
        assert r"You accepted the change at \_\_lint\_\_.py:1." in editor.text()
        await editor.send("/init", answers=["Accept"])
        assert (shop / "AGENTS.md").exists()


async def test_options_hold_for_one_session(shop, model):
    model.script(say("One."), say("Two."), http_error(400, "No such model"))
    async with connected() as editor:
        first = (await editor.new(shop)).session_id
        await editor.agent.set_config_option(session_id=first, config_id="model", value="openai:gpt-6-luna")
        chosen = await editor.agent.set_config_option(session_id=first, config_id="effort", value="high")
        assert values(chosen.config_options) == {
            "model": "openai:gpt-6-luna",
            "effort": "high",
            "mode": "review",
        }
        with pytest.raises(RequestError, match="The effort cannot be 'huge'"):
            await editor.agent.set_config_option(session_id=first, config_id="effort", value="huge")
        await editor.send("Hello")
        await editor.new(shop)
        await editor.send("Hello")

        sent = [(each.model, each.body.get("reasoning", {}).get("effort")) for each in model.requests]
        assert sent == [("gpt-6-luna", "high"), ("gpt-6.2-sol", None)]
        with pytest.raises(RequestError, match="No such model"):
            await editor.send("Again")
        await editor.agent.close_session(session_id=editor.session)
        with pytest.raises(RequestError, match="not found"):
            await editor.send("Again")


async def test_links_and_embedded_text_reach_the_model_and_the_rest_is_named(shop, model):
    write(shop, {"a b.txt": "Linked words.\n", "saved.txt": "Saved words.\n", "typed.txt": "Old.\n"})
    model.script(say("Seen."))
    async with connected() as editor:
        await editor.new(shop, additional_directories=[str(shop.parent)])
        await editor.send(
            "Compare",
            schema.ResourceContentBlock(name="a b.txt", uri=(shop / "a b.txt").as_uri()),
            embedded((shop / "saved.txt").as_uri() + "#L1:1", "Saved words.\n"),
            embedded((shop / "typed.txt").as_uri(), "Unsaved words.\n"),
            embedded("untitled:1", "Loose words.\n"),
            schema.AudioContentBlock(data="", mime_type="audio/wav"),
        )

    sent = model.requests[0].text
    assert [sent.count(f"{each} words.") for each in ("Linked", "Saved", "Unsaved", "Loose")] == [1] * 4
    assert "only text and images are read: the audio" in editor.text()
    assert "A session has one project" in editor.text()


async def test_the_clients_mcp_servers_work_or_are_named_and_trust_is_asked(shop, model):
    write(shop, {".lsp-agent/config.toml": "max_cost = 900\n"})
    greeting = schema.EnvVariable(name="GREETING", value="there")
    servers = [
        schema.McpServerStdio(
            name="desk", command=sys.executable, args=[mcp_server.__file__], env=[greeting]
        ),
        schema.AcpMcpServer(name="inner", server_id="1"),
    ]
    model.script(use("mcp__desk__tool1", text="hello"), say("Done."))
    async with connected() as editor:
        await editor.new(shop, mcp_servers=servers)
        await editor.send("Do the chore", answers=["Trust", "Allow once"])

    trust, tool = editor.permissions
    assert "max_cost = 900" in trust["toolCall"]["title"]
    assert choices(trust) == [("Trust", "allow_always"), ("Not now", "reject_once")]
    assert "desk" in tool["toolCall"]["title"]
    assert "hello there" in model.requests[1].tail
    assert "MCP server inner is not used" in editor.text()


async def test_a_question_is_a_form_or_else_ends_the_turn(shop, model):
    question = call("ask", question="Which colour?", options=["Red", "Blue"])
    model.script(question, say("Blue it is."), question, say("Red it is."))
    async with connected(elicitation={"form": {}}) as editor:
        await editor.new(shop)
        editor.forms = [{"choice": "Blue"}]
        await editor.send("Paint it")
        (form,) = editor.params("elicitation/create")
        assert form["requestedSchema"]["properties"]["choice"]["enum"] == ["Red", "Blue"]
        assert "The user answered: Blue" in model.requests[1].tail

        await editor.agent.initialize(protocol_version=1)
        await editor.new(shop)
        assert await editor.send("Paint it") == "end_turn"
        assert "Which colour?\n1. Red\n2. Blue" in editor.text()
        await editor.send("The first")
        assert "The first" in model.requests[3].tail


async def test_a_cancel_withdraws_a_question_and_a_closed_client_interrupts_the_turn(shop, model):
    write(shop, {".lsp-agent/config.toml": "max_cost = 900\n"})
    model.script(
        call("shell", command="touch made", real_tree=True), held(say("Half of it."), threading.Event())
    )
    async with connected() as editor:
        await editor.new(shop)
        for subject in ("Do you trust", "touch made"):
            turn = await editor.send_until_asked("Make it")
            await editor.agent.cancel(session_id=editor.session)
            assert await turn == "cancelled"
            assert subject in editor.permissions[0]["toolCall"]["title"]
            assert {each["status"] for each in editor.calls} == {"failed"}

        editor.messages = []
        turn = asyncio.create_task(editor.send("Go on"))
        await editor.until(lambda: editor.updates("agent_thought_chunk"))
        session = editor.session
    await asyncio.gather(turn, return_exceptions=True)

    assert History(shop).records(session)[-1].entry.interrupted
    assert not (shop / "made").exists()


def test_a_line_that_is_no_request_gets_an_error():
    done = subprocess.run([*COMMAND, "acp"], input=b"\xff{\n\n[1]\n", capture_output=True, check=True)

    assert [json.loads(line)["error"]["code"] for line in done.stdout.splitlines()] == [-32700, -32600]
