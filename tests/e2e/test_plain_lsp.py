import threading

import pytest

from tests.support.editor import Editor, file_of, span
from tests.support.files import BROKEN, CART, MENDED, SHOP, contents, write
from tests.support.model_server import call, held, say
from tests.support.scenario import edit, mend_cart

QUESTION = "window/showMessageRequest"
ERROR = {"range": span(11, 15, end=61), "severity": 1, "source": "Pylance", "message": '"str" is not "int"'}


@pytest.fixture
def editor(shop, model):
    with Editor(shop) as editor:
        editor.open("shop/cart.py")
        yield editor


def ask_for_fix(editor, path="shop/cart.py", error=ERROR):
    assert editor.pick(editor.actions(path, error["range"], [error]), "Fix") is None
    return editor.expect(QUESTION)


def titles(actions):
    return [title.split(" with agent")[0] for title in actions]


def not_supported(_):
    raise NotImplementedError


def test_an_accept_can_be_undone_by_command(editor, model):
    model.script(mend_cart())
    editor.answer(ask_for_fix(editor), "Accept")
    editor.expect("workspace/applyEdit")

    editor.execute("lspAgent.undo", {"wholeTurn": True})

    editor.expect("window/showMessage", "Undid the change at shop/cart.py:12.")
    assert editor.text("shop/cart.py") == CART


def test_actions_are_offered_on_diagnostics_selections_and_headers_only(editor, model):
    def offered(*place, **context):
        return titles(editor.actions("shop/cart.py", span(*place), **context))

    on_code = ["Explain", "Edit selection", "Generate tests", "Document"]
    assert offered(11, 20, diagnostics=[ERROR]) == ["Fix", "Fix all in this file", "Explain"]
    assert offered(7, 9) == offered(8, 0, 9, 0) == on_code
    editor.open("shop/item.py")
    assert editor.actions("shop/item.py", span(5, 4)) == {}
    assert offered(8, 9) == offered(1, 0) == []
    assert offered(7, 9, only=["quickfix"]) == []
    assert model.requests == []


def test_when_the_editor_sends_no_diagnostics_our_checkers_say_where_fix_belongs(editor):
    def offered(line):
        """Asked again for as long as the checkers are starting."""
        asked = (editor.actions("shop/cart.py", span(line, 0), triggerKind=1) for _ in range(20))
        return list(next(actions for actions in asked if "Fix with agent" not in actions))

    assert offered(11)[0].startswith("Fix with agent: Return type does not match")
    assert offered(8) == []


def test_a_fix_shows_progress_a_diff_and_the_verdict_then_applies_one_versioned_edit(editor, model, shop):
    model.script(mend_cart())

    question = ask_for_fix(editor)

    assert question["params"]["message"].startswith("lsp-agent: verified. item_count returns an int.")
    assert [action["title"] for action in question["params"]["actions"]] == ["Accept", "Reject"]
    assert f"+        {MENDED}" in file_of(editor.expect("window/showDocument")["params"]["uri"]).read_text()
    editor.expect("$/progress", '"end"')
    assert editor.text("shop/cart.py") == CART

    editor.answer(question, "Accept")
    (change,) = editor.expect("workspace/applyEdit")["params"]["edit"]["documentChanges"]
    assert change["textDocument"] == {"uri": editor.uri("shop/cart.py"), "version": 1}
    assert editor.text("shop/cart.py") == CART.replace(BROKEN, MENDED)
    assert (shop / "shop/cart.py").read_text() == CART


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 19), ("utf-16", 16), ("utf-32", 15)])
def test_positions_hold_after_emoji_and_form_feeds(shop, model, encoding, column):
    write(shop, {"é #1%.py": ""})
    model.script(edit("é #1%.py", "int = None", "int = 1", done="One."))
    with Editor(shop, encoding=encoding) as editor:
        editor.open("é #1%.py", '# a\f\u2028b\r\ns = "μ😀"; x: t = None')
        editor.change("é #1%.py", (span(1, column - 2), "in"))
        editor.answer(
            ask_for_fix(editor, "é #1%.py", ERROR | {"range": span(1, column + 4, end=99)}), "Accept"
        )
        editor.expect("workspace/applyEdit")

        assert editor.capabilities["positionEncoding"] == encoding
        assert editor.text("é #1%.py") == '# a\f\u2028b\r\ns = "μ😀"; x: int = 1'


