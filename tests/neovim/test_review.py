import os
import threading

import pytest

from lsp_agent.process import bundled_program
from tests.neovim.driver import Neovim
from tests.support.cli import lsp_agent
from tests.support.environment import program
from tests.support.files import BROKEN, CART, MENDED, contents, git, write
from tests.support.model_server import call, held, say, with_usage
from tests.support.scenario import edit, mend_cart
from tests.support.scenes import ADDS_A_TEST, HALF_TESTED, UNIT_TESTS

pytestmark = pytest.mark.slow

TWO_HUNKS = call(
    "edit",
    edits=[
        {"path": "shop/cart.py", "old": "class Cart:", "new": "class Cart:  # μ of items"},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
    ],
    done="Two things.",
)


def test_a_fix_is_previewed_follows_typing_and_is_decided_hunk_by_hunk(nvim, model, shop):
    model.script(with_usage(TWO_HUNKS, input=1000, cache_read=3000, output=50))
    nvim.run(f"LspAgent model {model.model('anthropic')}")
    nvim.lua("vim.lsp.start({ name = 'ty', cmd = ... })", [str(bundled_program("ty", "ty")), "server"])
    nvim.until(lambda: nvim.lua("return #vim.diagnostic.get(0) > 0"))
    tick = nvim.api.eval("b:changedtick")

    nvim.type("12Gwwgra")
    nvim.pick("Fix with agent")

    nvim.sees(MENDED, "✓ verified  2/2", "2 hunks to review")
    assert (nvim.text, nvim.api.eval("b:changedtick")) == (CART, tick)
    style = nvim.screen.style_of
    assert style(MENDED, "return")["bold"]  # by the syntax file, as there is no Python parser
    assert style(BROKEN, "str")["background"] != style(BROKEN, "return")["background"]
    assert style("Cart:  # μ", "items")["background"] != style("Cart:  # μ", "Cart")["background"]

    nvim.type("ggO# typed<Esc>")
    rows = nvim.look().split("\n")
    assert (BROKEN in rows[14], MENDED in rows[15]) == (True, True)
    nvim.type("<Plug>(lsp-agent-prev)")
    nvim.type("<Plug>(lsp-agent-accept)")
    nvim.sees("1 hunk to review")
    nvim.type("<Plug>(lsp-agent-next)<Plug>(lsp-agent-reject)")
    nvim.loses("of items")
    assert nvim.text == "# typed\n" + CART.replace(BROKEN, MENDED)
    assert (shop / "shop/cart.py").read_text() == CART

    nvim.type("u")
    assert nvim.text == "# typed\n" + CART

    ledger = lsp_agent(shop, "show", "--json").json
    nvim.until(lambda: nvim.status == f"2% context · 75% cached · ${ledger['cost']:.4f}")
    nvim.run("LspAgent panel context")
    nvim.sees("#1 4,000 in · 75% cached", f"${ledger['cost']:.4f}", nvim.status)
    legend = [row.rstrip("━ ").split()[-1] for row in nvim.lines if "■" in row]
    assert sorted(legend) == sorted(f"{tokens:,}" for tokens in ledger["requests"][0]["segments"].values())


def test_a_commented_hunk_is_redone_survives_a_crash_and_is_saved(nvim, model, shop):
    model.script(mend_cart(), edit("shop/cart.py", MENDED, "return len(self.items)", done="It counts lines."))
    nvim.run("LspAgent fix project")
    nvim.sees(MENDED)

    nvim.type("<Plug>(lsp-agent-comment)Count lines instead<CR>")
    nvim.sees("return len(self.items)", "1 hunk to review")
    assert f"{MENDED}\n\nCount lines instead" in model.requests[1].tail

    nvim.kill_server()
    nvim.loses("return len(self.items)")
    nvim.run("LspAgent panel")
    nvim.sees("return len(self.items)", "✓ verified  1/1", "It counts lines.")

    nvim.run("LspAgent diff")
    nvim.until(lambda: nvim.api.eval("&diff"))
    assert nvim.text == CART.replace(BROKEN, "return len(self.items)")
    nvim.type("q")

    nvim.run("LspAgent accept")
    nvim.until(lambda: "len(self.items)" in (shop / "shop/cart.py").read_text())


