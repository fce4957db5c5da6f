"""The real process on a full disk, in a huge folder, and under an editor that can watch no more files."""

import sys
from pathlib import Path

import pytest

from lsp_agent.config.home import Home
from tests.support.cli import COMMAND, lsp_agent
from tests.support.editor import CAPABILITIES, Editor, span
from tests.support.environment import program
from tests.support.files import CART, MENDED, contents, write
from tests.support.model_server import call
from tests.support.scenario import edit, mend_cart

pytestmark = pytest.mark.slow


def on_a_small_disk(folder, kilobytes, then=""):
    """The command, with that folder on a disk of its own. `then` is run there first."""
    disk = [program("bwrap"), "--dev-bind", "/", "/", "--size", str(kilobytes * 1024), "--tmpfs", folder]
    return [*disk, "sh", "-c", f'({then or ":"}) 2>/dev/null; exec "$@"', "sh", *COMMAND]


def test_a_full_home_disk_costs_the_session_and_not_the_fix(shop, model):
    (home := Home.locate().data).mkdir()
    model.script(mend_cart())

    ran = lsp_agent(
        shop, "fix", "--apply", command=on_a_small_disk(home, 4, f"cat /dev/zero > {home}/filler")
    )

    assert (ran.code, ran.err.count("No space left")) == (0, 1), ran.err
    assert MENDED in (shop / "shop/cart.py").read_text()


def test_a_draft_that_needs_a_copy_on_a_full_disk_is_unchecked_and_kept(shop, model):
    (cache := Home.locate().cache).mkdir(parents=True)
    model.script(edit("shop/new.py", "", "RATE = 2\n", "Made."))

    ran = lsp_agent(shop, "run", "Add a rate", "--json", command=on_a_small_disk(cache, 4))

    assert (ran.json["verdict"], "+RATE = 2" in ran.json["diff"]) == ("unchecked", True), ran.err
    assert "No space left" in ran.err


def test_a_full_project_disk_changes_no_file_and_keeps_the_diff(shop, model):
    before = contents(shop)
    edits = [{"path": path, "old": "", "new": "A line.\n" * 1000} for path in ("a.txt", "notes/b.txt")]
    model.script(call("edit", edits=edits, done="Written."))
    (shop / "notes").mkdir()

    ran = lsp_agent(shop, "run", "Write", "--apply", command=on_a_small_disk(shop / "notes", 4))

    assert (ran.code, ran.err.count("No space left"), "+++ b/a.txt" in ran.out) == (1, 1, True), ran.err
    assert contents(shop) == before


def refuse(_):
    raise NotImplementedError


def test_it_holds_no_file_watches_and_misses_no_change_when_the_editor_has_none_to_give(shop, model):
    write(shop, {".gitignore": "data/\n"} | {f"data/{number}/row.py": "" for number in range(500)})
    watching = {"didChangeWatchedFiles": {"dynamicRegistration": True}}
    capabilities = CAPABILITIES | {"workspace": CAPABILITIES["workspace"] | watching}
    with Editor(shop, capabilities=capabilities) as editor:
        editor.handlers["client/registerCapability"] = refuse
        editor.open("shop/cart.py")
        assert "cannot watch" in editor.expect("window/showMessage")["params"]["message"]
        model.script(mend_cart())
        editor.pick(editor.actions("shop/cart.py", span(11, 0), triggerKind=1), "Fix with agent")
        question = editor.expect("window/showMessageRequest", "verified")

        write(shop, {"shop/item.py": "class Item:\n    price: int\n    quantity: float\n"})
        editor.answer(question, "Accept")

        editor.expect("window/showMessage", "now failing")
        assert editor.text("shop/cart.py") == CART
        if sys.platform == "linux":
            process = Path(f"/proc/{editor.process.pid}")
            children = [n for listed in process.glob("task/*/children") for n in listed.read_text().split()]
            for each in (process, *map(Path("/proc").joinpath, children)):
                assert not [file for file in each.glob("fdinfo/*") if "inotify wd" in file.read_text()]


def test_initialize_is_answered_before_the_folder_is_looked_at(root, tmp_path):
    """So its size does not matter. benchmarks/speed/scale.py times it in a huge one."""
    code = "import sys, lsp_agent.lsp.stdio; print(*sys.modules)"
    loaded = lsp_agent(root, command=[sys.executable, "-c", code]).out.split()
    assert not {"rignore", "lsp_agent.app", "lsp_agent.workspace.tree", "anthropic", "openai"} & {*loaded}
    with Editor(root) as editor:
        assert editor.capabilities["codeActionProvider"]