def test_typing_while_the_question_is_open_is_kept(editor, model):
    model.script(mend_cart())
    question = ask_for_fix(editor)

    editor.change("shop/cart.py", (span(0, 0), "# typed\n"))
    editor.answer(question, "Accept")
    editor.expect("workspace/applyEdit")

    assert editor.text("shop/cart.py") == "# typed\n" + CART.replace(BROKEN, MENDED)


def test_an_editor_that_cannot_ask_reviews_hunk_by_hunk_through_code_actions(editor, model):
    editor.handlers[QUESTION] = not_supported
    edits = [{"old": "class Cart:", "new": "class Cart:  # of items"}, {"old": BROKEN, "new": MENDED}]
    model.script(call("edit", edits=[{"path": "shop/cart.py", **item} for item in edits], done="Two."))
    ask_for_fix(editor)
    editor.expect("window/showMessage", "from the code actions")

    on_hunk = editor.actions("shop/cart.py", span(11, 0))
    assert "Accept the agent's edit to shop/cart.py (verified)" in on_hunk
    editor.pick(on_hunk, "Accept only this hunk")
    editor.expect("workspace/applyEdit")
    editor.pick(on_hunk, "Reject the")
    editor.pick(on_hunk, "Accept the")

    editor.expect("window/showMessage", "review is over")
    assert editor.text("shop/cart.py") == CART.replace(BROKEN, MENDED)
    assert editor.actions("shop/cart.py", span(11, 0)) == {}


@pytest.mark.parametrize("applied", [False, True], ids=["refused", "skipped but called applied"])
def test_an_edit_that_did_not_land_stays_pending(editor, model, applied):
    model.script(mend_cart())
    editor.handlers["workspace/applyEdit"] = lambda _: {"applied": applied}
    editor.answer(ask_for_fix(editor), "Accept")
    editor.expect("workspace/applyEdit")
    editor.expect("window/showMessage", "Try again")

    editor.handlers["workspace/applyEdit"] = editor.apply
    editor.pick(editor.actions("shop/cart.py", span(0, 0)), "Accept")
    editor.expect("workspace/applyEdit")

    assert MENDED in editor.text("shop/cart.py")


def test_a_file_that_was_written_directly_is_put_back_when_the_editor_refuses_the_rest(editor, model, shop):
    write(shop, {"run.sh": "echo 1\n"})
    (shop / "run.sh").chmod(0o755)
    before = contents(shop)
    edits = [{"path": "run.sh", "move_to": "real.sh"}, {"path": "run.sh", "old": "", "new": "./real.sh\n"}]
    model.script(call("edit", edits=edits, done="Moved."))
    editor.handlers["workspace/applyEdit"] = lambda _: {"applied": False}
    editor.execute("lspAgent.ask", {"instruction": "Move it"})

    editor.answer(editor.expect("window/showMessageRequest"), "Accept")

    editor.expect("window/showMessage", "Try again. Nothing was changed.")
    assert contents(shop) == before


def test_new_renamed_and_deleted_files_go_through_the_editor(editor, model, shop):
    edits = [
        {"path": "tests/test_cart.py", "old": "", "new": "def test_nothing() -> None: ...\n"},
        {"path": "shop/report.py", "move_to": "shop/reports.py"},
        {"path": "shop/__init__.py", "delete": True},
    ]
    model.script(call("edit", edits=edits, done="Added tests."))

    editor.pick(editor.actions("shop/cart.py", span(7, 9)), "Generate tests")
    editor.answer(editor.expect(QUESTION, "verified"), "Accept")
    editor.expect("workspace/applyEdit")

    assert "Write tests for the code at shop/cart.py:8-9" in model.requests[0].text
    assert sorted(contents(shop)) == ["shop/cart.py", "shop/item.py", "shop/reports.py", "tests/test_cart.py"]
    assert editor.text("tests/test_cart.py").startswith("def test_nothing")


def test_explain_is_read_only_and_its_links_are_inert(editor, model):
    model.script(mend_cart(), say("It returns text. [Click](command:anything)"))

    editor.pick(editor.actions("shop/cart.py", ERROR["range"], [ERROR]), "Explain")

    assert editor.expect("window/showMessage")["params"]["message"].endswith("[Click] (command:anything)")
    assert '"str" is not "int"' in model.requests[0].text
    assert "read-only" in model.requests[1].results[0]


