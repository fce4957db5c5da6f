import json
import threading
import time

import pytest

from tests.support.cli import lsp_agent
from tests.support.editor import Editor, Refused, span
from tests.support.files import BROKEN, CART, MENDED, write
from tests.support.model_server import call, calls, held, say, with_usage
from tests.support.plugin import PLUGIN, decide, finish, let_the_cache_expire, panel, sent
from tests.support.scenario import edit, mend_cart

ERROR = {"range": span(11, 15, end=61), "severity": 1, "source": "Pylance", "message": "PYLANCE SAYS"}
TWO_HUNKS = call(
    "edit",
    edits=[
        {"path": "shop/cart.py", "old": "class Cart:", "new": "class Cart:  # μ😀 of items"},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
    ],
    done="Two things.",
)


@pytest.fixture
def editor(shop, model):
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.open("shop/cart.py")
        yield editor


def test_a_fix_from_a_forwarded_diagnostic_is_previewed_decided_and_saved(editor, model, shop):
    assert editor.capabilities["experimental"] == {"lspAgent": {"version": 1}}
    editor.expect("lspAgent/status", "idle")
    editor.notify("lspAgent/diagnostics", {"uri": editor.uri("shop/cart.py"), "diagnostics": [ERROR]})
    model.script(TWO_HUNKS)

    editor.pick(editor.actions("shop/cart.py", span(11, 0)), "Fix with agent: PYLANCE SAYS")

    assert editor.expect("lspAgent/ended")["params"]["show"] == "review"
    review = sent(editor, "review")[-1]
    comment, mending = review["files"][0]["hunks"]
    assert (review["label"], sent(editor, "status")[-1]["activity"]) == ("verified", "2 hunks to review")
    assert (mending["line"], mending["newLines"]) == (11, [f"        {MENDED}"])
    assert mending["oldSpans"][0] == {"line": 0, "start": 15, "end": 19}
    assert comment["newSpans"] == [{"line": 0, "start": 11, "end": 27}]
    preview = editor.request("lspAgent/preview", {"session": review["session"], "path": "shop/cart.py"})
    assert (preview["before"], MENDED in preview["after"]) == (CART, True)

    decide(editor, "accept", mending)
    assert sent(editor, "save") == [
        {"files": [{"uri": editor.uri("shop/cart.py"), "text": CART.replace(BROKEN, MENDED)}]}
    ]
    decide(editor, "reject", comment)
    assert sent(editor, "review")[-1]["files"] == []
    editor.expect("lspAgent/panel", "You rejected")
    # The module is imported in the background, which may or may not end before the last decision.
    kinds = [item["kind"] for item in panel(editor)["items"] if item["kind"] != "tests"]
    assert kinds == ["user", "reasoning", "tool", "check", "report", "notice", "notice"]
    assert not [
        message for message in editor.received if message.get("method") == "window/showMessageRequest"
    ]


@pytest.mark.parametrize("why", ["typing", "setting"])
def test_unsaved_work_is_never_saved_and_saving_can_be_turned_off(editor, model, why):
    if why == "typing":
        editor.change("shop/cart.py", (span(0, 0), "# typed\n"))
    else:
        editor.notify(
            "workspace/didChangeConfiguration", {"settings": {"lspAgent": {"save_on_accept": False}}}
        )
    model.script(mend_cart())
    finish(editor, text="Mend it")

    decide(editor, "accept", *sent(editor, "review")[-1]["files"][0]["hunks"])

    assert (MENDED in editor.text("shop/cart.py"), sent(editor, "save")) == (True, [])


def test_a_comment_on_a_hunk_goes_back_to_the_agent(editor, model):
    model.script(mend_cart(), edit("shop/cart.py", MENDED, "return len(self.items)", done="Lines."))
    session = finish(editor, text="Mend it")["session"]
    (hunk,) = sent(editor, "review")[-1]["files"][0]["hunks"]

    finish(editor, text="Count lines instead", session=session, hunk=hunk["id"])

    assert (
        f"About the change at shop/cart.py:12:\n>         {MENDED}\n\nCount lines" in model.requests[1].tail
    )
    assert [len(review["files"]) for review in sent(editor, "review")] == [1, 0, 1]


