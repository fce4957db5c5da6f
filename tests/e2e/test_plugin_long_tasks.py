"""Steering, typed commands, plans, sub-agents and resuming, over the plugin protocol."""

import re
import threading

import pytest

from tests.support.cli import lsp_agent
from tests.support.editor import Editor, Refused, span
from tests.support.files import git
from tests.support.model_server import call, held, say, with_usage
from tests.support.plugin import PLUGIN, finish, panel, sent
from tests.support.scenario import mend_cart
from tests.support.scenes import PLAN, PLAN_FILE


@pytest.fixture
def editor(shop, model):
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.open("shop/cart.py")
        yield editor


def story(editor):
    items = panel(editor)["items"]
    return [(item["kind"], item["title"] or item["text"]) for item in items if item["kind"] != "reasoning"]


def test_a_message_during_a_reply_shows_at_once_and_stays_below_it(editor, model):
    gate = threading.Event()
    model.script(held(say("A long answer that takes its time to end."), gate), say("In French."))
    editor.request("lspAgent/send", {"text": "Go"})
    editor.expect("lspAgent/panel", '"running": true')
    here = {"session": panel(editor)["session"], "uri": editor.uri("shop/cart.py"), "range": span(3, 0)}
    assert panel(editor)["prompt"].startswith("Steer")

    editor.request("lspAgent/send", {"text": "Translate it", **here})
    editor.expect("lspAgent/panel", "Translate it")
    editor.request("lspAgent/send", {"text": "/only-edit docs/", **here})
    editor.expect("lspAgent/panel", "Narrowed")
    gate.set()

    editor.expect("lspAgent/ended")
    assert story(editor) == [
        ("user", "Go"),
        ("answer", "A long answer that takes its time to end."),
        ("user", "Translate it"),
        ("notice", "Narrowed: the task may edit docs/, and read the same files as before."),
        ("answer", "In French."),
    ]
    assert "Translate it" in model.requests[1].tail


def test_compacting_narrowing_and_rewinding_a_closed_session_are_shown(editor, model):
    model.script(*(with_usage(say(text), input=5000) for text in ("One.", "My notes.", "Anew.")))
    session = finish(editor, text="First")["session"]

    finish(editor, text="/compact", session=session)

    *_, command, notes, notice = story(editor)
    assert (command, notes) == (("user", "/compact"), ("notes", "Hand-over notes"))
    assert notice[1].startswith("Compacted 5,0")
    assert [item["turn"] for item in panel(editor)["items"] if item["turn"]] == [1, 2]

    editor.request("lspAgent/send", {"text": "/only-read shop/", "session": session})
    editor.wait(lambda _: "Narrowed" in story(editor)[-1][1] and panel(editor)["activity"] is None)
    finish(editor, text="/rewind 2", session=session)
    assert story(editor) == [
        ("user", "First"),
        ("answer", "One."),
        ("notice", "The conversation and the draft are as they were before turn 2."),
    ]
    finish(editor, text="Again", session=session)
    assert panel(editor)["turns"][-1]["cacheMiss"] == "the conversation was rewound"
    live = panel(editor)["items"]
    editor.request("lspAgent/open", {})
    editor.request("lspAgent/open", {"session": session})
    assert panel(editor)["items"] == live


def test_a_plan_is_opened_for_editing_and_approved_with_unsaved_changes(editor, model):
    with pytest.raises(Refused, match="No plan is waiting"):
        editor.request("lspAgent/editPlan", {})
    model.script(say(PLAN), mend_cart())
    ended = finish(editor, text="Mend the count", intent="plan")
    assert (ended["show"], panel(editor)["plan"]) == ("panel", PLAN_FILE)
    assert sent(editor, "status")[-1]["activity"] == "plan to approve"

    assert editor.request("lspAgent/editPlan", {}) == {"uri": editor.uri(PLAN_FILE)}
    editor.change(PLAN_FILE, (span(4, 3), "Gently "))
    assert finish(editor, text="/approve", session=ended["session"])["show"] == "review"

    assert (panel(editor)["plan"], panel(editor)["todo"][0]["text"]) == (None, "Gently Mend item_count.")


def test_a_sub_agent_is_shown_live_under_its_call_and_the_totals_are_the_ledgers(editor, model, shop):
    gate = threading.Event()
    editor.request("lspAgent/choose", {"model": model.model("openai")})
    model.script(call("delegate", task="Task A"), say("Seen."), when="Explore")
    model.script(call("read", path="shop/cart.py"), held(say("A is fine."), gate), when="Task A")

    editor.request("lspAgent/send", {"text": "Explore"})

    editor.expect("lspAgent/panel", "read shop/cart.py")
    live = panel(editor)["items"][-1]
    assert (live["kind"], live["running"], live["lines"]) == ("sub_agent", True, ["read shop/cart.py"])
    assert live["figures"].startswith("explorer · 1 request · $0.0")
    gate.set()
    editor.expect("lspAgent/ended")
    (turn,), cost = panel(editor)["turns"], lsp_agent(shop, "show", "--json").json["cost"]
    assert panel(editor)["cost"] == cost > sum(request["cost"] for request in turn["requests"])
    assert turn["figures"].startswith(panel(editor)["figures"])
    assert (turn["figures"][:10], turn["subAgents"][0][:20]) == ("4 requests", "explorer: 2 requests")


@pytest.mark.parametrize("crashes", [True, False])
def test_a_turn_that_the_end_of_the_server_cut_short_comes_back_and_continues(shop, model, crashes):
    model.script(call("read", path="shop/item.py"), held(say("Never ended, at all."), threading.Event()))
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.request("lspAgent/send", {"text": "Go"})
        model.wait_for_requests(2)
        if crashes:
            editor.process.kill()
            editor.process.wait()

    model.script(say("Done."))
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.expect("lspAgent/ended", "closed while the agent worked")
        assert (panel(editor)["canContinue"], sent(editor, "status")[-1]["phase"]) == (True, "needs_you")

        assert finish(editor, session=panel(editor)["session"])["message"] == "Done."
    assert model.requests[2].extends(model.requests[0])


def test_a_turn_that_was_cut_short_with_a_draft_says_that_it_can_be_continued(shop, model):
    model.script(mend_cart(done=None), held(say("Never ended, at all."), threading.Event()))
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.request("lspAgent/send", {"text": "Mend shop/cart.py:12"})
        model.wait_for_requests(2)

    with Editor(shop, capabilities=PLUGIN) as editor:
        ended = editor.expect("lspAgent/ended")["params"]

    assert ended["show"] == "review" and "You can continue." in ended["message"]


def test_the_status_has_the_cost_when_only_sub_agents_have_asked(editor, model, shop):
    git(shop, "init", "-q")
    editor.request("lspAgent/choose", {"model": model.model("openai")})
    model.script(say("All is well."))

    finish(editor, text="/review")

    assert re.fullmatch(r"\d+% cached · \$0\.0\d+", sent(editor, "status")[-1]["figures"])