def test_a_long_answer_opens_as_a_document(editor, model):
    model.script(say("Carts. " * 100))

    editor.execute("lspAgent.ask", {"instruction": "Tell me all"})

    assert (
        file_of(editor.expect("window/showDocument")["params"]["uri"]).read_text().startswith("Carts. Carts.")
    )


def test_progress_can_be_cancelled_and_actions_answer_meanwhile(editor, model):
    model.script(held(mend_cart(), threading.Event()))
    editor.execute("lspAgent.edit", {"uri": editor.uri("shop/cart.py"), "range": span(11, 0, 12, 0)})
    token = editor.expect("$/progress", "Thinking")["params"]["token"]
    model.wait_for_requests(1)

    assert list(editor.actions("shop/cart.py", span(1, 0))) == ["Cancel the agent's task: Edit"]
    editor.notify("window/workDoneProgress/cancel", {"token": token})

    editor.expect("window/showMessage", "Cancelled")
    editor.expect("$/progress", '"end"')


def test_each_root_has_its_own_files_and_settings(shop, model, monkeypatch):
    other = shop.parent / "other"
    write(other, {"a.py": "a: int = None\n", ".lsp-agent/config.toml": 'edit_format = "patch"'})
    model.script(edit("a.py", "None", "0", done="Zero."), when="a.py:1")
    model.script(mend_cart(), when="shop/cart.py:12")
    with Editor(shop, other) as editor:
        for path in ("shop/cart.py", other / "a.py"):
            editor.execute("lspAgent.fix", {"uri": editor.uri(path)})
        for summary in ("Zero", "item_count"):
            editor.answer(editor.expect(QUESTION, summary), "Accept")
            editor.expect("workspace/applyEdit")

        assert (editor.text(other / "a.py"), MENDED in editor.text("shop/cart.py")) == ("a: int = 0\n", True)
    assert {"a.py:1" in request.text: "apply_patch" in request.tools for request in model.requests} == {
        True: True,
        False: False,
    }


def test_a_review_comes_back_after_the_server_is_killed(shop, model):
    model.script(mend_cart())
    with Editor(shop) as editor:
        editor.open("shop/cart.py")
        ask_for_fix(editor)
        editor.process.kill()
        editor.process.wait()

    with Editor(shop) as editor:
        editor.answer(editor.expect(QUESTION, "verified"), "Accept")
        editor.expect("workspace/applyEdit")
        assert MENDED in editor.text("shop/cart.py")


def test_mistakes_get_a_message_and_the_server_goes_on(shop):
    with Editor(shop, capabilities={}, options={"settings": {"modell": "x"}}) as editor:
        editor.execute("lspAgent.fix")
        editor.expect("window/showMessage", "The nearest is model")
        editor.notify("workspace/didChangeConfiguration", {"settings": {"lspAgent": {}}})
        editor.execute("lspAgent.fix", {"range": "all"})
        editor.expect("window/showMessage", "wrong argument")
        editor.execute("lspAgent.fix", {"uri": "untitled:1"})
        editor.expect("window/showMessage", "Save the document first")
        editor.execute("lspAgent.fix")
        editor.expect("window/showMessage", "needs a model")

    assert editor.process.returncode == 0
    assert contents(shop) == {path: text.encode() for path, text in SHOP.items()}


def test_an_old_question_accepts_only_what_it_showed(editor, model):
    model.script(mend_cart(), edit("shop/cart.py", "def add", "def put", done="Renamed."))
    old_question = ask_for_fix(editor)
    editor.execute("lspAgent.ask", {"session": "last", "instruction": "Rename add"})
    editor.expect(QUESTION, "Renamed")

    editor.answer(old_question, "Accept")
    editor.expect("workspace/applyEdit")

    assert editor.text("shop/cart.py") == CART.replace(BROKEN, MENDED)


def test_the_server_ends_with_its_input_even_in_the_middle_of_an_accept(editor, model):
    model.script(mend_cart())
    del editor.handlers["workspace/applyEdit"]
    editor.answer(ask_for_fix(editor), "Accept")
    editor.expect("workspace/applyEdit")

    editor.process.stdin.close()

    assert editor.process.wait(timeout=60) == 0