def test_new_deleted_and_renamed_files_are_reviewed_in_turn(nvim, model, shop):
    hostile = "new %{x}|echo 1.lua"
    write(shop, {"gone.txt": "obsolete\n", "old.txt": "one\ntwo\nthree\nfour\n"})
    before = contents(shop)
    edits = [
        {"path": "gone.txt", "delete": True},
        {"path": hostile, "old": "", "new": "local fresh = 1\n-- vim: tabstop=3\n"},
        {"path": "old.txt", "old": "four", "new": "FOUR"},
        {"path": "old.txt", "move_to": "renamed.txt"},
    ]
    model.script(call("edit", edits=edits, done="Tidied."))
    nvim.run("LspAgent edit Tidy up")
    nvim.is_told("Review with :LspAgent next")

    nvim.run("LspAgent next")
    nvim.sees("Delete gone.txt", "obsolete")
    nvim.run("LspAgent next")
    nvim.sees(f"Create {hostile}", "local fresh = 1")
    assert (nvim.api.eval("&tabstop"), contents(shop)) == (8, before)
    nvim.run("LspAgent accept")
    nvim.until(lambda: nvim.name == str(shop / hostile))
    nvim.run("LspAgent prev")
    nvim.sees("Rename old.txt to renamed.txt", "FOUR")
    nvim.run("LspAgent accept all")

    nvim.until(lambda: "review" not in nvim.status and not nvim.api.eval("&modified"))
    assert {path: text for path, text in contents(shop).items() if not path.startswith("shop/")} == {
        hostile: b"local fresh = 1\n-- vim: tabstop=3\n",
        "renamed.txt": b"one\ntwo\nthree\nFOUR\n",
    }


def test_a_file_with_mixed_line_ends_is_saved_as_it_was(nvim, model, shop):
    write(shop, {"mixed.txt": b"one\r\ntwo\nthree\r\n"})
    nvim.open("mixed.txt")
    model.script(edit("mixed.txt", "two", "TWO", done="Done."))
    nvim.run("LspAgent edit Shout")
    nvim.sees("TWO")

    nvim.run("LspAgent accept file")

    nvim.until(lambda: (shop / "mixed.txt").read_bytes() == b"one\r\nTWO\nthree\r\n")
    assert not nvim.api.eval("&modified")


def test_a_rename_does_not_save_the_users_typing(nvim, model, shop):
    write(shop, {"old.txt": "saved\n"})
    nvim.open("old.txt")
    nvim.type("otyped<Esc>")
    model.script(call("edit", edits=[{"path": "old.txt", "move_to": "new.txt"}], done="Renamed."))
    nvim.run("LspAgent edit Rename it")
    nvim.sees("Rename old.txt to new.txt")

    nvim.run("LspAgent accept file")

    nvim.loses("to review")
    assert (nvim.name, nvim.text) == (str(shop / "new.txt"), "saved\ntyped\n")
    assert (shop / "new.txt").read_text() == "saved\n"


def test_a_script_that_leaves_a_shim_keeps_its_typing_and_its_mode(nvim, model, shop):
    write(shop, {"run.sh": "echo saved\n"})
    (shop / "run.sh").chmod(0o755)
    nvim.open("run.sh")
    nvim.type("oecho typed<Esc>")
    edits = [{"path": "run.sh", "move_to": "real.sh"}, {"path": "run.sh", "old": "", "new": "./real.sh\n"}]
    model.script(call("edit", edits=edits, done="Moved."))
    nvim.run("LspAgent edit Move it")
    nvim.sees("2 hunks to review")

    nvim.run("LspAgent accept all")

    nvim.loses("to review")
    assert (nvim.text, (shop / "real.sh").read_text()) == ("./real.sh\n", "echo saved\necho typed\n")
    assert (shop / "real.sh").stat().st_mode & 0o777 == 0o755


