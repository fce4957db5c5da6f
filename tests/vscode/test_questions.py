"""Questions, tests, plans, steering and resuming."""

import shutil
import threading

import pytest

from tests.support.environment import program
from tests.support.files import BROKEN, MENDED, git, write
from tests.support.model_server import call, held, say
from tests.support.scenario import mend_cart
from tests.support.scenes import (
    ADD_PAD,
    FINDING,
    NPM_PROJECT,
    PLAN,
    TESTED_PROJECT,
    WHICH,
    counting,
    on_the_real_tree,
)
from tests.vscode.window import expect

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("vscode")]


def test_a_command_is_allowed_only_after_all_of_it_was_in_sight(window):
    command = "\n".join(["touch made #\u202e", *(f"true {number}" for number in range(30))])
    gate = threading.Event()
    window.model.script(held(on_the_real_tree(command), gate), WHICH, WHICH, say("Done."))
    window.send("Make it")
    window.run("View: Toggle Primary Side Bar Visibility")
    window.click_line("def total")

    gate.set()

    expect(window.status).to_contain_text("needs you")
    expect(window.editor.locator(".monaco-editor.focused")).to_have_count(1)
    window.toasts.get_by_role("button", name="Show").click()
    detail = window.panel.locator(".question pre")
    expect(detail).to_contain_text("touch made #<U+202E>")
    expect(window.panel.get_by_text("Scroll through all of it")).to_be_visible()
    expect(window.button("Allow once")).to_be_disabled()
    detail.hover()
    window.until(lambda: window.page.mouse.wheel(0, 60) or window.button("Allow once").is_enabled())
    assert window.read("made") is None
    card = window.panel.locator(".card.approval")
    window.click_line("def total")
    expect(card).not_to_be_focused()
    window.press("Alt+a", "q")
    expect(card).to_be_focused()
    window.press("1")
    expect(card).to_have_count(0)

    window.button("Blue").click()
    expect(window.panel.locator(".user").last).to_contain_text("Blue")
    expect(window.input).to_have_attribute("placeholder", "Type your answer")
    window.send("Green")
    expect(window.panel.locator(".answer")).to_have_text("Done.")
    assert window.model.requests[3].results[-2:] == ["The user answered: Blue", "The user answered: Green"]
    assert window.read("made") == ""


def test_a_trusted_projects_tests_stand_on_the_preview(window):
    program("bwrap")
    write(window.root, TESTED_PROJECT)
    window.model.script(counting(BROKEN, "return 0"), counting("return 0", MENDED))
    window.send("Mend it")
    expect(window.panel.locator(".trust pre")).to_have_text('tests.command = "sh check.sh"')

    window.button("Trust").click()

    expect(window.controls).to_contain_text("verified · tests passed")
    expect(window.status).to_contain_text("tests passed")
    window.panel.get_by_text("Tests failed").click()
    expect(window.panel.locator(".test-run pre")).to_be_visible()
    expect(window.panel.locator(".test-run pre")).to_contain_text("assert 0 == 3")


def test_running_tests_are_stopped_and_the_mode_reaches_the_server(window):
    program("bwrap")
    write(window.root, {".lsp-agent/config.toml": '[tests]\ncommand = "sleep 600"\n'})
    window.server.configure({"lspAgent.mode": "accept_verified", "lspAgent.effort": "low"})
    expect(window.button("Effort: low")).to_be_visible()
    window.model.script(mend_cart(), say("It stands."))
    window.send("Mend it")
    window.button("Trust").click()
    expect(window.controls).to_contain_text("tests running")

    window.button("Stop").click()

    expect(window.controls).to_contain_text("tests not run")
    (window.root / ".lsp-agent/config.toml").unlink()
    window.send("Never mind the tests")
    expect(window.panel.locator(".notice")).to_contain_text("for you")
    window.until(lambda: MENDED in window.read("shop/cart.py"))
    window.server.configure()
    expect(window.button("Effort: default")).to_be_visible()


def test_a_dependency_is_installed_privately_and_after_the_accept_for_the_user(window):
    program("bwrap")
    write(window.root, NPM_PROJECT)
    window.model.script(ADD_PAD)
    window.send("Add pad")
    expect(window.panel.locator(".question pre")).to_contain_text("npm install")
    window.button("Allow once").click()
    expect(window.panel.locator(".notice")).to_contain_text(
        "It has pad 1.0.0. package-lock.json joins the draft"
    )

    window.button("Accept All").click()

    expect(window.panel.locator(".question")).to_contain_text("Update your own environment?")
    assert window.read("node_modules/pad/package.json") is None
    window.button("Run it").click()
    expect(window.page.get_by_text("Your environment is up to date.").first).to_be_visible()
    assert window.read("node_modules/pad/package.json")
    shutil.rmtree(window.root / "node_modules")


def test_a_plan_is_edited_approved_compacted_and_rewound(window):
    window.model.script(say(PLAN), mend_cart(), say("My notes."))
    window.button("Send as a plan").click()
    window.send("Mend the count")

    window.button("Edit").click()
    window.click_line("1. Mend item_count")
    window.press("End")
    window.page.keyboard.type(" Gently.")
    window.button("Approve").click()

    expect(window.panel.locator(".todo")).to_contain_text("Mend item_count. Gently.")
    expect(window.status).to_contain_text("1 hunk to review")
    window.run("LSP Agent: Compact Conversation")
    expect(window.panel.locator(".notes summary")).to_have_text("Hand-over notes")
    window.button("Rewind to before turn 3").click()
    window.page.get_by_role("dialog").get_by_role("button", name="Rewind").click()
    expect(window.panel.locator(".notice").last).to_contain_text("before turn 3")
    window.run("LSP Agent: Rewind to Turn")
    window.pick("2. Approve")
    expect(window.status).to_contain_text("plan to approve")


def test_a_steered_turn_outlives_a_crash_and_a_restart(window):
    unfinished = held(say("A long answer that is never finished, at all."), threading.Event())
    window.model.script(call("delegate", task="Task A"), unfinished, unfinished, say("Done."), when="Explore")
    window.model.script(call("read", path="shop/item.py"), say("A is fine."), when="Task A")
    window.send("Explore")
    expect(window.panel.locator(".nested")).to_contain_text("read shop/item.pyexplorer · 2 requests · $")
    window.until(lambda: len(window.model.requests) == 4)
    window.send("In French")
    expect(window.panel.locator(".user").last).to_contain_text("In French")

    window.server.crash_agent()

    window.button("Continue").click()
    window.until(lambda: len(window.model.requests) == 5)
    window.run("LSP Agent: Restart Server")
    expect(window.panel.locator(".report", has_text="closed while the agent worked")).to_have_count(2)
    window.button("Continue").click()
    expect(window.panel.locator(".answer").last).to_have_text("Done.")
    assert "In French" in window.model.requests[4].tail


def test_extensions_are_listed_and_a_reviews_finding_is_fixed(window):
    git(window.root, "init", "-q")
    window.model.script(say(FINDING), mend_cart())
    window.input.fill("/extensions")
    expect(window.panel.get_by_role("option")).to_have_count(1)
    window.input.press("Enter")
    expect(window.panel.locator(".answer")).to_contain_text("commands: /fix-issue, /review")
    window.send("/review")
    expect(window.editor.locator(".squiggly-warning")).to_have_count(1)
    shutil.rmtree(window.root / ".git")  # the window is shared

    window.code_action("return str(", "Fix with agent: an empty cart")

    window.button("Accept All").click()
    expect(window.editor.locator(".squiggly-warning")).to_have_count(0)
    assert "an empty cart counts as one" in window.model.requests[1].opening
