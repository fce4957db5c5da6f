import json
import re
import shutil
import threading

import pytest

from tests.support.files import BROKEN, CART, MENDED, SHOP, contents, git, write
from tests.support.model_server import call, held
from tests.support.scenario import edit, mend_cart
from tests.support.scenes import ADDS_A_TEST, HALF_TESTED, UNIT_TESTS
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]

COMMENTED = "class Cart:  # of items"
TWO_HUNKS = call(
    "edit",
    edits=[
        {"path": "shop/cart.py", "old": "class Cart:", "new": COMMENTED},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
    ],
    done="Two things.",
)


def propose(window, step, hunks="1 hunk"):
    window.model.script(step)
    window.send("Change it")
    expect(window.status).to_contain_text(f"{hunks} to review")


def test_a_fix_is_previewed_follows_typing_and_is_decided_hunk_by_hunk(window):
    window.model.script(TWO_HUNKS)
    expect(window.editor.locator(".squiggly-error")).to_have_count(1)  # with no Python extension

    window.code_action(BROKEN, "Fix with agent")

    expect(window.status).to_contain_text("2 hunks to review")
    expect(window.controls.filter(has_text=re.compile(r"\d of 2 · verified"))).to_have_count(2)

    def new_line_is_under_the_old():  # a line has no box while it is being drawn again
        old, new = (window.line(text).bounding_box() for text in (BROKEN, MENDED))
        return old and new and (new["x"], new["y"]) == (old["x"], old["y"] + old["height"])

    window.until(new_line_is_under_the_old)
    assert window.read("shop/cart.py") == CART

    window.open("shop/cart.py")
    window.click_line("from shop.item")
    window.page.keyboard.type("# typed\n")
    expect(window.tree).to_contain_text("Line 13")
    window.lens("Show Diff", "2 of 2").click()
    expect(window.line(MENDED)).to_be_visible()
    expect(window.line("# typed")).to_be_visible()

    window.lens("Accept", "2 of 2").dblclick()
    expect(window.controls).to_have_count(1)
    expect(window.controls).to_contain_text("verified")
    window.lens("Reject").click()
    expect(window.controls).to_have_count(0)
    expect(window.line(COMMENTED)).to_have_count(0)
    expect(window.toasts).to_have_count(0)
    assert window.read("shop/cart.py") == CART, "unsaved typing was saved"

    window.click_line("# typed")
    window.press("Control+z")
    expect(window.line(BROKEN)).to_be_visible()
    expect(window.line("# typed")).to_be_visible()


def test_the_keyboard_does_a_whole_review_and_the_accepted_file_is_saved(window):
    window.model.script(TWO_HUNKS)
    window.click_line(BROKEN)
    window.press("Alt+a", "e")
    window.answer("Edit with Agent", "Mend it")
    expect(window.line(COMMENTED)).to_be_visible()
    cursor = window.page.locator('[id="status.editor.selection"]')
    expect(cursor).to_contain_text("Ln 13,")

    for key, line in (("k", 4), ("j", 13), ("j", 4)):
        window.press("Alt+a", key)
        expect(cursor).to_contain_text(f"Ln {line},")
    window.press("Alt+a", "n")
    expect(window.controls).to_have_count(1)
    window.input.fill("Half typed")
    window.press("Alt+a", "Enter")

    window.until(lambda: window.read("shop/cart.py") == CART.replace(BROKEN, MENDED))
    expect(window.input).to_have_value("Half typed")
    assert "Mend it" in window.model.requests[0].text


def test_a_comment_on_a_hunk_goes_back_to_the_agent(window):
    propose(window, mend_cart())
    window.model.script(edit("shop/cart.py", MENDED, "return len(self.items)", done="Lines."))

    window.lens("Comment").click()
    window.answer("Comment on Hunk", "Count lines instead")

    expect(window.line("return len(self.items)")).to_be_visible()
    assert f"{MENDED}\n\nCount lines instead" in window.model.requests[1].tail


def test_with_auto_save_an_edited_proposal_is_checked_again_and_a_bad_one_takes_a_second_step(window):
    saving = {"files.autoSave": "afterDelay", "files.autoSaveDelay": 200, "editor.formatOnSave": True}
    window.server.configure(saving | {"lspAgent.effort": "low"})
    expect(window.button("Effort: low")).to_be_visible()
    write(window.root, {"prices.json": '{"tea":1}\n'})
    edits = [
        {"path": "prices.json", "old": "1", "new": "2"},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
    ]
    propose(window, call("edit", edits=edits, done="Changed."), "2 hunks")

    window.lens("Edit").click()
    expect(window.editor.get_by_text("Save and Review")).to_be_visible()
    window.press("End")
    window.page.keyboard.insert_text(" + nothing")
    expect(window.status).to_contain_text("failing")
    window.editor.get_by_text("Save and Review").click()

    expect(window.controls).to_contain_text(re.compile("failing: .*new at shop/cart.py:12"))
    expect(window.editor.locator(".squiggly-error")).not_to_have_count(0)
    window.button("Accept All…").click()
    window.confirm("Cancel")
    assert (window.read("shop/cart.py"), window.read("prices.json")) == (CART, '{"tea":1}\n')
    window.button("Accept All…").click()
    window.confirm("Accept Anyway")
    window.until(lambda: window.read("shop/cart.py") == CART.replace(BROKEN, f"{MENDED} + nothing"))
    window.until(lambda: json.loads(window.read("prices.json") or "{}") == {"tea": 2})
    window.server.configure()
    expect(window.button("Effort: default")).to_be_visible()


