"""The plugin protocol, from the editor's side."""

import json

from lsp_agent.config.home import Home
from tests.support.editor import CAPABILITIES

PLUGIN = CAPABILITIES | {
    "experimental": {"lspAgent": {"version": 1, "showsQuestions": True, "takesDeltas": True}}
}


def sent(editor, name):
    return [message["params"] for message in editor.received if message.get("method") == f"lspAgent/{name}"]


def panel(editor):
    items, turns = [], []
    for update in sent(editor, "panel"):
        assert update["keep"] <= len(items)
        if update["append"]:
            grown = items[update["keep"] - 1]
            items[update["keep"] - 1] = grown | {"text": grown["text"] + update["append"]}
        items[update["keep"] :] = update["items"]
        had = [turn["requests"] for turn in turns] + [[]] * len(update["turns"])
        turns = [
            turn | {"keep": 0, "requests": requests[: turn["keep"]] + turn["requests"]}
            for turn, requests in zip(update["turns"], had, strict=False)
        ]
    return update | {"items": items, "turns": turns}


def finish(editor, **params):
    assert editor.request("lspAgent/send", params) == {"warning": None}
    return editor.expect("lspAgent/ended")["params"]


def decide(editor, name, *hunks):
    session = sent(editor, "review")[-1]["session"]
    editor.request(f"lspAgent/{name}", {"session": session, "hunks": [hunk["id"] for hunk in hunks]})


def configure(editor, **settings):
    editor.notify("workspace/didChangeConfiguration", {"settings": {"lspAgent": settings}})


def let_the_cache_expire(editor):
    editor.request("lspAgent/open", {})
    (log,) = Home.locate().data.glob("sessions/*/*.jsonl")
    records = [json.loads(line) for line in log.read_text().splitlines()]
    log.write_text("".join(json.dumps(record | {"at": 0}) + "\n" for record in records))
