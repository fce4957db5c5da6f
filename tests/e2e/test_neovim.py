import json
import subprocess
from pathlib import Path

import pytest

from lsp_agent.process import bundled_program
from tests.support.cli import COMMAND
from tests.support.environment import program
from tests.support.files import contents, write
from tests.support.model_server import call
from tests.support.scenario import edit

pytestmark = pytest.mark.slow


def neovim(folder, script, config):
    script = Path(__file__).with_name(script)
    command = [program("nvim"), "--headless", "--clean", "-n", "-l", script, json.dumps(config)]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200, check=False)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def test_neovim_with_no_plugin_fixes_an_unsaved_buffer(shop, model):
    model.script(edit("shop/item.py", '"😀"', "0", done="The size is a number."))
    before = contents(shop)
    config = {"agent": [*COMMAND, "serve"], "checker": [str(bundled_program("ty", "ty")), "server"]}

    result = neovim(shop, "plain_neovim.lua", config)

    assert result["question"].startswith("lsp-agent: verified.")
    assert result["fixed"].endswith("    quantity: int = 1\n    größe: int = 0")
    assert (result["modified"], result["undo_restores"]) == (True, True)
    assert contents(shop) == before


def accept_in_neovim(folder, before_accept=""):
    """Runs a task from a.py, accepts it, and gives each loaded buffer's text as it would be saved."""
    config = {"agent": [*COMMAND, "serve"], "before_accept": before_accept}
    return neovim(folder, "accepting_neovim.lua", config)


def test_what_neovim_saves_is_what_was_checked(root, model):
    write(root, {"a.py": "x = 1\n", "closed.py": "y = 2\r\n", "empty.py": ""})
    edits = [
        {"path": "a.py", "old": "x = 1\n", "new": "x = 1\nz = 3\n"},
        {"path": "closed.py", "old": "y = 2\n", "new": "y = 2\nw = 4\n"},
        {"path": "empty.py", "old": "", "new": "e = 5\n"},
        {"path": "new.py", "old": "", "new": "n = 6\n"},
    ]
    model.script(call("edit", edits=edits, done="Added."))

    result = accept_in_neovim(root)

    assert result["texts"] == {
        "a.py": "x = 1\nz = 3\n",
        "closed.py": "y = 2\nw = 4\n",
        "empty.py": "e = 5\n",
        "new.py": "n = 6\n",
    }, result.get("message")
    assert contents(root)["closed.py"] == b"y = 2\r\n"


def test_typing_that_neovim_has_not_told_us_of_is_never_overwritten(root, model):
    write(root, {"a.py": "x = 1\ny = 2\n", "notes.md": "one\ntwo\n"})
    edits = [
        {"path": "a.py", "old": "y = 2", "new": "y = 9"},
        {"path": "notes.md", "old": "two", "new": "TWO"},
    ]
    model.script(call("edit", edits=edits, done="Changed."))
    typing = """
        for _, name in ipairs({ 'a.py', 'notes.md' }) do
          local buffer = vim.fn.bufadd(name)
          vim.fn.bufload(buffer)
          vim.api.nvim_buf_set_lines(buffer, 0, 0, true, { '# typed' })
        end
    """

    result = accept_in_neovim(root, typing)

    assert result["texts"]["a.py"] in ("# typed\nx = 1\ny = 2\n", "# typed\nx = 1\ny = 9\n")
    assert result["texts"]["notes.md"] == "# typed\none\ntwo\n"