def test_a_result_that_arrives_during_typing_in_another_file_is_a_notice(window):
    gate = threading.Event()
    window.model.script(held(mend_cart(), gate))
    window.code_action(BROKEN, "Fix with agent")
    window.until(lambda: window.model.requests)
    window.open("shop/item.py")
    window.click_line("class Item")
    window.page.keyboard.type("# be")
    expect(window.line("# be")).to_be_visible()

    gate.set()

    expect(window.toasts.filter(has_text="The agent's edit is ready (verified)")).to_be_visible()
    window.page.keyboard.type("fore\n")
    expect(window.line("# before")).to_be_visible()
    window.toasts.get_by_role("button", name="Review").click()
    expect(window.line(MENDED)).to_be_visible()


def test_accept_all_takes_every_task_and_says_what_it_left_out(window):
    propose(window, TWO_HUNKS, "2 hunks")
    window.run("LSP Agent: New Session")
    expect(window.panel.locator(".welcome")).to_be_visible()
    propose(window, edit("shop/cart.py", BROKEN, "return 0", done="None."), "3 hunks")
    expect(window.controls.filter(has_text=" of 3")).to_have_count(3)

    window.button("Accept All").click()

    expect(window.toasts.filter(has_text="It was not written")).to_be_visible()
    expect(window.controls).to_have_count(1)
    expect(window.controls).to_contain_text("conflict")
    expect(window.lens("Accept")).to_have_count(0)
    window.until(
        lambda: window.read("shop/cart.py") == CART.replace(BROKEN, MENDED).replace("class Cart:", COMMENTED)
    )


def test_a_new_file_exists_only_once_it_is_accepted(window):
    propose(window, edit("shop/tax.py", "", "RATE = 20\n", done="Added."))
    expect(window.line("RATE = 20")).to_be_visible()
    assert window.read("shop/tax.py") is None

    window.editor.get_by_role("button", name="Accept File").click()

    window.until(lambda: window.read("shop/tax.py") == "RATE = 20\n")


def test_a_rename_and_a_deletion_open_in_the_multi_file_diff(window):
    edits = [
        {"path": "shop/report.py", "move_to": "shop/summary.py"},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
        {"path": "shop/__init__.py", "delete": True},
    ]
    propose(window, call("edit", edits=edits, done="Moved."), "3 hunks")
    window.run("LSP Agent: Review All Files")
    expect(window.tab).to_contain_text("Agent's Edit (3 files)")
    expect(window.line(MENDED)).to_be_visible()

    window.decide_in_tree("Edit shop/cart.py", "Reject")
    expect(window.tab).to_contain_text("Agent's Edit (2 files)")
    window.editor.get_by_role("button", name="Accept This Edit").click()

    window.until(lambda: window.read("shop/summary.py") == SHOP["shop/report.py"])
    window.until(lambda: window.read("shop/__init__.py") is None)
    assert (window.read("shop/report.py"), window.read("shop/cart.py")) == (None, CART)
    expect(window.tab).not_to_contain_text("Agent's Edit")


def test_a_crashed_server_restarts_and_the_review_comes_back(window):
    propose(window, mend_cart())

    window.server.crash_agent()

    expect(window.controls).to_have_count(0)
    expect(window.controls).to_contain_text("verified")
    expect(window.panel.get_by_role("log")).to_contain_text("item_count returns an int.")
    window.button("Accept All").click()
    window.until(lambda: window.read("shop/cart.py") == CART.replace(BROKEN, MENDED))


