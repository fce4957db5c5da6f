"""What the user sees of a retry and of silent truncation, in each front end."""

import pytest

from tests.support.cli import lsp_agent
from tests.support.editor import Editor
from tests.support.model_server import http_error, say, with_usage
from tests.support.plugin import PLUGIN, panel

LONG_QUESTION = "One more line of a long question to answer. " * 500
TRUNCATED = with_usage(say("An answer."), input=4096, output=5)
WARNING = "drop part of each request"


@pytest.fixture(autouse=True)
def local_model(model, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_MODEL", model.model("openai-chat"))


def test_the_command_line_shows_a_retry_and_warns_of_truncation(shop, model):
    model.script(http_error(429, "Slow down", retry_after=0), TRUNCATED)

    ran = lsp_agent(shop, "run", LONG_QUESTION)

    assert "is limiting requests: Slow down. Retry 1 of 4" in ran.err
    assert (WARNING in ran.err, ran.out, ran.code) == (True, "An answer.\n", 0)


def test_plain_progress_shows_a_retry_and_a_message_warns_of_truncation(shop, model):
    model.script(http_error(429, retry_after=0), TRUNCATED)
    with Editor(shop) as editor:
        editor.execute("lspAgent.ask", {"instruction": LONG_QUESTION})

        assert editor.expect("$/progress", "Retry 1 of 4")["params"]["value"]["kind"] == "report"
        assert editor.expect("window/showMessage", WARNING)["params"]["type"] == 2


def test_the_panel_shows_the_wait_for_a_retry_until_it_is_cancelled(shop, model):
    model.script(http_error(429, "Slow down", retry_after=100))
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.request("lspAgent/send", {"text": "Go"})
        waiting = editor.expect("lspAgent/panel", "Retry 1 of 4 in 100.0 s")["params"]

        editor.execute("lspAgent.cancel", {"session": waiting["session"]})

        editor.expect("lspAgent/ended")
        assert (panel(editor)["state"], panel(editor)["activity"]) == ("cancelled", None)
        assert any("Slow down" in item["title"] for item in panel(editor)["items"])
