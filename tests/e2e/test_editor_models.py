"""Models that the editor lends, and lists of models, over the plugin protocol."""

import base64
import json
import threading

import pytest

from tests.support.cli import lsp_agent
from tests.support.editor import CAPABILITIES, Editor
from tests.support.files import BROKEN, MENDED
from tests.support.pictures import png
from tests.support.plugin import configure, panel, sent
from tests.support.web_server import web_server

LENDING = CAPABILITIES | {"experimental": {"lspAgent": {"version": 1, "lendsModels": True}}}
LENT = [
    {"vendor": "acme", "id": "seeing", "window": 90_000, "vision": True},
    {"vendor": "acme", "id": "blind", "window": 64_000, "vision": False},
    {"vendor": "other", "id": "blind", "window": 0, "vision": False},
]
SHOT = base64.b64encode(png()).decode()


@pytest.fixture
def editor(shop):
    with Editor(shop, capabilities=LENDING) as editor:
        editor.handlers["lspAgent/lentModels"] = lambda _: {"models": LENT}
        yield editor


def reply(text="", *calls):
    made = [{"id": "same", "name": name, "arguments": json.dumps(given)} for name, given in calls]
    return {"text": text, "calls": made, "error": None}


def failure(code, message):
    return {"text": "", "calls": [], "error": {"code": code, "message": message}}


def run(editor, model, *replies, **message):
    """Gives how the task ended."""
    script = [*replies]
    editor.handlers["lspAgent/chat"] = lambda _: script.pop(0)
    editor.request("lspAgent/choose", {"model": model})
    editor.request("lspAgent/send", {"text": "Look at it", **message})
    ended = editor.expect("lspAgent/ended")["params"]
    assert not script
    return ended


def test_a_task_runs_on_the_editors_model_with_estimated_figures(editor, shop):
    assert editor.request("lspAgent/choose", {})["model"] is None
    (shop / "shot.png").write_bytes(png())
    reads = reply("Reading.", ("read", {"path": "shot.png"}), ("read", {"path": "shop/cart.py"}))
    edit = {"edits": [{"path": "shop/cart.py", "old": BROKEN, "new": MENDED}], "done": "Mended."}

    assert run(editor, "vscode:seeing", reads, reply("", ("edit", edit)))["show"] == "review"

    first, second = sent(editor, "chat")
    assert (first["vendor"], first["model"], first["tools"]) == ("acme", "seeing", second["tools"])
    assert second["messages"][: len(first["messages"])] == first["messages"]
    asked, results, images = second["messages"][len(first["messages"]) :][:3]
    ids = [call["id"] for call in asked["calls"]]
    assert (len(set(ids)), [result["call"] for result in results["results"]]) == (2, ids)
    assert (results["text"], images["images"]) == ("", [{"mediaType": "image/png", "data": SHOT}])
    shown = panel(editor)
    assert shown["figures"].startswith("2 requests (2 estimated)")
    assert [request["window"] for request in shown["turns"][0]["requests"]] == [90_000, 90_000]
    assert sent(editor, "review")[-1]["label"] == "verified"


def test_text_streams_and_a_stop_reaches_the_editor(editor):
    editor.request("lspAgent/choose", {"model": "vscode:acme/blind"})
    editor.request("lspAgent/send", {"text": "Go", "attachments": [{"name": "a", "text": "", "image": SHOT}]})
    asked = editor.expect("lspAgent/chat")
    editor.notify("lspAgent/chatText", {"chat": asked["params"]["id"], "text": "So far"})
    editor.expect("lspAgent/panel", "So far")

    editor.request("lspAgent/cancel", {})

    assert editor.expect("$/cancelRequest")["params"] == {"id": asked["id"]}
    editor.expect("lspAgent/ended")
    editor.notify("lspAgent/chatText", {"chat": asked["params"]["id"], "text": "Too late"})
    editor.answer(asked, None)
    run(editor, "vscode:acme/blind", reply("Blind."), session=panel(editor)["session"])
    editor.expect("window/showMessage", "vscode:acme/blind takes no images")
    assert SHOT not in json.dumps(sent(editor, "chat"))
    assert "Too late" not in json.dumps(editor.received)


def test_each_failure_is_explained_and_has_its_next_steps(editor):
    limited = failure("ChatRateLimited", "Slow down.")
    for model, replies, words in (
        ("vscode:seeing", [failure("NoPermissions", "")], "Retry, and allow it when asked"),
        ("vscode:seeing", [limited, failure("ChatQuotaExceeded", "Spent.")], "no quota left"),
        ("vscode:seeing", [failure("Error", "Odd\nthing.")], "failed. VS Code said: Odd thing."),
        ("vscode:blind", [], "several models called blind. Choose one of: vscode:acme/blind, vscode:other/"),
        ("vscode:gone", [], "no model called gone"),
    ):
        assert words in run(editor, model, *replies)["message"]
        assert [step["title"] for step in panel(editor)["steps"]] == ["Retry", "Switch Model and Retry"]


def test_elsewhere_such_a_model_is_refused(shop, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_MODEL", "vscode:seeing")
    assert "only in VS Code" in lsp_agent(shop, "run", "Hello").err


def test_each_provider_is_listed_by_itself_and_only_when_asked(editor):
    may_answer = threading.Event()
    with (
        web_server(lambda _: {"data": [{"id": "coder", "max_model_len": 32768}, {"id": "tiny"}]}) as quick,
        web_server(lambda _: may_answer.wait(60) and (500, {}, "")) as stuck,
    ):
        configure(editor, providers={"vllm": {"base_url": quick.url}, "slow": {"base_url": stuck.url}})
        sources = editor.request("lspAgent/choose", {})["sources"]
        assert [each["title"] for each in sources if each["isInUse"]] == ["VS Code", "vLLM", "slow"]
        assert {"provider": "ollama", "title": "Ollama", "isInUse": False} in sources
        assert quick.paths == stuck.paths == []

        editor._send({"id": "slow", "method": "lspAgent/models", "params": {"provider": "slow"}})
        assert editor.request("lspAgent/models", {"provider": "vllm"})["models"] == [
            {"id": "vllm:coder", "detail": "32,768 tokens"},
            {"id": "vllm:tiny", "detail": ""},
        ]
        lent = editor.request("lspAgent/models", {"provider": "vscode"})["models"]
        assert lent[0] == {"id": "vscode:acme/seeing", "detail": "90,000 tokens"}
        may_answer.set()
        assert "failed (500)" in editor.wait(lambda each: each.get("id") == "slow")["result"]["problem"]