def test_a_hunk_on_lines_that_the_user_changes_is_a_conflict(nvim, model, shop):
    write(shop, {"a.lua": "local a = 1\nlocal b = 2\n\nreturn a\n"})
    nvim.open("a.lua")
    edits = [
        {"path": "a.lua", "old": "local a = 1", "new": "-- top\x1b\nlocal a = 1"},
        {"path": "a.lua", "old": "return a", "new": "return 'sum'"},
    ]
    model.script(call("edit", edits=edits, done="Changed."))
    nvim.type("Vj<Plug>(lsp-agent-edit)")
    nvim.type("Change it<CR>")
    nvim.sees("-- top^[", "return 'sum'")
    string = nvim.api.api.get_hl(0, {"name": "String"})["fg"]
    assert nvim.screen.style_of("return 'sum'", "sum")["foreground"] == string  # by tree-sitter

    nvim.type("GA + b<Esc>")
    nvim.sees("conflict: these lines have changed")
    nvim.run("LspAgent accept all")

    nvim.is_told("Left out 1 hunk")
    assert nvim.text == "-- top\x1b\nlocal a = 1\nlocal b = 2\n\nreturn a + b\n"


def test_init_needs_no_open_file_and_the_hint_names_the_users_keys(shop):
    with Neovim(program("nvim"), shop) as nvim:
        nvim.run("nmap gy <Plug>(lsp-agent-accept)| nmap gN <Plug>(lsp-agent-reject)")
        nvim.run("LspAgent init")
        nvim.sees("1 hunk to review")
        nvim.run("LspAgent next")
        nvim.sees("Create AGENTS.md", "gy accept  gN reject")

        nvim.type("gN")

        nvim.loses("AGENTS.md")
        assert not (shop / "AGENTS.md").exists()


def test_undo_takes_back_an_accept_of_every_kind_of_edit_after_a_crash(nvim, model, shop):
    write(shop, {"gone.txt": b"obsolete\r\n", "open.txt": "no line end", "old.txt": "one\ntwo\n"})
    (shop / "gone.txt").chmod(0o600)
    before = contents(shop)
    edits = [
        {"path": "gone.txt", "delete": True},
        {"path": "open.txt", "delete": True},
        {"path": "fresh.txt", "old": "", "new": "fresh\n"},
        {"path": "old.txt", "old": "two", "new": "TWO"},
        {"path": "old.txt", "move_to": "renamed.txt"},
        {"path": "shop/cart.py", "old": BROKEN, "new": MENDED},
    ]
    model.script(call("edit", edits=edits, done="Tidied."))
    nvim.run("LspAgent edit Tidy up")
    nvim.sees("5 hunks to review")
    nvim.run("LspAgent accept all")
    nvim.until(lambda: "review" not in nvim.status and MENDED.encode() in contents(shop)["shop/cart.py"])
    nvim.kill_server()
    nvim.until(lambda: nvim.lua("return (require('lsp-agent.client').get() or {}).id") == 2)
    nvim.type("ggO# typed<Esc>")

    nvim.type("<Plug>(lsp-agent-undo)")

    nvim.is_told("Undid 5 changes.")
    assert nvim.text == "# typed\n" + CART
    # The file with typing in it is the user's to save.
    nvim.until(lambda: contents(shop) == before | {"shop/cart.py": CART.replace(BROKEN, MENDED).encode()})
    assert (shop / "gone.txt").stat().st_mode & 0o777 == 0o600
    nvim.run("LspAgent panel")
    nvim.sees("You undid 5 changes.")
    assert "checking" not in nvim.status
    nvim.run("LspAgent undo 1")
    nvim.is_told("nothing to undo in turn 1")


def test_the_line_that_no_test_ran_is_marked_and_can_be_given_a_test(nvim, model, shop):
    write(shop, UNIT_TESTS)
    model.script(HALF_TESTED, ADDS_A_TEST)
    nvim.run(f"LspAgent model {model.model('anthropic')}")
    nvim.run("LspAgent fix file")
    nvim.sees("tests ran 2 of 3 changed lines", f"{MENDED}  ◌ not tested")

    nvim.run("LspAgent add-test")

    nvim.sees("tests ran 3 of 3 changed lines")
    assert f"shop/cart.py:13: {MENDED}" in model.requests[1].tail


def test_on_a_first_run_our_error_is_shown_and_a_key_is_set_from_the_panel(shop, model, monkeypatch):
    for name in model.env:
        monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", model.base_url("openai"))
    model.script(mend_cart())
    with Neovim(program("nvim"), shop) as nvim:
        nvim.open("shop/cart.py")
        nvim.until(lambda: nvim.lua("return #vim.diagnostic.get(0) == 1"))
        nvim.type("12Gwwgra")
        nvim.pick("Fix with agent")
        nvim.sees("Set API Key and Retry")

        nvim.press_on("Set API Key and Retry")
        nvim.sees("OPENAI_API_KEY:")
        nvim.api.input(f"{model.key}<CR>")

        nvim.sees(MENDED, "✓ verified")
        assert model.key not in nvim.look() and nvim.api.eval("$OPENAI_API_KEY") == ""