def test_undo_takes_back_an_accept_of_every_kind_of_edit(window):
    write(window.root, {"notes.txt": "Keep me.\n", "run.sh": b"\xef\xbb\xbfecho ran\n"})
    (window.root / "run.sh").chmod(0o755)
    before = contents(window.root)
    edits = [
        {"path": "shop/report.py", "move_to": "shop/summary.py"},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
        {"path": "shop/tax.py", "old": "", "new": "RATE = 20\n"},
        {"path": "notes.txt", "delete": True},
        {"path": "run.sh", "delete": True},
    ]
    for path in ("notes.txt", "run.sh", "shop/cart.py"):
        window.open(path)
    propose(window, call("edit", edits=edits, done="Changed."), "5 hunks")
    window.button("Accept All").click()
    window.until(lambda: window.read("shop/tax.py") and MENDED in window.read("shop/cart.py"))
    expect(window.status).not_to_contain_text("to review")

    window.run("LSP Agent: Undo Accept")

    expect(window.panel.get_by_role("log")).to_contain_text("You undid 5 changes.")
    window.until(lambda: contents(window.root) == before)
    assert (window.root / "run.sh").stat().st_mode & 0o777 == 0o755

    # VS Code still holds the document of the file that the undo removed.
    propose(window, edit("shop/tax.py", "", "RATE = 19\n", done="Again."))
    window.button("Accept All").click()
    window.until(lambda: window.read("shop/tax.py") == "RATE = 19\n")


def test_the_panel_names_its_controls_and_keeps_the_focus_through_a_review(window):
    propose(window, mend_cart())
    expect(window.controls).to_contain_text("verified")
    expect(window.panel.get_by_role("link", name="shop/cart.py:12")).to_be_visible()
    tabs = window.panel.get_by_role("tablist", name="Pages")
    tabs.get_by_role("tab", selected=True).focus()
    order = [
        window.panel.get_by_role("tabpanel", name="Chat").locator(".scroller"),
        window.button("Copy message").first,
        *map(window.button, ("Edit message", "Retry turn 1", "Rewind to before turn 1")),
        window.panel.locator("summary", has_text="Reasoning"),
        window.panel.locator("summary", has_text="Edited shop/cart.py"),
        window.button("Copy message").last,
        window.panel.get_by_role("link", name="shop/cart.py:12"),
        *map(window.button, ("Accept All", "Reject All")),
    ]

    for control in order:
        window.press("Tab")
        expect(control).to_be_focused()
    window.press("Enter")

    expect(window.button("Reject All")).to_have_count(0)
    expect(window.input).to_be_focused()


def test_the_line_that_no_test_ran_is_marked_and_can_be_given_a_test(window, tmp_path):
    write(window.root, UNIT_TESTS)
    propose(window, HALF_TESTED)
    expect(window.controls).to_contain_text("tests ran 2 of 3 changed lines")
    window.until(lambda: "◌ not tested" in window.notes_on(MENDED))
    window.page.screenshot(path=tmp_path / "marked.png")
    window.model.script(ADDS_A_TEST)

    window.lens("Add a Test for This").click()

    expect(window.panel.locator("body")).to_contain_text("Tests ran 3 of 3 changed lines.")
    assert f"shop/cart.py:13: {MENDED}" in window.model.requests[1].tail


def test_the_undo_key_takes_back_all_of_an_accept(window):
    before = contents(window.root)
    edits = [
        {"path": "shop/report.py", "move_to": "shop/summary.py"},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
        {"path": "shop/tax.py", "old": "", "new": "RATE = 20\n"},
    ]
    propose(window, call("edit", edits=edits, done="Changed."), "3 hunks")
    window.button("Accept All").click()
    window.until(lambda: window.read("shop/tax.py") and MENDED in window.read("shop/cart.py"))
    window.open("shop/cart.py")

    window.click_line(MENDED)
    window.press("Control+z")

    expect(window.line(BROKEN)).to_be_visible()
    window.until(lambda: contents(window.root) == before)


def test_the_users_change_is_checked_fixed_committed_and_written_up(window, tmp_path):
    git(window.root, "init", "-q")
    git(window.root, "config", "user.name", "Test")
    git(window.root, "config", "user.email", "test@example.com")
    git(window.root, "add", ".")
    git(window.root, "commit", "-qm", "Start")
    write(
        window.root,
        {"shop/report.py": SHOP["shop/report.py"].replace("Cart\n\n", "Cart\n\nLIMIT: int = ''\n")},
    )
    window.run("LSP Agent: Check My Changes")
    expect(window.panel.locator(".answer")).to_contain_text("shop/report.py:3")
    window.page.screenshot(path=tmp_path / "checked.png")
    git(window.root, "commit", "-qam", "Add a limit")
    window.model.script(edit("shop/report.py", "''", "5", done="Give the limit a number."))

    window.send("/fix-changes HEAD~1")
    window.button("Accept All").click()
    window.button("Commit").click()
    expect(window.panel.locator(".notice").last).to_contain_text("Give the limit a number")
    window.button("Pull Request Text").click()

    expect(window.panel.locator(".answer").last).to_contain_text("What changed")
    assert git(window.root, "log", "-1", "--format=%s") == b"Give the limit a number\n"
    shutil.rmtree(window.root / ".git")  # the window is shared