def test_the_panels_figures_are_the_ledgers_also_when_reopened(editor, model, shop):
    write(shop, {"AGENTS.md": "Be brief."})
    editor.notify("lspAgent/diagnostics", {"uri": editor.uri("shop/cart.py"), "diagnostics": [ERROR]})
    assert (
        editor.request("lspAgent/choose", {"model": model.model("openai"), "effort": "low"})["effort"]
        == "low"
    )
    steps = calls(call("skill", name="ci-debug"), call("todo", items=[{"text": "Look", "status": "doing"}]))
    model.script(
        with_usage(steps, cache_write=3000, output=10), with_usage(say("**Seen.**"), input=4000, output=5)
    )

    ended = finish(editor, text="Why?", attachments=[{"name": "terminal", "text": "\x1b[31mBOOM\x1b[0m\r\n"}])

    live, ledger = panel(editor), lsp_agent(shop, "show", "--json").json
    requests = live["turns"][0]["requests"]
    assert '<output attached="terminal">\nBOOM\n</output>' in model.requests[0].text
    assert "PYLANCE SAYS" in model.requests[0].text
    assert [{s["segment"]: s["tokens"] for s in r["segments"]} for r in requests] == [
        r["segments"] for r in ledger["requests"]
    ]
    assert (ended["show"], live["cost"]) == ("panel", ledger["cost"])
    assert [request["cacheMiss"] for request in requests] == [None, "the provider gave no reason"]
    assert sent(editor, "status")[-1]["figures"] == f"2% context · 0% cached · ${ledger['cost']:.4f}"
    assert [each["name"] for each in live["loaded"]] == ["AGENTS.md", "ci-debug"]
    assert (live["todo"], live["items"][-1]["text"]) == ([{"text": "Look", "status": "doing"}], "**Seen.**")
    assert "BOOM" in editor.request("lspAgent/request", {"session": live["session"], "number": 1})["text"]

    editor.request("lspAgent/open", {})
    assert (panel(editor)["session"], panel(editor)["items"]) == (None, [])
    (past,) = editor.request("lspAgent/sessions", {})["sessions"]
    editor.request("lspAgent/open", {"session": past["session"]})
    assert panel(editor) | {"keep": 0} == live | {"keep": 0}


def test_the_panel_shows_the_users_words_and_the_model_gets_their_place(editor, model):
    model.script(say("A plan."))

    finish(editor, text="Tidy this", intent="plan", uri=editor.uri("shop/cart.py"), range=span(7, 0, 9, 0))

    assert (panel(editor)["title"], panel(editor)["items"][0]["text"]) == ("Plan: Tidy this",) * 2
    assert "The user is at shop/cart.py:8-9." in model.requests[0].text


@pytest.mark.parametrize("folder", [".", "shop"])
def test_a_folder_can_be_fixed(editor, model, folder):
    model.script(mend_cart())

    editor.execute("lspAgent.fix", {"uri": editor.uri(folder)})

    assert editor.expect("lspAgent/ended")["params"]["show"] == "review"


def test_text_streams_until_stop_and_continue_carries_on(editor, model):
    model.script(held(say("A long answer that is never finished, at all."), threading.Event()), say("Done."))
    editor.request("lspAgent/send", {"text": "Go"})
    editor.expect("lspAgent/panel", '"kind": "answer"')
    assert sent(editor, "status")[-1]["phase"] != "idle"
    with pytest.raises(Refused, match="must wait"):
        editor.request("lspAgent/send", {"text": "/compact", "session": panel(editor)["session"]})

    editor.request("lspAgent/cancel", {})
    editor.expect("lspAgent/ended")
    assert (panel(editor)["canContinue"], [item["kind"] for item in panel(editor)["items"]]) == (
        True,
        ["user", "answer", "report"],
    )
    stopped = panel(editor)["items"][1]["text"]
    assert stopped.startswith("A long") and stopped.endswith("(stopped)*")
    finish(editor, session=panel(editor)["session"])

    assert "Continue from where you stopped" in model.requests[1].tail
    assert panel(editor)["canContinue"] is False