def test_an_edited_proposal_that_fails_looks_bad_and_takes_a_second_step(nvim, model, shop):
    model.script(mend_cart())
    nvim.run("LspAgent fix file")
    nvim.sees("✓ verified")

    nvim.run("LspAgent edit-proposal")
    nvim.sees("The proposal.")
    nvim.type("Creturn nothing<Esc>:wq<CR>")

    nvim.sees("return nothing  ✗", "✗ failing", "✗ 1 hunk to review · failing")
    nvim.run("LspAgent accept")
    assert "failing" in nvim.pick("Do not accept")
    assert nvim.text == CART
    nvim.run("LspAgent accept")
    nvim.pick("anyway")
    nvim.until(lambda: (shop / "shop/cart.py").read_text() == CART.replace(BROKEN, "return nothing"))


def test_the_list_holds_every_task_and_a_result_leaves_a_typing_user_alone(nvim, model, shop):
    gate = threading.Event()
    model.script(
        mend_cart(), edit("notes.txt", "", "A note.\n", done="Noted."), held(say("An answer."), gate)
    )
    for count, words in enumerate(("Mend it", "Note it"), 1):
        nvim.run(f"LspAgent ask {words}")
        nvim.until(lambda count=count: nvim.status.startswith(f"{count} hunk"))
    nvim.run("LspAgent ask Why?")
    nvim.until(lambda: len(model.requests) == 3)
    nvim.open("shop/item.py")
    nvim.type("O# be")

    gate.set()

    nvim.is_told("See :LspAgent panel")
    nvim.type("fore<Esc>")
    assert (nvim.lines[0], len(nvim.api.windows)) == ("# before", 1)
    nvim.run("LspAgent changes")
    nvim.sees("Mend it", "Edit shop/cart.py", f"12: {MENDED}", "Note it", "Create notes.txt")
    nvim.type("A")
    nvim.sees("There is nothing to review.")
    nvim.until(lambda: {b"A note.\n", CART.replace(BROKEN, MENDED).encode()} <= {*contents(shop).values()})


def test_a_review_is_announced_and_its_status_leaves_room_for_the_files_name(
    shop, model, tmp_path, monkeypatch
):
    heard = tmp_path / "heard"
    for name in ("notify-send", "osascript"):
        write(tmp_path, {f"bin/{name}": f'#!/bin/sh\necho "$@" >> {heard}\n'})
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    model.script(mend_cart())
    with Neovim(program("nvim"), shop, (60, 24), settings={"notify": "system"}) as nvim:
        nvim.open("shop/cart.py")
        nvim.run("LspAgent fix file")
        nvim.sees("✓ verified")
        nvim.until(lambda: heard.exists() and "A task has finished." in heard.read_text())

        assert nvim.look().split("\n")[-2].split() == ["cart.py", "●", "1", "hunk", "to", "review"]
        nvim.run("vsplit")
        assert nvim.look().split("\n")[-2].split() == ["cart.py", "●"] * 2
        nvim.sees(":LspAgent accept")  # on a line of its own, now that it does not fit after the verdict


def test_an_accepted_edit_is_committed_and_written_up(nvim, model, shop):
    git(shop, "init", "-q")
    git(shop, "config", "user.name", "Test")
    git(shop, "config", "user.email", "test@example.com")
    git(shop, "add", ".")
    git(shop, "commit", "-qm", "Start")
    model.script(mend_cart())
    nvim.run("LspAgent ask Mend it")
    nvim.sees("verified")

    nvim.run("LspAgent accept all")
    nvim.run("LspAgent panel")
    nvim.sees("Pull Request Text")
    nvim.run("LspAgent commit")
    nvim.sees("Committed ")
    nvim.run("LspAgent report")

    nvim.sees("The edit was not tested.")
    assert git(shop, "log", "-1", "--format=%s") == b"item_count returns an int\n"
