import re

import pytest

from tests.support.files import BROKEN, CART, MENDED, SHOP, contents, write
from tests.support.model_server import call
from tests.support.scenario import edit, mend_cart
from tests.support.scenes import ADDS_A_TEST, HALF_TESTED, UNIT_TESTS
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]

DIRTY = re.compile(r"\bdirty\b")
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

    window.code_action(BROKEN, "Fix with agent")

    mending = window.threads.filter(has_text=MENDED)
    expect(window.status).to_contain_text("2 hunks to review")
    expect(mending).to_contain_text("verified")
    expect(window.line(BROKEN)).to_be_visible()
    expect(window.tab).not_to_have_class(DIRTY)

    window.click_line("from shop.item")
    window.page.keyboard.type("# typed\n")
    expect(window.line("# typed")).to_be_visible()
    window.until(lambda: 0 < mending.bounding_box()["y"] - window.line(BROKEN).bounding_box()["y"] < 36)

    mending.get_by_role("button", name="Accept Hunk").click()
    expect(window.line(MENDED)).to_be_visible()
    expect(window.threads).to_have_count(1)
    expect(window.threads).to_contain_text("verified")

    window.threads.get_by_role("button", name="Reject Hunk").click()
    expect(window.threads).to_have_count(0)
    expect(window.line(COMMENTED)).to_have_count(0)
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
    expect(window.threads).to_have_count(2)
    cursor = window.page.locator('[id="status.editor.selection"]')
    expect(cursor).to_contain_text("Ln 12,")

    for key, line in (("k", 4), ("j", 12), ("j", 4)):
        window.press("Alt+a", key)
        expect(cursor).to_contain_text(f"Ln {line},")
    window.press("Alt+a", "n")
    expect(window.threads).to_have_count(1)
    window.press("Alt+a", "Shift+y")

    window.until(lambda: window.read("shop/cart.py") == CART.replace(BROKEN, MENDED))
    assert "Mend it" in window.model.requests[0].text


def test_a_comment_on_a_hunk_goes_back_to_the_agent(window):
    propose(window, mend_cart())
    window.model.script(edit("shop/cart.py", MENDED, "return len(self.items)", done="Lines."))

    window.threads.get_by_role("button", name="Comment on Hunk").click()
    window.answer("Comment on Hunk", "Count lines instead")

    expect(window.threads).to_contain_text("return len(self.items)")
    assert f"{MENDED}\n\nCount lines instead" in window.model.requests[1].tail


def test_typing_in_a_hunk_makes_it_a_conflict(window):
    propose(window, mend_cart())

    window.click_line(BROKEN)
    window.press("End")
    window.page.keyboard.type(" + 1")

    expect(window.threads).to_contain_text("conflict")
    expect(window.threads.get_by_role("button", name="Accept Hunk")).to_have_count(0)


def test_a_long_hunk_opens_in_the_review_document(window):
    steps = "".join(f"# step {number}\n        " for number in range(15)) + MENDED
    propose(window, edit("shop/cart.py", BROKEN, steps, done="Explained."))

    expect(window.line("# step 0")).to_be_visible()
    expect(window.line(BROKEN)).to_be_visible()
    expect(window.editor.locator(".codelens-decoration")).to_contain_text("verified")
    window.editor.locator(".codelens-decoration a", has_text="Accept").click()

    window.until(lambda: window.read("shop/cart.py") == CART.replace(BROKEN, steps))
    expect(window.editor.locator(".tab")).to_have_count(1)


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
    expect(window.tab).to_contain_text("Agent's Edit (3 files)")
    expect(window.line(MENDED)).to_be_visible()

    window.button("Reject shop/cart.py").click()
    expect(window.tab).to_contain_text("Agent's Edit (2 files)")
    window.editor.get_by_role("button", name="Accept All").click()

    window.until(lambda: window.read("shop/summary.py") == SHOP["shop/report.py"])
    window.until(lambda: window.read("shop/__init__.py") is None)
    assert (window.read("shop/report.py"), window.read("shop/cart.py")) == (None, CART)
    expect(window.tab).not_to_contain_text("Agent's Edit")


def test_a_crashed_server_restarts_and_the_review_comes_back(window):
    propose(window, mend_cart())

    window.server.crash_agent()

    expect(window.threads).to_have_count(0)
    expect(window.threads).to_contain_text("verified")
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
    expect(window.threads).to_contain_text("verified")
    tabs = window.panel.get_by_role("tablist", name="Pages")
    tabs.get_by_role("tab", selected=True).focus()
    order = [
        window.panel.get_by_role("tabpanel", name="Chat").locator(".scroller"),
        window.button("Rewind to before turn 1"),
        window.panel.locator("summary", has_text="Reasoning"),
        window.panel.locator("summary", has_text="edit shop/cart.py"),
        window.panel.get_by_role("link", name="shop/cart.py:12"),
        window.button("Edit shop/cart.py, 1 added, 1 removed"),
        *map(window.button, ("Accept shop/cart.py", "Reject shop/cart.py", "Accept All", "Reject All")),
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
    expect(window.threads).to_contain_text("tests ran 2 of 3 changed lines")
    expect(window.threads).to_contain_text(re.compile(r"self\.items\)\s+◌ not tested"))
    window.page.screenshot(path=tmp_path / "marked.png")
    window.model.script(ADDS_A_TEST)

    window.threads.get_by_role("button", name="Add a Test for This").click()

    expect(window.panel.locator("body")).to_contain_text("Tests ran 3 of 3 changed lines.")
    assert f"shop/cart.py:13: {MENDED}" in window.model.requests[1].tail