def test_stop_reaches_a_task_that_the_panel_no_longer_shows(editor, model):
    model.script(held(say("A long answer that is never finished, at all."), threading.Event()))
    editor.request("lspAgent/send", {"text": "Go"})
    editor.expect("lspAgent/panel", "Reasoning")
    editor.request("lspAgent/open", {})

    for told in ("Cancelled.", "No task is running."):
        editor.request("lspAgent/cancel", {})

        assert editor.expect("lspAgent/ended")["params"]["message"] == told


def test_the_status_says_when_the_cache_expires(editor, model):
    model.script(with_usage(say("One."), cache_read=5000, output=1))
    began = time.time()

    finish(editor, text="Hello")

    status = json.dumps(editor.expect("lspAgent/status", "from the cache until"))
    half_an_hour_on = (time.localtime(at + 30 * 60) for at in range(int(began), int(time.time()) + 1))
    assert any(time.strftime("until %H:%M.", expiry) in status for expiry in half_an_hour_on)


def test_a_long_session_on_an_expired_cache_is_sent_only_when_confirmed(editor, model):
    gate = threading.Event()
    model.script(with_usage(say("One."), cache_read=50_000, output=1), held(say("Two."), gate), say("Three."))
    session = finish(editor, text="Hello")["session"]
    let_the_cache_expire(editor)

    assert "expired" in editor.request("lspAgent/send", {"text": "Again", "session": session})["warning"]
    assert len(model.requests) == 1
    assert editor.request("lspAgent/send", {"text": "/undo", "session": session}) == {"warning": None}
    assert editor.expect("lspAgent/ended")["params"]["tone"] == "error"
    editor.request("lspAgent/send", {"text": "Again", "session": session, "confirmed": True})
    model.wait_for_requests(2)
    assert editor.request("lspAgent/send", {"text": "Steer", "session": session}) == {"warning": None}
    editor.expect("lspAgent/panel", "Goes with the next step")
    gate.set()
    assert editor.expect("lspAgent/ended")["params"]["message"] == "Three."


def test_the_input_completes_files_symbols_and_skills(editor):
    def offered(text):
        found = editor.request("lspAgent/complete", {"text": text})
        return found["typed"], [item["insert"] for item in found["items"]]

    editor.change("shop/cart.py", (span(0, 0), "def cart_weight(): ...\n"))

    assert offered("/review")[1] == ["/review", "/review-change"], "also when it is pasted whole"
    assert offered("/ci") == ("/ci", ["/ci-debug"])
    assert offered("/rew") == ("/rew", ["/rewind"])
    assert offered("Look at @car")[1][0] == "@shop/cart.py"
    assert "@cart_weight" in offered("Look at @cart_w")[1]
    assert offered("mail a@b") == offered("see /ci") == ("", [])


def test_with_no_model_each_way_in_names_the_next_step(shop):
    with Editor(shop, capabilities=PLUGIN) as editor:
        assert editor.request("lspAgent/choose", {})["keyVariables"] == [
            "ANTHROPIC_API_KEY",
            "OPENAI_API_KEY",
        ]
        with pytest.raises(Refused, match="No model is set"):
            editor.request("lspAgent/send", {"text": "Hello"})
        with pytest.raises(Refused, match="wrong argument"):
            editor.request("lspAgent/accept", None)

        editor.execute("lspAgent.fix")
        ended = editor.expect("lspAgent/ended")["params"]
        assert (ended["show"], ended["keyVariables"][0]) == ("message", "ANTHROPIC_API_KEY")
        assert sent(editor, "status")[-1]["phase"] == "needs_you"
