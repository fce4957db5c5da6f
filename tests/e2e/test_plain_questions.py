"""Questions and tests, in an editor with no plugin."""

import pytest

from tests.support.editor import Editor, file_of, span
from tests.support.environment import program
from tests.support.files import BROKEN, MENDED, write
from tests.support.model_server import call, say
from tests.support.plugin import configure
from tests.support.scenario import mend_cart
from tests.support.scenes import TESTED_PROJECT, WHICH, counting, on_the_real_tree

QUESTION = "window/showMessageRequest"


@pytest.fixture
def editor(shop, model):
    program("bwrap")
    with Editor(shop) as editor:
        editor.open("shop/cart.py")
        editor.ask = lambda words: editor.execute("lspAgent.ask", {"instruction": words})
        yield editor


def not_supported(_):
    raise NotImplementedError


def offered(editor):
    return editor.actions("shop/cart.py", span(1, 0))


def test_approvals_and_options_are_messages_and_a_long_command_is_opened_whole(editor, model, shop):
    long = f"touch two\n{'true; ' * 100}"
    model.script(on_the_real_tree("touch one"), on_the_real_tree(long), WHICH, call("ask", question="Why?"))
    editor.ask("Go")

    editor.answer(editor.expect(QUESTION, "touch one"), "Allow once")
    opened = file_of(editor.expect("window/showDocument")["params"]["uri"])
    assert long.replace("\n", "\n| ") in opened.read_text()
    editor.answer(editor.expect(QUESTION, opened.name), None)
    editor.answer(editor.expect(QUESTION, "Which colour?"), "Blue")

    editor.expect("window/showMessage", "Why?")
    assert [file.name for file in shop.iterdir() if file.is_file()] == ["one"]
    assert model.requests[3].results[-1] == "The user answered: Blue"


def test_with_no_messages_a_yes_is_a_code_action_once_the_command_was_shown(editor, model, shop):
    editor.handlers[QUESTION] = not_supported
    model.script(on_the_real_tree("touch one"), say("Made."))
    editor.ask("Go")
    editor.expect("window/showMessage", "needs you")
    assert [*offered(editor)][:2] == ["Show the agent's question: touch one", "Deny: touch one"]

    editor.pick(offered(editor), "Show the agent's question")
    editor.expect("window/showDocument")
    editor.pick(offered(editor), "Allow once")

    editor.expect("window/showMessage", "Made.")
    assert ((shop / "one").exists(), offered(editor)) == (True, {})


def test_a_command_that_cannot_be_shown_whole_is_not_run(editor, model, shop):
    editor.handlers["window/showDocument"] = not_supported
    model.script(on_the_real_tree("true\ntouch one"), say("I may not."))

    editor.ask("Go")

    editor.expect("window/showMessage", "cannot show all")
    editor.expect("window/showMessage", "I may not.")
    assert not (shop / "one").exists()


def test_a_failure_of_the_tests_is_told_and_the_one_question_names_their_result(editor, model, shop):
    write(shop, TESTED_PROJECT)
    model.script(counting(BROKEN, "return 0"), counting("return 0", MENDED))
    editor.ask("Mend it")

    editor.answer(editor.expect(QUESTION, "sh check.sh"), "Trust")

    editor.expect("window/showMessage", "Tests running")
    editor.expect("window/showMessage", "test_cart.py::test_count")
    question = editor.expect(QUESTION)
    assert question["params"]["message"].startswith("lsp-agent: verified. Tests passed (sh check.sh)")
    editor.answer(question, "Accept")
    editor.expect("workspace/applyEdit")
    assert MENDED in editor.text("shop/cart.py")


def test_running_tests_are_cancelled_from_the_code_actions(editor, model):
    configure(editor, tests={"command": "sleep 600"})
    model.script(mend_cart())
    editor.ask("Mend it")
    editor.expect("window/showMessage", "Tests running")
    assert "Accept the agent's edit to shop/cart.py (verified, tests running)" in offered(editor)

    editor.pick(offered(editor), "Cancel the agent's task: Tests")

    assert "Tests not run" in editor.expect(QUESTION)["params"]["message"]


def test_an_edit_that_the_mode_accepts_is_told_and_not_asked_about(editor, model):
    configure(editor, mode="accept_verified")
    model.script(mend_cart(), WHICH)
    editor.ask("Mend it")

    editor.expect("window/showMessage", "Accepted the change at shop/cart.py:12 for you")

    editor.ask("Paint it")
    assert "Which colour?" in editor.expect(QUESTION)["params"]["message"]
