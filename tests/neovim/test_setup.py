import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.neovim.driver import Neovim
from tests.support.cli import COMMAND
from tests.support.environment import REPOSITORY, program
from tests.support.files import MENDED, SHOP, git, write
from tests.support.scenario import mend_cart

pytestmark = pytest.mark.slow


def health(nvim):
    nvim.run("checkhealth lsp-agent")
    return nvim.until(lambda: "Server" in nvim.text and nvim.text)


def test_it_installs_from_git_and_start_up_loads_almost_nothing(tmp_path):
    source = tmp_path / "lsp-agent"
    for folder in ("lua", "plugin", "doc"):
        shutil.copytree(REPOSITORY / folder, source / folder)
    for arguments in (["init"], ["add", "."], ["commit", "--message", "The plugin"]):
        git(source, *arguments)
    script = tmp_path / "install.lua"
    script.write_text("""
        if not vim.pack then return io.write('null') end
        vim.pack.add({ arg[1] }, { confirm = false, load = true })
        require('lsp-agent').setup()
        local modules = vim.tbl_filter(function(name)
          return name:find('^lsp%-agent') or name == 'vim.lsp'
        end, vim.tbl_keys(package.loaded))
        local keys = vim.tbl_filter(function(map)
          return (map.rhs or ''):find('LspAgent') and not map.lhs:find('<Plug>')
        end, vim.api.nvim_get_keymap(''))
        local help = vim.fn.getcompletion(':LspAgent', 'help')
        io.write(vim.json.encode({ vim.fn.sort(modules), #keys, help[1], vim.fn.exists(':LspAgent') }))
    """)
    command = [program("nvim"), "--headless", "-i", "NONE", "-u", "NORC", "-l", script, source.as_uri()]

    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60, check=True)

    if ran.stdout == "null":
        pytest.skip("vim.pack came with Neovim 0.12")
    assert json.loads(ran.stdout) == [["lsp-agent", "lsp-agent.config"], 0, ":LspAgent", 2]


def test_commands_complete_and_are_all_in_the_help(root):
    with Neovim(program("nvim"), root, colour="red") as nvim:
        names = nvim.api.funcs.getcompletion("LspAgent ", "cmdline")
        assert nvim.api.funcs.getcompletion("'<,'>LspAgent accept f", "cmdline") == ["file"]
        nvim.run("LspAgent accept everything")
        nvim.run("LspAgent accept")
        nvim.run("LspAgent mend")

        assert nvim.notices == [
            'lsp-agent: There is no option "colour".',
            'lsp-agent: "accept" takes one of: hunk, file, all.',
            "lsp-agent: There is nothing to review.",
            'lsp-agent: There is no command "mend". See :help :LspAgent.',
        ]
    tags = re.findall(r"\*:LspAgent-([\w-]+)\*", (REPOSITORY / "doc/lsp-agent.txt").read_text("utf-8"))
    assert names == sorted(tags)


def test_a_missing_server_is_named_once(shop):
    with Neovim(program("nvim"), shop, cmd=["no-such-server"]) as nvim:
        nvim.run("edit shop/cart.py | edit shop/item.py")

        nvim.is_told(":help lsp-agent-install")
        assert len(nvim.notices) == 1
        assert '"no-such-server" was not found' in health(nvim)


def test_a_server_that_cannot_start_is_not_tried_forever(shop):
    with Neovim(program("nvim"), shop, cmd=[sys.executable, "-c", "raise SystemExit(1)"]) as nvim:
        nvim.run("edit shop/cart.py")

        assert len(nvim.is_told("did not start")) == 1


def test_a_missing_key_names_the_next_step_and_restarts_are_bounded(shop):
    with Neovim(program("nvim"), shop) as nvim:
        nvim.open("shop/cart.py")
        nvim.run("LspAgent fix file")
        nvim.sees("ANTHROPIC_API_KEY", "Set API Key and Retry")
        assert not nvim.notices
        nvim.sees("needs you")
        assert "ANTHROPIC_API_KEY" in health(nvim)

        def running():
            return nvim.lua("return (require('lsp-agent.client').get() or {}).id")

        for number in range(1, 5):
            nvim.until(lambda number=number: running() == number)
            nvim.kill_server()
        nvim.is_told("keeps stopping")
        nvim.run("LspAgent restart")
        nvim.until(running)


def test_one_server_takes_a_second_project_and_new_settings(nvim, model, tmp_path):
    other = tmp_path.resolve() / "other"
    write(other, SHOP | {"pyproject.toml": ""})
    options = {"cmd": [*COMMAND, "serve"], "settings": {"save_on_accept": False}}
    nvim.lua("require('lsp-agent').setup(...)", options)
    nvim.open(str(other / "shop/cart.py"))
    model.script(mend_cart())

    nvim.run("LspAgent fix file")
    nvim.sees(MENDED)
    nvim.run("LspAgent accept")

    nvim.loses("to review")
    assert (MENDED in nvim.text, nvim.api.eval("&modified")) == (True, 1)
    assert nvim.lua("return vim.tbl_map(function(c) return c.id end, vim.lsp.get_clients())") == [1]
