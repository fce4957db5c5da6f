"""Questions, tests, plans, steering and resuming."""

import threading

import pytest

from tests.neovim.driver import Neovim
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

pytestmark = pytest.mark.slow


def test_a_command_is_allowed_only_after_all_of_it_was_on_the_screen(nvim, model, shop):
    command = "\n".join(["touch made #\u202e", *(f"true {number}" for number in range(100))])
    model.script(on_the_real_tree(command), WHICH, WHICH, say("Done."))
    code = nvim.api.current.window

    nvim.run("LspAgent ask Make it")

    nvim.sees("true 99", "1. Allow once", "needs you")
    assert nvim.api.current.window == code
    nvim.run("LspAgent answer")
    nvim.sees("touch made #<U+202E>")
    nvim.run("LspAgent answer 1")
    nvim.is_told("Scroll through all of it")
    for _ in range(6):
        nvim.type("<C-d>")
    assert not (shop / "made").exists()
    nvim.press_on("1. Allow once")

    nvim.sees("2. Blue", "Type your answer")
    assert (shop / "made").exists()
    nvim.press_on("2. Blue")
    nvim.sees("❯ Blue", "1. Red")
    assert "Blue" not in nvim.api.current.line
    nvim.type("iGreen<CR>")
    nvim.sees("❯ Green", "Done.")
    assert model.requests[3].results[-2:] == ["The user answered: Blue", "The user answered: Green"]


def test_a_trusted_projects_tests_stand_on_the_preview(nvim, model, shop):
    program("bwrap")
    write(shop, TESTED_PROJECT)
    model.script(counting(BROKEN, "return 0"), counting("return 0", MENDED))
    nvim.run("LspAgent ask Mend it")
    nvim.sees("1. Trust", 'tests.command = "sh check.sh"')

    nvim.run("LspAgent answer 1")

    nvim.sees("✓ verified · tests passed", "1 hunk to review · tests passed", "The agent goes on by itself")
    assert "Failed: test_cart" not in nvim.look()
    assert not [notice for notice in nvim.notices if "ignored" in notice]
    nvim.press_on("▸ Tests failed")
    nvim.sees("Failed: test_cart.py::test_count", "FAILED test_cart")


def test_a_dependency_is_installed_privately_and_after_the_accept_for_the_user(nvim, model, shop):
    program("bwrap")
    write(shop, NPM_PROJECT)
    model.script(ADD_PAD)
    nvim.run("LspAgent ask Add pad")
    nvim.sees("npm install", "1. Allow once")
    nvim.run("LspAgent answer 1")
    nvim.sees("package-lock.json joins", "hunks to review")

    nvim.run("LspAgent accept all")

    nvim.sees("environment?", "1. Run it")
    assert not (shop / "node_modules").exists()
    nvim.run("LspAgent answer 1")
    nvim.is_told("Your environment is up to date.")
    assert (shop / "node_modules/pad/package.json").exists()


def test_a_plan_is_edited_approved_compacted_and_rewound(nvim, model):
    model.script(say(PLAN), mend_cart(), say("My notes."))
    nvim.run("LspAgent plan Mend the count")
    nvim.sees("gy Approve", "plan to approve")

    nvim.press_on("go Edit")
    nvim.until(lambda: nvim.name.endswith("count-items.md"))
    nvim.run("%s/Mend item_count/Mend it gently/")
    nvim.run("LspAgent approve")

    nvim.sees("○ Mend it gently.", "1 hunk to review")
    nvim.run("LspAgent compact")
    nvim.sees("▸ Hand-over notes", "Compacted", "1 hunk to review")
    nvim.run("LspAgent rewind")
    nvim.pick("Turn 2: Approve")
    nvim.sees("before turn 2.", "gy Approve")
    assert "hunk to review" not in nvim.look()


def test_a_steered_turn_outlives_a_crash_and_then_the_editor(shop, model):
    unfinished = held(say("A long answer that is never finished, at all."), threading.Event())
    model.script(call("delegate", task="Task A"), unfinished, unfinished, say("Done."), when="Explore")
    model.script(call("read", path="shop/item.py"), say("A is fine."), when="Task A")
    with Neovim(program("nvim"), shop) as nvim:
        nvim.open("shop/cart.py")
        nvim.run("LspAgent panel")
        nvim.type("iExplore<CR>")
        nvim.until(lambda: len(model.requests) == 4)
        nvim.sees("▸ Sub-agent: Task A", "│ read shop/item.py", "explorer · 2 requests", "Steer the agent")
        nvim.type("In French<CR>")
        nvim.sees("❯ In French", "Goes with the next step")

        nvim.kill_server()

        nvim.sees("closed while", "gc Continue")
        nvim.type("<Esc>gc")
        nvim.until(lambda: len(model.requests) == 5)
        assert "In French" in model.requests[4].tail
        nvim.lua("vim.lsp.get_clients()[1].flags.exit_timeout = 60000")  # so that its lock is free

    with Neovim(program("nvim"), shop) as nvim:
        nvim.open("shop/cart.py")
        nvim.sees("needs you")
        nvim.run("LspAgent panel")
        nvim.type("gc")
        nvim.sees("❯ In French", "Done.")


def test_extensions_are_listed_and_a_reviews_finding_is_fixed(nvim, model, shop):
    git(shop, "init", "-q")
    model.script(say(FINDING), mend_cart())
    code = nvim.api.current.window
    nvim.run("LspAgent ask /extensions")
    nvim.sees("commands: /fix-issue, /review")
    nvim.run("LspAgent ask /review")
    nvim.sees("Step review", FINDING)
    nvim.until(lambda: nvim.lua("return #vim.diagnostic.get() > 0"))

    nvim.api.current.window = code
    code.cursor = (12, 8)
    nvim.lua("vim.lsp.buf.code_action()")
    nvim.pick("Fix with agent: an empty cart")

    nvim.sees("1 hunk to review")
    assert "an empty cart counts as one" in model.requests[1].opening
