"""What the plugins' review and panel rest on: our diagnostics, edited proposals, next steps and deltas."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.cli import lsp_agent
from tests.support.editor import Editor, Refused, span
from tests.support.environment import program
from tests.support.files import BROKEN, CART, MENDED, write
from tests.support.model_server import call, say
from tests.support.plugin import PLUGIN, configure, decide, finish, panel, sent
from tests.support.scenario import edit, mend_cart
from tests.support.scenes import UNIT_TESTS

PUBLISH = "textDocument/publishDiagnostics"
NONE = '"diagnostics": []'
WRONG = "return undefined_count"


@pytest.fixture
def editor(shop, model):
    with Editor(shop, capabilities=PLUGIN) as editor:
        editor.open("shop/cart.py")
        yield editor


def others_report(editor, *diagnostics, **more):
    params = {"uri": editor.uri("shop/cart.py"), "diagnostics": diagnostics, **more}
    editor.notify("lspAgent/diagnostics", params)


def amend(editor, session, old, new):
    where = {"session": session, "path": "shop/cart.py"}
    before = editor.request("lspAgent/preview", where)["after"]
    editor.request("lspAgent/amend", where | {"before": before, "after": before.replace(old, new)})


def test_our_errors_follow_typing_until_another_server_checks_the_language(editor):
    (found,) = editor.expect(PUBLISH)["params"]["diagnostics"]
    assert (found["source"], found["range"]["start"]["line"]) == ("ty (lsp-agent)", 11)

    # Neither our own, which an editor forwards too, nor a spelling checker's stands in for ours.
    others_report(editor, found, {"range": span(0, 0), "severity": 3, "source": "cSpell", "message": "Typo"})
    editor.change("shop/cart.py", (span(0, 0), "# typed\n"))
    (moved,) = editor.expect(PUBLISH)["params"]["diagnostics"]
    assert moved["range"]["start"]["line"] == 12

    others_report(editor, {"range": span(0, 0), "severity": 1, "source": "Pyright", "message": "Theirs"})
    editor.expect(PUBLISH, NONE)


def test_a_plugin_can_say_that_a_file_is_served_and_the_setting_overrules_it(editor):
    editor.expect(PUBLISH, "lsp-agent")
    others_report(editor, isServed=True)
    editor.expect(PUBLISH, NONE)

    configure(editor, diagnostics="on")
    editor.expect(PUBLISH, "lsp-agent")

    others_report(editor, {"range": span(11, 8), "severity": 1, "source": "Other", "message": "A twin"})
    editor.expect(PUBLISH, NONE)


def test_a_plain_editor_can_turn_our_errors_on(shop):
    with Editor(shop, options={"settings": {"diagnostics": "on"}}) as editor:
        editor.open("shop/cart.py")
        editor.expect(PUBLISH, "lsp-agent")
        configure(editor, diagnostics="auto")
        editor.expect(PUBLISH, NONE)


def test_an_edited_proposal_is_checked_again_and_the_model_is_told(editor, model, shop):
    model.script(mend_cart(), say("Seen."))
    session = finish(editor, text="Mend it")["session"]

    amend(editor, session, MENDED, WRONG)

    review = editor.expect("lspAgent/review", '"standing": "failing"')["params"]
    (hunk,) = review["files"][0]["hunks"]
    assert hunk["errors"][0]["span"] == {"line": 0, "start": 15, "end": 30}
    assert "undefined_count" in review["caution"]
    assert editor.expect("lspAgent/status", "failing")["params"]["standing"] == "failing"
    assert (editor.text("shop/cart.py"), (shop / "shop/cart.py").read_text()) == (CART, CART)

    amend(editor, session, WRONG, "return len(self.items)")
    finish(editor, text="Look", session=session)
    assert "The proposal for shop/cart.py was edited by hand." in model.requests[1].tail


def test_an_edit_of_an_older_proposal_is_merged_or_refused(editor, model):
    model.script(mend_cart())
    where = {"session": finish(editor, text="Mend it")["session"], "path": "shop/cart.py"}
    before = editor.request("lspAgent/preview", where)["after"]
    editor.change("shop/cart.py", (span(0, 0), "# typed\n"))

    editor.request("lspAgent/amend", where | {"before": before, "after": before.replace(MENDED, "return 1")})

    assert editor.request("lspAgent/preview", where)["after"] == "# typed\n" + CART.replace(
        BROKEN, "return 1"
    )
    with pytest.raises(Refused, match="has changed on the lines that you edited"):
        editor.request("lspAgent/amend", where | {"before": before, "after": before.replace(MENDED, WRONG)})


def test_tests_that_typing_made_stale_can_be_run_again(editor, model, shop):
    program("bwrap")
    write(shop, UNIT_TESTS)
    model.script(mend_cart())
    session = finish(editor, text="Mend it")["session"]
    assert not editor.expect("lspAgent/review", "tests passed")["params"]["canRunTests"]
    editor.change("shop/cart.py", (span(0, 0), "# typed\n"))
    editor.expect("lspAgent/review", '"canRunTests": true')

    editor.request("lspAgent/runTests", {"session": session})

    editor.expect("lspAgent/review", "tests passed")


def test_a_fix_that_had_no_model_is_retried_once_there_is_one(editor, model):
    editor.request("lspAgent/choose", {"model": "openrouter:some/model"})
    editor.execute("lspAgent.fix", {"uri": editor.uri("shop/cart.py")})
    editor.expect("lspAgent/ended", "key")
    steps = panel(editor)["steps"]
    assert [step["action"] for step in steps] == ["set_key", "choose_model"]
    model.script(mend_cart())

    editor.request("lspAgent/choose", {"model": "default"})

    assert finish(editor, session=panel(editor)["session"], text=steps[1]["message"])["show"] == "review"
    assert (panel(editor)["steps"], sent(editor, "status")[-1]["phase"]) == ([], "review")


def test_a_message_is_edited_retried_and_its_session_renamed_and_deleted(editor, model, shop):
    model.script(say("One."), say("Two."), say("Three."))
    session = finish(editor, text="First")["session"]

    finish(editor, text="Second", session=session, replacesTurn=1)
    finish(editor, text="/retry", session=session)

    said = [item["text"] for item in panel(editor)["items"] if item["kind"] in ("user", "answer")]
    assert said == ["Second", "Three."]
    assert "First" not in model.requests[2].text and "Two." not in model.requests[2].text
    editor.request("lspAgent/send", {"text": "/rename A  title", "session": session})
    editor.wait(lambda _: panel(editor)["title"] == "A title" and panel(editor)["activity"] is None)
    assert lsp_agent(shop, "sessions", "--json").json[0]["title"] == "A title"
    editor.request("lspAgent/send", {"text": "/delete", "session": session})
    editor.wait(lambda _: panel(editor)["session"] is None)
    assert lsp_agent(shop, "sessions", "--json").json == []


def test_a_session_with_a_pending_edit_is_not_deleted_and_a_rejected_one_is_called_so(editor, model):
    model.script(mend_cart())
    session = finish(editor, text="Mend it")["session"]
    tool = next(item for item in panel(editor)["items"] if item["kind"] == "tool")
    assert (tool["title"], tool["isDiff"]) == ("Edited shop/cart.py", True)
    assert f"-        {BROKEN}\n+        {MENDED}" in tool["text"]

    editor.request("lspAgent/send", {"text": "/delete", "session": session})

    editor.expect("lspAgent/ended", "Accept or reject its edit first")
    decide(editor, "reject", *sent(editor, "review")[-1]["files"][0]["hunks"])
    assert "· rejected ·" in editor.request("lspAgent/sessions", {})["sessions"][0]["detail"]


def test_help_asks_no_model_and_a_missing_file_is_named(editor, model):
    assert "/rewind" in finish(editor, text="/help")["message"] + panel(editor)["items"][-1]["text"]
    model.script(say("No such file."))

    finish(editor, text="Compare @nope.py, @cart.py:3 and @app.route")

    warnings = [
        each["params"]["message"] for each in editor.received if each.get("method") == "window/showMessage"
    ]
    assert len(warnings) == 1 and "@nope.py" in warnings[0]


def test_only_the_projects_own_lines_are_places(editor, shop):
    write(shop, {"my notes/a b.md": "", "one/twin.py": "", "two/twin.py": ""})
    text = (
        "See cart.py:4, [x](shop/item.py:5), item.py#L7, `shop/__init__.py:1` and my notes/a b.md:2. "
        "[y](shop/report.py) Not example.com:8080, twin.py:1 or ../secret.py:1."
    )

    places = editor.request("lspAgent/places", {"text": text})["places"]

    assert [(each["text"], each["uri"], each["line"]) for each in places] == [
        ("cart.py:4", editor.uri("shop/cart.py"), 3),
        ("shop/item.py:5", editor.uri("shop/item.py"), 4),
        ("item.py#L7", editor.uri("shop/item.py"), 6),
        ("shop/__init__.py:1", editor.uri("shop/__init__.py"), 0),
        ("my notes/a b.md:2", editor.uri("my notes/a b.md"), 1),
        ("shop/report.py", editor.uri("shop/report.py"), 0),
    ]


def test_an_accept_names_the_files_to_save_and_a_partial_undo_is_noticed(editor, model):
    editor.change("shop/cart.py", (span(0, 0), "# typed\n"))
    edits = [
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
        {"path": "shop/report.py", "move_to": "shop/summary.py"},
    ]
    model.script(call("edit", edits=edits, done="Done."))
    finish(editor, text="Change both")

    decide(
        editor, "accept", *(hunk for file in sent(editor, "review")[-1]["files"] for hunk in file["hunks"])
    )
    editor.expect("window/showMessage", "Save shop/cart.py to complete the change")
    editor.change("shop/cart.py", (span(12, 8, end=8 + len(MENDED)), BROKEN))

    assert editor.expect("lspAgent/ended", "only a part")["params"]["offersUndo"]


@pytest.mark.skipif(sys.platform != "linux", reason="each system has its own program")
def test_a_system_notice_that_cannot_be_shown_is_said_once(shop, model, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    model.script(edit("notes.txt", "", "A note.\n", done="Noted."))
    with Editor(shop, capabilities=PLUGIN, options={"settings": {"notify": "system"}}) as editor:
        finish(editor, text="Note it")

        editor.expect("window/showMessage", "notify needs notify-send")


@pytest.mark.skipif(sys.platform != "linux", reason="each system has its own program")
def test_a_finished_task_calls_the_systems_notifier(shop, model, monkeypatch, tmp_path):
    """The program stands in for a desktop, which the tests do not have."""
    os.mkfifo(shown := tmp_path / "shown")
    write(tmp_path, {"bin/notify-send": f'#!/bin/sh\necho "$@" > {shown}\n'})
    (tmp_path / "bin/notify-send").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    model.script(say("Done."))
    with Editor(shop, capabilities=PLUGIN, options={"settings": {"notify": "system"}}) as editor:
        finish(editor, text="Go")

        assert shown.read_text() == "lsp-agent A task has finished.\n"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    ],
    ids=["crlf", "bom", "no last line end", "latin-1"],
)
def test_an_edited_proposal_keeps_the_way_that_its_file_is_saved(shop, model, saved):
    (shop / "shop/cart.py").write_bytes(saved(f"# café\n{CART}"))
    model.script(mend_cart())
    with Editor(shop, capabilities=PLUGIN) as editor:
        session = finish(editor, text="Mend it")["session"]
        amend(editor, session, MENDED, "return 1")
        editor.expect("lspAgent/review", "return 1")

    assert lsp_agent(shop, "run", "--resume", "last", "--apply").code == 0
    assert (shop / "shop/cart.py").read_bytes() == saved(f"# café\n{CART}".replace(BROKEN, "return 1"))


def test_a_checker_that_was_missing_is_asked_again_once_it_is_installed(shop, model):
    late = shop / "mypy"
    write(shop, {"mypy.ini": "[mypy]\n"})
    settings = {"checkers": {"mypy": {"command": [str(late)]}}}
    model.script(mend_cart())
    with Editor(shop, capabilities=PLUGIN, options={"settings": settings}) as editor:
        session = finish(editor, text="Mend it")["session"]
        (step,) = panel(editor)["steps"]
        assert step["title"] == "Check Again"
        late.symlink_to(Path(sys.executable).with_name("mypy"))

        editor.request("lspAgent/send", {"session": session, "text": step["message"]})

        editor.expect("lspAgent/review", '"standing": "verified"')
    assert len(model.requests) == 1
