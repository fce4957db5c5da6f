"""Questions and tests, over the plugin protocol."""

import pytest

from tests.support.editor import Editor, Refused
from tests.support.environment import program
from tests.support.files import BROKEN, MENDED, write
from tests.support.model_server import say
from tests.support.plugin import PLUGIN, configure, decide, finish, panel, sent
from tests.support.scenario import edit, mend_cart
from tests.support.scenes import TESTED_PROJECT, WHICH, counting, on_the_real_tree


@pytest.fixture
def editor(shop, model):
    program("bwrap")
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.open("shop/cart.py")
        yield editor


def asked(editor, having):
    return editor.expect("lspAgent/questions", having)["params"]["questions"]


def answer(editor, question, text):
    editor.request("lspAgent/answer", {"question": question["id"], "text": text})


def test_two_sessions_ask_at_once_and_nothing_in_a_command_is_hidden(editor, model, shop):
    model.script(on_the_real_tree("touch made #\u202e\x1b[2K\r\n\ttrue"), say("Made."), when="Make it")
    model.script(WHICH, say("Painted."), when="Paint it")
    editor.request("lspAgent/send", {"text": "Make it"})
    asked(editor, "touch made")
    editor.request("lspAgent/send", {"text": "Paint it"})

    approval, question = asked(editor, "Which colour?")

    assert approval["detail"] == "touch made #<U+202E><U+001B>[2K<U+000D>\n⇥true"
    assert (approval["asker"], approval["options"]) == ("Make it", ["Allow once", "Deny"])
    assert sent(editor, "status")[-1]["activity"] == "needs you (2 questions)"
    assert (panel(editor)["activity"], panel(editor)["prompt"]) == ("Waiting for you", "Type your answer")
    with pytest.raises(Refused, match="Answer with one of"):
        answer(editor, approval, "yes")
    assert finish(editor, text="Green", session=question["session"])["message"] == "Painted."
    assert [item["text"] for item in panel(editor)["items"] if item["kind"] == "user"] == [
        "Paint it",
        "Green",
    ]
    assert not (shop / "made").exists()

    answer(editor, approval, "Allow once")
    editor.expect("lspAgent/ended", "Made.")
    assert ((shop / "made").exists(), sent(editor, "questions")[-1]) == (True, {"questions": []})


def test_a_declined_question_waits_for_a_reply_and_a_stop_withdraws_one(editor, model):
    model.script(WHICH, on_the_real_tree("true"))
    editor.request("lspAgent/send", {"text": "Paint it"})
    (question,) = asked(editor, "Which colour?")

    answer(editor, question, None)

    assert editor.expect("lspAgent/ended")["params"]["show"] == "panel"
    assert (panel(editor)["items"][-1]["title"], panel(editor)["prompt"]) == (
        "Waiting for your reply",
        "Type your answer",
    )
    assert sent(editor, "status")[-1]["phase"] == "needs_you"
    editor.request("lspAgent/send", {"text": "Blue", "session": question["session"]})
    (approval,) = asked(editor, "approval")
    editor.request("lspAgent/cancel", {})
    editor.expect("lspAgent/ended", "Cancelled")
    assert sent(editor, "questions")[-1] == {"questions": []}
    with pytest.raises(Refused, match="no longer open"):
        answer(editor, approval, "Allow once")


def test_a_trusted_projects_tests_fail_are_mended_and_a_comment_is_no_answer(editor, model, shop):
    write(shop, TESTED_PROJECT)
    model.script(counting(BROKEN, "return 0"), WHICH, counting("return 0", MENDED))
    editor.request("lspAgent/send", {"text": "Mend it"})
    (trust,) = asked(editor, "trust")
    assert (trust["session"], trust["detail"]) == (None, 'tests.command = "sh check.sh"')

    answer(editor, trust, "Trust")

    (question,) = asked(editor, "Which colour?")
    running, failed, _ = sent(editor, "review")
    assert [(each["label"], each["tone"]) for each in (running, failed)] == [
        ("verified · tests running", "normal"),
        ("verified · tests failed: test_cart.py::test_count", "error"),
    ]
    assert failed["tests"]["lines"] == ["Failed: test_cart.py::test_count"]
    assert "assert 0 == 3" in failed["tests"]["text"]
    editor.expect("lspAgent/ended", "The tests fail")
    comment = {"text": "Not zero", "session": failed["session"], "hunk": failed["files"][0]["hunks"][0]["id"]}
    editor.request("lspAgent/send", comment)
    editor.expect("lspAgent/panel", "Not zero")
    answer(editor, question, "Red")

    assert editor.expect("lspAgent/review", "tests passed")["params"]["tone"] == "good"
    editor.expect("lspAgent/status", "tests passed")
    assert model.requests[2].results[-1] == "The user answered: Red"
    assert "Not zero" in model.requests[2].tail
    titles = [item["title"] for item in panel(editor)["items"] if item["kind"] in ("tests", "notice")]
    assert [title[:12] for title in titles] == ["Tests failed", "The agent go", "Tests passed"]


def test_running_tests_can_be_stopped_and_the_edit_still_accepted(editor, model):
    configure(editor, tests={"command": "sleep 600"})
    model.script(mend_cart())
    finish(editor, text="Mend it")
    assert panel(editor)["activity"] == "Running the tests"
    assert sent(editor, "status")[-1]["activity"] == "1 hunk to review · tests running"

    editor.request("lspAgent/cancel", {})

    review = editor.expect("lspAgent/review", "tests not run")["params"]
    assert (review["label"], review["tone"]) == ("verified · tests not run", "warning")
    decide(editor, "accept", *review["files"][0]["hunks"])
    assert MENDED in editor.text("shop/cart.py")


def test_an_edit_that_the_mode_accepts_is_not_put_down_to_the_user(editor, model):
    configure(editor, tests={"command": "true"}, mode="accept_verified")
    model.script(mend_cart())

    editor.request("lspAgent/send", {"text": "Mend it"})

    editor.expect("lspAgent/ended", "Accepted the change at shop/cart.py:12 for you")
    editor.expect("lspAgent/panel", "for you")
    assert MENDED in editor.text("shop/cart.py")
    assert not [item for item in panel(editor)["items"] if item["title"].startswith("You ")]


def test_a_plugin_that_draws_no_questions_gets_them_as_standard_messages(shop, model):
    model.script(WHICH, say("Painted."))
    with Editor(shop, capabilities=PLUGIN | {"experimental": {"lspAgent": {"version": 1}}}) as editor:
        editor.request("lspAgent/send", {"text": "Paint it"})

        editor.answer(editor.expect("window/showMessageRequest", "Which colour?"), "Red")

        editor.expect("lspAgent/ended")
    assert model.requests[1].results == ["The user answered: Red"]


def test_a_labels_reason_comes_last_where_a_narrow_window_cuts_it(editor, model):
    configure(editor, tests={"command": "sleep 600"})
    model.script(edit("notes.rb", "", "puts 1\n", done="Noted."))

    finish(editor, text="Note it")

    assert sent(editor, "review")[-1]["label"].startswith("unchecked · tests running · notes.rb: ")
